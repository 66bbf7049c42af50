"""Finds the mentions whose person is known from the thesaurus, a source's author id or an ORCID."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.identity.thesaurus import ThesaurusEntry, normalize_label
from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs

UNASSIGNED, REMOVED = -1, -2


class EncodedColumn(NamedTuple):
    """A string column as its sorted distinct values and each row's index among them. Null is the empty string."""

    values: pa.Array
    codes: np.ndarray

    @property
    def is_present(self) -> np.ndarray:
        return pc.not_equal(self.values, "").to_numpy(zero_copy_only=False)[self.codes]

    def filter_rows(self, mask: np.ndarray) -> "EncodedColumn":
        return EncodedColumn(self.values, self.codes[mask])


class ThesaurusMatches(NamedTuple):
    people: np.ndarray  # Per mention: an index into `names`, UNASSIGNED or REMOVED.
    is_paper_specific: np.ndarray
    names: list[str]
    unmatched: list[ThesaurusEntry]


def encode_column(column: pa.Array | pa.ChunkedArray) -> EncodedColumn:
    trimmed = pc.utf8_trim_whitespace(column.cast(pa.string()).fill_null(""))
    encoded = pc.dictionary_encode(trimmed.combine_chunks() if isinstance(trimmed, pa.ChunkedArray) else trimmed)
    order = pc.sort_indices(encoded.dictionary).to_numpy()
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order))
    return EncodedColumn(encoded.dictionary.take(order), ranks[encoded.indices.to_numpy()])


def find_most_frequent(
    groups: np.ndarray, values: np.ndarray, group_count: int, priorities: np.ndarray | None = None
) -> np.ndarray:
    """Return each group's most frequent value, or -1 for an empty group. The lower value wins a tie.

    With `priorities`, which is indexed by value, only the group's values of the highest priority compete.
    """
    keys, counts = np.unique(pack_pairs(groups, values), return_counts=True)
    groups, values = unpack_pairs(keys)
    order = np.lexsort((-counts, groups) if priorities is None else (-counts, -priorities[values], groups))
    best = order[find_run_starts(groups[order])]
    most_frequent = np.full(group_count, -1)
    most_frequent[groups[best]] = values[best]
    return most_frequent


def match_thesaurus(
    entries: Sequence[ThesaurusEntry], nodes: np.ndarray, columns: Sequence[EncodedColumn], paper_ids: pa.Array
) -> ThesaurusMatches:
    """Match the entries' labels with `columns` (names, then ids). A later column and a paper id take precedence."""
    people, is_paper_specific = np.full(len(nodes), UNASSIGNED), np.zeros(len(nodes), bool)
    names = {normalize_label(entry.replacement): entry.replacement for entry in entries if entry.replacement}
    numbers = {"": REMOVED} | {label: number for number, label in enumerate(names)}
    # A mention that is already spelled as a replacement belongs to that person.
    rules = {(label, ""): numbers[label] for label in names}
    for entry in entries:
        rules[normalize_label(entry.label), entry.paper_id] = numbers[normalize_label(entry.replacement)]
    labels, matched = {label for label, _ in rules}, set()
    for column in columns if entries else ():
        normalized = [normalize_label(value) for value in column.values.to_pylist()]
        rows = np.flatnonzero(np.array([label in labels for label in normalized], bool)[column.codes])
        for row, paper_id in zip(rows.tolist(), paper_ids.take(nodes[rows]).to_pylist(), strict=True):
            label = normalized[column.codes[row]]
            key = (label, paper_id) if (label, paper_id) in rules else (label, "")
            matched |= {(label, paper_id), (label, "")}
            if key in rules and (key[1] or not is_paper_specific[row]):
                people[row], is_paper_specific[row] = rules[key], bool(key[1])
    unmatched = [entry for entry in entries if (normalize_label(entry.label), entry.paper_id) not in matched]
    return ThesaurusMatches(people, is_paper_specific, list(names.values()), unmatched)


def assign_anchors(
    ids: EncodedColumn, orcids: EncodedColumn, people: np.ndarray, is_paper_specific: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each mention's anchor (-1 for none), and whether it comes from an id or the thesaurus.

    Anchors number the ids, then the ORCIDs, then the thesaurus's `people`. Ids with one ORCID share an anchor.
    """
    has_id, has_orcid, id_count = ids.is_present, orcids.is_present, len(ids.values)
    orcid_by_id = find_most_frequent(ids.codes[has_id & has_orcid], orcids.codes[has_id & has_orcid], id_count)
    anchor_by_id = np.where(orcid_by_id >= 0, id_count + orcid_by_id, np.arange(id_count))
    anchors = np.where(has_id, anchor_by_id[ids.codes], np.where(has_orcid, id_count + orcids.codes, -1))
    # The other mentions of an id or ORCID follow the thesaurus, if it assigns that anchor to exactly one person.
    first_person = id_count + len(orcids.values)
    is_general = (anchors >= 0) & (people >= 0) & ~is_paper_specific
    sources, targets = unpack_pairs(sort_unique(pack_pairs(anchors[is_general], people[is_general])))
    is_unique = np.bincount(sources)[sources] == 1
    mapping = np.append(np.arange(first_person), -1)
    mapping[sources[is_unique]] = first_person + targets[is_unique]
    anchors = np.where(people >= 0, first_person + people, mapping[anchors])
    return anchors, has_id | (anchors >= first_person)
