"""The ego network of a name: the graph among its coauthors, without the name itself."""

from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.components import find_root
from citescope.graph.rows import Rows

# A shared coauthor above this degree is weak evidence, and listing its neighbours would take quadratic time.
HUB_DEGREE = 1000


class EgoMeasures(NamedTuple):
    """Arrays with one entry per name."""

    coauthors: np.ndarray
    similarity: np.ndarray  # Tunggawan's average coauthor similarity at distance 1
    circles: np.ndarray  # components among the coauthors
    second_circle: np.ndarray  # the second largest one's share of them
    wide_circles: np.ndarray  # the same two, after also joining coauthors who have any other coauthor in common
    second_wide_circle: np.ndarray


def measure_ego_networks(
    graph: Adjacency, teams: Rows, names: np.ndarray, papers: Rows
) -> tuple[EgoMeasures, np.ndarray]:
    """Measure names that each stand for one author (a, a) or for two merged (a, b); the rest of the graph is unchanged.

    Also return the group roots: for each of a name's `papers`, the index of its first paper in the same wide circle.
    """
    measures, group_roots = _measure_names(*graph, *teams, np.ascontiguousarray(names, np.int32), *papers)
    return EgoMeasures(*measures.T), group_roots


@kernel
def _measure_names(
    indptr: np.ndarray,
    indices: np.ndarray,
    team_indptr: np.ndarray,
    team_members: np.ndarray,
    names: np.ndarray,
    paper_indptr: np.ndarray,
    papers: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    authors = len(indptr) - 1
    measures, group_roots = np.zeros((len(names), 6)), np.empty(len(papers), np.int32)
    member_index = np.full(authors, -1, np.int32)  # of each coauthor in `members`
    reached = np.full(authors, -1, np.int64)  # the last name from which each author was reached in two steps
    reached_via = np.empty(authors, np.int32)  # the index of the coauthor through whom that first happened
    members, parent, scratch = np.empty(authors, np.int32), np.empty(authors, np.int32), np.empty(authors, np.int32)
    for name in range(len(names)):
        a, b = names[name, 0], names[name, 1]
        coauthor_count = 0
        for side in range(1 + (a != b)):
            for edge in range(indptr[names[name, side]], indptr[names[name, side] + 1]):
                other = indices[edge]
                if other != a and other != b and member_index[other] < 0:
                    members[coauthor_count], member_index[other], parent[coauthor_count] = (
                        other,
                        coauthor_count,
                        coauthor_count,
                    )
                    coauthor_count += 1
        links = _join_adjacent_coauthors(indptr, indices, members, coauthor_count, member_index, parent)
        measures[name, 0], measures[name, 1] = coauthor_count, links / coauthor_count**2 if coauthor_count else 1.0
        measures[name, 2], measures[name, 3] = _count_components(parent, coauthor_count, scratch)
        for i in range(coauthor_count if measures[name, 2] > 1 else 0):
            if indptr[members[i] + 1] - indptr[members[i]] <= HUB_DEGREE:
                for edge in range(indptr[members[i]], indptr[members[i] + 1]):
                    other = indices[edge]
                    if reached[other] != name:
                        reached[other], reached_via[other] = name, i
                    elif other != a and other != b and indptr[other + 1] - indptr[other] <= HUB_DEGREE:
                        union_sets(parent, i, reached_via[other])
        measures[name, 4], measures[name, 5] = _count_components(parent, coauthor_count, scratch)
        for i in range(coauthor_count):
            scratch[i] = -1
        for entry in range(paper_indptr[name], paper_indptr[name + 1]):
            group_roots[entry] = entry - paper_indptr[name]
            for team_index in range(team_indptr[papers[entry]], team_indptr[papers[entry] + 1]):
                if member_index[team_members[team_index]] >= 0:
                    circle = find_root(parent, member_index[team_members[team_index]])
                    if scratch[circle] < 0:
                        scratch[circle] = group_roots[entry]
                    group_roots[entry] = scratch[circle]
                    break
        for i in range(coauthor_count):
            member_index[members[i]] = -1
    return measures, group_roots


@kernel(_nrt=False)
def _join_adjacent_coauthors(
    indptr: np.ndarray,
    indices: np.ndarray,
    members: np.ndarray,
    coauthor_count: int,
    member_index: np.ndarray,
    parent: np.ndarray,
) -> int:
    """Union the adjacent coauthors, and return the number of ordered pairs of them."""
    links = 0
    for i in range(coauthor_count):
        start, end = indptr[members[i]], indptr[members[i] + 1]
        if end - start <= 16 * coauthor_count:
            for edge in range(start, end):
                if member_index[indices[edge]] >= 0:
                    links += 1
                    if parent[i] != parent[member_index[indices[edge]]]:
                        union_sets(parent, i, member_index[indices[edge]])
            continue
        for j in range(coauthor_count):  # Binary search is faster in a much longer row.
            low, high = start, end - 1
            while low < high:
                middle = (low + high) >> 1
                low, high = (middle + 1, high) if indices[middle] < members[j] else (low, middle)
            if indices[low] == members[j]:
                links += 1
                union_sets(parent, i, j)
    return links


@kernel(_nrt=False)
def _count_components(parent: np.ndarray, coauthor_count: int, sizes: np.ndarray) -> tuple[int, float]:
    for i in range(coauthor_count):
        sizes[i] = 0
    for i in range(coauthor_count):
        sizes[find_root(parent, i)] += 1
    count = largest = second = 0
    for i in range(coauthor_count):
        count += sizes[i] > 0
        largest, second = max(largest, sizes[i]), max(second, min(largest, sizes[i]))
    return count, second / max(coauthor_count, 1)


@kernel(_nrt=False)
def union_sets(parent: np.ndarray, one: int, other: int) -> None:
    """Merge two sets of a union-find forest under the lower root."""
    one, other = find_root(parent, one), find_root(parent, other)
    parent[max(one, other)] = min(one, other)
