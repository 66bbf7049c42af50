"""The tables and facts of `citescope authors`."""

import pyarrow as pa

from citescope.schemas.authorships import AuthorshipCounts
from citescope.schemas.base import FLAG, INT, LONG, REAL, TEXT, Column, Table
from citescope.schemas.facts import Facts

AUTHOR = Column(INT, "The author's number, from 0, in the order of the names.")
NAME = Column(TEXT, "The thesaurus's name, or else the most frequent spelling, preferring those with a first name.")
AUTHOR_ID = Column(TEXT, "The source's id; null for an author without one.")
PAPER_COUNT = Column(INT, "Papers in the study.")
_OTHER = Column(INT, "An `author`.")
_RANK = Column(INT, "From 1; ties go by name.")
_SUSPECT = Column(FLAG, "Whether the name may hide several people; see `citescope homonyms`.")
_THRESHOLD = Column(INT, "The minimum number of citations, or of joint papers, that makes a link.")
_STATUS = Column(TEXT, "`interior`; `boundary`, where only the limit of the estimate exists; or `not converged`.")
_MODELLED = {
    "network": Column(TEXT, "`coauthorship`, `citation`, `hypergraph`, `citation_counts` or `joint_papers`."),
    "scope": Column(TEXT, "`whole`, `largest_component`, `pooled`, `stratified`, or a hypergraph's edge sizes."),
    "model": Column(
        TEXT,
        "`beta`, `p1_zero`, `p1_constant`, `p1_dyad`, `hypergraph_layer`, `hypergraph_general`, `loglinear` or "
        "`generalised_beta`.",
    ),
}

AUTHORS = Table(
    "authors",
    "Every author. Core numbers are those at `authors.citation_threshold` and `authors.coauthor_threshold`.",
    {
        "author": AUTHOR,
        "name": NAME,
        "author_id": AUTHOR_ID,
        "orcid": Column(TEXT, "The author's most frequent ORCID; null if the source gives none."),
        "papers": PAPER_COUNT,
        "citations_made": Column(LONG, "Citations to other authors, one for each citing and each cited author."),
        "citations_received": Column(LONG, "The same, from other authors."),
        "in_core": Column(INT, "The largest k whose in-degree core contains the author."),
        "out_core": Column(INT, "The same by out-degree."),
        "total_core": Column(INT, "The same by their sum."),
        "coauthor_core": Column(INT, "The same in the coauthorship network."),
        "suspect": _SUSPECT,
    },
)

AUTHORSHIPS = Table(
    "authorships",
    "One row per paper and author, for teams of any size.",
    {"node": Column(INT, "The paper."), "author": AUTHOR},
)

AUTHOR_SPELLINGS = Table(
    "author_spellings",
    "Each spelling of each author. A spelling with several rows belongs to several authors.",
    {
        "author": AUTHOR,
        "name": Column(TEXT, "As the source gives it."),
        "papers": Column(INT, "Papers with that spelling."),
    },
)

COAUTHORSHIPS = Table(
    "coauthorships",
    "The weighted coauthorship network; keep `weight >= c` for the network at threshold c.",
    {"author_a": _OTHER, "author_b": Column(INT, "The higher of the two."), "weight": Column(INT, "Joint papers.")},
)

AUTHOR_CITATIONS = Table(
    "author_citations",
    "The weighted author-citation network, without self-citations; keep `weight >= c` for the network at threshold c.",
    {"citing": _OTHER, "cited": _OTHER, "weight": Column(INT, "Citations from the one's papers to the other's.")},
)

AUTHOR_CORES = Table(
    "author_cores",
    "The innermost core of each network at each threshold.",
    {
        "core": Column(TEXT, "`in`, `out` or `total` degree in the citation network, or `coauthor`."),
        "threshold": _THRESHOLD,
        "links": Column(LONG, "Arcs or edges of the whole network."),
        "k": Column(INT, "The minimum degree in the core; 0 when there is no core."),
        "authors": Column(INT, "Its size."),
    },
)

TOP_AUTHORS = Table(
    "top_authors",
    "The best-connected authors of the innermost core of the citation network.",
    {
        "core": Column(TEXT, "`in` or `out`: the degree that defines the core."),
        "threshold": _THRESHOLD,
        "rank": _RANK,
        "author": AUTHOR,
        "name": NAME,
        "degree": Column(INT, "In-degree plus out-degree, inside the core."),
        "suspect": _SUSPECT,
    },
)

HYPERGRAPH_DEGREES = Table(
    "hypergraph_degrees",
    "An author's hyperedges of one size.",
    {"author": AUTHOR, "size": Column(INT, "Authors in the hyperedge."), "degree": Column(INT, "Such hyperedges.")},
)

TOP_COLLABORATORS = Table(
    "top_collaborators",
    "The authors in the most hyperedges of at least a given size.",
    {
        "min_size": Column(INT, "From 1 to 5."),
        "rank": _RANK,
        "author": AUTHOR,
        "name": NAME,
        "degree": Column(INT, "Hyperedges of that size or more."),
        "suspect": _SUSPECT,
    },
)

