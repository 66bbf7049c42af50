"""Delta tables: their versions, and their rows as a DataFrame."""

from __future__ import annotations

import datetime
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple
from urllib.parse import unquote

import orjson
import pyarrow as pa

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.spark.cluster import Cluster
from citescope.storage import object_storage
from citescope.storage.files import FileInfo, Location

if TYPE_CHECKING:
    from deltalake import DeltaTable
    from pyspark.sql import DataFrame

_LOG_FILE = re.compile(r"(?P<version>\d{20})\.(?:json|(?P<checkpoint>checkpoint\..*))")
# The operations in a table's history that change no rows. "CREATE TABLE AS SELECT" does not match.
_MAINTENANCE_OPERATION = re.compile(
    r"OPTIMIZE|VACUUM|REORG|COMPUTE STATS|ADD COLUMNS|(CREATE( OR REPLACE)?|REPLACE) TABLE$"
    r"|.*(TBLPROPERTIES|PROTOCOL|CONSTRAINT)"
)
# deltalake's names for the arguments of pyarrow's S3FileSystem.
_S3_OPTION_NAMES = {
    "access_key": "aws_access_key_id",
    "secret_key": "aws_secret_access_key",
    "session_token": "aws_session_token",
    "region": "aws_region",
    "anonymous": "aws_skip_signature",
}


class TableVersion(NamedTuple):
    version: int
    timestamp: datetime.datetime  # In UTC.


def is_delta_directory(directory: Location) -> bool:
    return directory.is_directory() and (directory / "_delta_log").is_directory()


def list_versions(source: SourceSettings, cluster: Cluster) -> list[TableVersion]:
    """Return the commits that changed rows, oldest first, or [] unless `source.path` is a Delta table.

    For a directory, Spark is not started, and versions whose files VACUUM has deleted are left out.
    """
    if source.format == "catalog":
        history = read_history(cluster, source.path)
        return [version for version, operation in history if not _MAINTENANCE_OPERATION.match(operation)]
    directory, versions = Location(source.path), list[TableVersion]()
    if source.format != "table" or not is_delta_directory(directory):
        return []
    for version, file in reversed(list_commits(directory).items()):
        actions = [orjson.loads(line) for line in file.location.read_bytes().splitlines() if line.strip()]
        added, removed, commits = ([a[name] for a in actions if name in a] for name in ("add", "remove", "commitInfo"))
        if any(change.get("dataChange") for change in added + removed):
            milliseconds = next((commit.get("timestamp") for commit in commits), None) or file.modified // 10**6
            versions.append(TableVersion(version, _convert_milliseconds(milliseconds)))
        if removed and ":/" not in removed[0]["path"] and not (directory / unquote(removed[0]["path"])).is_file():
            break
    return versions[::-1]


def list_commits(directory: Location) -> dict[int, FileInfo]:
    """Return the log file of each version, ascending, from the first version that the log can reconstruct."""
    commits, base_versions = {}, []
    for file in (directory / "_delta_log").list_files(recursive=False):
        if name := _LOG_FILE.fullmatch(file.location.name):
            version = int(name["version"])
            if not name["checkpoint"]:
                commits[version] = file
            if name["checkpoint"] or version == 0:
                base_versions.append(version)
    return {version: file for version, file in commits.items() if base_versions and version >= base_versions[0]}


def read_history(cluster: Cluster, name: str) -> list[tuple[TableVersion, str]]:
    """Return each commit of the catalog table `name` with its operation, oldest first; [] unless it is Delta."""
    from pyspark.errors import AnalysisException

    with suppress(AnalysisException):
        # `getTable` parses `name` as an identifier, so nothing else can reach the statement.
        if _has_delta(cluster) and cluster.spark.catalog.getTable(name).tableType in ("MANAGED", "EXTERNAL"):
            history = cluster.spark.sql(f"DESCRIBE HISTORY {name}")
            rows = history.selectExpr("version", "unix_millis(timestamp)", "operation").collect()
            return sorted((TableVersion(row[0], _convert_milliseconds(row[1])), row[2]) for row in rows)
    return []


def load_directory(cluster: Cluster, directory: Location, version: int) -> DataFrame:
    """Return one version of a table. In a session without Delta's jars, a single task reads it with deltalake."""
    from pyspark.sql.pandas.types import from_arrow_schema

    if _has_delta(cluster):
        return cluster.spark.read.format("delta").option("versionAsOf", version).load(directory.spark_uri)
    schema = pa.schema(_open_table(directory, version).schema().to_arrow())
    ddl = from_arrow_schema(schema, prefer_timestamp_ntz=True).toDDL()
    return cluster.create_frame(partial(_scan_table, directory, version, schema), 1, ddl)


def _has_delta(cluster: Cluster) -> bool:
    extensions = cluster.get_setting("spark.sql.extensions") or ""
    return "DeltaSparkSessionExtension" in extensions or "DATABRICKS_RUNTIME_VERSION" in os.environ


def _open_table(directory: Location, version: int) -> DeltaTable:
    from deltalake import DeltaTable
    from deltalake.exceptions import DeltaError

    uri, options = directory.resolve()[1] if directory.is_local else directory.uri, dict[str, Any]()
    if bucket := object_storage.parse_bucket(uri):
        uri, s3_options = f"s3://{directory.resolve()[1]}", object_storage.s3_options.get(bucket, {})
        options = {name: str(s3_options[key]) for key, name in _S3_OPTION_NAMES.items() if s3_options.get(key)}
        if host := s3_options.get("endpoint_override"):
            options |= {"aws_endpoint": f"{s3_options['scheme']}://{host}", "aws_allow_http": "true"}
    try:
        return DeltaTable(uri, version, options)
    except DeltaError as error:
        raise InputError(f"Cannot read version {version} of the Delta table {directory}: {error}") from None


def _scan_table(directory: Location, version: int, schema: pa.Schema, _index: int) -> Iterator[pa.RecordBatch]:
    for batch in _open_table(directory, version).scan():
        yield pa.record_batch(batch).select(schema.names).cast(schema)


def _convert_milliseconds(milliseconds: int) -> datetime.datetime:
    return datetime.datetime.fromtimestamp(milliseconds / 1000, datetime.UTC)
