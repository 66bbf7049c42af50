"""The dialects of the query language: their tokens, field tags and operator precedence."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

from citescope.keywords.terms import KEYWORD_FIELDS, TITLE_ABSTRACT, TOPIC, Fields

if TYPE_CHECKING:
    from lark import Lark


class Dialect(NamedTuple):
    name: str
    precedence: tuple[str, ...]  # operator token types, from the loosest to the tightest
    exact_quotes: bool  # whether a quoted phrase does not match plurals
    word_operators: bool  # whether SAME, and NEAR without a distance, are operators


WEB_OF_SCIENCE = Dialect("Web of Science", ("OR", "AND", "NOT", "SAME", "NEAR"), True, True)
SCOPUS = Dialect("Scopus", ("NOT", "AND", "NEAR", "OR"), False, False)
UNTAGGED = WEB_OF_SCIENCE._replace(exact_quotes=False)

# A tag names text fields, or one metadata column.
WEB_OF_SCIENCE_TAGS: dict[str, Fields | str] = {
    "TS": TOPIC,
    "TI": ("title",),
    "AB": ("abstract",),
    "AK": ("author_keywords",),
    "KP": ("index_keywords",),
    "PY": "year",
    "DT": "type",
    "LA": "language",
}
SCOPUS_TAGS: dict[str, Fields | str] = {
    "TITLE-ABS-KEY": TOPIC,
    "TITLE-ABS": TITLE_ABSTRACT,
    "TITLE": ("title",),
    "ABS": ("abstract",),
    "KEY": KEYWORD_FIELDS,
    "AUTHKEY": ("author_keywords",),
    "INDEXTERMS": ("index_keywords",),
    "PUBYEAR": "year",
    "DOCTYPE": "type",
    "LANGUAGE": "language",
}
_OTHER_SCOPUS_TAGS = (
    "ALL|AFFIL[A-Z]*|AF-ID|ARTNUM|AU-ID|AUTH|AUTHOR-NAME|AUTHCOLLAB|AUTHFIRST|AUTHLASTNAME|CASREGNUMBER|CHEM|CHEMNAME|"
    "CODEN|CONF|CONFLOC|CONFNAME|CONFSPONSORS|DOI|EDITOR|EID|EISSN|EXACTKEYWORD|EXACTSRCTITLE|FIRSTAUTH|FUND-[A-Z]+|"
    "INDEX|ISBN|ISSN|ISSNP|ISSUE|MANUFACTURER|OA|OPENACCESS|ORCID|PAGES|PMID|PUBDATETXT|PUBLISHER|PUBSTAGE|REF|"
    "REFAUTH|REFSRCTITLE|REFTITLE|SOURCE-ID|SRCTITLE|SRCTYPE|SUBJAREA|TITLE-ABS-KEY-AUTH|TRADENAME|VOLUME|WEBSITE"
)
_SCOPUS_TAG_NAMES = "|".join([*SCOPUS_TAGS, _OTHER_SCOPUS_TAGS])
_WORD_CHARACTER = r'[^\s(){}\[\]"=<>]'
_END = f"(?!{_WORD_CHARACTER})"

_WEB_OF_SCIENCE_TAG = r"(?!(?i:PUBYEAR))[A-Za-z]{2,8}\s*==?"
# `BCI (EEG OR MEG)` is three terms, so a tag with a space before its parenthesis must be a known one.
_SCOPUS_TAG = (
    rf"(?:(?:{_SCOPUS_TAG_NAMES}|(?i:TITLE-ABS(?:-KEY)?|AUTHKEY|INDEXTERMS|DOCTYPE))\s*|(?i:{_SCOPUS_TAG_NAMES})"
    r"|(?!(?:AND|OR|NOT|NEAR|SAME|LIMIT-TO|EXCLUDE)\()[A-Z][A-Z-]+)\("
)
_YEAR_COMPARISON = r"(?i:PUBYEAR\s*(?:[<>]=?|=|AFT|BEF|IS)\s*[0-9]+)"
_FACET = r"(?:(?i:LIMIT-TO)|EXCLUDE)\s*\(\s*[A-Za-z-]+\s*,"
_SCOPUS_PROXIMITY = r"(?i:W|PRE)\s*\/\s*[0-9]+"
# Syntax of other databases and of search histories, which would otherwise be read as ordinary words.
_FOREIGN = (
    rf"\[[^\]]*\]|#[0-9]+{_END}|(?i:ADJ[0-9]+|(?:ADJ|ONEAR|NEXT|N)\/[0-9]+){_END}|[A-Z]{{2,}}:"
    r"|\((?:Topic|Title|Abstract|Author Keywords|All Fields|Publication Years|Year Published|Document Types?"
    r"|Languages?)\)"
)

# Operators are parsed as a flat sequence, because each dialect has its own precedence.
_GRAMMAR = r"""
sequence: NOT? _operand (_operator? _operand)*
_operator: OR | AND | NOT | SAME | NEAR
_operand: _atom | tagged | scopus_tagged | facet | YEAR_COMPARISON | FOREIGN
_atom: WORD | QUOTED | BRACED | group
group: OPEN sequence CLOSE
tagged: WEB_OF_SCIENCE_TAG _atom
scopus_tagged: SCOPUS_TAG sequence CLOSE
facet: FACET (WORD | QUOTED) CLOSE
OPEN: "("
CLOSE: ")"
QUOTED: /"[^"]*"/
BRACED: /\{[^{}]*\}/
%ignore /\s+/
"""


def detect_dialect(query: str) -> Dialect:
    """Return the dialect that the field tags of `query` belong to, or without tags, that its operators do."""
    unquoted = re.sub(r'"[^"]*"|(?<=\{)[^{}]*', " ", query)

    def contains(pattern: str) -> bool:
        return re.search(f"(?<!{_WORD_CHARACTER})(?:{pattern})", unquoted) is not None

    if contains(_WEB_OF_SCIENCE_TAG):
        return WEB_OF_SCIENCE
    return SCOPUS if contains(rf"{_SCOPUS_TAG}|{_YEAR_COMPARISON}|{_FACET}|{_SCOPUS_PROXIMITY}|\{{") else UNTAGGED


@cache
def build_parser(word_operators: bool) -> "Lark":
    """Return the LALR parser. See `Dialect.word_operators`."""
    from lark import Lark  # A study without a query does not pay for this import.

    near = rf"(?i:NEAR)\s*\/\s*[0-9]+|{_SCOPUS_PROXIMITY}" + "|(?i:NEAR)" * word_operators
    # From the highest lexer priority to the lowest.
    terminals = {
        "FOREIGN": _FOREIGN,
        "NOT": rf"(?i:(?:AND\s*)?NOT){_END}",
        "AND": f"(?i:AND){_END}",
        "OR": f"(?i:OR){_END}",
        "SAME": f"(?i:SAME){_END}" if word_operators else r"(?!)\s",
        "NEAR": f"(?:{near}){_END}",
        "FACET": _FACET,
        "YEAR_COMPARISON": _YEAR_COMPARISON + _END,
        "WEB_OF_SCIENCE_TAG": _WEB_OF_SCIENCE_TAG,
        "SCOPUS_TAG": _SCOPUS_TAG,
        "WORD": _WORD_CHARACTER + "+",
    }
    definitions = (
        f"{name}.{len(terminals) - index}: /{pattern}/" for index, (name, pattern) in enumerate(terminals.items())
    )
    grammar = _GRAMMAR + "\n".join(definitions)
    return Lark(grammar, start="sequence", parser="lalr", lexer="basic", propagate_positions=True)
