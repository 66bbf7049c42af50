"""The tables and facts of `citescope lfr`."""

from citescope.graph.lfr import LfrParameters
from citescope.schemas.base import INT, LONG, REAL, TEXT, Column, Table
from citescope.schemas.facts import Facts


class LfrFacts(Facts):
    parameters: list[LfrParameters]  # one for each size, in ascending order
    replicates: int
    assignments: int  # pairs of a graph and a value of rho
    assignments_computed: int  # those that were not in the task cache
    shown_step: int  # the step that the summary reports
    study_purity: float | None  # with `lfr.match_study`
    study_rho: float | None


MEASURES = ("relative_size", "nmi", "ami", "ari", "v_measure")

_SIZE_COLUMN = Column(INT, "Nodes in the graph.")
_RHO_COLUMN = Column(REAL, "The share of nodes whose keywords were shuffled.")
_REPLICATE_COLUMN = Column(INT, "The graph's number, from 1. Every `rho` uses the same graphs.")
_STEP_COLUMNS = {
    "experiment": Column(TEXT, "`best_case` or `worst_case`."),
    "step": Column(INT, "Keywords dropped so far, from 1."),
}
_MEASURE_COLUMNS = {
    "relative_size": Column(REAL, "The largest component's nodes over those before any keyword was dropped."),
    "nmi": Column(REAL, "Normalised mutual information with the communities found before any keyword was dropped."),
    "ami": Column(REAL, "Mutual information adjusted for chance."),
    "ari": Column(REAL, "Adjusted Rand index."),
    "v_measure": Column(REAL, "The V-measure with beta 1, which makes it equal to `nmi`."),
}

CURVES = Table(
    "curves",
    "Each step of each greedy order on each LFR graph. Scores are null when fewer than two nodes are shared.",
    {
        "size": _SIZE_COLUMN,
        "rho": _RHO_COLUMN,
        "replicate": _REPLICATE_COLUMN,
        **_STEP_COLUMNS,
        "keyword": Column(INT, "The keyword dropped at this step."),
        "nodes": Column(INT, "Nodes in the largest component."),
        "communities": Column(INT, "Communities found in that component."),
        "codelength": Column(REAL, "The map equation, in bits."),
        **_MEASURE_COLUMNS,
        "purity": Column(REAL, "The most frequent keyword's share, as a mean over the planted communities."),
    },
)

LFR_GRAPHS = Table(
    "lfr_graphs",
    "Each generated LFR graph.",
    {
        "size": _SIZE_COLUMN,
        "replicate": _REPLICATE_COLUMN,
        "edges": Column(LONG, "Undirected edges."),
        "mean_degree": Column(REAL, "The realised mean degree."),
        "mixing": Column(REAL, "The realised share of edges between planted communities."),
        "found_communities": Column(INT, "Communities found in its largest component."),
        "planted_nmi": Column(REAL, "The NMI between the found and the planted communities."),
    },
)

MEAN_CURVES = Table(
    "mean_curves",
    "`curves` summarised over the replicates.",
    {
        "size": _SIZE_COLUMN,
        "rho": _RHO_COLUMN,
        **_STEP_COLUMNS,
        "measure": Column(TEXT, "`relative_size`, `nmi`, `ami`, `ari` or `v_measure`."),
        "replicates": Column(INT, "The number of replicates with a value."),
        "mean": Column(REAL, "The mean of those values."),
        "sd": Column(REAL, "Their standard deviation."),
        "low": Column(REAL, "Their 10th percentile."),
        "high": Column(REAL, "Their 90th percentile."),
    },
)

STUDY_CURVES = Table(
    "study_curves",
    "The greedy orders of the study named by `lfr.match_study`, without the steps that are too small to score.",
    {**_STEP_COLUMNS, "share_dropped": Column(REAL, "`step` over the study's number of keywords."), **_MEASURE_COLUMNS},
)
