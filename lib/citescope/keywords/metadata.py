"""Canonical names of document types and languages, so that a query's value matches any source's spelling of it."""

from typing import NamedTuple

from citescope.keywords.phrases import split_plain_words


class DocumentType(NamedTuple):
    web_of_science: str
    scopus_code: str
    synonyms: tuple[str, ...] = ()  # in Scopus exports, OpenAlex and MAG


DOCUMENT_TYPES = {
    "article": DocumentType("Article", "ar", ("journal", "journal article")),
    "review": DocumentType("Review", "re", ("review article",)),
    "conference paper": DocumentType(
        "Proceedings Paper", "cp", ("proceeding paper", "proceedings article", "conference")
    ),
    "book": DocumentType("Book", "bk"),
    "book chapter": DocumentType("Book Chapter", "ch", ("book chapters", "bookchapter", "chapter")),
    "editorial": DocumentType("Editorial Material", "ed"),
    "letter": DocumentType("Letter", "le"),
    "note": DocumentType("Note", "no"),
    "erratum": DocumentType("Correction", "er"),
    "data paper": DocumentType("Data Paper", "dp"),
    "meeting abstract": DocumentType("Meeting Abstract", "ab", ("abstract report",)),
    "short survey": DocumentType("Short Survey", "sh"),
    "conference review": DocumentType("Conference Review", "cr"),
    "retracted": DocumentType("Retracted Publication", "tb"),
}
_LANGUAGE_LIST = (
    "af Afrikaans, ar Arabic, bg Bulgarian, bn Bengali, bs Bosnian, ca Catalan, cs Czech, da Danish, de German, "
    "el Greek, en English, es Spanish, et Estonian, eu Basque, fa Persian, fi Finnish, fr French, gl Galician, "
    "he Hebrew, hi Hindi, hr Croatian, hu Hungarian, id Indonesian, is Icelandic, it Italian, ja Japanese, ko Korean, "
    "la Latin, lt Lithuanian, lv Latvian, mk Macedonian, ms Malay, nl Dutch, no Norwegian, pl Polish, pt Portuguese, "
    "ro Romanian, ru Russian, sk Slovak, sl Slovenian, sr Serbian, sv Swedish, th Thai, tr Turkish, uk Ukrainian, "
    "ur Urdu, vi Vietnamese, zh Chinese"
)
_CANONICAL_VALUES = {
    "type": {
        synonym.lower(): name
        for name, (web_of_science, scopus_code, synonyms) in DOCUMENT_TYPES.items()
        for synonym in (web_of_science, scopus_code, *synonyms)
    },
    # ISO 639-1 codes, as OpenAlex has them, and other spellings.
    "language": {entry[:2]: entry[3:] for entry in _LANGUAGE_LIST.lower().split(", ")}
    | {"eng": "english", "zh cn": "chinese", "zh tw": "chinese", "slovene": "slovenian", "rumanian": "romanian"},
}


def normalize_value(column: str, value: str) -> str:
    """Return the canonical name of a `type` or `language`. An unknown value is only folded."""
    folded = " ".join(split_plain_words(value))
    return _CANONICAL_VALUES[column].get(folded, folded)


def split_values(column: str, cell: str) -> set[str]:
    """Return the canonical values of a cell, which may hold several, as in "Article; Proceedings Paper"."""
    return {normalize_value(column, value) for value in cell.split(";")}
