"""The audit's findings as text: sentences for the summary, and lines to paste into the study file."""

import json
from typing import Any

from citescope.common.formatting import format_count, format_list, quote_text
from citescope.keywords.phrases import parse_phrase
from citescope.keywords.terms import Role, spell_condition
from citescope.keywords.vocabulary import Vocabulary

MAX_ITEMS_PER_NOTE = 3
# A near miss is mentioned in the summary if it would add at least this share of its keyword's papers.
NOTABLE_NEAR_MISS = 0.1

Row = dict[str, Any]


def build_synonym_lines(vocabulary: Vocabulary, near_misses: list[Row]) -> list[str]:
    """Return a TOML line for each keyword with near misses. It repeats the keyword's synonyms, to replace them."""
    spellings = dict(zip(vocabulary.names, vocabulary.group_terms(Role.KEYWORD), strict=True))
    lines = []
    for keyword, rows in _group_by_keyword(near_misses).items():
        phrase = parse_phrase(keyword)
        synonyms = [spell_condition(term.condition) for term in spellings[keyword] if term.condition != phrase]
        synonyms += [row["near_miss"] for row in rows]
        key, value = (json.dumps(item, ensure_ascii=False) for item in (keyword, synonyms))
        gains = ", ".join(f"{row['near_miss']} +{row['papers_added']:,}" for row in rows)
        lines.append(f"{key} = {value}  # {gains}")
    return lines


def build_query_lines(near_misses: list[Row]) -> list[str]:
    """Return, for each term of a query with near misses, the text to insert after it."""
    return [
        f"{term}:  OR " + " OR ".join(row["near_miss"] for row in rows)
        for term, rows in _group_by_keyword(near_misses).items()
    ]


def build_notes(vocabulary: Vocabulary, keywords: list[Row], near_misses: list[Row], ablations: list[Row]) -> list[str]:
    """Return the audit's sentences, given the rows of its tables."""
    paper_counts = {row["keyword"]: row["papers"] for row in keywords}
    unmatched = [row for row in keywords if not row["papers"] and row["role"] != "negated"]
    findings = {
        f"No {'selected ' * bool(vocabulary.dialect)}paper matches {{}}.": [
            quote_text(row["keyword"]) for row in unmatched
        ],
        "Adding nothing to the other keywords: {}.": [
            *(
                f"{quote_text(row['keyword'])} (implied by {quote_text(row['implied_by'][0])})"
                for row in keywords
                if row["implied_by"] and row["in_reference"]
            ),
            *(
                f"{quote_text(typed)} (merged into {quote_text(row['keyword'])})"
                for row in keywords
                for typed in row["duplicates"]
            ),
        ],
        "Mostly outside the network, so perhaps also a term of another field: {}.": [
            f"{quote_text(row['keyword'])} ({row['network_share']:.0%} inside)" for row in keywords if row["low_share"]
        ],
        f"Missed spellings to consider for {'the query' if vocabulary.dialect else '[synonyms]'}: {{}}.": [
            f"{quote_text(row['near_miss'].strip('"'))} ({format_count(row['papers_added'], 'more paper')})"
            for row in near_misses
            if row["papers_added"] >= NOTABLE_NEAR_MISS * paper_counts[row["keyword"]]
        ],
        f"Not tested, because the papers that leaving them out would add exceed max_candidates "
        f"({vocabulary.max_candidates:,}): {{}}.": [
            f"{quote_text(row['removed'])} ({row['candidates']:,})" for row in ablations if row["candidates"]
        ],
        "Not tested, because the download lacks the papers that leaving them out would add (see "
        "fetch.max_candidate_works): {}.": [
            quote_text(row["removed"]) for row in ablations if row["papers"] is None and not row["candidates"]
        ],
        "Leaving out {} adds no paper. If the source was exported with this query, it cannot test that clause.": [
            quote_text(row["removed"]) for row in ablations if row["adds_papers"] and row["change"] == 0
        ],
    }
    return [template.format(_format_items(items)) for template, items in findings.items() if items]


def _group_by_keyword(rows: list[Row]) -> dict[str, list[Row]]:
    groups: dict[str, list[Row]] = {}
    for row in rows:
        groups.setdefault(row["keyword"], []).append(row)
    return groups


def _format_items(items: list[str]) -> str:
    hidden_count = len(items) - MAX_ITEMS_PER_NOTE
    return format_list(items if hidden_count <= 1 else [*items[:MAX_ITEMS_PER_NOTE], f"{hidden_count:,} others"])
