"""Converts the cells of a generic table to the batches of the reader contract."""

import ast
import functools
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.config.source import InputSettings
from citescope.sources.contract import (
    PAPER_COLUMNS,
    Aliases,
    Batch,
    Content,
    Papers,
    References,
    Rejected,
    Style,
    Tally,
    Text,
)
from citescope.sources.table import lists
from citescope.sources.table.cells import (
    ID_FIELDS,
    Cells,
    cast_to_text,
    is_list,
    may_contain,
    parse_counts,
    parse_flags,
    parse_labels,
    reject_rounded_ids,
    transform_where,
    trim_text,
    unpack_lists,
    vectorize,
)
from citescope.sources.table.dates import AmbiguousDate, Dates, infer_date_order, parse_dates
from citescope.sources.table.lists import LIST_SYNTAX, MARK, drop_null_items, parse_lists

__all__ = ["Cells", "TablePapers", "TableParser"]

_AND = r"\sand\s"
_COMMA_OR_AND = r",?\sand\s|,"
# A name of at least two words. "Ada King, Alan Turing" is two such names, and "King, Ada" is not.
_FULL_NAME = r"[^,]*(?:\pL{2}\.?\s+\pL|\pL[.\s]+\pL{2})[^,]*"
_WRITTEN_REFERENCE = r"\]\||,.* \(\d{4}\)|, \d{4}, [^,]+, (V\d|DOI )"


@dataclass(frozen=True)
class TableParser:
    """The rules that one cell cannot determine. They are fixed on the driver, so every task applies the same."""

    date_order: str | None = None
    century_start: int | None = None
    author_delimiter: str = _AND

    @classmethod
    def infer(cls, settings: InputSettings, name: object, sample: Iterable[Cells]) -> Self:
        """Check the first batch of paper cells. Read further batches only until one shows the order of dates."""
        batches = iter(sample)
        cells = next(batches, {})
        _check_references(cells, name)
        order, century_start = settings.date_order or _infer_order(cells), settings.century_start
        for column in sorted({"year", "date"} & cells.keys()):
            try:
                dates = parse_dates(cells[column], order, century_start)
            except AmbiguousDate:
                if (order := next(filter(None, map(_infer_order, batches)), None)) is None:
                    raise
                dates = parse_dates(cells[column], order, century_start)
            if len(dates.unreadable) > len(dates.years) - dates.years.null_count:
                raise InputError(
                    f"The {column} column of {name} holds values such as {dates.unreadable[0].as_py()[:60]!r}, which "
                    "cannot be read. Write them as 2020 or 2020-06-25, check source.date_order, or omit the column "
                    f'with {column} = "" under [source.columns].'
                )
        return cls(order, century_start, _infer_author_delimiter(cells.get("authors")))

    def parse(self, content: Content, cells: Cells, headings: Mapping[str, str], name: object) -> Iterator[Batch]:
        """Yield the papers or references in `cells`. `headings` and `name` describe the file in messages."""
        id_columns = ("id",) if content == Content.PAPERS else ("citing", "cited")
        cells, rejected = select_identified_rows(cells, {column: headings[column] for column in id_columns}, name)
        if rejected.rows:
            yield rejected
        if not len(cells[id_columns[0]]):
            return
        if content == Content.REFERENCES:
            yield _parse_edges(cells["citing"], cells["cited"])
            return
        papers = TablePapers(cells, self, str(name))
        yield papers
        yield from papers.count_unreadable_dates()
        if "doi" in cells and headings["doi"] != headings["id"]:
            dois = trim_text(cells["doi"])
            yield Aliases(dois.drop_null(), cells["id"].filter(dois.is_valid()))


