"""Small inputs modelled on real exports and bug reports, through the command line."""

import json
import re

import pandas as pd
import pytest

from citescope import cli
from citescope.common import progress
from citescope.config.study import Study
from tests.sources.table.reading import read_source


def run_case(case, output, capsys, caplog):
    """Return the exit status and everything that the command printed."""
    caplog.clear()
    try:
        status = cli.main(["network", str(case / "study.toml"), "--output", str(output)]) or 0
    except SystemExit as error:
        status = error.code
    return status, "".join(capsys.readouterr()) + caplog.text


def list_mismatches(case, output, status, text):
    expected = json.loads((case / "expected.json").read_text())
    if status or "error_matches" in expected:
        pattern = expected.get("error_matches") or expected.get("or_error_matches")
        return [] if status == 2 and pattern and re.search(pattern, text) else [f"status {status}: {text}"]
    papers, citations = (pd.read_parquet(output / name) for name in ("papers", "citations"))
    study, authors = Study.load(case / "study.toml"), []
    if any(key.startswith("author") for key in expected):
        authors = [author for paper in read_source(**study.source.model_dump()).papers for author in paper["authors"]]
    pairs = sorted(citations[["citing", "cited"]].to_numpy().tolist())
    actual = {
        "papers": expected["papers"]
        if "papers" in expected and len(papers) == expected.get("or_papers")
        else len(papers),
        "citations": pairs if isinstance(expected.get("citations"), list) else len(pairs),
        **{f"{name}s": sorted(set(papers[name].dropna())) for name in ("year", "title", "venue")},
        "authors": sorted({author["name"] for author in authors}),
        "author_count": len({author["id"] or author["name"] for author in authors}),
        "keyword_count": len(study.keywords),
        "without_abstract": pd.read_parquet(output / "coverage")["without_abstract"].sum(),
    }
    mismatches = []
    for key, value in expected.items():
        if key == "summary_matches":
            is_met = bool(re.search(value, text)) or len(papers) == expected.get("or_papers")
        elif key.endswith("_include"):
            is_met = set(value) <= set(actual[key.removesuffix("_include")])
        else:
            is_met = (
                key == "note"
                or key.startswith("or_")
                or actual[key] == (sorted(value) if isinstance(value, list) else value)
            )
        mismatches += [] if is_met else [f"{key}: {actual.get(key, text)}"]
    return mismatches


@pytest.mark.slow
def test_every_case_gives_its_expected_result(spark, shared_data, tmp_path, monkeypatch, capsys, caplog):
    monkeypatch.setattr(progress, "show_on_stderr", lambda: None)  # It would replace this process's log handlers.
    mismatches = {}
    for case in sorted((shared_data.parent / "cases").glob("*/")):
        output = tmp_path / case.name
        mismatches[case.name] = list_mismatches(case, output, *run_case(case, output, capsys, caplog))
    assert len(mismatches) >= 32
    assert {name: problems for name, problems in mismatches.items() if problems} == {}
