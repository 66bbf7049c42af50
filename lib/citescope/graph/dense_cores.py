"""The (l, delta)-maximal dense cores of Qin et al., "Mining Bursting Communities in Temporal Graphs".

A node's segment density in a set is the highest mean, over any window of at least l (`span`) slices, of its number of
neighbours in that set. Each density is one division of two integers, so equal fractions compare as equal.
"""

from itertools import pairwise
from math import isclose, isqrt
from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.rows import compute_offsets
from citescope.graph.temporal import TemporalGraph, induce_temporal_subgraph

# For bounds computed by multiplying and dividing densities. It is far below the gap between two distinct densities.
_RELATIVE_TOLERANCE = 1e-14


class DenseCore(NamedTuple):
    span: int
    delta: float
    members: np.ndarray  # sorted


class Segments(NamedTuple):
    """Each node's densest window: its density, and its first and last slice."""

    density: np.ndarray
    first: np.ndarray
    last: np.ndarray


def dense_core(graph: TemporalGraph, span: int, delta: float) -> DenseCore:
    """Return the largest set in which every node has a segment density of `delta` or more."""
    if span < 1 or not delta > 0:
        raise ValueError(f"`span` must be at least 1 and `delta` above 0, not {span} and {delta}.")
    if span > graph.slices:
        return DenseCore(span, delta, np.empty(0, np.int64))
    return DenseCore(span, delta, np.flatnonzero(_compute_levels(graph, span, delta, decompose=False)))


def find_densest_segments(graph: TemporalGraph, span: int) -> Segments:
    """Return the densest window of at least `span` slices for every node, counting all its neighbours."""
    if not 1 <= span <= graph.slices:
        raise ValueError(f"`span` must be from 1 to {graph.slices}, not {span}.")
    return Segments(
        *_find_segments(_compute_appearance_offsets(graph), graph.time, _copy_degrees(graph), span, graph.slices)
    )


def pareto_front(graph: TemporalGraph) -> list[DenseCore]:
    """Return the non-empty cores for which neither `span` nor `delta` can increase, in ascending order of `span`."""
    if not graph.edges:
        return []
    node_ids = np.arange(graph.nodes, dtype=np.int32)
    first = _find_densest_core(graph, node_ids, 1, 1.0)
    last = _find_densest_core(graph, node_ids, graph.slices, first.delta / graph.slices)
    cores = [first, *_find_cores_between(graph, node_ids, first, last), last]
    return [core for core, longer in pairwise(cores) if core.delta > longer.delta] + [last]


def _find_cores_between(
    graph: TemporalGraph, node_ids: np.ndarray, short_core: DenseCore, long_core: DenseCore
) -> list[DenseCore]:
    """Return the densest core of each span between those of two cores, omitting some that `long_core` dominates.

    As the span grows, a node's density never increases and span * density never decreases. The result therefore lies
    within two cores with known parameters, and each bisection of the spans shrinks the graph to those.
    """
    spans, total = range(short_core.span + 1, long_core.span), short_core.span * short_core.delta
    if not spans or short_core.delta == long_core.delta:
        return []
    if isclose(total, long_core.span * long_core.delta, rel_tol=_RELATIVE_TOLERANCE) and len(short_core.members) == len(
        long_core.members
    ):
        # The same members, such as the authors of one paper, averaged over longer windows.
        return [DenseCore(span, round(total) / span, long_core.members) for span in spans]
    for span, delta in (long_core.span, total / long_core.span), (short_core.span, long_core.delta):
        candidates = dense_core(graph, span, delta * (1 - _RELATIVE_TOLERANCE)).members
        if len(candidates) < 0.9 * graph.nodes:
            graph, node_ids = induce_temporal_subgraph(graph, candidates)[0], node_ids[candidates]
    span = max(spans[0], isqrt(short_core.span * long_core.span))
    middle = _find_densest_core(graph, node_ids, span, max(long_core.delta, total / span))
    return [
        *_find_cores_between(graph, node_ids, short_core, middle),
        middle,
        *_find_cores_between(graph, node_ids, middle, long_core),
    ]


def _find_densest_core(graph: TemporalGraph, node_ids: np.ndarray, span: int, min_delta: float) -> DenseCore:
    """Return the core with the highest delta, which must be at least `min_delta`."""
    levels = _compute_levels(graph, span, min_delta * (1 - _RELATIVE_TOLERANCE), decompose=True)
    return DenseCore(span, float(levels.max()), node_ids[levels == levels.max()])


def _compute_levels(graph: TemporalGraph, span: int, delta: float, decompose: bool) -> np.ndarray:
    return _peel_nodes(
        _compute_appearance_offsets(graph),
        graph.node,
        graph.time,
        graph.links.indptr,
        graph.links.indices,
        _copy_degrees(graph),
        span,
        graph.slices,
        delta,
        decompose,
    )


