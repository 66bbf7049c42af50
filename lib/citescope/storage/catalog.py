"""Saves published tables in Spark's catalog, replacing only tables that the same output saved earlier."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import TYPE_CHECKING

from citescope.common.errors import InputError
from citescope.storage.files import Location
from citescope.storage.keys import compute_digest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame, SparkSession

# The table property that holds the digest of the output directory that a table was saved from.
OWNER_PROPERTY = "citescope.output"
_SCHEMA_NAME = re.compile(r"(?:(?:\w+|`[^`]+`)\.)?(?:\w+|`[^`]+`)", re.ASCII)


def save_tables(spark: SparkSession, schema: str, frames: Mapping[str, DataFrame], output: Location) -> list[str]:
    """Make `frames` the tables of `output` in `schema`, and return their full names."""
    if not _SCHEMA_NAME.fullmatch(schema):
        raise InputError(
            f"{schema!r} is not a schema name. Write schema or catalog.schema, with `backticks` if needed."
        )
    if not spark.catalog.databaseExists(schema):
        spark.sql(f"CREATE SCHEMA {schema}")
    owner = compute_digest(output.uri)
    existing = {row.tableName for row in spark.sql(f"SHOW TABLES IN {schema}").collect() if not row.isTemporary}
    owned = {name for name in existing if name.isidentifier() and _read_owner(spark, f"{schema}.`{name}`") == owner}
    if conflicts := sorted(frames.keys() & existing - owned):
        raise InputError(
            f"The table {schema}.{conflicts[0]} exists and was not saved from {output}. "
            "Drop it, or give each study a schema of its own."
        )
    # A table that the output no longer has may use the node numbers of an earlier network.
    for name in owned - frames.keys():
        spark.sql(f"DROP TABLE {schema}.`{name}`")
    for name, frame in frames.items():
        frame.write.mode("overwrite").option("overwriteSchema", "true").saveAsTable(f"{schema}.{name}")
        spark.sql(f"ALTER TABLE {schema}.{name} SET TBLPROPERTIES ('{OWNER_PROPERTY}' = '{owner}')")
    return [f"{schema}.{name}" for name in frames]


def _read_owner(spark: SparkSession, table: str) -> str | None:
    return {row.key: row.value for row in spark.sql(f"SHOW TBLPROPERTIES {table}").collect()}.get(OWNER_PROPERTY)
