"""The section on cores and bridges, and their lines in the communities' entries."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.formatting import truncate_title
from citescope.report.addresses import get_group_address
from citescope.report.blocks import (
    Block,
    Column,
    CommunityPapers,
    Figure,
    Link,
    Paragraph,
    Section,
    Table,
    make_verdict_badge,
)
from citescope.report.charts import BLUE, GREY, VERMILION, build_chart, encode_category, encode_quantity
from citescope.report.papers import make_paper_links
from citescope.schemas.roles import ROLES, TOP_ROLES, RoleFacts
from citescope.schemas.stability import COMMUNITIES

if TYPE_CHECKING:
    from citescope.storage.results import Results

Rows = list[dict[str, Any]]

ALSO_SHOWS = ("network", "stability")
_ROLES = ("core", "bridge")
_TITLE_LENGTH = 120
_NODES_PER_COMMUNITY, _MAX_COMMUNITIES, _SAMPLE_SIZE, _MAX_PLOTTED_RANK = 3, 1000, 1500, 100
_METHOD_DESCRIPTIONS = {
    "spectral": (
        "The core score is Wang, Di and Fan's index I, for {spectral_communities} communities, and a node is important "
        "when it is above average. An important node is a bridge when its w-score is close to the lowest possible, and "
        "otherwise a core. The bridge score is the w-score, negated and rescaled."
    ),
    "community": (
        "The core score is a node's squared entry in its own community's leading eigenvector, where 1 is average. The "
        "bridge score is its participation: the chance that two of its edges go to different communities. A node with "
        "high participation is a bridge, unless it has its community's top core score. "
        "Any other node with a core score above 1 is a core."
    ),
}


def build(results: Results) -> Section:
    facts, roles, top = (
        results.read_facts("roles", RoleFacts),
        results.table(ROLES),
        results.table(TOP_ROLES).to_pylist(),
    )
    top_by_community = {role: _select_top_by_community(roles, role) for role in _ROLES}
    ids = [
        row["paper_id"]
        for row in (*top, *top_by_community["core"], *top_by_community["bridge"])
        if row["paper_id"] is not None
    ]
    links = make_paper_links(results, ids, _TITLE_LENGTH)
    labels = results.table(COMMUNITIES).sort_by("community")["label"].to_pylist() if facts.follows_variants else []
    blocks: list[Block] = [
        *make_verdict_badge(results.summary("roles")),
        *(Paragraph(note, "warning") for note in facts.notes),
        Paragraph(_METHOD_DESCRIPTIONS[facts.method].format(spectral_communities=facts.spectral_communities)),
        _build_scatter_figure(roles, top),
        *(
            _build_top_table(role, role_rows, links, labels, facts)
            for role in _ROLES
            if (role_rows := [row for row in top if row["role"] == role])
        ),
    ]
    if facts.follows_variants:
        role_kept = {row["paper_id"]: row["role_kept"] for row in top if row["role_kept"] is not None}
        for role, rows in top_by_community.items():
            entries = [
                _make_community_entry(row, links[row["paper_id"]], role_kept.get(row["paper_id"])) for row in rows
            ]
            blocks.append(CommunityPapers(f"{role.capitalize()} papers", entries))
    else:
        blocks.append(_build_communities_table(roles, top_by_community))
        if facts.network == "citation":
            hint = "Run `citescope stability`, then `citescope roles`, to see whether the roles survive other keywords."
            blocks.append(Paragraph(hint, "note"))
    return Section("Cores and bridges", blocks)


def _select_top_by_community(roles: pa.Table, role: str) -> Rows:
    """Return the top-scoring nodes with `role` in each of the largest communities."""
    role_rows = roles.filter((pc.field("role") == role) & (pc.field("community") < _MAX_COMMUNITIES))
    role_rows = role_rows.sort_by(
        [("community", "ascending"), (f"{role}_score", "descending"), ("degree", "descending")]
    )
    community = role_rows["community"].to_numpy()
    return role_rows.filter(
        np.arange(len(role_rows)) - np.searchsorted(community, community) < _NODES_PER_COMMUNITY
    ).to_pylist()


def _make_community_entry(row: dict[str, Any], link: Link, role_kept: float | None) -> dict[str, Any]:
    note = None if role_kept is None else f"keeps this role in {role_kept:.0%} of variants"
    return {"community": row["community"], "title": link.text, "url": link.url, "note": note}


def _build_scatter_figure(roles: pa.Table, top: Rows) -> Figure:
    sample = roles.take(np.sort(np.random.default_rng(0).permutation(len(roles))[:_SAMPLE_SIZE])).to_pylist()
    plotted = {
        (row["paper_id"], row["author"]): row
        for row in [*sample, *(row for row in top if row["rank"] <= _MAX_PLOTTED_RANK)]
    }
    points = [
        {
            "core": row["core_score"],
            "bridge": row["bridge_score"],
            "role": row["role"],
            "tip": truncate_title(row["name"], 80),
        }
        for row in sorted(plotted.values(), key=lambda row: row["role"] != "member")
    ]
    role_scale = {"domain": [*_ROLES, "member"]}
    chart = build_chart(
        {"type": "point", "size": 28, "opacity": 0.7},
        points,
        x=encode_quantity("core", "Core score (square-root scale)", scale={"type": "sqrt"}),
        y=encode_quantity("bridge", "Bridge score"),
        color=encode_category("role", scale=role_scale | {"range": [BLUE, VERMILION, GREY]}),
        shape=encode_category("role", scale=role_scale | {"range": ["circle", "triangle-up", "square"]}),
        description=encode_category("tip"),
    )
    caption = (
        "Every node."
        if len(roles) <= _SAMPLE_SIZE
        else f"The top cores and bridges, and {_SAMPLE_SIZE:,} random nodes."
    )
    return Figure("scores", "Core score against bridge score", caption, chart | {"height": 320})


def _build_top_table(role: str, top: Rows, links: dict[str, Link], labels: list[str], facts: RoleFacts) -> Table:
    """With the stability study's `labels`, each community links to its entry; otherwise it is shown by number."""
    columns = [
        Column("rank", "Rank", ","),
        Column("link", "Paper" if facts.network == "citation" else "Author"),
        Column("community", "Community", None if labels else "d"),
        Column("degree", "Degree", ","),
        Column("core_score", "Core score", ".4f" if facts.method == "spectral" else ",.1f"),
        Column("bridge_score", "Bridge score", ".3f"),
    ]
    if facts.follows_variants:
        columns += [
            Column("role_kept", "Keeps its role", ".0%", "In the leave-one-out and alternative variants that have it."),
            Column("rerun_role_kept", "In reruns", ".0%", "The same share when only the seed changes."),
        ]
    rows: Rows = [
        row | {"link": links.get(row["paper_id"]) or truncate_title(row["name"], _TITLE_LENGTH)} for row in top
    ]
    for row in rows if labels else []:
        row["community"] = Link(labels[row["community"]], get_group_address("community", row["community"]))
    return Table(f"Top {role}s", columns, rows)


def _build_communities_table(roles: pa.Table, top_by_community: dict[str, Rows]) -> Table:
    sizes = np.bincount(roles["community"].to_numpy())[:_MAX_COMMUNITIES].tolist()
    names: dict[tuple[int, str], list[str]] = {}
    for row in (*top_by_community["core"], *top_by_community["bridge"]):
        names.setdefault((row["community"], row["role"]), []).append(truncate_title(row["name"], 70))
    rows = [
        {"community": community, "size": size, **{role: "; ".join(names.get((community, role), [])) for role in _ROLES}}
        for community, size in enumerate(sizes)
    ]
    columns = [Column("community", "Community", "d"), Column("size", "Size", ",")]
    return Table("The largest communities", [*columns, Column("core", "Cores"), Column("bridge", "Bridges")], rows)
