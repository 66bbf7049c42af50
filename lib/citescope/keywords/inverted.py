"""Rebuilds an abstract from the JSON text of its inverted index."""

import numpy as np

from citescope.common.intrinsics import as_int, copy_bytes, text_kernel
from citescope.keywords.markup import BACKSLASH, CLOSE_BRACE, GAP, OPEN_BRACE, QUOTE, SPACE, is_space, unescape_json

_COMMA, _COLON, _OPEN_LIST, _CLOSE_LIST, _ZERO, _NINE = b",:[]09"
_NULL = np.frombuffer(b"null", np.uint8).copy()


@text_kernel
def compute_capacity(length: int) -> int:
    """Return the limit on the bytes and positions of an index of `length` bytes. Only a corrupt one reaches it."""
    return 8 * length + 65_536


@text_kernel
def rebuild_abstract(raw: np.ndarray, length: int, tokens: np.ndarray, text: np.ndarray) -> tuple[int, bool]:
    """Write the tokens in order into `text`. Returns its length, and whether part of the index was unreadable.

    `raw` is overwritten and needs one spare byte. `tokens` is all zeros before and after.
    """
    capacity = compute_capacity(length)
    position_count, damaged = _index_tokens(raw, length, tokens, capacity)
    written = 0
    for position in range(position_count):
        if tokens[position] == 0:
            if written and text[written - 1] != GAP:
                text[written] = GAP
                written += 1
            continue
        start, size = tokens[position] >> 32, tokens[position] & 0xFFFFFFFF
        tokens[position] = 0
        if written + size + 2 > capacity:
            damaged = True
            continue
        # Copying a fixed size is one instruction, and the surplus bytes are overwritten next.
        if size <= 16 and start + 16 <= len(raw) and written + 16 <= capacity:
            copy_bytes(raw, start, text, written, 16)
        else:
            copy_bytes(raw, start, text, written, size)
        text[written + size] = SPACE
        written += size + 1
    return written, damaged


@text_kernel
def _index_tokens(raw: np.ndarray, length: int, tokens: np.ndarray, capacity: int) -> tuple[int, bool]:
    """Store in `tokens`, at each position, the offset and size of its token in `raw`."""
    raw[length] = 0  # No loop below runs past this.
    offset = _skip_spaces(raw, as_int(0))
    if raw[offset] == QUOTE:  # The index was stored as a string inside other JSON.
        end, _ = _find_string_end(raw, offset + 1, length)
        length = unescape_json(raw, offset + 1, end)
        raw[length] = 0
        offset = _skip_spaces(raw, offset + 1)
    if raw[offset] != OPEN_BRACE:
        return 0, offset < length and not _is_null(raw, offset)
    position_count, damaged = 0, False
    offset = _skip_spaces(raw, offset + 1)
    while raw[offset] == QUOTE:
        start = offset + 1
        end, escaped = _find_string_end(raw, start, length)
        offset = _skip_spaces(raw, min(end + 1, length))
        if raw[offset] != _COLON:
            return position_count, True
        token = start << 32 | (unescape_json(raw, start, end) if escaped else end) - start
        offset = _skip_spaces(raw, offset + 1)
        if raw[offset] == _OPEN_LIST:
            offset = _skip_spaces(raw, offset + 1)
            while _ZERO <= raw[offset] <= _NINE:
                position = 0
                while _ZERO <= raw[offset] <= _NINE:
                    position = min(10 * position + raw[offset] - _ZERO, capacity)
                    offset += 1
                if position < capacity:
                    tokens[position] = token
                    position_count = max(position_count, position + 1)
                else:
                    damaged = True
                offset = _skip_comma(raw, offset)
            if raw[offset] != _CLOSE_LIST:
                return position_count, True
            offset += 1
        elif raw[offset] == OPEN_BRACE:  # MAG's InvertedIndex, after whose end nothing is needed.
            offset += 1
        elif _is_null(raw, offset):
            offset += len(_NULL)
        else:  # MAG's IndexLength
            while _ZERO <= raw[offset] <= _NINE:
                offset += 1
        offset = _skip_comma(raw, offset)
    return position_count, damaged or raw[offset] != CLOSE_BRACE


@text_kernel
def _find_string_end(raw: np.ndarray, offset: int, length: int) -> tuple[int, bool]:
    escaped = False
    while offset < length and raw[offset] != QUOTE:
        if raw[offset] == BACKSLASH:
            escaped = True
            offset += 1
        offset += 1
    return min(offset, length), escaped


@text_kernel
def _is_null(raw: np.ndarray, offset: int) -> bool:
    matched_length = 0
    while matched_length < len(_NULL) and raw[offset + matched_length] == _NULL[matched_length]:
        matched_length += 1
    return matched_length == len(_NULL)


@text_kernel
def _skip_spaces(raw: np.ndarray, offset: int) -> int:
    while is_space(raw[offset]):
        offset += 1
    return offset


@text_kernel
def _skip_comma(raw: np.ndarray, offset: int) -> int:
    offset = _skip_spaces(raw, offset)
    return _skip_spaces(raw, offset + 1) if raw[offset] == _COMMA else offset
