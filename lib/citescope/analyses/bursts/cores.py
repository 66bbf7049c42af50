"""Finds dense cores on an executor, and describes their components and members."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from citescope.analyses.bursts.timeline import Timeline
from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.common.errors import InputError
from citescope.graph.burstiness import Cohesion, compute_cohesion, compute_static_density, densest_subgraph
from citescope.graph.components import label_components
from citescope.graph.dense_cores import DenseCore, Segments, dense_core, find_densest_segments, pareto_front
from citescope.graph.rows import Rows, compute_offsets, expand_ranges
from citescope.graph.temporal import TemporalGraph, collapse_time, induce_temporal_subgraph
from citescope.schemas.bursts import MAX_PARETO_ROWS

NAMES_PER_COMPONENT = 5


class Components(NamedTuple):
    """One entry per connected component of a core, by descending size."""

    sizes: np.ndarray
    top_paper: np.ndarray
    top_paper_members: np.ndarray


class CoreDescription(NamedTuple):
    """A core's rows of the three tables. The arrays of a Pareto core are truncated to `MAX_PARETO_ROWS`."""

    kind: str
    span: int | None
    delta: float
    node_count: int
    component_count: int
    cohesion: Cohesion
    members: np.ndarray  # by component, then by descending density
    component_labels: np.ndarray  # per member
    segments: Segments  # per member
    components: Components
    first_slices: np.ndarray  # per component
    last_slices: np.ndarray  # per component
    densest_members: Rows  # per component


class _CoreSubgraph(NamedTuple):
    """The properties of a core that depend on its members and not on its span."""

    members: np.ndarray
    graph: TemporalGraph
    cohesion: Cohesion
    component_labels: np.ndarray  # per member
    components: Components


def find_chosen_and_baseline(timeline: Timeline, span: int, delta: float) -> list[CoreDescription]:
    """Describe the (`span`, `delta`)-dense core and the densest-subgraph baseline."""
    graph = _build_full_graph(timeline)
    baseline = DenseCore(span, np.nan, densest_subgraph(graph))
    return list(_describe_cores(timeline, graph, [("chosen", dense_core(graph, span, delta)), ("densest", baseline)]))


def find_pareto_cores(timeline: Timeline) -> list[CoreDescription]:
    graph = _build_full_graph(timeline)
    return list(_describe_cores(timeline, graph, [("pareto", core) for core in pareto_front(graph)], MAX_PARETO_ROWS))


def _build_full_graph(timeline: Timeline) -> TemporalGraph:
    slice_count = timeline.calendar.slice_count
    graph = timeline.read_edges(0, slice_count).build_graph(slice_count)
    if not graph.edges:
        raise InputError("None of the papers that make the network's edges has a date. Check the source's dates.")
    return graph


def _describe_cores(
    timeline: Timeline, graph: TemporalGraph, cores: list[tuple[str, DenseCore]], max_rows: int | None = None
) -> Iterator[CoreDescription]:
    """Describe each (kind, core), with at most `max_rows` members and `max_rows` components."""
    graph_density = compute_static_density(graph)
    members_by_paper = timeline.members.members_by_paper.keep_rows(timeline.times >= 0)
    papers_by_member = members_by_paper.transpose(max(graph.nodes, members_by_paper.values.max() + 1))
    subgraph = None
    for kind, core in cores:
        # Consecutive cores of the Pareto front often have the same members.
        if subgraph is None or not np.array_equal(core.members, subgraph.members):
            subgraph = _analyze_subgraph(graph, papers_by_member, core.members, graph_density)
        segments = find_densest_segments(subgraph.graph, min(core.span, graph.slices))
        order, sizes = np.lexsort((-segments.density, subgraph.component_labels)), subgraph.components.sizes
        listed, starts = order[:max_rows], compute_offsets(sizes)[:-1]
        name_counts = np.minimum(sizes[:max_rows], NAMES_PER_COMPONENT)
        densest_members = core.members[order[expand_ranges(starts[:max_rows], name_counts)]]
        yield CoreDescription(
            kind=kind,
            span=None if kind == "densest" else core.span,
            delta=core.delta,
            node_count=len(core.members),
            component_count=len(sizes),
            cohesion=subgraph.cohesion,
            members=core.members[listed],
            component_labels=subgraph.component_labels[listed],
            segments=Segments(*(values[listed] for values in segments)),
            components=Components(*(values[:max_rows] for values in subgraph.components)),
            first_slices=np.minimum.reduceat(segments.first[order], starts)[:max_rows],
            last_slices=np.maximum.reduceat(segments.last[order], starts)[:max_rows],
            densest_members=Rows(compute_offsets(name_counts), densest_members),
        )


def _analyze_subgraph(
    graph: TemporalGraph, papers_by_member: Rows, members: np.ndarray, graph_density: float
) -> _CoreSubgraph:
    """`papers_by_member` lists the papers that each author wrote, or that cite each paper."""
    subgraph, cut_targets = induce_temporal_subgraph(graph, members)
    static = collapse_time(subgraph)
    roots = label_components(static, np.ones(len(members), dtype=bool))
    _, root_indices, sizes = np.unique(roots, return_inverse=True, return_counts=True)
    size_order = np.argsort(-sizes, kind="stable")
    labels = np.argsort(size_order)[root_indices]

    papers = papers_by_member.take(members)
    pairs, member_counts = np.unique(pack_pairs(labels[papers.owners], papers.values), return_counts=True)
    pair_labels, pair_papers = unpack_pairs(pairs)
    top_pairs = np.lexsort((-member_counts, pair_labels))[np.searchsorted(pair_labels, np.arange(len(sizes)))]
    components = Components(sizes[size_order], pair_papers[top_pairs], member_counts[top_pairs])
    cohesion = compute_cohesion(subgraph, static, cut_targets, graph_density)
    return _CoreSubgraph(members, subgraph, cohesion, labels, components)
