"""Rules out the raw records that cannot match, at close to memory bandwidth.

A record is a candidate if it holds all the required words of some phrase and, in an inverted abstract, their positions
are close enough. ASCII words are found 64 bytes at a time and looked up in a small bit set of hashes, so the number of
phrases has little effect. Wherever a byte could hide or change a word, the surrounding run of text goes through the
exact normaliser.
"""

from typing import NamedTuple

import numpy as np

from citescope.common.intrinsics import (
    ALL_BITS,
    BLOCK,
    ONE_BIT,
    as_int,
    copy_bytes,
    find_lowest_bit,
    load_uint64,
    mask_bytes_in_range,
    mask_letters,
    text_kernel,
)
from citescope.common.splitmix import GOLDEN_GAMMA
from citescope.keywords.lexicon import ROOT, SEPARATOR, Lexicon
from citescope.keywords.markup import (
    AMPERSAND,
    BACKSLASH,
    CLOSE_BRACE,
    LESS,
    OPEN_BRACE,
    QUOTE,
    SPACE,
    TAB,
    strip_markup,
    unescape_json,
)
from citescope.keywords.spans import Spans
from citescope.keywords.word_matches import (
    Record,
    TextWord,
    WordMatches,
    allocate_word_matches,
    has_phrase,
    record_word,
)
from citescope.keywords.words import END, FOLDED, START, STATE, allocate_word_table, fill_folded_page, split_words

KEY_BYTES = 8
GATE_BITS = 18  # 2^18 bits fit the L1 cache.
_STEP = BLOCK - KEY_BYTES  # so that a word's key lies inside the block that it starts in
_IN_STEP = np.uint64(2**_STEP - 1)
_LOWER_CASE = np.uint64(0x2020202020202020)
_GATE_SHIFT = np.uint64(64 - GATE_BITS)
_HIDDEN_WORD = -1


class Prefilter(NamedTuple):
    lexicon: Lexicon
    required: np.ndarray  # by word: whether a candidate must contain it
    distances: np.ndarray  # aligned with `lexicon.phrase_words`: how many words may lie before the phrase's next one
    gate: np.ndarray  # a bit for the hash of each required word's first bytes
    prefix_mask: np.uint64  # the bytes that all prefixes have
    digit_mask: np.uint64  # all ones if a required word starts with a digit


class _Scratch(NamedTuple):
    text: np.ndarray
    words: np.ndarray
    matches: WordMatches


def find_candidates(prefilter: Prefilter, spans: Spans, json: bool) -> np.ndarray:
    """Return the mask of the rows that may hold a phrase."""
    # The kernel reads whole blocks, so the rows at the very end of the buffer are given to it as a padded copy.
    at_end = spans.ends > len(spans.data) - BLOCK
    first = spans.starts[at_end].min(initial=len(spans.data))
    padded = np.concatenate([spans.data[first:], np.zeros(BLOCK, np.uint8)])
    candidates = np.empty(spans.rows, bool)
    candidates[~at_end] = _filter_spans(prefilter, spans.take(~at_end), json)
    candidates[at_end] = _filter_spans(
        prefilter, Spans.of(Spans(padded, spans.starts[at_end] - first, spans.ends[at_end] - first)), json
    )
    return candidates


def _filter_spans(prefilter: Prefilter, spans: Spans, json: bool) -> np.ndarray:
    word_count, longest = len(prefilter.required), spans.longest
    scratch = _Scratch(np.empty(longest, np.uint8), allocate_word_table(longest), allocate_word_matches(word_count))
    candidates = np.zeros(spans.rows, bool)
    row = 0
    while row < spans.rows:
        scratch.matches.last_row[:] = -1
        row, unknown_character = _filter_rows(spans, row, bool(json), prefilter, FOLDED, scratch, candidates)
        if unknown_character:
            fill_folded_page(unknown_character)
    return candidates


