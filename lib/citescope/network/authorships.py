"""Reads the authors of the selected papers."""

from __future__ import annotations

import uuid
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.arrays import sort_unique
from citescope.network.keys import KeyIndex, compute_keys, parse_paper_ids
from citescope.network.parsing import Parser, ParseResult, SplitOutput, open_checkpoint_directory
from citescope.network.records import build_table
from citescope.network.versions import aggregate
from citescope.sources.contract import (
    AUTHOR_FIELDS,
    AUTHOR_LIST,
    AuthorNames,
    Authorships,
    Batch,
    Content,
    Papers,
    Reader,
    Text,
)
from citescope.sources.gaps import describe_gap
from citescope.spark.cluster import Cluster
from citescope.spark.frames import ParquetPart, Partitioner, write_frame, write_table
from citescope.storage.files import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

SCHEMA = pa.schema(
    {"node": pa.int32(), "position": pa.int32()} | dict.fromkeys(("author_id", *AUTHOR_FIELDS[1:]), pa.string())
)
_BYLINES = pa.schema({"node": pa.int32(), "version": pa.int64(), "authors": AUTHOR_LIST})
_AUTHORSHIPS = pa.schema({"node": pa.int32(), "position": pa.int32(), "author_id": pa.int64(), "name": pa.string()})
_NAMES = pa.schema({"author_id": pa.int64(), "name": pa.string()})
# Nearly every paper has an author and nearly every author a name, so even a short gap indicates a truncated file.
_MIN_GAP_LENGTH = 20


class Bylines(NamedTuple):
    table: pa.Table
    """SCHEMA, sorted by node (the paper's index in `paper_ids`) and position (from 1)."""
    rejected_rows: int
    """In the files that hold only authors. The scan has counted the unreadable records."""
    cautions: list[str]


def read_authorships(cluster: Cluster, reader: Reader, paper_ids: pa.Array, scratch: Location) -> Bylines:
    known_shortfalls, parsed = len(reader.incompleteness_warnings), ParseResult()
    with open_checkpoint_directory(scratch, uuid.uuid4().hex) as directory:
        keys = parse_paper_ids(reader, paper_ids)
        nodes = pa.table({"key": keys, "value": np.arange(len(keys), dtype=np.int32)})
        index = write_table(nodes.sort_by("key"), directory)
        if reader.has_content(Content.AUTHORSHIPS):
            parsed = _AuthorshipParser(reader, directory, index).run(cluster, Content.AUTHORSHIPS)
            _check_gaps(reader, "authorships", "selected papers", keys, keys[_read_distinct(parsed, "rows", "node")])
            frame = _join_names(cluster, reader, directory, parsed)
        else:
            frame = _explode_bylines(cluster, _BylineParser(reader, directory, index).run(cluster, Content.PAPERS))
        tables = (part.read() for part in write_frame(cluster, frame, directory))
        table = pa.concat_tables([SCHEMA.empty_table(), *(_conform(table) for table in tables)])
    cautions = reader.incompleteness_warnings[known_shortfalls:]
    if rejected := parsed.counts["authorship_rows_rejected"] + parsed.counts["author_rows_rejected"]:
        example = min(parsed.rejections).rstrip(".")
        cautions.append(f"Unreadable rows in the tables of authors: {rejected:,}. For example: {example}.")
    return Bylines(table.sort_by([(name, "ascending") for name in SCHEMA.names[:3]]), rejected, cautions)


def _explode_bylines(cluster: Cluster, parsed: ParseResult) -> DataFrame:
    """A paper's newest record gives its authors; between equals, the longest list, then the first by content."""
    partitioner = Partitioner.for_rows(cluster, parsed.count_rows("rows"))
    bylines = partitioner.partition(partitioner.read(parsed.get_parts("rows"), _BYLINES), "node")
    newest = aggregate(bylines, ["node"], winner="min(struct(-version, -coalesce(array_size(authors), 0), authors))")
    exploded = newest.selectExpr("node", "posexplode(winner.authors) AS (offset, author)")
    fields = (f"author.{field} AS {name}" for field, name in zip(AUTHOR_FIELDS, SCHEMA.names[2:], strict=True))
    return exploded.selectExpr("node", "offset + 1 AS position", *fields)


