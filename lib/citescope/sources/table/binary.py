"""Parquet files and Excel workbooks."""

import functools
import importlib
from collections.abc import Iterator, Sequence

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from citescope.common.errors import InputError
from citescope.common.spreadsheet import read_sheets
from citescope.sources.table import files
from citescope.sources.table.cells import Cells, is_list, make_cells, make_lists, unpack_lists
from citescope.sources.table.columns import Layout, find_header_row
from citescope.sources.table.files import InputFile, Range, TableFile

_BATCH_ROWS = 16_384


class ParquetFile(TableFile):
    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        super().__init__(file, layouts)
        with file.open() as stream:
            self.metadata = pq.read_metadata(stream)
        schema = self.metadata.schema.to_arrow_schema()
        if any(b"pandas.period" in (field.metadata or {}).values() for field in schema):
            # Until pandas registers its Arrow types, a period is read as a bare count of days or months.
            importlib.import_module("pandas.core.arrays.arrow.extension_types")
        self.fields = schema.names
        self.set_header(self.fields + self.list_nested_paths(self.fields))

    def list_ranges(self) -> list[Range]:
        boundaries, byte_count = [], 0
        for group in range(self.metadata.num_row_groups):
            if byte_count >= files.RANGE_BYTES:
                boundaries.append(group)
                byte_count = 0
            byte_count += self.metadata.row_group(group).total_byte_size
        return files.make_ranges(boundaries)

    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells]:
        paths = {column: [name] if name in self.fields else name.split(".") for column, name in self.headings.items()}
        groups, roots = range(self.metadata.num_row_groups)[start:end], sorted({path[0] for path in paths.values()})
        with self.file.open() as stream:
            parquet = pq.ParquetFile(stream, metadata=self.metadata, buffer_size=1 << 20, pre_buffer=False)
            for batch in parquet.iter_batches(_BATCH_ROWS, groups, roots, use_threads=False):
                yield {
                    column: functools.reduce(self._get_field, path[1:], batch[path[0]])
                    for column, path in paths.items()
                }

    def _get_field(self, values: pa.Array, name: str) -> pa.Array:
        """Return the field `name` of a struct or map, or of each item of a list."""
        if pa.types.is_map(values.type):
            return pc.map_lookup(values, name, "first")
        if is_list(values):
            rows, items = unpack_lists(values)
            return make_lists(rows, self._get_field(items, name), len(values))
        if not pa.types.is_struct(values.type) or values.type.get_field_index(name) < 0:
            raise InputError(f"{self.file} has no nested field {name!r} in {values.type}. Check [source.columns].")
        return pc.struct_field(values, name)


class WorkbookFile(TableFile):
    """The table is the one visible sheet that has its columns, so papers and citations can share a workbook."""

    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        super().__init__(file, layouts)
        with file.open() as stream:
            sheets = [rows for rows in read_sheets(stream.read(), str(file)) if rows]
        if not sheets:
            raise InputError(f"{file} is empty. Export it again.")
        headers = [find_header_row(layouts, rows[: files.MAX_HEADER_ROW]) for rows in sheets]
        best_count = max(count for _, count in headers)
        tables = [rows[index:] for rows, (index, count) in zip(sheets, headers, strict=True) if count == best_count]
        header, *self.rows = tables[0]
        self.set_header(header)
        if len(tables) > 1:
            raise InputError(f"{file} has {len(tables)} sheets with these columns. Hide or delete all but one.")

    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells]:
        for first in range(0, len(self.rows), _BATCH_ROWS):
            yield make_cells(self.rows[first : first + _BATCH_ROWS], self.indices)
