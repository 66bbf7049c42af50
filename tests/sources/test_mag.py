import datetime
import gzip

import numpy as np
import pyarrow as pa
import pytest

from citescope.common.errors import InputError
from citescope.network.authorships import read_authorships
from citescope.sources import IncompleteSource, mag
from citescope.sources.contract import MAX_RECORD_BYTES, Content
from citescope.storage.files import Location
from citescope.synth import write_snapshot
from citescope.synth.ids import MAG
from tests.sources.snapshots import (
    WIDTHS,
    count_losses,
    list_citations,
    list_ids,
    make_mag_abstract,
    make_mag_row,
    open_extract,
    open_test_source,
    run_scan,
    write_lines,
    write_mag,
)


@pytest.mark.parametrize("width", WIDTHS)
def test_every_layout_gives_the_same_papers(tmp_path, width):
    rows = [
        make_mag_row(
            width, id=2**53 + 1, title="A", year=2019, date="2019-05-06", doi="10.1/A", journal=7, venue="J. 7"
        ),
        make_mag_row(width, id=2, title="B", type="Poem", conference=8),
        make_mag_row(width, id=3, title="C", type="Journal", journal=404, venue="As printed"),
    ]
    header = ["\t".join(["PaperId", *["Column"] * 33])] if width == 34 else []
    write_mag(tmp_path, header + rows)
    write_lines(tmp_path / "mag/Journals.txt", ["7\t1\tjournal 7\tJournal 7\t\t"])
    write_lines(tmp_path / "ConferenceSeries.txt.gz", ["8\t1\tC8\tConference 8\t"])
    reader = open_extract(tmp_path)
    papers, *_ = reader.read(*reader.list_splits(Content.PAPERS))
    assert {
        name: papers.column(name).to_pylist() for name in ("id", "title", "year", "date", "doi", "type", "venue")
    } == {
        "id": [2**53 + 1, 2, 3],
        "title": ["A", "B", "C"],
        "year": [2019, None, None],
        "date": [datetime.date(2019, 5, 6), None, None],
        "doi": ["10.1/A", None, None],
        "type": [None, "Poem", "Journal"],
        "venue": ["Journal 7", "Conference 8", "As printed"],
    }


def test_titles_with_special_characters_keep_later_columns_and_bad_rows_are_counted(cluster, tmp_path):
    titles = ['"Bone', "Bone \\", "Bo\0ne", "Old\rbones", "Bone \udcff", "backbone", "Bone\twith a surplus tab"]
    rows = [make_mag_row(id=number, title=title, year=2000 + number) for number, title in enumerate(titles)]
    result = run_scan(cluster, tmp_path, open_extract(write_mag(tmp_path, [*rows, "", make_mag_row(id="x")])), "bone")
    assert result.papers["title"].to_pylist() == ['"Bone', "Bone \\", "Bone", "Old bones", "Bone \ufffd"]
    assert result.papers["year"].to_pylist() == [2000, 2001, 2002, 2003, 2004]
    assert count_losses(result) == {"records_rejected": 2, "unmatched": 1}
    assert "Papers.txt has rows that are not the 24 tab-separated fields" in result.rejections[0]


