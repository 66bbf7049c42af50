"""Many texts as slices of one byte buffer, the shape that the kernels read."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa


class Spans(NamedTuple):
    data: np.ndarray  # uint8
    starts: np.ndarray  # int64
    ends: np.ndarray

    @classmethod
    def of(cls, texts: "Spans | pa.Array | pa.ChunkedArray") -> "Spans":
        """View an Arrow array of strings or bytes without copying its text. A null is an empty text."""
        if not isinstance(texts, Spans):
            array = texts.cast(pa.large_binary())
            array = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
            _, offsets, data = array.buffers()
            bounds = np.frombuffer(offsets or bytes(8), np.int64, len(array) + 1, 8 * array.offset if offsets else 0)
            ends = np.where(array.is_null(), bounds[:-1], bounds[1:]) if array.null_count else bounds[1:]
            texts = cls(np.frombuffer(data or b"", np.uint8), bounds[:-1], ends)
        # Numba compiles a kernel again for each type, and writable arrays are a type of their own.
        data = texts.data.view()
        data.flags.writeable = False
        return cls(data, np.array(texts.starts, np.int64), np.array(texts.ends, np.int64))

    @property
    def rows(self) -> int:
        return len(self.starts)

    @property
    def longest(self) -> int:
        return int((self.ends - self.starts).max(initial=0))

    def take(self, rows: np.ndarray) -> "Spans":
        return Spans(self.data, self.starts[rows], self.ends[rows])


def concatenate_spans(texts: pa.Array) -> pa.Buffer:
    """Return the bytes of `texts`, without a copy. The buffer of a slice also holds those of all the other rows."""
    _, offsets, data = texts.buffers()
    if not len(texts) or data is None:
        return pa.py_buffer(b"")
    width = np.int64 if texts.type in (pa.large_string(), pa.large_binary()) else np.int32
    start, end = np.frombuffer(offsets, width, texts.offset + len(texts) + 1)[[texts.offset, -1]]
    return data[start:end]
