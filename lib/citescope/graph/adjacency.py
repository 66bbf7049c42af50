"""The in-memory representation of an undirected graph."""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs, sort_unique
from citescope.common.kernel import kernel


class Adjacency(NamedTuple):
    """A simple undirected graph in CSR form: each edge is stored in both rows, and rows are sorted."""

    indptr: np.ndarray  # int64, of length node count + 1
    indices: np.ndarray  # int32

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def degrees(self) -> np.ndarray:
        return np.diff(self.indptr)


def undirected(nodes: int, tails: np.ndarray, heads: np.ndarray) -> Adjacency:
    """Build the graph of the arcs from `tails` to `heads`, ignoring directions, self-loops and duplicates."""
    is_edge = tails != heads
    tails, heads = tails[is_edge].astype(np.int32, copy=False), heads[is_edge].astype(np.int32, copy=False)
    keys = sort_unique(np.concatenate([pack_pairs(tails, heads), pack_pairs(heads, tails)]))
    row_starts = pack_pairs(np.arange(nodes + 1), np.zeros(nodes + 1, np.int32))
    return Adjacency(np.searchsorted(keys, row_starts), keys.astype(np.int32))


def induce_subgraph(graph: Adjacency, keep: np.ndarray) -> Adjacency:
    """Return the subgraph on the nodes where `keep` is true, renumbered in their original order."""
    return Adjacency(*_induce_subgraph(graph.indptr, graph.indices, keep))


@kernel
def _induce_subgraph(indptr: np.ndarray, indices: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    new_index = np.full(len(keep), -1, np.int32)
    node_count = capacity = 0
    for node in range(len(keep)):
        if keep[node]:
            new_index[node] = node_count
            node_count += 1
            capacity += indptr[node + 1] - indptr[node]
    new_indptr = np.zeros(node_count + 1, np.int64)
    new_indices = np.empty(capacity + 1, np.int32)
    entry_count = 0
    for node in range(len(keep)):
        if keep[node]:
            for edge in range(indptr[node], indptr[node + 1]):
                new_indices[entry_count] = new_index[indices[edge]]
                entry_count += new_indices[entry_count] >= 0
            new_indptr[new_index[node] + 1] = entry_count
    return new_indptr, new_indices[:entry_count]
