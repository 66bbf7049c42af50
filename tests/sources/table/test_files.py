"""One table in every file type, and in the variants that people and programs write."""

import csv
import datetime
import gzip
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.sources.table import files
from tests.sources.table.reading import format_csv, read_source, write_file

HEADER = ["id", "title", "abstract", "year", "date", "authors", "references"]
ROWS = [
    ["007", "Café nets", 'We study nets, and "trees";\nthen more.', "2019", "2019-03-25", "Author 1; Author 2", ""],
    ["7", "Trees", "", "2020", "2020-01-02", "Author 2", "007"],
    ["9007199254740993", "Boosting", "It boosts", "", "2021-11-30", "", "007; 7"],
]
RECORDS = [
    {
        "id": row[0],
        "title": row[1],
        "abstract": row[2] or None,
        "year": int(row[3]) if row[3] else None,
        "date": row[4],
        "authors": row[5].split("; ") if row[5] else [],
        "references": row[6].split("; ") if row[6] else [],
    }
    for row in ROWS
]
EXPECTED = [
    record
    | {
        "year": int(record["date"][:4]),
        "date": datetime.date.fromisoformat(record["date"]),
        "authors": [{"id": None, "name": name} for name in record["authors"]],
    }
    for record in RECORDS
]


CLEAN = format_csv([HEADER, *ROWS])
LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
VARIANTS = {
    "clean.csv": CLEAN,
    "bom.csv": "\ufeff" + format_csv([HEADER, *ROWS], quoting=csv.QUOTE_ALL),
    "crlf.csv": format_csv([HEADER, *ROWS], lineterminator="\r\n"),
    "cr.csv": CLEAN.replace("\n", "\r").replace("\rthen", "\nthen"),
    "unterminated.csv": CLEAN.rstrip(),
    "semicolons.csv": "sep=;\n" + format_csv([HEADER, *ROWS], delimiter=";"),
    "tabs.txt": format_csv([HEADER, *ROWS], delimiter="\t"),
    "header-case.csv": format_csv([[f" {name.upper()} " for name in HEADER], *ROWS]),
    "title.csv": format_csv([["My export, of June"], ["Date", "2024-06-01"], [], HEADER, *ROWS]),
    "empty-rows.csv": format_csv([HEADER, [], ROWS[0], ["  "], [""] * 7, *ROWS[1:], [""] * 7]),
    "joined.csv": format_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "rows-end-in-separator.csv": format_csv([HEADER, *([*row, ""] for row in ROWS)]),
    "header-ends-in-separator.csv": format_csv([[*HEADER, ""], *ROWS]),
    "pandas.csv": format_csv([["", *HEADER], *([0, *row[:3], row[3] and row[3] + ".0", *row[4:]] for row in ROWS)]),
    "r.csv": format_csv([HEADER, *([cell or "NA" for cell in row] for row in ROWS)]),
    "spaced.csv": "".join(", ".join(format_csv([[c]], quoting=1)[:-1] for c in row) + "\n" for row in [HEADER, *ROWS]),
    "packed.CSV.GZ": gzip.compress(CLEAN.encode()),
    "lines.jsonl": "\ufeff" + LINES.replace("\n", "\r\n\r\n"),
    "nan.jsonl": LINES.replace("null", "NaN"),
    "leading-commas.json": "[\n" + "\n,".join(map(json.dumps, RECORDS)) + "\n]",
    "last-commas.jsonl": LINES.replace("]}", "], }").replace('"]', '",]'),
    "last-commas.json": json.dumps(RECORDS, indent=2).replace("\n  }", ",\n  }").replace("}\n]", "},\n]"),
    "one-line.json": json.dumps(RECORDS),
    "indented.json": json.dumps(RECORDS, indent=2),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_every_way_of_saving_gives_the_same_papers(tmp_path, name):
    content = read_source(write_file(tmp_path, VARIANTS[name], name))
    assert (content.papers, content.rejected_count, content.tallies) == (EXPECTED, 0, {})


def test_parquet_in_ranges(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "RANGE_BYTES", 1)
    pq.write_table(pa.Table.from_pylist(RECORDS), tmp_path / "papers.parquet", row_group_size=1)
    content = read_source(tmp_path / "papers.parquet")
    assert (content.papers, content.split_count) == (EXPECTED, 3)


def test_a_workbook_can_hold_notes_papers_and_citations(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active.append(["Notes on this export"])
    papers, edges = workbook.create_sheet(), workbook.create_sheet()
    typed = [*ROWS[1][:3], 2020, datetime.datetime(2020, 1, 2), *ROWS[1][5:]]
    for row in (["A title"], [], HEADER, ROWS[0], [7, *typed[1:]], ROWS[2]):
        papers.append(row)
    edges.append(["Citing", "Cited"])
    edges.append([7, "007"])
    workbook.save(path := tmp_path / "all.xlsx")
    content = read_source(path, citations=path)
    assert (content.papers, content.edges) == (EXPECTED, [("7", "007")])


def test_a_stray_cell_far_out_in_a_sheet_is_refused(tmp_path):
    workbook = openpyxl.Workbook()
    workbook.active["A1"], workbook.active["XFD1048576"] = "id", "stray"
    workbook.save(tmp_path / "far.xlsx")
    with pytest.raises(InputError, match="XFD1048576"):
        read_source(tmp_path / "far.xlsx")


def test_a_directory_may_mix_formats_and_hold_other_files(tmp_path):
    write_file(tmp_path, format_csv([HEADER, ROWS[0]]), "a.csv")
    write_file(tmp_path, "".join(LINES.splitlines(keepends=True)[1:]), "b.jsonl")
    (tmp_path / "out" / "_citescope").mkdir(parents=True)
    for name in ("_SUCCESS", ".a.csv", "~$a.xlsx", "notes.txt", "out/manifest.json", "out/_citescope/WRITTEN.json"):
        write_file(tmp_path, "other", name)
    content = read_source(tmp_path, citations=write_file(tmp_path, "citing,cited\n7,007\n", "edges.csv"))
    assert (content.papers, content.edges) == (EXPECTED, [("7", "007")])


@pytest.mark.parametrize("names", ["ab", "ba"])
def test_a_file_that_lacks_the_references_of_the_others_is_refused(tmp_path, names):
    write_file(tmp_path, "id,references\n1,2\n", f"{names[0]}.csv")
    write_file(tmp_path, "id,title\n2,Trees\n", f"{names[1]}.csv")
    with pytest.raises(InputError, match=f"{names[1]}.csv lacks the references column"):
        read_source(tmp_path)
    assert sorted(read_source(tmp_path, allow_partial=True).get_column("id")) == ["1", "2"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_the_setting(tmp_path, encoding):
    path = write_file(tmp_path, CLEAN.encode(encoding))
    assert read_source(path, encoding=encoding).papers == EXPECTED
    with pytest.raises(InputError, match="`encoding`"):
        read_source(path)


@pytest.mark.parametrize(
    "text",
    [
        "citing,cited\n2,1\n3,1\n",
        "# A graph\n# FromNodeId\tToNodeId\n2\t1\n3\t1\n",
        "2 1\n3 1",
        "Target;Source\n1;2\n1;3",
    ],
)
def test_edge_files(tmp_path, text):
    assert read_source(write_file(tmp_path, CLEAN), citations=write_file(tmp_path, text, "edges.txt")).edges == [
        ("2", "1"),
        ("3", "1"),
    ]


def test_quotes_are_text_in_a_tab_separated_file_that_does_not_quote(tmp_path):
    titles = ['"Whole"', '"Unclosed', 'A 5" disk']
    text = "id\ttitle\n" + "".join(f"{number}\t{title}\n" for number, title in enumerate(titles))
    assert read_source(write_file(tmp_path, text)).get_column("title") == titles


def test_rows_of_another_width_are_rejected(tmp_path):
    content = read_source(
        write_file(
            tmp_path,
            "id,title,abstract,year,references\n1,Whole,a,2001,\n2,Short,b,2002\n3,Unquoted, comma,c,2003,\n"
            "4,Broken,in\ntwo,2004,1\n,No id,e,2005,\n6,Whole,f,2006,1\n7,Whole,g,2007,\n",
        )
    )
    assert sorted(content.get_column("id")) == ["1", "6", "7"]
    assert (content.rejected_count, content.tallies) == (5, {})


def test_a_row_that_starts_with_a_hash_is_read_or_counted(tmp_path):
    content = read_source(
        write_file(tmp_path, "title,id\nWhole,1\n# a remark, with, commas\n#MeToo, online,2\n# of nets,3\n#4\n")
    )
    assert (content.get_column("id"), content.rejected_count) == (["1", "3"], 3)


def test_json_text_and_numbers_stay_as_typed(tmp_path):
    content = read_source(
        write_file(tmp_path, '{"id": 1, "title": "a \\",] b,}", "references": ["x", 2505.24860,],}', "a.jsonl")
    )
    assert (content.get_column("title"), content.get_column("references")) == (['a ",] b,}'], [["x", "2505.24860"]])


def test_json_ids_are_not_retyped(tmp_path):
    text = (
        '{"id": 2505.24860}\n{"id": 123456789012345678901234}\n{"id": 7, "references": [9007199254740993]}\nnot json\n'
    )
    content = read_source(write_file(tmp_path, text, "papers.jsonl"))
    assert content.get_column("id") == ["2505.24860", "123456789012345678901234", "7"]
    assert (content.get_column("references")[2], content.rejected_count) == (["9007199254740993"], 1)


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id,title\n", {}, "no rows"),
        ("a.csv", "key,name\n1,a\n", {}, "no column 'id'.*'key', 'name'"),
        ("a.csv", CLEAN, {"columns": {"title": "tittle"}}, 'title = "title"'),
        ("a.csv", CLEAN, {"columns": {"Paper DOI": "id"}}, "left of ="),
        ("a.csv", "id,title,title\n1,a,b\n", {}, "two columns named 'title'"),
        ("a.csv", "id,title\n3.03134E+15,a\n", {}, "rounded"),
        ("a.csv", "id,year\n1,unknown\n", {}, "year column"),
        ("a.csv", CLEAN[: CLEAN.index("then")], {}, "never closed"),
        ("a.csv", 'id,title\n1,a\n2,"b\n3,c\n', {}, "never closed"),
        ("a.csv", CLEAN[: CLEAN.index("boosts")], {}, "truncated"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-20], {}, "truncated"),
        ("a.jsonl", LINES[:-20], {}, "truncated"),
        ("a.json", json.dumps(RECORDS)[:-20], {}, "not valid JSON"),
        ("a.parquet", b"PAR1 and no more", {}, "truncated"),
        ("a.xlsx", b"PK\x03\x04 and no more", {}, "not a readable Excel"),
        ("a.xls", b"\xd0\xcf\x11\xe0", {}, "not a readable Excel"),
        ("a.csv", CLEAN, {"citations": "/no/such/file"}, "source.citations"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_errors_name_their_cause(tmp_path, name, content, settings, message):
    with pytest.raises(InputError, match=message):
        read_source(write_file(tmp_path, content, name), **settings)


@pytest.mark.parametrize("cell", ["x" * 5000, '"' + "x\n" * 2500 + '"'])
def test_a_record_past_the_limit_is_refused(tmp_path, monkeypatch, cell):
    monkeypatch.setattr(files, "MAX_RECORD_BYTES", 2000)
    monkeypatch.setattr(files, "BLOCK_BYTES", 500)
    with pytest.raises(InputError, match="the limit"):
        read_source(write_file(tmp_path, f"id,title\n1,{cell}\n"))


@given(
    st.lists(
        st.text('ab é,;\t"\n\r', max_size=12).map("x{}".format) | st.sampled_from(['"', '",\n', "\n"]), min_size=1
    ),
    st.sampled_from([",", ";", "json"]),
    st.integers(16, 80),
    st.integers(8, 80),
)
def test_blocks_and_ranges_never_change_a_row(tmp_path, monkeypatch, texts, separator, block, range_bytes):
    monkeypatch.setattr(files, "BLOCK_BYTES", block)
    monkeypatch.setattr(files, "RANGE_BYTES", range_bytes)
    rows = [[str(number), text] for number, text in enumerate(texts)]
    if separator == "json":
        text = "".join(json.dumps({"id": number, "abstract": cell}) + "\n" for number, cell in rows)
    else:
        text = format_csv([["id", "abstract"], *rows], delimiter=separator, lineterminator="\r\n")
    content = read_source(write_file(tmp_path, text))
    assert ([[paper["id"], paper["abstract"]] for paper in content.papers], content.rejected_count) == (rows, 0)


def test_a_large_csv_is_read_in_ranges(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "RANGE_BYTES", 1000)
    content = read_source(write_file(tmp_path, format_csv([HEADER, *ROWS * 50])))
    assert content.papers == EXPECTED * 50
    assert content.split_count >= 8


CORRUPTIONS = st.binary(max_size=20) | st.text("\",;\t\r\n []{}\\'a1", max_size=12).map(str.encode)


@given(CORRUPTIONS, st.integers(0, 250), st.sampled_from(["clean.csv", "tabs.txt", "nan.jsonl"]))
def test_corruption_gives_papers_or_a_message(tmp_path, corruption, offset, name):
    data = VARIANTS[name].encode()
    try:
        content = read_source(write_file(tmp_path, data[:offset] + corruption + data[offset:], name))
    except InputError as error:
        assert name in str(error)
    else:
        assert content.papers
