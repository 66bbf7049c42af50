import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from citescope.graph.models.beta import fit_beta
from citescope.graph.models.dyads import compute_expected_degrees
from citescope.graph.models.hypergraph import find_distinct_edges, fit_hypergraph_beta
from citescope.graph.models.p1 import RECIPROCATIONS, Arcs, fit_p1
from citescope.graph.rows import group_rows

PAIRS = np.array(list(itertools.combinations(range(6), 2)))


def get_pair_probabilities(fit, pairs=PAIRS):
    return fit.probabilities[fit.classes[pairs[:, 0]], fit.classes[pairs[:, 1]]]


def build_incidence_matrix(sets, nodes):
    return np.array([[node in members for members in sets] for node in range(nodes)], dtype=float)


def test_beta_of_the_karate_club():
    fit = fit_beta(np.array([degree for _, degree in nx.karate_club_graph().degree]))
    assert fit.status == "interior"
    assert fit.beta[[0, 11, 33]] == pytest.approx([1.2686, -2.8517, 1.4101], abs=1e-4)


def test_a_path_of_four_has_only_an_extended_estimate():
    fit = fit_beta(np.array([1, 2, 2, 1]))
    assert fit.status == "boundary"
    assert np.isnan(fit.beta).all()
    pairs = np.array(list(itertools.combinations(range(4), 2)))
    assert get_pair_probabilities(fit, pairs) == pytest.approx([0.5, 0.5, 0, 1, 0.5, 0.5])


def test_isolated_nodes_do_not_affect_the_fit():
    fit = fit_beta(np.array([0, 2, 2, 2, 2, 2]))
    assert (fit.status, fit.beta.tolist()) == ("interior", pytest.approx([-np.inf, 0, 0, 0, 0, 0], abs=1e-9))


def test_a_hub_joined_to_nearly_everyone_converges():
    degrees = np.array([1997] + [3] * 1997 + [2, 2])
    fit = fit_beta(degrees)
    p = fit.probabilities[fit.classes[0], fit.classes[1:]]
    assert (fit.status, p.sum()) == ("interior", pytest.approx(1997))


@settings(max_examples=40)
@given(
    st.integers(1, 2).flatmap(lambda n: st.tuples(st.just(n), st.lists(st.integers(0, n), min_size=15, max_size=15)))
)
def test_beta_fixes_exactly_the_pairs_that_linear_programming_finds_forced(case):
    trials, counts = case[0], np.array(case[1])
    design = build_incidence_matrix(PAIRS, 6)
    fit = fit_beta((design @ counts).astype(int), trials)
    p = get_pair_probabilities(fit)
    assert design @ p * trials == pytest.approx(design @ counts, abs=1e-7)
    for pair, fitted in enumerate(p):
        sign = 1 if counts[pair] == trials else -1
        extreme_count = linprog(sign * np.eye(15)[pair], A_eq=design, b_eq=design @ counts, bounds=(0, trials)).x[pair]
        assert (fitted in (0, 1)) == (counts[pair] in (0, trials) and abs(extreme_count - counts[pair]) < 1e-7)
    free = (p > 0) & (p < 1)
    pearson = np.sum((counts - trials * p)[free] ** 2 / (trials * p * (1 - p))[free])
    assert fit.compute_chi_square(*PAIRS[counts > 0].T, counts[counts > 0], trials) == pytest.approx(pearson, abs=1e-7)


def test_generalised_beta_of_the_reference_table():
    table = np.array([(0, 3, 1, 0), (2, 0, 0, 1), (0, 1, 0, 2), (1, 0, 2, 0)])
    fit = fit_beta((table + table.T).sum(axis=1), trials=5)
    assert fit.beta == pytest.approx([0.0705, 0.0705, -0.3425, -0.3425], abs=1e-4)


def build_p1_design(reciprocation):
    """Sufficient statistics, one column for each state of each pair."""
    columns = []
    for i, j in PAIRS:
        for forward, backward in ((0, 0), (1, 0), (0, 1), (1, 1)):
            sent, received, mutual = np.zeros((3, 6))
            sent[[i, j]], received[[j, i]], mutual[[i, j]] = (
                (forward, backward),
                (forward, backward),
                forward * backward,
            )
            extra = {"zero": [], "constant": [mutual.sum()], "dyad": mutual}[reciprocation]
            columns.append([*sent, *received, *extra])
    return np.array(columns).T


