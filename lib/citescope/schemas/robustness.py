"""The tables and facts of `citescope robustness`."""

import pyarrow as pa

from citescope.schemas.base import FLAG, INT, LONG, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts

CHOICES = ("terms", "relation", "optimizer", "years", "citations", "source")
# The outcomes that make a topic dependent on a specification.
DEPENDENT_OUTCOMES = ("gone", "merged", "split", "scattered")

_SPECIFICATION = Column(TEXT, "A `specification` of `specifications`.")

SPECIFICATIONS = Table(
    "specifications",
    "What each analytical choice does to the map, at both levels. Effects are measured on the papers that are on "
    "both maps, and are null if those are too few.",
    {
        "specification": Column(TEXT, "Its name, such as `relation:coupling`, `years:until 2019` or `without:lasso`."),
        "choice": Column(
            TEXT,
            "`terms`, `relation`, `optimizer`, `years`, `citations` or `source`. In a grid, several joined by ` + `.",
        ),
        "value": Column(TEXT, "What the choice is changed to, such as `coupling`, `until 2019` or `10% missing`."),
        "level": Column(TEXT, "`community` or `topic`."),
        "is_reference": Column(FLAG, "True for the study's own choices, searched again with other seeds."),
        "papers": Column(INT, "Papers on its map."),
        "coverage": Column(REAL, "Share of the reference's papers that are on its map."),
        "effect": Column(REAL, "The share of a paper's community or topic that changes, beyond search noise."),
        "low": Column(REAL, "Lower end of the effect's interval, corrected for the number of specifications."),
        "high": Column(REAL, "Its upper end."),
        "regroup": Column(TEXT, "The interval against `stability.tolerance`, as in `verdicts`."),
        "searches": Column(INT, "Searches of it behind the effect."),
    },
)

TOPIC_SPECIFICATIONS = Table(
    "topic_specifications",
    "What each specification does to each of the map's topics.",
    {
        "topic": Column(INT, "A row of `topic_grades`."),
        "specification": _SPECIFICATION,
        "outcome": Column(
            TEXT, "`found`; or `gone`, `merged`, `split` or `scattered`; or else `undecided` or `too small`."
        ),
        "coverage": Column(REAL, "Share of the topic's papers that are on the specification's map."),
        "overlap": Column(REAL, "Jaccard overlap of those with their best match in the specification's consensus."),
        "effect": Column(REAL, "The effect at the topic level, as a mean over those papers."),
        "low": Column(REAL, "Lower end of its interval, corrected for the number of specifications and of topics."),
        "high": Column(REAL, "Its upper end."),
        "destinations": Column(
            pa.list_(INT), "The topics that a tenth or more of those papers join; its own number if they stay apart."
        ),
        "destination_shares": Column(pa.list_(REAL), "The share that joins each."),
    },
)

TOPIC_GRADES = Table(
    "topic_grades",
    "Whether each of the map's topics is found under every choice.",
    {
        "topic": Column(INT, "As in `topics`."),
        "label": Column(TEXT, "Its most distinctive title terms."),
        "size": Column(INT, "Its papers."),
        "grade": Column(
            TEXT,
            "`robust` if every specification that can be judged finds it, `dependent` if one does not, "
            "`not reproducible` if the study's own searches disagree on it, or else `undecided`.",
        ),
        "found": Column(INT, "The specifications that find it, not counting the study's own."),
        "judged": Column(INT, "The specifications in which it is not `too small`, counted likewise."),
        "depends_on": Column(
            TEXTS, "The specifications that do not find it, without the combinations that contain another of them."
        ),
    },
)

SPECIFICATION_MEMBERSHIPS = Table(
    "specification_memberships",
    "The consensus map of each specification other than terms, and the study's own map under the name `reference`.",
    {
        "specification": _SPECIFICATION,
        "node": Column(INT, "A row of `papers`."),
        "community": Column(INT, "Its community in that specification."),
        "topic": Column(INT, "Its topic in that specification."),
    },
)

RELATION_ACCURACY = Table(
    "relation_accuracy",
    "How many papers each relation places, and how similar the texts within its communities are.",
    {
        "relation": Column(TEXT, "A value of `network.relation`."),
        "papers": Column(INT, "Papers on its map."),
        "placed": Column(REAL, "Their share of the selected papers."),
        "links": Column(LONG, "Edges of its graph."),
        "compared": Column(INT, "The papers whose texts are compared: the same for every relation."),
        "community_size": Column(REAL, "The geometric mean size of a paper's community, on the shared papers."),
        "coherence": Column(
            REAL,
            "Mean TF-IDF cosine of a paper's title and abstract with those of its community. Null if the relation "
            "places under a fifth of the reference's papers, or without texts.",
        ),
        "coherence_sd": Column(REAL, "Its standard deviation between searches."),
        "random_coherence": Column(REAL, "The mean cosine of two random papers."),
    },
)


class RobustnessFacts(Facts):
    relation: str
    optimizer: str
    searches: int  # of each specification
    reference_searches: int  # that each effect is estimated from
    tolerance: float
    confidence: float
    reply: str  # a paragraph for the reply to a reviewer
