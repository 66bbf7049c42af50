"""The notebooks and the bundle's task, on a local Spark."""

import importlib.metadata
import sys

import pandas as pd
import pytest
import yaml

import citescope
from citescope.spark.jars import get_graphframes_coordinate
from tests.integration.notebooks import run_notebook
from tests.integration.support import FEW_CONTROLS, KEYWORDS, ROOT


@pytest.mark.parametrize("notebook", sorted((ROOT / "notebooks").glob("*.py")), ids=lambda file: file.name)
def test_a_notebook_installs_this_version(notebook):
    assert f"/citescope-{citescope.__version__}-py3-none-any.whl\n" in notebook.read_text()


def test_the_stability_notebook_starts_from_a_table_and_ends_in_tables(spark, baseline, schema, tmp_path):
    citescope.write_snapshot(tmp_path / "csv", 3000, "csv", 1, 0.4, keywords=KEYWORDS)
    papers = spark.read.csv(str(tmp_path / "csv/papers.csv"), header=True, multiLine=True, escape='"')
    papers.write.saveAsTable(f"{schema}.source")
    (verdicts,), (page,) = run_notebook(
        "stability",
        spark,
        papers=f"{schema}.source",
        query=" OR ".join(f'"{keyword}"' for keyword in KEYWORDS),
        schema=schema,
        output=tmp_path / "out",
        settings="; ".join(FEW_CONTROLS),
    )
    expected = baseline.verdicts.query("level == 'topic'")
    assert sorted(zip(verdicts.coverage, verdicts.effect, strict=True)) == sorted(
        zip(expected.coverage, expected.effect, strict=True)
    )
    assert spark.table(f"{schema}.papers").count() == len(baseline.papers)
    assert page == (tmp_path / "out/report.html").read_text()


def test_the_lfr_notebook(spark, schema, tmp_path):
    widgets = {"output": tmp_path / "out", "schema": schema, "sizes": "1000", "replicates": "1", "rho": "0,1"}
    (curves,), (page,) = run_notebook("lfr", spark, **widgets)
    halfway = curves.query("step == 10 and experiment == 'best_case'").set_index("rho")["mean"]
    assert halfway[0] > 0.95 and len(halfway) == 2
    assert "Toy model" in page


def test_the_explore_notebook(spark, baseline):
    (fates, papers), _ = run_notebook("explore", spark, output=baseline.output, keyword="decision tree", community="1")
    without = baseline.variants.set_index("variant").loc["without:decision tree"]
    assert (fates["size"].sum(), fates.survivors.sum()) == (baseline.variants.nodes[0], without.shared)
    assert set(papers.paper_id) == set(baseline.reliability.query("community == 1").paper_id)
    assert papers.cited_by.is_monotonic_decreasing


def test_the_bundle_s_task_runs_on_the_given_session(spark, study_file, baseline, finished, monkeypatch):
    bundle = yaml.safe_load((ROOT / "conf/databricks.yml").read_text())
    job = bundle["resources"]["jobs"]["refresh"]
    (task,) = job["tasks"]
    assert len(job["schedule"]["quartz_cron_expression"].split()) == 6 and job["max_concurrent_runs"] == 1
    assert task["job_cluster_key"] == job["job_clusters"][0]["job_cluster_key"]
    assert {"maven": {"coordinates": get_graphframes_coordinate()}} in task["libraries"]

    wheel = task["python_wheel_task"]
    (entry_point,) = importlib.metadata.distribution(wheel["package_name"]).entry_points.select(
        name=wheel["entry_point"]
    )
    values = {"${var.study}": str(study_file), "${var.output}": str(finished)}
    settings = [f"--set={setting}" for setting in [*FEW_CONTROLS, "refresh.settle_seconds=0"]]
    monkeypatch.setattr(sys, "argv", ["task", *(values.get(word, word) for word in wheel["parameters"]), *settings])
    monkeypatch.setenv("DATABRICKS_RUNTIME_VERSION", "17.3")
    assert entry_point.load()() is None
    assert list(pd.read_parquet(finished / "history").nodes) == [baseline.variants.nodes[0]]
    assert spark.range(3).count() == 3
