"""Where the papers of a split or merged group go in a variant."""

from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from citescope.analyses.stability.labels import label_paper_sets
from citescope.analyses.stability.phrases import PhraseIndex
from citescope.common.arrays import find_run_starts, pack_pairs, unpack_pairs
from citescope.schemas.profiles import GROUP_FLOWS

MAX_PARTS = 4
# A part is listed if it holds at least this share of the group's surviving papers, or is one of its two largest.
MIN_PART_SHARE = 0.1
# The parts of split groups are labelled from this size, and until they hold this many papers in all.
MIN_LABELLED_PAPERS, MAX_LABELLED_PAPERS = 10, 2_000_000


class FlowTable:
    """Collects the rows of `group_flows`. `groups` has the reference's labels of the map's papers, by level."""

    def __init__(self, groups: dict[str, np.ndarray]) -> None:
        self._groups = groups
        self._tables = [GROUP_FLOWS.schema.empty_table()]
        self._memberships = [sparse.csr_array((0, len(groups["topic"])), dtype=np.int32)]

    def add_variant(self, variant: str, level: str, targets: np.ndarray, fates: pa.Table) -> None:
        """`targets` has the variant's labels, or -1; `fates` has the `group` and `fate` of split and merged groups."""
        if not len(fates):
            return
        groups, changed_groups = self._groups[level], fates["group"].to_numpy()
        parts = trace_flows(groups[targets >= 0], targets[targets >= 0], changed_groups)
        has_capacity = sum(membership.nnz for membership in self._memberships) < MAX_LABELLED_PAPERS
        split_groups = changed_groups[pc.equal(fates["fate"], "split").to_numpy() & has_capacity]
        self._memberships.append(build_part_membership(groups, targets, parts, split_groups))
        constants = {"variant": variant, "level": level, "label": ""}
        columns = {name: pa.repeat(value, len(parts["group"])) for name, value in constants.items()}
        self._tables.append(GROUP_FLOWS.build(parts | columns))

    def build(self, index: PhraseIndex) -> pa.Table:
        labels = label_paper_sets(index, sparse.vstack(self._memberships, format="csr"))
        table = pa.concat_tables(self._tables).drop_columns("label")
        return table.append_column("label", pa.array([label or None for label in labels], pa.string()))


def trace_flows(groups: np.ndarray, targets: np.ndarray, changed_groups: np.ndarray) -> dict[str, Any]:
    """Return the columns of `group_flows` except `variant`, `level` and `label`, for `changed_groups`.

    `groups` and `targets` label the same papers in the reference and in the variant.
    """
    keys = np.sort(pack_pairs(targets, groups))
    starts = find_run_starts(keys)
    (target, group), counts = unpack_pairs(keys[starts]), np.diff(starts, append=len(keys))
    # Within a target the largest part comes first. It is every other part's partner, and the second part is its own.
    order = np.lexsort((-counts, target))
    target, group, counts = target[order], group[order], counts[order]
    first = np.searchsorted(target, target)
    partner = first + (first == np.arange(len(target)))
    is_alone = partner == np.searchsorted(target, target, side="right")
    partner[is_alone] = 0

    parts = np.flatnonzero(np.isin(group, changed_groups))
    parts = parts[np.lexsort((-counts[parts], group[parts]))]
    part_index = np.arange(len(parts)) - np.searchsorted(group[parts], group[parts])
    is_large = counts[parts] >= MIN_PART_SHARE * np.bincount(group, counts)[group[parts]]
    parts = parts[(part_index < 2) | (is_large & (part_index < MAX_PARTS))]
    return {
        "group": group[parts],
        "target": target[parts],
        "papers": counts[parts],
        "target_papers": np.bincount(target, counts)[target[parts]].astype(np.int32),
        "partner": pa.array(group[partner[parts]], mask=is_alone[parts]),
        "partner_papers": np.where(is_alone[parts], 0, counts[partner[parts]]),
    }


def build_part_membership(
    groups: np.ndarray, targets: np.ndarray, parts: dict[str, Any], split_groups: np.ndarray
) -> sparse.csr_array:
    """Return a matrix of the `parts` from `trace_flows` by papers, whose rows are empty for parts that get no label.

    `targets` is -1 for a paper that the variant lacks.
    """
    rows = np.flatnonzero(np.isin(parts["group"], split_groups) & (parts["papers"] >= MIN_LABELLED_PAPERS))
    papers = np.flatnonzero(np.isin(groups, parts["group"][rows]) & (targets >= 0))
    keys = pa.array(pack_pairs(parts["group"][rows], parts["target"][rows]))
    matches = pc.index_in(pack_pairs(groups[papers], targets[papers]), keys).fill_null(-1).to_numpy()
    cells = rows[matches[matches >= 0]], papers[matches >= 0]
    return sparse.csr_array((np.ones(len(cells[0]), np.int32), cells), (len(parts["group"]), len(groups)))
