import json
import pickle
import subprocess
import sys

import pytest

from citescope.common.errors import InputError
from citescope.keywords.phrases import implies, parse_phrase
from citescope.keywords.registry import MAX_KEYWORDS
from citescope.keywords.vocabulary import MAX_PROBES, Vocabulary


def test_the_published_list_has_35_keywords(shared_data):
    vocabulary = Vocabulary.build((shared_data / "pattern-recognition-keywords.txt").read_text().splitlines())
    assert len(vocabulary.names) == 35
    assert [(typed, vocabulary.names[keyword]) for typed, keyword in vocabulary.duplicates] == [
        ("K-nearest neighbor", "K-nearest-neighbor"),
        ("K nearest neighbor", "K-nearest-neighbor"),
        ("Hidden Markov model", "Hidden Markov model"),
    ]


def test_keywords_that_match_each_other_are_one_and_alternatives_come_last():
    keywords = [" Neural networks", "C", "neural-network", "C++", "aid", "=AIDS"]
    vocabulary = Vocabulary.build(keywords, alternatives={"other": ["lasso", "NEURAL NETWORK", "Lassos"]})
    assert vocabulary.names == ("Neural networks", "C", "C++", "aid", "=AIDS", "lasso")
    assert vocabulary.reference == (0, 1, 2, 3, 4)
    assert vocabulary.alternatives == {"other": (0, 5)}
    assert pickle.loads(pickle.dumps(vocabulary)) == vocabulary


def test_the_description_changes_with_whatever_changes_a_scan():
    settings = [{}, {"synonyms": {"aids": ["hiv"]}}, {"context": {"aids": ["hiv"]}}, {"exclude": ["hiv"]}]
    vocabularies = [Vocabulary.build([keyword], **item) for keyword in ("aids", "=aids") for item in settings]
    vocabularies.append(vocabularies[0].with_probes(["hiv"]))
    assert len({json.dumps(item.description) for item in vocabularies}) == len(vocabularies)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"keywords": ["lasso", "<i>*</i>"]}, "has no letter or digit"),
        ({"keywords": ["*omics"]}, "can only end a word"),
        ({"exclude": ["behavio*r"]}, "can only end a word"),
        ({"keywords": ["wom?n"]}, "use `query`"),
        ({"keywords": ["motor imagery OR P300"]}, "contains OR, but .* `query"),
        ({"keywords": ["a"], "synonyms": {"a": ["b NEAR/3 c"]}}, "contains NEAR/3"),
        ({"alternatives": {"other": ["TS=lasso"]}}, "contains TS="),
        ({"keywords": ["a"], "query": "b"}, "both `query` and `keywords`"),
        ({"query": " "}, "query is empty"),
        ({"query": "lasso", "synonyms": {"lasso": ["l1"]}}, "does not apply to the terms of a query"),
        ({"exclude": [""]}, "exclude: .* has no letter or digit"),
        ({"keywords": ["Boosting"], "synonyms": {"bosting": ["AdaBoost"]}}, 'Did you mean "Boosting"'),
        ({"keywords": ["Boosting"], "context": {"lasso": ["x"]}}, "Add it to keywords"),
        ({"keywords": ["Boosting"], "context": {"boosting": []}}, "could never match"),
        ({"alternatives": {"other": []}}, '"other" is empty'),
        ({"keywords": ["lasso, " * 40]}, "longer than 200 characters"),
        ({"keywords": [f"k{number}" for number in range(MAX_KEYWORDS + 1)]}, "more than 5,000 keywords"),
    ],
)
def test_invalid_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        Vocabulary.build(**settings)


@pytest.mark.parametrize(
    ("keyword", "near_miss"),
    [
        ("k-nearest neighbor", "k nearest neighbour"),
        ("colour maps", "color maps"),
        ("flow visualization", "flow visualisation"),
        ("behavior modeling", "behaviour modelling"),
        ("haemoglobin", "hemoglobin"),
        ("Kalman filters", "kalman filtering"),
        ("bootstrap", "bootstrapping"),
        ("hierarchical clustering", "hierarchical cluster"),
        ("boosting", "boosted"),
        ("Bayes classifiers", "bayes classification"),
        ("topology", "topological"),
        ("data set", "dataset"),
        ("treemap", "tree map"),
        ("=tumor", "=tumour"),
    ],
)
def test_near_misses(keyword, near_miss):
    assert near_miss in [probe.text for probe in Vocabulary.build([keyword]).probes]
    assert near_miss not in [probe.text for probe in Vocabulary.build([keyword], {keyword: [near_miss]}).probes]


def test_a_long_list_keeps_the_likeliest_near_misses():
    probes = Vocabulary.build([f"longerword{number} color" for number in range(1000)]).probes
    assert len(probes) == MAX_PROBES
    assert "longerword999 colour" in [probe.text for probe in probes]


@pytest.mark.parametrize(
    ("longer", "shorter", "implied"),
    [
        ("Hidden Markov models", "Markov model", True),
        ("Markov model", "Hidden Markov model", False),
        ("neuronal", "neuro*", True),
        ("neuro*", "neuro", False),
        ("C++", "C", True),
        ("C", "C++", False),
        ("=AIDS", "aid", True),
        ("AIDS", "=AIDS", False),
    ],
)
def test_implication(longer, shorter, implied):
    assert implies(parse_phrase(longer), parse_phrase(shorter)) == implied


def test_checking_a_study_needs_no_compiled_library():
    code = "import sys, citescope.keywords.vocabulary; assert not {'numba', 'numpy', 'pyarrow'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
