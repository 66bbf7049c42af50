"""Parses MAG's tab-separated files, in which quotes and backslashes are ordinary characters."""

import functools
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.arrays import find_run_starts
from citescope.common.splitmix import GOLDEN_GAMMA
from citescope.keywords.spans import Spans
from citescope.sources import values
from citescope.sources.contract import (
    Abstracts,
    AuthorNames,
    Authorships,
    Batch,
    Content,
    Papers,
    References,
    Rejected,
    Sample,
    Split,
    Style,
    Text,
)
from citescope.sources.fields import Fields, locate_delimited_fields
from citescope.sources.lines import read_line_blocks, split_file
from citescope.sources.mag import TABLES, VENUES, MagReader, is_header

_USED_COLUMNS = {
    *("PaperId", "Doi", "DocType", "IsParatext", "PaperTitle", "OriginalTitle", "Year", "Date", "OriginalVenue"),
    *("FamilyId", "DocSubTypes", "ReferenceCount", "CitationCount", *VENUES.values()),
    *("Value", "AuthorId", "AuthorSequenceNumber", "OriginalAuthor", "Id", "DisplayName"),
}
# A row is rejected unless these are numbers.
_NUMERIC_COLUMNS = {
    Content.PAPERS: ["PaperId"],
    Content.ABSTRACTS: ["PaperId"],
    Content.REFERENCES: ["PaperId", "Value"],
    Content.AUTHORSHIPS: ["PaperId", "AuthorSequenceNumber", "AuthorId"],
    Content.AUTHOR_NAMES: ["Id"],
}
VenueNames = dict[str, pa.Table]


def read_split(reader: MagReader, split: Split) -> Iterator[Batch]:
    table = TABLES[split.content]
    venues = functools.cache(lambda: {column: _read_venue_names(reader, name) for name, column in VENUES.items()})
    sample = functools.partial(_sample_ids, reader.sampling_interval)
    for fields in _read_fields(reader, table, split):
        if split.content is Content.ABSTRACTS:
            fields = fields.filter_rows(_is_object(fields.get_spans("Value")))
        fields, numbers = _parse_required_numbers(fields, _NUMERIC_COLUMNS[split.content])
        if fields.malformed:
            expected = f"{reader.layouts[table].width} tab-separated fields of MAG's {table}"
            yield Rejected(fields.malformed, f"{split.file} has rows that are not the {expected}")
        if split.content is Content.PAPERS:
            yield MagPapers(fields, numbers[0], venues)
            yield sample("papers", numbers[0])
            yield sample(
                "with_reference_count",
                numbers[0].filter(pc.greater(values.parse_integers(fields.get_spans("ReferenceCount")), 0)),
            )
        elif split.content is Content.ABSTRACTS:
            yield Abstracts(numbers[0], Text(fields.get_spans("Value"), Style.INVERTED_INDEX))
            yield sample("abstracts", numbers[0])
        elif split.content is Content.REFERENCES:
            yield References(*numbers)
            yield sample("citing", numbers[0])
        elif split.content is Content.AUTHOR_NAMES:
            yield AuthorNames(numbers[0], Text(fields.get_spans("DisplayName")))
        else:
            empty = Spans(fields.data, *np.zeros((2, len(fields)), np.int64))
            names = fields.get_spans("OriginalAuthor") if "OriginalAuthor" in fields.names else empty
            yield Authorships(numbers[0], numbers[1], numbers[2], Text(names))


