"""The audit of the terms: what each one selects, what it shares with others, and what it nearly matches."""

from __future__ import annotations

from collections import defaultdict
from typing import TYPE_CHECKING, Any

from citescope.common.formatting import format_list, quote_text, truncate_title
from citescope.report.addresses import get_keyword_address
from citescope.report.blocks import (
    Badge,
    Block,
    Column,
    Heading,
    Highlight,
    Link,
    Paragraph,
    Quotation,
    Table,
    format_study_lines,
)
from citescope.report.papers import get_paper_urls
from citescope.schemas.keywords import (
    KEYWORD_AUDIT,
    KEYWORD_OVERLAPS,
    KEYWORD_SAMPLES,
    NEAR_MISSES,
    QUERY_ABLATIONS,
    AuditFacts,
)

if TYPE_CHECKING:
    from citescope.storage.results import Results

OVERLAPS_PER_ENTRY = 3
MAX_OVERLAP_ROWS = 1000

Row = dict[str, Any]


class Audit:
    def __init__(self, results: Results) -> None:
        self._results = results
        self._keywords = {row["keyword"]: row for row in results.table(KEYWORD_AUDIT).to_pylist()}
        self._overlaps: list[Row] = results.table(KEYWORD_OVERLAPS).to_pylist()
        # Results of format 1 lack this table, and the columns `role`, `match_start` and `match_end`.
        ablations = results.table(QUERY_ABLATIONS).to_pylist() if results.has(QUERY_ABLATIONS.name) else []
        self._ablations = {row["removed"]: row for row in ablations}
        self._shared: dict[str, list[str]] = defaultdict(list)
        for row in self._overlaps:
            for column, other_column in (("keyword", "other"), ("other", "keyword")):
                self._shared[row[column]].append(f"{row['papers']:,} with {quote_text(row[other_column])}")

    def facts(self, keyword: str) -> list[tuple[str, list[str]]]:
        """Return the lines about matches for the entry of `keyword`, which may also label a group or a clause."""
        lines = []
        if row := self._keywords.get(keyword):
            verb = "matching" if row.get("role") == "negated" else "selected"
            lines.append(f"{row['papers']:,} {verb}, {row['exclusive_papers']:,} decided by this keyword alone")
            if shared := self._shared[keyword][:OVERLAPS_PER_ENTRY]:
                lines.append(f"Shares {format_list(shared)}")
            lines += [remark.text for remark in _list_remarks(row)]
        if (ablation := self._ablations.get(keyword)) and ablation["papers"] is not None:
            lines.append(f"{ablation['papers']:,} selected without it ({ablation['change']:+,})")
        return [("Papers", lines)] if lines else []

    def blocks(self, entries: list[str]) -> list[Block]:
        """Return the audit's blocks. `entries` are the keywords that have an entry on the page."""
        links = {name: Link(name, get_keyword_address(name)) for name in entries}
        rows = [
            row | {"keyword": links.get(keyword, keyword), "remarks": _list_remarks(row)}
            for keyword, row in self._keywords.items()
        ]
        keyword_columns = [
            Column("keyword", "Keyword"),
            Column("papers", "Papers", ","),
            Column(
                "exclusive_papers", "By it alone", ",", "Papers selected, or under NOT rejected, only because of it"
            ),
            Column("network_share", "In the network", ".0%", "Share of its papers in the largest component"),
            *([Column("remarks", "Remarks")] if any(row["remarks"] for row in rows) else []),
        ]
        overlap_columns = [
            Column("keyword", "Keyword"),
            Column("other", "Overlaps with"),
            Column("papers", "Papers", ","),
            Column("share", "Share of the first", ".0%"),
            Column("jaccard", "Jaccard", ".2f"),
        ]
        overlaps = Table(
            "Overlaps", overlap_columns, self._overlaps, limit=MAX_OVERLAP_ROWS, source=KEYWORD_OVERLAPS.name
        )
        return [
            Heading("Keyword audit"),
            Table("What each keyword selects", keyword_columns, rows),
            *self._build_ablation_blocks(links),
            *self._build_near_miss_blocks(),
            self._build_sample_table(),
            *([overlaps] if self._overlaps else []),
        ]

    def _build_ablation_blocks(self, links: dict[str, Link]) -> list[Block]:
        rows = [
            row | {"removed": links.get(label, label), "remarks": _list_ablation_remarks(row)}
            for label, row in self._ablations.items()
        ]
        columns = [
            Column("removed", "Left out"),
            Column("kind", "Kind"),
            Column("papers", "Papers selected", ","),
            Column("change", "Change", "+,"),
            *([Column("remarks", "Remarks")] if any(row["remarks"] for row in rows) else []),
        ]
        caption = "Leaving out an operand of OR removes papers. Leaving out an AND or NOT clause adds papers."
        return [Table("The query without each part", columns, rows, caption)] if rows else []

    def _build_near_miss_blocks(self) -> list[Block]:
        rows = self._results.table(NEAR_MISSES).to_pylist()
        if not rows:
            return []
        columns = [
            Column("keyword", "Keyword"),
            Column("near_miss", "Also written"),
            Column("kind", "Kind"),
            Column("papers_added", "Papers it would add", ","),
        ]
        table = Table("Near misses", columns, rows, "Other spellings and word forms, in papers that are left out.")
        facts = self._results.read_facts("stability", AuditFacts)
        if facts.query_lines:
            instruction = "To include those that fit your field, add them to the query beside their term."
            return [table, Paragraph(instruction), Quotation("\n".join(facts.query_lines), code=True)]
        instruction = "To include them, paste the lines that fit your field into the study file."
        study = self._results.manifest["analyses"]["stability"]["study"]
        return [table, *format_study_lines(instruction, "synonyms", facts.synonym_lines, study)]

    def _build_sample_table(self) -> Table:
        samples = self._results.table(KEYWORD_SAMPLES)
        rows = [
            row
            | {
                "excerpt": _mark_match(row),
                "paper": Link(truncate_title(row["title"] or row["paper_id"], 90), url),
                "location": "inside" if row["in_network"] else "outside",
            }
            for row, url in zip(samples.to_pylist(), get_paper_urls(samples, self._results), strict=True)
        ]
        columns = [
            Column("keyword", "Keyword"),
            Column("excerpt", "Match"),
            Column("paper", "Paper"),
            Column("location", "Network", help="Whether the paper is in the largest component"),
        ]
        caption = "A few matches drawn at random. Those outside the network show whether a keyword has another meaning."
        return Table("Matches in context", columns, rows, caption, source=KEYWORD_SAMPLES.name)