def test_titles_and_abstracts_in_parts_are_matched_together(cluster, tmp_path):
    titles = ["Boosting", "Boosting", "On a citation", "", "", "Citation networks", "Classifiers", "Nothing"]
    write_mag(
        tmp_path,
        [make_mag_row(id=number, title=title, year=2000 + number % 2) for number, title in enumerate(titles, 1)],
        [(1, 4), (4, 1), (4, 1), (4, 4), (1, 99), (4, 99), (7, 8), (8, 1)],
        [
            make_mag_abstract(1, "A classifier"),
            make_mag_abstract(3, "network of papers"),
            make_mag_abstract(404, "citation network"),
        ],
    )
    second_part = [
        make_mag_abstract(4, {"network": [0, 3], "of": [1], "citation": [2]}),
        make_mag_abstract(5, {"citation": [0], "network": [2]}),
        make_mag_abstract(6, "In the rat brain"),
        make_mag_abstract(7, "We use boosting"),
        '8\t{"IndexLength":2,"Inv',
    ]
    write_lines(tmp_path / "nlp/PaperAbstractsInvertedIndex.txt.2.gz", second_part)
    vocabulary = {"context": {"boosting": ["classifier"]}, "exclude": ["rat brain"]}
    result = run_scan(cluster, tmp_path, open_extract(tmp_path), "boosting", "citation network", **vocabulary)
    assert list_ids(result) == ["1", "4", "7"]
    assert result.papers["keywords"].to_pylist() == [["boosting"], ["citation network"], ["boosting"]]
    assert list_citations(result) == [("1", "4"), ("4", "1")]
    assert count_losses(result) == {"excluded": 1, "unmatched": 4}
    expected = {"repeated_references": 1, "self_citations": 1, "dangling_citations": 2, "citations_to_unselected": 1}
    assert result.counts.items() >= (expected | {"abstracts_read": 8, "abstracts_rejected": 1}).items()
    assert result.coverage.to_pylist() == [
        {"year": 2000, "papers": 4, "without_abstract": 2, "without_references": 2},
        {"year": 2001, "papers": 4, "without_abstract": 0, "without_references": 2},
    ]


def test_a_family_is_one_paper(cluster, tmp_path):
    papers = [
        make_mag_row(26, id=9, family=10, title="Trees, a preprint", year=2018),
        make_mag_row(26, id=10, family=10, title="Graphs", year=2019),
        make_mag_row(26, id=11, family=10, title="A talk"),
        make_mag_row(26, id=20, title="Graphs again"),
        make_mag_row(26, id=31, family=30, title="Trees without their primary version"),
        make_mag_row(26, id=40, family=40, title="Withdrawn", subtypes="Retracted Publication"),
        make_mag_row(26, id=41, family=40, title="Trees, later withdrawn"),
        make_mag_row(26, id=50, family=50, title="Renamed"),
        make_mag_row(26, id=51, family=50, title="Trees before renaming"),
    ]
    write_mag(tmp_path, papers, [(20, 9), (20, 10), (11, 31), (10, 9), (20, 41), (50, 11)])
    result = run_scan(cluster, tmp_path, open_extract(tmp_path, include_retracted=False), "graph", "tree")
    assert list_ids(result) == ["10", "20", "30", "50"]
    assert result.papers.select(["title", "year", "keywords"]).to_pylist()[0] == {
        "title": "Graphs",
        "year": 2019,
        "keywords": ["graph", "tree"],
    }
    assert list_citations(result) == [("10", "30"), ("20", "10"), ("50", "10")]
    assert count_losses(result) == {"other_versions": 4, "retracted": 1}


def test_authors_are_listed_once_under_their_display_name(cluster, tmp_path):
    write_mag(tmp_path, [make_mag_row(id=1)])
    rows = [
        "5\t8\t1\t2\tA. 8\tHere",
        "5\t8\t2\t2\tA. 8\tThere",
        "5\t9\t\t1\tA. 9\t",
        "6\t7\t\t1\tA. 7\t",
        "1\t9\t\t1\t\t",
    ]
    write_lines(tmp_path / "mag/PaperAuthorAffiliations.txt", rows)
    write_lines(tmp_path / "mag/Authors.txt", ["9\t1\tauthor 9\tAuthor 9\t", "7\t1\tauthor 7\tAuthor 7\t"])
    result = read_authorships(cluster, open_extract(tmp_path), pa.array(["1", "5"]), Location(str(tmp_path)))
    assert [tuple(row.values())[:4] for row in result.table.to_pylist()] == [
        (0, 1, "9", "Author 9"),
        (1, 1, "9", "Author 9"),
        (1, 2, "8", "A. 8"),
    ]


