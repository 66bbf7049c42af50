"""Proposes a split of each name's papers, from their linked groups and their titles."""

from typing import NamedTuple

import numpy as np

from citescope.graph.ego.content import FIRST_GROUP, LEADING_GROUPS, OWN_GROUP, compute_dot_products
from citescope.graph.ego.features import Corpus, compute_group_ids, renumber_by_size, sort_by_group, sum_by_name
from citescope.graph.rows import Rows

# The minimum title cosine at which two groups of papers are joined.
MIN_SUBJECT_COSINE = 0.2


class Splits(NamedTuple):
    papers: Rows  # One row per name.
    parts: np.ndarray  # For each of `papers`: its part, from 0, the largest first.
    part_counts: np.ndarray  # One per name.
    dispersion: np.ndarray  # One per name: the probability that two papers drawn at random are in different parts.


def propose_splits(corpus: Corpus, authors: np.ndarray) -> Splits:
    """Split the papers of `authors`, each of whom must have one or more."""
    papers, labels = corpus.papers.take(authors), Rows(corpus.papers.indptr, corpus.linked_groups).take(authors).values
    papers, groups = sort_by_group(papers, labels)
    parts = renumber_by_size(
        papers, _join_subjects(papers, groups, compute_dot_products(corpus.titles, papers, groups))
    )
    part_ids = compute_group_ids(papers, parts)
    dispersion = 1 - sum_by_name(papers, np.bincount(part_ids)[part_ids]) / papers.sizes**2
    return Splits(papers, parts, np.maximum.reduceat(parts, papers.indptr[:-1]) + 1, dispersion)


def _join_subjects(papers: Rows, groups: np.ndarray, dots: np.ndarray) -> np.ndarray:
    """Join each group to the larger leading group with the most similar titles, if it reaches MIN_SUBJECT_COSINE."""
    group_ids, starts = compute_group_ids(papers, groups), compute_group_ids(papers, np.zeros_like(groups))
    norms = np.sqrt(np.bincount(group_ids, dots[:, OWN_GROUP], len(group_ids) + LEADING_GROUPS)) + 1e-9
    cosines = np.zeros((len(group_ids), LEADING_GROUPS))
    for leader in range(LEADING_GROUPS):
        shared = dots[:, FIRST_GROUP + leader] * (groups > leader) / (norms[group_ids] * norms[starts + leader])
        cosines[:, leader] = np.bincount(group_ids, shared, len(group_ids))
    target = np.where(
        cosines.max(axis=1) >= MIN_SUBJECT_COSINE, starts + cosines.argmax(axis=1), np.arange(len(group_ids))
    )
    for _ in range(LEADING_GROUPS):
        group_ids = target[group_ids]
    return group_ids - starts
