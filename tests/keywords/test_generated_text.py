"""The kernels against the plain matcher, on seeded text that encodes its words in every way that the rule allows."""

import json
import random

import numpy as np
import pyarrow as pa
import pytest

from citescope.keywords.matcher import Matcher
from citescope.keywords.phrases import split_plain_words
from citescope.keywords.vocabulary import Vocabulary
from tests.keywords import plain_matcher
from tests.keywords.lines import split_lines

WORDS = [
    *("net", "nets", "network", "networks", "neural", "neuron", "of", "ga", "gas", "gases", "c", "3d", "2", "co2"),
    *("basis", "base", "bases", "index", "indices", "fly", "flies", "hero", "heroes", "classification", "classifier"),
    *("сеть", "网", "络", "の", "망", "𠀀"),
]
ENCODINGS = {
    "a": ["á", "A", "&aacute;", "a\u0308", "ａ", "𝐚"],
    "e": ["É", "&#101;", "&#xE9;", "&amp;eacute;", "{e}"],
    "o": ["ø", "O", "&Ouml;"],
    "s": ["S", "ſ", "&#154;"],
    "2": ["²", "<sub>2</sub>"],
}
INVISIBLE = ["<i>", "</i>", "<br/>", '<a href="x y">', "<m:b\tc>", "&lt;b&gt;", "&lt;a b&gt;", "{", "}", "\u00ad"]
BREAKS = [" "] * 12 + [
    *'-,./_\\"<>&;+#\n\t\r\0–“',
    "  ",
    "++ ",
    " .",
    "&nbsp;",
    "&amp; ",
    " < ",
    " <b ",
    "😀",
    "\\n",
    " - ",
    " : ",
]


def draw_keyword(rng):
    words = rng.choices(WORDS, k=rng.choice([1, 1, 2, 2, 3]))
    words = [word[: rng.randint(1, 9)] + "*" if rng.random() < 0.1 and word[1:] else word for word in words]
    words = [word + rng.choice(["++", "#"]) if rng.random() < 0.2 and word in ("c", "net") else word for word in words]
    return rng.choice(["", "", "", "", "=", "." * words[0].isascii()]) + " ".join(words)


def draw_text(rng, keywords):
    markup_rate, pieces = rng.choice([0, 0.03, 0.3]), []
    for _ in range(rng.randint(0, 12)):
        for word in rng.choice(keywords).strip("=").split() if rng.random() < 0.15 else [rng.choice(WORDS)]:
            for letter in word.strip("*"):
                pieces.append(rng.choice(ENCODINGS.get(letter, [letter])) if rng.random() < markup_rate else letter)
                pieces.append(rng.choice(INVISIBLE) * (letter != "+" and rng.random() < markup_rate / 2))
            pieces.append(rng.choice(BREAKS))
    return "".join(pieces)[: rng.choice([-1, None])]


def invert_text(rng, text):
    index, position = {}, 0
    for token in text.split(" "):
        position += rng.random() < 0.05
        index.setdefault(token, []).append(position)
        position += 1
    return dict(rng.sample(list(index.items()), len(index)))


def encode_index(rng, index):
    index = {"IndexLength": 9, "InvertedIndex": index} if rng.random() < 0.5 else index
    text = json.dumps(index, ensure_ascii=rng.random() < 0.5, separators=rng.choice([(",", ":"), (", ", ": ")]))
    text = text.replace("<", "\\u003c").replace("/", "\\/") if rng.random() < 0.2 else text
    return json.dumps(text) if rng.random() < 0.2 else text


def assert_same_hits(matcher, keywords, hits, candidates, texts):
    expected = [[plain_matcher.match_keyword(keyword, text) for keyword in keywords] for text in texts]
    for text, expected_row, row in zip(texts, expected, hits.to_pylist(), strict=True):
        terms = {hit["term"] for hit in row}
        assert [term in terms for term in range(len(keywords))] == expected_row, (keywords, text)
    assert not [
        text for text, row, is_candidate in zip(texts, hits, candidates, strict=True) if len(row) and not is_candidate
    ]


