"""Writes a phrase in the API's search syntax, so that the search finds at least what the local rule matches.

Only words reach a search, so typed quotes and operators never do. The API differs from the local rule in three ways:
its stemmer misses irregular plurals, it does not stem a short phrase with a stop word, and its tokenizer keeps
`Parkinson's`, `2.0` and `1,2` whole.
"""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from itertools import product
from typing import NamedTuple

from citescope.keywords.phrases import Phrase, Word, split_plain_words

MIN_PREFIX_LENGTH = 3
MAX_QUOTED_LENGTH = 80  # A search may have only three longer phrases.
MAX_INFLECTIONS = 32
MAX_STANDALONE_SEARCHES = 8
OR = " OR "
_INNER_SIGN = re.compile(r"(?<=\w)['.](?=\w)|(?<=\d),(?=\d)")
_STOP_WORDS = frozenset(  # Lucene's English list
    """a an and are as at be but by for if in into is it no not of on or such that the their then there these they
    this to was will with""".split()  # noqa: SIM905
)


class Clause(NamedTuple):
    """An operand of a search's top-level OR."""

    text: str
    exact: bool = False  # without stemming
    standalone: bool = False  # The API accepts it only as a whole search.


class TypedPhrase(NamedTuple):
    words: Phrase
    spellings: Sequence[str]  # as the user typed it

    @property
    def needs_exact_search(self) -> bool:
        """Whether the stemmed search cannot express it: that takes no wildcard, and drops stop words."""
        return any(word.prefix for word in self.words) or all(word.text in _STOP_WORDS for word in self.words)


def build_phrase_clauses(phrase: TypedPhrase) -> list[Clause]:
    """Return the clauses for a `phrase` that is a top-level operand; none if the API cannot search for it."""
    words = phrase.words
    exact = phrase.needs_exact_search or not words[0].plurals
    if len(words) > 1 and sum(word.prefix for word in words) == 1 and all(map(_is_searchable, words)):
        # Inside quotes, a wildcard word must be one token of the API, and have no other wildcard than its final *.
        is_plain = not any(word.pattern for word in words) and not any(_mask_attached_words(phrase))
        if is_plain and all(spelling.isascii() for spelling in phrase.spellings):
            texts = _list_inflections(words, vary_together=True)
            if texts and len(texts := _add_possessive(texts, words)) <= MAX_STANDALONE_SEARCHES:
                return [Clause(_quote(text), exact=True, standalone=True) for text in texts]
    return [Clause(text, exact) for text in list_search_options(phrase, exact)]


def list_search_options(phrase: TypedPhrase, exact: bool) -> list[str]:
    """Return Boolean expressions whose OR finds `phrase` in the exact or the stemmed search, or none."""
    words = phrase.words
    if not any(word.prefix for word in words):
        is_stemmed = not exact and not any(word.text in _STOP_WORDS for word in words)
        if texts := _list_inflections(words, vary_together=not is_stemmed):
            for written in map(_normalize_spelling, phrase.spellings):
                stem = written.removesuffix(words[-1].text)
                texts += [written] if stem == written else [stem + form for form in sorted(words[-1].forms)]
            return list(dict.fromkeys(map(_quote, texts if is_stemmed else _add_possessive(texts, words))))
    operands = list(dict.fromkeys(_list_word_operands(phrase, exact)))
    return [f"({' AND '.join(operands)})"] if operands else []


def join_options(options: Iterable[str]) -> str:
    return f"({OR.join(dict.fromkeys(options))})"


