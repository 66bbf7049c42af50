"""Resolves versions, deletions and merges with Spark, and counts the outcome of every record."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.errors import InputError
from citescope.network.records import CANDIDATES, HAS_ABSTRACT, HAS_REFERENCES, MARKS, NO_YEAR, Status, project_schema
from citescope.schemas.network import COVERAGE
from citescope.spark.frames import ParquetPart, Partitioner

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

IS_RECORD = f"status < {Status.MERGED}"


class CandidateStatus(NamedTuple):
    """Sorted `record_id`s of CANDIDATES."""

    superseded: np.ndarray  # A newer version or a removal outranks it, or its primary version fails a filter.
    without_primary: np.ndarray  # It represents its family, because the source lacks the primary version.


class RecordCounts(NamedTuple):
    outcomes: Counter[str]  # By the lower-case name of a Status, `duplicates` and `other_versions`.
    coverage: pa.Table


def aggregate(frame: DataFrame, keys: Sequence[str], **aggregates: str) -> DataFrame:
    """Group `frame` by `keys`, and compute a column from each SQL expression of `aggregates`."""
    from pyspark.sql import functions as F

    return frame.groupBy(*keys).agg(*(F.expr(f"{expression} AS {name}") for name, expression in aggregates.items()))


def resolve_versions(partitioner: Partitioner, records: DataFrame, extra_columns: Sequence[str] = ()) -> DataFrame:
    """Return the winning row of RECORDS for each key, and in `copies` the number of records with that key.

    The highest version wins. Every other column breaks ties, so that row order never decides.
    """
    ranking = ", ".join(["-version AS age", "status", "target", "year", "flags", *extra_columns])
    groups = aggregate(
        partitioner.partition(records, "key"),
        ["key"],
        winner=f"min(struct({ranking}))",
        max_target="max(target)",
        copies=f"count_if({IS_RECORD})",
    )
    is_ambiguous_alias = f"winner.status = {Status.ALIAS} AND winner.target != max_target"
    return groups.selectExpr(
        "key",
        f"if({is_ambiguous_alias}, key, winner.target) AS target",
        f"if({is_ambiguous_alias}, {Status.DELETED}, winner.status) AS status",
        "-winner.age AS version",
        *(f"winner.{name}" for name in ("year", "flags", *extra_columns)),
        "copies",
    )


def check_candidates(
    partitioner: Partitioner, resolved: DataFrame, parts: Sequence[ParquetPart], has_families: bool
) -> CandidateStatus:
    """Compare the CANDIDATES in `parts` with the winning rows of their keys and of their primary versions."""
    candidates = partitioner.read(parts, project_schema(CANDIDATES, "record_id", "key", "target", "version"))
    winners = resolved.selectExpr("key", "version AS winning_version", "target AS winning_target")
    exceptions = (
        partitioner.join(candidates, winners, "key", "inner")
        .where("version != winning_version OR target != winning_target")
        .selectExpr("record_id", "true AS is_superseded")
    )
    if has_families:
        primaries = resolved.selectExpr("key AS target", "status", "key = target AS is_primary")
        exceptions = exceptions.union(
            partitioner.join(candidates.where("key != target"), primaries, "target", "left")
            .where(f"status IS NULL OR status != {Status.ELIGIBLE} OR NOT is_primary")
            .selectExpr("record_id", f"coalesce(status != {Status.ELIGIBLE}, false) AS is_superseded")
        )
    rows = partitioner.cluster.collect(exceptions, "Resolving versions and duplicates")
    record_ids, is_superseded = rows["record_id"].to_numpy(), rows["is_superseded"].to_numpy()
    return CandidateStatus(np.sort(record_ids[is_superseded]), np.sort(record_ids[~is_superseded]))


def join_marks(partitioner: Partitioner, resolved: DataFrame, parts: Sequence[ParquetPart], how: str) -> DataFrame:
    """Add the flags of the MARKS in `parts` to `resolved`, and `has_collision` where two string ids share a key."""
    if not parts:
        return resolved.selectExpr("*", "flags AS all_flags", "false AS has_collision")
    marks = aggregate(
        partitioner.partition(partitioner.read(parts, MARKS), "key"),
        ["key"],
        marked_flags="bit_or(flags)",
        has_collision="min(`check`) != max(`check`)",
    )
    return partitioner.join(resolved, marks, "key", how).selectExpr(
        "*", "flags | coalesce(marked_flags, 0) AS all_flags"
    )


def count_records(partitioner: Partitioner, resolved: DataFrame, marks: Sequence[ParquetPart]) -> RecordCounts:
    """Count all of the source's records by outcome, and the papers that pass the filters by year."""
    rows = join_marks(partitioner, resolved, marks, "full").selectExpr(
        "status", "year", "all_flags", "has_collision", "copies", f"key != target AND {IS_RECORD} AS is_secondary"
    )
    groups = aggregate(
        rows,
        ["status", "is_secondary", "year", "all_flags", "has_collision"],
        key_count="count_if(copies > 0)",
        record_count="sum(copies)",
    )
    outcomes, years = Counter[str](), dict[int, Counter[str]]()
    for group in partitioner.cluster.collect(groups).to_pylist():
        if group["has_collision"]:  # The two ids would become one paper, or give a citation that does not exist.
            raise InputError("Two different ids happen to have the same hash. Set source.hash_seed to another number.")
        if not (key_count := group["key_count"]):
            continue
        outcomes["duplicates"] += group["record_count"] - key_count
        outcomes["other_versions" if group["is_secondary"] else Status(group["status"]).name.lower()] += key_count
        if not group["is_secondary"] and group["status"] <= Status.EXCLUDED:
            years.setdefault(group["year"], Counter()).update(
                papers=key_count,
                without_abstract=0 if group["all_flags"] & HAS_ABSTRACT else key_count,
                without_references=0 if group["all_flags"] & HAS_REFERENCES else key_count,
            )
    coverage = [{"year": None if year == NO_YEAR else year, **years[year]} for year in sorted(years)]
    return RecordCounts(outcomes, COVERAGE.build(coverage))
