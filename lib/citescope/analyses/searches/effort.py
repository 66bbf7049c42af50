"""The fixed rule that scales the number of searches with the cost of one. See docs/methods.md."""

from typing import NamedTuple

import numpy as np

from citescope.config.communities import CommunitySettings
from citescope.config.stability import StabilitySettings

SECONDS_PER_EDGE_AND_TRIAL = {"fast": 2e-7, "infomap": 4e-6, "leiden": 2e-7}
# Each count is given at these numbers of edges. It is interpolated on a log-log scale, and constant outside them.
EDGE_COUNTS = (5_000, 50_000, 3_000_000)
MAX_ROUNDS = 3
# An effect is estimated from this many searches of the reference per search of the variant, if there are that many.
REFERENCE_SEARCHES_PER_SEED = 4


class SearchSettings(NamedTuple):
    """The effort and seed of one search. Both sides of a comparison must have equal `trials`."""

    optimizer: str
    trials: int
    seed: int

    @classmethod
    def resolve(cls, settings: CommunitySettings, edge_count: int) -> "SearchSettings":
        """Apply the defaults for a reference graph with `edge_count` edges."""
        return cls(settings.optimizer, settings.count_trials(edge_count), settings.seed)

    def estimate_seconds(self, edge_count: int) -> float:
        return 0.003 + edge_count * self.trials * SECONDS_PER_EDGE_AND_TRIAL[self.optimizer]


class ReplicateCounts(NamedTuple):
    """How many searches each part of a study gets. The fields are the settings of the same names."""

    searches: int
    reruns: int
    random_repeats: int
    seeds: int
    extra_seeds: int

    @classmethod
    def resolve(
        cls, communities: CommunitySettings, stability: StabilitySettings, edge_count: int
    ) -> "ReplicateCounts":
        """Apply the defaults. A search that costs more than the default one counts as a larger graph."""
        trials = communities.count_trials(edge_count)
        cost_ratio = trials * SECONDS_PER_EDGE_AND_TRIAL[communities.optimizer] / 4 / SECONDS_PER_EDGE_AND_TRIAL["fast"]
        log_size = np.log(max(1, edge_count) * max(1, cost_ratio))

        def scale_count(setting: int | None, *counts: int) -> int:
            log_count = np.interp(log_size, np.log(EDGE_COUNTS), np.log(counts))
            return round(float(np.exp(log_count))) if setting is None else setting

        return cls(
            scale_count(communities.searches, 256, 128, 8),
            scale_count(stability.reruns, 10, 10, 4),
            scale_count(stability.random_repeats, 6, 6, 3),
            scale_count(stability.seeds, 6, 6, 2),
            scale_count(stability.extra_seeds, 186, 58, 2),
        )

    def list_rounds(self) -> list[int]:
        """Return a variant's total searches after each round. A round at least doubles them, up to the cap."""
        growth = (self.seeds + self.extra_seeds) / self.seeds
        round_count = min(MAX_ROUNDS, 1 + max(int(np.log2(growth)), self.extra_seeds > 0))
        return np.geomspace(self.seeds, self.seeds + self.extra_seeds, round_count).round().astype(int).tolist()
