"""Removes terms from a network whose nodes have tags. The stability study and the LFR model both use this."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.community.contraction import contract_groups
from citescope.graph.components import find_root, label_components, mask_largest_component
from citescope.graph.rows import group_rows
from citescope.keywords.ablations import remove_operand, walk_operands
from citescope.keywords.expressions import Expression, is_keyword_list, list_tags
from citescope.keywords.masks import Tags as Tags
from citescope.keywords.masks import mask_expression as mask_expression

Case = Literal["best_case", "worst_case"]
CASES: tuple[Case, Case] = ("best_case", "worst_case")


def mask_matching_nodes(node_count: int, tags: Tags, keywords: Sequence[int]) -> np.ndarray:
    """Return the mask of the nodes that have at least one of `keywords`."""
    return mask_expression(node_count, tags, ("or", *map(int, keywords)))


def mask_keyword_network(graph: Adjacency, tags: Tags, keywords: Sequence[int]) -> np.ndarray:
    """Return the mask of the largest component of the nodes that have at least one of `keywords`."""
    return mask_largest_component(graph, mask_matching_nodes(graph.nodes, tags, keywords))


def find_greedy_order(graph: Adjacency, tags: Tags, keywords: Sequence[int], case: Case) -> list[int]:
    """Return `keywords` in the order of dropping, without the last one, which is never dropped.

    The best case drops the keyword that leaves the largest network, and the worst case the one that leaves the
    smallest. Ties go to the earlier of `keywords`.
    """
    contracted = ContractedGraph.build(graph, tags)
    remaining, dropped = list(keywords), []
    while len(remaining) > 1:
        sizes = contracted.compute_leave_one_out_sizes(remaining)
        dropped.append(remaining.pop(sizes.argmax() if case == "best_case" else sizes.argmin()))
    return dropped


def find_greedy_steps(graph: Adjacency, tags: Tags, expression: Expression, case: Case) -> list[tuple[int, Expression]]:
    """Generalise `find_greedy_order` to any expression: return each dropped tag with the expression that remains.

    Only terms whose removal narrows the selection are dropped, so every OR group keeps its last term.
    """
    steps: list[tuple[int, Expression]] = []
    if is_keyword_list(expression):
        for tag in find_greedy_order(graph, tags, list_tags(expression), case):
            expression = remove_operand(expression, tag, adds_papers=False)
            steps.append((tag, expression))
        return steps
    contracted = ContractedGraph.build(graph, tags)
    while remainders := {
        operand: remove_operand(expression, operand, adds_papers=False)
        for operand, _, adds_papers in walk_operands(expression)
        if isinstance(operand, int) and not adds_papers
    }:
        options = list(remainders.items())
        sizes = contracted.compute_network_sizes(list(remainders.values()))
        steps.append(options[sizes.argmax() if case == "best_case" else sizes.argmin()])
        expression = steps[-1][1]
    return steps


class ContractedGraph(NamedTuple):
    """A smaller graph with the same components in every variant: adjacent nodes with equal tags are one supernode."""

    graph: Adjacency
    tags: Tags
    sizes: np.ndarray

    @classmethod
    def build(cls, graph: Adjacency, tags: Tags) -> "ContractedGraph":
        roots = _find_supernode_roots(*graph, *group_rows(graph.nodes, *tags))
        is_root = roots == np.arange(graph.nodes)
        supernode_of = (np.cumsum(is_root, dtype=np.int32) - 1)[roots]
        contraction = contract_groups(graph, supernode_of)
        kept = is_root[tags.nodes]
        return cls(
            undirected(len(contraction.sizes), contraction.sources, contraction.targets),
            Tags(supernode_of[tags.nodes[kept]], tags.keywords[kept]),
            contraction.sizes.astype(np.int32),
        )

    def compute_network_sizes(self, expressions: Sequence[Expression]) -> np.ndarray:
        """Return the size of the largest component that each of `expressions` selects."""
        cache: dict[Expression, np.ndarray] = {}
        sizes = []
        for expression in expressions:
            mask = mask_expression(self.graph.nodes, self.tags, expression, cache)
            sizes.append(np.bincount(label_components(self.graph, mask)[mask], self.sizes[mask], 1).max())
        return np.array(sizes, np.int64)

    def compute_leave_one_out_sizes(self, keywords: Sequence[int]) -> np.ndarray:
        """Return the size of the largest component when each one of `keywords` is left out."""
        graph, tags, count = self.graph, self.tags, len(keywords)
        position = np.full(max(int(tags.keywords.max(initial=0)), *keywords) + 1, -1, np.int32)
        position[list(keywords)] = np.arange(count)
        positions = position[tags.keywords]
        nodes, positions = tags.nodes[positions >= 0], positions[positions >= 0]
        # A node is removed with a keyword only if it has no other. Nodes with several form a group that is kept.
        group_of = np.full(graph.nodes, count + 1, np.int32)
        group_of[nodes] = positions
        group_of[np.bincount(nodes, minlength=graph.nodes) > 1] = count
        starts, members = group_rows(count + 2, group_of, np.arange(graph.nodes))
        return _compute_leave_one_out_sizes(*graph, self.sizes.copy(), members, starts, count)


@kernel
def _find_supernode_roots(
    indptr: np.ndarray, indices: np.ndarray, starts: np.ndarray, keywords: np.ndarray
) -> np.ndarray:
    parent = np.arange(len(indptr) - 1, dtype=np.int32)
    for node in range(len(parent)):
        node_keywords = keywords[starts[node] : starts[node + 1]]
        for other in indices[indptr[node] : indptr[node + 1]]:
            if other < node and np.array_equal(node_keywords, keywords[starts[other] : starts[other + 1]]):
                first, second = find_root(parent, node), find_root(parent, other)
                parent[max(first, second)] = min(first, second)
    for node in range(len(parent)):
        parent[node] = parent[parent[node]]
    return parent


@kernel
def _compute_leave_one_out_sizes(
    indptr: np.ndarray, indices: np.ndarray, size: np.ndarray, members: np.ndarray, starts: np.ndarray, groups: int
) -> np.ndarray:
    """Walk a binary tree over the groups, adding the half not entered to a union-find that can be undone.

    Each node is added log(groups) times in all, where rebuilding for every keyword would add it once per keyword.
    """
    parent = np.full(len(members), -1, np.int32)
    # One entry for each node added (its complement) and for each root that was attached to another.
    journal = np.empty(2 * len(members), np.int32)
    depth = 1
    while 1 << depth < groups:
        depth += 1
    length_before, largest_before = np.zeros(depth, np.int64), np.zeros(depth, np.int64)
    length, largest = _add_nodes(
        indptr, indices, members[starts[groups] : starts[groups + 1]], parent, size, journal, 0, 0
    )
    sizes = np.zeros(groups, np.int64)
    for left_out in range(groups):
        top = depth - 1
        if left_out:
            while not (left_out ^ (left_out - 1)) >> top:
                top -= 1
            while length > length_before[top]:
                length -= 1
                node = journal[length]
                if node < 0:
                    parent[~node] = -1
                else:
                    size[parent[node]] -= size[node]
                    parent[node] = node
            largest = largest_before[top]
        for bit in range(top, -1, -1):
            length_before[bit], largest_before[bit] = length, largest
            first = ((left_out >> bit) ^ 1) << bit
            added = members[starts[min(first, groups)] : starts[min(first + (1 << bit), groups)]]
            length, largest = _add_nodes(indptr, indices, added, parent, size, journal, length, largest)
        sizes[left_out] = largest
    return sizes


@kernel(inline="always")
def _add_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    nodes: np.ndarray,
    parent: np.ndarray,
    size: np.ndarray,
    journal: np.ndarray,
    length: int,
    largest: int,
) -> tuple[int, int]:
    for node in nodes:
        parent[node] = root = node
        journal[length] = ~node
        length += 1
        for edge in range(indptr[node], indptr[node + 1]):
            other = parent[indices[edge]]
            if other >= 0 and other != root:
                while parent[other] != other:
                    other = parent[other]
                if other != root:
                    if size[other] > size[root]:
                        root, other = other, root
                    parent[other] = root
                    size[root] += size[other]
                    journal[length] = other
                    length += 1
        largest = max(largest, size[root])
    return length, largest
