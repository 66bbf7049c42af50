"""The similarity of a name's papers by title, venue or citations, within and between its groups of papers."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from citescope.common.kernel import kernel
from citescope.graph.components import find_root
from citescope.graph.ego.structure import union_sets
from citescope.graph.rows import Rows

# Each paper is compared with this many of its name's largest groups.
LEADING_GROUPS = 4
ALL_PAPERS, OWN_GROUP, FIRST_GROUP = range(3)


class Vectors(NamedTuple):
    """A sparse vector of norm 1, or an empty one, for each paper."""

    indptr: np.ndarray
    tokens: np.ndarray
    weights: np.ndarray  # float32


def compute_tfidf_vectors(tokens: Rows) -> Vectors:
    """Return the TF-IDF vector of each row of `tokens`, whose values must be distinct within a row."""
    from sklearn.feature_extraction.text import TfidfTransformer

    shape = len(tokens.sizes), tokens.values.max(initial=0) + 1
    counts = csr_array((np.ones(len(tokens.values), np.float32), tokens.values, tokens.indptr), shape, copy=True)
    transformer = TfidfTransformer().fit(counts)
    transformer.idf_ -= 1  # Without scikit-learn's offset, stop words have a weight near 0.
    vectors = transformer.transform(counts, copy=False)
    vectors.eliminate_zeros()
    return Vectors(vectors.indptr.astype(np.int64), vectors.indices.astype(np.int32), vectors.data)


def compute_dot_products(vectors: Vectors, papers: Rows, groups: np.ndarray) -> np.ndarray:
    """Return each paper's dot product with the sums of all its name's papers, its own group and each leading group.

    A name's papers must be in order of their groups, which count from 0.
    """
    return _compute_dot_products(*vectors, np.zeros(vectors.tokens.max(initial=0) + 1), *papers, groups)


def join_self_citations(citations: Rows, papers: Rows, group_roots: np.ndarray) -> np.ndarray:
    """Return `group_roots` (see `measure_ego_networks`) after merging the groups that cite each other."""
    return _join_self_citations(*citations, *papers, group_roots.copy())


@kernel
def _join_self_citations(
    indptr: np.ndarray, linked: np.ndarray, paper_indptr: np.ndarray, papers: np.ndarray, group_roots: np.ndarray
) -> np.ndarray:
    entry_of = np.full(len(indptr) - 1, -1, np.int64)
    for name in range(len(paper_indptr) - 1):
        start, end = paper_indptr[name], paper_indptr[name + 1]
        parent = group_roots[start:end]
        for entry in range(start, end):
            for link in range(indptr[papers[entry]], indptr[papers[entry] + 1]):
                if entry_of[linked[link]] >= start:
                    union_sets(parent, entry - start, entry_of[linked[link]] - start)
            entry_of[papers[entry]] = entry
        for entry in range(end - start):
            parent[entry] = find_root(parent, entry)
    return group_roots


@kernel
def _compute_dot_products(
    indptr: np.ndarray,
    tokens: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    paper_indptr: np.ndarray,
    papers: np.ndarray,
    groups: np.ndarray,
) -> np.ndarray:
    dots = np.zeros((len(papers), FIRST_GROUP + LEADING_GROUPS))
    for name in range(len(paper_indptr) - 1):
        start, end = paper_indptr[name], paper_indptr[name + 1]
        first = start
        while first < end:
            last, group = first, groups[first]
            while last < end and groups[last] == group:
                last += 1
            if group < LEADING_GROUPS:
                _add_dot_products(
                    indptr, tokens, weights, total, papers, first, last, start, end, dots, FIRST_GROUP + group
                )
                for entry in range(first, last):
                    dots[entry, OWN_GROUP] = dots[entry, FIRST_GROUP + group]
            else:
                _add_dot_products(indptr, tokens, weights, total, papers, first, last, first, last, dots, OWN_GROUP)
            first = last
        if end > start and groups[end - 1] >= LEADING_GROUPS:
            _add_dot_products(indptr, tokens, weights, total, papers, start, end, start, end, dots, ALL_PAPERS)
        else:
            for entry in range(start, end):
                for group in range(LEADING_GROUPS):
                    dots[entry, ALL_PAPERS] += dots[entry, FIRST_GROUP + group]
    return dots


@kernel(_nrt=False)
def _add_dot_products(
    indptr: np.ndarray,
    tokens: np.ndarray,
    weights: np.ndarray,
    total: np.ndarray,
    papers: np.ndarray,
    first: int,
    last: int,
    start: int,
    end: int,
    dots: np.ndarray,
    column: int,
) -> None:
    """Add to `dots[:, column]` the products of entries [start, end) with the sum of entries [first, last)."""
    for entry in range(first, last):
        for index in range(indptr[papers[entry]], indptr[papers[entry] + 1]):
            total[tokens[index]] += weights[index]
    for entry in range(start, end):
        for index in range(indptr[papers[entry]], indptr[papers[entry] + 1]):
            dots[entry, column] += total[tokens[index]] * weights[index]
    for entry in range(first, last):
        for index in range(indptr[papers[entry]], indptr[papers[entry] + 1]):
            total[tokens[index]] = 0
