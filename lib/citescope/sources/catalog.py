"""The reader of the tables that Spark reads. Their cells are parsed by the same rules as those of a table file."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.sources.contract import Batch, Content, DataFrameReader, Reader
from citescope.sources.exports.formats import is_export_header
from citescope.sources.exports.reader import ExportReader
from citescope.sources.spark_tables import SparkTable, find_table
from citescope.sources.table.cells import normalize_ids
from citescope.sources.table.columns import make_table_layouts
from citescope.sources.table.parser import Cells, TableParser
from citescope.spark.cluster import Cluster
from citescope.spark.frames import move_parts, write_frame
from citescope.storage.keys import compute_digest
from citescope.storage.stages import StageStore, StageWriter

if TYPE_CHECKING:
    from pyspark.sql import DataFrame
    from pyspark.sql.types import DataType

SAMPLE_ROWS = 5000
_SETTING_NAMES = {Content.PAPERS: "path", Content.REFERENCES: "citations"}


class CatalogReader(DataFrameReader):
    """`tables` holds those of `source.path` and `source.citations` that Spark reads. The others are plain files."""

    how_to_get_references = (
        "Give a column of cited ids (`references` under [source.columns]), or a table of citations "
        "(`source.citations`, or `citations=` in Python), and check that they use the papers' ids."
    )

    def __init__(self, settings: SourceSettings, cluster: Cluster | None = None) -> None:
        super().__init__(settings)
        self._cluster, self._layouts = cluster, make_table_layouts(settings.columns)
        self._paths = {content: path for content, name in _SETTING_NAMES.items() if (path := getattr(settings, name))}
        self.tables: dict[Content, SparkTable] = {}
        for content, path in self._paths.items():
            version = settings.version if content is Content.PAPERS else None
            if table := find_table(settings, path, version, self._layouts[content], cluster):
                self.tables[content] = table
        for source in settings.merge:
            for content, name in _SETTING_NAMES.items():
                if (path := getattr(source, name)) and find_table(source, path, None, self._layouts[content], cluster):
                    raise InputError(f"{path} is a Delta or partitioned table. Give it under [source], not as a merge.")
        self.files = [file for table in self.tables.values() for file in table.files]
        if self.tables and self._has_plain_files:
            plain_paths = [path for content, path in self._paths.items() if content not in self.tables]
            for path in plain_paths + [path for source in settings.merge for path in (source.path, source.citations)]:
                if path:
                    self.files += ExportReader(SourceSettings(format="table", path=path)).files

    @property
    def is_delta(self) -> bool:
        return Content.PAPERS in self.tables and self.tables[Content.PAPERS].commit is not None

    @cached_property
    def fingerprint(self) -> str:
        """A table that has neither files nor commits is identified by a hash of its rows, which takes one pass."""
        identities = [
            table.commit if table.is_versioned else self._hash_rows(content) for content, table in self.tables.items()
        ]
        return compute_digest(super().fingerprint, identities)

    def prepare(self, cluster: Cluster, stages: StageStore) -> Reader:
        """Exports, and tables that are combined with plain files, are copied to Parquet for the reader of files."""
        self._cluster = cluster
        if not (self._has_plain_files or self._is_export):
            return self
        # An export must be one file, since the reader compares the columns that its files fill.
        frames = {content: frame.coalesce(1) if self._is_export else frame for content, frame in self._frames.items()}
        inputs = [self.content_version, self._is_export]
        directory = stages.stage("tables", inputs, partial(_copy_tables, cluster, frames)).directory
        paths = {_SETTING_NAMES[content]: (directory / _SETTING_NAMES[content]).uri for content in self.tables}
        return ExportReader(self.settings.model_copy(update={"format": "table", **paths})).prepare(cluster, stages)

    def get_frame(self, content: Content, with_authors: bool = False) -> DataFrame | None:
        if content not in self.tables:
            return None
        _ = self._parser  # Tasks receive it with the reader.
        frame = self._select_columns(content)
        return frame if with_authors else frame.drop("authors", "author_ids")

    def parse(self, content: Content, rows: pa.RecordBatch) -> Iterator[Batch]:
        return self._parser.parse(content, _get_cells(rows), self._headings[content], self._paths[content])

    def normalize_ids(self, ids: pa.Array) -> pa.Array:
        return normalize_ids(ids)

    def __getstate__(self) -> dict[str, Any]:
        return {
            name: value for name, value in vars(self).items() if name not in ("files", "tables", "_cluster", "_frames")
        }

    @property
    def _has_plain_files(self) -> bool:
        return self.tables.keys() != self._paths.keys() or bool(self.settings.merge)

    @property
    def _is_export(self) -> bool:
        papers = self._frames.get(Content.PAPERS)
        return bool(self.settings.export_format) or (papers is not None and is_export_header(papers.columns))

    @cached_property
    def _frames(self) -> dict[Content, DataFrame]:
        from pyspark.errors import AnalysisException

        assert self._cluster
        frames = {}
        for content, table in self.tables.items():
            try:
                frames[content] = table.load(self._cluster)
                _ = frames[content].schema  # Spark Connect resolves the table only now.
            except AnalysisException as error:
                reason, setting = str(error).partition("\n")[0], _SETTING_NAMES[content]
                raise InputError(
                    f"Spark cannot read {self._paths[content]}. Check source.{setting}. {reason}"
                ) from None
        return frames

    @cached_property
    def _headings(self) -> dict[Content, dict[str, str]]:
        """For each table, the name or dotted path of each of citescope's columns that it has."""
        headings = {}
        for content in self.tables:
            header = list(self._list_fields(content))
            columns = self._layouts[content].require_columns(header, self._paths[content])
            headings[content] = {column: header[index] for column, index in columns.items()}
        return headings

    @cached_property
    def _parser(self) -> TableParser:
        def sample_cells() -> Iterator[Cells]:
            assert self._cluster
            frame = self._select_columns(Content.PAPERS)
            yield _get_cells(self._cluster.collect(frame.limit(SAMPLE_ROWS)))
            dates = frame.select([name for name in ("year", "date") if name in frame.columns])
            yield _get_cells(self._cluster.collect(dates.distinct()))  # Only if the sample leaves their order open.

        return TableParser.infer(self.settings, self.settings.path, sample_cells())

    def _list_fields(self, content: Content) -> dict[str, str]:
        return _list_fields(self._frames[content].schema, self.settings.columns)

    def _select_columns(self, content: Content) -> DataFrame:
        fields = self._list_fields(content)
        columns = (f"{fields[heading]} AS `{column}`" for column, heading in self._headings[content].items())
        return self._frames[content].selectExpr(*columns)

    def _hash_rows(self, content: Content) -> list[Any]:
        assert self._cluster
        frame = self._frames[content] if self._is_export else self._select_columns(content)
        # xxhash64 itself ignores nulls and refuses maps. A sum does not depend on the order of rows.
        checksum = frame.selectExpr("sum(CAST(xxhash64(to_json(struct(*))) AS decimal(20, 0))) AS checksum")
        return [frame.schema.json(), self._cluster.collect(checksum).to_pylist()]


