"""File system access for the driver and the executors, on local disks, HDFS and object storage."""

import functools
import os
import re
import zlib
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple, Self, cast

import pyarrow as pa
import pyarrow.fs as pafs
import pyarrow.parquet as pq

from citescope.common.errors import InputError
from citescope.common.paths import is_uri
from citescope.storage import object_storage

_URI = re.compile(r"(?P<scheme>[A-Za-z][A-Za-z0-9+.-]+):(?://(?P<authority>[^/]*))?(?P<path>/.*|)", re.DOTALL)
MAX_CONCURRENT_REQUESTS = 16


def map_concurrently[Item, Value](function: Callable[[Item], Value], items: Iterable[Item]) -> list[Value]:
    """Apply the I/O-bound `function` to `items` in a thread pool, and return the values in order."""
    with ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS) as pool:
        return list(pool.map(function, items))


def _translate_s3_errors[Method: Callable[..., Any]](method: Method) -> Method:
    """Decorate `method` to raise StorageError, with the cause and the fix, in place of an AWS client error."""

    @functools.wraps(method)
    def call(location: "Location", *arguments: Any, **options: Any) -> Any:
        try:
            return method(location, *arguments, **options)
        except OSError as error:
            if "AWS Error" not in str(error) or isinstance(error, FileNotFoundError | InputError):
                raise
            raise object_storage.translate_error(error, location.uri) from None

    return cast(Method, call)


class FileInfo(NamedTuple):
    location: "Location"
    size: int
    modified: int  # nanoseconds since 1970


