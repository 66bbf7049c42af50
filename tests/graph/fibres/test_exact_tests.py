from collections import Counter

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import chisquare

from citescope.graph.models.beta import fit_beta
from citescope.graph.models.fibres import walk as walk_module
from citescope.graph.models.fibres.graphs import GraphChain, build_beta_fibre, build_p1_fibre
from citescope.graph.models.fibres.significance import compute_tails, sample_statistics
from citescope.graph.models.fibres.tables import TableChain
from citescope.graph.models.fibres.walk import run_walk
from citescope.graph.models.loglinear import BOUNDARY, CountTable, fit_loglinear
from citescope.graph.models.p1 import Arcs, fit_p1
from citescope.graph.rows import group_rows

K4 = "12 13 14 23 24 34"
D = "12 21 13 31 34 43 56 65 14 23 25 45 51 62"
TABLE = np.array([(0, 3, 1, 0), (2, 0, 0, 1), (0, 1, 0, 2), (1, 0, 2, 0)])
# graph, model, graphs in the fibre, chi-square, and by enumeration the p-values of chi-square and of triangles
ENUMERATED = [
    ("12 23 14 45 56 57 78", "beta", 591, 26.5887, 504 / 591, 1),
    (f"{K4} 56 78", "beta", 291, 63.4802, 3 / 291, 3 / 291),
    ("12 23 13 45 56 46 34", "beta", 54, 14.8803, 1, 6 / 54),
    (f"{K4} 56 57 58 67 68 78", "beta", 19355, 28, 1, 35 / 19355),
    (D, "zero", 2734, 47.6259, 344 / 2734, None),
    (D, "constant", 821, 45.4239, 313 / 821, None),
    (D, "dyad", 88, 33.0936, 66 / 88, None),
]


def build_chain(text, model):
    ends = np.array([[int(node) - 1 for node in pair] for pair in text.split()]).T
    nodes = int(ends.max()) + 1
    if model == "beta":
        return GraphChain(build_beta_fibre(nodes, *ends), [fit_beta(np.bincount(ends.ravel()))])
    arcs = Arcs.from_endpoints(nodes, *ends)
    fit = fit_p1(arcs, model)
    return GraphChain(build_p1_fibre(arcs, model, fit.rho), [fit])


def count_visits(fibre, draws, steps=400):
    visit_counts = Counter()
    for seed in np.random.default_rng(1).integers(2**63, size=draws):
        fibre, _ = run_walk(fibre, steps, seed)
        pairs = fibre.ends.tolist()
        visit_counts[frozenset(map(tuple, pairs[: fibre.arcs])), frozenset(map(frozenset, pairs[fibre.arcs :]))] += 1
    return visit_counts


def approximate_p_value(exact, walks):
    return pytest.approx(exact, abs=3.5 * (exact * (1 - exact) / walks) ** 0.5 + 1 / walks)


@pytest.mark.parametrize(("graph", "model", "size", "chi_square", "p", "p_triangles"), ENUMERATED)
def test_sampled_p_values_match_the_enumerated_ones(graph, model, size, chi_square, p, p_triangles):
    chain = build_chain(graph, model)
    observed, sampled = chain.compute_statistics(), sample_statistics(chain, 2000, 1, range(2, 3002))
    assert observed[0] == pytest.approx(chi_square, abs=1e-4)
    assert compute_tails(observed[0], sampled[:, 0]).p_upper == approximate_p_value(p, 3000)
    if p_triangles:
        assert compute_tails(observed[1], sampled[:, 1]).p_upper == approximate_p_value(p_triangles, 3000)


@pytest.mark.parametrize(("graph", "model", "size"), [case[:3] for case in ENUMERATED if case[2] < 3000])
def test_walks_sample_the_whole_fibre_uniformly(graph, model, size):
    visit_counts = count_visits(build_chain(graph, model).fibre, 13 * size, steps=2000 if model == "dyad" else 400)
    assert len(visit_counts) == size
    assert chisquare(list(visit_counts.values())).pvalue > 0.001


def test_constant_reciprocation_of_the_reference_graph():
    assert build_chain(D, "constant").fits[0].rho == pytest.approx(0.8253, abs=1e-4)


@pytest.mark.parametrize("graph", ["12 34 41", "12 23 31"])
def test_walk_connects_fibres_that_swaps_do_not(graph):
    assert len(count_visits(build_chain(graph, "dyad").fibre, 100)) == 2


