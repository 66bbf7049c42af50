"""Moves tables between Parquet files and DataFrames, and partitions the DataFrames' joins.

Tasks write with pyarrow, so the JVM needs no connector or credentials for the output's storage.
"""

from __future__ import annotations

import uuid
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from citescope.spark.cluster import Cluster
from citescope.storage.files import Location, map_concurrently

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

ROW_GROUP_BYTES = 32 << 20
# The hash table of one partition then fits in a task's memory, and mostly in the CPU cache.
ROWS_PER_PARTITION = 500_000
_DATABRICKS_MOUNTS = ("/Volumes/", "/dbfs/", "/Workspace/")


class ParquetPart(NamedTuple):
    location: Location
    row_count: int

    def read(self, columns: Sequence[str] | None = None) -> pa.Table:
        return self.location.read_table(None if columns is None else list(columns))


class PartWriter(ExitStack):
    """Streams tables into one new Parquet file, in bounded memory. It creates no file unless it receives rows."""

    def __init__(self, directory: Location) -> None:
        super().__init__()
        # The name is unique, so that a retried task cannot overwrite the file of another attempt.
        self._location = directory / f"{uuid.uuid4().hex}.parquet"
        self._writer: pq.ParquetWriter | None = None
        self._buffer: list[pa.Table] = []
        self._buffered_bytes = self._row_count = 0

    def write(self, table: pa.Table) -> None:
        if len(table):
            self._buffer.append(table)
            self._buffered_bytes += table.get_total_buffer_size()
            self._row_count += len(table)
        if self._buffered_bytes >= ROW_GROUP_BYTES:
            self._flush()

    def finish(self) -> list[ParquetPart]:
        """Close the file, and return it as a list of at most one part."""
        if self._buffer:
            self._flush()
        self.close()
        return [ParquetPart(self._location, self._row_count)] if self._row_count else []

    def _flush(self) -> None:
        table = pa.concat_tables(self._buffer)
        if self._writer is None:
            file = self.enter_context(self._location.create())
            options = {"use_dictionary": False, "write_statistics": False, "write_page_checksum": True}
            self._writer = self.enter_context(pq.ParquetWriter(file, table.schema, **options))
        self._writer.write_table(table)
        self._buffer, self._buffered_bytes = [], 0


def write_table(table: pa.Table, directory: Location) -> list[ParquetPart]:
    """Store a table of the driver for tasks or for `read_frame`."""
    with PartWriter(directory) as writer:
        writer.write(table)
        return writer.finish()


def write_frame(cluster: Cluster, frame: DataFrame, directory: Location, label: str | None = None) -> list[ParquetPart]:
    """Compute `frame`, and store each of its non-empty partitions as a file in `directory`."""
    written = cluster.map_batches(frame, partial(_write_partition, directory), "uri string, row_count long")
    rows = cluster.collect(written, label).to_pylist()
    return [ParquetPart(Location(row["uri"]), row["row_count"]) for row in rows]


def move_parts(parts: Sequence[ParquetPart], directory: Location) -> list[ParquetPart]:
    """Move `parts` to a directory that will be read whole. Their own may also hold the files of failed tasks."""
    moved = [part._replace(location=directory / f"{index:05}.parquet") for index, part in enumerate(parts)]
    map_concurrently(lambda pair: pair[0].location.move_to(pair[1].location), zip(parts, moved, strict=True))
    return moved


def read_frame(cluster: Cluster, files: Sequence[Location], schema: pa.Schema) -> DataFrame:
    """Return the columns of `schema` from Parquet files. Spark reads them itself unless it may need a connector."""
    from pyspark.sql.pandas.types import from_arrow_schema

    spark_schema = from_arrow_schema(schema)
    if not files:
        return cluster.spark.createDataFrame([], spark_schema).where("false")
    if files[0].is_local and not files[0].resolve()[1].startswith(_DATABRICKS_MOUNTS):
        return cluster.spark.read.schema(spark_schema).parquet(*(file.spark_pattern for file in files))
    return cluster.create_frame(partial(_read_file, files, schema), len(files), spark_schema.simpleString())


@contextmanager
def cache_frame(frame: DataFrame) -> Iterator[DataFrame]:
    """Cache `frame` during the block. Under Spark Connect it is recomputed: Databricks serverless has no cache."""
    is_cached = ".connect." not in type(frame).__module__
    try:
        yield frame.persist() if is_cached else frame
    finally:
        if is_cached:
            frame.unpersist()


@dataclass(frozen=True)
class Partitioner:
    """Partitions the inputs of joins and aggregations by their size, whatever the session's settings.

    A small input is one partition. That satisfies every distribution that Spark requires, so it plans no shuffle.
    """

    cluster: Cluster
    partition_count: int

    @classmethod
    def for_rows(cls, cluster: Cluster, row_count: int) -> Partitioner:
        count = 1 + row_count // ROWS_PER_PARTITION
        return cls(cluster, count if count == 1 else count + -count % cluster.slots)

    def read(self, parts: Sequence[ParquetPart], schema: pa.Schema) -> DataFrame:
        frame = read_frame(self.cluster, [part.location for part in parts], schema)
        return frame.coalesce(1) if self.partition_count == 1 else frame

    def partition(self, frame: DataFrame, key: str) -> DataFrame:
        """Hash-partition `frame` by the column `key`. Spark drops the shuffle if the frame is partitioned so."""
        return frame.coalesce(1) if self.partition_count == 1 else frame.repartition(self.partition_count, key)

    def join(self, left: DataFrame, right: DataFrame, key: str, how: str) -> DataFrame:
        """Hash-join on `key`, which is unique in `right`. The hint also prevents a broadcast by a wrong estimate."""
        return self.partition(left, key).join(self.partition(right, key).hint("shuffle_hash"), key, how)


def _write_partition(directory: Location, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    with PartWriter(directory) as writer:
        for batch in batches:
            writer.write(pa.table(batch))
        parts = writer.finish()
    for location, row_count in parts:
        yield pa.record_batch({"uri": [location.uri], "row_count": [row_count]})


def _read_file(files: Sequence[Location], schema: pa.Schema, index: int) -> Iterator[pa.RecordBatch]:
    with files[index].open() as file:
        for batch in pq.ParquetFile(file).iter_batches(columns=schema.names, use_threads=False):
            yield batch.select(schema.names).cast(schema)
