"""The tables and facts of `citescope stability`."""

from citescope.schemas.base import FLAG, INT, LONG, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts

SCORES = ("nmi", "ami", "ari", "v_measure")
TOPOLOGY = ("nodes", "mean_degree", "mean_in_degree", "mean_out_degree", "clustering", "mean_neighbor_degree")
LEVELS = ("community", "topic")
NOT_JUDGED = "not judged"
# A group is reproducible if its confidence is at least this.
REPRODUCIBLE_FROM = 0.5

_VARIANT = Column(TEXT, "A row of `variants`.")
_LEVEL = Column(TEXT, "`community` or `topic`.")

VARIANTS = Table(
    "variants",
    "Each network of the study. Scores compare one search of it with `baseline`, one search of the reference network, "
    "on the papers in both. They are null when fewer than two are shared, and 1 for `reference`.",
    {
        "variant": Column(TEXT, "Its name, such as `reference`, `without:lasso`, `best_case:3` or `alternative:mine`."),
        "experiment": Column(
            TEXT,
            "`reference`, `baseline`, `leave_one_out`, `best_case`, `worst_case`, `rerun`, `random_removal` or "
            "`alternative`.",
        ),
        "step": Column(INT, "Its position in the experiment, from 1."),
        "dropped": Column(TEXTS, "The reference's keywords, group or clause that it lacks, in drop order."),
        "nodes": Column(INT, "Papers in its largest component."),
        "edges": Column(LONG, "Citations among them."),
        "relative_size": Column(REAL, "`nodes` over the reference's."),
        "shared": Column(INT, "Papers that are also in the reference."),
        "coverage": Column(REAL, "`shared` over the reference's `nodes`."),
        "scorable": Column(FLAG, "False when it shares too few papers for its scores to mean anything."),
        "communities": Column(INT, "The number of its communities."),
        "topics": Column(INT, "The number of its topics."),
        "codelength": Column(REAL, "The map equation, in bits. Null for a consensus under extended citation."),
        "nmi": Column(REAL, "Normalised mutual information, with the arithmetic mean of the entropies."),
        "ami": Column(REAL, "Mutual information adjusted for chance."),
        "ari": Column(REAL, "Adjusted Rand index."),
        "v_measure": Column(REAL, "With beta 1, which makes it equal to `nmi`."),
        "shuffled_nmi": Column(REAL, "The NMI after shuffling its labels: the floor that chance gives."),
        "topic_nmi": Column(REAL, "The NMI of its topics."),
        "mean_degree": Column(REAL, "Citations made and received per paper."),
        "mean_in_degree": Column(REAL, "Citations received per paper."),
        "mean_out_degree": Column(REAL, "Citations made per paper."),
        "clustering": Column(REAL, "Mean local clustering coefficient, ignoring direction."),
        "mean_neighbor_degree": Column(REAL, "Mean over papers of their neighbours' mean degree, ignoring direction."),
        "pc1": Column(REAL, "First principal component of the standardised size and topology measures."),
        "pc2": Column(REAL, "The second. Both are given for the reference and the leave-one-out variants."),
        "lost_with_communities": Column(INT, "Papers of the reference that left with a community that is `gone`."),
        "lost_by_thinning": Column(INT, "Papers of the reference that left a community that survives."),
    },
)

MEMBERSHIPS = Table(
    "memberships",
    "Each variant's partition: the consensus map for `reference`, and one search for the others. "
    "Numbers start at 0, largest first, and mean nothing across variants.",
    {
        "variant": _VARIANT,
        "node": Column(INT, "A row of `papers`."),
        "community": Column(INT, "Its community in that variant."),
        "topic": Column(INT, "Its topic in that variant."),
    },
)

CONTROL_BANDS = Table(
    "control_bands",
    "What the controls score at each size: reruns at size 1, and random removals below it.",
    {
        "score": Column(TEXT, "`nmi`, `ami`, `ari`, `v_measure` or `topic_nmi`."),
        "relative_size": Column(REAL, "The controls' mean."),
        "controls": Column(INT, "How many there are."),
        "mean": Column(REAL, "Their mean score."),
        "sd": Column(REAL, "Its standard deviation."),
        "low": Column(REAL, "Lower end of the range in which one more control would fall, at the study's confidence."),
        "high": Column(REAL, "Its upper end."),
    },
)

