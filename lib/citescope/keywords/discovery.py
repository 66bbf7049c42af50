"""Finds the phrases that name a subject next to a citation network.

A paper's text is its title and its author keywords. An adjacent paper is unselected, and cites the network or is cited
by it.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.keywords.exact import PHRASE, ROW, find_occurrences
from citescope.keywords.lexicon import Lexicon, build_lexicon
from citescope.keywords.markup import GAP
from citescope.keywords.phrases import list_word_forms, parse_phrase, split_plain_words
from citescope.keywords.spans import Spans
from citescope.keywords.stop_words import GENERAL_WORDS, STOP_WORDS, UNSPECIFIC_WORDS

MAX_CANDIDATES = 30_000
MAX_SEGMENT_WORDS = 60  # A longer title is an abstract in the wrong field.
_SEPARATOR = bytes([GAP])
_PUNCTUATION = re.compile(r"[:;,?!()\[\]–—\ufffd]|\.\s|\s-\s")  # The separator decodes to U+FFFD.
_UNINFORMATIVE_WORDS = STOP_WORDS | GENERAL_WORDS | UNSPECIFIC_WORDS

type SparseMatrix = Any  # scipy.sparse.csr_array


class Candidates(NamedTuple):
    phrases: list[str]
    # The smoothed share of each phrase's occurrences that stop words, punctuation or the text's ends delimit.
    completeness: np.ndarray


def join_texts(titles: pa.Array | pa.ChunkedArray, author_keywords: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Return each paper's title and keywords as one binary text, with a separator that no phrase can cross."""
    separator = pa.scalar(_SEPARATOR, pa.binary())
    keywords = pc.binary_join(author_keywords.cast(pa.list_(pa.binary())), separator)
    return pc.binary_join_element_wise(titles.cast(pa.binary()), keywords, separator, null_handling="replace")


def extract_candidates(texts: Iterable[bytes], max_words: int, min_papers: int) -> Candidates:
    """Return the most frequent phrases of `texts`. Singular and plural are one phrase, in the commoner form."""
    paper_counts, complete_counts = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
    for text in texts:
        is_complete: dict[tuple[str, ...], bool] = {}
        for segment in _PUNCTUATION.split(text.decode(errors="replace")):
            for phrase, delimited in _list_ngrams(split_plain_words(segment)[:MAX_SEGMENT_WORDS], max_words):
                is_complete[phrase] = delimited or is_complete.get(phrase, False)
        paper_counts.update(is_complete.keys())
        complete_counts.update(phrase for phrase, delimited in is_complete.items() if delimited)
    stems = _find_stems({word for phrase in paper_counts for word in phrase})
    forms_by_stem: dict[tuple[str, ...], list[tuple[str, ...]]] = {}
    for phrase in paper_counts:
        forms_by_stem.setdefault(tuple(map(stems.__getitem__, phrase)), []).append(phrase)
    totals = ((sum(map(paper_counts.__getitem__, forms)), stem) for stem, forms in forms_by_stem.items())
    frequent = sorted((-count, stem) for count, stem in totals if count >= min_papers)[:MAX_CANDIDATES]
    phrases, completeness = [], []
    for negated_count, stem in frequent:
        forms = forms_by_stem[stem]
        phrases.append(" ".join(min(forms, key=lambda form: (-paper_counts[form], form))))
        completeness.append((sum(complete_counts[form] for form in forms) + 0.5) / (2 - negated_count))
    return Candidates(phrases, np.array(completeness))


def count_papers(phrases: Sequence[str], batches: Iterable[tuple[pa.Array, np.ndarray]]) -> np.ndarray:
    """Return two rows: for each phrase, the adjacent papers and all papers that match it as a keyword would.

    A batch is the papers' texts and the mask of the adjacent ones.
    """
    lexicon, counts = _build_phrase_lexicon(phrases), np.zeros((2, len(phrases)), np.int64)
    for texts, is_adjacent in batches:
        rows, columns = _match_phrases(lexicon, texts)
        counts[0] += np.bincount(columns[is_adjacent[rows]], minlength=len(phrases))
        counts[1] += np.bincount(columns, minlength=len(phrases))
    return counts


def compute_cohesion(
    phrases: Sequence[str], adjacent_texts: pa.Array, network_texts: pa.Array, links: SparseMatrix
) -> np.ndarray:
    """Return, for each phrase, how much more its adjacent papers' citations concentrate than random ones would.

    `links` is the 0/1 matrix of adjacent papers by network papers. The result is the sum of two log ratios of observed
    to expected counts: of link pairs that share a network paper, and of links to a network paper with the phrase.
    """
    from scipy.sparse import csr_array

    def build_matrix(texts: pa.Array) -> SparseMatrix:
        rows, columns = _match_phrases(lexicon, texts)
        return csr_array((np.ones(len(rows)), (rows, columns)), shape=(len(texts), len(phrases)))

    lexicon = _build_phrase_lexicon(phrases)
    adjacent_matrix, network_matrix = build_matrix(adjacent_texts), build_matrix(network_texts)
    received = links.T @ adjacent_matrix  # (network paper, phrase) -> links from adjacent papers with the phrase
    link_counts, degrees, total = received.sum(axis=0), links.sum(axis=0), max(links.sum(), 1)
    shared_pairs = (received.multiply(received).sum(axis=0) - link_counts) / 2
    expected_pairs = link_counts**2 / 2 * (degrees * (degrees - 1)).sum() / total**2
    matching_links = received.multiply(network_matrix).sum(axis=0)
    expected_links = link_counts * (network_matrix.T @ degrees) / total
    return np.log((shared_pairs + 1) / (expected_pairs + 1) * (matching_links + 1) / (expected_links + 1))


def _build_phrase_lexicon(phrases: Sequence[str]) -> Lexicon:
    return build_lexicon([parse_phrase(phrase) for phrase in phrases])[0]


def _match_phrases(lexicon: Lexicon, texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return the row and the phrase index of each distinct match."""
    first_only = np.ones(len(lexicon.anchor_indices), bool)
    table = find_occurrences(lexicon, Spans.of(texts), first_only, inverted=False).table
    return table[:, ROW], table[:, PHRASE]


def _find_stems(words: set[str]) -> dict[str, str]:
    """Map each of `words` to the shortest one that differs only in number."""
    # Two steps, since two singulars can share a plural: a stray "theorie" would otherwise collect every "theories".
    related = {
        word: {far for near in list_word_forms(word) & words for far in list_word_forms(near) & words} for word in words
    }
    return {word: min(forms, key=lambda form: (len(form), form)) for word, forms in related.items()}


def _list_ngrams(words: list[str], max_words: int) -> Iterator[tuple[tuple[str, ...], bool]]:
    """Yield each candidate phrase in `words`, and whether it is delimited on both sides."""
    is_delimiter = [word in STOP_WORDS for word in words] + [True]  # The last entry serves both ends.
    can_bound = [word not in STOP_WORDS and not word.isdigit() for word in words]
    # Plurals count, since the French "théorie" would match every "theories".
    is_informative = [len(word) > 2 and list_word_forms(word).isdisjoint(_UNINFORMATIVE_WORDS) for word in words]
    for start in range(len(words)):
        for last in range(start, min(start + max_words, len(words)) if can_bound[start] else 0):
            ngram = tuple(words[start : last + 1])
            if can_bound[last] and (is_informative[start] if last == start else not GENERAL_WORDS.issuperset(ngram)):
                yield ngram, is_delimiter[start - 1] and is_delimiter[last + 1]
