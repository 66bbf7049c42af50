"""Locates the requested fields of every line in a block, without parsing or copying them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from citescope.common.intrinsics import BLOCK, find_lowest_bit, text_kernel
from citescope.common.kernel import kernel
from citescope.keywords.spans import Spans
from citescope.sources.bitmasks import ALL, NEWLINE, NONE, ONE, compute_prefix_xor, count_bits, count_lines, mask_byte

RETURN, SPACE, QUOTE, BACKSLASH, COMMA, COLON = (np.uint8(byte) for byte in b'\r "\\,:')
OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY = (np.uint8(byte) for byte in b"{}[]")


@dataclass(frozen=True)
class Fields:
    """The well-formed lines of a block. A field that a line lacks is empty."""

    data: np.ndarray
    names: Sequence[str]
    bounds: np.ndarray  # Row 2 * field holds the start offsets of a field, and the next row its end offsets.
    malformed: int

    def __len__(self) -> int:
        return self.bounds.shape[1]

    def get_spans(self, name: str, rows: np.ndarray | None = None) -> Spans:
        field = self.names.index(name)
        located = Spans(self.data, *map(np.ascontiguousarray, self.bounds[2 * field : 2 * field + 2]))
        return located if rows is None else located.take(rows)

    def filter_rows(self, valid: np.ndarray) -> "Fields":
        """Keep the `valid` lines, and count the others as malformed."""
        if valid.all():
            return self
        return Fields(self.data, self.names, self.bounds[:, valid], self.malformed + int((~valid).sum()))


def locate_delimited_fields(block: np.ndarray, separator: str, width: int, positions: Mapping[str, int]) -> Fields:
    """Locate fields in text without quoting. A line is malformed unless it has `width` fields."""
    bounds = np.empty((2 * len(positions), min(count_lines(block), len(block) // width)), np.int64)
    rows, malformed = _split_lines(block, np.uint8(ord(separator)), width, np.array(list(positions.values())), bounds)
    return Fields(block, list(positions), bounds[:, :rows], malformed)


def locate_json_fields(block: np.ndarray, names: Sequence[str]) -> Fields:
    """Locate the values of top-level keys in JSON Lines. A line with unbalanced quotes or brackets is malformed."""
    keys = [f'"{name}"'.encode() for name in names]
    key_bytes = np.array(keys).view(np.uint8).reshape(len(keys), -1)
    bounds = np.zeros((2 * len(names), count_lines(block)), np.int64)
    rows, malformed = _locate_values(block, key_bytes, np.array([len(key) for key in keys]), bounds)
    return Fields(block, names, bounds[:, :rows], malformed)


@kernel
def _split_lines(
    data: np.ndarray, separator: np.uint8, width: int, field_indices: np.ndarray, bounds: np.ndarray
) -> tuple[int, int]:
    delimiters = np.empty(width + 1, np.int64)  # The byte before each field.
    delimiters[0] = -1
    rows = malformed = fields = 0
    for window in range(0, len(data), BLOCK):
        newlines = mask_byte(data, window, NEWLINE)
        delimiter_mask = newlines | mask_byte(data, window, separator)
        while delimiter_mask:
            offset, fields = window + find_lowest_bit(delimiter_mask), fields + 1
            delimiters[min(fields, width)] = offset
            if newlines & delimiter_mask & ~(delimiter_mask - ONE):
                end = offset - 1 if offset > delimiters[0] + 1 and data[offset - 1] == RETURN else offset
                if fields == width:
                    delimiters[width] = end
                    for field in range(len(field_indices)):
                        bounds[2 * field, rows] = delimiters[field_indices[field]] + 1
                        bounds[2 * field + 1, rows] = delimiters[field_indices[field] + 1]
                    rows += 1
                elif end > delimiters[0] + 1:
                    malformed += 1
                delimiters[0], fields = offset, 0
            delimiter_mask &= delimiter_mask - ONE
    return rows, malformed


@text_kernel
def _locate_values(data: np.ndarray, keys: np.ndarray, lengths: np.ndarray, bounds: np.ndarray) -> tuple[int, int]:
    """After Langdale and Lemire, "Parsing gigabytes of JSON per second" (2019): structure is found as bit masks."""
    rows = malformed = line = 0
    while line < len(data):
        depth = objects = 0
        in_string = escaping = newlines = NONE
        field, previous, window = -1, line, line
        while not newlines:
            newlines = mask_byte(data, window, NEWLINE)
            quotes, escaping = _mask_unescaped_quotes(data, window, escaping)
            quoted = compute_prefix_xor(quotes & (newlines ^ (newlines - ONE))) ^ in_string
            in_string = ALL if quoted >> np.uint64(63) else NONE
            outside = ~quoted & (newlines ^ (newlines - ONE))
            opening = (mask_byte(data, window, OPEN_OBJECT) | mask_byte(data, window, OPEN_ARRAY)) & outside
            closing = (mask_byte(data, window, CLOSE_OBJECT) | mask_byte(data, window, CLOSE_ARRAY)) & outside
            top, outermost, depth = _mask_top_level(opening, closing, depth)
            objects += count_bits(outermost)
            delimiter_mask = outermost
            if top & outside:  # Most windows lie deep inside a value.
                delimiter_mask |= (mask_byte(data, window, COLON) | mask_byte(data, window, COMMA)) & top & outside
            while delimiter_mask:
                offset = window + find_lowest_bit(delimiter_mask)
                if data[offset] == COLON or field >= 0:
                    start, end = _trim_whitespace(data, previous, offset)
                    if field >= 0:
                        bounds[2 * field, rows], bounds[2 * field + 1, rows] = start, end
                    field = _find_field(data, start, end, keys, lengths) if data[offset] == COLON else -1
                previous, delimiter_mask = offset + 1, delimiter_mask & (delimiter_mask - ONE)
            window += BLOCK
        line_end = window - BLOCK + find_lowest_bit(newlines)
        start, end = _trim_whitespace(data, line, line_end)
        if (
            objects == 2
            and not depth
            and not in_string
            and data[start] == OPEN_OBJECT
            and data[end - 1] == CLOSE_OBJECT
        ):
            rows += 1
        elif end > start:
            malformed += 1
            for index in range(len(bounds)):
                bounds[index, rows] = 0
        line = line_end + 1
    return rows, malformed


@text_kernel
def _mask_unescaped_quotes(data: np.ndarray, window: int, escaping: np.uint64) -> tuple[np.uint64, np.uint64]:
    """`escaping` is 1 if the window's first byte is escaped. Its value for the next window is returned too."""
    escaped, backslashes, escaping = escaping, mask_byte(data, window, BACKSLASH) & ~escaping, NONE
    while backslashes:
        lowest = backslashes & ~(backslashes - ONE)
        escaped |= lowest << ONE
        escaping = lowest >> np.uint64(63)
        backslashes &= ~(lowest | lowest << ONE)
    return mask_byte(data, window, QUOTE) & ~escaped, escaping


