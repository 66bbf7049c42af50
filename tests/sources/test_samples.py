"""Every real sample loads, or is refused for the right reason, through `citescope network`."""

import json

import pytest

from citescope import cli
from citescope.common import progress

# Each sample's settings, its number of records, and its expected warning.
SAMPLES = {
    "mag": ("mag", "", 50, "papers in PaperReferences.txt"),
    "openalex/api-2026": ("openalex", "", 374, None),
    "openalex/api-work-W2741809807.json": ("openalex", "", 1, None),
    "openalex/snapshot-2023": ("openalex", "allow_partial = true", 27, "lists are missing"),
    "scopus/2016.csv.gz": ("table", "", 220, None),
    "scopus/2022-ragged.csv.gz": ("table", "", 58, None),
    "scopus/2026.csv.gz": ("table", "", 286, "look truncated"),
    "tables/aminer-v10.jsonl": ("table", "", 30, None),
    "tables/arxiv-2025-list-authors.csv.gz": ("table", 'columns.id = "index"', 3397, None),
    "tables/lens.csv": ("table", "", 8, None),
    "tables/openalex-web-export.csv.gz": ("table", "", 613, None),
    "wos/plain.txt": ("wos", "", 34, None),
    "wos/tab-2026.txt": ("wos", "", 71, "Full Record and Cited References"),
}
REFUSED_WITHOUT_SETTINGS = {
    "openalex/snapshot-2023": "lists are missing, such as updated_date=2023-07-17/part_000.gz",
    "tables/arxiv-2025-list-authors.csv.gz": "has no column 'id'",
}


@pytest.fixture
def run_network(spark, shared_data, tmp_path, monkeypatch):
    # The command line would replace this process's log handlers.
    monkeypatch.setattr(progress, "show_on_stderr", lambda: None)

    def run(sample, source_format, settings=""):
        study = tmp_path / "study.toml"
        study.write_text(
            f"[source]\nformat = '{source_format}'\npath = '{shared_data / 'formats' / sample}'\n{settings}"
        )
        cli.main(["network", str(study), "--output", str(tmp_path / "out")])
        return json.loads((tmp_path / "out/manifest.json").read_text())["counts"]

    return run


def test_no_sample_is_left_out(shared_data):
    directory = shared_data / "formats"
    files = [file for file in directory.rglob("*") if file.is_file()]
    assert [file for file in files if not any(file.is_relative_to(directory / sample) for sample in SAMPLES)] == []


@pytest.mark.slow
@pytest.mark.parametrize("sample", SAMPLES)
def test_a_sample_loads(run_network, sample, capsys, caplog):
    source_format, settings, record_count, warning = SAMPLES[sample]
    counts = run_network(sample, source_format, settings)
    assert (counts["records_read"], counts["records_rejected"]) == (record_count, 0)
    output = "".join(capsys.readouterr()) + caplog.text
    assert output.count(warning) == 1 if warning else "could not be read" not in output and "Copy" not in output


@pytest.mark.parametrize("sample", REFUSED_WITHOUT_SETTINGS)
def test_a_sample_is_refused(run_network, sample, capsys):
    with pytest.raises(SystemExit, match="2"):
        run_network(sample, SAMPLES[sample][0])
    assert REFUSED_WITHOUT_SETTINGS[sample] in capsys.readouterr().err