def test_the_real_sample(cluster, tmp_path, shared_data):
    directory = shared_data / "formats/mag"
    rows = [line.split("\t") for line in (directory / "mag/Papers.txt").read_text().splitlines()]
    result = run_scan(cluster, tmp_path, open_extract(directory))
    assert [tuple(row.values()) for row in result.papers.select(["paper_id", "title", "year"]).to_pylist()] == sorted(
        (row[0], row[5], int(row[7])) for row in rows
    )
    assert result.counts.items() >= {"records_read": 50, "abstracts_read": 100, "reference_rows_read": 50}.items()
    assert not result.rejections
    assert "damaged_abstracts" not in result.counts


@pytest.mark.parametrize(
    ("name", "cut"), [("mag/Papers.txt", 5), ("mag/Papers.txt", 20), ("mag/PaperReferences.txt", 4), ("nlp/*", 3)]
)
def test_a_truncated_file_is_noticed_without_spark(tmp_path, name, cut):
    papers = [make_mag_row(id=1001), make_mag_row(id=1002)]
    write_mag(tmp_path, papers, [(1001, 1002), (1002, 1001)], [make_mag_abstract(1001, "Text")])
    (file,) = tmp_path.glob(name)
    complete = file.read_bytes()
    file.write_bytes(complete.rstrip())
    assert len(open_test_source("mag", tmp_path).files) == 3
    file.write_bytes(complete[:-cut])
    with pytest.raises(IncompleteSource, match=f"{file.name} is truncated"):
        open_test_source("mag", tmp_path)


def test_missing_files_and_wrong_layouts_are_named(tmp_path):
    with pytest.raises(InputError, match="is not a directory"):
        open_test_source("mag", tmp_path / "absent")
    write_lines(tmp_path / "Papers.txt", ["1\tTitle"])
    with pytest.raises(IncompleteSource, match=r"no mag/PaperReferences\.txt"):
        open_test_source("mag", tmp_path)
    write_lines(tmp_path / "PaperReferences.txt", ["1\t2"])
    (tmp_path / "nlp").mkdir()
    with pytest.raises(IncompleteSource, match=r"only titles could match.*allow_partial"):
        open_test_source("mag", tmp_path)
    with pytest.raises(InputError, match="has 2 tab-separated fields"):
        open_extract(tmp_path)
    write_lines(tmp_path / "PaperAbstractsInvertedIndex.txt.2", [])
    with pytest.raises(IncompleteSource, match=r"Index\.txt\.1 is missing"):
        open_test_source("mag", tmp_path)


@pytest.mark.parametrize(
    "name", ["mag/PaperReferences.txt", "mag/Authors.txt.gz", "nlp/PaperAbstractsInvertedIndex.txt"]
)
def test_an_empty_file_is_an_unfinished_copy(tmp_path, name):
    write_lines(write_mag(tmp_path, [make_mag_row(id=1)], abstracts=[make_mag_abstract(1, "Text")]) / name, [])
    with pytest.raises(IncompleteSource, match=f"{name} is empty"):
        open_test_source("mag", tmp_path)


@pytest.mark.parametrize(("parts", "missing"), [([1], 2), ([1, 3], 2), ([0, 1, 2, 10**9], 3)])
def test_a_missing_part_is_named(tmp_path, monkeypatch, parts, missing):
    monkeypatch.setattr(mag, "EXTRACT_BYTES", 0)
    write_mag(tmp_path, [make_mag_row(id=1)])
    for part in parts:
        write_lines(tmp_path / f"nlp/PaperAbstractsInvertedIndex.txt.{part}", [make_mag_abstract(part, "Text")])
    with pytest.raises(IncompleteSource, match=rf"Index\.txt\.{missing} is missing"):
        open_test_source("mag", tmp_path)


def test_a_line_past_the_limit_is_refused(tmp_path):
    write_mag(tmp_path, [make_mag_row(id=1, title="x" * MAX_RECORD_BYTES)])
    with pytest.raises(InputError, match="more than 64 MB, the limit"):
        open_extract(tmp_path)


def test_a_release_published_without_abstracts_is_complete(cluster, tmp_path):
    write_mag(
        tmp_path, [make_mag_row(id=1, title="Graphs", references=1), make_mag_row(id=2, title="Graphs")], [(1, 2)]
    )
    result = run_scan(cluster, tmp_path, open_test_source("mag", tmp_path), "graph")
    assert (list_citations(result), result.cautions) == ([("1", "2")], [])


