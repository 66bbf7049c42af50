"""Reading a table's ids, text and references on one core, against pandas."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import Row, time_call
from citescope.config.source import SourceSettings
from citescope.sources import open_source
from citescope.sources.contract import Content, Papers

# A study needs the references of the papers that it selects, here one in five.
SELECTED_EVERY = 5
LAYOUTS = {"CSV, `;` lists": "separated.csv", "CSV, Python lists": "python.csv", "JSON Lines": "papers.jsonl"}


def run(quick: bool) -> Iterator[Row]:
    papers = 2000 if quick else 400_000
    with tempfile.TemporaryDirectory() as directory:
        _write(Path(directory), papers)
        for layout, name in LAYOUTS.items():
            path = Path(directory, name)
            (ours, found), (theirs, expected) = (time_call(partial(read, path), 2) for read in (_ours, _pandas))
            assert found == expected
            note = f"{path.stat().st_size / 1e6:,.0f} MB; pandas holds the whole table in memory"
            yield Row(f"{layout}, {papers:,} papers", ours, "pandas", theirs, note=note)


def _write(directory: Path, papers: int) -> None:
    random = np.random.default_rng(1)
    words = np.array([f"word{number}" + "," * (number % 20 == 0) for number in range(5000)])
    texts = np.array([" ".join(row) for row in random.choice(words, (1000, 110))], object)
    frame = pd.DataFrame(
        {
            "id": [f"W{number}" for number in range(papers)],
            "title": [text[:70] for text in random.choice(texts, papers)],
            "abstract": random.choice(texts, papers),
            "year": random.integers(1990, 2025, papers),
            "references": [[f"W{cited}" for cited in row] for row in random.integers(0, papers, (papers, 20)).tolist()],
        }
    )
    frame.to_json(directory / "papers.jsonl", orient="records", lines=True)
    frame.to_csv(directory / "python.csv", index=False)
    frame.assign(references=frame["references"].str.join("; ")).to_csv(directory / "separated.csv", index=False)


def _ours(path: Path) -> tuple[int, int]:
    reader = open_source(SourceSettings(format="table", path=str(path)))
    papers = references = 0
    for split in reader.list_splits(Content.PAPERS):
        for batch in reader.read(split):
            if isinstance(batch, Papers):
                batch.text("title"), batch.text("abstract"), batch.column("year")
                selected = np.arange(-papers % SELECTED_EVERY, len(batch), SELECTED_EVERY)
                references += len(batch.column("references", selected).values)
                papers += len(batch)
    return papers, references


def _pandas(path: Path) -> tuple[int, int]:
    with pd.option_context("mode.max_threads", 1):  # Otherwise it reads a CSV on every core.
        frame = pd.read_json(path, lines=True) if path.suffix == ".jsonl" else pd.read_csv(path)
    lists = frame["references"][::SELECTED_EVERY]
    if path.suffix == ".csv":
        lists = lists.str.split("; ") if path.stem == "separated" else lists.str.slice(2, -2).str.split("', '")
    return len(frame), len(lists.explode())
