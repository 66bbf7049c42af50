import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from scipy import sparse

from citescope.graph.neighbors import build_incidence, find_neighbors, link_neighbors
from citescope.graph.reference_lists import index_references
from citescope.graph.relations import ExtendedCitation
from tests.graph.relation_oracles import compute_extended, compute_similarity, to_matrix

PAPER_COUNT = 120


def generate_references(seed, work_count=900, reference_count=500):
    """Return a random paper-by-work matrix and its rows. The first works are the papers themselves."""
    rng = np.random.default_rng(seed)
    works = rng.permutation(work_count)[(work_count * rng.random(reference_count) ** 2).astype(int)]
    pairs = rng.permutation(np.unique([rng.integers(PAPER_COUNT, size=reference_count), works], axis=1), axis=1)
    nodes, works = pairs
    table = pa.table({"node": nodes, "work": works - 400, "cited_node": pa.array(works, mask=works >= PAPER_COUNT)})
    nodes, works = pairs[:, nodes != works]
    matrix = sparse.csr_array((np.ones(len(nodes)), (nodes, works)), shape=(PAPER_COUNT, work_count))
    return matrix, index_references(PAPER_COUNT, table)


def link_papers(lists, relation, mask, neighbor_count, max_frequency):
    incidence = build_incidence(lists, relation, mask, max_frequency)
    return link_neighbors(len(mask), find_neighbors(incidence, np.flatnonzero(mask), neighbor_count), neighbor_count)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("relation", ["coupling", "cocitation"])
@pytest.mark.parametrize(("neighbor_count", "max_frequency"), [(1, 1000), (3, 3), (500, 1000)])
def test_similarity_equals_the_sparse_matrix_product(seed, relation, neighbor_count, max_frequency):
    matrix, lists = generate_references(seed, 300, 1200)
    mask = np.random.default_rng(seed).random(PAPER_COUNT) < 0.8
    actual = to_matrix(link_papers(lists, relation, mask, neighbor_count, max_frequency).build_graph(mask))
    expected = compute_similarity(matrix, relation, mask, neighbor_count, max_frequency)
    assert expected.nnz
    np.testing.assert_allclose(actual.toarray(), expected.toarray(), rtol=1e-6)
    assert (actual != actual.T).nnz == 0


@pytest.mark.parametrize("seed", range(6))
def test_extended_graph_and_component_equal_the_sparse_matrix_computation(seed):
    matrix, lists = generate_references(seed, reference_count=300)
    relation = ExtendedCitation(lists.indptr, lists.works, lists.work_count)
    mask = np.random.default_rng(seed).random(PAPER_COUNT) < 0.7
    expected = compute_extended(matrix, mask)
    assert (to_matrix(relation.build_graph(mask)) != expected).nnz == 0
    components = [
        {node for node in nodes if node < mask.sum()} for nodes in nx.connected_components(nx.Graph(expected))
    ]
    assert set(np.flatnonzero(relation.mask_largest_component(mask)[mask])) == max(components, key=len)


@pytest.mark.parametrize("size", [10, 40, 90])
def test_a_random_extended_sample_is_connected_and_reaches_its_size(size):
    _, lists = generate_references(1, reference_count=900)
    relation = ExtendedCitation(lists.indptr, lists.works, lists.work_count)
    mask = relation.mask_largest_component(np.ones(PAPER_COUNT, bool))
    sample = relation.sample_component(mask, size, seed=1)
    assert size <= sample.sum() <= size + 5
    assert not (sample & ~mask).any()
    assert nx.is_connected(nx.Graph(to_matrix(relation.build_graph(sample))))


def test_groups_that_only_the_neighbor_limit_disconnects_stay_on_the_map():
    group = np.repeat([0, 1, 2], [12, 8, 3])
    nodes = np.concatenate([np.arange(23), np.arange(20)])
    works = np.concatenate([group, np.full(20, 99)])
    table = pa.table({"node": nodes, "work": works, "cited_node": pa.nulls(len(nodes), pa.int32())})
    relation = link_papers(index_references(23, table), "coupling", np.ones(23, bool), 4, 1000)
    mask = relation.mask_largest_component(np.ones(23, bool))
    assert nx.number_connected_components(nx.Graph(to_matrix(relation.build_graph(mask)))) == 2
    assert mask.tolist() == (group < 2).tolist()


@pytest.mark.parametrize("size", [10, 40, 90])
def test_a_random_coupling_sample_reaches_its_size(size):
    relation = link_papers(generate_references(1, 300, 1200)[1], "coupling", np.ones(PAPER_COUNT, bool), 20, 1000)
    sample = relation.sample_component(np.ones(PAPER_COUNT, bool), size, seed=1)
    assert size <= sample.sum() <= size + 5
    assert np.array_equal(relation.mask_largest_component(sample), sample)


def test_a_work_cited_by_100_000_papers_adds_no_pairs():
    paper_count = 100_000
    nodes = np.tile(np.arange(paper_count), 2)
    works = np.concatenate([np.full(paper_count, -1), np.arange(paper_count) // 2])
    table = pa.table({"node": nodes, "work": works, "cited_node": pa.nulls(len(nodes), pa.int32())})
    lists, mask = index_references(paper_count, table), np.ones(paper_count, bool)
    incidence = build_incidence(lists, "coupling", mask, 1000)
    assert (incidence.frequent_count, incidence.row_costs.sum()) == (1, 2 * paper_count)
    relation = link_papers(lists, "coupling", mask, 20, 1000)
    assert np.array_equal(relation.graph.indices, np.arange(paper_count) ^ 1)
    assert (relation.weights == 0.5).all()


def test_dropping_references_keeps_a_subset_of_each_row_at_the_given_rate():
    _, lists = generate_references(1, 9000, 20_000)
    thinned = lists.drop_random(0.2, seed=1)
    assert set(zip(thinned.citing, thinned.works, strict=True)) < set(zip(lists.citing, lists.works, strict=True))
    assert len(thinned.works) / len(lists.works) == pytest.approx(0.8, abs=0.01)
    assert thinned.unshared_counts.sum() / lists.unshared_counts.sum() == pytest.approx(0.8, abs=0.03)
