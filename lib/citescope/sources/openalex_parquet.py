"""Reads OpenAlex works in Parquet, decoding only the columns that the scan uses."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citescope.common.errors import InputError
from citescope.keywords.spans import Spans
from citescope.sources import values
from citescope.sources.contract import PAPER_COLUMNS, Batch, Papers, Split, Style, Text
from citescope.sources.lines import make_truncation_error
from citescope.sources.openalex_json import (
    FIELDS,
    MIN_ABSTRACT_BYTES,
    compute_versions,
    convert_authorships,
    reject_non_works,
)
from citescope.storage.files import Location

BATCH_ROWS = 16_384
_COLUMNS = [
    *(field for name, field in FIELDS.items() if name not in ("venue", "authors")),
    "primary_location.source.display_name",
]


def read_works(split: Split) -> Iterator[Batch]:
    with split.file.open() as source:
        try:
            file = pq.ParquetFile(source, buffer_size=4 << 20, pre_buffer=False)
            _check_columns(split.file, file.schema_arrow)
            # Row groups are assigned evenly to byte ranges, so the driver need not read any footer.
            size, count = source.size(), file.num_row_groups
            groups = [group for group in range(count) if split.start <= group * size // count < (split.end or size)]
            columns = _COLUMNS + [FIELDS["authors"]] * split.with_authors
            columns += ["display_name"] * ("title" not in file.schema_arrow.names)
            for batch in file.iter_batches(BATCH_ROWS, groups, columns, use_threads=False) if groups else ():
                ids = values.parse_work_number(Spans.of(batch["id"]))
                if ids.null_count:
                    yield reject_non_works(split.file, ids.null_count)
                    batch, ids = batch.filter(ids.is_valid()), ids.drop_null()
                yield ParquetWorks(batch, ids, split.file)
        except pa.ArrowInvalid:
            raise make_truncation_error(split.file) from None


class ParquetWorks(Papers):
    def __init__(self, batch: pa.RecordBatch, ids: pa.Array, file: Location) -> None:
        self._batch, self._ids, self._file = batch, ids, file

    def __len__(self) -> int:
        return len(self._ids)

    def text(self, name: str) -> Text:
        return Text(Spans.of(self._get_stored_column(name)), Style.PLAIN if name == "title" else Style.INVERTED_INDEX)

    def has(self, name: str) -> np.ndarray:
        if name == "abstract":
            _, starts, ends = self.text(name).values
            return ends - starts >= MIN_ABSTRACT_BYTES
        return (
            pc.list_value_length(self._get_stored_column(name).cast(pa.list_(pa.string()))).fill_null(0).to_numpy() > 0
        )

    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        if name not in FIELDS:
            return None
        stored = self._ids if name == "id" else self._get_stored_column(name)
        stored = stored if rows is None else stored.take(rows)
        match name:
            case "id":
                return stored
            case "version":
                return compute_versions(self._file, _convert_to_milliseconds(stored))
            case "date":
                return _convert_to_milliseconds(stored).cast(pa.timestamp("ms")).cast(pa.date32())
            case "references":
                lists = stored.cast(pa.list_(pa.string()))
                offsets = np.append(0, pc.list_value_length(lists).fill_null(0).to_numpy().cumsum())
                return pa.ListArray.from_arrays(offsets, values.parse_work_number(Spans.of(lists.flatten())))
            case "paratext":
                return pc.or_kleene(stored.cast(pa.bool_()), pc.equal(self.column("type", rows), "paratext"))
            case "venue":
                for key in ("source", "display_name"):
                    stored = pc.struct_field(stored, key) if pa.types.is_struct(stored.type) else stored
            case "authors":
                return convert_authorships(stored.to_pylist())
        typed = stored.cast(PAPER_COLUMNS[name])
        return pc.if_else(pc.equal(typed, ""), None, typed) if typed.type == pa.string() else typed

    def _get_stored_column(self, name: str) -> pa.Array:
        fields = (FIELDS[name], "display_name") if name == "title" else (FIELDS[name],)
        return next((self._batch[field] for field in fields if field in self._batch.schema.names), pa.nulls(len(self)))


def _check_columns(file: Location, schema: pa.Schema) -> None:
    for name in ("id", FIELDS["abstract"]):
        data_type = schema.field(name).type if name in schema.names else None
        if (data_type is None and name == "id") or (data_type is not None and pa.types.is_nested(data_type)):
            raise InputError(
                f"{file} has no text column `{name}`, as OpenAlex's Parquet export has. "
                'Use the published files, or format = "table" for a table of your own.'
            )


def _convert_to_milliseconds(stored: pa.Array) -> pa.Array:
    if pa.types.is_temporal(stored.type):
        return stored.cast(pa.timestamp("ms"), safe=False).cast(pa.int64())
    return values.parse_milliseconds(Spans.of(stored))
