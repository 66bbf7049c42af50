import igraph
import networkx as nx
import numpy as np
import pytest

from citescope.common.errors import InputError
from citescope.graph import spectral_roles
from citescope.graph.spectral_roles import compute_structure_index, delta_h, estimate_communities, spectral_scores

KARATE = nx.to_scipy_sparse_array(nx.karate_club_graph(), weight=None)


def build_toy_matrix():
    graph = nx.Graph()
    for hub in (1, 8):
        graph.add_edges_from((hub, hub + step) for step in range(1, 7))
        nx.add_path(graph, range(hub + 1, hub + 7))
        graph.add_edges_from((15, node) for node in (hub, hub + 1, hub + 6))
    return nx.to_scipy_sparse_array(graph, range(1, 16))


def list_node_numbers(mask):
    return (np.flatnonzero(mask) + 1).tolist()


def test_toy_has_cores_1_and_8_and_bridge_15():
    scores, nodes = spectral_scores(build_toy_matrix()), [0, 7, 14, 1, 2, 3]
    assert scores.communities == 2
    assert (list_node_numbers(scores.roles == "core"), list_node_numbers(scores.roles == "bridge")) == ([1, 8], [15])
    assert scores.importance[nodes] == pytest.approx([0.1598, 0.1598, 0.0865, 0.0465, 0.0498, 0.0522], abs=5e-5)
    assert scores.w_score[nodes] == pytest.approx([0.0623, 0.0623, 0.0333, 0.0529, 0.0739, 0.0837], abs=5e-5)
    assert compute_structure_index(build_toy_matrix(), 2) == pytest.approx(0.8845, abs=5e-5)
    assert delta_h(build_toy_matrix(), 2)[nodes] == pytest.approx(
        [-0.1457, -0.1457, 0.1160, 0.0379, -0.0211, -0.0544], abs=5e-5
    )


def test_karate_club():
    scores, nodes = spectral_scores(KARATE), [33, 0, 32, 2, 13]
    assert (np.argsort(-scores.importance)[:10] + 1).tolist() == [34, 1, 33, 2, 3, 4, 8, 24, 14, 30]
    assert list_node_numbers(scores.roles == "core") == [1, 2, 4, 8, 24, 30, 33, 34]
    assert list_node_numbers(scores.roles == "bridge") == [3, 14]
    assert scores.importance[nodes] == pytest.approx([0.1384, 0.1380, 0.1003, 0.0589, 0.0347], abs=5e-5)
    assert scores.w_score[nodes] == pytest.approx([0.02177, 0.02099, 0.02320, 0.01498, 0.01481], abs=5e-6)
    assert compute_structure_index(KARATE, 2) == pytest.approx(0.4592, abs=5e-5)
    assert delta_h(KARATE, 2)[nodes] == pytest.approx([-0.0950, -0.4592, -0.0804, 0.0229, 0.0192], abs=5e-5)


def test_weighted_karate_club():
    scores = spectral_scores(nx.to_scipy_sparse_array(nx.karate_club_graph()), 2)
    assert scores.importance[[33, 32, 0]] == pytest.approx([0.1234, 0.1105, 0.1035], abs=5e-5)
    assert scores.w_score.argmin() == 2


def test_network_scientists(shared_data):
    graph = igraph.Graph.Read_GML(str(shared_data / "graphs/netscience.gml")).connected_components().giant()
    top = np.argsort(-spectral_scores(graph.get_adjacency_sparse()).importance)[:5]
    assert {"NEWMAN, M", "BOCCALETTI, S", "BARABASI, A"} <= set(graph.vs[top.tolist()]["label"])


def test_c_elegans_matches_full_decomposition(shared_data):
    graph = igraph.Graph.Read_GML(str(shared_data / "graphs/celegansneural.gml")).as_undirected().simplify()
    matrix = graph.get_adjacency_sparse()
    vectors = np.linalg.eigh(matrix.toarray())[1]
    assert spectral_scores(matrix, 3).importance == pytest.approx(np.square(vectors[:, -3:]).mean(axis=1))


def test_sparse_solvers_match_dense_solver(monkeypatch):
    matrix = nx.to_scipy_sparse_array(nx.planted_partition_graph(5, 80, 0.2, 0.005, seed=1))
    dense = spectral_scores(matrix)
    monkeypatch.setattr(spectral_roles, "MAX_DENSE_NODES", 10)
    sparse_scores = spectral_scores(matrix)
    assert sparse_scores.communities == estimate_communities(matrix) == dense.communities == 5
    assert sparse_scores.importance == pytest.approx(dense.importance, abs=1e-7)
    assert sparse_scores.w_score == pytest.approx(dense.w_score, abs=1e-7)


def test_tied_eigenvalues_are_reported():
    with pytest.warns(UserWarning, match="not unique"):
        assert spectral_scores(nx.to_scipy_sparse_array(nx.cycle_graph(8)), 2).tied


@pytest.mark.parametrize(
    ("matrix", "count", "message"),
    [
        (KARATE, 34, "from 2 to 33"),
        (np.triu(np.ones((4, 4))), 2, "symmetric"),
        (np.kron(np.eye(2), np.ones((3, 3))), 2, "connected"),
        (np.ones((2, 2)), 2, "3 to"),
    ],
)
def test_invalid_input_raises_input_error(matrix, count, message):
    with pytest.raises(InputError, match=message):
        spectral_scores(matrix, count)
