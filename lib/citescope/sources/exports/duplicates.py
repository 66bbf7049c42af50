"""Finds the records that describe one paper, and merges them."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.arrays import find_run_starts
from citescope.sources.exports import keys
from citescope.sources.table.cells import count_items, to_mask, unpack_lists
from citescope.sources.table.lists import make_distinct_lists

_UNITED_COLUMNS = ("sources", "author_keywords", "index_keywords")


def rank_records(records: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return the rows in order of preference: by source, then the most complete first, whatever the file order."""
    completeness = (-records[name] for name in ("year", "times_cited", "abstract_length", "reference_count"))
    return np.lexsort((records["id_rank"], records["doi"], records["title"], *completeness, records["origin"]))


def find_papers(records: Mapping[str, np.ndarray], ranking: np.ndarray) -> np.ndarray:
    """Return the row of the preferred record of each record's paper.

    Records with one id are one paper. Papers from different origins are merged by DOI, or else by title, year and
    first author's surname, provided that the key names one paper in each origin and that no DOIs conflict.
    """
    papers = np.arange(len(ranking))
    id_keys, origins, dois = records["id_key"], records["origin"], records["doi"]
    title = np.where(records["first_title"] > 0, records["first_title"], records["title"])
    title_keys = np.where(
        (title > 0) & (records["year"] > 0), keys.combine_keys(title, records["year"], records["surname"]), 0
    )
    # Where one origin repeats a DOI, as for the chapters of a book, the title decides.
    steps = (
        (id_keys, dois, np.where(dois > 0, keys.combine_keys(dois, title), 0), title_keys)
        if origins.any()
        else (id_keys,)
    )
    positions = np.argsort(ranking)
    for step in steps:
        rows = ranking[step[ranking] > 0]
        rows = rows[np.argsort(step[rows], kind="stable")]
        starts = find_run_starts(step[rows])
        groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(rows)))
        is_valid = np.ones(len(starts), bool)
        if step is not id_keys:
            is_valid[groups[_has_conflict(keys.combine_keys(groups, origins[rows]), papers[rows] + 1)]] = False
            paper_dois = np.zeros_like(dois)
            np.maximum.at(paper_dois, papers, dois)
            is_valid[groups[_has_conflict(groups, paper_dois[papers[rows]])]] = False
        # Each paper joins the preferred paper of its group.
        preferred = np.minimum.reduceat(positions[papers[rows]], starts)
        targets = positions.copy()
        np.minimum.at(targets, papers[rows][is_valid[groups]], preferred[groups][is_valid[groups]])
        papers = ranking[targets[papers]]
        while not np.array_equal(papers, roots := papers[papers]):
            papers = roots
    return papers


def _has_conflict(groups: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return where a value differs from the largest in its group. 0 is a missing value."""
    _, indices = np.unique(groups, return_inverse=True)
    largest = np.zeros_like(values)
    np.maximum.at(largest, indices, values)
    return (values > 0) & (values != largest[indices])


def merge_records(records: pa.Table, papers: np.ndarray, is_fullest: np.ndarray, paper_ids: pa.Array) -> pa.Table:
    """Return one row for each run of equal `papers`. The records of a paper are in order of preference.

    Unresolved references come only from the record with the most references, since two databases may spell one work
    differently. References to `paper_ids` come from every record.
    """
    starts = find_run_starts(papers)
    groups = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(papers)))
    columns = {}
    for name in records.column_names:
        values = records[name].combine_chunks()
        if name in ("references", *_UNITED_COLUMNS):
            rows, items = unpack_lists(values)
            is_kept = is_fullest[rows] | to_mask(pc.is_in(items, paper_ids)) | (name != "references")
            columns[name] = make_distinct_lists(groups[rows[is_kept]], items.filter(is_kept), len(starts))
            continue
        is_present = count_items(values) > 0 if pa.types.is_list(values.type) else to_mask(values.is_valid())
        if name == "retracted":
            is_present = to_mask(values)
        elif name == "date":  # A date must not contradict the merged year.
            is_present = to_mask(pc.equal(pc.year(values), columns["year"].take(groups)))
        first = np.minimum.reduceat(np.where(is_present, np.arange(len(values)), len(values)), starts)
        columns[name] = values.take(np.where(first < len(values), first, starts))
    return pa.table(columns)
