"""The keyword scan of MAG and OpenAlex, with 1% of the papers matching, in a running Spark session."""

import shutil
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from isal import igzip

from benchmarks.harness import Row, time_call
from benchmarks.support import scan_peers
from benchmarks.support.corpora import get_scan_snapshot
from citescope.config.source import SourceSettings
from citescope.config.study import Study
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.scan import select_papers
from citescope.sources import open_source
from citescope.sources.contract import Content
from citescope.spark.cluster import Cluster
from citescope.spark.session import start_spark
from citescope.storage.files import Location

GIGABYTES, QUICK_GIGABYTES = 2, 0.02
# The Spark peers read this fraction of every file, and their time is scaled up. DuckDB reads whole files.
SPARK_PEER_DIVISOR = 8
NAMES = {"mag": "MAG", "openalex": "OpenAlex JSON Lines", "openalex-parquet": "OpenAlex Parquet"}


def run(quick: bool) -> Iterator[Row]:
    cluster = Cluster(start_spark(large_input=not quick))
    for layout in NAMES:
        yield from compare_scans(cluster, layout, QUICK_GIGABYTES if quick else GIGABYTES)


def compare_scans(cluster: Cluster, layout: str, gigabytes: float) -> Iterator[Row]:
    study = Study.load(get_scan_snapshot(layout, gigabytes))
    source, keywords = study.source, list(study.keywords)
    papers, abstracts, references = (
        _list_paths(source, content) for content in (Content.PAPERS, Content.ABSTRACTS, Content.REFERENCES)
    )
    paths = papers + abstracts + references
    title = f"Scan {sum(Path(path).stat().st_size for path in paths) / 1e9:.2g} GB of {NAMES[layout]}"
    with tempfile.TemporaryDirectory() as name:
        scratch, expression = Path(name), scan_peers.build_pattern(keywords)
        ours, paper_count = _time_scan(cluster, source, keywords, scratch)
        query = partial(scan_peers.count_with_duckdb, scan_peers.Files(papers, abstracts), expression, cluster.slots)
        seconds, match_count = time_call(query)
        note = f"DuckDB only matches ({match_count:,} papers); ours also resolves references ({paper_count:,} papers)"
        yield Row(title, ours, "DuckDB", seconds, note=note)
        if layout == "openalex-parquet":
            return
        yield Row(title, ours, "Spark only reading the lines", _time_reading_lines(cluster, paths))

        wide = Study.load(get_scan_snapshot(layout, gigabytes, 500))
        seconds, paper_count = _time_scan(cluster, wide.source, list(wide.keywords), scratch)
        yield Row(f"{title}, 500 keywords", seconds, "ours with 35", ours, note=f"{paper_count:,} papers")

        if layout == "openalex":
            zipped = _compress_files(papers, scratch / "zipped")
            seconds, _ = _time_scan(cluster, SourceSettings(format=layout, path=scratch / "zipped"), keywords, scratch)
            yield Row(
                f"{title}, gzipped", seconds, "Spark only reading the lines", _time_reading_lines(cluster, zipped)
            )

        warm_up, sample = (
            scan_peers.Files(
                _copy_file_starts(papers, divisor, scratch), _copy_file_starts(abstracts, divisor, scratch)
            )
            for divisor in (16 * SPARK_PEER_DIVISOR, SPARK_PEER_DIVISOR)
        )
        for peer, count_matches in {
            "Spark SQL": scan_peers.count_with_spark_sql,
            "a Spark UDF": scan_peers.count_with_spark_udf,
        }.items():
            count_matches(cluster.spark, warm_up, expression)
            seconds, match_count = time_call(partial(count_matches, cluster.spark, sample, expression))
            note = f"peer only matches, on 1/{SPARK_PEER_DIVISOR} of each file ({match_count:,} papers); time scaled"
            yield Row(title, ours, peer, seconds * SPARK_PEER_DIVISOR, note=note)


def _time_scan(cluster: Cluster, source: SourceSettings, keywords: list[str], scratch: Path) -> tuple[float, int]:
    def run_scan() -> int:
        return len(
            select_papers(cluster, open_source(source), Vocabulary.build(keywords), Location(str(scratch))).papers
        )

    return time_call(run_scan, repeats=3)


def _time_reading_lines(cluster: Cluster, paths: list[str]) -> float:
    return time_call(lambda: cluster.spark.read.text(paths).write.format("noop").mode("append").save(), repeats=2)[0]


def _list_paths(source: SourceSettings, content: Content) -> list[str]:
    return sorted(
        {split.file.uri for split in open_source(source).list_splits(content) if ".csv" not in split.file.name}
    )


def _copy_file_starts(paths: list[str], divisor: int, scratch: Path) -> list[str]:
    directory = Path(tempfile.mkdtemp(dir=scratch))
    for index, path in enumerate(paths):
        with open(path, "rb") as file:
            (directory / f"{index}.txt").write_bytes(file.read(Path(path).stat().st_size // divisor) + file.readline())
    return [str(file) for file in directory.iterdir()]


def _compress_files(paths: list[str], directory: Path) -> list[str]:
    directory.mkdir()
    for index, path in enumerate(paths):
        with open(path, "rb") as plain, igzip.open(directory / f"{index}.gz", "wb") as zipped:
            shutil.copyfileobj(plain, zipped)
    return [str(file) for file in directory.iterdir()]
