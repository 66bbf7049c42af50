"""The parsers of abstracts and papers. They match the keywords, and decode only the records that match."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.arrays import find_run_starts
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.filters import FilteredRecords, convert_log_batch
from citescope.network.keys import KeyIndex, compute_keys, format_paper_ids
from citescope.network.parsing import Parser, ParseResult, SplitOutput
from citescope.network.records import (
    CANDIDATES,
    DETAIL_COLUMNS,
    HAS_ABSTRACT,
    HAS_REFERENCES,
    PUBLISHED_COLUMNS,
    WORKS,
    Status,
    build_table,
)
from citescope.sources.contract import Abstracts, Aliases, Batch, CitedWorks, Content, Papers, Reader, Removals, Style
from citescope.spark.cluster import Cluster
from citescope.spark.frames import ParquetPart, write_table
from citescope.storage.files import Location

if TYPE_CHECKING:
    from citescope.network.finder import Finder

_MATCH_COLUMNS = ("selected", "in_reference", "keywords", "excerpts", "near_misses", "required_by")


def scan_keywords(cluster: Cluster, reader: Reader, vocabulary: Vocabulary, directory: Location) -> ParseResult:
    """Parse the abstracts, if they have their own files, and the papers, into RECORDS, MARKS, CANDIDATES and WORKS."""
    abstracts = _AbstractParser(reader, directory, vocabulary).run(cluster, Content.ABSTRACTS)
    hits = _index_hits(abstracts.get_parts("hits"), directory)
    result = _PaperParser(reader, directory, vocabulary, hits).run(cluster, Content.PAPERS)
    abstracts.statistics.clear()
    result.add(abstracts)
    return result


def convert_cited_ids(ids: pa.Array, output: SplitOutput) -> np.ndarray:
    """Return the keys of cited `ids`. String ids are also written to WORKS, since a hash cannot be shown."""
    if pa.types.is_integer(ids.type):
        return output.compute_keys(ids)
    encoded = ids.dictionary_encode()
    keys = output.compute_keys(encoded.dictionary)
    output.write("works", build_table(WORKS, len(keys), key=keys, id=encoded.dictionary))
    return keys[encoded.indices.to_numpy()]


@dataclass
class _KeywordParser(Parser):
    vocabulary: Vocabulary

    @cached_property
    def finder(self) -> "Finder":
        from citescope.network.finder import Finder  # Only tasks load the compiled kernels.

        return Finder(self.vocabulary)


class _AbstractParser(_KeywordParser):
    label = "Scanning abstracts"
    row_name = "abstracts"

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        assert isinstance(batch, Abstracts)
        keys = output.compute_keys(batch.ids)
        output.write_flag(keys, HAS_ABSTRACT)
        rows, hits = self.finder.find_hits("abstract", batch.text, output.counts)
        output.write("hits", pa.table({"key": keys[rows], "hits": hits}))
        output.counts["abstracts_read"] += len(keys)
        output.statistics.update({"abstracts": len(rows), "bytes of text": hits.nbytes})


def _index_hits(parts: list[ParquetPart], directory: Location) -> list[ParquetPart]:
    """Sort the abstracts' hits by key, with one row for a paper that has several abstracts."""
    if not parts:
        return []
    table = pa.concat_tables(part.read() for part in parts).sort_by("key")
    keys, hits = table["key"].to_numpy(), table["hits"].combine_chunks()
    starts = find_run_starts(keys)
    merged = pa.ListArray.from_arrays(hits.offsets.take(np.append(starts, len(keys))), hits.values, hits.type)
    return write_table(pa.table({"key": keys[starts], "hits": merged}), directory)


