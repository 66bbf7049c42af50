"""Finds the occurrences of a lexicon's phrases in texts, by the complete matching rule."""

from typing import NamedTuple

import numpy as np

from citescope.common.intrinsics import as_int, copy_bytes, text_kernel
from citescope.keywords.inverted import compute_capacity, rebuild_abstract
from citescope.keywords.lexicon import NO_PATTERN, UNKNOWN, Lexicon
from citescope.keywords.markup import strip_markup
from citescope.keywords.spans import Spans
from citescope.keywords.terms import MAX_DISTANCE
from citescope.keywords.wildcards import match_pattern
from citescope.keywords.words import END, FOLDED, START, STATE, allocate_word_table, fill_folded_page, split_words

# The columns of the occurrence table. Word positions ascend over all rows, and jump by more than MAX_DISTANCE
# between rows and at a gap in an inverted abstract. The last four columns are byte offsets in `Occurrences.text`.
ROW, PHRASE, FIRST_WORD, LAST_WORD, EXCERPT_START, MATCH_START, MATCH_END, EXCERPT_END = range(8)
_ROW_SHIFT = 36
_CONTEXT_WORDS = 5
_CONTEXT_BYTES = 60  # at most, on either side of a match


class Occurrences(NamedTuple):
    table: np.ndarray  # ordered by row, and for each phrase by position
    text: np.ndarray  # the rows that have an occurrence, without markup
    damaged: np.ndarray  # by row: whether an inverted abstract could be read only in part


class _Scratch(NamedTuple):
    raw: np.ndarray
    tokens: np.ndarray
    text: np.ndarray
    words: np.ndarray
    last_row: np.ndarray  # by phrase: the last row in which it occurred
    used: np.ndarray  # the table rows and text bytes of the output that completed rows fill


def find_occurrences(lexicon: Lexicon, spans: Spans, first_only: np.ndarray, inverted: bool) -> Occurrences:
    """Return every occurrence of each phrase, or for a phrase marked in `first_only`, the first one in each row."""
    capacity = compute_capacity(spans.longest) if inverted else spans.longest
    scratch = _Scratch(
        np.empty(spans.longest + 1, np.uint8),
        np.zeros(capacity if inverted else 0, np.int64),
        np.empty(capacity, np.uint8),
        allocate_word_table(capacity),
        np.empty(len(first_only), np.int64),
        np.zeros(2, np.int64),
    )
    output = Occurrences(
        np.empty((4 * spans.rows + 16, 8), np.int64),
        np.empty(int((spans.ends - spans.starts).sum()) + 1, np.uint8),
        np.zeros(spans.rows, bool),
    )
    row = 0 if len(first_only) else spans.rows
    while row < spans.rows:
        scratch.last_row[:] = -1
        row, unknown_character = _search_rows(spans, row, inverted, lexicon, first_only, FOLDED, scratch, output)
        if unknown_character:
            fill_folded_page(unknown_character)
        elif row < spans.rows:
            table, text = (np.concatenate([array, np.empty_like(array)]) for array in (output.table, output.text))
            output = Occurrences(table, text, output.damaged)
    return output._replace(table=output.table[: scratch.used[0]])