@dataclass
class TablePapers(Papers):
    """Parses a column only for the rows that are requested."""

    cells: Cells
    parser: TableParser
    file: str

    def __len__(self) -> int:
        return len(self.cells["id"])

    @functools.cached_property
    def _dates(self) -> dict[str, Dates]:
        order, century_start = self.parser.date_order, self.parser.century_start
        columns = [column for column in ("year", "date") if column in self.cells]
        return {column: parse_dates(self.cells[column], order, century_start) for column in columns}

    @functools.cached_property
    def _abstracts(self) -> Text:
        return _parse_abstracts(self.cells["abstract"])

    def count_unreadable_dates(self) -> list[Tally]:
        counts = {f"unreadable_{column}s": len(dates.unreadable) for column, dates in self._dates.items()}
        return [Tally(name, count) for name, count in counts.items() if count]

    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        def take_rows(values: pa.Array) -> pa.Array:
            return values if rows is None else values.take(rows)

        if name in ("year", "date") and self._dates:
            return take_rows(pc.coalesce(*(getattr(dates, f"{name}s") for dates in self._dates.values())))
        if name not in self.cells:
            return None
        if name == "abstract":
            return take_rows(self._abstracts.values)
        values = take_rows(self.cells[name])
        if name == "id":
            return values
        if name == "references":
            references = _parse_references(values, take_rows(self.cells["id"]))
            reject_rounded_ids(references.flatten(), self.file)
            return references
        if name == "authors":
            ids = take_rows(self.cells["author_ids"]) if "author_ids" in self.cells else None
            return _parse_bylines(values, ids, self.parser.author_delimiter)
        if name in lists.LABEL_LIST_COLUMNS:
            return lists.parse_label_lists(parse_lists(values, "," if name.endswith("keywords") else ""))
        if name == "times_cited":
            return parse_counts(values)
        return parse_flags(values, name) if PAPER_COLUMNS[name] == pa.bool_() else parse_labels(values)

    def text(self, name: str) -> Text | None:
        if name not in self.cells or name not in ("title", "abstract"):
            return super().text(name)
        return self._abstracts if name == "abstract" else Text(cast_to_text(self.cells[name]))

    def has(self, name: str) -> np.ndarray:
        if name != "references" or name not in self.cells or is_list(self.cells[name]):
            return super().has(name)
        content = pc.ascii_trim(cast_to_text(self.cells[name], ID_FIELDS), f"[]{{}}'\";|, \t\r\n{MARK}")
        return pc.binary_length(content).fill_null(0).to_numpy() > 0


def select_identified_rows(cells: Cells, id_headings: Mapping[str, str], file: object) -> tuple[Cells, Rejected]:
    """Keep the rows that have their ids. Skip empty rows and repeated headers, and reject the others."""
    ids = {column: reject_rounded_ids(trim_text(cells[column], ID_FIELDS), file) for column in id_headings}
    is_record = functools.reduce(pc.and_, (pc.not_equal(ids[name], id_headings[name].strip()) for name in ids))
    cells = cells | ids
    if is_record.true_count == len(is_record):
        return cells, Rejected(0, "")
    without_id = (values.filter(is_record.is_null()) for values in cells.values())
    is_filled = [trim_text(values).is_valid() for values in without_id if not pa.types.is_nested(values.type)]
    rejected = Rejected(
        functools.reduce(pc.or_, is_filled).true_count,
        f"{file} has rows with nothing under {' or '.join(map(repr, id_headings.values()))}. "
        "Fill them in, or map a column that every row has under [source.columns].",
    )
    return {column: values.filter(is_record) for column, values in cells.items()}, rejected


def _parse_references(values: pa.Array, ids: pa.Array) -> pa.Array:
    """Split a cell without `;` or `|` at commas and spaces, except at those that the row's own id contains."""
    if is_list(values) or not may_contain(ids, ", "):
        return drop_null_items(parse_lists(values, "[, ]", ID_FIELDS))
    choices = [drop_null_items(parse_lists(values, delimiter, ID_FIELDS)) for delimiter in ("[, ]", ",", "")]
    return pc.if_else(
        pc.match_substring(ids, ","), choices[2], pc.if_else(pc.match_substring(ids, " "), *choices[1::-1])
    )


