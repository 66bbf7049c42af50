"""A standalone master and two workers, whose only citescope is the one that spark-submit ships."""

import json
import os
import shutil
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pyspark
import pytest

from citescope import open_results
from tests.integration.support import (
    FEW_CONTROLS,
    ROOT,
    SMALL_LFR,
    assert_same_tables,
    find_free_ports,
    format_set_arguments,
    run_process,
    start_process,
)

pytestmark = pytest.mark.slow
QUICK_START = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


class Standalone:
    def __init__(self, directory, url, workers, shell):
        self.directory, self.url, self.workers, self.shell = directory, url, workers, shell

    @contextmanager
    def submit(self, job, arguments, directory, hadoop_settings=None):
        (directory / "events").mkdir()
        (directory / "environment.tar.gz").symlink_to(self.directory / "environment.tar.gz")
        settings = {
            "spark.executor.cores": 1,
            "spark.executor.memory": "600m",
            "spark.executor.extraJavaOptions": QUICK_START,
            "spark.driver.extraJavaOptions": QUICK_START,
            "spark.cores.max": 2,
            "spark.ui.enabled": "false",
            "spark.eventLog.enabled": "true",
            "spark.eventLog.compress": "false",
            "spark.eventLog.rolling.enabled": "false",
            "spark.eventLog.dir": directory / "events",
            **{f"spark.hadoop.{name}": value for name, value in (hadoop_settings or {}).items()},
        }
        properties = directory / "spark.properties"
        own_lines = "".join(f"{name} {value}\n" for name, value in settings.items())
        properties.write_text((ROOT / "conf/spark-cluster.properties").read_text() + own_lines)
        command = ["spark-submit", "--master", self.url, "--properties-file", properties, ROOT / f"jobs/{job}.py"]
        with start_process([*command, *arguments], directory / "log", self.shell) as driver:
            yield driver

    def executors(self):
        children = [child for worker in self.workers for child in worker.handle.children()]
        return [child for child in children if child.name() == "java" and child.status() != psutil.STATUS_ZOMBIE]


@pytest.fixture(scope="module")
def standalone(tmp_path_factory, shell, baseline, lfr_baseline):
    """The baselines come first, so that the archive holds compiled kernels."""
    directory = tmp_path_factory.mktemp("standalone")
    run_process(
        [sys.executable, ROOT / "scripts/pack_environment.py", "environment.tar.gz"], directory / "pack.log", shell
    )
    home, (port, *pages) = Path(pyspark.__file__).parent, find_free_ports(4)
    url = f"spark://127.0.0.1:{port}"
    node = {name: value for name, value in shell.items() if name != "PYTHONPATH"} | {
        "SPARK_HOME": str(home),
        "SPARK_DAEMON_JAVA_OPTS": f"{QUICK_START} -Dspark.master.rest.enabled=false",
        "PATH": shell["PATH"].replace(f"{Path(sys.executable).parent}{os.pathsep}", ""),
    }
    with ExitStack() as processes:

        def start(kind, page, *arguments):
            command = [home / "bin/spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1"]
            return processes.enter_context(
                start_process([*command, "--webui-port", page, *arguments], directory / f"{page}.log", node)
            )

        master = start("master.Master", pages[0], "--port", port)
        master.wait_for_port(port)
        workers = [
            start("worker.Worker", page, "--cores", 1, "--memory", "1g", "--work-dir", directory / f"work-{page}", url)
            for page in pages[1:]
        ]
        master.wait_until(lambda: master.output.count("Registering worker") == 2)
        yield Standalone(directory, url, workers, shell)
    shutil.rmtree(directory, ignore_errors=True)


def read_task_outcomes(directory):
    """(executor, outcome) of the Python tasks."""
    events = [json.loads(line) for line in next((directory / "events").glob("app-*")).read_text().splitlines()]
    stages = [event["Stage Info"] for event in events if event["Event"] == "SparkListenerStageSubmitted"]
    in_python = {stage["Stage ID"] for stage in stages if "MapInArrow" in json.dumps(stage["RDD Info"])}
    ends = [event for event in events if event["Event"] == "SparkListenerTaskEnd" and event["Stage ID"] in in_python]
    return {(event["Task Info"]["Executor ID"], event["Task End Reason"]["Reason"]) for event in ends}


def has_running_job(directory):
    events = next((directory / "events").glob("app-*")).read_text()
    return events.count('"SparkListenerJobStart"') > events.count('"SparkListenerJobEnd"')


def test_stability_from_and_to_object_storage(standalone, store, study_file, baseline, tmp_path, monkeypatch):
    """No process has an AWS variable, so the endpoint and the keys can only come from Spark's settings."""
    store.upload(study_file.parent, "private/mag")
    settings = format_set_arguments([*FEW_CONTROLS, "source.path=s3a://private/mag"])
    arguments = [study_file, "--output", "s3a://private/standalone", *settings]
    with standalone.submit("stability", arguments, tmp_path, store.hadoop_settings) as driver:
        driver.finish()
    for name, value in store.variables.items():
        monkeypatch.setenv(name, value)
    assert_same_tables("s3a://private/standalone", baseline)
    assert open_results("s3a://private/standalone").manifest["components"] == "graphframes"
    assert read_task_outcomes(tmp_path) == {("0", "Success"), ("1", "Success")}

    logs = [tmp_path / "log", *tmp_path.glob("events/app-*"), *standalone.directory.glob("*.log")]
    logs += standalone.directory.glob("work-*/*/*/std*")
    written = store.read_files("private/standalone") | {log: log.read_bytes() for log in logs}
    assert [name for name, data in written.items() for key in store[2:] if key.encode() in data] == []


def test_lfr(standalone, lfr_baseline, tmp_path):
    with standalone.submit("lfr", ["--output", tmp_path / "out", *format_set_arguments(SMALL_LFR)], tmp_path) as driver:
        driver.finish()
    assert_same_tables(tmp_path / "out", lfr_baseline, ["curves"])
    assert read_task_outcomes(tmp_path) == {("0", "Success"), ("1", "Success")}


def test_executors_killed_in_the_middle_of_the_searches(standalone, study_file, baseline, tmp_path):
    arguments = [study_file, "--output", tmp_path / "out", *format_set_arguments(FEW_CONTROLS)]
    with standalone.submit("stability", arguments, tmp_path) as driver:
        driver.wait_until(lambda: "Searching the reference network" in driver.output)
        # The executors are suspended first, so that a running job has an unfinished task on one of them.
        victims = standalone.executors()
        for victim in victims:
            victim.suspend()
        for _ in range(2):  # A job that had finished its tasks ends during the first delay.
            driver.wait_until(lambda: has_running_job(tmp_path))
            time.sleep(2)
        for process in [process for victim in victims for process in (*victim.children(recursive=True), victim)]:
            process.kill()
        driver.finish()
    assert "ExecutorLostFailure" in {outcome for _, outcome in read_task_outcomes(tmp_path)}
    assert_same_tables(tmp_path / "out", baseline)
