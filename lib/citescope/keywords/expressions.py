"""Boolean expressions over tag indices. A tag is a keyword or a term of a query, as stored with each paper.

An expression is a tag index, `("or", *operands)`, `("and", *operands)` or `("not", operand)`. It is hashable and
JSON-serialisable.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

type Expression = int | tuple[Any, ...]

TRUE: Expression = ("and",)
FALSE: Expression = ("or",)


def combine_operands(operator: str, operands: Iterable[Expression]) -> Expression:
    """Join the distinct `operands` with "and" or "or". Nested groups are kept, since each one is ablated."""
    distinct = tuple(dict.fromkeys(operands))
    return distinct[0] if len(distinct) == 1 else (operator, *distinct)


def freeze_expression(value: int | Sequence[Any]) -> Expression:
    """Convert an expression that was read from JSON back to tuples."""
    return value if isinstance(value, int) else (value[0], *map(freeze_expression, value[1:]))


def walk_tags(expression: Expression, negated: bool = False) -> Iterator[tuple[int, bool]]:
    """Yield each tag occurrence in order, and whether an odd number of NOT operators encloses it."""
    if isinstance(expression, int):
        yield expression, negated
    else:
        for operand in expression[1:]:
            yield from walk_tags(operand, negated != (expression[0] == "not"))


def list_tags(expression: Expression) -> tuple[int, ...]:
    """Return the distinct tags of `expression`, in order of first occurrence."""
    return tuple(dict.fromkeys(tag for tag, _ in walk_tags(expression)))


def is_keyword_list(expression: Expression) -> bool:
    """Return whether `expression` is one tag, or an OR of tags."""
    return isinstance(expression, int) or (
        expression[0] == "or" and all(isinstance(operand, int) for operand in expression[1:])
    )


def requires_any(expression: Expression, tags: Container[int], negated: bool = False) -> bool:
    """Return whether the structure of `expression` makes it false for every paper that has none of `tags`."""
    if isinstance(expression, int):
        return not negated and expression in tags
    if expression[0] == "not":
        return requires_any(expression[1], tags, not negated)
    required = (requires_any(operand, tags, negated) for operand in expression[1:])
    return any(required) if (expression[0] == "and") != negated else all(required)


def list_restrictions(expression: Expression, text_tags: Container[int]) -> list[Expression]:
    """Return the clauses of a top-level AND, except the main one: the positive clause with the most `text_tags`.

    A new term is meant to extend that clause, so these clauses restrict it.
    """
    if isinstance(expression, int) or expression[0] != "and":
        return []
    positive = [clause for clause in expression[1:] if requires_any(clause, text_tags)]
    main = max(positive, key=lambda clause: sum(tag in text_tags for tag in list_tags(clause)), default=None)
    return [clause for clause in expression[1:] if clause != main]


def format_expression(expression: Expression, names: Sequence[str], max_operands: int = 4) -> str:
    """Format `expression` as a label. A group shows at most `max_operands` operands, and counts the rest."""
    if isinstance(expression, int):
        return names[expression]
    operator, *operands = expression
    shown = operands if len(operands) <= max_operands else operands[: max_operands - 1]
    parts = [format_expression(operand, names, max_operands) for operand in shown]
    if operator == "not":
        return f"NOT {parts[0]}"
    if len(shown) < len(operands):
        parts.append(f"{len(operands) - len(shown)} more")
    return "(" + f" {operator.upper()} ".join(parts) + ")"


def make_unique(name: str, used_names: Container[str]) -> str:
    """Return `name`, with a numeric suffix if it is in `used_names`."""
    unique, number = name, 1
    while unique in used_names:
        number += 1
        unique = f"{name} #{number}"
    return unique
