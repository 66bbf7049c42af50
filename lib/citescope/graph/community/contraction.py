"""Contracts a graph to one node per group of a partition."""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import find_run_starts, unpack_pairs
from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.relations import PaperGraph


class GroupGraph(NamedTuple):
    """A graph contracted on a partition. Links are sorted by source, then by target."""

    sizes: np.ndarray  # papers in each group
    volumes: np.ndarray  # summed weighted degrees of its nodes
    sources: np.ndarray  # each below its target
    targets: np.ndarray
    weights: np.ndarray  # summed weights of the edges between the two; integers for an unweighted graph


def contract_groups(graph: Adjacency | PaperGraph, labels: np.ndarray) -> GroupGraph:
    """Contract `graph` on `labels`, which cover all its nodes. Nodes that are not papers do not count in `sizes`."""
    if not isinstance(graph, PaperGraph):
        graph = PaperGraph(*graph, None, graph.nodes)
    volumes = np.bincount(labels, graph.degrees)
    sizes = np.bincount(labels[: graph.paper_count], minlength=len(volumes))
    pairs, edges = _list_crossing_edges(graph.indptr, graph.indices, np.require(labels, np.int32, ["C", "W"]))
    if graph.weights is None:
        pairs = np.sort(pairs)
        starts = find_run_starts(pairs)
        pairs, weights = pairs[starts], np.diff(starts, append=len(pairs))
    else:
        pairs, link_of_edge = np.unique(pairs, return_inverse=True)
        weights = np.bincount(link_of_edge, graph.weights[edges])
    return GroupGraph(sizes, volumes, *unpack_pairs(pairs), weights)


@kernel
def _list_crossing_edges(indptr: np.ndarray, indices: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels, packed as by `pack_pairs`, and the index of each edge from a lower label to a higher one."""
    pairs, edges = np.empty(len(indices) // 2 + 1, np.int64), np.empty(len(indices) // 2 + 1, np.int32)
    count = 0
    for node, label in enumerate(labels):
        for edge in range(indptr[node], indptr[node + 1]):
            other_label = labels[indices[edge]]
            pairs[count], edges[count] = np.int64(label) << 32 | other_label, edge
            count += label < other_label
    return pairs[:count], edges[:count]
