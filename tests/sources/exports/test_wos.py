import datetime
import re

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.sources.table import files
from tests.sources.exports.writing import format_tab_delimited, format_tagged
from tests.sources.table.reading import format_csv, read_source, write_file

FIRST = {
    "AU": ["de Authorone, AB", "Two, C", "Two, C"],
    "AF": ["de Authorone, Ann B.", "Two, Cy", "Two, Cleo"],
    "TI": ['"Quoted" café', "nets"],
    "DT": ["Article; Retracted Publication"],
    "DE": ["Nets; deep", "learning"],
    "ID": ["MODEL"],
    "C1": ["[de Authorone, Ann B.; Two, Cy] Univ A, Dept B, Boston, MA 02115 USA.", "Inst C, Leeds, England."],
    "OI": ["Cleo, Two/0000-0002-0000-000X; de Authorone,", "Anna/0000-0001-0000-0001; Other, O/0000-0003-0000-0003"],
    "PY": ["2019"],
    "PD": ["MAR 25"],
    "J9": ["J A"],
    "VL": ["3.0E+00"],
    "BP": ["10"],
    "DI": ["10.1000/A;2-9"],
    "TC": ["12"],
    "UT": ["WOS:1"],
}
SECOND = {"AU": ["Two, C"], "TI": ["Trees"], "EA": ["JAN 2020"], "C3": ["Texas A&M University"], "UT": ["ISI:2"]}
SECOND["CR"] = ["Somebody X, 2018, J A, DOI 10.1000/a;2-9", "Other D, 1990, J X, V1, P1"]
THIRD = {"AU": ["[Anonymous]"], "TI": ["Boosting"], "CR": ["de Authorone AB, 2019, J A, V3, P10"], "UT": ["WOS:3"]}


def read_wos(directory, text):
    return read_source(write_file(directory, text, "savedrecs.txt"), "wos")


@pytest.mark.parametrize("format_export", [format_tagged, format_tab_delimited])
def test_both_layouts_give_every_field(tmp_path, format_export):
    content = read_wos(tmp_path, format_export(FIRST, SECOND, THIRD))
    assert content.get_column("title") == ['"Quoted" café nets', "Trees", "Boosting"]
    assert content.get_column("date") == [datetime.date(2019, 3, 25), datetime.date(2020, 1, 1), None]
    assert content.get_author_fields() == [FIRST["AF"], ["Two, C"], []]
    assert content.get_author_fields("short_name") == [FIRST["AU"], ["Two, C"], []]
    assert content.get_author_fields("orcid")[0] == ["0000-0001-0000-0001", None, "0000-0002-0000-000X"]
    assert content.get_column("institutions") == [["Univ A", "Inst C"], ["Texas A&M University"], []]
    expected = {
        "type": "Article",
        "retracted": True,
        "author_keywords": ["Nets", "deep learning"],
        "index_keywords": ["MODEL"],
        "countries": ["United States", "United Kingdom"],
        "times_cited": 12,
        "sources": ["wos"],
    }
    assert {name: content.papers[0][name] for name in expected} == expected
    assert content.list_citations() == [("WOS:2", "WOS:1"), ("WOS:3", "WOS:1")]
    assert content.works[content.papers[1]["references"][1]] == ("Other D, 1990, J X, V1, P1", None)


def test_an_orcid_that_fits_two_authors_is_not_assigned(tmp_path):
    content = read_wos(tmp_path, format_tagged(FIRST | {"OI": ["Two, C./0000-0002-0000-000X"]}))
    assert content.get_author_fields("orcid") == [[None] * 3]


def test_the_excel_export_is_read_by_its_headings(tmp_path):
    workbook = openpyxl.Workbook()
    headings = ["Authors", "Article Title", "Cited References", "Publication Year", "Volume", "Start Page"]
    workbook.active.append([*headings, "UT (Unique WOS ID)"])
    workbook.active.append(["One, A; Two, B", "Nets", None, 2019, 3, 10, "WOS:1"])
    workbook.active.append(["Two, B", "Trees", "Other D, 1990, J X; One A, 2019, J A, V3, P10", 2020, 4, 1, "WOS:2"])
    workbook.save(tmp_path / "savedrecs.xlsx")
    assert read_source(tmp_path, "wos").list_citations() == [("WOS:2", "WOS:1")]


