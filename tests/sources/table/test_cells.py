import datetime
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.sources.table import files
from citescope.sources.table.cells import MISSING, cast_to_text, may_contain, normalize_ids
from citescope.sources.table.dates import parse_date, parse_dates
from citescope.sources.table.lists import drop_null_items, parse_authors, parse_lists
from tests.sources.table.reading import read_source, write_file

WILEY = "10.1002/(SICI)1097-4571(199009)41:6<391::AID-ASI1>3.0.CO;2-9"


def split_cells(*cells):
    return drop_null_items(parse_lists(pa.array(cells))).to_pylist()


@pytest.mark.parametrize(
    "cell",
    [
        "['A', 'B']",
        '["A","B"]',
        "A; B",
        "A|B",
        "A;B;",
        "A\nB",
        "[A, B]",
        "['A' 'B']",
        "{A,B}",
        'c("A", "B")',
        ["A", " B"],
    ],
)
def test_list_spellings(cell):
    assert split_cells(cell, None) == [["A", "B"], []]


@given(st.lists(st.sampled_from([None, "", "NA", "null", "a", "longer text"])), st.integers(0, 20))
def test_missing_values_become_null_in_any_slice(cells, start):
    text = cast_to_text(pa.array(cells, pa.string())[start:])
    text.validate(full=True)
    assert text.to_pylist() == [None if cell in MISSING else cell for cell in cells[start:]]


def test_iso_dates_of_impossible_years_are_unreadable():
    content = parse_dates(pa.array(["2020-06-25", "0001-01-01", "9999-12-31"]), None)
    assert (content.years.to_pylist(), len(content.unreadable)) == ([2020, None, None], 2)


def test_separators_inside_items_are_kept():
    assert split_cells(f"{WILEY}; b", "M&uuml;ller; b", "['a; b', \"O'Neil, C\"]", "Long\n name; b", "[1 2]", "[]") == [
        [WILEY, "b"],
        ["M&uuml;ller", "b"],
        ["a; b", "O'Neil, C"],
        ["Long name", "b"],
        ["1", "2"],
        [],
    ]


@given(st.lists(st.lists(st.text("ab é😀,;|'\"\\[]", max_size=8).map("x{}x".format), max_size=4), min_size=1))
def test_list_literals_round_trip(lists):
    for spell in (repr, ascii, json.dumps):
        assert split_cells(*map(spell, lists)) == lists


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (
            ["Author One, Author Two and A. Three", "Author Four"],
            [["Author One", "Author Two", "A. Three"], ["Author Four"]],
        ),
        (["One, A. and Two, B.", "Three, C."], [["One, A.", "Two, B."], ["Three, C."]]),
        (["Van One, Author B.", "Two, B; Food and Drug"], [["Van One, Author B."], ["Two, B", "Food and Drug"]]),
    ],
)
def test_commas_separate_authors_only_where_the_column_shows_it(tmp_path, cells, names):
    assert (
        read_source(
            write_file(tmp_path, "id,authors\n" + "".join(f'1,"{cell}"\n' for cell in cells))
        ).get_author_fields()
        == names
    )


def test_commas_separate_references_unless_ids_hold_them(tmp_path):
    assert read_source(write_file(tmp_path, 'id,references\n3,"1, 2"\n')).get_column("references") == [["1", "2"]]
    assert read_source(write_file(tmp_path, 'id,references\n"B, 2020","A, 2019"\n')).get_column("references") == [
        ["A, 2019"]
    ]


def test_commas_separate_references_that_begin_far_down(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 64)
    path = write_file(tmp_path, "id,references\n" + "1,\n" * 100 + '3,"1, 2"\n')
    assert read_source(path).get_column("references")[-1] == ["1", "2"]


def test_separators_may_differ_from_row_to_row(tmp_path):
    path = write_file(tmp_path, 'id,references\n1,2;3\n2,"1,3"\n3,1 2\n')
    assert read_source(path).get_column("references") == [["2", "3"], ["1", "3"], ["1", "2"]]