_RANDOM_EFFECT = Column(REAL, "The mean effect of removing as many random papers; null if none, or over 90%, are lost.")

VERDICTS = Table(
    "verdicts",
    "What leaving out each keyword does, and what each alternative does, at both levels.",
    {
        "keyword": Column(TEXT, "The keyword, group or clause left out; null for an alternative."),
        "variant": _VARIANT,
        "kind": Column(TEXT, "`term`, `group`, `clause` or `alternative`."),
        "level": _LEVEL,
        "coverage": Column(REAL, "Share of the reference's papers that remain."),
        "added": Column(INT, "Papers that the reference lacks."),
        "source_limited": Column(
            FLAG, "True if it widens the selection, but the source holds little beyond the study's own matches."
        ),
        "loss": Column(
            TEXT,
            "`removes` when a community or topic loses over half of its papers, beyond what a random removal does; "
            "else `thins`, `undecided`, `nothing` if it only adds papers, or `not judged` if the network is the same.",
        ),
        "groups_lost": Column(INT, "Communities or topics that lose over half of their papers, by chance or not."),
        "lost_labels": Column(TEXTS, "Labels of the five largest of them."),
        "largest_loss": Column(REAL, "The largest share of its papers that a community or topic loses."),
        "regroup": Column(
            TEXT,
            "`regroups` or `holds` when the effect's interval is above or below the tolerance; else `undecided`, "
            "`too small`, or `not judged` if the network is the same, or if it would hold and is `source_limited`.",
        ),
        "touched": Column(INT, "Communities or topics that lose papers, are not gone, and keep at least two."),
        "churn": Column(REAL, "The mean distance between searches of the variant and of the reference."),
        "control_churn": Column(REAL, "Search noise: the mean distance between two searches of the same network."),
        "effect": Column(
            REAL,
            "`churn` minus `control_churn`: the share of a remaining paper's community or topic that changes, beyond "
            "search noise, as a mean over the whole map.",
        ),
        "low": Column(REAL, "Lower end of the effect's interval, corrected for the number of verdicts."),
        "high": Column(REAL, "Its upper end."),
        "random_effect": _RANDOM_EFFECT,
        "chance": Column(REAL, "The effect that removing as many random papers rarely exceeds."),
        "versus_random": Column(TEXT, "Whether the effect is `more`, `less` or `similar` beside a random removal's."),
        "topics_beyond_chance": Column(INT, "Topics whose `versus_random` in `topic_effects` is `more`."),
        "topics_regrouped": Column(INT, "Topics that regroup in `topic_effects`, unless chance can do the same."),
        "decidable": Column(
            FLAG, "If undecided: whether four times the searches would decide it, should the effect stay the same."
        ),
        "seeds": Column(INT, "Searches of this variant behind the verdict."),
    },
)

TOPIC_EFFECTS = Table(
    "topic_effects",
    "Each effect of `verdicts`, split by the map's topics. The mean weighted by `papers` is the whole map's effect.",
    {
        "variant": _VARIANT,
        "level": Column(TEXT, "Whether the papers' `community` or their `topic` is compared."),
        "topic": Column(INT, "A row of `topics`."),
        "papers": Column(INT, "The topic's papers that remain."),
        "regroup": Column(TEXT, "As in `verdicts`; `too small` if the topic is gone or keeps under 10 papers."),
        "effect": Column(REAL, "The mean effect over those papers."),
        "low": Column(REAL, "Lower end of its interval, corrected for the number of verdicts and of topics."),
        "high": Column(REAL, "Its upper end."),
        "random_effect": _RANDOM_EFFECT,
        "versus_random": Column(TEXT, "`more` if the effect is beyond chance, else `similar`; null without a test."),
    },
)

