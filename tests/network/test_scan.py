import random

import pyarrow as pa
import pytest

from citescope.common.errors import InputError
from citescope.keywords.vocabulary import Vocabulary
from citescope.network import citations as citation_joins
from citescope.network import parsing
from citescope.network.authorships import read_authorships
from citescope.network.scan import count_near_misses, select_papers
from citescope.network.unselected import extract_unselected_titles
from citescope.sources import lines
from citescope.sources.openalex import OpenAlexReader
from citescope.spark import frames
from citescope.storage.files import Location
from citescope.synth import write_snapshot
from citescope.synth.corpus import Corpus
from citescope.synth.ids import MAG, OPENALEX
from citescope.synth.keywords import PATTERN_RECOGNITION
from tests.sources.snapshots import (
    list_citations,
    list_ids,
    make_mag_row,
    make_work,
    open_test_source,
    run_scan,
    write_lines,
    write_mag,
    write_works,
)

PAPERS = 3000


def summarize_scan(selection):
    # The synthetic table has no DOIs.
    tables = selection.papers.drop_columns("doi").to_pylist(), selection.coverage.to_pylist()
    return tables, list_citations(selection), selection.counts, selection.near_misses


@pytest.mark.parametrize(
    ("layout", "source_format", "spelling"),
    [("mag", "mag", MAG), ("openalex", "openalex", OPENALEX), ("openalex-parquet", "openalex", OPENALEX)],
)
def test_every_format_gives_the_planted_corpus(cluster, tmp_path, layout, source_format, spelling):
    write_snapshot(tmp_path / "snapshot", PAPERS, layout)
    write_snapshot(tmp_path / "table", PAPERS, "csv", csv_ids=source_format)
    readers = (
        open_test_source(source_format, tmp_path / "snapshot"),
        open_test_source("table", tmp_path / "table/papers.csv"),
    )
    result, as_table = (run_scan(cluster, tmp_path, reader, *PATTERN_RECOGNITION) for reader in readers)

    truth = Corpus(PAPERS, 1, 0.2).truth(ids=spelling)
    planted = ["paper_id", "date", "keywords"]
    assert result.papers.select(planted).to_pylist() == truth.papers.select(planted).to_pylist()
    assert list_citations(result) == sorted(zip(*truth.citations.to_pydict().values(), strict=True))
    assert summarize_scan(result)[:2] == summarize_scan(as_table)[:2]
    for count in ("dangling_citations", "citations_to_unselected", "unmatched"):
        assert result.counts[count] == as_table.counts[count] > 0
    scratch = Location(str(tmp_path))
    authors = [read_authorships(cluster, item, result.papers["paper_id"], scratch).table for item in readers]
    assert (
        authors[0].select(["node", "position", "name"]).to_pylist()
        == authors[1].select(["node", "position", "name"]).to_pylist()
    )


def test_row_order_splits_and_partitions_change_nothing(cluster, tmp_path, monkeypatch):
    directory = tmp_path / "snapshot"
    write_snapshot(directory, 600, "mag")
    papers = directory / "mag/Papers.txt"
    rows = papers.read_bytes().splitlines(keepends=True)
    papers.write_bytes(b"".join(rows + [row.replace(b" ", b"  ") for row in rows[:200]]))
    expected = summarize_scan(run_scan(cluster, tmp_path, open_test_source("mag", directory), *PATTERN_RECOGNITION))
    assert expected[2]["duplicates"] == 200

    for file in directory.glob("*/*.txt*"):
        rows = file.read_bytes().splitlines(keepends=True)
        random.Random(1).shuffle(rows)
        file.write_bytes(b"".join(rows))
    monkeypatch.setattr(lines, "SPLIT_BYTES", 30_000)
    monkeypatch.setattr(parsing, "SAMPLED_SPLITS", 4)
    monkeypatch.setattr(frames, "ROWS_PER_PARTITION", 400)
    monkeypatch.setattr(citation_joins, "MAX_BROADCAST_ROWS", 0)
    assert (
        summarize_scan(
            run_scan(cluster, tmp_path / "scratch", open_test_source("mag", directory), *PATTERN_RECOGNITION)
        )
        == expected
    )
    assert not list((tmp_path / "scratch").iterdir())


