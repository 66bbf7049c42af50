"""Parses a Web of Science or Scopus query, with or without field tags."""

import re
from itertools import pairwise
from typing import Any

from citescope.common.errors import InputError
from citescope.keywords.phrases import Phrase
from citescope.keywords.query.grammar import SCOPUS, WEB_OF_SCIENCE, build_parser, detect_dialect
from citescope.keywords.query.operators import Operand, Operator, apply_precedence, combine_trees
from citescope.keywords.query.scopes import DEFAULT_SCOPE, Scope, find_scope
from citescope.keywords.query.tree import (
    Query,
    QueryError,
    QueryTerm,
    QueryTree,
    build_filter,
    build_phrase,
    build_year_comparison,
)

MAX_QUERY_LENGTH = 50_000
MAX_DEPTH = 30
_OPERATOR_TYPES = ("OR", "AND", "NOT", "SAME", "NEAR")
_CONTEXT_LENGTH = 35
# Word processors and PDFs substitute these. Each maps to one character, so that offsets stay valid.
_TYPOGRAPHY = str.maketrans(
    dict.fromkeys("“”„‟″«»＂", '"') | dict(zip("（）＝∗＊\u200b\ufeff", "()=**  ", strict=True))
)
_QUERY_SYNTAX = re.compile(
    r"(?<![^\s)])(?:AND|OR|NOT|NEAR|(?:NEAR|W|PRE)/[0-9]+)(?![^\s(])|^\W*(?:TS|TI|AB|AK)\s*=|TITLE-ABS"
)


def find_query_syntax(text: str) -> str | None:
    """Return the first upper-case operator or field tag in `text`, unless it is the whole text."""
    match = _QUERY_SYNTAX.search(text)
    return match[0] if match and match[0] != text.strip() else None


def parse_query(text: str, setting: str = "query") -> Query:
    """Parse `text`. Raise InputError with the name of the `setting` and the position of the first error."""
    from lark import UnexpectedInput

    if len(text) > MAX_QUERY_LENGTH:
        raise InputError(f"{setting} exceeds the limit of {MAX_QUERY_LENGTH:,} characters.")
    text = text.translate(_TYPOGRAPHY)
    builder = _TreeBuilder(text)
    try:
        try:
            syntax_tree = build_parser(builder.dialect.word_operators).parse(text)
        except UnexpectedInput as error:
            raise _explain_syntax_error(text, error) from None
        tree = builder.build_sequence(syntax_tree, DEFAULT_SCOPE, 0).tree
    except QueryError as error:
        raise InputError(f"{setting}, {_format_error(text, error)}") from None
    return Query(tree, builder.dialect, tuple(builder.typed_phrases), builder.list_notes(setting))


