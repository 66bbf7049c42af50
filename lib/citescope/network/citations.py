"""Resolves the selected papers' references with Spark, and counts each reference that is not a citation."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.arrays import find_run_starts, pack_pairs, unpack_pairs
from citescope.network.keys import KeyIndex, find_positions
from citescope.network.keyword_scan import convert_cited_ids
from citescope.network.parsing import Parser, ParseResult, SplitOutput
from citescope.network.records import HAS_REFERENCES, REFERENCES, Status
from citescope.network.versions import IS_RECORD, aggregate
from citescope.sources.contract import Batch, Content, Reader, References
from citescope.spark.frames import ParquetPart, Partitioner, write_frame, write_table
from citescope.storage.files import Location, map_concurrently

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

# Each round doubles the length of the merge chains that are resolved. Real chains have a few links; the bound ends a
# cycle, whose references then count as dangling.
MAX_REDIRECT_ROUNDS = 4
MAX_BROADCAST_ROWS = 1_000_000
_NODES = pa.schema({"work": pa.int64(), "cited_node": pa.int32()})
_REDIRECTS = pa.schema({"cited": pa.int64(), "work": pa.int64(), "is_link": pa.bool_()})


class Citations(NamedTuple):
    citing: np.ndarray
    cited: np.ndarray
    counts: dict[str, int]


@dataclass
class ReferenceResolver:
    """Joins references to `resolved`, the winning row of each key. `node_keys` holds the key of each node."""

    partitioner: Partitioner
    resolved: DataFrame
    parsed: ParseResult
    node_keys: np.ndarray
    directory: Location

    def parse_reference_files(self, reader: Reader) -> ParseResult:
        """Parse the rows in which a selected paper cites, under its own id, an alias or another version's id."""
        citing = pa.table({"key": self.node_keys, "node": np.arange(len(self.node_keys), dtype=np.int32)})
        if self.parsed.statistics["secondary versions"] or self.parsed.statistics[Status.ALIAS.name]:
            names = self.resolved.where(f"key != target AND status != {Status.MERGED}")
            joined = self.partitioner.join(names.selectExpr("key", "target AS work"), self._nodes, "work", "inner")
            other_keys = self.partitioner.cluster.collect(joined.selectExpr("key", "cited_node AS node"))
            citing = pa.concat_tables([citing, other_keys.cast(citing.schema)])
        index = write_table(citing.sort_by("key"), self.directory)
        return _ReferenceParser(reader, self.directory, index).run(self.partitioner.cluster, Content.REFERENCES)

    def resolve(self, parts: list[ParquetPart]) -> DataFrame:
        """Return the distinct REFERENCES in `parts` as `node`, `work`, `cited_node` and `in_source`."""
        join, partition = self.partitioner.join, self.partitioner.partition
        references = self.partitioner.read(parts, REFERENCES)
        if (redirects := self._find_redirects()) is None:
            references = references.selectExpr("node", "cited AS work", "false AS has_record")
        else:
            if self.partitioner.partition_count > 1 and self._count_redirects() <= MAX_BROADCAST_ROWS:
                references = references.join(redirects.hint("broadcast"), "cited", "left")
            else:
                references = join(references, redirects, "cited", "left")
            references = references.selectExpr("node", "coalesce(work, cited) AS work", "NOT is_link AS has_record")
        distinct = aggregate(partition(references, "work"), ["work", "node"], has_record="bool_or(has_record)")
        records = self.resolved.where(IS_RECORD).selectExpr("key AS work", "true AS is_record")
        return join(join(distinct, records, "work", "left"), self._nodes, "work", "left").selectExpr(
            "node",
            "work",
            "cited_node",
            "coalesce(is_record OR has_record, false) OR cited_node IS NOT NULL AS in_source",
        )

    @cached_property
    def _nodes(self) -> DataFrame:
        table = pa.table([self.node_keys, np.arange(len(self.node_keys))], schema=_NODES)
        return self.partitioner.read(write_table(table, self.directory), _NODES)

    def _count_redirects(self) -> int:
        names = (Status.MERGED.name, Status.ALIAS.name, "secondary versions")
        return sum(self.parsed.statistics[name] for name in names)

    def _find_redirects(self) -> DataFrame | None:
        """Return the `work` that each redirected key (`cited`) resolves to.

        A merge or an alias is a link, whose target may be redirected again. A secondary version ends the chain.
        """
        if not self._count_redirects():
            return None
        redirects = self.resolved.where("key != target").selectExpr(
            "key AS cited", "target AS work", f"NOT {IS_RECORD} AS is_link"
        )
        statistics, cluster = self.parsed.statistics, self.partitioner.cluster
        can_chain = statistics[Status.MERGED.name] or (
            statistics[Status.ALIAS.name] and statistics["secondary versions"]
        )
        for _ in range(MAX_REDIRECT_ROUNDS if can_chain else 0):
            steps = redirects.toDF("work", "next_work", "is_next_link")
            joined = self.partitioner.join(redirects, steps, "work", "left")
            continues = "is_link AND next_work IS NOT NULL"
            if not len(cluster.collect(joined.where(continues).limit(1))):
                break
            extended = joined.selectExpr(
                "cited",
                f"if({continues}, next_work, work) AS work",
                f"if({continues}, is_next_link, is_link) AS is_link",
            )
            redirects = self.partitioner.read(write_frame(cluster, extended, self.directory), _REDIRECTS)
        return redirects


