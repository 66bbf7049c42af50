"""Enumerates the variants of an expression that leave out one term, OR group, or AND or NOT clause."""

from collections.abc import Container, Iterator, Sequence
from typing import Literal, NamedTuple

from citescope.keywords.expressions import (
    FALSE,
    TRUE,
    Expression,
    combine_operands,
    format_expression,
    list_tags,
    make_unique,
    requires_any,
)

type AblationKind = Literal["term", "group", "clause"]


class Ablation(NamedTuple):
    label: str  # unique in a study; for a keyword, the keyword itself
    kind: AblationKind
    tags: tuple[int, ...]  # those of the removed operand
    expression: Expression  # what remains
    adds_papers: bool  # whether it selects a superset of the reference; otherwise it selects a subset

    @property
    def name(self) -> str:
        return f"without:{self.label}"


def list_ablations(expression: Expression, names: Sequence[str], text_tags: Container[int]) -> tuple[Ablation, ...]:
    """Return the ablations of `expression` in reading order.

    A clause is never removed if the remainder needs none of `text_tags`: that would select the whole source.
    """
    root = ("or", expression) if isinstance(expression, int) else expression
    kinds: dict[tuple[Expression, bool], AblationKind] = {}
    for operand, operator, adds_papers in walk_operands(root):
        kind: AblationKind = "clause" if operator == "and" else "term" if isinstance(operand, int) else "group"
        kinds.setdefault((operand, adds_papers), kind)
    ablations: dict[str, Ablation] = {}
    for (operand, adds_papers), kind in kinds.items():
        remainder = remove_operand(root, operand, adds_papers)
        if not adds_papers or requires_any(remainder, text_tags):
            label = make_unique(format_expression(operand, names), ablations)
            ablations[label] = Ablation(label, kind, list_tags(operand), remainder, adds_papers)
    return tuple(ablations.values())


def walk_operands(expression: Expression, negated: bool = False) -> Iterator[tuple[Expression, str, bool]]:
    """Yield each operand of an AND or OR, that operator, and whether removing the operand adds papers."""
    if isinstance(expression, int):
        return
    operator, *operands = expression
    for operand in operands:
        if operator != "not":
            yield operand, operator, (operator == "and") != negated
        yield from walk_operands(operand, negated != (operator == "not"))


def remove_operand(expression: Expression, removed: Expression, adds_papers: bool) -> Expression:
    """Remove each occurrence of `removed` whose removal adds papers, or each one whose removal drops papers."""
    if isinstance(expression, int):
        return expression
    operator, *operands = expression
    if operator == "not":
        inner = remove_operand(operands[0], removed, not adds_papers)
        return TRUE if inner == FALSE else FALSE if inner == TRUE else ("not", inner)
    if (operator == "and") == adds_papers and removed in operands:
        operands.remove(removed)
    return combine_operands(
        operator, [item if isinstance(item, int) else remove_operand(item, removed, adds_papers) for item in operands]
    )
