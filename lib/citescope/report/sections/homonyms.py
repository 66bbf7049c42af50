"""The section of `citescope homonyms`: the review list, and how far it can be trusted."""

from collections import Counter
from collections.abc import Iterator

from citescope.common.formatting import format_count
from citescope.report.blocks import Block, Column, Figure, Heading, Link, Paragraph, Section, Table
from citescope.report.charts import (
    BLUE,
    GREEN,
    GREY,
    VERMILION,
    build_chart,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.report.papers import make_paper_links
from citescope.report.sections.authors import describe_identity
from citescope.schemas.homonyms import HOMONYM_ACCURACY, HOMONYMS, DetectorSummary, HomonymFacts
from citescope.storage.results import Results

MAX_REVIEW_ROWS, PARTS_SHOWN = 500, 3
_PROTOCOLS = {
    "original": "As published",
    "unmatched": "Disjoint authors",
    "matched": "Disjoint, matched on paper count",
    "within_topic": "Matched, merged within a topic",
}
_DETECTORS = {"paper_count": "Paper count", "original": "Original", "ego": "Ego network", "default": "Default"}


def build(results: Results) -> Section:
    facts = results.read_facts("homonyms", HomonymFacts)
    verdict = [Paragraph(line, "verdict") for line in results.summary("homonyms")[:2]]
    notes = [*describe_identity(facts.counts), _describe_limits(facts.detector)]
    blocks = [*verdict, *notes, _build_review_table(results), *_build_accuracy_blocks(results, facts)]
    return Section("Names that may hide several people", blocks)


def _describe_limits(detector: DetectorSummary) -> Paragraph:
    text = (
        "The list finds names whose papers fall into unrelated groups, above all common names. It misses namesakes who "
        "share a coauthor or a subject. One person who changed group and subject looks like two."
    )
    if not detector.trained:
        text += " This corpus is too small to train the classifier on, so the score omits it."
    if detector.hubs:
        text += (
            f" Circles of coauthors are not joined through the {format_count(detector.hubs, 'name')} with more than "
            f"{detector.hub_degree:,} coauthors."
        )
    return Paragraph(text, "note")


def _build_review_table(results: Results) -> Table:
    rows = results.table(HOMONYMS, filters=[("rank", "<=", MAX_REVIEW_ROWS)]).to_pylist()
    links = make_paper_links(results, [part[0] for row in rows for part in row["split"][:PARTS_SHOWN]], 60)

    def link_example(part: list[str]) -> Link:
        link = links[part[0]]
        return Link(f"“{link.text}”" + (f" (one of {len(part):,} papers)" if len(part) > 1 else ""), link.url)

    columns = [Column("rank", "Rank", "d"), Column("name", "Name"), Column("score", "Score", ".3f")]
    columns += [
        Column("paper_score", "By papers", ".2f"),
        Column("name_odds", "Name odds", ",.2f"),
        Column("papers", "Papers", ","),
        Column("parts", "Parts", ","),
        Column("shown", "Papers in the largest parts"),
    ]
    caption = (
        "The score joins the evidence of the papers with the odds that the name is shared, where 1 is typical. It "
        "is no probability: check a name, then split it with `authors.thesaurus`. "
        "The table `homonyms` has every name and its whole split."
    )
    table_rows = [row | {"shown": [link_example(part) for part in row["split"][:PARTS_SHOWN]]} for row in rows]
    return Table("Review list", columns, table_rows, caption)


def _build_accuracy_blocks(results: Results, facts: HomonymFacts) -> Iterator[Block]:
    if not (accuracy := facts.accuracy):
        return
    yield Heading("How well merged authors are detected")
    rows = [
        {"protocol": _PROTOCOLS[protocol]}
        | dict.fromkeys(_DETECTORS)
        | {name: f"{value.mean:.3f} ± {value.sd:.3f}" for name, value in detectors.items()}
        for protocol, detectors in accuracy.items()
    ]
    caption = (
        "Mean accuracy and its standard deviation over the repeats; guessing gives 0.5. A merge always has two or more "
        "papers and most authors have one, so only the matched rows measure more than productivity. Real namesakes "
        "are rarer and harder to find than these merges."
    )
    columns = [Column("protocol", "Experiment"), *(Column(*value) for value in _DETECTORS.items())]
    yield Table("Accuracy", columns, rows, caption)
    repeats = results.table(HOMONYM_ACCURACY).to_pylist()
    repeat_counts = Counter((row["protocol"], row["detector"], round(row["accuracy"], 2)) for row in repeats)
    points = [
        {"protocol": _PROTOCOLS[protocol], "detector": _DETECTORS[detector], "accuracy": value, "repeats": count}
        for (protocol, detector, value), count in repeat_counts.items()
    ]
    detector = encode_category("detector", scale={"domain": list(_DETECTORS.values())})
    scatter = build_chart(
        {"type": "point", "opacity": 0.7},
        points,
        x=encode_quantity("accuracy", "Accuracy", scale={"zero": False, "padding": 14}),
        y=encode_category("protocol", axis={"grid": True, "tickBand": "extent"}),
        yOffset=detector,
        color=detector | {"scale": detector["scale"] | {"range": [GREY, VERMILION, GREEN, BLUE]}},
        size=encode_quantity("repeats", legend=None, scale={"range": [15, 200]}),
    )
    figure = layer_charts(scatter, width=600, height=280)
    yield Figure("accuracy", "Accuracy in each repeat", "Larger dots stand for more repeats.", figure)
    if test := facts.t_test:
        yield Paragraph(
            f"The published t-test gives t = {test.t:.2f}, p = {test.p:.2g}. It is shown for comparison only: "
            "its repeats reuse one sample, and the spread of 0.25 that it assumes for guessing is arbitrary.",
            "note",
        )
