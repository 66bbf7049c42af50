"""Queries against a naive evaluator, and their ablations against truth tables."""

import json
import random
from collections import Counter
from itertools import product

import numpy as np
import pyarrow as pa
import pytest

from citescope.common.errors import InputError
from citescope.keywords.excerpts import decode_excerpt
from citescope.keywords.expressions import freeze_expression
from citescope.keywords.masks import Tags, mask_expression
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.finder import Finder
from citescope.sources.contract import PAPER_COLUMNS, PaperTable, Style, Text
from tests.keywords import plain_matcher, random_queries
from tests.keywords.test_generated_text import WORDS, draw_text, encode_index, invert_text

QUERY_WORDS = [word for word in WORDS if word.isascii()] + ["сеть"]


def select_papers(query, papers, inverted_abstracts=None, **settings):
    """Return the vocabulary, and a dict for each paper that the finder considered, by row."""
    vocabulary = Vocabulary.build(query=query, **settings)
    finder, years = Finder(vocabulary), np.array([paper.get("year") or -1 for paper in papers])
    names = {name for paper in papers for name in paper} - {"abstract" if inverted_abstracts else None}
    table = pa.Table.from_pylist(papers, pa.schema({name: PAPER_COLUMNS[name] for name in names}))
    hits = None
    if inverted_abstracts:
        hits = finder.find_hits("abstract", Text(pa.array(inverted_abstracts), Style.INVERTED_INDEX), Counter())
    rows, selection = finder.select_papers(PaperTable(table), np.ones(len(papers), bool), years, Counter(), hits)
    return vocabulary, dict(zip(rows.tolist(), pa.table(selection._asdict()).to_pylist(), strict=True))


def list_reference_rows(*arguments, **settings):
    return [row for row, result in select_papers(*arguments, **settings)[1].items() if result["in_reference"]]


@pytest.mark.parametrize("seed", range(60))
def test_random_queries_select_what_the_naive_evaluator_selects(seed):
    rng = random.Random(seed)
    indices = [invert_text(rng, draw_text(rng, WORDS) + " " + draw_text(rng, WORDS)) for _ in range(60)]
    papers = [
        {
            "title": draw_text(rng, WORDS),
            "abstract": plain_matcher.rebuild_text(index),
            "author_keywords": rng.choice([None, [], [draw_text(rng, WORDS)[:25] for _ in range(3)]]),
            "index_keywords": [rng.choice(WORDS), None, rng.choice(WORDS)],
            "year": rng.choice([None, *range(2000, 2011)]),
        }
        for index in indices
    ]
    abstracts = [encode_index(rng, index) for index in indices]
    for depth, platform in product([0, 0, 3], ["wos", "scopus"]):
        query = random_queries.draw_query(rng, QUERY_WORDS, depth)
        text = random_queries.format_query(query, platform)
        expected = [row for row, paper in enumerate(papers) if random_queries.evaluate_query(query, paper)]
        assert list_reference_rows(text, papers, abstracts) == expected, text


@pytest.mark.parametrize(
    ("query", "matching", "others"),
    [
        ("wom?n", ["women", "WOMAN", "womén", "womжn"], ["womn", "womeen", "womens"]),
        ("colo$r", ["color", "colour"], ["colouur", "colors"]),
        ("h$emoglobin*", ["haemoglobins", "hemoglobin"], ["emoglobin"]),
        ("*oxid*", ["antioxidant", "oxid", "2oxide"], ["ox id"]),
        ('"brain * interface"', ["brain-computer interfaces"], ["brain interface"]),
        ('TS="neural network"', ["neural-network"], ["neural networks"]),
        ("TS=network", ["networks"], ["networking"]),
        ('TITLE("neural network")', ["neural networks"], ["network neural"]),
        ("TITLE({neural network})", ["Neural network"], ["neural networks"]),
        ("motor imagery", ["imagery of a motor"], ["motor"]),
        ("a NEAR/2 b", ["a x y b", "b a"], ["a x y z b"]),
        ("a NEAR b", ["a " + "x " * 15 + "b"], ["a " + "x " * 16 + "b"]),
        ("a PRE/0 b", ["a b"], ["b a", "a x b"]),
        ("a NEAR/1 a", ["a x a"], ["a"]),
        ("a NEAR/1 b NEAR/0 c", ["a c b", "c b x a"], ["a b x c"]),
        ("TS=(a SAME b)", ["b. Then a"], ["a"]),
    ],
)
def test_operators_and_wildcards(query, matching, others):
    assert list_reference_rows(query, [{"title": text} for text in matching + others]) == list(range(len(matching)))


def test_phrases_and_proximity_stay_within_one_text():
    papers = [
        {"title": "motor", "abstract": "imagery"},
        {"author_keywords": ["motor", "imagery"]},
        {"author_keywords": ["EEG", "Motor imagery"]},
        {"index_keywords": ["MOTOR IMAGERY"]},
    ]
    assert list_reference_rows('TS=("motor imagery" OR motor NEAR imagery)', papers) == [2, 3]
    assert list_reference_rows('AK="motor imagery"', papers) == [2]
    assert list_reference_rows(None, papers, keywords=["motor imagery"]) == []


