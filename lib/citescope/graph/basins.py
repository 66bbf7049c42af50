"""Contracts each node into its lowest neighbor, which preserves the components and leaves far fewer nodes."""

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency


def find_basins(graph: Adjacency, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's basin (-1 where `keep` is false), and each basin's lowest node, in ascending order."""
    return _find_basins(graph.indptr, graph.indices, keep)


@kernel
def _find_basins(indptr: np.ndarray, indices: np.ndarray, keep: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    basins, lowest_nodes = np.full(len(keep), -1, np.int32), np.empty(len(keep), np.int32)
    basin_count = 0
    for node in np.flatnonzero(keep):
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            if basins[neighbor] >= 0:  # The neighbor is kept, and lower than `node`.
                basins[node] = basins[neighbor]
                break
        else:
            basins[node], lowest_nodes[basin_count] = basin_count, node
            basin_count += 1
    return basins, lowest_nodes[:basin_count]