def _join_names(cluster: Cluster, reader: Reader, directory: Location, parsed: ParseResult) -> DataFrame:
    """Return one row for an author with several affiliations, with the name from the table of authors if it has one."""
    author_ids = _read_distinct(parsed, "rows", "author_id")
    if len(author_ids):
        index = write_table(pa.table({"key": author_ids, "value": author_ids}), directory)
        parsed.add(_NameParser(reader, directory, index).run(cluster, Content.AUTHOR_NAMES))
    if parsed.get_parts("names"):  # The table of authors is optional.
        _check_gaps(reader, "names", "authors", author_ids, _read_distinct(parsed, "names", "author_id"))
    partitioner = Partitioner.for_rows(cluster, parsed.count_rows("rows"))
    rows = partitioner.partition(partitioner.read(parsed.get_parts("rows"), _AUTHORSHIPS), "author_id")
    names = partitioner.partition(partitioner.read(parsed.get_parts("names"), _NAMES), "author_id")
    return partitioner.join(
        aggregate(rows, ["author_id", "node", "position"], printed_name="min(name)"),
        aggregate(names, ["author_id"], display_name="min(name)"),
        "author_id",
        "left",
    ).selectExpr("node", "position", "author_id", "coalesce(display_name, printed_name) AS name")


def _conform(table: pa.Table) -> pa.Table:
    return build_table(SCHEMA, len(table), **{name: table[name] for name in table.column_names})


def _read_distinct(parsed: ParseResult, table_name: str, column: str) -> np.ndarray:
    values = (part.read([column])[column].to_numpy() for part in parsed.get_parts(table_name))
    return sort_unique(np.concatenate([np.empty(0, np.int64), *values]))


def _check_gaps(reader: Reader, table_name: str, subject: str, expected: np.ndarray, actual: np.ndarray) -> None:
    if gap := describe_gap(expected, actual, _MIN_GAP_LENGTH):
        reader.require_complete(
            f"The table of {table_name} in {reader.settings.path} lacks all {subject} with {gap}. Copy it again."
        )


@dataclass
class _FilteringParser(Parser):
    """Decodes only the rows whose id is in a stored KeyIndex, which has the column `value`."""

    index_parts: list[ParquetPart]

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex.load(self.index_parts)

    def _look_up(self, ids: pa.Array, output: SplitOutput) -> tuple[np.ndarray, pa.Array]:
        output.counts[f"{self.row_name}_read"] += len(ids)
        return self._index.look_up(compute_keys(self.reader, ids)[0], "value")


class _BylineParser(_FilteringParser):
    label = "Scanning authors"
    row_name = "records"
    with_authors = True

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        if not isinstance(batch, Papers):
            return
        rows, nodes = self._look_up(batch.column("id"), output)
        if len(rows) and (authors := batch.column("authors", rows)) is not None:
            versions = batch.column("version", rows)
            versions = 0 if versions is None else versions.fill_null(0)
            output.write("rows", build_table(_BYLINES, len(rows), node=nodes, version=versions, authors=authors))


class _AuthorshipParser(_FilteringParser):
    label = "Scanning authorships"
    row_name = "authorship_rows"

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        assert isinstance(batch, Authorships)
        rows, nodes = self._look_up(batch.papers, output)
        columns = [nodes, batch.positions.take(rows), batch.author_ids.take(rows), _decode_names(batch.names, rows)]
        output.write("rows", pa.table(columns, schema=_AUTHORSHIPS))


class _NameParser(_FilteringParser):
    label = "Scanning authors' names"
    row_name = "author_rows"

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        assert isinstance(batch, AuthorNames)
        rows, author_ids = self._look_up(batch.author_ids, output)
        output.write("names", pa.table([author_ids, _decode_names(batch.names, rows)], schema=_NAMES))


def _decode_names(names: Text, rows: np.ndarray) -> pa.Array:
    from citescope.sources.values import decode_strings  # Only tasks load the compiled kernels.

    return decode_strings(Text(names.values.take(rows), names.style))
