import itertools
from collections import Counter

import numpy as np
import pandas as pd
import pytest

from citescope import Study
from citescope.analyses.authors import models, pair_counts
from citescope.analyses.authors.job import run_authors
from citescope.analyses.authors.verdicts import decide_verdict
from citescope.common.errors import InputError
from citescope.graph.models.fibres.significance import Tails


def build_study(directory, papers, output="out", keywords=(), **settings):
    pd.DataFrame(papers).to_parquet(directory / "papers.parquet")
    source = {"format": "table", "path": str(directory / "papers.parquet")}
    study = {"source": source, "keywords": list(keywords), "output": str(directory / output), "authors": settings}
    return Study.from_dict(study)


def generate_papers():
    rng = np.random.default_rng(1)
    papers = [
        {
            "id": f"p{paper:02}",
            "title": rng.choice(["alpha", "beta", "alpha beta"]),
            "venue": [None, "Venue <b>1</b>", "Venue 2"][paper % 3],
            "authors": [f"Author {item:02}" for item in rng.choice(40, rng.integers(1, 5), replace=False)],
            "references": sorted({f"p{item:02}" for item in rng.integers(70, size=3) if item != paper}),
        }
        for paper in range(70)
    ]
    papers[5]["authors"] += [f"Member {item}" for item in range(3000 - len(papers[5]["authors"]))]
    return papers


def get_counts(frame, *keys, value="weight"):
    return {tuple(row[:-1]): row[-1] for row in frame[[*keys, value]].itertuples(index=False) if row[-1]}


