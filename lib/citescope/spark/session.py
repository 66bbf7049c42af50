"""Starts Spark for the command line: a tuned local session, or whatever spark-submit or the platform provides."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
import threading
import warnings
from collections.abc import Callable
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import psutil

from citescope.common.errors import InputError
from citescope.common.progress import log_step
from citescope.spark.class_archive import ClassArchive
from citescope.spark.jars import get_graphframes_jars
from citescope.spark.java import find_java

if TYPE_CHECKING:
    from pyspark import SparkConf
    from pyspark.sql import SparkSession

# PySpark warns at its start and on every `mapInArrow`, which uses no pandas.
warnings.filterwarnings("ignore", "PySpark does not yet fully support pandas", FutureWarning)

# The memory of one task on a network of a million papers.
TASK_BYTES = 1 << 30
DAEMON = "citescope.spark.daemon"
_LOCAL_DEFAULTS = {
    "spark.driver.host": "127.0.0.1",
    "spark.driver.bindAddress": "127.0.0.1",
    "spark.driver.maxResultSize": "0",
    "spark.ui.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
}
# Allocating large memory pages costs a small scan more time than it saves.
_SMALL_INPUT_SETTINGS = {"spark.buffer.pageSize": "4m"}
# The cached columns are mostly hashed keys, which do not compress.
_LARGE_INPUT_SETTINGS = {"spark.sql.inMemoryColumnarStorage.compressed": "false"}


def start_spark(cores: int | None = None, large_input: bool = False) -> SparkSession:
    """Return the running or submitted session, or else start a local one with GraphFrames, bound to loopback.

    `large_input` tunes the local JVM for joins over gigabytes of records. Otherwise it is tuned to start quickly.
    """
    return _start_session(cores, large_input, None)


class LazySparkSession(ExitStack):
    """Starts Spark at its first call, so that a run with little to compute never does. A local JVM ends with the block.

    `preload` runs in a thread while the JVM starts.
    """

    def __init__(self, cores: int | None, preload: Callable[[], None]) -> None:
        super().__init__()
        self._preload = preload
        self._session: SparkSession | None = None
        self.large_input = False
        # The core count of the local Spark that citescope would start. None if the user provides Spark.
        self.own_cores = None if _is_submitted() or _is_running() else cores or _choose_core_count()

    @property
    def is_started(self) -> bool:
        return self._session is not None

    @cached_property
    def local_cores(self) -> int | None:
        """The core count of the Spark that would start on this machine. None for a cluster or a running session."""
        if self.own_cores or _is_running():
            return self.own_cores
        master = _read_submitted_conf().get("spark.master", "local")
        if not is_local(master):
            return None
        threads = master.partition("[")[2].rstrip("]").partition(",")[0].strip()
        return _count_cores() if threads == "*" else int(threads or 1)

    def __call__(self) -> SparkSession:
        if self._session is None:
            preload_thread = threading.Thread(target=self._preload)
            preload_thread.start()
            try:
                self._session = _start_session(self.own_cores, self.large_input, self)
            finally:
                preload_thread.join()
        return self._session


def is_local(master: str) -> bool:
    return master.partition("[")[0] == "local"


def _is_submitted() -> bool:
    return "PYSPARK_GATEWAY_PORT" in os.environ


def _is_running() -> bool:
    """Return whether a session exists already: on a Connect server, on Databricks or in this process."""
    if os.environ.get("SPARK_REMOTE") or os.environ.get("DATABRICKS_RUNTIME_VERSION"):
        return True
    sql = sys.modules.get("pyspark.sql")
    return bool(sql and sql.SparkSession.getActiveSession())


def _start_session(cores: int | None, large_input: bool, cleanup: ExitStack | None) -> SparkSession:
    from pyspark.sql import SparkSession

    if _is_running():
        return SparkSession.builder.getOrCreate()
    from pyspark import __version__ as spark_version
    from pyspark.find_spark_home import _find_spark_home

    java, spark_home = find_java(spark_version), Path(_find_spark_home())
    if _is_submitted():
        return _create_submitted_session(java, spark_home)
    jars = get_graphframes_jars(java, spark_home)
    archive = ClassArchive(java, [spark_home / "jars", *jars], may_record=cleanup is not None)
    with log_step("Starting Spark"):
        spark, jvm = _launch_local_session(_build_local_settings(cores, large_input, jars, archive.java_options))
    if cleanup and archive.is_recording:
        cleanup.push(lambda failure, *_: archive.finish(spark, jvm, keep=failure is None))
    return spark


def _launch_local_session(settings: dict[str, str]) -> tuple[SparkSession, subprocess.Popen[bytes]]:
    from pyspark import SparkConf, SparkContext
    from pyspark.java_gateway import launch_gateway
    from pyspark.sql import SparkSession

    os.environ["SPARK_LOCAL_IP"] = "127.0.0.1"
    os.environ["PYSPARK_PYTHON"] = sys.executable
    conf = SparkConf(loadDefaults=False).setAll(list(settings.items()))
    # The JVM prints banners that no log setting silences. Its output is shown only if it fails to start.
    with tempfile.TemporaryFile() as jvm_output:
        try:
            gateway = launch_gateway(conf, {"stdout": jvm_output, "stderr": jvm_output})
        except RuntimeError:
            jvm_output.seek(0)
            reason = " ".join(jvm_output.read().decode(errors="replace").split())[:500]
            raise InputError(f"Spark did not start. Java reported: {reason}") from None
    SparkContext(conf=conf, gateway=gateway)
    return SparkSession.builder.getOrCreate(), gateway.proc


def _read_submitted_conf() -> SparkConf:
    from pyspark import SparkConf, SparkContext

    SparkContext._ensure_initialized()  # Connects to the JVM, without which SparkConf cannot see its settings.
    return SparkConf()


def _create_submitted_session(java: str, spark_home: Path) -> SparkSession:
    """Create the session in the JVM that spark-submit started. The user's settings take precedence."""
    from pyspark.sql import SparkSession

    os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
    conf = _read_submitted_conf().setIfMissing("spark.executorEnv.PYTHONWARNINGS", "ignore")
    conf.set("spark.speculation", "false")  # Tasks write their own files, so no two copies of one may run.
    if is_local(conf.get("spark.master", "local")):
        for name, value in (_LOCAL_DEFAULTS | {"spark.log.level": "ERROR"}).items():
            conf.setIfMissing(name, value)
        # The daemon needs PySpark installed as a package, and not only as the zip of a Spark distribution.
        if spark_home.name == "pyspark":
            conf.setIfMissing("spark.python.daemon.module", DAEMON)
    conf.setIfMissing("spark.log.level", "WARN")  # The scheduler logs a lost task or executor at this level.
    spark = SparkSession.builder.config(conf=conf).getOrCreate()
    if not any("graphframes" in value for _, value in conf.getAll()):
        for jar in get_graphframes_jars(java, spark_home):
            spark.sql(f'ADD JAR "{jar.as_uri()}"')
    return spark


