"""How trials combine into one result.

Trials are the leaves of a binary tree, and each inner node merges the results of its two halves. Every step is seeded
by its position in the tree, so subtrees ("blocks") can be searched anywhere and still give the same partition.
"""

from random import Random
from typing import NamedTuple, Protocol

import numpy as np


class Candidate(NamedTuple):
    """A partition in an optimizer's own numbering of nodes, and the cost that the optimizer minimises."""

    labels: np.ndarray
    cost: float


class Optimizer(Protocol):
    # Whether to skip the last two of four trials when the first two give the same partition.
    stops_on_agreement: bool

    def run_trial(self, trial_index: int, random: Random) -> Candidate: ...

    def merge(self, better: Candidate, worse: Candidate, trials: int, random: Random) -> Candidate: ...

    def finish(self, candidate: Candidate) -> tuple[np.ndarray, float]:
        """Return the labels in the graph's numbering, and the codelength."""

    def resume(self, labels: np.ndarray, codelength: float) -> Candidate:
        """Invert `finish`."""


def split_block(block: range) -> tuple[range, range]:
    """Split at a power of two, so that a longer search contains the searches of 1, 2, 4, ... trials."""
    middle = 1 << (len(block) - 1).bit_length() - 1
    return block[:middle], block[middle:]


def evaluate_block(optimizer: Optimizer, block: range, seed: int, finished: dict[range, Candidate]) -> Candidate:
    """Return the partition at one node of the tree. Depth-first order keeps one partition per level in memory."""
    if block in finished:
        return finished[block]
    random = Random(f"{seed} {block.start} {block.stop}")
    if len(block) == 1:
        return optimizer.run_trial(block.start, random)
    if optimizer.stops_on_agreement and len(block) <= 4:
        pair = {trial: evaluate_block(optimizer, trial, seed, finished) for trial in (block[:1], block[1:2])}
        first, second = pair.values()
        if np.array_equal(first.labels, second.labels):
            return first
        finished = finished | pair
    better, worse = sorted(
        (evaluate_block(optimizer, half, seed, finished) for half in split_block(block)),
        key=lambda candidate: candidate.cost,
    )
    merged = optimizer.merge(better, worse, len(block), random)
    return merged if merged.cost < better.cost else better
