"""The tables of `citescope network`, which every analysis of a source also writes."""

import datetime
from typing import Literal

from citescope.schemas.base import DATE, FLAG, INT, LONG, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts

# Each record that is read is selected, or lost for exactly one of these reasons. They are counts of the manifest.
LOSSES = {
    "records_rejected": "could not be read",
    "duplicates": "repeat an id",
    "deleted": "were deleted by the publisher",
    "merged": "were merged into other records",
    "other_versions": "are other versions of a paper",
    "expansion": "are expansion works (source.include_expansion)",
    "paratext": "are paratext",
    "retracted": "are retracted (source.include_retracted)",
    "other_language": "are in other languages (source.languages)",
    "other_type": "are of other types (source.types)",
    "undated": "have no date (source.since, source.until)",
    "outside_dates": "lie outside the dates (source.since, source.until)",
    "excluded": "match an excluded phrase (exclude)",
    "unmatched": "match no keyword",
}

PAPERS = Table(
    "papers",
    "Every selected paper, in node order.",
    {
        "paper_id": Column(TEXT, "The MAG number, the OpenAlex `W…` id, or a table's id as typed."),
        "node": Column(INT, "The paper's number, from 0, in the order of the ids as text."),
        "title": Column(TEXT, "As the source gives it."),
        "year": Column(INT, "Of publication."),
        "date": Column(DATE, "Of publication; null when only the year is known."),
        "venue": Column(TEXT, "The journal or conference."),
        "doi": Column(TEXT, "Where the source has one."),
        "keywords": Column(TEXTS, "The keywords that it matches, those of alternative lists included."),
        "cited_by": Column(INT, "Citations from the papers that the reference's keywords select."),
        "component": Column(INT, "The lowest node of its weak component; null if only an alternative list selects it."),
        "in_network": Column(
            FLAG, "Whether it is in the reference network: the largest component under `network.relation`."
        ),
    },
)

CANDIDATE_PAPERS = Table(
    "candidate_papers",
    "The papers that the query selects only once one of its AND or NOT clauses is dropped. Absent if there are none.",
    PAPERS.columns,
)

CITATIONS = Table(
    "citations",
    "Distinct citations between selected papers, without self-citations.",
    {"citing": Column(TEXT, "A `paper_id`."), "cited": Column(TEXT, "A `paper_id`.")},
)

CANDIDATE_CITATIONS = Table(
    "candidate_citations",
    "The citations with a paper of `candidate_papers` at either end. Absent if there are none.",
    CITATIONS.columns,
)

COVERAGE = Table(
    "coverage",
    "How complete the source's records are, by year. A paper without an abstract can match by its title alone.",
    {
        "year": Column(INT, "Null for papers without one."),
        "papers": Column(LONG, "Papers of that year."),
        "without_abstract": Column(LONG, "Those that have no abstract."),
        "without_references": Column(LONG, "Those that list no references."),
    },
)


class InputFacts(Facts):
    format: str
    fingerprint: str
    release: datetime.date | None
    files: int
    bytes: int


class SelectionFacts(Facts):
    counts: dict[str, int]  # Readers add their own counts to those of LOSSES and of the references.
    near_misses: list[int]  # By probe.
    skipped_ablations: dict[int, int] = {}
    rejections: list[str]
    reading_notes: list[str]
    how_to_get_references: str
    id_prefix: str | None = None
    input: InputFacts


class ComponentFacts(Facts):
    components: Literal["graphframes", "in_memory"]
    counts: dict[str, int]  # Those of SelectionFacts, and the sizes of the reference and its largest component.
