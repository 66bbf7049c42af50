"""Ranks candidate phrases, leaving out those that the study has and those that repeat a better one."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.keywords.discovery import Candidates
from citescope.keywords.phrases import Phrase, implies, parse_phrase
from citescope.keywords.searcher import FieldSearcher
from citescope.keywords.spans import Spans
from citescope.keywords.terms import Pattern, Proximity, Role, walk_phrases
from citescope.keywords.vocabulary import Vocabulary

# A phrase repeats one that it contains, or is part of, if they have at least this share of their papers in common.
MIN_REPEATED_SHARE = 0.6
COHESION_EXPONENT = 1.5
MIN_COHESION = 0.1  # Phrases without citation evidence are still ordered by their counts.


class Suggestion(NamedTuple):
    phrase: str
    score: float
    adjacent_titles: int
    unselected_titles: int
    cohesion: float


def compute_scores(candidates: Candidates, counts: np.ndarray, cohesion: np.ndarray) -> np.ndarray:
    """`counts` is the result of `discovery.count_papers`. docs/suggest.md explains the factors."""
    adjacent, unselected = counts
    length_factor = np.array([1 + (" " in phrase) for phrase in candidates.phrases])
    specificity = np.cbrt(candidates.completeness * adjacent / np.maximum(unselected, 1))
    return adjacent * length_factor * specificity * np.maximum(cohesion, MIN_COHESION) ** COHESION_EXPONENT


def rank_phrases(
    vocabulary: Vocabulary, candidates: Candidates, counts: np.ndarray, cohesion: np.ndarray, min_papers: int
) -> Iterator[Suggestion]:
    """Yield the phrases that at least `min_papers` adjacent papers have, the best first."""
    phrases, scores, adjacent = candidates.phrases, compute_scores(candidates, counts, cohesion), counts[0]
    is_known, is_fragment = _mask_known_phrases(vocabulary, phrases)
    known = [(parse_phrase(phrases[index]), adjacent[index]) for index in np.flatnonzero(is_known)]
    accepted: list[tuple[Phrase, int]] = []
    for index in np.lexsort((np.array(phrases), -scores)):
        if is_known[index] or is_fragment[index] or adjacent[index] < min_papers:
            continue
        words, count = parse_phrase(phrases[index]), adjacent[index]
        if not any(
            min(count, other_count) >= MIN_REPEATED_SHARE * max(count, other_count)
            and (implies(words, other) or implies(other, words))
            for other, other_count in known + accepted
        ):
            accepted.append((words, count))
            total = int(counts[1, index])
            yield Suggestion(phrases[index], float(scores[index]), int(count), total, float(cohesion[index]))


def _mask_known_phrases(vocabulary: Vocabulary, phrases: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Return the masks of the `phrases` that match a term of the study, and that are one word of such a term."""
    patterns: list[Pattern] = [
        tuple(word._replace(plurals=True) for word in term.condition)
        if isinstance(term.condition, tuple)
        else term.condition
        for term in vocabulary.rules
        if isinstance(term.condition, tuple | Proximity)
        and (term.role == Role.EXCLUDE or (term.role == Role.KEYWORD and term.keyword < len(vocabulary.reference)))
    ]
    words = {(word,) for pattern in patterns for phrase in walk_phrases(pattern) for word in phrase if word.literal}
    spans = Spans.of(pa.array(phrases, pa.string()))

    def mask_matches(searched: Sequence[Pattern]) -> np.ndarray:
        searcher = FieldSearcher(dict(enumerate(searched)), np.zeros(len(searched), bool))
        return pc.list_value_length(searcher.find_hits(spans, inverted=False)[0]).to_numpy() > 0

    return mask_matches(patterns), mask_matches(list(words)) & np.array([" " not in text for text in phrases], bool)
