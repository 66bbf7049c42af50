"""The technical terms that the page explains after the block in which each first appears."""

import re
from typing import NamedTuple


class Term(NamedTuple):
    name: str
    pattern: str  # a regular expression for its occurrences
    definition: str


TERMS = [
    Term("Community", r"[Cc]ommunit(?:y|ies)", "Papers that cite each other much more than they cite the rest."),
    Term("Topic", r"[Tt]opics?", "A group of closely linked communities."),
    Term("Variant", r"[Vv]ariants?", "The network of another selection of papers. The reference is that of your own."),
    Term("Rerun", r"[Rr]eruns?", "Another search of the unchanged network. It shows the search's own randomness."),
    Term("Consensus", r"[Cc]onsensus", "The grouping on which many independent searches of one network agree."),
    Term(
        "Largest component",
        r"largest (?:weakly )?(?:connected )?component",
        "The largest set of papers joined by chains of citations, in either direction. Only it is mapped.",
    ),
    Term(
        "NMI",
        r"NMI",
        "Normalised mutual information of two groupings of the same papers: 1 if they are the same. Unrelated "
        "groupings score above 0, the more so the smaller their groups.",
    ),
    Term("AMI", r"AMI", "Adjusted mutual information: NMI corrected so that unrelated groupings score 0."),
    Term(
        "ARI",
        r"ARI",
        "Adjusted Rand index: agreement on which pairs of papers belong together; 1 if complete, 0 by chance.",
    ),
    Term("V-measure", r"V-measure", "The harmonic mean of homogeneity and completeness; here it equals NMI."),
    Term("Jaccard overlap", r"Jaccard", "The members of both of two sets, as a share of the members of either."),
    Term(
        "Codelength",
        r"[Cc]odelength|map equation",
        "The map equation's score of a grouping: the bits per step needed to describe a random walk on the network. "
        "Shorter is better.",
    ),
    Term("Modularity", r"[Mm]odularity", "The share of links inside groups, less the share expected by chance."),
    Term("Bibliographic coupling", r"[Cc]oupling", "Links two papers that cite the same works."),
    Term("Co-citation", r"[Cc]o-?citation", "Links two papers that are cited together."),
    Term(
        "Clustering coefficient",
        r"[Cc]lustering coefficient",
        "The share of the pairs of a node's neighbours that are linked to each other.",
    ),
    Term(
        "Principal component",
        r"PC[12]|[Pp]rincipal components",
        "A weighted sum of measures that captures as much of their variation as possible.",
    ),
    Term(
        "AUC",
        r"AUC",
        "Area under the ROC curve: the chance that a true case scores above a false one. Guessing gives 0.5.",
    ),
    Term("p-value", r"p-values?", "The chance of a result at least this extreme if the model were true."),
    Term(
        "LFR network",
        r"LFR",
        "A random network with planted communities, after Lancichinetti, Fortunato and Radicchi.",
    ),
]
_PATTERN = re.compile(r"\b(?:" + "|".join(f"({term.pattern})" for term in TERMS) + r")\b")


def find_terms(text: str) -> dict[str, str]:
    """Return the definitions of the terms in `text`, by name, in order of first occurrence."""
    terms = (TERMS[match.lastindex - 1] for match in _PATTERN.finditer(text) if match.lastindex)
    return {term.name: term.definition for term in terms}
