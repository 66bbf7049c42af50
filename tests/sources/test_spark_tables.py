import datetime
import json
import os
import shutil

import pyarrow as pa
import pytest
from deltalake import DeltaTable, write_deltalake

import citescope
from citescope import InputError, Study
from citescope.config.source import SourceSettings
from citescope.network.authorships import read_authorships
from citescope.sources import open_source, require_unchanged
from citescope.sources.delta import list_versions
from citescope.spark.cluster import Cluster
from citescope.storage.files import Location
from citescope.storage.stages import StageStore
from tests.sources.snapshots import list_citations, list_ids, run_scan, write_lines

PAPERS = pa.table(
    {
        "id": [1, 2, 3, 2**53 + 1],
        "title": ["Graphs", "More graphs", "Trees", 'Graphs, "again"'],
        "year": [2018, 2019, 2019, 2020],
        "references": [[], [1], [1, 2], [2, 3, 404]],
    }
)
LAST = str(2**53 + 1)


def scan_table(spark, tmp_path, path, source_format="table", **settings):
    cluster = Cluster(spark)
    reader = open_source(SourceSettings(format=source_format, path=path, **settings), cluster)
    prepared = reader.prepare(cluster, StageStore(Location(str(tmp_path / "stages"))))
    return run_scan(cluster, tmp_path / "scratch", prepared, "graph")


def get_version(spark, path, source_format="table", **settings):
    return open_source(SourceSettings(format=source_format, path=path, **settings), Cluster(spark)).content_version


def test_dataframes_replace_the_source_and_a_changed_one_is_scanned_again(spark, tmp_path):
    study = Study.from_dict({"keywords": ["graph"], "output": str(tmp_path / "out")})
    papers = spark.createDataFrame(PAPERS.drop_columns("references")).coalesce(2).cache()
    edges = spark.createDataFrame(pa.table({"citing": [2, 3, 2**53 + 1], "cited": [1, 1, 2]}))

    results = citescope.run_network(spark, study, papers=papers, citations=edges)
    assert results.papers.paper_id.tolist() == ["1", "2", LAST]
    assert results.citations.to_numpy().tolist() == [["2", "1"], [LAST, "2"]]
    assert papers.storageLevel.useMemory and not [
        table for table in spark.catalog.listTables() if "citescope" in table.name
    ]

    reordered = citescope.run_network(spark, study, papers=papers.orderBy("title"), citations=edges)
    assert "selection" in reordered.manifest["reused"]
    changed = citescope.run_network(spark, study, papers=papers, citations=edges.where("citing != 2"))
    assert changed.citations.to_numpy().tolist() == [[LAST, "2"]]
    papers.unpersist()


def test_a_view_with_nested_fields_is_read_through_dotted_paths(spark, tmp_path):
    spark.sql(
        """CREATE OR REPLACE TEMP VIEW nested_works AS SELECT * FROM VALUES
        ('a', struct('Graphs' AS text), map('doi', '10.1/A'), timestamp'2020-12-31 23:30:00', 'Nature',
         array(struct('10.1/b' AS doi)), array(struct(struct('Ada King' AS `full name`) AS person))),
        ('b', struct('A graph' AS text), map('doi', '10.1/B'), NULL, NULL, array(), array())
        AS works(id, heading, ids, date, `host.name`, bibliography, people)"""
    )
    columns = {"title": "heading.text", "doi": "ids.doi", "references": "bibliography.doi", "venue": "host.name"}
    columns["authors"] = "people.person.full name"
    result = scan_table(spark, tmp_path, "nested_works", "catalog", columns=columns)
    assert result.papers.select(["title", "doi", "date", "venue"]).to_pylist() == [
        {"title": "Graphs", "doi": "10.1/a", "date": datetime.date(2020, 12, 31), "venue": "Nature"},
        {"title": "A graph", "doi": "10.1/b", "date": None, "venue": None},
    ]
    assert list_citations(result) == [("a", "b")]
    cluster = Cluster(spark)
    reader = open_source(SourceSettings(format="catalog", path="nested_works", columns=columns), cluster)
    authors = read_authorships(cluster, reader, pa.array(["a", "b"]), Location(str(tmp_path))).table
    assert authors.select(["node", "name"]).to_pylist() == [{"node": 0, "name": "Ada King"}]
    with pytest.raises(InputError, match=r"no column 'heading\.txt'.*heading\.text"):
        get_version(spark, "nested_works", "catalog", columns={"title": "heading.txt"})


def test_a_catalog_table_has_a_new_version_after_an_insert_or_a_value_that_moves(spark, tmp_path):
    spark.sql(f"CREATE TABLE changing (id int, title string, venue string) USING parquet LOCATION '{tmp_path}'")
    try:
        versions = []
        for statement in ("INTO changing VALUES (1, 'A', NULL)", "OVERWRITE changing VALUES (1, NULL, 'A')"):
            spark.sql(f"INSERT {statement}")
            versions.append(get_version(spark, "changing", "catalog"))
        assert versions[0] != versions[1] == get_version(spark, "changing", "catalog")
    finally:
        spark.sql("DROP TABLE changing")
    with pytest.raises(InputError, match=r"Spark cannot read changing\. Check source\.path.*TABLE_OR_VIEW_NOT_FOUND"):
        get_version(spark, "changing", "catalog")