class MagPapers(Papers):
    def __init__(self, fields: Fields, ids: pa.Array, venues: Callable[[], VenueNames]) -> None:
        self._fields, self._ids, self._venues = fields, ids, venues

    def __len__(self) -> int:
        return len(self._ids)

    def text(self, name: str) -> Text | None:
        if name != "title":
            return None
        original, normalised = self._fields.get_spans("OriginalTitle"), self._fields.get_spans("PaperTitle")
        has_original = original.ends > original.starts
        return Text(Spans(original.data, *np.where(has_original, original[1:], normalised[1:])))

    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        spans, has = functools.partial(self._fields.get_spans, rows=rows), self._fields.names.__contains__
        match name:
            case "id":
                return self._ids if rows is None else self._ids.take(rows)
            case "title":
                title = pc.coalesce(
                    *(values.decode_strings(Text(spans(column))) for column in ("OriginalTitle", "PaperTitle"))
                )
                return pc.replace_substring(title, "\r", " ")
            case "year":
                return values.parse_years(spans("Year"))
            case "date":
                return values.parse_dates(spans("Date"))
            case "doi":
                return values.decode_strings(Text(spans("Doi")))
            case "type":
                return values.decode_strings(Text(spans("DocType")))
            case "times_cited":
                return values.parse_counts(spans("CitationCount"))
            case "venue":
                venue_names = [
                    names["name"].take(pc.index_in(values.parse_integers(spans(column)), names["id"])).combine_chunks()
                    for column, names in self._venues().items()
                ]
                return pc.coalesce(*venue_names, values.decode_strings(Text(spans("OriginalVenue"))))
            case "family" if has("FamilyId"):
                return values.parse_integers(spans("FamilyId"))
            case "retracted" if has("DocSubTypes"):
                return pc.match_substring(values.copy_raw_bytes(spans("DocSubTypes")), "Retracted Publication")
            case "paratext" if has("IsParatext"):
                return pc.match_substring_regex(values.copy_raw_bytes(spans("IsParatext")), "^[tT1]")
        return None


def _read_fields(reader: MagReader, table: str, split: Split) -> Iterator[Fields]:
    width, columns = reader.layouts[table]
    positions = {name: position for position, name in enumerate(columns) if name in _USED_COLUMNS}
    for block_index, block in enumerate(read_line_blocks(split)):
        if block_index == split.start == 0 and is_header(bytes(block[:64])):
            block = block[np.argmax(block == ord("\n")) + 1 :]
        if not block.min(initial=1):  # Stray NUL bytes are not part of the text.
            block = np.frombuffer(bytes(block).replace(b"\0", b""), np.uint8)
        yield locate_delimited_fields(block, "\t", width, positions)


def _sample_ids(interval: int, name: str, ids: pa.Array) -> Sample:
    """Sample by a hash of the id, so that every table gives the same papers."""
    keys = ids.to_numpy()
    keys = keys[find_run_starts(keys)]
    hashes = keys.view(np.uint64) * GOLDEN_GAMMA  # Fibonacci hashing: uniform in [0, 2**64).
    return Sample(name, keys[hashes <= (2**64 - 1) // interval].tolist())


def _parse_required_numbers(fields: Fields, names: Sequence[str]) -> tuple[Fields, list[pa.Array]]:
    numbers = [values.parse_integers(fields.get_spans(name)) for name in names]
    if not any(column.null_count for column in numbers):
        return fields, numbers
    valid = np.logical_and.reduce([column.is_valid().to_numpy(zero_copy_only=False) for column in numbers])
    return fields.filter_rows(valid), [column.filter(valid) for column in numbers]


def _is_object(spans: Spans) -> np.ndarray:
    return (spans.data[spans.starts] == ord("{")) & (spans.data[spans.ends - 1] == ord("}"))


def _read_venue_names(reader: MagReader, table: str) -> pa.Table:
    parts = [pa.schema({"id": pa.int64(), "name": pa.string()}).empty_table()]
    for split in (split for file in reader.tables.get(table, []) for split in split_file(Content.PAPERS, file)):
        for block in _read_fields(reader, table, split):
            fields, (ids,) = _parse_required_numbers(block, ["Id"])
            parts.append(pa.table({"id": ids, "name": values.decode_strings(Text(fields.get_spans("DisplayName")))}))
    return pa.concat_tables(parts).combine_chunks()
