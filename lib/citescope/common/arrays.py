"""Array utilities. They use NumPy alone, so importing them does not load Numba."""

import numpy as np


def find_run_starts(keys: np.ndarray) -> np.ndarray:
    """Return the index at which each run of equal `keys` begins."""
    return np.flatnonzero(np.concatenate(([True], keys[1:] != keys[:-1]))[: len(keys)])


def sort_unique(values: np.ndarray) -> np.ndarray:
    """Return `np.unique(values)` by sorting. NumPy hashes since 2.3, which is much slower on millions of integers."""
    ordered = np.sort(values)
    first = np.ones(len(ordered), dtype=bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return ordered[first]


def pack_pairs(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Pack two arrays of non-negative 32-bit integers into int64 keys that sort by `high`, then by `low`."""
    return np.asarray(high, np.int64) << 32 | low


def unpack_pairs(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the `high` and `low` arrays of `pack_pairs`, as int32."""
    return (keys >> 32).astype(np.int32), keys.astype(np.int32)
