"""The data behind the interactive map, its tables and its entries, within a size that opens quickly."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.formatting import format_count, truncate_title
from citescope.graph.community.overlap import GONE_ABOVE, THINNED_ABOVE
from citescope.report.charts import ORDERS
from citescope.report.field.growth import build_growth_data
from citescope.report.field.model import UNDATED_COLOUR, FieldMap, rank_within_groups
from citescope.report.field.rankings import build_profile_data
from citescope.report.papers import get_paper_urls
from citescope.report.templating import pack_json
from citescope.report.variants import format_variant_title
from citescope.schemas.keywords import KEYWORD_SAMPLES, NEAR_MISSES
from citescope.schemas.profiles import GROUP_FLOWS, KEY_PAPERS
from citescope.schemas.stability import FATES, VARIANTS

MAX_PAPERS, MAX_COMMUNITIES, MAX_FATES, MAX_FLOWS = 35_000, 30_000, 3_000_000, 60_000
# Fewer papers are listed, down to MIN_PAPERS, if the packed data would exceed this size. The figures need the rest.
MAX_DATA_BYTES, MIN_PAPERS = 7_000_000, 10_000
PAPERS_PER_KEYWORD = 30
MAX_TITLE_LENGTH = 400

KeywordEntries = Mapping[str, Sequence[tuple[str, Sequence[str]]]]
Row = dict[str, Any]

_EXPERIMENTS = {"leave_one_out": "One keyword left out", "alternative": "Other lists", **ORDERS, "rerun": "Reruns"}
_DECIMALS = dict.fromkeys(("x", "y", "radius"), 5) | dict.fromkeys(
    ("median_year", "top_keyword_share", "dependence", "confidence", "robustness", "rerun_robustness"), 2
)


def build_explorer_data(field_map: FieldMap, keyword_entries: KeywordEntries) -> dict[str, Any]:
    """Return the JSON value that assets/explorer.js reads. Tables are stored by column, which compresses better."""
    results, keywords = field_map.results, pa.array(list(keyword_entries), pa.string())
    variants = _list_mapped_variants(results.table(VARIANTS).to_pylist())
    names = pa.array([variant["variant"] for variant in variants], pa.string())
    community_limit = min(MAX_COMMUNITIES, MAX_FATES // max(1, len(variants)))
    groups = field_map.groups | {"community": field_map.groups["community"].slice(0, community_limit)}
    levels = {level: _encode_groups(table, keywords) for level, table in groups.items()}
    levels["topic"]["reproducible"] = groups["topic"]["reproducible"].to_pylist()
    fates = {level: _encode_fates(field_map, names, level, table["size"].to_numpy()) for level, table in groups.items()}
    papers, keyword_counts = _encode_papers(field_map, keywords, MAX_PAPERS)
    data = {
        "thresholds": {"thinned": THINNED_ABOVE, "gone": GONE_ABOVE},
        "yearClasses": [colour_class._asdict() for colour_class in field_map.year_classes],
        "undatedColour": UNDATED_COLOUR,
        "levels": levels,
        "drawnLinks": field_map.list_drawn_links(),
        "links": field_map.links.drop_columns("level").to_pydict(),
        "papers": papers,
        "paperRadius": field_map.member_discs.radius.mean(),
        "variants": [
            _describe_variant(variant, len(field_map.members)) | {level: fates[level][index] for level in fates}
            for index, variant in enumerate(variants)
        ],
        "flows": {level: _encode_flows(field_map, names, level, len(table)) for level, table in groups.items()},
        "keywords": _describe_keywords(field_map, keyword_entries, keyword_counts),
        "growth": build_growth_data(field_map),
        "profiles": build_profile_data(field_map),
    }
    listed_count = len(papers["title"])
    if listed_count > MIN_PAPERS and (excess := len(pack_json(data)) - MAX_DATA_BYTES) > 0:
        limit = int(listed_count * (1 - excess / len(pack_json(papers))))
        papers, _ = _encode_papers(field_map, keywords, max(MIN_PAPERS, limit))
    return data | {"papers": papers, "isComplete": len(papers["title"]) == field_map.selected_count}


def _list_mapped_variants(variants: list[Row]) -> list[Row]:
    """Return the variants that have fates, by experiment. The keyword that takes the most papers comes first."""
    return [
        variant
        for experiment in _EXPERIMENTS
        for variant in sorted(variants, key=lambda row: row["nodes" if experiment == "leave_one_out" else "step"])
        if variant["experiment"] == experiment
    ]


def _describe_variant(variant: Row, paper_count: int) -> Row:
    title, added_count = format_variant_title(variant), variant["nodes"] - variant["shared"]
    additions = f", and it adds {format_count(added_count, 'paper')}" if added_count else ""
    scores = f"NMI {variant['nmi']:.3f}, AMI {variant['ami']:.3f}" if variant["scorable"] else "too small to score"
    return {
        "name": variant["variant"],
        "title": title,
        "group": _EXPERIMENTS[variant["experiment"]],
        "experiment": variant["experiment"],
        "summary": f"{title}: {variant['shared']:,} of the reference's {paper_count:,} papers remain{additions}; "
        f"{scores}.",
    }


def _describe_keywords(field_map: FieldMap, entries: KeywordEntries, paper_counts: list[int]) -> list[Row]:
    keywords: dict[str, Row] = {
        name: {"name": name, "paperCount": paper_count, "facts": facts, "samples": [], "nearMisses": []}
        for (name, facts), paper_count in zip(entries.items(), paper_counts, strict=True)
    }
    samples = field_map.results.table(KEYWORD_SAMPLES)
    for row, url in zip(samples.to_pylist(), get_paper_urls(samples, field_map.results), strict=True):
        if row["keyword"] in keywords:
            title = truncate_title(row["title"] or row["paper_id"], MAX_TITLE_LENGTH)
            excerpt, start, end = row["excerpt"] or "", row.get("match_start") or 0, row.get("match_end") or 0
            parts = [excerpt[:start], excerpt[start:end], excerpt[end:]]
            sample = {"excerpt": parts, "title": title, "url": url, "isOnMap": row["in_network"]}
            keywords[row["keyword"]]["samples"].append(sample)
    for row in field_map.results.table(NEAR_MISSES).to_pylist():
        if row["keyword"] in keywords:
            keywords[row["keyword"]]["nearMisses"].append(row)
    return list(keywords.values())


def _encode_groups(groups: pa.Table, keywords: pa.Array) -> dict[str, Any]:
    return (
        groups.select(["label", "size", "topic"]).to_pydict()
        | {name: pc.index_in(groups[name], keywords).to_pylist() for name in ("top_keyword", "depends_on")}
        | {name: groups[name].to_numpy().round(decimals) for name, decimals in _DECIMALS.items()}
    )


def _encode_fates(field_map: FieldMap, variants: pa.Array, level: str, sizes: np.ndarray) -> list[Row]:
    """Return, for each variant, the first letter of each group's fate and the papers that each group loses."""
    filters = [("level", "=", level), ("group", "<", len(sizes))]
    rows = field_map.results.table(FATES, ["variant", "group", "fate", "survivors"], filters)
    rows = rows.set_column(0, "variant", pc.index_in(rows["variant"], variants)).drop_null()
    fates = rows["fate"].combine_chunks().dictionary_encode()
    initials = np.array([name[0] for name in fates.dictionary.to_pylist()], "S1")
    cells, shape = (rows["variant"].to_numpy(), rows["group"].to_numpy()), (len(variants), len(sizes))
    letters, losses = np.full(shape, b"?"), np.zeros(shape, np.int32)
    letters[cells] = initials[fates.indices.to_numpy()]
    losses[cells] = sizes[cells[1]] - rows["survivors"].to_numpy()
    return [{"fates": row.tobytes().decode(), "lost": lost} for row, lost in zip(letters, losses, strict=True)]


