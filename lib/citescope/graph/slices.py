"""Statistics of each time slice of a graph, and their changes from the previous slice."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.cores import compute_core_numbers
from citescope.graph.temporal import TemporalGraph


class SliceStatistics(NamedTuple):
    """Each field has one value per slice. A field that compares with the previous slice starts with NaN."""

    nodes: np.ndarray
    edges: np.ndarray
    added_nodes: np.ndarray
    dropped_nodes: np.ndarray
    added_edges: np.ndarray
    dropped_edges: np.ndarray
    node_change: np.ndarray
    edge_change: np.ndarray
    density: np.ndarray
    density_change: np.ndarray
    mean_degree: np.ndarray
    mean_degree_change: np.ndarray
    core_k: np.ndarray
    core_nodes: np.ndarray
    core_edges: np.ndarray


def slice_statistics(graph: TemporalGraph) -> SliceStatistics:
    """Compute the statistics of every slice. A slice consists of its own edges and their endpoints."""

    def sum_per_slice(weights: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(graph.time, weights, graph.slices).astype(np.int64)

    is_returning = mask_returning(graph)
    core_k, in_core = find_innermost_cores(graph)
    repeated_links, core_links = _count_links(graph.links.indptr, graph.links.indices, is_returning, in_core)
    nodes, edges = sum_per_slice(), sum_per_slice(graph.links.degrees) // 2
    returning_nodes, repeated_edges = sum_per_slice(is_returning), sum_per_slice(repeated_links) // 2
    density = 2 * edges / np.maximum(nodes * (nodes - 1), 1)
    mean_degree = 2 * edges / np.maximum(nodes, 1)
    dropped_nodes, dropped_edges = _lag_series(nodes) - returning_nodes, _lag_series(edges) - repeated_edges
    node_change, edge_change = nodes - _lag_series(nodes), edges - _lag_series(edges)
    return SliceStatistics(
        nodes=nodes,
        edges=edges,
        added_nodes=node_change + dropped_nodes,
        dropped_nodes=dropped_nodes,
        added_edges=edge_change + dropped_edges,
        dropped_edges=dropped_edges,
        node_change=node_change,
        edge_change=edge_change,
        density=density,
        density_change=density - _lag_series(density),
        mean_degree=mean_degree,
        mean_degree_change=mean_degree - _lag_series(mean_degree),
        core_k=core_k,
        core_nodes=sum_per_slice(in_core),
        core_edges=sum_per_slice(core_links) // 2,
    )


def mask_returning(graph: TemporalGraph) -> np.ndarray:
    """For each appearance, return whether its node is also in the previous slice."""
    is_returning = np.zeros(len(graph.node), dtype=bool)
    is_returning[1:] = (np.diff(graph.node) == 0) & (np.diff(graph.time) == 1)
    return is_returning


def find_innermost_cores(graph: TemporalGraph) -> tuple[np.ndarray, np.ndarray]:
    """Return the k of each slice's innermost k-core, and the mask of the appearances in those cores."""
    core_numbers = compute_core_numbers(graph.links)
    core_k = np.zeros(graph.slices, core_numbers.dtype)
    np.maximum.at(core_k, graph.time, core_numbers)
    return core_k.astype(np.int64), core_numbers == core_k[graph.time]


def _lag_series(series: np.ndarray) -> np.ndarray:
    return np.append(np.nan, series)[:-1]


@kernel
def _count_links(
    indptr: np.ndarray, indices: np.ndarray, is_returning: np.ndarray, in_core: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each appearance, count its links that the previous slice also has, and those inside the innermost core."""
    repeated_links, core_links = np.zeros(len(is_returning), np.int32), np.zeros(len(is_returning), np.int32)
    for appearance in range(len(is_returning)):
        # A returning node's previous appearance is the preceding row. Both rows are sorted, so a merge compares them.
        previous_link = indptr[appearance - 1] if is_returning[appearance] else indptr[appearance]
        for link in range(indptr[appearance], indptr[appearance + 1]):
            neighbor = indices[link]
            core_links[appearance] += in_core[appearance] and in_core[neighbor]
            while previous_link < indptr[appearance] and indices[previous_link] < neighbor - 1:
                previous_link += 1
            repeated_links[appearance] += (
                previous_link < indptr[appearance] and indices[previous_link] == neighbor - 1 and is_returning[neighbor]
            )
    return repeated_links, core_links
