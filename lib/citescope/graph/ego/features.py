"""The evidence on a name: features for a classifier."""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.graph.adjacency import Adjacency
from citescope.graph.ego.content import (
    ALL_PAPERS,
    FIRST_GROUP,
    OWN_GROUP,
    Vectors,
    compute_dot_products,
    join_self_citations,
)
from citescope.graph.ego.structure import EgoMeasures, measure_ego_networks
from citescope.graph.rows import Rows, group_rows


class Corpus(NamedTuple):
    coauthors: Adjacency
    teams: Rows  # of each paper
    papers: Rows  # of each author, without those above the maximum team size
    citations: Rows  # of each paper, in both directions
    years: np.ndarray  # of each paper; NaN where unknown
    titles: Vectors
    venues: Vectors
    references: Vectors
    linked_groups: np.ndarray  # for each value of `papers`: a label below the size of its row
    namesakes: np.ndarray  # of each author: the expected number of other people with its name; NaN with an id

    @property
    def active_authors(self) -> np.ndarray:
        """The authors with one or more `papers`."""
        return np.flatnonzero(self.papers.sizes)


class Evidence(NamedTuple):
    """Arrays with one row per name."""

    egos: EgoMeasures
    papers: Rows
    structure: np.ndarray  # features of the ego network alone
    content: np.ndarray  # features of titles, venues, years and citations
    groups: np.ndarray  # for each of `papers`: its group by coauthors and self-citations, from 0, the largest first
    citation_similarity: np.ndarray  # the square root of the mean cosine between the papers' `references`

    @property
    def features(self) -> np.ndarray:
        return np.hstack([self.structure, self.content])


def compute_evidence(corpus: Corpus, names: np.ndarray) -> Evidence:
    """Each name is a row (a, a) for one author or (a, b) for two merged, and must have a paper."""
    author_papers = corpus.papers.take(names.ravel())
    entries = sort_unique(pack_pairs(author_papers.owners // 2, author_papers.values))
    papers = group_rows(len(names), *unpack_pairs(entries))
    egos, group_roots = measure_ego_networks(corpus.coauthors, corpus.teams, names, papers)
    papers, groups = sort_by_group(papers, join_self_citations(corpus.citations, papers, group_roots))

    solo_counts = sum_by_name(papers, corpus.teams.indptr[papers.values + 1] - corpus.teams.indptr[papers.values] < 2)
    structure = [np.log(papers.sizes), np.log1p(egos.coauthors), egos.similarity, solo_counts / papers.sizes]
    for count, second in ((egos.circles, egos.second_circle), (egos.wide_circles, egos.second_wide_circle)):
        structure += [np.log1p(count), count > 1, second]

    count, second = groups[papers.indptr[1:] - 1] + 1, sum_by_name(papers, groups == 1)
    content = [np.log(count), count > 1, second / papers.sizes, np.log1p(second), np.log1p(solo_counts)]
    content += [sum_by_name(papers, groups == 0) / papers.sizes, *_compute_year_features(corpus.years, papers, groups)]
    titles, venues, references = (
        _compute_similarity_features(vectors, papers, groups)
        for vectors in (corpus.titles, corpus.venues, corpus.references)
    )
    content += [*titles, *venues, *references]
    return Evidence(egos, papers, np.column_stack(structure), np.column_stack(content), groups, references[0])


def sort_by_group(papers: Rows, labels: np.ndarray) -> tuple[Rows, np.ndarray]:
    """Renumber each name's group `labels` by size, and return its papers and their groups in that order."""
    groups = renumber_by_size(papers, labels)
    order = np.argsort(pack_pairs(papers.owners, groups), kind="stable")
    return Rows(papers.indptr, papers.values[order]), groups[order]


def sum_by_name(papers: Rows, values: np.ndarray) -> np.ndarray:
    return np.add.reduceat(values.astype(float), papers.indptr[:-1])


def compute_group_ids(papers: Rows, labels: np.ndarray) -> np.ndarray:
    """Return a group id per paper that is unique across names. A name has no more groups than papers."""
    return np.repeat(papers.indptr[:-1], papers.sizes) + labels


def renumber_by_size(papers: Rows, labels: np.ndarray) -> np.ndarray:
    group_ids, owners = compute_group_ids(papers, labels), papers.owners
    rank = np.empty(len(group_ids), np.int32)
    order = np.lexsort((-np.bincount(group_ids, minlength=len(group_ids)), owners))
    rank[order] = np.arange(len(group_ids)) - papers.indptr[owners]
    return rank[group_ids]


def _compute_similarity_features(vectors: Vectors, papers: Rows, groups: np.ndarray) -> list[np.ndarray]:
    """Mean cosines between all papers and between groups, and the cosine of the two largest groups."""
    dots, has_vector = compute_dot_products(vectors, papers, groups), np.diff(vectors.indptr)[papers.values] > 0
    n, group_ids = sum_by_name(papers, has_vector), compute_group_ids(papers, groups)
    within = sum_by_name(papers, has_vector * np.bincount(group_ids, has_vector)[group_ids])
    overall = (sum_by_name(papers, dots[:, ALL_PAPERS]) - n) / np.maximum(1, n * (n - 1))
    between = sum_by_name(papers, dots[:, ALL_PAPERS] - dots[:, OWN_GROUP]) / np.maximum(1, n * n - within)
    squared_norms = sum_by_name(papers, dots[:, OWN_GROUP] * (groups == 0)) * sum_by_name(
        papers, dots[:, OWN_GROUP] * (groups == 1)
    )
    leading = sum_by_name(papers, dots[:, FIRST_GROUP] * (groups == 1)) / np.sqrt(squared_norms + 1e-12)
    # Square roots spread the many small values, where different people and one person differ.
    return [*np.sqrt(np.maximum([overall, between, leading], 0)), n * n > within]


def _compute_year_features(years: np.ndarray, papers: Rows, groups: np.ndarray) -> list[np.ndarray]:
    """The span of the name's years, and the time between its two largest groups."""
    year = years[papers.values]

    def compute_span(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        masked_years = np.where(mask, year, np.nan)
        return np.fmin.reduceat(masked_years, papers.indptr[:-1]), np.fmax.reduceat(masked_years, papers.indptr[:-1])

    (earliest, latest), first, second = compute_span(groups >= 0), compute_span(groups == 0), compute_span(groups == 1)
    gap = np.maximum(first[0] - second[1], second[0] - first[1])
    return [np.log1p(np.fmax(0, latest - earliest)), np.log1p(np.fmax(0, gap))]
