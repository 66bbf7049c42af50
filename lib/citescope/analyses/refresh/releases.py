"""Finds the source's releases and names them. A processed release is a snapshot."""

import datetime
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal, NamedTuple

from citescope.analyses.refresh.snapshots import Snapshots
from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.sources import Reader, open_source
from citescope.sources.delta import list_versions
from citescope.spark.cluster import Cluster
from citescope.storage.files import FileInfo, Location
from citescope.storage.results import Results

# A name with `=`, such as `updated_date=2024-01-31`, is a partition of one release and does not match.
_DATED_NAME = re.compile(
    r"(?![._])[^=]*?(?<!\d)((?:19|20)\d\d)(?:[-_.](\d\d)(?:[-_.](\d\d))?|(\d\d)(\d\d))(?P<suffix>\D.*)?"
)


class InputSize(NamedTuple):
    files: int
    bytes: int

    @classmethod
    def from_files(cls, files: Sequence[FileInfo]) -> "InputSize":
        return cls(len(files), sum(file.size for file in files))

    @classmethod
    def from_results(cls, results: Results) -> "InputSize":
        return cls(*(results.manifest["input"][name] for name in cls._fields))


class Release(NamedTuple):
    name: str  # starts with its date
    named_by: Literal["directory", "manifest", "time", "version"]
    source: SourceSettings
    reader: Reader

    @property
    def size(self) -> InputSize:
        return InputSize.from_files(self.reader.files)

    def is_input_of(self, results: Results) -> bool:
        return results.manifest["input"]["fingerprint"] == self.reader.fingerprint


def list_release_sources(
    source: SourceSettings, cluster: Cluster
) -> tuple[dict[str | None, SourceSettings], list[Location]]:
    """Return the settings of each release by name, oldest first, and the misnamed directories.

    A source that is replaced in place has one entry, under None. A misnamed directory has a suffix after its date,
    such as `2020-06-25.tmp`, and is not a release yet.
    """
    if source.version is None and (commits := list_versions(source, cluster)):
        # Zero-padding sorts the commits of one second.
        names = [f"{_format_time(commit.timestamp)}-v{commit.version:06}" for commit in commits]
        versions = [source.model_copy(update={"version": commit.version}) for commit in commits]
        return dict(zip(names, versions, strict=True)), []
    if source.format == "catalog":
        return {None: source}, []
    root = Location(source.path)
    directories: dict[str, Location] = {}
    misnamed = []
    parents = [parent for parent in (root, root / "mag") if parent.is_directory()]
    for directory in [child for parent in parents for child in parent.list_directories()]:
        date, suffix = _parse_date(directory.name)
        if suffix:
            misnamed.append(directory)
        elif date in directories:
            raise InputError(f"{directories[date]} and {directory} have the same date. Rename or move one of them.")
        elif date:
            directories[date] = directory
    if not directories and not misnamed:
        return {None: source}, []
    # If any release has its own edge file, each uses its own; otherwise all share `source.citations`.
    edge_file = Location(source.citations).name if source.citations else ""
    has_own_edges = bool(edge_file) and any((directory / edge_file).exists() for directory in directories.values())
    sources: dict[str | None, SourceSettings] = {}
    for date, directory in sorted(directories.items()):
        citations = (directory / edge_file).uri if has_own_edges else source.citations
        sources[date] = source.model_copy(update={"path": directory.uri, "citations": citations})
    return sources, misnamed


def open_release(name: str | None, source: SourceSettings, snapshots: Snapshots, cluster: Cluster) -> Release:
    """Open an entry of `list_release_sources`. Without a `name`, it is named by its manifest or its files' time."""
    reader = open_source(source, cluster)
    if name and source.version is not None:
        return Release(name, "version", source, reader)
    if name or reader.release:
        return Release(name or str(reader.release), "directory" if name else "manifest", source, reader)
    _reject_dated_files(source, reader)
    now = datetime.datetime.now(datetime.UTC)
    modified = datetime.datetime.fromtimestamp(get_latest_mtime(reader.files), datetime.UTC) if reader.files else now
    release = Release(_format_time(min(modified, now)), "time", source, reader)
    if not snapshots:
        return release
    latest = max(snapshots)
    if release.is_input_of(snapshots[latest]):
        return release._replace(name=latest)
    if release.name <= latest:
        # Deleting a part or restoring a backup changes the source without a newer file. The previous data is gone,
        # so its results must not be replaced.
        latest_time = datetime.datetime.fromisoformat(latest.partition("-v")[0]).replace(tzinfo=datetime.UTC)
        return release._replace(name=_format_time(max(now, latest_time + datetime.timedelta(seconds=1))))
    return release


def get_latest_mtime(files: Sequence[FileInfo]) -> float:
    """Return the latest modification time of `files` as a Unix timestamp, or 0 if there are none."""
    return max((file.modified for file in files), default=0) / 1e9


def _reject_dated_files(source: SourceSettings, reader: Reader) -> None:
    names = {date: file.location.name for file in reader.files if (date := _parse_date(file.location.name)[0])}
    if len(names) > 1 and Location(source.path).is_directory():
        raise InputError(
            f"{source.path} holds files of several dates, such as {names[min(names)]} and {names[max(names)]}. "
            "If each is a snapshot, move it into a directory named by its date. "
            "If they are the parts of one, take the dates out of their names."
        )


def _format_time(time: datetime.datetime) -> str:
    return f"{time:%Y-%m-%dT%H%M%S}"


def _parse_date(name: str) -> tuple[str | None, str | None]:
    """Return the ISO date in `name` and the suffix after it. A month without a day means its first day."""
    if match := _DATED_NAME.fullmatch(name):
        with suppress(ValueError):
            date = datetime.date(int(match[1]), int(match[2] or match[4]), int(match[3] or match[5] or 1))
            return date.isoformat(), match["suffix"]
    return None, None
