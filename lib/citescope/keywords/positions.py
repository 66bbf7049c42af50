"""Reads the positions of an inverted abstract's tokens from the raw JSON, for the prefilter.

A set of positions is kept modulo 64, as the bits of one number. That can make distant words look adjacent, but
never the reverse.
"""

import numpy as np

from citescope.common.intrinsics import (
    ALL_BITS,
    BLOCK,
    ONE_BIT,
    find_lowest_bit,
    mask_bytes_in_range,
    mask_letters,
    text_kernel,
)
from citescope.keywords.markup import BACKSLASH, OPEN_BRACE, QUOTE, SPACE, is_space

_COMMA, _COLON, _OPEN_LIST, _ZERO, _NINE = b",:[09"
ANY_DISTANCE = 32  # From this distance on, a set of positions modulo 64 rules out too little to be worth testing.
_MAX_TOKEN_BYTES = 100
_STEP = BLOCK - 2  # A quote is classified by the bytes on either side of it.
_IN_STEP = np.uint64((2**_STEP - 1) << 1)


@text_kernel
def read_word_positions(data: np.ndarray, offset: int, end: int) -> np.uint64:
    """Return the positions of the token at byte `offset`, or all positions if it is not a token of an index."""
    closing = _find_closing_quote(data, offset, min(end, offset + _MAX_TOKEN_BYTES))
    return (_read_position_list(data, closing, end) if closing >= 0 else np.uint64(0)) or ALL_BITS


@text_kernel
def read_wordless_positions(data: np.ndarray, start: int, end: int) -> np.uint64:
    """Return the positions of the tokens that do not start with a letter or digit, and so may hold no word."""
    positions = np.uint64(0)
    for offset in range(start, end, _STEP):
        before_key = mask_bytes_in_range(data, offset, _COMMA, _COMMA) | mask_bytes_in_range(
            data, offset, OPEN_BRACE, OPEN_BRACE
        )
        before_key |= mask_bytes_in_range(data, offset, 0, SPACE)
        in_word = mask_letters(data, offset) | mask_bytes_in_range(data, offset, _ZERO, _NINE)
        quotes = (
            mask_bytes_in_range(data, offset, QUOTE, QUOTE) & before_key << ONE_BIT & ~in_word >> ONE_BIT & _IN_STEP
        )
        while quotes:
            closing = _find_closing_quote(data, offset + find_lowest_bit(quotes) + 1, end)
            quotes &= quotes - ONE_BIT
            if closing >= 0:
                positions |= _read_position_list(data, closing, end)
    return positions


@text_kernel
def advance_positions(positions: np.uint64, wordless: np.uint64) -> np.uint64:
    """Return the possible positions of the next word: the same token, or the next token that has words."""
    reached = np.uint64(0)
    frontier = positions
    while frontier:
        frontier = (frontier << ONE_BIT | frontier >> np.uint64(63)) & ~reached
        reached |= frontier
        frontier &= wordless
    return positions | reached


@text_kernel
def _find_closing_quote(data: np.ndarray, offset: int, end: int) -> int:
    while offset < end and data[offset] != QUOTE:
        offset += 2 if data[offset] == BACKSLASH else 1
    return offset if offset < end else -1


@text_kernel
def _read_position_list(data: np.ndarray, closing_quote: int, end: int) -> np.uint64:
    positions, offset = np.uint64(0), closing_quote + 1
    for expected in (_COLON, _OPEN_LIST):
        while offset < end and is_space(data[offset]):
            offset += 1
        if offset == end or data[offset] != expected:
            return positions
        offset += 1
    while offset < end:
        if data[offset] == _COMMA or is_space(data[offset]):
            offset += 1
        elif _ZERO <= data[offset] <= _NINE:
            position = 0
            while offset < end and _ZERO <= data[offset] <= _NINE:
                position = (10 * position + data[offset] - _ZERO) & 63
                offset += 1
            positions |= ONE_BIT << np.uint64(position)
        else:
            break
    return positions
