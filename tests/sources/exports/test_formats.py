"""The exports other than Web of Science and Scopus."""

from tests.sources.table.reading import format_csv, read_source, write_file


def test_dimensions_references_resolve_by_id_doi_or_page(tmp_path):
    references = [
        "[One, Ann; Two, Cy]|[ur.1; ur.2]|J A|2001|12|1|101-110||pub.1|3",
        "[Other, O]|[]|J A|2001|||5-6|10.1000/A|pub.99|0",
        "[One, Ann]|[]|J A|2001|12|1|101-110|||0",
    ]
    unresolved = "[Other, O; Two, Cy]|[]|J X|1990|1||7-9|10.1000/x|pub.98|0"
    rows = [
        ["About the data: exported on 1 June"],
        ["Publication ID", "DOI", "Title", "PubYear", "Volume", "Pagination", "Authors", "Cited references"],
        ["pub.1", "10.1000/a", "Nets", "2001", "12", "101-110", "One, Ann; Two, Cy", ""],
        *(
            [f"pub.{index}", "", "Trees", "2002", "", "", "Two, Cy", f"{unresolved};{text}"]
            for index, text in enumerate(references, 2)
        ),
    ]
    content = read_source(write_file(tmp_path, format_csv(rows)))
    assert content.list_citations() == [(f"pub.{index}", "pub.1") for index in (2, 3, 4)]
    rules = ("id", "doi", "author_and_page")
    assert content.tallies == {"references_unresolved": 3} | {f"references_resolved_by_{rule}": 1 for rule in rules}
    assert content.works[content.papers[1]["references"][0]] == (
        "Other, O, 1990, J X, V1, P7, DOI 10.1000/x",
        "10.1000/x",
    )
    assert content.get_author_fields()[:2] == [["One, Ann", "Two, Cy"], ["Two, Cy"]]


def test_pubmed_has_comma_separated_authors_and_no_references(tmp_path):
    text = 'PMID,Title,Authors,Journal/Book,Publication Year\n9,Nets,"One AB, Two C; Marsh Group.",J A,2001\n'
    content = read_source(write_file(tmp_path, text))
    assert (content.get_column("id"), content.get_author_fields()) == (["9"], [["One AB", "Two C", "Marsh Group"]])
    assert "references" not in content.papers[0]


def test_openalex_authors_keep_their_ids(tmp_path):
    text = "Work ID,Title,Author,Author IDs,Source,Citation count\nW1,Nets,Wen Li|Wen Li|A; B,A1|A2|,J A,3\n"
    content = read_source(write_file(tmp_path, text))
    assert (content.get_author_fields(), content.get_author_fields("id")) == (
        [["Wen Li", "Wen Li", "A; B"]],
        [["A1", "A2", None]],
    )
    assert (content.get_column("venue"), content.get_column("times_cited")) == (["J A"], [3])
