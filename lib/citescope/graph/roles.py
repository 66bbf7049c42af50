"""Cores and bridges of a given partition, in time linear in the edges.

A `weights` argument has one positive number for each entry of `graph.indices`.
"""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import find_run_starts, pack_pairs, unpack_pairs
from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.relations import PaperGraph

# A node is a bridge from this share of the maximum participation: Guimerà and Amaral's threshold for connectors.
BRIDGE_PARTICIPATION = 0.62
_KRYLOV_DIMENSION = 20
_MAX_RESTARTS = 500
_TOLERANCE = 1e-9


class CommunityScores(NamedTuple):
    core_score: np.ndarray  # community size times the squared entry of its leading eigenvector; 1 on average
    bridge_score: np.ndarray  # the participation coefficient
    roles: np.ndarray  # "core", "bridge" or "member"


def community_scores(
    graph: Adjacency,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    nodes: np.ndarray | None = None,
    bridge_participation: float = BRIDGE_PARTICIPATION,
    paper_count: int | None = None,
) -> CommunityScores:
    """Compute the scores and roles of all nodes, or of `nodes`. A node labelled -1 is treated as absent from `graph`.

    Nodes from `paper_count` on, such as the cited works of the extended relation, are part of the graph but have no
    core score: it averages 1 over each community's other nodes.
    """
    if len(labels) != graph.nodes:
        raise ValueError(f"There are {len(labels)} labels for {graph.nodes} nodes.")
    labels = np.asarray(labels, dtype=np.int32)
    weights = np.empty(0) if weights is None else np.asarray(weights, dtype=float)
    nodes = np.arange(graph.nodes) if nodes is None else np.asarray(nodes, dtype=np.int64)
    sizes = np.bincount(labels + 1)[1:]
    is_requested = np.zeros(len(sizes) + 1, dtype=bool)
    is_requested[labels[nodes]] = True
    is_requested[-1] = False
    _, grouped_nodes = unpack_pairs(np.sort(pack_pairs(labels, np.arange(graph.nodes))[is_requested[labels]]))
    offsets = np.append(0, np.cumsum(sizes[is_requested[:-1] & (sizes > 0)]))
    core, is_top = _compute_core_scores(*graph, weights, labels, grouped_nodes, offsets, paper_count or graph.nodes)
    core, is_top = core[nodes], is_top[nodes]
    bridge = _compute_participation(*graph, weights, labels, nodes, len(sizes))
    is_central = core > 1 + 1e-6
    is_connector = (bridge > 0) & (bridge >= bridge_participation * (1 - 1 / (np.count_nonzero(sizes) or 1)))
    # A highly cited paper has a high participation, but the top node of a community is still its core.
    roles = np.select([is_central & is_top, is_connector, is_central], ["core", "bridge", "core"], "member")
    return CommunityScores(core, bridge, roles)


def label_cited_works(graph: PaperGraph, labels: np.ndarray) -> np.ndarray:
    """Extend the papers' `labels` to all nodes: each cited work gets its most frequent label among citing papers.

    Ties go to the lowest label.
    """
    if graph.paper_count == graph.nodes:
        return labels
    offsets = graph.indptr[graph.paper_count :]
    works = np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))
    keys, counts = np.unique(pack_pairs(works, labels[graph.indices[offsets[0] :]]), return_counts=True)
    pair_works, pair_labels = unpack_pairs(keys)
    most_frequent = np.lexsort((-counts, pair_works))[find_run_starts(pair_works)]
    return np.concatenate([labels, pair_labels[most_frequent]])


@kernel
def _compute_participation(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    nodes: np.ndarray,
    community_count: int,
) -> np.ndarray:
    scores, community_strengths = np.zeros(len(nodes)), np.zeros(community_count)
    for index, node in enumerate(nodes):
        strength = squares = 0.0
        for edge in range(indptr[node], indptr[node + 1]):
            if labels[indices[edge]] >= 0:
                community_strengths[labels[indices[edge]]] += weights[edge] if len(weights) else 1.0
        for edge in range(indptr[node], indptr[node + 1]):
            community = labels[indices[edge]]
            if community >= 0:
                strength += community_strengths[community]
                squares += community_strengths[community] ** 2
                community_strengths[community] = 0
        if strength and labels[node] >= 0:
            scores[index] = 1 - squares / strength**2
    return scores


