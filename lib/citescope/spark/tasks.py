"""Groups the items of a fan-out into Spark tasks, and runs one task on an executor."""

import gc
import os
import pickle
import sys
import zipimport
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from citescope.common.errors import InputError
from citescope.spark.failures import encode_input_errors
from citescope.storage import object_storage
from citescope.storage.files import Location

TASKS_PER_SLOT = 8
# Below every platform's limit on the size of a row.
ROW_BYTES = 16 << 20
VALUE_SCHEMA = "item long, piece binary"

Task = Callable[[int], Iterable[pa.RecordBatch]]
BatchFunction = Callable[[Iterator[pa.RecordBatch]], Iterable[pa.RecordBatch]]


def group_into_tasks(costs: dict[int, float], slots: int) -> list[list[int]]:
    """Return the item indices of each Spark task, the most expensive items first. `costs` are in seconds."""
    total = sum(costs.values())
    # A Spark task costs tens of milliseconds, so short jobs get one for each slot and no more.
    target_seconds = min(total / slots, max(1.0, min(5.0, total / (slots * TASKS_PER_SLOT))))
    tasks: list[list[int]] = []
    free_seconds, remaining_seconds = 0.0, total
    for item in sorted(costs, key=lambda item: -costs[item]):
        if not tasks or free_seconds <= 0 < target_seconds:
            tasks.append([])
            # The last tasks are shorter, so that no core waits long for another at the end.
            free_seconds = min(target_seconds, max(1.0, remaining_seconds / (2 * slots)))
        tasks[-1].append(item)
        free_seconds, remaining_seconds = free_seconds - costs[item], remaining_seconds - costs[item]
    return tasks


def compute_pickled_values(
    function: Callable[[Any], Any], items: Sequence[Any], tasks: list[list[int]], task: int
) -> Iterator[pa.RecordBatch]:
    """Yield the pickled values of the items of `task`, as rows of VALUE_SCHEMA."""
    for item in tasks[task]:
        value = pickle.dumps(function(items[item]), pickle.HIGHEST_PROTOCOL)
        for start in range(0, len(value), ROW_BYTES):
            yield pa.record_batch({"item": [item], "piece": [value[start : start + ROW_BYTES]]})


def run_indexed(task: Task, indices: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    for index in [index for batch in indices for index in batch.column(0).to_pylist()]:
        yield from task(index)


def run_on_executor(
    function: BatchFunction,
    s3_options: dict[str, Any],
    sentinel_file: Location | None,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    object_storage.s3_options.update(s3_options)
    # Spark has given this task one core.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    pa.set_cpu_count(1)
    with encode_input_errors():
        if sentinel_file and not sentinel_file.is_file():
            raise InputError(
                f"The executors cannot see {sentinel_file.parent.parent.parent}. "
                "On a cluster the source and the output must be on storage that every node shares."
            )
        yield from function(batches)
    _reduce_task_overhead()


def _reduce_task_overhead() -> None:
    """Between tasks, a worker rereads a zip file for each cached importer and runs a full garbage collection."""
    for path, importer in list(sys.path_importer_cache.items()):
        if isinstance(importer, zipimport.zipimporter) and importer.prefix:
            del sys.path_importer_cache[path]
    if not gc.get_freeze_count():
        gc.collect()
        gc.freeze()
