"""The reference's map as an SVG drawing for print; the page also shows an interactive one."""

import itertools
import textwrap
from typing import Any

import numpy as np

from citescope.common.formatting import replace_control_characters, truncate_title
from citescope.graph.layout import Discs
from citescope.report.blocks import Figure
from citescope.report.charts import FONT
from citescope.report.field.model import UNDATED_COLOUR, ColourClass, FieldMap
from citescope.report.labels import LabelGrid, measure_text
from citescope.report.templating import TEMPLATES

# In pixels. At the 180 mm of a journal page, the labels are 6 points high.
WIDTH, MAX_HEIGHT, MARGIN, FONT_SIZE, LINE_HEIGHT = 1000, 900, 44, 12, 13
# A larger map has a disc for each of its largest communities instead of a dot for each paper.
MAX_DOTS, MAX_COMMUNITIES = 20_000, 3_000
LINE_LENGTH, MAX_LINES = 24, 3
MAX_LINK_WIDTH, MAX_LEGEND_RADIUS = 9, 30
# Candidate directions of a label from its disc, in order of preference: above, below, right, left.
_DIRECTIONS = [(0, -1), (0, 1), (1, 0), (-1, 0)]

Row = dict[str, Any]


def build_map_figure(field_map: FieldMap) -> Figure:
    topics, communities = (
        Discs(*(field_map.groups[level][name].to_numpy() for name in Discs._fields)) for level in ("topic", "community")
    )
    left, top = (topics.x - topics.radius).min(), (topics.y - topics.radius).min()
    spans = (topics.x + topics.radius).max() - left, (topics.y + topics.radius).max() - top
    scale = min((WIDTH - 2 * MARGIN) / spans[0], (MAX_HEIGHT - 2 * MARGIN) / spans[1])
    height = round(scale * spans[1] + 2 * MARGIN)

    def to_pixels(discs: Discs) -> Discs:
        x, y = (discs.x - left - spans[0] / 2) * scale + WIDTH / 2, (discs.y - top) * scale + MARGIN
        return Discs(x.round(1), y.round(1), (discs.radius * scale).round(2))

    topics, communities, papers = map(to_pixels, (topics, communities, field_map.member_discs))
    has_dots = len(papers.x) <= MAX_DOTS
    colours = _get_year_colours(field_map, field_map.member_years)
    community_colours = _get_year_colours(field_map, field_map.groups["community"]["median_year"].to_numpy())
    labels, key = _place_labels(field_map.topic_labels, topics, height)
    is_doubtful = [flag is False for flag in field_map.groups["topic"]["reproducible"].to_pylist()]
    links = field_map.list_drawn_links()
    link_scale = MAX_LINK_WIDTH / links[0][2] if links else 0
    undated = [ColourClass(0, "undated", UNDATED_COLOUR)] if UNDATED_COLOUR in colours else []
    svg = TEMPLATES.get_template("map_figure.html").render(
        width=WIDTH,
        height=height,
        font=FONT,
        font_size=FONT_SIZE,
        line_height=LINE_HEIGHT,
        topics=list(zip(*topics, is_doubtful, strict=True)),
        communities=list(zip(*(column[:MAX_COMMUNITIES] for column in (*communities, community_colours)), strict=True)),
        links=[(_format_link_path(topics, source, target), link_scale * count) for source, target, count in links],
        link_legend=[(count, link_scale * count) for count in _list_round_numbers(links[0][2] if links else 0)],
        # A segment with round caps is the shortest way to write a dot.
        dots={
            colour: "".join(f"M{x:g} {y:g}h.01" for x, y in np.column_stack(papers[:2])[colours == colour].tolist())
            for colour in (np.unique(colours).tolist() if has_dots else [])
        },
        dot_width=2 * papers.radius.mean(),
        size_legend=_list_legend_discs(topics.radius[0], field_map.groups["topic"]["size"][0].as_py()),
        colour_legend=[*field_map.year_classes, *undated],
        has_doubtful_topics=any(is_doubtful),
        labels=labels,
        key=key,
    )
    contents = "a dot for each paper" if has_dots else f"up to {MAX_COMMUNITIES:,} communities"
    return Figure("map", "The map", f"The map for print, with {contents}:", svg, inline=False)


