import random
import re

import httpx
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.keywords.phrases import parse_phrase
from citescope.sources.openalex_api.client import FIELDS
from citescope.sources.openalex_api.queries import UnsearchableError, list_requirements, pack_clauses
from tests.keywords import plain_matcher, random_queries
from tests.sources.openalex_api.search_engine import match_search


def build_searches(keywords=(), source=(), **settings):
    source = {"format": "openalex", "path": "works", **dict(source)}
    study = Study.from_dict({"keywords": list(keywords), "source": source, **settings})
    return [query for requirement in list_requirements(study) for query in pack_clauses(*requirement)]


def test_synonyms_alternatives_plurals_and_inner_signs_are_searched():
    (query,) = build_searches(
        ["random matrix", "Parkinson's disease"], synonyms={"random matrix": ["RMT"]}, alternatives={"b": ["Web 2.0"]}
    )
    expected = {"random matrix", "random matrices", "rmt", "parkinson's disease", "parkinson's diseases", "web 2.0"}
    assert expected <= set(re.findall('"(.*?)"', query.search))
    assert list(query.parameters) == ["search.title_and_abstract"]


def test_prefixes_and_exact_words_go_to_the_unstemmed_search():
    queries = build_searches(["optimi*", "=AIDS", "smart* phone", "co* author*"])
    assert [query.parameters["search.title_and_abstract.exact"] for query in queries] == [
        '(optimi*) OR "aids" OR "aids\'s" OR (author*)',
        '"smart* phone"',
        '"smart* phones"',
        '"smart* phone\'s"',
    ]
    with pytest.raises(InputError, match="3 letters before"):
        build_searches(["ab*"])


def test_context_and_years_narrow_the_search():
    (query,) = build_searches(["tree"], {"since": "2001-06-01", "include_expansion": True}, context={"tree": ["ml"]})
    assert query.parameters == {
        "search.title_and_abstract": '(("tree" OR "trees") AND ("ml"))',
        "filter": "publication_year:2001-9999",
        "corpus": "all",
    }


def test_a_query_keeps_its_and_and_its_years():
    (query,) = build_searches(query="TS=((ml OR ai) AND tree) NOT TS=oak AND PY=2010-2020", source={"since": 2015})
    assert query.parameters == {
        "search.title_and_abstract": '(("ml" OR "ai") AND ("tree" OR "trees"))',
        "filter": "publication_year:2015-2020",
    }


@pytest.mark.parametrize(
    ("keyword", "texts"),
    [
        ("Alzheimer's diseas*", ["Alzheimer's disease", "alzheimer s diseases"]),
        ("Alzheimer s diseas*", ["Alzheimer's disease"]),
        ("web 2.0 tool*", ["Web 2.0 tools", "web-2.0 toolkit"]),
        ("U.S. econom*", ["U.S. economy"]),
        ("node.js framework*", ["Node.js frameworks"]),
        ("o'brien*", ["O'Brien test", "o brien"]),
        ("Schrödinger equat*", ["Schrödinger equation", "Schrodinger equations"]),
        ("mixture of expert", ["mixtures of experts", "mixture of expert's"]),
        ("matrix index", ["matrices indices"]),
        ("steady state visual* evoked potential", ["steady states visually evoked potentials"]),
        ("smart* phone", ["smarter phone's battery"]),
        ("IT", ["IT systems"]),
    ],
)
def test_the_search_finds_what_the_local_rule_matches(keyword, texts):
    queries = build_searches([keyword])
    for text in texts:
        assert plain_matcher.match_keyword(keyword, text)
        assert any(match_search(query.parameters, [text]) for query in queries), text
    assert not any(match_search(query.parameters, ["An unrelated title"]) for query in queries)


def test_random_queries_download_every_paper_that_they_select():
    rng = random.Random(1)
    words = ["matrix", "matrices", "network", "networks", "neural", "neuron", "of", "theory", "theories", "index"]
    papers = [
        {"title": " ".join(rng.choices(words, k=3)), "abstract": " ".join(rng.choices(words, k=4)), "year": year}
        for year in rng.choices(range(2000, 2011), k=40)
    ]
    selected_count = 0
    for _ in range(100):
        query = random_queries.draw_query(rng, words, 2, tuple(random_queries.FIELDS)[:3])
        try:
            searches = build_searches(query=(text := random_queries.format_query(query, rng.choice(["wos", "scopus"]))))
        except UnsearchableError:
            continue
        for paper in papers:
            if random_queries.evaluate_query(query, paper):
                selected_count += 1
                texts = [paper["title"], paper["abstract"]]
                assert any(match_search(search.parameters, texts, paper["year"]) for search in searches), (text, paper)
    assert selected_count > 300


@given(st.lists(st.sampled_from([*'",|()!:~&+\\ ', " And ", " Not ", "abc", "é", "1"]), min_size=1).map("".join))
def test_keywords_stay_text(keyword):
    assume(parse_phrase(keyword))
    for query in build_searches([keyword]):
        operators = re.sub(r'"[a-zé0-9 ,\']+"', "", query.search)
        assert re.fullmatch(r"(?:[()]| AND | OR )*", operators)
        assert not re.search(r"\D,|,\D", query.search)


@pytest.mark.parametrize("restriction", [None, "forest", " OR ".join(f"other{number}" for number in range(900))])
def test_long_lists_are_split_within_the_url_limit(restriction):
    phrases = [f"keyword number{number} 神经" for number in range(300)]
    group = " OR ".join(f'"{phrase}"' for phrase in phrases)
    queries = build_searches(query=f"({group}) AND ({restriction})") if restriction else build_searches(phrases)
    paging = {"select": FIELDS, "per_page": 100, "sort": "publication_date", "cursor": "=" * 100}
    urls = [httpx.URL("http://localhost/works", params=query.parameters | paging) for query in queries]
    assert 7000 < max(len(str(url)) for url in urls) < 8190
    assert all(any(f'"{phrase}"' in query.search for query in queries) for phrase in phrases)
