import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import roc_auc_score

from citescope.graph.adjacency import Adjacency, induce_subgraph, undirected
from citescope.graph.community.search import find_communities
from citescope.graph.lfr import LfrParameters, generate_lfr
from citescope.graph.relations import PaperGraph
from citescope.graph.roles import community_scores, label_cited_works


def convert_graph(graph):
    matrix = nx.to_scipy_sparse_array(graph, sorted(graph))
    return Adjacency(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32)), matrix


def test_karate_club():
    club = nx.karate_club_graph()
    scores = community_scores(
        convert_graph(club)[0], np.array([club.nodes[node]["club"] == "Officer" for node in club])
    )
    assert scores.core_score[[33, 0]] == pytest.approx([4.8683, 4.6504], abs=5e-5)
    assert scores.bridge_score[2] == pytest.approx(0.48)
    assert scores.roles[[33, 0, 2, 11]].tolist() == ["core", "core", "bridge", "member"]


@given(st.integers(0, 10_000), st.booleans())
def test_scores_match_dense_linear_algebra(seed, weighted):
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(0, 4, 90)) * 2
    graph = nx.gnm_random_graph(90, int(rng.integers(0, 300)), seed=seed)
    nx.add_path(graph, range(90))
    for edge in graph.edges:
        graph.edges[edge]["weight"] = rng.integers(1, 4) if weighted else 1
    adjacency, matrix = convert_graph(graph)
    scores, dense = community_scores(adjacency, labels, matrix.data if weighted else None), matrix.toarray()
    for label in set(labels):
        is_member = labels == label
        leading = np.linalg.eigh(dense[np.ix_(is_member, is_member)])[1][:, -1]
        assert scores.core_score[is_member] == pytest.approx(is_member.sum() * leading**2, abs=1e-4)
    shares = dense @ np.eye(8)[labels] / dense.sum(axis=1, keepdims=True)
    assert scores.bridge_score == pytest.approx(1 - np.square(shares).sum(axis=1))


def test_path_graph_scores_match_analytic_eigenvector():
    scores = community_scores(convert_graph(nx.path_graph(300))[0], np.zeros(300))
    assert scores.core_score == pytest.approx(600 / 301 * np.sin(np.pi * np.arange(1, 301) / 301) ** 2, abs=1e-4)
    assert "bridge" not in scores.roles


def test_core_scores_average_one_over_papers_only():
    graph, matrix = convert_graph(nx.lollipop_graph(4, 3))
    squares = np.linalg.eigh(matrix.toarray())[1][:5, -1] ** 2
    scores = community_scores(graph, np.zeros(7), paper_count=5)
    assert scores.core_score == pytest.approx([*squares / squares.mean(), 0, 0])


def test_cited_works_get_most_frequent_label_of_citing_papers():
    adjacency = undirected(6, np.array([0, 1, 2, 3, 2, 0]), np.array([4, 4, 4, 5, 5, 1]))
    assert label_cited_works(PaperGraph(*adjacency, None, 4), np.array([0, 2, 2, 1])).tolist() == [0, 2, 2, 1, 2, 1]


def test_clique_and_isolated_nodes_are_members():
    graph = nx.complete_graph(5)
    graph.add_node(5)
    scores = community_scores(convert_graph(graph)[0], np.array([0, 0, 0, 0, 0, 1]))
    assert scores.core_score == pytest.approx(np.ones(6))
    assert set(scores.roles) == {"member"}


def test_absent_nodes_and_node_subset_match_induced_subgraph():
    graph, labels = convert_graph(nx.planted_partition_graph(4, 30, 0.4, 0.05, seed=1))[0], np.arange(120) // 30
    present = np.arange(120) % 4 > 0
    expected = community_scores(induce_subgraph(graph, present), labels[present])
    actual = community_scores(graph, np.where(present, labels, -1), nodes=np.array([119, 1, 0]))
    assert actual.core_score == pytest.approx([expected.core_score[-1], expected.core_score[0], 0])
    assert actual.bridge_score == pytest.approx([expected.bridge_score[-1], expected.bridge_score[0], 0])


@pytest.mark.parametrize("seed", [1, 2])
def test_planted_bridges_in_lfr_graphs_are_detected(seed):
    graph, labels = generate_lfr(LfrParameters(2000, 20, 0.1, 12, 50, 2, 50, 175, 1), seed)
    rng = np.random.default_rng(seed)
    sides = [side for _ in range(40) for side in rng.choice(20, 2, replace=False)]
    targets = [rng.choice(np.flatnonzero(labels == side), 3, replace=False) for side in sides]
    tails = np.append(np.repeat(np.arange(2000), graph.degrees), np.repeat(np.arange(2000, 2040), 6))
    joined = undirected(2040, tails, np.append(graph.indices, targets))
    communities = find_communities(
        sparse.csr_array((np.ones(len(joined.indices)), joined.indices, joined.indptr))
    ).labels
    assert roc_auc_score(np.arange(2040) >= 2000, community_scores(joined, communities).bridge_score) > 0.95
