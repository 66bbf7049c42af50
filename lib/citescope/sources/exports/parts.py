"""The parallel step: parses some export files into one part of the stage."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.sources.contract import AUTHOR_FIELDS, PAPER_COLUMNS, Content, Rejected, Style, Text
from citescope.sources.exports import formats, keys
from citescope.sources.exports.conventions import ORCID, apply_conventions
from citescope.sources.exports.formats import ExportFormat, ReferenceStyle
from citescope.sources.exports.references import DERIVED_WORK, extract_value, parse_references, split_references
from citescope.sources.exports.stored import Part
from citescope.sources.table.cells import (
    Cells,
    count_items,
    make_lists,
    normalize_ids,
    parse_counts,
    parse_labels,
    to_mask,
    transform_where,
    trim_text,
    unpack_lists,
    vectorize,
)
from citescope.sources.table.files import TableFile
from citescope.sources.table.lists import make_authors, pair_items
from citescope.sources.table.parser import TablePapers, TableParser, select_identified_rows
from citescope.sources.table.source import TableSource, TableSplit

MAX_SPLIT_BYTES = 1_000_000_000  # A task holds its split in memory, in arrays with 32-bit offsets.
_AUTHORS = pa.list_(pa.struct(dict.fromkeys(AUTHOR_FIELDS, pa.string())))
_PAPERS = pa.schema(
    {"id": pa.string()}
    | {name: kind for name, kind in PAPER_COLUMNS.items() if name != "version"}
    | {"authors": _AUTHORS}
)
_LOCATION_COLUMNS = ("volume", "page", "article_number", "venue_abbreviation")
_DATABASE_STYLES: dict[str, ReferenceStyle] = {"SCOPUS": "scopus", "LENS": "ids", "OPENALEX": "ids", "PUBMED": "ids"}
# A translation follows in brackets, or after a semicolon. A subtitle follows a colon, a dash or a full stop.
_TITLE_VARIANTS = {
    "title": None,
    "original_title": r"(?i)^(?:retracted(?: article)?: (?P<value>.*))",
    "first_title": r"^(?P<value>.+?);? \[.+\]$",
    "second_title": r"^.+?(?:;? \[|; )(?P<value>.+)$",
    "main_title": r"^(?P<value>.+?)(?:[:;?.] | - | \()",
}


@dataclass
class FileSummary:
    """What one split of a file contained."""

    file: str
    source_name: str
    format_name: str
    record_count: int = 0
    columns: set[str] = field(default_factory=set)
    tallies: Counter[str] = field(default_factory=Counter)
    rejections: list[Rejected] = field(default_factory=list)


def parse_part(job: tuple[Part, TableSource, Sequence[TableSplit]]) -> list[FileSummary]:
    """Write the part's papers, its distinct references, and the keys of both."""
    part, source, splits = job
    summaries: list[FileSummary] = []
    tables: list[pa.Table] = []
    for split in splits:
        table = source.open_file(Content.PAPERS, split.input_file)
        name = table.layout.name
        summary = FileSummary(str(table.file), source.settings.name or name, name)
        tables += _parse_split(source, table, split, summary)
        summaries.append(summary)
    if not tables:
        return summaries
    papers = pa.concat_tables(tables)
    rows, texts = unpack_lists(papers["references"].combine_chunks())
    # Each distinct reference is parsed once. Those of one style are consecutive.
    styles, indices, style_keys = papers["style"].combine_chunks(), np.empty(len(rows), np.int32), []
    works: list[pa.Table] = []
    for style in styles.unique().to_pylist():
        has_style = to_mask(pc.equal(styles, style))[rows]
        encoded = (texts if has_style.all() else texts.filter(has_style)).dictionary_encode()
        indices[has_style] = encoded.indices.to_numpy() + sum(table.num_rows for table in works)
        reference_keys, descriptions = parse_references(encoded.dictionary, style)
        works.append(descriptions)
        style_keys.append(reference_keys)
    part.works.write_table(pa.concat_tables(works))
    part.papers.write_table(
        papers.select(_PAPERS.names).append_column("references", make_lists(rows, pa.array(indices), len(papers)))
    )
    part.write_keys(_compute_record_keys(papers), style_keys)
    return summaries


