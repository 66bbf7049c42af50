"""Runs a reader on the executors and checkpoints the parsed rows as Parquet, which Spark then reads as DataFrames.

Each split has its own checkpoint, so the source is read once, and an interrupted scan resumes.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from typing import ClassVar

import numpy as np
import pyarrow as pa
from pydantic import TypeAdapter

from citescope.common.arrays import sort_unique
from citescope.common.errors import InputError
from citescope.common.progress import log
from citescope.network.keys import compute_keys
from citescope.network.records import MARKS, build_table
from citescope.sources.contract import Batch, Content, DataFrameReader, Reader, Rejected, Sample, Split, Tally
from citescope.spark.cluster import Cluster
from citescope.spark.frames import ParquetPart, PartWriter
from citescope.storage.files import Location, map_concurrently
from citescope.storage.stages import matches_checksum
from citescope.storage.task_cache import TaskResultCache

# The driver and the community search hold the selection in memory.
LIMITS = {"papers": 10_000_000, "abstracts": 30_000_000, "references": 300_000_000, "bytes of text": 2_000_000_000}
BYTES_PER_SECOND = 500_000_000
SAMPLED_SPLITS = 64


@dataclass
class ParseResult:
    """The output of one split, or the sum of several. `parts` holds the files of each table, by its name."""

    counts: Counter[str] = field(default_factory=Counter)  # Reported to the user.
    statistics: Counter[str] = field(default_factory=Counter)  # For LIMITS and for planning the joins.
    rejections: list[str] = field(default_factory=list)
    samples: dict[str, list[int]] = field(default_factory=dict)
    parts: dict[str, list[ParquetPart]] = field(default_factory=dict)
    checksums: dict[str, list[int]] = field(default_factory=dict)  # URI -> [size, checksum]

    def add(self, other: "ParseResult") -> None:
        self.counts.update(other.counts)
        self.statistics.update(other.statistics)
        self.rejections += other.rejections
        for name, ids in other.samples.items():
            self.samples.setdefault(name, []).extend(ids)
        for name, parts in other.parts.items():
            self.parts.setdefault(name, []).extend(parts)

    def get_parts(self, table_name: str) -> list[ParquetPart]:
        return self.parts.get(table_name, [])

    def count_rows(self, *table_names: str) -> int:
        return sum(part.row_count for name in table_names for part in self.get_parts(name))


_RESULT_JSON = TypeAdapter(ParseResult)


class SplitOutput(ExitStack):
    """Collects the rows and the counts of one split."""

    def __init__(self, reader: Reader, directory: Location, split_index: int) -> None:
        super().__init__()
        self._reader, self._directory = reader, directory
        self._writers: dict[str, PartWriter] = {}
        self._next_record_id = split_index * 2**32
        self.result = ParseResult()
        self.counts, self.statistics = self.result.counts, self.result.statistics

    def write(self, table_name: str, rows: pa.Table) -> None:
        if table_name not in self._writers:
            self._writers[table_name] = self.enter_context(PartWriter(self._directory / table_name))
        self._writers[table_name].write(rows)

    def write_flag(self, keys: np.ndarray, flag: int) -> None:
        keys = sort_unique(keys)
        self.write("marks", build_table(MARKS, len(keys), key=keys, flags=flag))

    def compute_keys(self, ids: pa.Array) -> np.ndarray:
        """Return the keys of `ids`, and record the checks of string ids, so that a hash collision is detected."""
        keys, checks = compute_keys(self._reader, ids)
        if checks is not None:
            rows = np.unique(keys ^ checks, return_index=True)[1]
            self.write("marks", build_table(MARKS, len(rows), key=keys[rows], flags=0, check=checks[rows]))
        return keys

    def allocate_record_ids(self, count: int) -> np.ndarray:
        self._next_record_id += count
        return np.arange(self._next_record_id - count, self._next_record_id)

    def finish(self) -> str:
        """Close the files, and return the result as JSON."""
        self.result.parts = {name: writer.finish() for name, writer in self._writers.items()}
        for file, _ in (part for parts in self.result.parts.values() for part in parts):
            if info := file.get_info():
                self.result.checksums[file.uri] = [info.size, file.compute_checksum()]
        return _RESULT_JSON.dump_json(self.result).decode()


@dataclass
class Parser(ABC):
    """Parses one kind of content. It is pickled for each Spark task, so a cached property is loaded once per task.

    Splits that have a checkpoint in `directory` are skipped, so a directory must serve one study of one source.
    """

    reader: Reader
    directory: Location

    label: ClassVar[str]
    row_name: ClassVar[str]  # The counts are named `<row_name>_read` and `<row_name>_rejected`.
    with_authors: ClassVar[bool] = False

    @abstractmethod
    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        """Write the batch's rows to `output`, and add their number to `<row_name>_read`."""

    def run(self, cluster: Cluster, content: Content) -> ParseResult:
        total = ParseResult()
        for results in self._run_in_rounds(cluster, content):
            for result in results:
                total.add(_RESULT_JSON.validate_json(result))
            _check_limits(total.statistics)
            self._check_rejections(total)
        return total

    def _run_in_rounds(self, cluster: Cluster, content: Content) -> Iterator[Iterable[str]]:
        """Yield the splits' results. A sample of a large source runs first, so that an error is raised early."""
        if isinstance(self.reader, DataFrameReader):
            if (frame := self.reader.get_frame(content, self.with_authors)) is not None:
                results = cluster.map_batches(frame, partial(self._parse_partition, content), "result string")
                yield cluster.collect(results, self.label)["result"].to_pylist()
            return
        splits = [replace(split, with_authors=self.with_authors) for split in self.reader.list_splits(content)]
        cache = TaskResultCache(self.directory / f"results-{content.name.lower()}")
        finished = _load_checkpoints(cache, len(splits))
        if finished:
            log.info(f"{self.label}: an earlier run finished {len(finished):,} of {len(splits):,} splits")
        pending = [(index, split) for index, split in enumerate(splits) if index not in finished]
        step = len(pending) // SAMPLED_SPLITS
        rounds = [pending] if step < 4 else [pending[::step], [pending[i] for i in range(len(pending)) if i % step]]
        for items in rounds:
            costs = [split.cost / BYTES_PER_SECOND for _, split in items]
            parsed = cluster.map(partial(self._parse_split, cache), items, label=self.label, costs=costs)
            yield [*finished.values(), *parsed]
            finished = {}

    def _parse_partition(self, content: Content, batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        from pyspark import TaskContext

        task = TaskContext.get()
        assert task and isinstance(self.reader, DataFrameReader)
        parsed = (batch for rows in batches for batch in self.reader.parse(content, rows))
        yield pa.record_batch({"result": [self._parse_batches(parsed, task.partitionId())]})

    def _parse_split(self, cache: TaskResultCache, item: tuple[int, Split]) -> str:
        index, split = item
        try:
            result = self._parse_batches(self.reader.read(split), index)
        except FileNotFoundError:
            if split.file.exists():
                raise
            raise InputError(
                f"An executor cannot find {split.file}. Keep the source where every executor can read it, "
                "and do not change it during the scan."
            ) from None
        cache.write(str(index), pa.table({"result": [result]}))
        return result

    def _parse_batches(self, batches: Iterable[Batch], split_index: int) -> str:
        with SplitOutput(self.reader, self.directory, split_index) as output:
            # The Python worker is reused, and must not keep the scan's memory.
            output.callback(pa.default_memory_pool().release_unused)
            for batch in batches:
                if isinstance(batch, Rejected):
                    output.counts.update({f"{self.row_name}_{name}": batch.rows for name in ("read", "rejected")})
                    output.result.rejections = output.result.rejections or [batch.reason] * (batch.rows > 0)
                elif isinstance(batch, Tally):
                    output.counts[batch.name] += int(batch.value)
                elif isinstance(batch, Sample):
                    output.result.samples.setdefault(batch.name, []).extend(batch.ids)
                else:
                    self.parse_batch(batch, output)
                    _check_limits(output.statistics)
            return output.finish()

    def _check_rejections(self, result: ParseResult) -> None:
        read, rejected = result.counts[f"{self.row_name}_read"], result.counts[f"{self.row_name}_rejected"]
        if 2 * rejected > read:
            raise InputError(
                f"{rejected:,} of {read:,} {self.row_name.replace('_', ' ')} could not be read. "
                f"{result.rejections[0].rstrip('.')}. Check source.format and source.path."
            )


@contextmanager
def open_checkpoint_directory(scratch: Location, key: str) -> Iterator[Location]:
    """Yield the directory of `key`, and delete those of other keys. It is kept only if the block raises."""
    directory = scratch / f"scan-{key}"
    for other in scratch.list_directories():
        if other != directory and other.name.startswith("scan-"):
            other.delete()
    yield directory
    directory.delete()


def _load_checkpoints(cache: TaskResultCache, split_count: int) -> dict[int, str]:
    """Return the results, by split index, whose files are intact."""

    def load_if_intact(key: str) -> str | None:
        result = cache.read(key)["result"][0].as_py()
        checksums = _RESULT_JSON.validate_json(result).checksums
        return result if all(matches_checksum(Location(uri), value) for uri, value in checksums.items()) else None

    keys = {str(index) for index in range(split_count)}
    stored = sorted(keys.difference(cache.find_missing(keys)))
    results = zip(stored, map_concurrently(load_if_intact, stored), strict=True)
    return {int(key): result for key, result in results if result}


def _check_limits(statistics: Counter[str]) -> None:
    for name, limit in LIMITS.items():
        if statistics[name] > limit:
            raise InputError(
                f"The study matches more than {limit:,} {name}, which is the limit. "
                "Give narrower keywords, or set source.since and source.until."
            )
