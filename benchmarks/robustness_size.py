"""`citescope robustness` at the paper's size: the time that it adds to the stability study, and its peak memory."""

import sys
import tempfile
from collections.abc import Iterator

from benchmarks.harness import Row, time_process
from benchmarks.support.corpora import get_study_snapshot

MEMORY_LIMIT_MEGABYTES = 12_000


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as output:
        arguments = [get_study_snapshot(0.002 if quick else 1), "--output", output]
        stability_seconds, *_ = time_process([sys.executable, "-m", "citescope", "stability", *arguments])
        seconds, megabytes, _ = time_process([sys.executable, "-m", "citescope", "robustness", *arguments])
    yield Row("Robustness after stability, paper size", seconds, "the stability study", stability_seconds)
    yield Row("Robustness, peak memory of all processes", megabytes, "the target", MEMORY_LIMIT_MEGABYTES, "MB")