def test_an_edge_may_list_several_papers_unless_ids_look_like_lists(tmp_path):
    as_text = write_file(tmp_path, f"citing,cited\n1,2|3\n1,{WILEY}\n", "edges.csv")
    as_json = write_file(tmp_path, json.dumps({"citing": 1, "cited": [2, 3, WILEY]}), "edges.jsonl")
    pq.write_table(pa.table({"citing": [1], "cited": [["2", "3", WILEY]]}), as_arrays := tmp_path / "edges.parquet")
    for edges in (as_text, as_json, as_arrays):
        assert read_source(write_file(tmp_path, "id\n1\n"), citations=edges).edges == [
            ("1", "2"),
            ("1", "3"),
            ("1", WILEY),
        ]
    edges = write_file(tmp_path, "citing,cited\n1|4,2|3\n", "edges.csv")
    assert read_source(write_file(tmp_path, "id\n2|3\n"), citations=edges).edges == [("1|4", "2|3")]


def test_a_cited_json_number_keeps_its_last_zero(tmp_path):
    path = write_file(tmp_path, '{"id": "a", "references": [2505.24860]}\n', "papers.jsonl")
    assert read_source(path).get_column("references") == [["2505.24860"]]


def test_a_flag_is_true_false_or_refused(tmp_path):
    path = write_file(tmp_path, "id,retracted\n1,TRUE\n2,Retracted\n3,no\n4,\n")
    assert read_source(path).get_column("retracted") == [True, True, False, False]
    with pytest.raises(InputError, match="retracted column holds 'wahr'"):
        read_source(write_file(tmp_path, "id,retracted\n1,WAHR\n"))


@pytest.mark.parametrize("later", ['the "third"', '"Third, quoted"'])
def test_a_stray_quote_does_not_swallow_rows(tmp_path, later):
    with pytest.raises(InputError, match=r"quote that is not closed.*First"):
        read_source(write_file(tmp_path, f'id,title\n1,"First\n2,Second\n3,{later}\n'))
    path = write_file(tmp_path, 'id,title\n1,"Two\nlines" \n2,"Quoted" word\n3,a 5" disk\n')
    assert read_source(path).get_column("title") == ["Two lines", "Quoted word", 'a 5" disk']


def test_author_ids_pair_up_or_are_left_out():
    authors = parse_authors(pa.array(["X|Y|X", "X|Y", None]), pa.array(["1|None|3", "1", "1"]), "").to_pylist()
    assert [[(item["id"], item["name"]) for item in items] for items in authors] == [
        [("1", "X"), (None, "Y"), ("3", "X")],
        [(None, "X"), (None, "Y")],
        [],
    ]


def test_authors_and_venues_as_records(tmp_path):
    items = [{"name": "Author 1", "id": 11}, {"name": "Author 1", "id": 12}]
    expected = [[{"id": "11", "name": "Author 1"}, {"id": "12", "name": "Author 1"}]]
    content = read_source(
        write_file(tmp_path, json.dumps({"_id": "a", "authors": items, "venue": {"raw": "V", "id": 3}}))
    )
    assert (content.get_column("authors"), content.get_column("venue")) == (expected, ["V"])
    assert parse_authors(pa.array([items]), None, "").to_pylist() == expected
    assert parse_authors(pa.array([repr(items)]), None, "").to_pylist() == expected


def test_a_doi_matches_in_any_spelling_and_other_ids_stay_apart():
    spellings = ["10.1000/Ab", "https://doi.org/10.1000/AB", "http://dx.doi.org/10.1000%2Fab", "DOI: 10.1000/ab"]
    assert set(normalize_ids(pa.array(spellings)).to_pylist()) == {"10.1000/ab"}
    others = ["W1", "w1", "007", "7", "2505.2480", "2505.248", "53e99784b7602d9701f3e133", "9007199254740993"]
    assert normalize_ids(pa.array(others)).to_pylist() == others
    assert normalize_ids(pa.array(["https://openalex.org/W1", "7.0"])).to_pylist() == ["W1", "7"]


