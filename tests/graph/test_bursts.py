from itertools import combinations

import numpy as np
import pytest

from citescope.graph.bursts import POST_THRESHOLDS, burst_detectors, forecast_series
from citescope.graph.slices import slice_statistics
from citescope.graph.temporal import temporal_graph

BURST_MONTHS = [30, 55, 61, 90, 110]


def simulate_growing_field(seed, burst_months=(), january_factor=1):
    """Simulate 120 months of thirtyfold growth. In a burst month, a new group adds at least 40% more papers."""
    rng, edges = np.random.default_rng(seed), []
    for month in range(120):
        paper_rate = 20 * 30 ** (month / 120)
        sizes = 2 + rng.poisson(1, rng.poisson(paper_rate * (1 if month % 12 else january_factor)))
        teams = [rng.integers(0, int(30 * paper_rate), size) for size in sizes]
        if month in burst_months:
            group = 100_000 + 1000 * month + np.arange(40 + int(paper_rate))
            teams += [rng.choice(group, 6, replace=False) for _ in range(40 + int(0.4 * paper_rate))]
        edges += [(u, v, month) for team in teams for u, v in combinations(team.tolist(), 2)]
    return slice_statistics(temporal_graph(*np.array(edges).T))


def detect_bursts(statistics, **options):
    detectors = burst_detectors(statistics, per_year=12, **options)
    return {detector.name: set(np.flatnonzero(detector.fires(statistics)).tolist()) for detector in detectors}


def test_planted_bursts_are_detected_with_few_false_alarms():
    detected = [set().union(*detect_bursts(simulate_growing_field(seed, BURST_MONTHS)).values()) for seed in range(5)]
    assert all(months >= set(BURST_MONTHS) for months in detected)
    assert sum(len(months - set(BURST_MONTHS)) for months in detected) <= 6  # 1% of the slices


def test_fixed_thresholds_fire_always_or_never_in_growing_field():
    statistics = simulate_growing_field(1, BURST_MONTHS)
    fixed = detect_bursts(statistics, fixed=POST_THRESHOLDS | {"added_nodes": 200})
    assert fixed["added_nodes"] >= set(range(70, 120))
    assert fixed["density_change"] == set()
    assert fixed["core_size"] == set(np.flatnonzero(statistics.core_nodes > 50))


def test_seasonal_peak_is_not_flagged_after_two_years():
    assert not {
        month for month in detect_bursts(simulate_growing_field(2, january_factor=4))["added_nodes"] if month > 24
    }


def test_forecast_is_robust_to_outliers_and_nans():
    series = 0.5 * np.arange(30.0)
    series[[10, 12]] = 100, np.nan
    level, spread = forecast_series(series, window=12)
    assert np.isnan(level[:5]).all()
    assert level[5:] == pytest.approx(0.5 * np.arange(5, 30))
    assert spread[5:] == pytest.approx(0)


@pytest.mark.parametrize("slices", [1, 7, 13, 24, 25])
def test_constant_series_has_no_bursts(slices):
    graph = temporal_graph(np.zeros(slices), np.ones(slices), np.arange(slices))
    assert not any(detect_bursts(slice_statistics(graph)).values())
