"""The reference resolver of all export formats: by id, by DOI, by author, volume and page, and by title."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from citescope.common.arrays import find_run_starts
from citescope.sources.exports import keys
from citescope.sources.exports.references import ReferenceKeys

# The rules in order of precedence, as the suffix of each count and as the summary describes it.
RULES = {
    "id": "publication id",
    "doi": "DOI",
    "author_and_page": "first author, year, volume and page",
    "title": "title, year and first author",
}
MAX_YEAR_DIFFERENCE = 2
LONG_TITLE_BYTES = 30
_ANONYMOUS = np.uint64(int.from_bytes(b"anonymou", "little"))  # as `pack_names` gives it
_WHOLE_TITLES = ("title", "original_title", "first_title")
_PARTIAL_TITLES = ("second_title", "main_title")

Matches = tuple[np.ndarray, np.ndarray, np.ndarray]  # reference rows, record rows, and scores


class Resolution(NamedTuple):
    """One element for each reference."""

    papers: np.ndarray  # the row of the cited paper, or -1
    rules: np.ndarray  # the index in RULES, or len(RULES)
    works: np.ndarray  # the key of the cited work
    has_wrong_doi: np.ndarray


class _Index:
    """Finds the positions of equal keys."""

    def __init__(self, values: np.ndarray) -> None:
        self._order = np.argsort(values)
        self._sorted = values[self._order]

    def find(self, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        rows, positions = keys.join_keys(self._sorted, probes)
        return rows, self._order[positions]


class Resolver:
    """`records` has the keys of every record, and `papers` the row of the record that represents each one's paper."""

    def __init__(
        self, records: Mapping[str, np.ndarray], papers: np.ndarray, references: Iterable[ReferenceKeys]
    ) -> None:
        self._records, self._papers = records, papers
        self._ids, self._dois = _Index(records["id_key"]), _Index(records["doi"])
        locations = [
            _compute_location_keys(records["author"], records["year"], records["volume"], records[page])
            for page in ("page", "article_number")
        ]
        self._locations = _Index(np.concatenate(locations))
        variants = (*_WHOLE_TITLES, *_PARTIAL_TITLES)
        self._titles = _Index(np.concatenate([records[variant] for variant in variants]))
        self._title_lengths = np.concatenate([records[f"{variant}_length"] for variant in variants])
        self._known_works, self._known_dois = _collect_work_dois(references)

    def resolve(self, references: ReferenceKeys) -> Resolution:
        papers, rules = np.full(len(references.id), -1), np.full(len(references.id), len(RULES))
        doi_matches, has_wrong_doi = self._match_dois(references)
        steps = (
            self._match_ids(references),
            doi_matches,
            self._match_locations(references),
            self._match_titles(references),
        )
        for rule, (rows, records, scores) in enumerate(steps):
            is_open = papers[rows] < 0
            rows, cited = _select_unique_best(rows[is_open], self._papers[records[is_open]], scores[is_open])
            papers[rows], rules[rows] = cited, rule
        # A reference without a DOI names the same work as those with its author, year, volume and page that have one.
        works = np.where((references.doi > 0) & ~has_wrong_doi, references.doi, references.work)
        rows, positions = keys.join_keys(self._known_works, np.where(references.doi == 0, references.work, 0))
        works[rows] = self._known_dois[positions]
        return Resolution(papers, rules, works, has_wrong_doi & (rules > 1))

    def _match_ids(self, references: ReferenceKeys) -> Matches:
        rows, records = self._ids.find(references.id)
        return rows, records, np.zeros_like(rows)

    def _match_dois(self, references: ReferenceKeys) -> tuple[Matches, np.ndarray]:
        """Also return which references have the DOI of a paper with another first author and another year."""
        positions, records = self._dois.find(references.dois)
        rows, lengths = references.doi_rows[positions], references.doi_lengths[positions]
        # A reference to a chapter may also list the shorter DOI of its book.
        longest = np.zeros(len(references.id), np.int64)
        np.maximum.at(longest, references.doi_rows, references.doi_lengths)
        is_valid = ~self._records["is_book"][records] | (lengths == longest[rows])
        # Databases attach DOIs to references automatically, and one mistake is repeated wherever the work is cited.
        authors, surnames = references.author[rows], self._records["surname"][records]
        years = np.stack([references.year[rows], self._records["year"][records]])
        is_other_author = (
            (authors > 0) & (authors != _ANONYMOUS) & (surnames > 0) & ~keys.starts_with_name(authors, surnames)
        )
        is_wrong = is_other_author & years.all(axis=0) & (np.ptp(years, axis=0) > MAX_YEAR_DIFFERENCE)
        is_valid &= ~is_wrong
        # Of the records with one DOI and one title, the one with the smallest id is cited.
        order = np.argsort(self._records["id_rank"][records])
        _, first = np.unique(keys.combine_keys(positions, self._records["title"][records])[order], return_index=True)
        kept = order[first][is_valid[order[first]]]
        return (rows[kept], records[kept], -positions[kept]), np.isin(np.arange(len(longest)), rows[is_wrong])

    def _match_locations(self, references: ReferenceKeys) -> Matches:
        rows, positions = self._locations.find(
            _compute_location_keys(references.author, references.year, references.volume, references.page)
        )
        records = positions % len(self._papers)
        is_same_source = references.source[rows] == self._records["venue_abbreviation"][records]
        is_same_author = keys.starts_with_name(references.author[rows], self._records["author"][records])
        is_valid = is_same_author & (self._compare(references, "doi", rows, records) >= 0)
        return rows[is_valid], records[is_valid], is_same_source[is_valid].astype(int)

    def _match_titles(self, references: ReferenceKeys) -> Matches:
        prefixes, positions = self._titles.find(references.titles)
        rows, (variants, records) = references.title_rows[prefixes], np.divmod(positions, len(self._papers))
        record, lengths = (
            {name: self._records[name][records] for name in ("surname", "year", "is_book", "page")},
            self._title_lengths[positions],
        )
        # 0 if the whole titles are equal, 1 if one has a suffix that the other lacks, 2 if their suffixes differ.
        suffix_count = (references.title_ends[prefixes] == keys.SUFFIX_START).astype(int) + (
            variants >= len(_WHOLE_TITLES)
        )
        has_year = (references.year[rows] > 0) & (record["year"] > 0)
        year_difference = np.where(has_year, np.abs(references.year[rows] - record["year"]), 0)
        is_same_year = has_year & (year_difference == 0)
        is_same_author = keys.starts_with_name(references.author[rows], record["surname"])
        volume, page, doi = (self._compare(references, name, rows, records) for name in ("volume", "page", "doi"))
        is_same_location = (volume + page > 0) & (volume >= 0)
        is_long = lengths >= LONG_TITLE_BYTES

        by_author = is_same_author & np.where(is_long, True, is_same_year & ((suffix_count == 0) | is_same_location))
        lacks_author = (references.author[rows] == 0) | (record["surname"] == 0)
        is_distinctive = np.where(suffix_count == 0, is_long, lengths >= keys.VERY_LONG_TITLE_BYTES)
        by_title = is_distinctive & has_year & (lacks_author | is_same_location)
        # Another volume and page mean another version, such as a conference paper and its journal article.
        is_other_work = (doi < 0) | (volume + page == -2) | ((suffix_count > 0) & (volume + page < 0))
        is_chapter = (
            record["is_book"]
            & (references.page[rows] > 0)
            & (references.page[rows] != keys.FIRST_PAGE)
            & ~is_same_author
        )
        is_valid = (
            (by_author | by_title)
            & (year_difference <= MAX_YEAR_DIFFERENCE)
            & (suffix_count < 2)
            & ~is_other_work
            & ~is_chapter
        )
        scores = (
            ((is_same_author * 1024 + np.minimum(lengths, 1023)) * 2 - suffix_count) * 8 + volume + page
        ) * 4 - year_difference
        return rows[is_valid], records[is_valid], scores[is_valid]

    def _compare(self, references: ReferenceKeys, name: str, rows: np.ndarray, records: np.ndarray) -> np.ndarray:
        """Return 1 where the field `name` is equal, -1 where it differs, and 0 where either side lacks it."""
        left, right = getattr(references, name)[rows], self._records[name][records]
        return np.where((left > 0) & (right > 0), np.where(left == right, 1, -1), 0)