def test_a_bibliometrix_table_has_each_database_s_references(tmp_path):
    title = "NESTING HABITS OF HERONS IN TIDAL MARSHES"
    rows = [
        ["AU", "TI", "ID", "PY", "DI", "CR", "UT", "DB"],
        ["ONE A;TWO B", title, "BIRDS;NESTS", "2019", "10.1000/a;2-9", "NA", "WOS:1", "ISI"],
        ["TWO B", "TREES", "", "2020", "", "X Y, 1990, J;ONE A, 2019, J A, DOI 10.1000/A;2-9", "WOS:2", "ISI"],
        ["TWO B", "ROOTS", "", "2021", "10.1000/c", f"ONE A., TWO B., {title}, J A, (2019)", "NA", "SCOPUS"],
    ]
    content = read_source(write_file(tmp_path, format_csv(rows)))
    assert content.list_citations() == [("10.1000/c", "WOS:1"), ("WOS:2", "WOS:1")]
    assert (content.get_author_fields()[0], content.papers[0]["index_keywords"]) == (
        ["ONE A", "TWO B"],
        ["BIRDS", "NESTS"],
    )


def test_an_export_pasted_with_no_break_spaces(tmp_path):
    pasted = format_tagged(FIRST).replace("\nTI ", "\nTI\xa0").replace("   ", "\xa0" * 3)
    assert read_wos(tmp_path, pasted).papers == read_wos(tmp_path, format_tagged(FIRST)).papers


def test_overlapping_batches_count_each_reference_once(tmp_path):
    write_file(tmp_path, format_tagged(SECOND, THIRD) + format_tagged(SECOND), "a.txt")
    write_file(tmp_path, format_tab_delimited(THIRD, FIRST) + format_tab_delimited(THIRD, FIRST), "b.txt")
    content = read_source(tmp_path, "wos")
    assert (sorted(content.get_column("id")), content.duplicate_count) == (["WOS:1", "WOS:2", "WOS:3"], 4)
    rules = ("resolved_by_doi", "resolved_by_author_and_page", "unresolved")
    assert content.tallies == {f"references_{rule}": 1 for rule in rules}


def test_a_batch_without_references_is_refused(tmp_path):
    write_file(tmp_path, format_tagged(SECOND, THIRD), "a.txt")
    write_file(
        tmp_path, format_tagged({"UT": ["WOS:2"]}, {"UT": ["WOS:4"], "NR": ["0"]}), "repeated-or-citing-nothing.txt"
    )
    assert len(read_source(tmp_path, "wos").papers) == 3
    write_file(tmp_path, format_tagged(FIRST | {"NR": ["12"]}), "b.txt")
    with pytest.raises(InputError, match=r"b\.txt lacks it, so 1 of the papers"):
        read_source(tmp_path, "wos")
    assert "b.txt lacks it" in read_source(tmp_path, "wos", allow_partial=True).cautions[0]


def test_references_resolve_by_doi_or_by_author_and_page(tmp_path):
    expected = {
        "X Y, 2019, J, DOI [10.1000/other, DOI 10.1000/A;2-9]": "WOS:1",
        "de Authorone AB, 2000, J, DOI 10.1000/A;2-9": "WOS:1",
        "[Anonymous], 2000, J, DOI 10.1000/A;2-9": "WOS:1",
        "Other O, 2000, A DATA SET, DOI 10.1000/A;2-9": None,
        "DEAUTHOR.AB, 2019, J A, V3, P10": "WOS:1",
        "de Authorone A. B., 2019, Journal A, V3, P10": "WOS:1",
        "de Authorone AB, 2019, J A, V3, P10, DOI 10.1000/other": None,
        "de Authorone AB, 2018, J A, V3, P10": None,
        "de Authorone AB, 2019, J A, V4, P10": None,
        "de Authorone AB, 2019, J A, V3": None,
        "Two C, 2019, J A, V3, P10": None,
        "Au X, 2020, J B, V1, ARTN 012, DOI 10.1000/new": "B",
        "Au X, 2020, J C, V1, P12": "C",
        "Au X, 2020, J D, V1, P12": None,
        "Aut X, 2020, J C, V1, P12": None,
        "Ed A, 2015, A BOOK, DOI 10.1000/book": "book",
        "Other A, 2015, A BOOK, P9, DOI [10.1000/book_2, 10.1000/book]": None,
    }
    records = [FIRST, {"UT": ["book"], "DT": ["Book"], "DI": ["10.1000/book"]}]
    records += [
        {"UT": [name], "AU": ["Au, X"], "PY": ["2020"], "J9": [f"J {name}"], "VL": ["1"], "AR": ["012"]}
        for name in "BC"
    ]
    records += [{"UT": [reference], "CR": [reference]} for reference in expected]
    citations = dict(read_wos(tmp_path, format_tagged(*records)).list_citations())
    assert {reference: citations.get(reference) for reference in expected} == expected


