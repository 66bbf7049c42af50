"""Assembles the selected papers, in node order, from the candidate records that Spark has kept.

This runs on the driver, which holds the selection anyway, so that titles and excerpts never pass through the JVM.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs
from citescope.keywords.masks import Tags
from citescope.network.keys import find_positions
from citescope.network.records import CANDIDATES, DETAIL_COLUMNS, PUBLISHED_COLUMNS, REFERENCES
from citescope.sources.table.cells import normalize_dois, trim_text
from citescope.spark.frames import ParquetPart, write_table
from citescope.storage.files import Location, map_concurrently


class SelectedPapers(NamedTuple):
    table: pa.Table  # A row per node: paper_id, PUBLISHED_COLUMNS, keywords and their excerpts.
    keys: np.ndarray  # By node.
    primary_record_ids: np.ndarray  # By node: the record that supplies its columns.
    tags: Tags
    record_ids: np.ndarray  # Of all the nodes' records, sorted.
    record_nodes: np.ndarray  # The node of each of `record_ids`.


@dataclass(frozen=True)
class Candidates:
    """The files of CANDIDATES, and the sorted ids of the superseded records, which are never loaded."""

    parts: list[ParquetPart]
    superseded: np.ndarray

    def read(self, columns: Sequence[str], mask_rows: Callable[[pa.Table], np.ndarray]) -> pa.Table:
        def read_part(part: ParquetPart) -> pa.Table:
            rows = part.read(["record_id", *columns])
            keep = mask_rows(rows) & (find_positions(self.superseded, rows["record_id"].to_numpy()) < 0)
            return rows if keep.all() else rows.filter(keep)

        empty = CANDIDATES.empty_table().select(["record_id", *columns])
        return pa.concat_tables(table.cast(empty.schema) for table in [empty, *map_concurrently(read_part, self.parts)])

    def merge_versions(self, tag_names: Sequence[str], skipped_ablations: Collection[int]) -> SelectedPapers:
        """Return one row for each paper. Its tags are the union over its records."""
        columns = ["key", "target", "paper_id", "selected", "required_by", "keywords", "excerpts"]
        records = self.read([*columns, *PUBLISHED_COLUMNS], partial(_mask_selected, skipped_ablations))
        targets = records["target"].to_numpy()
        primary = self._select_primary_rows(records)
        primary = primary[pc.sort_indices(records["paper_id"].take(primary).combine_chunks()).to_numpy()]
        nodes = pc.index_in(targets, pa.array(targets[primary])).to_numpy()

        papers = records.select(["paper_id", *PUBLISHED_COLUMNS]).take(primary)
        doi = normalize_dois(trim_text(papers["doi"].combine_chunks()))
        papers = papers.set_column(papers.column_names.index("doi"), "doi", doi)
        tags, excerpts = _merge_tags(records, nodes)
        offsets = np.searchsorted(tags.nodes, np.arange(len(papers) + 1))
        keywords = pa.array(tag_names, pa.string()).take(tags.keywords)
        for name, values in {"keywords": keywords, "excerpts": excerpts}.items():
            papers = papers.append_column(name, pa.ListArray.from_arrays(offsets, values))
        record_ids = records["record_id"].to_numpy()
        order = np.argsort(record_ids)
        return SelectedPapers(papers, targets[primary], record_ids[primary], tags, record_ids[order], nodes[order])

    def count_near_misses(self, probe_count: int) -> list[int]:
        """Count the papers that each probe would add. A paper with any record in the reference is not added."""
        rows = self.read(["target", "in_reference", "near_misses"], _mask_near_miss_rows)
        targets, near_misses = rows["target"].to_numpy(), rows["near_misses"].combine_chunks()
        papers = targets[pc.list_parent_indices(near_misses).to_numpy()]
        is_added = find_positions(np.sort(targets[rows["in_reference"].to_numpy()]), papers) < 0
        pairs = pack_pairs(find_positions(sort_unique(papers), papers), near_misses.flatten().to_numpy())
        return np.bincount(unpack_pairs(sort_unique(pairs[is_added]))[1], minlength=probe_count).tolist()

    def write_references(self, papers: SelectedPapers, directory: Location) -> list[ParquetPart]:
        """Write the references that the records of `papers` list, as REFERENCES."""

        def convert_part(part: ParquetPart) -> list[ParquetPart]:
            rows = part.read(["record_id", "references"])
            positions = find_positions(papers.record_ids, rows["record_id"].to_numpy())
            lists = rows["references"].combine_chunks().filter(positions >= 0)
            nodes = papers.record_nodes[positions[positions >= 0]][pc.list_parent_indices(lists).to_numpy()]
            return write_table(pa.table([nodes, lists.flatten()], schema=REFERENCES), directory)

        return [part for parts in map_concurrently(convert_part, self.parts) for part in parts]

    def write_details(self, papers: SelectedPapers, directory: Location) -> None:
        """Write `node` and DETAIL_COLUMNS to `directory`, a part at a time, because abstracts may not fit in memory."""
        nodes = np.argsort(papers.primary_record_ids).astype(np.int32)
        record_ids = papers.primary_record_ids[nodes]
        for index, part in enumerate(self.parts):
            rows = part.read(["record_id", *DETAIL_COLUMNS])
            positions = find_positions(record_ids, rows["record_id"].to_numpy())
            rows = rows.set_column(0, "node", pa.array(nodes[positions]))
            (directory / f"{index:05}.parquet").write_table(rows.filter(positions >= 0))

    def _select_primary_rows(self, records: pa.Table) -> np.ndarray:
        """Return a row for each paper: that of its primary version and, between copies, the first by content."""
        targets = records["target"].to_numpy()
        order = np.argsort(targets)
        starts = find_run_starts(targets[order])
        sizes = np.diff(starts, append=len(order))
        is_contested = np.repeat(sizes > 1, sizes)
        rows = records.take(order[is_contested])
        ranking = pa.table(
            {"target": rows["target"], "is_secondary": pc.not_equal(rows["key"], rows["target"])}
            | {name: rows[name] for name in ("key", *PUBLISHED_COLUMNS, "paper_id")}
            | self._rank_details(rows)
        )
        ranks = pc.sort_indices(ranking, [(name, "ascending") for name in ranking.column_names])
        order[is_contested] = order[is_contested][ranks.to_numpy()]
        return order[starts]

    def _rank_details(self, rows: pa.Table) -> dict[str, pa.Array]:
        """Return sort keys that put the longest details first, among the `rows` that share a `key`."""
        _, inverse, copies = np.unique(rows["key"].to_numpy(), return_inverse=True, return_counts=True)
        record_ids = np.sort(rows["record_id"].to_numpy()[copies[inverse] > 1])
        if not len(record_ids):
            return {}
        details = self.read(DETAIL_COLUMNS, lambda part: find_positions(record_ids, part["record_id"].to_numpy()) >= 0)
        content = pa.array(map(repr, details.select(DETAIL_COLUMNS).to_pylist()), pa.large_string())
        content = content.take(pc.index_in(rows["record_id"], details["record_id"].combine_chunks()))
        return {"negative_length": pc.negate(pc.binary_length(content)), "content": content}


def _mask_selected(skipped_ablations: Collection[int], rows: pa.Table) -> np.ndarray:
    """Mask the selected records, except those that only skipped ablations require."""
    selected = rows["selected"].to_numpy()
    if not skipped_ablations:
        return selected
    required_by = rows["required_by"].combine_chunks()
    is_required = pc.list_value_length(required_by).to_numpy() == 0
    is_run = np.isin(required_by.flatten().to_numpy(), list(skipped_ablations), invert=True)
    is_required[pc.list_parent_indices(required_by).to_numpy()[is_run]] = True
    return selected & is_required


def _mask_near_miss_rows(rows: pa.Table) -> np.ndarray:
    return rows["in_reference"].to_numpy() | (pc.list_value_length(rows["near_misses"]).to_numpy() > 0)


def _merge_tags(records: pa.Table, nodes: np.ndarray) -> tuple[Tags, pa.Array]:
    """Return the distinct (node, tag) pairs, sorted, and for each the excerpt that sorts first."""
    keywords, excerpts = records["keywords"].combine_chunks(), records["excerpts"].combine_chunks().flatten()
    pairs = pack_pairs(nodes[pc.list_parent_indices(keywords).to_numpy()], keywords.flatten().to_numpy())
    matches = pa.record_batch({"pair": pairs, "excerpt": excerpts})
    order = pc.sort_indices(matches, [("pair", "ascending"), ("excerpt", "ascending")]).to_numpy()
    order = order[find_run_starts(pairs[order])]
    return Tags(*unpack_pairs(pairs[order])), excerpts.take(order)