@pytest.mark.parametrize(
    "file_format", ["parquet", *(pytest.param(f, marks=pytest.mark.slow) for f in ("csv", "json"))]
)
def test_a_partition_column_is_read(spark, tmp_path, file_format):
    directory = tmp_path / ("table" if file_format == "csv" else "table [1]")  # Spark's CSV reader fails on brackets.
    frame = spark.createDataFrame(PAPERS).selectExpr("id", "title", "year", "array_join(`references`, ';') AS refs")
    writer = frame.coalesce(1).write.partitionBy("year").format(file_format).option("header", "true")
    writer.save(str(directory))
    result = scan_table(spark, tmp_path, directory, since=2019, quote_escape="backslash")
    assert result.papers.select(["title", "year"]).to_pydict() == {
        "title": ["More graphs", 'Graphs, "again"'],
        "year": [2019, 2020],
    }
    assert list_citations(result) == [(LAST, "2")]
    shutil.copy(next(tmp_path.glob(f"*/year=2018/*.{file_format}")), directory)
    with pytest.raises(InputError, match="also holds other data files"):
        get_version(spark, directory)


def test_a_delta_directory_gives_the_rows_of_its_version(spark, tmp_path):
    directory = tmp_path / "delta"
    write_deltalake(directory, PAPERS, partition_by="year")
    first_version, cluster = get_version(spark, directory), Cluster(spark)
    open_reader = open_source(SourceSettings(format="table", path=directory), cluster)
    DeltaTable(directory).delete("id = 1")
    DeltaTable(directory).update(new_values={"title": "Trees and graphs"}, predicate="id = 3")

    require_unchanged(open_reader, cluster)  # Within one run, the version stays pinned.
    assert get_version(spark, directory) != first_version == get_version(spark, directory, version=0)
    result = scan_table(spark, tmp_path, directory)
    assert result.papers.select(["paper_id", "year"]).to_pydict() == {
        "paper_id": ["2", "3", LAST],
        "year": [2019, 2019, 2020],
    }
    assert list_citations(result) == [("3", "2"), (LAST, "2"), (LAST, "3")]

    edges = write_lines(tmp_path / "edges.csv", ["citing,cited", "1,2"])
    result = scan_table(spark, tmp_path, directory, version=0, citations=edges)
    assert (list_ids(result), list_citations(result)) == (["1", "2", LAST], [("1", "2"), ("2", "1"), (LAST, "2")])
    with pytest.raises(InputError, match="has the versions 0 to 2, and not 3"):
        get_version(spark, directory, version=3)
    with pytest.raises(InputError, match=r"source\.version applies to a Delta table"):
        get_version(spark, edges, version=0)


def test_delta_versions_are_those_that_change_rows_and_can_still_be_read(tmp_path):
    def list_numbers():
        source = SourceSettings(format="table", path=tmp_path)
        return [version for version, _ in list_versions(source, Cluster(pytest.fail))]

    assert list_numbers() == []
    write_deltalake(tmp_path, PAPERS[:2])
    write_deltalake(tmp_path, PAPERS[2:], mode="append")
    DeltaTable(tmp_path).optimize.compact()
    DeltaTable(tmp_path).delete("id = 1")
    assert list_numbers() == [0, 1, 3]
    DeltaTable(tmp_path).vacuum(retention_hours=0, dry_run=False, enforce_retention_duration=False)
    assert list_numbers() == [3]


def test_a_view_of_an_export_has_its_written_references_resolved(spark, tmp_path):
    records = {
        "UT": ["WOS:1", "WOS:2"],
        "TI": ["Graphs", "More graphs"],
        "AU": ["King, A", "Turing, A"],
        "PY": [2001, 2002],
        "DI": ["10.1000/a", None],
        "CR": [None, "King A, 2001, NATURE, V1, P1, DOI 10.1000/a; Other B, 1990, SCIENCE, V2, P3"],
    }
    spark.createDataFrame(pa.table(records)).createOrReplaceTempView("wos_export")
    result = scan_table(spark, tmp_path, "wos_export", "catalog", export_format="wos")
    assert (list_citations(result), result.counts["dangling_citations"]) == ([("WOS:2", "WOS:1")], 1)


def test_the_shared_case_with_a_partition_column(spark, tmp_path, shared_data):
    case = shared_data.parent / "cases/partition-column-lost"
    expected = json.loads((case / "expected.json").read_text())
    papers = scan_table(spark, tmp_path, case / "data", since=2018).papers
    assert (len(papers), sorted(set(papers["year"].to_pylist()))) == (expected["papers"], expected["years"])


def test_an_edit_that_keeps_size_and_time_is_noticed_and_missing_references_are_named(spark, tmp_path):
    file = write_lines(tmp_path / "papers.csv", ["id,title", "1,Graphs", "2,Forest"])
    study = Study.from_dict(
        {"keywords": ["graph"], "source": {"format": "table", "path": str(file)}, "output": str(tmp_path / "out")}
    )
    results = citescope.run_network(spark, study)
    assert any(line.startswith("The source has no cited references") for line in results.summary("network"))
    status = file.stat()
    file.write_text(file.read_text().replace("Forest", "Graphs"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert citescope.run_network(spark, study).papers.paper_id.tolist() == ["1", "2"]
