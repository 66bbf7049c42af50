import datetime
import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from citescope.common.errors import InputError
from citescope.network.authorships import read_authorships
from citescope.sources import IncompleteSource, lines
from citescope.sources.contract import Content
from citescope.storage.files import Location
from tests.sources.snapshots import (
    count_losses,
    list_citations,
    list_ids,
    make_work,
    make_work_url,
    open_test_source,
    run_scan,
    write_lines,
    write_manifest,
    write_works,
)


def test_the_newest_record_wins_before_filtering(cluster, tmp_path):
    directory = tmp_path / "data/works"
    write_works(
        directory,
        "2024-01-01",
        [make_work(1, "Graphs"), make_work(2, "Trees"), make_work(3, "Graphs", [9]), make_work(4, "Graphs")],
    )
    newer = [
        make_work(1, "Renamed"),
        make_work(2, "Graphs", [1, 3]),
        make_work(3, "Graphs II"),
        make_work(4, "Graphs", type="paratext"),
    ]
    same_day = [
        make_work(5, "Graphs", updated_date="2024-02-01T08:00:00"),
        make_work(5, "No", updated_date="2024-02-01T09:00:00"),
    ]
    write_works(directory, "2024-02-01", newer + same_day)
    result = run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path, allow_partial=True), "graph")
    assert result.papers.select(["paper_id", "title"]).to_pydict() == {
        "paper_id": ["W2", "W3"],
        "title": ["Graphs", "Graphs II"],
    }
    assert list_citations(result) == [("W2", "W3")]
    assert count_losses(result) == {"duplicates": 5, "paratext": 1, "unmatched": 2}
    assert result.counts["dangling_citations"] == 0


@pytest.mark.parametrize("layout", ["current", "old"])
def test_deletions_and_merges_are_applied(cluster, tmp_path, layout):
    directory = tmp_path / ("data/jsonl/works" if layout == "current" else "data/works")
    works = [
        make_work(1, "Graphs", [2, 4, 6, 7]),
        make_work(2, "Graphs"),
        make_work(3, "Graphs", [2**53 + 1]),
        make_work(4, "Graphs", [1]),
    ]
    part = write_works(directory, "2024-01-01", [*works, make_work(2**53 + 1, "Graphs")])
    write_lines(
        directory / "deleted_ids.csv.gz",
        ["work_id,deleted_date", f"{make_work_url(2)},2026-01-01", f"{make_work_url(4)},2026-01-01"],
    )
    write_manifest(directory, [part])
    merges = [(4, 5), (5, 3), (6, 404), (7, 8), (8, 7)]
    if layout == "current":
        rows = [f"{make_work_url(old)},{make_work_url(new)},2026-01-01" for old, new in merges]
        write_lines(directory / "merged_ids.csv.gz", ["id,merge_into_id,merge_date", *rows])
        write_works(directory, "2023-01-01", [make_work(9, "Graphs from an earlier release")])
    else:
        rows = [f"2023-01-01,W{old},W{new}" for old, new in merges]
        write_lines(tmp_path / "data/merged_ids/works/2023-01-01.csv.gz", ["merge_date,id,merge_into_id", *rows])
    result = run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path), "graph")
    assert list_citations(result) == [("W1", "W3"), ("W3", f"W{2**53 + 1}")]
    assert count_losses(result) == {"deleted": 1, "merged": 1}
    assert result.counts["dangling_citations"] == 3
    assert not result.rejections and "removals_rejected" not in result.counts


