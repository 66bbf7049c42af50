"""Input files as bytes and text, and the interface of each file type."""

import bz2
import lzma
import zipfile
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

import pyarrow as pa
from isal import igzip, isal_zlib

from citescope.common.decoding import make_encoding_error
from citescope.common.errors import InputError
from citescope.config.source import InputSettings
from citescope.sources.contract import MAX_RECORD_BYTES, Rejected
from citescope.sources.table.cells import Cells
from citescope.sources.table.columns import Layout, select_layout
from citescope.storage.files import Location

BLOCK_BYTES = 4 << 20
RANGE_BYTES = 32 << 20
HEAD_BYTES = 1 << 20
MAX_HEADER_ROW = 50
DECOMPRESSORS: dict[str, Callable[[Any], Any]] = {".gz": igzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# zipfile raises RuntimeError for a password or an unsupported compression method.
_READ_ERRORS: Any = (OSError, EOFError, RuntimeError, zlib.error, isal_zlib.error, lzma.LZMAError, zipfile.BadZipFile)

Range = tuple[int, int | None]  # byte offsets, or Parquet row groups; None is the end of the file


def get_data_suffix(name: str) -> str:
    """Return the lower-case suffix of `name`, ignoring a compression suffix."""
    path = PurePosixPath(name.lower())
    return path.with_suffix("").suffix if path.suffix in DECOMPRESSORS else path.suffix


@contextmanager
def translate_read_errors(file: object) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (*_READ_ERRORS, pa.ArrowInvalid) as error:
        raise InputError(f"Cannot read {file}: {error}. If it is truncated or corrupt, export it again.") from None


@dataclass(frozen=True)
class InputFile:
    """A file, or a member of a zip archive."""

    location: Location
    size: int
    settings: InputSettings
    member: str | None = None

    def __str__(self) -> str:
        return f"{self.location}/{self.member}" if self.member else str(self.location)

    @property
    def compression(self) -> str | None:
        suffix = PurePosixPath(str(self).lower()).suffix
        return suffix if suffix in DECOMPRESSORS else None

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Yield the decompressed bytes as a binary stream."""
        with translate_read_errors(self), ExitStack() as stack:
            stream = stack.enter_context(self.location.open())
            if self.member:
                stream = stack.enter_context(zipfile.ZipFile(stream).open(self.member))
            yield DECOMPRESSORS[self.compression](stream) if self.compression else stream

    def read_blocks(self, start: int = 0, end: int | None = None, block_bytes: int | None = None) -> Iterator[bytes]:
        """Yield the text as UTF-8, in blocks of whole lines. `start` and `end` must be line boundaries."""
        remaining, pending, is_first = float("inf") if end is None else end - start, b"", not start
        with self.open() as raw:
            if start:
                raw.seek(start)
            try:
                native = raw if isinstance(raw, pa.NativeFile) else pa.PythonFile(raw, "r")
                stream = pa.transcoding_input_stream(native, self.settings.encoding, "utf-8")
                while remaining and (block := stream.read(int(min(remaining, block_bytes or BLOCK_BYTES)))):
                    if is_first and b"\0" in block[:4]:  # UTF-16 without a byte-order mark is valid UTF-8.
                        raise UnicodeError
                    remaining, is_first = remaining - len(block), False
                    if line_end := block.rfind(b"\n") + 1 or block.rfind(b"\r", 0, -1) + 1:
                        yield _validate_utf8(b"".join([pending, memoryview(block)[:line_end]]))
                    pending = block[line_end:] if line_end else pending + block
                    check_record_size(pending, self)
                if pending:
                    yield _validate_utf8(pending)
            except (UnicodeError, LookupError, pa.ArrowInvalid):
                raise make_encoding_error(self, self.settings.encoding) from None

    def read_head(self, size: int) -> bytes:
        return next(self.read_blocks(block_bytes=size), b"")


class TableFile(ABC):
    """One file type. The constructor reads the header and calls `set_header`."""

    layout: Layout
    indices: dict[str, int]  # the position of each column in the header
    headings: dict[str, str]  # the file's heading for each column
    has_header = True  # If False, a column exists only where a record has a value for it.

    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        self.file, self.layouts = file, layouts

    @abstractmethod
    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells | Rejected]: ...

    def list_ranges(self) -> list[Range]:
        """Return the ranges that tasks can read independently."""
        return [(0, None)]

    def set_header(self, header: Sequence[str]) -> None:
        self.layout = select_layout(self.layouts, header)
        self.indices = self.layout.require_columns(header, self.file)
        self.headings = {column: header[index] for column, index in self.indices.items()}

    def list_nested_paths(self, header: Sequence[str]) -> list[str]:
        """Return the dotted paths under [source.columns] that start at a field of `header`."""
        paths = self.layouts[-1].overrides.values()
        return sorted({path for path in paths if path not in header and path.partition(".")[0] in header})

    def split_text(self, first_row: int, find_row_start: Callable[[bytes], int | None]) -> list[Range]:
        """Split a text file at the row starts that `find_row_start` finds in the bytes after each nominal offset."""
        file = self.file
        if file.settings.encoding.lower() not in ("utf-8", "utf8") or file.compression or file.member:
            return [(0, None)]
        with file.open() as stream:
            starts = {
                offset + row_start
                for offset in range(first_row + RANGE_BYTES, file.size, RANGE_BYTES)
                if (row_start := find_row_start(stream.read_at(min(HEAD_BYTES, file.size - offset), offset)))
            }
        return make_ranges(sorted(starts - {file.size}))


def make_ranges(boundaries: list[int]) -> list[Range]:
    return list(zip([0, *boundaries], [*boundaries, None], strict=True))


def check_record_size(record: bytes, file: InputFile) -> None:
    if len(record) > MAX_RECORD_BYTES:
        raise InputError(
            f"{file} has a record of over {MAX_RECORD_BYTES >> 20} MB, the limit. Check that the file has one "
            "record a line, and that every opening quote is closed."
        )


def _validate_utf8(block: bytes) -> bytes:
    """Arrow does not validate a stream that it transcodes from UTF-8 to UTF-8."""
    offsets = pa.array([0, len(block)], pa.int32()).buffers()[1]
    pa.StringArray.from_buffers(1, offsets, pa.py_buffer(block)).validate(full=True)
    return block
