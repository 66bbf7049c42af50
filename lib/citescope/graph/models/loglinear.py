"""Quasi-independence in stacked author-by-author tables: m[i, j] = s[i] t[j] in each stratum, and 0 where i = j."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.rows import Rows

TOLERANCE = 1e-14
INTERIOR, BOUNDARY = range(2)
STATUSES = ("interior", "boundary")


class CountTable(NamedTuple):
    """The non-zero cells of several square tables. A row is one author in one stratum."""

    strata: np.ndarray  # int64: where each stratum's rows start, and where the last one's end
    authors: np.ndarray  # int32, of each row
    cells: Rows  # the other authors of each row
    counts: np.ndarray  # int32, of each cell


class LogLinearFit(NamedTuple):
    expected: np.ndarray  # of each non-zero cell
    row_factors: np.ndarray  # s, of each row
    chi_square: np.ndarray  # this and the following are by stratum; zero cells are included in both statistics
    deviance: np.ndarray
    status: np.ndarray  # indices into STATUSES


def fit_loglinear(table: CountTable) -> LogLinearFit:
    """Fit each stratum independently."""
    authors = 1 + max(table.authors.max(initial=0), table.cells.values.max(initial=0))
    return LogLinearFit(*_fit_strata(table.strata, table.authors, *table.cells, table.counts, int(authors)))


@kernel
def _fit_strata(
    strata: np.ndarray,
    row_authors: np.ndarray,
    indptr: np.ndarray,
    others: np.ndarray,
    counts: np.ndarray,
    authors: int,
) -> tuple[np.ndarray, ...]:
    expected, row_factors = np.empty(len(counts)), np.empty(len(row_authors))
    chi_square, deviance = np.zeros(len(strata) - 1), np.zeros(len(strata) - 1)
    status = np.zeros(len(strata) - 1, np.int8)
    sent, received, s, t = np.zeros(authors), np.zeros(authors), np.zeros(authors), np.zeros(authors)
    members = np.empty(authors, np.int32)
    for stratum in range(len(strata) - 1):
        size = 0
        for row in range(strata[stratum], strata[stratum + 1]):
            for cell in range(indptr[row], indptr[row + 1]):
                for margin, author in ((sent, row_authors[row]), (received, others[cell])):
                    if sent[author] + received[author] == 0:
                        members[size] = author
                        size += 1
                    margin[author] += counts[cell]
        status[stratum] = _solve_stratum(members[:size], sent, received, s, t)
        for row in range(strata[stratum], strata[stratum + 1]):
            row_factors[row] = s[row_authors[row]]
            for cell in range(indptr[row], indptr[row + 1]):
                count = float(counts[cell])
                expected[cell] = count if status[stratum] == BOUNDARY else row_factors[row] * t[others[cell]]
                # The expected counts sum to the observed ones, which accounts for the zero cells.
                chi_square[stratum] += count * (count / expected[cell] - 1)
                deviance[stratum] += 2 * count * np.log(count / expected[cell])
        for author in members[:size]:
            sent[author] = received[author] = 0
    return expected, row_factors, chi_square, deviance, status


@kernel
def _solve_stratum(members: np.ndarray, sent: np.ndarray, received: np.ndarray, s: np.ndarray, t: np.ndarray) -> int:
    """Fill in the diagonal so that the table's margins fit plain independence. Reorders `members`.

    With u on the diagonal and N in the whole table, (sent + u)(received + u) = u N. That gives each u from N, as the
    lower root for all but the pivot (the author with the largest margins), and leaves one unknown. Alternate row and
    column scaling converges very slowly when nearly every count involves the pivot.
    """
    total = max_involvement = max_root_sum = 0.0
    two_way_count = 0  # Only authors who both send and receive have a u. They come first, starting with the pivot.
    for index in range(len(members)):
        author = members[index]
        total += sent[author]
        max_involvement = max(max_involvement, sent[author] + received[author])
        t[author] = 0  # t stores u until the last loop.
        if sent[author] * received[author] > 0:
            members[index], members[two_way_count] = members[two_way_count], author
            if np.sqrt(sent[author]) + np.sqrt(received[author]) > max_root_sum:
                max_root_sum = np.sqrt(sent[author]) + np.sqrt(received[author])
                members[two_way_count], members[0] = members[0], author
            two_way_count += 1
    if max_involvement == total:  # Every count involves one author, so the margins determine the table.
        return BOUNDARY
    completed_total = total
    if two_way_count:
        pivot_total, product = sent[members[0]] + received[members[0]], sent[members[0]] * received[members[0]]
        low, high = total - pivot_total, 2 * total  # Bounds on the sum outside the pivot's row and column.
        while high > low * (1 + TOLERANCE):
            outside = np.sqrt(low * high)
            t[members[0]] = product / outside
            completed_total, implied = pivot_total + outside + product / outside, total - pivot_total
            for author in members[1:two_way_count]:
                remainder, margin_product = (
                    completed_total - sent[author] - received[author],
                    sent[author] * received[author],
                )
                t[author] = (
                    2 * margin_product / (remainder + np.sqrt(max(0.0, remainder * remainder - 4 * margin_product)))
                )
                implied += t[author]
            low, high = (outside, high) if implied > outside else (low, outside)
    for author in members:
        s[author], t[author] = (sent[author] + t[author]) / completed_total, received[author] + t[author]
    return INTERIOR
