"""Each command once on a network just under the limit of ten million papers, beside the same at a tenth of that."""

import math
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.harness import WORKSPACE, Row, time_process
from citescope.synth.field import PAPER_SIZE, plant_field
from citescope.synth.ids import join_strings

COMMANDS = ("network", "stability", "export", "roles")
KEYWORDS = ("alpha", "beta", "gamma")
# The fewest searches that a study can have, so that the run takes minutes.
STUDY = f"""keywords = {list(KEYWORDS)}
source = {{format = "table", path = "papers.parquet", citations = "citations.parquet"}}
communities = {{trials = 1}}
stability = {{reruns = 2, random_repeats = 2, extra_seeds = 0}}
"""


def run(quick: bool) -> Iterator[Row]:
    sizes = (PAPER_SIZE // 100, PAPER_SIZE // 10) if quick else (PAPER_SIZE, PAPER_SIZE * 10)
    small, large = (_measure_commands(_write_study(papers)) for papers in sizes)
    growth = 10 * math.log(sizes[1]) / math.log(sizes[0])
    for command in COMMANDS:
        (seconds, memory, worker), tenth = large[command], small[command][0]
        note = f"a tenth took {tenth:.1f} s; {memory:.0f} MB in all, {worker:.0f} MB in the largest worker"
        yield Row(f"{command}, {sizes[1]:,} papers", seconds, "n log n growth", tenth * growth, note=note)


def _measure_commands(study: Path) -> dict[str, tuple[float, float, float]]:
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as output:
        return {
            command: time_process([sys.executable, "-m", "citescope", command, study, "--output", output])
            for command in COMMANDS
        }


def _write_study(papers: int) -> Path:
    """A planted field with titles of a few words, since the scan is measured elsewhere."""
    study = WORKSPACE / f"limit-{papers}" / "study.toml"
    if not study.exists():
        field = plant_field(papers, seed=77)
        ids = join_strings("P", np.random.default_rng(77).permutation(papers))
        keyword = pa.array(KEYWORDS).take(field.topic % len(KEYWORDS))
        titles = pc.binary_join_element_wise(keyword, join_strings("subject", field.community), " ")
        study.parent.mkdir(parents=True, exist_ok=True)
        table = pa.table({"id": ids, "title": titles, "year": 1985 + np.arange(papers) * 40 // papers})
        pq.write_table(table, study.with_name("papers.parquet"))
        citations = pa.table({"citing": ids.take(field.citing), "cited": ids.take(field.cited)})
        pq.write_table(citations, study.with_name("citations.parquet"))
        study.write_text(STUDY)
    return study