@given(st.dates(datetime.date(1941, 1, 1), datetime.date(2039, 12, 31)))
def test_date_spellings_round_trip(date):
    spellings = ["%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y", "%d-%b-%y", "%Y %b %d", "%d.%m.%Y"]
    spellings += ["%Y-%m-%dT23:30:00Z", "%a, %d %b %Y 19:18:42 GMT"]
    cells = [*map(date.strftime, spellings), str((date - datetime.date(1899, 12, 30)).days)]
    assert parse_dates(pa.array(cells), None, 1940).dates.to_pylist() == [date] * len(cells)
    assert parse_date(date.strftime("%d/%m/%Y"), "day-first") == (date.year, date)
    assert parse_date(date.strftime("%m/%d/%y 0:00"), "month-first", 1940) == (date.year, date)


@pytest.mark.parametrize(
    "cell", ["2019", "2019.0", "2019,0", "2,019", " 2019 ", "2019a", "2.019e+03", "Spring 2019", 2019, 2019.0]
)
def test_a_year_alone_has_no_date(cell):
    dates = parse_dates(pa.array([cell]), None)
    assert (dates.years.to_pylist(), dates.dates.to_pylist()) == ([2019], [None])


def test_typed_dates():
    for values in (pa.array([np.datetime64("2019-03-25T10:00", "ns")]), pa.array([1553472000000])):
        assert parse_dates(values, None).dates.to_pylist() == [datetime.date(2019, 3, 25)]


def test_the_order_of_day_and_month_is_shown_set_or_asked_for(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 64)
    unclear = "id,date\n" + "1,01/02/2024\n" * 20
    assert read_source(write_file(tmp_path, unclear + "2,31/01/2024\n")).get_column("date")[0] == datetime.date(
        2024, 2, 1
    )
    assert read_source(write_file(tmp_path, unclear), date_order="month-first").get_column("date")[0] == datetime.date(
        2024, 1, 2
    )
    with pytest.raises(InputError, match=r"01/02/2024.*date_order"):
        read_source(write_file(tmp_path, unclear))
    with pytest.raises(InputError, match="01/31/2024 is month-first, but"):
        read_source(write_file(tmp_path, unclear + "2,31/01/2024\n3,01/31/2024\n"))


@pytest.mark.parametrize("cell", ["25/03/31", "25-Mar-31", "March 25, 31", "25.03.31"])
def test_the_century_is_set_or_asked_for(tmp_path, cell):
    path = write_file(tmp_path, f'id,date\n1,"{cell}"\n')
    with pytest.raises(InputError, match=r"31 does not show its century.*century_start"):
        read_source(path)
    assert [read_source(path, century_start=start).get_column("year") for start in (1931, 1932)] == [[1931], [2031]]


def test_unreadable_years_are_counted(tmp_path):
    content = read_source(write_file(tmp_path, "id,year\n1,2019\n2,2.02E+03\n3,2020\n4,\n"))
    assert (content.get_column("year"), content.tallies) == ([2019, None, 2020, None], {"unreadable_years": 1})


def test_titles_are_composed_and_on_one_line(tmp_path):
    assert read_source(write_file(tmp_path, 'id,title\n1," Cafe\u0301\xa0nets\r\n  again "\n')).get_column("title") == [
        "Café nets again"
    ]


@given(st.lists(st.text("aé&", max_size=3)), st.integers(0, 5), st.integers(0, 5), st.booleans())
def test_only_a_slices_own_text_is_searched(texts, start, length, is_large):
    """Otherwise a column that is handled in slices is copied whole for item of them."""
    column = pa.array(texts, pa.large_string() if is_large else pa.string())
    assert may_contain(column[start : start + length], "&") == ("&" in "".join(texts[start : start + length]))
