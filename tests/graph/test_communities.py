import subprocess
import sys
import tracemalloc
from functools import cache

import networkit
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from citescope.common.errors import InputError
from citescope.graph.adjacency import induce_subgraph, undirected
from citescope.graph.community.scores import compare_partitions
from citescope.graph.community.search import (
    compute_codelength,
    find_communities,
    merge_blocks,
    score_with_infomap,
    search_block,
    search_graph,
    split_trials,
)
from citescope.graph.components import mask_largest_component

MAP_EQUATION_OPTIMIZERS = pytest.mark.parametrize("optimizer", ["fast", "infomap"])
ALL_OPTIMIZERS = pytest.mark.parametrize("optimizer", ["fast", "infomap", "leiden"])


def compute_codelengths(weights, partitions):
    """The map equation as published: each codebook's entropy times its rate of use."""

    def compute_code_cost(rates):
        shares = rates / np.maximum(rates.sum(-1, keepdims=True), 1e-300)
        return -(rates * np.log2(np.where(shares > 0, shares, 1))).sum(-1)

    flow = weights / weights.sum()
    member = np.eye(len(flow))[partitions].transpose(0, 2, 1)  # partition, module, node
    exits = ((member @ flow) * (1 - member)).sum(-1)
    return compute_code_cost(exits) + compute_code_cost(
        np.concatenate([member * flow.sum(0), exits[..., None]], -1)
    ).sum(-1)


@cache
def list_partitions(nodes):
    if nodes == 1:
        return [[0]]
    return [[*labels, last] for labels in list_partitions(nodes - 1) for last in range(max(labels) + 2)]


def to_matrix(graph, weights=None):
    upper = sparse.triu(nx.to_scipy_sparse_array(graph, weight=None, dtype=float), format="csr")
    if weights:
        upper.data = weights(np.random.default_rng(1), upper.nnz)
    return upper + upper.T


def to_adjacency(graph):
    return undirected(len(graph), *to_matrix(graph).nonzero())


def generate_lfr(mixing):
    networkit.setNumberOfThreads(1)
    networkit.setSeed(1, False)
    generator = networkit.generators.LFRGenerator(600)
    generator.generatePowerlawDegreeSequence(12, 40, -2)
    generator.generatePowerlawCommunitySizeSequence(20, 60, -1)
    generator.setMu(mixing)
    return nx.Graph(list(generator.generate().iterEdges()))


@pytest.mark.parametrize("kind", ["plain", "weighted", "loops"])
def test_tiny_graphs_reach_the_enumerated_optimum(kind):
    rng = np.random.default_rng(5)
    module_counts = set()
    for _ in range(50):
        nodes = rng.integers(3, 9)
        weights = np.triu(rng.random((nodes, nodes)) < rng.uniform(0.15, 0.7), kind != "loops").astype(float)
        weights[0, 1] = 1
        if kind != "plain":
            weights *= rng.lognormal(0, 1, weights.shape)
        weights = np.maximum(weights, weights.T)
        actual = find_communities(sparse.csr_array(weights))
        assert actual.codelength == pytest.approx(compute_codelengths(weights, list_partitions(nodes)).min(), abs=1e-9)
        assert actual.codelength == pytest.approx(compute_codelengths(weights, [actual.labels])[0], abs=1e-9)
        module_counts.add(actual.labels.max() + 1)
    assert {1, 2, 3} <= module_counts


UNTUNED_GRAPHS = {
    "star": lambda: to_matrix(nx.star_graph(500)),
    "path": lambda: to_matrix(nx.path_graph(600)),
    "long path": lambda: to_matrix(nx.path_graph(4000)),
    "grid": lambda: to_matrix(nx.grid_2d_graph(22, 22)),
    "small grid": lambda: to_matrix(nx.grid_2d_graph(10, 10)),
    "sparse random": lambda: to_matrix(nx.gnm_random_graph(500, 1000, seed=2)),
    "dense random": lambda: to_matrix(nx.gnm_random_graph(400, 4000, seed=2)),
    "several random": lambda: to_matrix(nx.disjoint_union_all(nx.gnm_random_graph(100, 500, seed=s) for s in range(6))),
    "preferential": lambda: to_matrix(nx.barabasi_albert_graph(500, 2, seed=2)),
    "integer weights": lambda: to_matrix(
        generate_lfr(0.4), lambda rng, count: rng.integers(1, 20, count).astype(float)
    ),
    "heavy-tailed weights": lambda: to_matrix(generate_lfr(0.3), lambda rng, count: rng.lognormal(0, 3, count)),
    **{f"LFR {tenths / 10}": lambda tenths=tenths: to_matrix(generate_lfr(tenths / 10)) for tenths in range(1, 8)},
}


@pytest.mark.parametrize("name", UNTUNED_GRAPHS)
def test_no_worse_than_the_best_of_ten_infomap_trials(name):
    graph = UNTUNED_GRAPHS[name]()
    assert find_communities(graph).codelength <= 1.0005 * find_communities(graph, "infomap", trials=10).codelength


