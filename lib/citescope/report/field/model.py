"""The stored tables of the reference's map, read once and arranged for the page and the figures."""

from __future__ import annotations

from collections import Counter
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.graph.layout import Discs, compute_paper_positions
from citescope.graph.rows import expand_ranges
from citescope.schemas.network import CANDIDATE_PAPERS, PAPERS
from citescope.schemas.profiles import TOPIC_TRENDS, ProfileFacts
from citescope.schemas.stability import COMMUNITIES, LINKS, RELIABILITY, TOPICS

if TYPE_CHECKING:
    from citescope.storage.results import Results

# Each topic's strongest links are drawn; all of them would hide the map.
LINKS_PER_TOPIC = 2
# Viridis, whose lightness rises steadily, so that the order survives grey print and colour blindness.
_YEAR_COLOURS = ["#440154", "#3b528b", "#21918c", "#5ec962", "#f0d21f"]
UNDATED_COLOUR = "#b9c5d1"


class ColourClass(NamedTuple):
    start: float  # the least value in the class
    name: str
    colour: str


class FieldMap:
    """Results stored by an earlier version lack the confidences and profiles; those attributes are null or None."""

    def __init__(self, results: Results) -> None:
        self.results = results
        self.facts = results.read_facts("stability", ProfileFacts) if results.has(TOPIC_TRENDS) else None
        self.groups = {
            "community": _add_missing_columns(results.table(COMMUNITIES), "confidence").sort_by("community"),
            "topic": _add_missing_columns(results.table(TOPICS), "confidence", "reproducible").sort_by("topic"),
        }
        self.topic_labels: list[str] = self.groups["topic"]["label"].to_pylist()
        self.links = results.table(LINKS, filters=[("level", "=", "topic")]).sort_by([("citations", "descending")])
        columns = ["node", "paper_id", "doi", "title", "year", "venue", "cited_by", "keywords", "component"]
        parts = [results.table(table, columns) for table in (PAPERS, CANDIDATE_PAPERS) if results.has(table)]
        # A row's index is its node. `component` is null for the papers that the reference does not select.
        self.papers = pa.concat_tables(parts).sort_by("node") if sum(map(len, parts[1:])) else parts[0]
        self.selected_count = len(self.papers) - self.papers["component"].null_count
        members = _add_missing_columns(results.table(RELIABILITY), "confidence")
        # The papers on the map, the most cited first.
        self.members = members.take(np.argsort(-self.papers["cited_by"].to_numpy()[members["node"]], kind="stable"))
        self.member_years = self.papers["year"].take(self.members["node"]).cast(pa.float64()).to_numpy()
        communities = self.members["community"].to_numpy()
        self.member_ranks = rank_within_groups(communities)
        discs = Discs(*(self.groups["community"][name].to_numpy() for name in Discs._fields))
        self.member_discs = compute_paper_positions(discs, communities, self.member_ranks)
        self.year_classes = _classify_years(self.member_years[~np.isnan(self.member_years)])

    def list_drawn_links(self) -> list[tuple[int, int, int]]:
        """Return (source, target, citations) for the links that are drawn, the strongest first."""
        link_counts: Counter[int] = Counter()
        drawn = []
        for link in self.links.to_pylist():
            ends = link["source"], link["target"]
            if min(link_counts[end] for end in ends) < LINKS_PER_TOPIC:
                drawn.append((*ends, link["citations"]))
            link_counts.update(ends)
        return drawn


def rank_within_groups(groups: np.ndarray) -> np.ndarray:
    """Return, for each entry of `groups`, the number of earlier entries with the same value."""
    sizes = np.bincount(groups)
    ranks = np.empty(len(groups), np.int64)
    ranks[np.argsort(groups, kind="stable")] = expand_ranges(np.zeros_like(sizes), sizes)
    return ranks


def _add_missing_columns(table: pa.Table, *names: str) -> pa.Table:
    for name in names:
        if name not in table.column_names:
            table = table.append_column(name, pa.nulls(len(table), pa.float64()))
    return table


def _classify_years(years: np.ndarray) -> list[ColourClass]:
    """Divide the years into up to five periods with about equally many papers."""
    if not len(years):
        return []
    quantiles = np.quantile(years, np.arange(len(_YEAR_COLOURS)) / len(_YEAR_COLOURS), method="lower")
    starts = np.unique(quantiles).astype(int).tolist()
    ends = [start - 1 for start in starts[1:]] + [int(years.max())]
    colours = np.linspace(0, len(_YEAR_COLOURS) - 1, len(starts)).round().astype(int)
    return [
        ColourClass(start, f"{start}–{end}" if end > start else str(start), _YEAR_COLOURS[colour])
        for start, end, colour in zip(starts, ends, colours, strict=True)
    ]
