"""The report's section for `citescope robustness`."""

from collections.abc import Mapping, Sequence
from typing import Literal

from citescope.common.formatting import format_list, truncate_text
from citescope.config.network import RELATION_LABELS
from citescope.config.robustness import describe_choice
from citescope.report import charts
from citescope.report.blocks import (
    Badge,
    Block,
    Column,
    Definitions,
    Figure,
    Heading,
    Paragraph,
    Quotation,
    Row,
    Section,
    Table,
)
from citescope.report.charts import Spec, build_chart, encode_category, encode_quantity, layer_charts
from citescope.schemas.robustness import (
    CHOICES,
    RELATION_ACCURACY,
    SPECIFICATIONS,
    TOPIC_GRADES,
    TOPIC_SPECIFICATIONS,
    RobustnessFacts,
)
from citescope.storage.results import Results

# The figures show at most this many of each, and the tables all.
MAX_CURVE_ROWS, MAX_HEAT_MAP_COLUMNS, MAX_HEAT_MAP_TOPICS = 100, 30, 60
_TONES: dict[str, Literal["good", "bad", "unsure", "muted"]] = {
    "robust": "good",
    "holds": "good",
    "dependent": "bad",
    "regroups": "bad",
    "undecided": "unsure",
}
_OUTCOME_SIGNS = {"gone": "×", "merged": "M", "split": "S", "scattered": "D", "undecided": "?", "too small": "·"}
_DEFINITIONS = {
    "Specification": "The study with one analytical choice changed, or with several in a grid.",
    "Found": "A topic is found if most of its papers form the majority of one topic of the specification, or of "
    "several closely linked ones. Only the papers on both maps count.",
    "Text coherence": "The mean TF-IDF cosine of a paper's title and abstract with the others in its community.",
}
_SPECIFICATION_COLUMNS = [
    Column("choice", "Choice"),
    Column("value", "Value"),
    Column("papers", "Papers", ",", "Papers on its map"),
    Column("coverage", "Coverage", ".0%", "Share of the reference's papers that are on its map"),
    Column("community_effect", "Community effect", ".1%"),
    Column("effect", "Topic effect", ".1%"),
    Column("low", "From", ".1%", "The interval of the topic effect"),
    Column("high", "To", ".1%"),
    Column("verdict", "Topics"),
]
_GRADE_COLUMNS = [
    Column("name", "Topic"),
    Column("size", "Papers", ","),
    Column("badge", "Grade"),
    Column("found", "Found in", ",", "Specifications that find it"),
    Column("judged", "Of", ",", "Specifications that keep enough of its papers, or remove it"),
    Column("changes", "Depends on"),
]
_ACCURACY_COLUMNS = [
    Column("label", "Relation"),
    Column("papers", "Papers on the map", ","),
    Column("placed", "Of those selected", ".1%"),
    Column("links", "Links", ","),
    Column("community_size", "Community size", ",.0f", "Geometric mean over the shared papers"),
    Column("coherence", "Text coherence", ".3f"),
    Column("coherence_sd", "Standard deviation", ".3f", "Between searches"),
]


def build(results: Results) -> Section:
    facts = results.read_facts("robustness", RobustnessFacts)
    rows, grades = results.table(SPECIFICATIONS).to_pylist(), results.table(TOPIC_GRADES).to_pylist()
    cells = {(row["topic"], row["specification"]): row for row in results.table(TOPIC_SPECIFICATIONS).to_pylist()}
    community_effects = {row["specification"]: row["effect"] for row in rows if row["level"] == "community"}
    specifications = [
        row
        | {
            "value": f"{row['value']} (the study's own)" if row["is_reference"] else row["value"],
            "phrase": describe_choice(row["choice"], row["value"]),
            "community_effect": community_effects[row["specification"]],
            "verdict": Badge(row["regroup"], _TONES.get(row["regroup"], "muted")),
        }
        for row in rows
        if row["level"] == "topic"
    ]
    ranked = sorted((row for row in specifications if row["effect"] is not None), key=lambda row: -row["effect"])
    finding, *details = results.summary("robustness")
    blocks: list[Block] = [Paragraph(finding, "verdict"), *map(Paragraph, details), Definitions(_DEFINITIONS)]
    blocks.append(Heading("How much each choice changes the map"))
    if ranked:
        blocks.append(_build_curve(ranked, rows, facts))
    blocks += [
        Table("Specifications", _SPECIFICATION_COLUMNS, specifications, source=SPECIFICATIONS.name),
        Heading("Which topics depend on which choices"),
    ]
    if ranked:
        blocks.append(_build_heat_map(ranked, grades, cells))
    blocks += [
        _build_grade_table(grades, specifications, cells),
        Heading("Choosing a relation"),
        _build_accuracy_table(results.table(RELATION_ACCURACY).to_pylist()),
        Heading("For the reply to a reviewer"),
        Quotation(facts.reply),
    ]
    return Section("Robustness to analytical choices", blocks)


def _name_specifications(rows: Sequence[Row]) -> dict[str, str]:
    """Number the axis labels, since two long values can be equal once they are truncated."""
    return {row["specification"]: f"{rank}. {truncate_text(row['value'], 52)}" for rank, row in enumerate(rows, 1)}


def _name_topic(grade: Row, length: int = 200) -> str:
    return f"{truncate_text(grade['label'], length)} ({grade['topic']})"


