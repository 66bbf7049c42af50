"""Ranks entities within each topic and the field, and gives each rank's range over variants."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from citescope.analyses.stability.profiles.assignments import Assignment
from citescope.graph.rows import group_rows

# In a variant, a listed entity competes with this many times as many leaders of the reference as are listed.
CANDIDATE_FACTOR = 4


class Ranking(NamedTuple):
    """One entry for each listed entity, by scope and then by rank."""

    scope: np.ndarray
    entity: np.ndarray
    papers: np.ndarray
    citations: np.ndarray
    rank: np.ndarray
    best_rank: np.ndarray
    worst_rank: np.ndarray  # both NaN if no variant is comparable

    def get_rank_columns(self) -> dict[str, np.ndarray]:
        return {"rank": self.rank, "best_rank": self.best_rank, "worst_rank": self.worst_rank}


def rank_entities(
    nodes: np.ndarray,
    entities: np.ndarray,
    reference: Assignment,
    variants: Sequence[Assignment],
    *,
    by_citations: bool,
    topic_limit: int,
    field_limit: int,
) -> Ranking:
    """Rank the entities of the distinct pairs (`nodes`, `entities`) by their papers, or by those papers' citations.

    Up to `topic_limit` entities are listed for each topic and `field_limit` for the field; the lower number wins a tie
    for the last entry. An entity whose measure is 0 is not listed.
    """
    limits = [topic_limit] * reference.topic_count + [field_limit]
    leaders = _find_leaders(nodes, entities, reference, by_citations, [CANDIDATE_FACTOR * limit for limit in limits])
    listed = [own[:limit] for own, limit in zip(leaders, limits, strict=True)]
    scopes = np.repeat(np.arange(len(limits)), [len(own) for own in listed])
    candidates = np.unique(np.concatenate(leaders))
    columns = np.searchsorted(candidates, np.concatenate(listed))
    column_by_entity = np.full(entities.max(initial=-1) + 1, -1, np.int32)
    column_by_entity[candidates] = np.arange(len(candidates))
    is_candidate = column_by_entity[entities] >= 0
    nodes, pair_columns = nodes[is_candidate], column_by_entity[entities[is_candidate]]

    def compute_totals(assignment: Assignment, weigh: bool) -> np.ndarray:
        """Return a matrix of scopes by candidates."""
        shape = len(limits) + 1, len(candidates)
        cells = assignment.topics[nodes] * shape[1] + pair_columns
        sums = np.bincount(cells, assignment.citations[nodes] if weigh else None, shape[0] * shape[1])
        totals = sums.astype(np.int32).reshape(shape)[:-1]
        totals[-1] = totals.sum(axis=0)
        return totals

    def compute_ranks(assignment: Assignment) -> np.ndarray:
        totals = compute_totals(assignment, by_citations)
        values = totals[scopes, columns]
        ranks = 1 + (totals[scopes] > values[:, None]).sum(axis=1)
        # An entity that is left with nothing has dropped out of the list, however few competitors it has.
        return np.where(values > 0, ranks, np.maximum(ranks, np.take(limits, scopes) + 1))

    ranks = compute_ranks(reference)
    all_ranks = [ranks]
    all_ranks += [np.where(variant.is_comparable[scopes], compute_ranks(variant), ranks) for variant in variants]
    papers, citations = (compute_totals(reference, weigh)[scopes, columns] for weigh in (False, True))
    is_tested = np.any([np.zeros(len(limits), bool), *(variant.is_comparable for variant in variants)], axis=0)[scopes]
    best, worst = (np.where(is_tested, extreme(all_ranks, axis=0), np.nan) for extreme in (np.min, np.max))
    return Ranking(scopes, candidates[columns], papers, citations, ranks, best, worst)


def _find_leaders(
    nodes: np.ndarray, entities: np.ndarray, reference: Assignment, by_citations: bool, limits: list[int]
) -> list[np.ndarray]:
    """Return the leading entities of each scope in the reference, in order."""
    by_topic = group_rows(len(limits) + 1, reference.topics[nodes], np.arange(len(nodes), dtype=np.int32))
    leaders = []
    for scope, limit in enumerate(limits):
        first_topic = 0 if scope == reference.topic_count else scope
        pairs = by_topic.values[by_topic.indptr[first_topic] : by_topic.indptr[scope + 1]][: None if limit else 0]
        totals = np.bincount(entities[pairs], reference.citations[nodes[pairs]] if by_citations else None)
        own = np.flatnonzero(totals)
        if len(own) > limit:
            own = own[totals[own] >= np.partition(totals[own], -limit)[-limit]]
        leaders.append(own[np.argsort(-totals[own], kind="stable")[:limit]])
    return leaders
