"""The phrases that rise or fall within each topic and within the field. They show shifts that no topic border does."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import sparse

from citescope.analyses.stability.phrases import PhraseIndex
from citescope.analyses.stability.profiles.assignments import Assignment
from citescope.analyses.stability.profiles.growth import classify_growth, compute_agreement, mask_periods
from citescope.schemas.profiles import PHRASE_TREND_FACTOR

# Phrases listed in each direction.
TOPIC_PHRASE_COUNT, FIELD_PHRASE_COUNT = 5, 15
# A phrase is tested in a scope if it occurs in this many of its papers, and in this share of them.
MIN_PAPERS, MIN_SHARE = 10, 0.005
MAX_CANDIDATES = 100
# Score factor for a phrase of several words, which is more informative than one of its words.
MULTIWORD_WEIGHT = 2


def compute_phrase_trends(
    index: PhraseIndex, reference: Assignment, variants: Sequence[Assignment], years: np.ndarray, confidence: float
) -> dict[str, Any]:
    """Return the columns of `phrase_trends`. `index` has a row for each paper on the map.

    Only titles count: the coverage of abstracts and publishers' conventions for keywords change over the years.
    """
    topic_count = reference.topic_count
    nodes = np.flatnonzero(reference.topics < topic_count)
    periods = mask_periods(reference, years)[:, nodes]

    def count_papers(assignment: Assignment, incidence: sparse.csr_array) -> tuple[np.ndarray, np.ndarray]:
        """Return the papers by period, scope and phrase, and the papers by period and scope."""
        period, rows = np.nonzero(periods & (assignment.topics[nodes] < topic_count))
        cells = period * topic_count + assignment.topics[nodes[rows]]
        membership = sparse.csr_array((np.ones(len(rows), np.int32), (cells, rows)), (2 * topic_count, len(nodes)))
        counts = (membership @ incidence).toarray().reshape(2, topic_count, incidence.shape[1])
        totals = membership.sum(axis=1).reshape(2, topic_count)
        return np.hstack([counts, counts.sum(axis=1, keepdims=True)]), np.column_stack([totals, totals.sum(axis=1)])

    frequent = np.flatnonzero(index.in_title.sum(axis=0) >= MIN_PAPERS)
    counts, totals = count_papers(reference, index.in_title[:, frequent])
    scopes, columns = np.nonzero(counts.sum(axis=0) >= np.maximum(MIN_PAPERS, MIN_SHARE * totals.sum(axis=0))[:, None])
    error_rates, phrases = (1 - confidence) / np.bincount(scopes)[scopes], frequent[columns]
    tests = classify_growth(counts[:, scopes, columns], totals[:, scopes], error_rates, PHRASE_TREND_FACTOR)
    # The papers of the period in which a phrase is frequent, weighted by the size of the change.
    scores = np.where(tests["growth"] > 1, tests["recent_papers"], tests["earlier_papers"])
    scores = scores * np.abs(np.log(tests["growth"])) * np.where(index.lengths[phrases] > 1, MULTIWORD_WEIGHT, 1)

    rows: list[int] = []
    texts: list[str] = []
    for trend in ("emerging", "fading"):
        ranked = np.flatnonzero(tests["trend"] == trend)
        ranked = ranked[np.argsort(-scores[ranked], kind="stable")]
        for scope in range(topic_count + 1):
            own = ranked[scopes[ranked] == scope][:MAX_CANDIDATES]
            row_by_phrase = dict(zip(phrases[own].tolist(), own.tolist(), strict=True))
            limit = FIELD_PHRASE_COUNT if scope == topic_count else TOPIC_PHRASE_COUNT
            selected = index.select_distinct(row_by_phrase, limit)
            rows += [row_by_phrase[phrase] for phrase in selected]
            texts += selected.values()

    scopes, error_rates = scopes[rows], error_rates[rows]
    listed = {name: column[rows] for name, column in tests.items()}
    distinct, columns = np.unique(phrases[rows], return_inverse=True)
    incidence, variant_trends = index.in_title[:, distinct], []
    for variant in variants:
        counts, totals = count_papers(variant, incidence)
        retests = classify_growth(counts[:, scopes, columns], totals[:, scopes], error_rates, PHRASE_TREND_FACTOR)
        variant_trends.append(retests["trend"])
    comparable = [variant.is_comparable[scopes] for variant in variants]
    return listed | {
        "topic": pa.array(scopes, mask=scopes == topic_count),
        "phrase": texts,
        "trend_agreement": compute_agreement(listed["trend"], variant_trends, comparable),
    }
