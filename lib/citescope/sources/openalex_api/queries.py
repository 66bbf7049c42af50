"""Translates a study's expressions into API searches that find at least what the local rule selects."""

import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple
from urllib.parse import quote_plus

from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.keywords.expressions import Expression, format_expression
from citescope.keywords.terms import KEYWORD_FIELDS, AnyOf, Pattern, Proximity, Role, YearFilter
from citescope.keywords.vocabulary import Vocabulary
from citescope.sources.openalex_api.syntax import (
    MIN_PREFIX_LENGTH,
    OR,
    Clause,
    TypedPhrase,
    build_phrase_clauses,
    join_options,
    list_search_options,
)

# The API limits a URL to 8,190 bytes. The remainder is for the address, the fields, the filter and the cursor.
MAX_SEARCH_BYTES = 7300
_ALL_YEARS = (0, 9999)

# A TypedPhrase, or a list of "and" or "or" and its operands. ["and"] is true for every work.
type _Condition = TypedPhrase | list[Any]


class Scope(NamedTuple):
    first_year: int
    last_year: int
    expansion: bool

    def includes(self, other: "Scope") -> bool:
        has_years = self.first_year <= other.first_year and other.last_year <= self.last_year
        return has_years and self.expansion >= other.expansion


class Query(NamedTuple):
    """One search of the API."""

    clauses: tuple[Clause, ...]
    scope: Scope

    @property
    def search(self) -> str:
        return OR.join(clause.text for clause in self.clauses)

    @property
    def is_broad(self) -> bool:
        """Whether the API's lower rate limit applies."""
        return len(re.findall(" (?:OR|AND) ", self.search)) > 5

    @property
    def parameters(self) -> dict[str, str]:
        parameters = {"search.title_and_abstract" + ".exact" * self.clauses[0].exact: self.search}
        first, last, expansion = self.scope
        if (first, last) != _ALL_YEARS:
            parameters["filter"] = f"publication_year:{first}-{last}"
        return parameters | ({"corpus": "all"} if expansion else {})


class Requirement(NamedTuple):
    """What a download must hold for one expression."""

    clauses: dict[Clause, str]  # each with the name of the keyword or group that it stands for
    scope: Scope


class UnsearchableError(InputError):
    """The API has no search that finds every paper that an expression selects."""


def list_requirements(study: Study) -> list[Requirement]:
    """Return the requirements of the reference and the alternatives, one for each distinct scope."""
    vocabulary, translator = study.vocabulary, Translator(study.vocabulary, get_study_scope(study))
    clauses_by_scope: dict[Scope, dict[Clause, str]] = {}
    for expression in (vocabulary.reference_expression, *vocabulary.alternative_expressions.values()):
        clauses, scope = translator.translate(expression)
        clauses_by_scope.setdefault(scope, {}).update(clauses)
    return [Requirement(clauses, scope) for scope, clauses in clauses_by_scope.items()]


def list_ablation_requirements(study: Study) -> dict[int, Requirement | None]:
    """Return the requirement of each ablation that adds papers, by index; None if it cannot be searched for."""
    vocabulary, translator = study.vocabulary, Translator(study.vocabulary, get_study_scope(study))
    requirements: dict[int, Requirement | None] = {}
    for index, ablation in enumerate(vocabulary.ablations if vocabulary.adds_papers else ()):
        if ablation.adds_papers:
            try:
                requirements[index] = translator.translate(ablation.expression)
            except UnsearchableError:
                requirements[index] = None
    return requirements


def get_study_scope(study: Study) -> Scope:
    source = study.source
    first = source.since.year if source and source.since else _ALL_YEARS[0]
    last = source.until.year if source and source.until else _ALL_YEARS[1]
    return Scope(first, last, bool(source and source.include_expansion))


def pack_clauses(clauses: Iterable[Clause], scope: Scope) -> list[Query]:
    """Return as few searches as the URL limit allows. A keyword's spellings stay adjacent."""
    groups: dict[tuple[bool, str], list[Clause]] = {}
    for clause in sorted(clauses, key=lambda clause: (clause.standalone, clause.exact)):
        groups.setdefault((clause.exact, clause.text * clause.standalone), []).append(clause)
    return [
        Query(tuple(group[chunk]), scope)
        for group in groups.values()
        for chunk in _split_options([clause.text for clause in group], MAX_SEARCH_BYTES)
    ]


