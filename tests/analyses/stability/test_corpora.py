"""The three real corpora, against figures from an independent implementation."""

import functools
import json
import re
import subprocess
import sys
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from sklearn import metrics

import citescope
from benchmarks import validity

CORPORA = ("vispubdata", "statisticians", "arxiv-physics")
BIN = Path(sys.executable).parent
JOBS = Path(__file__).parents[3] / "jobs"


def read_figures(output):
    """Read the figures of expected.json from the published tables."""
    papers, citations, variants = (pd.read_parquet(f"{output}/{name}") for name in ("papers", "citations", "variants"))
    steps = {
        experiment: [[row.dropped[-1], row.nodes] for row in rows.sort_values("step").itertuples()]
        for experiment, rows in variants[variants.dropped.map(len) > 0].groupby("experiment")
    }
    reference = variants[variants.experiment == "reference"].iloc[0]
    assert papers.in_network.sum() == reference.nodes
    assert json.loads(Path(str(output), "manifest.json").read_text())["components"] == "graphframes"
    return {
        "selected_papers": len(papers),
        "citations_among_selected": len(citations),
        "nodes": reference.nodes,
        "edges": reference.edges,
        "papers_per_keyword": papers.keywords.explode().value_counts().to_dict(),
        "leave_one_out_nodes": dict(steps["leave_one_out"]),
        "best_case": steps["best_case"],
        "worst_case": steps["worst_case"],
    }


