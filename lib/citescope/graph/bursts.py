"""Three burst detectors on slice statistics, with fixed or adaptive thresholds."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from citescope.graph.slices import SliceStatistics

# Each detector, and the statistic that a fixed threshold applies to.
DETECTORS = {"added_nodes": "added_nodes", "core_size": "core_nodes", "density_change": "density_change"}
# The thresholds of "#100daysofnetworks", day 29, which states none for added nodes.
POST_THRESHOLDS = {"core_size": 50.0, "density_change": 0.1}
WINDOW, SENSITIVITY = 24, 3.5
MIN_HISTORY = 5
# Lower bounds on the spread of each series' logarithm, so that noise after a low-variance window is no burst.
_MIN_SPREAD = {"added_nodes": 0.06, "core_edges": 0.45, "density": 0.08, "mean_degree": 0.06}
# Team sizes are heavy-tailed: without an upper bound, a team of ten times the usual size could stay under the limit.
_MAX_SPREAD = {"core_edges": 0.7}
# Nodes arrive in teams, so the variance of their count is several times that of a Poisson count.
_OVERDISPERSION = 4


class Detector(NamedTuple):
    """Fires in a slice where every statistic in `limits` is above its limit. A NaN limit never fires."""

    name: str
    limits: Mapping[str, np.ndarray]

    @property
    def statistic(self) -> str:
        """The primary statistic, which the `detections` table reports."""
        return next(iter(self.limits))

    def fires(self, statistics: SliceStatistics) -> np.ndarray:
        return np.all([getattr(statistics, name) > limit for name, limit in self.limits.items()], axis=0)


def burst_detectors(
    statistics: SliceStatistics,
    fixed: Mapping[str, float] | None = None,
    *,
    window: int = WINDOW,
    sensitivity: float = SENSITIVITY,
    per_year: int = 1,
) -> list[Detector]:
    """Build the three detectors. Those not in `fixed` get thresholds from the preceding `window` slices."""

    def compute_level_and_limit(name: str) -> tuple[np.ndarray, np.ndarray]:
        # An empty slice has a valid count of added nodes, but no core and no density.
        series = getattr(statistics, name)
        series = series + 1 if name == "added_nodes" else np.where(statistics.edges > 0, series, np.nan)
        level, spread = forecast_series(np.log(series), window, per_year)
        spread = spread.clip(_MIN_SPREAD.get(name, 0), _MAX_SPREAD.get(name))
        return np.exp(level), np.exp(level + sensitivity * spread)

    arrivals, arrival_limit = compute_level_and_limit("added_nodes")
    previous_density = statistics.density - statistics.density_change
    adaptive = {
        "added_nodes": {
            "added_nodes": np.maximum(arrival_limit, arrivals + sensitivity * np.sqrt(_OVERDISPERSION * (arrivals + 1)))
            - 1
        },
        # A core with a low k also has many nodes, because many small teams then tie for the innermost core.
        "core_size": {
            "core_edges": compute_level_and_limit("core_edges")[1],
            "core_k": compute_level_and_limit("core_k")[0] + 1.5,
        },
        # Density is proportional to 1/n, so it also rises when activity falls.
        "density_change": {
            "density_change": np.maximum(compute_level_and_limit("density")[1] - previous_density, 0),
            "mean_degree": compute_level_and_limit("mean_degree")[1],
        },
    }
    if unknown := set(fixed or {}) - set(DETECTORS):
        raise ValueError(f"`fixed` has unknown detectors {sorted(unknown)}. The detectors are {list(DETECTORS)}.")
    ones = np.ones(len(statistics.nodes))
    constant = {name: {DETECTORS[name]: limit * ones} for name, limit in (fixed or {}).items()}
    return [Detector(name, limits) for name, limits in (adaptive | constant).items()]


def forecast_series(series: np.ndarray, window: int, per_year: int = 1) -> tuple[np.ndarray, np.ndarray]:
    """Return each value's forecast from the preceding `window` values, and their robust spread. NaNs are skipped."""
    level, spread = np.full(len(series), np.nan), np.full(len(series), np.nan)
    for index in range(len(series)):
        start = max(0, index - window)
        times = start + np.flatnonzero(~np.isnan(series[start:index]))
        if len(times) < MIN_HISTORY:
            continue
        values, (first, second) = series[times], np.triu_indices(len(times), 1)
        # The Theil–Sen estimator, which is robust to earlier bursts.
        slope = np.median((values[second] - values[first]) / (times[second] - times[first]))
        extrapolated = values + slope * (index - times)
        trend = np.median(extrapolated)
        level[index] = max(trend, np.median(values))  # The end of a decline is not a burst.
        # The scaled median absolute deviation, with a small-sample correction.
        spread[index] = 1.4826 * np.median(np.abs(extrapolated - trend)) * (1 + 3 / len(times))
    if per_year > 1:
        # Add any excess that recurred in this season of both previous years, such as that of a conference.
        excess, two_years = series - level, 2 * per_year
        level[two_years:] += np.fmax(
            np.minimum(excess[:-two_years], excess[per_year:-per_year][: len(excess[two_years:])]), 0
        )
    return level, spread
