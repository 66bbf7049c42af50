"""Evaluates proximity patterns by joining the word intervals of their phrases."""

from collections.abc import Mapping

import numpy as np

from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs
from citescope.keywords.exact import FIRST_WORD, LAST_WORD, PHRASE
from citescope.keywords.phrases import Phrase
from citescope.keywords.terms import AnyOf, Pattern, Proximity

# Two rows of indices into the occurrence table: the occurrences with which each match starts and ends.
type Intervals = np.ndarray
_EMPTY = np.zeros((2, 0), np.int64)


class ProximityEvaluator:
    """Evaluates patterns over a non-empty occurrence `table`. `phrase_indices` gives its PHRASE values."""

    def __init__(self, table: np.ndarray, phrase_indices: Mapping[Phrase, int]) -> None:
        self._first_words, self._last_words = table[:, FIRST_WORD], table[:, LAST_WORD]
        self._phrase_indices = phrase_indices
        order = np.argsort(table[:, PHRASE], kind="stable")
        starts = find_run_starts(table[order, PHRASE])
        groups = np.split(np.stack([order, order]), starts[1:], axis=1)
        self._phrase_intervals = dict(zip(table[order[starts], PHRASE].tolist(), groups, strict=True))

    def find_intervals(self, pattern: Pattern, nearest_only: bool = False) -> Intervals:
        """Return the matches of `pattern`, ordered by their first word.

        With `nearest_only`, an operand is paired only with its nearest partner, which is enough to decide a row.
        """
        if isinstance(pattern, tuple):
            return self._phrase_intervals.get(self._phrase_indices[pattern], _EMPTY)
        if isinstance(pattern, AnyOf):
            return self._merge([self.find_intervals(option) for option in pattern.options])
        left = self.find_intervals(pattern.left)
        right = self.find_intervals(pattern.right) if left.size else _EMPTY
        if not right.size:
            return _EMPTY
        orders = [(left, right)] if pattern.ordered else [(left, right), (right, left)]
        return self._merge([self._join(earlier, later, pattern, nearest_only) for earlier, later in orders])

    def _join(self, earlier: Intervals, later: Intervals, pattern: Proximity, nearest_only: bool) -> Intervals:
        later_starts, earlier_ends = self._first_words[later[0]], self._last_words[earlier[1]]
        # In `a NEAR b NEAR c`, c may lie between a and b.
        may_overlap = not pattern.ordered and pattern.is_nested
        low = np.searchsorted(later_starts, self._first_words[earlier[0]] if may_overlap else earlier_ends + 1)
        counts = np.searchsorted(later_starts, earlier_ends + pattern.distance + 1, side="right") - low
        if not counts.any():
            return _EMPTY
        counts = np.minimum(counts, 1) if nearest_only else counts
        partners = np.repeat(low - (np.cumsum(counts) - counts), counts) + np.arange(counts.sum())
        (starts, ends), partner_ends = np.repeat(earlier, counts, axis=1), later[1, partners]
        return np.stack([starts, np.where(self._last_words[partner_ends] > self._last_words[ends], partner_ends, ends)])

    def _merge(self, parts: list[Intervals]) -> Intervals:
        if not any(part.size for part in parts):
            return _EMPTY
        starts, ends = unpack_pairs(sort_unique(pack_pairs(*np.concatenate(parts, axis=1))))
        return np.stack([starts, ends])[:, np.argsort(self._first_words[starts], kind="stable")]
