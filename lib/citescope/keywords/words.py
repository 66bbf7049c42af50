"""Splits text into normalised words and runs each through a lexicon's automaton."""

import numpy as np

from citescope.common.intrinsics import as_int, text_kernel
from citescope.keywords.lexicon import ROOT, SEPARATOR, UNKNOWN, Lexicon
from citescope.keywords.markup import GAP, SPACE, read_character
from citescope.keywords.phrases import MAX_FOLD_BYTES, fold_character

STATE, START, END = range(3)  # the columns of a table of words
_PAGE_SIZE = 64

# For each code point, one more than the size of its folded form, and then that form. Folding all of Unicode takes
# seconds, so a kernel that reads an empty row stops, and is resumed after `fill_folded_page`.
FOLDED = np.zeros((0x110000, MAX_FOLD_BYTES + 1), np.uint8)


def fill_folded_page(code: int) -> None:
    """Fill in FOLDED for the page of code points that contains `code`."""
    first = code - code % _PAGE_SIZE
    forms = [fold_character(chr(other_code)).encode() for other_code in range(first, first + _PAGE_SIZE)]
    FOLDED[first : first + _PAGE_SIZE, 1:] = (
        np.array(forms, f"S{MAX_FOLD_BYTES}").view(np.uint8).reshape(_PAGE_SIZE, -1)
    )
    FOLDED[first : first + _PAGE_SIZE, 0] = [len(form) + 1 for form in forms]


def allocate_word_table(length: int) -> np.ndarray:
    """Allocate the table for a text of `length` bytes: no character folds to more words than it has bytes."""
    return np.empty((length + 1, 3), np.uint32)


@text_kernel
def split_words(text: np.ndarray, length: int, lexicon: Lexicon, folded: np.ndarray, words: np.ndarray) -> int:
    """Fill `words` and return their number, or the negated code point that `folded` lacks."""
    columns, transitions = lexicon.columns, lexicon.transitions
    count = offset = start = as_int(0)
    state = np.uint32(ROOT)
    while offset < length:
        byte = text[offset]
        if byte < 0x80:
            column = columns[byte]
            if column != SEPARATOR:
                state = transitions[state, column]
            else:
                count = _end_word(words, count, state, start, offset)
                state, start = np.uint32(ROOT), offset + 1
            offset += 1
        elif byte == GAP:
            count = _end_word(words, count, state, start, offset)
            count = _end_word(words, count, np.uint32(UNKNOWN), offset, offset)
            offset += 1
            state, start = np.uint32(ROOT), offset
        else:
            code, size = read_character(text, offset, length)
            if folded[code, 0] == 0:
                return -code
            for index in range(1, folded[code, 0]):
                if folded[code, index] == SPACE:
                    count = _end_word(words, count, state, start, offset if index == 1 else offset + size)
                    state, start = np.uint32(ROOT), offset + size if index + 1 == folded[code, 0] else offset
                else:
                    state = transitions[state, columns[folded[code, index]]]
            offset += size
    return _end_word(words, count, state, start, length)


@text_kernel
def _end_word(words: np.ndarray, count: int, state: np.uint32, start: int, end: int) -> int:
    words[count, STATE], words[count, START], words[count, END] = state, start, end
    return count + (state != ROOT)
