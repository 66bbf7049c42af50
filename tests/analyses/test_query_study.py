"""Queries from the study file to the published tables, through Spark."""

import csv
import random
import shutil
import tarfile
from collections import Counter

import networkx as nx
import pandas as pd
import pytest

from citescope import Study, run_network, run_stability
from citescope.keywords.masks import Tags, mask_expression
from citescope.network.scan import select_papers
from citescope.sources import open_source
from citescope.storage.files import Location
from citescope.synth import write_snapshot
from tests.keywords import random_queries

SNAPSHOT_PAPERS = 150


@pytest.fixture(scope="module")
def random_searches(tmp_path_factory):
    """Seeded queries over the words of a synthetic corpus, each with the rows that the naive evaluator selects."""
    directory = tmp_path_factory.mktemp("corpus")
    write_snapshot(directory, SNAPSHOT_PAPERS, "csv")
    table = pd.read_csv(Study.load(directory / "study.toml").source.path, dtype={"id": str})
    papers = table.astype(object).where(table.notna(), None).to_dict("records")
    word_counts = Counter(word for paper in papers for word in random_queries.split_cached(paper["title"]).split())
    words, rng, searches = [word for word, _ in word_counts.most_common(60) if len(word) > 4], random.Random(1), {}
    while len(searches) < 12:
        query = random_queries.draw_query(rng, words, 2, tuple(random_queries.FIELDS)[:3], (1995, 2020))
        expected = {paper["id"] for paper in papers if random_queries.evaluate_query(query, paper)}
        if 0 < len(expected) < len(papers) / 2:
            searches[random_queries.format_query(query, rng.choice(["wos", "scopus"]))] = expected
    return searches


@pytest.mark.parametrize("layout", ["mag", "openalex", "openalex-parquet", "csv"])
def test_random_queries_select_what_the_naive_evaluator_selects(cluster, tmp_path, random_searches, layout):
    write_snapshot(tmp_path, SNAPSHOT_PAPERS, layout)
    alternatives = {str(index): {"query": query} for index, query in enumerate(random_searches)}
    settings = {"keywords": [], "query": next(iter(random_searches)), "alternatives": alternatives}
    study = Study.load(tmp_path / "study.toml", settings)
    vocabulary = study.vocabulary
    papers = select_papers(cluster, open_source(study.source), vocabulary, Location(str(tmp_path / "scratch"))).papers
    pairs = papers.select(["keywords"]).to_pandas().keywords.explode().dropna()
    tags = Tags(pairs.index.to_numpy(), pairs.map(vocabulary.names.index).to_numpy())
    expressions = vocabulary.alternative_expressions.values()
    for (query, expected), expression in zip(random_searches.items(), expressions, strict=True):
        ids = papers["paper_id"].filter(mask_expression(len(papers), tags, expression)).to_pylist()
        # The layouts differ in the leading digits of their ids.
        assert {paper_id[-6:] for paper_id in ids} == {paper_id[-6:] for paper_id in expected}, query


# (paper count, title, year). The first 100 are the reference.
GROUPS = [
    (50, "BCI with EEG", 2015),
    (50, "Neuroprosthesis with EEG", 2015),
    (20, "BCI with EEG in the rat", 2015),
    (15, "BCI with EEG", 1999),
    (10, "BCI with MEG", 2015),
    (60, "Sleep EEG", 2015),
    (5, "Neuroprostheses with EEG", 2015),
]


