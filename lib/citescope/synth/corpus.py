"""A synthetic corpus, generated in batches, and its ground truth.

A paper has up to three indices. `serial` is its index in publication order. `row` is its index in id order, which is
unrelated to date and topic. `field_index` is its index among the on-topic papers, or -1.
"""

import datetime
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.errors import InputError
from citescope.synth.authors import AuthorPools
from citescope.synth.field import plant_field
from citescope.synth.ids import DANGLING, MAG, PRIMARY, IdScheme
from citescope.synth.keywords import PATTERN_RECOGNITION, assign_keywords, choose_keywords, find_contained_keywords
from citescope.synth.sampling import create_rng, deduplicate_pairs, draw_zipf, enumerate_elements
from citescope.synth.text import Texts, draw_abstracts, draw_titles, insert_keywords
from citescope.synth.vocabulary import build_vocabulary

FIRST_DAY, LAST_DAY = datetime.date(1985, 1, 1), datetime.date(2024, 12, 31)
YEARLY_GROWTH = 0.08
VENUE_COUNT = 600
MAX_PAPERS, MAX_ON_TOPIC = 1_000_000_000, 30_000_000
_MAX_BATCH_SIZE = 8192


class Batch(NamedTuple):
    """Papers in order of id. References and authors are flat arrays, with a count for each paper."""

    row: np.ndarray
    on_topic: np.ndarray
    date: np.ndarray
    venue: np.ndarray
    titles: Texts
    abstracts: Texts
    author_counts: np.ndarray
    authors: np.ndarray
    reference_counts: np.ndarray
    reference_rows: np.ndarray
    reference_slots: np.ndarray

    @property
    def year(self) -> np.ndarray:
        return self.date.astype("datetime64[Y]").astype(int) + 1970


class GroundTruth(NamedTuple):
    papers: pa.Table  # paper_id, date, keywords, topic, community: the on-topic papers, in order of id
    citations: pa.Table  # citing, cited