@pytest.mark.parametrize("seed", range(40))
def test_kernels_agree_with_the_plain_matcher_and_the_prefilter_loses_nothing(seed):
    rng = random.Random(seed)
    keywords = list(dict.fromkeys(draw_keyword(rng) for _ in range(rng.choice([1, 1, 2, 6]))))
    matcher = Matcher(Vocabulary.build(keywords))
    texts = [draw_text(rng, keywords) for _ in range(100)]
    array = pa.array(texts)
    assert_same_hits(matcher, keywords, matcher.match_text(array), matcher.find_candidates(array), texts)
    assert [split_plain_words(text) for text in texts] == [
        [word for _, word, _ in plain_matcher.split_words(t)] for t in texts
    ]

    lines = split_lines("\n".join(json.dumps({"id": 1, "title": text}) for text in texts).encode())
    assert matcher.find_candidates(lines, json=True)[[len(row) > 0 for row in matcher.match_text(array)]].all()

    indices = [invert_text(rng, text) for text in texts]
    lines = split_lines("\n".join(encode_index(rng, index) for index in indices).encode())
    hits, damaged = matcher.match_inverted(lines)
    assert not damaged.any()
    assert_same_hits(
        matcher,
        keywords,
        hits,
        matcher.find_candidates(lines, json=True),
        list(map(plain_matcher.rebuild_text, indices)),
    )


def test_the_prefilter_finds_a_word_at_every_offset_in_a_block():
    matcher = Matcher(Vocabulary.build(["classifier"]))
    for word, is_candidate in [
        ("Classifiers", True),
        ("cl{a}ssifier", True),
        ("classifiér", True),
        ("xclassifier", False),
    ]:
        texts = pa.array([" " * before + word + " " * after for before in range(130) for after in (0, 70)])
        assert (matcher.find_candidates(texts) == is_candidate).all()


def test_accents_escapes_and_markup_alone_do_not_make_a_candidate():
    index = {"Schrödinger": [0], "<i>neural</i>": [1], "R&amp;D": [2], "{M}": [3], "网络\n": [4], '"p<0.05"': [5]}
    lines = pa.array([json.dumps(index), json.dumps(index, ensure_ascii=False)])
    assert not Matcher(Vocabulary.build(["neural network"])).find_candidates(lines, json=True).any()


def test_arbitrary_bytes_hide_no_earlier_match():
    rng, matcher = np.random.default_rng(1), Matcher(Vocabulary.build(["bone"]))
    alphabet = np.frombuffer(b'\\u"{}[]:,09&#;<>ad \xff\xf0\xe2\xc3\x80\x9f', np.uint8)
    noise = [rng.choice(alphabet, rng.integers(60)).tobytes() for _ in range(3000)]
    texts, indices = (pa.array([start + item for item in noise]) for start in (b"bone ", b'{"bone":[70],"'))
    assert matcher.select(matcher.match_text(texts)).selected.all()
    assert matcher.select(matcher.match_inverted(indices)[0]).selected.all()
    assert matcher.find_candidates(texts).all() and matcher.find_candidates(indices, json=True).all()


@pytest.mark.parametrize(
    ("tokens", "is_candidate"),
    [
        (["mixture", "of", "experts"], True),
        (["mixture-of-experts"], True),
        (["x"] * 62 + ["Mixture,", "-", "", ":", "of", '"', "<i>", "–", "(experts)"], True),
        (["mixture", "<a", "b", "c>", "of", "experts"], True),
        (["mixture", "of", "many", "experts"], False),
        (["experts", "of", "mixture"], False),
    ],
)
def test_the_prefilter_reads_positions(tokens, is_candidate):
    index = {token: [position for position, item in enumerate(tokens) if item == token] for token in tokens}
    lines = pa.array([" " * before + json.dumps(index) for before in range(70)])
    matcher = Matcher(Vocabulary.build(["mixture of expert"]))
    assert (matcher.find_candidates(lines, json=True) == is_candidate).all()
    assert (matcher.select(matcher.match_inverted(lines)[0]).selected == is_candidate).all()