def _list_fields(schema: DataType, overrides: Mapping[str, str]) -> dict[str, str]:
    """Return the SQL expression of each column and nested field, by its dotted path, the shallowest first."""
    from pyspark.sql import types as T

    fields: dict[str, str] = {}
    pending = [("", "", schema)]
    for path, expression, data_type in pending:
        if path:
            # Spark's cast takes a timestamp's day in the session's time zone, as the table displays it.
            cast = {"timestamp": "date", "variant": "string"}.get(data_type.typeName(), "")
            fields.setdefault(path[:-1], f"{cast}({expression[:-1]})")
        element_type = data_type.elementType if isinstance(data_type, T.ArrayType) else data_type
        children = (
            [(field.name, field.dataType) for field in element_type] if isinstance(element_type, T.StructType) else []
        )
        if isinstance(data_type, T.MapType):
            keys = [name.removeprefix(path).partition(".")[0] for name in overrides.values() if name.startswith(path)]
            children = [(key, data_type.valueType) for key in keys]
        for name, child_type in children:
            nested_type = child_type if element_type is data_type else T.ArrayType(child_type)
            pending.append((f"{path}{name}.", f"{expression}`{name.replace('`', '``')}`.", nested_type))
    return fields


def _get_cells(rows: pa.Table | pa.RecordBatch) -> Cells:
    return {
        name: column.combine_chunks() for name, column in zip(rows.schema.names, pa.table(rows).columns, strict=True)
    }


def _copy_tables(cluster: Cluster, frames: dict[Content, DataFrame], writer: StageWriter) -> None:
    for content, frame in frames.items():
        parts = write_frame(cluster, frame, writer.scratch, "Copying the table")
        if not move_parts(parts, writer.directory / _SETTING_NAMES[content]):
            raise InputError(f"The table of source.{_SETTING_NAMES[content]} has no rows.")
