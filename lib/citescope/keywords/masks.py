"""Evaluates expressions over the tags of many papers at once."""

from typing import NamedTuple

import numpy as np

from citescope.keywords.expressions import Expression


class Tags(NamedTuple):
    """Which node has which tag: one entry in both arrays for each such pair."""

    nodes: np.ndarray
    keywords: np.ndarray


def mask_expression(
    node_count: int, tags: Tags, expression: Expression, cache: dict[Expression, np.ndarray] | None = None
) -> np.ndarray:
    """Return the mask of the nodes that satisfy `expression`.

    Calls with the same `tags` may share a `cache` of subexpression masks. The result itself is never cached.
    """
    operator, *operands = ("or", expression) if isinstance(expression, int) else expression
    mask = np.full(node_count, operator == "and")
    if operator == "or":
        leaves = np.array([operand for operand in operands if isinstance(operand, int)], np.int32)
        mask[tags.nodes[np.isin(tags.keywords, leaves, kind="table")]] = True
        operands = [operand for operand in operands if not isinstance(operand, int)]
    for operand in operands:
        operand_mask = None if cache is None else cache.get(operand)
        if operand_mask is None:
            operand_mask = mask_expression(node_count, tags, operand, cache)
            if cache is not None:
                cache[operand] = operand_mask
        if operator == "and":
            mask &= operand_mask
        else:
            mask |= operand_mask
    return ~mask if operator == "not" else mask