class Corpus:
    """`papers` papers up to LAST_DAY, `share` of them on topic. Only the on-topic papers are held in memory."""

    def __init__(
        self, papers: int, seed: int = 1, share: float = 0.2, keywords: Sequence[str] | int = PATTERN_RECOGNITION
    ) -> None:
        if not 1 <= papers <= MAX_PAPERS:
            raise InputError(f"Cannot generate {papers:,} papers: `papers` must be from 1 to {MAX_PAPERS:,}.")
        if not 0 < share <= 1:
            raise InputError(f"`share` is {share}, but must be a fraction above 0 and at most 1.")
        if papers * share > MAX_ON_TOPIC:
            raise InputError(f"At most {MAX_ON_TOPIC:,} papers can be on topic: lower `papers` or `share`.")
        if seed < 0:
            raise InputError(f"`seed` is {seed}, but must be 0 or more.")
        self.papers, self.seed = papers, seed
        self.keywords = choose_keywords(keywords)
        self.vocabulary = build_vocabulary(self.keywords)
        self.field = plant_field(max(round(papers * share), 1), seed)
        self.author_pools = AuthorPools(self.field, papers - self.field.papers)
        self._keyword_pairs = assign_keywords(self.field, len(self.keywords), seed)
        # Multiplication by a stride coprime to `papers` permutes the serials without a lookup table.
        self._stride = next(
            stride for stride in range(int(papers * 0.618), 2 * papers) if math.gcd(stride, papers) == 1
        )
        self._batch_size = min(_MAX_BATCH_SIZE, math.ceil(papers / 4))
        self.batch_count = math.ceil(papers / self._batch_size)

    def generate_batches(self, release: datetime.date = LAST_DAY) -> Iterator[Batch]:
        """Yield the papers published by `release`. A paper is identical in every release that contains it."""
        return (self._generate_batch(batch_index, np.datetime64(release)) for batch_index in range(self.batch_count))

    def truth(self, release: datetime.date = LAST_DAY, ids: IdScheme = MAG) -> GroundTruth:
        """Return the papers and citations that a study with this corpus's keywords must select."""
        field = self.field
        serial = self._field_index_to_serial(np.arange(field.papers))
        row, date = self._serial_to_row(serial), self._serial_to_date(serial)
        contained = find_contained_keywords(self.keywords)
        matches: list[set[int]] = [set() for _ in range(field.papers)]
        for field_index, keyword in zip(*(column.tolist() for column in self._keyword_pairs), strict=True):
            matches[field_index] |= contained[keyword]
        paper_id, is_published = ids.format_ids(row), date <= np.datetime64(release)
        papers = pa.table(
            {
                "paper_id": paper_id,
                "date": date,
                "keywords": [[self.keywords[index] for index in sorted(indices)] for indices in matches],
                "topic": field.topic,
                "community": field.community,
            }
        )
        citations = pa.table({"citing": paper_id.take(field.citing), "cited": paper_id.take(field.cited)})
        return GroundTruth(
            papers.filter(is_published).sort_by("paper_id"), citations.filter(is_published[field.citing])
        )

    def _serial_to_row(self, serial: np.ndarray) -> np.ndarray:
        return serial * self._stride % self.papers

    def _field_index_to_serial(self, field_index: np.ndarray) -> np.ndarray:
        return -(-field_index.astype(np.int64) * self.papers // self.field.papers)

    def _serial_to_field_index(self, serial: np.ndarray) -> np.ndarray:
        field_index = serial * self.field.papers // self.papers
        return np.where(self._field_index_to_serial(field_index) == serial, field_index, -1)

    def _serial_to_date(self, serial: np.ndarray) -> np.ndarray:
        days = (LAST_DAY - FIRST_DAY).days + 1
        rate = math.log1p(YEARLY_GROWTH) / 365.25
        return np.datetime64(FIRST_DAY) + (np.log1p(serial / self.papers * math.expm1(rate * days)) / rate).astype(int)

    def _generate_batch(self, batch_index: int, release: np.datetime64) -> Batch:
        # All draws precede the filter on `release`, so that they are the same for every release.
        rng = create_rng(self.seed, "batch", batch_index)
        row = np.arange(batch_index * self._batch_size, min((batch_index + 1) * self._batch_size, self.papers))
        serial = row * pow(self._stride, -1, self.papers) % self.papers
        field_index, date = self._serial_to_field_index(serial), self._serial_to_date(serial)
        topic = np.where(field_index >= 0, self.field.topic[field_index], -1)
        titles, abstracts = self._draw_texts(rng, field_index, topic)
        # The topic shifts the venue ranking.
        venue = (16 * (topic + 1) + draw_zipf(rng, VENUE_COUNT, len(row), offset=0.5)) % VENUE_COUNT
        authored, authors = self.author_pools.draw_authorships(rng, field_index)
        citing, cited = self._draw_references(rng, serial, field_index)
        slots = np.where(rng.random(len(cited)) < 0.1, DANGLING, PRIMARY)
        slots[(field_index[citing] >= 0) & (self._serial_to_field_index(cited) >= 0)] = PRIMARY

        is_published = date <= release
        return Batch(
            row[is_published],
            field_index[is_published] >= 0,
            date[is_published],
            venue[is_published],
            titles.filter_papers(is_published),
            abstracts.filter_papers(is_published),
            np.bincount(authored, minlength=len(row))[is_published],
            authors[is_published[authored]].astype(np.int64),
            np.bincount(citing, minlength=len(row))[is_published],
            self._serial_to_row(cited[is_published[citing]]),
            slots[is_published[citing]],
        )

    def _draw_texts(self, rng: np.random.Generator, field_index: np.ndarray, topic: np.ndarray) -> tuple[Texts, Texts]:
        has_abstract = rng.random(len(field_index)) < 0.75
        titles = draw_titles(rng, self.vocabulary, topic, self.field.community[field_index])
        abstracts = draw_abstracts(rng, self.vocabulary, has_abstract)
        paper, keyword = _lookup_values(*self._keyword_pairs, field_index)
        placement = rng.random(len(paper))
        in_title, in_abstract = ~has_abstract[paper] | (placement < 0.3), has_abstract[paper] & (placement >= 0.05)
        return (
            insert_keywords(rng, self.vocabulary, titles, paper[in_title], keyword[in_title]),
            insert_keywords(rng, self.vocabulary, abstracts, paper[in_abstract], keyword[in_abstract]),
        )

    def _draw_references(
        self, rng: np.random.Generator, serial: np.ndarray, field_index: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return sorted (batch position, cited serial) pairs: the field's citations, and some with an off-topic end."""
        field_citing, field_cited = _lookup_values(self.field.citing, self.field.cited, field_index)
        citing, _ = enumerate_elements(rng.negative_binomial(0.8, 0.09, len(serial)) * (serial > 0))
        cited = (serial[citing] * rng.random(len(citing)) ** 1.5).astype(np.int64)
        has_off_topic_end = (field_index[citing] < 0) | (self._serial_to_field_index(cited) < 0)
        citing, cited = deduplicate_pairs(
            np.concatenate([field_citing, citing[has_off_topic_end]]),
            np.concatenate([self._field_index_to_serial(field_cited), cited[has_off_topic_end]]),
        )
        return citing, cited.astype(np.int64)


def _lookup_values(keys: np.ndarray, values: np.ndarray, queries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return (index in `queries`, value) for every entry of the sorted `keys` that equals a query."""
    queries = queries.astype(keys.dtype)  # Otherwise searchsorted would cast all of `keys`.
    first = np.searchsorted(keys, queries)
    query_index, position = enumerate_elements(np.searchsorted(keys, queries, side="right") - first)
    return query_index, values[first[query_index] + position]
