"""The section on bursts: the timeline, each burst's members, and the dense cores."""

from __future__ import annotations

from statistics import median
from typing import TYPE_CHECKING, Any

import pyarrow.compute as pc

from citescope.common.formatting import truncate_title
from citescope.report.blocks import (
    Badge,
    Block,
    Column,
    Figure,
    Heading,
    Link,
    Paragraph,
    Section,
    Table,
    make_verdict_badge,
)
from citescope.report.charts import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    VERMILION,
    Spec,
    build_chart,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.report.papers import make_paper_links
from citescope.schemas.bursts import BURSTS, DENSE_CORE_COMPONENTS, DENSE_CORES, DETECTIONS, SLICES, BurstFacts

if TYPE_CHECKING:
    from citescope.storage.results import Results

Rows = list[dict[str, Any]]

_DETECTOR_LABELS = {"added_nodes": "Added nodes", "core_size": "Core size", "density_change": "Density change"}
_STATISTIC_LABELS = {
    "added_nodes": "{} added",
    "core_nodes": "{} in the core",
    "core_edges": "Edges in the core",
    "density_change": "Change in density",
}
_BURST_LABELS = {False: "Burst", True: "Burst explained by one paper"}
_SINGLE_PAPER_BADGE = Badge("one paper", "unsure")
_NAMES_PER_ROW, _MAX_COMPONENTS = 5, 5000


def build(results: Results) -> Section:
    facts = results.read_facts("bursts", BurstFacts)
    bursts, cores = results.table(BURSTS), results.table(DENSE_CORES).to_pylist()
    for column in ("names", "paper_ids"):
        bursts = bursts.append_column(f"first_{column}", pc.list_slice(bursts[column], 0, _NAMES_PER_ROW))
    rows = (
        bursts.append_column("papers", pc.list_value_length(bursts["paper_ids"]))
        .drop(["names", "paper_ids"])
        .to_pylist()
    )
    # The chosen core's components, and the largest component of each other core.
    is_shown = [[("core", "=", 0), ("component", "<", _MAX_COMPONENTS)], [("component", "=", 0)]]
    components = results.table(DENSE_CORE_COMPONENTS, filters=is_shown).to_pylist()
    paper_ids = {row["first_paper_ids"][0] for row in rows} | {row["top_paper_id"] for row in components}
    links = make_paper_links(results, paper_ids, 90)
    noun = "Authors" if facts.network == "coauthorship" else "Papers"
    blocks: list[Block] = [
        *make_verdict_badge(results.summary("bursts")),
        *(Paragraph(note, "warning") for note in facts.notes),
    ]
    if results.table(SLICES).num_rows > 1:
        blocks += [Heading("Timeline"), _build_timeline_figure(results, rows, noun, facts.period)]
    blocks += [
        *([_build_bursts_table(rows, links, noun)] if rows else []),
        Heading("Dense cores"),
        Paragraph(
            "In an (l, delta)-dense core, every member has a window of at least l slices in which it averages delta or "
            "more neighbours in the core. Members need not share a window, so read a core by its components."
        ),
    ]
    if cores[0]["nodes"]:
        blocks.append(_build_components_table([row for row in components if row["core"] == 0], links, noun))
    if len(front := [core for core in cores if core["kind"] == "pareto"]) > 1:
        blocks.append(_build_pareto_figure(front, cores[0], facts.period))
    return Section("Bursts", [*blocks, _build_cores_table(cores, components, noun)])


def _build_timeline_figure(results: Results, bursts: Rows, noun: str, period: str) -> Figure:
    slices, detections = results.table(SLICES).to_pylist(), results.table(DETECTIONS).to_pylist()
    years = [row["start"].year + (row["start"].month - 1) / 12 for row in slices]
    scale = {"domain": [years[0], years[-1]], "nice": False}
    x = encode_quantity(
        "year", scale=scale, axis={"format": "d", "tickMinStep": 1, "tickCount": min(10, int(years[-1] - years[0]) + 1)}
    )
    kind_scale = {"domain": list(_BURST_LABELS.values())}
    sizes = [{"year": year, "nodes": row["nodes"]} for year, row in zip(years, slices, strict=True)]
    panels: list[Spec] = [
        build_chart({"type": "line", "color": INK}, sizes, x=x, y=encode_quantity("nodes", noun)) | {"height": 80}
    ]
    for detector in _DETECTOR_LABELS:
        detector_rows = [row for row in detections if row["detector"] == detector]
        values = [row["value"] for row in detector_rows if row["value"] is not None]
        # Clip the extreme thresholds and density drops of the first slices, which would compress the y axis.
        limits = [row["threshold"] for row in detector_rows if row["threshold"] is not None]
        y_max = 1.5 * max([0, *values, median(limits or [0])]) or 1
        domain = [max(-y_max, min([0, *values])), y_max]
        series = [
            {"year": year, "value": row["value"], "limit": row["threshold"]}
            for year, row in zip(years, detector_rows, strict=True)
        ]
        marks = [
            {
                "year": years[row["slice"]],
                "value": row["value"],
                "kind": _BURST_LABELS[row["single_paper"]],
                "tip": row["period"],
            }
            for row in bursts
            if row["detector"] == detector
        ]
        title = _STATISTIC_LABELS[detector_rows[0]["statistic"]].format(noun)
        y = encode_quantity(
            "value", title, scale={"type": "sqrt", "domain": domain}, axis={"tickCount": 4, "labelOverlap": True}
        )
        chart = layer_charts(
            build_chart(
                {"type": "line", "color": GREY, "strokeDash": [4, 3], "strokeWidth": 1, "clip": True},
                series,
                x=x,
                y=y | {"field": "limit"},
            ),
            build_chart({"type": "line", "strokeWidth": 1.3, "clip": True}, series, x=x, y=y),
            build_chart(
                "point",
                marks,
                x=x,
                y=y,
                color=encode_category("kind", scale=kind_scale | {"range": [VERMILION, ORANGE]}),
                shape=encode_category("kind", scale=kind_scale | {"range": ["circle", "triangle-up"]}),
                description=encode_category("tip"),
            ),
            height=130,
        )
        panels.append(chart)
    caption = (
        f"Each {period} is a network of its own. Dashed lines are thresholds, cut off "
        "where they are far above the values, and the lower three scales are square roots."
        " A peak over an adaptive threshold is not marked when its core's k is no "
        "higher than usual, or when density rose without the mean degree."
    )
    return Figure("timeline", "The three detectors over time", caption, {"vconcat": panels})


