"""The result row, time and memory measurement, and the data directories that every benchmark uses."""

import contextlib
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

REAL_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
# Generated inputs are large and seeded, so they are kept between runs.
WORKSPACE = Path(os.environ.get("CITESCOPE_BENCHMARK_DIR", Path(tempfile.gettempdir(), "citescope-benchmarks")))


@dataclass(frozen=True)
class Row:
    """One comparison. Lower is better, so the printed ratio is `theirs / ours`."""

    what: str
    ours: float
    peer: str
    theirs: float
    unit: str = "s"
    note: str = ""


def time_call[Value](work: Callable[[], Value], repeats: int = 1) -> tuple[float, Value]:
    """Return the shortest wall time of `work` in seconds, and its value."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        value = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), value


def time_process(command: Sequence[Any], **options: Any) -> tuple[float, float, float]:
    """Return the wall seconds of `command`, and the peak resident megabytes of all its processes and of one worker."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = psutil.Popen([str(part) for part in command], stdout=log, stderr=log, **options)
        peak = worker_peak = 0
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                sizes = {child: child.memory_info().rss for child in [process, *process.children(recursive=True)]}
                peak = max(peak, sum(sizes.values()))
                workers = [size for child, size in sizes.items() if "citescope.spark.daemon" in child.cmdline()]
                worker_peak = max([worker_peak, *workers])
            time.sleep(0.05 if time.perf_counter() - start < 20 else 0.5)  # Sampling takes CPU from the command.
        seconds = time.perf_counter() - start
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read().decode(errors="replace")[-4000:])
    return seconds, peak / 1e6, worker_peak / 1e6
