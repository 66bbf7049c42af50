"""The element-centric distance between partitions (Gates, Wood, Hetrick and Ahn 2019), for many pairs at once.

With a(i) the group of node i in partition a, the distance is the mean over nodes of
1 - |a(i) & b(i)| / max(|a(i)|, |b(i)|).
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.common.splitmix import mix_bits, scale_to_index


class Cells(NamedTuple):
    """The common refinement of several partitions. The nodes of a cell share every label, so they are handled once."""

    cell_of_node: np.ndarray
    first_nodes: np.ndarray
    sizes: np.ndarray
    labels: np.ndarray  # int32, cells x partitions, offset so that no two partitions share a label


def find_cells(partitions: Sequence[np.ndarray] | np.ndarray, strata: np.ndarray | None = None) -> Cells:
    """Return the cells of `partitions`, which label the same nodes from 0 up. No cell spans two `strata`."""
    cell_of_node = np.zeros(len(partitions[0]), np.int32) if strata is None else strata.astype(np.int32)
    for labels in partitions:
        first_nodes = _refine_cells(cell_of_node, np.require(labels, np.int32, ["C", "W"]))
    cell_labels = np.stack([labels[first_nodes] for labels in partitions], axis=1, dtype=np.int32)
    label_counts = cell_labels.max(axis=0) + 1
    cell_labels += (label_counts.cumsum() - label_counts).astype(np.int32)
    return Cells(cell_of_node, first_nodes, np.bincount(cell_of_node).astype(np.int32), cell_labels)


def sum_distances(partitions: Sequence[np.ndarray] | np.ndarray, first_count: int, strata: np.ndarray) -> np.ndarray:
    """Return the node-level distances of each partition to all others, summed in an array [partition, sample, stratum].

    Sample 0 is the first `first_count` partitions, and sample 1 the rest. `strata` labels the nodes from 0 up.
    Dividing an entry by its stratum's node count gives a sum of distances within that stratum.
    """
    cells = find_cells(partitions, strata)
    cell_strata = strata[cells.first_nodes].astype(np.int32)
    return _sum_distances(cells.labels, cells.sizes, cell_strata, first_count)


@kernel
def _refine_cells(cell_of_node: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Split the cells by `labels` in place, and return the first node of each new cell."""
    # An open-addressing table maps each pair of an old cell and a label to its new cell.
    slot_count = 2 * len(labels)
    slots = np.full(slot_count, -1, np.int32)
    keys, first_nodes = np.empty(len(labels), np.uint64), np.empty(len(labels), np.int32)
    cell_count = 0
    for node, label in enumerate(labels):
        key = np.uint64(cell_of_node[node]) * np.uint64(1 << 32) + np.uint64(label)
        slot = np.int64(scale_to_index(mix_bits(key), slot_count))
        while slots[slot] >= 0 and keys[slots[slot]] != key:
            slot = (slot + 1) % slot_count
        if slots[slot] < 0:
            slots[slot], keys[cell_count], first_nodes[cell_count] = cell_count, key, node
            cell_count += 1
        cell_of_node[node] = slots[slot]
    return first_nodes[:cell_count]


@kernel
def _sum_distances(labels: np.ndarray, sizes: np.ndarray, strata: np.ndarray, first_count: int) -> np.ndarray:
    cell_count, partition_count = labels.shape
    label_count, stratum_count = labels[:, -1].max() + 1, strata.max() + 1
    group_sizes = np.zeros(label_count, np.int32)
    for cell in range(cell_count):
        for label in labels[cell]:
            group_sizes[label] += sizes[cell]
    inverse_sizes = 1.0 / np.maximum(group_sizes, 1)
    shared_counts = np.zeros(label_count, np.int32)
    # The cells of a group form a linked list.
    heads, successors = np.full(label_count, -1, np.int32), np.empty(cell_count, np.int32)
    totals = np.zeros((partition_count, 2, stratum_count))
    for partition in range(partition_count - 1):
        for cell in range(cell_count - 1, -1, -1):
            successors[cell] = heads[labels[cell, partition]]
            heads[labels[cell, partition]] = cell
        # Each pair is visited once: `distances` has a column for each later partition.
        later = partition + 1
        distances = np.zeros((stratum_count, partition_count - later))
        members = np.empty(cell_count, np.int32)
        for group in range(labels[:, partition].min(), labels[:, partition].max() + 1):
            member_count, cell = 0, heads[group]
            while cell >= 0:
                members[member_count] = cell
                member_count += 1
                size = sizes[cell]
                for label in labels[cell, later:]:
                    shared_counts[np.uint32(label)] += size
                cell = successors[cell]
            inverse_size = inverse_sizes[group]
            for cell in members[:member_count]:
                size, row = sizes[cell], distances[strata[cell]]
                for column, label in enumerate(labels[cell, later:]):
                    other = np.uint32(label)
                    row[column] += size * (1 - shared_counts[other] * min(inverse_size, inverse_sizes[other]))
            for cell in members[:member_count]:
                for label in labels[cell, later:]:
                    shared_counts[np.uint32(label)] = 0
        for other_partition in range(later, partition_count):
            for stratum in range(stratum_count):
                distance = distances[stratum, other_partition - later]
                totals[partition, int(other_partition >= first_count), stratum] += distance
                totals[other_partition, int(partition >= first_count), stratum] += distance
    return totals