@pytest.fixture(scope="module")
def results(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("query")
    rows = [(title, year) for count, title, year in GROUPS for _ in range(count)]
    graph = nx.random_partition_graph([count for count, *_ in GROUPS], 0.4, 0.02, seed=1)
    with (directory / "papers.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [("id", "title", "year", "references")]
            + [
                (node, *row, ";".join(str(other) for other in graph[node] if other < node))
                for node, row in enumerate(rows)
            ]
        )
    settings = {
        "query": 'TS=((bci OR "neuroprosthesis") eeg) NOT TI=rat AND PY=2010-2020',
        "max_candidates": 50,
        "source": {"format": "table", "path": "papers.csv"},
        "communities": {"searches": 4},
        "stability": {"seeds": 2, "reruns": 2, "random_repeats": 2, "extra_seeds": 0},
    }
    return run_stability(spark, Study.from_dict(settings, output=directory / "out", directory=directory))


def test_candidates_are_not_published_as_papers(results):
    assert sorted(map(int, results.papers.paper_id)) == list(range(100))
    assert sorted(map(int, results.candidate_papers.paper_id)) == list(range(100, 145))


def test_each_term_and_clause_within_the_limit_is_a_variant(results):
    sizes = results.variants.set_index("variant").nodes
    assert sizes[sizes.index.str.startswith("without:")].to_dict() == {
        "without:bci": 50,
        "without:neuroprosthesis": 50,
        "without:eeg": 110,
        "without:NOT TI=rat": 120,
        "without:PY=2010-2020": 115,
    }
    assert set(results.verdicts.keyword) == {"bci", "neuroprosthesis", "eeg", "NOT TI=rat", "PY=2010-2020"}
    skipped = results.query_ablations.dropna(subset="candidates")
    assert skipped[["removed", "candidates"]].to_numpy().tolist() == [["(bci OR neuroprosthesis)", 65]]


def test_the_audit_counts_what_each_term_decides(results):
    assert results.keyword_audit[["keyword", "role", "papers", "exclusive_papers"]].to_numpy().tolist() == [
        ["bci", "term", 50, 50],
        ["neuroprosthesis", "term", 50, 50],
        ["eeg", "term", 100, 100],
        ["TI=rat", "negated", 20, 20],
        ["PY=2010-2020", "filter", 100, 100],
    ]
    assert results.near_misses.to_numpy().tolist() == [["neuroprosthesis", '"neuroprostheses"', "plural", 5]]


def test_the_summary_names_the_reading_and_the_untested_clause(results):
    summary = " ".join(results.summary("stability"))
    assert "are joined by AND" in summary
    assert "exceed max_candidates (50): “(bci OR neuroprosthesis)” (65)" in summary


@pytest.mark.slow
def test_a_topic_search_of_an_export_includes_its_keywords(spark, shared_data, tmp_path):
    with tarfile.open(shared_data / "bci-wos/exports.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copy(shared_data / "bci-wos/study.toml", tmp_path)
    papers = read_tagged_records(tmp_path / "exports")
    rng, words = random.Random(2), ["brain", "machine", "interface", "motor", "imagery", "eeg", "decoding", "robot"]
    queries = [("text", ("TS", "TITLE-ABS-KEY"), ("phrase", ["brain", "machine", "interfac*"], True))]
    queries += [random_queries.draw_query(rng, words, 1, years=(2015, 2025)) for _ in range(3)]
    for query in queries:
        text = random_queries.format_query(query, "wos")
        settings = {"keywords": [], "synonyms": {}, "context": {}, "exclude": [], "query": text}
        results = run_network(spark, Study.load(tmp_path / "study.toml", settings, tmp_path / "out"))
        print(text, len(results.papers))
        expected = {key for key, paper in papers.items() if random_queries.evaluate_query(query, paper)}
        assert set(results.papers.paper_id) == expected, text


def read_tagged_records(directory):
    """Read Web of Science exports without the product's parser."""
    papers = {}
    for file in sorted(path for path in directory.rglob("*") if path.is_file()):
        for record in file.read_text("utf-8-sig").replace("\n   ", " ").split("\nER\n")[:-1]:
            fields = {line[:2]: line[3:] for line in record.splitlines()}
            papers[fields["UT"]] = {
                "title": fields.get("TI"),
                "abstract": fields.get("AB"),
                "author_keywords": fields.get("DE", "").split(";"),
                "index_keywords": fields.get("ID", "").split(";"),
                "year": int(fields["PY"]) if "PY" in fields else None,
            }
    return papers
