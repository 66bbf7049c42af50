"""Operations on 64-byte windows of text, represented as masks with one bit per byte."""

import numpy as np

from citescope.common.intrinsics import BLOCK, mask_bytes_in_range, text_kernel
from citescope.common.kernel import kernel

NONE, ONE, ALL = np.uint64(0), np.uint64(1), np.uint64(2**64 - 1)
NEWLINE = np.uint8(ord("\n"))


@text_kernel
def mask_byte(data: np.ndarray, offset: int, byte: np.uint8) -> np.uint64:
    """Return a mask in which bit i is set if `data[offset + i]` equals `byte`."""
    if offset + BLOCK <= len(data):
        return mask_bytes_in_range(data, offset, byte, byte)
    mask = NONE
    for bit in range(len(data) - offset):
        mask |= np.uint64(data[offset + bit] == byte) << np.uint64(bit)
    return mask


@kernel
def count_bits(mask: np.uint64) -> int:
    count = 0
    while mask:  # LLVM turns this loop into one instruction.
        mask &= mask - ONE
        count += 1
    return count


@kernel
def compute_prefix_xor(mask: np.uint64) -> np.uint64:
    """Return the cumulative XOR of the bits of `mask`. For a mask of quotes, that marks the bytes inside strings."""
    for step in range(6):
        mask ^= mask << np.uint64(1 << step)
    return mask


@text_kernel
def count_lines(data: np.ndarray) -> int:
    lines = 0
    for offset in range(0, len(data), BLOCK):
        lines += count_bits(mask_byte(data, offset, NEWLINE))
    return lines