def test_filters(cluster, tmp_path):
    defaults = {"type": "article", "language": "en", "publication_year": 2010, "publication_date": "2010-06-01"}
    changes = [
        {},
        {"publication_date": None},
        {"publication_date": "2010-06-30", "publication_year": None},
        {"publication_date": "2010-07-01"},
        {"publication_date": None, "publication_year": 2009},
        {"publication_date": None, "publication_year": None},
        {"type": "dataset"},
        {"language": None},
        {"is_retracted": True},
        {"is_paratext": True},
        {"is_xpac": True},
    ]
    write_works(
        tmp_path, "2024-01-01", [make_work(n, "Graphs", **defaults | change) for n, change in enumerate(changes)]
    )
    settings = {"since": 2010, "until": "2010-06-30", "languages": "EN", "include_retracted": False}
    settings["types"] = ["Article", "reveiw"]
    result = run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path, **settings), "graph")
    assert list_ids(result) == ["W0", "W1", "W2"]
    assert result.papers["year"].to_pylist() == [2010] * 3
    assert result.cautions == ['No record has the type "reveiw" of source.types. Check how the source spells it.']
    once = ("undated", "other_type", "other_language", "retracted", "paratext", "expansion")
    assert count_losses(result) == {"outside_dates": 2, **dict.fromkeys(once, 1)}
    assert count_losses(
        run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path, include_expansion=True))
    ) == {"paratext": 1}
    with pytest.raises(InputError, match=r"No paper was selected\. Of 11 records, 1 are expansion.*9 match no keyword"):
        run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path), "tree")


def test_an_abstract_is_the_same_as_an_object_as_json_text_and_in_parquet(cluster, tmp_path):
    index = {"The": [0], "the": [3], "a.b": [1], "$n$": [2], "": [6], "café": [4], 'graph"': [5]}
    as_object = make_work(1, None, abstract_inverted_index=index)
    as_text = make_work(2, None, abstract_inverted_index=json.dumps(index))
    nested = make_work(4, "Other", concepts=[{"title": "the café graph", "id": make_work_url(5)}])
    named = {"id": make_work_url(6), "display_name": "The café graph \ud800"}
    write_works(tmp_path, "2024-01-01", [as_object, as_text, nested, named])
    pq.write_table(pa.Table.from_pylist([as_text | {"id": make_work_url(3)}]), tmp_path / "part.parquet")
    result = run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path), "the cafe graph")
    assert list_ids(result) == ["W1", "W2", "W3", "W6"]
    assert len({excerpt for (excerpt,) in result.papers["excerpts"].to_pylist()[:3]}) == 1


def test_the_newest_record_gives_the_authors_and_placeholder_ids_are_dropped(cluster, tmp_path):
    def make_byline(*people):
        return [{"author": {"id": key, "display_name": "Shown"}, "raw_author_name": "Printed"} for key in people]

    write_works(
        tmp_path, "2024-01-01", [make_work(1, "", authorships=make_byline("A1", "A2", "A3", "A4")), make_work(2, "")]
    )
    newer = make_byline("https://openalex.org/A7", None, "https://openalex.org/A9999999999")
    write_works(tmp_path, "2024-02-01", [make_work(1, "", authorships=newer), make_work(3, "", authorships=newer)])
    result = read_authorships(
        cluster, open_test_source("openalex", tmp_path), pa.array(["W2", "W1"]), Location(str(tmp_path))
    )
    assert [tuple(row.values())[:4] for row in result.table.to_pylist()] == [
        (1, 1, "A7", "Shown"),
        (1, 2, None, "Shown"),
        (1, 3, None, "Printed"),
    ]


@pytest.mark.parametrize("sample", ["snapshot-2023/works/updated_date=2023-05-16", "api-2026"])
def test_real_works_are_read_as_a_json_parser_reads_them(cluster, tmp_path, shared_data, sample):
    directory = shared_data / "formats/openalex" / sample
    objects = [
        json.loads(line) for file in directory.iterdir() for line in gzip.decompress(file.read_bytes()).splitlines()
    ]
    works = [item for line in objects for item in line.get("results", [line])]
    kept = {
        item["id"].rpartition("/")[2]: item for item in works if not item["is_paratext"] and item["type"] != "paratext"
    }
    result = run_scan(cluster, tmp_path, open_test_source("openalex", directory))
    assert result.counts["records_read"] == len(works)
    assert result.papers.select(["paper_id", "title", "date", "venue"]).to_pylist() == [
        {
            "paper_id": key,
            "title": item["title"] or None,
            "date": datetime.date.fromisoformat(item["publication_date"]),
            "venue": ((item["primary_location"] or {}).get("source") or {}).get("display_name"),
        }
        for key, item in sorted(kept.items())
    ]
    listed = {(key, cited.rpartition("/")[2]) for key, item in kept.items() for cited in item["referenced_works"]}
    assert list_citations(result) == sorted(pair for pair in listed if pair[1] in kept and pair[0] != pair[1])