@pytest.mark.parametrize(
    ("file", "median_trial", "best_of_1000"),
    [("cora-full.edges.gz", 9.1759, 9.1583), ("cit-HepTh.tsv.gz", 11.0409, 11.0181)],
)
def test_citation_graphs_beat_infomap(shared_data, file, median_trial, best_of_1000):
    ids, edges = np.unique(np.loadtxt(shared_data / "graphs" / file, dtype=np.int64), return_inverse=True)
    graph = undirected(len(ids), *edges.reshape(-1, 2).T)
    graph = induce_subgraph(graph, mask_largest_component(graph, np.ones(graph.nodes, bool)))
    assert search_graph(graph, "fast", 1, 1).codelength < median_trial
    actual = search_graph(graph, "fast", 4, 1)
    assert actual.codelength < best_of_1000
    assert actual.codelength == pytest.approx(score_with_infomap(graph, actual.labels), abs=1e-10)


def test_prefetching_path_recovers_planted_communities():
    rng = np.random.default_rng(1)
    cliques = rng.permutation(100_000).reshape(-1, 10)
    inside = cliques[:, np.triu_indices(10, 1)]
    tails, heads = np.append(inside[:, 0], cliques[1:, 0]), np.append(inside[:, 1], cliques[:-1, 1])
    graph = undirected(100_000, tails, heads)
    actual = search_graph(graph, "fast", 2, 1)
    assert actual.labels.max() == len(cliques) - 1
    assert (actual.labels[cliques] == actual.labels[cliques[:, :1]]).all()


def test_more_trials_lower_codelength_and_raise_seed_agreement_on_hub_graphs():
    graph, rng = nx.powerlaw_cluster_graph(4000, 2, 0.7, seed=1), np.random.default_rng(1)
    for hub, degree in enumerate([1500, 1000, 600], len(graph)):
        graph.add_edges_from((hub, int(node)) for node in rng.choice(4000, degree))
    graph = to_adjacency(graph)
    actual = [[search_graph(graph, "fast", trials, seed) for seed in (1, 2)] for trials in (1, 4, 16, 64)]
    lengths = np.array([[partition.codelength for partition in pair] for pair in actual])
    assert (np.diff(lengths, axis=0) < 0).all()
    assert (np.diff([compare_partitions(a.labels, b.labels).ami for a, b in actual]) > 0).all()


@MAP_EQUATION_OPTIMIZERS
def test_planted_cliques_are_numbered_by_size_then_lowest_node(optimizer):
    planted = np.array([2, 1, 0, 3, 2, 1, 0, 0, 2, 1, 4, 0, 0, 1, 2])
    weights = (planted[:, None] == planted) & ~np.eye(len(planted), dtype=bool)
    weights[0, 1] = weights[1, 2] = True
    labels = find_communities(sparse.csr_array(weights), optimizer).labels
    assert labels.dtype == np.int32
    assert labels.tolist() == np.array([0, 2, 1, 3, 4])[planted].tolist()


@ALL_OPTIMIZERS
@pytest.mark.parametrize("nodes", [0, 1, 3])
def test_isolated_nodes_are_singletons(optimizer, nodes):
    actual = find_communities(sparse.csr_array((nodes, nodes)), optimizer)
    assert (actual.labels.tolist(), actual.codelength) == (list(range(nodes)), 0)


@ALL_OPTIMIZERS
def test_loops_and_fractional_weights_are_scored_as_given(optimizer):
    weights = to_matrix(nx.karate_club_graph(), lambda rng, count: rng.random(count)).toarray() + np.eye(34) / 3
    actual = find_communities(sparse.coo_array(weights), optimizer)
    assert actual.codelength == pytest.approx(compute_codelengths(weights, [actual.labels])[0], abs=1e-12)


def split_entries_and_add_zeros(graph):
    data = np.column_stack([graph.data / 2, graph.data / 2, 0 * graph.data]).ravel()
    columns = np.column_stack([graph.indices, graph.indices, graph.indices[::-1]]).ravel()
    return sparse.csr_array((data, columns, 3 * graph.indptr), shape=graph.shape)