@pytest.mark.parametrize("reciprocation", RECIPROCATIONS)
@settings(max_examples=40)
@example(states=[3, 3, 1, 1, 0, 3, 0, 1, 3, 1, 0, 3, 0, 2, 3])
@given(states=st.lists(st.integers(0, 3), min_size=15, max_size=15).filter(any))
def test_p1_matches_its_statistics_and_detects_the_boundary(states, reciprocation):
    states = np.array(states)
    tails, heads = np.concatenate([PAIRS[states & 1 > 0], PAIRS[states & 2 > 0, ::-1]]).T
    arcs = Arcs.from_endpoints(6, tails, heads)
    fit = fit_p1(arcs, reciprocation)
    i, j = fit.classes[PAIRS.T]
    weights = np.stack([np.ones(15), fit.a[i] * fit.b[j], fit.a[j] * fit.b[i], fit.r[i] * fit.r[j]])
    p = (weights / weights.sum(axis=0)).T.ravel()
    design, observed = build_p1_design(reciprocation), np.eye(4)[states].ravel()
    assert design @ p == pytest.approx(design @ observed, abs=1e-4 if fit.status != "not converged" else 1e-2)
    assert fit.compute_chi_square(arcs) == pytest.approx(np.sum(1 / p[observed > 0] - 1), rel=1e-7, abs=1e-7)
    # The estimate exists when some distribution with these statistics gives every open state a positive probability.
    equal = np.vstack([design, np.kron(np.eye(15), np.ones(4))])[:, p > 0]
    min_probability = linprog(
        [0] * equal.shape[1] + [-1],
        A_eq=np.column_stack([equal, equal.sum(axis=1)]),
        b_eq=[*design @ observed, *np.ones(15)],
    ).x[-1]
    assert (fit.status == "interior") == (min_probability > 1e-9)


def test_expected_degrees_by_moments_equal_the_sum_over_all_pairs():
    random = np.random.default_rng(1)
    a, b, r = random.lognormal(-3, 2, (3, 900)) * (random.random((3, 900)) < 0.8)
    sizes = random.integers(1, 50, 900).astype(float)
    shares = (sizes - np.eye(900)) / (1 + np.outer(a, b) + np.outer(b, a) + np.outer(r, r))
    expected = np.array([a * (shares @ b), b * (shares @ a), r * (shares @ r)])
    assert compute_expected_degrees(sizes, a, b, r) == pytest.approx(expected, rel=1e-10)


def enumerate_expected_degrees(beta, sizes):
    sets = [members for size in sizes for members in itertools.combinations(range(len(beta)), size)]
    odds = np.exp([beta[list(members)].sum() for members in sets])
    return build_incidence_matrix(sets, len(beta)) @ (odds / (1 + odds))


def test_hypergraph_beta_of_the_reference_edges():
    degrees = np.bincount([int(node) - 1 for node in "123124125135146236456"])
    fit = fit_hypergraph_beta(degrees, {3: 7})
    assert (fit.status, fit.beta.tolist()) == ("interior", pytest.approx([0.9608, 0.1987, *[-0.6486] * 4], abs=1e-4))


@pytest.mark.parametrize("sizes", [(2,), (3,), (5,), (2, 3, 4)])
@pytest.mark.parametrize("density", [0.01, 0.05, 0.6])
def test_hypergraph_beta_matches_the_observed_degrees(sizes, density):
    random = np.random.default_rng(1)
    sets = [members for size in sizes for members in itertools.combinations(range(14), size)]
    edges = [members for members in sets if random.random() < density * (3 if 0 in members else 1) ** 0.4] + sets[:2]
    degrees = np.bincount(np.concatenate(edges), minlength=14)
    fit = fit_hypergraph_beta(degrees, {size: sum(len(members) == size for members in edges) for size in sizes})
    assert enumerate_expected_degrees(fit.beta, sizes) == pytest.approx(degrees, rel=1e-4)


def test_hypergraph_beta_of_pairs_is_the_beta_model_at_scale():
    degrees = np.minimum(np.random.default_rng(2).zipf(2.2, 200_000), 900)
    assert fit_hypergraph_beta(degrees, {2: degrees.sum() // 2}).beta == pytest.approx(fit_beta(degrees).beta, abs=1e-6)


@pytest.mark.parametrize("edges", ["012", "012 013", "012 034 056 013"])
def test_an_author_of_every_hyperedge_is_a_boundary_case(edges):
    degrees = np.bincount([int(node) for node in edges.replace(" ", "")])
    assert fit_hypergraph_beta(degrees, {3: len(edges.split())}).status == "boundary"


def test_repeated_author_sets_count_once():
    teams = group_rows(5, np.array([0, 0, 1, 1, 2, 4, 4]), np.array([1, 300, 1, 300, 7, 1, 2]))
    assert {size: sorted(sets.tolist()) for size, sets in find_distinct_edges(teams).items()} == {
        1: [[7]],
        2: [[1, 2], [1, 300]],
    }
