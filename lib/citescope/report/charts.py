"""Vega-Lite definitions as plain dictionaries, the shared theme, and their conversion to SVG and PDF.

    build_chart("line", rows, x=encode_quantity("step", "Step"), y=encode_quantity("nmi", "NMI"))
    layer_charts(build_chart({"type": "area", "color": BAND}, band_rows, ...), build_chart("point", rows, ...))

Whatever else Vega-Lite offers is a key of these dictionaries. Users' text belongs in the data, never in a field
name or an expression.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import orjson
import vl_convert

from citescope.common.formatting import replace_control_characters

Spec = dict[str, Any]

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
BLUE, VERMILION, GREEN, ORANGE, SKY, PURPLE = "#0072b2", "#d55e00", "#009e73", "#e69f00", "#56b4e9", "#cc79a7"
INK, GREY, BAND = "#1d2733", "#9aa3ad", "#dfe4e9"
PALETTE = [BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, INK, GREY]

# The greedy orders look the same in the study's figures and in the model's.
ORDERS = {"best_case": "Best case", "worst_case": "Worst case"}
ORDER_COLOURS = [BLUE, VERMILION]

# Liberation Sans, which the converter measures text with, has the same widths as the other two.
FONT = "Liberation Sans, Arial, Helvetica, sans-serif"

WIDTH = 760
"""The plot width that fills the page once axis labels are added; side-by-side panels share it."""

# Labels are shortened in Python: Vega would cut between the two halves of a rare character, and then fail.
_LABELS = {"labelFontSize": 12, "titleFontSize": 12, "labelColor": "#46525f", "titleColor": INK, "labelLimit": 0}
_THEME = {
    "font": FONT,
    "view": {"continuousWidth": WIDTH, "continuousHeight": 260, "step": 19, "stroke": None},
    "axis": {**_LABELS, "gridColor": "#edf0f3", "domainColor": GREY, "tickColor": GREY},
    "axisQuantitative": {"tickCount": 6},
    "legend": {**_LABELS, "orient": "top", "columnPadding": 16},
    "header": {**_LABELS, "labelFontWeight": "bold", "labelColor": INK},
    "title": {"fontSize": 13, "color": INK, "anchor": "start", "frame": "group"},
    "range": {"category": PALETTE, "ramp": {"scheme": "cividis"}, "heatmap": {"scheme": "cividis"}},
    "mark": {"color": BLUE},
    "point": {"filled": True, "size": 55, "opacity": 1},
    "rule": {"color": GREY},
    "text": {"color": INK, "fontSize": 11},
}
_DEFINED_ID = re.compile(
    r'(<(?:clipPath|linearGradient|radialGradient|pattern) id="|(?:clip-path|fill|stroke)="url\(#)'
)


def encode_quantity(field: str, title: str | None = None, **options: Any) -> Spec:
    """A numeric encoding; `options` are Vega-Lite's (`scale`, `axis`, `legend`, ...)."""
    return {"field": field, "type": "quantitative", "title": title, **options}


def encode_category(field: str, title: str | None = None, **options: Any) -> Spec:
    """A nominal encoding, in the order of the rows unless `sort` says otherwise."""
    return {"field": field, "type": "nominal", "title": title, "sort": None, **options}


def build_chart(mark: str | Spec, rows: Sequence[Mapping[str, Any]], **encoding: Any) -> Spec:
    """One kind of mark drawn for each row. Add a size or a title with `build_chart(...) | {"width": 300}`."""
    return {"mark": mark, "data": {"values": list(rows)}, "encoding": encoding}


def layer_charts(*charts: Spec, **properties: Any) -> Spec:
    """Charts on the same axes, the first at the back."""
    return {"layer": list(charts), **properties}


def concatenate_charts(*charts: Spec, **properties: Any) -> Spec:
    """Charts side by side."""
    return {"hconcat": list(charts), "spacing": 28, **properties}


def render_svg(spec: Mapping[str, Any], name: str) -> str:
    """Draw a chart. Its internal ids start with `name`, so that several can share a page."""
    definition = orjson.dumps(_sanitize_spec({"config": _THEME, **spec}), option=orjson.OPT_SERIALIZE_NUMPY)
    svg = vl_convert.vegalite_to_svg(definition.decode(), allowed_base_urls=[])
    return _DEFINED_ID.sub(rf"\g<1>{name}-", svg)


def render_pdf(svg: str) -> bytes:
    """Convert `svg` to a PDF whose text is selectable."""
    return vl_convert.svg_to_pdf(svg)


def _sanitize_spec(value: Any) -> Any:
    """Return `value` without control characters, on which the converter aborts the whole process."""
    if isinstance(value, str):
        return replace_control_characters(value)
    if isinstance(value, Mapping):
        return {key: _sanitize_spec(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_sanitize_spec(item) for item in value]
    return value
