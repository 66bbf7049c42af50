"""The part of the stability section that describes the field: the map, its topics, their growth, works and leaders."""

from __future__ import annotations

from typing import TYPE_CHECKING

from citescope.common.formatting import format_count
from citescope.report.blocks import Block, Definitions, Heading, Paragraph, Widget
from citescope.report.field.explorer import KeywordEntries, build_explorer_data
from citescope.report.field.growth import build_growth_blocks
from citescope.report.field.map_figure import build_map_figure
from citescope.report.field.model import FieldMap
from citescope.report.field.names import format_names_file
from citescope.report.field.rankings import build_ranking_blocks

if TYPE_CHECKING:
    from citescope.storage.results import Results

_DEFINITIONS = {
    "Confidence": "The mean Jaccard overlap of a paper's community or topic on the map with the one that each "
    "independent search gives it, from 0 to 1. A group has the mean of its papers, and is reproducible from 0.5.",
    "Robustness": "How much of a topic or community is found again when one keyword is left out or another list is "
    "used: the mean Jaccard overlap with its best match, from 0 to 1.",
}


def build_field_blocks(results: Results, keyword_entries: KeywordEntries) -> list[Block]:
    """`keyword_entries` gives the facts of each keyword's entry, as pairs of a heading and lines."""
    field_map = FieldMap(results)
    data = build_explorer_data(field_map, keyword_entries)
    community_count, listed_count = len(field_map.groups["community"]), len(data["levels"]["community"]["size"])
    omissions = []
    if listed_count < community_count:
        omissions.append(
            f"The page lists the {listed_count:,} largest of {community_count:,} communities; "
            "the stored table `communities` has them all."
        )
    if len(data["papers"]["title"]) < field_map.selected_count:
        omissions.append(
            f"The page lists {len(data['papers']['title']):,} of the {field_map.selected_count:,} selected papers: the "
            "most cited of each community and keyword. `citescope export` writes them all, with their communities."
        )
    off_map_count = field_map.selected_count - len(field_map.members)
    return [
        Heading("The map"),
        Widget("explorer", data),
        build_map_figure(field_map),
        Heading("Topics"),
        Paragraph(
            f"The {format_count(len(field_map.members), 'paper')} on the map form "
            f"{format_count(community_count, 'community', 'communities')} in "
            f"{format_count(len(field_map.groups['topic']), 'topic')}. Click a topic for its profile: growth, key "
            "papers, classics and leading authors, venues, countries and institutions."
        ),
        Definitions(_DEFINITIONS),
        Widget("topics", {"names_file": format_names_file(field_map)}),
        *build_growth_blocks(field_map),
        *build_ranking_blocks(field_map),
        Heading("Communities and papers"),
        Paragraph(
            "Search for a title or a DOI to find a paper, its community and its topic."
            + (f" Selected papers that are not on the map ({off_map_count:,}) have neither." if off_map_count else "")
        ),
        *(Paragraph(text, "note") for text in omissions),
        Widget("papers"),
    ]
