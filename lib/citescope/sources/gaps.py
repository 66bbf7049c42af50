"""Distinguishes a truncated table from one that merely lacks some rows: only the first lacks a whole range of ids."""

import numpy as np

from citescope.common.arrays import sort_unique

# One publisher's records have adjacent ids and may all lack a field, so a gap must hold this share of the ids.
MIN_GAP_SHARE = 0.02


def describe_gap(expected: np.ndarray, actual: np.ndarray, min_length: int) -> str | None:
    """Describe the longest run of `expected` ids that `actual` lacks, if it is too long to be chance."""
    expected = sort_unique(expected)
    present = np.flatnonzero(np.isin(expected, sort_unique(actual), assume_unique=True))
    starts, ends = np.append(0, present + 1), np.append(present, len(expected))
    start, end = (bounds[np.argmax(ends - starts)] for bounds in (starts, ends))
    if end - start < max(min_length, MIN_GAP_SHARE * len(expected)):
        return None
    return f"ids from {expected[start]} to {expected[end - 1]} ({(end - start) / len(expected):.0%} of them)"
