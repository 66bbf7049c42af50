"""The most cited works and the leading authors, venues, countries and institutions, with the range of each rank."""

import re
from collections import Counter
from typing import Any

from citescope.common.formatting import format_count, format_list, get_paper_url, truncate_title
from citescope.report.blocks import Badge, Block, Column, Definitions, Heading, Link, Paragraph, Table
from citescope.report.field.model import FieldMap
from citescope.report.papers import make_paper_links
from citescope.schemas.base import Table as TableSchema
from citescope.schemas.profiles import (
    CITED_REFERENCES,
    KEY_PAPERS,
    LEADER_KINDS,
    LEADERS,
    TOPIC_REFERENCES,
    TOPIC_TRENDS,
)

_PLURALS = {"author": "authors", "venue": "venues", "country": "countries", "institution": "institutions"}
_RANGE_HELP = "Its best and worst rank over the keyword variants and reruns"
MAX_REFERENCE_LENGTH = 200
_DOI_SUFFIX = re.compile(r", DOI .*")

Row = dict[str, Any]


def build_ranking_blocks(field_map: FieldMap) -> list[Block]:
    """Return the rankings of the whole field."""
    if not field_map.facts:
        return []
    works = [_describe_work(field_map, row) for row in _read_ranking(field_map, CITED_REFERENCES)]
    titled = make_paper_links(
        field_map.results, [row["paper_id"] for row in works if row["selected"]], MAX_REFERENCE_LENGTH
    )
    for row in works:
        row["link"] = Link(row["reference"], row["url"])
        # A reference from an export has no title.
        if row["selected"] and (title := titled[row["paper_id"]].text)[:20] not in row["reference"]:
            row["link"] = [row["link"], f"“{title}”"]
        row["status"] = "selected" if row["selected"] else Badge("outside", "muted")
    work_columns = [
        Column("rank", "Rank", ","),
        Column("range", "Rank range", help=_RANGE_HELP, wraps=False),
        Column("link", "Work"),
        Column("citations", "Citations", ",", "Selected papers that cite it"),
        Column("status", "Selection", help="Whether it is one of the selected papers"),
    ]
    leader_columns = [
        Column("papers", "Papers", ","),
        Column("papers_rank", "Rank by papers", ","),
        Column("papers_range", "Rank range", help=_RANGE_HELP, wraps=False),
        Column("citations", "Citations", ",", "To those papers, from the selected papers"),
        Column("citations_rank", "Rank by citations", ","),
        Column("citations_range", "Rank range", help=_RANGE_HELP, wraps=False),
    ]
    leaders, top_works = _merge_leaders(field_map).get(None, {}), works[:20]
    missing_kinds = [_PLURALS[kind] for kind in LEADER_KINDS if kind not in leaders]
    variants = format_count(field_map.facts.ranking_variants, "other network")
    return [
        Heading("Most cited works"),
        Paragraph(
            f"These rankings cover all {format_count(field_map.selected_count, 'selected paper')} and count the "
            f"citations that they make. Of the {len(top_works)} most cited works, "
            f"{sum(not row['selected'] for row in top_works)} are outside the selection."
        ),
        Definitions(
            {
                "Rank range": f"The best and the worst rank in the reference and in {variants}: those with a keyword "
                "left out or with another list, and reruns. A plus means that it drops out of the listed ranks. "
                "Entries whose ranges overlap have no reliable order."
            }
        ),
        Table("What the field cites", work_columns, works),
        Heading("Leading authors and venues"),
        Paragraph(
            "A paper counts in full for each of its authors, countries and institutions."
            + (f" No {format_list(missing_kinds)} were read from the source." if missing_kinds else "")
        ),
        *(
            Table(_PLURALS[kind].capitalize(), [Column("name", kind.capitalize()), *leader_columns], rows)
            for kind, rows in leaders.items()
        ),
    ]


def build_profile_data(field_map: FieldMap) -> list[Row] | None:
    """Return each topic's rankings, for its entry."""
    if not field_map.facts:
        return None
    leaders = _merge_leaders(field_map)
    range_note = "Rank ranges are over the {} of {} keyword variants and reruns in which it keeps half of its papers."
    profiles: list[Row] = [
        {
            "rangeNote": range_note.format(row["variants"], field_map.facts.ranking_variants),
            "keyPapers": [],
            "classics": [],
            "leaders": leaders.get(row["topic"], {}),
        }
        for row in field_map.results.table(TOPIC_TRENDS, ["topic", "variants"]).to_pylist()
    ]
    for row in _read_ranking(field_map, KEY_PAPERS):
        profiles[row["topic"]]["keyPapers"].append(row | {"reference": _DOI_SUFFIX.sub("", row["reference"])})
    for row in _read_ranking(field_map, TOPIC_REFERENCES):
        profiles[row["topic"]]["classics"].append(_describe_work(field_map, row))
    return profiles


def _read_ranking(field_map: FieldMap, table: TableSchema) -> list[Row]:
    """Return the rows of a ranked table, each with its `range` as text."""
    rows = field_map.results.table(table).to_pylist()
    lists = [tuple(row.get(name) for name in ("topic", "kind", "measure")) for row in rows]
    lengths = Counter(lists)
    for row, key in zip(rows, lists, strict=True):
        best, worst = row.pop("best_rank"), row.pop("worst_rank")
        if best is None:
            row["range"] = "untested"
        else:
            last = min(worst, lengths[key])
            row["range"] = (f"{best}–{last}" if best < last else str(best)) + ("+" if worst > last else "")
    return rows


def _describe_work(field_map: FieldMap, row: Row) -> Row:
    source_format = field_map.results.manifest["analyses"]["network"]["study"]["source"]["format"]
    url = get_paper_url(row["paper_id"] or row["reference"], row["doi"], source_format)
    reference = _DOI_SUFFIX.sub("", row["reference"]) if url else row["reference"]
    return row | {"reference": truncate_title(reference, MAX_REFERENCE_LENGTH), "url": url}


def _merge_leaders(field_map: FieldMap) -> dict[int | None, dict[str, list[Row]]]:
    """Return, by topic and kind, one row for each entity that leads by either measure; the most papers first."""
    merged: dict[tuple[int | None, str, int], Row] = {}
    unranked = dict.fromkeys(["papers_rank", "papers_range", "citations_rank", "citations_range"])
    for row in _read_ranking(field_map, LEADERS):
        totals = {name: row[name] for name in ("name", "papers", "citations")}
        entry = merged.setdefault((row["topic"], row["kind"], row["entity"]), totals | unranked)
        entry |= {f"{row['measure']}_rank": row["rank"], f"{row['measure']}_range": row["range"]}
    leaders: dict[int | None, dict[str, list[Row]]] = {}
    for (topic, kind, _), entry in merged.items():
        leaders.setdefault(topic, {}).setdefault(kind, []).append(entry)
    for rows in (rows for by_kind in leaders.values() for rows in by_kind.values()):
        rows.sort(key=lambda row: (-row["papers"], -row["citations"]))
    return leaders