def _encode_flows(field_map: FieldMap, variants: pa.Array, level: str, group_count: int) -> dict[str, Any] | None:
    """Return the rows of `group_flows`, for as many of the largest groups as fit."""
    if not field_map.results.has(GROUP_FLOWS):
        return None
    flows = field_map.results.table(GROUP_FLOWS, filters=[("level", "=", level), ("group", "<", group_count)])
    flows = flows.set_column(0, "variant", pc.index_in(flows["variant"], variants)).sort_by("group")
    if len(flows) > MAX_FLOWS:
        flows = flows.filter(pc.less(flows["group"], flows["group"][MAX_FLOWS]))
    return flows.drop_columns(["level", "target"]).to_pydict()


def _encode_papers(field_map: FieldMap, keywords: pa.Array, limit: int) -> tuple[dict[str, Any], list[int]]:
    """Return up to `limit` papers, the most cited first, and how many selected papers match each keyword."""
    papers, members = field_map.papers, field_map.members
    cited_by, member_nodes = papers["cited_by"].to_numpy(), members["node"].to_numpy()
    nodes = np.flatnonzero(papers["component"].is_valid())
    nodes = nodes[np.argsort(-cited_by[nodes], kind="stable")]
    matches = papers["keywords"].take(nodes).combine_chunks()
    tags = pa.table({"row": pc.list_parent_indices(matches), "keyword": pc.index_in(matches.flatten(), keywords)})
    tagged_rows, tagged_keywords = (column.to_numpy() for column in tags.drop_null().columns)

    # Every community and keyword gets its most cited papers listed; larger communities get more. Off-map ones are last.
    priorities, communities = np.full(len(papers), np.inf), members["community"].to_numpy()
    priorities[member_nodes] = field_map.member_ranks / np.sqrt(np.bincount(communities))[communities]
    priorities[nodes[tagged_rows[rank_within_groups(tagged_keywords) < PAPERS_PER_KEYWORD]]] = -1
    if field_map.facts:
        priorities[field_map.results.table(KEY_PAPERS, ["node"])["node"].to_numpy()] = -2
    nodes = nodes[np.sort(np.argsort(priorities[nodes], kind="stable")[:limit])]

    member_rows = np.full(len(papers), -1)
    member_rows[member_nodes] = np.arange(len(members))
    rows = pa.array(member_rows[nodes], mask=member_rows[nodes] < 0)
    discs = field_map.member_discs
    members = members.append_column("x", [discs.x]).append_column("y", [discs.y]).take(rows)
    papers, keyword_indices = papers.take(nodes), {name: index for index, name in enumerate(keywords.to_pylist())}
    titles = pc.coalesce(papers["title"], papers["paper_id"]).to_pylist()
    venues = papers["venue"].combine_chunks().dictionary_encode()
    columns = {
        **members.select(["community", "topic"]).to_pydict(),
        **papers.select(["year", "cited_by"]).to_pydict(),
        **{name: members[name].to_numpy().round(2) for name in ("confidence", "reliability")},
        **{name: members[name].to_numpy().round(5) for name in "xy"},
        "node": nodes,
        "venue": venues.indices.to_pylist(),
        "venues": venues.dictionary.to_pylist(),
        "title": [truncate_title(title, MAX_TITLE_LENGTH) for title in titles],
        "url": get_paper_urls(papers, field_map.results),
        "keywords": [
            [keyword_indices[name] for name in names if name in keyword_indices]
            for names in papers["keywords"].to_pylist()
        ],
    }
    return columns, np.bincount(tagged_keywords, minlength=len(keywords)).tolist()
