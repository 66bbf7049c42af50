"""Checks that published results are those of the study, so that `export` never writes another field's network."""

import posixpath
from collections.abc import Mapping
from typing import Any

from citescope.common.errors import InputError
from citescope.common.formatting import format_list
from citescope.config.field import find_changed_settings, list_source_paths
from citescope.config.source import SourceSettings
from citescope.config.study import Study
from citescope.sources import open_source
from citescope.storage.files import Location
from citescope.storage.results import Results


def require_current_network(study: Study, results: Results) -> None:
    """Raise InputError if the published network is of other field settings, another source or changed source files."""
    analyses, current = results.manifest["analyses"], study.model_dump(mode="json")
    published = analyses["network"]["study"]
    changed = find_changed_settings(published, current, ["source", "network"] if study.source else ["network"])
    # `refresh` publishes the results of its latest snapshot, which it chooses itself and which outlive their files.
    is_snapshot = "refresh" in analyses and published["output"] != analyses["refresh"]["study"]["output"]
    if is_snapshot:
        changed = [name for name in changed if name != "source.version"]
    if changed:
        raise InputError(
            f"The results in {study.output} were made with other settings for {_format_settings(changed)}. "
            "Run `citescope stability` again first, or give `export` the same --set as that run."
        )
    # A study without a source is valid when its papers were passed as DataFrames.
    if study.source and not is_snapshot:
        _require_same_input(study.source, published, current, results.manifest["input"])


def describe_changed_search(study: Study, results: Results) -> list[str]:
    """Return a summary line if the published communities are of other search settings than the study's."""
    stability, current = results.manifest["analyses"].get("stability"), study.model_dump(mode="json")
    if stability and (changed := find_changed_settings(stability["study"], current, ["communities", "stability"])):
        return [f"The communities are those of the last run, which had other settings for {_format_settings(changed)}."]
    return []


def _require_same_input(
    source: SourceSettings, published: Mapping[str, Any], current: Mapping[str, Any], published_input: Mapping[str, Any]
) -> None:
    """A path may differ only if it moved together with the output, or if it does not exist on this machine."""
    is_catalog = source.format == "catalog"
    path_pairs = list(zip(list_source_paths(published), list_source_paths(current), strict=True))
    for old, new in path_pairs:
        if old != new and (is_catalog or not _is_relocated(old, published["output"], new, current["output"])):
            raise InputError(
                f"The results in {current['output']} were made from {old or 'no edge file'}, but the study's `source` "
                f"names {new or 'none'}. Run `citescope stability` again first."
            )
    # A catalog table cannot be inspected without Spark.
    if is_catalog or not all(Location(new).exists() for _, new in path_pairs if new):
        return
    reader = open_source(source)
    if all(old == new for old, new in path_pairs):
        is_unchanged = reader.fingerprint == published_input["fingerprint"]
    else:  # The fingerprint covers paths and modification times, which a copy changes.
        size = len(reader.files), sum(file.size for file in reader.files)
        is_unchanged = size == (published_input["files"], published_input["bytes"])
    if not is_unchanged:
        raise InputError(
            f"{source.path} has changed since the results in {current['output']} were made. "
            "Run `citescope stability` again first."
        )


def _is_relocated(old: str | None, old_output: str, new: str | None, new_output: str) -> bool:
    if not old or not new:
        return False
    if not Location(new).exists():
        return Location(old).name == Location(new).name
    return posixpath.relpath(old, old_output) == posixpath.relpath(new, new_output)


def _format_settings(names: list[str]) -> str:
    return format_list([f"`{name}`" for name in names])
