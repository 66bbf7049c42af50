"""Claims the output directory, and replaces its published files so that a failure loses nothing."""

import json
import os
import posixpath
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from citescope.common.errors import InputError
from citescope.common.progress import log
from citescope.storage.files import Location, map_concurrently
from citescope.storage.keys import serialize_json_value
from citescope.storage.results import MANIFEST, PRIVATE, REPORT, STAGING, list_published_files, read_manifest
from citescope.storage.stages import find_corrupt_files, matches_checksum

WRITTEN_PATHS_FILE = f"{PRIVATE}/WRITTEN.json"
_IGNORED_NAMES = {".DS_Store", "Thumbs.db", "desktop.ini", ".gitkeep", ".gitignore", "lost+found", PRIVATE}
_OBSOLETE_PATHS_FILE = "OBSOLETE.json"
# Exists in a table's directory while its parts are being replaced. It is not Parquet, so readers fail and name it.
_UNFINISHED_MARKER = "UNFINISHED-run-citescope-again"


class Output:
    """Replaces or deletes only the paths that the manifest or LEDGER lists, unless the user edited them."""

    def __init__(self, directory: Location) -> None:
        self.directory = directory
        self.private = directory / PRIVATE
        self._staging = directory / STAGING

    def claim(self) -> None:
        """Raise InputError unless the directory is new, empty or an output of citescope."""
        if self.directory.is_file():
            raise InputError(f"The output {self.directory} is a file. Name a new or empty directory.")
        if read_manifest(self.directory) or self.private.is_directory():
            return
        entries = [
            file.location for file in self.directory.list_files(recursive=False)
        ] + self.directory.list_directories()
        if foreign := [entry.name for entry in entries if entry.name not in _IGNORED_NAMES]:
            raise InputError(
                f"The output directory {self.directory} holds files that citescope did not write, such as "
                f"{foreign[0]}. Name a new or empty directory with `output` or --output."
            )
        (self.directory / WRITTEN_PATHS_FILE).write_bytes(b"[]")

    def reserve_for(self, study_file: Path, is_default: bool) -> None:
        """Record `study_file` as the owner. Raise InputError if a default output holds another file's results."""
        owner_file, directory = self.private / "STUDY", Path(self.directory.uri).resolve()
        owner = (directory / os.fsdecode(owner_file.read_bytes())).resolve() if owner_file.is_file() else study_file
        if is_default and owner != study_file and owner.is_file() and read_manifest(self.directory):
            raise InputError(
                f"{self.directory} holds the results of another study file, {owner}. Give this study a directory of "
                f"its own with `output` or --output. To replace those results, add --output {self.directory}."
            )
        # The path is relative, so that a copy of the whole project keeps the same owner.
        owner_file.write_bytes(os.fsencode(os.path.relpath(study_file, directory)))

    def replace(self, manifest: dict[str, Any], sources: Mapping[str, Location], page: str) -> None:
        """Publish the files that `manifest` lists, copying new ones from `sources`. The manifest is moved last."""
        previous_manifest = read_manifest(self.directory) or {"analyses": {}}
        previous = list_published_files(previous_manifest)
        written = _read_paths(self.directory / WRITTEN_PATHS_FILE) | previous.keys()
        written |= {REPORT, MANIFEST} if previous else set()
        # Tables are restored if they differ. Any other file that differs, such as a figure, was edited by the user.
        editable = {path: recorded for path, recorded in previous.items() if not path.endswith(".parquet")}
        edited = {path for path in find_corrupt_files(self.directory, editable) if (self.directory / path).exists()}
        sources = self._avoid_user_files(manifest, sources, written - edited)
        listed = list_published_files(manifest)
        changed = find_corrupt_files(self.directory, {path: listed[path] for path in sources})
        self._require_absent([path for path in [*changed, REPORT, MANIFEST] if path not in written])
        self._back_up_edited_report(previous_manifest.get("report"))
        report = page.encode()
        manifest["report"] = [len(report), zlib.crc32(report)]
        obsolete = written - {*listed, *edited, REPORT, MANIFEST}
        tables = {path.partition("/")[0] for path in [*changed, *obsolete] if path.endswith(".parquet")}
        markers = {f"{table}/{_UNFINISHED_MARKER}" for table in tables}
        # Every write that needs space happens before the first published file changes.
        try:
            map_concurrently(lambda path: sources[path].copy_to(self._staging / path), changed)
            if corrupt := find_corrupt_files(self._staging, {path: listed[path] for path in changed}):
                raise InputError(f"{sources[corrupt[0]]} changed while it was being published. Run the command again.")
            map_concurrently(lambda path: (self._staging / path).write_bytes(b"Being replaced.\n"), markers)
            (self._staging / REPORT).write_bytes(report)
            (self._staging / WRITTEN_PATHS_FILE).write_bytes(_encode_json([*sorted(listed), REPORT, MANIFEST]))
            (self._staging / _OBSOLETE_PATHS_FILE).write_bytes(_encode_json(sorted(obsolete | markers)))
            (self._staging / MANIFEST).write_bytes(_encode_json(manifest))
        except Exception:
            with suppress(OSError):
                self._clear_staging()
            raise
        self.finish_publishing()

    def finish_publishing(self) -> None:
        """Move the staged files to the output if their manifest is complete. Each step is idempotent."""
        if read_manifest(self._staging):
            paths = {file.location.relative_to(self._staging) for file in self._staging.list_files()}
            paths -= {MANIFEST, _OBSOLETE_PATHS_FILE}
            obsolete = _read_paths(self._staging / _OBSOLETE_PATHS_FILE)
            markers = {path for path in obsolete if path.endswith(_UNFINISHED_MARKER)}
            for batch in paths & markers, paths - markers:
                map_concurrently(lambda path: (self._staging / path).move_to(self.directory / path), sorted(batch))
            self._delete_files(obsolete - markers)
            self._delete_files(markers)
            (self._staging / MANIFEST).move_to(self.directory / MANIFEST)
        self._clear_staging()

    def _avoid_user_files(
        self, manifest: dict[str, Any], sources: Mapping[str, Location], replaceable: set[str]
    ) -> dict[str, Location]:
        """Rename `x.svg` to `x.new.svg` in `manifest` and in the returned sources if `x.svg` is the user's file."""
        renamed = dict(sources)
        for files in (entry["files"] for entry in manifest["analyses"].values()):
            for path in [path for path in files if path in sources and not path.endswith(".parquet")]:
                target = path
                while target not in replaceable and (self.directory / target).exists():
                    target = ".new".join(posixpath.splitext(target))
                if target != path:
                    log.warning(f"Kept your edited {self.directory / path}. The current version is {target}.")
                    files[target], renamed[target] = files.pop(path), renamed.pop(path)
        return renamed

    def _back_up_edited_report(self, recorded: list[int] | None) -> None:
        report = self.directory / REPORT
        if recorded and report.is_file() and not matches_checksum(report, recorded):
            backup = self.directory / f"report.edited-{report.compute_checksum():08x}.html"
            report.copy_to(backup)
            log.warning(f"Saved your edited report as {backup}.")

    def _require_absent(self, paths: list[str]) -> None:
        files = [self.directory / path for path in paths]
        for file, exists in zip(files, map_concurrently(Location.exists, files), strict=True):
            if exists:
                raise InputError(f"{file} was not written by citescope. Move it away and run again.")

    def _clear_staging(self) -> None:
        (self._staging / MANIFEST).delete()
        self._staging.delete()

    def _delete_files(self, paths: set[str]) -> None:
        """Delete the files at `paths`, and the directories that this leaves empty."""
        files = [self.directory / path for path in paths if ".." not in path.split("/")]
        map_concurrently(lambda file: file.delete() if file.is_file() else None, files)
        for directory in {file.parent for file in files}:
            while directory != self.directory and not directory.list_files() and not directory.list_directories():
                directory.delete()
                directory = directory.parent


def _encode_json(value: Any) -> bytes:
    return json.dumps(value, indent=1, default=serialize_json_value, ensure_ascii=False).encode()


def _read_paths(file: Location) -> set[str]:
    with suppress(ValueError):  # A crash can leave the file incomplete.
        return set(json.loads(file.read_bytes())) if file.is_file() else set()
    return set()
