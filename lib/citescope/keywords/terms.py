"""The terms that a scan matches: phrases, proximity expressions and metadata filters."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import Literal, NamedTuple

from citescope.keywords.phrases import Phrase, spell_phrase

type Fields = tuple[str, ...]  # names of the source's text columns

TITLE_ABSTRACT: Fields = ("title", "abstract")
KEYWORD_FIELDS: Fields = ("author_keywords", "index_keywords")
TOPIC: Fields = TITLE_ABSTRACT + KEYWORD_FIELDS
NO_KEYWORD = -1
MAX_DISTANCE = 1000


@dataclass(frozen=True)
class AnyOf:
    """An OR group that is an operand of a proximity operator."""

    options: tuple["Pattern", ...]


@dataclass(frozen=True)
class Proximity:
    """Two patterns in one text, with at most `distance` words between them."""

    left: "Pattern"
    right: "Pattern"
    distance: int
    ordered: bool

    @property
    def is_nested(self) -> bool:
        return any(count_proximity_operators(operand) for operand in (self.left, self.right))


type Pattern = Phrase | AnyOf | Proximity


@dataclass(frozen=True)
class YearFilter:
    first: int
    last: int  # inclusive


@dataclass(frozen=True)
class ValueFilter:
    column: Literal["type", "language"]
    value: str  # as `metadata.normalize_value` returns it


type Filter = YearFilter | ValueFilter


class Role(IntEnum):
    KEYWORD = 0
    CONTEXT = 1
    EXCLUDE = 2
    PROBE = 3


class Term(NamedTuple):
    """A condition to match, and the tag that it sets, qualifies or is a near miss of."""

    condition: Pattern | Filter
    role: Role
    keyword: int  # the tag index
    fields: Fields = TITLE_ABSTRACT  # empty for a filter


def walk_phrases(pattern: Pattern) -> Iterator[Phrase]:
    """Yield every phrase of `pattern`."""
    if isinstance(pattern, tuple):
        yield pattern
    else:
        for operand in pattern.options if isinstance(pattern, AnyOf) else (pattern.left, pattern.right):
            yield from walk_phrases(operand)


def count_proximity_operators(pattern: Pattern) -> int:
    if isinstance(pattern, Proximity):
        return 1 + count_proximity_operators(pattern.left) + count_proximity_operators(pattern.right)
    return sum(map(count_proximity_operators, pattern.options)) if isinstance(pattern, AnyOf) else 0


def spell_condition(condition: Pattern | Filter) -> str:
    """Return a canonical text for `condition`: two conditions have the same text only if they are equal."""
    match condition:
        case YearFilter(first, last):
            return f"year {first}-{last}"
        case ValueFilter(column, value):
            return f"{column} {value}"
        case AnyOf(options):
            return " OR ".join(map(_spell_operand, options))
        case Proximity(left, right, distance, ordered):
            return f"{_spell_operand(left)} {'PRE' if ordered else 'NEAR'}/{distance} {_spell_operand(right)}"
    return spell_phrase(condition)


def _spell_operand(pattern: Pattern) -> str:
    return f'"{spell_phrase(pattern)}"' if isinstance(pattern, tuple) else f"({spell_condition(pattern)})"
