"""Converts spans of raw bytes to numbers, dates and strings, a whole column at a time."""

import json

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.intrinsics import copy_bytes, text_kernel
from citescope.common.kernel import kernel
from citescope.keywords.spans import Spans
from citescope.sources.contract import Style, Text

MILLISECONDS_PER_DAY = 86_400_000
_MISSING = np.iinfo(np.int64).min
_MAX_DIGITS = 18
_ZERO, _W, _QUOTE, _DASH, _POINT = b'0W"-.'


def parse_integers(spans: Spans) -> pa.Array:
    """Parse non-negative integers. Any other text gives null."""
    return _convert_missing_to_null(_parse_integers(*spans))


def parse_counts(spans: Spans) -> pa.Array:
    numbers = _parse_integers(*spans)
    return pa.array(numbers.astype(np.int32), mask=(numbers < 0) | (numbers >= 2**31))


def parse_years(spans: Spans) -> pa.Array:
    numbers = _parse_integers(*spans)
    return pa.array(numbers.astype(np.int32), mask=(numbers < 1) | (numbers > 9999))


def parse_milliseconds(spans: Spans) -> pa.Array:
    """Parse ISO dates, with an optional time and quotes, as Unix milliseconds. Any other text gives null."""
    return _convert_missing_to_null(_parse_instants(*spans))


