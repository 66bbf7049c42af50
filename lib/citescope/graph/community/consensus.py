"""The consensus of many independent two-level partitions of the same papers. See docs/methods.md."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from citescope.graph.community.distance import Cells, find_cells, sum_distances
from citescope.graph.community.mapequation.partition import Partition

MEDOID_CANDIDATES = 32
MAX_ITERATIONS = 20
# Smaller overlaps count as 0 while papers are assigned, which keeps the score matrix sparse.
MIN_OVERLAP = 0.02


class Consensus(NamedTuple):
    """One level of a consensus, with one entry per paper."""

    labels: np.ndarray  # int32, from 0 by decreasing group size
    confidence: np.ndarray  # mean Jaccard overlap of the paper's consensus group with its group in each search

    @property
    def group_confidence(self) -> np.ndarray:
        """The mean confidence of each group's papers."""
        return np.bincount(self.labels, self.confidence) / np.bincount(self.labels)


class _Ensemble:
    """The partitions of one level, as a sparse incidence matrix of cells by the groups of all partitions."""

    def __init__(self, labels: np.ndarray, cell_sizes: np.ndarray) -> None:
        self._labels, self._cell_sizes = labels - labels.min(), cell_sizes.astype(float)
        indptr = np.arange(0, labels.size + 1, labels.shape[1])
        self._incidence = sparse.csr_array((np.ones(labels.size), self._labels.ravel(), indptr))
        self._transposed = self._incidence.T.tocsr()
        self._group_sizes = self._transposed @ self._cell_sizes

    def get_partition(self, index: int) -> np.ndarray:
        return self._labels[:, index] - self._labels[:, index].min()

    def compute_scores(self, assignment: np.ndarray) -> sparse.csr_array:
        """Return the summed Jaccard overlap of each cell's groups (rows) with each group of `assignment` (columns)."""
        overlaps = self._compute_overlaps(assignment)
        overlaps.data[overlaps.data < MIN_OVERLAP] = 0
        overlaps.eliminate_zeros()
        return self._incidence @ overlaps

    def compute_confidence(self, assignment: np.ndarray) -> np.ndarray:
        overlaps = self._compute_overlaps(assignment)
        overlaps.sort_indices()
        return np.mean([overlaps[groups, assignment] for groups in self._labels.T], axis=0)

    def _compute_overlaps(self, assignment: np.ndarray) -> sparse.csr_array:
        shared = self._transposed @ _build_indicator(assignment, self._cell_sizes)
        size_sums = np.repeat(self._group_sizes, np.diff(shared.indptr))
        size_sums += np.bincount(assignment, self._cell_sizes)[shared.indices]
        shared.data /= size_sums - shared.data
        return shared


def find_consensus(
    communities: Sequence[np.ndarray] | np.ndarray, topics: Sequence[np.ndarray] | np.ndarray
) -> tuple[Consensus, Consensus]:
    """Return the consensus communities and topics of the searches. Each consensus community lies in one topic.

    `communities` and `topics` have a row of paper labels for each search. Both levels start from their medoid.
    """
    cells, search_count = find_cells([*communities, *topics]), len(communities)
    community_ensemble = _Ensemble(cells.labels[:, :search_count], cells.sizes)
    topic_ensemble = _Ensemble(cells.labels[:, search_count:], cells.sizes)

    topic = topic_ensemble.get_partition(find_medoid(topics))
    for _ in range(MAX_ITERATIONS):
        topic_scores = topic_ensemble.compute_scores(topic)
        previous, topic = topic, _select_best_columns(topic_scores, topic)
        if np.array_equal(previous, topic):
            break
    topic_scores.sort_indices()

    def assign_topics(community: np.ndarray) -> np.ndarray:
        totals = (_build_indicator(community, cells.sizes).T @ topic_scores).tocsr()
        return _select_best_columns(totals, np.zeros(totals.shape[0], np.int32))

    community = community_ensemble.get_partition(find_medoid(communities))
    for _ in range(MAX_ITERATIONS):
        # A paper between two communities joins the one whose topic also fits it.
        scores = community_ensemble.compute_scores(community)
        if scores.nnz:
            rows = np.repeat(np.arange(len(community)), np.diff(scores.indptr))
            scores.data += topic_scores[rows, assign_topics(community)[scores.indices]]
        previous, community = community, _select_best_columns(scores, community)
        if np.array_equal(previous, community):
            break
    topic = assign_topics(community)[community]
    return _expand_cells(community_ensemble, cells, community), _expand_cells(topic_ensemble, cells, topic)


def find_medoid(partitions: Sequence[np.ndarray] | np.ndarray) -> int:
    """Return the index of the partition closest to the others, among the first `MEDOID_CANDIDATES`."""
    candidates = partitions[:MEDOID_CANDIDATES]
    distances = sum_distances(candidates, len(candidates), np.zeros(len(candidates[0]), np.int32))
    return int(distances[:, 0, 0].argmin())


def compute_confidence(labels: np.ndarray, partitions: Sequence[np.ndarray] | np.ndarray) -> Consensus:
    """Return `labels` with their confidence under `partitions`, for a map that is not their consensus."""
    cells = find_cells(partitions, labels)
    return _expand_cells(_Ensemble(cells.labels, cells.sizes), cells, labels[cells.first_nodes])


def _expand_cells(ensemble: _Ensemble, cells: Cells, assignment: np.ndarray) -> Consensus:
    labels = Partition.from_groups(assignment[cells.cell_of_node], np.nan).labels
    return Consensus(labels, ensemble.compute_confidence(assignment)[cells.cell_of_node])


def _build_indicator(assignment: np.ndarray, weights: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((weights, assignment, np.arange(len(assignment) + 1)))


def _select_best_columns(scores: sparse.csr_array, default: np.ndarray) -> np.ndarray:
    """Return the lowest column with each row's maximum, and `default` for an empty row."""
    lengths = np.diff(scores.indptr)
    starts, best = scores.indptr[:-1][lengths > 0], default.copy()
    is_maximum = scores.data == np.repeat(np.maximum.reduceat(scores.data, starts), lengths[lengths > 0])
    best[lengths > 0] = np.minimum.reduceat(np.where(is_maximum, scores.indices, scores.shape[1]), starts)
    return best