@text_kernel
def _search_rows(
    spans: Spans,
    first_row: int,
    inverted: bool,
    lexicon: Lexicon,
    first_only: np.ndarray,
    folded: np.ndarray,
    scratch: _Scratch,
    output: Occurrences,
) -> tuple[int, int]:
    """Return the row at which the search stopped, and the code point that `folded` lacks, or 0.

    With 0, a row before the end means that `output` is full.
    """
    text, words, table = scratch.text, scratch.words, output.table
    for row in range(first_row, len(spans.starts)):
        length = spans.ends[row] - spans.starts[row]
        if inverted:
            copy_bytes(spans.data, spans.starts[row], scratch.raw, 0, length)
            length, output.damaged[row] = rebuild_abstract(scratch.raw, length, scratch.tokens, text)
        else:
            copy_bytes(spans.data, spans.starts[row], text, 0, length)
        length, _ = strip_markup(text, length)
        word_count = split_words(text, length, lexicon, folded, words)
        if word_count < 0:
            return row, -word_count
        count, text_offset, position_offset = scratch.used[0], scratch.used[1], row << _ROW_SHIFT
        for index in range(word_count):
            state = words[index, STATE]
            if state == UNKNOWN:
                if words[index, START] == words[index, END]:  # a gap
                    position_offset += MAX_DISTANCE
                continue
            for word in lexicon.matched[lexicon.matched_offsets[state] : lexicon.matched_offsets[state + 1]]:
                for phrase in lexicon.anchored[lexicon.anchored_offsets[word] : lexicon.anchored_offsets[word + 1]]:
                    first = index - lexicon.anchor_indices[phrase]
                    last = first + lexicon.phrase_offsets[phrase + 1] - lexicon.phrase_offsets[phrase] - 1
                    if (scratch.last_row[phrase] == row and first_only[phrase]) or first < 0 or last >= word_count:
                        continue
                    if not _match_phrase(phrase, first, lexicon, text, length, words, folded):
                        continue
                    if count == len(table):
                        return row, 0
                    table[count, ROW], table[count, PHRASE] = row, phrase
                    table[count, FIRST_WORD], table[count, LAST_WORD] = position_offset + first, position_offset + last
                    _write_byte_offsets(table[count], words, word_count, first, last, text_offset)
                    scratch.last_row[phrase] = row
                    count += 1
        if count > scratch.used[0]:
            if text_offset + length > len(output.text):
                return row, 0
            copy_bytes(text, 0, output.text, text_offset, length)
            scratch.used[0], scratch.used[1] = count, text_offset + length
    return len(spans.starts), 0


@text_kernel
def _match_phrase(
    phrase: int, first: int, lexicon: Lexicon, text: np.ndarray, length: int, words: np.ndarray, folded: np.ndarray
) -> bool:
    """Return whether `phrase` starts at the word index `first`."""
    phrase_words = lexicon.phrase_words[lexicon.phrase_offsets[phrase] : lexicon.phrase_offsets[phrase + 1]]
    for index, word in enumerate(phrase_words, first):
        state, start, end = words[index, STATE], as_int(words[index, START]), as_int(words[index, END])
        is_match = False
        for entry in range(lexicon.matched_offsets[state], lexicon.matched_offsets[state + 1]):
            is_match |= lexicon.matched[entry] == word
        if not is_match or (lexicon.dotted[word] and (start == 0 or text[start - 1] != ord("."))):
            return False
        pattern = as_int(lexicon.pattern_indices[word])
        if pattern != NO_PATTERN and not match_pattern(lexicon.patterns, pattern, text, start, end, folded):
            return False
        signs = lexicon.signs[lexicon.sign_offsets[word] : lexicon.sign_offsets[word + 1]]
        for sign in signs:
            if end == length or text[end] != sign:
                return False
            end += 1
        if len(signs) and end < length and (text[end] == ord("+") or text[end] == ord("#")):
            return False
    return True


@text_kernel
def _write_byte_offsets(
    occurrence: np.ndarray, words: np.ndarray, word_count: int, first: int, last: int, text_offset: int
) -> None:
    start, end = as_int(words[first, START]), as_int(words[last, END])
    before, after = max(first - _CONTEXT_WORDS, 0), min(last + _CONTEXT_WORDS, word_count - 1)
    while words[before, START] < start - _CONTEXT_BYTES:
        before += 1
    while words[after, END] > end + _CONTEXT_BYTES:
        after -= 1
    occurrence[EXCERPT_START], occurrence[MATCH_START] = text_offset + words[before, START], text_offset + start
    occurrence[MATCH_END], occurrence[EXCERPT_END] = text_offset + end, text_offset + words[after, END]
