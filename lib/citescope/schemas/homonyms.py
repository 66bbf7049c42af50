"""The tables and facts of `citescope homonyms`."""

import pyarrow as pa

from citescope.schemas.authors import AUTHOR, AUTHOR_ID, NAME, PAPER_COUNT
from citescope.schemas.authorships import AuthorshipCounts
from citescope.schemas.base import FLAG, INT, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts

_COAUTHORS = Column(INT, "Distinct coauthors.")

HOMONYMS = Table(
    "homonyms",
    "The review list, by score: every author with two or more papers within `authors.max_team_size`.",
    {
        "rank": Column(INT, "From 1."),
        "author": AUTHOR,
        "name": NAME,
        "author_id": AUTHOR_ID,
        "score": Column(
            REAL, "From 0 to 1, but no probability: `paper_score` with its odds multiplied by `name_odds`."
        ),
        "suspect": Column(FLAG, "Whether the score reaches `homonyms.suspect_score`."),
        "papers": PAPER_COUNT,
        "paper_score": Column(REAL, "From 0 to 1: the evidence of the papers alone that they are several people's."),
        "name_odds": Column(REAL, "How much likelier the name is to be shared than a typical one; 1 with an id."),
        "coauthors": _COAUTHORS,
        "circles": Column(INT, "Groups of coauthors with no joint paper and no other coauthor in common."),
        "parts": Column(INT, "Parts of the proposed split."),
        "split": Column(pa.list_(TEXTS), "The proposed split: a list of `paper_id` for each part, the largest first."),
    },
)

COAUTHOR_SIMILARITY = Table(
    "coauthor_similarity",
    "The original method's two features, for every author.",
    {
        "author": AUTHOR,
        "name": NAME,
        "papers": PAPER_COUNT,
        "coauthors": _COAUTHORS,
        "similarity": Column(REAL, "The mean share of the coauthors that a coauthor wrote with; 1 without coauthors."),
    },
)

HOMONYM_ACCURACY = Table(
    "homonym_accuracy",
    "One detector's accuracy in one repeat of an experiment on merged authors.",
    {
        "protocol": Column(TEXT, "`original`, `unmatched`, `matched` or `within_topic`."),
        "detector": Column(TEXT, "`paper_count`, `original`, `ego` or `default`."),
        "repeat": Column(INT, "From 0."),
        "merges": Column(INT, "Merged pairs in the sample, which has as many single authors."),
        "accuracy": Column(REAL, "On examples held out from training."),
    },
)


class DetectorSummary(Facts):
    trained: bool
    training_merges: int
    hubs: int  # Authors with more than `hub_degree` coauthors.
    hub_degree: int


class DetectorFacts(Facts):
    detector: DetectorSummary


class ReviewSummary(Facts):
    names: int
    suspects: int
    suspect_score: float


class ReviewFacts(Facts):
    counts: AuthorshipCounts
    review: ReviewSummary


class Accuracy(Facts):
    mean: float
    sd: float
    repeats: int


class TTest(Facts):
    t: float
    p: float


class ExperimentFacts(Facts):
    accuracy: dict[str, dict[str, Accuracy]]  # By protocol, then by detector.
    t_test: TTest | None


class HomonymFacts(DetectorFacts, ReviewFacts, ExperimentFacts):
    """All facts of the analysis."""