def test_types_and_languages_match_each_sources_spelling():
    cells = [("Article; Proceedings Paper", "English"), ("article", "en"), ("Journal", "de"), (None, None)]
    papers = [{"title": "x", "type": type_name, "language": language} for type_name, language in cells]
    assert list_reference_rows("TS=x AND DT=(Article) AND LA=English", papers) == [0, 1]
    assert list_reference_rows("TS=x NOT DT=Proceedings Paper", papers) == [1, 2, 3]
    assert list_reference_rows('TITLE(x) AND LIMIT-TO(DOCTYPE,"cp") OR LANGUAGE(german)', papers) == [0, 2]


@pytest.mark.parametrize(("query", "field"), [("AK=x", "author_keywords"), ("TS=x AND LA=English", "language")])
def test_a_field_that_the_source_lacks_is_refused(query, field):
    with pytest.raises(InputError, match=f"`{field}`"):
        select_papers(query, [{"title": "x"}])


def test_the_excerpt_marks_a_proximity_match():
    _, results = select_papers("brain NEAR/2 interfac*", [{"title": "On a\x02 Brain–computer interface, again"}])
    text, start, end = decode_excerpt(results[0]["excerpts"][0])
    assert (text, text[start:end]) == ("On a Brain–computer interface, again", "Brain–computer interface")


def test_candidates_are_kept_for_the_clauses_that_need_them():
    titles = ["bci eeg", "bci", "eeg", "bci eeg rat", "bci rat", "bci mouse"]
    vocabulary, results = select_papers("bci AND eeg NOT rat", [{"title": text} for text in titles], exclude=["mouse"])
    required_by = {
        titles[row]: [vocabulary.ablations[index].label for index in result["required_by"]]
        for row, result in results.items()
        if result["selected"]
    }
    assert required_by == {"bci eeg": [], "bci": ["eeg"], "eeg": ["bci"], "bci eeg rat": ["NOT rat"]}


def test_the_candidate_limit_admits_the_smallest_ablations():
    vocabulary = Vocabulary.build(query="a AND b AND c", max_candidates=100)
    assert vocabulary.find_skipped_ablations({0: 70, 1: 60, 2: 40}) == {0: 70}


def test_near_misses_respect_the_other_clauses():
    titles = ["boosted trees", "boosted sales", "boosted trees in rats", "boosting and boosted trees"]
    vocabulary, results = select_papers("boosting AND tree NOT rat", [{"title": text} for text in titles])
    near_misses = [[vocabulary.probes[index].text for index in result["near_misses"]] for result in results.values()]
    assert near_misses == [["boosted"], [], [], []]


def compute_truth_table(expression, names):
    """Return the sets of terms, as strings of their one-letter names, that satisfy `expression`."""
    assignments = np.array(list(product([False, True], repeat=len(names))))
    mask = mask_expression(len(assignments), Tags(*np.nonzero(assignments)), expression)
    return {frozenset(np.array(names)[row]) for row in assignments[mask]}


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("a", {"a": ("term", "False")}),
        (
            "(a OR b) AND c NOT (d OR e)",
            {
                "(a OR b)": ("clause", "c and not (d or e)"),
                "a": ("term", "b and c and not (d or e)"),
                "b": ("term", "a and c and not (d or e)"),
                "c": ("clause", "(a or b) and not (d or e)"),
                "NOT (d OR e)": ("clause", "(a or b) and c"),
                "d": ("term", "(a or b) and c and not e"),
                "e": ("term", "(a or b) and c and not d"),
            },
        ),
        (
            "a OR (b OR c)",
            {"a": ("term", "b or c"), "(b OR c)": ("group", "a"), "b": ("term", "a or c"), "c": ("term", "a or b")},
        ),
        ("a NOT b", {"NOT b": ("clause", "a")}),  # Without a, it would select the whole source.
        (
            "a OR (a AND b)",
            {"a": ("term", "a and b"), "(a AND b)": ("group", "a"), "a #2": ("clause", "a or b"), "b": ("clause", "a")},
        ),
    ],
)
def test_each_term_group_and_clause_is_left_out(query, expected):
    vocabulary = Vocabulary.build(query=query)
    names = vocabulary.names
    assert {ablation.label: ablation.kind for ablation in vocabulary.ablations} == {
        label: kind for label, (kind, _) in expected.items()
    }
    reference = compute_truth_table(vocabulary.reference_expression, names)
    for ablation in vocabulary.ablations:
        selected = compute_truth_table(ablation.expression, names)
        assert selected == {
            terms
            for terms in compute_truth_table(("and",), names)
            if eval(expected[ablation.label][1], {name: name in terms for name in names})
        }
        assert selected >= reference if ablation.adds_papers else selected <= reference
        assert freeze_expression(json.loads(json.dumps(ablation.expression))) == ablation.expression


def test_a_keyword_list_and_its_query_have_the_same_tags():
    titles = ["Neural networks", "lasso", "neuronal", "other"]
    papers = [{"title": title} for title in titles]
    _, from_query = select_papers('"neural network" OR lasso OR neuro*', papers)
    _, from_keywords = select_papers(None, papers, keywords=["neural network", "lasso", "neuro*"])
    assert from_query == from_keywords
    assert [result["keywords"] for result in from_query.values()] == [[0], [1], [2]]
