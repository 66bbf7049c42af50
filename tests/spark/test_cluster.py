import itertools
import os
import subprocess
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.spark.cluster import SPARK_START_SECONDS, Cluster
from citescope.spark.failures import TaskError
from citescope.spark.session import LazySparkSession
from citescope.spark.tasks import ROW_BYTES, group_into_tasks


def test_items_run_on_executors_and_come_back_in_order(cluster):
    costs = np.random.default_rng(1).random(50).tolist()
    values = cluster.map(lambda item: (2**53 + item, os.getpid()), range(50), label="", costs=costs)
    assert [value for value, _ in values] == [2**53 + item for item in range(50)]
    assert os.getpid() not in {pid for _, pid in values}


@given(st.lists(st.floats(0, 20), min_size=1, max_size=300), st.integers(1, 64))
def test_each_item_is_in_one_task_and_the_costliest_start_first(costs, slots):
    order = [item for task in group_into_tasks(dict(enumerate(costs)), slots) for item in task]
    assert sorted(order) == list(range(len(costs)))
    assert [costs[item] for item in order] == sorted(costs, reverse=True)


def test_a_long_job_ends_in_short_tasks_and_a_short_one_has_a_task_a_slot():
    sizes = [len(task) for task in group_into_tasks(dict.fromkeys(range(800), 0.25), 2)]
    assert sizes[0] == 20 and max(sizes[-4:]) <= 4
    assert [len(task) for task in group_into_tasks(dict.fromkeys(range(8), 0.125), 2)] == [4, 4]


def test_a_result_larger_than_a_row_arrives_whole(cluster):
    [values] = cluster.map(np.arange, [ROW_BYTES // 3], label="")
    assert np.array_equal(values, np.arange(ROW_BYTES // 3))


class UnstartedSession(LazySparkSession):
    """The command line's Spark before its first use, which then turns out to be the tests' session."""

    def __init__(self, spark):
        self.own_cores, self._session, self._ready = 2, None, spark

    def __call__(self):
        self._session = self._ready
        return self._session


@pytest.mark.parametrize(("costs", "in_driver"), [([0.1] * 6, 6), ([1.0] * 6, 0)])
def test_spark_is_started_only_for_work_longer_than_its_start(spark, costs, in_driver):
    lazy_session = UnstartedSession(spark)
    values = Cluster(lazy_session).map(lambda item: (item, os.getpid()), range(6), label="", costs=costs)
    assert [item for item, _ in values] == list(range(6))
    assert (sum(pid == os.getpid() for _, pid in values), lazy_session.is_started) == (in_driver, not in_driver)


def test_work_that_exceeds_its_estimate_moves_to_spark(spark, monkeypatch):
    clock = itertools.count(step=SPARK_START_SECONDS * 0.6)
    monkeypatch.setattr("citescope.spark.cluster.time", SimpleNamespace(perf_counter=lambda: next(clock)))
    values = Cluster(UnstartedSession(spark)).map(
        lambda item: (item, os.getpid()), range(6), label="", costs=[0.01] * 6
    )
    assert [item for item, _ in values] == list(range(6))
    assert sum(pid == os.getpid() for _, pid in values) == 2


def test_a_session_that_may_run_a_task_twice_is_refused(spark):
    speculating = spark.newSession()
    speculating.conf.set("spark.sql.legacy.setCommandRejectsSparkCoreConfs", "false")
    speculating.conf.set("spark.speculation", "true")
    with pytest.raises(InputError, match=r"spark\.speculation=false"):
        Cluster(speculating).map(abs, [1], label="")


def test_an_input_error_in_a_task_reaches_the_user_as_one(cluster):
    def fail(_):
        raise InputError("Line 3 of “données.csv” is cut short.\nCopy it again.")

    with pytest.raises(InputError, match=r"^Line 3 of “données\.csv” is cut short\.\nCopy it again\.$"):
        cluster.map(fail, [1], label="")


def test_a_failed_task_shows_its_own_traceback_once(cluster):
    def divide(number):
        return 1 / number

    with pytest.raises(TaskError) as caught:
        cluster.map(divide, [0], label="")
    message = str(caught.value)
    assert message.endswith("ZeroDivisionError: division by zero") and "in divide" in message
    assert message.count("Traceback") == 1 and "org.apache.spark" not in message


def test_workers_are_forked_from_a_process_with_one_thread(cluster):
    assert cluster.map(lambda _: psutil.Process().parent().num_threads(), [0], label="") == [1]


def test_local_spark_listens_on_loopback_only(spark):
    spark.range(1).mapInArrow(lambda batches: batches, "id long").collect()
    sockets = [entry for child in psutil.Process().children(recursive=True) for entry in child.net_connections("tcp")]
    addresses = {entry.laddr.ip.removeprefix("::ffff:") for entry in sockets if entry.status == "LISTEN"}
    assert addresses == {"127.0.0.1"}


@pytest.mark.slow
def test_local_spark_submit_listens_on_loopback_only(tmp_path, submit_environment):
    script = "import citescope; c = citescope.start_spark().sparkContext\n"
    (tmp_path / "job.py").write_text(script + "print(c.getConf().get('spark.driver.bindAddress'), c.uiWebUrl)")
    output = subprocess.check_output(["spark-submit", tmp_path / "job.py"], env=submit_environment, text=True)
    assert output.splitlines()[-1] == "127.0.0.1 None"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("master", "expected"), [("local[3,2]", "3 [1] False"), ("local", "1 [1] False"), ("spark://127.0.0.1:1", "None")]
)
def test_only_a_local_spark_submit_does_small_work_in_the_driver(tmp_path, submit_environment, master, expected):
    (tmp_path / "job.py").write_text(
        "from citescope.spark.cluster import Cluster, LazySparkSession\n"
        "spark = LazySparkSession(None, print)\n"
        "done = [Cluster(spark).map(abs, [-1], label=''), spark.is_started] if spark.local_cores else []\n"
        "print(spark.local_cores, *done)"
    )
    command = ["spark-submit", "--master", master, tmp_path / "job.py"]
    assert subprocess.check_output(command, env=submit_environment, text=True).splitlines()[-1] == expected
