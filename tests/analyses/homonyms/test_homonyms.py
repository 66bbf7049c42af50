import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from citescope import Study
from citescope.analyses.authors.job import run_authors
from citescope.analyses.homonyms.experiments import compute_published_t_test
from citescope.analyses.homonyms.job import run_homonyms
from citescope.analyses.homonyms.names import compute_name_odds, estimate_namesakes


def build_study(path, output, **settings):
    return Study.from_dict({"source": {"format": "table", "path": str(path)}, "output": str(output), **settings})


def generate_laboratories(count):
    """Each has its own people and subject, but the heads of the first two share a name."""
    rng = np.random.default_rng(1)
    papers = []
    for lab in range(count):
        head = "Author Twice" if lab < 2 else f"Author {lab}"
        for paper in range(8 if lab < 2 else rng.integers(2, 17)):
            members = [f"Author {lab}-{index}" for index in rng.choice(10, 2, replace=False)]
            words = [f"w{lab}x{index}" for index in rng.choice(6, 3, replace=False)]
            papers.append(
                {"id": f"{lab}-{paper}", "title": " ".join(words), "authors": [head, f"Author {lab}-a", *members]}
            )
    return pd.DataFrame(papers)


@pytest.mark.parametrize(("count", "trained"), [(4, False), (120, True)])
def test_a_planted_name_comes_first_with_its_true_split(spark, tmp_path, count, trained):
    generate_laboratories(count).to_parquet(tmp_path / "papers.parquet")
    settings = {"homonyms": {"draws": 2, "suspect_score": 0.8}, "authors": {"tests": "never"}}
    study = build_study(tmp_path / "papers.parquet", tmp_path / "out", **settings)
    results = run_homonyms(spark, study)
    first = results.homonyms.iloc[0]
    assert results.facts("homonyms")["detector"]["trained"] == trained
    assert (first["name"], first.papers, results.homonyms.suspect.sum()) == ("Author Twice", 16, 1)
    assert sorted(map(list, first.split)) == [[f"{lab}-{paper}" for paper in range(8)] for lab in (0, 1)]
    assert results.homonyms.score.is_monotonic_decreasing
    if not trained:
        assert set(run_authors(spark, study).top_collaborators.query("suspect").name) == {"Author Twice"}


def test_papers_of_huge_teams_do_not_make_their_authors_suspect(spark, tmp_path):
    team = ["Author 3", *(f"Member {index}" for index in range(150))]
    huge = pd.DataFrame([{"id": f"huge-{index}", "title": f"other{index}", "authors": team} for index in range(9)])
    pd.concat([generate_laboratories(4), huge]).to_parquet(tmp_path / "papers.parquet")
    results = run_homonyms(spark, build_study(tmp_path / "papers.parquet", tmp_path / "out"))
    review_list, own_count = results.homonyms.set_index("name"), generate_laboratories(4).id.str.startswith("3-").sum()
    assert not review_list.index.str.startswith("Member").any()
    assert review_list.loc["Author 3", ["papers", "parts", "suspect"]].tolist() == [own_count + 9, 1, False]
    assert results.coauthor_similarity.set_index("name").loc["Member 0"].tolist()[1:] == [9, 0, 1]
    assert "leaves out 9 papers" in results.summary()[-1]


def test_name_odds_rise_with_surname_frequency_and_ignore_authors_with_an_id():
    names = [*(f"Common, {initial}" for initial in "ABCDEF"), "Rare, A", "Common, A"]
    namesakes = estimate_namesakes(pa.table({"name": names, "author_id": [None] * 7 + ["A1"]}))
    # 5 and 0 other people have these surnames, and the pseudocount is 0.3.
    assert namesakes[0] / namesakes[6] == pytest.approx(5.3 / 0.3)
    odds = compute_name_odds(namesakes)
    assert odds[0] > 1 > odds[6]
    assert (odds[:7].prod(), odds[7]) == pytest.approx((1, 1))


def test_people_who_share_an_initial_and_a_surname_rank_high(spark, shared_data, tmp_path):
    papers = pd.read_csv(shared_data / "statisticians/papers.csv.gz", dtype={"id": str})
    words = papers.authors.str.lower().str.split(";").explode().str.split()
    short = words.str[0].str[0] + " " + words.str[-1]
    papers.assign(authors=short.groupby(level=0).agg(list)).to_parquet(tmp_path / "papers.parquet")
    settings = {"homonyms": {"draws": 2}, "authors": {"disambiguate": False}}
    actual = run_homonyms(spark, build_study(tmp_path / "papers.parquet", tmp_path / "out", **settings)).homonyms
    given = words.str[0].str.replace("-", "").where(words.str[0].str.len() > 1)
    shared = actual.name.map(given.groupby(short.to_numpy()).nunique()) > 1
    assert roc_auc_score(shared, actual.score) > 0.85
    assert shared[actual.suspect].mean() > 0.8


def test_published_t_test_matches_the_reference_values():
    actual = compute_published_t_test(0.641312, 0.061256, 100)
    assert (actual.t, actual.p) == (pytest.approx(5.490, abs=1e-3), pytest.approx(2.6e-7, rel=0.03))


@pytest.mark.slow
@pytest.mark.parametrize("corpus", ["arxiv-physics", "acl-authors"])
def test_the_default_detector_beats_the_original_by_ten_points(spark, shared_data, tmp_path, corpus):
    results = run_homonyms(spark, build_study(shared_data / corpus / "papers.parquet", tmp_path))
    accuracy = results.facts("homonyms")["accuracy"]
    for protocol in ("matched", "within_topic"):
        actual = accuracy[protocol]
        assert actual["default"]["repeats"] == 20
        assert actual["default"]["mean"] >= actual["original"]["mean"] + 0.1
        assert actual["paper_count"]["mean"] == 0.5
