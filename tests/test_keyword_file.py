import csv
import io

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.config.keyword_file import read_keywords

KEYWORDS = ["naïve Bayes", "C#", "=AIDS", "1,2-diol*"]
LINES = "\n".join(KEYWORDS)


def parse_keywords(text, encoding="utf-8"):
    return read_keywords(text.encode(encoding), "keywords.txt", encoding)


@pytest.mark.parametrize(
    "text",
    [
        LINES,
        "\ufeff" + LINES.replace("\n", " \r\n\r\n\t"),
        LINES.replace("\n", "\r").replace("ï", "i\u0308").replace(" ", "\xa0"),
        "# My field\n" + LINES.replace("\n", "  # checked\n"),
        "# My field\n\nKeywords\n" + LINES,
        "My field\nWhy;Keyword\n" + "".join(f"a AND b;{keyword}\n" for keyword in KEYWORDS),
        "Terms for the review:\n" + "".join(f"- {keyword};\n" for keyword in KEYWORDS),
        "```\n" + "".join(f"{number}. “{keyword}”,\n" for number, keyword in enumerate(KEYWORDS, 1)) + "```",
        "".join(f"* **{keyword}**\n" for keyword in KEYWORDS),
        "Keywords: " + ", ".join(KEYWORDS),
        " OR ".join(f'"{keyword}"' for keyword in KEYWORDS),
        "sep=;\nnote;Keyword\n" + "".join(f"any;{keyword}\n" for keyword in KEYWORDS) + ";\n",
        LINES.replace("naïve Bayes", '"naïve\nBayes"'),
    ],
)
def test_documented_forms_give_the_same_keywords(text):
    assert parse_keywords(text) == KEYWORDS


def test_a_workbook_column_is_read():
    workbook, data = openpyxl.Workbook(), io.BytesIO()
    for row in (["Keyword", "Why"], ["naïve Bayes", "classic"], [], [5, None]):
        workbook.active.append(row)
    workbook.save(data)
    assert read_keywords(data.getvalue(), "keywords.xlsx", "utf-8") == ["naïve Bayes", "5"]


@given(st.lists(st.text("ab1é,;\"'|", max_size=8).map("x{}x".format), min_size=1))
def test_a_quoted_column_round_trips(expected):
    text = io.StringIO()
    csv.writer(text, quoting=csv.QUOTE_ALL).writerows([keyword] for keyword in expected)
    assert parse_keywords(text.getvalue()) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\nb, c", "line 2: are 'b' and 'c' one keyword or two"),
        ("a\n#b", "comment or a keyword"),
        ("\n", "no keywords"),
        ("My field\n\nKeywords\na\nb", "line 3: is 'Keywords' a heading or a keyword"),
        ('("a b" OR c) AND (d OR e)', "Boolean query"),
        ("(a OR b)", "Boolean query"),
        ("a\nOR b", "line 2.*Boolean query"),
        ("a NOT b", "Boolean query"),
        ('"a" and "b"', "Boolean query"),
        ("a NEAR/3 b", "Boolean query"),
        ("TS=(a)", "Boolean query"),
        ('"""a b"" AND c"', "Boolean query"),
    ],
)
def test_ambiguous_input_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_keywords(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le"])
def test_another_encoding_needs_the_setting(encoding):
    assert parse_keywords(LINES, encoding) == KEYWORDS
    with pytest.raises(InputError, match="`encoding`"):
        read_keywords(LINES.encode(encoding), "keywords.txt", "utf-8")


@pytest.mark.parametrize(
    "expected",
    [
        ["keyword extraction", "summarization", "keyphrase", "topic model"],
        ["keyphrase", "topic model"],
        ["indexing", "keywords", "term"],
        ["search and rescue", "poly(ethylene)", "(S)-ketamine"],
    ],
)
def test_keywords_that_resemble_a_heading_or_a_query_are_kept(expected):
    assert parse_keywords("\n".join(expected)) == expected
    assert parse_keywords(", ".join(expected)) == expected


def test_a_quoted_operator_is_part_of_the_keyword():
    assert parse_keywords('"NOT gate"\nadder') == ["NOT gate", "adder"]
