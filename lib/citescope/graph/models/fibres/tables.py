"""The exact test of the log-linear model.

Given its margins, a table's probability is proportional to 1 / product(n!), not uniform. Shuffling one token for each
citation gives exactly that distribution.
"""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs
from citescope.common.kernel import kernel
from citescope.common.splitmix import draw_bits, scale_to_index
from citescope.graph.models.loglinear import BOUNDARY, CountTable, LogLinearFit
from citescope.graph.rows import compute_offsets


class TableChain(NamedTuple):
    """One entry for each token. Token i stays in its row, and has the cited end of token `permutation[i]`."""

    rows: np.ndarray
    citing: np.ndarray
    cited: np.ndarray
    row_factors: np.ndarray
    column_factors: np.ndarray
    strata: np.ndarray  # (first token, number of tokens) of the token's stratum
    permutation: np.ndarray

    @classmethod
    def from_table(cls, table: CountTable, fit: LogLinearFit) -> "TableChain":
        stratum_of_row = np.repeat(np.arange(len(fit.status)), np.diff(table.strata))
        row_of_cell = table.cells.owners
        # A stratum on the boundary has no other table to move to, and adds nothing to the statistic.
        cells = np.repeat(
            np.arange(len(row_of_cell)), table.counts * (fit.status != BOUNDARY)[stratum_of_row[row_of_cell]]
        )
        rows = row_of_cell[cells]
        sizes = np.bincount(stratum_of_row[rows], minlength=len(fit.status))
        strata = np.stack([compute_offsets(sizes)[:-1], sizes], axis=1).astype(np.int32)[stratum_of_row[rows]]
        factors = fit.row_factors[rows], fit.expected[cells] / fit.row_factors[rows]
        tokens = np.arange(len(cells), dtype=np.int32)
        return cls(rows, table.authors[rows], table.cells.values[cells], *factors, strata, tokens)

    @property
    def size(self) -> int:
        return len(self.permutation)

    def advance(self, steps: int, seed: int) -> tuple["TableChain", int]:
        permutation = self.permutation.copy()
        move_count = _shuffle_tokens(
            self.citing, self.cited, self.strata, permutation, steps if self.size else 0, np.uint64(seed)
        )
        return self._replace(permutation=permutation), move_count

    def compute_statistics(self) -> list[float]:
        """Return chi-square, which is the sum of n**2 / m minus the total count."""
        cells = pack_pairs(self.rows, self.cited[self.permutation])
        _, token, counts = np.unique(cells, return_index=True, return_counts=True)
        expected = self.row_factors[token] * self.column_factors[self.permutation[token]]
        return [float(np.sum(counts**2 / expected) - self.size)]


@kernel
def _shuffle_tokens(
    citing: np.ndarray, cited: np.ndarray, strata: np.ndarray, permutation: np.ndarray, steps: int, state: np.uint64
) -> int:
    move_count = 0
    for _ in range(steps):
        state, bits = draw_bits(state)
        first = scale_to_index(bits, len(permutation))
        second = third = strata[first, 0] + scale_to_index(bits >> np.uint64(32), strata[first, 1])
        state, bits = draw_bits(state)
        if scale_to_index(bits >> np.uint64(32), 8) == 0:  # Swaps alone cannot reverse a 3-cycle.
            third = strata[first, 0] + scale_to_index(bits, strata[first, 1])
        if (first == second) | (first == third):
            continue
        one, two, three = permutation[first], permutation[second], permutation[third]
        middle = one if second == third else three
        if cited[two] != citing[first] and cited[middle] != citing[second] and cited[one] != citing[third]:
            permutation[first], permutation[second], permutation[third] = two, middle, one
            move_count += (cited[one] != cited[two]) & (citing[first] != citing[third])
    return move_count
