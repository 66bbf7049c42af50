"""Divides files into splits, and reads a split of a text file as blocks of whole lines."""

import codecs
import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa
from isal import igzip, isal_zlib

from citescope.common.errors import InputError
from citescope.sources.contract import MAX_RECORD_BYTES, SPLIT_BYTES, Content, IncompleteSource, Split
from citescope.storage.files import FileInfo, Location

BLOCK_BYTES = 8 << 20
_PEEK_BYTES = 64 << 10
_GZIP_RATIO = 6


def split_file(content: Content, file: FileInfo) -> list[Split]:
    """Return equal byte ranges of `file`. A gzip file is not seekable, so it is one split."""
    if file.location.name.endswith(".gz"):
        return [Split(content, file.location, file.size * _GZIP_RATIO)]
    # Smaller files get smaller splits, so that they too keep several cores busy.
    count = -(-file.size // min(SPLIT_BYTES, max(SPLIT_BYTES // 4, file.size // 16)))
    offsets = [file.size * index // max(count, 1) for index in range(count + 1)]
    return [Split(content, file.location, end - start, start, end) for start, end in itertools.pairwise(offsets)]


def read_line_blocks(split: Split, block_bytes: int = BLOCK_BYTES) -> Iterator[np.ndarray]:
    """Yield blocks of the lines that start within `split`, each ending in a line feed. The buffer is reused."""
    buffer = bytearray(min(block_bytes, split.cost + _PEEK_BYTES))
    # The byte before the split shows whether the split starts in the middle of the previous split's last line.
    offset, filled, in_previous_split = max(split.start - 1, 0), 0, split.start > 0
    with _open_stream(split, offset) as stream:
        while split.end is None or offset < split.end:
            if filled == len(buffer):
                buffer = _grow_buffer(buffer, split)
            read_limit = len(buffer) if split.end is None else max(split.end - offset, filled + _PEEK_BYTES)
            received = stream.readinto(memoryview(buffer)[filled:read_limit])
            if not received:
                if not filled:
                    return
                buffer[filled], received = ord("\n"), 1
            filled += received
            first = 3 if offset == 0 and buffer.startswith(codecs.BOM_UTF8) else 0
            if in_previous_split:
                first = buffer.find(b"\n", 0, filled) + 1
                in_previous_split = not first
            last = -1 if split.end is None else buffer.find(b"\n", split.end - offset - 1, filled)
            consumed = filled if in_previous_split else (last if last >= 0 else buffer.rfind(b"\n", 0, filled)) + 1
            if consumed > first and not in_previous_split:
                yield np.frombuffer(memoryview(buffer).toreadonly(), np.uint8)[first:consumed]
            buffer[: filled - consumed] = buffer[consumed:filled]
            offset, filled = offset + consumed, filled - consumed


def read_first_lines(file: Location) -> list[bytes]:
    """Return the non-empty lines in the first block of `file`."""
    lines = bytes(next(read_line_blocks(Split(Content.PAPERS, file, 0)), b"")).split(b"\n")
    return [line.rstrip(b"\r") for line in lines if line.strip()]


def read_unterminated_tail(file: FileInfo) -> list[bytes]:
    """Return the last lines of an uncompressed file that does not end in a line break, and otherwise []."""
    if file.location.name.endswith(".gz") or not file.size:
        return []
    with file.location.open() as source:
        if source.read_at(1, file.size - 1) in b"\r\n":
            return []
        size = min(file.size, BLOCK_BYTES)
        return source.read_at(size, file.size - size).rsplit(b"\n", 20)[-20:]


def make_truncation_error(file: Location) -> IncompleteSource:
    return IncompleteSource(f"{file} is truncated or damaged. Wait until it has been copied, or copy it again.")


@contextlib.contextmanager
def _open_stream(split: Split, offset: int) -> Iterator[Any]:
    with split.file.open() as source:
        if not split.file.name.endswith(".gz"):
            source.seek(offset)
            yield source
            return
        if not source.size():
            raise make_truncation_error(split.file)
        try:
            # On object storage every read is a request, so reads are made large.
            with igzip.open(pa.BufferedInputStream(source, BLOCK_BYTES)) as stream:
                yield stream
        except (EOFError, igzip.BadGzipFile, isal_zlib.error):  # type: ignore[misc]
            raise make_truncation_error(split.file) from None


def _grow_buffer(buffer: bytearray, split: Split) -> bytearray:
    if len(buffer) >= MAX_RECORD_BYTES:
        raise InputError(
            f"{split.file} has a line of more than {MAX_RECORD_BYTES >> 20} MB, the limit for one record. "
            "Check that it holds one record a line and that source.format is right."
        )
    return buffer + bytes(min(len(buffer), MAX_RECORD_BYTES - len(buffer)))