def load_citations(parts: list[ParquetPart], is_published: np.ndarray, listed_count: int) -> Citations:
    """Load the edge table, sorted, from the resolved references. The counts cover the published nodes."""

    def load_part(part: ParquetPart) -> tuple[np.ndarray, Counter[str]]:
        rows = part.read(["node", "cited_node", "in_source"])
        citing, cited = rows["node"].to_numpy(), rows["cited_node"].fill_null(-1).to_numpy()
        is_edge, is_counted = (cited >= 0) & (cited != citing), is_published[citing]
        masks = {
            "distinct": True,
            "self_citations": cited == citing,
            "dangling_citations": ~rows["in_source"].to_numpy(),
            "citations": is_edge & is_published[cited],
        }
        counts = Counter({name: int(np.count_nonzero(mask & is_counted)) for name, mask in masks.items()})
        return pack_pairs(citing[is_edge], cited[is_edge]), counts

    loaded = map_concurrently(load_part, parts)
    citing, cited = unpack_pairs(np.sort(np.concatenate([np.empty(0, np.int64), *(edges for edges, _ in loaded)])))
    totals = sum((counts for _, counts in loaded), Counter[str]())
    distinct_count = totals.pop("distinct", 0)
    counts = {
        "references_listed": listed_count,
        "repeated_references": listed_count - distinct_count,
        "self_citations": totals["self_citations"],
        "dangling_citations": totals["dangling_citations"],
        "citations_to_unselected": distinct_count - totals.total(),
        "citations": totals["citations"],
    }
    return Citations(citing, cited, counts)


@dataclass
class _ReferenceParser(Parser):
    citing_parts: list[ParquetPart]

    label = "Scanning references"
    row_name = "reference_rows"

    @cached_property
    def _citing(self) -> KeyIndex:
        return KeyIndex.load(self.citing_parts)

    def parse_batch(self, batch: Batch, output: SplitOutput) -> None:
        assert isinstance(batch, References)
        keys = output.compute_keys(batch.citing)
        # A paper's references are usually adjacent, so each run is looked up once.
        starts = find_run_starts(keys)
        output.write_flag(keys[starts], HAS_REFERENCES)
        positions = np.repeat(find_positions(self._citing.keys, keys[starts]), np.diff(starts, append=len(keys)))
        rows = np.flatnonzero(positions >= 0)
        columns = [self._citing.table["node"].take(positions[rows]), convert_cited_ids(batch.cited.take(rows), output)]
        output.write("references", pa.table(columns, schema=REFERENCES))
        output.counts["reference_rows_read"] += len(keys)
        output.statistics["references"] += len(rows)