def _list_inflections(words: Phrase, vary_together: bool) -> list[str]:
    """Return `words` in singular and plural, or nothing if that exceeds MAX_INFLECTIONS.

    One word is varied at a time. With `vary_together` all combinations follow, and otherwise those of irregular forms.
    """
    texts = [word.text + "*" * word.prefix for word in words]
    other_forms = [sorted(word.forms - {word.text}) for word in words]
    combined_forms = [
        [text, *(form for form in forms if text not in _STOP_WORDS and (vary_together or _is_irregular(text, form)))]
        for text, forms in zip(texts, other_forms, strict=True)
    ]
    if math.prod(map(len, combined_forms)) > MAX_INFLECTIONS:
        return []
    varied = [[*texts[:index], form, *texts[index + 1 :]] for index, forms in enumerate(other_forms) for form in forms]
    return list(dict.fromkeys(map(" ".join, [texts, *varied, *product(*combined_forms)])))


def _is_irregular(text: str, form: str) -> bool:
    return any(word.endswith(("is", "ices")) for word in (text, form))


def _add_possessive(texts: list[str], words: Phrase) -> list[str]:
    """Without stemming, `x's` is another token than `x`, whereas the local rule matches it."""
    return texts if words[-1].prefix else [*texts, f"{texts[0]}'s"]


def _list_word_operands(phrase: TypedPhrase, exact: bool) -> Iterator[str]:
    """Yield a condition for each word of `phrase` that the API can search for wherever the local rule matches it."""
    words, is_attached = phrase.words, _mask_attached_words(phrase)
    written = [re.split(r"[\s'.,]+", _normalize_spelling(spelling)) for spelling in phrase.spellings]
    has_operand = False
    for index, word in enumerate(words):
        # A word that the next one is attached to is only the start of a token.
        if exact and index + 1 < len(words) and is_attached[index + 1]:
            word = word._replace(text=word.text if word.prefix else min(word.forms, key=len), prefix=True)
        if is_attached[index] or not _is_searchable(word) or (word.text in _STOP_WORDS and not word.prefix):
            continue
        accented = [tokens[index] for tokens in written if len(tokens) == len(words) and not tokens[index].isascii()]
        has_operand = True
        if word.prefix:
            options = [f"{text}*" for text in (word.text, *accented)]
            yield options[0] if len(set(options)) == 1 else join_options(options)
        else:
            possessive = [f"{word.text}'s"] * (exact and index + 1 == len(words))
            yield join_options(f'"{form}"' for form in [*sorted(word.forms), *accented, *possessive])
    if not has_operand and words[-1].prefix and _is_searchable(words[-1]):  # as in `o'brien*`
        tokens = [_normalize_spelling(spelling).split()[-1] for spelling in phrase.spellings if not words[-1].pattern]
        yield join_options(f"{token}*" for token in (words[-1].text, *tokens))


def _mask_attached_words(phrase: TypedPhrase) -> list[bool]:
    """For each word, return whether a text may join it to the previous one with an apostrophe, a dot or a comma."""
    words = phrase.words
    attached_texts = set()
    for spelling in map(_normalize_spelling, phrase.spellings):
        for sign in _INNER_SIGN.finditer(spelling):
            attached_texts.update(split_plain_words(spelling[sign.end() :])[:1])
    return [
        word.dotted
        or (index > 0 and (word.text in attached_texts or word.text == "s"))
        or (index > 0 and word.text[:1].isdigit() and words[index - 1].text[-1:].isdigit())
        for index, word in enumerate(words)
    ]


def _normalize_spelling(typed: str) -> str:
    """Return the words of `typed` with their accents and inner signs, which the API's tokenizer may keep."""
    text = unicodedata.normalize("NFC", typed.lower().replace("’", "'"))
    sign_offsets = {sign.start() for sign in _INNER_SIGN.finditer(text)}
    kept = (
        character if offset in sign_offsets or unicodedata.category(character)[0] in "LMN" else " "
        for offset, character in enumerate(text)
    )
    return " ".join("".join(kept).split())


def _is_searchable(word: Word) -> bool:
    return not word.prefix or len(word.text) >= MIN_PREFIX_LENGTH


def _quote(text: str) -> str:
    """Quote `text`. A long phrase is cut at a space, which only broadens it."""
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[: MAX_QUOTED_LENGTH + 1].rpartition(" ")[0] or text
    return f'"{text}"'
