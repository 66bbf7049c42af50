"""Small corpora whose answer is known by construction."""

import itertools

import numpy as np
import pandas as pd
import pytest

import citescope
from benchmarks.support import simulation

QUICK_SETTINGS = {
    "communities.searches": 8,
    "stability.reruns": 2,
    "stability.random_repeats": 2,
    "stability.seeds": 2,
    "stability.extra_seeds": 0,
}


def run_study(spark, directory, titles, citations, keywords, settings=QUICK_SETTINGS, **fields):
    directory.mkdir(exist_ok=True)
    pd.DataFrame({"id": [f"p{n:04}" for n in range(len(titles))], "title": titles}).to_csv(
        directory / "p.csv", index=False
    )
    pd.DataFrame([(f"p{a:04}", f"p{b:04}") for a, b in citations], columns=["citing", "cited"]).to_csv(
        directory / "c.csv", index=False
    )
    source = {"format": "table", "path": "p.csv", "citations": "c.csv"}
    study = {"keywords": keywords, "source": source, "output": "out", **fields}
    return citescope.run_stability(spark, citescope.Study.from_dict(study, settings, directory=directory))


def plant_field(seed):
    """Return the titles, citations and keywords of `simulation.plant_corpus`."""
    graph, keywords, keyword_of_paper = simulation.plant_corpus(seed)
    pairs = np.column_stack([np.repeat(np.arange(graph.nodes), graph.degrees), graph.indices])
    return [keywords[index] for index in keyword_of_paper], pairs[pairs[:, 0] > pairs[:, 1]], keywords


@pytest.fixture(scope="module")
def planted_results(spark, tmp_path_factory):
    titles, citations, keywords = plant_field(1)
    titles[600:610] = ["hidden base"] * 10
    titles += ["base"] * 3 + ["extra"] * 2
    citations = [*citations, (1203, 700), (1204, 701)]
    alternatives = {"narrow": [word for word in keywords if word != "island"], "wide": [*keywords, "extra"]}
    settings = {"communities.searches": 16, "stability.reruns": 2, "stability.seeds": 3, "stability.extra_seeds": 0}
    directory = tmp_path_factory.mktemp("planted")
    return run_study(
        spark, directory, titles, citations, [*keywords, "hidden base"], settings, alternatives=alternatives
    )


def test_fates_and_dependence_name_the_planted_keywords(planted_results):
    community = planted_results.reliability.set_index("node").community
    fates = planted_results.fates.query("level == 'community'").set_index(["variant", "group"]).fate
    assert fates["without:glue", community[0]] == "split"
    assert fates["without:island", community[200]] == "gone"
    assert fates["without:island", community[700]] == "kept"
    assert planted_results.communities.loc[community[200], ["depends_on", "top_keyword"]].tolist() == ["island"] * 2
    gone_counts = (fates == "gone").groupby("variant").sum()
    verdicts = planted_results.verdicts.query("level == 'community'")
    assert verdicts.groups_lost.tolist() == gone_counts[verdicts.variant].tolist()


def test_summary_gives_the_answer_and_then_the_keywords_in_order_of_effect(planted_results):
    summary = planted_results.summary()
    assert summary[0].startswith(
        "Of the 11 keywords tested, 1 regroups the map when left out, 2 take topics away and 1 rearranges only"
    )
    assert [sentence.partition(",")[0] for sentence in summary[1:4]] == [
        "Without “base”",
        "Without “glue”",
        "Without “island”",
    ]
    assert "3 of the 1,203 selected papers (under 1%) are not on it" in summary[6]
    assert summary[0].endswith("; 1 of 2 alternatives changes the map.")
    assert summary[0] in planted_results.page


def test_a_keyword_that_takes_no_paper_is_not_judged(planted_results):
    verdicts = planted_results.verdicts.query("keyword == 'hidden base'")
    assert set(verdicts.loss) == set(verdicts.regroup) == {"not judged"}
    assert verdicts.effect.isna().all()
    assert "without:hidden base" not in set(planted_results.topic_effects.variant)
    assert "Not judged, since the network is the same without each: “hidden base”." in planted_results.summary()
    others = planted_results.variants.query("experiment == 'leave_one_out' and coverage < 1")
    assert planted_results.facts("stability")["spreads"]["nmi"] == pytest.approx(others.nmi.std())


def test_an_alternative_gets_the_verdicts_of_the_keyword_that_it_lacks(planted_results):
    verdicts = planted_results.verdicts.set_index("variant").drop(columns=["keyword", "kind"])
    assert verdicts.loc["alternative:narrow"].loss.tolist() == ["removes"] * 2
    pd.testing.assert_frame_equal(
        verdicts.loc["alternative:narrow"].reset_index(drop=True), verdicts.loc["without:island"].reset_index(drop=True)
    )


