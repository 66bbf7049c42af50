"""Matches a vocabulary against arrays of texts, and evaluates its expressions over the hits."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.arrays import find_run_starts, pack_pairs
from citescope.keywords.expressions import Expression
from citescope.keywords.masks import Tags, mask_expression
from citescope.keywords.metadata import split_values
from citescope.keywords.searcher import HIT, FieldSearcher, build_lists
from citescope.keywords.spans import Spans
from citescope.keywords.terms import NO_KEYWORD, TOPIC, Proximity, Role, ValueFilter, YearFilter
from citescope.keywords.vocabulary import Vocabulary

type Texts = "Spans | pa.Array | pa.ChunkedArray"


class Selection(NamedTuple):
    """The result for each paper. The Arrow arrays hold lists."""

    selected: np.ndarray  # by the reference, an alternative or an ablation
    excluded: np.ndarray  # the reference or an alternative would select it, but it matches `exclude`
    keywords: pa.Array  # its tags, ascending
    excerpts: pa.Array  # for each tag, a match in context; see `excerpts.decode_excerpt`
    near_misses: pa.Array  # the indices of the probes that would add it to the reference
    in_reference: np.ndarray
    required_by: pa.Array  # the indices of the ablations that select it; empty if the reference or an alternative does


class Matcher:
    """Build one per worker. Merge a paper's hits in all its fields, and pass them to `select`."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        terms = vocabulary.terms
        self._roles = np.array([term.role for term in terms], np.int8)
        # A probe that is not the near miss of a tag stands for a new tag.
        self._new_tag = len(vocabulary.names)
        self._tags = np.array([self._new_tag if term.keyword == NO_KEYWORD else term.keyword for term in terms], int)
        self._needs_context = np.isin(self._tags, self._tags[self._roles == Role.CONTEXT])
        self._probe_expression = (
            "or",
            vocabulary.reference_expression,
            ("and", self._new_tag, *vocabulary.restrictions),
        )
        self._widening_ablations = {
            index: ablation.expression
            for index, ablation in enumerate(vocabulary.ablations if vocabulary.adds_papers else ())
            if ablation.adds_papers
        }
        self._filters = {index: term.condition for index, term in enumerate(terms) if not term.fields}
        shared: dict[tuple[int, ...], FieldSearcher] = {}
        self.searchers: dict[str, FieldSearcher] = {}  # by field, for the fields that some term applies to
        for field in TOPIC:
            patterns = {
                index: term.condition
                for index, term in enumerate(terms)
                if field in term.fields and isinstance(term.condition, tuple | Proximity)
            }
            if patterns:
                searcher = shared.get(tuple(patterns)) or FieldSearcher(patterns, self._roles == Role.KEYWORD)
                self.searchers[field] = shared[tuple(patterns)] = searcher

    def find_candidates(self, texts: Texts, json: bool = False, field: str = "abstract") -> np.ndarray:
        """Return a mask of the raw `texts` that includes every one with a hit."""
        return self._get_searcher(field).find_candidates(Spans.of(texts), json)

    def match_text(self, texts: Texts, field: str = "abstract") -> pa.Array:
        """Return the hits in each plain text."""
        return self._get_searcher(field).find_hits(Spans.of(texts), inverted=False)[0]

    def match_inverted(self, texts: Texts, field: str = "abstract") -> tuple[pa.Array, np.ndarray]:
        """Return the hits in each inverted abstract, given as JSON text, and the mask of damaged ones."""
        return self._get_searcher(field).find_hits(Spans.of(texts), inverted=True)

    def match_filters(self, years: np.ndarray, get_column: Callable[[str], pa.Array]) -> pa.Array:
        """Return each paper's hits of the year, type and language terms. A missing value matches none of them."""
        masks = np.zeros((len(years), len(self._filters)), bool)
        columns: dict[str, tuple[list[set[str]], np.ndarray]] = {}
        for mask, condition in zip(masks.T, self._filters.values(), strict=True):
            if isinstance(condition, YearFilter):
                mask[:] = (condition.first <= years) & (years <= condition.last)
            elif isinstance(condition, ValueFilter):
                if (name := condition.column) not in columns:
                    encoded = get_column(name).fill_null("").dictionary_encode()
                    cells = [split_values(name, cell) for cell in encoded.dictionary.to_pylist()]
                    columns[name] = cells, encoded.indices.to_numpy()
                cells, codes = columns[name]
                mask[:] = np.array([condition.value in cell for cell in cells], bool)[codes]
        rows, filters = np.nonzero(masks)
        terms = pa.array(np.array(list(self._filters), np.int32)[filters])
        excerpts = pa.repeat(pa.scalar(b"", pa.binary()), len(rows))
        return build_lists(len(years), rows, pa.StructArray.from_arrays([terms, excerpts], fields=HIT))

    def select(self, hits: pa.Array | pa.ChunkedArray) -> Selection:
        """Convert each paper's `hits` to tags, and evaluate the expressions. The order of hits has no effect."""
        vocabulary, paper_count = self.vocabulary, len(hits)
        rows, flat_hits = _flatten_hits(hits)
        terms, excerpts = flat_hits.field("term").to_numpy(), flat_hits.field("excerpt")
        roles, tags = self._roles[terms], self._tags[terms]

        pairs = pack_pairs(rows, tags)
        has_context = ~self._needs_context[terms] | np.isin(pairs, pairs[roles == Role.CONTEXT])
        tag_hits = _select_first_hits(has_context & (roles == Role.KEYWORD), pairs, excerpts)
        matches_exclude = np.bincount(rows[roles == Role.EXCLUDE], minlength=paper_count) > 0

        paper_tags, cache = Tags(rows[tag_hits], tags[tag_hits]), dict[Expression, np.ndarray]()
        in_reference = mask_expression(paper_count, paper_tags, vocabulary.reference_expression, cache)
        is_published = mask_expression(paper_count, paper_tags, vocabulary.published_expression, cache)
        required = np.zeros((paper_count, len(self._widening_ablations)), bool)
        for mask, expression in zip(required.T, self._widening_ablations.values(), strict=True):
            mask[:] = mask_expression(paper_count, paper_tags, expression, cache) & ~is_published & ~matches_exclude
        required_rows, required_columns = np.nonzero(required)

        tag_hits = tag_hits[~matches_exclude[rows[tag_hits]]]
        paper_tag_lists = build_lists(paper_count, rows[tag_hits], tags[tag_hits].astype(np.int32))
        is_probe = has_context & (roles == Role.PROBE) & ~(matches_exclude | in_reference)[rows]
        probe_hits = _select_first_hits(is_probe, pack_pairs(rows, terms), excerpts)
        probe_hits = probe_hits[self._mask_effective_probes(paper_tag_lists.take(rows[probe_hits]), tags[probe_hits])]
        return Selection(
            (is_published & ~matches_exclude) | required.any(axis=1),
            is_published & matches_exclude,
            paper_tag_lists,
            build_lists(paper_count, rows[tag_hits], excerpts.take(tag_hits)),
            build_lists(paper_count, rows[probe_hits], terms[probe_hits] - np.int32(len(vocabulary.rules))),
            in_reference & ~matches_exclude,
            build_lists(
                paper_count, required_rows, np.array(list(self._widening_ablations), np.int32)[required_columns]
            ),
        )

    def _get_searcher(self, field: str) -> FieldSearcher:
        return self.searchers.get(field) or FieldSearcher({}, np.zeros(0, bool))

    def _mask_effective_probes(self, tag_lists: pa.Array, probe_tags: np.ndarray) -> np.ndarray:
        """Return whether the reference would select a paper with `tag_lists[i]` if it also had `probe_tags[i]`."""
        tags = Tags(
            np.append(pc.list_parent_indices(tag_lists).to_numpy(), np.arange(len(probe_tags))),
            np.append(tag_lists.flatten().to_numpy(), probe_tags),
        )
        return mask_expression(len(probe_tags), tags, self._probe_expression)


