import json
import tomllib

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from citescope.keywords.excerpts import decode_excerpt
from citescope.keywords.matcher import Matcher, merge_hits
from citescope.keywords.phrases import fold_character
from citescope.keywords.vocabulary import Vocabulary
from tests.keywords.lines import split_lines


def match_keywords(keywords, texts, inverted=False, **settings):
    matcher = Matcher(Vocabulary.build(keywords, **settings))
    texts = pa.array(texts)
    hits = matcher.match_inverted(texts)[0] if inverted else matcher.match_text(texts)
    lists = matcher.select(hits).keywords.to_pylist()
    assert matcher.find_candidates(texts, json=inverted)[[bool(item) for item in lists]].all()
    return [[matcher.vocabulary.names[index] for index in item] for item in lists]


@pytest.mark.parametrize(
    ("keyword", "matching", "others"),
    [
        ("bone", ["bones", "Bone,", "jaw-bone"], ["backbone", "boned", "bon"]),
        ("E. coli growth", ["<i>E. coli</i> growth", "&lt;i&gt;E.coli&lt;/i&gt; growth"], ["E. coli cell growth"]),
        ("CO2", ["CO<sub>2</sub>", "CO₂", 'CO<mml:mn class="a b">2</mml:mn>'], ["CO 2"]),
        ("R&D", ["R&amp;D", "R&amp;amp;D", "R&#38;D", "R & D"], ["RD"]),
        ("Markov", ["{M}arkov", "ＭＡＲＫＯＶ", "Mar\u00adkov", "p < 1 Markov q > 2"], ["Markovian"]),
        ("sub", ["sub"], ["CO<sub>2</sub>"]),
        ("amp", ["amp"], ["R&amp;D"]),
        ("naïve", ["NAIVE", "na&iuml;ve", "nai\u0308ve", "na&#xEF;ve"], ["na ve"]),
        ("Strasse", ["Straße"], []),
        ("Lukasiewicz", ["Łukasiewicz"], []),
        ("Java", ["Java™"], []),
        ("сеть", ["СЕТЬ"], ["сетью"]),
        ("काम", ["काम"], ["कम", "कामना"]),
        ("analysis", ["analyses"], ["analyse", "analysiss"]),
        ("matrices", ["matrix", "matrice"], ["matrixes"]),
        ("vertex", ["vertices", "vertexes"], []),
        ("galaxies", ["galaxy"], ["galaxys"]),
        ("class", ["classes"], ["clas", "classs"]),
        ("GA", ["ga"], ["gas"]),
        ("=AIDS", ["aids"], ["aid"]),
        ("neuro* network", ["neuro networks", "neuronal network"], ["neural network", "neuro net"]),
        ("C++", ["c++,", "C++11", "C{++}"], ["C", "C#", "C+", "C+++", "ObjC++"]),
        ("CD4+ T cell", ["CD4+ T cells", "CD4<sup>+</sup>T-cell"], ["CD4 T cell"]),
        (".NET", ["ASP.NET", "in .NET"], ["net", "done. Net"]),
        ("2+1", ["(2+1)-dimensional"], ["2 1"]),
        ("神经网络", ["深度神经网络模型", "BP神经网络"], ["神经的网络"]),
        ("신경망", ["인공신경망을"], ["신경마"]),
    ],
)
def test_matching_rule(keyword, matching, others):
    assert match_keywords([keyword], matching + others) == [[keyword]] * len(matching) + [[]] * len(others)


def test_a_phrase_does_not_run_from_the_title_into_the_abstract():
    matcher = Matcher(Vocabulary.build(["neural network"]))
    hits = merge_hits(matcher.match_text(pa.array(["Neural"])), matcher.match_text(pa.array(["network"])))
    assert not matcher.select(hits).selected[0]


@pytest.mark.parametrize(
    ("index", "matches"),
    [
        ({"network": [0, 3], "of": [1], "citation": [2]}, True),
        ({"citation": [0], "network": [2]}, False),
        ({"The": [0], "the": [1], "a.b": [2], "$n$": [3], "citation": [4], "": [5], "network": [6]}, True),
        ({"x>tation": [1], "network": [2], "ci<a": [0]}, True),
        ({"IndexLength": [0], "InvertedIndex": [1], '"cit\u00e1tion\r\n': [2], "network\\": [3]}, True),
    ],
)
def test_every_shape_of_an_inverted_abstract(index, matches):
    shapes = [
        json.dumps(index),
        json.dumps(index, ensure_ascii=False, indent=1) + ', "next": {"field": 1}}',
        json.dumps({"IndexLength": 7, "InvertedIndex": index}, separators=(",", ":")) + "\r",
        json.dumps(json.dumps(index)),
    ]
    assert match_keywords(["citation network"], shapes, inverted=True) == [["citation network"] * matches] * len(shapes)


def test_damaged_abstracts_are_reported_and_read_up_to_the_error():
    intact = [None, "", "null", "{}", '{"IndexLength":0,"InvertedIndex":null}']
    damaged = [
        '{"bone":[0],"cut":[1',
        '{"far":[' + "9" * 30 + '],"bone":[0]}',
        '{"bone":[0],"a":[-1]}',
        json.dumps({"bone": [0], "x" * 5000: list(range(1, 5000))}),
    ]
    matcher = Matcher(Vocabulary.build(["bone"]))
    hits, flags = matcher.match_inverted(pa.array(intact + damaged))
    assert flags.tolist() == matcher.select(hits).selected.tolist() == [False] * len(intact) + [True] * len(damaged)


