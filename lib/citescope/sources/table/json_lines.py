"""JSON records: one a line, or in one array."""

import itertools
import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

import orjson
import pyarrow as pa

from citescope.common.errors import InputError
from citescope.sources.contract import Rejected
from citescope.sources.table import files
from citescope.sources.table.cells import ID_FIELDS, NAME_FIELDS, Cells
from citescope.sources.table.columns import Layout
from citescope.sources.table.files import InputFile, Range, TableFile
from citescope.sources.table.lists import LIST_COLUMNS, MARK, format_item, mark_items

Record = dict[str, Any]
# What surrounds a record in an array with one record a line, including a byte-order mark.
_RECORD_PADDING = b"[], \t\r\xef\xbb\xbf"
_STRING_OR_TRAILING_COMMA = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|,(?=\s*+[]}])')
_ID_COLUMNS = ("id", "citing", "cited", "references", "author_ids")


class JsonFile(TableFile):
    has_header = False

    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        super().__init__(file, layouts)
        lines = _split_lines(file.read_head(files.HEAD_BYTES))
        first_lines = [line for line in lines if not line.startswith((b"#", b"//", b"```"))][:2]
        self.is_one_document = not any(map(_parse_record, first_lines))
        records = self._read_document() if self.is_one_document else list(filter(None, map(_parse_record, lines)))
        keys = list(dict.fromkeys(itertools.chain.from_iterable(records)))
        paths = self.list_nested_paths(keys)
        self.set_header([*keys, *(path for path in paths if _has_path(records, path.split(".")))])

    def list_ranges(self) -> list[Range]:
        return [(0, None)] if self.is_one_document else self.split_text(0, lambda window: window.find(b"\n") + 1)

    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells | Rejected]:
        if self.is_one_document:
            yield self._extract_cells(self._read_document())
            return
        for block in self.file.read_blocks(start, end):
            lines = _split_lines(block)
            records = [_parse_record(line) for line in lines]
            # A float may have lost digits of the id, such as the last 0 of 2505.24860.
            for key in (self.headings[column] for column in _ID_COLUMNS if column in self.headings):
                for index, record in enumerate(records):
                    if record and _has_float(record.get(key)):
                        records[index] = _parse_record_leniently(lines[index])
            if invalid := [line for line, record in zip(lines, records, strict=True) if record is None]:
                excerpt = invalid[-1][:60].decode(errors="ignore")
                if records[-1] is None and block.endswith(lines[-1]) and lines[-1].startswith(b"{"):
                    raise InputError(f"{self.file} is truncated in the record that starts {excerpt!r}. Copy it again.")
                yield Rejected(len(invalid), f"{self.file}: the line that starts {excerpt!r} is not a JSON object.")
            yield self._extract_cells([record for record in records if record])

    def _read_document(self) -> list[Record]:
        text = b""
        for block in self.file.read_blocks():
            text += block
            files.check_record_size(text, self.file)
        try:
            document = _load_leniently(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.file} is not valid JSON ({error}). Write one JSON object a line.") from None
        records = document if isinstance(document, list) else [document]
        if not all(isinstance(record, dict) for record in records):
            raise InputError(f"{self.file} holds values other than JSON objects. Write one JSON object a line.")
        return records

    def _extract_cells(self, records: list[Record]) -> Cells:
        # Records omit missing values, so a key may first appear anywhere in the file.
        keys = sorted(set().union(*records))
        self.headings = {
            column: keys[index] for column, index in self.layout.find_columns(keys).items()
        } | self.headings
        values = {
            column: [record.get(key) for record in records] if key in keys else _get_path(records, key.split("."))
            for column, key in self.headings.items()
        }
        if any(type(authors) is list and authors and type(authors[0]) is dict for authors in values.get("authors", ())):
            values.setdefault("author_ids", values["authors"])
        cells = {column: _make_column(column, column_values) for column, column_values in values.items()}
        for column in cells.keys() - {"author_ids", "abstract"}:
            example: Any = next(filter(None, values[column]), None)
            example = example[0] if type(example) is list else example
            fields = ID_FIELDS if column in _ID_COLUMNS else NAME_FIELDS
            is_unknown_object = type(example) is dict and example.keys().isdisjoint(fields)
            if is_unknown_object and not any(text.strip(MARK) for text in cells[column].to_pylist()):
                raise InputError(
                    f"{self.file}: {self.headings[column]!r} holds objects with the fields {', '.join(example)}. Name "
                    f'the nested field under [source.columns], as in {column} = "{self.headings[column]}.'
                    f'{next(iter(example), "name")}", or omit the column with {column} = "".'
                )
        return cells


def _get_path(value: Any, path: list[str]) -> Any:
    """Return the nested field at `path`, for each item if the path crosses a list."""
    if path and type(value) is list:
        return [_get_path(item, path) for item in value]
    return value if not path else _get_path(value.get(path[0]), path[1:]) if type(value) is dict else None


def _has_path(value: Any, path: list[str]) -> bool:
    if path and type(value) is list:
        return any(_has_path(item, path) for item in value)
    return not path or (type(value) is dict and path[0] in value and _has_path(value[path[0]], path[1:]))


def _has_float(value: Any) -> bool:
    return float in map(type, value) if type(value) is list else type(value) is float


def _make_column(column: str, values: list[Any]) -> pa.Array:
    if not set(map(type, values)) <= {str, type(None)}:
        fields = ID_FIELDS if column in _ID_COLUMNS else NAME_FIELDS
        if column == "abstract":
            values = [_dump_object(value) if type(value) is dict else value for value in values]
        is_list_column = column in LIST_COLUMNS
        values = [
            mark_items(value, fields) if is_list_column and type(value) is list else format_item(value, fields)
            for value in values
        ]
    try:
        return pa.array(values, pa.string())
    except UnicodeEncodeError:  # JSON can encode half of a surrogate pair.
        return pa.array([value and value.encode(errors="replace") for value in values], pa.string())


def _dump_object(value: Record) -> str:
    try:
        return orjson.dumps(value).decode()
    except orjson.JSONEncodeError:  # half of a surrogate pair
        return json.dumps(value, ensure_ascii=False)


def _split_lines(block: bytes) -> list[bytes]:
    return [line for line in block.splitlines() if line.strip(_RECORD_PADDING)]


def _parse_record(line: bytes) -> Record | None:
    try:
        record = orjson.loads(line.strip(_RECORD_PADDING))
    except orjson.JSONDecodeError:
        return _parse_record_leniently(line)
    return record if type(record) is dict else None


def _parse_record_leniently(line: bytes) -> Record | None:
    try:
        record = _load_leniently(line.strip(_RECORD_PADDING))
    except (ValueError, RecursionError):
        return None
    return record if type(record) is dict else None


def _load_leniently(text: bytes) -> Any:
    """Keep every digit of a number, and accept NaN and a trailing comma."""
    return json.loads(_STRING_OR_TRAILING_COMMA.sub(rb"\1", text), parse_float=str, parse_constant=lambda _: None)
