import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from citescope.common.errors import InputError
from citescope.graph.community.scores import compare_partitions

SKLEARN_METRICS = (
    metrics.normalized_mutual_info_score,
    metrics.adjusted_mutual_info_score,
    metrics.adjusted_rand_score,
    metrics.v_measure_score,
)
pytestmark = pytest.mark.filterwarnings("ignore:The number of unique classes")


def assert_matches_sklearn(a, b):
    assert compare_partitions(a, b) == pytest.approx([score(a, b) for score in SKLEARN_METRICS], abs=1e-9)


@given(st.lists(st.tuples(st.integers(-2, 3), st.integers(0, 5)), min_size=7, max_size=40))
def test_small_partitions_match_sklearn(pairs):
    assert_matches_sklearn(*np.array(pairs).T)


@pytest.mark.parametrize("unchanged_share", [0, 0.5, 0.99])
def test_heavy_tailed_partitions_match_sklearn(unchanged_share):
    rng = np.random.default_rng(1)
    a = rng.zipf(1.6, 8000)
    assert_matches_sklearn(a, np.where(rng.random(len(a)) < unchanged_share, a, rng.permutation(a)))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ([], []),
        ([3], [5]),
        ([0, 0, 0], [1, 1, 1]),
        ([0, 0, 0, 0], [0, 1, 2, 3]),
        ([0, 0, 1, 1], [7, 7, 7, 7]),
        ([0, 1], [1, 0]),
        ([0, 1, 2, 3], [3, 2, 1, 0]),
        ([0, 1, 2, 3], [0, 0, 1, 1]),
        ([0, 0, 1, 1], [0, 1, 0, 1]),
        ([0, 0, 1, 2], [0, 1, 2, 2]),
        (["x", "x", "y", "z", "z"], [True, True, False, False, True]),
        ([2**62, 2**62, -1, 5, 5], [1.0, 2.0, 2.0, 3.0, 3.0]),
        (pd.Series(list("aabbc"), dtype="category"), pd.Series(list("abbcc"), index=range(5, 0, -1))),
    ],
)
def test_edge_cases_match_sklearn(a, b):
    assert_matches_sklearn(a, b)


def test_equal_partitions_score_exactly_one():
    assert compare_partitions(np.arange(5000), np.arange(5000)[::-1]) == (1, 1, 1, 1)


def test_two_communities_of_60_000_do_not_overflow():
    a = np.repeat(np.array([0, 1], np.int32), 60_000)
    assert_matches_sklearn(a, np.roll(a, 7000))


def test_contingency_table_over_32_bits_matches_sklearn():
    a, b = np.arange(140_000) // 2, (np.arange(140_000) + np.arange(140_000) // 100_000) // 2
    scores = compare_partitions(a, b)
    assert scores.nmi == pytest.approx(metrics.normalized_mutual_info_score(a, b), abs=1e-9)
    assert scores.ari == pytest.approx(metrics.adjusted_rand_score(a, b), abs=1e-9)


@pytest.mark.parametrize(
    ("a", "message"),
    [
        ([0, 1], "2 and 3 items"),
        ([[0, 1, 2]], "flat sequence"),
        ([0, 1, np.nan], "missing labels"),
        (["a", None, "b"], "missing labels"),
        (["a", np.nan, "b"], "missing labels"),
        ([1, "1", 2], "mixed types"),
    ],
)
def test_invalid_labels_raise_input_error(a, message):
    with pytest.raises(InputError, match=message):
        compare_partitions(a, [0, 1, 1])
