"""The whole study under faults. Each test ends by comparing tables with those of an undisturbed run."""

import shutil
import sys
from pathlib import Path

import pandas as pd
import psutil
import pytest

import citescope
from citescope import Study, open_results
from citescope.analyses.run import open_run
from citescope.cli import main
from tests.integration.support import (
    FEW_CONTROLS,
    assert_same_tables,
    fail_on_spark_start,
    format_set_arguments,
    read_file_times,
    run_process,
    start_process,
)

STAGES = {"selection", "components", "audit", "stability"}


def run_study(spark, study_file, output, *settings):
    """The results, and the stages that were computed for them."""
    results = citescope.run_stability(spark, Study.load(study_file, [*FEW_CONTROLS, *settings], output))
    return results, STAGES - set(results.manifest["reused"])


def test_a_second_run_computes_nothing(study_file, baseline, finished):
    assert run_study(fail_on_spark_start, study_file, finished)[1] == set()
    assert_same_tables(finished, baseline)


def test_damaged_published_tables_are_restored_from_the_stages(study_file, baseline, finished):
    shutil.rmtree(finished / "papers")
    (finished / "memberships/part-00002.parquet").write_bytes(b"PAR1")
    run_study(fail_on_spark_start, study_file, finished)
    assert_same_tables(finished, baseline)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("setting", "computed", "searches_kept"),
    [
        ("stability.tolerance=0.2", {"stability"}, True),
        ("communities.seed=2", {"stability"}, False),
        ("source.until=2020", STAGES, False),
        ("lfr.replicates=3", set(), None),
    ],
)
def test_a_changed_setting_recomputes_only_its_dependants(
    spark, study_file, baseline, finished, tmp_path, setting, computed, searches_kept
):
    results, computed_stages = run_study(spark, study_file, finished, setting)
    assert computed_stages == computed
    if computed:
        facts = results.facts("stability")
        assert facts["searches_reused"] == (facts["searches"] if searches_kept else 0)
        assert_same_tables(finished, run_study(spark, study_file, tmp_path / "afresh", setting)[0])
    run_study(fail_on_spark_start, study_file, finished)
    assert_same_tables(finished, baseline)


@pytest.mark.slow
def test_changed_input_is_noticed_and_withdraws_the_study(spark, study_file, tmp_path):
    copy = shutil.copytree(study_file.parent, tmp_path / "source") / "study.toml"
    before = run_study(spark, copy, tmp_path / "out")[0].citations
    gone = before.citing[0]
    references = copy.parent / "mag/PaperReferences.txt"
    references.write_text("".join(line for line in references.read_text().splitlines(True) if line.split()[0] != gone))
    results = citescope.run_network(spark, Study.load(copy, FEW_CONTROLS, tmp_path / "out"))
    assert results.citations.equals(before[before.citing != gone].reset_index(drop=True))
    assert list(results.manifest["analyses"]) == ["network"] and not (tmp_path / "out/variants").exists()


@pytest.mark.slow
def test_damaged_stages_and_searches_are_rebuilt(spark, study_file, baseline, finished):
    private = finished / "_citescope"
    next(private.glob("stages/components/*/tables/papers/*")).unlink()
    for pattern in "stages/selection/*/graph.npz", "stages/stability/*/tables/memberships/*", "tasks/searches/*":
        for file in sorted(private.glob(pattern))[:2]:
            file.write_bytes(file.read_bytes()[:-10])
    shutil.rmtree(finished / "memberships")
    results, computed = run_study(spark, study_file, finished)
    assert computed == {"selection", "components", "stability"}
    assert results.facts("stability")["searches"] - results.facts("stability")["searches_reused"] == 2
    assert_same_tables(finished, baseline)


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux's always full device")
def test_a_disk_that_fills_under_an_executor(spark, study_file, baseline, finished, capsys):
    search = next(finished.glob("_citescope/tasks/searches/*"))
    search.unlink()
    search.symlink_to("/dev/full")
    settings = format_set_arguments([*FEW_CONTROLS, "stability.tolerance=0.2"])
    with pytest.raises(SystemExit, match="1"):
        main(["stability", str(study_file), "--output", str(finished), *settings])
    assert "The disk is full" in capsys.readouterr().err
    assert_same_tables(finished, baseline)
    assert pd.read_parquet(finished / "variants").equals(baseline.variants)


def build_command(study_file, output):
    return [
        sys.executable,
        "-m",
        "citescope",
        "stability",
        study_file,
        "--output",
        output,
        *format_set_arguments(FEW_CONTROLS),
    ]


@pytest.mark.slow
def test_a_driver_killed_at_each_stage_loses_no_finished_work(study_file, baseline, shell, tmp_path):
    output = tmp_path / "out"
    private = output / "_citescope"
    kill_points = {
        "scan": lambda driver: any(private.glob("tasks/scan/*/*")),
        "components": lambda driver: "with GraphFrames" in driver.output,
        "searches": lambda driver: len(list(private.glob("tasks/searches/*"))) > 4,
        "comparison": lambda driver: any(private.glob("stages/stability/*/tables/memberships/*")),
        "report": lambda driver: "Drawing the report" in driver.output,
    }
    finished_work = {}
    for name, is_reached in kill_points.items():
        with start_process(build_command(study_file, output), tmp_path / f"{name}.log", shell) as driver:
            driver.wait_until(lambda: is_reached(driver))  # noqa: B023
            orphans = driver.list_descendants()
            driver.handle.kill()
            assert driver.handle.wait() != 0
            # Spark must end by itself, or it would go on writing beside the next run.
            _, alive = psutil.wait_procs([process for process in orphans if process.name() == "java"], 60)
            assert all(process.status() == psutil.STATUS_ZOMBIE for process in alive)
        assert any(private.glob("leases/*")) and not (output / "manifest.json").exists()
        whole = [*private.glob("stages/*/*/COMMIT.json"), *private.glob("tasks/searches/*")]
        finished_work = {file: file.stat().st_mtime_ns for file in whole if file.stat().st_size} | finished_work

    log = run_process(build_command(study_file, output), tmp_path / "last.log", shell)
    assert_same_tables(output, baseline)
    assert finished_work.items() <= read_file_times(private).items()
    assert set(open_results(output).manifest["reused"]) >= STAGES and "Starting Spark" not in log


@pytest.mark.slow
def test_a_second_command_on_a_busy_output_is_refused(study_file, baseline, shell, tmp_path):
    with start_process(build_command(study_file, tmp_path / "out"), tmp_path / "first.log", shell) as first:
        first.wait_until(lambda: "Starting Spark" in first.output)
        first.handle.suspend()
        other = [*build_command(study_file, tmp_path / "out"), "--set", "communities.seed=9"]
        log = run_process(other, tmp_path / "second.log", shell, status=2)
        first.handle.resume()
        first.finish()
    assert "Another run" in log and "Traceback" not in log
    assert_same_tables(tmp_path / "out", baseline)


def test_executors_that_cannot_see_the_output_say_so(spark, tmp_path):
    with open_run(spark, Study.from_dict({}, output=tmp_path)) as started:
        assert started.cluster.map(abs, [-1], label="") == [1]
        # What an executor with a disk of its own finds at that path.
        shutil.rmtree(tmp_path / "_citescope")
        with pytest.raises(citescope.InputError, match="executors cannot see"):
            started.cluster.map(abs, [-1], label="")
