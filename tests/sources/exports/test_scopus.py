import pytest

from citescope.common.errors import InputError
from tests.sources.exports.writing import format_scopus
from tests.sources.table.reading import format_csv, read_source, write_file

HERONS = "Nesting habits of herons in tidal marshes"
LONG = "Counting reed warblers from a moving boat in the estuaries of three rivers"
BOOK = "The marsh handbook for wardens and visitors"
CITED = [
    {
        "EID": "herons",
        "Authors": "Müller A.B., Two C.",
        "Title": HERONS,
        "Year": "2001",
        "Volume": "12",
        "Page start": "101",
    },
    {"EID": "long", "Authors": "One A.", "Title": LONG, "Year": "2010", "DOI": "10.1000/long"},
    {"EID": "book", "Authors": "Editor E.", "Title": BOOK, "Year": "2015", "Document Type": "Book"},
    {"EID": "short", "Authors": "Two C.", "Title": "Introduction", "Year": "2020"},
    {
        "EID": "bilingual",
        "Authors": "Ruiz D.",
        "Title": "Colour vision of wading birds at dusk [La visión del color de las aves limícolas]",
        "Year": "2020",
    },
    {
        "EID": "subtitled",
        "Authors": "One A.",
        "Title": "CO<inf>2</inf> uptake of reed beds in winter: A survey",
        "Year": "2018",
    },
    {"EID": "reply", "Authors": "One A.", "Title": "Tides and the feeding times of egrets: Reply", "Year": "2018"},
]
REFERENCES = {
    f"Muller, A.B., Two, C., {HERONS} (2001) J. Marsh, 12 (1), pp. 101-110": "herons",
    f"Muller A.B., Two C., {HERONS}, Journal of Marshes, (2003)": "herons",
    f"Muller A.B.; Two C., {HERONS.upper()}, Journal of Marshes, (2000)": "herons",
    f"Müller, Ann B., {HERONS}, Journal of Marshes, 12": "herons",
    f"{HERONS}, (2001)": "herons",
    f"Muller, Two, Three, {HERONS} (2001) J. Marsh": "herons",
    f"The Marsh Study Group: {HERONS} (2001) J. Marsh, 12, pp. 101-110": "herons",
    f"Muller AB, Two C, et al. {HERONS}. J Marsh 2001;12:101-10": "herons",
    f"Marsh report. Oxford: University PressMuller, A.B., {HERONS} (2001) J. Marsh": "herons",
    f"Muller A.B., {HERONS}: a field study, (2001)": "herons",
    "Muller, A.B., (2001) J. Marsh, 12, p. 101": "herons",
    "Muller, A.B., (2001) J. Marsh, 12, p. 102": None,
    f"Muller A.B., {HERONS}, Journal of Marshes, (2004)": None,
    f"Muller A.B., {HERONS}, Marsh Conference, 3, pp. 7-9, (2000)": None,
    f"Other O., {HERONS}, Book Reviews, (2001)": None,
    f"Muller A.B., {HERONS} and lakes, (2001)": None,
    f"Muller A.B., {HERONS}: Erratum, (2001)": None,
    f"{LONG} Working Paper 7, (2009)": "long",
    f"{LONG} Online Appendix, (2010)": None,
    "Anyone, A., Misspelt (2011) J. Marsh. , DOI 10.1000/LONG": "long",
    f"One, A., {LONG} (2010) Proceedings. , 10.1000/other": None,
    f"Editor, E., (2015) {BOOK}, , London: A Press": "book",
    f"Editor, Eve, Boots and waders, {BOOK}, pp. 5-9, (2015)": None,
    f"Editor, E., Boots and waders (2015) {BOOK}, pp. 5-9": None,
    f"{BOOK}, pp. 5-9, (2015)": None,
    "Two C., Introduction, (2020)": "short",
    "Two C., Introduction, (2021)": None,
    "Introduction, (2020)": None,
    "Ruiz D., Colour vision of wading birds at dusk, (2020)": "bilingual",
    "Ruiz D., La vision del color de las aves limicolas, (2020)": "bilingual",
    "One A., CO2 uptake of reed beds in winter, (2018)": "subtitled",
    "One A., CO2 uptake of reed beds in winter: New results, (2018)": None,
    "One A., Tides and the feeding times of egrets, (2018)": None,
}


def read_scopus(directory, *records):
    return read_source(write_file(directory, format_scopus(*records)))


def test_references_resolve_in_every_style(tmp_path):
    old, new = "Vexley, Q., Ponds (1999) Pond Rev., 2, pp. 3-9", "Vexley Q., Lakes, Pond Review, (1998)"
    neighbours = {text: old if ") " in text else new for text in REFERENCES}
    citing = ({"EID": text, "References": f"{other}; {text}; {other}"} for text, other in neighbours.items())
    citations = dict(read_scopus(tmp_path, *CITED, *citing).list_citations())
    assert {text: citations.get(text) for text in REFERENCES} == REFERENCES


