"""Declares Numba kernels: cached on disk, and compiled once per machine."""

import getpass
import re
import tempfile
import zlib
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, overload

import numba
from filelock import FileLock


@overload
def kernel[Function: Callable[..., Any]](function: Function, /) -> Function: ...
@overload
def kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Any = None, /, **options: Any) -> Any:
    """Compile `function` with `numba.njit(**options)` on first use."""
    if function is None:
        return partial(kernel, **options)
    jit = numba.njit(cache=True, nogil=True, **{"error_model": "numpy", **options})
    try:
        dispatcher = jit(function)
    except RuntimeError:  # Neither the install nor the home directory is writable, as on many executors.
        numba.config.CACHE_DIR = str(_create_private_directory())
        dispatcher = jit(function)
    # Numba watches only a kernel's own file, but compiles in the kernels and constants that it imports.
    index = dispatcher._cache._cache_file
    index._source_stamp = (index._source_stamp, _hash_imported_code(Path(function.__code__.co_filename)))
    compile_or_load = dispatcher.compile
    lock_path = Path(dispatcher.stats.cache_path, f"{function.__module__}.lock")

    def compile_with_lock(signature: Any) -> Any:
        # An executor's workers start together: one compiles, and the others then load its result.
        with FileLock(lock_path, is_singleton=True):
            return compile_or_load(signature)

    dispatcher.compile = compile_with_lock
    return dispatcher


@cache
def _hash_imported_code(file: Path) -> int:
    """Return a checksum of `file` and of the package's modules that it imports, directly or not."""
    source = file.read_bytes()
    imports = re.findall(rb"^from citescope\.([\w.]+) import", source, re.MULTILINE)
    modules = [Path(__file__).parents[1].joinpath(*name.decode().split(".")).with_suffix(".py") for name in imports]
    return zlib.crc32(repr([_hash_imported_code(module) for module in modules if module.is_file()]).encode() + source)


def _create_private_directory() -> Path:
    """Return a directory that no other user can write, since the cache holds executable code."""
    directory = Path(tempfile.gettempdir(), f"citescope-kernels-{getpass.getuser()}")
    directory.mkdir(mode=0o700, exist_ok=True)
    if directory.owner() != getpass.getuser() or directory.stat().st_mode & 0o022:
        return Path(tempfile.mkdtemp(prefix="citescope-kernels-"))
    return directory
