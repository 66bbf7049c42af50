"""Maps every id to a 64-bit key, so that joins compare integers whatever the source."""

from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.splitmix import mix_bits
from citescope.keywords.spans import concatenate_spans
from citescope.sources.contract import Reader
from citescope.spark.frames import ParquetPart


class KeyIndex(NamedTuple):
    """A table sorted by `key`, with which a parser discards the rows of other keys before it decodes them."""

    keys: np.ndarray
    table: pa.Table

    @classmethod
    def load(cls, parts: list[ParquetPart]) -> Self:
        tables = [part.read() for part in parts] or [pa.schema({"key": pa.int64()}).empty_table()]
        table = pa.concat_tables(tables).combine_chunks()
        return cls(table["key"].to_numpy(), table)

    def look_up(self, keys: np.ndarray, column: str) -> tuple[np.ndarray, pa.Array]:
        """Return the indices of the `keys` that the table has, and their values in `column`."""
        positions = find_positions(self.keys, keys)
        rows = np.flatnonzero(positions >= 0)
        return rows, self.table[column].take(positions[rows]).combine_chunks()


def compute_keys(reader: Reader, ids: pa.Array) -> tuple[np.ndarray, np.ndarray | None]:
    """Return the keys of `ids` and, for strings, a second hash that reveals collisions. An integer is its own key."""
    if pa.types.is_integer(ids.type) or not len(ids):
        return ids.cast(pa.int64()).to_numpy(), None
    return _hash_strings(reader.normalize_ids(ids).cast(pa.large_binary()), reader.settings.hash_seed)


def format_paper_ids(id_prefix: str | None, ids: pa.Array) -> pa.Array:
    """Return a reader's ids as the output spells them."""
    text = ids.cast(pa.string())
    return pc.binary_join_element_wise(id_prefix, text, "") if id_prefix else text


def parse_paper_ids(reader: Reader, paper_ids: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Return the keys of ids that `format_paper_ids` produced."""
    ids = paper_ids.combine_chunks() if isinstance(paper_ids, pa.ChunkedArray) else paper_ids
    if reader.id_prefix is not None:
        ids = pc.utf8_slice_codeunits(ids, len(reader.id_prefix)).cast(pa.int64())
    return compute_keys(reader, ids)[0]


def find_positions(sorted_keys: np.ndarray, keys: np.ndarray) -> np.ndarray:
    """Return the index of each of `keys` in `sorted_keys`, or -1."""
    if not len(sorted_keys) or not len(keys):
        return np.full(len(keys), -1)
    # Ascending searches stay in the CPU cache, which saves more than the sort costs.
    order = np.argsort(keys) if (keys[1:] < keys[:-1]).any() else slice(None)
    positions = np.empty(len(keys), np.int64)
    positions[order] = np.searchsorted(sorted_keys, keys[order]).clip(max=len(sorted_keys) - 1)
    return np.where(sorted_keys[positions] == keys, positions, -1)


def _hash_strings(values: pa.Array, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Hash all strings together, eight bytes at a time, in NumPy, so that nothing needs compiling.

    The check is the sum of the intermediate states, which differ between two strings until their hashes collide.
    """
    offsets = np.frombuffer(values.buffers()[1], np.int64)[values.offset : values.offset + len(values) + 1]
    padded = bytes(concatenate_spans(values)) + bytes(8)
    words = np.ndarray(len(padded) - 7, "<u8", padded, strides=(1,))
    rows, cursors, remaining = np.arange(len(values)), offsets[:-1] - offsets[0], np.diff(offsets)
    hashes = mix_bits(remaining.astype(np.uint64) + np.uint64(seed * 2**32 + 1))
    checks, states = np.zeros_like(hashes), hashes.copy()
    while (active := remaining > 0).any():
        if not active.all():
            rows, cursors, remaining, states = rows[active], cursors[active], remaining[active], states[active]
        checks[rows] += states
        surplus_bits = (8 * (8 - remaining).clip(min=0)).astype(np.uint64)
        hashes[rows] = states = mix_bits(states ^ (words[cursors] << surplus_bits))
        cursors, remaining = cursors + 8, remaining - 8
    return hashes.view(np.int64), checks.view(np.int64)
