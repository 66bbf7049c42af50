"""The byte-level parsers against Python's own."""

import datetime
import gzip
import itertools
import json

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.keywords.spans import Spans
from citescope.sources import lines, values
from citescope.sources.contract import Content, Split, Style, Text
from citescope.sources.fields import locate_delimited_fields, locate_json_fields
from citescope.storage.files import Location

SPECIAL_TEXT = st.text('ab"\\{}[]:, é\n', max_size=90)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | SPECIAL_TEXT,
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("id") | SPECIAL_TEXT, inner, max_size=4),
    max_leaves=12,
)
RECORDS = st.lists(
    st.dictionaries(st.sampled_from(["id", "title", "ids", "t"]) | SPECIAL_TEXT, JSON, max_size=5), max_size=4
)


def encode_block(text):
    return np.frombuffer(text.encode(), np.uint8)


def make_spans(strings):
    return Spans.of(pa.array(strings, pa.string()))


def get_texts(fields, name):
    return [item.decode() for item in values.copy_raw_bytes(fields.get_spans(name)).to_pylist()]


@given(st.text("ab\n", max_size=60), st.sets(st.integers(1, 59), max_size=6), st.integers(4, 20), st.booleans())
def test_splits_give_every_line_once_wherever_they_are_cut(tmp_path, text, cuts, block_bytes, zipped):
    file = tmp_path / ("lines.gz" if zipped else "lines.txt")
    file.write_bytes(gzip.compress(text.encode()) if zipped else text.encode())
    edges = [0, None] if zipped else sorted({0, len(text)} | {cut for cut in cuts if cut < len(text)})
    splits = [Split(Content.PAPERS, Location(str(file)), 1, start, end) for start, end in itertools.pairwise(edges)]
    blocks = [bytes(item).decode() for split in splits for item in lines.read_line_blocks(split, block_bytes)]
    assert all(item.endswith("\n") for item in blocks)
    assert "".join(blocks).splitlines() == text.splitlines()


def test_a_byte_order_mark_is_skipped_and_an_oversized_line_is_refused(tmp_path, monkeypatch):
    (tmp_path / "marked").write_text("1\n2", encoding="utf-8-sig")
    assert lines.read_first_lines(Location(str(tmp_path / "marked")))[0] == b"1"
    (tmp_path / "endless.gz").write_bytes(gzip.compress(bytes(2 << 20)))
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", 1 << 20)
    with pytest.raises(InputError, match="a line of more than 1 MB"):
        lines.read_first_lines(Location(str(tmp_path / "endless.gz")))


@given(st.lists(st.lists(st.text('a"\\ ', max_size=70), min_size=1, max_size=4)), st.sampled_from(["\n", "\r\n"]))
def test_delimited_fields(rows, ending):
    fields = locate_delimited_fields(
        encode_block("".join("\t".join(row) + ending for row in rows)), "\t", 3, {"first": 0, "last": 2}
    )
    complete = [row for row in rows if len(row) == 3]
    assert (get_texts(fields, "first"), get_texts(fields, "last")) == (
        [row[0] for row in complete],
        [row[2] for row in complete],
    )
    assert fields.malformed == len(rows) - len(complete) - rows.count([""])


@settings(max_examples=150)
@given(RECORDS, st.sampled_from([(",", ":"), (" , ", " :\t")]), st.booleans(), st.integers(1, 400))
def test_json_fields_are_the_top_level_ones_and_a_truncated_line_affects_no_other(records, separators, escaped, cut):
    complete = [json.dumps(record, separators=separators, ensure_ascii=escaped) for record in records]
    text = "".join(f"{line[: min(cut, len(line) - 1)]}\n{line}\r\n\n" for line in complete)
    fields = locate_json_fields(encode_block(text), ["id", "title"])
    assert fields.malformed == len(records)
    for name in ("id", "title"):
        actual = [json.loads(item) if item else "absent" for item in get_texts(fields, name)]
        assert actual == [record.get(name, "absent") for record in records]


@given(st.lists(st.one_of(st.text('ab"\\é\n', max_size=4), st.none(), st.integers())), st.booleans())
def test_json_strings_are_decoded_as_a_json_parser_does(titles, escaped):
    lines = "".join(json.dumps({"title": title}, ensure_ascii=escaped) + "\n" for title in titles)
    spans = locate_json_fields(np.frombuffer(lines.encode(), np.uint8), ["title"]).get_spans("title")
    expected = [title if title and isinstance(title, str) else None for title in titles]
    assert values.decode_strings(Text(spans, Style.JSON_STRING)).to_pylist() == expected


def test_lines_that_are_not_one_object_are_malformed():
    invalid = ['[{"id":1}]', '{"id":1}{"id":2}', '{"id":1},', '"id":1', "}{", '{"id":"1}', "null"]
    fields = locate_json_fields(encode_block("\n".join([*invalid, "{}\n"])), ["id"])
    assert (fields.malformed, get_texts(fields, "id")) == (len(invalid), [""])


@given(st.lists(st.datetimes()))
def test_dates_and_times(moments):
    written = make_spans([f'"{moment.isoformat()}"' for moment in moments])
    assert values.parse_dates(written).to_pylist() == [moment.date() for moment in moments]
    since_1970 = [(moment - datetime.datetime(1970, 1, 1)) // datetime.timedelta(milliseconds=1) for moment in moments]
    assert values.parse_milliseconds(written).to_pylist() == since_1970


def test_invalid_dates_and_numbers_are_null():
    invalid = ["", "null", '"', "2023-02-29", "2023-13-01", "2023-12-32", "0000-01-01", "2023/01/01", "-1", "9" * 19]
    assert (
        values.parse_dates(make_spans(invalid)).null_count
        == values.parse_integers(make_spans(invalid)).null_count
        == len(invalid)
    )


@given(st.lists(st.lists(st.integers(0, 10**18 - 1), max_size=3)))
def test_numbers_and_work_ids(lists):
    written = make_spans([json.dumps([f"https://openalex.org/W{number}" for number in item]) for item in lists])
    assert values.parse_work_numbers(written).to_pylist() == lists
    assert values.parse_work_number(written).to_pylist() == [item[0] if len(item) == 1 else None for item in lists]
    numbers = [number for item in lists for number in item]
    assert values.parse_integers(make_spans(list(map(str, numbers)))).to_pylist() == numbers
