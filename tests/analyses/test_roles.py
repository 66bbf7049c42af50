import networkx as nx
import numpy as np
import pandas as pd
import pytest

import citescope
from citescope import InputError, Study, run_roles
from citescope.common.formatting import clean_title
from citescope.graph.adjacency import undirected
from citescope.graph.roles import community_scores
from citescope.report.blocks import CommunityPapers, Table
from citescope.report.sections.roles import build
from tests.report.awkward_study import KEYWORDS, make_study


@pytest.fixture(scope="module")
def club(tmp_path_factory):
    """The karate club twice: as citations among papers 1 to 34, and as coauthors with a paper per unit of weight."""
    graph = nx.relabel_nodes(nx.karate_club_graph(), lambda node: str(node + 1))
    rows = [(node, [], [other for other in graph[node] if other < node]) for node in graph]
    for u, v, weight in graph.edges(data="weight"):
        rows += [(f"{u}-{v}-{number}", [f"Member {u}", f"Member {v}"], []) for number in range(weight)]
    directory = tmp_path_factory.mktemp("roles")
    pd.DataFrame(rows, columns=["id", "authors", "references"]).to_parquet(directory / "papers.parquet")
    return directory


def run_with_settings(spark, directory, **settings):
    source = {"format": "table", "path": "papers.parquet"}
    return run_roles(
        spark, Study.from_dict({"source": source, "output": "out", "roles": settings}, directory=directory)
    )


def test_small_network_uses_spectral_method(spark, club):
    results = run_with_settings(spark, club)
    roles = results.roles.set_index("paper_id")
    assert len(roles) == 34
    assert roles.core_score[["34", "1"]].tolist() == pytest.approx([0.1384, 0.1380], abs=5e-5)
    assert roles.w_score["3"] == pytest.approx(0.01498, abs=5e-6)
    assert roles.delta_h["1"] == pytest.approx(-0.4592, abs=5e-5)
    top = results.top_roles.groupby("role").paper_id.agg(list)
    assert (top["core"][:2], top["bridge"]) == (["34", "1"], ["14", "3"])
    assert results.top_roles.role_kept.isna().all()


def test_weighted_coauthors(spark, club):
    roles = run_with_settings(spark, club, network="coauthorship", weighted=True, communities=2).roles.set_index("name")
    scores = roles.core_score[["Member 34", "Member 33", "Member 1"]]
    assert scores.tolist() == pytest.approx([0.1234, 0.1105, 0.1035], abs=5e-5)
    assert roles.paper_id.isna().all()


def test_community_method_scores_detected_communities(spark, club):
    roles = run_with_settings(spark, club, method="community").roles
    roles = roles.set_index(roles.paper_id.astype(int) - 1).sort_index()
    matrix = nx.to_numpy_array(nx.karate_club_graph(), weight=None)
    shares = matrix @ pd.get_dummies(roles.community).to_numpy() / matrix.sum(axis=1, keepdims=True)
    assert roles.bridge_score.tolist() == pytest.approx(1 - np.square(shares).sum(axis=1))
    assert roles.groupby("community").core_score.mean().tolist() == pytest.approx([1] * roles.community.nunique())
    assert {0, 33} <= set(roles.groupby("community").core_score.idxmax())


def test_pendant_paths_select_community_method(spark, tmp_path):
    graph = nx.karate_club_graph()
    for start, length in ((2, 5), (8, 6), (13, 7), (31, 8)):
        nx.add_path(graph, [start, *range(len(graph), len(graph) + length)])
    rows = [(str(node), [str(other) for other in graph[node] if other < node]) for node in graph]
    pd.DataFrame(rows, columns=["id", "references"]).to_parquet(tmp_path / "papers.parquet")
    default = run_with_settings(spark, tmp_path)
    assert default.facts("roles")["method"] == "community"
    assert default.roles.set_index("paper_id").role[["0", "33"]].tolist() == ["core", "core"]
    spectral_facts = run_with_settings(spark, tmp_path, method="spectral").facts("roles")
    assert spectral_facts["bridges"] > spectral_facts["cores"] and "do not rely" in spectral_facts["notes"][0]


def test_tied_eigenvalues_select_community_method(spark, tmp_path):
    rows = [(str(node), [str(other) for other in range(node)]) for node in range(8)]
    pd.DataFrame(rows, columns=["id", "references"]).to_parquet(tmp_path / "papers.parquet")
    assert run_with_settings(spark, tmp_path).roles.core_score.tolist() == pytest.approx([1] * 8)


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"communities": 34}, "from 2 to 33"), ({"method": "community", "communities": 2}, "Remove")],
)
def test_invalid_settings_raise_input_error(spark, club, settings, message):
    with pytest.raises(InputError, match=message):
        run_with_settings(spark, club, **settings)