def test_string_ids_stay_verbatim_and_a_small_table_takes_four_queries(cluster, tmp_path):
    typed = ["W1", "007", "7", "53e99784b7602d9701f3e133", str(2**32 + 1), str(2**53), str(2**53 + 1)]
    rows = [f"{key},Graphs,{cited};X" for key, cited in zip(typed, typed[1:] + typed[:1], strict=True)]
    table = write_lines(tmp_path / "papers.csv", ["id,title,references", *rows])
    result = run_scan(cluster, tmp_path, open_test_source("table", table), "graph")
    assert list_ids(result) == sorted(typed)
    assert list_citations(result) == sorted(zip(typed, typed[1:] + typed[:1], strict=True))
    assert result.counts["dangling_citations"] == len(typed)
    assert cluster.jobs == 4


ONE, TWIN = "AAAAAAAAAAAAAAAA", "B0045294STygrhSW"  # These have the same hash.


@pytest.mark.parametrize(
    ("rows", "edge", "kept", "dangling"),
    [
        ([f"{TWIN},Graphs,,"], None, [ONE, TWIN], 0),
        ([f"{TWIN},Other,,"], None, [ONE], 0),
        ([f"X,Graphs,,{TWIN}"], None, [ONE, "X"], 1),
        (["X,Graphs,,"], f"X,{TWIN}", [ONE, "X"], 1),
        (["X,Graphs,,"], f"{TWIN},X", [ONE, "X"], 0),
    ],
)
def test_ids_with_one_hash_are_never_taken_for_each_other(cluster, tmp_path, rows, edge, kept, dangling):
    table = write_lines(tmp_path / "papers.csv", ["id,title,year,references", f"{ONE},Graphs,,", *rows])
    edges = edge and write_lines(tmp_path / "edges.csv", ["citing,cited", edge])
    with pytest.raises(InputError, match=r"the same hash\. Set source\.hash_seed"):
        run_scan(cluster, tmp_path, open_test_source("table", table, citations=edges), "graph")
    result = run_scan(cluster, tmp_path, open_test_source("table", table, citations=edges, hash_seed=1), "graph")
    assert (list_ids(result), list_citations(result), result.counts["dangling_citations"]) == (kept, [], dangling)


def test_two_spellings_of_a_doi_are_one_id(cluster, tmp_path):
    table = tmp_path / "papers.csv"
    write_lines(table, ["id", "10.1000/a", "10.1000/A"])
    assert list_ids(run_scan(cluster, tmp_path, open_test_source("table", table))) == ["10.1000/A"]


@pytest.mark.parametrize(
    ("dates", "kept"),
    [({"since": 2020}, "bcde"), ({"until": 2020}, "abcd"), ({"since": "2020-06", "until": "2020-06"}, "bc")],
)
def test_a_paper_known_by_its_year_stays_if_any_day_of_it_would(cluster, tmp_path, dates, kept):
    rows = ["id,date", "a,2019", "b,2020", "c,2020-06-30", "d,2020-12-31", "e,2021", "f,"]
    assert list_ids(
        run_scan(cluster, tmp_path, open_test_source("table", write_lines(tmp_path / "t.csv", rows), **dates))
    ) == list(kept)


def test_a_selection_past_the_limit_is_refused(cluster, tmp_path, monkeypatch):
    write_works(tmp_path, "2024-01-01", [make_work(number, "Graphs") for number in range(4)])
    monkeypatch.setitem(parsing.LIMITS, "papers", 3)
    with pytest.raises(InputError, match="matches more than 3 papers"):
        run_scan(cluster, tmp_path, open_test_source("openalex", tmp_path), "graph")


def test_near_misses_count_each_paper_that_they_would_add_once(cluster, tmp_path):
    write_works(tmp_path, "2024-01-01", [make_work(1, "Forests"), make_work(2, "Forests"), make_work(3, "Forests")])
    write_works(
        tmp_path,
        "2024-02-01",
        [make_work(1, "Forests"), make_work(1, "Forests"), make_work(2, "No"), make_work(4, "Tree forests")],
    )
    vocabulary = Vocabulary.build(["tree"]).with_probes(["forest", "desert"])
    assert count_near_misses(cluster, open_test_source("openalex", tmp_path), vocabulary, Location(str(tmp_path))) == [
        2,
        0,
    ]