@dataclass(frozen=True, order=True)
class Location:
    """A file or directory, named as Spark names it: an absolute path or an address such as `s3a://bucket/key`."""

    uri: str

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.uri.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.uri

    @property
    def name(self) -> str:
        return self.uri.rstrip("/").rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.uri.rstrip("/").rpartition("/")[0] or "/")

    @property
    def is_local(self) -> bool:
        return isinstance(self.resolve()[0], pafs.LocalFileSystem)

    @property
    def spark_uri(self) -> str:
        """The URI for Spark's writers. Spark would resolve a bare path against the cluster's default file system."""
        is_databricks_mount = self.uri.startswith("/Volumes/") and "DATABRICKS_RUNTIME_VERSION" in os.environ
        return self.uri if is_uri(self.uri) or is_databricks_mount else f"file:{os.path.abspath(self.uri)}"

    @property
    def spark_pattern(self) -> str:
        """`spark_uri` with its glob characters escaped, for Spark's readers."""
        return re.sub(r"[][{}*?\\]", r"\\\g<0>", self.spark_uri)

    def relative_to(self, directory: "Location") -> str:
        return self.uri.removeprefix(directory.uri).lstrip("/")

    def resolve(self) -> tuple[pafs.FileSystem, str]:
        """Return the pyarrow file system of this location, and its path in that file system."""
        if not is_uri(self.uri):
            return pafs.LocalFileSystem(), os.path.abspath(self.uri)
        scheme, authority, path = _URI.findall(self.uri)[0]
        scheme, full_path = scheme.lower(), f"{authority}{path}".strip("/")
        if scheme == "file":
            return pafs.LocalFileSystem(), f"/{full_path}"
        if scheme == "dbfs":  # Databricks mounts /Volumes and /dbfs on every node.
            return pafs.LocalFileSystem(), f"/{full_path}" if full_path.startswith("Volumes/") else f"/dbfs/{full_path}"
        if (bucket := object_storage.parse_bucket(self.uri)) is not None:
            if not bucket:
                raise InputError(f"{self} names no bucket. Write s3a://bucket/directory.")
            return object_storage.get_filesystem(bucket), full_path
        filesystem, root = _connect_filesystem(scheme, authority)
        return filesystem, f"{root.rstrip('/')}/{path.strip('/')}"

    def get_info(self) -> FileInfo | None:
        """Return the size and modification time, or None if this location is not a file."""
        info = self._stat()
        return FileInfo(self, info.size, info.mtime_ns or 0) if info.is_file else None

    def is_file(self) -> bool:
        return self._stat().is_file

    def is_directory(self) -> bool:
        return self._stat().type == pafs.FileType.Directory

    def exists(self) -> bool:
        return self._stat().type != pafs.FileType.NotFound

    def list_files(self, recursive: bool = True) -> list[FileInfo]:
        """Return the files in this directory, sorted by name. The list is empty if the directory does not exist."""
        return [
            FileInfo(file, info.size, info.mtime_ns or 0)
            for file, info in self._list_entries(recursive)
            if info.is_file
        ]

    def list_directories(self) -> list[Self]:
        return [child for child, info in self._list_entries(recursive=False) if info.type == pafs.FileType.Directory]

    @_translate_s3_errors
    def open(self) -> pa.NativeFile:
        """Open the raw bytes for random access."""
        filesystem, path = self.resolve()
        return filesystem.open_input_file(path)

    @_translate_s3_errors
    def open_stream(self) -> pa.NativeFile:
        """Open the content for sequential reading, decompressed according to the file name's suffix."""
        filesystem, path = self.resolve()
        return filesystem.open_input_stream(path)

    @_translate_s3_errors
    def create(self) -> pa.NativeFile:
        """Open this file for writing, without compression."""
        filesystem, path = self._create_parent()
        return filesystem.open_output_stream(path, compression=None)

    @_translate_s3_errors
    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    @_translate_s3_errors
    def write_bytes(self, data: bytes | pa.Buffer) -> None:
        with self.create() as file:
            file.write(data)

    @_translate_s3_errors
    def read_table(self, columns: list[str] | None = None) -> pa.Table:
        with self.open() as file:
            return pq.ParquetFile(file, page_checksum_verification=True).read(columns)

    @_translate_s3_errors
    def write_table(self, table: pa.Table) -> None:
        integers = [field.name for field in table.schema if pa.types.is_signed_integer(field.type)]
        # Node numbers mostly ascend, and their deltas are far smaller and quicker to write than a dictionary.
        encodings = dict.fromkeys(integers, "DELTA_BINARY_PACKED")
        with self.create() as file:
            pq.write_table(
                table,
                file,
                compression="zstd",
                use_dictionary=False,
                column_encoding=encodings,
                write_page_checksum=True,
            )

    @_translate_s3_errors
    def compute_checksum(self) -> int:
        crc = 0
        with self.open() as file:
            while block := file.read_buffer(1 << 22):
                crc = zlib.crc32(block, crc)
        return crc

    @_translate_s3_errors
    def copy_to(self, target: "Location") -> None:
        """Copy this file within one file system."""
        filesystem, path = target._create_parent()
        filesystem.copy_file(self.resolve()[1], path)

    @_translate_s3_errors
    def move_to(self, target: "Location") -> None:
        """Move this file within one file system, replacing `target`. The move is not atomic on object storage."""
        filesystem, path = target._create_parent()
        try:
            filesystem.move(self.resolve()[1], path)
        except NotImplementedError:  # Azure cannot rename in an account without a hierarchical namespace.
            self.copy_to(target)
            self.delete()

    @_translate_s3_errors
    def delete(self) -> None:
        """Remove this file or directory, if it exists."""
        filesystem, path = self.resolve()
        kind = self._stat().type
        with suppress(FileNotFoundError):
            if kind == pafs.FileType.File:
                filesystem.delete_file(path)
            elif kind == pafs.FileType.Directory:
                filesystem.delete_dir(path)

    @_translate_s3_errors
    def _stat(self) -> pafs.FileInfo:
        filesystem, path = self.resolve()
        return filesystem.get_file_info(path)

    @_translate_s3_errors
    def _list_entries(self, recursive: bool) -> list[tuple[Self, pafs.FileInfo]]:
        filesystem, path = self.resolve()
        infos = filesystem.get_file_info(pafs.FileSelector(path, allow_not_found=True, recursive=recursive))
        return [(self / info.path[len(path) :].lstrip("/"), info) for info in sorted(infos, key=lambda info: info.path)]

    def _create_parent(self) -> tuple[pafs.FileSystem, str]:
        """Return `resolve()`, after creating the parent directory on a file system that has directories."""
        filesystem, path = self.resolve()
        if filesystem.type_name not in ("s3", "gcs"):
            filesystem.create_dir(os.path.dirname(path))
        return filesystem, path


@functools.cache
def _connect_filesystem(scheme: str, authority: str) -> tuple[pafs.FileSystem, str]:
    """Return the file system of `scheme://authority/`, and the path of that root in it."""
    try:
        if scheme == "hdfs" and not authority:  # `hdfs:///` is the default file system of core-site.xml.
            return pafs.HadoopFileSystem("default", port=0), "/"
        return pafs.FileSystem.from_uri(f"{scheme}://{authority}/")
    except pa.ArrowInvalid:
        raise InputError(
            f"Cannot open {scheme}://{authority}/: use a path, or an s3a://, gs://, abfss:// or hdfs:// address."
        ) from None
