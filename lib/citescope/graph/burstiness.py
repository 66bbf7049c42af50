"""Density and separability of a node set in a temporal graph, and the densest-subgraph baseline."""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import sort_unique
from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.temporal import TemporalGraph, collapse_time, induce_temporal_subgraph


class Cohesion(NamedTuple):
    """Edges count once for each slice that they are in. A measure that is not defined is NaN."""

    inside_edges: int
    leaving_edges: int
    average_density: float  # endpoints of inside edges per member
    average_separability: float  # average_density / (leaving edges per outside node that they reach)
    density_ratio: float  # the set's density over the whole graph's, both with time collapsed


def cohesion(graph: TemporalGraph, members: np.ndarray) -> Cohesion:
    """Compute the `Cohesion` of the sorted `members`."""
    subgraph, cut_targets = induce_temporal_subgraph(graph, members)
    return compute_cohesion(subgraph, collapse_time(subgraph), cut_targets, compute_static_density(graph))


def compute_cohesion(
    subgraph: TemporalGraph, static: Adjacency, cut_targets: np.ndarray, graph_density: float
) -> Cohesion:
    """Compute a `Cohesion` from precomputed parts. `static` is `subgraph` with time collapsed."""
    if subgraph.nodes < 2:
        return Cohesion(0, len(cut_targets), np.nan, np.nan, np.nan)
    average_density = 2 * subgraph.edges / subgraph.nodes
    separability = average_density * len(sort_unique(cut_targets)) / len(cut_targets) if len(cut_targets) else np.nan
    ratio = len(static.indices) / (subgraph.nodes * (subgraph.nodes - 1)) / graph_density
    return Cohesion(subgraph.edges, len(cut_targets), average_density, separability, ratio)


def compute_static_density(graph: TemporalGraph) -> float:
    """Return the density, with time collapsed, among the nodes that have an edge."""
    node_count = len(sort_unique(graph.node))
    return len(collapse_time(graph).indices) / (node_count * (node_count - 1)) if node_count else np.nan


def densest_subgraph(graph: TemporalGraph) -> np.ndarray:
    """Return a node set with at least half the maximum number of temporal edges per node, by greedy peeling."""
    if not graph.edges:
        return np.empty(0, np.int64)
    degrees = np.bincount(graph.node, graph.links.degrees, graph.nodes).astype(np.int64)
    order = np.argsort(degrees, kind="stable")
    bucket_starts = np.searchsorted(degrees[order], np.arange(degrees.max() + 1))
    indptr, neighbors = np.append(0, np.cumsum(degrees)), graph.node[graph.links.indices]
    _peel_min_degree(indptr, neighbors, degrees, order, bucket_starts)
    remaining_edges = np.cumsum(degrees[order][::-1])[::-1]
    return np.sort(order[np.argmax(remaining_edges / np.arange(graph.nodes, 0, -1)) :])


@kernel
def _peel_min_degree(
    indptr: np.ndarray, neighbors: np.ndarray, degrees: np.ndarray, order: np.ndarray, bucket_starts: np.ndarray
) -> None:
    """In place, turn `order` into the removal order, and `degrees` into each node's degree at its removal."""
    position = np.empty_like(order)
    for index in range(len(order)):
        position[order[index]] = index
    for step in range(len(order)):
        for neighbor in neighbors[indptr[order[step]] : indptr[order[step] + 1]]:
            if position[neighbor] > step:
                front = max(bucket_starts[degrees[neighbor]], step + 1)
                displaced = order[front]
                order[position[neighbor]], position[displaced] = displaced, position[neighbor]
                order[front], position[neighbor] = neighbor, front
                bucket_starts[degrees[neighbor]] = front + 1
                degrees[neighbor] -= 1