def _mark_match(sample: Row) -> Highlight | str:
    if "match_start" not in sample:
        return sample["excerpt"]
    return Highlight(sample["excerpt"], sample["match_start"], sample["match_end"])


def _list_remarks(row: Row) -> list[Badge]:
    def quote_all(column: str) -> str:
        return format_list([quote_text(keyword) for keyword in row[column]])

    remarks = [
        (not row["papers"], Badge("matches nothing", "bad")),
        (row["low_share"], Badge("few in the network: another meaning?", "unsure")),
        (row["implied_by"], Badge(f"implied by {quote_all('implied_by')}", "unsure")),
        (row["duplicates"], Badge(f"also typed {quote_all('duplicates')}", "muted")),
        (row.get("role") == "negated", Badge("under NOT", "muted")),
        (not row["in_reference"], Badge("only in an alternative", "muted")),
    ]
    return [remark for applies, remark in remarks if applies]


def _list_ablation_remarks(row: Row) -> list[Badge]:
    if row["candidates"]:
        return [Badge(f"not tested: {row['candidates']:,} more records exceed max_candidates", "unsure")]
    if row["papers"] is None:
        return [Badge("not tested: the download lacks its papers", "unsure")]
    return [Badge("the source has no other papers", "unsure")] if row["adds_papers"] and not row["change"] else []
