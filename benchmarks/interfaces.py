"""Each command through item interface, on inputs shaped unlike those that the code was tuned on."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.harness import WORKSPACE, Row, time_call, time_process
from benchmarks.support import shapes
from benchmarks.support.connect import start_connect_server
from benchmarks.support.works_api import works_api
from citescope import Study, start_spark
from citescope.commands import load_runner
from citescope.spark.cluster import Cluster

BIN, JOBS = Path(sys.executable).parent, Path(__file__).parents[1] / "jobs"
# In one output, as users run them: the later ones reuse the network.
ANALYSES = ("network", "stability", "robustness", "suggest", "export", "authors", "homonyms", "bursts", "roles")
ENVIRONMENT = os.environ | {
    "PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}",
    "SPARK_LOCAL_IP": "127.0.0.1",
    "OPENALEX_API_KEY": "benchmark",
}
ONE_EMPTY_TASK = """from pyspark.sql import SparkSession
spark = SparkSession.builder.config("spark.ui.enabled", False).getOrCreate()
spark.range(1).mapInArrow(lambda batches: batches, "id long").collect()
"""


class Case(NamedTuple):
    name: str
    study: str
    commands: tuple[str, ...]
    settings: tuple[str, ...] = ()  # "{}" stands for a new directory

    def overrides(self, directory: str) -> list[str]:
        return [item.format(directory) for item in self.settings]


def run(quick: bool) -> Iterator[Row]:
    small, releases = shapes.small(), (shapes.small_releases if quick else shapes.large_releases)()
    with works_api(small.parent, 1_000) as few, works_api(releases.parent / "2024-12-31", 50_000) as many:
        fetch = ("source.path={}/works", "fetch.requests_per_second=1e6")
        cases = [
            Case("small", str(small), ANALYSES),
            Case("small", str(shapes.small_releases()), ("refresh",), ("refresh.settle_seconds=0",)),
            Case("small", str(small), ("lfr",), ("lfr.sizes=1000", "lfr.replicates=2")),
            Case("small", str(small), ("fetch",), (*fetch, f"fetch.address={few}")),
        ]
        if not quick:
            large = shapes.many_keywords, shapes.no_hubs, shapes.hubs, shapes.tenfold
            cases += [
                *(Case(shape.__name__.replace("_", " "), str(shape()), ANALYSES) for shape in large),
                Case("large", str(releases), ("refresh",), ("refresh.settle_seconds=0",)),
                Case("large", str(small), ("lfr",), ("lfr.sizes=20000", "lfr.replicates=4", "lfr.mixing=0.25")),
                Case("large", str(small), ("fetch",), (*fetch, f"fetch.address={many}")),
            ]
        yield _measure_start_up()
        with start_connect_server(ENVIRONMENT) as address:
            connect = iter(_time_in_session(cases, SPARK_REMOTE=address))
        python = iter(_time_in_session(cases))
        for case in cases:
            typed, submitted = _time_as_processes(case, submit=False), _time_as_processes(case, submit=True)
            for command, ours, theirs in zip(case.commands, typed, submitted, strict=True):
                note = f"Python {next(python):.1f} s; Spark Connect {next(connect):.1f} s"
                yield Row(f"citescope {command}, {case.name}", ours, "spark-submit", theirs, note=note)


def _measure_start_up() -> Row:
    with tempfile.TemporaryDirectory() as directory:
        script = Path(directory, "empty.py")
        script.write_text(ONE_EMPTY_TASK)
        python, submit = (time_process([start, script], env=ENVIRONMENT)[0] for start in ("python", "spark-submit"))
    return Row("One empty task without citescope, python", python, "spark-submit", submit)


def _time_as_processes(case: Case, submit: bool) -> list[float]:
    seconds = []
    with tempfile.TemporaryDirectory(dir=WORKSPACE) as directory:
        arguments = [
            case.study,
            "--output",
            f"{directory}/out",
            *(f"--set={item}" for item in case.overrides(directory)),
        ]
        for command in case.commands:
            start = ["spark-submit", JOBS / f"{command}.py"] if submit else ["citescope", command]
            seconds.append(time_process([*start, *arguments], env=ENVIRONMENT)[0])
    return seconds


def _time_in_session(cases: list[Case], **variables: str) -> list[float]:
    command = [sys.executable, "-m", "benchmarks.interfaces", json.dumps(cases)]
    return [float(word) for word in subprocess.check_output(command, env=ENVIRONMENT | variables).split()]


if __name__ == "__main__":
    spark = start_spark()
    Cluster(spark).map(abs, [1, 2], label="")  # The workers' start is part of Spark's.
    for case in (Case(*item) for item in json.loads(sys.argv[1])):
        with tempfile.TemporaryDirectory(dir=WORKSPACE) as directory:
            study = Study.load(case.study, case.overrides(directory), f"{directory}/out")
            for name in case.commands:
                print(time_call(lambda name=name, study=study: load_runner(name)(spark, study))[0])
