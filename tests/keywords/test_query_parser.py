import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.keywords.query.formatting import format_query
from citescope.keywords.query.grammar import SCOPUS, WEB_OF_SCIENCE
from citescope.keywords.query.parser import parse_query
from tests.keywords import random_queries


@pytest.mark.parametrize(
    ("query", "parenthesized"),
    [
        # The first of each platform are examples from its help pages.
        ("TS=(copper OR lead AND algae)", "TS=(copper OR (lead AND algae))"),
        ("TS=(rainbow trout fish farm)", "TS=(rainbow AND trout AND fish AND farm)"),
        ("TS=(salmon NEAR virus)", "TS=(salmon NEAR/15 virus)"),
        ("TS=(a NOT b AND c or d near/2 e)", "TS=(((a NOT b) AND c) OR (d NEAR/2 e))"),
        ("TI=a OR b AND PY=2010 - 2020", "TI=(a) OR (TI=(b) AND PY=(2010-2020))"),
        ("TS = (“a b”) and DT==(“Article”)", 'TS=("a b") AND DT=(Article)'),
        ("KEY(mouse AND NOT cat OR dog)", "KEY((mouse) AND NOT (cat OR dog))"),
        ("KEY(mouse OR rat AND rodent)", "KEY((mouse OR rat) AND rodent)"),
        ("KEY(cold) AND NOT KEY(flu) AND KEY(virus)", "KEY(cold) AND NOT (KEY(flu) AND KEY(virus))"),
        ("ABS(sensor W/15 robot AND water OR orbit)", "ABS((sensor W/15 robot) AND (water OR orbit))"),
        ("title-abs-key(near infrared)", 'TITLE-ABS-KEY("near" AND infrared)'),
        (
            'TITLE ( a ) AND NOT TITLE ( b ) AND ( LIMIT-TO ( DOCTYPE , "ar" ) OR LIMIT-TO ( DOCTYPE , "re" ) )',
            "(TITLE(a) AND NOT TITLE(b)) AND (DOCTYPE(ar) OR DOCTYPE(re))",
        ),
        (
            "TITLE(a) AND ( EXCLUDE ( PUBYEAR , 2020 ) OR EXCLUDE ( PUBYEAR , 2021 ) )",
            "(TITLE(a) AND NOT PUBYEAR = 2020) AND NOT PUBYEAR IS 2021",
        ),
        ("motor imagery OR P300", "(motor AND imagery) OR P300"),
        ("BCI (EEG OR\nMEG) AND NOT rat", "(BCI AND (EEG OR MEG)) NOT rat"),
        ("a OR b W/3 c", "(a OR b) W/3 c"),
    ],
)
def test_precedence(query, parenthesized):
    assert parse_query(query).tree == parse_query(parenthesized).tree


@pytest.mark.parametrize(
    ("query", "marker", "message"),
    [
        ("TS=(a OR b", "(a OR", r"\( is never closed"),
        ("a OR b) AND c", ") AND", "no matching"),
        ('a OR "b c', '"b c', '" is never closed'),
        ("a AND OR b", "OR b", "Expected a term, but found OR"),
        ("TS=a AND AU=Smith", "AU=", "field AU is not supported"),
        ("TITLE(a) AND AFFIL ( Paris )", "AFFIL", "field AFFIL is not supported"),
        ('TITLE(a) AND LIMIT-TO(SUBJAREA,"COMP")', "LIMIT", "field SUBJAREA is not supported"),
        ("TS=a AND TITLE(b)", "TITLE", "Scopus field"),
        ("stroke[tiab] OR x", "[tiab]", r"\[tiab\] is not supported"),
        ("#1 AND #2", "#1", "numbered sets"),
        ("brain (Topic) and x", "(Topic)", "not supported"),
        ("a adj3 b", "adj3", "not supported"),
        ("TS=(Brown NEAR (spider bite))", "NEAR", "must be a word"),
        ("TI=a NEAR AB=b", "NEAR", "same field"),
        ("a NEAR/1001 b", "NEAR", "limit of 1,000"),
        ("TS=a AND PY=2020-2010", "2020", "ascending"),
        ("a OR *", "*", "no letter or digit"),
    ],
)
def test_an_error_points_at_its_position(query, marker, message):
    with pytest.raises(InputError, match=message) as error:
        parse_query(query)
    first_line, excerpt, caret = str(error.value).splitlines()
    assert first_line.startswith(f"query, column {query.index(marker) + 1}:")
    assert excerpt[caret.index("^") :].startswith(marker)


@pytest.mark.parametrize("query", ["(" * 5000 + "a" + ")" * 5000, "a NEAR " * 2000 + "b", "a OR " * 20_000 + "b"])
def test_an_oversized_query_is_refused(query):
    with pytest.raises(InputError, match="limit"):
        parse_query(query)


@given(st.lists(st.sampled_from([*'()"{}*=,a', "TS=", "PY=", "TITLE(", "EXCLUDE(", "NOT", "OR", "AND", "W/2", "2000"])))
def test_any_token_sequence_is_parsed_or_refused_with_a_position(tokens):
    try:
        parse_query(" ".join(tokens))
    except InputError as error:
        assert "column" in str(error)


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('TS=("a b" OR c AND d)', []),
        ("TS=(motor imagery)", ["`motor imagery` are joined by AND"]),
        ("TITLE(a OR b AND c)", ["OR first"]),
        ("a OR b AND c", ["as in Web of Science"]),
        ("TITLE(a OR b) AND TITLE(c) AND NOT TITLE(d)", []),
    ],
)
def test_an_ambiguous_reading_is_reported(query, expected):
    notes = parse_query(query).notes
    assert len(notes) == len(expected) and all(text in note for text, note in zip(expected, notes, strict=True))


def test_a_query_is_translated_between_the_platforms():
    tree = parse_query('TS=("a b" OR colo$r) AND TI=(x NEAR/2 y) AND PY=2010-2020 AND DT=Review').tree
    assert format_query(tree, SCOPUS, translate=True) == (
        '(TITLE-ABS-KEY("a b" OR "colo*r")) AND TITLE("x" W/2 "y") AND (PUBYEAR > 2009 AND PUBYEAR < 2021) '
        'AND DOCTYPE("re")'
    )
    tree = parse_query("TITLE-ABS(tree PRE/1 x) AND PUBYEAR > 2009").tree
    expected = 'TS=(("tree" OR "trees") NEAR/1 "x") AND PY=(2010-2100)'
    assert format_query(tree, WEB_OF_SCIENCE, translate=True) == expected


@pytest.mark.parametrize("seed", range(30))
def test_a_formatted_scopus_query_parses_to_the_same_query(seed):
    query = random_queries.draw_query(random.Random(seed), ["brain", "interface", "ga"])
    text = format_query(parse_query(random_queries.format_query(query, "scopus")).tree, SCOPUS)
    assert format_query(parse_query(text).tree, SCOPUS) == text


@pytest.mark.parametrize(
    "alternatives", ["other = { query = 'a OR b' }", "other = 'a OR b'", "query = 'a OR b'", "other.query = 'a OR b'"]
)
def test_a_study_file_takes_queries(tmp_path, alternatives):
    (tmp_path / "study.toml").write_text(f"query = '''TI=(c\nNOT \"d's\")'''\n[alternatives]\n{alternatives}")
    study = Study.load(tmp_path / "study.toml")
    assert study.vocabulary.names == ("TI=c", "TI=d's", "a", "b")
    assert list(study.vocabulary.alternative_expressions.values()) == [("or", 2, 3)]
    assert Study.from_dict(study.model_dump()).vocabulary == study.vocabulary
