"""Writes a corpus as a MAG release of mid-2020: 24 fields in Papers.txt, abstracts in parts, CRLF."""

import contextlib
import datetime
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.keywords.spans import concatenate_spans
from citescope.storage.files import Location
from citescope.synth.corpus import VENUE_COUNT, Batch, Corpus
from citescope.synth.directory import open_output
from citescope.synth.ids import (
    DUPLICATE,
    FIRST_AUTHOR_ID,
    FIRST_VENUE_ID,
    MAG,
    has_duplicate,
    join_strings,
    redirect_to_duplicates,
)
from citescope.synth.sampling import enumerate_elements

_RANK, _CREATED_DATE = "20000", "2016-06-24"
_AUTHOR_BATCH_SIZE = 1 << 18
_MIN_PAPERS_TO_SPLIT = 100  # With fewer papers, a part of the abstracts could be empty.


def write_mag(directory: Location, corpus: Corpus, release: datetime.date, suffix: str) -> None:
    vocabulary = corpus.vocabulary
    normalized_tokens = pc.utf8_trim(
        pc.replace_substring_regex(pc.utf8_lower(vocabulary.text), r"[^\pL\pN]+", " "), " "
    )
    with contextlib.ExitStack() as files:
        papers, references, authorships, authors, journals = (
            files.enter_context(open_output(directory / f"mag/{table}.txt{suffix}"))
            for table in ("Papers", "PaperReferences", "PaperAuthorAffiliations", "Authors", "Journals")
        )
        abstracts = [
            files.enter_context(open_output(directory / f"nlp/PaperAbstractsInvertedIndex.txt{part}{suffix}"))
            for part in ((".1", ".2") if corpus.papers >= _MIN_PAPERS_TO_SPLIT else ("",))
        ]
        for batch_index, batch in enumerate(corpus.generate_batches(release)):
            ids = MAG.format_ids(batch.row)
            _write_papers(
                papers, batch, batch.titles.render_text(vocabulary.text), batch.titles.render_text(normalized_tokens)
            )
            citing, _ = enumerate_elements(batch.reference_counts)
            slots = redirect_to_duplicates(batch.reference_rows, batch.reference_slots)
            _write_rows(references, ids.take(citing), MAG.compute_numbers(batch.reference_rows, slots))
            _write_authorships(authorships, batch, ids)
            has_abstract = batch.abstracts.lengths > 0
            texts = batch.abstracts.filter_papers(has_abstract)
            index = texts.render_inverted_index(vocabulary, ascii_only=False)
            row = [ids.filter(has_abstract), '\t{"IndexLength":', texts.lengths, ',"InvertedIndex":', index, "}\r\n"]
            abstracts[len(abstracts) * batch_index // corpus.batch_count].write(concatenate_spans(join_strings(*row)))
        for start in range(0, corpus.author_pools.author_count, _AUTHOR_BATCH_SIZE):
            author = np.arange(start, min(start + _AUTHOR_BATCH_SIZE, corpus.author_pools.author_count))
            names = join_strings("author ", author), join_strings("Author ", author)
            _write_rows(authors, FIRST_AUTHOR_ID + author, _RANK, *names, "", "0", "0", "0", _CREATED_DATE)
        venue = np.arange(VENUE_COUNT)
        names = join_strings("journal ", venue), join_strings("Journal ", venue)
        _write_rows(journals, FIRST_VENUE_ID + venue, _RANK, *names, "", "", "", "0", "0", "0", _CREATED_DATE)


def _write_papers(file: Any, batch: Batch, title: pa.Array, normalized_title: pa.Array) -> None:
    """Write each paper's row, followed by its preprint's row if it is the primary record of a family."""
    in_family = has_duplicate(batch.row)
    paper, slot = enumerate_elements(1 + in_family)
    row, is_preprint = batch.row[paper], slot == DUPLICATE
    ids = MAG.compute_numbers(row, slot)
    fields = {
        "PaperId": ids,
        "Rank": _RANK,
        "Doi": join_strings("10.5555/SYNTH.", 4 * row + slot),
        "DocType": pc.if_else(is_preprint, "Repository", "Journal"),
        "PaperTitle": normalized_title.take(paper),
        "OriginalTitle": title.take(paper),
        "BookTitle": "",
        "Year": batch.year[paper],
        "Date": batch.date[paper],
        "OnlineDate": "",
        "Publisher": "Synthetic Press",
        "JournalId": pa.array(FIRST_VENUE_ID + batch.venue[paper], mask=is_preprint),
        "ConferenceSeriesId": "",
        "ConferenceInstanceId": "",
        "Volume": batch.year[paper] - 1984,
        "Issue": row % 12 + 1,
        "FirstPage": row % 900 + 1,
        "LastPage": row % 900 + 12,
        "ReferenceCount": batch.reference_counts[paper] * ~is_preprint,
        "CitationCount": "0",
        "EstimatedCitation": "0",
        "OriginalVenue": pc.if_else(is_preprint, "Preprint Server", join_strings("Journal ", batch.venue[paper])),
        "FamilyId": pa.array(MAG.compute_numbers(row), mask=~in_family[paper]),
        "CreatedDate": np.maximum(batch.date[paper], np.datetime64(_CREATED_DATE)),
    }
    _write_rows(file, *fields.values())


def _write_authorships(file: Any, batch: Batch, ids: pa.Array) -> None:
    paper, position = enumerate_elements(batch.author_counts)
    # One author in ten has two affiliations, and so two rows.
    entry, affiliation = enumerate_elements(1 + (batch.authors % 10 == 3))
    author = batch.authors[entry]
    institute = author // 40 + affiliation
    names = join_strings("Author ", author), join_strings("Institute ", institute)
    _write_rows(file, ids.take(paper[entry]), FIRST_AUTHOR_ID + author, institute + 1, position[entry] + 1, *names)


def _write_rows(file: Any, *fields: str | np.ndarray | pa.Array) -> None:
    file.write(concatenate_spans(join_strings(*fields[:-1], join_strings(fields[-1], "\r\n"), separator="\t")))
