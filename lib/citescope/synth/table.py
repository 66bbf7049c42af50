"""Writes a corpus as one CSV file with the columns of `format = "table"`."""

import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from citescope.graph.rows import compute_offsets
from citescope.storage.files import Location
from citescope.synth.corpus import Corpus
from citescope.synth.directory import open_output
from citescope.synth.ids import IdScheme, join_strings


def write_csv(file: Location, corpus: Corpus, release: datetime.date, ids: IdScheme) -> None:
    with open_output(file) as output:
        for batch_index, batch in enumerate(corpus.generate_batches(release)):
            columns = {
                "id": ids.format_ids(batch.row),
                "title": batch.titles.render_text(corpus.vocabulary.text),
                "abstract": batch.abstracts.render_text(corpus.vocabulary.text),
                "year": batch.year,
                "date": batch.date,
                "authors": _join_lists(batch.author_counts, join_strings("Author ", batch.authors)),
                "venue": join_strings("Journal ", batch.venue),
                "doi": join_strings("10.5555/synth.", 4 * batch.row),
                "references": _join_lists(
                    batch.reference_counts, ids.format_ids(batch.reference_rows, batch.reference_slots)
                ),
            }
            pyarrow.csv.write_csv(pa.table(columns), output, pyarrow.csv.WriteOptions(include_header=batch_index == 0))


def _join_lists(counts: np.ndarray, values: pa.Array) -> pa.Array:
    return pc.binary_join(pa.ListArray.from_arrays(compute_offsets(counts), values), "; ")
