"""The figures of `citescope authors`."""

import math
from collections.abc import Sequence
from typing import Any

from citescope.common.formatting import truncate_text
from citescope.report.blocks import Figure, Row
from citescope.report.charts import (
    GREY,
    VERMILION,
    build_chart,
    concatenate_charts,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.schemas.authors import CoreDrawing


def mark_name(name: str, is_suspect: bool, length: int = 60) -> str:
    return truncate_text(name, length) + ("†" if is_suspect else "")


def draw_core(core: CoreDrawing) -> Figure:
    authors = core.authors
    cites = [set(map(int, row.cites.split())) for row in authors]
    nodes: list[dict[str, Any]] = []
    for index, row in enumerate(authors):
        angle = 2 * math.pi * (index + 0.5) / len(authors)
        x, y = math.sin(angle), math.cos(angle)
        label = {
            "name": mark_name(row.name, row.suspect, 22),
            "angle": (math.degrees(angle) + (270 if x >= 0 else 90)) % 360,
        }
        nodes.append({"x": x, "y": y, "degree": row.degree, **label})
    arcs = [
        {"x": nodes[tail]["x"], "y": nodes[tail]["y"], "x2": nodes[head]["x"], "y2": nodes[head]["y"]}
        | {"kind": "Mutual" if tail in cites[head] else "One way"}
        for tail, heads in enumerate(cites)
        for head in sorted(heads)
        if tail < head or tail not in cites[head]
    ]
    position = {axis: encode_quantity(axis, axis=None, scale={"domain": [-1.65, 1.65], "nice": False}) for axis in "xy"}
    kinds = encode_category("kind", scale={"domain": ["One way", "Mutual"], "range": [GREY, VERMILION]})
    lines = build_chart(
        {"type": "rule", "opacity": 0.4}, arcs, **position, x2={"field": "x2"}, y2={"field": "y2"}, color=kinds
    )
    labels = [
        build_chart(
            {"type": "text", "align": align, "dx": 13 if align == "left" else -13},
            [node for node in nodes if (node["x"] >= 0) == (align == "left")],
            **position,
            text={"field": "name"},
            angle=encode_quantity("angle", scale=None),
        )
        for align in ("left", "right")
    ]
    points = build_chart(
        "point", nodes, **position, size=encode_quantity("degree", legend=None, scale={"range": [10, 300]})
    )
    caption = (
        f"The {len(authors)} best connected of the {core.size:,} authors in the {core.k}-core at threshold "
        f"{core.threshold}, clockwise by their degree inside it, which also sets the size of the dot."
    )
    return Figure(
        "core", "The innermost out-degree core", caption, layer_charts(lines, points, *labels, width=640, height=640)
    )


def draw_test_distributions(models: Sequence[Row], walks: Sequence[Row]) -> Figure:
    def draw_panel(model: Row, statistic: str, title: str) -> dict[str, Any]:
        values = [row[statistic] for row in walks if (row["model"], row["scope"]) == (model["model"], model["scope"])]
        low, high = min(*values, model[statistic]), max(*values, model[statistic])
        width = math.ceil((high - low) / 60) or 1 if statistic == "triangles" else (high - low) / 60 or 1
        bins = [round((value - low) / width) for value in values]
        rows = [{"value": low + index * width, "walks": bins.count(index)} for index in sorted(set(bins))]
        x = encode_quantity("value", title, scale={"zero": False, "nice": False, "padding": 12}, axis={"tickCount": 4})
        bars = build_chart({"type": "bar", "size": 4}, rows, x=x, y=encode_quantity("walks", "Walks"))
        line = build_chart({"type": "rule", "color": VERMILION, "strokeWidth": 2}, [{"value": model[statistic]}], x=x)
        return layer_charts(bars, line, width=340, height=110)

    panels = [
        concatenate_charts(
            draw_panel(model, "chi_square", "Chi-square"),
            draw_panel(model, "triangles", "Triangles" if model["model"] == "beta" else "Transitive triples"),
            title=model["name"],
        )
        for model in models
    ]
    caption = "Bars: random networks with the same degrees. Line: the observed network."
    return Figure("tests", "The networks against their models", caption, {"vconcat": panels, "spacing": 24})
