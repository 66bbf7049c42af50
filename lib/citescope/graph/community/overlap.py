"""Matches each group of one partition to a group of another, and classifies the change."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel

FATES = ("kept", "thinned", "split", "merged", "gone")
# A group is thinned, or gone, if it loses more than this share of its nodes. The `loss` verdict uses `GONE_ABOVE` too.
THINNED_ABOVE, GONE_ABOVE = 0.2, 0.5
# A group is split if less than this share of its survivors is in the match, and merged if they are less of the match.
MIN_SHARED = 2 / 3


class Overlap(NamedTuple):
    """One entry for each group of the first partition. Only nodes that are in both partitions count."""

    size: np.ndarray
    survivors: np.ndarray
    match: np.ndarray  # the other partition's group that holds most survivors; -1 without any
    shared_count: np.ndarray  # survivors in the match
    match_size: np.ndarray

    @property
    def lost(self) -> np.ndarray:
        return (self.size - self.survivors) / self.size

    @property
    def jaccard(self) -> np.ndarray:
        """The Jaccard index of the survivors and their match; NaN without survivors."""
        union = self.survivors + self.match_size - self.shared_count
        return np.where(union > 0, self.shared_count / np.maximum(1, union), np.nan)

    @property
    def whole_jaccard(self) -> np.ndarray:
        """The Jaccard index of the whole group and its match, which lost nodes lower."""
        return self.shared_count / (self.size + self.match_size - self.shared_count)

    @property
    def fates(self) -> np.ndarray:
        """Indices into `FATES`."""
        recall = self.shared_count / np.maximum(1, self.survivors)
        precision = self.shared_count / np.maximum(1, self.match_size)
        rules = {
            "gone": self.lost > GONE_ABOVE,
            "split": (recall < MIN_SHARED) & (recall <= precision),
            "merged": precision < MIN_SHARED,
            "thinned": self.lost > THINNED_ABOVE,
        }
        return np.select(list(rules.values()), [FATES.index(fate) for fate in rules]).astype(np.int8)


def compute_overlap(labels: np.ndarray, other: np.ndarray) -> Overlap:
    """`labels` run from 0 without gaps; `other` labels the same nodes, with -1 for those that it lacks."""
    if not len(labels):
        return Overlap(*np.zeros((5, 0), np.int32))
    return Overlap(*_count_overlaps(labels.astype(np.int32, copy=False), other.astype(np.int32, copy=False)))


@kernel
def _count_overlaps(labels: np.ndarray, other: np.ndarray) -> np.ndarray:
    group_count = labels.max() + 1
    columns = np.zeros((5, group_count), np.int32)
    sizes, survivors, match, together, match_size = columns[0], columns[1], columns[2], columns[3], columns[4]
    other_sizes = np.zeros(other.max() + 2, np.int32)  # The last entry counts the label -1.
    for node, group in enumerate(labels):
        sizes[group] += 1
        other_sizes[other[node]] += 1
    starts = np.zeros(group_count + 1, np.int64)
    for group in range(group_count):
        starts[group + 1] = starts[group] + sizes[group]
    other_labels = np.empty(len(labels), np.int32)
    for node, group in enumerate(labels):
        if other[node] >= 0:
            other_labels[starts[group] + survivors[group]] = other[node]
            survivors[group] += 1
    counts = np.zeros(len(other_sizes), np.int32)
    for group in range(group_count):
        match[group] = -1
        targets = other_labels[starts[group] : starts[group] + survivors[group]]
        for target in targets:
            counts[target] += 1
        for target in targets:
            wins_tie = counts[target] == together[group] and other_sizes[target] < match_size[group]
            if counts[target] > together[group] or wins_tie:
                match[group], together[group], match_size[group] = target, counts[target], other_sizes[target]
            counts[target] = 0
    return columns
