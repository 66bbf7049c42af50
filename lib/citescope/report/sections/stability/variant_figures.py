"""The figures that set variants against each other and against the controls."""

from citescope.common.formatting import format_list, truncate_text
from citescope.report.blocks import Figure
from citescope.report.charts import (
    BAND,
    BLUE,
    GREEN,
    GREY,
    INK,
    ORDER_COLOURS,
    ORDERS,
    SKY,
    VERMILION,
    Spec,
    build_chart,
    concatenate_charts,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.report.labels import spread_labels
from citescope.report.sections.stability.findings import SCORE_NAMES, Row, StabilityTables, format_scores
from citescope.report.variants import format_variant_title
from citescope.schemas.stability import SCORES

_PANEL = {"width": 430, "height": 270}
_UNANCHORED_SCALE = {"zero": False, "nice": False, "padding": 10}
_TOO_SMALL = "Too small to score"
_STYLES = {
    "leave_one_out": ("One keyword left out", BLUE, "circle"),
    "alternative": ("Alternative", GREEN, "square"),
    "random_removal": ("Random removal or rerun", GREY, "cross"),
    "rerun": ("Random removal or rerun", GREY, "cross"),
    "best_case": (ORDERS["best_case"], BLUE, "circle"),
    "worst_case": (ORDERS["worst_case"], VERMILION, "triangle-down"),
}
_MEASURES = {
    "nodes": "size",
    "mean_degree": "mean degree",
    "mean_in_degree": "in-degree",
    "mean_out_degree": "out-degree",
    "clustering": "clustering",
    "mean_neighbor_degree": "neighbour degree",
}


def _encode_marks(variants: list[Row]) -> tuple[list[Row], Spec]:
    """Return a row for each variant, and the colour and shape encodings of their experiments."""
    styles = [_STYLES[row["experiment"]] if row["scorable"] else (_TOO_SMALL, "#c3cad2", "diamond") for row in variants]
    rows = [
        {key: variant[key] for key in ("nmi", "ami", "relative_size")}
        | {
            "kind": style[0],
            "tip": f"{format_variant_title(variant)}; {variant['nodes']:,} papers; {format_scores(variant)}",
        }
        for variant, style in zip(variants, styles, strict=True)
    ]
    names, colours, shapes = zip(
        *sorted(set(styles), key=lambda style: (style[0] == _TOO_SMALL, style[0])), strict=True
    )
    return rows, {
        "color": encode_category("kind", scale={"domain": names, "range": colours}),
        "shape": encode_category("kind", scale={"domain": names, "range": shapes}),
        "description": encode_category("tip"),
    }


def build_control_figure(findings: StabilityTables) -> Figure:
    # Controls far smaller than the smallest variant are not drawn.
    tested = findings.list_variants("leave_one_out", "alternative")
    smallest = min((variant["relative_size"] for variant in tested), default=0)
    start = max(
        (row["relative_size"] for row in findings.get_band("nmi") if row["relative_size"] < smallest), default=0
    )
    controls = [row for row in findings.list_variants("random_removal", "rerun") if row["relative_size"] > 0.97 * start]
    rows, marks = _encode_marks(controls + tested)
    x = encode_quantity(
        "relative_size", "Size, relative to the reference", scale=_UNANCHORED_SCALE, axis={"format": "%"}
    )

    def build_panel(score: str) -> Spec:
        y: Spec = {"title": SCORE_NAMES[score], "scale": _UNANCHORED_SCALE}
        band = [row for row in findings.get_band(score) if row["relative_size"] >= start]
        return layer_charts(
            build_chart(
                {"type": "area", "color": BAND, "aria": False},
                band,
                x=x,
                y=encode_quantity("low", **y),
                y2={"field": "high"},
            ),
            build_chart(
                {"type": "line", "color": GREY, "strokeWidth": 1, "aria": False},
                band,
                x=x,
                y=encode_quantity("mean", **y),
            ),
            build_chart(
                {"type": "point", "size": 45, "opacity": 0.85}, rows, x=x, y=encode_quantity(score, **y), **marks
            ),
            **_PANEL,
        )

    return Figure(
        "controls",
        "Scores against those of random removals",
        f"The band is where {findings.confidence} of random removals of that size are expected; it ends, at "
        "100%, in the reruns of the unchanged network. A keyword below it disturbs the map more than chance. One above "
        "it may still take a whole topic away: a score on shared papers cannot see what has gone.",
        concatenate_charts(build_panel("nmi"), build_panel("ami")),
    )


def build_order_figure(findings: StabilityTables) -> Figure:
    variants = findings.list_variants(*ORDERS)
    rows, marks = _encode_marks(variants)
    for row, variant in zip(rows, variants, strict=True):
        row |= {"step": variant["step"], "order": variant["experiment"], "scorable": variant["scorable"]}
        row |= findings.interpolate_band("nmi", variant["relative_size"])
    last = max(row["step"] for row in rows)
    x = encode_quantity(
        "step", "Keywords dropped", scale=_UNANCHORED_SCALE, axis={"tickCount": min(last, 8), "format": "d"}
    )
    by_order = encode_category("order", scale={"domain": list(ORDERS), "range": ORDER_COLOURS}, legend=None)

    def build_panel(y: Spec, line_rows: list[Row], *background: Spec) -> Spec:
        line = build_chart({"type": "line", "strokeWidth": 1.5, "aria": False}, line_rows, x=x, y=y, stroke=by_order)
        return layer_charts(
            *background, line, build_chart({"type": "point", "size": 40}, rows, x=x, y=y, **marks), **_PANEL
        )

    scorable = [row for row in rows if row["scorable"]]
    band = build_chart(
        {"type": "area", "opacity": 0.16, "aria": False},
        scorable,
        x=x,
        y=encode_quantity("low", "NMI"),
        y2={"field": "high"},
        fill=by_order,
    )
    return Figure(
        "greedy-orders",
        "Dropping keywords one after another",
        "The best case always drops the keyword that leaves the largest network, and the worst case the one that "
        f"leaves the smallest. Each order's band is where {findings.confidence} of random removals of the same sizes "
        "are expected, as far as those go.",
        concatenate_charts(
            build_panel(encode_quantity("nmi", "NMI", scale=_UNANCHORED_SCALE), scorable, band),
            build_panel(
                encode_quantity("relative_size", "Size, relative to the reference", axis={"format": "%"}), rows
            ),
        ),
    )


def build_spread_figure(findings: StabilityTables) -> Figure:
    names = {score: SCORE_NAMES[score] for score in SCORES} | {"relative_size": "Relative size"}
    rows = [
        {"measure": name, "sd": findings.facts.spreads[key], "colour": SKY if key == "relative_size" else BLUE}
        for key, name in names.items()
    ]
    position = {
        "y": encode_category("measure", axis={"ticks": False, "labelPadding": 6}),
        "x": encode_quantity("sd", "Standard deviation"),
    }
    return Figure(
        "spreads",
        "How much each measure varies",
        "Over the networks with one keyword left out that differ from the reference and are large enough to score.",
        layer_charts(
            build_chart({"type": "bar", "height": 13}, rows, **position, color=encode_category("colour", scale=None)),
            build_chart(
                {"type": "text", "align": "left", "dx": 5}, rows, **position, text=encode_quantity("sd", format=".3f")
            ),
            width=560,
        ),
    )


def build_pca_figure(findings: StabilityTables) -> Figure:
    width, height = 860, 320
    variants = [row for row in (findings.reference, *findings.left_out) if None not in (row["pc1"], row["pc2"])]
    rows = [
        {
            "x": variant["pc1"],
            "y": variant["pc2"],
            "label": truncate_text(variant["dropped"][0], 36) if variant["dropped"] else "Reference",
            "colour": VERMILION if not variant["dropped"] else BLUE if variant["scorable"] else GREY,
            "shape": "circle" if variant["dropped"] else "diamond",
            "tip": f"{format_variant_title(variant)}; {variant['nodes']:,} papers; "
            f"mean degree {variant['mean_degree']:.2f}; clustering {variant['clustering']:.3f}; "
            f"neighbour degree {variant['mean_neighbor_degree']:.2f}",
        }
        for variant in variants
    ]
    labels, domains = spread_labels(rows, width, height)
    pca = findings.facts.pca
    x, y = (
        encode_quantity(axis, f"Component {index + 1} ({pca.variance[index]:.0%} of the variance)", scale=scale)
        for index, (axis, scale) in enumerate(domains.items())
    )
    return Figure(
        "pca",
        "The shape of the network with each keyword left out",
        "Principal components of the standardised size, mean degrees, clustering and mean neighbour degree. "
        f"The first {_describe_component(pca.loadings, 0)}; the second {_describe_component(pca.loadings, 1)}. "
        "A keyword far from the reference, the diamond, changes the network's structure the most.",
        layer_charts(
            build_chart(
                {"type": "point", "size": 70, "stroke": "white", "strokeWidth": 0.5},
                rows[::-1],
                x=x,
                y=y,
                color=encode_category("colour", scale=None),
                shape=encode_category("shape", scale=None),
                description=encode_category("tip"),
            ),
            build_chart({"type": "text", "color": INK, "aria": False}, labels, x=x, y=y, text=encode_category("label")),
            width=width,
            height=height,
        ),
    )


def _describe_component(loadings: dict[str, list[float]], component: int) -> str:
    """Name the measures with the largest loadings, except in- and out-degree, which equal half the mean degree."""
    weights = {
        name: pair[component] for name, pair in loadings.items() if not name.endswith(("in_degree", "out_degree"))
    }
    threshold = max(map(abs, weights.values())) / 2
    parts = [
        f"{verb} with {format_list(names)}"
        for verb, sign in (("rises", 1), ("falls", -1))
        if (names := [_MEASURES[name] for name, weight in weights.items() if sign * weight > threshold])
    ]
    return ", and ".join(parts) or "does not vary"
