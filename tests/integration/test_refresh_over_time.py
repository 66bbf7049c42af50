"""Repeated `refresh` calls while releases and results are added, changed and deleted."""

import json
import os
import shutil
import time

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import citescope
from citescope import InputError, Study
from citescope.analyses.stability import job as stability
from tests.integration.support import FEW_CONTROLS, fail_on_spark_start

FIRST, SECOND, THIRD = "2001-01-01", "2002-01-01", "2003-01-01"
PAPER_COUNTS = {FIRST: 120, SECOND: 160, THIRD: 200}
SECONDS_PER_DAY = 86400
LOW_EFFORT = [*FEW_CONTROLS, "communities.searches=4", "stability.seeds=2"]


def write_release(directory, papers, transform_id=str, age=60):
    """Papers cycle through four topics. Each cites three earlier ones of its topic; every ninth also the previous."""
    directory.mkdir(parents=True, exist_ok=True)
    ids = [transform_id(f"10.1/p{number:03}") for number in range(papers)]
    titles = [f"{('Red', 'Green', 'Blue', 'Grey')[number % 4]} thing {number}" for number in range(papers)]
    pd.DataFrame({"id": ids, "title": titles}).to_csv(directory / "papers.csv", index=False)
    arcs = [
        (ids[n], ids[n - distance])
        for n in range(papers)
        for distance in (4, 8, 12, *[1] * (n % 9 == 1))
        if n >= distance
    ]
    pd.DataFrame(arcs, columns=["citing", "cited"]).to_csv(directory / "cites.csv", index=False)
    set_file_age(directory, age)
    return len(arcs)


def set_file_age(directory, seconds):
    for file in directory.iterdir():
        os.utime(file, (0, time.time() - seconds))


def run_refresh(spark, root, *settings):
    source = {"format": "table", "path": "source", "citations": "source/cites.csv"}
    base = {"keywords": ["red", "green", "blue", "grey"], "source": source, "output": "out"}
    return citescope.run_refresh(spark, Study.from_dict(base, [*LOW_EFFORT, *settings], directory=root))


def read_history(root):
    return pd.read_parquet(root / "out/history")


@pytest.fixture(scope="module")
def processed_project(spark, tmp_path_factory):
    """Two processed releases that were deleted from the source. The second has upper-case DOIs."""
    root = tmp_path_factory.mktemp("over-time")
    write_release(root / "source/20010101", PAPER_COUNTS[FIRST])
    write_release(root / "source/export_2002-01", PAPER_COUNTS[SECOND], str.upper)
    assert run_refresh(spark, root).processed == [FIRST, SECOND]
    (root / "source").rename(root / "deleted")
    (root / "source").mkdir()
    return root


@pytest.fixture
def root(processed_project, tmp_path):
    return shutil.copytree(processed_project, tmp_path / "root")


def test_releases_use_own_edge_files_and_dois_match_ignoring_case(processed_project, tmp_path):
    first, second = read_history(processed_project).itertuples()
    assert [first.edges, second.edges] == [write_release(tmp_path, PAPER_COUNTS[date]) for date in (FIRST, SECOND)]
    assert (second.added, second.removed, second.shared) == (40, 0, 120)


def test_truncated_release_is_deferred_then_times_out(root):
    write_release(root / "source" / THIRD, 100)
    assert f"snapshot {SECOND} had" in run_refresh(fail_on_spark_start, root).waiting[0]
    set_file_age(root / "source" / THIRD, 2 * SECONDS_PER_DAY)
    with pytest.raises(InputError, match=r"has not changed for 48 hours.*touch .*_SUCCESS"):
        run_refresh(fail_on_spark_start, root)


def test_partly_deleted_release_keeps_its_results(root):
    write_release(root / "source" / FIRST, 60)
    assert f"snapshot {FIRST} had" in run_refresh(fail_on_spark_start, root).waiting[0]


def test_stale_marker_is_ignored(root):
    write_release(root / "source" / THIRD, 100)
    (root / "source" / THIRD / "_SUCCESS").touch()
    os.utime(root / "source" / THIRD / "_SUCCESS", (0, time.time() - SECONDS_PER_DAY))
    assert "bytes" in run_refresh(fail_on_spark_start, root).waiting[0]
    assert "older than" in run_refresh(fail_on_spark_start, root, "refresh.marker=_SUCCESS").waiting[0]


