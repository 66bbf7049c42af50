"""Scores the top cores and bridges again in the stability study's variants."""

from functools import partial
from typing import Any

import numpy as np
import pyarrow.parquet as pq

from citescope.analyses.roles.scoring import Scorer
from citescope.schemas.stability import MEMBERSHIPS, VARIANTS
from citescope.spark.cluster import Cluster
from citescope.storage.files import Location, map_concurrently
from citescope.storage.results import Results

_SECONDS_PER_NODE = 3e-7


def compare_variant_roles(
    cluster: Cluster, scorer: Scorer, stability: Results, is_spectral: bool, papers: np.ndarray, roles: np.ndarray
) -> dict[str, np.ndarray]:
    """Return the last four columns of `top_roles` for `papers`, which have `roles` in the reference."""
    columns = ["variant", "experiment", "nodes", "relative_size", "coverage", "scorable"]
    variants = [row for row in stability.table(VARIANTS, columns).to_pylist() if _is_informative(row)]
    files = _index_membership_files(stability)
    role_lists = cluster.map(
        partial(scorer.compute_variant_roles, is_spectral, papers),
        [files[row["variant"]] for row in variants],
        label="Scoring the top cores and bridges in each variant",
        costs=[0.02 + row["nodes"] * _SECONDS_PER_NODE for row in variants],
    )
    variant_roles = np.array(role_lists, dtype=str).reshape(len(variants), len(papers))
    is_rerun = np.array([row["experiment"] == "rerun" for row in variants], dtype=bool)
    is_present, is_kept = variant_roles != "", variant_roles == roles
    variant_counts = is_present[~is_rerun].sum(axis=0)
    with np.errstate(invalid="ignore"):
        return {
            "variants": variant_counts,
            "presence": variant_counts / np.sum(~is_rerun),
            "role_kept": is_kept[~is_rerun].sum(axis=0) / variant_counts,
            "rerun_role_kept": is_kept[is_rerun].sum(axis=0) / is_present[is_rerun].sum(axis=0),
        }


def _is_informative(variant: dict[str, Any]) -> bool:
    """A variant with exactly the reference's papers shares its search, so it keeps every role by construction."""
    differs = (variant["coverage"], variant["relative_size"]) != (1, 1)
    is_test = variant["experiment"] in ("leave_one_out", "alternative") and differs
    return variant["scorable"] and (is_test or variant["experiment"] == "rerun")


def _index_membership_files(stability: Results) -> dict[str, Location]:
    """Map each variant to its part of `memberships`, so that a task reads only that file."""
    files = [file for path, file in stability.files.items() if path.startswith(f"{MEMBERSHIPS.name}/")]
    names = map_concurrently(_read_variant_name, files)
    return {name: file for name, file in zip(names, files, strict=True) if name}


def _read_variant_name(file: Location) -> str | None:
    with file.open() as stream:
        batch = next(pq.ParquetFile(stream).iter_batches(1, columns=["variant"]), None)
    return batch["variant"][0].as_py() if batch else None
