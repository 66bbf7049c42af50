"""Identifies the code that computes a stored result, so that an edit invalidates only what it can affect."""

import functools
import re
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_IMPORT = re.compile(r"^ *from citescope\.([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)
# These modules orchestrate a run. Their effect on a result reaches its key through the stage's inputs.
_ORCHESTRATION_MODULES = {"analyses.run", "config.study"}
# Each of these modules loads the files of a package by name, which no import statement shows.
_DYNAMICALLY_LOADED_PACKAGES = {"sources": "sources", "report.render": "report"}
_CODE_SUFFIXES = (".py", ".html", ".js", ".css")


def compute_code_checksums(function: Callable[..., Any]) -> list[int]:
    """Return the checksums of the module that defines `function` and of all that it imports from citescope.

    Installs from git share a version number, so the source files themselves are hashed.
    """
    while isinstance(function, functools.partial):
        function = function.func
    return [_scan_file(file)[0] for file in list_code_files(function.__module__.removeprefix("citescope."))]


@functools.cache
def list_code_files(module: str) -> list[Path]:
    """Return the files of `module` (a name relative to citescope) and of its transitive imports, sorted."""
    found: set[Path] = set()
    pending = list(_locate_files(module))
    while pending:
        if (file := pending.pop()) not in found:
            found.add(file)
            pending += [imported for name in _scan_file(file)[1] for imported in _locate_files(name)]
    return sorted(found)


@functools.cache
def _locate_files(module: str) -> list[Path]:
    if module in _ORCHESTRATION_MODULES:
        return []
    if package := _DYNAMICALLY_LOADED_PACKAGES.get(module):
        return [file for file in (_PACKAGE_DIRECTORY / package).rglob("*") if file.suffix in _CODE_SUFFIXES]
    path = _PACKAGE_DIRECTORY.joinpath(*module.split("."))
    return [file for file in (path.with_suffix(".py"), path / "__init__.py") if file.is_file()]


@functools.cache
def _scan_file(file: Path) -> tuple[int, list[str]]:
    """Return the file's checksum and the names that may be modules that it imports."""
    source = file.read_bytes()
    return zlib.crc32(source), list(_find_imported_names(source.decode()))


def _find_imported_names(source: str) -> Iterator[str]:
    for module, names in _IMPORT.findall(source):
        yield module
        yield from (f"{module}.{name}" for name in re.findall(r"\b[a-z]\w*", names))
