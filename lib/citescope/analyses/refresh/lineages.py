"""Matches the groups of one partition to those of the next, and assigns each a lineage id and an event."""

from typing import Any, NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.graph.community.overlap import FATES, compute_overlap

# A group without a predecessor is `born`, not `split`, if more than this share of its papers are new.
BORN_THRESHOLD = 0.5
Row = dict[str, Any]


class Grouping(NamedTuple):
    """One snapshot's partition at one level."""

    labels: np.ndarray  # each paper's group
    names: list[str]  # each group's label


class LineageStep(NamedTuple):
    ids: list[str]  # the lineage id of each new group
    rows: list[Row]  # of `lineages`
    flows: list[Row]


def start_lineages(snapshot: str, first: Grouping, inherited_ids: list[str] | None = None) -> LineageStep:
    sizes = np.bincount(first.labels)
    ids = inherited_ids or [f"{snapshot}#{group}" for group in range(len(sizes))]
    rows = [_make_row(ids[group], group, first.names[group], int(size), 0, None) for group, size in enumerate(sizes)]
    return LineageStep(ids, rows, [])


def match_lineages(
    snapshot: str, old_ids: list[str], old: Grouping, new: Grouping, new_indices: np.ndarray
) -> LineageStep:
    """Match `old` groups to `new` ones. `new_indices` is each old paper's index among the new papers, or -1.

    A new group inherits an old group's id if each is the other's largest overlap.
    """
    is_shared, new_labels_of_old = new_indices >= 0, _align_labels(new.labels, new_indices)
    old_labels_of_new = np.full(len(new.labels), -1)
    old_labels_of_new[new_indices[is_shared]] = old.labels[is_shared]
    forward, backward = compute_overlap(old.labels, new_labels_of_old), compute_overlap(new.labels, old_labels_of_new)
    fates = [FATES[fate] for fate in forward.fates]
    jaccard, new_share = forward.jaccard, backward.lost

    ids, rows, continued = [], [], set()
    for group, (size, source) in enumerate(zip(backward.size, backward.match, strict=True)):
        has_source = source >= 0 and fates[source] != "gone"
        if has_source and forward.match[source] == group:
            continued.add(source)
            ids.append(old_ids[source])
            event = _classify_event(fates[source], forward.size[source], size)
            row = _make_row(ids[-1], group, new.names[group], size, forward.size[source], event)
            rows.append(row | {"overlap": jaccard[source]})
        else:
            ids.append(f"{snapshot}#{group}")
            is_split = has_source and new_share[group] <= BORN_THRESHOLD
            row = _make_row(ids[-1], group, new.names[group], size, 0, "split" if is_split else "born")
            rows.append(row | {"related": old_ids[source] if is_split else None})
    for group, fate in enumerate(fates):
        if group not in continued:
            event = {"gone": "died", "split": "split"}.get(fate, "merged")
            row = _make_row(old_ids[group], None, old.names[group], 0, forward.size[group], event)
            rows.append(row | {"related": None if fate == "gone" else ids[forward.match[group]]})

    added_labels = new.labels[old_labels_of_new < 0]
    flows = _count_flows(
        np.append(old.labels, np.full(len(added_labels), -1)), np.append(new_labels_of_old, added_labels), old_ids, ids
    )
    return LineageStep(ids, rows, flows)


def count_regrouped(old_labels: np.ndarray, new_labels: np.ndarray, new_indices: np.ndarray) -> int:
    """Count the old groups that are split or merged. `new_indices` is as in `match_lineages`."""
    fates = compute_overlap(old_labels, _align_labels(new_labels, new_indices)).fates
    return sum(FATES[fate] in ("split", "merged") for fate in fates)


def _align_labels(new_labels: np.ndarray, new_indices: np.ndarray) -> np.ndarray:
    return np.where(new_indices >= 0, new_labels[new_indices], -1)


def _classify_event(fate: str, previous_size: int, size: int) -> str:
    if fate in ("split", "merged"):
        return fate
    return "unchanged" if size == previous_size else "grew" if size > previous_size else "shrank"


def _make_row(lineage: str, group: int | None, label: str, size: int, previous_size: int, event: str | None) -> Row:
    return {
        "lineage": lineage,
        "group": group,
        "label": label,
        "size": int(size),
        "previous_size": int(previous_size),
        "event": event,
        "related": None,
        "overlap": None,
    }


def _count_flows(sources: np.ndarray, targets: np.ndarray, old_ids: list[str], new_ids: list[str]) -> list[Row]:
    keys, counts = np.unique(pack_pairs(sources + 1, targets + 1), return_counts=True)
    old, new = [None, *old_ids], [None, *new_ids]
    return [
        {"source": old[source], "target": new[target], "papers": count}
        for source, target, count in zip(*unpack_pairs(keys), counts.tolist(), strict=True)
    ]
