"""Besag and Clifford's parallel test (1989): walk from the data to a hub, then run many independent walks from the hub.

Under the model the data and the walks' ends are exchangeable, so the p-value is valid however poorly the chain mixes.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from citescope.graph.models.fibres.graphs import GraphChain
from citescope.graph.models.fibres.tables import TableChain

Chain = GraphChain | TableChain

# Ties are common, and tied statistics differ by rounding error.
TIE_TOLERANCE = 1e-7
# In a small graph most moves are rejected, and more steps are cheap.
MIN_STEPS = 10_000
# Measured on one core, on author networks of 10,000 to 3.5 million links. Steps slow down as they outgrow the caches.
_LINK_COUNTS = (2e4, 1e5, 4e5, 2e6, 3.5e6)
_GRAPH_STEP_SECONDS, _TABLE_STEP_SECONDS = (35e-9, 40e-9, 95e-9, 320e-9, 375e-9), (8e-9, 15e-9, 18e-9, 87e-9, 150e-9)
_STATISTICS_SECONDS_PER_LINK = 55e-9


class Tails(NamedTuple):
    """An observed statistic, its sampled mean and its one-sided p-values."""

    observed: float
    mean: float
    p_upper: float
    p_lower: float

    @property
    def p_two_sided(self) -> float:
        return min(1.0, 2 * min(self.p_upper, self.p_lower))


def compute_step_count(size: int, steps_per_edge: int) -> int:
    return max(MIN_STEPS, steps_per_edge * size)


def estimate_walk_seconds(links: int, steps: int, is_table: bool) -> float:
    """Estimate the time of one walk and of the statistics at its end."""
    step = np.interp(links, _LINK_COUNTS, _TABLE_STEP_SECONDS if is_table else _GRAPH_STEP_SECONDS)
    return float(steps * step + links * _STATISTICS_SECONDS_PER_LINK)


def sample_statistics(chain: Chain, steps: int, hub_seed: int, seeds: Iterable[int]) -> np.ndarray:
    """Return one row per seed: a walk's final statistics, then its accepted moves.

    The hub depends on `hub_seed` alone, so tasks with different `seeds` all start from the same graph.
    """
    hub, _ = chain.advance(steps, hub_seed)
    ends = (hub.advance(steps, seed) for seed in seeds)
    return np.array([[*end.compute_statistics(), move_count] for end, move_count in ends], dtype=float)


def compute_tails(observed: float, sampled: np.ndarray) -> Tails:
    tie = TIE_TOLERANCE * max(1.0, abs(observed))
    upper, lower = (sampled >= observed - tie).sum(), (sampled <= observed + tie).sum()
    walks = len(sampled)
    return Tails(observed, sampled.mean(), (1 + upper) / (1 + walks), (1 + lower) / (1 + walks))
