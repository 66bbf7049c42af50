"""The growth of the field and its topics: sentences, a figure, and the data for the entries."""

from typing import Any

import numpy as np
import pyarrow.compute as pc

from citescope.common.formatting import truncate_title
from citescope.report.addresses import get_group_address
from citescope.report.blocks import Badge, Block, Column, Figure, Heading, Link, Paragraph, Table
from citescope.report.charts import BLUE, GREY, VERMILION, build_chart, encode_category, encode_quantity
from citescope.report.field.model import FieldMap
from citescope.schemas.profiles import (
    NO_TREND,
    PHRASE_TREND_FACTOR,
    PHRASE_TRENDS,
    TOPIC_TRENDS,
    TOPIC_YEARS,
    TREND_FACTOR,
)

MAX_TOPICS, MAX_YEARS = 60, 60
# The earliest papers up to this share are not drawn: a few stray dates would compress the rest of the axis.
MAX_EARLY_SHARE = 0.001
PLOT_WIDTH = 500
# A tooltip doubles the size of a mark in the SVG, and translucency multiplies it by ten in the PDF.
MAX_DESCRIBED_MARKS = 1000
_TREND_COLOURS = {"emerging": VERMILION, NO_TREND: GREY, "fading": BLUE}
_TREND_SIGNS = {"emerging": "↑ ", "fading": "↓ "}

Row = dict[str, Any]


def build_growth_data(field_map: FieldMap) -> Row | None:
    """Return the drawn years, each topic's papers in them, and the trends; None if there are no two years."""
    if not field_map.facts or field_map.facts.recent_from is None:
        return None
    rows = field_map.results.table(TOPIC_YEARS).filter(pc.field("year").is_valid())
    topics, years, papers = (rows[name].to_numpy() for name in ("topic", "year", "papers"))
    first_year, last_year = int(years.min()), int(years.max())
    counts = np.zeros((len(field_map.topic_labels), last_year - first_year + 1), np.int64)
    counts[topics, years - first_year] = papers
    cumulative = counts.sum(axis=0).cumsum()
    start = int(np.searchsorted(cumulative, MAX_EARLY_SHARE * cumulative[-1]))
    end = int(np.searchsorted(cumulative, (1 - MAX_EARLY_SHARE) * cumulative[-1])) + 1
    end = counts.shape[1] if counts.shape[1] - end < 5 else end
    start = max(0 if start < 10 else start, end - MAX_YEARS)
    return {
        "years": list(range(first_year + start, first_year + end)),
        "counts": counts[:, start:end].tolist(),
        "recentFrom": field_map.facts.recent_from,
        "trends": field_map.results.table(TOPIC_TRENDS).sort_by("topic").to_pylist(),
        "phrases": field_map.results.table(PHRASE_TRENDS).to_pylist(),
    }


def build_growth_blocks(field_map: FieldMap) -> list[Block]:
    growth = build_growth_data(field_map)
    if growth is None:
        return []
    totals, years = np.sum(growth["counts"], axis=0), growth["years"]
    recent_count = sum(row["recent_papers"] for row in growth["trends"])
    dated_count = recent_count + sum(row["earlier_papers"] for row in growth["trends"])
    return [
        Heading("Growth"),
        Paragraph(
            f"The map's papers run from {np.nanmin(field_map.member_years):.0f} to "
            f"{np.nanmax(field_map.member_years):.0f}, with a median year of "
            f"{np.nanmedian(field_map.member_years):.0f} and a peak of {totals.max():,} in {years[totals.argmax()]}. "
            f"The recent period, from {growth['recentFrom']} on, holds {recent_count / dated_count:.0%} of them. A "
            f"topic is emerging if its share of the recent papers is at least {TREND_FACTOR:g} times its share of the "
            "earlier ones, beyond chance, and fading if it is as much lower. A fading topic may still grow in numbers."
        ),
        _build_trend_table(field_map, growth),
        _build_growth_figure(field_map, growth),
        _build_phrase_table(growth),
    ]


def _build_trend_table(field_map: FieldMap, growth: Row) -> Table:
    reproducible = field_map.groups["topic"]["reproducible"].to_pylist()
    rising_phrases = [row for row in growth["phrases"] if row["trend"] == "emerging"]
    rows = [
        _format_trend(row)
        | {
            "link": Link(field_map.topic_labels[row["topic"]], get_group_address("topic", row["topic"])),
            "reproducible": Badge("yes", "good") if reproducible[row["topic"]] else Badge("no", "unsure"),
            "phrases": [phrase["phrase"] for phrase in rising_phrases if phrase["topic"] == row["topic"]] or None,
        }
        for row in sorted(growth["trends"], key=lambda row: -row["growth"])
        if row["trend"] != NO_TREND
    ]
    columns = [
        Column("link", "Topic"),
        *_list_trend_columns(growth),
        Column("reproducible", "Reproducible"),
        Column("phrases", "Rising phrases in it"),
    ]
    return Table("Emerging and fading topics", columns, rows)


