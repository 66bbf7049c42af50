"""One level of the multilevel search, and the contraction of node groups into a coarser level."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.mapequation.prefetch import PREFETCH_MIN_NODES, prefetch, prefetch_neighbors

# Indices are unsigned, which spares Numba a test for negative ones at every access.
Index = np.uint32
UNIT_WEIGHTS = np.empty(0, np.int32)
# Cuts and volumes are int32. Half of that range is left for rounding light edges up.
MAX_VOLUME = 1 << 30


class Level(NamedTuple):
    """A symmetric CSR graph with integer weights and no self-loops. A node may represent a group of finer nodes."""

    indptr: np.ndarray  # Index
    indices: np.ndarray  # Index
    weights: np.ndarray  # int32; empty when all are 1
    volumes: np.ndarray  # int32: a node's weighted degree, the edges inside it included
    cuts: np.ndarray  # int32: the part of its volume that leads to other nodes

    @property
    def nodes(self) -> int:
        return len(self.volumes)


def build_level(graph: Graph) -> Level:
    """Return the finest level of a graph without isolated nodes. Fractional weights are scaled and rounded."""
    indptr, weights = graph.indptr.astype(Index), graph.weights
    # Any other array type, even a read-only one, would recompile every kernel.
    indices = np.require(graph.indices, np.int32, ["C", "W"]).view(Index)
    if weights is None:
        degrees = np.diff(indptr).view(np.int32)
        return Level(indptr, indices, UNIT_WEIGHTS, degrees, degrees)
    if weights.sum() > MAX_VOLUME or np.any(weights != np.rint(weights)):
        weights = np.rint(weights * (MAX_VOLUME / weights.sum()))
    integer_weights = np.maximum(weights, 1).astype(np.int32)
    volumes = np.add.reduceat(integer_weights, graph.indptr[:-1], dtype=np.int32)
    # Contracting on the singleton partition removes the self-loops.
    return contract_level(
        Level(indptr, indices, integer_weights, volumes, volumes), np.arange(graph.nodes, dtype=Index), graph.nodes
    )


def contract_level(level: Level, groups: np.ndarray, count: int) -> Level:
    """Return the level with a node for each group. Groups are numbered from 0 to `count` - 1."""
    capacity = min(len(level.indices), count * count) + 1
    indices, weights = np.empty(capacity, Index), np.empty(capacity, np.int32)
    coarse = Level(np.zeros(count + 1, Index), indices, weights, np.zeros(count, np.int32), np.zeros(count, np.int32))
    _contract_level(*level[:4], sort_by_group(groups, count), groups, np.zeros(count, np.int32), *coarse)
    entries = coarse.indptr[-1]
    return coarse._replace(indices=indices[:entries], weights=weights[:entries])


def get_group_labels(labels: np.ndarray, groups: np.ndarray, count: int) -> np.ndarray:
    """Return each group's label. All nodes of a group must have the same label."""
    shared = np.empty(count, Index)
    _scatter_values(labels, groups, shared)
    return shared


def sort_by_group(groups: np.ndarray, count: int) -> np.ndarray:
    """Return the nodes sorted by group."""
    ordered = np.empty(len(groups), Index)
    _counting_sort(groups, np.zeros(count + 1, Index), ordered)
    return ordered


def renumber_groups(groups: np.ndarray) -> int:
    """Number the groups from 0 in order of their first node, in place, and return how many there are."""
    return _renumber_groups(groups, np.zeros(len(groups), Index))


def intersect_partitions(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, int]:
    """Return the common refinement of two partitions, and its group count."""
    groups = np.empty_like(first)
    count = _intersect_partitions(first, second, sort_by_group(first, len(first)), np.zeros(len(first), Index), groups)
    return groups, count


@kernel
def _contract_level(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    ordered: np.ndarray,
    groups: np.ndarray,
    links: np.ndarray,
    new_indptr: np.ndarray,
    new_indices: np.ndarray,
    new_weights: np.ndarray,
    new_volumes: np.ndarray,
    new_cuts: np.ndarray,
) -> None:
    weighted = len(weights) > 0
    position = filled = Index(0)
    for group in range(Index(len(new_volumes))):
        start = filled
        links[group] = 1  # Marks the group as listed, so its internal edges add no self-loop.
        while position < len(ordered) and groups[ordered[position]] == group:
            if len(groups) > PREFETCH_MIN_NODES and position + 12 < len(ordered):
                prefetch_neighbors(indptr, indices, ordered, position, groups)
                prefetch(groups, ordered[position + 12])
                prefetch(volumes, ordered[position + 12])
                prefetch(weights, indptr[ordered[position + 8]] * weighted)
            node = ordered[position]
            position = Index(position + 1)
            new_volumes[group] += volumes[node]
            for edge in range(indptr[node], indptr[node + 1]):
                other = groups[indices[edge]]
                link = links[other]
                new_indices[filled] = other
                filled = Index(filled + (link == 0))
                links[other] = link + (weights[edge] if weighted else 1)
        links[group] = cut = 0
        for edge in range(start, filled):
            link = links[new_indices[edge]]
            links[new_indices[edge]] = 0
            new_weights[edge] = link
            cut += link
        new_cuts[group] = cut
        new_indptr[group + 1] = filled


@kernel
def _scatter_values(values: np.ndarray, targets: np.ndarray, scattered: np.ndarray) -> None:
    for node, target in enumerate(targets):
        scattered[target] = values[node]


@kernel
def _counting_sort(groups: np.ndarray, starts: np.ndarray, ordered: np.ndarray) -> None:
    for group in groups:
        starts[group + 1] += 1
    for group in range(1, len(starts)):
        starts[group] += starts[group - 1]
    for node, group in enumerate(groups):
        ordered[starts[group]] = node
        starts[group] += 1


@kernel
def _renumber_groups(groups: np.ndarray, new_labels: np.ndarray) -> int:
    count = 0
    for node, group in enumerate(groups):
        is_new = new_labels[group] == 0
        count += is_new
        new_labels[group] += is_new * count
        groups[node] = new_labels[group] - 1
    return count


@kernel
def _intersect_partitions(
    first: np.ndarray, second: np.ndarray, ordered: np.ndarray, new_labels: np.ndarray, groups: np.ndarray
) -> int:
    count = count_before = 0
    current = -1
    for node in ordered:
        if first[node] != current:
            current, count_before = first[node], count
        if new_labels[second[node]] <= count_before:
            count += 1
            new_labels[second[node]] = count
        groups[node] = new_labels[second[node]] - 1
    return count
