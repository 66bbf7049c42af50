"""Connected components of an in-memory graph."""

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency


def label_components(graph: Adjacency, keep: np.ndarray) -> np.ndarray:
    """Label each node with the lowest node of its component in the subgraph that `keep` induces; -1 outside it."""
    return _label_components(graph.indptr, graph.indices, keep)


def mask_largest_label(labels: np.ndarray) -> np.ndarray:
    """Return the mask of the most frequent non-negative label. Ties go to the lowest label."""
    return labels == np.bincount(labels[labels >= 0], minlength=1).argmax()


def mask_largest_component(graph: Adjacency, keep: np.ndarray) -> np.ndarray:
    return mask_largest_label(label_components(graph, keep))


def sample_connected_subgraph(graph: Adjacency, size: int, seed: int) -> np.ndarray:
    """Mask the largest component after removing random nodes for as long as it keeps at least `size` nodes."""
    order = np.random.default_rng(seed).permutation(graph.nodes)
    order[: size - 1].sort()  # This prefix is always included, and sequential memory access is faster.
    keep = np.zeros(graph.nodes, dtype=bool)
    keep[order[: _count_nodes_to_percolate(graph.indptr, graph.indices, order, size)]] = True
    return mask_largest_component(graph, keep)


@kernel(inline="always")
def find_root(parent: np.ndarray, node: int) -> int:
    while parent[node] != node:
        parent[node] = parent[parent[node]]
        node = parent[node]
    return node


@kernel
def _label_components(indptr: np.ndarray, indices: np.ndarray, keep: np.ndarray) -> np.ndarray:
    parent = np.full(len(keep), -1, np.int32)
    for node in range(len(keep)):
        if keep[node]:
            parent[node] = root = node
            for edge in range(indptr[node], indptr[node + 1]):
                if indices[edge] >= node:
                    break
                if keep[indices[edge]]:
                    other = find_root(parent, indices[edge])
                    parent[max(root, other)] = min(root, other)
                    root = min(root, other)
    for node in range(len(keep)):
        if keep[node]:
            parent[node] = parent[parent[node]]
    return parent


@kernel
def _count_nodes_to_percolate(indptr: np.ndarray, indices: np.ndarray, order: np.ndarray, size: int) -> int:
    """Add nodes in `order` until a component has `size` nodes (Newman and Ziff's percolation sweep)."""
    parent = np.full(len(order), -1, np.int32)
    sizes = np.ones(len(order), np.int32)
    for position, node in enumerate(order):
        parent[node] = root = node
        for edge in range(indptr[node], indptr[node + 1]):
            if parent[indices[edge]] >= 0:
                other = find_root(parent, indices[edge])
                if other != root:
                    if sizes[other] > sizes[root]:
                        root, other = other, root
                    parent[other] = root
                    sizes[root] += sizes[other]
        if sizes[root] >= size:
            return position + 1
    return len(order)
