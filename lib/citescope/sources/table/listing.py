"""Selects the data files of a source, and names the files that it skips."""

import re
import zipfile
from typing import NamedTuple

from citescope.common.errors import InputError
from citescope.config.source import InputSettings
from citescope.sources.table.files import InputFile, get_data_suffix, translate_read_errors
from citescope.storage.files import FileInfo, Location

_SUFFIXES = {
    "table": (".csv", ".tsv", ".tab", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".xls"),
    "wos": (".txt", ".tsv", ".csv", ".ciw", ".isi", ".xlsx", ".xls"),
}
# Read only if there are no others. The formats other than .txt are then refused by name.
_FALLBACK_SUFFIXES = (".txt", ".bib", ".ris", ".nbib")
_NOT_DATA = re.compile(r"(^|/)([._]|~\$|readme)|\.(toml|md)$", re.IGNORECASE)
_DATED_DIRECTORY = re.compile(r"[^=/]*?(?<!\d)(?:19|20)\d\d(?:[-_.][01]\d(?:[-_.][0-3]\d)?|[01]\d[0-3]\d)(?=/)")


class Listing(NamedTuple):
    files: list[InputFile]
    stored: list[FileInfo]  # the files and archives that hold `files`
    skipped: list[str]


def list_files(settings: InputSettings, setting_name: str) -> Listing:
    """List the data files under the path in the setting `setting_name`, including the members of zip archives."""
    root = Location(getattr(settings, setting_name))
    if single_file := root.get_info():
        stored = [single_file]
        if not root.name.lower().endswith(".zip"):
            return Listing([InputFile(root, single_file.size, settings)], stored, [])
    elif root.is_directory():
        stored = _list_directory(root)
    else:
        raise InputError(f"There is no file or directory {root}. Check source.{setting_name}.")
    candidates = {str(file)[len(root.uri) :].lstrip("/"): file for info in stored for file in _expand(info, settings)}
    candidates = {name: file for name, file in candidates.items() if not _NOT_DATA.search(name)}
    for suffixes in (_SUFFIXES[settings.format], _FALLBACK_SUFFIXES):
        if names := {name for name, file in candidates.items() if file.size and get_data_suffix(name) in suffixes}:
            break
    else:
        raise InputError(
            f"{root} has no file ending in {', '.join(_SUFFIXES[settings.format])}. Check source.{setting_name}."
        )
    if len(snapshots := sorted({match[0] for name in names if (match := _DATED_DIRECTORY.match(name))})) > 1:
        raise InputError(
            f"{root} holds dated snapshots, such as {snapshots[0]} and {snapshots[-1]}. Set source.{setting_name} to "
            "one of them, or run `citescope refresh`. If they are parts of one corpus, rename the directories."
        )
    files = [file for name, file in candidates.items() if name in names]
    locations = {file.location for file in files}
    return Listing(files, [info for info in stored if info.location in locations], sorted(candidates.keys() - names))


def _list_directory(root: Location) -> list[FileInfo]:
    """List the files, except those in a citescope output directory."""
    files = {info.location.relative_to(root): info for info in root.list_files()}
    outputs = tuple({name.partition("_citescope/")[0] for name in files if "_citescope/" in name} - {""})
    return [info for name, info in files.items() if not name.startswith(outputs) and not _NOT_DATA.search(name)]


def _expand(info: FileInfo, settings: InputSettings) -> list[InputFile]:
    if not info.location.name.lower().endswith(".zip"):
        return [InputFile(info.location, info.size, settings)]
    with translate_read_errors(info.location), info.location.open() as stream:
        members = [member for member in zipfile.ZipFile(stream).infolist() if not member.is_dir()]
    return [InputFile(info.location, member.file_size, settings, member.filename) for member in members]
