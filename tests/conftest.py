import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    directory = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not directory.is_dir():
        pytest.skip("the real corpora are not in ../shared/data")
    return directory


@pytest.fixture(scope="session")
def spark():
    from citescope.spark.session import start_spark

    return start_spark(cores=2)


@pytest.fixture
def cluster(spark):
    from citescope.spark.cluster import Cluster

    return Cluster(spark)


@pytest.fixture
def schema(spark, tmp_path):
    """The name of an empty schema in the session's catalog."""
    spark.sql(f"CREATE SCHEMA saved LOCATION '{tmp_path}/warehouse'")
    yield "saved"
    spark.sql("DROP SCHEMA saved CASCADE")


@pytest.fixture
def submit_environment():
    """A shell with this Python's environment activated, and with nothing that the `spark` fixture has set."""
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("PYSPARK_", "SPARK_"))}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return inherited | {"PATH": path, "SPARK_LOCAL_IP": "127.0.0.1"}
