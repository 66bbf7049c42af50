"""Searches one text field for the terms that apply to it: first with the prefilter, then by the exact rule."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
import pyarrow as pa

from citescope.common.arrays import find_run_starts
from citescope.common.intrinsics import text_kernel
from citescope.keywords import exact
from citescope.keywords.excerpts import END_MARK, MAX_EXCERPT_BYTES, START_MARK
from citescope.keywords.lexicon import Lexicon, build_lexicon
from citescope.keywords.markup import SPACE
from citescope.keywords.prefilter import Prefilter, find_candidates
from citescope.keywords.prefilter_tables import build_prefilter
from citescope.keywords.proximity import ProximityEvaluator
from citescope.keywords.spans import Spans
from citescope.keywords.terms import Pattern, walk_phrases

HIT = pa.struct([("term", pa.int32()), ("excerpt", pa.binary())])


class FieldSearcher:
    """`patterns` maps term indices to patterns. `has_excerpt`, by term index, marks the hits that get an excerpt."""

    def __init__(self, patterns: Mapping[int, Pattern], has_excerpt: np.ndarray) -> None:
        self._patterns, self._has_excerpt = patterns, has_excerpt
        self._phrases = {term: pattern for term, pattern in patterns.items() if isinstance(pattern, tuple)}
        self._proximities = {term: pattern for term, pattern in patterns.items() if term not in self._phrases}
        # The lexicon holds the phrase terms, and then the operands of the proximity terms.
        operands = dict.fromkeys(phrase for pattern in self._proximities.values() for phrase in walk_phrases(pattern))
        self._operand_indices = {phrase: index for index, phrase in enumerate(operands, len(self._phrases))}
        self._phrase_terms = np.array(list(self._phrases), np.int32)

    @cached_property
    def _lexicon(self) -> Lexicon:
        return build_lexicon([*self._phrases.values(), *self._operand_indices])[0]

    @cached_property
    def _prefilter(self) -> Prefilter:
        return build_prefilter(list(self._patterns.values()))

    def find_candidates(self, spans: Spans, json: bool) -> np.ndarray:
        """Return a mask that includes every row with a hit."""
        return find_candidates(self._prefilter, spans, json) if self._patterns else np.zeros(spans.rows, bool)

    def find_hits(self, spans: Spans, inverted: bool) -> tuple[pa.Array, np.ndarray]:
        """Return each row's list of HIT, at most one for a term, and the mask of damaged inverted abstracts."""
        first_only = np.arange(len(self._phrases) + len(self._operand_indices)) < len(self._phrases)
        table, text, damaged = exact.find_occurrences(self._lexicon, spans, first_only, inverted)
        # A hit runs from the start of one occurrence to the end of another, which for a phrase is the same one.
        occurrences = np.flatnonzero(first_only[table[:, exact.PHRASE]])
        parts = [np.stack([self._phrase_terms[table[occurrences, exact.PHRASE]], occurrences, occurrences])]
        if len(occurrences) < len(table):
            evaluator = ProximityEvaluator(table, self._operand_indices)
            for term, pattern in self._proximities.items():
                if (intervals := evaluator.find_intervals(pattern, nearest_only=True)).size:
                    intervals = intervals[:, find_run_starts(table[intervals[0], exact.ROW])]
                    parts.append(np.stack([np.full(intervals.shape[1], term), *intervals]))
        hits = np.concatenate(parts, axis=1)
        terms, starts, ends = hits[:, np.argsort(hits[1], kind="stable")]
        bounds = np.hstack([table[starts, exact.EXCERPT_START : exact.MATCH_END], table[ends, exact.MATCH_END :]])
        excerpts = _build_excerpts(text, bounds, self._has_excerpt[terms])
        values = pa.StructArray.from_arrays([pa.array(terms, pa.int32()), excerpts], fields=HIT)
        return build_lists(spans.rows, table[starts, exact.ROW], values), damaged


def build_lists(row_count: int, sorted_rows: np.ndarray, values: np.ndarray | pa.Array) -> pa.Array:
    """Return a list array of `row_count` rows, in which `values[i]` belongs to row `sorted_rows[i]`."""
    return pa.ListArray.from_arrays(np.searchsorted(sorted_rows, np.arange(row_count + 1)).astype(np.int32), values)


def _build_excerpts(text: np.ndarray, bounds: np.ndarray, has_excerpt: np.ndarray) -> pa.Array:
    """`bounds` has the columns EXCERPT_START, MATCH_START, MATCH_END and EXCERPT_END."""
    bounds = np.minimum(bounds, bounds[:, :1] + MAX_EXCERPT_BYTES)
    offsets = np.concatenate([[0], np.cumsum((bounds[:, 3] - bounds[:, 0] + 2) * has_excerpt)])
    data = np.empty(offsets[-1], np.uint8)
    _copy_excerpts(text, np.ascontiguousarray(bounds), offsets, data)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_binary(), len(bounds), buffers).cast(pa.binary())


@text_kernel
def _copy_excerpts(text: np.ndarray, bounds: np.ndarray, offsets: np.ndarray, data: np.ndarray) -> None:
    for hit in range(len(bounds)):
        target = offsets[hit]
        if target == offsets[hit + 1]:
            continue
        for part in range(3):
            if part:
                data[target] = START_MARK if part == 1 else END_MARK
                target += 1
            for source in range(bounds[hit, part], bounds[hit, part + 1]):
                data[target] = max(text[source], SPACE)  # A control character of the text could pass for a mark.
                target += 1