def _build_bursts_table(bursts: Rows, links: dict[str, Link], noun: str) -> Table:
    rows = [
        row
        | {
            "detector": _DETECTOR_LABELS[row["detector"]],
            "threshold_ratio": row["value"] / row["threshold"] if row["threshold"] else None,
            "member_names": _format_names(row["first_names"]),
            "paper": links[row["first_paper_ids"][0]],
            "cause": _SINGLE_PAPER_BADGE if row["single_paper"] else None,
        }
        for row in bursts
    ]
    columns = [
        Column("period", "Slice", wraps=False),
        Column("detector", "Detector"),
        Column("threshold_ratio", "Value / threshold", ".1f"),
        Column("members", noun, ","),
        Column("member_names", "Highest degree"),
        Column("papers", "Papers involved", ","),
        Column("paper", "Top paper"),
        Column(
            "cause",
            "Explained by",
            help="Without the top paper, which involves most members, the detector would not have fired.",
        ),
    ]
    return Table("Bursts", columns, rows, "The bursts table lists every name and paper.")


def _build_components_table(components: Rows, links: dict[str, Link], noun: str) -> Table:
    rows = [
        row
        | {
            "member_names": _format_names(row["names"]),
            "paper": links[row["top_paper_id"]],
            "cause": _SINGLE_PAPER_BADGE if row["single_paper"] else None,
        }
        for row in components
    ]
    columns = [
        Column("nodes", noun, ","),
        Column("first_period", "From", wraps=False),
        Column("last_period", "To", wraps=False),
        Column("member_names", "Densest members"),
        Column("paper", "Top paper"),
        Column("cause", "Explained by"),
    ]
    return Table("The largest components of the chosen core", columns, rows)


def _build_pareto_figure(front: Rows, chosen: dict[str, Any], period: str) -> Figure:
    points = [{"span": core["span"], "delta": core["delta"]} for core in front]
    axes = {
        "x": encode_quantity("span", f"l ({period}s)", scale={"type": "log", "nice": False, "padding": 12}),
        "y": encode_quantity("delta", "delta (neighbours)", scale={"type": "log", "padding": 12}),
    }
    chart = layer_charts(
        build_chart({"type": "line", "interpolate": "step-before", "color": GREY}, points, **axes),
        build_chart({"type": "point", "size": 25, "color": BLUE}, points, **axes),
        build_chart({"type": "point", "shape": "diamond", "size": 120, "color": VERMILION}, [chosen], **axes),
        height=220,
    )
    caption = "Each point is the highest delta that a core reaches at that l. The diamond marks the chosen l and delta."
    return Figure("pareto", "The Pareto front of dense cores", caption, chart)


def _build_cores_table(cores: Rows, components: Rows, noun: str) -> Table:
    names_by_core = {row["core"]: row["names"] for row in components if row["component"] == 0}
    rows = [core | {"member_names": _format_names(names_by_core.get(core["core"], [])[:3])} for core in cores]
    # Consecutive cores with equal node and edge counts are the same members, averaged over longer windows.
    groups = [(row["kind"], row["nodes"], row["inside_edges"]) for row in rows]
    columns = [
        Column("kind", "Core"),
        Column("span", "l", ","),
        Column("delta", "delta", ".2f"),
        Column("nodes", noun, ","),
        Column("components", "Components", ","),
        Column(
            "average_density",
            "AD",
            ",.1f",
            "Average density: edge endpoints inside the core per member, over all slices.",
        ),
        Column(
            "average_separability", "AS", ",.1f", "Average separability: AD over the leaving edges per node reached."
        ),
        Column("density_ratio", "Density ratio", ",.1f", "The core's density over the whole network's."),
        Column("member_names", "Densest members"),
    ]
    distinct_rows = [
        row for row, group, previous in zip(rows, groups, [None, *groups], strict=False) if group != previous
    ]
    caption = "A group that stays on the front for several values of l is listed at the first."
    return Table("The chosen core, the densest-subgraph baseline and the front", columns, distinct_rows, caption)


def _format_names(names: list[str]) -> str:
    return "; ".join(truncate_title(name, 45) for name in names)
