from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.graph.burstiness import cohesion, densest_subgraph
from citescope.graph.dense_cores import dense_core, find_densest_segments, pareto_front
from citescope.graph.temporal import temporal_graph

NAMES = "abcdefghijxyz"
CLIQUES = [("abcd", [1, 2, 3]), ("efghij", [4]), ("xyz", range(6)), ("de", [2]), ("ax", [0, 5])]
TOY_EDGES = [(*pair, t) for team, times in CLIQUES for pair in combinations(map(NAMES.index, team), 2) for t in times]
SLICE_COUNT = 6
EDGE_SETS = st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5), st.integers(0, SLICE_COUNT - 1)), max_size=60).map(
    lambda edges: {(min(u, v), max(u, v), t) for u, v, t in edges if u != v}
)


def build_graph(edges, slices=SLICE_COUNT):
    return temporal_graph(*np.array(list(edges), dtype=int).reshape(-1, 3).T, slices)


def format_members(members):
    return "".join(NAMES[member] for member in members)


def compute_max_window_mean(series, span):
    windows = [(a, b) for a in range(len(series)) for b in range(a + span, len(series) + 1)]
    return max(Fraction(sum(series[a:b]), b - a) for a, b in windows)


def compute_min_density(edges, members, span):
    inside = [(u, v, t) for u, v, t in edges if u in members and v in members]
    series = (
        [sum(t == time and node in (u, v) for u, v, t in inside) for time in range(SLICE_COUNT)] for node in members
    )
    return min(compute_max_window_mean(counts, span) for counts in series)


def generate_subsets():
    return (members for size in range(2, 7) for members in combinations(range(6), size))


def build_star_graph(series):
    return build_graph([(0, 1 + leaf, t) for t, count in enumerate(series) for leaf in range(count)], len(series))


def test_segment_densities_match_published_example():
    graph = build_star_graph([4, 2, 3, 4, 4, 2, 2, 6, 1])
    assert [find_densest_segments(graph, span).density[0] for span in range(1, 6)] == [6, 4, 11 / 3, 18 / 5, 18 / 5]


def test_densest_window_matches_brute_force():
    rng = np.random.default_rng(1)
    for _ in range(300):
        series = [*(rng.integers(0, 9, 24) * (rng.random(24) < rng.random())).tolist(), 1]
        span = int(rng.integers(1, 12))
        density, first, last = (values[0] for values in find_densest_segments(build_star_graph(series), span))
        assert (
            density
            == float(compute_max_window_mean(series, span))
            == sum(series[first : last + 1]) / (last - first + 1)
        )
        assert first >= 0 and first + span - 1 <= last < 25


@pytest.mark.parametrize(
    ("span", "delta", "members"), [(3, 3, "abcd"), (2, 2.5, "abcdefghij"), (3, 2, "abcdxyz"), (4, 3, ""), (7, 0.1, "")]
)
def test_toy_cores(span, delta, members):
    assert format_members(dense_core(build_graph(TOY_EDGES), span, delta).members) == members


def test_toy_density_separability_and_front():
    graph = build_graph(TOY_EDGES)
    assert cohesion(graph, np.arange(4)) == pytest.approx((18, 3, 9, 6, 1 / (26 / 78)))
    assert cohesion(graph, np.arange(10))[2:4] == pytest.approx((6.8, 3.4))
    assert np.isnan(cohesion(graph, np.arange(13)).average_separability)
    front = [(core.span, core.delta, format_members(core.members)) for core in pareto_front(graph)]
    assert front == [(1, 5, "efghij"), (3, 3, "abcd"), (4, 9 / 4, "abcd"), (6, 2, "xyz")]


@given(EDGE_SETS, st.integers(1, SLICE_COUNT), st.sampled_from(["1/3", "0.6", "1", "1.2", "2"]))
def test_core_is_union_of_all_qualifying_sets(edges, span, delta):
    expected = {
        node
        for members in generate_subsets()
        if compute_min_density(edges, members, span) >= Fraction(delta)
        for node in members
    }
    assert set(dense_core(build_graph(edges), span, float(Fraction(delta))).members) == expected


@given(EDGE_SETS)
def test_pareto_front_matches_brute_force(edges):
    best = [
        max(compute_min_density(edges, members, span) for members in generate_subsets())
        for span in range(1, SLICE_COUNT + 1)
    ] + [0]
    front = pareto_front(build_graph(edges))
    expected = [(span, float(best[span - 1])) for span in range(1, SLICE_COUNT + 1) if best[span - 1] > best[span]]
    assert [core[:2] for core in front] == expected
    for core in front:
        assert np.array_equal(core.members, dense_core(build_graph(edges), core.span, core.delta).members)


@pytest.mark.parametrize(("edges", "team"), [(20_000, 0), (900, 0), (3000, 15)])
def test_pareto_front_of_larger_graph_is_not_dominated(edges, team):
    rng = np.random.default_rng(2)
    random_edges = np.vstack([400 * rng.random((2, edges)) ** 2, 40 * rng.random(edges) ** 0.5]).T
    graph = build_graph([*random_edges, *((*pair, 7) for pair in combinations(range(400, 400 + team), 2))], 40)
    front = pareto_front(graph)
    assert front[-1].span == 40
    for core in front:
        assert np.array_equal(core.members, dense_core(graph, core.span, core.delta).members)
        assert not len(dense_core(graph, core.span, core.delta + 1e-9).members)
        assert not len(dense_core(graph, core.span + 1, core.delta).members)
    for span in range(1, 41):
        best = max(core.delta for core in front if core.span >= span)
        assert not len(dense_core(graph, span, best + 1e-9).members)


@given(EDGE_SETS.filter(bool))
def test_densest_subgraph_reaches_half_the_optimum(edges):
    def compute_edge_ratio(members):
        return sum(u in members and v in members for u, v, _ in edges) / len(members)

    assert (
        compute_edge_ratio(set(densest_subgraph(build_graph(edges))))
        >= max(map(compute_edge_ratio, generate_subsets())) / 2
    )


def test_densest_subgraph_finds_a_planted_group():
    background = np.random.default_rng(3).integers(0, [500, 500, SLICE_COUNT], (1500, 3)).tolist()
    planted = [(u, v, t) for u, v in combinations(range(100, 108), 2) for t in (1, 2, 4)]
    assert densest_subgraph(build_graph(background + planted)).tolist() == list(range(100, 108))
