"""k-cores: the nodes that survive repeated deletion of those with fewer than k neighbours."""

from typing import Literal

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.rows import group_rows

Degree = Literal["in", "out", "total"]


def compute_core_numbers(graph: Adjacency) -> np.ndarray:
    """Return, for each node of an undirected graph, the largest k whose k-core contains it."""
    return _peel_cores(graph.indptr, graph.indices)


def compute_directed_core_numbers(nodes: int, tails: np.ndarray, heads: np.ndarray, degree: Degree) -> np.ndarray:
    """Return core numbers by in-, out- or total degree. Arcs must be distinct; a mutual pair adds 2 to the total."""
    if degree == "total":
        tails, heads = np.concatenate([tails, heads]), np.concatenate([heads, tails])
    # Deleting a node lowers the in-degree of its heads, and the out-degree of its tails.
    sources, dependents = (heads, tails) if degree == "out" else (tails, heads)
    return _peel_cores(*group_rows(nodes, sources, dependents))


def mask_innermost_core(numbers: np.ndarray) -> tuple[int, np.ndarray]:
    """Return the k of the last non-empty core, and a mask of its nodes."""
    k = int(numbers.max(initial=0))
    return k, numbers == k


@kernel
def _peel_cores(indptr: np.ndarray, dependents: np.ndarray) -> np.ndarray:
    """Peel level by level. A node is rescanned once per level it survives, which its degree bounds: O(n + m)."""
    nodes = len(indptr) - 1
    degree = np.zeros(nodes, np.int32)
    for node in dependents:
        degree[node] += 1
    remaining_nodes = np.empty(nodes, np.int32)
    for node in range(nodes):
        remaining_nodes[node] = node
    queue = np.empty(nodes, np.int32)
    level, remaining = 0, nodes
    while remaining:
        queued = survivor_count = 0
        for node in remaining_nodes[:remaining]:
            if degree[node] == level:
                queue[queued] = node
                queued += 1
            elif degree[node] > level:
                remaining_nodes[survivor_count] = node
                survivor_count += 1
        processed = 0
        while processed < queued:
            node = queue[processed]
            processed += 1
            for other in dependents[indptr[node] : indptr[node + 1]]:
                if degree[other] > level:
                    degree[other] -= 1
                    if degree[other] == level:
                        queue[queued] = other
                        queued += 1
        level, remaining = level + 1, survivor_count
    return degree
