"""Finds the whole phrases of titles and author keywords, and the papers that use each.

A phrase is up to five consecutive words without a stop word or punctuation. It is whole if it often starts such a run
of words and often ends one. That rejects "vector machine" and "acute lymphoblastic" without a grammar.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs
from citescope.keywords.stop_words import GENERAL_WORDS, STOP_WORDS

MAX_WORDS = 5
# The least share of a phrase's occurrences that must start a run of words, and the least that must end one.
MIN_BOUNDARY_SHARE = 0.25
# A word keeps its capitals when they are this many times as frequent as its lower-case form, as in names and acronyms.
CAPITALS_RATIO = 20
_MARKUP = r"</?[A-Za-z][^<>]*>|&#?\w+;|\\[A-Za-z]+|[{}$\\]"
_TOKEN_PARTS = r"^(?P<prefix>[^\pL\pN]*)(?P<word>.*?)(?P<suffix>[^\pL\pN\pM+#]*)$"


class _Tokens(NamedTuple):
    """One entry for each word of the texts, in order. Headings (titles and author keywords) come first."""

    paper: np.ndarray
    stem: np.ndarray
    form: np.ndarray  # index into `spellings`
    is_usable: np.ndarray  # it may be part of a phrase
    is_general: np.ndarray  # it is no phrase by itself
    has_hyphen: np.ndarray  # a hyphen follows it
    joins_next: np.ndarray  # one phrase may contain both this word and the next
    title_count: int  # words in titles
    heading_count: int
    spellings: list[str]


@dataclass(frozen=True)
class PhraseIndex:
    """The whole phrases of some papers. Matrices have a row for each paper and a column for each phrase."""

    in_title: sparse.csr_array  # 1 where the paper's title contains the phrase
    in_heading: sparse.csr_array  # 1 where its title or author keywords do
    in_text: sparse.csr_array  # 1 where those or its abstract do
    lengths: np.ndarray  # words in each phrase
    _stems: np.ndarray  # a row for each phrase: an id for each word, equal for singular and plural
    _forms: np.ndarray  # likewise: the words of its most frequent spelling, as indices into `_spellings`
    _has_hyphen: np.ndarray  # likewise: whether a hyphen follows the word
    _spellings: list[str]

    def select_distinct(self, candidates: Iterable[int], limit: int) -> dict[int, str]:
        """Return the texts of the first `limit` candidates that repeat no earlier one's word or abbreviation."""
        texts: dict[int, str] = {}
        used_stems: set[int] = set()
        for phrase in candidates:
            stems = self._stems[phrase, : self.lengths[phrase]].tolist()
            if len(texts) < limit and used_stems.isdisjoint(stems):
                text = self._format_phrase(phrase)
                if not any(_is_abbreviation(*sorted([text, other], key=len)) for other in texts.values()):
                    texts[phrase] = text
                used_stems.update(stems)
        return texts

    def _format_phrase(self, phrase: int) -> str:
        words = zip(self._forms[phrase, : self.lengths[phrase]].tolist(), self._has_hyphen[phrase], strict=False)
        return "".join(self._spellings[form] + ("-" if has_hyphen else " ") for form, has_hyphen in words)[:-1]


def _is_abbreviation(short: str, long: str) -> bool:
    """Test whether `short` is a prefix of `long`, or an acronym with the same initial whose letters occur in it."""
    if long.startswith(short):  # "robot" and "robotic"
        return True
    if short[1:].islower() or " " in short:
        return False
    letters = iter(long.lower())
    acronym = re.sub(r"s$|\W", "", short).lower()
    return acronym[:1] == long[0].lower() and all(letter in letters for letter in acronym)


def index_phrases(titles: pa.Array, keywords: pa.ListArray, abstracts: pa.Array) -> PhraseIndex:
    """Index one title, list of author keywords and abstract for each paper; any of them may be null.

    Abstracts count as support for a phrase but propose none, which keeps out "results show" and the like.
    """
    tokens = _tokenize(titles, keywords, abstracts)
    # Punctuation, a stop word or a general word ("novel", "method") delimits a phrase; a hyphen never does.
    follows_hyphen = np.roll(tokens.has_hyphen & tokens.joins_next, 1)
    may_start = ~np.roll(tokens.joins_next & ~tokens.is_general, 1) & ~follows_hyphen
    may_end = ~tokens.joins_next

    starts = np.flatnonzero(tokens.is_usable)
    ids, spelling_hash = tokens.stem[starts], np.zeros(len(starts), np.uint64)
    is_specific = np.zeros(len(starts), bool)
    occurrences, positions = [], []
    lengths: list[int] = []
    for length in range(1, MAX_WORDS + 1):
        ends = starts + length - 1
        spelling = 2 * tokens.form[ends].astype(np.uint64) + (tokens.has_hyphen[ends - 1] & (length > 1))
        spelling_hash = spelling_hash * np.uint64(1_000_003) + spelling
        is_specific |= ~tokens.is_general[ends]
        headings, id_count = slice(np.searchsorted(starts, tokens.heading_count)), ids.max(initial=-1) + 1
        counts, start_counts, end_counts, specific_counts = (
            np.bincount(ids[headings], None if flags is None else flags[headings], id_count)
            for flags in (None, may_start[starts], may_end[ends], is_specific)
        )
        is_repeated = counts >= 2
        is_whole = (np.minimum(start_counts, end_counts) >= MIN_BOUNDARY_SHARE * counts) & (specific_counts > 0)
        is_phrase = is_repeated & is_whole
        is_match = is_phrase[ids]
        phrases = (np.cumsum(is_phrase) - 1)[ids[is_match]]
        occurrences.append((starts[is_match], phrases + len(lengths)))
        positions.append(starts[is_match][_find_modes(phrases, spelling_hash[is_match])])
        lengths += [length] * int(is_phrase.sum())
        # A longer phrase can be repeated only if this prefix of it is.
        extends = is_repeated[ids] & tokens.joins_next[ends]
        starts, spelling_hash, is_specific = starts[extends], spelling_hash[extends], is_specific[extends]
        ids = _encode(pa.array(pack_pairs(ids[extends], tokens.stem[starts + length])))

    starts, phrases = (np.concatenate(column) for column in zip(*occurrences, strict=True))
    keys, shape = pack_pairs(tokens.paper[starts], phrases), (len(titles), len(lengths))
    words = (np.concatenate(positions)[:, None] + np.arange(MAX_WORDS)).clip(max=len(tokens.stem) - 1)
    return PhraseIndex(
        _build_incidence(keys[starts < tokens.title_count], shape),
        _build_incidence(keys[starts < tokens.heading_count], shape),
        _build_incidence(keys, shape),
        np.array(lengths, int),
        tokens.stem[words],
        tokens.form[words],
        tokens.has_hyphen[words],
        tokens.spellings,
    )