def merge_hits(*parts: pa.Array | pa.ChunkedArray) -> pa.Array:
    """Concatenate the hit lists of `parts` row by row."""
    return collect_hits(len(parts[0]), [(np.arange(len(part)), part) for part in parts])


def collect_hits(row_count: int, parts: list[tuple[np.ndarray, pa.Array]]) -> pa.Array:
    """Concatenate hit lists by row. Each part is (the row of each list, the lists); rows below 0 are left out."""
    flattened = [_flatten_hits(hits) for _, hits in parts]
    rows = np.concatenate([part[0][indices] for part, (indices, _) in zip(parts, flattened, strict=True)])
    order = np.argsort(rows, kind="stable")[np.count_nonzero(rows < 0) :]
    return build_lists(row_count, rows[order], pa.concat_arrays([hits for _, hits in flattened]).take(order))


def _flatten_hits(hits: pa.Array | pa.ChunkedArray) -> tuple[np.ndarray, pa.Array]:
    hits = hits.combine_chunks() if isinstance(hits, pa.ChunkedArray) else hits
    lengths = pc.list_value_length(hits).fill_null(0).to_numpy()
    return np.repeat(np.arange(len(hits)), lengths), hits.flatten().cast(HIT)


def _select_first_hits(mask: np.ndarray, keys: np.ndarray, excerpts: pa.Array) -> np.ndarray:
    """Return the index of one hit in `mask` for each key, in key order: the one whose excerpt sorts first."""
    indices = np.flatnonzero(mask)
    table = pa.table({"key": keys[indices], "excerpt": excerpts.take(indices)})
    indices = indices[pc.sort_indices(table, [("key", "ascending"), ("excerpt", "ascending")]).to_numpy()]
    return indices[find_run_starts(keys[indices])]
