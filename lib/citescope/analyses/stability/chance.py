"""What removing random papers does: the null model that a variant is compared with. See docs/methods.md."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy.interpolate import PchipInterpolator
from scipy.special import stdtrit
from scipy.stats import hypergeom

# The standard deviation is pooled over this many sizes of the grid, the nearest to the variant's.
POOLED_SIZES = 3


class Prediction(NamedTuple):
    """The distribution of some statistics under one more random removal. Arrays have an entry per statistic."""

    mean: np.ndarray
    standard_deviation: np.ndarray
    interpolation_error: np.ndarray
    degrees_of_freedom: int

    def compute_bounds(self, tail_probability: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the t prediction interval that one more random removal leaves on each side with that probability."""
        margin = -stdtrit(self.degrees_of_freedom, tail_probability) * self.standard_deviation
        return self.mean - margin - self.interpolation_error, self.mean + margin + self.interpolation_error


def predict_removal(samples: Mapping[float, Sequence[np.ndarray]], coverage: float) -> Prediction | None:
    """Predict the statistics of a random removal that keeps the share `coverage` of the papers.

    `samples` has the statistics of two or more random removals at each coverage of a grid. They are 0 at coverage 1.
    Return None if nothing is removed, or if `coverage` is below the grid.
    """
    sizes = sorted(samples)
    if not sizes or not sizes[0] <= coverage < 1:
        return None
    means = np.array([np.mean(samples[size], axis=0) for size in sizes])
    grid, means = [*sizes, 1.0], np.vstack([means, np.zeros(means.shape[1])])
    mean = PchipInterpolator(grid, means)(coverage)
    linear_mean = np.array([np.interp(coverage, grid, column) for column in means.T])

    nearest = [samples[size] for size in sorted(sizes, key=lambda size: abs(size - coverage))[:POOLED_SIZES]]
    degrees_of_freedom = sum(len(sample) - 1 for sample in nearest)
    variance = sum(len(sample) * np.var(sample, axis=0) for sample in nearest) / degrees_of_freedom
    deviation = np.sqrt(variance * (1 + 1 / len(nearest[0])))
    return Prediction(mean, deviation, abs(mean - linear_mean), degrees_of_freedom)


def compute_concentration_p_values(sizes: np.ndarray, dropped_counts: np.ndarray, is_tested: np.ndarray) -> np.ndarray:
    """Return the exact probability that as many random papers include at least each group's `dropped_counts`.

    `sizes` are the groups' paper counts. A group that is not tested gets 1.
    """
    p_values = np.ones(len(sizes))
    p_values[is_tested] = hypergeom.sf(
        dropped_counts[is_tested] - 1, sizes.sum(), sizes[is_tested], dropped_counts.sum()
    )
    return p_values
