"""NMI, AMI, ARI and V-measure of two partitions, from one contingency table. The values equal scikit-learn's.

This module serves the commands that compare thousands of partitions on executors, where scikit-learn's import and
per-call costs are a large share of the run. `benchmarks/ami.py` measures that.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from citescope.common.arrays import find_run_starts
from citescope.common.errors import InputError
from citescope.common.kernel import kernel

# A tail of the hypergeometric distribution is truncated where its probability falls below this share of the mode's.
TAIL_TOLERANCE = 1e-17


class Scores(NamedTuple):
    """Each is 1 for equal partitions. AMI and ARI are near 0 for unrelated ones; NMI can stay well above 0."""

    nmi: float
    ami: float
    ari: float
    v_measure: float


class _SizeHistogram(NamedTuple):
    """The sizes of a partition's groups, or of a contingency table's cells."""

    sizes: np.ndarray  # distinct, positive and ascending
    frequencies: np.ndarray  # the number of groups of each size
    group_count: int
    pair_count: int  # pairs of items that share a group
    entropy: float


def compare_partitions(a: ArrayLike, b: ArrayLike) -> Scores:
    """Score two sequences that give each item's community. Labels may be numbers or strings."""
    row_labels, column_labels = _encode_labels(a), _encode_labels(b)
    item_count = len(row_labels)
    if item_count != len(column_labels):
        raise InputError(
            f"The partitions label {item_count:,} and {len(column_labels):,} items. Give both the same items."
        )
    row_sums, column_sums = np.bincount(row_labels), np.bincount(column_labels)
    cell_sizes = _count_cells(row_labels * len(column_sums) + column_labels, len(row_sums) * len(column_sums))
    rows, columns, cells = map(_build_histogram, (row_sums, column_sums, cell_sizes))
    if rows.group_count == columns.group_count == cells.group_count:
        return Scores(1.0, 1.0, 1.0, 1.0)
    if 1 in (rows.group_count, columns.group_count):
        return Scores(0.0, 0.0, 0.0, 0.0)

    mean_entropy = (rows.entropy + columns.entropy) / 2
    information = max(2 * mean_entropy - cells.entropy, 0.0)
    # With arithmetic-mean normalisation, NMI and the V-measure are the same quantity.
    nmi = information / mean_entropy
    if item_count in (rows.group_count, columns.group_count):
        return Scores(nmi, 0.0, 0.0, nmi)  # Every permutation of singletons has the same mutual information.
    expected = _compute_expected_information(
        rows.sizes, rows.frequencies, columns.sizes, columns.frequencies, item_count
    )
    ami = (information - expected) / (mean_entropy - expected)

    # These products exceed 64 bits, so they use Python integers.
    all_pairs, pair_product = item_count * (item_count - 1) // 2, rows.pair_count * columns.pair_count
    ari_numerator = 2 * (cells.pair_count * all_pairs - pair_product)
    ari = ari_numerator / ((rows.pair_count + columns.pair_count) * all_pairs - 2 * pair_product)
    return Scores(nmi, ami, ari, nmi)


def _encode_labels(labels: ArrayLike) -> np.ndarray:
    """Return `labels` as small non-negative int64 values."""
    values = np.asarray(labels)
    if values.ndim != 1:
        raise InputError(f"A partition is a flat sequence with one label per item, not one of shape {values.shape}.")
    if not len(values) or (values.dtype.kind in "iub" and values.min() >= 0 and values.max() < 4 * len(values) + 4096):
        return values.astype(np.int64)
    if isinstance(labels, list | tuple):
        values = np.array(labels, object)  # NumPy would coerce 1 and "1", or NaN and "nan", to one label.
    try:
        distinct, codes = np.unique(values, return_inverse=True)
        if np.all(distinct == distinct):
            return codes.astype(np.int64, copy=False)
    except TypeError:
        pass
    raise InputError("A partition has missing labels, or labels of mixed types. Give every item a number or a name.")


def _count_cells(cell_indices: np.ndarray, table_size: int) -> np.ndarray:
    """Return the number of items in each cell of the contingency table. Empty cells may be omitted."""
    if table_size <= 2 * len(cell_indices):
        return np.bincount(cell_indices)
    sorted_indices = np.sort(cell_indices.astype(np.uint32) if table_size < 2**32 else cell_indices)
    return np.diff(find_run_starts(sorted_indices), append=len(sorted_indices))


def _build_histogram(group_sizes: np.ndarray) -> _SizeHistogram:
    histogram = np.bincount(group_sizes)
    sizes = np.flatnonzero(histogram[1:]) + 1
    frequencies = histogram[sizes]
    return _SizeHistogram(sizes, frequencies, *_summarize_sizes(sizes, frequencies))


@kernel
def _summarize_sizes(sizes: np.ndarray, frequencies: np.ndarray) -> tuple[int, int, float]:
    """Return the `group_count`, `pair_count` and `entropy` of a `_SizeHistogram`."""
    group_count = item_count = pair_count = 0
    for index in range(len(sizes)):
        group_count += frequencies[index]
        item_count += frequencies[index] * sizes[index]
        pair_count += frequencies[index] * (sizes[index] * (sizes[index] - 1) // 2)
    entropy = 0.0
    for index in range(len(sizes)):
        entropy += frequencies[index] * sizes[index] / item_count * math.log(item_count / sizes[index])
    return group_count, pair_count, entropy


@kernel
def _compute_expected_information(
    row_sizes: np.ndarray,
    row_frequencies: np.ndarray,
    column_sizes: np.ndarray,
    column_frequencies: np.ndarray,
    item_count: int,
) -> float:
    """Return the mean mutual information over all permutations of one partition. It depends only on group sizes."""
    logs = np.empty(min(row_sizes[-1], column_sizes[-1]) + 1)
    for overlap in range(len(logs)):
        logs[overlap] = math.log(max(overlap, 1))
    total = 0.0
    for row, a in enumerate(row_sizes):
        row_total = 0.0
        for column, b in enumerate(column_sizes):
            # The overlap of groups of sizes a and b is hypergeometric. A recurrence gives its probabilities relative
            # to that of the mode, and `mass` normalises them, so no factorial is needed.
            mode, outside = (a + 1) * (b + 1) // (item_count + 2), item_count - a - b
            log_mean = math.log(a * b / item_count)
            mass, information = 1.0, mode * (logs[mode] - log_mean)
            probability, overlap = 1.0, mode
            while overlap < min(a, b) and probability > TAIL_TOLERANCE:
                probability *= (a - overlap) * (b - overlap) / ((overlap + 1) * (outside + overlap + 1))
                overlap += 1
                mass += probability
                information += probability * overlap * (logs[overlap] - log_mean)
            probability, overlap = 1.0, mode
            while overlap > max(0, -outside) and probability > TAIL_TOLERANCE:
                probability *= overlap * (outside + overlap) / ((a - overlap + 1) * (b - overlap + 1))
                overlap -= 1
                mass += probability
                information += probability * overlap * (logs[overlap] - log_mean)
            row_total += column_frequencies[column] * information / mass
        total += row_frequencies[row] * row_total
    return total / item_count