def test_a_source_exported_with_the_keywords_cannot_judge_additions(planted_results):
    verdict = planted_results.verdicts.set_index(["variant", "level"]).loc["alternative:wide", "community"]
    assert (verdict.added, verdict.source_limited, verdict.regroup) == (2, True, "not judged")
    assert any("“wide” cannot be judged on this source" in sentence for sentence in planted_results.summary())
    assert "but not what other terms would add" in planted_results.page.partition("Following Benatti")[2]


def test_dropping_a_restriction_of_a_query_adds_papers(spark, tmp_path):
    titles = ["alpha"] * 60 + ["alpha beta"] * 20 + ["other"] * 100
    citations = [*link_cliques(*np.arange(80).reshape(8, 10)), *((node, node + 10) for node in range(0, 70, 10))]
    results = run_study(spark, tmp_path, titles, citations, [], query="alpha NOT beta")
    verdict = results.verdicts.query("added > 0 and level == 'community'").iloc[0]
    assert verdict[["added", "coverage", "loss", "regroup"]].tolist() == [20, 1, "nothing", "holds"]
    assert verdict.effect == pytest.approx(0, abs=1e-9)
    assert pd.isna(verdict.random_effect)
    assert "match the query alpha NOT beta" in results.page


def link_cliques(*groups):
    return [pair for group in groups for pair in itertools.combinations(group, 2)]


def test_variants_with_one_paper_or_none_get_a_row_with_null_scores(spark, tmp_path):
    titles = ["alpha"] * 4 + ["beta", "beta"]
    variants = run_study(spark, tmp_path / "a", titles, [*link_cliques(range(4)), (4, 0)], ["alpha", "beta"]).variants
    row = variants.set_index("variant").loc["without:alpha"]
    assert (row.nodes, row.edges, row.communities) == (1, 0, 1)
    assert row[["nmi", "ami", "ari", "v_measure"]].isna().all()

    results = run_study(spark, tmp_path / "b", titles, link_cliques(range(4)), ["alpha"])
    assert results.variants.set_index("variant").nodes["without:alpha"] == 0
    assert "cannot be judged" in results.summary()[0]


def test_an_alternative_list_adds_papers_and_leaves_the_reference_as_it_was(spark, tmp_path):
    titles = ["gamma"] * 10 + ["alpha"] * 40 + ["beta"] * 30
    citations = [*link_cliques(*np.arange(80).reshape(8, 10)), *((n, n + 10) for n in range(70))]
    expected = run_study(spark, tmp_path / "a", titles, citations, ["alpha", "beta"])
    results = run_study(
        spark, tmp_path / "b", titles, citations, ["alpha", "beta"], alternatives={"mine": ["alpha", "gamma"]}
    )
    row = results.variants.set_index("variant").loc["alternative:mine"]
    assert (row.nodes, row.shared, list(row.dropped), row.nmi) == (50, 40, ["beta"], 1)
    assert results.papers.in_network.tolist() == [False] * 10 + [True] * 70
    assert results.papers.cited_by[10:].tolist() == expected.papers.cited_by.tolist()
    pd.testing.assert_frame_equal(
        results.variants.query("experiment != 'alternative'").reset_index(drop=True), expected.variants
    )


def test_a_star_is_one_community_and_falls_apart_without_its_hub(spark, tmp_path):
    titles = ["review", *["alpha", "beta"] * 1000]
    results = run_study(spark, tmp_path, titles, [(0, leaf) for leaf in range(1, 2001)], ["review", "alpha", "beta"])
    variants = results.variants.set_index("variant")
    assert variants.codelength["reference"] == pytest.approx(1 + np.log2(2000) / 2)
    assert variants.loc["reference", ["communities", "topics", "clustering"]].tolist() == [1, 1, 0]
    assert variants.nodes[["without:review", "without:alpha"]].tolist() == [1, 1001]
    assert results.verdicts.query("keyword == 'review'").regroup.tolist() == ["too small"] * 2


def test_summary_names_a_keyword_that_takes_most_of_every_community(spark, tmp_path):
    titles = (["rare"] * 3 + ["common"] * 17) * 20
    citations = [*link_cliques(*np.arange(400).reshape(20, 20)), *((n, n + 20) for n in range(0, 380, 10))]
    results = run_study(spark, tmp_path, titles, citations, ["rare", "common"])
    assert "topics away" in results.summary()[0]
    assert any(sentence.startswith("Without “common”, 85% of the papers go") for sentence in results.summary()[1:3])


def test_a_paper_outside_the_corpus_joins_nothing_and_no_citations_is_an_error(spark, tmp_path):
    results = run_study(spark, tmp_path, ["alpha"] * 4, [(0, 1), (2, 99), (3, 99)], ["alpha"])
    assert results.papers.component.tolist() == [0, 0, 2, 3]
    assert results.manifest["counts"]["dangling_citations"] == 2
    before = {file: file.read_bytes() for file in (tmp_path / "out").glob("[a-z]*/*")}
    with pytest.raises(citescope.InputError, match="no citations"):
        run_study(spark, tmp_path, ["alpha"] * 4, [(2, 99)], ["alpha"])
    assert {file: file.read_bytes() for file in before} == before