@pytest.mark.parametrize("model", ["zero", "constant", "dyad"])
def test_hash_table_and_bit_matrix_give_the_same_walk(model, monkeypatch):
    ends = np.array(nx.gnm_random_graph(30, 190, seed=1, directed=True).edges).T
    fibre = build_p1_fibre(Arcs.from_endpoints(30, *ends), model)
    by_matrix = run_walk(fibre, 20_000, 5)
    monkeypatch.setattr(walk_module, "MAX_MATRIX_NODES", 0)
    by_hash = run_walk(fibre, 20_000, 5)
    assert by_hash[1] == by_matrix[1] > 1000
    assert np.array_equal(by_hash[0].ends, by_matrix[0].ends)


def test_a_fibre_of_one_graph_accepts_no_move():
    assert run_walk(build_chain("12 13 14 15", "beta").fibre, 5000, 1)[1] == 0


def test_triangles_and_transitive_triples_agree_with_matrix_products():
    graph = nx.gnm_random_graph(25, 160, seed=2, directed=True)
    arcs, ends = nx.to_numpy_array(graph), np.array(graph.edges).T
    for model in ("zero", "dyad"):
        chain = GraphChain(
            build_p1_fibre(Arcs.from_endpoints(25, *ends), model), [fit_p1(Arcs.from_endpoints(25, *ends), model)]
        )
        assert chain.compute_statistics()[1] == (arcs @ arcs * arcs).sum()
    ends = np.array(nx.karate_club_graph().edges).T
    assert GraphChain(build_beta_fibre(34, *ends), [fit_beta(np.bincount(ends.ravel()))]).compute_statistics()[1] == 45


def stack_tables(*tables):
    rows, others = np.nonzero(np.vstack(tables))
    authors = np.tile(np.arange(4, dtype=np.int32), len(tables))
    counts = np.vstack(tables)[rows, others].astype(np.int32)
    return CountTable(4 * np.arange(len(tables) + 1), authors, group_rows(len(authors), rows, others), counts)


def test_loglinear_fit_and_test_of_the_reference_table():
    fit = fit_loglinear(stack_tables(TABLE))
    assert fit.expected[:2] == pytest.approx([1.6342, 1.1829], abs=1e-4)
    chain = TableChain.from_table(stack_tables(TABLE), fit)
    assert [*fit.chi_square, *chain.compute_statistics()] == pytest.approx([9.3324] * 2, abs=1e-4)
    sampled = sample_statistics(chain, 1000, 1, range(2, 8002))
    assert compute_tails(chain.compute_statistics()[0], sampled[:, 0]).p_upper == approximate_p_value(0.12576, 8000)


@settings(max_examples=60)
@given(st.lists(st.sampled_from([0, 0, 1, 2, 9]), min_size=16, max_size=16), st.sampled_from([1, 1, 10**6]))
def test_loglinear_fit_matches_the_margins_with_a_hub(cells, hub):
    off_diagonal = 1 - np.eye(4, dtype=int)
    table = np.reshape(cells, (4, 4)) * off_diagonal
    table[2] *= hub
    table[:, 2] *= hub
    fit, sent, received = fit_loglinear(stack_tables(table)), table.sum(axis=1), table.sum(axis=0)
    assert (fit.status[0] == BOUNDARY) == ((sent + received).max() == table.sum())
    if fit.status[0] != BOUNDARY:
        # A table of the form s[i] t[j] that has the observed margins is the maximum-likelihood fit.
        rows, columns = np.nonzero(table)
        column_factors = np.zeros(4)
        column_factors[columns] = fit.expected / fit.row_factors[rows]
        fitted = np.outer(fit.row_factors * (sent > 0), column_factors) * off_diagonal
        assert [*fitted.sum(axis=1), *fitted.sum(axis=0)] == pytest.approx([*sent, *received], rel=1e-7)


def test_strata_are_fitted_and_shuffled_independently():
    star = np.array([(0, 2, 1, 0), (1, 0, 0, 0), (0, 0, 0, 0), (3, 0, 0, 0)])
    table = stack_tables(TABLE, star, 2 * TABLE.T)
    fit = fit_loglinear(table)
    assert fit.chi_square == pytest.approx([9.3324, 0, 2 * 9.3324], abs=1e-3)
    assert (fit.status == BOUNDARY).tolist() == [False, True, False]
    chain, move_count = TableChain.from_table(table, fit).advance(5000, 1)
    assert move_count > 0
    assert np.array_equal(chain.rows // 4, chain.rows[chain.permutation] // 4)
    assert sorted(chain.permutation) == list(range(39))
    assert not np.any(chain.citing == chain.cited[chain.permutation])


def test_table_walk_reverses_a_three_cycle():
    table = stack_tables(np.array([(0, 1, 0, 0), (0, 0, 1, 0), (1, 0, 0, 0), (0, 0, 0, 0)]))
    chain = TableChain.from_table(table, fit_loglinear(table))
    assert len({tuple(chain.advance(200, seed)[0].permutation) for seed in range(30)}) == 2