def test_unreadable_file_is_deferred_only_while_it_is_being_written(spark, root, monkeypatch):
    directory = root / "source" / THIRD
    directory.mkdir()
    assert run_refresh(fail_on_spark_start, root).waiting
    (directory / "cites.csv").write_text("citing,cited\na,b\n")
    file = directory / "papers.parquet"
    file.write_bytes(b"PAR1 and no footer" * 2000)
    with monkeypatch.context() as patch:
        patch.setattr(time, "sleep", lambda _: file.write_bytes(file.read_bytes() * 2))
        assert "still changing" in run_refresh(fail_on_spark_start, root, "refresh.settle_seconds=600").waiting[0]
    set_file_age(directory, 60)
    with pytest.raises(InputError, match=f"Snapshot {THIRD}: .*papers.parquet"):
        run_refresh(spark, root)


def test_ambiguous_releases_are_reported(root):
    write_release(root / "source" / f"{THIRD}.new", 200)
    assert "does not end with its date" in run_refresh(fail_on_spark_start, root).waiting[0]
    shutil.rmtree(root / "source")
    write_release(root / "source", 200)
    for date in FIRST, SECOND:
        shutil.copy2(root / "source/papers.csv", root / f"source/papers-{date}.csv")
    with pytest.raises(InputError, match="files of several dates"):
        run_refresh(fail_on_spark_start, root)
    with pytest.raises(InputError, match=r"refresh\.marker"):
        run_refresh(fail_on_spark_start, root, "source.allow_partial=true")


def test_keyword_change_is_reported_pending_without_source(root):
    assert "the change to keywords" in str(run_refresh(fail_on_spark_start, root, 'keywords=["red", "blue"]'))


def test_lineage_ids_persist_after_oldest_snapshot_is_deleted(root):
    before = pd.read_parquet(root / "out/lineages").query("snapshot == @SECOND and size > 0")
    shutil.rmtree(root / "out/snapshots" / FIRST)
    after = run_refresh(fail_on_spark_start, root).results.lineages
    assert list(after.lineage) == list(before.lineage) and after.lineage.str.startswith(FIRST).any()


def test_damaged_snapshot_without_source_raises_and_keeps_history(root):
    for unneeded in "figures", "memberships":
        shutil.rmtree(root / "out/snapshots" / FIRST / unneeded)
    shutil.rmtree(root / "out/history")
    assert list(run_refresh(fail_on_spark_start, root).results.history.snapshot) == [FIRST, SECOND]
    (root / "out/snapshots" / FIRST / "manifest.json").unlink()
    with pytest.raises(InputError, match=f"history was not updated.*{FIRST}/manifest.json"):
        run_refresh(fail_on_spark_start, root)
    assert list(read_history(root).snapshot) == [FIRST, SECOND]


def test_version_change_is_recorded_in_history(root):
    file = root / "out/snapshots" / FIRST / "manifest.json"
    manifest = json.loads(file.read_text())
    entry = manifest["analyses"]["stability"]
    entry["versions"]["citescope"], entry["stages"]["stability"] = "0.0.1", "another key"
    del entry["study"]["context"], entry["study"]["stability"]["tolerance"], entry["study"]["stability"]["reruns"]
    file.write_text(json.dumps(manifest))
    row = run_refresh(fail_on_spark_start, root).results.history.iloc[1]
    assert list(row.changed_settings) == ["stability.reruns", "citescope's version"]
    assert row.nmi == read_history(root).nmi[1] > 0.5


@pytest.mark.slow
def test_reassigned_ids_raise_input_error(spark, root):
    order = np.random.default_rng(0).permutation(200)
    write_release(root / "source" / THIRD, 200, lambda doi: f"10.1/p{order[int(doi[-3:])]:03}")
    with pytest.raises(InputError, match=f"Most ids name other papers in {THIRD}"):
        run_refresh(spark, root)
    assert list(read_history(root).snapshot) == [FIRST, SECOND]


