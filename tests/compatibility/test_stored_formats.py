"""Results that a released version stored keep opening, whole."""

import json
import tarfile

import pyarrow.parquet as pq
import pytest

import citescope


@pytest.fixture
def format_1(shared_data, tmp_path):
    with tarfile.open(shared_data / "format-1.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    return tmp_path / "format-1"


def test_format_1_opens_whole(format_1):
    output = format_1 / "out"
    manifest = json.loads((output / "manifest.json").read_text())
    results = citescope.open_results(output)
    assert results.tables == sorted({file.parent.name for file in output.glob("*/*.parquet")})
    for name in results.tables:
        expected = pq.read_table(output / name)
        assert results.table(name).equals(expected) and getattr(results, name).shape == expected.shape, name
    for name, entry in manifest["analyses"].items():
        assert (results.summary(name), results.facts(name)) == (entry["summary"], entry["facts"])
    assert results.page == (output / "report.html").read_text("utf-8")
    assert results.summary()[0] in str(results)


def test_a_run_on_a_format_1_output_keeps_the_results_that_it_does_not_replace(format_1, spark):
    output = format_1 / "out"
    before = citescope.open_results(output)
    curves, citations = before.table("curves"), before.table("citations")
    results = citescope.run_network(spark, citescope.Study.load(format_1 / "study.toml", output=output))
    assert results.table("curves").equals(curves) and results.table("citations").equals(citations)
