"""Parses personal names, and tests whether two of them can belong to one person."""

import enum
import functools
import re
import unicodedata
from typing import NamedTuple

_PARTICLES = {"al", "da", "das", "de", "del", "della", "den", "der", "di", "dos", "du", "el", "la", "le"}
_PARTICLES |= {"ten", "ter", "van", "von"}
_SUFFIX = re.compile(r"(?:,\s*|\s+)(?:Jr|Sr)\.?(?=,|$)|,\s*(?:II|III|IV)$|(?<=[a-z])\s(?:II|III)(?=,)")
# The letters that Unicode does not decompose into a base letter and an accent.
_BASE_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ð": "d", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"})
# Matches the "e" of a transliterated umlaut, as in Mueller. It does not match in Xue or Yuen.
_UMLAUT_E = re.compile(r"(?<=[aou])e(?=[^aeiouy]\w)")
_TRAILING_INITIALS = re.compile(r"(.*?\w\w)\s+((?:[^\W\d_](?:\.|\b)[-\s]*)+|[^\W\d_]{2,3})")
_HYPHEN = re.compile(r"\s*[-\u2010-\u2015]\s*")
MIN_PREFIX_LENGTH = 3


class PersonName(NamedTuple):
    """A name in lower case, without accents or punctuation."""

    stem: str  # The first word of the surname that is not a particle.
    surname: str
    given: tuple[str, ...]  # A hyphenated name is one item. An item of one letter is an initial.
    initials: str  # One letter for each part of each given name.

    @property
    def first_name(self) -> str:
        """The first given name, or "" if it is an initial."""
        return self.given[0] if self.given and len(self.given[0]) > 1 else ""


class Match(enum.IntEnum):
    """The most specific part on which two names with the same stem and first initial agree."""

    CONFLICT = 0
    APPROXIMATE = 1  # One extends or misspells the other, as in Chris and Christopher, or Azorin and Azorin-Poveda.
    INITIAL = 2
    INITIALS = 3
    FIRST_NAME = 4


def parse_name(name: str, short_name: str | None = None) -> PersonName:
    """Parse "Surname, Given", "Given Surname" or "Surname G.N.".

    `short_name` ("Surname, GN") identifies the surname of a `name` without a comma. A name with digits or of one word
    is not parsed, so it matches only itself.
    """
    surname, given = _split_name(_SUFFIX.sub("", name), short_name)
    stem, folded_surname = _parse_surname(surname)
    given_names, initials = _parse_given_names(given, surname.isupper())
    if not stem or not initials or re.search(r"\d", name):
        whole = " ".join(unicodedata.normalize("NFKD", name).lower().replace(".", " ").split())
        return PersonName(whole, whole, (), "")
    return PersonName(stem, folded_surname, given_names, initials)


def compare_names(one: PersonName, other: PersonName) -> Match:
    """Compare two names that have the same stem and the same first initial."""
    match = _compare_given_names(one, other)
    if _strip_particles(one) == _strip_particles(other):
        return match
    is_extension = one.stem in (_strip_particles(one), _strip_particles(other))
    return min(match, Match.APPROXIMATE) if is_extension else Match.CONFLICT


def _strip_particles(name: PersonName) -> str:
    return name.surname[name.surname.find(name.stem) :]


def _compare_given_names(one: PersonName, other: PersonName) -> Match:
    if not (one.first_name and other.first_name):
        if not _are_initials_compatible(one.initials, other.initials):
            return Match.CONFLICT
        if min(len(one.initials), len(other.initials)) > 1:
            return Match.INITIALS
        # Web of Science abbreviates Xiaorong to XR.
        full, abbreviated = (one, other) if one.first_name else (other, one)
        has_syllable = len(abbreviated.initials) > 1 and abbreviated.initials[1] in full.first_name[2:-1]
        return Match.INITIALS if has_syllable else Match.INITIAL
    if "".join(one.given) == "".join(other.given):
        return Match.FIRST_NAME
    if not _are_initials_compatible(one.initials, other.initials):
        return Match.CONFLICT
    if one.first_name != other.first_name:
        return Match.APPROXIMATE if _is_variant(one.first_name, other.first_name) else Match.CONFLICT
    middle, other_middle = ("".join(part for part in name.given[1:] if len(part) > 1) for name in (one, other))
    if middle and other_middle and middle not in other_middle and other_middle not in middle:
        return Match.APPROXIMATE if _is_variant(middle, other_middle) else Match.CONFLICT
    return Match.FIRST_NAME


def _are_initials_compatible(one: str, other: str) -> bool:
    """Return whether the shorter string is a subsequence of the longer one."""
    shorter, longer = sorted((one, other), key=len)
    remaining = iter(longer)
    return all(letter in remaining for letter in shorter)


def _is_variant(one: str, other: str) -> bool:
    """Return whether one word is a prefix of the other, or both are long and differ by one edit."""
    shorter, longer = sorted((one, other), key=len)
    if longer.startswith(shorter):
        return len(shorter) >= MIN_PREFIX_LENGTH
    index = next(index for index, letter in enumerate(shorter) if letter != longer[index])
    # A different last letter often marks another name, as in Daniele and Daniela.
    is_inside = len(shorter) > 4 and index < len(longer) - 1
    return is_inside and longer[index + 1 :] == shorter[index + (len(shorter) == len(longer)) :]


def _split_name(name: str, short_name: str | None) -> tuple[str, str]:
    """Return the surname and the given names."""
    surname, comma, given = name.partition(",")
    if comma:
        return surname, given
    if short_name and "," in short_name:
        surname = short_name.partition(",")[0]
        if surname and f" {surname} " in f" {name} ":
            return surname, f" {name} ".replace(f" {surname} ", " ", 1)
    trailing = _TRAILING_INITIALS.fullmatch(name)
    if trailing and trailing[2].isupper() and (trailing[2][1:2] in ". -" or not trailing[1].isupper()):
        return trailing[1], trailing[2]
    words = name.replace(".", ". ").split()
    start = len(words) - 1
    while start > 1 and words[start - 1].lower() in _PARTICLES:
        start -= 1
    return " ".join(words[start:]), " ".join(words[:start])


def _fold_word(word: str) -> str:
    letters = unicodedata.normalize("NFKD", word.casefold().translate(_BASE_LETTERS))
    return _UMLAUT_E.sub("", "".join(filter(str.isalnum, letters)))


@functools.lru_cache(maxsize=1 << 17)
def _parse_surname(surname: str) -> tuple[str, str]:
    words = [folded for word in _HYPHEN.sub(" ", surname).split() if (folded := _fold_word(word))]
    return next((word for word in words if word not in _PARTICLES), "".join(words)), "".join(words)


@functools.lru_cache(maxsize=1 << 17)
def _parse_given_names(given: str, is_upper_case: bool) -> tuple[tuple[str, ...], str]:
    names: list[str] = []
    initials = ""
    words = _HYPHEN.sub("-", re.sub(r"\.(?!\s*-)|,", " ", given)).split()
    for word in words:
        parts = [folded for part in word.split("-") if (folded := _fold_word(part))]
        letters = "".join(parts)
        # In a name that is all upper case, JR is two initials and JAN is a first name.
        max_initials = 2 if is_upper_case and set(letters) & set("aeiouy") else 4
        if len(letters) == len(parts) or (word.isupper() and len(letters) <= max_initials):
            names += letters
            initials += letters
        else:
            names.append(letters)
            initials += "".join(part[0] for part in parts)
    return tuple(names), initials