@pytest.fixture(scope="module")
def run_corpus(spark, shared_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("corpora")

    @functools.cache
    def run_corpus(corpus, **overrides):
        settings = {"communities.searches": 16, "stability.random_repeats": 2, "stability.extra_seeds": 0} | overrides
        study = citescope.Study.load(shared_data / corpus / "study.toml", settings, directory / corpus)
        return citescope.run_stability(spark, study)

    return run_corpus


@pytest.mark.parametrize("corpus", CORPORA)
def test_python_gives_the_expected_figures(run_corpus, shared_data, corpus):
    assert read_figures(run_corpus(corpus).output) == json.loads((shared_data / corpus / "expected.json").read_text())


@pytest.mark.slow
@pytest.mark.parametrize("corpus", CORPORA)
@pytest.mark.parametrize("command", [[BIN / "citescope", "stability"], [BIN / "spark-submit", JOBS / "stability.py"]])
def test_the_command_line_and_spark_submit_give_them_too(shared_data, tmp_path, corpus, command, submit_environment):
    arguments = [shared_data / corpus / "study.toml", "--output", tmp_path]
    subprocess.run([*command, *arguments], check=True, env=submit_environment)
    assert read_figures(tmp_path) == json.loads((shared_data / corpus / "expected.json").read_text())


def test_scores_and_measures_agree_with_scikit_learn_and_networkx(run_corpus):
    results = run_corpus("vispubdata")
    node = results.papers.set_index("paper_id").node
    citations = nx.DiGraph(zip(node[results.citations.citing], node[results.citations.cited], strict=True))
    partitions = {name: rows.set_index("node").community for name, rows in results.memberships.groupby("variant")}
    for row in results.variants.iloc[1::7].itertuples():
        shared = pd.concat([partitions["baseline"], partitions[row.variant]], axis=1, join="inner").to_numpy().T
        assert row.nmi == pytest.approx(metrics.normalized_mutual_info_score(*shared), abs=1e-9)
        assert row.ami == pytest.approx(metrics.adjusted_mutual_info_score(*shared), abs=1e-9)
        assert row.ari == pytest.approx(metrics.adjusted_rand_score(*shared), abs=1e-9)
        assert row.v_measure == pytest.approx(metrics.v_measure_score(*shared), abs=1e-9)
        directed = citations.subgraph(partitions[row.variant].index)
        graph = nx.Graph(directed)
        assert nx.is_connected(graph)
        assert (row.nodes, row.edges, row.shared) == (len(directed), directed.number_of_edges(), shared.shape[1])
        assert row.mean_degree == pytest.approx(np.mean([degree for _, degree in directed.degree]))
        assert row.clustering == pytest.approx(nx.average_clustering(graph))
        assert row.mean_neighbor_degree == pytest.approx(np.mean(list(nx.average_neighbor_degree(graph).values())))
    check = results.facts("stability")["infomap_check"]
    assert check["infomap"] == pytest.approx(results.variants.codelength[1], abs=1e-9)
    assert partitions["reference"].tolist() == results.reliability.community.tolist()
    assert partitions["baseline"].tolist() == results.reliability.baseline_community.tolist()


def test_community_descriptions_agree_with_pandas(run_corpus):
    results = run_corpus("vispubdata")
    papers = results.reliability.merge(results.papers, on=["node", "paper_id"])
    communities, grouped = results.communities, papers.groupby("community")
    assert communities["size"].tolist() == grouped.size().tolist()
    assert communities.median_year.tolist() == grouped.year.median().tolist()
    top = papers.explode("keywords").groupby(["community", "keywords"]).size().groupby("community").max()
    assert communities.top_keyword_share.tolist() == pytest.approx((top / grouped.size()).tolist())
    assert results.facts("stability")["purity"]["mean"] == pytest.approx((top / grouped.size()).mean())
    most_cited = papers.set_index("paper_id").cited_by[communities.most_cited.str[0]]
    assert most_cited.tolist() == grouped.cited_by.max().tolist()
    variants = results.variants.query("experiment == 'leave_one_out'")
    assert (variants.lost_with_communities + variants.lost_by_thinning + variants.nodes == len(papers)).all()


def test_a_three_paper_network_keeps_its_scores_but_is_not_judged(run_corpus):
    last = run_corpus("vispubdata").variants.set_index("variant").loc["worst_case:17"]
    assert (last.nodes, last.scorable) == (3, False)
    assert 0 <= last.nmi <= 1


def test_neutrino_and_black_hole_remove_a_topic_although_their_nmi_is_high(run_corpus):
    results = run_corpus("arxiv-physics")
    verdicts = results.verdicts.query("level == 'topic'").set_index("keyword")
    for keyword in ("neutrino", "black hole"):
        assert verdicts.loss[keyword] == "removes"
        assert any(keyword in label for label in verdicts.lost_labels[keyword])
        assert results.variants.set_index("variant").nmi[f"without:{keyword}"] > 0.93


def test_a_keyword_that_takes_whole_communities_holds(run_corpus):
    row = run_corpus("arxiv-physics").verdicts.set_index(["keyword", "level"]).loc["gamma-ray burst", "community"]
    assert row.regroup == "holds"


@pytest.mark.slow
@pytest.mark.parametrize(("corpus", "min_decided_share"), validity.CORPORA.items())
def test_seeds_agree_on_the_map_and_on_the_verdicts(
    spark, shared_data, tmp_path, monkeypatch, corpus, min_decided_share
):
    monkeypatch.setattr(validity, "WORKSPACE", tmp_path)
    community, topic, *decided = validity.measure_agreement(corpus, validity.load_network(spark, corpus), 2, {})
    if corpus != "vispubdata":
        assert community.ours >= 0.95
        assert topic.ours >= 0.9
    for row in decided:
        assert row.ours >= min_decided_share
        assert row.note.endswith("; 0 opposite between seeds")


@pytest.mark.slow
def test_the_settings_that_the_report_offers_decide_more_verdicts(run_corpus):
    results = run_corpus("vispubdata")
    decidable = results.verdicts.decidable.dropna().astype(bool)
    assert f"about {decidable.sum()} of the {len(decidable)} undecided" in results.page
    offered = {name: int(value) for name, value in re.findall(r"--set (\w+\.\w+)=(\d+)", results.page)}
    is_decided = run_corpus("vispubdata", **offered).verdicts.regroup[decidable.index] != "undecided"
    assert is_decided[decidable].mean() > 0.5
