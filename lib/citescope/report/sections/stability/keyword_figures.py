"""The figures with one row for each keyword."""

from citescope.common.formatting import format_count, truncate_text
from citescope.graph.community.overlap import GONE_ABOVE
from citescope.report.blocks import Figure
from citescope.report.charts import (
    BAND,
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    VERMILION,
    Spec,
    build_chart,
    concatenate_charts,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.report.sections.stability.findings import (
    PLURALS,
    SCORE_NAMES,
    Row,
    StabilityTables,
    format_number,
    is_unchanged,
)
from citescope.report.variants import format_variant_title
from citescope.schemas.stability import LEVELS, NOT_JUDGED

MAX_ROWS = 60
_REGROUP_MARKS = {
    "regroups": (VERMILION, "triangle-up"),
    "undecided": (ORANGE, "diamond"),
    "holds": (BLUE, "circle"),
    "too small": (GREY, "square"),
    NOT_JUDGED: (GREY, "cross"),
}
_LOSSES = {"lost_with_communities": "with whole communities", "lost_by_thinning": "thinning the survivors"}
_EFFECT_COLUMNS = ("regroup", "effect", "low", "high", "random_effect")
_LEGEND = {"orient": "bottom", "columns": 2}


class _FigureRows:
    """The variants that get a row, by the row's label, and the axis that they share."""

    def __init__(self, findings: StabilityTables, variants: list[Row]) -> None:
        self.variants: dict[str, Row] = {}
        # The summary names the flagged variants, so they must be drawn.
        flagged_first = sorted(variants, key=lambda variant: not _is_flagged(findings.get_verdicts(variant)))
        for variant in sorted(flagged_first[:MAX_ROWS], key=variants.index):
            is_alternative = variant["experiment"] == "alternative"
            label = truncate_text(format_variant_title(variant) if is_alternative else variant["dropped"][0], 36)
            self.variants[f"{label} ({variant['step']})" if label in self.variants else label] = variant
        note = f" Only {MAX_ROWS} rows are drawn: those flagged, then those with the largest effects."
        self.note = note if len(variants) > MAX_ROWS else ""

    def encode_axis(self, labelled: bool = False) -> Spec:
        style = {"labels": labelled, "ticks": False, "domain": False, "grid": True, "labelPadding": 6}
        return encode_category("row", axis=style, scale={"domain": list(self.variants)})


def _is_flagged(verdicts: dict[str, Row]) -> bool:
    regroups = any(verdict["regroup"] == "regroups" or verdict["topics_regrouped"] for verdict in verdicts.values())
    return regroups or verdicts["topic"]["loss"] == "removes" or verdicts["topic"]["kind"] == "alternative"


def build_verdict_figure(findings: StabilityTables) -> Figure:
    rows = _FigureRows(findings, findings.judged)
    losses = [
        {
            "row": label,
            "cause": cause,
            "share": variant[column] / findings.reference["nodes"],
            "tip": f"{format_variant_title(variant)}; {format_count(variant[column], 'paper')} lost {cause}",
        }
        for label, variant in rows.variants.items()
        for column, cause in _LOSSES.items()
    ]
    lost = build_chart(
        {"type": "bar", "height": 11},
        losses,
        y=rows.encode_axis(labelled=True),
        x=encode_quantity("share", "Share of the reference's papers", axis={"format": "~%", "tickCount": 4}),
        color=encode_category(
            "cause", scale={"domain": list(_LOSSES.values()), "range": [INK, SKY]}, legend=_LEGEND | {"columns": 1}
        ),
        order={"field": "cause", "sort": "descending"},
        description=encode_category("tip"),
    )
    panels = [lost | {"title": "What disappears"}, *(_build_effect_panel(findings, rows, level) for level in LEVELS)]
    return Figure(
        "verdicts",
        "Two verdicts for each keyword",
        "Left: the papers that leave with the keyword; a community counts as leaving whole when over "
        f"{GONE_ABOVE:.0%} of it does. Middle and right: the effect on the papers that remain, with simultaneous "
        f"{findings.confidence} intervals. They hold when the bar is wholly left of the dashed line, and regroup when "
        "it is wholly right of it. The grey tick is the effect of removing as many random papers." + rows.note,
        concatenate_charts(
            *(panel | {"width": 250} for panel in panels),
            resolve={"scale": {"color": "independent", "shape": "independent"}},
        ),
    )


def _build_effect_panel(findings: StabilityTables, rows: _FigureRows, level: str) -> Spec:
    effects: list[Row] = []
    for label, variant in rows.variants.items():
        verdict = findings.get_verdicts(variant)[level]
        interval = " to ".join(format_number(verdict[end], "z.1%") for end in ("low", "high"))
        effect = format_number(verdict["effect"], "z.1%")
        tip = f"{format_variant_title(variant)}; {verdict['regroup']}; effect {effect} ({interval})"
        effects.append({"row": label, "tip": tip} | {key: verdict[key] for key in _EFFECT_COLUMNS})
    controls = [row for row in effects if row["random_effect"] is not None]
    colours, shapes = zip(*_REGROUP_MARKS.values(), strict=True)
    colour = encode_category("regroup", scale={"domain": list(_REGROUP_MARKS), "range": colours}, legend=_LEGEND)
    shape = encode_category("regroup", scale={"domain": list(_REGROUP_MARKS), "range": shapes}, legend=_LEGEND)
    y, title = rows.encode_axis(), f"Share of a paper's {level} that changes"
    return layer_charts(
        build_chart(
            {"type": "rule", "aria": False},
            [{"x": 0}],
            x=encode_quantity("x", title, axis={"tickCount": 4, "format": "~%"}),
        ),
        build_chart(
            {"type": "rule", "strokeDash": [4, 3], "aria": False},
            [{"x": findings.settings.tolerance}],
            x=encode_quantity("x", title),
        ),
        build_chart(
            {"type": "tick", "color": GREY, "size": 9, "aria": False},
            controls,
            y=y,
            x=encode_quantity("random_effect", title),
        ),
        build_chart(
            {"type": "rule", "strokeWidth": 1.5, "aria": False},
            effects,
            y=y,
            x=encode_quantity("low", title),
            x2={"field": "high"},
            color=colour,
        ),
        build_chart(
            "point",
            effects,
            y=y,
            x=encode_quantity("effect", title),
            color=colour,
            shape=shape,
            description=encode_category("tip"),
        ),
        build_chart(
            {"type": "text", "align": "left", "dx": 4, "color": "#6b7682"},
            [row | {"x": 0, "reason": row["regroup"]} for row in effects if row["effect"] is None],
            y=y,
            x=encode_quantity("x", title),
            text=encode_category("reason"),
        ),
        title=f"Do the remaining {PLURALS[level]} regroup?",
    )


def build_score_figure(findings: StabilityTables) -> Figure:
    rows = _FigureRows(findings, findings.left_out)
    sizes = [
        {
            "row": label,
            "size": variant["relative_size"],
            "tip": f"{format_variant_title(variant)}; {variant['nodes']:,} papers",
        }
        for label, variant in rows.variants.items()
    ]
    size = build_chart(
        {"type": "bar", "height": 11, "color": SKY},
        sizes,
        y=rows.encode_axis(labelled=True),
        x=encode_quantity("size", axis={"format": "%", "tickCount": 2}, scale={"domain": [0, 1]}),
        description=encode_category("tip"),
    )
    panels = [_build_score_panel(findings, rows, score) for score in ("nmi", "ami", "ari")]
    has_unscorable = not all(variant["scorable"] for variant in rows.variants.values())
    has_unchanged = any(is_unchanged(variant) for variant in rows.variants.values())
    return Figure(
        "scores",
        "Size and scores with each keyword left out",
        f"A grey bar is where {findings.confidence} of random removals of the same size are expected, and the dashed "
        "line is the mean of the reruns. The V-measure is the same number as the NMI."
        + (" A hollow point is a network too small to score." if has_unscorable else "")
        + (
            " A keyword that takes no paper is not judged: its network is the reference, so it scores 1."
            if has_unchanged
            else ""
        )
        + rows.note,
        concatenate_charts(size | {"title": "Size", "width": 130}, *panels),
    )


def _build_score_panel(findings: StabilityTables, rows: _FigureRows, score: str) -> Spec:
    values = [
        {
            "row": label,
            "score": variant[score],
            "fill": BLUE if variant["scorable"] else "white",
            "tip": f"{format_variant_title(variant)}; {SCORE_NAMES[score]} {format_number(variant[score])}",
        }
        | findings.interpolate_band(score, variant["relative_size"])
        for label, variant in rows.variants.items()
    ]
    y = rows.encode_axis()
    x: Spec = {"scale": {"zero": False, "padding": 6, "nice": False}, "axis": {"tickCount": 3}}
    return layer_charts(
        build_chart(
            {"type": "bar", "color": BAND, "height": 11, "aria": False},
            values,
            y=y,
            x=encode_quantity("low", **x),
            x2={"field": "high"},
        ),
        build_chart(
            {"type": "rule", "color": INK, "strokeDash": [4, 3], "aria": False},
            [{"rerun": findings.compute_mean("rerun", score)}],
            x=encode_quantity("rerun"),
        ),
        build_chart(
            {"type": "point", "stroke": GREY, "strokeWidth": 1},
            values,
            y=y,
            x=encode_quantity("score"),
            fill=encode_category("fill", scale=None),
            description=encode_category("tip"),
        ),
        title="NMI and V-measure" if score == "nmi" else SCORE_NAMES[score],
        width=195,
    )