AUTHOR_STRATA = Table(
    "author_strata",
    "Each combination of area and venue, with the log-linear fit to the author citations that its papers make.",
    {
        "stratum": Column(INT, "From 0."),
        "area": Column(TEXT, "A paper's keywords joined by ` + `, or its community; null outside every community."),
        "venue": Column(TEXT, "Null for papers without one."),
        "papers": Column(INT, "Papers of that area and venue."),
        "citations": Column(LONG, "The sum of its cells."),
        "chi_square": Column(REAL, "Pearson's statistic."),
        "deviance": Column(REAL, "The likelihood-ratio statistic."),
        "status": Column(TEXT, "`interior`; or `boundary`, where the margins allow no other table."),
    },
)

AUTHOR_CONTINGENCY = Table(
    "author_contingency",
    "The non-zero cells of the author x author x area x venue table.",
    {
        "stratum": Column(INT, "The area and venue of the citing or joint paper; see `author_strata`."),
        "author": Column(INT, "The citing author."),
        "other": Column(INT, "The cited author. A joint paper counts in both orders."),
        "citations": Column(INT, "From the one to the other."),
        "joint_papers": Column(INT, "By both."),
        "expected": Column(pa.float32(), "Citations under the stratified log-linear model; null where there are none."),
    },
)

AUTHOR_MODELS = Table(
    "author_models",
    "Each model's fit, and its exact test where one was run.",
    {
        **_MODELLED,
        "authors": Column(INT, "Authors with at least one link."),
        "links": Column(LONG, "Edges, arcs, hyperedges or counts."),
        "status": _STATUS,
        "rho": Column(REAL, "The reciprocation of `p1_constant`, if its fit is `interior`."),
        "chi_square": Column(REAL, "Pearson's statistic."),
        "chi_square_mean": Column(REAL, "Its mean at the ends of the walks."),
        "chi_square_p": Column(REAL, "The p-value of its upper tail."),
        "chi_square_p_lower": Column(REAL, "That of its lower tail."),
        "triangles": Column(LONG, "Triangles; in the citation network, transitive triples."),
        "triangles_mean": Column(REAL, "Their mean at the ends of the walks."),
        "triangles_p": Column(REAL, "The p-value of their upper tail."),
        "triangles_p_lower": Column(REAL, "That of their lower tail."),
        "chains": Column(INT, "Walks from the hub."),
        "steps": Column(LONG, "In each walk."),
        "accepted_moves": Column(LONG, "Steps that changed the network, over all walks."),
        "rejected": Column(FLAG, "Whether the test rejects the model at the 5% level; null without a conclusion."),
        "verdict": Column(TEXT, "The result in words, or why there is none."),
    },
)

AUTHOR_PARAMETERS = Table(
    "author_parameters",
    "The fitted parameters, on the log scale. Authors without a link, whose parameter is minus infinity, are omitted.",
    {
        **_MODELLED,
        "parameter": Column(TEXT, "`beta`; for p1 `sending`, `receiving` and `mutual`, of which sums are identified."),
        "author": AUTHOR,
        "value": Column(REAL, "Null when the fit is not `interior`."),
    },
)

AUTHOR_WALKS = Table(
    "author_walks",
    "The end of each walk of an exact test.",
    {
        **_MODELLED,
        "chain": Column(INT, "From 0."),
        "chi_square": Column(REAL, "Pearson's statistic."),
        "triangles": Column(LONG, "Null for the log-linear model."),
        "accepted_moves": Column(LONG, "In this walk."),
    },
)

_MODEL_NAMES = {
    "beta": "Beta model of coauthorship",
    "p1_zero": "p1 model of citations, no reciprocation",
    "p1_constant": "p1 model of citations, constant reciprocation",
    "p1_dyad": "p1 model of citations, dyad-dependent reciprocation",
    "hypergraph_layer": "Hypergraph beta model",
    "hypergraph_general": "General hypergraph beta model",
    "loglinear": "Log-linear model of citation counts",
    "generalised_beta": "Generalised beta model of joint papers",
}


def format_model_name(model: str, scope: str) -> str:
    """Return the display name for the `model` and `scope` of a row of `author_models`."""
    return f"{_MODEL_NAMES[model]} ({scope.replace('_', ' ')})"


class PairCounts(AuthorshipCounts):
    coauthor_pairs: int
    citation_arcs: int


class PairFacts(Facts):
    counts: PairCounts


class DrawnAuthor(Facts):
    rank: int
    author: int
    name: str
    degree: int
    suspect: bool
    cites: str  # Indices into `CoreDrawing.authors`, joined by spaces so that they take one line of the manifest.


class CoreDrawing(Facts):
    """The best-connected authors of the innermost out-degree core."""

    k: int
    size: int
    threshold: int
    authors: list[DrawnAuthor]


class RankingFacts(Facts):
    drawing: CoreDrawing | None
    hyperedges: dict[int, int]  # The number of hyperedges of each size.


class ContingencyFacts(Facts):
    area: str


class AuthorFacts(PairFacts, RankingFacts, ContingencyFacts):
    """All facts of the analysis."""
