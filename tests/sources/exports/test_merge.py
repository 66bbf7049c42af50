import pytest

from citescope import run_network
from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.sources.table.files import InputFile
from tests.sources.exports.writing import format_scopus, format_tagged
from tests.sources.table.reading import read_source, write_file

HERONS = "Nesting habits of herons in tidal marshes"
EDITORIAL = {"AU": ["Ed, A"], "TI": ["Editorial"], "PY": ["2003"]}
WOS = [
    {"UT": ["W1"], "AU": ["Müller, A"], "TI": [HERONS], "PY": ["2001"], "DE": ["herons"], "TC": ["4"]},
    {
        "UT": ["W2"],
        "AU": ["Two, C"],
        "TI": ["Trees"],
        "PY": ["2002"],
        "DI": ["10.1000/T"],
        "CR": ["X Y, 1990, J X", "Solo S, 2000, J, V1, P5"],
    },
    {"UT": ["W3"], "AU": ["Three, D"], "TI": ["Roots"], "PY": ["2002"], "DI": ["10.1000/conference"]},
    {"UT": ["W4"], **EDITORIAL},
    {"UT": ["W5"], **EDITORIAL},
]
SCOPUS = [
    {
        "EID": "S1",
        "Authors": "Muller A.",
        "Title": f"{HERONS.upper()}.",
        "Year": "2001",
        "DOI": "10.1000/h",
        "Abstract": "Birds.",
        "Author Keywords": "nests",
        "Document Type": "Retracted",
    },
    {
        "EID": "S2",
        "Authors": "Two C.",
        "Title": "On trees",
        "Year": "2003",
        "DOI": "10.1000/t",
        "References": f"Muller A., {HERONS}, (2001); Y X., Ponds, (1990)",
    },
    {"EID": "S3", "Authors": "Three D.", "Title": "Roots", "Year": "2002", "DOI": "10.1000/journal"},
    {"EID": "S4", "Authors": "Ed A.", "Title": "Editorial", "Year": "2003"},
    {"EID": "S5", "Authors": "Solo S.", "Title": "Reeds", "Year": "2000", "Volume": "1", "Page start": "5"},
]


def write_sources(directory, order=1):
    scopus = write_file(directory, format_scopus(*SCOPUS[::order]), "scopus.csv")
    wos = write_file(directory, format_tagged(*WOS[::order]), "savedrecs.txt")
    return {"format": "wos", "path": str(wos), "merge": [{"format": "table", "path": str(scopus)}]}


@pytest.mark.parametrize("order", [1, -1])
def test_papers_merge_by_doi_or_by_title_year_and_author(tmp_path, order):
    content = read_source(**write_sources(tmp_path, order))
    papers = {paper["id"]: paper for paper in content.papers}
    expected = {name: ["wos", "scopus"] for name in ("W1", "W2")}
    expected |= {name: ["wos"] for name in ("W3", "W4", "W5")} | {name: ["scopus"] for name in ("S3", "S4", "S5")}
    assert {name: paper["sources"] for name, paper in papers.items()} == expected
    assert (content.duplicate_count, content.tallies["papers_in_several_sources"]) == (2, 2)
    fields = {"title": HERONS, "abstract": "Birds.", "doi": "10.1000/h", "times_cited": 4, "retracted": True}
    assert {name: papers["W1"][name] for name in fields} == fields
    assert papers["W1"]["author_keywords"] == ["herons", "nests"]
    # Each database resolves a reference that the other lacks. Their unresolved references are not added up.
    assert (content.list_citations(), len(papers["W2"]["references"])) == ([("W2", "S5"), ("W2", "W1")], 3)


def test_a_generic_table_merges_and_its_ids_stay_valid_references(tmp_path):
    table = write_file(
        tmp_path, f"id,title,year,authors,references\n1,{HERONS},2001,Ann Muller,\n2,Bogs,2005,Cy Two,1\n"
    )
    source = write_sources(tmp_path) | {"merge": [{"format": "table", "path": table, "name": "mine"}]}
    content = read_source(**source)
    assert content.list_citations() == [("2", "W1")]
    assert [paper["sources"] for paper in content.papers if paper["id"] == "W1"] == [["wos", "mine"]]


def test_a_source_without_references_is_named(tmp_path):
    pubmed = write_file(tmp_path, "PMID,Title,Journal/Book\n9,Bogs,J A\n")
    content = read_source(**write_sources(tmp_path) | {"merge": [{"format": "table", "path": pubmed}]})
    assert content.cautions[0].startswith("The source 'pubmed' has no references")


@pytest.mark.parametrize("limit", ["parts.MAX_SPLIT_BYTES", "stage.MAX_RECORDS"])
def test_exports_past_a_limit_are_refused(tmp_path, monkeypatch, limit):
    monkeypatch.setattr(f"citescope.sources.exports.{limit}", 9)
    with pytest.raises(InputError, match="the limit"):
        read_source(**write_sources(tmp_path))


def test_merged_tables_that_reuse_an_id_are_refused(tmp_path):
    first, second = (write_file(tmp_path, f"id,title\n1,{title}\n", f"{title}.csv") for title in ("Nets", "Proteins"))
    with pytest.raises(InputError, match="id '1' names two different papers"):
        read_source(first, merge=[{"format": "table", "path": second}])


def test_another_keyword_list_does_not_open_the_exports(spark, tmp_path, monkeypatch):
    def run(keywords):
        study = Study(keywords=keywords, source=source, output=str(tmp_path / "output"))
        return run_network(spark, study).manifest["counts"]

    source = write_sources(tmp_path)
    counts = run(["herons", "trees"])
    assert [counts[name] for name in ("records_read", "duplicates", "selected_papers", "citations")] == [10, 2, 2, 1]
    monkeypatch.delattr(InputFile, "open")
    counts = run(["birds", "trees", "reeds"])
    assert (counts["selected_papers"], counts["citations"]) == (3, 2)
