"""The parsed form of a query, and the construction of its leaves from tokens."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from citescope.keywords.metadata import normalize_value
from citescope.keywords.phrases import MAX_PATTERN_BYTES, MAX_PHRASE_LENGTH, Phrase, parse_phrase
from citescope.keywords.query.grammar import Dialect
from citescope.keywords.terms import Fields, Filter, Pattern, ValueFilter, YearFilter

MIN_YEAR, MAX_YEAR = 1, 9999


@dataclass(frozen=True)
class QueryTerm:
    condition: Pattern | Filter
    fields: Fields
    name: str = field(compare=False)


# A QueryTerm, or a tuple shaped like an `Expression` whose leaves are QueryTerms.
type QueryTree = QueryTerm | tuple[Any, ...]


class Query(NamedTuple):
    tree: QueryTree
    dialect: Dialect
    typed_phrases: tuple[tuple[Phrase, str], ...]  # each phrase with its text as typed
    notes: tuple[str, ...]  # how the parts that could be read in two ways were read


class QueryError(Exception):
    """An error at the character `offset` of a query. `parse_query` converts it to an InputError."""

    def __init__(self, offset: int, message: str) -> None:
        super().__init__(message)
        self.offset = offset


def build_phrase(text: str, offset: int, plurals: bool, wildcards: bool) -> Phrase:
    """Parse the `text` of a word or of a quoted phrase, which starts at `offset`."""
    if len(text) > MAX_PHRASE_LENGTH:
        raise QueryError(offset, f"This phrase exceeds the limit of {MAX_PHRASE_LENGTH} characters. Check its quotes.")
    phrase = parse_phrase("=" * (not plurals) + (text if wildcards else text.replace("*", " ")), wildcards)
    if not any(word.literal for word in phrase):
        raise QueryError(offset, "This term has no letter or digit, so it cannot match. Correct or remove it.")
    if any(len(word.pattern.encode()) > MAX_PATTERN_BYTES for word in phrase):
        raise QueryError(offset, f"A word with wildcards exceeds the limit of {MAX_PATTERN_BYTES} bytes.")
    return phrase


def build_filter(column: str, text: str, offset: int) -> Filter:
    """Parse the `text` of a value of the metadata `column`."""
    if column == "year":
        years = re.fullmatch(r"\s*([0-9]{4})\s*(?:[-\u2010-\u2015]\s*([0-9]{4})\s*)?", text)
        if not years or int(years[1]) > int(years[2] or years[1]):
            raise QueryError(offset, "Expected a year or an ascending range of years, such as 2015 or 2010-2020.")
        return YearFilter(int(years[1]), int(years[2] or years[1]))
    if re.search(r"[*?$]", text) or not (value := normalize_value(column, text)):
        raise QueryError(offset, f"Expected the name of a {column}, without wildcards.")
    return ValueFilter("type" if column == "type" else "language", value)


def build_year_comparison(text: str, offset: int) -> YearFilter:
    """Parse Scopus's `PUBYEAR > 2009` and its variants."""
    comparison = re.fullmatch(r"PUBYEAR\s*([^\s0-9]+)\s*([0-9]{4})", text.upper())
    if not comparison:
        raise QueryError(offset, "Expected a year of four digits.")
    operator, year = comparison[1], int(comparison[2])
    first = {"<": MIN_YEAR, "BEF": MIN_YEAR, "<=": MIN_YEAR, ">": year + 1, "AFT": year + 1}.get(operator, year)
    last = {">": MAX_YEAR, "AFT": MAX_YEAR, ">=": MAX_YEAR, "<": year - 1, "BEF": year - 1}.get(operator, year)
    return YearFilter(first, last)
