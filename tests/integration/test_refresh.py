import datetime
import json
import os
import shutil

import pandas as pd
import pytest
from igraph import compare_communities

import citescope
from citescope import InputError, Study
from citescope.analyses.refresh import completeness
from citescope.synth.corpus import Corpus
from tests.integration.support import FEW_CONTROLS, KEYWORDS, assert_same_tables, fail_on_spark_start, read_file_times

# NEW has the same papers as the baseline's snapshot.
OLD, MIDDLE, NEW = "2018-01-05", "2021-06-01", "2024-12-31"


def write_release(directory, date, layout="mag"):
    citescope.write_snapshot(
        directory, 3000, layout, 1, 0.4, keywords=KEYWORDS, release=datetime.date.fromisoformat(date)
    )
    return directory


def make_study(source, output, *settings, source_format="mag"):
    base = {"keywords": KEYWORDS, "source": {"format": source_format, "path": source}, "refresh": {"settle_seconds": 0}}
    return Study.from_dict(base, [*FEW_CONTROLS, *settings], output)


def get_expected_ids(date):
    return set(Corpus(3000, 1, 0.4, KEYWORDS).truth(datetime.date.fromisoformat(date)).papers["paper_id"].to_pylist())


def read_communities(output, date, variant="reference"):
    papers, members = (pd.read_parquet(output / "snapshots" / date / name) for name in ("papers", "memberships"))
    return members[members.variant == variant].merge(papers, on="node").set_index("paper_id").community


@pytest.fixture(scope="module")
def archive(spark, tmp_path_factory):
    """Two releases, of which the second was incomplete at the first call: (source, output, both outcomes)."""
    source, output = tmp_path_factory.mktemp("releases"), tmp_path_factory.mktemp("history")
    write_release(source / OLD, OLD)
    shutil.rmtree(write_release(source / f"mag-{NEW}", NEW) / "nlp")
    first = citescope.run_refresh(spark, make_study(source, output))
    write_release(source / f"mag-{NEW}", NEW)
    before = read_file_times(output / "snapshots" / OLD)
    second = citescope.run_refresh(spark, make_study(source, output))
    assert read_file_times(output / "snapshots" / OLD) == before
    return source, output, first, second


def test_release_is_processed_once_complete(archive, baseline):
    _, output, first, second = archive
    assert (first.processed, second.processed) == ([OLD], [NEW])
    assert "PaperAbstractsInvertedIndex" in first.waiting[0] and not second.waiting
    assert_same_tables(output / "snapshots" / NEW, baseline)
    assert pd.read_parquet(output / "variants").equals(baseline.variants)


def test_history_matches_ground_truth_and_independent_scores(archive):
    output = archive[1]
    first, row = pd.read_parquet(output / "history").itertuples()
    added = get_expected_ids(NEW) - get_expected_ids(OLD)
    assert (first.papers, row.previous, row.added, row.removed) == (len(get_expected_ids(OLD)), OLD, len(added), 0)
    assert set(pd.read_parquet(output / "paper_changes").paper_id) == added
    shared_labels = (
        pd.concat([read_communities(output, date, "baseline") for date in (OLD, NEW)], axis=1, join="inner")
        .to_numpy()
        .T
    )
    assert row.shared == shared_labels.shape[1] > 300
    expected = [compare_communities(*shared_labels.tolist(), method) for method in ("nmi", "adjusted_rand")]
    assert [row.nmi, row.ari] == pytest.approx(expected)
    assert row.rerun_nmi == pytest.approx(
        pd.read_parquet(output / "variants").query("experiment == 'rerun'").nmi.mean()
    )