@dataclass
class _PaperParser(_KeywordParser):
    abstract_hits: list[ParquetPart]

    label = "Scanning papers"
    row_name = "records"

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        if isinstance(batch, Papers):
            if len(batch):
                self._parse_papers(batch, output)
        elif isinstance(batch, CitedWorks):
            keys = compute_keys(self.reader, batch.ids)[0]
            output.write("works", build_table(WORKS, len(keys), key=keys, label=batch.labels, doi=batch.dois))
        else:
            assert isinstance(batch, Removals | Aliases)
            status, rows = convert_log_batch(batch, output.compute_keys)
            output.write("records", rows)
            output.statistics[status.name] += len(rows)
            if status is Status.ALIAS:  # A work that is cited only by an alias still needs its id.
                keys = compute_keys(self.reader, batch[1])[0]
                output.write("works", build_table(WORKS, len(keys), key=keys, id=batch[1]))

    @cached_property
    def _hit_index(self) -> KeyIndex:
        return KeyIndex.load(self.abstract_hits)

    def _parse_papers(self, papers: Papers, output: SplitOutput) -> None:
        from citescope.network.finder import RowHits

        records = FilteredRecords(self.reader.settings, papers, output.compute_keys, output.statistics)
        hits = RowHits(*self._hit_index.look_up(records.keys, "hits")) if self.abstract_hits else None
        eligible = records.status == Status.ELIGIBLE
        rows, selection = self.finder.select_papers(papers, eligible, records.years, output.counts, hits)
        records.status[rows[selection.excluded]] = Status.EXCLUDED
        flags = papers.has("abstract") * HAS_ABSTRACT + papers.has("references") * HAS_REFERENCES
        output.write("records", records.to_table(flags))
        output.counts["records_read"] += len(papers)
        output.statistics["secondary versions"] += int((records.keys != records.targets).sum())

        is_candidate = selection.selected | (pc.list_value_length(selection.near_misses).to_numpy() > 0)
        if is_candidate.any():
            matches = pa.record_batch({name: getattr(selection, name) for name in _MATCH_COLUMNS})
            candidates = self._decode(papers, records, rows[is_candidate], matches.filter(is_candidate), output)
            output.write("candidates", candidates)
            _count_candidates(candidates, output)

    def _decode(
        self, papers: Papers, records: FilteredRecords, rows: np.ndarray, matches: pa.RecordBatch, output: SplitOutput
    ) -> pa.Table:
        names = {*PUBLISHED_COLUMNS, *DETAIL_COLUMNS} - {"year"}
        if (abstract := papers.text("abstract")) is None or abstract.style is not Style.PLAIN:
            names.remove("abstract")
        columns = {
            "record_id": output.allocate_record_ids(len(rows)),
            "key": records.keys[rows],
            "target": records.targets[rows],
            "version": records.versions[rows],
            "paper_id": format_paper_ids(self.reader.id_prefix, records.paper_ids.take(rows)),
            "year": pa.array(records.years[rows], mask=records.years[rows] < 0),
            **{name: papers.column(name, rows) for name in names},
            **{name: matches[name] for name in _MATCH_COLUMNS},
        }
        if (references := papers.column("references", rows)) is not None:
            cited = references.flatten()
            citing_rows = pc.list_parent_indices(references).filter(cited.is_valid()).to_numpy()
            offsets = np.searchsorted(citing_rows, np.arange(len(rows) + 1))
            columns["references"] = pa.ListArray.from_arrays(offsets, convert_cited_ids(cited.drop_null(), output))
        return build_table(CANDIDATES, len(rows), **columns)


def _count_candidates(candidates: pa.Table, output: SplitOutput) -> None:
    """Count towards LIMITS, except for records that only an ablation requires, which have a limit per ablation."""
    required_by = candidates["required_by"]
    for row in pc.list_flatten(required_by).value_counts().to_pylist():
        output.statistics[f"ablation {row['values']}"] += row["counts"]
    counted = candidates.select(["selected", "references", "title", "excerpts"])
    counted = counted.filter(pc.equal(pc.list_value_length(required_by), 0))
    output.statistics["papers"] += pc.sum(counted["selected"], min_count=0).as_py()
    output.statistics["references"] += pc.sum(pc.list_value_length(counted["references"]), min_count=0).as_py()
    output.statistics["bytes of text"] += counted.select(["title", "excerpts"]).nbytes