@pytest.mark.parametrize(
    "rewrite",
    [
        sparse.csc_matrix,
        sparse.lil_array,
        sparse.dok_array,
        sparse.triu,
        split_entries_and_add_zeros,
        lambda graph: graph.astype(bool),
        lambda graph: graph.astype(np.uint8).tocoo(),
        lambda graph: graph * 1e300,
        lambda graph: sparse.triu(graph) + sparse.tril(graph) / 7,
        lambda graph: sparse.csr_array((graph.data, graph.indices.astype(np.int64), graph.indptr.astype(np.int64))),
    ],
)
def test_equivalent_matrix_formats_give_the_same_partition(rewrite):
    graph = nx.les_miserables_graph()
    written = rewrite(to_matrix(graph))
    stored = written.nnz
    actual, expected = find_communities(written), search_graph(to_adjacency(graph), "fast", 4, 1)
    assert np.array_equal(actual.labels, expected.labels)
    assert actual.codelength == pytest.approx(expected.codelength, abs=1e-12)
    assert written.nnz == stored


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1), st.booleans())
def test_arcs_in_any_direction_make_one_edge(arcs, mirrored):
    weights = np.zeros((5, 5))
    weights[tuple(np.array(arcs).T)] = 1
    symmetric = np.maximum(weights, weights.T)
    actual = find_communities(sparse.csr_array(symmetric if mirrored else weights), trials=1)
    assert actual.codelength == pytest.approx(compute_codelengths(symmetric, [actual.labels])[0], abs=1e-12)


@pytest.mark.parametrize("scale", [1e-300, 0.1, 1e8, 1e306])
def test_the_scale_of_weights_does_not_matter(scale):
    graph = nx.to_scipy_sparse_array(nx.les_miserables_graph())
    assert find_communities(graph * scale).codelength == pytest.approx(find_communities(graph).codelength, abs=1e-9)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"adjacency": np.ones((2, 2))}, "SciPy sparse matrix, not ndarray"),
        ({"adjacency": sparse.csr_array((2, 3))}, "must be square"),
        ({"adjacency": sparse.csr_array([[0, -1], [1, 0]])}, "not negative"),
        ({"adjacency": sparse.csr_array([[0, np.nan], [1, 0]])}, "finite"),
        ({"adjacency": sparse.csr_array([[0, np.inf], [1, 0]])}, "finite"),
        ({"adjacency": sparse.csr_array([[0, 1j], [1, 0]])}, "real numbers"),
        ({"optimizer": "louvain"}, "'fast', 'infomap' or 'leiden'"),
        ({"trials": 0}, "from 1 up"),
        ({"trials": 2.5}, "from 1 up"),
        ({"seed": -1}, "from 0 up"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        find_communities(**{"adjacency": sparse.eye_array(2), **arguments})


@given(st.integers(1, 3000), st.integers(1, 70))
def test_blocks_cover_the_trials_in_order(trials, pieces):
    blocks = split_trials(trials, pieces)
    assert len(blocks) == min(trials, pieces)
    assert [trial for block in blocks for trial in block] == list(range(trials))


@ALL_OPTIMIZERS
@pytest.mark.parametrize("trials", [1, 3, 4, 11])
@pytest.mark.parametrize(
    "graph", [nx.gnm_random_graph(300, 450, seed=1), nx.ring_of_cliques(30, 10)], ids=["trials differ", "trials agree"]
)
def test_splitting_trials_into_blocks_does_not_change_the_result(optimizer, trials, graph):
    graph, seed = to_adjacency(graph), 2**63 - 1
    unsplit = search_graph(graph, optimizer, trials, seed)
    for pieces in (1, 2, 3, 16):
        blocks = split_trials(trials, pieces)[::-1]
        partitions = [search_block(graph, optimizer, block, seed) for block in blocks]
        merged = merge_blocks(graph, optimizer, blocks, partitions, seed)
        assert np.array_equal(merged.labels, unsplit.labels)
        assert merged.codelength == unsplit.codelength


@ALL_OPTIMIZERS
def test_seeds_give_independent_searches(optimizer):
    graph = to_adjacency(nx.gnm_random_graph(400, 800, seed=1))
    assert len({search_graph(graph, optimizer, 1, seed).codelength for seed in (0, 1, 2**32, 2**32 + 1)}) == 4


@pytest.mark.parametrize("max_scored_edges", [1000, 0])
def test_infomap_scores_any_labels(monkeypatch, max_scored_edges):
    monkeypatch.setattr("citescope.graph.community.search.MAX_SCORED_EDGES", max_scored_edges)
    graph = nx.karate_club_graph()
    graph.add_node(34)
    for labels in np.random.default_rng(1).choice([0, 7, 30], 35), np.arange(35), np.zeros(35, int):
        expected = compute_codelengths(to_matrix(graph).toarray(), [labels])[0]
        assert compute_codelength(to_adjacency(graph), labels) == pytest.approx(expected, abs=1e-12)
        assert score_with_infomap(to_adjacency(graph), labels) == pytest.approx(expected, abs=1e-12)


def test_memory_does_not_grow_with_trials():
    graph = to_adjacency(nx.gnm_random_graph(3000, 6000, seed=1))
    search_graph(graph, "fast", 64, 1)
    peaks = []
    for trials in (8, 128):
        tracemalloc.start()
        search_graph(graph, "fast", trials, 1)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_workers_need_not_import_the_heavy_libraries():
    script = "import sys, citescope.graph.community.search, citescope.graph.community.scores; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert not {"infomap", "scipy.sparse", "sklearn", "pandas"} & set(loaded)
