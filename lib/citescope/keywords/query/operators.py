"""Groups a flat sequence of operands and operators by a dialect's precedence."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from citescope.keywords.phrases import MAX_PHRASE_LENGTH
from citescope.keywords.query.scopes import Scope
from citescope.keywords.query.tree import QueryError, QueryTerm, QueryTree
from citescope.keywords.terms import (
    MAX_DISTANCE,
    AnyOf,
    Fields,
    Pattern,
    Proximity,
    ValueFilter,
    YearFilter,
    count_proximity_operators,
)

DEFAULT_DISTANCE = 15  # of Web of Science's NEAR
MAX_PROXIMITY_OPERATORS = 32  # in one term


class Operand(NamedTuple):
    tree: QueryTree
    start: int  # offsets in the query
    end: int
    facet: str = ""  # LIMIT-TO or EXCLUDE, if the operand consists of Scopus facets


class Operator(NamedTuple):
    type: str
    text: str
    offset: int


def combine_trees(operator: str, trees: Iterable[QueryTree]) -> QueryTree:
    """Join `trees` with "and" or "or". Nested ANDs are flattened, so that each clause is ablated once."""
    operands: list[QueryTree] = []
    for tree in trees:
        operands += tree[1:] if isinstance(tree, tuple) and tree[0] == operator == "and" else [tree]
    return operands[0] if len(operands) == 1 else (operator, *operands)


def apply_precedence(
    query: str, operands: Sequence[Operand], operators: Sequence[Operator], precedence: Sequence[str], scope: Scope
) -> Operand:
    """Split at the operators of type `precedence[0]`, group each part by the tighter ones, and combine the parts."""
    if not operators:
        return operands[0]
    operator_type = precedence[0]
    splits = [index for index, operator in enumerate(operators) if operator.type == operator_type]
    first, *others = (
        apply_precedence(query, operands[start + 1 : end + 1], operators[start + 1 : end], precedence[1:], scope)
        for start, end in pairwise([-1, *splits, len(operators)])
    )
    tree = first.tree
    if operator_type == "NEAR":
        for index, right in zip(splits, others, strict=True):
            tree = _build_proximity(tree, right.tree, operators[index], query[first.start : right.end], scope)
    else:
        trees = [("not", other.tree) if operator_type == "NOT" else other.tree for other in others]
        tree = combine_trees("or" if operator_type == "OR" else "and", [tree, *trees]) if trees else tree
    return Operand(tree, first.start, operands[-1].end)


def _build_proximity(left: QueryTree, right: QueryTree, operator: Operator, text: str, scope: Scope) -> QueryTerm:
    digits = re.search("[0-9]+", operator.text)
    distance = float(digits[0]) if digits else DEFAULT_DISTANCE
    if distance > MAX_DISTANCE:
        raise QueryError(operator.offset, f"The distance exceeds the limit of {MAX_DISTANCE:,} words.")
    fields: set[Fields] = set()
    patterns = [_convert_to_pattern(operand, operator, fields) for operand in (left, right)]
    if len(fields) > 1:
        raise QueryError(operator.offset, f"The operands of {operator.text} must be in the same field.")
    proximity = Proximity(patterns[0], patterns[1], int(distance), operator.text.upper().startswith("PRE"))
    if count_proximity_operators(proximity) > MAX_PROXIMITY_OPERATORS:
        raise QueryError(operator.offset, f"A term exceeds the limit of {MAX_PROXIMITY_OPERATORS} proximity operators.")
    name = " ".join(text.split())
    name = name if len(name) <= MAX_PHRASE_LENGTH else name[:MAX_PHRASE_LENGTH] + "…"
    return QueryTerm(proximity, fields.pop(), name if "=" in name else scope.format_name(name))


def _convert_to_pattern(tree: QueryTree, operator: Operator, fields: set[Fields]) -> Pattern:
    """Return an operand of the proximity `operator` as a pattern, and add the fields of its terms to `fields`."""
    if isinstance(tree, tuple) and tree[0] == "or":
        return AnyOf(tuple(_convert_to_pattern(option, operator, fields) for option in tree[1:]))
    if isinstance(tree, tuple) or isinstance(tree.condition, YearFilter | ValueFilter):
        raise QueryError(
            operator.offset,
            f"An operand of {operator.text} must be a word, a quoted phrase, an OR group or another proximity term.",
        )
    fields.add(tree.fields)
    return tree.condition
