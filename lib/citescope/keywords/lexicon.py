"""Phrases as flat arrays: an automaton that recognises their words, and which phrase to try at which word."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from citescope.keywords.phrases import Phrase, Word
from citescope.keywords.wildcards import compile_patterns

UNKNOWN, ROOT = 0, 1  # The states of a word that no phrase has, and of no letter read yet.
SEPARATOR = 255
NO_PATTERN = -1
_COMMON = frozenset(["and", "the", "for", "with", "from", "non"])


class Lexicon(NamedTuple):
    """`x_offsets` divides `x` into lists."""

    columns: np.ndarray  # byte -> column of `transitions`, or SEPARATOR
    transitions: np.ndarray  # (state, column) -> state
    matched_offsets: np.ndarray
    matched: np.ndarray  # by state: the words that a text's word matches if it ends there
    anchored_offsets: np.ndarray
    anchored: np.ndarray  # by word: the phrases to try where it occurs
    anchor_indices: np.ndarray  # by phrase: which of its words that is
    phrase_offsets: np.ndarray
    phrase_words: np.ndarray
    sign_offsets: np.ndarray
    signs: np.ndarray  # by word: the bytes that must follow it
    dotted: np.ndarray  # by word
    pattern_indices: np.ndarray  # by word: an index into `patterns`, or NO_PATTERN
    patterns: np.ndarray  # The automaton recognises only the literal prefix of a word with a wildcard pattern.


def build_lexicon(phrases: Sequence[Phrase]) -> tuple[Lexicon, list[Word]]:
    """Return the lexicon, and its distinct words in index order."""
    use_counts = Counter(chain.from_iterable(phrases))
    words = list(use_counts)
    word_indices = {word: index for index, word in enumerate(words)}
    rarity = {word: (is_selective(word), -use_counts[word], len(word.literal)) for word in words}
    anchor_indices = [phrase.index(max(phrase, key=rarity.__getitem__)) for phrase in phrases]
    anchored: list[list[int]] = [[] for _ in words]
    for index, (phrase, anchor_index) in enumerate(zip(phrases, anchor_indices, strict=True)):
        anchored[word_indices[phrase[anchor_index]]].append(index)
    columns, transitions, matched = _build_automaton(words)
    has_pattern = np.array([bool(word.pattern) for word in words], bool)
    lexicon = Lexicon(
        columns,
        transitions,
        *_flatten_lists(matched),
        *_flatten_lists(anchored),
        np.array(anchor_indices, np.int32),
        *_flatten_lists([[word_indices[word] for word in phrase] for phrase in phrases]),
        *_flatten_lists([word.signs.encode() for word in words]),
        np.array([word.dotted for word in words], bool),
        np.where(has_pattern, np.cumsum(has_pattern) - 1, NO_PATTERN),
        compile_patterns([word.pattern for word in words if word.pattern]),
    )
    return lexicon, words


def is_selective(word: Word) -> bool:
    """Return whether `word` is rare enough to filter by. A number is not: an inverted abstract is full of them."""
    literal = word.literal
    return len(literal.encode()) > 2 and not literal[0].isdigit() and literal not in _COMMON


def _build_automaton(words: list[Word]) -> tuple[np.ndarray, np.ndarray, list[list[int]]]:
    """Build a trie of every form of `words`. Below a prefix, any other byte leads to a sink state."""
    whole_words: dict[bytes, list[int]] = {}
    prefixes: dict[bytes, list[int]] = {}
    for index, word in enumerate(words):
        for form in word.forms:
            (prefixes if word.prefix else whole_words).setdefault(form.encode(), []).append(index)
    trie_paths = sorted({form[:length] for form in (*whole_words, *prefixes) for length in range(1, len(form) + 1)})
    states = {path: state for state, path in enumerate([b"", *trie_paths], ROOT)}
    # A word that starts with a wildcard has the empty prefix, so the root has a sink of its own.
    sinks = [prefixes[b""]] if b"" in prefixes else []
    inherited: list[list[int]] = [[], prefixes.get(b"", [])]
    matched: list[list[int]] = [[], []]
    defaults = [UNKNOWN, ROOT + len(states) if sinks else UNKNOWN]
    parents = [states[path[:-1]] for path in trie_paths]
    for path, parent in zip(trie_paths, parents, strict=True):
        if path in prefixes:
            defaults.append(ROOT + len(states) + len(sinks))
            sinks.append(inherited[parent] + prefixes[path])
            inherited.append(sinks[-1])
        else:
            defaults.append(defaults[parent])
            inherited.append(inherited[parent])
        matched.append(inherited[-1] + whole_words.get(path, []))
    defaults += range(len(defaults), len(defaults) + len(sinks))

    last_bytes = [path[-1] for path in trie_paths]
    alphabet = sorted(set(last_bytes))
    columns = np.array([0 if byte >= 128 or chr(byte).isalnum() else SEPARATOR for byte in range(256)], np.uint8)
    columns[alphabet] = np.arange(1, len(alphabet) + 1)
    columns[ord("A") : ord("Z") + 1] = columns[ord("a") : ord("z") + 1]
    transitions = np.repeat(np.array(defaults, np.uint32)[:, None], len(alphabet) + 1, axis=1)
    transitions[parents, columns[last_bytes]] = np.arange(ROOT + 1, ROOT + len(states))
    return columns, transitions, matched + sinks


def _flatten_lists(lists: Sequence[Sequence[int]]) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.cumsum([0, *map(len, lists)], dtype=np.int32)
    return offsets, np.fromiter(chain.from_iterable(lists), np.int32, offsets[-1])