@pytest.fixture(scope="module")
def small_run(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("authors")
    return directory, run_authors(
        spark, build_study(directory, generate_papers(), keywords=["alpha", "beta"], chains=99)
    )


def test_pair_tables_match_plain_counting_without_the_huge_team(small_run):
    results, papers = small_run[1], {paper["id"]: paper for paper in generate_papers() if len(paper["authors"]) <= 100}
    author_numbers = dict(zip(results.authors["name"], results.authors["author"], strict=True))
    cites, joint = Counter(), Counter()
    for paper in papers.values():
        stratum, team = (
            (paper["title"].replace(" ", " + "), paper["venue"] or ""),
            map(author_numbers.get, paper["authors"]),
        )
        team = list(team)
        joint.update((*stratum, *pair) for pair in itertools.permutations(team, 2))
        cited = [
            author_numbers[name] for item in paper["references"] if item in papers for name in papers[item]["authors"]
        ]
        cites.update((*stratum, a, b) for a in team for b in cited if a != b)
    cells = results.author_contingency.merge(results.author_strata[["stratum", "area", "venue"]].fillna(""))
    assert get_counts(cells, "area", "venue", "author", "other", value="citations") == cites
    assert get_counts(cells, "area", "venue", "author", "other", value="joint_papers") == joint
    assert get_counts(results.author_citations, "citing", "cited") == Counter(key[2:] for key in cites.elements())
    edges = Counter(key[2:] for key in joint.elements() if key[2] < key[3])
    assert get_counts(results.coauthorships, "author_a", "author_b") == edges
    cited_cells = cells[cells.citations > 0]
    chi_square = (
        (cited_cells.citations**2 / cited_cells.expected - cited_cells.citations).groupby(cited_cells.stratum).sum()
    )
    assert chi_square.tolist() == pytest.approx(results.author_strata.chi_square.tolist(), rel=1e-4)


def test_exclusions_by_team_size_are_reported(small_run):
    counts = small_run[1].facts("authors")["counts"]
    assert (counts["papers_over_cap"], counts["pairs_left_out"]) == (1, 3000 * 2999 // 2)
    papers = generate_papers()
    excluded_count = len(papers[5]["references"]) + sum("p05" in paper["references"] for paper in papers)
    assert f"4,498,500 coauthor pairs and {excluded_count} citations" in small_run[1].summary()[-1]
    assert small_run[1].facts("authors")["hyperedges"]["3000"] == 1
    assert "<b>1</b>" not in (small_run[0] / "out" / "report.html").read_text()


def test_results_do_not_depend_on_row_order_or_partitioning(spark, small_run, tmp_path, monkeypatch):
    monkeypatch.setattr(models, "CHAINS_PER_TASK", 7)
    monkeypatch.setattr(pair_counts, "PAIRS_PER_BLOCK", 1000)
    repeated = run_authors(spark, build_study(tmp_path, generate_papers()[::-1], keywords=["alpha", "beta"], chains=99))
    for table in ("author_citations", "author_contingency", "author_walks", "author_models", "top_authors"):
        pd.testing.assert_frame_equal(getattr(repeated, table), getattr(small_run[1], table))


@pytest.mark.slow
def test_large_networks_are_tested_only_on_request(spark, small_run):
    study = build_study(small_run[0], generate_papers(), "limited", test_limit=10)
    results = run_authors(spark, study)
    actual = results.author_models.set_index("model")
    assert actual.rejected.isna().all()
    assert results.author_models.chi_square.tolist()[:1] == small_run[1].author_models.chi_square.tolist()[:1]
    assert actual.status["beta"] == actual.status["p1_dyad"] == "interior"
    assert actual.verdict["p1_dyad"].startswith("Not tested")
    assert "authors.tests=always` the test would take roughly" in actual.verdict["beta"]


@pytest.mark.parametrize("team", [["Author 1"], ["Author 1", "Author 2"], ["Author 1", "Author 2", "Author 3"]])
def test_one_paper_without_citations_gives_empty_rankings(spark, tmp_path, team):
    results = run_authors(spark, build_study(tmp_path, [{"id": "p", "title": "t", "authors": team}], max_team_size=2))
    assert (len(results.authors), len(results.coauthorships), len(results.top_authors)) == (
        len(team),
        len(team) == 2,
        0,
    )


def test_a_source_without_authors_is_rejected(spark, tmp_path):
    with pytest.raises(InputError, match="has an author"):
        run_authors(spark, build_study(tmp_path, [{"id": "p", "title": "t"}]))


def test_a_chain_that_did_not_move_is_inconclusive():
    constant = Tails(3, 3, 1, 1)
    rejected, reason = decide_verdict(constant, constant, False, 0.2)
    assert (rejected, reason[:13]) == (None, "No conclusion")
    assert decide_verdict(constant, constant, False, 9)[1].startswith("Not rejected")


def test_the_tails_of_a_verdict_share_the_significance_level():
    usual, small_run, large = Tails(3, 3, 0.5, 0.5), Tails(1, 3, 1, 0.025), Tails(9, 3, 0.025, 1)
    cases = [
        (large, None),
        (small_run, None),
        (Tails(9, 3, 0.03, 1), None),
        (large, usual),
        (small_run, usual),
        (usual, large),
    ]
    assert [decide_verdict(*case, False, 5)[0] for case in cases] == [True, True, False, True, False, False]
    assert decide_verdict(usual, Tails(9, 3, 0.0125, 1), False, 5)[0]


@pytest.fixture(scope="module")
def statisticians(spark, shared_data, tmp_path_factory):
    settings = {"keywords": [], "authors.coauthor_threshold": 2, "authors.chains": 99, "authors.test_limit": 25_000}
    settings["authors.ignore_case"] = False  # The published counts keep four pairs of spellings apart.
    study = Study.load(shared_data / "statisticians/study.toml", settings, output=tmp_path_factory.mktemp("ji-jin"))
    return run_authors(spark, study)


def test_networks_and_cores_of_ji_and_jins_data(statisticians):
    cores = statisticians.author_cores.set_index("core")
    assert len(statisticians.authors) == 3607
    assert cores.links["coauthor"].tolist()[:2] == [5615, 779]
    assert cores.links["in"].tolist() == [21603, 4547, 1647, 835, 503]
    assert cores.loc["out", ["k", "authors"]].values.tolist() == [[11, 134], [6, 53], [4, 33], [3, 24], [3, 6]]
    assert cores.loc["in", ["k", "authors"]].values.tolist() == [[9, 84], [5, 30], [4, 34], [3, 16], [3, 9]]
    assert cores.loc["coauthor", ["k", "authors"]].values.tolist()[:2] == [[9, 20], [4, 10]]


def test_top_authors_of_ji_and_jins_data(statisticians):
    top = statisticians.top_authors.set_index(["core", "threshold", "rank"])["name"]
    assert top["out"][1].tolist() == ["Jianqing Fan", "Hui Zou", "Ming Yuan", "Peter Buhlmann", "Runze Li"]
    assert statisticians.top_authors.query("core == 'out'").degree.tolist()[:5] == [157, 123, 100, 99, 97]
    # Against the published table, which is the out-core's, the in-core has 19 of the 25 names, 9 at the same rank.
    assert sum(len(set(top["in"][c]) & set(top["out"][c])) for c in range(1, 6)) == 19
    assert (top["in"] == top["out"]).sum() == 9


def test_ignoring_case_keeps_the_published_rankings(spark, shared_data, statisticians, tmp_path):
    settings = {"keywords": [], "authors.tests": "never", "authors.disambiguate": False}
    joined = run_authors(spark, Study.load(shared_data / "statisticians/study.toml", settings, output=tmp_path))
    assert len(joined.authors) == 3603
    for table in ("top_authors", "top_collaborators"):
        actual, published = (getattr(item, table)[["rank", "name", "degree"]] for item in (joined, statisticians))
        pd.testing.assert_frame_equal(actual, published)


def test_top_collaborators_of_ji_and_jins_data(statisticians):
    top = statisticians.top_collaborators.query("rank <= 3")
    actual = {
        size: dict(zip(rows.name.str.split().str[-1], rows.degree, strict=True))
        for size, rows in top.groupby("min_size")
    }
    assert sum(statisticians.facts("authors")["hyperedges"].values()) == 2816
    assert actual[1] == {"Hall": 60, "Carroll": 37, "Fan": 37}
    assert actual[3] == {"Carroll": 29, "Hall": 23, "Fan": 23}
    assert actual[4] == {"Carroll": 13, "Ibrahim": 12, "Zhu": 9}
    assert actual[5] == {"Ibrahim": 5, "Carroll": 5, "Zhu": 4}


def test_triangles_reject_what_chi_square_passes(statisticians):
    models_by_name = statisticians.author_models.query("scope == 'largest_component'").set_index("model")
    beta, dyad = models_by_name.loc["beta"], models_by_name.loc["p1_dyad"]
    assert (beta.authors, beta.links, beta.triangles, beta.rejected) == (236, 296, 57, True)
    assert (beta.chi_square, beta.triangles_mean) == (pytest.approx(23299.5, abs=0.1), pytest.approx(9, abs=1.5))
    assert beta.chi_square_p > 0.95
    assert "Chi-square alone would have passed it" in beta.verdict
    assert (dyad.authors, dyad.triangles, dyad.chi_square) == (2654, 89433, pytest.approx(4729832, abs=1))
    assert (dyad.chi_square_mean, dyad.chi_square_p) == (pytest.approx(4.02e6, rel=0.01), 0.01)
