"""64-bit keys of text fields, so that references are matched by comparing integers. An empty field has the key 0."""

from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.kernel import kernel
from citescope.common.splitmix import GOLDEN_GAMMA, mix_bits
from citescope.keywords.spans import Spans
from citescope.sources.table.cells import may_contain, replace_substring, transform_where

_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
FIRST_PAGE = np.uint64((int(_FNV_OFFSET) ^ ord("1")) * int(_FNV_PRIME) % 2**64)  # the key of "1"
# The lower-case form of each byte. `_LETTERS` maps ASCII bytes other than letters and digits to 0.
_LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)
_IDENTITY = np.frombuffer(bytes(range(256)), np.uint8)
_LETTERS = np.array([byte if byte > 127 or chr(byte).isalnum() else 0 for byte in _LOWER.tolist()], np.uint8)
_MARKUP = r"</?[a-zA-Z]+>|&amp;"
_UNACCENTED = {"ø": "o", "Ø": "O", "ł": "l", "Ł": "L", "đ": "d", "Đ": "D", "ı": "i", "ß": "ss"}
_COMMA, _SPACE, _POINT, _SLASH, _ZERO, _NINE = b", ./09"
_MAX_TITLE_BYTES = 600
_MAX_PREFIX_COUNT = 24
VERY_LONG_TITLE_BYTES = 60
# The punctuation that can follow a title in a reference, and that which can start a subtitle or another suffix.
TITLE_END, SUFFIX_START = 1, 2
_PUNCTUATION = np.zeros(256, np.uint8)
_PUNCTUATION[list(b",;([")], _PUNCTUATION[list(b":.?!-")] = TITLE_END, SUFFIX_START


def fold_text(text: pa.Array) -> pa.Array:
    """Remove accents and markup, and replace non-ASCII punctuation with a hyphen."""
    if may_contain(text, "<&"):
        text = transform_where(
            text, pc.match_substring_regex(text, _MARKUP), lambda cells: pc.replace_substring_regex(cells, _MARKUP, "")
        )
    return transform_where(text, pc.invert(pc.string_is_ascii(text)), _fold_unicode)


def _fold_unicode(text: pa.Array) -> pa.Array:
    text = pc.replace_substring_regex(pc.utf8_normalize(text, "NFKD"), r"\pM+", "")
    text = reduce(lambda cells, pair: replace_substring(cells, *pair), _UNACCENTED.items(), text)
    return pc.replace_substring_regex(text, r"[^\x00-\x7f\pL\pN]", "-")


def hash_letters(text: pa.Array | Spans) -> np.ndarray:
    """Hash the letters and digits of folded text, ignoring ASCII case and leading zeros."""
    return _hash_spans(*Spans.of(text), _LETTERS, _ZERO)


def hash_ids(text: pa.Array | Spans, ignore_case: bool = True) -> np.ndarray:
    return _hash_spans(*Spans.of(text), _LOWER if ignore_case else _IDENTITY, 0)


def combine_keys(*keys: np.ndarray) -> np.ndarray:
    return reduce(
        lambda left, right: mix_bits(left * GOLDEN_GAMMA + right.astype(np.uint64)), keys, np.ones(1, np.uint64)
    )


def pack_names(text: pa.Array, first_word_only: bool = False) -> np.ndarray:
    """Pack the first eight letters into an integer, lowest byte first. Old references cut surnames to this length.

    With `first_word_only`, stop after the first letter of the second word, which is usually an initial.
    """
    return _pack_letters(*Spans.of(text), first_word_only)


def starts_with_name(names: np.ndarray, prefixes: np.ndarray) -> np.ndarray:
    """Return where the packed `names` start with the packed, non-empty `prefixes`."""
    masks = ((prefixes.view(np.uint8) > 0) * np.uint8(255)).view(np.uint64)
    return (prefixes > 0) & (names & masks == prefixes)


def join_keys(sorted_keys: np.ndarray, probes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the indices into `probes` and into `sorted_keys` of every pair of equal keys other than 0."""
    rows = np.flatnonzero(probes)
    rows = rows[np.argsort(probes[rows])]  # Sorted probes keep the binary searches in cache.
    starts, ends = np.searchsorted(sorted_keys, probes[rows]), np.searchsorted(sorted_keys, probes[rows], "right")
    counts = ends - starts
    return np.repeat(rows, counts), np.arange(counts.sum()) + np.repeat(ends - np.cumsum(counts), counts)


def find_dois(text: pa.Array) -> tuple[np.ndarray, Spans]:
    """Return the row and the span of every DOI in `text`."""
    spans = Spans.of(text)
    rows, starts, ends = _find_dois(*spans)
    return rows, Spans(spans.data, starts, ends)


def split_wos_references(text: pa.Array) -> tuple[np.ndarray, Spans, Spans, Spans]:
    """Return the year, source, volume and page of references such as `Author X, 2001, SOURCE, V12, P101, DOI …`."""
    spans = Spans.of(text)
    years, bounds = _split_wos_references(*spans)
    source, volume, page = (Spans(spans.data, *bounds[field : field + 2]) for field in (0, 2, 4))
    return years, source, volume, page


def hash_title_prefixes(text: pa.Array, is_unpunctuated: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row, `hash_letters` key and kind of end of each prefix of `text` that ends at punctuation.

    In the rows that may be `is_unpunctuated`, a prefix of VERY_LONG_TITLE_BYTES or more can end at any space.
    """
    keys, kinds = _hash_prefixes(*Spans.of(text), is_unpunctuated)
    rows, columns = np.nonzero(kinds)
    return rows, keys[rows, columns], kinds[rows, columns]


@kernel
def _hash_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, mapping: np.ndarray, pad: int) -> np.ndarray:
    keys = np.zeros(len(starts), np.uint64)
    for row in range(len(starts)):
        key, is_empty = _FNV_OFFSET, True
        for byte in data[starts[row] : ends[row]]:
            letter = mapping[byte]
            if letter and not (is_empty and letter == pad):
                key, is_empty = (key ^ np.uint64(letter)) * _FNV_PRIME, False
        if not is_empty:
            keys[row] = key
    return keys


