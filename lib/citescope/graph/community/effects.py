"""The effect of a choice on a partition, net of search noise, with its standard error. See docs/methods.md.

With d the element-centric distance, r and r' searches of the reference, and v and v' searches of the variant:

    effect = mean d(r, v) - mean d(r, r') / 2 - mean d(v, v') / 2

This is half the energy distance. Its expectation is 0 if both samples have one distribution, however noisy it is.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtrit

from citescope.graph.community.distance import sum_distances

MIN_REFERENCE_SEARCHES, MIN_VARIANT_SEARCHES = 3, 2
# Calibrated so that intervals keep their coverage when a sample misses a rare local optimum of the variant.
SMALL_SAMPLE_INFLATION = 4


class Estimate(NamedTuple):
    """An effect and its parts: floats for the whole map, or arrays with one entry per topic."""

    distance: Any  # mean d(r, v)
    noise: Any  # mean d(r, r') / 2 + mean d(v, v') / 2
    standard_error: Any
    degrees_of_freedom: int

    @property
    def value(self) -> Any:
        return self.distance - self.noise

    def compute_interval(self, tail_probability: float) -> tuple[Any, Any]:
        """Return the t interval that misses on each side with `tail_probability`."""
        margin = -stdtrit(self.degrees_of_freedom, tail_probability) * self.standard_error
        return np.maximum(-1, self.value - margin), np.minimum(1, self.value + margin)


class Effect(NamedTuple):
    """`whole` is the mean of `by_topic`, weighted by `paper_counts`. A topic without papers has NaN."""

    whole: Estimate
    by_topic: Estimate
    paper_counts: np.ndarray


def estimate_effect(
    reference: Sequence[np.ndarray] | np.ndarray,
    variant: Sequence[np.ndarray] | np.ndarray,
    topic_of_paper: np.ndarray,
    topic_count: int,
) -> Effect:
    """Estimate the effect from independent searches: one row of labels each, over the same (shared) papers."""
    if len(reference) < MIN_REFERENCE_SEARCHES or len(variant) < MIN_VARIANT_SEARCHES or not len(topic_of_paper):
        raise ValueError(
            f"An effect needs {MIN_REFERENCE_SEARCHES} reference searches, {MIN_VARIANT_SEARCHES} variant searches and "
            f"1 paper; got {len(reference)}, {len(variant)} and {len(topic_of_paper)}."
        )
    paper_counts = np.bincount(topic_of_paper, minlength=topic_count)
    totals = sum_distances([*reference, *variant], len(reference), topic_of_paper)
    totals = np.pad(totals, [(0, 0), (0, 0), (0, topic_count - totals.shape[2])])
    whole = _estimate(totals.sum(axis=2) / len(topic_of_paper), len(reference))
    by_topic = _estimate(totals / np.where(paper_counts > 0, paper_counts, np.nan), len(reference))
    return Effect(whole, by_topic, paper_counts)


def _estimate(totals: np.ndarray, reference_count: int) -> Estimate:
    """`totals[search, 0]` is a search's summed distance to the reference's, and `[search, 1]` to the variant's."""
    variant_count = len(totals) - reference_count
    within_reference, from_reference = totals[:reference_count, 0], totals[:reference_count, 1]
    from_variant, within_variant = totals[reference_count:, 0], totals[reference_count:, 1]
    distance = from_reference.mean(axis=0) / variant_count
    noise = within_reference.mean(axis=0) / (reference_count - 1) + within_variant.mean(axis=0) / (variant_count - 1)

    # Up to a constant, these are the jackknife pseudo-values for leaving out each search.
    reference_variance = np.var(
        from_reference / variant_count - within_reference / (reference_count - 2), axis=0, ddof=1
    )
    # With two searches, `within_variant` is the same for both and does not enter the variance.
    variant_variance = np.var(
        from_variant / reference_count - within_variant / max(1, variant_count - 2), axis=0, ddof=1
    )
    # A few searches can agree by chance, so the variant's variance is at least the reference's, and is inflated.
    variant_variance = np.maximum(reference_variance, variant_variance) * (
        1 + SMALL_SAMPLE_INFLATION / (variant_count - 1)
    )
    standard_error = np.sqrt(reference_variance / reference_count + variant_variance / variant_count)
    return Estimate(distance, noise / 2, standard_error, reference_count - 1)