class Translator:
    """NOT, types and languages are left to the local rule, and proximity becomes AND, so a search is never narrower."""

    def __init__(self, vocabulary: Vocabulary, scope: Scope) -> None:
        self._vocabulary, self._scope = vocabulary, scope
        self._spellings = vocabulary.group_terms(Role.KEYWORD)
        self._contexts = vocabulary.group_terms(Role.CONTEXT)

    def translate(self, expression: Expression) -> Requirement:
        clauses: dict[Clause, str] = {}
        for operand in _walk_disjuncts(expression):
            name = format_expression(operand, self._vocabulary.names)
            if (operand_clauses := _build_clauses(self._convert_expression(operand, False))) is None:
                raise UnsearchableError(
                    f'OpenAlex cannot search for "{name}". It needs a term of the title or abstract that every paper '
                    f"must match, with {MIN_PREFIX_LENGTH} letters before a wildcard. Lengthen the prefix, write out "
                    "the spellings, or use a whole OpenAlex snapshot."
                )
            clauses |= dict.fromkeys(operand_clauses, name)
        first, last = self._find_year_bounds(expression)
        first, last = max(first, self._scope.first_year), min(last, self._scope.last_year)
        return Requirement(clauses if first <= last else {}, Scope(first, last, self._scope.expansion))

    def _convert_expression(self, expression: Expression, negated: bool) -> _Condition:
        if not isinstance(expression, int):
            operator, *operands = expression
            if operator == "not":
                return self._convert_expression(operands[0], not negated)
            operator = "and" if (operator == "and") != negated else "or"
            return [operator, *(self._convert_expression(operand, negated) for operand in operands)]
        fields = self._spellings[expression][0].fields
        if negated or not fields or fields[0] in KEYWORD_FIELDS:
            return ["and"]
        spellings, context = (
            [self._convert_pattern(term.condition) for term in terms[expression]]  # type: ignore[arg-type]
            for terms in (self._spellings, self._contexts)
        )
        # A context narrows the stemmed search only. Otherwise it is applied after the download.
        if context and all(word.plurals and not word.prefix for phrase in spellings + context for word in phrase[0]):
            return ["and", ["or", *spellings], ["or", *context]]
        return ["or", *spellings]

    def _convert_pattern(self, pattern: Pattern) -> _Condition:
        if isinstance(pattern, AnyOf):
            return ["or", *map(self._convert_pattern, pattern.options)]
        if isinstance(pattern, Proximity):
            return ["and", self._convert_pattern(pattern.left), self._convert_pattern(pattern.right)]
        return TypedPhrase(pattern, self._vocabulary.typed_phrases.get(pattern, ()))

    def _find_year_bounds(self, expression: Expression) -> tuple[int, int]:
        if isinstance(expression, int):
            condition = self._spellings[expression][0].condition
            return (condition.first, condition.last) if isinstance(condition, YearFilter) else _ALL_YEARS
        if expression[0] == "not" or len(expression) == 1:
            return _ALL_YEARS
        firsts, lasts = zip(*map(self._find_year_bounds, expression[1:]), strict=True)
        return (max(firsts), min(lasts)) if expression[0] == "and" else (min(firsts), max(lasts))


def _walk_disjuncts(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, tuple) and expression[0] == "or":
        for operand in expression[1:]:
            yield from _walk_disjuncts(operand)
    else:
        yield expression


def _build_clauses(condition: _Condition) -> list[Clause] | None:
    """Return top-level clauses for `condition`, or None if no search restricts it."""
    if isinstance(condition, TypedPhrase):
        return build_phrase_clauses(condition) or None
    operator, *operands = condition
    parts = [_build_clauses(operand) for operand in operands]
    if operator == "or":
        return None if None in parts else [clause for part in parts for clause in part or ()]
    searchable = [(operand, part) for operand, part in zip(operands, parts, strict=True) if part is not None]
    if len(searchable) < 2:
        return searchable[0][1] if searchable else None
    conjunction = ["and", *(operand for operand, _ in searchable)]
    exact = _needs_exact_search(conjunction)
    return [Clause(text, exact) for text in _list_options(conjunction, exact) or ()] or searchable[0][1]


def _needs_exact_search(condition: _Condition) -> bool:
    if isinstance(condition, TypedPhrase):
        return condition.needs_exact_search
    return any(map(_needs_exact_search, condition[1:]))


def _list_options(condition: _Condition, exact: bool) -> list[str] | None:
    """Return expressions within MAX_SEARCH_BYTES whose OR finds `condition`, or None if no search restricts it."""
    if isinstance(condition, TypedPhrase):
        return list_search_options(condition, exact) or None
    parts = [_list_options(operand, exact) for operand in condition[1:]]
    if condition[0] == "or":
        return None if None in parts else [option for part in parts for option in part or ()]
    groups = sorted((part for part in parts if part), key=lambda part: _measure_bytes(join_options(part)))
    if len(groups) < 2:
        return groups[0] if groups else None
    if _measure_bytes(whole := f"({' AND '.join(join_options(part) for part in parts if part)})") <= MAX_SEARCH_BYTES:
        return [whole]
    # Split the largest group over several searches, each with as many of the other groups as fit half a search.
    largest, suffix = groups.pop(), ""
    for group in groups:
        if _measure_bytes(extended := f"{suffix} AND {join_options(group)}") <= MAX_SEARCH_BYTES // 2:
            suffix = extended
    options = []
    for chunk in _split_options(largest, MAX_SEARCH_BYTES - _measure_bytes(f"((){suffix})")):
        text = f"({join_options(largest[chunk])}{suffix})"
        options += [text] if _measure_bytes(text) <= MAX_SEARCH_BYTES else largest[chunk]
    return options


def _split_options(options: list[str], max_bytes: int) -> Iterator[slice]:
    """Yield consecutive slices of `options` whose OR fits `max_bytes`. A longer option gets a slice of its own."""
    start = size = 0
    for index, option in enumerate(options):
        option_size = _measure_bytes(option + OR)
        if index > start and size + option_size > max_bytes:
            yield slice(start, index)
            start, size = index, 0
        size += option_size
    yield slice(start, len(options))


def _measure_bytes(text: str) -> int:
    return len(quote_plus(text))
