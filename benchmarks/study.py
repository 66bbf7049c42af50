"""The whole stability study, through the command line, at a tenth of the paper's size and at its size."""

import json
import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import infomap
import numpy as np

from benchmarks.harness import WORKSPACE, Row, time_call, time_process
from benchmarks.support.corpora import get_study_snapshot
from citescope import open_results


def run(quick: bool) -> Iterator[Row]:
    scales = (0.002, 0.02) if quick else (0.1, 1.0)
    measured = []
    for scale in scales:
        study = get_study_snapshot(scale)
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as output:
            command = [sys.executable, "-m", "citescope", "stability", study, "--output", output]
            seconds, memory, worker_memory = time_process(command)
            manifest = json.loads(Path(output, "manifest.json").read_text())
            counts, facts = manifest["counts"], manifest["analyses"]["stability"]["facts"]
            size = f"{counts['network_papers']:,} papers, {counts['network_citations']:,} citations"
            trial, infomap_memory = _measure_infomap_trial(output)
            report = Path(output, "report.html").stat().st_size / 1e6
            note = f"{facts['searches']} searches; {seconds / trial:.1f} trials; report {report:.1f} MB"
            note += f"; {manifest['timings']}"
            yield Row(f"Whole study, {size}", seconds, "one Infomap trial on its reference", trial, note=note)
            yield Row(
                "Its largest Python worker", worker_memory, "Infomap", infomap_memory, "MB", f"{memory:.0f} MB in all"
            )
            again = time_process(command)[0]
            jobs = open_results(output).manifest["spark_jobs"]
            yield Row("The same study again", again, "the first run", seconds, note=f"{jobs} Spark jobs")
            measured.append((counts["network_citations"], seconds, memory))
    (small, *small_costs), (large, *large_costs) = measured
    growth = large * math.log(large) / (small * math.log(small))
    for what, unit, low, high in zip(("Time", "Memory"), ("s", "MB"), small_costs, large_costs, strict=True):
        yield Row(f"{what} at ten times the size", high, "n log n growth", low * growth, unit)


def _measure_infomap_trial(output: str) -> tuple[float, float]:
    """Seconds of the search alone, and the peak megabytes of a process that does nothing else."""
    results = open_results(output)
    node = results.papers.query("in_network").set_index("paper_id").node
    ends = [node.reindex(results.citations[end]).to_numpy() for end in ("citing", "cited")]
    np.save(
        Path(output, "edges.npy"),
        np.unique(np.sort(np.column_stack(ends)[~np.isnan(ends[0])]), axis=0).astype(np.uint32),
    )
    memory = time_process([sys.executable, "-m", "benchmarks.study", output])[1]
    return float(Path(output, "seconds").read_text()), memory


if __name__ == "__main__":
    search = infomap.Infomap("--two-level --silent --flow-model undirected --num-trials 1 --num-threads 1")
    search.add_links(np.load(Path(sys.argv[1], "edges.npy")))
    Path(sys.argv[1], "seconds").write_text(str(time_call(search.run)[0]))
