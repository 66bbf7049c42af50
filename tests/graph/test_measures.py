import numpy as np
import pytest

from citescope.graph.measures import compute_principal_components


def test_principal_components_match_eigenvectors_of_correlation_matrix():
    measures = np.random.default_rng(1).normal(size=(20, 3)) * [1e5, 1, 0.01]
    measures = np.column_stack([measures, -2 * measures[:, 1]])
    scores, variance_ratios, loadings = compute_principal_components(np.column_stack([measures, np.full(20, 0.1)]))
    eigenvalues, eigenvectors = np.linalg.eigh(np.corrcoef(measures.T))
    assert variance_ratios == pytest.approx(eigenvalues[:-3:-1] / 4)
    assert np.abs(loadings[:, :4]) == pytest.approx(np.abs(eigenvectors[:, :-3:-1].T))
    assert scores == pytest.approx((measures - measures.mean(axis=0)) / measures.std(axis=0) @ loadings[:, :4].T)
    assert loadings[0, 1] == pytest.approx(-loadings[0, 3]) and loadings[0, 1] > 0


@pytest.mark.parametrize("row_count", [1, 5])
def test_constant_measures_have_zero_components(row_count):
    scores, variance_ratios, _ = compute_principal_components(np.full((row_count, 4), 0.1))
    assert scores.tolist() == [[0, 0]] * row_count
    assert variance_ratios.tolist() == [0, 0]
