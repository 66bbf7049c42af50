"""Parses years and dates in the formats that exports and spreadsheets write."""

import datetime
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.sources.table.cells import may_contain, transform_where, trim_text

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MAX_DATE_LENGTH = 60
_YEARS = range(1000, 3000)
_TIME = re.compile(r"(?:T|,? +)\d\d?:\d\d.*")
_YEAR = re.compile(r"[(\[]?([12])[,. ']?(\d{3})(?:[.,]0+|[a-z])?[)\]]?")
# With fewer decimals, as in 2.02E+03, the year has been rounded.
_SCIENTIFIC_YEAR = re.compile(r"([12])[.,](\d{3})0*e\+?0*3")
_YEAR_FIRST = re.compile(r"(\d{4}) ?[-/.年] ?(\d\d?)(?: ?[-/.月] ?(\d\d?))?[.日月]?|(\d{4})(\d\d)(\d\d)")
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(?:(\d\d?)\2 ?)?(\d{4}|\d\d)")
_NUMBER = re.compile(r"(-?\d{5,13})(?:[.,]\d+)?")
_SPREADSHEET_EPOCH, _UNIX_EPOCH = datetime.date(1899, 12, 30), datetime.date(1970, 1, 1)

YearAndDate = tuple[int | None, datetime.date | None]  # the year, and the date if more than the year is known


class AmbiguousDate(InputError):
    def __init__(self, text: str) -> None:
        super().__init__(text)

    def __str__(self) -> str:
        return (
            f"The table's dates do not show whether {self.args[0]} has the day or the month first. "
            'Set date_order = "day-first" or "month-first" under [source].'
        )


class Dates(NamedTuple):
    years: pa.Array
    dates: pa.Array
    unreadable: pa.Array  # the cells that are neither empty nor a date


def parse_dates(values: pa.Array, order: str | None, century_start: int | None = None) -> Dates:
    """Parse each distinct cell once."""
    text = trim_text(values)
    if may_contain(text, ":"):
        has_time = pc.match_substring_regex(text, r"^\d{4}-\d\d-\d\d[T ]")
        text = transform_where(text, has_time, lambda cells: pc.utf8_slice_codeunits(cells, 0, 10))
    encoded = text.dictionary_encode()
    distinct = _cast_iso_dates(encoded.dictionary) or _parse_distinct(encoded.dictionary, order, century_start)
    years, dates = (column.take(encoded.indices) for column in distinct)
    return Dates(years, dates, text.filter(years.is_null()).drop_null())


def _cast_iso_dates(cells: pa.Array) -> tuple[pa.Array, pa.Array] | None:
    """Return the years and dates if every cell is an ISO date."""
    try:
        dates = cells.cast(pa.date32())
    except pa.ArrowInvalid:
        return None
    years = pc.year(dates).cast(pa.int32())
    return (years, dates) if all(year in _YEARS for year in years.unique().to_pylist()) else None


def _parse_distinct(cells: pa.Array, order: str | None, century_start: int | None) -> tuple[pa.Array, pa.Array]:
    parsed = [parse_date(cell[:_MAX_DATE_LENGTH], order, century_start) for cell in cells.to_pylist()]
    return pa.array([year for year, _ in parsed], pa.int32()), pa.array([date for _, date in parsed], pa.date32())


def infer_date_order(cells: Iterable[str]) -> str | None:
    """Return "day-first" or "month-first" if some date is valid in only that order."""
    for cell in cells:
        if (parts := _YEAR_LAST.fullmatch(_strip_time(cell))) and parts[3]:
            first, second = int(parts[1]), int(parts[3])
            if min(first, second) <= 12 < max(first, second) <= 31:
                return "day-first" if first > 12 else "month-first"
    return None


def _strip_time(cell: str) -> str:
    return _TIME.sub("", unicodedata.normalize("NFKC", cell[:_MAX_DATE_LENGTH])).lower()


@lru_cache(maxsize=1 << 16)
def parse_date(cell: str, order: str | None, century_start: int | None = None) -> YearAndDate:
    text = _strip_time(cell)
    try:
        if parts := _YEAR.fullmatch(text) or _SCIENTIFIC_YEAR.fullmatch(text):
            return int(parts[1] + parts[2]), None
        if parts := _YEAR_FIRST.fullmatch(text):
            return _make_date(*(int(part) for part in parts.groups() if part))
        if parts := _YEAR_LAST.fullmatch(text):
            return _parse_year_last(parts, order, century_start)
        if parts := _NUMBER.fullmatch(text):
            return _parse_number(int(parts[1]))
        return _parse_month_name(text, century_start)
    except (ValueError, OverflowError):
        return None, None


def _make_date(year: int, month: int = 0, day: int = 0) -> YearAndDate:
    if year not in _YEARS:
        raise ValueError(year)
    return year, datetime.date(year, month, day or 1) if month else None


def _expand_year(digits: str, century_start: int | None, text: str) -> int:
    if len(digits) != 2:
        return int(digits)
    if century_start is None:
        raise InputError(
            f"The date {text} does not show its century. Write years with four digits or, if the year comes last, set "
            "century_start under [source] to a year that no paper precedes, such as 1950."
        )
    return century_start + (int(digits) - century_start) % 100


def _parse_year_last(parts: re.Match[str], order: str | None, century_start: int | None) -> YearAndDate:
    if parts[3] is None:
        return _make_date(int(parts[4]), int(parts[1]))
    first, second, year = int(parts[1]), int(parts[3]), _expand_year(parts[4], century_start, parts[0])
    evident_order = infer_date_order([parts[0]])
    if order and evident_order and order != evident_order:
        raise InputError(
            f"The date {parts[0]} is {evident_order}, but the table's other dates or source.date_order are {order}. "
            "Write them all in one way, such as 2020-06-25."
        )
    order = order or evident_order or ("day-first" if parts[2] == "." or first == second else None)
    if order is None and max(first, second) <= 12:
        raise AmbiguousDate(parts[0])
    return _make_date(year, second, first) if order == "day-first" else _make_date(year, first, second)


def _parse_number(number: int) -> YearAndDate:
    """Parse a spreadsheet serial number, yyyymm, or Unix time in seconds or milliseconds."""
    if 10_000 <= number < 80_000:
        date = _SPREADSHEET_EPOCH + datetime.timedelta(number)
    elif 100_000 <= number < 300_000:
        return _make_date(*divmod(number, 100))
    elif abs(number) >= 86_400_000:
        is_milliseconds = abs(number) >= 10**10 or number % 86_400_000 == 0
        date = _UNIX_EPOCH + datetime.timedelta(seconds=number // 1000 if is_milliseconds else number)
    else:
        raise ValueError(number)
    return _make_date(date.year, date.month, date.day)


def _parse_month_name(text: str, century_start: int | None) -> YearAndDate:
    """Parse dates such as 31 Jan 2024, January 31st, 2024 and 2024 Jan-Feb. A season gives only the year."""
    month = next((MONTHS.index(word) + 1 for word in re.findall(r"(?<![a-z])[a-z]{3}", text) if word in MONTHS), 0)
    numbers = re.findall(r"\d+", text)
    years = [number for number in numbers if len(number) == 4] or (numbers[1:2] if month else [])
    if not years:
        raise ValueError(text)
    numbers = [number for number in numbers if number != years[0]] if len(years[0]) == 4 else numbers[:1]
    if numbers and not month:
        raise ValueError(text)
    return _make_date(_expand_year(years[0], century_start, text), month, int(numbers[0]) if numbers else 0)