@text_kernel
def _filter_rows(
    spans: Spans,
    first_row: int,
    json: bool,
    prefilter: Prefilter,
    folded: np.ndarray,
    scratch: _Scratch,
    candidates: np.ndarray,
) -> tuple[int, int]:
    """Return the row at which the filter stopped, and the code point that `folded` lacks, or 0."""
    data, lexicon, gate, prefix_mask = spans.data, prefilter.lexicon, prefilter.gate, prefilter.prefix_mask
    for row in range(first_row, len(spans.starts)):
        start, end = spans.starts[row], spans.ends[row]
        record = Record(row, start, end, json)
        match_count, normalised_to, carry = as_int(0), start, np.uint64(0)
        for offset in range(start, end, _STEP):
            inside = ALL_BITS >> np.uint64(max(offset + BLOCK - end, 0))
            letters = mask_letters(data, offset)
            in_word = (letters | mask_bytes_in_range(data, offset, ord("0"), ord("9"))) & inside
            word_starts = in_word & ~(in_word << ONE_BIT | carry) & (letters | prefilter.digit_mask) & _IN_STEP
            word_starts &= _mask_from(normalised_to - offset)
            carry = in_word >> np.uint64(_STEP - 1) & ONE_BIT

            special = mask_bytes_in_range(data, offset, 0x80, 0xFF) | mask_bytes_in_range(
                data, offset, BACKSLASH, BACKSLASH
            )
            special |= mask_bytes_in_range(data, offset, AMPERSAND, AMPERSAND) | mask_bytes_in_range(
                data, offset, LESS, LESS
            )
            braces = mask_bytes_in_range(data, offset, OPEN_BRACE, OPEN_BRACE) | mask_bytes_in_range(
                data, offset, CLOSE_BRACE, CLOSE_BRACE
            )
            # JSON's own braces have no word after them, so they join nothing.
            special = (special | braces & in_word >> ONE_BIT) & inside & _IN_STEP
            while special & _mask_from(normalised_to - offset):
                index = offset + find_lowest_bit(special & _mask_from(normalised_to - offset))
                run_start, normalised_to = _find_run(data, index, start, end)
                match_count, status = _record_run(
                    data, run_start, normalised_to, record, match_count, lexicon, folded, scratch
                )
                if status > 0:
                    return row, status
                candidates[row] |= status == _HIDDEN_WORD
                word_starts &= ~_mask_from(run_start - offset) | _mask_from(normalised_to - offset)

            while word_starts:
                index = find_lowest_bit(word_starts)
                word_starts &= word_starts - ONE_BIT
                size = find_lowest_bit(~(in_word >> np.uint64(index)) | ONE_BIT << np.uint64(KEY_BYTES))
                key = (load_uint64(data, offset + index) | _LOWER_CASE) & ALL_BITS >> np.uint64(64 - 8 * size)
                if _passes_gate(gate, key) or (prefix_mask and _passes_gate(gate, key & prefix_mask)):
                    word = _read_ascii_word(data, offset + index, end, lexicon)
                    match_count = record_word(
                        data, word, data, offset + index, record, match_count, lexicon, folded, scratch.matches
                    )
        candidates[row] |= has_phrase(
            data, record, match_count, lexicon, prefilter.required, prefilter.distances, scratch.matches
        )
    return len(spans.starts), 0


@text_kernel
def _mask_from(index: int) -> np.uint64:
    """Return the bits of a step from byte `index` on."""
    return ALL_BITS << np.uint64(min(max(index, 0), _STEP))


@text_kernel
def _passes_gate(gate: np.ndarray, key: np.uint64) -> bool:
    bit = key * GOLDEN_GAMMA >> _GATE_SHIFT
    return gate[bit >> np.uint64(6)] >> (bit & np.uint64(63)) & ONE_BIT != 0


@text_kernel
def _read_ascii_word(data: np.ndarray, offset: int, end: int, lexicon: Lexicon) -> TextWord:
    state, start = np.uint32(ROOT), offset
    while offset < end and data[offset] < 0x80 and lexicon.columns[data[offset]] != SEPARATOR:
        state = lexicon.transitions[state, lexicon.columns[data[offset]]]
        offset += 1
    return TextWord(state, start, offset)


@text_kernel
def _find_run(data: np.ndarray, offset: int, row_start: int, row_end: int) -> tuple[int, int]:
    """Return the bounds of the run around `offset`. No escape or entity contains a byte that delimits a run."""
    start = end = offset
    while start > row_start and data[start - 1] != SPACE and data[start - 1] != QUOTE and data[start - 1] != TAB:
        start -= 1
    while end < row_end and data[end] != SPACE and data[end] != QUOTE and data[end] != TAB:
        end += 1
    return start, end


@text_kernel
def _record_run(
    data: np.ndarray,
    start: int,
    end: int,
    record: Record,
    match_count: int,
    lexicon: Lexicon,
    folded: np.ndarray,
    scratch: _Scratch,
) -> tuple[int, int]:
    """Record a run's words. Return `match_count`, and the code point that `folded` lacks, _HIDDEN_WORD or 0."""
    text, words, json = scratch.text, scratch.words, record.json
    while end > start and data[end - 1] == BACKSLASH:  # It belongs to the escaped quote that ended the run.
        end -= 1
    for layers in range(1, 3):  # A JSON string may itself hold JSON text.
        length = end - start
        copy_bytes(data, start, text, 0, length)
        for _ in range(layers if json else 0):
            length = unescape_json(text, as_int(0), length)
        still_escaped = False
        for offset in range(length - 1):
            still_escaped |= text[offset] == BACKSLASH
        length, unfinished_tag = strip_markup(text, length)
        if unfinished_tag:  # It may end in any other token, joining two words or hiding those between.
            return match_count, _HIDDEN_WORD
        count = split_words(text, length, lexicon, folded, words)
        if count < 0:
            return match_count, -count
        for index in range(count):
            word = TextWord(words[index, STATE], as_int(words[index, START]), as_int(words[index, END]))
            match_count = record_word(text, word, data, start, record, match_count, lexicon, folded, scratch.matches)
        if not (json and still_escaped):
            break
    return match_count, 0