def _parse_split(source: TableSource, table: TableFile, split: TableSplit, summary: FileSummary) -> Iterator[pa.Table]:
    batches, byte_count = [], 0
    for batch in table.read(split.start, split.end):
        batches.append(batch)
        byte_count += sum(values.nbytes for values in batch.values()) if isinstance(batch, dict) else 0
        if byte_count > MAX_SPLIT_BYTES:
            raise InputError(
                f"{table.file} holds over {MAX_SPLIT_BYTES / 1e9:g} GB that one task must parse, the limit. "
                "Save it as uncompressed UTF-8 text, or as several files."
            )
    summary.rejections += [batch for batch in batches if isinstance(batch, Rejected)]
    export_format = table.layout if isinstance(table.layout, ExportFormat) else formats.TABLE
    is_export = export_format is not formats.TABLE
    if is_export and not table.headings.keys() & {"id", "doi", "link", "short_reference"}:
        if export_format.name == "wos":
            raise InputError(
                f'{table.file} is not a Web of Science export. Export as "Plain text file" or "Tab delimited file", '
                "and keep other files out of the directory."
            )
        raise InputError(f"{table.file} has neither ids nor DOIs. Export it with either, or map source.columns.id.")
    identified = []
    for cells in (batch for batch in batches if isinstance(batch, dict)):
        cells = _drop_repeated_headers(cells, table)
        cells, rejected = select_identified_rows(
            apply_conventions(cells, export_format) if is_export else cells,
            {"id": table.headings.get("id", "DOI")},
            table.file,
        )
        summary.rejections += [rejected] if rejected.rows else []
        identified += [cells] if len(cells["id"]) else []
    # Exports have declared list formats, and Web of Science's dates are already parsed.
    date_columns = () if export_format.reference_style == "wos" else ("year", "date")
    sample = (
        [{name: cells[name] for name in date_columns if name in cells} for cells in identified]
        if is_export
        else identified
    )
    parser = TableParser.infer(source.settings, table.file, sample)
    for cells in identified:
        papers = TablePapers(cells, parser, summary.file)
        summary.tallies.update(dict(papers.count_unreadable_dates()))
        summary.record_count += len(papers)
        yield _make_table(papers, export_format, summary)


def _drop_repeated_headers(cells: Cells, table: TableFile) -> Cells:
    """Concatenated files repeat the header. Its first cell may have a byte-order mark, so the last is compared."""
    if not table.has_header or cells[column := max(table.indices, key=table.indices.__getitem__)].type != pa.string():
        return cells
    is_header = pc.equal(cells[column], table.headings[column]).fill_null(False)
    return (
        {name: values.filter(pc.invert(is_header)) for name, values in cells.items()} if is_header.true_count else cells
    )


def _make_table(papers: TablePapers, export_format: ExportFormat, summary: FileSummary) -> pa.Table:
    """Return the columns of `_PAPERS`, then those that only the keys need."""
    cells, row_count = papers.cells, len(papers)
    nulls = pa.nulls(row_count, pa.string())
    columns: dict[str, Any] = {name: papers.column(name) for name in _PAPERS.names if name != "authors"}
    columns["sources"] = make_lists(np.arange(row_count), pa.repeat(summary.source_name, row_count), row_count)
    if abstracts := papers.text("abstract"):
        columns["abstract"] = _to_plain_text(abstracts)
    if export_format is not formats.TABLE and (names := cells.get("authors")) is not None:
        ids, short_names, orcids = (
            pair_items(names, cells.get(name, pa.nulls(row_count, names.type)))
            for name in ("author_ids", "short_names", "orcids")
        )
        columns["authors"] = make_authors(
            names, id=ids, short_name=parse_labels(short_names), orcid=extract_value(orcids, ORCID)
        )
    else:
        columns["authors"] = papers.column("authors")

    styles = pa.repeat(export_format.reference_style, row_count)
    if "database" in cells:  # bibliometrix keeps each record's references as its database wrote them.
        styles = vectorize(lambda name: _DATABASE_STYLES.get(name.upper(), "wos"))(
            trim_text(cells["database"]).fill_null("")
        )
    references = pa.nulls(row_count, pa.list_(pa.string()))
    for style in styles.unique().to_pylist() if "references" in cells else ():
        lists = papers.column("references") if style == "ids" else split_references(cells["references"], style)
        references = pc.if_else(pc.equal(styles, style), lists, references) if "database" in cells else lists
    counts = count_items(references)
    if export_format.name == "scopus":
        summary.tallies.update(scopus_lists=int((counts > 0).sum()), scopus_lists_of_ten=int((counts == 10).sum()))
    summary.columns |= {name for name, values in columns.items() if values is not None}
    if "references" in cells and (counts.any() or export_format.name != "wos"):
        summary.columns.add("references")

    table = pa.table(
        [
            pa.nulls(row_count, column.type) if columns[column.name] is None else columns[column.name].cast(column.type)
            for column in _PAPERS
        ],
        schema=_PAPERS,
    )
    extra = {
        "references": references.cast(pa.list_(pa.string())),
        "style": styles,
        "may_cite": pc.not_equal(parse_counts(cells.get("reference_count", nulls)), 0).fill_null(True),
        **{name: trim_text(cells.get(name, nulls)) for name in _LOCATION_COLUMNS},
    }
    return pa.table(dict(zip(table.column_names, table.columns, strict=True)) | extra)