class _TreeBuilder:
    """Converts lark's syntax tree to a QueryTree."""

    def __init__(self, text: str) -> None:
        self.text, self.dialect = text, detect_dialect(text)
        self.typed_phrases: list[tuple[Phrase, str]] = []
        # Parts of `text` that could be read in two ways.
        self._implicit_ands: list[str] = []
        self._mixed_operators: list[str] = []

    def build_sequence(self, sequence: Any, outer_scope: Scope, depth: int) -> Operand:
        if depth > MAX_DEPTH:
            raise QueryError(sequence.meta.start_pos, f"Parentheses are nested deeper than the limit of {MAX_DEPTH}.")
        operands: list[Operand] = []
        operators: list[Operator] = []
        for node, scope, start in self._resolve_scopes(sequence.children, outer_scope):
            if _get_type(node) in _OPERATOR_TYPES:
                if not operands:  # a leading NOT
                    operands.append(Operand(("and",), start, start))
                operators.append(Operator(node.type, str(node), start))
                continue
            operand = self._build_operand(node, scope, depth)._replace(start=start)
            if len(operands) > len(operators):
                operators.append(Operator("AND", "", start))
                self._implicit_ands.append(self.text[operands[-1].start : operand.end])
            operands.append(operand)
        return self._combine(operands, operators, outer_scope)

    def _resolve_scopes(self, nodes: list[Any], scope: Scope) -> list[tuple[Any, Scope, int]]:
        """Return each node without its Web of Science tag, with its scope and its offset including the tag."""
        resolved: list[tuple[Any, Scope, int]] = []
        for node in nodes:
            start = _get_span(node)[0]
            if _get_type(node) == "tagged":  # `TI=a OR b`: a tag applies until the next one.
                scope, node = find_scope(node.children[0], self.dialect), node.children[1]
            elif scope.column and resolved and _get_type(node) == _get_type(resolved[-1][0]) == "WORD":
                previous, _, start = resolved.pop()  # `DT=Proceedings Paper` is one value.
                previous.end_pos = node.end_pos
                node = previous.update(value=f"{previous} {node}")
            resolved.append((node, scope, start))
        return resolved

    def _combine(self, operands: list[Operand], operators: list[Operator], scope: Scope) -> Operand:
        start, end = operands[0].start, operands[-1].end
        types = [operator.type for operator in operators if operator.type != "NEAR"]
        if all(operand.facet for operand in operands):
            # Scopus writes a list of exclusions as `EXCLUDE(a) OR EXCLUDE(b)`, and excludes both.
            if set(types) == {"OR"} and all(operand.facet == "EXCLUDE" for operand in operands):
                return Operand(combine_trees("and", [operand.tree for operand in operands]), start, end, "EXCLUDE")
            combined = apply_precedence(self.text, operands, operators, self.dialect.precedence, scope)
            return combined._replace(facet=operands[0].facet)
        # Trailing facets refine the whole result, so a preceding AND NOT does not capture them.
        facets: list[QueryTree] = []
        while operands[-1].facet and operators[-1].type == "AND":
            facets.insert(0, operands.pop().tree)
            operators.pop()
            types.pop()
        depends_on_precedence = ("OR" in types and len(set(types)) > 1) or ("NOT", "AND") in pairwise(types)
        if depends_on_precedence and self.dialect != WEB_OF_SCIENCE:
            self._mixed_operators.append(self.text[start : operands[-1].end])
        combined = apply_precedence(self.text, operands, operators, self.dialect.precedence, scope)
        return Operand(combine_trees("and", [combined.tree, *facets]), start, end)

    def _build_operand(self, node: Any, scope: Scope, depth: int) -> Operand:
        start, end = _get_span(node)
        match _get_type(node):
            case "group":
                operand = self.build_sequence(node.children[1], scope, depth + 1)
            case "scopus_tagged":
                operand = self.build_sequence(node.children[1], find_scope(node.children[0], self.dialect), depth + 1)
            case "facet":
                facet, _, tag = node.children[0].partition("(")
                facet_scope = find_scope(node.children[0].update(value=tag), self.dialect)
                tree = self._build_operand(node.children[1], facet_scope, depth).tree
                facet = facet.strip().upper()
                return Operand(("not", tree) if facet == "EXCLUDE" else tree, start, end, facet)
            case "YEAR_COMPARISON":
                find_scope(node.update(value="PUBYEAR"), self.dialect)
                return Operand(QueryTerm(build_year_comparison(node, start), (), " ".join(node.split())), start, end)
            case "FOREIGN":
                raise QueryError(
                    start,
                    f"{node} is not supported. Use the syntax of an advanced search, such as TS=(…) or "
                    "TITLE-ABS-KEY(…), with numbered sets written out. To search for this text, put it in quotes.",
                )
            case _:
                return Operand(self._build_term(str(node), start, scope), start, end)
        return operand._replace(start=start, end=end)

    def _build_term(self, token: str, offset: int, scope: Scope) -> QueryTerm:
        is_quoted, is_braced = token.startswith('"'), token.startswith("{")
        text = " ".join((token[1:-1] if is_quoted or is_braced else token).split())
        if scope.column:
            return QueryTerm(build_filter(scope.column, text, offset), (), scope.format_name(text))
        plurals = not (is_braced or (is_quoted and self.dialect.exact_quotes))
        phrase = build_phrase(text, offset, plurals, wildcards=not is_braced)
        self.typed_phrases.append((phrase, text))
        return QueryTerm(phrase, scope.fields, scope.format_name(f"{{{text}}}" if is_braced else text))

    def list_notes(self, setting: str) -> tuple[str, ...]:
        notes = []
        if self._implicit_ands:
            example = _shorten(self._implicit_ands[0])
            notes.append(f"In {setting}, adjacent terms such as `{example}` are joined by AND. A phrase needs quotes.")
        if self._mixed_operators:
            order = (
                "OR first, then AND, then AND NOT, as Scopus did until its change announced for 2026"
                if self.dialect == SCOPUS
                else "NOT first, then AND, then OR, as in Web of Science"
            )
            notes.append(
                f"In {setting}, `{_shorten(self._mixed_operators[0])}` mixes operators, which are applied "
                f"in this order: {order}. Add parentheses if you mean another order."
            )
        return tuple(notes)


def _get_type(node: Any) -> str:
    return node.type if hasattr(node, "type") else str(node.data)


def _get_span(node: Any) -> tuple[int, int]:
    position: Any = node if isinstance(node, str) else node.meta
    return position.start_pos, position.end_pos


def _shorten(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= 2 * _CONTEXT_LENGTH else f"{text[:_CONTEXT_LENGTH]}…{text[-_CONTEXT_LENGTH:]}"


def _explain_syntax_error(text: str, error: Any) -> QueryError:
    if (token := getattr(error, "token", None)) is None:
        character = text[error.pos_in_stream]
        problem = "is never closed" if character in '"{' else "is not valid here"
        return QueryError(error.pos_in_stream, f"This {character} {problem}.")
    if token.type != "$END":
        if token.type == "CLOSE" and not _find_open_parentheses(text[: token.start_pos]):
            return QueryError(token.start_pos, "This ) has no matching (.")
        hint = " To search for this word, put it in quotes." * (token.type in _OPERATOR_TYPES)
        return QueryError(token.start_pos, f"Expected a term, but found {token}.{hint}")
    if "CLOSE" not in error.accepts:
        return QueryError(len(text.rstrip()), "Expected a term, but the query ends.")
    return QueryError(_find_open_parentheses(text)[-1], "This ( is never closed.")


def _find_open_parentheses(text: str) -> list[int]:
    offsets = []
    for match in re.finditer(r'"[^"]*"|\{[^{}]*\}|[()]', text):
        if match[0] == "(":
            offsets.append(match.start())
        elif match[0] == ")":
            offsets.pop()
    return offsets


def _format_error(text: str, error: QueryError) -> str:
    """Return the position and the message of `error`, and an excerpt of `text` with a caret under that position."""
    offset = error.offset
    line, column = text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset)
    position = f"line {line}, column {column}" if "\n" in text.strip() else f"column {column}"
    printable = "".join(character if character.isprintable() else " " for character in text)
    before = "…" * (offset > _CONTEXT_LENGTH) + printable[max(offset - _CONTEXT_LENGTH, 0) : offset]
    after = printable[offset : offset + _CONTEXT_LENGTH] + "…" * (len(text) > offset + _CONTEXT_LENGTH)
    return f"{position}: {error}\n  {before}{after}\n  {' ' * len(before)}^"