def test_synonyms_context_and_exclude_span_title_and_abstract():
    vocabulary = Vocabulary.build(
        ["support vector machine", "boosting"],
        synonyms={"support vector machines": ["SVM"], "boosting": ["AdaBoost"]},
        context={"boosting": ["classifier", "learning"]},
        exclude=["rat brain"],
        alternatives={"other": ["deep learning", "Boosting"]},
    )
    matcher = Matcher(vocabulary)
    titles = ["SVMs", "Boosting sales", "AdaBoost", "SVM", "Deep learning", "Rat brains", None]
    abstracts = ["support vector machine", "", "of classifiers", "in the rat brain", "", "", None]
    selection = matcher.select(merge_hits(*(matcher.match_text(pa.array(item)) for item in (titles, abstracts))))
    assert selection.keywords.to_pylist() == [[0], [], [1], [], [2], [], []]
    assert np.flatnonzero(selection.selected).tolist() == [0, 2, 4]
    assert np.flatnonzero(selection.excluded).tolist() == [3]
    lines = pa.array(["of classifiers", "the rat brain", "boosting", "nothing"])
    assert matcher.find_candidates(lines).tolist() == [True, True, True, False]


@pytest.mark.parametrize(("exclude", "selected"), [([], [True] * 3), (["rat"], [True, False, True])])
def test_no_keywords_select_everything(exclude, selected):
    matcher, texts = Matcher(Vocabulary.build(exclude=exclude)), pa.array(["a", "rats", None])
    assert matcher.select(matcher.match_text(texts)).selected.tolist() == selected


def test_near_misses_count_only_papers_that_they_would_add():
    keywords = ["nearest neighbor", "scatterplot", "Kalman filter", "time series"]
    vocabulary = Vocabulary.build(keywords, context={"time series": ["forecast"]}, exclude=["rat"])
    matcher = Matcher(vocabulary)
    texts = {
        "nearest neighbours": ["nearest neighbour"],
        "Scatter-plots and Kalman filtering": ["kalman filtering", "scatter plot"],
        "timeseries forecasts": ["timeseries"],
        "timeseries": [],
        "scatter plot of a Kalman filter": [],
        "scatter plot of a rat": [],
    }
    lists = matcher.select(matcher.match_text(pa.array(list(texts)))).near_misses.to_pylist()
    assert [[vocabulary.probes[index].text for index in item] for item in lists] == list(texts.values())


def test_the_excerpt_does_not_depend_on_the_order_of_hits():
    matcher = Matcher(Vocabulary.build(["bone"]))
    title = matcher.match_text(pa.array(["The bone"]))
    abstract = matcher.match_text(pa.array(["A b c d e f <b>Bönes</b>, g h i j k l"]))
    for hits in (merge_hits(title, abstract), merge_hits(abstract, title, abstract)):
        assert matcher.select(hits).excerpts.to_pylist() == [[b"The \x02bone\x03"]]
    assert decode_excerpt(matcher.select(abstract).excerpts[0][0].as_py()) == ("b c d e f Bönes, g h i j k", 10, 15)


def test_every_container_gives_the_same_hits():
    matcher, texts = Matcher(Vocabulary.build(["bone"])), ["bone", "", "x", "a bone"]
    expected = matcher.match_text(pa.array(texts))
    for container in (
        pa.array(["bone", *texts], pa.large_string())[1:],
        pa.chunked_array([texts[:1], texts[1:]], pa.binary()),
        split_lines(bytearray("\n".join(texts).encode())),
        split_lines(("\n".join(texts) + "\n").encode()),
    ):
        assert matcher.match_text(container) == expected
    for empty in (pa.array([], pa.string()), pa.chunked_array([], pa.string()), split_lines(b"")):
        assert len(matcher.find_candidates(empty)) == len(matcher.select(matcher.match_text(empty)).selected) == 0


def test_many_hits_in_one_row():
    keywords = [f"word{number}x" for number in range(700)]
    assert match_keywords(keywords, [" ".join(keywords), "", "word7x"]) == [keywords, [], ["word7x"]]


def test_no_character_folds_to_more_words_than_it_has_bytes():
    letters = (chr(code) for code in range(0x20000) if chr(code).isalnum())
    assert all(len(fold_character(letter).split()) <= len(letter.encode()) for letter in letters)


@pytest.mark.parametrize("corpus", ["vispubdata", "statisticians", "arxiv-physics"])
def test_papers_per_keyword_in_real_corpora(shared_data, corpus):
    study = tomllib.loads((shared_data / corpus / "study.toml").read_text())
    expected = json.loads((shared_data / corpus / "expected.json").read_text())
    path, renamed = shared_data / corpus / study["source"]["path"], study["source"].get("columns", {})
    papers = pd.read_parquet(path) if path.suffix == ".parquet" else pd.read_csv(path, dtype=str)
    columns = [renamed.get(name, name) for name in ("title", "abstract")]
    texts = [pa.array(papers[column], pa.string()) for column in columns if column in papers]
    matcher = Matcher(Vocabulary.build(study["keywords"]))
    selection = matcher.select(merge_hits(*map(matcher.match_text, texts)))
    counts = np.bincount(selection.keywords.flatten())
    assert dict(zip(study["keywords"], counts.tolist(), strict=True)) == expected["papers_per_keyword"]
    assert selection.selected.sum() == expected["selected_papers"]
    assert np.any([matcher.find_candidates(item) for item in texts], axis=0)[selection.selected].all()