def test_a_doi_of_another_author_and_year_is_counted_and_not_published(tmp_path):
    reference = "Other O, 2000, A DATA SET, DOI 10.1000/A;2-9"
    content = read_wos(tmp_path, format_tagged(FIRST, {"UT": ["WOS:2"], "CR": [reference]}))
    assert (list(content.works.values()), content.tallies["references_with_wrong_doi"]) == ([(reference, None)], 1)


def test_spellings_of_an_unresolved_work_share_a_key_and_the_most_used_label(tmp_path):
    label = "Wolf JR, 2002, CLIN NEURO, V113, P767, DOI 10.1000/W"
    same = [label, label, "Wolf J. R., 2002, Clinical Neurology, V113, P767", "A B, 2002, X, DOI DOI 10.1000/w"]
    others = ["Wolf JR, 2002, CLIN NEURO, V113, P76", "Wolf JR, 2002, A BOOK", "Wolf JR, 2002, OTHER BOOK"]
    others += [f"Wolf JR, 2014, Arxiv, DOI arXiv:{number}" for number in ("1312.6114", "1412.6980")]
    records = ({"UT": [str(index)], "CR": [text, "[No title captured]"]} for index, text in enumerate(same + others))
    content = read_wos(tmp_path, format_tagged(*records))
    keys = [key for (key,) in content.get_column("references")]
    assert (len(set(keys[:4])), len(set(keys)), content.works[keys[0]]) == (1, 6, (label, "10.1000/w"))


@given(
    st.lists(st.lists(st.sampled_from(["ER", "EF", "PT J", "UT x", "é, b", '"']), min_size=1), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(60, 200),
)
@settings(max_examples=15)
def test_blocks_and_ranges_never_change_a_record(tmp_path, monkeypatch, titles, line_end, size):
    monkeypatch.setattr(files, "BLOCK_BYTES", size)
    monkeypatch.setattr(files, "RANGE_BYTES", size)
    text = format_tagged(*({"TI": lines, "UT": [str(index)]} for index, lines in enumerate(titles)))
    assert read_wos(tmp_path, text.replace("\n", line_end)).get_column("title") == [" ".join(lines) for lines in titles]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_tagged(FIRST, SECOND)[:-30], "truncated"),
        (format_tagged(FIRST, SECOND).replace("ER\n", "", 1), "truncated"),
        ("id,title\n1,a\n", "not a Web of Science export"),
        ("name,size\na,1\n", "not a Web of Science export"),
        (format_tab_delimited(FIRST).encode("utf-16-le"), "`encoding`"),
    ],
    ids=["truncated", "joined", "table", "other", "utf-16"],
)
def test_errors_name_their_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_wos(tmp_path, text)


def test_the_real_tagged_export(shared_data):
    text = (path := shared_data / "formats/wos/plain.txt").read_text("utf-8")
    content = read_source(path, "wos")
    assert (len(content.papers), content.rejected_count) == (34, 0)
    references = "".join(re.findall(r"^CR .*\n(?:   .*\n)*", text, re.MULTILINE)).lower().splitlines()
    dois = tuple(re.findall(r"^di (.*)", text.lower(), re.MULTILINE))
    assert content.tallies.total() == len(references)
    assert content.tallies["references_resolved_by_doi"] == sum(line.endswith(dois) for line in references)


def test_years_and_dates_that_other_programs_rewrote(tmp_path):
    years = ["2.019e+03", "2019.0", "2.02E+03", "25-Mar-19"]
    records = ({"UT": [str(index)], "PY": [year], "PD": ["2019 MAR"]} for index, year in enumerate(years))
    content = read_wos(tmp_path, format_tab_delimited(*records))
    assert (content.get_column("year"), content.tallies["unreadable_years"]) == ([2019, 2019, None, None], 2)
    assert content.papers[0]["date"] == datetime.date(2019, 3, 1)
