"""The words that the prefilter has matched in a record, and whether they could form a phrase."""

from typing import NamedTuple

import numpy as np

from citescope.common.intrinsics import ALL_BITS, text_kernel
from citescope.keywords.lexicon import NO_PATTERN, Lexicon
from citescope.keywords.positions import ANY_DISTANCE, advance_positions, read_word_positions, read_wordless_positions
from citescope.keywords.wildcards import match_pattern


class Record(NamedTuple):
    row: int
    start: int
    end: int
    json: bool


class TextWord(NamedTuple):
    """A word of a text, and the automaton's state after it."""

    state: np.uint32
    start: int
    end: int


class WordMatches(NamedTuple):
    words: np.ndarray  # those matched in the current record
    last_row: np.ndarray  # by word: the row and byte offset of its last match
    last_offset: np.ndarray
    positions: np.ndarray  # by word: those of its earlier matches. The last one is read only on demand.


def allocate_word_matches(word_count: int) -> WordMatches:
    words, last_row, last_offset = np.full((3, word_count), -1, np.int64)
    return WordMatches(words, last_row, last_offset, np.zeros(word_count, np.uint64))


@text_kernel
def record_word(
    text: np.ndarray,
    text_word: TextWord,
    data: np.ndarray,
    offset: int,
    record: Record,
    match_count: int,
    lexicon: Lexicon,
    folded: np.ndarray,
    matches: WordMatches,
) -> int:
    """Record the lexicon's words that `text_word` matches, at byte `offset` of `data`. Return the new `match_count`."""
    state, start, end = text_word
    for entry in range(lexicon.matched_offsets[state], lexicon.matched_offsets[state + np.uint32(1)]):
        word = lexicon.matched[entry]
        pattern = lexicon.pattern_indices[word]
        if pattern != NO_PATTERN and not match_pattern(lexicon.patterns, pattern, text, start, end, folded):
            continue
        if matches.last_row[word] != record.row:
            matches.last_row[word] = record.row
            matches.positions[word] = np.uint64(0) if record.json else ALL_BITS
            matches.words[match_count] = word
            match_count += 1
        else:
            matches.positions[word] = _read_positions(word, data, record, matches)
        matches.last_offset[word] = offset
    return match_count


@text_kernel
def has_phrase(
    data: np.ndarray,
    record: Record,
    match_count: int,
    lexicon: Lexicon,
    required: np.ndarray,
    distances: np.ndarray,
    matches: WordMatches,
) -> bool:
    """Return whether all `required` words of some phrase were matched, at positions that its `distances` allow."""
    wordless, has_wordless = np.uint64(0), not record.json
    for anchor in matches.words[:match_count]:
        for phrase in lexicon.anchored[lexicon.anchored_offsets[anchor] : lexicon.anchored_offsets[anchor + 1]]:
            start, end = lexicon.phrase_offsets[phrase], lexicon.phrase_offsets[phrase + 1]
            if not _has_required_words(lexicon.phrase_words[start:end], required, record, matches):
                continue
            if not has_wordless:
                wordless, has_wordless = read_wordless_positions(data, record.start, record.end), True
            possible = ALL_BITS
            for entry in range(start, end):
                if required[lexicon.phrase_words[entry]]:
                    possible &= _read_positions(lexicon.phrase_words[entry], data, record, matches)
                if not possible:
                    break
                if distances[entry] == ANY_DISTANCE:
                    possible = ALL_BITS
                else:
                    for _ in range(distances[entry] + 1):
                        possible = advance_positions(possible, wordless)
            if possible:
                return True
    return False


@text_kernel
def _has_required_words(words: np.ndarray, required: np.ndarray, record: Record, matches: WordMatches) -> bool:
    index = 0
    while index < len(words) and (matches.last_row[words[index]] == record.row or not required[words[index]]):
        index += 1
    return index == len(words)


@text_kernel
def _read_positions(word: int, data: np.ndarray, record: Record, matches: WordMatches) -> np.uint64:
    if matches.positions[word] == ALL_BITS:
        return ALL_BITS
    return matches.positions[word] | read_word_positions(data, matches.last_offset[word], record.end)