_GROUP = {
    "size": Column(INT, "Its papers."),
    "label": Column(TEXT, "Its most distinctive title terms."),
    "confidence": Column(REAL, "Mean overlap (Jaccard) with the group that each search puts its papers in."),
    "reproducible": Column(FLAG, "Whether `confidence` is at least 0.5, which is enough to name it."),
    "top_keyword": Column(TEXT, "The keyword that most of its papers match."),
    "top_keyword_share": Column(REAL, "The share that do."),
    "median_year": Column(REAL, "The median publication year of its papers."),
    "most_cited": Column(TEXTS, "The `paper_id` of its five most cited papers."),
    "robustness": Column(
        REAL, "Mean overlap (Jaccard) with its best match, over the leave-one-out and alternative variants that differ."
    ),
    "rerun_robustness": Column(REAL, "The same over reruns: what the search's own noise leaves."),
    "depends_on": Column(TEXT, "The keyword without which it loses the most papers; null if none takes any."),
    "dependence": Column(REAL, "The share of its papers that it then loses."),
    "x": Column(REAL, "Its centre on the map, from 0 to 1."),
    "y": Column(REAL, "The second coordinate of its centre."),
    "radius": Column(REAL, "The radius of its disc on the map. A topic's disc holds those of its communities."),
}

COMMUNITIES = Table(
    "communities",
    "The reference's communities.",
    {"community": Column(INT, "As in `memberships`."), "topic": Column(INT, "The topic that holds it."), **_GROUP},
)

TOPICS = Table(
    "topics",
    "The reference's topics: groups of communities.",
    {
        "topic": Column(INT, "As in `memberships`."),
        "communities": Column(INT, "The number of its communities."),
        **_GROUP,
    },
)

LINKS = Table(
    "links",
    "Connections between the reference's communities, and between its topics.",
    {
        "level": _LEVEL,
        "source": Column(INT, "The lower of the two numbers."),
        "target": Column(INT, "The higher."),
        "citations": Column(LONG, "Pairs of papers, one in each, of which either cites the other."),
    },
)

FATES = Table(
    "fates",
    "What each variant, except the baseline and the random removals, does to each community and topic of the map.",
    {
        "variant": _VARIANT,
        "level": _LEVEL,
        "group": Column(INT, "The reference's community or topic."),
        "fate": Column(TEXT, "`kept`, `thinned`, `split`, `merged` or `gone`."),
        "survivors": Column(INT, "Its papers that are in the variant."),
        "match": Column(INT, "The variant's community or topic that holds most of them; null if there are none."),
        "overlap": Column(REAL, "Jaccard overlap of the survivors with that match, on shared papers."),
    },
)

RELIABILITY = Table(
    "reliability",
    "How reliably each paper of the reference stays with its community.",
    {
        "node": Column(INT, "A row of `papers`."),
        "paper_id": Column(TEXT, "Its id."),
        "community": Column(INT, "In the reference."),
        "topic": Column(INT, "In the reference."),
        "confidence": Column(REAL, "Mean overlap (Jaccard) of that community with the paper's own in each search."),
        "topic_confidence": Column(REAL, "The same for its topic."),
        "baseline_community": Column(INT, "Its community in the variant `baseline`, which is a single search."),
        "baseline_topic": Column(INT, "Its topic in that search."),
        "presence": Column(REAL, "Share of the leave-one-out and alternative variants that differ and hold it."),
        "reliability": Column(REAL, "Share of those in which it is with most of its community's survivors."),
        "rerun_reliability": Column(REAL, "The same over reruns."),
    },
)


class ScaleFacts(Facts):
    resolution: float
    topics: int


class PrincipalComponents(Facts):
    variance: list[float]
    loadings: dict[str, list[float]]


class LostPapers(Facts):
    """Shares of the papers lost over all leave-one-out variants."""

    with_communities: float
    by_thinning: float


class ScoreFacts(Facts):
    pca: PrincipalComponents
    spreads: dict[str, float | None]
    lost_papers: LostPapers


class Purity(Facts):
    mean: float
    sd: float


class Controls(Facts):
    """The resolved replicate counts, and the sizes of the random removals."""

    searches: int
    reruns: int
    random_repeats: int
    seeds: int
    extra_seeds: int
    sizes: list[float]


class InfomapCheck(Facts):
    """The baseline search's codelength, as citescope and the infomap package compute it."""

    ours: float
    infomap: float
    agree: bool


class StudyFacts(Facts):
    keywords: list[str]
    controls: Controls
    trials: int
    consensus: bool
    topic_resolution: float
    purity: Purity
    searches: int
    searches_reused: int
    infomap_check: InfomapCheck | None
    selected_papers: int
    source_match_share: float  # of the source's eligible records, those that the reference selects
    source_preselected: bool


class StabilityFacts(StudyFacts, ScoreFacts):
    """All facts of the stability stage."""
