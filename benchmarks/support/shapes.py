"""Studies shaped unlike those that the code was tuned on. Each function returns a study file, kept in the workspace."""

import datetime
import functools
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import WORKSPACE
from citescope import write_snapshot

SEED = 77


def _kept(write: Callable[[Path], object]) -> Callable[[], Path]:
    @functools.wraps(write)
    def study() -> Path:
        directory = WORKSPACE / f"interfaces-{write.__name__}"
        if not (directory / "study.toml").exists():
            write(directory)
        return directory / "study.toml"

    return study


@_kept
def small(directory: Path) -> None:
    write_snapshot(directory, 8_000, "openalex", SEED, 0.3, keywords=12)


@_kept
def many_keywords(directory: Path) -> None:
    write_snapshot(directory, 100_000, "openalex-parquet", SEED, 0.2, keywords=200)


@_kept
def tenfold(directory: Path) -> None:
    write_snapshot(directory, 1_000_000, "mag", SEED, 0.2, keywords=12)


@_kept
def no_hubs(directory: Path) -> None:
    write_snapshot(directory, 100_000, "csv", SEED, 0.2, keywords=12)


@_kept
def hubs(directory: Path) -> None:
    """`no_hubs` plus a paper that half cite, a review that cites half, 5,000 coauthors, and a name on every fifth."""
    plain = no_hubs()
    papers = pd.read_csv(plain.with_name("papers.csv"), dtype=str, keep_default_na=False)
    rng = np.random.default_rng(SEED)

    def append(column: str, rows: np.ndarray, value: str) -> None:
        papers.loc[rows, column] = (papers.loc[rows, column] + f"; {value}").str.removeprefix("; ")

    append("references", rng.random(len(papers)) < 0.5, "classic")
    append("authors", rng.random(len(papers)) < 0.2, "Author 0")
    everything = {"title": plain.read_text().split('"')[1], "year": "2000"}  # the first keyword
    added = [
        everything | {"id": "classic", "authors": "; ".join(f"Author {number}" for number in range(1, 5001))},
        everything | {"id": "review", "references": "; ".join(papers["id"][::2])},
    ]
    directory.mkdir(parents=True, exist_ok=True)
    pd.concat([papers, pd.DataFrame(added)]).to_csv(directory / "papers.csv", index=False)
    (directory / "study.toml").write_text(plain.read_text())


@_kept
def small_releases(directory: Path) -> None:
    _releases(directory, 8_000)


@_kept
def large_releases(directory: Path) -> None:
    _releases(directory, 100_000)


def _releases(directory: Path, papers: int) -> None:
    for release in datetime.date(2023, 12, 31), datetime.date(2024, 12, 31):
        study = Path(
            write_snapshot(directory / str(release), papers, "openalex", SEED, 0.2, keywords=12, release=release)
        )
    (directory / "study.toml").write_text(study.read_text())
