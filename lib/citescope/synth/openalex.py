"""Writes a corpus as an OpenAlex snapshot in the layout of June 2026, in JSON Lines or Parquet."""

import datetime
import json
from collections.abc import Iterable, Iterator
from itertools import cycle
from typing import Any

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.parquet as pq

from citescope.keywords.spans import concatenate_spans
from citescope.storage.files import Location
from citescope.synth.corpus import Batch, Corpus
from citescope.synth.directory import open_output
from citescope.synth.ids import DUPLICATE, EXCLUDED, OPENALEX, PRIMARY, has_duplicate, join_strings
from citescope.synth.works import OPENALEX_URL, Work, build_works, generate_filler_fields

_PARTITION_COUNT, _MAX_STALE_RECORDS = 3, 500


class JsonLinesWriter:
    name = "jsonl"

    def __init__(self, corpus: Corpus, compressed: bool) -> None:
        self.suffix = ".gz" if compressed else ".jsonl"
        self._filler_fields = [
            b",%b\n" % json.dumps(fields, separators=(",", ":"))[1:].encode()
            for fields in generate_filler_fields(corpus.keywords, corpus.seed)
        ]

    def encode_text(self, value: str) -> Any:
        return orjson.Fragment(json.dumps(value))  # orjson itself writes no \u escapes.

    def encode_index(self, encoded: str) -> Any:
        return orjson.Fragment(encoded)

    def write(self, file: Location, works: list[Work]) -> None:
        with open_output(file) as output:
            output.write(
                b"".join(orjson.dumps(work)[:-1] + filler for work, filler in zip(works, cycle(self._filler_fields)))
            )


class ParquetWriter:
    name, suffix = "parquet", ".parquet"

    def __init__(self, corpus: Corpus) -> None:
        self._filler_fields = pa.Table.from_pylist(generate_filler_fields(corpus.keywords, corpus.seed))

    def encode_text(self, value: str) -> Any:
        return value

    encode_index = encode_text

    def write(self, file: Location, works: list[Work]) -> None:
        # Types are inferred from one record, except for fields that may be null or empty, or need another type.
        declared = {
            "ids": pa.map_(pa.string(), pa.string()),
            "publication_year": pa.int32(),
            "referenced_works": pa.list_(pa.string()),
            "abstract_inverted_index": pa.string(),
        }
        schema = pa.schema({name: declared.get(name) or pa.infer_type([value]) for name, value in works[0].items()})
        table = pa.Table.from_pylist(works, schema)
        filler = self._filler_fields.take(np.arange(len(works)) % len(self._filler_fields))
        for name in filler.column_names:
            table = table.append_column(name, filler[name])
        with file.create() as output:
            pq.write_table(table, output)


def write_openalex(
    root: Location, corpus: Corpus, release: datetime.date, writer: JsonLinesWriter | ParquetWriter
) -> None:
    directory = root / f"data/{writer.name}/works"
    manifest_entries: list[dict[str, Any]] = []
    stale_works: list[Work] = []
    stale_date = release - datetime.timedelta(days=90)
    with (
        open_output(directory / "merged_ids.csv.gz") as merge_log,
        open_output(directory / "deleted_ids.csv.gz") as deletion_log,
    ):
        merge_log.write(b"id,merge_into_id,merge_date\n")
        deletion_log.write(b"work_id,deleted_date\n")
        for batch_index, batch in enumerate(corpus.generate_batches(release)):
            if not len(batch.row):
                continue
            updated_date = release - datetime.timedelta(days=batch_index % _PARTITION_COUNT)
            works = list(_build_batch_works(corpus, batch, writer, updated_date))
            matching_title = writer.encode_text(f"Notes on {corpus.keywords[batch_index % len(corpus.keywords)]}")
            if len(stale_works) < _MAX_STALE_RECORDS:
                stale_works += _build_stale_versions(
                    works, batch, writer.encode_text("Untitled draft"), matching_title, stale_date
                )
            expansion, removed, paratext = (np.flatnonzero(batch.row % 151 == remainder) for remainder in (3, 5, 11))
            works += _build_excluded_works(works, batch, expansion, matching_title, is_xpac=True)
            works += _build_excluded_works(works, batch, removed, matching_title)
            works += _build_excluded_works(works, batch, paratext, matching_title, is_paratext=True, type="paratext")

            duplicated_rows = batch.row[has_duplicate(batch.row)]
            duplicate_urls, primary_urls = _format_urls(duplicated_rows, DUPLICATE), _format_urls(duplicated_rows)
            merge_log.write(concatenate_spans(join_strings(duplicate_urls, ",", primary_urls, f",{release}\n")))
            for deleted_urls in duplicate_urls, _format_urls(batch.row[removed], EXCLUDED):
                deletion_log.write(concatenate_spans(join_strings(deleted_urls, f",{release}\n")))
            part = directory / f"updated_date={updated_date}/part_{batch_index // _PARTITION_COUNT:04}{writer.suffix}"
            writer.write(part, works)
            with part.open() as stream:
                meta = {"content_length": stream.size(), "record_count": len(works)}
            manifest_entries.append({"url": f"s3://openalex/{part.relative_to(root)}", "meta": meta})
    # A part that the manifest no longer lists, as in a mirror that is synced without deletions.
    writer.write(directory / f"updated_date={stale_date}/part_0000{writer.suffix}", stale_works)
    totals = {
        total: sum(file["meta"][total] for file in manifest_entries) for total in ("record_count", "content_length")
    }
    manifest = {"date": str(release), "format": writer.name, "entity": "works", **totals, "files": manifest_entries}
    (directory / "manifest.json").write_bytes(json.dumps(manifest, indent=2).encode())


def _build_batch_works(
    corpus: Corpus, batch: Batch, writer: JsonLinesWriter | ParquetWriter, updated_date: datetime.date
) -> Iterator[Work]:
    titles = batch.titles.render_text(corpus.vocabulary.text).to_pylist()
    indexes = batch.abstracts.render_inverted_index(
        corpus.vocabulary, ascii_only=isinstance(writer, JsonLinesWriter)
    ).to_pylist()
    return build_works(
        batch,
        list(map(writer.encode_text, titles)),
        [index and writer.encode_index(index) for index in indexes],
        updated_date,
    )


def _replace_title(work: Work, title: Any, **changes: Any) -> Work:
    return work | {"title": title, "display_name": title, "abstract_inverted_index": None} | changes


def _build_stale_versions(
    works: list[Work], batch: Batch, neutral_title: Any, matching_title: Any, updated_date: datetime.date
) -> list[Work]:
    """Return older versions of some `works`, which match a keyword if and only if the newest version does not."""
    timestamp = datetime.datetime.combine(updated_date, datetime.time())
    return [
        _replace_title(works[index], neutral_title if batch.on_topic[index] else matching_title, updated_date=timestamp)
        for index in range(0, len(works), 101)
    ]


def _build_excluded_works(
    works: list[Work], batch: Batch, indices: Iterable[int], matching_title: Any, **changes: Any
) -> list[Work]:
    """Return records that match a keyword but that a reader must exclude."""
    urls = {index: f"{OPENALEX_URL}W{OPENALEX.compute_numbers(batch.row[index], EXCLUDED)}" for index in indices}
    return [
        _replace_title(works[index], matching_title, id=url, doi=None, ids={"openalex": url}, **changes)
        for index, url in urls.items()
    ]


def _format_urls(rows: np.ndarray, slot: int = PRIMARY) -> pa.Array:
    return join_strings(OPENALEX_URL, OPENALEX.format_ids(rows, slot))