def _get_year_colours(field_map: FieldMap, years: np.ndarray) -> np.ndarray:
    classes = field_map.year_classes
    indices = np.searchsorted([colour_class.start for colour_class in classes], years, side="right")
    return np.array([UNDATED_COLOUR, *(colour_class.colour for colour_class in classes)])[indices * ~np.isnan(years)]


def _format_link_path(topics: Discs, source: int, target: int) -> str:
    """Return a slight curve, so that links along one line stay distinct."""
    start, end = (complex(topics.x[topic], topics.y[topic]) for topic in (source, target))
    control = (start + end) / 2 + 0.12j * (end - start)
    return "M{} Q{} {}".format(*(f"{point.real:.1f} {point.imag:.1f}" for point in (start, control, end)))


def _list_round_numbers(maximum: float) -> list[int]:
    """Return up to two legend values: the largest of 1, 2, 5, 10, ... within `maximum`, and a fifth of it or so."""
    numbers = [step * 10**power for power in range(9) for step in (1, 2, 5) if step * 10**power <= maximum]
    return numbers[::-2][:2][::-1]


def _list_legend_discs(radius: float, paper_count: int) -> list[tuple[int, float]]:
    """Return (papers, radius) pairs on the scale of a topic with this `radius` and `paper_count`."""
    maximum = paper_count * min(1, (MAX_LEGEND_RADIUS / radius) ** 2)
    return [(count, radius * np.sqrt(count / paper_count)) for count in _list_round_numbers(maximum)]


def _place_labels(names: list[str], topics: Discs, height: int) -> tuple[list[Row], list[str]]:
    """Return the labels that fit, and the lines of a key for the topics that get only their number or nothing.

    A label must not cover another topic's disc, since it would seem to name that one.
    """
    grid, labels, key = LabelGrid(WIDTH, height), [], []
    centres = np.column_stack([topics.x, topics.y])
    for topic, name in enumerate(map(replace_control_characters, names)):
        number = [str(topic)]
        options = [*itertools.product(_DIRECTIONS, _wrap_label(name)), ((0, 0), number)]
        for direction, lines in options:
            size = np.array([max(measure_text(line, FONT_SIZE) for line in lines) + 6, LINE_HEIGHT * len(lines) + 2])
            centre = centres[topic] + np.multiply(direction, topics.radius[topic] + 1 + size / 2)
            centre[0] = centre[0].clip(size[0] / 2, WIDTH - size[0] / 2)
            gaps = np.hypot(*np.maximum(np.abs(centre - centres) - size / 2, 0).T)
            is_clear = lines is number or np.delete(gaps >= topics.radius, topic).all()
            if is_clear and grid.place_box(centre[None], size) is not None:
                labels.append({"centre": centre.round(1), "size": size.round(1), "lines": lines})
                break
        if lines is number:
            key.append(f"{topic}: {truncate_title(name, 70)}")
    return labels, key


def _wrap_label(name: str) -> list[list[str]]:
    """Return ways to write a label, the fullest first: its first two phrases if they are short, then its first."""
    phrases = [name] if name.startswith("“") else name.split(", ")
    first = textwrap.wrap(phrases[0], LINE_LENGTH, max_lines=MAX_LINES, placeholder="…") or ["…"]
    if len(phrases) == 1:
        return [first]
    both = [*textwrap.wrap(f"{phrases[0]},", LINE_LENGTH + 6), *textwrap.wrap(phrases[1], LINE_LENGTH + 6)]
    return [both, first] if len(both) <= 2 else [first]