def parse_dates(spans: Spans) -> pa.Array:
    instants = _parse_instants(*spans)
    return pa.array((instants // MILLISECONDS_PER_DAY).astype(np.int32), pa.date32(), mask=instants == _MISSING)


def parse_work_numbers(spans: Spans) -> pa.Array:
    """Return the numbers of each text's OpenAlex work ids: 7 for `W7` or `https://openalex.org/W7`."""
    return pa.ListArray.from_arrays(*_extract_work_numbers(spans))


def parse_work_number(spans: Spans) -> pa.Array:
    """Return the number of each text's work id, or null unless it has exactly one."""
    offsets, numbers = _extract_work_numbers(spans)
    return pa.array(np.append(numbers, 0)[offsets[:-1]], mask=np.diff(offsets) != 1)


def copy_raw_bytes(spans: Spans) -> pa.Array:
    offsets, content = _copy_spans(*spans)
    return pa.Array.from_buffers(pa.binary(), spans.rows, [None, pa.py_buffer(offsets), pa.py_buffer(content)])


def decode_strings(text: Text) -> pa.Array:
    """Decode UTF-8. An empty span gives null, and an invalid byte a replacement character."""
    if text.style is Style.JSON_STRING:
        return _decode_json_strings(text.values)
    values = copy_raw_bytes(text.values)
    if not (lengths := text.values.ends - text.values.starts).all():
        values = values.take(pa.array(np.arange(len(values)), mask=lengths == 0))
    try:
        return values.cast(pa.string())
    except pa.ArrowInvalid:
        return pa.array([value and value.decode(errors="replace") for value in values.to_pylist()], pa.string())


def parse_json(value: bytes) -> object:
    """Return a JSON value, or None if it is missing or malformed."""
    if not value:
        return None
    try:
        return orjson.loads(value)
    except orjson.JSONDecodeError:  # Also raised for half a surrogate pair, which real titles hold.
        try:
            repaired = json.dumps(json.loads(value.decode(errors="replace"), strict=False), ensure_ascii=False)
            return json.loads(repaired.encode(errors="replace"))
        except (ValueError, RecursionError):
            return None


def get_text(value: object) -> str | None:
    return value if value and isinstance(value, str) else None


def _decode_json_strings(spans: Spans) -> pa.Array:
    """Other JSON values give null. A string without escapes is the bytes between its quotes, and needs no parser."""
    data, starts, ends = spans
    quoted = (ends - starts > len('""')) & (data[starts] == _QUOTE)
    inner = decode_strings(Text(Spans(data, starts + quoted, np.where(quoted, ends - 1, starts))))
    escaped = pc.match_substring(inner, "\\").fill_null(False)
    if not escaped.true_count:
        return inner
    decoded = [get_text(parse_json(value)) for value in copy_raw_bytes(spans.take(np.flatnonzero(escaped))).to_pylist()]
    return pc.replace_with_mask(inner, escaped, pa.array(decoded, pa.string()))


def _extract_work_numbers(spans: Spans) -> tuple[np.ndarray, np.ndarray]:
    max_count = (spans.ends - spans.starts).sum() // len("W1")
    offsets, numbers = np.zeros(spans.rows + 1, np.int32), np.empty(max_count + 1, np.int64)
    _find_work_numbers(*spans, offsets, numbers)
    return offsets, numbers[: offsets[-1]].copy()


def _convert_missing_to_null(numbers: np.ndarray) -> pa.Array:
    missing = numbers == _MISSING
    return pa.array(numbers, mask=missing if missing.any() else None)


@text_kernel
def _parse_digits(data: np.ndarray, start: int, end: int) -> int:
    """Return a negative value unless all the bytes are digits."""
    if not 0 < end - start <= _MAX_DIGITS:
        return _MISSING
    number = np.int64(0)
    for offset in range(start, end):
        digit = np.int64(data[np.uint64(offset)]) - _ZERO
        if not 0 <= digit <= 9:
            return _MISSING
        number = number * 10 + digit
    return int(number)


@kernel
def _parse_integers(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    numbers = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        numbers[row] = _parse_digits(data, starts[row], ends[row])
    return numbers


@kernel
def _parse_instants(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    instants = np.empty(len(starts), np.int64)
    for row in range(len(starts)):
        instants[row] = _MISSING
        offset, end = starts[row], ends[row]
        if offset < end and data[offset] == _QUOTE:
            offset, end = offset + 1, end - 1
        if end - offset < 10 or data[offset + 4] != _DASH or data[offset + 7] != _DASH:
            continue
        year, month, day = (
            _parse_digits(data, offset, offset + 4),
            _parse_digits(data, offset + 5, offset + 7),
            _parse_digits(data, offset + 8, offset + 10),
        )
        if year < 1 or not 1 <= month <= 12 or day < 1:
            continue
        days = _count_days_before(year, month) + day - 1
        if days >= _count_days_before(year, month + 1):
            continue
        seconds = 0
        for start in range(offset + 11, offset + 18, 3):
            seconds = seconds * 60 + max(0, _parse_digits(data, start, min(start + 2, end)))
        instants[row] = days * MILLISECONDS_PER_DAY + seconds * 1000
        if end - offset >= 23 and data[offset + 19] == _POINT:
            instants[row] += max(0, _parse_digits(data, offset + 20, offset + 23))
    return instants


@kernel
def _count_days_before(year: int, month: int) -> int:
    """Count the days from 1970 to the start of a month. Counting years from March puts the leap day last."""
    year, month = (year - 1, month + 9) if month < 3 else (year, month - 3)
    return 365 * year + year // 4 - year // 100 + year // 400 + (153 * month + 2) // 5 - 719_468


@text_kernel
def _find_work_numbers(
    data: np.ndarray, starts: np.ndarray, ends: np.ndarray, offsets: np.ndarray, numbers: np.ndarray
) -> None:
    count = 0
    for row in range(len(starts)):
        for letter in range(starts[row], ends[row]):
            if data[np.uint64(letter)] == _W:
                end = letter + 1
                while end < ends[row] and _ZERO <= data[np.uint64(end)] <= _ZERO + 9:
                    end += 1
                numbers[count] = _parse_digits(data, letter + 1, end)
                count += numbers[count] >= 0
        offsets[row + 1] = count


@kernel
def _copy_spans(data: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    offsets = np.empty(len(starts) + 1, np.int32)
    offsets[0] = 0
    for row in range(len(starts)):
        offsets[row + 1] = offsets[row] + ends[row] - starts[row]
    content = np.empty(offsets[-1], np.uint8)
    for row in range(len(starts)):
        copy_bytes(data, starts[row], content, offsets[row], ends[row] - starts[row])
    return offsets, content
