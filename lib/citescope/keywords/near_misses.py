"""Generates other spellings and word forms of a term. The scan counts each, so a wrong one only matches nothing."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from citescope.keywords.phrases import Phrase, Word
from citescope.keywords.terms import TITLE_ABSTRACT, AnyOf, Pattern, Proximity, Role, Term, spell_condition

MIN_PART_LENGTH = 3
MIN_STEM_LENGTH = 4

type VariantGenerator = Callable[[Phrase], Iterator[Phrase]]


class Probe(NamedTuple):
    """A term that selects nothing: the scan only counts the papers that it would add."""

    text: str
    keyword: int
    kind: str


_ENDINGS = "(?=(?:e|es|ed|er|ers|ing|ation|ations|ational|able)$)"
# British and American spelling, each way.
_RESPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\w{3})our", "or"),
        (r"(?<=\w{3})or(?=(?:s|al|ed|ing|hoods?)?$)", "our"),
        (rf"(?<=\w{{3}}[iy])z{_ENDINGS}", "s"),
        (rf"(?<=\w{{3}}[iy])s{_ENDINGS}", "z"),
        (r"(?<=\w\w[tb])re(?=s?$)", "er"),
        (r"(?<=\w\w[tb])er(?=s?$)", "re"),
        (r"(?<=\w\w[ae])ll(?=ing$|ed$|ers?$)", "l"),
        (r"(?<=\w\w[ae])l(?=ing$|ed$|ers?$)", "ll"),
        (r"ogue(?=s?$)", "og"),
        (r"(?<=\wal)og(?=s?$)", "ogue"),
        (r"(?<=\w\w)ence(?=s?$)", "ense"),
        (r"(?<=\w\w)ense(?=s?$)", "ence"),
        (r"[ao]e(?=\w{3})", "e"),
        (r"(?<=^h)e(?=m)|(?<=^p)e(?=di)|(?<=orthop)e|(?<=^an)e(?=sth)|(?<=gyn)e|e(?=mi[ac]$)", "ae"),
        (r"^e(?=stro|soph|dema)|(?<=^f)e(?=tal$|tus$)|(?<=rrh)e(?=a$)", "oe"),
        ("^gray", "grey"),
        ("^grey", "gray"),
        ("sulf", "sulph"),
        ("sulph", "sulf"),
    ]
]
# Suffixes that one stem takes. A word that ends in one of a family is tried with the others.
_SUFFIX_FAMILIES = [
    ("ification", "ifier", "ifying", "ified", "ify"),
    ("ation", "ing", "ed", "er"),
    ("ion", "ing", "ed", "or", "ive"),
    ("ical", "ic", "y"),
    ("ance", "ant"),
    ("ence", "ent"),
    ("ility", "le"),
]


def generate_probes(terms: Sequence[Term]) -> Iterator[tuple[Probe, Term]]:
    """Yield the distinct near misses of the text `terms`, the most probable kinds first."""
    seen = {(spell_condition(term.condition), term.fields) for term in terms}
    for kind, generate in _KINDS.items():
        for term in terms:
            assert isinstance(term.condition, tuple | Proximity)
            # `=` in a keyword is a deliberate choice, whereas Web of Science disables plurals in every quoted phrase.
            if kind == "plural" and term.fields == TITLE_ABSTRACT:
                continue
            if kind == "split" and isinstance(term.condition, Proximity):
                continue
            for pattern in _vary_pattern(term.condition, generate):
                if (key := (spell_condition(pattern), term.fields)) not in seen:
                    seen.add(key)
                    yield Probe(key[0], term.keyword, kind), term._replace(condition=pattern, role=Role.PROBE)


def _vary_pattern(pattern: Pattern, generate: VariantGenerator) -> Iterator[Pattern]:
    """Yield `pattern` with one phrase replaced by a variant. An OR group is replaced by that variant alone."""
    if isinstance(pattern, Proximity):
        yield from (replace(pattern, left=left) for left in _vary_pattern(pattern.left, generate))
        yield from (replace(pattern, right=right) for right in _vary_pattern(pattern.right, generate))
    elif isinstance(pattern, AnyOf):
        for option in pattern.options:
            yield from (variant for variant in _vary_pattern(option, generate) if variant not in pattern.options)
    else:
        yield from (variant for variant in generate(pattern) if variant != pattern)


def _generate_plurals(phrase: Phrase) -> Iterator[Phrase]:
    """Vary the number of the last word of an exact phrase: "neural network", "neural networks"."""
    if not phrase[-1].plurals and not phrase[-1].prefix:
        for form in sorted(phrase[-1]._replace(plurals=True).forms):
            yield _replace_text(phrase, len(phrase) - 1, form)


def _generate_spellings(phrase: Phrase) -> Iterator[Phrase]:
    """Respell one word at a time, and all of them together: neighbor, neighbour."""
    all_respelled = phrase
    for index, word in _enumerate_plain_words(phrase):
        for pattern, replacement in _RESPELLINGS:
            if (text := pattern.sub(replacement, word.text)) != word.text:
                all_respelled = _replace_text(all_respelled, index, text)
                yield _replace_text(phrase, index, text)
    yield all_respelled


def _generate_ing_forms(phrase: Phrase) -> Iterator[Phrase]:
    """Add or remove -ing on the last word: Kalman filter, Kalman filtering."""
    if not (text := _get_inflectable_text(phrase)):
        return
    if not text.endswith("ing"):
        forms = [text + "ing", text[:-1] + "ing" if text.endswith("e") else text + text[-1] + "ing"]
    elif len(phrase) > 1 and len(stem := text[:-3]) >= MIN_PART_LENGTH:
        # Without another word, the bare verb ("boost", "learn") is too general to be the keyword's subject.
        forms = [stem, stem[:-1] if stem[-1] == stem[-2] else stem + "e"]
    else:
        return
    yield from (_replace_text(phrase, len(phrase) - 1, form) for form in forms)


def _generate_word_forms(phrase: Phrase) -> Iterator[Phrase]:
    """Exchange the suffix of the last word: boosting, boosted; classifier, classification."""
    if not (text := _get_inflectable_text(phrase)):
        return
    forms = [
        text.removesuffix(suffix) + other
        for family in _SUFFIX_FAMILIES
        for suffix in family
        if text.endswith(suffix) and len(text) - len(suffix) >= MIN_STEM_LENGTH
        for other in family
    ]
    for form in forms or [text.removesuffix("e") + "ed", text + text[-1] + "ed"]:
        if form != text:
            yield _replace_text(phrase, len(phrase) - 1, form)


def _generate_joined_forms(phrase: Phrase) -> Iterator[Phrase]:
    """Join two adjacent words: time series, timeseries."""
    for index, word in _enumerate_plain_words(phrase[:-1]):
        following = phrase[index + 1]
        if not (word.prefix or word.signs or following.pattern):
            yield (*phrase[:index], following._replace(text=word.text + following.text), *phrase[index + 2 :])


def _generate_split_forms(phrase: Phrase) -> Iterator[Phrase]:
    """Split one word in two: scatterplot, scatter plot."""
    for index, word in _enumerate_plain_words(phrase):
        for length in range(MIN_PART_LENGTH, len(word.text) - MIN_PART_LENGTH + 1):
            parts = Word(word.text[:length], plurals=False), word._replace(text=word.text[length:])
            yield (*phrase[:index], *parts, *phrase[index + 1 :])


# The most probable kinds come first, because the probe limit truncates the list of a large study.
_KINDS: dict[str, VariantGenerator] = {
    "plural": _generate_plurals,
    "spelling": _generate_spellings,
    "-ing form": _generate_ing_forms,
    "word form": _generate_word_forms,
    "joined": _generate_joined_forms,
    "split": _generate_split_forms,
}


def _get_inflectable_text(phrase: Phrase) -> str | None:
    """Return the singular of the last word, or None if it is a prefix, very short or not ASCII letters."""
    last = phrase[-1]
    if last.prefix or len(last.text) < MIN_PART_LENGTH or not (last.text.isascii() and last.text.isalpha()):
        return None
    if not last.plurals and len(phrase) == 1:  # probably an acronym
        return None
    forms = last._replace(plurals=True).forms
    return min(forms, key=lambda form: (len(form), form)) if last.text.endswith("s") else last.text


def _replace_text(phrase: Phrase, index: int, text: str) -> Phrase:
    return (*phrase[:index], phrase[index]._replace(text=text), *phrase[index + 1 :])


def _enumerate_plain_words(phrase: Phrase) -> Iterator[tuple[int, Word]]:
    for index, word in enumerate(phrase):
        if word.text.isascii() and not word.dotted and not word.pattern:
            yield index, word
