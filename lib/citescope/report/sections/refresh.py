"""The history's section: a timeline of the snapshots, and how their papers flow between groups."""

from __future__ import annotations

from collections import Counter
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from citescope.common.formatting import format_count, format_list, truncate_text
from citescope.report.blocks import Badge, Block, Column, Figure, Link, Paragraph, Section, Table
from citescope.report.charts import (
    BLUE,
    GREY,
    PALETTE,
    WIDTH,
    Spec,
    build_chart,
    concatenate_charts,
    encode_category,
    encode_quantity,
    layer_charts,
)
from citescope.schemas.refresh import FLOWS, HISTORY, LINEAGES

if TYPE_CHECKING:
    from citescope.storage.results import Results

ALSO_SHOWS = ()
Row = dict[str, Any]
MAX_FLOW_SNAPSHOTS, MAX_FLOW_GROUPS = 6, 14
_OTHER_GROUPS = "to and from smaller ones"
_COLORS = PALETTE[:6]
_TONES: dict[str, Any] = {"born": "good", "died": "bad", "split": "unsure", "merged": "unsure"}


def build(results: Results) -> Section:
    history = results.table(HISTORY).to_pylist()
    blocks: list[Block] = [Paragraph(" ".join(results.summary("refresh")), "verdict")]
    blocks += [
        Paragraph(
            f"{row['snapshot']} was studied with other settings than {row['previous']}: "
            f"{format_list(row['changed_settings'])}.",
            "warning",
        )
        for row in history
        if row["changed_settings"]
    ]
    if len(history) == 1:
        return Section("Snapshots", [*blocks, _build_history_table(history)])
    caption = (
        "Left: the papers selected, and those in the largest component. Right: a search's agreement with one of the "
        "previous snapshot, on the papers in both. Reruns change only the seed, so only the gap below them "
        "is due to the literature."
    )
    blocks.append(Figure("timeline", "Timeline", caption, _build_timeline_chart(history)))
    snapshots = [row["snapshot"] for row in history[-MAX_FLOW_SNAPSHOTS:]]
    lineages, flows = (
        results.table(table, filters=[("snapshot", "in", snapshots)]).to_pylist() for table in (LINEAGES, FLOWS)
    )
    for level, plural in ("topic", "topics"), ("community", "communities"):
        diagram = _FlowDiagram(snapshots, [row for row in lineages if row["level"] == level and row["size"]])
        caption = (
            f"The largest {plural} in the last {format_count(len(snapshots), 'snapshot')}, under "
            "their lineage ids. A band is "
            "papers that went from one to the next, and the part of a bar that no band reaches is new papers."
        )
        spec = diagram.build_spec([row for row in flows if row["level"] == level and row["snapshot"] != snapshots[0]])
        blocks.append(Figure(f"{level}-flow", f"Flow of papers between {plural}", caption, spec))
    latest = [row for row in lineages if row["snapshot"] == snapshots[-1] and row["level"] == "community"]
    return Section("Snapshots", [*blocks, _build_history_table(history), _build_events_table(latest, snapshots[-1])])