def test_a_mirror_with_missing_parts_needs_allow_partial(tmp_path):
    directory = tmp_path / "data/works"
    parts = [write_works(directory, day, [make_work(1, "Graphs")]) for day in ("2024-01-01", "2024-02-01")]
    with pytest.raises(IncompleteSource, match=r"has no manifest.*allow_partial"):
        open_test_source("openalex", tmp_path)
    assert len(open_test_source("openalex", tmp_path, allow_partial=True).files) == 2
    write_manifest(directory, parts)
    parts[0].unlink()
    with pytest.raises(IncompleteSource, match=r"1 of the 2 files.*2024-01-01.*allow_partial"):
        open_test_source("openalex", tmp_path)
    partial = open_test_source("openalex", tmp_path, allow_partial=True)
    assert (len(partial.files), ["1 of the 2 files" in item for item in partial.incompleteness_warnings]) == (1, [True])


def test_an_unreadable_deletion_log_is_refused(cluster, tmp_path):
    write_works(tmp_path, "2024-01-01", [make_work(1, "Graphs"), make_work(2, "Graphs")])
    write_lines(tmp_path / "deleted_ids.csv", ["work_id,deleted_date", "2,2026-01-01"])
    with pytest.raises(IncompleteSource, match="Most rows of the deletion and merge logs"):
        run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path))


def test_an_incomplete_copy_is_refused(tmp_path):
    directory = tmp_path / "works"
    part = write_works(directory, "2024-01-01", [make_work(1, "Graphs")])
    write_manifest(directory, [part])
    assert open_test_source("openalex", tmp_path).release == datetime.date(2026, 10, 14)
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(IncompleteSource, match=r"part_0000\.gz is truncated"):
        open_test_source("openalex", tmp_path)
    (directory / "manifest.json").write_text('{"files": [')
    with pytest.raises(IncompleteSource, match=r"manifest\.json is truncated"):
        open_test_source("openalex", tmp_path)
    (directory / "_INCOMPLETE").touch()
    with pytest.raises(IncompleteSource, match="Run citescope fetch again"):
        open_test_source("openalex", tmp_path)


@pytest.mark.parametrize("name", ["part.gz", "part.jsonl", "part.parquet"])
def test_a_truncated_part_is_noticed_without_a_manifest(tmp_path, name):
    part = write_lines(tmp_path / name, [json.dumps(make_work(1, "Graphs"))])
    if part.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist([make_work(1, "Graphs")]), part)
    part.write_bytes(part.read_bytes()[:-9])
    with pytest.raises(IncompleteSource, match=f"{name} is truncated"):
        reader = open_test_source("openalex", tmp_path)
        list(reader.read(*reader.list_splits(Content.PAPERS)))


def test_parquet_row_groups_are_divided_among_splits(tmp_path, monkeypatch):
    works = [make_work(number, "Graphs") for number in range(50)]
    pq.write_table(pa.Table.from_pylist(works), tmp_path / "part.parquet", row_group_size=7)
    monkeypatch.setattr(lines, "SPLIT_BYTES", 500)
    reader = open_test_source("openalex", tmp_path)
    splits = reader.list_splits(Content.PAPERS)
    assert len(splits) > 8
    read = [key for split in splits for batch in reader.read(split) for key in batch.column("id").to_pylist()]
    assert read == list(range(50))