@kernel
def _compute_core_scores(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    grouped_nodes: np.ndarray,
    offsets: np.ndarray,
    paper_count: int,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each node's core score, and whether it is its community's highest.

    `grouped_nodes[offsets[i] : offsets[i + 1]]` are the sorted nodes of the i-th community to score.
    """
    scores, is_top, local_index = (
        np.zeros(len(labels)),
        np.zeros(len(labels), np.bool_),
        np.empty(len(labels), np.int32),
    )
    for group in range(len(offsets) - 1):
        members, capacity = grouped_nodes[offsets[group] : offsets[group + 1]], 0
        for row, node in enumerate(members):
            local_index[node] = row
            capacity += indptr[node + 1] - indptr[node]
        row_offsets, columns, values = (
            np.zeros(len(members) + 1, np.int64),
            np.empty(capacity, np.int32),
            np.empty(capacity),
        )
        entry_count = 0
        for row, node in enumerate(members):
            for edge in range(indptr[node], indptr[node + 1]):
                if labels[indices[edge]] == labels[node]:
                    columns[entry_count], values[entry_count] = (
                        local_index[indices[edge]],
                        weights[edge] if len(weights) else 1.0,
                    )
                    entry_count += 1
            row_offsets[row + 1] = entry_count
        vector, max_score = _compute_leading_eigenvector(row_offsets, columns, values), 0.0
        papers = members[: np.searchsorted(members, paper_count)]
        if len(papers) < len(members):
            _normalize_vector(vector[: len(papers)])
        for row, node in enumerate(papers):
            scores[node] = len(papers) * vector[row] ** 2
            max_score = max(max_score, scores[node])
        for node in papers:
            is_top[node] = scores[node] >= max_score * (1 - 1e-6)
    return scores, is_top


@kernel(fastmath=True)
def _compute_leading_eigenvector(row_offsets: np.ndarray, columns: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Restarted Lanczos from the constant vector. Unlike power iteration, it converges fast on trees and paths."""
    size = len(row_offsets) - 1
    basis, vector = np.empty((_KRYLOV_DIMENSION + 1, size)), np.full(size, size**-0.5)
    for _ in range(_MAX_RESTARTS):
        projected, steps, norm = np.zeros((_KRYLOV_DIMENSION + 1, _KRYLOV_DIMENSION + 1)), 0, 0.0
        for row in range(size):
            basis[0, row] = vector[row]
        while steps < _KRYLOV_DIMENSION:
            current, next_vector, diagonal = basis[steps], basis[steps + 1], 0.0
            for row in range(size):
                total = -norm * basis[steps - 1, row] if steps else 0.0
                for edge in range(row_offsets[row], row_offsets[row + 1]):
                    total += values[edge] * current[columns[edge]]
                next_vector[row] = total
                diagonal += total * current[row]
            for row in range(size):
                next_vector[row] -= diagonal * current[row]
            norm = _normalize_vector(next_vector)
            projected[steps, steps], projected[steps + 1, steps] = diagonal, norm
            projected[steps, steps + 1] = norm
            steps += 1
            if norm <= _TOLERANCE * projected[0, 0]:
                break
        eigenvalues, eigenvectors = np.linalg.eigh(projected[:steps, :steps])
        vector[:] = 0
        for step in range(steps):
            for row in range(size):
                vector[row] += eigenvectors[step, -1] * basis[step, row]
        _normalize_vector(vector)
        if norm * abs(eigenvectors[-1, -1]) <= _TOLERANCE * eigenvalues[-1]:
            break
    return vector


@kernel(fastmath=True)
def _normalize_vector(vector: np.ndarray) -> float:
    """Scale `vector` to unit length in place, and return its previous norm."""
    squares = 0.0
    for value in vector:
        squares += value * value
    if squares:
        for row in range(len(vector)):
            vector[row] *= squares**-0.5
    return squares**0.5
