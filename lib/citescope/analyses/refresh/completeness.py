"""Detects releases that are still being copied, and copies that have stalled."""

import datetime
import re
import time
from collections.abc import Sequence

from citescope.analyses.refresh.releases import InputSize, Release, get_latest_mtime
from citescope.analyses.refresh.snapshots import Snapshots
from citescope.common.progress import log
from citescope.config.refresh import RefreshSettings
from citescope.config.source import SourceSettings
from citescope.sources import IncompleteSource, require_unchanged
from citescope.storage.files import FileInfo, Location

DEFAULT_MARKER = "_SUCCESS"
# A literature grows, so a release with less than this share of an earlier one's bytes counts as truncated.
MIN_SIZE_RATIO = 0.9
_DATA_SUFFIX = r"\.(txt(\.\d+)?|gz|csv|tsv|jsonl?|parquet|xlsx)"
# The temporary names that azcopy, rsync, the AWS command line, Hadoop and browsers use while they write a file.
_TEMPORARY_NAME = re.compile(
    rf"\.azDownload-.*|\..+{_DATA_SUFFIX}\.\w{{6}}|.+{_DATA_SUFFIX}\.[0-9A-Fa-f]{{8}}"
    r"|.+\.(part|partial|tmp|crdownload|_COPYING_)"
)
_MAG_TABLES = ("Papers.txt", "PaperReferences.txt", "PaperAbstractsInvertedIndex.txt")


def require_complete(
    release: Release, previous: Release | None, snapshots: Snapshots, settings: RefreshSettings
) -> None:
    """Raise IncompleteSource for an unfinished copy that a reader cannot detect from a single file listing."""
    if release.source.version is not None or release.source.format == "catalog":
        return  # Their writes are atomic.
    marker, latest_mtime = _get_marker(release.source, settings), get_latest_mtime(release.reader.files)
    # The previous copy's marker still exists while the next copy runs, so the marker must not be older than the data.
    if (marker_info := marker.get_info()) and marker_info.modified / 1e9 >= latest_mtime:
        return
    if settings.marker:
        stale = f"{marker} is older than the snapshot's files. Write it again once the copy is complete."
        raise IncompleteSource(stale if marker_info else f"{marker.parent} has no {marker.name} yet.")
    has_manifest = release.source.format == "openalex" and release.reader.release  # The reader has verified it.
    if has_manifest:
        problem = _check_only_logs_changed(release, snapshots)
    else:
        problem = (
            _check_temporary_files(release)
            or _check_mag_table_sizes(release, previous)
            or _check_total_size(release, previous, snapshots)
        )
    if problem:
        raise IncompleteSource(f"{problem}. If the snapshot is complete, run: touch {marker}")
    wait_seconds = min(settings.settle_seconds, settings.settle_seconds - (time.time() - latest_mtime))
    if wait_seconds > 0 and not has_manifest:
        log.info(f"Waiting {wait_seconds:.0f} s to see whether {release.source.path} is still being copied")
        time.sleep(wait_seconds)
        require_unchanged(release.reader)


def may_be_copying(source: SourceSettings, settings: RefreshSettings) -> bool:
    """Return whether a read error may be due to a copy in progress, such as a Parquet file without its footer."""
    if not Location(source.path).exists():
        return False
    lacks_marker = bool(settings.marker) and not _get_marker(source, settings).is_file()
    return lacks_marker or get_seconds_since_change(Location(source.path)) <= settings.settle_seconds


def get_seconds_since_change(path: Location) -> float:
    """Return the age of the newest file at `path`, or 0 if it has no files."""
    files = path.list_files() if path.is_directory() else [file] if (file := path.get_info()) else []
    return time.time() - get_latest_mtime(files) if files else 0


def _get_marker(source: SourceSettings, settings: RefreshSettings) -> Location:
    path = Location(source.path)
    return (path if path.is_directory() else path.parent) / (settings.marker or DEFAULT_MARKER)


# Each `_check_` function returns a description of the problem, or None.


def _check_only_logs_changed(release: Release, snapshots: Snapshots) -> str | None:
    """A mirror sync copies the next release's deletion logs first. They must not be applied to the current release."""
    if release.named_by != "manifest" or release.name not in snapshots:
        return None
    logs = [file for file in release.reader.files if ".csv" in file.location.name]
    works = [file for file in release.reader.files if ".csv" not in file.location.name]
    snapshot = snapshots[release.name]
    processed_time = datetime.datetime.fromisoformat(snapshot.manifest["written"]).timestamp()
    # A sync may preserve a new log's publication time, which can precede `processed_time`, so sizes are compared too.
    has_new_logs = get_latest_mtime(logs) > processed_time or release.size != InputSize.from_results(snapshot)
    if has_new_logs and get_latest_mtime(works) < processed_time + 1:
        return f"Only the deletion and merge logs in {release.source.path} are new so far"
    return None


def _check_temporary_files(release: Release) -> str | None:
    path = Location(release.source.path)
    files = path.list_files() if path.is_directory() else []
    # A single file's directory may contain unrelated files, so only names that contain the file's name count.
    for location in map(Location, filter(None, (release.source.path, release.source.citations))):
        if location.is_file():
            files += [
                file for file in location.parent.list_files(recursive=False) if location.name in file.location.name
            ]
    temporary = [file.location for file in files if _TEMPORARY_NAME.fullmatch(file.location.name)]
    return f"{temporary[0]} looks like a file that is being copied" if temporary else None


def _check_mag_table_sizes(release: Release, previous: Release | None) -> str | None:
    for table in _MAG_TABLES if release.source.format == "mag" else ():
        parts = _filter_table_files(release.reader.files, table)
        previous_parts = _filter_table_files(previous.reader.files if previous else [], table)
        size, previous_size = InputSize.from_files(parts), InputSize.from_files(previous_parts)
        has_same_compression = len({file.location.name.endswith(".gz") for file in parts + previous_parts}) == 1
        if has_same_compression and _is_truncated(size, previous_size):
            return (
                f"{release.source.path} has {size.bytes:,} bytes of {table}, "
                f"and the previous release has {previous_size.bytes:,}"
            )
    return None


def _check_total_size(release: Release, previous: Release | None, snapshots: Snapshots) -> str | None:
    """Compare with this release's size when it was processed, or else with the previous one's, even if deleted."""
    sizes = {name: InputSize.from_results(results) for name, results in snapshots.items() if name <= release.name}
    sizes |= {previous.name: previous.size} if previous else {}
    if sizes and _is_truncated(release.size, sizes[last := max(sizes)]):
        return f"{release.source.path} has {release.size.bytes:,} bytes, and snapshot {last} had {sizes[last].bytes:,}"
    return None


def _is_truncated(size: InputSize, previous_size: InputSize) -> bool:
    return size.bytes < previous_size.bytes * (1 if size.files < previous_size.files else MIN_SIZE_RATIO)


def _filter_table_files(files: Sequence[FileInfo], table: str) -> list[FileInfo]:
    return [file for file in files if file.location.name.startswith(table)]
