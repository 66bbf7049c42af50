"""A graph whose edges belong to time slices."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.rows import Rows, compute_offsets, expand_ranges, group_rows


class TemporalGraph(NamedTuple):
    """The disjoint union of all slices: one static graph with a vertex for each *appearance* of a node in a slice.

    Appearances are sorted by node and then by time, so each node's appearances are contiguous.
    """

    nodes: int
    slices: int
    node: np.ndarray  # of each appearance
    time: np.ndarray  # of each appearance, 0..slices-1
    links: Adjacency  # between appearances in the same slice

    @property
    def edges(self) -> int:
        return len(self.links.indices) // 2


def temporal_graph(tails: np.ndarray, heads: np.ndarray, times: np.ndarray, slices: int | None = None) -> TemporalGraph:
    """Build the undirected graph of timestamped edges, without loops or duplicates. Nodes and times start at 0."""
    tails, heads, times = map(np.asarray, (tails, heads, times))
    last_time = int(times.max(initial=-1))
    slices = last_time + 1 if slices is None else slices
    node_count = int(max(tails.max(initial=-1), heads.max(initial=-1))) + 1
    if last_time >= slices or node_count >= 2**31 or min(values.min(initial=0) for values in (tails, heads, times)) < 0:
        raise ValueError("Nodes must be numbered from 0, and times must lie in 0..slices-1.")
    is_not_loop = tails != heads
    ends, times = (
        np.stack([tails[is_not_loop], heads[is_not_loop]]).astype(np.int32),
        times[is_not_loop].astype(np.int32),
    )
    edge_order = group_rows(slices, times, np.arange(len(times), dtype=np.int32)).values
    node, time = _number_appearances(ends, times, edge_order, node_count)
    return TemporalGraph(node_count, slices, node, time, undirected(len(node), *ends))


@kernel
def _number_appearances(
    ends: np.ndarray, times: np.ndarray, edge_order: np.ndarray, node_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Replace the nodes in `ends` by appearance indices, in place, and return each appearance's node and time.

    `edge_order` sorts the edges by time.
    """
    last_time, appearance_counts = np.full(node_count, -1, np.int32), np.zeros(node_count, np.int32)
    for edge in edge_order:
        for side in range(2):
            appearance_counts[ends[side, edge]] += last_time[ends[side, edge]] != times[edge]
            last_time[ends[side, edge]] = times[edge]
    last_appearance, appearance_count = np.empty(node_count, np.int32), 0
    for endpoint in range(node_count):
        last_appearance[endpoint], last_time[endpoint] = appearance_count - 1, -1
        appearance_count += appearance_counts[endpoint]
    node, time = np.empty(appearance_count, np.int32), np.empty(appearance_count, np.int32)
    for edge in edge_order:
        for side in range(2):
            endpoint = ends[side, edge]
            if last_time[endpoint] != times[edge]:
                last_appearance[endpoint] += 1
                node[last_appearance[endpoint]] = endpoint
                time[last_appearance[endpoint]] = last_time[endpoint] = times[edge]
            ends[side, edge] = last_appearance[endpoint]
    return node, time


def collapse_time(graph: TemporalGraph) -> Adjacency:
    """Return the static graph that joins two nodes if any slice does."""
    tails, heads = np.repeat(graph.node, graph.links.degrees), graph.node[graph.links.indices]
    return undirected(graph.nodes, tails[tails < heads], heads[tails < heads])


def induce_temporal_subgraph(graph: TemporalGraph, members: np.ndarray) -> tuple[TemporalGraph, np.ndarray]:
    """Return the subgraph on the sorted `members`, renumbered in order, and the outside node of each cut edge.

    Only the members' edges are read, because callers induce many small subgraphs.
    """
    members = members.astype(graph.node.dtype)
    starts, stops = np.searchsorted(graph.node, members), np.searchsorted(graph.node, members, side="right")
    appearances = expand_ranges(starts, stops - starts)
    offsets, targets = Rows(graph.links.indptr, graph.links.indices).take(appearances)
    # One plus the amount by which a member's appearance indices decrease; 0 for the other nodes.
    shift, target_nodes = np.zeros(graph.nodes, np.int32), graph.node[targets]
    shift[members] = starts - compute_offsets(stops - starts)[:-1] + 1
    target_shift = shift[target_nodes]
    is_inside = target_shift > 0
    indptr = compute_offsets(is_inside)[offsets]
    node = np.repeat(np.arange(len(members), dtype=np.int32), stops - starts)
    has_edge = np.diff(indptr) > 0
    new_index = (np.cumsum(has_edge) - 1).astype(np.int32)
    links = Adjacency(np.append(0, indptr[1:][has_edge]), new_index[(targets - target_shift)[is_inside] + 1])
    subgraph = TemporalGraph(len(members), graph.slices, node[has_edge], graph.time[appearances[has_edge]], links)
    return subgraph, target_nodes[~is_inside]
