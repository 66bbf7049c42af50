"""Parses OpenAlex works in JSON Lines, and the logs of deleted and merged works."""

import datetime
from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.keywords.spans import Spans
from citescope.sources import values
from citescope.sources.contract import AUTHOR_LIST, Batch, Papers, Rejected, Removals, Split, Style, Tally, Text
from citescope.sources.fields import Fields, locate_delimited_fields, locate_json_fields
from citescope.sources.lines import read_first_lines, read_line_blocks
from citescope.sources.openalex import parse_partition_date
from citescope.storage.files import Location

# OpenAlex's name for each column.
FIELDS = {
    "id": "id",
    "version": "updated_date",
    "title": "title",
    "abstract": "abstract_inverted_index",
    "year": "publication_year",
    "date": "publication_date",
    "venue": "primary_location",
    "doi": "doi",
    "type": "type",
    "language": "language",
    "retracted": "is_retracted",
    "paratext": "is_paratext",
    "expansion": "is_xpac",
    "times_cited": "cited_by_count",
    "references": "referenced_works",
    "authors": "authorships",
}
MIN_ABSTRACT_BYTES = len('{"":[0]}')
# OpenAlex gives these ids to every author that it has not identified, and to every deleted one.
_PLACEHOLDER_AUTHORS = ("A9999999999", "A5317838346")
_TIME_BITS = 44


def read_works(split: Split) -> Iterator[Batch]:
    for block in read_line_blocks(split):
        yield from _parse_block(block, split.file)


def read_log(split: Split) -> Iterator[Batch]:
    header = [
        name.strip('" ') for name in b"".join(read_first_lines(split.file)[:1]).decode(errors="replace").split(",")
    ]
    if header == [""]:
        return
    id_columns = [name for name in ("id", "work_id", "merge_into_id") if name in header]
    if id_columns not in (["id"], ["work_id"], ["id", "merge_into_id"]):
        raise InputError(f"{split.file} has no id column, so it is not OpenAlex's log. Copy it again, or remove it.")
    for block_index, block in enumerate(read_line_blocks(split)):
        fields = locate_delimited_fields(block, ",", len(header), {name: header.index(name) for name in id_columns})
        ids = pa.record_batch(
            {name: values.parse_work_number(fields.get_spans(name)) for name in id_columns}
        ).drop_null()
        rows = fields.malformed + len(fields) - (block_index == split.start == 0)
        yield Tally("removals_read", rows)
        yield Tally("removals_rejected", rows - len(ids))
        yield Removals(*ids.columns)


def compute_versions(file: Location, milliseconds: pa.Array) -> pa.Array:
    """Return versions that order records by their partition's date, then by their own update time."""
    update_times = milliseconds.fill_null(0).to_numpy().clip(0, 2**_TIME_BITS - 1)
    partition = parse_partition_date(file)
    days = (partition - datetime.date(1970, 1, 1)).days if partition else update_times // values.MILLISECONDS_PER_DAY
    return pa.array(np.clip(days, 0, 2 ** (62 - _TIME_BITS)) << _TIME_BITS | update_times)


def convert_authorships(bylines: list[Any]) -> pa.Array:
    return pa.array(
        [list(map(_convert_authorship, value)) if isinstance(value, list) else [] for value in bylines], AUTHOR_LIST
    )


def reject_non_works(file: Location, rows: int) -> Rejected:
    return Rejected(rows, f"{file} has rows that are not OpenAlex works (in JSON: one object a line, with a W… id)")


class JsonWorks(Papers):
    def __init__(self, fields: Fields, ids: pa.Array, file: Location) -> None:
        self._fields, self._ids, self._file = fields, ids, file

    def __len__(self) -> int:
        return len(self._ids)

    def text(self, name: str) -> Text:
        return Text(self._get_spans(name), Style.JSON_STRING if name == "title" else Style.INVERTED_INDEX)

    def has(self, name: str) -> np.ndarray:
        _, starts, ends = self._get_spans(name)
        return ends - starts >= (MIN_ABSTRACT_BYTES if name == "abstract" else len('["W1"]'))

    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        if name not in FIELDS:
            return None
        spans = self._get_spans(name, rows)
        match name:
            case "id":
                return self._ids if rows is None else self._ids.take(rows)
            case "version":
                return compute_versions(self._file, values.parse_milliseconds(spans))
            case "year":
                return values.parse_years(spans)
            case "times_cited":
                return values.parse_counts(spans)
            case "date":
                return values.parse_dates(spans)
            case "references":
                return values.parse_work_numbers(spans)
            case "retracted" | "expansion":
                return _is_true(spans)
            case "paratext":
                return pc.or_(
                    _is_true(spans), pc.equal(values.copy_raw_bytes(self._get_spans("type", rows)), b'"paratext"')
                )
            case "venue":
                return pa.array(
                    [_get_nested_text(value, "source", "display_name") for value in _parse_values(spans)], pa.string()
                )
            case "authors":
                return convert_authorships(_parse_values(spans))
        return values.decode_strings(Text(spans, Style.JSON_STRING))

    def _get_spans(self, name: str, rows: np.ndarray | None = None) -> Spans:
        spans = self._fields.get_spans(FIELDS[name], rows)
        if name != "title":
            return spans
        has_title = (spans.ends > spans.starts) & (spans.data[spans.starts] == ord('"'))
        return Spans(spans.data, *np.where(has_title, spans[1:], self._fields.get_spans("display_name", rows)[1:]))


def _parse_block(block: np.ndarray, file: Location, accepts_pages: bool = True) -> Iterator[Batch]:
    fields = locate_json_fields(block, [*FIELDS.values(), "display_name", "results"])
    ids = values.parse_work_number(fields.get_spans("id"))
    valid = ids.is_valid().to_numpy(zero_copy_only=False)
    works = fields.filter_rows(valid)
    rejected = works.malformed
    # A line without an id may be a whole page of results, as saved from the API.
    for page in (
        _parse_values(fields.get_spans("results", np.flatnonzero(~valid))) if accepts_pages and rejected else ()
    ):
        if isinstance(page, list):
            rejected -= 1
            lines = b"".join(orjson.dumps(work, option=orjson.OPT_APPEND_NEWLINE) for work in page)
            yield from _parse_block(np.frombuffer(lines, np.uint8), file, accepts_pages=False)
    if rejected:
        yield reject_non_works(file, rejected)
    yield JsonWorks(works, ids.drop_null(), file)


def _is_true(spans: Spans) -> pa.Array:
    return pa.array((spans.ends - spans.starts == len("true")) & (spans.data[spans.starts] == ord("t")))


def _parse_values(spans: Spans) -> list[Any]:
    return list(map(values.parse_json, values.copy_raw_bytes(spans).to_pylist()))


def _get_nested_text(value: Any, *path: str) -> str | None:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return values.get_text(value)


def _convert_authorship(authorship: Any) -> dict[str, str | None]:
    author_id = (_get_nested_text(authorship, "author", "id") or "").rpartition("/")[2]
    name, as_printed = (
        _get_nested_text(authorship, "author", "display_name"),
        _get_nested_text(authorship, "raw_author_name"),
    )
    if author_id in _PLACEHOLDER_AUTHORS:
        return {"id": None, "name": as_printed}
    orcid = (_get_nested_text(authorship, "author", "orcid") or "").rpartition("/")[2]
    return {"id": author_id or None, "name": name or as_printed, "orcid": orcid or None}