def _build_timeline_chart(history: list[Row]) -> Spec:
    def build_panel(title: str, series: dict[str, str], **scale: Any) -> Spec:
        rows = [
            {"time": _format_timestamp(row["snapshot"]), "series": name, "value": row[column]}
            for column, name in series.items()
            for row in history
        ]
        ticks = [_format_timestamp(row["snapshot"]) for row in history[:: -(-len(history) // 6)]]
        axis = {"format": "%Y-%m-%d", "values": ticks, "labelAngle": -30, "labelOverlap": "greedy"}
        return build_chart(
            {"type": "line", "point": True},
            rows,
            x={
                "field": "time",
                "type": "temporal",
                "title": None,
                "scale": {"type": "utc", "padding": 12},
                "axis": axis,
            },
            y=encode_quantity("value", title, scale=scale),
            color=encode_category("series", scale={"domain": list(series.values()), "range": [BLUE, GREY]}),
        ) | {"width": WIDTH // 2 - 45, "height": 200}

    return concatenate_charts(
        build_panel("Papers", {"nodes": "Largest component", "papers": "Selected"}),
        build_panel(
            "NMI", {"nmi": "With the previous snapshot", "rerun_nmi": "With its own reruns"}, domainMax=1, zero=False
        ),
        resolve={"scale": {"color": "independent"}},
    )


def _format_timestamp(snapshot: str) -> str:
    clock = snapshot[11:17] or "000000"
    return f"{snapshot[:10]}T{clock[:2]}:{clock[2:4]}:{clock[4:]}Z"


class _FlowDiagram:
    """A Sankey diagram with a column per snapshot. Groups keep one order, so bands cross only where papers move."""

    def __init__(self, snapshots: list[str], groups: list[Row]) -> None:
        self._snapshots = snapshots
        max_sizes: dict[str, int] = {}
        for row in groups:
            max_sizes[row["lineage"]] = max(row["size"], max_sizes.get(row["lineage"], 0))
        self._order = [*sorted(max_sizes, key=lambda lineage: -max_sizes[lineage])[:MAX_FLOW_GROUPS], _OTHER_GROUPS]
        self._labels = {row["lineage"]: f"{truncate_text(row['label'], 34)} ({row['lineage']})" for row in groups}
        self._sizes: dict[str, Counter[str]] = {snapshot: Counter() for snapshot in snapshots}
        for row in groups:
            if row["lineage"] in self._order:
                self._sizes[row["snapshot"]][row["lineage"]] = row["size"]

    def build_spec(self, flows: list[Row]) -> Spec:
        flow_sizes = Counter[tuple[str, str, str]]()
        for row in flows:
            ends = self._get_bar_name(row["source"]), self._get_bar_name(row["target"])
            if row["source"] and row["target"] and ends != (_OTHER_GROUPS, _OTHER_GROUPS):
                flow_sizes[row["snapshot"], *ends] += row["papers"]
        # The small groups can hold most papers, so their bar shows only those exchanged with the large ones.
        for previous, snapshot in pairwise(self._snapshots):
            for column, end in (previous, 1), (snapshot, 2):
                exchanged = sum(
                    count for key, count in flow_sizes.items() if key[0] == snapshot and key[end] == _OTHER_GROUPS
                )
                self._sizes[column][_OTHER_GROUPS] = max(self._sizes[column][_OTHER_GROUPS], exchanged)
        tops = self._compute_bar_tops()
        bars = [
            {
                "x": column,
                "top": tops[snapshot, name],
                "middle": tops[snapshot, name] + size / 2,
                "bottom": tops[snapshot, name] + size,
                "color": self._get_color(name),
                "name": self._labels.get(name, name),
                "tip": f"{self._labels.get(name, name)}: {format_count(size, 'paper')} in {snapshot}",
            }
            for column, snapshot in enumerate(self._snapshots)
            for name, size in self._sizes[snapshot].items()
            if size
        ]
        last = len(self._snapshots) - 1
        x = encode_quantity("x", axis=None, scale={"domain": [0, last], "nice": False})
        y = encode_quantity("top", axis=None, scale={"reverse": True, "nice": False})
        fill, span = encode_category("color", scale=None, legend=None), {"x": x, "y": y, "y2": {"field": "bottom"}}
        band = {"type": "area", "interpolate": "monotone", "opacity": 0.4, "orient": "vertical"}
        dates = [{"x": column, "name": snapshot} for column, snapshot in enumerate(self._snapshots)]
        return layer_charts(
            build_chart(band, self._build_bands(flow_sizes, tops), **span, fill=fill, detail=encode_category("band")),
            build_chart(
                {"type": "rule", "strokeWidth": 10}, bars, **span, stroke=fill, description=encode_category("tip")
            ),
            build_chart(
                {"type": "text", "align": "left", "dx": 10},
                list({bar["name"]: bar for bar in bars}.values()),
                x=x,
                y=y | {"field": "middle"},
                text=encode_category("name"),
            ),
            build_chart({"type": "text", "y": -12, "fontWeight": "bold"}, dates, x=x, text=encode_category("name")),
            width=WIDTH - 280,
            height=480,
        )

    def _get_bar_name(self, lineage: str | None) -> str:
        return lineage if lineage and lineage in self._order else _OTHER_GROUPS

    def _get_color(self, name: str) -> str:
        return GREY if name == _OTHER_GROUPS else _COLORS[self._order.index(name) % len(_COLORS)]

    def _compute_bar_tops(self) -> dict[tuple[str, str], float]:
        """Return the top of each bar. Each group has one row, whose height is the group's maximum size."""
        heights = {name: max(sizes[name] for sizes in self._sizes.values()) for name in self._order}
        gap, top, tops = sum(heights.values()) / 30, 0.0, {}
        for name, height in heights.items():
            for snapshot, sizes in self._sizes.items():
                tops[snapshot, name] = top + (height - sizes[name]) / 2
            top += height + gap
        return tops

    def _build_bands(self, flow_sizes: Counter[tuple[str, str, str]], tops: dict[tuple[str, str], float]) -> list[Row]:
        outgoing_tops, incoming_tops = dict(tops), dict(tops)
        rows: list[Row] = []
        for key in sorted(flow_sizes, key=lambda key: [self._order.index(name) for name in key[1:]]):
            snapshot, source, target = key
            column = self._snapshots.index(snapshot) - 1
            start, end = outgoing_tops[self._snapshots[column], source], incoming_tops[snapshot, target]
            outgoing_tops[self._snapshots[column], source] += flow_sizes[key]
            incoming_tops[snapshot, target] += flow_sizes[key]
            band = {"band": len(rows), "color": self._get_color(source)}
            for offset, top in (0, start), (0.1, start), (0.9, end), (1, end):
                rows.append(band | {"x": column + offset, "top": top, "bottom": top + flow_sizes[key]})
        return rows


def _build_history_table(history: list[Row]) -> Table:
    columns = [
        Column("link", "Snapshot", wraps=False),
        *(Column(name, name.capitalize(), ",") for name in ("papers", "added", "removed", "communities")),
        Column("nmi", "NMI", ".3f", "With the previous snapshot, on the papers in both."),
        Column("rerun_nmi", "Rerun NMI", ".3f", "The agreement between maps of the same network with other seeds."),
        *(Column(name, name.capitalize(), ",") for name in ("born", "grew", "died")),
        Column("regrouped", "Split or merged", ",", "The previous snapshot's communities, in one search."),
        Column("rerun_regrouped", "By a rerun", ",.0f", "How many of them another seed alone splits or merges."),
    ]
    rows = [row | {"link": Link(row["snapshot"], f"snapshots/{row['snapshot']}/report.html")} for row in history]
    return Table("History", columns, rows[::-1], "Each snapshot's own report and tables are under snapshots/.")


def _build_events_table(groups: list[Row], snapshot: str) -> Table:
    changed = [row for row in groups if row["event"] != "unchanged"]
    changed.sort(key=lambda row: (row["event"] not in _TONES, -max(row["size"], row["previous_size"])))
    columns = [
        Column("lineage", "Lineage"),
        Column("label", "Community"),
        Column("badge", "Event"),
        Column("previous_size", "Before", ","),
        Column("size", "Now", ","),
        Column("related", "From or into", help="What a new community split from, or what took most of one that ended."),
    ]
    rows = [row | {"badge": Badge(row["event"], _TONES.get(row["event"], "muted"))} for row in changed]
    caption = "The search's own noise also splits and merges communities, above all small ones."
    return Table(f"What changed in {snapshot}", columns, rows, caption)
