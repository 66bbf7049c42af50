"""The processed snapshots, whose results are stored under `snapshots/` in the output."""

import re
from collections.abc import Mapping
from typing import Any

from citescope.config.field import find_changed_settings
from citescope.schemas.network import PAPERS
from citescope.schemas.stability import COMMUNITIES, FATES, RELIABILITY, TOPICS, VARIANTS
from citescope.storage.files import Location, map_concurrently
from citescope.storage.results import REPORT, Results, list_published_files, open_results, read_manifest
from citescope.storage.stages import find_corrupt_files

SNAPSHOTS_DIRECTORY = "snapshots"
# The path prefixes of all the tables that the history reads from a snapshot.
HISTORY_INPUTS = tuple(f"{table.name}/" for table in (PAPERS, RELIABILITY, COMMUNITIES, TOPICS, VARIANTS, FATES))
_SNAPSHOT_NAME = re.compile(r"\d{4}-\d\d-\d\d(T\d{6}(-v\d+)?)?")
# With the field's settings, these sections determine a snapshot's results.
_RESULT_SECTIONS = ("source", "network", "communities", "stability")

Snapshots = Mapping[str, Results]  # by name; names sort by date


def open_snapshots(output: Location) -> dict[str, Results]:
    """Open the snapshots that have a stability study, oldest first."""
    directories = (output / SNAPSHOTS_DIRECTORY).list_directories()
    directories = [directory for directory in directories if _SNAPSHOT_NAME.fullmatch(directory.name)]
    opened = map_concurrently(lambda directory: open_analysis(directory, "stability"), directories)
    return {directory.name: results for directory, results in zip(directories, opened, strict=True) if results}


def open_analysis(directory: Location, analysis: str) -> Results | None:
    """Open the results in `directory` if they include `analysis`."""
    manifest = read_manifest(directory)
    return open_results(directory) if manifest and analysis in manifest["analyses"] else None


def find_damaged_files(results: Results, checksum_prefixes: tuple[str, ...] = ()) -> list[str]:
    """Return the published paths that are missing or have the wrong size.

    Paths that start with one of `checksum_prefixes` are also verified by checksum.
    """
    directory, published = results.output, list_published_files(results.manifest)
    sizes = {
        file.location.relative_to(directory): file.size
        for table in {path.partition("/")[0] for path in published}
        for file in (directory / table).list_files()
    }
    damaged = {path for path, (size, _) in published.items() if sizes.get(path) != size}
    to_verify = {path: recorded for path, recorded in published.items() if path.startswith(checksum_prefixes)}
    damaged.update(find_corrupt_files(directory, to_verify))
    return sorted(damaged if (directory / REPORT).is_file() else {*damaged, REPORT})


def get_stage_keys(snapshots: Snapshots) -> dict[str, dict[str, str]]:
    return {name: results.manifest["analyses"]["stability"]["stages"] for name, results in snapshots.items()}


def get_study(snapshot: Results) -> dict[str, Any]:
    return snapshot.manifest["analyses"]["stability"]["study"]


def diff_settings(snapshot: Results, study: Mapping[str, Any]) -> list[str]:
    """Return the settings that affect results and differ between `snapshot` and a `study` in JSON form."""
    changed = find_changed_settings(get_study(snapshot), study, _RESULT_SECTIONS)
    return [name for name in changed if name != "source.version"]  # Like the path, it identifies the snapshot.
