"""Tables that Delta's own Spark library wrote, with deletion vectors and column mapping."""

import json
import subprocess
import sys

import pyspark
import pytest

import citescope

DELTA_VERSION = "4.5.0"
WRITE_AND_STUDY = """
import json, citescope
from pyspark.sql import SparkSession
from citescope.config.source import SourceSettings
from citescope.sources.delta import list_versions
from citescope.spark.cluster import Cluster

spark = SparkSession.builder.getOrCreate()
spark.sql('''CREATE TABLE works (id long, heading string, year int, refs array<long>) USING delta PARTITIONED BY (year)
    TBLPROPERTIES (delta.enableDeletionVectors = true, delta.columnMapping.mode = 'name')''')
spark.sql('''INSERT INTO works SELECT /*+ COALESCE(1) */ * FROM VALUES
    (1, 'Graphs', 2019, array()), (2, 'Graphs', 2019, array(1)), (3, 'Trees', 2019, array(1, 2))''')

def list_citations(source_format, path, **settings):
    source = {"format": source_format, "path": path, **settings}
    study = citescope.Study.from_dict({"keywords": ["graph"], "source": source, "output": "out"})
    return citescope.run_network(spark, study).citations.to_numpy().tolist()

spark.sql("ALTER TABLE works RENAME COLUMN heading TO title")
observed = {"inserted": list_citations("catalog", "works")}
spark.sql("DELETE FROM works WHERE id = 1")
spark.sql("UPDATE works SET title = 'Graphs and trees' WHERE id = 3")
observed["changed"] = list_citations("catalog", "works")
observed["pinned"] = list_citations("table", "spark-warehouse/works", version=2)
versions = list_versions(SourceSettings(format="catalog", path="works"), Cluster(spark))
observed["versions"] = [entry.version for entry in versions]
print(json.dumps(observed))
"""


@pytest.mark.slow
@pytest.mark.skipif(not pyspark.__version__.startswith("4.3."), reason="the Delta jar below is built for Spark 4.3")
def test_a_delta_table_is_read_with_and_without_deltas_jars(spark, tmp_path, submit_environment):
    (tmp_path / "job.py").write_text(WRITE_AND_STUDY)
    (tmp_path / "ivy.xml").write_text(
        '<ivysettings><settings defaultResolver="central"/>'
        '<resolvers><ibiblio name="central" m2compatible="true"/></resolvers></ivysettings>'
    )
    settings = {
        "spark.jars.packages": f"io.delta:delta-spark_4.3_2.13:{DELTA_VERSION}",
        "spark.jars.ivySettings": tmp_path / "ivy.xml",
        "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
        "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
        "spark.databricks.delta.snapshotPartitions": 1,
        "spark.sql.shuffle.partitions": 1,
        "spark.driver.extraJavaOptions": "-XX:TieredStopAtLevel=1",
        "spark.ui.enabled": "false",
        "spark.log.level": "OFF",
    }
    command = ["spark-submit", "--master", "local[2]", *(f"--conf={name}={value}" for name, value in settings.items())]
    environment = submit_environment | {"PYSPARK_PYTHON": sys.executable}
    job = subprocess.run(
        [*command, "job.py"], cwd=tmp_path, env=environment, text=True, capture_output=True, check=False
    )
    assert job.returncode == 0, job.stdout[-3000:] + job.stderr[-3000:]
    assert json.loads(job.stdout.splitlines()[-1]) == {
        "inserted": [["2", "1"]],
        "changed": [["3", "2"]],
        "pinned": [["2", "1"]],
        "versions": [1, 2, 3, 4],
    }

    # This session has no Delta jars, so deltalake applies the deletion vectors.
    directory = tmp_path / "spark-warehouse/works"
    assert any(directory.rglob("deletion_vector_*"))
    source = {"format": "table", "path": str(directory)}
    results = citescope.run_network(
        spark, citescope.Study.from_dict({"source": source, "output": str(tmp_path / "plain")})
    )
    assert results.papers[["paper_id", "title", "year"]].to_numpy().tolist() == [
        ["2", "Graphs", 2019],
        ["3", "Graphs and trees", 2019],
    ]