@kernel
def _mask_top_level(opening: np.uint64, closing: np.uint64, depth: int) -> tuple[np.uint64, np.uint64, int]:
    """Return the masks of the bytes at depth 1 and of the outermost brackets, and the depth at the window's end."""
    if depth - count_bits(closing) > 1:
        return NONE, NONE, depth + count_bits(opening) - count_bits(closing)
    top, outermost, brackets = (ALL if depth == 1 else NONE), NONE, opening | closing
    while brackets:
        lowest = brackets & ~(brackets - ONE)
        before, depth = depth, depth + (1 if opening & lowest else -1)
        top ^= ~(lowest - ONE) if (before == 1) | (depth == 1) else NONE
        outermost |= lowest if (before == 0) | (depth == 0) else NONE
        brackets ^= lowest
    return top, outermost, depth


@text_kernel
def _trim_whitespace(data: np.ndarray, start: int, end: int) -> tuple[int, int]:
    while start < end and data[start] <= SPACE:
        start += 1
    while start < end and data[end - 1] <= SPACE:
        end -= 1
    return start, end


@text_kernel
def _find_field(data: np.ndarray, start: int, end: int, keys: np.ndarray, lengths: np.ndarray) -> int:
    for field in range(len(lengths)):
        if lengths[field] == end - start:
            offset = 0
            while offset < end - start and data[start + offset] == keys[field, offset]:
                offset += 1
            if offset == end - start:
                return field
    return -1
