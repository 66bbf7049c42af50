"""The section of `citescope authors`: cores, collaborators, and whether degrees explain the networks."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow.compute as pc

from citescope.common.formatting import format_count
from citescope.report.blocks import Badge, Block, Column, Heading, Numbers, Paragraph, Row, Section, Table
from citescope.report.sections.author_figures import draw_core, draw_test_distributions, mark_name
from citescope.schemas import authors as tables
from citescope.schemas.authorships import AuthorshipCounts

if TYPE_CHECKING:
    from citescope.storage.results import Results

_SUSPECT_NOTE = "† marks a name that may hide several people: see `citescope homonyms`."
# The spellings of this many of the most prolific authors are shown.
MAX_IDENTITY_ROWS = 1000
MAX_STRATA_ROWS = 1000


def build(results: Results) -> Section:
    facts = results.read_facts("authors", tables.AuthorFacts)
    counts = facts.counts
    headline = {"Authors": counts.authors, "Papers": counts.papers, "Coauthor pairs": counts.coauthor_pairs}
    headline["Citation arcs"] = counts.citation_arcs
    numbers = Numbers({label: f"{count:,}" for label, count in headline.items()})
    settings = results.manifest["analyses"]["authors"]["study"]["authors"]
    blocks = [numbers, *describe_identity(counts), *_build_core_blocks(results, facts.drawing)]
    blocks += _build_team_blocks(results, settings["hyperedges"])
    blocks += _build_model_blocks(results, facts.hyperedges, settings["max_hyperedge_size"])
    blocks += [*_build_strata_blocks(results, facts.area), *_build_spelling_blocks(results, counts)]
    return Section("Authors", blocks)


def describe_identity(counts: AuthorshipCounts) -> list[Paragraph]:
    """Return a note on how authors were identified, and a warning for each kind of exclusion."""
    method = "by ORCID, name, coauthors, institutions and citations" if counts.disambiguated else "by name alone"
    if not counts.authors_by_name:
        lines = ["Authors are identified by the source's ids."]
    elif counts.authors_by_name == counts.authors:
        lines = [f"Authors are identified {method}."]
    else:
        lines = [f"Authors are identified by the source's ids, and {counts.authors_by_name:,} of them {method}."]
    sentences = [
        ("Several spellings were found for {}.", counts.merged_authors, "author"),
        ("Namesakes were separated under {}.", counts.split_names * counts.disambiguated, "spelling"),
        ("The thesaurus assigned {}.", counts.thesaurus_authorships, "authorship"),
        ("The thesaurus removed {}.", counts.ignored_authorships, "authorship"),
        ("Setting `authors.ignore_case` would merge {}.", counts.case_variants, "name"),
        ("No author is given for {}.", counts.papers_without_authors, "paper"),
        ("Left out: {} such as “et al.”", counts.unnamed_authorships, "placeholder"),
    ]
    lines += [template.format(format_count(count, noun)) for template, count, noun in sentences if count]
    return [Paragraph(" ".join(lines), "note"), *(Paragraph(text, "warning") for text in counts.describe_exclusions())]


def _build_spelling_blocks(results: Results, counts: AuthorshipCounts) -> Iterator[Block]:
    if not (counts.merged_authors and counts.authors_by_name and results.has(tables.AUTHOR_SPELLINGS)):
        return
    spellings = results.table(tables.AUTHOR_SPELLINGS)
    authors = results.table(tables.AUTHORS, ["author", "name", "orcid", "papers"])
    authors = authors.filter(np.bincount(spellings["author"].to_numpy()) > 1)
    rows = authors.sort_by([("papers", "descending"), ("author", "ascending")]).slice(0, MAX_IDENTITY_ROWS).to_pylist()
    listed: dict[int, list[str]] = {row["author"]: [] for row in rows}
    for row in spellings.filter(pc.field("author").isin(list(listed))).sort_by([("papers", "descending")]).to_pylist():
        listed[row["author"]].append(f"{row['name']} ({row['papers']:,})")
    columns = [Column("name", "Author"), Column("orcid", "ORCID"), Column("papers", "Papers", ",")]
    caption = (
        f"The {len(rows):,} most prolific of {len(authors):,} authors with several spellings; the table "
        "`author_spellings` has all. To correct one, add it to the file that `authors.thesaurus` names."
    )
    yield Heading("Merged spellings")
    rows = [row | {"spellings": listed[row["author"]]} for row in rows]
    yield Table("Authors with several spellings", [*columns, Column("spellings", "Spellings (papers)")], rows, caption)


def _build_ranking_table(title: str, rows: Sequence[Row], key: str, label: str, caption: str) -> Iterator[Block]:
    by_rank: dict[int, dict[str, Any]] = {}
    values = list(dict.fromkeys(row[key] for row in rows))
    for row in rows:
        cells = by_rank.setdefault(row["rank"], {"rank": row["rank"]} | dict.fromkeys(map(str, values)))
        cells[str(row[key])] = f"{mark_name(row['name'], row['suspect'])} ({row['degree']:,})"
    if rows:
        columns = [Column("rank", "Rank", "d"), *(Column(str(value), label.format(value)) for value in values)]
        note = f" {_SUSPECT_NOTE}" if any(row["suspect"] for row in rows) else ""
        yield Table(title, columns, list(by_rank.values()), caption + note)


def _build_core_blocks(results: Results, drawing: tables.CoreDrawing | None) -> Iterator[Block]:
    yield Heading("Cores")
    top = results.table(tables.TOP_AUTHORS).to_pylist()
    if not top:
        yield Paragraph("No authors cite each other in a cycle, so the citation network has no in- or out-degree core.")
    else:
        yield Paragraph(
            "A k-core is what remains after repeatedly removing the authors with fewer than k links. The "
            "innermost has the largest k. At threshold c, a link takes c citations, or c joint papers."
        )
    for core, verb in (("out", "cites"), ("in", "is cited by")):
        caption = f"Each member {verb} at least k other members. In brackets: in- plus out-degree inside the core."
        rows = [row for row in top if row["core"] == core]
        yield from _build_ranking_table(
            f"Top authors of the innermost {core}-degree core", rows, "threshold", "Threshold {}", caption
        )
    if drawing:
        yield draw_core(drawing)
    cores = {(row["threshold"], row["core"]): row for row in results.table(tables.AUTHOR_CORES).to_pylist()}
    titles = {"out": "Out-degree", "in": "In-degree", "total": "Total degree", "coauthor": "Coauthorship"}
    rows = [
        {
            "threshold": threshold,
            "arcs": cores[threshold, "in"]["links"],
            "edges": cores[threshold, "coauthor"]["links"],
        }
        | {core: "k = {k}: {authors:,} authors".format(**cores[threshold, core]) for core in titles}
        for threshold in sorted({threshold for threshold, _ in cores})
    ]
    columns = [
        Column("threshold", "Threshold", "d"),
        Column("arcs", "Citation arcs", ","),
        Column("edges", "Coauthor pairs", ","),
    ]
    yield Table("Innermost cores", [*columns, *(Column(*column) for column in titles.items())], rows)


def _build_team_blocks(results: Results, unit: str) -> Iterator[Block]:
    yield Heading("Teams")
    caption = (
        f"In brackets: the {'papers' if unit == 'papers' else 'distinct sets of authors'} that include the author."
    )
    rows = results.table(tables.TOP_COLLABORATORS).to_pylist()
    yield from _build_ranking_table(
        "Top authors of the coauthorship hypergraph", rows, "min_size", "Teams of {} or more", caption
    )


def _build_model_blocks(results: Results, hyperedges: dict[int, int], max_size: int) -> Iterator[Block]:
    models = [
        row | {"name": tables.format_model_name(row["model"], row["scope"])}
        for row in results.table(tables.AUTHOR_MODELS).to_pylist()
    ]
    if not models:
        return
    yield Heading("Do degrees explain the networks?")
    yield Paragraph(
        "Each test compares the network with random ones that have the same degrees. Chi-square mostly reflects links "
        "between little-connected authors and is nearly blind to clustering, so triangles are counted too."
    )
    badges = {
        True: Badge("Rejected", "bad"),
        False: Badge("Not rejected", "unsure"),
        None: Badge("No conclusion", "muted"),
    }
    untested = Badge("Not tested", "muted")
    testable = [row for row in models if row["model"].startswith(("beta", "p1", "loglinear"))]
    columns = [Column("name", "Model"), Column("badge", "Result"), Column("verdict", "Why")]
    rows = [row | {"badge": badges[row["rejected"]] if row["chains"] else untested} for row in testable]
    yield Table("Exact tests", [*columns, Column("accepted_moves", "Accepted moves", ",")], rows)
    if tested := [row for row in models if row["triangles"] is not None and row["model"] in ("beta", "p1_dyad")]:
        yield draw_test_distributions(tested, results.table(tables.AUTHOR_WALKS).to_pylist())
    columns = [Column("name", "Model"), Column("authors", "Authors", ","), Column("links", "Links", ",")]
    columns += [Column("status", "Estimate"), Column("chi_square", "Chi-square", ",.1f")]
    caption = (
        "On the boundary some probabilities are 0 or 1, and the parameters have no finite estimate; a fit that has not "
        "converged is on or near it. The tests hold either way."
    )
    if larger := sum(count for size, count in hyperedges.items() if size > max_size):
        caption += (
            f" The hypergraph models leave out {format_count(larger, 'larger team')} (`authors.max_hyperedge_size`)."
        )
    yield Table("Fits", columns, models, caption)


def _build_strata_blocks(results: Results, area: str) -> Iterator[Block]:
    strata = results.table(tables.AUTHOR_STRATA, filters=[("citations", ">", 0)])
    if rows := strata.sort_by([("citations", "descending")]).slice(0, MAX_STRATA_ROWS).to_pylist():
        columns = [
            Column("area", area.capitalize()),
            Column("venue", "Venue"),
            Column("papers", "Papers", ","),
        ]
        columns += [Column("citations", "Author citations", ","), Column("chi_square", "Chi-square", ",.0f")]
        caption = (
            f"The {len(rows):,} largest of {len(strata):,} strata with citations, each with its own log-linear fit."
        )
        caption += " The table `author_strata` has all."
        yield Table("Citations by area and venue", columns, rows, caption)
