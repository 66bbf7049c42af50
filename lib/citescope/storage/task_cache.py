"""A cache of task results. Executors write each result as it finishes, so an interrupted run can resume."""

import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import pyarrow as pa

from citescope.storage.files import Location, map_concurrently

# Unused results are kept up to this multiple of the size of those in use.
UNUSED_SIZE_FACTOR = 2


class TaskRunner(Protocol):
    """The part of `spark.cluster.Cluster` that the cache uses."""

    def map(
        self, function: Callable[[Any], Any], items: Sequence[Any], *, label: str, costs: Sequence[float] | None = None
    ) -> list[Any]: ...


@dataclass(frozen=True)
class TaskResultCache:
    """One file per key: an Arrow table and then its checksum, which is the commit marker."""

    directory: Location

    def read(self, key: str) -> pa.Table:
        return pa.ipc.open_stream(self._locate(key).read_bytes()[:-4]).read_all()

    def write(self, key: str, table: pa.Table) -> None:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as writer:
            writer.write_table(table)
        data = sink.getvalue().to_pybytes()
        self._locate(key).write_bytes(data + _compute_checksum(data))

    def find_missing(self, keys: Iterable[str]) -> list[str]:
        """Return the `keys` that have no intact result."""
        stored = {file.location for file in self.directory.list_files()}
        unique_keys = list(dict.fromkeys(keys))
        intact = map_concurrently(lambda key: self._locate(key) in stored and self._is_intact(key), unique_keys)
        return [key for key, is_intact in zip(unique_keys, intact, strict=True) if not is_intact]

    def compute_missing[Item](
        self,
        cluster: TaskRunner,
        function: Callable[[Item], pa.Table],
        items: Mapping[str, Item],
        *,
        label: str,
        cost: Callable[[Item], float] = lambda _: 1.0,
    ) -> int:
        """Compute and store `function(item)` for each key of `items` that is missing. Return the number computed."""
        pending = [(key, items[key]) for key in self.find_missing(items)]
        cluster.map(
            partial(self._compute_and_write, function), pending, label=label, costs=[cost(item) for _, item in pending]
        )
        return len(pending)

    def evict_unused(self, in_use: Sequence[str]) -> None:
        """Delete the oldest results whose keys are not in `in_use`, down to the size that UNUSED_SIZE_FACTOR allows."""
        used_files = {self._locate(key) for key in in_use}
        stored = self.directory.list_files()
        free_bytes = UNUSED_SIZE_FACTOR * sum(file.size for file in stored if file.location in used_files)
        for file in sorted(stored, key=lambda file: -file.modified):
            if file.location not in used_files:
                free_bytes -= file.size
                if free_bytes < 0:
                    file.location.delete()

    def _compute_and_write[Item](self, function: Callable[[Item], pa.Table], keyed: tuple[str, Item]) -> None:
        self.write(keyed[0], function(keyed[1]))

    def _is_intact(self, key: str) -> bool:
        data = self._locate(key).read_bytes()
        return len(data) > 4 and data[-4:] == _compute_checksum(data[:-4])

    def _locate(self, key: str) -> Location:
        return self.directory / key


def _compute_checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4, "little")
