import networkx as nx
import numpy as np
import pytest

from citescope.graph.adjacency import undirected
from citescope.spark.graphframes import compute_components, find_unavailability_reason


@pytest.mark.parametrize(
    ("slices", "adaptive"), [(1, "true"), (7, "false"), pytest.param(7, "true", marks=pytest.mark.slow)]
)
def test_a_long_chain_is_one_component_and_the_settings_are_unchanged(cluster, slices, adaptive):
    order = np.random.default_rng(1).permutation(105)

    def load_graph():
        """A chain of 100 papers, a paper that is not selected, and a chain of 4."""
        return undirected(105, order[:-1], order[1:]), np.arange(105) != order[100]

    spark, setting = cluster.spark, "spark.sql.adaptive.enabled"
    original = spark.conf.get(setting)
    spark.conf.set(setting, adaptive)
    try:
        expected_settings = spark.sql("SET").collect()
        assert find_unavailability_reason(cluster) is None
        labels = compute_components(cluster, load_graph, slices)
        assert spark.sql("SET").collect() == expected_settings
    finally:
        spark.conf.set(setting, original)
    assert labels[order].tolist() == [order[:100].min()] * 100 + [-1] + [order[101:].min()] * 4


@pytest.mark.parametrize("slices", [1, pytest.param(3, marks=pytest.mark.slow)])
def test_many_components_equal_those_of_networkx(cluster, slices):
    generator = np.random.default_rng(2)
    ends, keep = generator.integers(3000, size=(2, 2200)), generator.random(3000) < 0.85
    graph = nx.empty_graph(3000)
    graph.add_edges_from(ends.T.tolist())
    expected = np.full(3000, -1)
    for component in nx.connected_components(graph.subgraph(np.flatnonzero(keep).tolist())):
        expected[list(component)] = min(component)
    assert np.array_equal(compute_components(cluster, lambda: (undirected(3000, *ends), keep), slices), expected)