def _parse_edges(citing: pa.Array, cited: pa.Array) -> References:
    """A `cited` cell may be a list, unless the row's `citing` id also has list syntax."""
    if not may_contain(cited, f";；|[{MARK}"):
        return References(citing, cited)
    is_single = pc.match_substring_regex(citing, r"\||^\[|;(\D|$)")
    cited = transform_where(cited, is_single, lambda ids: pc.binary_join_element_wise("", ids, MARK))
    rows, items = unpack_lists(drop_null_items(parse_lists(cited, fields=ID_FIELDS)))
    return References(citing.take(rows), items)


def _check_references(cells: Cells, name: object) -> None:
    """Reject a `references` column of counts or of written references, whose numbers would be taken for ids."""
    if "references" not in cells or is_list(values := cells["references"]):
        return
    if pa.types.is_integer(values.type) or pa.types.is_floating(values.type):
        raise InputError(
            f"The references column of {name} holds numbers, which are usually reference counts. Omit it with "
            'references = "" under [source.columns] or, if they are ids, store them as lists or text.'
        )
    references, ids = cast_to_text(values, ID_FIELDS).drop_null(), cast_to_text(cells["id"], ID_FIELDS)
    is_written = 2 * pc.match_substring_regex(references, _WRITTEN_REFERENCE).true_count > len(references)
    if is_written and not pc.match_substring_regex(ids, r" \(\d{4}\)|, \d{4}, ").true_count:
        raise InputError(
            f"{name} has written references, such as {references[0].as_py()[:60]!r}, but not the header of a known "
            'export. Set source.export_format to "scopus", "dimensions" or "wos", or omit the column with '
            'references = "" under [source.columns].'
        )


def _infer_order(cells: Cells) -> str | None:
    columns = (trim_text(cells[column]).drop_null().unique() for column in ("date", "year") if column in cells)
    return infer_date_order(cell for column in columns for cell in column.to_pylist())


def _is_comma_list(bylines: pa.Array) -> pa.Array:
    return pc.match_substring_regex(bylines, rf"^{_FULL_NAME}(,{_FULL_NAME})+$")


def _infer_author_delimiter(authors: pa.Array | None) -> str:
    """Return the delimiter that most bylines use, so that a few unusual ones do not change it."""
    if authors is None or is_list(authors):
        return ""
    bylines = trim_text(authors).drop_null()[:5000]
    is_marked = pc.match_substring_regex(bylines, LIST_SYNTAX)
    others = bylines.filter(pc.invert(is_marked))
    comma_count, and_count = _is_comma_list(others).true_count, pc.match_substring_regex(others, _AND).true_count
    if is_marked.true_count >= max(comma_count, and_count, 1):
        return ""
    return _COMMA_OR_AND if comma_count > 0.8 * pc.match_substring(others, ",").true_count else _AND


def _parse_bylines(names: pa.Array, ids: pa.Array | None, delimiter: str) -> pa.Array:
    if delimiter == _COMMA_OR_AND and not is_list(names):  # Remove affiliations, whose punctuation is no delimiter.
        names = pc.replace_substring_regex(trim_text(names), r"\s*\([^()]*[,;][^()]*\)", "")
    return lists.parse_authors(names, ids, delimiter)


def _parse_abstracts(values: pa.Array) -> Text:
    """Return plain text, or inverted indexes as JSON if most cells are objects."""
    if pa.types.is_struct(values.type) or pa.types.is_map(values.type):
        values = pa.array([orjson.dumps(dict(index)) if index else None for index in values.to_pylist()], pa.string())
    text = cast_to_text(values)
    objects = text.filter(pc.starts_with(text, "{"))
    if 2 * pc.match_substring_regex(objects, r"""^\{\s*["'}]""").true_count <= len(text) - text.null_count:
        return Text(text)
    # pandas writes an inverted index as a Python literal.
    is_literal = pc.match_substring(text, "': [")
    return Text(transform_where(text, is_literal, vectorize(_convert_to_json)), Style.INVERTED_INDEX)


def _convert_to_json(literal: str) -> str:
    try:
        return orjson.dumps(ast.literal_eval(literal)).decode()
    except lists.LITERAL_ERRORS:
        return literal  # The matcher counts it as damaged.
