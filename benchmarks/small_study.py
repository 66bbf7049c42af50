"""Small real studies, where starting Spark is much of the time."""

import importlib.util
import statistics
import sys
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import citescope
from benchmarks.harness import REAL_DATA, Row, time_call, time_process

BARE_SPARK = "from pyspark.sql import SparkSession; SparkSession.builder.getOrCreate().range(1).count()"


def run(quick: bool) -> Iterator[Row]:
    repeat_count = 1 if quick else 3
    with tempfile.TemporaryDirectory() as directory:
        studies = {name: REAL_DATA / name / "study.toml" for name in ("vispubdata", "arxiv-physics")}
        studies["bci-wos"] = unpack_bci(Path(directory))
        time_study(studies["vispubdata"], f"{directory}/warm-up")
        bare = statistics.median(time_process([sys.executable, "-c", BARE_SPARK])[0] for _ in range(repeat_count))

        def compare_with_bare_start(title: str, seconds: float) -> Row:
            return Row(title, seconds, "starting Spark and counting a row", bare, note=f"{seconds / bare:.2f}x")

        for name, study in list(studies.items())[: 1 if quick else None]:
            yield compare_with_bare_start(f"Whole study, {name}", time_study(study, f"{directory}/{name}"))
        if not quick:
            study = studies["bci-wos"]
            study.write_text(study.read_text().replace('"neurofeedback"', '"neurorehabilitation"'))
            yield compare_with_bare_start("bci-wos, one keyword changed", time_study(study, f"{directory}/bci-wos"))
            yield from compare_with_metaknowledge(study)
    help_seconds = min(time_process([sys.executable, "-m", "citescope", "--help"])[0] for _ in range(repeat_count))
    yield Row("citescope --help", help_seconds, "starting Python", time_process([sys.executable, "-c", ""])[0])


def unpack_bci(directory: Path) -> Path:
    with tarfile.open(REAL_DATA / "bci-wos/exports.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    (directory / "study.toml").write_text((REAL_DATA / "bci-wos/study.toml").read_text())
    return directory / "study.toml"


def time_study(study: Path, output: str) -> float:
    return time_process([sys.executable, "-m", "citescope", "stability", study, "--output", output])[0]


def compare_with_metaknowledge(study: Path) -> Iterator[Row]:
    """Yield a row if the metaknowledge package is installed."""
    if not importlib.util.find_spec("metaknowledge"):
        return
    import metaknowledge

    spark = citescope.start_spark()

    def build_network() -> None:
        with tempfile.TemporaryDirectory() as output:
            citescope.run_network(spark, citescope.Study.load(study, output=output))

    def build_peer_network() -> None:
        metaknowledge.RecordCollection(str(study.parent / "exports")).networkCitation(coreOnly=True)

    ours, theirs = time_call(build_network, repeats=3)[0], time_call(build_peer_network)[0]
    yield Row("`network` on bci-wos in a running session", ours, "metaknowledge", theirs)
