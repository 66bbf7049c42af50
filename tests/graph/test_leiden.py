import random

import igraph
import networkx as nx
import numpy as np
import pytest

from citescope.graph.community.granularity import compute_granularity
from citescope.graph.community.leiden import compute_modularity, match_granularity, run_leiden
from citescope.graph.community.mapequation.graphs import convert_matrix
from citescope.graph.community.mapequation.levels import build_level
from citescope.graph.community.search import find_communities

GRAPHS = {
    "clustered": nx.powerlaw_cluster_graph(1500, 3, 0.5, seed=1),
    "geometric": nx.connected_watts_strogatz_graph(1500, 8, 0.1, seed=1),
    "weighted": nx.les_miserables_graph(),
}


def to_level(graph):
    return build_level(convert_matrix(nx.to_scipy_sparse_array(graph)))


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("resolution", [0.5, 1, 8])
def test_modularity_is_within_one_percent_of_igraph_and_communities_are_connected(name, resolution):
    level, peer = to_level(GRAPHS[name]), igraph.Graph.from_networkx(GRAPHS[name])
    weights = "weight" if peer.is_weighted() else None
    actual, expected = [], []
    for seed in range(8):
        labels = run_leiden(level, resolution, random.Random(seed))
        actual.append(peer.modularity(labels.tolist(), weights, resolution))
        assert compute_modularity(level, labels, resolution) == pytest.approx(actual[-1], abs=1e-12)
        assert all(part.is_connected() for part in igraph.VertexClustering(peer, labels.tolist()).subgraphs())
        random.seed(seed)
        membership = peer.community_leiden("modularity", weights, resolution=resolution).membership
        expected.append(peer.modularity(membership, weights, resolution))
    assert np.mean(actual) >= np.mean(expected) - 0.01 * abs(np.mean(expected))


def test_granularity_is_the_geometric_mean_size_over_nodes():
    assert compute_granularity(np.array([0, 0, 0, 0, 2, 2, 5])) == pytest.approx((4**4 * 2**2) ** (1 / 7))


@pytest.mark.parametrize("name", ["clustered", "geometric"])
def test_leiden_matches_the_granularity_of_the_map_equation(name):
    matrix = nx.to_scipy_sparse_array(GRAPHS[name])
    actual, expected = (compute_granularity(find_communities(matrix, key).labels) for key in ("leiden", "fast"))
    assert actual == pytest.approx(expected, rel=0.1)


@pytest.mark.parametrize("target", [5, 20, 80])
def test_granularity_is_matched_on_the_counted_nodes(target):
    is_counted = np.arange(1500) % 3 == 0
    level = to_level(GRAPHS["geometric"])
    labels = run_leiden(level, match_granularity(level, is_counted, target), random.Random(0))
    assert compute_granularity(labels[is_counted]) == pytest.approx(target, rel=0.06)


def test_planted_cliques_are_found_below_the_resolution_limit_of_plain_modularity():
    labels = find_communities(nx.to_scipy_sparse_array(nx.ring_of_cliques(60, 5)), "leiden").labels
    assert labels.tolist() == np.repeat(np.arange(60), 5).tolist()