def _to_plain_text(abstracts: Text) -> pa.Array:
    def join_words(text: str) -> str | None:
        try:
            index = orjson.loads(text)
            words = sorted(
                (position, word)
                for word, positions in index.get("InvertedIndex", index).items()
                for position in positions
            )
        except (ValueError, TypeError, AttributeError):
            return text
        return " ".join(word for _, word in words) or None

    return abstracts.values if abstracts.style is Style.PLAIN else vectorize(join_words)(abstracts.values)


def _compute_record_keys(papers: pa.Table) -> pa.Table:
    """Return the keys by which references name each record, and by which its copies are found and ranked."""

    def get_text(column: str) -> pa.Array:
        return keys.fold_text(papers[column].combine_chunks())

    columns = {
        "id": papers["id"],
        "id_key": keys.hash_ids(normalize_ids(papers["id"].combine_chunks()), ignore_case=False),
    }
    doi_rows, doi_spans = keys.find_dois(normalize_ids(papers["doi"].combine_chunks()))
    columns["doi"] = np.zeros(len(papers), np.uint64)
    columns["doi"][doi_rows[::-1]] = keys.hash_ids(doi_spans)[::-1]
    for name in _LOCATION_COLUMNS:
        text = get_text(name)
        # A spreadsheet or pandas may have rewritten 12 as 12.0 or 1.2E+01.
        is_float = pc.match_substring_regex(text, r"^\d{1,9}\.(0|\d{1,9}[eE]\+0\d)$")
        text = transform_where(text, is_float, vectorize(lambda number: f"{float(number):.0f}"))
        columns[name] = keys.hash_letters(pc.replace_substring_regex(text, "-.*", "") if name == "page" else text)

    authors = papers["authors"].combine_chunks()
    counts = count_items(authors)
    first = authors.flatten().take(pa.array(np.cumsum(counts) - counts, mask=counts == 0))
    name = keys.fold_text(pc.coalesce(pc.struct_field(first, "short_name"), pc.struct_field(first, "name")))
    # `Orlan B.T.` and `Bea Orlan` both become `Orlan, B…`.
    name = pc.replace_substring_regex(name, r"^([^,]+?) ((?:[A-Z]\.?[ -]?){1,4})$", r"\1, \2")
    name = pc.replace_substring_regex(name, r"^([^,]+?) ((?:(?:van|von|de[lnr]?|d[aiou]|l[ae]) )*[^, ]+)$", r"\2, \1")
    columns["author"] = keys.pack_names(
        pc.replace_substring_regex(name, r"^([^,]*, *.).*", r"\1").fill_null("Anonymous")
    )
    columns["surname"] = keys.pack_names(pc.replace_substring_regex(name, ",.*", ""))

    titles = get_text("title")
    for variant, pattern in _TITLE_VARIANTS.items():
        text = titles
        if pattern:  # Matching is much faster than extracting, and few titles match.
            text = extract_value(pc.if_else(pc.match_substring_regex(titles, pattern), titles, None), pattern)
        if variant == "main_title":
            text = pc.if_else(pc.match_substring_regex(titles, DERIVED_WORK), None, text)
        columns |= {variant: keys.hash_letters(text), f"{variant}_length": pc.binary_length(text).fill_null(0)}
    columns |= {
        "year": papers["year"].fill_null(0),
        "is_book": pc.is_in(
            pc.ascii_lower(papers["type"]), pa.array(["book", "edited book", "monograph", "proceedings"])
        ),
        "may_cite": papers["may_cite"],
        "reference_count": count_items(papers["references"].combine_chunks()),
        "abstract_length": pc.binary_length(papers["abstract"]).fill_null(0),
        "times_cited": papers["times_cited"].fill_null(0),
    }
    return pa.table(columns)
