"""Locates the tables that Spark reads: catalog tables and views, Delta directories and partitioned directories."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

from citescope.common.errors import InputError
from citescope.config.source import InputSettings
from citescope.sources import delta
from citescope.sources.table.columns import Layout
from citescope.spark.cluster import Cluster
from citescope.storage.files import FileInfo, Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

_PARTITIONED_FILE = re.compile(r"(?P<partitions>(?:[^/=]+=[^/]*/)+)[^/._][^/]*\.(?P<format>parquet|csv|json)(?:\.gz)?")
# A run has one Cluster, and all its readers must see one version of a Delta table, even if a commit arrives meanwhile.
_LATEST_VERSIONS: WeakKeyDictionary[Cluster, dict[str, int]] = WeakKeyDictionary()


class SparkTable(NamedTuple):
    load: Callable[[Cluster], DataFrame]
    files: Sequence[FileInfo] = ()  # Their sizes and times identify the content.
    commit: str | None = None  # Identifies the content of a Delta table.

    @property
    def is_versioned(self) -> bool:
        return bool(self.files or self.commit)


def find_table(
    settings: InputSettings, path: str, version: int | None, layout: Layout, cluster: Cluster | None
) -> SparkTable | None:
    """Return the table at `path`, or None if it consists of plain files. `version` pins a Delta table."""
    if settings.format == "catalog":
        if cluster is None:
            raise InputError(f"The catalog table {path} can be read only through a Spark session.")
        commits = {commit.version: str(commit.timestamp) for commit, _ in delta.read_history(cluster, path)}
        if not commits:
            return SparkTable(partial(_load_catalog_table, path, None))
        version = _choose_version(path, list(commits), version, cluster)
        return SparkTable(partial(_load_catalog_table, path, version), commit=f"{path} {version} {commits[version]}")
    directory = Location(path)
    if delta.is_delta_directory(directory):
        files = delta.list_commits(directory)
        version = _choose_version(path, list(files), version, cluster)
        commit = f"{path} {version} {files[version].location.compute_checksum()}"
        return SparkTable(partial(delta.load_directory, directory=directory, version=version), commit=commit)
    return _find_partitioned_table(settings, directory, layout) if directory.is_directory() else None


def _choose_version(path: str, versions: list[int], requested: int | None, cluster: Cluster | None) -> int:
    if not versions:
        raise InputError(f"The Delta table {path} has no readable version. Copy all of its _delta_log.")
    if requested is None:
        latest_versions = {} if cluster is None else _LATEST_VERSIONS.setdefault(cluster, {})
        requested = latest_versions.setdefault(path, versions[-1])
    if requested not in versions:
        raise InputError(
            f"The Delta table {path} has the versions {versions[0]} to {versions[-1]}, and not {requested}. "
            "Check source.version."
        )
    return requested


def _load_catalog_table(name: str, version: int | None, cluster: Cluster) -> DataFrame:
    reader = cluster.spark.read
    return (reader if version is None else reader.option("versionAsOf", version)).table(name)


def _find_partitioned_table(settings: InputSettings, directory: Location, layout: Layout) -> SparkTable | None:
    """A directory needs Spark's reader if its `name=value` subdirectories hold a column of `layout`."""
    matches = (
        (file, _PARTITIONED_FILE.fullmatch(file.location.relative_to(directory))) for file in directory.list_files()
    )
    parts = {file: match for file, match in matches if match}
    names = sorted({part.partition("=")[0] for match in parts.values() for part in match["partitions"].split("/")})
    if not layout.find_columns(list(filter(None, names))):
        return None
    file_format, *other_formats = sorted({match["format"] for match in parts.values()})
    # Spark would skip data files beside the partitions without a message.
    stray_files = [
        file for file in directory.list_files() if file not in parts and f".{file_format}" in file.location.name
    ]
    if other_formats or any(not re.search(r"(^|/)[._]", file.location.relative_to(directory)) for file in stray_files):
        raise InputError(f"{directory} is partitioned, but also holds other data files. Move them out of it.")
    options = {"pathGlobFilter": f"*.{file_format}*", "mergeSchema": "true", "mode": "FAILFAST"}
    if file_format == "csv":
        options |= {"header": "true", "enforceSchema": "false", "multiLine": "true", "encoding": settings.encoding}
        options["escape"] = '"' if settings.quote_escape == "double" else "\\"
    return SparkTable(partial(_load_files, directory, file_format, options), list(parts))


def _load_files(directory: Location, file_format: str, options: dict[str, str], cluster: Cluster) -> DataFrame:
    return cluster.spark.read.format(file_format).options(**options).load(directory.spark_pattern)
