"""Directories, archives and file types."""

import bz2
import json
import lzma
import zipfile

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from citescope.common.errors import InputError
from citescope.sources.table import files
from tests.sources.table.reading import read_source, write_file


def test_compressed_files_are_read_and_skipped_files_are_named(tmp_path):
    write_file(tmp_path, bz2.compress(b"id\n1\n"), "a.csv.bz2")
    write_file(tmp_path, lzma.compress(b"id\n2\n"), "b.csv.xz")
    with zipfile.ZipFile(tmp_path / "c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in {"in/c.csv": "id\n3\n", "d.jsonl": '{"id": 4}', "e.dat": "5", "__MACOSX/c.csv": "?"}.items():
            archive.writestr(name, text)
    for name, text in {"empty.csv": "", "f.sav": "6", "study.toml": "?"}.items():
        write_file(tmp_path, text, name)
    content = read_source(tmp_path)
    assert content.get_column("id") == ["1", "2", "3", "4"]
    assert content.cautions[0].endswith("not read: c.zip/e.dat, empty.csv and f.sav.")


def test_dated_snapshots_are_not_merged_but_years_are(tmp_path):
    for name in ("years/2020", "years/2021", "snapshots/2020-01-01", "snapshots/2021-06"):
        write_file(tmp_path, f"id\n{name}\n", f"{name}/papers.csv")
    assert len(read_source(tmp_path / "years").papers) == 2
    with pytest.raises(InputError, match="snapshots, such as 2020-01-01 and 2021-06"):
        read_source(tmp_path / "snapshots")


def test_an_id_may_repeat_only_for_the_same_paper(tmp_path):
    write_file(tmp_path, "id,title\n1,Drawing large graphs\n", "a.csv")
    write_file(tmp_path, "id,title\n1,RETRACTED: Drawing Large Graphs.\n", "b.csv")
    assert read_source(tmp_path).get_column("id") == ["1", "1"]
    write_file(tmp_path, "id,title\n1,Folding large proteins\n", "c.csv")
    with pytest.raises(InputError, match=r"id '1' names two different papers.*a\.csv.*c\.csv"):
        read_source(tmp_path)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.bib", "% list\n@article{a,\n}", "BibTeX"),
        ("a.ris", "TY  - JOUR\nER  - ", "RIS"),
        ("a.txt", "PMID- 1\n", "MEDLINE"),
    ],
)
def test_unsupported_formats_are_refused_by_name(tmp_path, name, text, message):
    write_file(tmp_path, text, name)
    with pytest.raises(InputError, match=f"{message}.*Export CSV"):
        read_source(tmp_path)


@pytest.mark.parametrize("block_bytes", [8, 1000])
def test_backslash_escapes_need_the_setting(tmp_path, monkeypatch, block_bytes):
    monkeypatch.setattr(files, "BLOCK_BYTES", block_bytes)
    path = write_file(tmp_path, 'id,abstract\n1,"A \\"net\\", a \\\\"\n2,\\alpha\n3,"Two \\"\nlines\\""\n')
    with pytest.raises(InputError, match='quote_escape = "backslash"'):
        read_source(path)
    assert read_source(path, quote_escape="backslash").get_column("abstract") == [
        'A "net", a \\',
        "\\alpha",
        'Two "\nlines"',
    ]


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_fields_are_mapped_by_dotted_paths_or_refused(tmp_path, suffix):
    records = [
        {"id": "1", "meta": {"year": 2001}, "venue": {"label": "J A"}, "references": [{"key": "2"}, {"key": "3"}]}
    ]
    path = write_file(tmp_path, json.dumps(records[0]), f"papers.{suffix}")
    if suffix == "parquet":
        pq.write_table(pa.Table.from_pylist(records), path)
    columns = {"year": "meta.year", "venue": "venue.label", "references": "references.key"}
    expected = {"id": "1", "references": ["2", "3"], "year": 2001, "date": None, "venue": "J A"}
    assert read_source(path, columns=columns).papers == [expected]
    with pytest.raises(InputError, match=r"key.*nested field"):
        read_source(path, columns={"venue": ""})
    with pytest.raises(InputError, match="yaer"):
        read_source(path, columns=columns | {"year": "meta.yaer"})


def test_crossref_records(tmp_path):
    record = {
        "DOI": "10.1000/b",
        "title": ["Nets"],
        "author": [{"given": "Ann", "family": "One"}],
        "published": {"date-parts": [[2001, 3]]},
        "reference": [{"key": "r1", "unstructured": "Ponds"}, {"key": "r2", "DOI": "10.1000/a"}],
    }
    content = read_source(
        write_file(tmp_path, json.dumps(record), "a.jsonl"), columns={"id": "DOI", "references": "reference"}
    )
    assert [content.papers[0][name] for name in ("title", "year", "references")] == ["Nets", 2001, ["10.1000/a"]]
    assert content.get_author_fields() == [["One, Ann"]]


def test_typed_parquet_columns(tmp_path):
    frame = pd.DataFrame({"id": [7.0], "date": pd.PeriodIndex(["2020-06"], freq="M"), "venue": pd.Categorical(["J A"])})
    frame.assign(references=[[{"doi": "10.1000/a"}]]).to_parquet(path := tmp_path / "papers.parquet")
    paper = read_source(path).papers[0]
    assert [str(paper[name]) for name in ("id", "date", "venue")] == ["7", "2020-06-01", "J A"]
    assert paper["references"] == ["10.1000/a"]
    frame.assign(references=[12]).to_parquet(path)
    with pytest.raises(InputError, match="reference counts"):
        read_source(path)


def test_half_a_surrogate_pair_costs_only_that_character(tmp_path):
    path = write_file(tmp_path, '{"id": "a", "abstract_inverted_index": {"a\\ud83d": [0], "net": [1]}}', "a.jsonl")
    assert json.loads(read_source(path).papers[0]["abstract"]) == {"a?": [0], "net": [1]}


def test_an_unusual_byline_does_not_change_how_the_others_are_split(tmp_path):
    path = write_file(
        tmp_path, 'id,authors\n1,"A. One, Cy Two"\n2,"Cy Two, Di Three"\n3,F. Four (Marsh Lab; Pond College)\n'
    )
    assert read_source(path).get_author_fields() == [["A. One", "Cy Two"], ["Cy Two", "Di Three"], ["F. Four"]]
