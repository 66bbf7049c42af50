"""One list of integers per row, in CSR form: a paper's authors, an author's papers, a node's out-neighbours."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel


class Rows(NamedTuple):
    indptr: np.ndarray  # int64, one more than there are rows
    values: np.ndarray  # int32

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.indptr)

    @property
    def owners(self) -> np.ndarray:
        """The row of each value."""
        return np.repeat(np.arange(len(self.indptr) - 1, dtype=np.int32), self.sizes)

    def take(self, rows: np.ndarray) -> "Rows":
        starts, sizes = self.indptr[rows], self.indptr[rows + 1] - self.indptr[rows]
        return Rows(compute_offsets(sizes), self.values[expand_ranges(starts, sizes)])

    def keep_rows(self, keep: np.ndarray) -> "Rows":
        """Return the same number of rows, with those emptied where `keep` is false."""
        return Rows(compute_offsets(self.sizes * keep), self.values[np.repeat(keep, self.sizes)])

    def transpose(self, columns: int) -> "Rows":
        return group_rows(columns, self.values, self.owners)


def group_rows(count: int, rows: np.ndarray, values: np.ndarray) -> Rows:
    """Group `values` into `count` rows by their row index in `rows`, keeping their order."""
    return Rows(
        *_counting_sort(count, np.require(rows, np.int32, ["C", "W"]), np.require(values, np.int32, ["C", "W"]))
    )


def compute_offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def expand_ranges(starts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Concatenate `range(start, start + size)` for each start and size."""
    ends = compute_offsets(sizes)
    return np.repeat(starts - ends[:-1], sizes) + np.arange(ends[-1])


def split_blocks(costs: np.ndarray, block_cost: float) -> list[slice]:
    """Return ranges of rows that cost about `block_cost` each. Empty `costs` give one empty range."""
    ends = np.flatnonzero(np.diff((np.cumsum(costs) - costs) // block_cost)) + 1
    return [slice(start, end) for start, end in zip([0, *ends.tolist()], [*ends.tolist(), len(costs)], strict=True)]


@kernel
def _counting_sort(count: int, rows: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    starts = np.zeros(count + 2, np.int64)
    for row in rows:
        starts[row + 2] += 1
    for row in range(count):
        starts[row + 2] += starts[row + 1]
    grouped = np.empty(len(values), np.int32)
    for entry in range(len(rows)):
        grouped[starts[rows[entry] + 1]] = values[entry]
        starts[rows[entry] + 1] += 1
    return starts[:-1], grouped
