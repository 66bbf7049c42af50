"""The result of a search."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Partition:
    """Each node's community, and the two-level map equation's codelength in bits."""

    labels: np.ndarray  # int32, from 0 by decreasing size; of equally large communities, the lowest node's is first
    codelength: float

    @classmethod
    def from_groups(cls, groups: np.ndarray, codelength: float) -> "Partition":
        """Build the partition from `groups`, which are any small non-negative integers."""
        sizes = np.bincount(groups)
        lowest = np.full(len(sizes), len(groups))
        np.minimum.at(lowest, groups, np.arange(len(groups)))
        new_labels = np.empty(len(sizes), np.int32)
        new_labels[np.lexsort((lowest, -sizes))] = np.arange(len(sizes))
        return cls(new_labels.take(groups), float(codelength))
