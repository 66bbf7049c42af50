"""Refines modules into densely connected parts, which a coarser level moves as single nodes."""

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.community.mapequation.levels import Index, Level, contract_level, renumber_groups
from citescope.graph.community.mapequation.prefetch import PREFETCH_MIN_NODES, prefetch_neighbors


def split_modules(level: Level, labels: np.ndarray, order: np.ndarray) -> tuple[np.ndarray, int]:
    """Return each node's part and the part count. A singleton joins the part that it has most links to."""
    parts = np.arange(level.nodes, dtype=Index)
    links, candidates = np.zeros(level.nodes, np.int32), np.empty(level.nodes + 1, Index)
    _split_modules(*level[:4], labels, order, parts, level.volumes.copy(), links, candidates)
    return parts, renumber_groups(parts)


def label_level_components(level: Level) -> np.ndarray:
    """Label connected components, by contracting neighbours until no edge is left."""
    labels = np.arange(level.nodes, dtype=Index)
    while len(level.indices):
        parts, count = split_modules(level, np.zeros(level.nodes, Index), np.arange(level.nodes, dtype=Index))
        level, labels = contract_level(level, parts, count), parts.take(labels)
    return labels


@kernel
def _split_modules(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    labels: np.ndarray,
    order: np.ndarray,
    parts: np.ndarray,
    part_volumes: np.ndarray,
    links: np.ndarray,
    candidates: np.ndarray,
) -> None:
    weighted = len(weights) > 0
    for position, node in enumerate(order):
        if len(order) > PREFETCH_MIN_NODES and position + 12 < len(order):
            prefetch_neighbors(indptr, indices, order, position, labels)
            prefetch_neighbors(indptr, indices, order, position, parts)
        if part_volumes[node] != volumes[node]:  # No longer a singleton.
            continue
        module, candidate_count = labels[node], Index(0)
        for edge in range(indptr[node], indptr[node + 1]):
            other = indices[edge]
            part, inside = parts[other], labels[other] == module
            link = links[part]
            candidates[candidate_count] = part
            candidate_count = Index(candidate_count + ((link == 0) & inside))
            links[part] = link + inside * (weights[edge] if weighted else 1)
        best, best_score = node, 0
        for position in range(candidate_count):
            part = candidates[position]
            score = (links[part] << 32) - part_volumes[part]  # Ties go to the smaller part.
            links[part] = 0
            if score > best_score:
                best, best_score = part, score
        if best != node:
            parts[node] = best
            part_volumes[best] += volumes[node]
