"""The tables that the parsers produce and that Spark joins. All of them identify works by their int64 keys."""

import enum
from typing import Any

import numpy as np
import pyarrow as pa

from citescope.sources.contract import PAPER_COLUMNS

NO_YEAR = -1
# The bits of a `flags` column.
HAS_ABSTRACT, HAS_REFERENCES = 1, 2


class Status(enum.IntEnum):
    """The outcome of the filters for a record. Between copies of equal version, the lowest status wins."""

    ELIGIBLE = 0
    EXCLUDED = enum.auto()
    OUTSIDE_DATES = enum.auto()
    UNDATED = enum.auto()
    OTHER_TYPE = enum.auto()
    OTHER_LANGUAGE = enum.auto()
    RETRACTED = enum.auto()
    PARATEXT = enum.auto()
    EXPANSION = enum.auto()
    # Rows with these statuses describe an id, and are not records.
    MERGED = enum.auto()
    DELETED = enum.auto()
    ALIAS = enum.auto()


# A deletion log also lists merged records, so a merge outranks a deletion. Records rank next, and aliases last.
STATUS_VERSIONS = {Status.MERGED: 2**63 - 1, Status.DELETED: 2**63 - 2, Status.ALIAS: -1}

# A row for every record, deletion, merge and alias of the source.
RECORDS = pa.schema(
    {
        "key": pa.int64(),
        "target": pa.int64(),  # The work that the row resolves to: itself, its family's primary or a merge's survivor.
        "version": pa.int64(),
        "status": pa.int32(),
        "year": pa.int32(),
        "flags": pa.int32(),
    }
)
# What other rows reveal about a key: flags for its record, or the check of a string id that hashes to it.
MARKS = pa.schema({"key": pa.int64(), "flags": pa.int32(), "check": pa.int64()})
REFERENCES = pa.schema({"node": pa.int32(), "cited": pa.int64()})
# Descriptions of cited works whose keys are hashes. A key may repeat.
WORKS = pa.schema({"key": pa.int64(), "id": pa.string(), "label": pa.string(), "doi": pa.string()})

PUBLISHED_COLUMNS = ("title", "year", "date", "venue", "doi")
DETAIL_COLUMNS = (
    *("abstract", "author_keywords", "index_keywords", "countries", "institutions", "times_cited", "sources"),
    *("type", "language"),
)
# The records that are selected, or that a near miss would select, unless another row supersedes them.
CANDIDATES = pa.schema(
    {
        "record_id": pa.int64(),  # Unique within one scan.
        "key": pa.int64(),
        "target": pa.int64(),
        "version": pa.int64(),
        "paper_id": pa.string(),
        "selected": pa.bool_(),
        "in_reference": pa.bool_(),
        "keywords": pa.list_(pa.int32()),
        "excerpts": pa.list_(pa.binary()),
        "near_misses": pa.list_(pa.int32()),
        "required_by": pa.list_(pa.int32()),
        "references": pa.list_(pa.int64()),
        **{name: PAPER_COLUMNS[name] for name in PUBLISHED_COLUMNS + DETAIL_COLUMNS},
    }
)


def build_table(schema: pa.Schema, row_count: int, **columns: Any) -> pa.Table:
    """Build a table of `schema`. A column is an array, an integer for all rows, or null if it is None or absent."""

    def convert(field: pa.Field) -> pa.Array:
        values = columns.get(field.name)
        if values is None:
            return pa.nulls(row_count, field.type)
        if isinstance(values, int):
            return pa.repeat(pa.scalar(values, field.type), row_count)
        return (pa.array(values) if isinstance(values, np.ndarray) else values).cast(field.type)

    return pa.table(list(map(convert, schema)), schema=schema)


def project_schema(schema: pa.Schema, *names: str) -> pa.Schema:
    return pa.schema(map(schema.field, names))