def _build_local_settings(
    cores: int | None, large_input: bool, jars: list[Path], archive_options: list[str]
) -> dict[str, str]:
    cores = cores or _choose_core_count()
    heap_megabytes = max(1024, _get_memory_bytes() // 4 >> 20)
    java_options = ["-XX:-UsePerfData", *archive_options]
    if not large_input:  # The optimising compiler costs a small study more time than it saves.
        java_options += ["-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    else:
        java_options += ["-XX:+UseParallelGC", f"-Xms{min(3072, heap_megabytes)}m", "-Xmn400m"]
        java_options += ["-XX:+UseTransparentHugePages"] if sys.platform == "linux" else []
    return {
        **_LOCAL_DEFAULTS,
        "spark.master": f"local[{cores}]",
        "spark.app.name": "citescope",
        "spark.driver.memory": f"{heap_megabytes}m",
        "spark.driver.extraClassPath": os.pathsep.join(map(str, jars)),
        "spark.driver.extraJavaOptions": " ".join(f'"{option}"' for option in java_options),
        "spark.python.daemon.module": DAEMON,
        "spark.log.level": "FATAL",
        "spark.sql.shuffle.partitions": str(cores),
        # The pipeline sizes its own partitions, so adaptive planning only adds stages.
        "spark.sql.adaptive.enabled": "false",
        **(_LARGE_INPUT_SETTINGS if large_input else _SMALL_INPUT_SETTINGS),
        "spark.sql.execution.arrow.pyspark.enabled": "true",
    }


def _choose_core_count() -> int:
    return max(1, min(_count_cores(), _get_memory_bytes() * 3 // 4 // TASK_BYTES))


def _count_cores() -> int:
    visible = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    quota = _read_cgroup_limit("cpu.max")
    return min(visible, -(-quota[0] // quota[1])) if len(quota) == 2 else visible


def _get_memory_bytes() -> int:
    return min([psutil.virtual_memory().total, *_read_cgroup_limit("memory.max")])


def _read_cgroup_limit(name: str) -> list[int]:
    file = Path("/sys/fs/cgroup", name)
    return [int(word) for word in file.read_text().split() if word.isdigit()] if file.is_file() else []
