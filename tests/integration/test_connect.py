import sys
from pathlib import Path

import pyspark

from citescope import open_results
from tests.integration.support import (
    FEW_CONTROLS,
    assert_same_tables,
    find_free_ports,
    format_set_arguments,
    run_process,
    start_process,
)

# Connect itself refuses RDDs and sparkContext. Databricks serverless also refuses these.
AS_ON_SERVERLESS = """
from pyspark.sql.connect.conf import RuntimeConf
from pyspark.sql.connect.dataframe import DataFrame
from citescope.cli import main
DataFrame.cache = DataFrame.persist = DataFrame.checkpoint = DataFrame.localCheckpoint = RuntimeConf.set = None
main()
"""


def test_spark_connect_without_the_plugin_gives_the_same_tables(study_file, baseline, shell, tmp_path):
    (port,) = find_free_ports(1)
    server_command = [
        *(Path(pyspark.__file__).parent / "bin/spark-submit", "--master", "local[2]"),
        *("--class", "org.apache.spark.sql.connect.service.SparkConnectServer"),
        *("--driver-java-options", "-XX:TieredStopAtLevel=1", "--conf", "spark.ui.enabled=false"),
        *(
            "--conf",
            "spark.connect.grpc.binding.address=127.0.0.1",
            "--conf",
            f"spark.connect.grpc.binding.port={port}",
        ),
    ]
    client = [sys.executable, "-c", AS_ON_SERVERLESS, "stability", study_file, "--output", tmp_path / "out"]
    with start_process(server_command, tmp_path / "server.log", shell | {"PYSPARK_PYTHON": sys.executable}) as server:
        server.wait_for_port(port)
        environment = shell | {"SPARK_REMOTE": f"sc://127.0.0.1:{port}"}
        log = run_process([*client, *format_set_arguments(FEW_CONTROLS)], tmp_path / "client.log", environment)
    assert_same_tables(tmp_path / "out", baseline)
    assert open_results(tmp_path / "out").manifest["components"] == "in_memory"
    assert "GraphFrames cannot run" in log