def test_lineage_flows_match_memberships(archive):
    output = archive[1]
    lineages = pd.read_parquet(output / "lineages").query("level == 'community' and size > 0")
    ids = {
        date: read_communities(output, date).map(rows.set_index("group").lineage)
        for date, rows in lineages.groupby("snapshot")
    }
    moves = pd.concat({"source": ids[OLD], "target": ids[NEW]}, axis=1).fillna("")
    flows = pd.read_parquet(output / "flows").query("level == 'community'").fillna("")
    assert flows.set_index(["source", "target"]).papers.to_dict() == moves.value_counts().to_dict()
    assert (moves.source == moves.target).sum() > 0.6 * len(ids[OLD])
    page = (output / "report.html").read_text()
    assert "Timeline" in page and "Flow of papers between communities" in page
    assert f'href="snapshots/{OLD}/report.html"' in page


def test_idle_refresh_starts_no_spark_and_writes_nothing(archive):
    source, output, *_ = archive
    before = read_file_times(output)
    assert str(citescope.run_refresh(fail_on_spark_start, make_study(source, output))).startswith("Nothing to do")
    assert read_file_times(output) == before


@pytest.mark.parametrize("missing_path", ["history", "variants", "manifest.json", f"snapshots/{NEW}/papers"])
def test_missing_results_are_restored_without_spark(archive, tmp_path, missing_path):
    source, output, _, second = archive
    copy = shutil.copytree(output, tmp_path / "out")
    shutil.move(copy / missing_path, tmp_path / "lost")
    citescope.run_refresh(fail_on_spark_start, make_study(source, copy))
    assert_same_tables(copy, second.results, ["history", "variants"])
    assert len(pd.read_parquet(copy / "snapshots" / NEW / "papers")) == len(get_expected_ids(NEW))


def test_corrupt_snapshot_is_restored_before_comparison(archive, tmp_path):
    source, output, _, second = archive
    copy = shutil.copytree(output, tmp_path / "out")
    file = copy / "snapshots" / OLD / "reliability/part-00000.parquet"
    file.write_bytes(file.read_bytes()[::-1])
    for directory in "history", "_citescope/stages/refresh":
        shutil.rmtree(copy / directory)
    assert citescope.run_refresh(fail_on_spark_start, make_study(source, copy)).processed == [OLD]
    assert_same_tables(copy, second.results)


def truncate_file(file, get_length):
    file.write_bytes(file.read_bytes()[: get_length(file.read_bytes())])


INCOMPLETE_STATES = {
    "no files": lambda directory: [shutil.rmtree(directory / name) for name in ("mag", "nlp")],
    "no references": lambda directory: (directory / "mag/PaperReferences.txt").unlink(),
    "empty references": lambda directory: truncate_file(directory / "mag/PaperReferences.txt", lambda _: 0),
    "cut inside a line": lambda directory: truncate_file(directory / "mag/Papers.txt", lambda data: len(data) - 40),
    "cut after a line": lambda directory: truncate_file(
        directory / "mag/Papers.txt", lambda data: data.index(b"\n", 9000) + 1
    ),
    "no first part": lambda directory: (directory / "nlp/PaperAbstractsInvertedIndex.txt.1").unlink(),
    "no last part": lambda directory: (directory / "nlp/PaperAbstractsInvertedIndex.txt.2").unlink(),
    "rsync temporary file": lambda directory: (directory / "mag/.Authors.txt.Xy12ab").touch(),
}


@pytest.mark.parametrize("state", INCOMPLETE_STATES)
def test_incomplete_release_is_deferred(archive, state):
    source, output, *_ = archive
    directory = shutil.copytree(source / f"mag-{NEW}", source / "2025-03-01")
    try:
        INCOMPLETE_STATES[state](directory)
        outcome = citescope.run_refresh(fail_on_spark_start, make_study(source, output))
    finally:
        shutil.rmtree(directory)
    assert not outcome.processed and len(outcome.waiting) == 1 and "2025-03-01" in str(outcome)


