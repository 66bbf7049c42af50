import csv
import json
import math
import tomllib
from urllib.parse import parse_qsl, urlsplit

import pytest

from citescope.analyses.suggest import job as suggest
from citescope.analyses.suggest.job import run_suggest
from citescope.analyses.suggest.queries import format_alternative, format_platform_queries
from citescope.common.errors import InputError
from citescope.config.study import Study
from tests.keywords.test_query_matching import list_reference_rows
from tests.sources.openalex_api.search_engine import match_search

# (paper count, title, abstract, whether they cite the first paper)
FIELD = [(10, "Lasso", "", True)]
OTHERS = [
    (40, "Variable selection in the {n}", "", True),
    (10, "On variable selections {n}", "", False),
    (7, "Untitled {n}", "About variable selection.", False),
    (30, "A cohort {n}", "", True),
    (270, "A cohort {n}", "", False),
    (20, "Rat brains {n}", "", True),
    (2, "Rarity {n}", "", True),
]


def build_study(directory, papers, **settings):
    rows = [(title, abstract, "p0" * cites) for count, title, abstract, cites in papers for _ in range(count)]
    with (directory / "papers.csv").open("w", newline="") as file:
        header = ("id", "title", "abstract", "references")
        csv.writer(file).writerows([header, *((f"p{n}", row[0].format(n=n), *row[1:]) for n, row in enumerate(rows))])
    settings = {"keywords": ["lasso"], "source": {"format": "table", "path": "papers.csv"}} | settings
    return Study.from_dict(settings, output=directory / "out", directory=directory)


def test_planted_phrases_are_counted_exactly_even_from_a_sample(spark, tmp_path, monkeypatch):
    monkeypatch.setattr(suggest, "SAMPLED_PAPERS", 50)
    monkeypatch.setattr(suggest, "MAX_PROBED_TITLES", 100)
    study = build_study(tmp_path, FIELD + OTHERS, exclude=["rat"], alternatives={"other": ["variable"]})
    results = run_suggest(spark, study)
    columns = ["rank", "phrase", "adjacent_titles", "unselected_titles", "papers_added"]
    assert [tuple(row.values()) for row in results.table("suggestions").select(columns).to_pylist()] == [
        (1, "variable selection", 40, 50, 57),
        (2, "cohort", 30, 300, None),
    ]
    assert results.summary()[2:4] == [
        'Web of Science: TS=("variable selection" OR "variable selections" OR "cohort" OR "cohorts")',
        'Scopus: TITLE-ABS-KEY("variable selection" OR "cohort")',
    ]
    assert results.summary()[0].startswith("Keywords to consider: “variable selection” (adds 57 papers)")
    assert "Suggested keywords" in (tmp_path / "out" / "report.html").read_text()
    assert run_suggest(spark, study).manifest["spark_jobs"] == 0


@pytest.mark.parametrize(
    "query",
    [
        "TS=(lasso OR ridge) AND TI=(linear NEAR/2 model*) NOT TS=rat",
        "TITLE-ABS-KEY(lasso OR ridge) AND TITLE(linear W/2 model*) AND NOT TITLE-ABS-KEY({rat})",
        "(lasso OR ridge) AND linear NEAR/2 model* NOT rat",
    ],
)
def test_additions_keep_the_restrictions_of_a_query(query):
    study = Study.from_dict({"query": query, "source": {"format": "table", "path": "x.csv", "since": 2010}})
    alternatives = tomllib.loads(format_alternative(study, ["elastic net"]))
    extended = alternatives["suggested"]["query"]
    titles = ["lasso linear model", "elastic nets, linear model", "elastic net", "elastic net linear model in rat"]
    assert list_reference_rows(extended, [{"title": title} for title in titles]) == [0, 1]

    queries = format_platform_queries(study, ["elastic net"])
    papers = [{"title": title, "year": 2010} for title in titles] + [{"title": titles[1], "year": 2009}]
    assert list_reference_rows(queries["Web of Science"][0], papers) == [1, 3]
    assert list_reference_rows(queries["Scopus"][0], papers) == [1, 3]
    (parameters,) = (dict(parse_qsl(urlsplit(url).query)) for url in queries["OpenAlex"])
    is_found = [match_search(parameters, [paper["title"]], paper["year"]) for paper in papers]
    assert is_found == [False, True, False, True, False]


def test_a_phrase_whose_papers_cite_the_same_work_outranks_a_commoner_one(spark, tmp_path):
    # The network is a chain, whose ids do not sort as numbers. Only p7 is about wavelets.
    rows = [(f"p{n}", "Lasso" + " wavelets" * (n == 7), "", f"p{n + 1}") for n in range(30)]
    rows += [(f"w{n}", "A note", "Wavelet;x", "p7") for n in range(10)]
    rows += [(f"s{n}", "A note", "Smoothing", f"p{n}") for n in range(30)]
    rows += [(f"r{n}", "Lasso in the rat", "Wavelet", "p7") for n in range(9)]  # No new term could add these.
    with (tmp_path / "papers.csv").open("w", newline="") as file:
        header = ("id", "title", "author_keywords", "references")
        csv.writer(file).writerows([header, *rows])
    settings = {"query": "lasso NOT rat", "source": {"format": "table", "path": "papers.csv"}}
    results = run_suggest(spark, Study.from_dict(settings, output=tmp_path / "out", directory=tmp_path))
    suggestions = results.suggestions
    assert suggestions[["phrase", "papers_added"]].to_numpy().tolist() == [["wavelet", 10], ["smoothing", 30]]
    # 45 pairs share p7, of 40 links with 11 to p7; all 10 links reach the one network paper with the phrase.
    expected = math.log((45 + 1) / (10**2 / 2 * 11 * 10 / 40**2 + 1) * (10 + 1) / (10 * 11 / 40 + 1))
    assert suggestions.cohesion[0] == pytest.approx(expected)


def test_a_source_with_only_the_selection_cannot_tell(spark, tmp_path):
    results = run_suggest(spark, build_study(tmp_path, FIELD))
    assert "too few unselected papers" in results.summary()[0]
    assert results.suggestions.empty


def test_keywords_are_required(spark, tmp_path):
    with pytest.raises(InputError, match="Add keywords"):
        run_suggest(spark, build_study(tmp_path, FIELD, keywords=[]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corpus", "removed"),
    [("vispubdata", "visual analytics"), ("statisticians", "variable selection"), ("arxiv-physics", "black hole")],
)
def test_a_removed_keyword_comes_back_in_the_top_ten(spark, shared_data, tmp_path, corpus, removed):
    path = shared_data / corpus / "study.toml"
    kept = [keyword for keyword in Study.load(path).keywords if keyword != removed]
    results = run_suggest(spark, Study.load(path, {"keywords": kept}, output=tmp_path))
    best = results.suggestions.head(10)
    (added,) = best.papers_added[best.phrase.isin([removed, removed + "s"])]
    assert len(results.papers) + added == json.loads(path.with_name("expected.json").read_text())["selected_papers"]
