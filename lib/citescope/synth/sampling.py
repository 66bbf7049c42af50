"""Random draws and ragged-array operations shared by the parts of the synthetic model."""

import numpy as np

from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.graph.rows import compute_offsets


def create_rng(seed: int, name: str, part: int = 0) -> np.random.Generator:
    """Return an independent generator for each `name` and `part`, so that changing one draw affects no other."""
    return np.random.default_rng([seed, part, *name.encode()])


def draw_zipf(rng: np.random.Generator, rank_count: int, size: int, offset: float = 1.0) -> np.ndarray:
    """Draw `size` ranks in [0, `rank_count`), with probabilities about proportional to 1 / (rank + `offset`)."""
    ranks = offset * (1 + rank_count / offset) ** rng.random(size) - offset
    return np.minimum(ranks.astype(np.int64), rank_count - 1)


def enumerate_elements(lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each element of lists with these `lengths`, return the list's index and the element's index within it."""
    list_indices = np.repeat(np.arange(len(lengths)), lengths)
    return list_indices, np.arange(len(list_indices)) - np.repeat(compute_offsets(lengths)[:-1], lengths)


def deduplicate_pairs(first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct pairs in sorted order, as two int32 arrays."""
    return unpack_pairs(sort_unique(pack_pairs(first, second)))