@kernel
def _hash_prefixes(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, is_unpunctuated: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    keys, kinds = (
        np.zeros((len(starts), _MAX_PREFIX_COUNT), np.uint64),
        np.zeros((len(starts), _MAX_PREFIX_COUNT), np.uint8),
    )
    for row in range(len(starts)):
        key, count = _FNV_OFFSET, 0
        for index in range(starts[row], min(ends[row], starts[row] + _MAX_TITLE_BYTES) + 1):
            byte = data[index] if index < ends[row] else _COMMA
            letter, kind = _LETTERS[byte], _PUNCTUATION[byte]
            if kind == SUFFIX_START and index + 1 < ends[row] and data[index + 1] != _SPACE:
                kind = 0  # as in `3.5` and `meta-analysis`
            elif byte == _SPACE and is_unpunctuated[row] and index - starts[row] >= VERY_LONG_TITLE_BYTES:
                kind = SUFFIX_START
            if letter and not (key == _FNV_OFFSET and letter == _ZERO):
                key = (key ^ np.uint64(letter)) * _FNV_PRIME
            elif kind and count and keys[row, count - 1] == key:
                kinds[row, count - 1] = min(kind, kinds[row, count - 1])
            elif kind and key != _FNV_OFFSET and count < _MAX_PREFIX_COUNT:
                keys[row, count], kinds[row, count] = key, kind
                count += 1
    return keys, kinds


@kernel
def _pack_letters(data: np.ndarray, starts: np.ndarray, ends: np.ndarray, first_word_only: bool) -> np.ndarray:
    names = np.zeros(len(starts), np.uint64)
    for row in range(len(starts)):
        length, is_last = 0, False
        for byte in data[starts[row] : ends[row]]:
            if _LETTERS[byte]:
                names[row] |= np.uint64(_LETTERS[byte]) << np.uint64(8 * length)
                length += 1
                if length == 8 or is_last:
                    break
            elif first_word_only and length and byte in (_SPACE, _COMMA, _POINT):
                is_last = True
    return names


@kernel
def _find_dois(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """Find the matches of `10\\.\\d{4,9}/[^\\s|]+`, without trailing punctuation."""
    spans, count = np.empty((3, (ends - starts).sum() // len("10.1000/a") + 1), np.int64), 0
    for row in range(len(starts)):
        index, end = starts[row] + 2, ends[row]
        while index < end:
            if data[index] == _POINT and data[index - 1] == _ZERO and data[index - 2] == _ZERO + 1:
                start, index = index - 2, index + 1
                while index < end and _ZERO <= data[index] <= _NINE:
                    index += 1
                if index < end and data[index] == _SLASH and 7 <= index - start <= 12:
                    slash = index
                    while index < end and data[index] > _SPACE and data[index] != ord("|"):
                        index += 1
                    last = index - 1
                    while data[last] in (_COMMA, _POINT, ord(";"), ord("]")):
                        last -= 1
                    if last > slash:
                        spans[0, count], spans[1, count], spans[2, count] = row, start, last + 1
                        count += 1
            else:
                index += 1
    return spans[:, :count].copy()


@kernel
def _has_prefix(data: np.ndarray, start: int, end: int, prefix: bytes) -> bool:
    if end - start < len(prefix):
        return False
    for index in range(len(prefix)):  # noqa: SIM110 (Numba has no generator expressions)
        if data[start + index] != prefix[index]:
            return False
    return True


@kernel
def _split_wos_references(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    years, bounds = np.zeros(len(starts), np.int32), np.zeros((6, len(starts)), np.int64)
    for row in range(len(starts)):
        start, end, field = starts[row], ends[row], 0
        while start < end and not _has_prefix(data, start, end, b"DOI "):
            stop, number = start, 0
            while stop < end and not (data[stop] == _COMMA and stop + 1 < end and data[stop + 1] == _SPACE):
                stop += 1
            for byte in data[start : stop if stop - start == 4 else start]:
                number = 10 * number + byte - _ZERO if _ZERO <= byte <= _NINE else -10_000
            is_short = stop - start < 16 and field > 0
            # The source comes first, unless the reference has only a volume or a page, as in `HART S G, 1988, P139`.
            is_number = is_short and stop > start + 1 and _ZERO <= data[start + 1] <= _NINE
            if not years[row] and number >= 1000:
                years[row] = number
                bounds[0, row] = bounds[1, row] = 0  # The fields before the year are the author's.
            elif field > 0 and not bounds[1, row] and not is_number:
                bounds[0, row], bounds[1, row] = start, stop
            elif _has_prefix(data, start, stop, b"ARTN ") or _has_prefix(data, start, stop, b"UNSP "):
                bounds[4, row], bounds[5, row] = start + 5, stop
            elif is_short and data[start] == ord("V"):
                bounds[2, row], bounds[3, row] = start + 1, stop
            elif is_short and _LOWER[data[start]] == ord("p"):
                bounds[4, row], bounds[5, row] = start + 1, stop
            start, field = stop + 2, field + 1
    return years, bounds
