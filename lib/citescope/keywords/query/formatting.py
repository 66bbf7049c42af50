"""Formats a query tree in the syntax of Web of Science or Scopus."""

import re

from citescope.keywords.metadata import DOCUMENT_TYPES
from citescope.keywords.phrases import Phrase
from citescope.keywords.query.grammar import SCOPUS, SCOPUS_TAGS, UNTAGGED, WEB_OF_SCIENCE_TAGS, Dialect
from citescope.keywords.query.tree import MAX_YEAR, MIN_YEAR, QueryTerm, QueryTree
from citescope.keywords.terms import AnyOf, Fields, Pattern, Proximity, ValueFilter, YearFilter

_FIRST_INDEXED_YEAR = 1900  # of Web of Science, whose ranges need two years
_OPEN_LAST_YEAR = 2100
_IMPOSSIBLE_PLURAL = re.compile(r"(?:[^aeiou]y|x|sh)s$")  # The matching rule tolerates "theorys", which is no word.


def format_query(tree: QueryTree, dialect: Dialect, translate: bool = False) -> str:
    """Format `tree`, with parentheses wherever precedence could matter.

    With `translate`, `tree` comes from another dialect, and syntax that `dialect` lacks is replaced by a broader form.
    """
    if isinstance(tree, QueryTerm):
        return _format_term(tree, dialect, translate)
    operator, *operands = tree
    fields = {operand.fields if isinstance(operand, QueryTerm) else () for operand in operands}
    if operator == "or" and len(fields) == 1 and () not in fields:  # Text terms of one field share one tag.
        options = AnyOf(tuple(operand.condition for operand in operands))
        return _format_term(QueryTerm(options, fields.pop(), ""), dialect, translate)

    def format_operand(operand: QueryTree) -> str:
        text = format_query(operand, dialect, translate)
        return text if isinstance(operand, QueryTerm) and dialect != UNTAGGED else f"({text})"

    if operator == "not":
        return f"NOT {format_operand(operands[0])}"
    # Negated clauses go last, where both platforms accept them and give them the same meaning.
    negated = [item[1] for item in operands if operator == "and" and isinstance(item, tuple) and item[0] == "not"]
    positive = [item for item in operands if not (isinstance(item, tuple) and item[0] == "not" and item[1] in negated)]
    text = f" {operator.upper()} ".join(map(format_operand, positive))
    negation = " AND NOT " if dialect == SCOPUS and positive else " NOT "
    return "".join([text, *(negation + format_operand(operand) for operand in negated)]).strip()


def format_pattern(pattern: Pattern, dialect: Dialect, translate: bool = False) -> str:
    """Format `pattern` without a field tag."""

    def format_operand(operand: Pattern) -> str:
        text = format_pattern(operand, dialect, translate)
        return text if isinstance(operand, tuple) and " OR " not in text else f"({text})"

    if isinstance(pattern, AnyOf):
        return " OR ".join(
            format_operand(option) if isinstance(option, Proximity) else format_pattern(option, dialect, translate)
            for option in pattern.options
        )
    if isinstance(pattern, Proximity):
        has_order = pattern.ordered and (dialect == SCOPUS or not translate)
        operator = "PRE" if has_order else "W" if dialect == SCOPUS else "NEAR"
        return f"{format_operand(pattern.left)} {operator}/{pattern.distance} {format_operand(pattern.right)}"
    return _format_phrase(pattern, dialect, translate)


def _format_phrase(phrase: Phrase, dialect: Dialect, translate: bool) -> str:
    text, last = " ".join(map(str, phrase)), phrase[-1]
    if dialect.exact_quotes:
        other_texts = sorted(form for form in last.forms - {last.text} if not _IMPOSSIBLE_PLURAL.search(form))
        forms = [last, *(last._replace(text=form) for form in other_texts)]
        return " OR ".join(f'"{" ".join(map(str, (*phrase[:-1], form)))}"' for form in forms)
    if translate:
        return f'"{text.replace("$", "*")}"'  # Scopus has no $.
    if last.plurals:
        return f'"{text}"'
    return f"{{{text}}}" if dialect == SCOPUS and not any(word.prefix for word in phrase) else f'"={text}"'


def _format_term(term: QueryTerm, dialect: Dialect, translate: bool) -> str:
    condition = term.condition
    if isinstance(condition, YearFilter):
        return _format_years(condition, dialect)
    if isinstance(condition, ValueFilter):
        value = condition.value
        if condition.column == "type" and (known := DOCUMENT_TYPES.get(value)):
            value = known.scopus_code if dialect == SCOPUS else known.web_of_science
        return _add_tag(f'"{value}"', condition.column, dialect)
    text = format_pattern(condition, dialect, translate)
    return text if dialect == UNTAGGED else _add_tag(text, term.fields, dialect)


def _format_years(years: YearFilter, dialect: Dialect) -> str:
    if dialect != SCOPUS:
        first = min(_FIRST_INDEXED_YEAR, years.last) if years.first == MIN_YEAR else years.first
        return f"PY=({first}-{max(_OPEN_LAST_YEAR, first) if years.last == MAX_YEAR else years.last})"
    bounds = [f"PUBYEAR > {years.first - 1}"] * (years.first > MIN_YEAR)
    bounds += [f"PUBYEAR < {years.last + 1}"] * (years.last < MAX_YEAR)
    return bounds[0] if len(bounds) == 1 else f"({' AND '.join(bounds)})"


def _add_tag(text: str, target: Fields | str, dialect: Dialect) -> str:
    """Wrap `text` in the tag of `target`, or if `dialect` has none, in that of the topic, which includes it."""
    tags = SCOPUS_TAGS if dialect == SCOPUS else WEB_OF_SCIENCE_TAGS
    tag = next((tag for tag, fields in tags.items() if fields == target), next(iter(tags)))
    return f"{tag}({text})" if dialect == SCOPUS else f"{tag}=({text})"
