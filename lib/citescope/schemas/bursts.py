"""The tables and facts of `citescope bursts`."""

from citescope.schemas.base import DATE, FLAG, INT, LONG, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts
from citescope.schemas.roles import MEMBER_COLUMNS


class BurstFacts(Facts):
    network: str  # "coauthorship" or "citation"
    period: str  # "month", "quarter" or "year"
    fixed_thresholds: dict[str, float]  # by detector
    papers_without_slice: int
    notes: list[str]


_SLICE_COLUMNS = {
    "slice": Column(INT, "The slice's number, from 0."),
    "period": Column(TEXT, "Such as `1995-03`, `1995-Q1` or `1995`."),
}
_DETECTION_COLUMNS = {
    **_SLICE_COLUMNS,
    "detector": Column(TEXT, "`added_nodes`, `core_size` or `density_change`."),
    "statistic": Column(TEXT, "The column of `slices` that the detector tests."),
    "value": Column(REAL, "The value of `statistic` in this slice."),
    "threshold": Column(
        REAL, "The value that `value` must exceed. An adaptive threshold is null for the first five slices."
    ),
}
_CORE_COLUMN = Column(INT, "A row of `dense_cores`.")

SLICES = Table(
    "slices",
    "Each time slice, empty ones included. A slice consists of its own edges and their endpoints. "
    "Comparisons with the previous slice are null for the first slice.",
    {
        **_SLICE_COLUMNS,
        "start": Column(DATE, "The slice's first day."),
        "papers": Column(INT, "Papers published in it, including those that add no edge."),
        "nodes": Column(INT, "Authors or papers with an edge in it."),
        "edges": Column(LONG, "Distinct linked pairs of nodes."),
        "added_nodes": Column(INT, "Nodes that are not in the previous slice."),
        "dropped_nodes": Column(INT, "Nodes of the previous slice that are not in this one."),
        "added_edges": Column(LONG, "Edges that are not in the previous slice."),
        "dropped_edges": Column(LONG, "Edges of the previous slice that are not in this one."),
        "node_change": Column(INT, "The change in `nodes`, which the original post calls `degree_change`."),
        "edge_change": Column(LONG, "The change in `edges`."),
        "density": Column(REAL, "Edges over pairs of nodes; 0 for an empty slice."),
        "density_change": Column(REAL, "The change in `density`."),
        "mean_degree": Column(REAL, "The mean degree; 0 for an empty slice."),
        "mean_degree_change": Column(REAL, "The change in `mean_degree`."),
        "core_k": Column(INT, "The k of its innermost k-core."),
        "core_nodes": Column(INT, "The number of nodes in that core."),
        "core_edges": Column(LONG, "The number of edges in that core."),
    },
)

DETECTIONS = Table(
    "detections",
    "Each detector in each slice.",
    {**_DETECTION_COLUMNS, "burst": Column(FLAG, "Whether it fired. Adaptive detectors have a second condition.")},
)

BURSTS = Table(
    "bursts",
    "Each time a detector fired, with the members and papers involved.",
    {
        **_DETECTION_COLUMNS,
        "members": Column(INT, "The added nodes for `added_nodes`; otherwise those of the slice's innermost core."),
        "names": Column(TEXTS, "Their names, or titles in the citation network, by descending degree."),
        "paper_ids": Column(TEXTS, "The papers that link the members, by descending number of members involved."),
        "top_paper_title": Column(TEXT, "The title of that first paper."),
        "top_paper_members": Column(INT, "How many of the members it involves."),
        "single_paper": Column(FLAG, "Whether the detector would not have fired without that paper."),
    },
)

# The most members and components stored per Pareto core. Every span can have one, each with most of the network.
MAX_PARETO_ROWS = 1000

DENSE_CORES = Table(
    "dense_cores",
    "The study's (l, delta)-maximal dense core, the baseline, and the Pareto front. Edges count once per slice.",
    {
        "core": Column(INT, "The core's number, from 0."),
        "kind": Column(TEXT, "`chosen` (by the settings), `densest` (the densest-subgraph baseline) or `pareto`."),
        "span": Column(INT, "Its l; null for the baseline."),
        "delta": Column(REAL, "Its delta; null for the baseline."),
        "nodes": Column(INT, "The number of members; the chosen core may have none."),
        "components": Column(INT, "The number of connected components."),
        "inside_edges": Column(LONG, "Edges between members."),
        "leaving_edges": Column(LONG, "Edges from a member to another node."),
        "average_density": Column(REAL, "AD: twice `inside_edges` over `nodes`."),
        "average_separability": Column(
            REAL, "AS: AD over the leaving edges per node that they reach; null without any."
        ),
        "density_ratio": Column(REAL, "Its density over the whole network's, both with time collapsed."),
    },
)

DENSE_CORE_COMPONENTS = Table(
    "dense_core_components",
    f"The connected components of each dense core; of a `pareto` core, the {MAX_PARETO_ROWS:,} largest.",
    {
        "core": _CORE_COLUMN,
        "component": Column(INT, "Its number in that core, from 0, largest first."),
        "nodes": Column(INT, "The number of members."),
        "first_period": Column(TEXT, "The first slice of the members' earliest window."),
        "last_period": Column(TEXT, "The last slice of their latest window."),
        "names": Column(TEXTS, "Its five densest members."),
        "top_paper_id": Column(TEXT, "The paper that most of its members wrote, or that cites most of them."),
        "top_paper_title": Column(TEXT, "That paper's title."),
        "top_paper_members": Column(INT, "The number of members that this paper involves."),
        "single_paper": Column(
            FLAG, "Whether that paper's authors include all members, and it alone makes them a core."
        ),
    },
)

DENSE_CORE_MEMBERS = Table(
    "dense_core_members",
    "The members of each dense core, each with its own densest window, by component and descending density. "
    f"Of a `pareto` core the first {MAX_PARETO_ROWS:,}; set `bursts.span` and `bursts.delta` to its values for all.",
    {
        "core": _CORE_COLUMN,
        "component": Column(INT, "As in `dense_core_components`."),
        **MEMBER_COLUMNS,
        "density": Column(REAL, "Its mean number of neighbours in the core over that window."),
        "first_period": Column(TEXT, "The window's first slice."),
        "last_period": Column(TEXT, "The window's last slice."),
    },
)