def _tokenize(titles: pa.Array, keywords: pa.ListArray, abstracts: pa.Array) -> _Tokens:
    """Split at whitespace, then analyse each distinct token once: there are far fewer of them than of words."""
    papers = np.arange(len(titles), dtype=np.int32)
    fields = [pc.replace_substring_regex(titles, _MARKUP, ""), keywords.flatten(), abstracts]
    text_papers = np.concatenate([papers, pc.list_parent_indices(keywords).to_numpy().astype(np.int32), papers])
    texts = pa.concat_arrays([field.cast(pa.large_string()).fill_null("") for field in fields])
    for separator in "-/":
        texts = pc.replace_substring(texts, separator, f"{separator} ")
    split = pc.ascii_split_whitespace(texts)
    text_index = pc.list_parent_indices(split).to_numpy()
    encoded = split.flatten().dictionary_encode()
    token = encoded.indices.to_numpy()

    parts = pc.extract_regex(pc.replace_substring_regex(encoded.dictionary, "[‐‑–]", "-"), _TOKEN_PARTS)
    prefix, word, suffix = parts.flatten()
    lower = pc.utf8_lower(word)
    singular = pc.replace_substring_regex(pc.replace_substring_regex(lower, "ies$", "y"), "(..[^s])s$", r"\1")
    form = _encode(lower)
    has_hyphen = _is_among(suffix, ["-"])
    is_usable = (_to_mask(pc.match_substring_regex(lower, r"\pL")) & ~_is_among(lower, STOP_WORDS))[token]
    is_single_letter = (pc.utf8_length(lower).to_numpy() < 2)[token]
    joins_next = is_usable & (has_hyphen | _is_among(suffix, [""]))[token]
    joins_next[:-1] &= (is_usable & _is_among(prefix, [""])[token])[1:] & (text_index[:-1] == text_index[1:])
    joins_next[-1:] = False
    return _Tokens(
        paper=text_papers[text_index],
        stem=_encode(singular)[token],
        form=form[token],
        is_usable=is_usable,
        is_general=_is_among(lower, GENERAL_WORDS)[token] | is_single_letter,
        has_hyphen=has_hyphen[token],
        joins_next=joins_next,
        title_count=int(np.searchsorted(text_index, len(titles))),
        heading_count=int(np.searchsorted(text_index, len(texts) - len(abstracts))),
        spellings=_choose_spellings(word, lower, form, np.bincount(token, minlength=len(form))),
    )


def _choose_spellings(words: pa.Array, lower: pa.Array, forms: np.ndarray, counts: np.ndarray) -> list[str]:
    """Return the usual capitalisation of each lower-case form."""
    word_ids = _encode(words)
    weights = np.bincount(word_ids, counts)[word_ids] * np.where(_to_mask(pc.equal(words, lower)), CAPITALS_RATIO, 1)
    order = np.lexsort((-weights, forms))
    return words.take(order[find_run_starts(forms[order])]).to_pylist()


def _find_modes(groups: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    """Return, for each of the groups 0, 1, ..., the index of an entry with its most frequent hash."""
    pairs = _encode(pa.array(pack_pairs(groups, (hashes % np.uint64(2**31 - 1)).astype(np.int64))))
    examples = np.zeros(pairs.max(initial=-1) + 1, np.int64)
    examples[pairs] = np.arange(len(pairs))
    examples = examples[np.lexsort((-np.bincount(pairs), groups[examples]))]
    return examples[find_run_starts(groups[examples])]


def _build_incidence(keys: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    rows, columns = unpack_pairs(sort_unique(keys))
    offsets = np.searchsorted(rows, np.arange(shape[0] + 1))
    return sparse.csr_array((np.ones(len(rows), np.int32), columns, offsets), shape)


def _encode(values: pa.Array) -> np.ndarray:
    return values.dictionary_encode().indices.to_numpy()


def _is_among(values: pa.Array, options: Sequence[str] | frozenset[str]) -> np.ndarray:
    return _to_mask(pc.is_in(values, pa.array(options, values.type)))


def _to_mask(flags: pa.Array) -> np.ndarray:
    return flags.to_numpy(zero_copy_only=False)