def _compute_appearance_offsets(graph: TemporalGraph) -> np.ndarray:
    """Return the index of each node's first appearance, followed by the number of appearances."""
    return compute_offsets(np.bincount(graph.node, minlength=graph.nodes))


def _copy_degrees(graph: TemporalGraph) -> np.ndarray:
    return graph.links.degrees.astype(np.int32)


@kernel
def _peel_nodes(
    offsets: np.ndarray,
    node: np.ndarray,
    time: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    degrees: np.ndarray,
    span: int,
    slices: int,
    delta: float,
    decompose: bool,
) -> np.ndarray:
    """Return the core's minimum density for each of its nodes, and 0 for the others. `degrees` is overwritten.

    With `decompose`, `delta` is repeatedly raised just above that minimum until no node remains. Each node's value is
    then the highest delta whose core contains it.
    """
    node_count = len(offsets) - 1
    is_alive, is_queued = np.ones(node_count, np.bool_), np.zeros(node_count, np.bool_)
    density, levels, hull = np.empty(node_count), np.zeros(node_count), np.empty((2, slices + 1), np.int64)
    # A node is checked once per round, however many neighbours it lost in the previous round.
    members, queue, removed, queue_length = (
        np.arange(node_count),
        np.arange(node_count),
        np.empty(node_count, np.int64),
        node_count,
    )
    while queue_length:
        removed_count = 0
        for member in queue[:queue_length]:
            is_queued[member] = False
            total, length, _ = _find_densest_window(
                time, degrees, offsets[member], offsets[member + 1], span, slices, hull
            )
            density[member] = total / length
            if density[member] < delta:
                is_alive[member] = False
                removed[removed_count] = member
                removed_count += 1
        queue_length = 0
        for member in removed[:removed_count]:
            for link in range(indptr[offsets[member]], indptr[offsets[member + 1]]):
                neighbor = node[indices[link]]
                if is_alive[neighbor]:
                    degrees[indices[link]] -= 1
                    if not is_queued[neighbor]:
                        is_queued[neighbor] = True
                        queue[queue_length] = neighbor
                        queue_length += 1
        if not queue_length:
            alive_count, min_density = 0, np.inf
            for member in members:
                if is_alive[member]:
                    members[alive_count], min_density = member, min(min_density, density[member])
                    alive_count += 1
            members, delta = members[:alive_count], np.nextafter(min_density, np.inf)
            for member in members:
                levels[member] = min_density
                if decompose and density[member] == min_density:
                    queue[queue_length] = member
                    queue_length += 1
    return levels


@kernel
def _find_segments(
    offsets: np.ndarray, time: np.ndarray, counts: np.ndarray, span: int, slices: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    node_count = len(offsets) - 1
    density, first, last = np.empty(node_count), np.empty(node_count, np.int64), np.empty(node_count, np.int64)
    hull = np.empty((2, slices + 1), np.int64)
    for member in range(node_count):
        total, length, start = _find_densest_window(
            time, counts, offsets[member], offsets[member + 1], span, slices, hull
        )
        density[member], first[member], last[member] = total / length, start, start + length - 1
    return density, first, last


@kernel
def _find_densest_window(
    time: np.ndarray, counts: np.ndarray, begin: int, end: int, span: int, slices: int, hull: np.ndarray
) -> tuple[int, int, int]:
    """Return the sum, length and first slice of the densest window over appearances [begin, end), in linear time.

    A window is either padded to exactly `span`, or runs from one appearance to another. The best start for the second
    kind lies on the lower convex hull of the points (time, prefix sum), whose vertices are in `hull`.
    """
    best_total, best_length, best_start = 0, span, 0
    window_start, front, back = begin, 0, 0
    total = prefix_sum = 0
    for window_end in range(begin, end):
        total += counts[window_end]
        stop = time[window_end] + 1
        while time[window_start] < stop - span:
            x, y = time[window_start], prefix_sum
            while back - front > 1 and (hull[1, back - 1] - hull[1, back - 2]) * (x - hull[0, back - 1]) >= (
                y - hull[1, back - 1]
            ) * (hull[0, back - 1] - hull[0, back - 2]):
                back -= 1
            hull[0, back], hull[1, back] = x, y
            back += 1
            prefix_sum += counts[window_start]
            window_start += 1
        if (total - prefix_sum) * best_length > best_total * span:
            best_total, best_length, best_start = total - prefix_sum, span, min(time[window_start], slices - span)
        while back - front > 1 and (total - hull[1, front + 1]) * (stop - hull[0, front]) > (total - hull[1, front]) * (
            stop - hull[0, front + 1]
        ):
            front += 1
        if back > front and (total - hull[1, front]) * best_length >= best_total * (stop - hull[0, front]):
            best_total, best_length, best_start = total - hull[1, front], stop - hull[0, front], hull[0, front]
    return best_total, best_length, best_start