def truncate_between_rows(file, share):
    rows = file.read_bytes().splitlines(keepends=True)
    file.write_bytes(b"".join(rows[: int(len(rows) * (1 - share))]))


@pytest.mark.parametrize(
    ("name", "lost", "reason"),
    [
        ("mag/Papers.txt", 0.004, "it lacks 0"),
        ("mag/PaperReferences.txt", 0.3, "% of the papers that have"),
        ("mag/PaperReferences.txt", 0.004, "it ends before"),
        ("nlp/PaperAbstractsInvertedIndex.txt.1", 0.2, "it lacks all papers with ids from 300000"),
        ("nlp/PaperAbstractsInvertedIndex.txt.2", 0.2, "it lacks all papers with ids from 300001"),
    ],
)
def test_a_file_truncated_between_rows_needs_allow_partial(cluster, tmp_path, monkeypatch, name, lost, reason):
    monkeypatch.setattr(mag, "SAMPLED_BYTES", 2 << 20)
    write_snapshot(tmp_path / "in", 3000)
    truncate_between_rows(tmp_path / "in" / name, lost)
    reader = open_test_source("mag", tmp_path / "in")
    assert reader.sampling_interval == 2
    with pytest.raises(
        IncompleteSource, match=rf"^{name[4:].rstrip('.12')} .* is incomplete: .*{reason}.*allow_partial"
    ):
        run_scan(cluster, tmp_path, reader, "neural network")
    (caution,) = run_scan(cluster, tmp_path, open_extract(tmp_path / "in"), "neural network").cautions
    assert reason in caution


@pytest.mark.parametrize(("table", "reason"), [("PaperAuthorAffiliations", "authorships"), ("Authors", "names")])
def test_a_truncated_table_of_authors_is_refused(cluster, tmp_path, table, reason):
    write_snapshot(tmp_path / "in", 300)
    file, papers = tmp_path / f"in/mag/{table}.txt", MAG.format_ids(np.arange(300))
    truncate_between_rows(file, 0.3)
    with pytest.raises(IncompleteSource, match=f"The table of {reason} .* lacks all"):
        read_authorships(cluster, open_test_source("mag", tmp_path / "in"), papers, Location(str(tmp_path)))
    (caution,) = read_authorships(cluster, open_extract(tmp_path / "in"), papers, Location(str(tmp_path))).cautions
    assert caution.startswith(f"The table of {reason}")


def test_a_release_is_dated_and_fingerprinted_and_an_archive_beside_a_file_is_skipped(tmp_path):
    directory = write_mag(tmp_path / "mag-2020-06-25", [make_mag_row(id=1)], abstracts=[make_mag_abstract(1, "Text")])
    first = open_test_source("mag", directory)
    (directory / "mag/Papers.txt.gz").write_bytes(gzip.compress(make_mag_row(id=1).encode()))
    assert first.release == datetime.date(2020, 6, 25)
    assert (
        first.fingerprint
        == open_test_source("mag", directory).fingerprint
        == open_test_source("mag", directory / "mag").fingerprint
    )
    write_mag(directory, [make_mag_row(id=1), make_mag_row(id=2)])
    assert open_test_source("mag", directory).fingerprint != first.fingerprint


def test_a_mostly_unreadable_file_and_an_impossible_filter_are_errors(cluster, tmp_path):
    write_mag(tmp_path, [make_mag_row(id=1, title="Graphs")])
    with pytest.raises(InputError, match=r"no `language` field, so source\.languages cannot apply"):
        run_scan(cluster, tmp_path, open_extract(tmp_path, languages="en"))
    write_lines(tmp_path / "mag/PaperReferences.txt", ["1,2", "1,3", "1\t4"])
    with pytest.raises(InputError, match=r"2 of 3 reference rows could not be read.*PaperReferences\.txt"):
        run_scan(cluster, tmp_path, open_extract(tmp_path))
