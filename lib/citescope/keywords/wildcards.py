"""Matches words against wildcard patterns with a bit-parallel automaton: bit i means that i pattern bytes matched."""

import string
from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from citescope.common.intrinsics import ONE_BIT, text_kernel
from citescope.keywords.markup import SPACE, read_character

# The rows of a pattern's table. ADVANCE and STAY are indexed by byte, and FLAGS by OPTIONAL and FINAL.
ADVANCE, STAY, FLAGS = range(3)
OPTIONAL, FINAL = range(2)
_CONTINUATION_BYTES = slice(0x80, 0xC0)
_ALPHABET = string.ascii_lowercase + string.digits


def compile_patterns(patterns: Sequence[str]) -> np.ndarray:
    """Return the tables of `patterns`, of shape (pattern, 3, 256)."""
    tables = np.zeros((len(patterns), 3, 256), np.uint64)
    starts_character = np.arange(256) & 0xC0 != 0x80
    for table, pattern in zip(tables, patterns, strict=True):
        for index, byte in enumerate(pattern.encode()):
            bit = np.uint64(1 << index)
            if byte == ord("*"):
                table[STAY] |= bit
            elif byte in b"?$":
                table[ADVANCE, starts_character] |= bit
                table[STAY, _CONTINUATION_BYTES] |= bit << ONE_BIT
            else:
                table[ADVANCE, byte] |= bit
            if byte in b"*$":
                table[FLAGS, OPTIONAL] |= bit
        table[FLAGS, FINAL] = 1 << len(pattern.encode())
    tables[:, ADVANCE, ord("A") : ord("Z") + 1] = tables[:, ADVANCE, ord("a") : ord("z") + 1]
    return tables


@cache
def list_ascii_prefixes(pattern: str, length: int) -> frozenset[str]:
    """Return the first `length` characters of every ASCII word of at least that length that `pattern` matches."""
    if length == 0:
        return frozenset([""])
    if not pattern or not pattern[0].isascii():
        return frozenset()
    if pattern[0] == "*":
        return frozenset(map("".join, product(_ALPHABET, repeat=length)))
    first_characters = _ALPHABET if pattern[0] in "?$" else pattern[0]
    prefixes = frozenset(map("".join, product(first_characters, list_ascii_prefixes(pattern[1:], length - 1))))
    return prefixes | list_ascii_prefixes(pattern[1:], length) if pattern[0] == "$" else prefixes


@text_kernel
def match_pattern(tables: np.ndarray, pattern: int, text: np.ndarray, start: int, end: int, folded: np.ndarray) -> bool:
    """Return whether the word `text[start:end]` matches. `folded` must hold all of its characters."""
    optional, final = tables[pattern, FLAGS, OPTIONAL], tables[pattern, FLAGS, FINAL]
    states = initial = _skip_optional(ONE_BIT, optional)
    while start < end:
        if text[start] < 0x80:
            states = _advance(tables, pattern, states, text[start])
            start += 1
            continue
        code, size = read_character(text, start, end)
        start += size
        for index in range(1, folded[code, 0]):
            if folded[code, index] != SPACE:
                states = _advance(tables, pattern, states, folded[code, index])
            elif states & final and states != initial:  # The character folds to several words.
                return True
            else:
                states = initial
    return states & final != 0


@text_kernel
def _advance(tables: np.ndarray, pattern: int, states: np.uint64, byte: np.uint8) -> np.uint64:
    states = (states & tables[pattern, ADVANCE, byte]) << ONE_BIT | states & tables[pattern, STAY, byte]
    return _skip_optional(states, tables[pattern, FLAGS, OPTIONAL])


@text_kernel
def _skip_optional(states: np.uint64, optional: np.uint64) -> np.uint64:
    """Add the states that skipping optional bytes reaches. The carry of the addition runs through each run of them."""
    return states | (optional + (states & optional)) ^ optional
