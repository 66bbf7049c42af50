"""Runs Python functions on Spark's executors, with the DataFrame API alone."""

from __future__ import annotations

import pickle
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import cached_property, partial
from typing import TYPE_CHECKING

from citescope.common import progress
from citescope.common.errors import InputError
from citescope.spark import tasks
from citescope.spark.failures import translate_task_failures
from citescope.spark.session import LazySparkSession, is_local
from citescope.storage import object_storage
from citescope.storage.files import Location

if TYPE_CHECKING:
    import pyarrow as pa
    from pyspark.sql import DataFrame, SparkSession

# The command line passes a function, so that Spark starts only if there is work for it.
type Spark = "SparkSession | Callable[[], SparkSession]"

# A cluster's executors may be invisible to the driver or not yet registered, and too few tasks leave them idle.
CLUSTER_SLOTS = 16
# The approximate time for a local Spark to start and to finish its first task.
SPARK_START_SECONDS = 4.0


class Cluster:
    """The caller's SparkSession, or a function that starts one when it is first needed.

    The driver has written `sentinel_file`. An executor that cannot see it does not share the driver's storage.
    """

    def __init__(self, spark: Spark, sentinel_file: Location | None = None) -> None:
        self._spark, self._sentinel_file = spark, sentinel_file
        self._driver_seconds_left = SPARK_START_SECONDS
        self.jobs = 0

    @cached_property
    def spark(self) -> SparkSession:
        return self._spark() if callable(self._spark) else self._spark

    def start(self, is_large: bool = False) -> None:
        """Start Spark now, because a later step needs it. `is_large` tunes a local JVM for joins of large inputs."""
        if isinstance(self._spark, LazySparkSession):
            self._spark.large_input = is_large
        _ = self.spark

    @property
    def is_connect(self) -> bool:
        return ".connect." in type(self.spark).__module__

    def get_setting(self, name: str) -> str | None:
        from pyspark.errors import PySparkException

        with suppress(PySparkException):  # Databricks serverless refuses to show most settings.
            return self.spark.conf.get(name, None)
        return None

    @cached_property
    def slots(self) -> int:
        """The number of concurrent tasks. It may determine how work is split, but never a result."""
        if isinstance(self._spark, LazySparkSession) and self._spark.local_cores:
            return self._spark.local_cores
        local = is_local(self.get_setting("spark.master") or "")
        if not self.is_connect:
            return max(1 if local else CLUSTER_SLOTS, self.spark.sparkContext.defaultParallelism)
        # A Connect client is not told the number of cores, but a range is cut into one partition for each.
        partitions = self.spark.range(1 << 12).selectExpr("spark_partition_id() AS part").selectExpr("max(part) + 1")
        return partitions.collect()[0][0] if local else CLUSTER_SLOTS

    def map[Item, Value](
        self,
        function: Callable[[Item], Value],
        items: Sequence[Item],
        *,
        label: str,
        costs: Sequence[float] | None = None,
    ) -> list[Value]:
        """Return `[function(item) for item in items]`. Work that is shorter than Spark's start runs in the driver.

        `costs` are rough seconds per item. Costly items start first, and cheap ones share a Spark task.
        Every task receives `function` and all the items, so keep them small: large inputs go through storage.
        """
        if not items:
            return []
        pending = dict(enumerate(costs or [1.0] * len(items)))
        values = {}
        if self._would_start_spark() and sum(pending.values()) < self._driver_seconds_left:
            with progress.log_step(label):
                while pending and self._driver_seconds_left > 0:  # The costs may be wrong.
                    started, (item, _) = time.perf_counter(), pending.popitem()
                    values[item] = function(items[item])
                    self._driver_seconds_left -= time.perf_counter() - started
        if pending:
            values |= self._map_on_executors(function, list(items), pending, label)
        return [values[item] for item in range(len(items))]

    def create_frame(self, task: tasks.Task, count: int, schema: str) -> DataFrame:
        """Return the rows that `task(index)` yields for each index below `count`, each in its own Spark task."""
        return self.map_batches(self.spark.range(0, count, 1, count), partial(tasks.run_indexed, task), schema)

    def map_batches(self, frame: DataFrame, function: tasks.BatchFunction, schema: str) -> DataFrame:
        """Return `frame.mapInArrow(function, schema)`, with the driver's storage settings in each task."""
        if (self.get_setting("spark.speculation") or "").strip().lower() == "true":
            raise InputError(
                "This Spark has spark.speculation on. Tasks write their own files, and a second copy of a task could "
                "still be writing when the next step reads them. Start Spark with spark.speculation=false."
            )
        s3_options = dict(object_storage.s3_options)
        return frame.mapInArrow(partial(tasks.run_on_executor, function, s3_options, self._sentinel_file), schema)

    def collect(self, frame: DataFrame, label: str | None = None) -> pa.Table:
        """Compute `frame` and return it as Arrow. With a `label`, the step is logged and shows its progress."""
        self.jobs += 1
        step = progress.log_step(label, None if self.is_connect else self._get_progress) if label else nullcontext()
        with translate_task_failures(), step:
            return frame.toArrow()

    def _would_start_spark(self) -> bool:
        return (
            isinstance(self._spark, LazySparkSession) and not self._spark.is_started and bool(self._spark.local_cores)
        )

    def _map_on_executors[Item, Value](
        self, function: Callable[[Item], Value], items: list[Item], costs: dict[int, float], label: str
    ) -> dict[int, Value]:
        groups = tasks.group_into_tasks(costs, self.slots)
        frame = self.create_frame(
            partial(tasks.compute_pickled_values, function, items, groups), len(groups), tasks.VALUE_SCHEMA
        )
        rows = self.collect(frame, label)
        pieces = defaultdict(list)
        for item, piece in zip(rows["item"].to_pylist(), rows["piece"].to_pylist(), strict=True):
            pieces[item].append(piece)
        return {item: pickle.loads(b"".join(pieces.pop(item))) for item in costs}

    def _get_progress(self) -> float:
        tracker = self.spark.sparkContext.statusTracker()
        stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
        return sum(stage.numCompletedTasks for stage in stages) / max(1, sum(stage.numTasks for stage in stages))
