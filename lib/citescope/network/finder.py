"""Runs the matcher on a batch of records: the prefilter on raw bytes, then the exact rule on the rows that pass."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.keywords.expressions import requires_any
from citescope.keywords.matcher import Matcher, Selection, collect_hits
from citescope.keywords.searcher import HIT
from citescope.keywords.terms import KEYWORD_FIELDS, TITLE_ABSTRACT, Role
from citescope.keywords.vocabulary import Vocabulary
from citescope.sources.contract import Papers, Style, Text
from citescope.sources.values import decode_strings

HITS = pa.list_(HIT)


class RowHits(NamedTuple):
    rows: np.ndarray  # of a batch; a row may repeat
    hits: pa.Array  # HITS, aligned with `rows`


class Finder:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self._matcher = Matcher(vocabulary)
        self._requires_text = requires_any(vocabulary.published_expression, vocabulary.text_tags)
        # Each of these field sets is all that some term searches, so a source needs one field of each.
        self._required_keyword_fields = {
            term.fields
            for term in vocabulary.rules
            if term.role == Role.KEYWORD and term.fields and term.fields[0] in KEYWORD_FIELDS
        }

    def find_hits(self, field: str, text: Text, counts: Counter[str]) -> RowHits:
        """Return the rows of `text` that have a hit, in ascending order, and their hits."""
        rows = np.flatnonzero(self._matcher.find_candidates(text.values, text.style is not Style.PLAIN, field))
        values = text.values.take(rows)
        if text.style is Style.INVERTED_INDEX:
            hits, damaged = self._matcher.match_inverted(values, field)
            counts["damaged_abstracts"] += int(damaged.sum())
        else:
            plain_texts = values if text.style is Style.PLAIN else decode_strings(Text(values, text.style))
            hits = self._matcher.match_text(plain_texts, field)
        has_hits = pc.list_value_length(hits).to_numpy() > 0
        return RowHits(rows[has_hits], hits.filter(has_hits))

    def select_papers(
        self,
        papers: Papers,
        eligible: np.ndarray,
        years: np.ndarray,
        counts: Counter[str],
        abstract_hits: RowHits | None = None,
    ) -> tuple[np.ndarray, Selection]:
        """Return the `eligible` rows that could be selected, in ascending order, and the result for each.

        `years` is below 1 where unknown. `abstract_hits` is for a source that has abstracts in separate files.
        """
        parts = self._search_fields(papers, counts) + ([abstract_hits] if abstract_hits else [])
        is_candidate = np.full(len(eligible), not self._requires_text)
        for part in parts:
            is_candidate[part.rows] = True
        is_candidate &= eligible
        rows = np.flatnonzero(is_candidate)
        indices = np.where(is_candidate, np.cumsum(is_candidate) - 1, -1)

        def get_column(name: str) -> pa.Array:
            if (values := papers.column(name, rows)) is None:
                raise _build_missing_field_error(name)
            return values

        filter_hits = self._matcher.match_filters(years[rows], get_column)
        aligned = [(np.arange(len(rows)), filter_hits), *((indices[part.rows], part.hits) for part in parts)]
        return rows, self._matcher.select(collect_hits(len(rows), aligned))

    def _search_fields(self, papers: Papers, counts: Counter[str]) -> list[RowHits]:
        parts: dict[str, RowHits] = {}
        for field in self._matcher.searchers:
            if field in TITLE_ABSTRACT:
                if text := papers.text(field):
                    parts[field] = self.find_hits(field, text, counts)
            elif (lists := papers.column(field)) is not None:
                # Each keyword is a text of its own, so that no phrase runs from one into the next.
                entries, hits = self.find_hits(field, Text(lists.flatten()), counts)
                list_ends = np.cumsum(pc.list_value_length(lists).fill_null(0).to_numpy())
                parts[field] = RowHits(np.searchsorted(list_ends, entries, side="right"), hits)
        for fields in self._required_keyword_fields:
            if parts.keys().isdisjoint(fields):
                raise _build_missing_field_error(fields[0])
        return list(parts.values())


def _build_missing_field_error(field: str) -> InputError:
    return InputError(f"The query searches `{field}`, but this source has no such field. Remove those terms.")
