"""The network's section: what was kept and lost at each step, and how complete the source is."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from citescope.common.formatting import format_count, format_list
from citescope.report.blocks import Badge, Block, Column, Figure, Heading, Paragraph, Section, Table
from citescope.report.charts import (
    BLUE,
    GREY,
    VERMILION,
    build_chart,
    concatenate_charts,
    encode_category,
    encode_quantity,
)
from citescope.schemas.network import COVERAGE, LOSSES, SelectionFacts

if TYPE_CHECKING:
    from citescope.storage.results import Results

# Each step is a count of the manifest and its wording. A total is followed by the losses that lead to the next total.
PAPER_STEPS = {
    "records_read": "Records read",
    **LOSSES,
    "papers_of_other_lists": "are selected only by another keyword list",
    "reference_papers": "Papers selected",
    "outside_largest_component": "lie outside the largest component",
    "network_papers": "Papers in the network",
}
CITATION_STEPS = {
    "references_listed": "References that the selected papers list",
    "repeated_references": "repeats",
    "self_citations": "to the citing paper itself",
    "dangling_citations": "to works that the source lacks",
    "citations_to_unselected": "to papers that are not selected",
    "citations_of_other_lists": "of papers selected only by another keyword list",
    "reference_citations": "Citations among the selected papers",
    "citations_outside": "outside the largest component",
    "network_citations": "Citations in the network",
}
_SHOWN_ELSEWHERE = {"selected_papers", "citations", "components"}
_GAP_LABELS = {"without_abstract": "No abstract", "without_references": "No references"}
_MAX_HIDDEN_SHARE = 0.001


def build(results: Results) -> Section:
    facts = results.read_facts("network", SelectionFacts)
    counts = facts.counts
    counts = counts | {
        "papers_of_other_lists": counts["selected_papers"] - counts["reference_papers"],
        "citations_of_other_lists": counts["citations"] - counts["reference_citations"],
        "citations_outside": counts["reference_citations"] - counts["network_citations"],
    }
    others = [
        f"{name.replace('_', ' ')} ({count:,})"
        for name, count in counts.items()
        if count and name not in {*PAPER_STEPS, *CITATION_STEPS, *_SHOWN_ELSEWHERE}
    ]
    selected, *notes = results.summary("network")
    return Section(
        "From the source to the network",
        [
            Paragraph(selected),
            *(Paragraph(note, "warning") for note in notes),
            Heading("Kept and lost"),
            _build_step_table("Papers", PAPER_STEPS, counts),
            _build_step_table("Citations", CITATION_STEPS, counts),
            Paragraph(f"The selected papers form {format_count(counts['components'], 'connected component')}.", "note"),
            *([Paragraph(f"Also counted while reading: {format_list(others)}.", "note")] if others else []),
            *(Paragraph(f"Also rejected: {example}", "warning") for example in facts.rejections[1:]),
            *_build_coverage_blocks(results.table(COVERAGE).sort_by("year").to_pylist()),
        ],
    )


def _build_step_table(title: str, steps: dict[str, str], counts: dict[str, int]) -> Table:
    start = counts[next(iter(steps))]
    rows = [
        {
            "step": label if is_total else Badge(f"− {label}", "muted"),
            "kept": counts[name] if is_total else "",
            "lost": "" if is_total else counts[name],
            "share": counts[name] / start if start else None,
        }
        for name, label in steps.items()
        if (is_total := label[0].isupper()) or counts[name]
    ]
    columns = [Column("step", "Step"), Column("lost", "Lost", ","), Column("kept", "Kept", ",")]
    return Table(title, [*columns, Column("share", "Share of the first row", ".1%")], rows, ordered=True)


def _build_coverage_blocks(years: list[dict[str, Any]]) -> list[Block]:
    total = sum(row["papers"] for row in years)
    shares = {gap: sum(row[gap] for row in years) / total for gap in _GAP_LABELS}
    blocks: list[Block] = [
        Heading("Gaps in the source"),
        Paragraph(
            f"Of the source's {total:,} papers that pass the filters, {shares['without_abstract']:.1%} have no "
            f"abstract, and can match by their title alone; {shares['without_references']:.1%} list no references, "
            "and join the network only by being cited. The selection leans away from years with more gaps."
        ),
    ]
    dated = [row for row in years if row["year"] is not None]
    if len(dated) < 2:
        return blocks
    # A large source has stray papers centuries early, which would compress the x axis.
    first, earlier = 0, 0
    while (earlier := earlier + dated[first]["papers"]) < _MAX_HIDDEN_SHARE * total and first < len(dated) - 2:
        first += 1
    dated = dated[first:]
    rows = [
        {"year": row["year"], "gap": name, "share": row[gap] / row["papers"]}
        for gap, name in _GAP_LABELS.items()
        for row in dated
    ]
    ticks = min(6, dated[-1]["year"] - dated[0]["year"])
    x = encode_quantity(
        "year", "Year", axis={"format": "d", "tickCount": ticks}, scale={"zero": False, "nice": False, "padding": 8}
    )
    size = {"width": 430, "height": 200}
    gaps = build_chart(
        {"type": "line", "point": {"size": 36}},
        rows,
        x=x,
        y=encode_quantity("share", "Share of the year's papers", axis={"format": "%"}, scale={"domain": [0, 1]}),
        color=encode_category("gap", scale={"domain": list(_GAP_LABELS.values()), "range": [BLUE, VERMILION]}),
        shape=encode_category("gap", scale={"domain": list(_GAP_LABELS.values()), "range": ["circle", "triangle-up"]}),
    )
    papers = build_chart(
        {"type": "line", "color": GREY, "point": {"size": 18, "color": GREY}},
        dated,
        x=x,
        y=encode_quantity("papers", "Papers"),
    )
    hidden = total - sum(row["papers"] for row in dated)
    caption = "All of the source's papers that pass the filters, selected or not."
    caption += f" The {hidden:,} that are undated or earlier are not drawn." if hidden else ""
    return [
        *blocks,
        Figure(
            "coverage",
            "Missing abstracts and references by year",
            caption,
            concatenate_charts(gaps | size, papers | size),
        ),
    ]