@pytest.mark.parametrize("source_format", ["mag", "openalex"])
def test_unselected_titles_are_flagged_when_adjacent_to_the_network(cluster, tmp_path, source_format):
    titles = {1: "In the network", 2: "Selected", 3: "Cites it", 4: "Cited by it", 5: "Far", 6: "", 7: "Too late"}
    years = dict.fromkeys(titles, 2000) | {7: 2020}
    cites = {1: [4, 7, 404], 2: [5], 3: [1], 5: [2]}
    if source_format == "mag":
        papers = [make_mag_row(id=key, title=title, year=years[key]) for key, title in titles.items()]
        write_mag(tmp_path, papers, [(citing, cited) for citing in cites for cited in cites[citing]])
    else:
        write_works(tmp_path, "2023-01-01", [make_work(3, "Its old title", publication_year=2000)])
        works = [
            make_work(key, title, cites.get(key, []), publication_year=years[key]) for key, title in titles.items()
        ]
        write_works(tmp_path, "2024-01-01", works)
    reader = open_test_source(source_format, tmp_path, until=2010, allow_partial=True)
    selected = pa.array([f"{reader.id_prefix}{key}" for key in (1, 2)])
    result = extract_unselected_titles(cluster, reader, selected, selected[:1], Location(str(tmp_path / "scratch")))
    rows = [tuple(row.values()) for part in result.parts for row in part.read(["title", "adjacent"]).to_pylist()]
    assert sorted(rows) == [("Cited by it", True), ("Cites it", True), ("Far", False)]
    assert (result.papers, result.adjacent) == (3, 2)


def test_a_stopped_scan_reads_only_what_is_unfinished_or_damaged(cluster, tmp_path, monkeypatch):
    for day in range(1, 7):
        write_works(
            tmp_path / "in", f"2024-01-0{day}", [make_work(day, "Graphs", [day + 1]), make_work(1, f"Graphs {day}")]
        )
    reader, scratch, read_splits = open_test_source("openalex", tmp_path / "in"), tmp_path / "scratch", []
    expected = summarize_scan(run_scan(cluster, scratch, reader, "graph"))
    original_read = OpenAlexReader.read

    def read(self, split):
        read_splits.append(split)
        if len(read_splits) == 5:
            raise KeyboardInterrupt
        return original_read(self, split)

    def interrupt_scan():
        read_splits.clear()
        with pytest.raises(KeyboardInterrupt):
            run_scan(cluster, scratch, reader, "graph")

    monkeypatch.setattr(OpenAlexReader, "read", read)
    monkeypatch.setattr(cluster, "map", lambda function, items, **_: list(map(function, items)))
    interrupt_scan()
    next(scratch.glob("*/records/*.parquet")).write_bytes(b"damaged")
    assert summarize_scan(run_scan(cluster, scratch, reader, "graph")) == expected
    assert len(read_splits) == 5 + 2 + 1
    interrupt_scan()
    assert list_ids(run_scan(cluster, scratch, reader, "graphs 6")) == ["W1"]
    assert (len(read_splits), list(scratch.iterdir())) == (5 + 6, [])


def test_the_file_of_a_failed_task_is_not_stored(cluster, tmp_path, monkeypatch):
    def write_twice(cluster, frame, directory, label):
        frames.write_frame(cluster, frame, directory)
        return frames.write_frame(cluster, frame, directory, label)

    monkeypatch.setattr("citescope.network.scan.write_frame", write_twice)
    write_works(tmp_path / "in", "2024-01-01", [make_work(1, "Graphs", [2])])
    scratch, output = (Location(str(tmp_path / name)) for name in ("scratch", "output"))
    select_papers(cluster, open_test_source("openalex", tmp_path / "in"), Vocabulary.build(["graph"]), scratch, output)
    assert [len(file.location.read_table()) for file in (output / "references").list_files()] == [1]


def test_a_hub_and_a_long_list_of_references_or_authors_are_read_completely(cluster, tmp_path):
    byline = [{"author": {"id": f"A{number}"}} for number in range(5000)]
    works = [make_work(number, "Graphs", [0] * (number % 2)) for number in range(1, 2000)]
    write_works(tmp_path, "2024-01-01", [make_work(0, "Graphs", range(1, 100_001), authorships=byline), *works])
    reader = open_test_source("openalex", tmp_path)
    result = run_scan(cluster, tmp_path, reader, "graph")
    assert (result.counts["citations"], result.counts["dangling_citations"]) == (1999 + 1000, 100_000 - 1999)
    authors = read_authorships(cluster, reader, result.papers["paper_id"], Location(str(tmp_path)))
    assert authors.table["author_id"].to_pylist() == [f"A{number}" for number in range(5000)]


def test_a_file_that_an_executor_cannot_find_is_named(cluster, tmp_path):
    part = write_works(tmp_path, "2024-01-01", [make_work(1, "Graphs")])
    reader = open_test_source("openalex", tmp_path)
    part.unlink()
    with pytest.raises(InputError, match=r"An executor cannot find .*part_0000\.gz"):
        run_scan(cluster, tmp_path, reader, "graph")
