from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.graph.slices import slice_statistics
from citescope.graph.temporal import temporal_graph


def compute_statistics(edges, slices=None):
    return slice_statistics(temporal_graph(*np.array(edges, dtype=int).reshape(-1, 3).T, slices))


def test_statistics_match_example_in_original_post():
    statistics = compute_statistics([(0, 1, 0), (2, 3, 0), *((u, v, 1) for u, v in combinations(range(4, 17), 2))])
    second = {name: values[1] for name, values in statistics._asdict().items()}
    assert (second["dropped_nodes"], second["added_nodes"], second["node_change"]) == (4, 13, 9)
    assert (second["edge_change"], second["core_nodes"], second["core_edges"]) == (76, 13, 78)
    assert second["density_change"] == pytest.approx(2 / 3)
    assert np.isnan([statistics.added_nodes[0], statistics.dropped_edges[0], statistics.density_change[0]]).all()


@given(st.lists(st.tuples(st.integers(0, 6), st.integers(0, 6), st.integers(0, 3)), max_size=70))
def test_statistics_match_networkx(edges):
    statistics = compute_statistics(edges, slices=5)
    graphs = [nx.Graph((u, v) for u, v, t in edges if t == time and u != v) for time in range(5)]
    for time, graph in enumerate(graphs):
        core = nx.k_core(graph) if graph else graph
        expected = {
            "nodes": len(graph),
            "edges": graph.size(),
            "density": nx.density(graph),
            "mean_degree": 2 * graph.size() / max(len(graph), 1),
            "core_k": max(nx.core_number(graph).values(), default=0),
            "core_nodes": len(core),
            "core_edges": core.size(),
        }
        if time:
            previous = graphs[time - 1]
            expected |= {
                "added_nodes": len(set(graph) - set(previous)),
                "dropped_nodes": len(set(previous) - set(graph)),
                "added_edges": sum(not previous.has_edge(*edge) for edge in graph.edges),
                "dropped_edges": sum(not graph.has_edge(*edge) for edge in previous.edges),
                "density_change": nx.density(graph) - nx.density(previous),
            }
        assert {name: getattr(statistics, name)[time] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("edge", [(0, 1, -1), (0, 1, 3), (-1, 1, 0)])
def test_out_of_range_node_or_time_raises(edge):
    with pytest.raises(ValueError, match="numbered from 0"):
        compute_statistics([edge], slices=3)
