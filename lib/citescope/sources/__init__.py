"""A reader for each source format."""

import pkgutil

from citescope.common.errors import InputError
from citescope.config.source import READERS, SourceSettings
from citescope.sources.contract import IncompleteSource, Reader
from citescope.spark.cluster import Cluster

__all__ = ["IncompleteSource", "Reader", "open_source", "require_unchanged"]


def open_source(settings: SourceSettings, cluster: Cluster | None = None) -> Reader:
    """List and check the source. Only a catalog table needs `cluster`, and only then is Spark started."""
    try:
        return _open_spark_tables(settings, cluster) or pkgutil.resolve_name(READERS[settings.format])(settings)
    except OSError as error:
        raise InputError(f"Cannot read {settings.path}: {error}. Check source.path and your access to it.") from None


def require_unchanged(reader: Reader, cluster: Cluster | None = None) -> None:
    """Raise IncompleteSource if the source changed after `reader` was opened, since a scan may have mixed versions."""
    if open_source(reader.settings, cluster).content_version != reader.content_version:
        raise IncompleteSource(f"{reader.settings.path} is still changing. Run again once it is complete.")


def _open_spark_tables(settings: SourceSettings, cluster: Cluster | None) -> Reader | None:
    """Return the reader of catalog tables, Delta directories and partitioned directories, or None for plain files."""
    is_table = settings.format in ("catalog", "table")
    reader = pkgutil.resolve_name(READERS["catalog"])(settings, cluster) if is_table else None
    if settings.version is not None and not (reader and reader.is_delta):
        raise InputError(f"source.version applies to a Delta table, and {settings.path} is not one. Remove it.")
    return reader if reader and reader.tables else None
