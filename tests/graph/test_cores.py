import igraph
import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.graph.adjacency import undirected
from citescope.graph.cores import compute_core_numbers, compute_directed_core_numbers, mask_innermost_core

arc_sets = st.sets(st.tuples(st.integers(0, 9), st.integers(0, 9)).filter(lambda arc: arc[0] != arc[1]), max_size=70)


def list_endpoints(arcs):
    return np.array(sorted(arcs), dtype=np.int64).reshape(-1, 2).T


@given(arc_sets)
def test_undirected_cores_agree_with_networkx(arcs):
    graph = nx.empty_graph(10)
    graph.add_edges_from(arcs)
    assert dict(enumerate(compute_core_numbers(undirected(10, *list_endpoints(arcs))))) == nx.core_number(graph)


@pytest.mark.parametrize(("degree", "mode"), [("in", "in"), ("out", "out"), ("total", "all")])
@given(arcs=arc_sets)
def test_directed_cores_agree_with_igraph(arcs, degree, mode):
    expected = igraph.Graph(n=10, edges=sorted(arcs), directed=True).coreness(mode=mode)
    assert compute_directed_core_numbers(10, *list_endpoints(arcs), degree).tolist() == expected


def test_innermost_core_of_the_karate_club():
    k, members = mask_innermost_core(
        compute_core_numbers(undirected(34, *list_endpoints(nx.karate_club_graph().edges)))
    )
    assert (k, (np.flatnonzero(members) + 1).tolist()) == (4, [1, 2, 3, 4, 8, 9, 14, 31, 33, 34])


def test_a_graph_without_nodes_has_an_empty_core():
    k, members = mask_innermost_core(compute_core_numbers(undirected(0, *list_endpoints([]))))
    assert (k, len(members)) == (0, 0)