def test_a_reference_that_fits_two_papers_is_unresolved(tmp_path):
    citing = {"EID": "citing", "References": "Two C., Introduction, (2020)"}
    assert read_scopus(tmp_path, CITED[3], CITED[3] | {"EID": "twin"}, citing).list_citations() == []


def test_each_byline_is_split_by_itself(tmp_path):
    expected = {
        "One A.B., Van der Two E.-F., Suharto, Three Yu.V.": [
            "One A.B.",
            "Van der Two E.-F.",
            "Suharto",
            "Three Yu.V.",
        ],
        "One, A.B., Two, C., Jr., Three D.": ["One, A.B.", "Two, C., Jr.", "Three D."],
        "One A.,\xa0Two\xa0C.": ["One A.", "Two C."],
        "One, A.; Two, C.": ["One, A.", "Two, C."],
        "[No author name available]": [],
    }
    content = read_scopus(tmp_path, *({"EID": byline, "Authors": byline} for byline in expected))
    assert content.get_author_fields() == list(expected.values())


def test_a_current_export_gives_every_field(tmp_path):
    record = {
        "Authors": "One, A.; Two, C.",
        "Author full names": "One, Ann (11); Two, Cy (12)",
        "Author(s) ID": "11; 12",
        "Link": "https://www.scopus.com/inward/record.uri?eid=2-s2.0-85&partnerID=40",
        "Abstract": "[No abstract available]",
        "Affiliations": "Dept. of Birds, University of Leeds, Leeds, United Kingdom; Marsh Ltd, Tabriz, Iran",
        "Author Keywords": "Herons; nests, tidal",
        "Index Keywords": "Bird",
        "Cited by": "7",
        "Document Type": "Retracted",
    }
    (paper,) = read_scopus(tmp_path, record).papers
    expected = {
        "id": "2-s2.0-85",
        "abstract": None,
        "retracted": True,
        "author_keywords": ["Herons", "nests, tidal"],
        "index_keywords": ["Bird"],
        "countries": ["United Kingdom", "Iran"],
        "institutions": ["University of Leeds", "Marsh Ltd"],
        "times_cited": 7,
    }
    assert {name: paper[name] for name in expected} == expected
    assert paper["authors"][1] == {"id": "12", "name": "Two, Cy", "short_name": "Two, C.", "orcid": None}


def test_rows_with_more_or_fewer_funding_cells_are_aligned(tmp_path):
    header = ["Authors", "Title", "Year", "Source title", "Funding Text 1", "References", "Source", "EID"]
    rows = [["One A.", HERONS, "2001", "J", "Funder", "", "Scopus", "2-s2.0-1"]]
    for index, funding in ((2, []), (3, ["A", "B", "C"])):
        rows.append(
            ["Two C.", "Trees", "2002", "J", *funding, f"One, A., {HERONS} (2001) J", "Scopus", f"2-s2.0-{index}"]
        )
    rows.append(["Two C.", "Unquoted", " comma", "2002", "J", "Funder", "", "Scopus", "2-s2.0-4"])
    content = read_source(write_file(tmp_path, format_csv([header, *rows])))
    assert (content.list_citations(), content.rejected_count) == (
        [("2-s2.0-2", "2-s2.0-1"), ("2-s2.0-3", "2-s2.0-1")],
        1,
    )


@pytest.mark.parametrize(("lengths", "is_reported"), [([10] * 9 + [4], True), (range(5, 15), False)])
def test_lists_cut_at_ten_references_are_reported(tmp_path, lengths, is_reported):
    lists = ("; ".join(f"Vexley Q., Pond {index}, (1999)" for index in range(length)) for length in lengths)
    content = read_scopus(tmp_path, *({"EID": str(index), "References": text} for index, text in enumerate(lists)))
    assert any("look truncated: 9 papers" in caution for caution in content.cautions) == is_reported


def test_written_references_under_another_header_need_export_format(tmp_path):
    rows = [
        ["id", "title", "year", "references"],
        ["1", HERONS, "2001", ""],
        ["2", "Trees", "2002", f"{HERONS}, (2001)"],
    ]
    path = write_file(tmp_path, format_csv(rows))
    with pytest.raises(InputError, match="export_format"):
        read_source(path)
    assert read_source(path, export_format="scopus").list_citations() == [("2", "1")]


@pytest.mark.parametrize(
    ("name", "paper_count", "authorship_count", "min_citation_count"),
    [("2016", 220, 2031, 168), ("2022-ragged", 58, None, 28), ("2026", 286, None, 220)],
)
def test_real_exports_reach_an_independent_matcher_s_counts(
    shared_data, name, paper_count, authorship_count, min_citation_count
):
    content = read_source(shared_data / f"formats/scopus/{name}.csv.gz")
    assert (len(content.papers), content.rejected_count) == (paper_count, 0)
    assert authorship_count in (None, sum(map(len, content.get_column("authors"))))
    citation_count = sum(citing != cited for citing, cited in content.list_citations())
    assert min_citation_count <= citation_count <= 1.03 * min_citation_count
