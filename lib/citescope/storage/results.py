"""Reads what analyses have published."""

from __future__ import annotations

import html
import json
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.parquet as pq

from citescope.common.errors import InputError
from citescope.common.formatting import escape_control_characters
from citescope.common.paths import resolve_path
from citescope.schemas.base import Table
from citescope.schemas.facts import Facts
from citescope.storage.catalog import save_tables
from citescope.storage.files import Location, map_concurrently
from citescope.storage.stages import matches_checksum

if TYPE_CHECKING:
    import pandas as pd
    from pyspark.sql import DataFrame, SparkSession

MANIFEST, REPORT = "manifest.json", "report.html"
# Spark and pandas skip names that start with an underscore.
PRIVATE = "_citescope"
STAGING = f"{PRIVATE}/outbox"
FORMAT_VERSION = 1


@dataclass(frozen=True, repr=False)
class Results:
    """An output directory. Each table is an attribute that gives a pandas frame, such as `results.variants`."""

    output: Location
    manifest: dict[str, Any]
    files: Mapping[str, Location]  # published path -> where its bytes are

    @property
    def tables(self) -> list[str]:
        return _list_table_names(self.files)

    @property
    def report_path(self) -> str:
        return str(self.output / REPORT)

    @property
    def page(self) -> str:
        """The report's HTML."""
        return self.files.get(REPORT, self.output / REPORT).read_bytes().decode()

    def has(self, table: Table | str) -> bool:
        return bool(self._list_parts(table))

    def table(self, table: Table | str, columns: list[str] | None = None, filters: Any = None) -> pa.Table:
        """Read a table as Arrow. `filters` is pyarrow's, such as `[("variant", "=", "reference")]`."""
        parts = [file.resolve() for file in self._verify_parts(table)]
        return pq.read_table([path for _, path in parts], filesystem=parts[0][0], columns=columns, filters=filters)

    def to_spark(self, spark: SparkSession, name: Table | str) -> DataFrame:
        """Return a table as a Spark DataFrame over its Parquet files."""
        return spark.read.parquet(*(file.spark_pattern for file in self._verify_parts(name)))

    def save_as_tables(self, spark: SparkSession, schema: str) -> list[str]:
        """Save every table in the catalog's `schema`, such as "main.citations", and return the tables' full names."""
        return save_tables(spark, schema, {name: self.to_spark(spark, name) for name in self.tables}, self.output)

    def facts(self, analysis: str) -> dict[str, Any]:
        return self.manifest["analyses"][analysis]["facts"]

    def read_facts[Model: Facts](self, analysis: str, model: type[Model]) -> Model:
        return model.model_validate(self.facts(analysis))

    def summary(self, analysis: str | None = None) -> list[str]:
        """Return the summary sentences of `analysis`, by default of the latest one."""
        return self.manifest["analyses"][analysis or self.manifest["latest"]]["summary"]

    def __getattr__(self, name: str) -> pd.DataFrame:
        if name.startswith("_") or name == "files" or not self.has(name):
            raise AttributeError(f"no table or attribute '{name}'")
        return self.table(name).to_pandas()

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        latest = self.manifest["analyses"][self.manifest["latest"]]
        cautions = self.facts("network")["reading_notes"] if "network" in latest["requires"] else []
        sentences = dict.fromkeys([*latest["summary"], *latest["facts"].get("notes", []), *cautions])
        tables = [f"Tables: {', '.join(names)}"] if (names := _list_table_names(latest["files"])) else []
        return escape_control_characters("\n".join([*sentences, *tables, f"Report: {self.report_path}"]))

    def _repr_html_(self) -> str:
        page = html.escape(self.page)
        sandbox = "allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox"
        return f'<iframe sandbox="{sandbox}" style="width:100%;height:800px;border:0" srcdoc="{page}"></iframe>'

    def _verify_parts(self, table: Table | str) -> list[Location]:
        """Return the table's files, or raise InputError if it is absent or differs from the manifest."""
        name, paths = table if isinstance(table, str) else table.name, self._list_parts(table)
        if not paths:
            raise InputError(f"{self.output} has no table '{name}'. Run the analysis that writes it first.")
        recorded = list_published_files(self.manifest)
        # Tables are joined by node number, so a table from another run would give wrong results without an error.
        if not all(map_concurrently(lambda path: matches_checksum(self.files[path], recorded[path]), paths)):
            raise InputError(
                f"The table '{name}' in {self.output} was replaced or damaged. "
                "Open the results again, or run the analysis again to restore it."
            )
        return [self.files[path] for path in paths]

    def _list_parts(self, table: Table | str) -> list[str]:
        prefix = f"{table if isinstance(table, str) else table.name}/"
        return [path for path in sorted(self.files) if path.startswith(prefix) and path.endswith(".parquet")]


def _list_table_names(paths: Iterable[str]) -> list[str]:
    return sorted({path.partition("/")[0] for path in paths if path.endswith(".parquet")})


def read_manifest(output: Location) -> dict[str, Any] | None:
    """Return the manifest in `output`, or None if there is no complete one that citescope wrote."""
    if not (output / MANIFEST).is_file():
        return None
    try:
        manifest = json.loads((output / MANIFEST).read_bytes())
        version, _ = int(manifest["format_version"]), manifest["versions"]["citescope"]
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        return None
    if version > FORMAT_VERSION:
        raise InputError(f"{output} was written by a newer citescope (format {version}). Upgrade citescope to use it.")
    return manifest


def list_published_files(manifest: dict[str, Any]) -> dict[str, list[int]]:
    """Return the size and checksum of each published path."""
    return {path: recorded for entry in manifest["analyses"].values() for path, recorded in entry["files"].items()}


def open_results(output: str | os.PathLike[str] | Location) -> Results:
    """Open an output directory without Spark."""
    directory = output if isinstance(output, Location) else Location(resolve_path(os.fspath(output), None))
    # A run that stopped while moving its files into place has left the rest of them in the staging directory.
    pending = read_manifest(directory / STAGING)
    manifest = pending or read_manifest(directory)
    if manifest is None:
        raise InputError(f"{directory} holds no finished results. Run `citescope stability` on the study first.")
    files = {path: directory / path for path in list_published_files(manifest)}
    if pending:
        files |= {
            file.location.relative_to(directory / STAGING): file.location for file in (directory / STAGING).list_files()
        }
    return Results(directory, manifest, files)
