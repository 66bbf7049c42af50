"""The report's section for `citescope suggest`."""

from citescope.report.blocks import Block, Column, Paragraph, Quotation, Section, Table, format_study_lines
from citescope.schemas.keywords import SUGGESTIONS, SuggestFacts
from citescope.storage.results import Results

_COLUMNS = [
    Column("rank", "Rank", ","),
    Column("phrase", "Phrase"),
    Column("papers_added", "Would add", ",", "Papers that it would add to the selection; empty if too many to count"),
    Column(
        "adjacent_titles", "Adjacent papers", ",", "Unselected papers with it that cite or are cited by the network"
    ),
    Column("unselected_titles", "All papers", ",", "All unselected papers with it in the title or author keywords"),
    Column("adjacent_share", "Adjacent share", ".0%", "How specific it is to the network"),
    Column("cohesion", "Cohesion", ".1f", "How much its papers' citations concentrate on the same papers; 0 is chance"),
    Column("score", "Score", ",.1f", "Combines the counts, the cohesion and how often it is a complete phrase"),
]


def build(results: Results) -> Section:
    facts = results.read_facts("suggest", SuggestFacts)
    finding, *notes = [line for line in results.summary("suggest") if line not in facts.format_query_lines()]
    blocks: list[Block] = [Paragraph(finding, "warning" if facts.too_few else "verdict")]
    blocks += [Paragraph(note, "note") for note in notes]
    if rows := results.table(SUGGESTIONS).to_pylist():
        caption = (
            "Phrases from the titles and author keywords of unselected papers that cite the network or are cited by "
            "it. A high score says that a phrase is near the field, not that it belongs to it. Papers can match "
            "several phrases, so the counts do not add up."
        )
        rows = [row | {"adjacent_share": row["adjacent_titles"] / row["unselected_titles"]} for row in rows]
        blocks.append(
            Table("Suggested keywords", [column for column in _COLUMNS if column.key in rows[0]], rows, caption)
        )
    if facts.alternative_line:
        instruction = (
            "To have `citescope stability` show what the first of them do to the map, copy these lines into the study "
            "file, less the phrases that do not fit."
        )
        study = results.manifest["analyses"]["suggest"]["study"]
        blocks += format_study_lines(instruction, "alternatives", [facts.alternative_line], study)
    for platform, queries in facts.queries.items():
        blocks += [Paragraph(f"To retrieve their papers from {platform}:"), Quotation("\n".join(queries), code=True)]
    return Section("Missing keywords", blocks)
