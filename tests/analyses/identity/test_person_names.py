import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.analyses.identity.names import Match, compare_names, parse_name


@pytest.mark.parametrize(
    ("spellings", "expected"),
    [
        (
            ["Example, Anna B.", "Anna B. Example", "EXAMPLE, ANNA B", "Anna B.Example", "Example, Anna B., Jr."],
            ("example", "example", ("anna", "b"), "ab"),
        ),
        (
            ["Example, AB", "Example, A. B.", "Example, A.-B.", "Example A.B.", "Example AB", "A.B. Example"],
            ("example", "example", ("a", "b"), "ab"),
        ),
        (
            ["Prüfer, Karl-Otto", "Pruefer, Karl -Otto", "Karl-Otto Prufer", "Pru\u0308fer, Karl\u2010Otto"],
            ("prufer", "prufer", ("karlotto",), "ko"),
        ),
        (["van der Proef, Jan", "Jan van der Proef", "VAN DER PROEF, JAN"], ("proef", "vanderproef", ("jan",), "j")),
        (["Xue, Yue", "Yue Xue", "YUE XUE"], ("xue", "xue", ("yue",), "y")),
        (["Author 12", "AUTHOR  12"], ("author 12", "author 12", (), "")),
    ],
)
def test_name_formats_parse_to_the_same_parts(spellings, expected):
    assert [parse_name(spelling) for spelling in spellings] == [expected] * len(spellings)


def test_short_name_identifies_the_surname():
    assert parse_name("Example Anna", "Example, A") == parse_name("Example, Anna")


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("Example, Anna B.", "Example, Anna", Match.FIRST_NAME),
        ("Example, Xiao-Ling", "Example, Xiaoling", Match.FIRST_NAME),
        ("Example, Xiao Ling", "Example, Xiaoling", Match.FIRST_NAME),
        ("de Example, Anna", "Example, Anna", Match.FIRST_NAME),
        ("Example, AB", "Example, Anna B.", Match.INITIALS),
        ("Example, XL", "Example, Xiaoling", Match.INITIALS),
        ("Example, A", "Example, Anna B.", Match.INITIAL),
        ("Example, Chris", "Example, Christopher", Match.APPROXIMATE),
        ("Example, Anna", "Example-Sample, Anna", Match.APPROXIMATE),
        ("Example, Anna B.", "Example, Anna C.", Match.CONFLICT),
        ("Example, AB", "Example, AC", Match.CONFLICT),
        ("Example, Daniele", "Example, Daniela", Match.CONFLICT),
        ("Example, Yu", "Example, Yu-Te", Match.CONFLICT),
        ("Example, Xiao Ling", "Example, Xiao Lu", Match.CONFLICT),
        ("Example-Test, Anna", "Example-Sample, Anna", Match.CONFLICT),
    ],
)
def test_name_comparison_is_symmetric_and_finds_the_agreeing_part(one, other, expected):
    one, other = parse_name(one), parse_name(other)
    assert compare_names(one, other) == compare_names(other, one) == expected


@given(st.text("aeBCü .,-'1王", max_size=12))
def test_any_text_parses_to_a_name_that_matches_itself(text):
    assert compare_names(parse_name(text), parse_name(text)) >= Match.INITIAL