@pytest.mark.slow
def test_empty_selection_leaves_no_snapshot_directory(spark, root):
    write_release(root / "source" / THIRD, 200)
    with pytest.raises(InputError, match=f"Snapshot {THIRD}"):
        run_refresh(spark, root, 'keywords=["purple"]')
    assert sorted(os.listdir(root / "out/snapshots")) == [FIRST, SECOND]


@pytest.mark.slow
def test_crash_in_one_release_blocks_no_other(spark, root, monkeypatch):
    def publish_or_crash(run, publish_stability=stability.publish_stability):
        return publish_stability(run) if run.study.output.endswith(THIRD) else 1 / 0

    monkeypatch.setattr(stability, "publish_stability", publish_or_crash)
    write_release(root / "source/2002-06-01", 180)
    write_release(root / "source" / THIRD, 200)
    with pytest.raises(ZeroDivisionError):
        run_refresh(spark, root)
    assert list(read_history(root).papers) == list(PAPER_COUNTS.values())


@pytest.mark.slow
def test_source_replaced_in_place_has_one_snapshot_per_change(spark, tmp_path):
    write_release(tmp_path / "source", 120, age=3000)
    first = run_refresh(spark, tmp_path).processed
    write_release(tmp_path / "source", 120, age=2000)
    assert run_refresh(spark, tmp_path).processed == first
    assert not run_refresh(fail_on_spark_start, tmp_path).processed
    write_release(tmp_path / "source", 160, age=3000)
    (tmp_path / "source/.cites.csv.Xy12ab").touch()
    assert "being copied" in run_refresh(fail_on_spark_start, tmp_path).waiting[0]
    (tmp_path / "source/.cites.csv.Xy12ab").unlink()
    assert list(run_refresh(spark, tmp_path).results.history.papers) == [120, 160]
    assert not run_refresh(fail_on_spark_start, tmp_path).processed


def make_papers(paper_count):
    """Return papers in which each cites the previous two, and the titles alternate between two keywords."""
    ids = list(range(paper_count))
    titles = [f"{('Red', 'Green')[index % 2]} thing {index}" for index in ids]
    return pa.table({"id": ids, "title": titles, "references": [[index - 1, index - 2] for index in ids]})


def make_table_study(root, **source):
    return Study.from_dict(
        {"keywords": ["red", "green"], "source": source, "output": "out"}, LOW_EFFORT, directory=root
    )


@pytest.mark.slow
def test_each_delta_version_is_a_snapshot(spark, tmp_path):
    directory, study = tmp_path / "table", make_table_study(tmp_path, format="table", path="table")
    write_deltalake(directory, make_papers(60))
    write_deltalake(directory, make_papers(80)[60:], mode="append")
    assert [name[-7:] for name in citescope.run_refresh(spark, study).processed] == ["v000000", "v000001"]

    DeltaTable(directory).optimize.compact()
    assert str(citescope.run_refresh(fail_on_spark_start, study)).startswith("Nothing to do")
    DeltaTable(directory).delete("id >= 75")
    DeltaTable(directory).vacuum(0, dry_run=False, enforce_retention_duration=False)
    outcome = citescope.run_refresh(spark, study)
    assert [name[-7:] for name in outcome.processed] == ["v000003"] and not outcome.waiting
    history = outcome.results.history
    assert history.papers.tolist() == [60, 80, 75]
    assert history[["added", "removed"]][1:].to_numpy().tolist() == [[20, 0], [0, 5]]
    assert [list(names) for names in history.changed_settings[1:]] == [[], []]
    assert (
        citescope.run_export(fail_on_spark_start, study, formats="csv").facts("export")["csv of reference"]["papers"]
        == 75
    )


@pytest.mark.slow
def test_changed_catalog_view_is_a_new_snapshot(spark, tmp_path):
    study = make_table_study(tmp_path, format="catalog", path="refreshed_papers")
    for paper_count, expected_count in (60, 1), (60, 0), (80, 1):
        spark.createDataFrame(make_papers(paper_count)).createOrReplaceTempView("refreshed_papers")
        assert len(citescope.run_refresh(spark, study).processed) == expected_count
    assert read_history(tmp_path).papers.tolist() == [60, 80]
    spark.catalog.dropTempView("refreshed_papers")
