"""OpenAlex work records: the fields that a study reads, and filler fields that its parser must skip."""

import datetime
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from citescope.synth.corpus import Batch
from citescope.synth.ids import FIRST_AUTHOR_ID, FIRST_VENUE_ID, OPENALEX, join_strings, redirect_to_duplicates
from citescope.synth.lexicon import generate_pseudowords
from citescope.synth.sampling import create_rng

Work = dict[str, Any]

OPENALEX_URL = "https://openalex.org/"
_FILLER_VARIANT_COUNT = 509


def build_works(batch: Batch, titles: list[Any], abstracts: list[Any], updated_date: datetime.date) -> Iterator[Work]:
    slots = redirect_to_duplicates(batch.reference_rows, batch.reference_slots)
    references = iter(
        join_strings(OPENALEX_URL + "W", OPENALEX.compute_numbers(batch.reference_rows, slots)).to_pylist()
    )
    authors = iter(batch.authors.tolist())
    timestamp = datetime.datetime.combine(updated_date, datetime.time(3, 46, 38, 306776))
    columns = (
        batch.row,
        OPENALEX.compute_numbers(batch.row),
        batch.date,
        batch.venue,
        batch.author_counts,
        batch.reference_counts,
    )
    for title, abstract, row, number, date, venue, author_count, reference_count in zip(
        titles, abstracts, *(column.tolist() for column in columns), strict=True
    ):
        url, doi = f"{OPENALEX_URL}W{number}", f"https://doi.org/10.5555/synth.{4 * row}"
        location = _build_location(doi, venue)
        yield {
            "id": url,
            "doi": doi,
            "title": title,
            "display_name": title,
            "publication_year": date.year,
            "publication_date": date,
            "ids": {"openalex": url, "doi": doi},
            "language": "en",
            "type": "article",
            "primary_location": location,
            "locations": [location],
            "authorships": [
                _build_authorship(next(authors), position, author_count) for position in range(author_count)
            ],
            "cited_by_count": 0,
            "is_retracted": False,
            "is_paratext": False,
            "is_xpac": False,
            "referenced_works_count": reference_count,
            "referenced_works": list(islice(references, reference_count)),
            "abstract_inverted_index": abstract,
            "updated_date": timestamp,
            "created_date": date,
        }


def _build_location(doi: str, venue: int) -> Work:
    source = {
        "id": f"{OPENALEX_URL}S{FIRST_VENUE_ID + venue}",
        "display_name": f"Journal {venue}",
        "is_oa": False,
        "is_in_doaj": False,
        "is_core": True,
        "host_organization_name": "Synthetic Press",
        "type": "journal",
    }
    return {"is_oa": False, "landing_page_url": doi, "source": source, "version": "publishedVersion"}


def _build_authorship(author: int, position: int, author_count: int) -> Work:
    name, institute = f"Author {author}", f"Institute {author // 40}"
    return {
        "author_position": "first" if position == 0 else "last" if position == author_count - 1 else "middle",
        "author": {"id": f"{OPENALEX_URL}A{FIRST_AUTHOR_ID + author}", "display_name": name},
        "institutions": [{"id": f"{OPENALEX_URL}I{author // 40 + 1}", "display_name": institute, "type": "education"}],
        "is_corresponding": position == 0,
        "raw_author_name": name,
        "raw_affiliation_strings": [institute],
    }


def generate_filler_fields(keywords: Sequence[str], seed: int) -> list[Work]:
    """Return variants of the filler fields (topics, concepts and so on), which the records use cyclically.

    As in the real data, a few contain a keyword although the work's title and abstract do not.
    """
    rng = create_rng(seed, "bulk")
    variants = [_draw_filler_fields(rng) for _ in range(_FILLER_VARIANT_COUNT)]
    for fields, keyword in zip(variants[::100], keywords, strict=False):
        fields["concepts"][0]["display_name"] = keyword
    return variants


def _draw_filler_fields(rng: np.random.Generator) -> Work:
    words = generate_pseudowords()
    numbers = iter(rng.integers(len(words), size=40).tolist())

    def draw_entity(prefix: str, **extra_fields: Any) -> Work:
        number = next(numbers)
        return {
            "id": f"{OPENALEX_URL}{prefix}{number}",
            "display_name": f"{words[number].title()} {words[number // 2]}",
            **extra_fields,
        }

    levels = "subfield", "field", "domain"
    topics = [
        draw_entity("T", score=rng.random(), **{level: draw_entity(f"{level}s/") for level in levels}) for _ in range(3)
    ]
    wikidata = "https://www.wikidata.org/wiki/Q"
    return {
        "open_access": {"is_oa": False, "oa_status": "closed", "any_repository_has_fulltext": False},
        "primary_topic": topics[0],
        "topics": topics,
        "keywords": [draw_entity("keywords/", score=rng.random()) for _ in range(rng.integers(2, 9))],
        "concepts": [
            draw_entity("C", wikidata=f"{wikidata}{rng.integers(10**7)}", level=position % 4, score=rng.random())
            for position in range(rng.integers(5, 17))
        ],
        "related_works": [f"{OPENALEX_URL}W{number}" for number in rng.integers(2 * 10**9, 3 * 10**9, 10)],
        "counts_by_year": [{"year": 2024 - age, "cited_by_count": 1 + age} for age in range(rng.integers(1, 8))],
    }