def test_changing_or_unmarked_release_is_deferred(tmp_path, monkeypatch):
    references = write_release(tmp_path / "mag" / OLD, OLD) / "mag/PaperReferences.txt"
    monkeypatch.setattr(completeness.time, "sleep", lambda _: references.write_bytes(references.read_bytes() * 2))
    for setting, reason in ("refresh.settle_seconds=600", "still changing"), ("refresh.marker=DONE", "no DONE yet"):
        assert (
            reason
            in citescope.run_refresh(
                fail_on_spark_start, make_study(tmp_path / "mag", tmp_path / "out", setting)
            ).waiting[0]
        )
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_late_release_is_inserted_and_invalid_release_blocks_no_other(spark, archive, tmp_path):
    output = shutil.copytree(archive[1], tmp_path / "out")
    write_release(tmp_path / "mag" / MIDDLE, MIDDLE)
    (write_release(tmp_path / "mag/2019-01-01", OLD) / "mag/Papers.txt").write_text("a\tb\n")
    with pytest.raises(InputError, match=r"2019-01-01.*2 tab-separated fields"):
        citescope.run_refresh(spark, make_study(tmp_path / "mag", output))
    history = pd.read_parquet(output / "history")
    assert list(history.snapshot) == [OLD, MIDDLE, NEW]
    assert list(history.added[1:]) == [
        len(get_expected_ids(MIDDLE) - get_expected_ids(OLD)),
        len(get_expected_ids(NEW) - get_expected_ids(MIDDLE)),
    ]


@pytest.mark.slow
def test_openalex_mirror_replaced_in_place(spark, tmp_path):
    mirror, output = write_release(tmp_path / "mirror", OLD, "openalex"), tmp_path / "out"
    works, study = mirror / "data/jsonl/works", make_study(mirror, output, source_format="openalex")
    assert citescope.run_refresh(spark, study).processed == [OLD]

    os.utime(works / "deleted_ids.csv.gz")
    assert "logs" in citescope.run_refresh(fail_on_spark_start, study).waiting[0]
    write_release(mirror, NEW, "openalex")
    for file in works / "manifest.json", max(works.glob("updated_date=*/*.gz")):
        file.rename(tmp_path / "aside")
        assert "manifest" in citescope.run_refresh(fail_on_spark_start, study).waiting[0]
        (tmp_path / "aside").rename(file)

    narrower_study = make_study(mirror, output, f"keywords={json.dumps(KEYWORDS[1:])}", source_format="openalex")
    outcome = citescope.run_refresh(spark, narrower_study)
    old, new = (set(pd.read_parquet(output / "snapshots" / date / "papers").paper_id) for date in (OLD, NEW))
    row = outcome.results.history.iloc[1]
    assert (row.added, row.removed, list(row.changed_settings)) == (len(new - old), len(old - new), ["keywords"])
    assert row.removed > 0 and "The study changed" in str(outcome)

    assert citescope.run_refresh(spark, study).processed == [NEW]
    row = pd.read_parquet(output / "history").iloc[1]
    assert (row.added, row.removed, list(row.changed_settings)) == (
        len(get_expected_ids(NEW) - get_expected_ids(OLD)),
        0,
        [],
    )


@pytest.mark.slow
def test_truncated_gzip_detected_by_task_is_deferred(spark, tmp_path):
    citescope.write_snapshot(tmp_path / "mag" / NEW, 3000, "mag", 1, 0.4, keywords=KEYWORDS, gzip=True)
    truncate_file(tmp_path / "mag" / NEW / "mag/PaperReferences.txt.gz", lambda data: len(data) - 100)
    outcome = citescope.run_refresh(spark, make_study(tmp_path / "mag", tmp_path / "out"))
    assert outcome.results is None and "PaperReferences.txt.gz" in outcome.waiting[0]


@pytest.mark.slow
def test_table_snapshot_is_named_by_modification_time(spark, tmp_path):
    file = tmp_path / "table/papers.csv"
    for date in OLD, NEW:
        write_release(file.parent, date, "csv")
        os.utime(file, (0, datetime.datetime.fromisoformat(f"{date}T06:30Z").timestamp()))
        outcome = citescope.run_refresh(spark, make_study(file, tmp_path / "out", source_format="table"))
    assert list(outcome.results.history.snapshot) == [f"{OLD}T063000", f"{NEW}T063000"]
    assert list(outcome.results.history.papers) == [len(get_expected_ids(OLD)), len(get_expected_ids(NEW))]
