"""Real exports against a plain reading with the standard library, and tables through the scan."""

import ast
import csv
import gzip
import json
import re

import pandas as pd
import pytest

from tests.sources.snapshots import list_citations, list_ids, open_test_source, run_scan
from tests.sources.table.reading import read_source, write_file


def read_with_csv_module(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def split_items(cell, separator):
    return [part.strip() for part in cell.split(separator) if part.strip()]


def list_reference_labels(content):
    return [[content.works[key][0] for key in keys] for keys in content.get_column("references")]


def test_lens(shared_data):
    rows, content = read_with_csv_module(path := shared_data / "formats/tables/lens.csv"), read_source(path)
    assert content.get_column("id") == [row["Lens ID"] for row in rows]
    assert content.get_column("year") == [int(row["Publication Year"]) for row in rows]
    assert list_reference_labels(content) == [split_items(row["References"], ";") for row in rows]
    assert content.get_author_fields() == [split_items(row["Author/s"], ";") for row in rows]


def test_openalex_web_export(shared_data):
    rows, content = (
        read_with_csv_module(path := shared_data / "formats/tables/openalex-web-export.csv.gz"),
        read_source(path),
    )
    assert (len(content.papers), content.rejected_count) == (613, 0)
    assert list_reference_labels(content) == [re.findall(r"W\d+", row["referenced_works"]) for row in rows]
    assert [str(date) for date in content.get_column("date")] == [row["publication_date"] for row in rows]
    known = [[author["id"] for author in authors if author["id"]] for authors in content.get_column("authors")]
    assert known == [
        [item for item in split_items(row["authorships.author.id"], "|") if item != "None"] for row in rows
    ]


def test_aminer(shared_data):
    path = shared_data / "formats/tables/aminer-v10.jsonl"
    records, content = list(map(json.loads, path.read_text("utf-8").splitlines())), read_source(path)
    assert content.get_column("references") == [record.get("references", []) for record in records]
    assert content.get_author_fields() == [record["authors"] for record in records]


def test_arxiv_with_python_lists(shared_data):
    path = shared_data / "formats/tables/arxiv-2025-list-authors.csv.gz"
    rows, content = read_with_csv_module(path), read_source(path, columns={"id": "index"})
    assert content.get_column("id") == [row["index"] for row in rows]
    assert content.get_author_fields() == [ast.literal_eval(row["authors"]) for row in rows]


def test_references_and_edges_find_a_paper_by_id_or_doi(cluster, tmp_path):
    papers = "id,doi,references\n10.1000/Ab,,\n007,10.1000/c,https://doi.org/10.1000/AB\n7,,doi:10.1000/C\n"
    edges = write_file(tmp_path, "citing,cited\n10.1000/C,7.0\n", "edges.csv")
    content = run_scan(cluster, tmp_path, open_test_source("table", write_file(tmp_path, papers), citations=edges))
    assert list_ids(content) == ["007", "10.1000/Ab", "7"]
    assert set(list_citations(content)) == {("007", "10.1000/Ab"), ("7", "007"), ("007", "7")}


def test_an_edge_file_may_spell_both_ends_otherwise_and_dois_are_published_bare(cluster, tmp_path):
    papers = write_file(tmp_path, "id,doi\n10.1/Ab,doi.org/10.1/Ab\nhttps://doi.org/10.1000/c,info:doi/10.1000%2FC\n")
    edges = write_file(tmp_path, "citing,cited\n10.1/aB,10.1000/C\n", "edges.csv")
    content = run_scan(cluster, tmp_path, open_test_source("table", papers, citations=edges))
    assert list_citations(content) == [("10.1/Ab", "https://doi.org/10.1000/c")]
    assert content.papers["doi"].to_pylist() == ["10.1/ab", "10.1000/c"]


def test_full_width_ids_and_dates(cluster, tmp_path):
    papers = write_file(
        tmp_path, "id,date,references\nW1,２５　Ｍａｒ ２０１９,\nＷ２,２０２０／１／２,Ｗ１\nW3,,W1；W2\n"
    )
    content = run_scan(cluster, tmp_path, open_test_source("table", papers))
    assert set(list_citations(content)) == {("Ｗ２", "W1"), ("W3", "W1"), ("W3", "Ｗ２")}
    assert list(map(str, content.papers["date"].to_pylist())) == ["2019-03-25", "None", "2020-01-02"]


def test_an_inverted_abstract_is_matched(cluster, tmp_path):
    index = {"IndexLength": 4, "InvertedIndex": {"network": [0, 3], "of": [1], "citation": [2]}}
    lines = "\n".join(map(json.dumps, [{"id": 1, "indexed_abstract": index}, {"id": 2, "title": "Other"}]))
    assert list_ids(
        run_scan(
            cluster, tmp_path, open_test_source("table", write_file(tmp_path, lines, "dblp.txt")), "citation network"
        )
    ) == ["1"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_inverted_abstracts_as_pandas_saves_them(cluster, tmp_path, suffix):
    indexes = [{"it's": [2], "network": [1], "citation": [0]}, {"citation": [1], "network": [0]}, None]
    frame, path = pd.DataFrame({"id": [1, 2, 3], "abstract": indexes}), tmp_path / f"papers.{suffix}"
    frame.to_json(path, orient="records", lines=True) if suffix == "jsonl" else getattr(frame, f"to_{suffix}")(path)
    content = run_scan(cluster, tmp_path, open_test_source("table", path), "citation network")
    assert (list_ids(content), "damaged_abstracts" in content.counts) == (["1"], False)
