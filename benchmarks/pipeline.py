"""`citescope network` at the paper's size beside an older checkout, and the driver's memory as the source grows.

Usage: python -m benchmarks.pipeline OLDER_CHECKOUT [--quick]. Through `python -m benchmarks`, the variable
CITESCOPE_OLDER_CHECKOUT names the checkout; without it, only the memory is measured.
"""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.harness import WORKSPACE, Row, time_process
from benchmarks.support.corpora import get_study_snapshot
from citescope import open_results
from citescope.synth import write_snapshot

CURRENT_CHECKOUT = Path(__file__).resolve().parents[1]
SELECTED_PAPERS, QUICK_SELECTED_PAPERS = 10_000, 200
_PRINT_DRIVER_MEMORY = """
import resource, sys, citescope
study = citescope.Study.load(sys.argv[1]).model_copy(update={"output": sys.argv[2]})
citescope.run_network(citescope.start_spark(), study)
print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3))
"""


def run(quick: bool, older_checkout: str | None = os.environ.get("CITESCOPE_OLDER_CHECKOUT")) -> Iterator[Row]:
    if older_checkout:
        yield compare_checkouts(Path(older_checkout), quick)
    selected_count = QUICK_SELECTED_PAPERS if quick else SELECTED_PAPERS
    small, large = (measure_driver_memory(selected_count, factor * selected_count) for factor in (10, 100))
    title = f"Python driver's peak memory, {selected_count:,} selected and {100 * selected_count:,} unselected records"
    yield Row(title, large, "a tenth of the unselected records", small, "MB")


def compare_checkouts(older_checkout: Path, quick: bool) -> Row:
    study, warm_up_study = get_study_snapshot(0.002 if quick else 1.0), get_study_snapshot(0.002)
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as scratch:
        measurements, outputs = [], [Path(scratch, "current"), Path(scratch, "older")]
        for checkout, output in zip((CURRENT_CHECKOUT, older_checkout), outputs, strict=True):
            if not quick:  # This compiles the kernels and records the JVM's class archive.
                time_network(checkout, warm_up_study, output.with_suffix(".warm-up"))
            measurements.append(time_network(checkout, study, output))
        for name in ("papers", "citations", "coverage"):
            actual, expected = (pq.read_table(output / name) for output in outputs)
            if not actual.select(expected.column_names).equals(expected):
                raise AssertionError(f"The two checkouts give different `{name}` tables.")
        manifest = open_results(outputs[0]).manifest
    (ours, our_memory, _), (theirs, their_memory, _) = measurements
    note = f"equal tables; {our_memory:.0f} MB against {their_memory:.0f} MB in all; {manifest['timings']}"
    title = f"`network`, {manifest['counts']['selected_papers']:,} of {manifest['counts']['records_read']:,} records"
    return Row(title, ours, "the older checkout", theirs, note=note)


def time_network(checkout: Path, study: Path, output: Path) -> tuple[float, float, float]:
    environment = os.environ | {"PYTHONPATH": str(checkout.resolve() / "lib")}
    return time_process([sys.executable, "-m", "citescope", "network", study, "--output", output], env=environment)


def measure_driver_memory(selected_count: int, unselected_count: int) -> float:
    """Return megabytes. The JVM is left out, because in local mode it also runs the executors."""
    study, paper_count = (
        WORKSPACE / f"memory-{selected_count}-{unselected_count}/study.toml",
        selected_count + unselected_count,
    )
    if not study.exists():
        write_snapshot(study.parent, paper_count, "mag", share=selected_count / paper_count)
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as output:
        return float(subprocess.check_output([sys.executable, "-c", _PRINT_DRIVER_MEMORY, study, output]).split()[-1])


if __name__ == "__main__":
    for row in run("--quick" in sys.argv, sys.argv[1]):
        print(f"{row.what}: {row.ours:.1f} {row.unit}; {row.peer}: {row.theirs:.1f} {row.unit}. {row.note}", flush=True)
