import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.graph.ablation import (
    CASES,
    ContractedGraph,
    Tags,
    find_greedy_order,
    find_greedy_steps,
    mask_keyword_network,
)
from citescope.graph.adjacency import induce_subgraph, undirected
from citescope.graph.components import label_components, sample_connected_subgraph
from citescope.graph.measures import (
    compute_mean_clustering,
    compute_mean_neighbor_degree,
    compute_principal_components,
    count_triangles,
)

seeds = st.integers(0, 10**6)


def draw_tagged_graph(seed):
    random = np.random.default_rng(seed)
    nodes, keywords = int(random.integers(2, 60)), int(random.integers(1, 12))
    arcs = random.integers(0, nodes, (2, random.integers(0, 3 * nodes)))
    has_keyword = random.random((nodes, keywords)) < 1.2 / keywords
    plain = nx.Graph([(a, b) for a, b in arcs.T.tolist() if a != b])
    plain.add_nodes_from(range(nodes))
    return undirected(nodes, *arcs), Tags(*np.nonzero(has_keyword)), plain, has_keyword


def find_expected_network(plain, has_keyword, keywords):
    matching = np.flatnonzero(has_keyword[:, keywords].any(axis=1)).tolist()
    return max(nx.connected_components(plain.subgraph(matching)), key=lambda c: (len(c), -min(c)), default=set())


@given(seeds)
def test_leaving_out_each_keyword_agrees_with_networkx(seed):
    graph, tags, plain, has_keyword = draw_tagged_graph(seed)
    keywords = list(range(has_keyword.shape[1]))
    sizes = ContractedGraph.build(graph, tags).compute_leave_one_out_sizes(keywords)
    for dropped in keywords:
        remaining = [keyword for keyword in keywords if keyword != dropped]
        expected = find_expected_network(plain, has_keyword, remaining)
        assert set(np.flatnonzero(mask_keyword_network(graph, tags, remaining))) == expected
        assert sizes[dropped] == len(expected)


@pytest.mark.parametrize("case", CASES)
@given(seed=seeds)
def test_greedy_orders_agree_with_rebuilding_every_candidate(case, seed):
    graph, tags, plain, has_keyword = draw_tagged_graph(seed)
    remaining, expected = list(range(has_keyword.shape[1])), []
    choose = max if case == "best_case" else min
    while len(remaining) > 1:
        expected.append(
            choose(
                remaining,
                key=lambda k: len(find_expected_network(plain, has_keyword, [x for x in remaining if x != k])),
            )
        )
        remaining.remove(expected[-1])
    assert find_greedy_order(graph, tags, range(has_keyword.shape[1]), case) == expected


@pytest.mark.parametrize("case", CASES)
@given(seed=seeds)
def test_greedy_steps_of_a_query_keep_one_term_of_each_group(case, seed):
    graph, tags, plain, has_keyword = draw_tagged_graph(seed)
    has_keyword = np.pad(has_keyword, [(0, 0), (0, 6)])
    groups, expected = [[0, 1, 2], [3, 4]], []

    def count_nodes_without(tag):
        masks = [has_keyword[:, [other for other in group if other != tag]].any(axis=1) for group in groups]
        return len(find_expected_network(plain, (masks[0] & masks[1] & ~has_keyword[:, 5])[:, None], [0]))

    while droppable := [tag for group in groups if len(group) > 1 for tag in group]:
        expected.append((max if case == "best_case" else min)(droppable, key=count_nodes_without))
        groups = [[tag for tag in group if tag != expected[-1]] for group in groups]
    steps = find_greedy_steps(graph, tags, ("and", ("or", 0, 1, 2), ("or", 3, 4), ("not", 5)), case)
    assert [tag for tag, _ in steps] == expected
    assert steps[-1][1] == ("and", groups[0][0], groups[1][0], ("not", 5))


@given(seeds)
def test_components_and_measures_agree_with_networkx(seed):
    graph, _, plain, has_keyword = draw_tagged_graph(seed)
    keep = has_keyword.any(axis=1) | (np.arange(graph.nodes) == 0)
    part = plain.subgraph(np.flatnonzero(keep).tolist())
    lowest = {node: min(component) for component in nx.connected_components(part) for node in component}
    assert label_components(graph, keep).tolist() == [lowest.get(node, -1) for node in range(graph.nodes)]
    masks = [keep, *has_keyword.T]
    triangles = count_triangles(graph, masks)
    for mask, actual in zip(masks, triangles, strict=True):
        nodes = np.flatnonzero(mask).tolist()
        assert dict(zip(nodes, actual, strict=True)) == nx.triangles(plain.subgraph(nodes))
    assert compute_mean_clustering(induce_subgraph(graph, keep), triangles[0]) == pytest.approx(
        nx.average_clustering(part)
    )
    expected = np.mean(list(nx.average_neighbor_degree(part).values()))
    assert compute_mean_neighbor_degree(induce_subgraph(graph, keep)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [100, 500, 990, 1000])
def test_random_removal_leaves_a_connected_network_of_the_size_asked(size):
    plain = nx.barabasi_albert_graph(1000, 4, seed=1)
    graph = undirected(1000, *np.array(plain.edges).T)
    cores = [sample_connected_subgraph(graph, size, seed) for seed in range(5)]
    assert all(nx.is_connected(plain.subgraph(np.flatnonzero(core).tolist())) for core in cores)
    assert size <= np.median([core.sum() for core in cores]) <= size + 5


def test_principal_components_agree_with_scikit_learn():
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import StandardScaler

    measures = np.random.default_rng(1).normal(size=(20, 4)) * [1e5, 1, 0.01, 0]
    measures = np.column_stack([measures, 2 * measures[:, 1]])
    points, variance, _ = compute_principal_components(measures)
    pca = PCA(2)
    expected = pca.fit_transform(StandardScaler().fit_transform(measures))
    assert np.abs(points) == pytest.approx(np.abs(expected))
    assert variance == pytest.approx(pca.explained_variance_ratio_)
