"""Java's class-data archive, which shortens every start of a local Spark after the first."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from citescope.common.progress import log_step
from citescope.spark.jars import get_cache_directory

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

# Each takes about 200 MB, and belongs to one install of Java and Spark.
MAX_ARCHIVES = 3
WRITE_TIMEOUT_SECONDS = 120


class ClassArchive:
    def __init__(self, java: str, class_path: Sequence[Path], may_record: bool) -> None:
        from citescope.storage.keys import compute_digest

        self.java_options: list[str] = []
        self.is_recording = False
        with suppress(OSError):  # Without a cache directory Spark just starts more slowly.
            installed = [(path, path.stat().st_mtime) for path in (Path(java).resolve(), *class_path)]
            self._file = get_cache_directory() / f"classes-{compute_digest(installed)}.jsa"
            self._temporary_file = self._file.with_suffix(f".{os.getpid()}")
            if self._file.exists():
                self.java_options = [f"-XX:SharedArchiveFile={self._file}"]
                self._file.touch()
            elif may_record and os.access(self._file.parent, os.W_OK):
                self.java_options, self.is_recording = [f"-XX:ArchiveClassesAtExit={self._temporary_file}"], True

    def finish(self, spark: SparkSession, jvm: subprocess.Popen[bytes], keep: bool) -> None:
        """End the JVM, which writes the archive as it exits. Only a whole archive gets the name that later runs use."""
        with suppress(OSError, subprocess.TimeoutExpired):
            if keep:
                spark.stop()
                with log_step("Saving Java's classes, so that later runs start faster (once)"):
                    jvm.communicate(timeout=WRITE_TIMEOUT_SECONDS)
                if jvm.returncode == 0:
                    self._temporary_file.replace(self._file)
            for old in sorted(self._file.parent.glob("classes-*"), key=lambda file: -file.stat().st_mtime)[
                MAX_ARCHIVES:
            ]:
                old.unlink()
        jvm.kill()
        self._temporary_file.unlink(missing_ok=True)
