"""Topology measures of a network, and their principal components."""

from collections.abc import Sequence

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency, induce_subgraph


def count_triangles(graph: Adjacency, masks: Sequence[np.ndarray]) -> list[np.ndarray]:
    """For the subgraph that each mask induces, return each node's triangle count. One pass serves all `masks`."""
    union = np.logical_or.reduce(masks)
    membership = np.column_stack([mask[union] for mask in masks])
    subgraph = induce_subgraph(graph, union)
    counts = _count_triangles(subgraph.indptr, subgraph.indices, membership)
    return [counts[mask, column] for column, mask in enumerate(membership.T)]


def compute_mean_clustering(graph: Adjacency, triangles: np.ndarray) -> float:
    """Return the mean local clustering coefficient. A node with fewer than two neighbours counts as 0."""
    degrees = graph.degrees
    return float(np.mean(triangles / np.maximum(1, degrees * (degrees - 1) // 2)))


def compute_mean_neighbor_degree(graph: Adjacency) -> float:
    """Return the mean over nodes of their neighbours' mean degree. An isolated node counts as 0."""
    return float(np.mean(_sum_neighbor_degrees(graph.indptr, graph.indices) / np.maximum(1, graph.degrees)))


def compute_principal_components(measures: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the scores, explained variance ratios and loadings of two components of the standardised columns.

    All three are zero if no column of `measures` varies.
    """
    from sklearn.decomposition import PCA  # Executors import this module too, and need no PCA.
    from sklearn.preprocessing import StandardScaler

    if not np.ptp(measures, axis=0).any():
        return np.zeros((len(measures), 2)), np.zeros(2), np.zeros((2, measures.shape[1]))
    pca = PCA(2, svd_solver="full")
    scores = pca.fit_transform(StandardScaler().fit_transform(measures))
    # Make each component's largest loading positive. Rounding breaks ties between collinear measures by column order.
    signs = np.sign(pca.components_[[0, 1], np.abs(pca.components_).round(9).argmax(axis=1)])
    return scores * signs, pca.explained_variance_ratio_, pca.components_ * signs[:, None]


@kernel
def _sum_neighbor_degrees(indptr: np.ndarray, indices: np.ndarray) -> np.ndarray:
    sums = np.zeros(len(indptr) - 1, np.int64)
    for node in range(len(sums)):
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            sums[node] += indptr[neighbor + 1] - indptr[neighbor]
    return sums


@kernel
def _count_triangles(indptr: np.ndarray, indices: np.ndarray, membership: np.ndarray) -> np.ndarray:
    """`membership` has a column per subgraph. Edges are oriented towards higher degree, which bounds a hub's cost."""
    node_count = len(indptr) - 1
    offsets = np.zeros(node_count + 1, np.int64)
    successors = np.empty(len(indices) // 2 + 1, np.int32)
    edge_count = 0
    for node in range(node_count):
        degree = indptr[node + 1] - indptr[node]
        for neighbor in indices[indptr[node] : indptr[node + 1]]:
            neighbor_degree = indptr[neighbor + 1] - indptr[neighbor]
            successors[edge_count] = neighbor
            edge_count += (neighbor_degree > degree) | ((neighbor_degree == degree) & (neighbor > node))
        offsets[node + 1] = edge_count
    counts = np.zeros(membership.shape, np.int32)  # A node has fewer triangles than the graph has edges.
    marked_by = np.full(node_count, -1, np.int32)
    for node in range(node_count):
        for second in successors[offsets[node] : offsets[node + 1]]:
            marked_by[second] = node
        for second in successors[offsets[node] : offsets[node + 1]]:
            for third in successors[offsets[second] : offsets[second + 1]]:
                if marked_by[third] == node:
                    for column in range(membership.shape[1]):
                        is_inside = membership[node, column] & membership[second, column] & membership[third, column]
                        counts[node, column] += is_inside
                        counts[second, column] += is_inside
                        counts[third, column] += is_inside
    return counts