def _build_curve(ranked: Sequence[Row], rows: Sequence[Row], facts: RobustnessFacts) -> Figure:
    names = _name_specifications(ranked[:MAX_CURVE_ROWS])
    panels: list[Spec] = []
    for level in ("topic", "community"):
        points = [
            {key: row[key] for key in ("effect", "low", "high")}
            | {"name": names[row["specification"]], "choice": row["choice"] if row["choice"] in CHOICES else "several"}
            for row in rows
            if row["level"] == level and row["specification"] in names
        ]
        y = encode_category("name", scale={"domain": list(names.values())}, axis=None if panels else {})
        color = encode_category("choice", "Choice", sort=list(CHOICES))
        axis_title = f"Share of a paper's {level} that changes"
        x = encode_quantity("effect", axis_title, axis={"format": ".0%"})
        panel = layer_charts(
            build_chart({"type": "rule", "strokeDash": [4, 3]}, [{"effect": facts.tolerance}], x=x),
            build_chart("rule", points, y=y, x=x | {"field": "low"}, x2={"field": "high"}, color=color),
            build_chart("point", points, y=y, x=x, color=color),
            width=290,
        )
        panels.append(panel)
    caption = (
        f"Each specification's effect beyond search noise, in order of its effect on topics. The intervals hold "
        f"together at {facts.confidence:.0%}, those of the terms separately from the rest. The dashed line is the "
        "tolerance. The study's own specification, searched again with other seeds, should lie at zero."
    )
    if len(ranked) > len(names):
        caption += f" The {len(names)} largest are shown."
    return Figure("specification-curve", "Specification curve", caption, charts.concatenate_charts(*panels))


def _build_heat_map(ranked: Sequence[Row], grades: Sequence[Row], cells: Mapping[tuple[int, str], Row]) -> Figure:
    # Single changes come first, since a grid has more combinations than columns.
    chosen = sorted(ranked, key=lambda row: row["choice"] not in CHOICES)[:MAX_HEAT_MAP_COLUMNS]
    names, topics = _name_specifications(ranked), grades[:MAX_HEAT_MAP_TOPICS]
    points = [
        {
            "topic": _name_topic(grade, 40),
            "name": names[row["specification"]],
            "overlap": 0 if cell["outcome"] == "gone" else cell["overlap"] or 0,
            "sign": _OUTCOME_SIGNS.get(cell["outcome"], ""),
        }
        for row in chosen
        for grade in topics
        if (cell := cells.get((grade["topic"], row["specification"])))
    ]
    axes = {
        "x": encode_category("name", axis={"labelAngle": -50, "orient": "top", "labelAlign": "left"}),
        "y": encode_category("topic"),
    }
    color = encode_quantity("overlap", "Overlap", scale={"domain": [0, 1]}, legend={"orient": "right"})
    chart = layer_charts(
        build_chart({"type": "rect", "stroke": "white"}, points, **axes, color=color),
        build_chart({"type": "text", "color": "white"}, points, **axes, text={"field": "sign"}),
    )
    caption = (
        "Jaccard overlap of each topic with its best match in each specification. A cell without a sign is found. "
        "×: gone from the map; M: merged with another topic; S: split into unrelated parts; D: scattered over "
        "other topics; ?: undecided; ·: too few papers remain."
    )
    if len(ranked) > len(chosen) or len(grades) > len(topics):
        caption += f" It shows the {len(topics)} largest topics and {len(chosen)} specifications."
    return Figure("topics-by-choice", "Topics by choice", caption, chart)


def _build_grade_table(
    grades: Sequence[Row], specifications: Sequence[Row], cells: Mapping[tuple[int, str], Row]
) -> Table:
    phrases = {row["specification"]: row["phrase"] for row in specifications}

    def describe_change(topic: int, name: str) -> str:
        cell = cells[topic, name]
        text = f"With {phrases[name]}: {cell['outcome']}"
        if cell["outcome"] == "gone":
            return f"{text} ({1 - cell['coverage']:.0%} of its papers leave the map)"
        joined = [
            f"{share:.0%} join {_name_topic(grades[other], 40)}"
            for other, share in zip(cell["destinations"], cell["destination_shares"], strict=True)
            if other != topic
        ]
        return f"{text}; {format_list(joined)}" if joined else text

    rows = [
        {
            **grade,
            "name": _name_topic(grade),
            "badge": Badge(grade["grade"], _TONES.get(grade["grade"], "muted")),
            "changes": [describe_change(grade["topic"], name) for name in grade["depends_on"]],
        }
        for grade in grades
    ]
    caption = "A topic that is not reproducible varies between searches of the same network, so no choice is named."
    return Table("Topic grades", _GRADE_COLUMNS, rows, caption, source=TOPIC_GRADES.name)


def _build_accuracy_table(rows: Sequence[Row]) -> Table:
    caption = "No relation uses the texts, so their coherence is an independent measure of accuracy."
    if scored := [row for row in rows if row["coherence"] is not None]:
        caption += (
            f" Each relation is clustered by Leiden at the same granularity, and scored on the same "
            f"{scored[0]['compared']:,} papers. Random pairs of them score {scored[0]['random_coherence']:.3f}."
        )
    labelled = [{**row, "label": RELATION_LABELS[row["relation"]].capitalize()} for row in rows]
    return Table("Relations", _ACCURACY_COLUMNS, labelled, caption)
