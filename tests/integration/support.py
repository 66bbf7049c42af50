"""What the integration tests share: a small study, comparing outputs, and processes that always end."""

import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from citescope import open_results

ROOT = Path(__file__).resolve().parents[2]
KEYWORDS = ["neural network", "decision tree", "random forest", "naive bayes"]
FEW_CONTROLS = [
    "communities.searches=16",
    "stability.seeds=3",
    "stability.reruns=2",
    "stability.random_repeats=2",
    "stability.extra_seeds=0",
]
SMALL_LFR = ["lfr.sizes=[1000]", "lfr.replicates=2"]
TIMEOUT_SECONDS = 400


def format_set_arguments(settings):
    return [word for setting in settings for word in ("--set", setting)]


def assert_same_tables(output, expected, at_least=("papers", "citations", "variants", "memberships")):
    actual = open_results(output)
    assert actual.tables == expected.tables and set(at_least) <= set(actual.tables)
    for name in actual.tables:
        assert actual.table(name).equals(expected.table(name)), name


def fail_on_spark_start():
    raise AssertionError("Spark was started")


def read_file_times(directory):
    return {file: file.stat().st_mtime_ns for file in Path(directory).rglob("*") if file.is_file()}


def find_free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [item.getsockname()[1] for item in sockets]
    for item in sockets:
        item.close()
    return ports


class Process:
    """A child process whose output goes to a file."""

    def __init__(self, command, log, environment):
        self._log, self._descendants = log, set()
        with open(log, "wb") as file:
            self.handle = psutil.Popen(
                list(map(str, command)), stdout=file, stderr=subprocess.STDOUT, env=environment, cwd=log.parent
            )

    @property
    def output(self):
        return self._log.read_text(errors="replace")

    def list_descendants(self):
        with suppress(psutil.NoSuchProcess):
            self._descendants.update(self.handle.children(recursive=True))
        return [item for item in self._descendants if item.is_running()]

    def wait_until(self, condition):
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while not condition():
            assert self.handle.poll() is None and time.monotonic() < deadline, self.output[-4000:]
            time.sleep(0.01)

    def wait_for_port(self, port):
        def is_open():
            with socket.socket() as probe:
                return probe.connect_ex(("127.0.0.1", port)) == 0

        self.wait_until(is_open)

    def finish(self, status=0):
        assert self.handle.wait(TIMEOUT_SECONDS) == status, self.output[-4000:]
        return self.output

    def kill(self):
        for item in [self.handle, *self.list_descendants()]:
            with suppress(psutil.NoSuchProcess):
                item.kill()
        self.handle.wait()


@contextmanager
def start_process(command, log, environment):
    process = Process(command, log, environment)
    try:
        yield process
    finally:
        process.kill()


def run_process(command, log, environment, status=0):
    with start_process(command, log, environment) as process:
        return process.finish(status)