def _compute_location_keys(author: np.ndarray, year: np.ndarray, volume: np.ndarray, page: np.ndarray) -> np.ndarray:
    """The author's first two letters keep the number of candidates for a common volume and page small."""
    return np.where((page > 0) & (year > 0), keys.combine_keys(author & np.uint64(0xFFFF), year, volume, page), 0)


def _select_unique_best(rows: np.ndarray, values: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the rows whose highest-scoring entries all have one value, and that value."""
    order = np.lexsort((-scores, rows))
    rows, values, scores = rows[order], values[order], scores[order]
    starts = find_run_starts(rows)
    first = np.repeat(starts, np.diff(starts, append=len(rows)))
    is_tied = np.zeros(len(rows), bool)
    is_tied[first[(scores == scores[first]) & (values != values[first])]] = True
    starts = starts[~is_tied[starts]]
    return rows[starts], values[starts]


def _collect_work_dois(parts: Iterable[ReferenceKeys]) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted work keys with a volume and a page that occur with exactly one DOI, and that DOI."""
    pairs = [np.empty((2, 0), np.uint64)]
    pairs += [
        np.stack([part.work, part.doi])[:, (part.doi > 0) & (part.volume > 0) & (part.page > 0)] for part in parts
    ]
    works, dois = np.concatenate(pairs, axis=1)
    order = np.argsort(works)
    works, dois = works[order], dois[order]
    starts = find_run_starts(works)
    starts = starts[np.minimum.reduceat(dois, starts) == np.maximum.reduceat(dois, starts)]
    return works[starts], dois[starts]
