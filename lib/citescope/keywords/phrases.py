"""Parses a keyword into normalised words, and defines which words of a text each one matches."""

import html
import re
import unicodedata
from functools import lru_cache
from html.entities import html5
from typing import NamedTuple

MAX_FOLD_BYTES = 15  # The few ligatures that fold to more UTF-8 bytes are separators instead.
MIN_SINGULAR_LENGTH = 3
MAX_PHRASE_LENGTH = 200  # characters
MAX_PATTERN_BYTES = 63  # The states of a wildcard pattern are the bits of one integer.
WILDCARDS = "*?$"  # any number of characters, exactly one, at most one

# (suffix of the singular, letter count that the plural removes, suffix that it appends); -s is the general case.
_PLURALS = [
    *((ending, 0, "es") for ending in ("s", "x", "z", "ch", "sh", "o")),
    ("y", 1, "ies"),
    ("is", 2, "es"),
    ("ix", 2, "ices"),
    ("ex", 2, "ices"),
]
_ENTITY = re.compile(r"&(?:amp;)*(#[0-9]{1,7};|#[xX][0-9a-fA-F]{1,6};|[A-Za-z0-9]{1,31};)")
_MARKUP = re.compile(r"</?[A-Za-z][A-Za-z0-9:._-]*(?:\s[^<>]*|/)?>|[{}]", re.ASCII)
_WORD = re.compile(r"((?<![^ ])\.)?([^ .*+#]+)(\*|[+#]*)")
_WILDCARD_WORD = re.compile(r"((?<![^ ])\.)?([^ .+#]+)([+#]*)")
_CJK = re.compile(
    "[\u3005-\u3007\u3040-\u30ff\u31f0-\u31ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7a3\uf900-\ufaff\U00020000-\U0003ffff]"
)
_INVISIBLE = re.compile("[\u00ad\ufe00-\ufe0f]")  # the soft hyphen and variation selectors
_ASCII_FOLDS = "".join(chr(code).lower() if chr(code).isalnum() else " " for code in range(128))
_STROKED = str.maketrans("øłđħı", "oldhi")  # Unicode does not count these strokes as accents


class Word(NamedTuple):
    """One word of a keyword."""

    text: str
    plurals: bool = True
    prefix: bool = False
    signs: str = ""  # the ++ of C++
    dotted: bool = False  # the dot of .NET
    pattern: str = ""  # the whole word, if it has wildcards other than a final *; `text` is then its literal prefix

    def __str__(self) -> str:
        return "." * self.dotted + (self.pattern or self.text + "*" * self.prefix) + self.signs

    @property
    def literal(self) -> str:
        """The characters of the word that are not wildcards."""
        return re.sub(f"[{WILDCARDS}]", "", self.pattern) if self.pattern else self.text

    @property
    def forms(self) -> frozenset[str]:
        """The whole words that this one matches; for a prefix, the prefix alone."""
        return list_word_forms(self.text) if self.plurals and not self.prefix else frozenset([self.text])


Phrase = tuple[Word, ...]


def parse_phrase(typed: str, wildcards: bool = False) -> Phrase:
    """Return the words of a keyword. With `wildcards`, as in a query, `*`, `?` and `$` may be anywhere in a word."""
    plurals = not typed.lstrip().startswith("=")
    symbols = ".*+#" + WILDCARDS * wildcards
    text = _strip_markup(typed)
    folded = "".join(character if character in symbols else fold_character(character) for character in text)
    if wildcards:
        return tuple(
            _parse_wildcard_word(word)._replace(plurals=plurals, signs=signs, dotted=bool(dot))
            for dot, word, signs in _WILDCARD_WORD.findall(folded)
        )
    return tuple(
        Word(word, plurals, suffix == "*", suffix.strip("*"), bool(dot)) for dot, word, suffix in _WORD.findall(folded)
    )


def _parse_wildcard_word(text: str) -> Word:
    prefix = re.split(f"[{WILDCARDS}]", text)[0]
    if prefix == text:
        return Word(text)
    return Word(prefix, prefix=True, pattern="" if prefix and text.rstrip("*") == prefix else text)


def spell_phrase(phrase: Phrase) -> str:
    """Return the canonical keyword that parses to `phrase`."""
    return "=" * (not phrase[-1].plurals) + " ".join(map(str, phrase))


def split_plain_words(text: str) -> list[str]:
    """Return the normalised words of `text`."""
    text = _strip_markup(text)
    return (text.translate(_ASCII_FOLDS) if text.isascii() else "".join(map(fold_character, text))).split()


def implies(longer: Phrase, shorter: Phrase) -> bool:
    """Return whether the words of `longer`, read as a text, match `shorter`."""
    return any(
        all(_covers(word, longer[start + offset]) for offset, word in enumerate(shorter))
        for start in range(len(longer) - len(shorter) + 1)
    )


@lru_cache(maxsize=4096)
def fold_character(character: str) -> str:
    """Fold `character` to nothing, or to unaccented lower-case letters and digits, with spaces at word breaks."""
    if not _is_word_part(character):
        return "" if _INVISIBLE.match(character) else " "
    if "\uac00" <= character <= "\ud7a3":  # Decomposing would take a Hangul syllable apart.
        return f" {character} "
    parts = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold()).translate(_STROKED)
    kept = (part for part in parts if not unicodedata.combining(part) and not _INVISIBLE.match(part))
    folded = _CJK.sub(r" \g<0> ", "".join(part if _is_word_part(part) else " " for part in kept))
    return folded if len(folded.encode()) <= MAX_FOLD_BYTES else " "


@lru_cache(maxsize=65536)
def list_word_forms(word: str) -> frozenset[str]:
    """Return `word`, its plurals, and the words whose plural it is."""
    stems = [word[:-1], *(word.removesuffix(plural) + ending[:cut] for ending, cut, plural in _PLURALS)]
    return frozenset([word, *_list_plurals(word), *(stem for stem in stems if word in _list_plurals(stem))])


def _list_plurals(singular: str) -> list[str]:
    if len(singular) < MIN_SINGULAR_LENGTH:
        return []
    special = [singular[: len(singular) - cut] + plural for end, cut, plural in _PLURALS if singular.endswith(end)]
    return special if singular.endswith("s") else [singular + "s", *special]


def _covers(wide: Word, narrow: Word) -> bool:
    if wide.signs not in ("", narrow.signs) or wide.dotted > narrow.dotted:
        return False
    if wide.pattern:
        return wide.pattern == narrow.pattern
    if wide.prefix:
        return narrow.text.startswith(wide.text)
    return not narrow.prefix and narrow.text in wide.forms and (wide.plurals or not narrow.plurals)


def _is_word_part(character: str) -> bool:
    # Marks count because Indic scripts write their vowels with them.
    return character.isalnum() or unicodedata.category(character).startswith("M")


def _strip_markup(text: str) -> str:
    return _MARKUP.sub("", _ENTITY.sub(_decode_entity, text))


def _decode_entity(match: re.Match[str]) -> str:
    return html.unescape("&" + match[1]) if match[1].startswith("#") else html5.get(match[1], "&" + match[1])
