import contextlib
from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.common.errors import InputError
from citescope.graph.lfr import LfrParameters, assign_keywords, generate_lfr

DEFAULT_PARAMETERS = LfrParameters(2000, 20, 0.1, 12, 50, 2, 50, 175, 1)


@pytest.mark.parametrize("mixing", [0, 0.1, 0.5])
def test_graph_satisfies_parameters(mixing):
    graph = generate_lfr(replace(DEFAULT_PARAMETERS, mixing=mixing), seed=1)
    tails = np.repeat(np.arange(2000), graph.adjacency.degrees)
    network = nx.Graph(zip(tails.tolist(), graph.adjacency.indices.tolist(), strict=True))
    groups = [set(np.flatnonzero(graph.labels == label).tolist()) for label in range(20)]
    assert graph.mixing == pytest.approx(1 - nx.community.partition_quality(network, groups)[0])
    assert graph.mixing == pytest.approx(mixing, abs=0.01)
    assert graph.mean_degree == network.number_of_edges() / 1000 == pytest.approx(12, abs=0.5)
    assert graph.adjacency.degrees.max() <= 50
    assert all(50 <= len(group) <= 175 for group in groups)


@pytest.mark.parametrize("exponent", [2, 3])
def test_degree_distribution_has_requested_exponent(exponent):
    parameters = replace(DEFAULT_PARAMETERS, size=8000, min_community=200, max_community=700, degree_exponent=exponent)
    counts = np.bincount(generate_lfr(parameters, seed=2).adjacency.degrees)
    assert -np.polyfit(np.log(np.arange(9, 30)), np.log(counts[9:30]), 1)[0] == pytest.approx(exponent, abs=0.2)


def test_graph_depends_on_seed_and_not_on_thread_count():
    import networkit

    first, other = generate_lfr(DEFAULT_PARAMETERS, seed=2**62), generate_lfr(DEFAULT_PARAMETERS, seed=4)
    networkit.setNumberOfThreads(3)
    repeated = generate_lfr(DEFAULT_PARAMETERS, seed=2**62)
    assert networkit.getMaxNumberOfThreads() == 3
    assert np.array_equal(first.adjacency.indices, repeated.adjacency.indices)
    assert not np.array_equal(first.labels, other.labels)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"communities": 50}, "cannot be split into 50"),
        ({"communities": 39}, "exactly 39 communities.*about 20"),
        ({"mean_degree": 60}, "at least mean_degree"),
        ({"max_degree": 2000}, "below the size"),
        ({"mean_degree": 1.5}, "Raise mean_degree"),
        ({"mean_degree": 200, "max_degree": 400}, "too small for their members"),
        ({"mixing": 0.0003}, "too few nodes have edges between"),
    ],
)
def test_unsatisfiable_parameters_raise_input_error(changes, message):
    with pytest.raises(InputError, match=message):
        generate_lfr(replace(DEFAULT_PARAMETERS, **changes), seed=1)


@given(
    st.integers(4, 200), st.integers(2, 6), st.sampled_from([0, 0.01, 0.2, 0.95]), st.integers(1, 20), st.integers(0, 9)
)
def test_generation_terminates_for_any_parameters(size, count, mixing, degree, seed):
    parameters = LfrParameters(
        size, count, mixing, (1 + degree) / 2, degree, 2, size // count // 2, 2 * size // count, 1
    )
    with contextlib.suppress(InputError):
        graph = generate_lfr(parameters, seed)
        assert len(set(graph.labels)) == count
        assert graph.adjacency.degrees.max() <= degree


@pytest.mark.parametrize("rho", [0, 0.2385, 1])
def test_keyword_assignment_preserves_counts_and_has_expected_purity(rho):
    labels = np.arange(20_000) % 20
    keywords = assign_keywords(labels, rho, seed=1)
    assert np.array_equal(np.bincount(keywords), np.bincount(labels))
    assert np.mean(keywords == labels) == pytest.approx(1 - rho + rho / 20, abs=0.005)