def _build_phrase_table(growth: Row) -> Table:
    caption = (
        f"Title phrases whose share of the map's papers changes by a factor of at least "
        f"{PHRASE_TREND_FACTOR:g}, beyond chance. A topic's entry has its own."
    )
    rows = [_format_trend(row) for row in growth["phrases"] if row["topic"] is None]
    columns = [Column("phrase", "Phrase"), *_list_trend_columns(growth)]
    return Table("Emerging and fading phrases", columns, rows, caption)


def _format_trend(row: Row) -> Row:
    return row | {"trend": _TREND_SIGNS[row["trend"]] + row["trend"], "interval": f"{row['low']:.2f}–{row['high']:.2f}"}


def _list_trend_columns(growth: Row) -> list[Column]:
    return [
        Column("trend", "Trend", wraps=False),
        Column("earlier_papers", f"Before {growth['recentFrom']}", ",", "Papers"),
        Column("recent_papers", f"From {growth['recentFrom']}", ",", "Papers"),
        Column("growth", "Share ratio", ".2f", "Its share of the recent papers over its share of the earlier ones"),
        Column("interval", "Interval", help="Corrected for the number of tests", wraps=False),
        Column("trend_agreement", "Same trend in", ".0%", "Share of the keyword variants and reruns that agree"),
    ]


def _build_growth_figure(field_map: FieldMap, growth: Row) -> Figure:
    years, counts = growth["years"], np.array(growth["counts"])
    trends = sorted(growth["trends"][:MAX_TOPICS], key=lambda row: -row["growth"])
    reproducible = field_map.groups["topic"]["reproducible"].to_pylist()
    rows = [
        {
            "topic": f"{_TREND_SIGNS.get(row['trend'], '')}{truncate_title(field_map.topic_labels[topic], 62)}"
            f"{'' if reproducible[topic] else ' *'} ({topic})",
            "trend": row["trend"],
            "year": year,
            "papers": int(count),
        }
        for row in trends
        for topic in [row["topic"]]
        for year, count in zip(years, counts[topic], strict=True)
        if count
    ]
    scale = {"domain": [years[0] - 0.8, years[-1] + 0.8], "nice": False, "zero": False}
    axis = {"format": "d", "tickCount": min(8, len(years) - 1), "grid": False}
    totals = build_chart(
        {"type": "bar", "color": "#46525f", "width": min(24, 0.8 * PLOT_WIDTH / (len(years) + 1))},
        [{"year": year, "papers": int(total)} for year, total in zip(years, counts.sum(axis=0), strict=True)],
        x=encode_quantity("year", scale=scale, axis=axis),
        y=encode_quantity("papers", "All papers", axis={"tickCount": 3, "titleX": -44}),
    )
    legend = {"orient": "bottom", "symbolStrokeWidth": 0, "padding": 10}
    bubbles = build_chart(
        {"type": "circle", "opacity": 1, "aria": len(rows) <= MAX_DESCRIBED_MARKS},
        rows,
        x=encode_quantity("year", "Year", scale=scale, axis=axis),
        y=encode_category("topic", axis={"grid": True, "ticks": False, "domain": False, "labelPadding": 6}),
        size=encode_quantity(
            "papers", "Papers in the year", scale={"range": [0, 440]}, legend=legend | {"tickCount": 4, "format": ",d"}
        ),
        color=encode_category(
            "trend", "Trend", scale={"domain": [*_TREND_COLOURS], "range": [*_TREND_COLOURS.values()]}, legend=legend
        ),
    )
    hidden_count = len(field_map.members) - int(counts.sum())
    caption = (
        "Each row is a topic, with its number; those that gain the most share come first. "
        + ("" if all(reproducible[:MAX_TOPICS]) else "An asterisk marks a topic that is not reproducible. ")
        + "The last year may be incomplete."
        + (f" Only the {MAX_TOPICS} largest topics are drawn." if len(counts) > MAX_TOPICS else "")
        + (f" Undated papers and those of other years ({hidden_count:,}) are not drawn." if hidden_count else "")
    )
    panels = [totals | {"width": PLOT_WIDTH, "height": 80}, bubbles | {"width": PLOT_WIDTH, "height": {"step": 21}}]
    spec = {"vconcat": panels, "spacing": 10}
    return Figure("topic-years", "Topics over time", caption, spec)