def test_variant_equal_to_reference_is_not_counted(spark, tmp_path):
    study = make_study(tmp_path, alternatives={}, stability={"reruns": 2, "random_repeats": 2, "extra_seeds": 0})
    citescope.run_stability(spark, study)
    results = run_roles(spark, study)
    memberships = results.memberships
    variant_counts = memberships[
        memberships.variant.isin([f"without:{keyword}" for keyword in KEYWORDS])
    ].node.value_counts()
    nodes = results.papers.set_index("paper_id").node[results.top_roles.paper_id]
    assert results.top_roles.variants.tolist() == variant_counts[nodes].tolist()


@pytest.mark.slow
def test_role_kept_matches_recomputed_variant_roles(spark, shared_data, tmp_path):
    study = Study.load(
        shared_data / "vispubdata/study.toml",
        {"roles.top": 20, "communities.searches": 8, "stability.seeds": 2},
        tmp_path,
    )
    citescope.run_stability(spark, study)
    results = run_roles(spark, study)
    papers, memberships = results.papers.set_index("paper_id"), results.memberships
    assert results.roles.community.tolist() == memberships.query("variant == 'reference'").community.tolist()

    top, citations = results.top_roles, results.citations
    variant_roles = []
    for variant in results.variants.query("experiment == 'leave_one_out' and scorable").variant:
        members = memberships[memberships.variant == variant]
        ids = pd.Index(papers.index[members.node])
        endpoints = np.stack([ids.get_indexer(citations.citing), ids.get_indexer(citations.cited)])
        graph = undirected(len(ids), *endpoints[:, (endpoints >= 0).all(axis=0)])
        variant_roles.append(
            pd.Series(community_scores(graph, members.community.to_numpy()).roles, ids).reindex(top.paper_id)
        )
    variant_roles = pd.concat(variant_roles, axis=1)
    assert top.variants.tolist() == variant_roles.count(axis=1).tolist()
    assert top.role_kept.tolist() == pytest.approx(
        (variant_roles.eq(top.role.tolist(), axis=0).sum(axis=1) / variant_roles.count(axis=1)).tolist()
    )
    cores = next(block for block in build(results).blocks if isinstance(block, Table))
    labels = results.communities.label[top.query("role == 'core'").community]
    assert [row["community"].text for row in cores.rows] == labels.tolist()
    entries = {block.title: block.rows for block in build(results).blocks if isinstance(block, CommunityPapers)}
    for role in ("core", "bridge"):
        best = results.roles.query(f"community == 0 and role == {role!r}").nlargest(1, f"{role}_score")
        assert entries[f"{role.capitalize()} papers"][0]["title"] == clean_title(best.name.item())


@pytest.mark.parametrize("relation", ["coupling", pytest.param("extended", marks=pytest.mark.slow)])
def test_scores_use_the_links_of_the_relation(spark, tmp_path, relation):
    """Three groups of papers cite only works outside the source, mostly those of their own group."""
    rng = np.random.default_rng(1)
    rows = [
        (f"p{index:02}", [f"w{work}" for work in (*(10 * (index % 3) + rng.choice(10, 5, False)), rng.integers(30))])
        for index in range(60)
    ]
    pd.DataFrame(rows, columns=["id", "references"]).to_parquet(tmp_path / "papers.parquet")
    settings = {"source": {"format": "table", "path": "papers.parquet"}, "output": "out"}
    overrides = [f"network.relation={relation}", "communities.searches=4"]
    results = run_roles(spark, Study.from_dict(settings, overrides, directory=tmp_path))
    graph = nx.from_pandas_edgelist(results.relation_links, edge_attr="weight")
    labels = results.roles.community.tolist()
    assert len(labels) == 60 and len(set(zip(labels, np.arange(60) % 3, strict=True))) == len(set(labels))
    for work in range(60, len(graph)):
        labels.append(np.bincount([labels[paper] for paper in graph[work]]).argmax())
    matrix = nx.to_numpy_array(graph, sorted(graph))[:60]
    shares = matrix @ pd.get_dummies(labels).to_numpy() / matrix.sum(axis=1, keepdims=True)
    assert results.roles.bridge_score.tolist() == pytest.approx(1 - np.square(shares).sum(axis=1))
    assert results.roles.degree.tolist() == np.count_nonzero(matrix, axis=1).tolist()
