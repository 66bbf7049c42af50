"""The titles of the papers that a study does not select, and the network papers that they cite or are cited by."""

import uuid
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.network.filters import FilteredRecords, convert_log_batch
from citescope.network.keys import KeyIndex, compute_keys, parse_paper_ids
from citescope.network.parsing import Parser, SplitOutput
from citescope.network.records import RECORDS, Status
from citescope.network.versions import aggregate, resolve_versions
from citescope.sources.contract import PAPER_COLUMNS, Aliases, Batch, Content, Papers, Reader, References, Removals
from citescope.spark.cluster import Cluster
from citescope.spark.frames import ParquetPart, Partitioner, write_frame, write_table
from citescope.storage.files import Location

TITLES_PER_SECOND = 200_000
_TEXT_COLUMNS = ("title", "author_keywords")
_TITLED_RECORDS = pa.schema([*RECORDS, *((name, PAPER_COLUMNS[name]) for name in _TEXT_COLUMNS)])
_KEYS = pa.schema({"key": pa.int64()})
_LINKS = pa.schema({"key": pa.int64(), "neighbor": pa.int32()})


@dataclass(frozen=True)
class UnselectedTitles:
    """The titles stay in scratch storage, so that they can be read repeatedly after one scan."""

    # Each paper once, with the columns `title`, `author_keywords`, `neighbors` (indices into `network_ids`; null if it
    # has none) and `adjacent` (whether it has any).
    parts: list[ParquetPart]
    papers: int
    adjacent: int


def extract_unselected_titles(
    cluster: Cluster, reader: Reader, selected_ids: pa.Array, network_ids: pa.Array, scratch: Location
) -> UnselectedTitles:
    """Store every paper that has a title, passes the filters and is not selected. The caller deletes `scratch`."""
    directory = scratch / f"titles-{uuid.uuid4().hex}"
    selected = write_table(pa.table([parse_paper_ids(reader, selected_ids)], schema=_KEYS), directory)
    network_index = pa.table([parse_paper_ids(reader, network_ids), np.arange(len(network_ids))], schema=_LINKS)
    network = write_table(network_index.sort_by("key"), directory)
    parser = _TitleParser(reader, directory, network)
    parsed = parser.run(cluster, Content.PAPERS)
    parsed.add(parser.run(cluster, Content.REFERENCES))

    partitioner = Partitioner.for_rows(cluster, max(parsed.count_rows("records"), parsed.count_rows("links")))
    records = partitioner.read(parsed.get_parts("records"), _TITLED_RECORDS)
    papers = resolve_versions(partitioner, records, _TEXT_COLUMNS)
    papers = papers.where(f"status = {Status.ELIGIBLE} AND key = target AND title IS NOT NULL")
    papers = partitioner.join(papers, partitioner.read(selected, _KEYS), "key", "left_anti")
    links = partitioner.partition(partitioner.read(parsed.get_parts("links"), _LINKS), "key")
    neighbors = aggregate(links, ["key"], neighbors="collect_set(neighbor)")
    titles = partitioner.join(papers, neighbors, "key", "left").selectExpr(
        *_TEXT_COLUMNS, "neighbors", "neighbors IS NOT NULL AS adjacent"
    )
    parts = write_frame(cluster, titles, directory, "Resolving versions and duplicates")
    adjacent_count = sum(pc.sum(part.read(["adjacent"])["adjacent"]).as_py() for part in parts)
    return UnselectedTitles(parts, sum(part.row_count for part in parts), adjacent_count)


@dataclass
class _TitleParser(Parser):
    network_parts: list[ParquetPart]

    label = "Scanning titles"
    row_name = "records"

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        if isinstance(batch, Removals | Aliases):
            _write_records(output, convert_log_batch(batch, self._compute_keys)[1], None)
        elif isinstance(batch, References):
            output.counts["records_read"] += len(batch.citing)
            self._write_links(output, self._compute_keys(batch.citing), self._compute_keys(batch.cited))
        elif isinstance(batch, Papers) and len(batch):
            output.counts["records_read"] += len(batch)
            records = FilteredRecords(self.reader.settings, batch, self._compute_keys, output.statistics)
            _write_records(output, records.to_table(), batch)
            if (references := batch.column("references")) is not None:
                cited = references.flatten()
                citing_rows = pc.list_parent_indices(references).filter(cited.is_valid()).to_numpy()
                self._write_links(output, records.targets[citing_rows], self._compute_keys(cited.drop_null()))

    @cached_property
    def _network_index(self) -> KeyIndex:
        return KeyIndex.load(self.network_parts)

    def _compute_keys(self, ids: pa.Array) -> np.ndarray:
        return compute_keys(self.reader, ids)[0]

    def _write_links(self, output: SplitOutput, citing: np.ndarray, cited: np.ndarray) -> None:
        for ends, other_ends in (citing, cited), (cited, citing):
            rows, neighbors = self._network_index.look_up(ends, "neighbor")
            output.write("links", pa.table([other_ends[rows], neighbors], schema=_LINKS))


def _write_records(output: SplitOutput, records: pa.Table, papers: Papers | None) -> None:
    for name in _TEXT_COLUMNS:
        values = None if papers is None else papers.column(name)
        records = records.append_column(name, pa.nulls(len(records)) if values is None else values)
    output.write("records", records.cast(_TITLED_RECORDS))
