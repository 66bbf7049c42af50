"""The Leiden algorithm for modularity with a resolution parameter (Traag, Waltman and van Eck 2019).

With W the total volume, it maximises the sum over communities of internal volume / W - resolution * (volume / W)**2.
The refinement step is greedy, which is the limit of the published one as its randomness parameter goes to zero.
"""

import zlib
from random import Random

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.community.granularity import compute_granularity, solve_resolution
from citescope.graph.community.mapequation.fast import FastOptimizer
from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.mapequation.levels import (
    Index,
    Level,
    build_level,
    contract_level,
    get_group_labels,
    renumber_groups,
)
from citescope.graph.community.mapequation.modules import MIN_GAIN, build_solution
from citescope.graph.community.mapequation.moves import shuffle_nodes
from citescope.graph.community.mapequation.prefetch import PREFETCH_MIN_NODES, prefetch_neighbors
from citescope.graph.community.mapequation.trials import Candidate, evaluate_block

ITERATIONS_PER_TRIAL = 2
# The resolution of the graph that this process searched last, by checksum. Its replicates share one calibration.
_last_resolution: dict[tuple[int, ...], float] = {}


class LeidenOptimizer:
    """Keeps the best of independent trials, at the resolution that matches the map equation's granularity.

    The calibration has a fixed seed, so all searches of one graph maximise the same function.
    """

    stops_on_agreement = False

    def __init__(self, graph: Graph, is_paper: np.ndarray) -> None:
        self.graph, self.level = graph, build_level(graph)
        key = tuple(zlib.crc32(array) for array in (*self.level, is_paper))
        if (resolution := _last_resolution.get(key)) is None:
            labels = evaluate_block(FastOptimizer(graph), range(4), 0, {}).labels
            resolution = match_granularity(self.level, is_paper, compute_granularity(labels[is_paper]))
            _last_resolution.clear()
            _last_resolution[key] = resolution
        self.resolution = resolution

    def run_trial(self, trial_index: int, random: Random) -> Candidate:
        return self._to_candidate(run_leiden(self.level, self.resolution, random))

    def merge(self, better: Candidate, worse: Candidate, trials: int, random: Random) -> Candidate:
        return better

    def resume(self, labels: np.ndarray, codelength: float) -> Candidate:
        return self._to_candidate(labels.astype(Index))

    def finish(self, candidate: Candidate) -> tuple[np.ndarray, float]:
        return candidate.labels, self.graph.compute_codelength(candidate.labels)

    def _to_candidate(self, labels: np.ndarray) -> Candidate:
        renumber_groups(labels)  # Equal partitions then sum their codelength in the same order.
        return Candidate(labels, -compute_modularity(self.level, labels, self.resolution))


def compute_modularity(level: Level, labels: np.ndarray, resolution: float) -> float:
    modules = build_solution(level, labels).modules
    volumes = modules["volume"].astype(np.int64)
    total_volume = int(volumes.sum())
    return 1 - int(modules["cut"].sum()) / total_volume - resolution * int(volumes @ volumes) / total_volume**2


def match_granularity(level: Level, is_counted: np.ndarray, target: float) -> float:
    """Return the resolution at which a trial gives the nodes in `is_counted` the granularity `target`."""

    def measure_granularity(resolution: float) -> float:
        return compute_granularity(run_leiden(level, resolution, Random(0))[is_counted])

    return solve_resolution(measure_granularity, target, 0.1 * max(int(is_counted.sum()), 1) / target)


def run_leiden(level: Level, resolution: float, random: Random) -> np.ndarray:
    """Return the labels of one trial from singletons. Every community is connected."""
    labels = np.arange(level.nodes, dtype=Index)
    for _ in range(ITERATIONS_PER_TRIAL):
        labels = _run_iteration(level, labels, resolution / int(level.volumes.sum()), random)
    return labels


def _run_iteration(level: Level, labels: np.ndarray, density: float, random: Random) -> np.ndarray:
    """Move nodes, refine and contract until no level shrinks. `density` is the resolution over the total volume."""
    node_map = np.arange(level.nodes, dtype=Index)
    while True:
        order = shuffle_nodes(level.nodes, random)
        volumes = np.bincount(labels, level.volumes, level.nodes)
        _move_nodes(*level[:4], labels, volumes, order.copy(), density)
        parts = _refine_communities(*level[:4], labels, volumes, order, density)
        part_count = renumber_groups(parts)
        if part_count == level.nodes:
            return node_map
        renumber_groups(labels)
        labels = get_group_labels(labels, parts, part_count)
        level, node_map = contract_level(level, parts, part_count), parts.take(node_map)


@kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    labels: np.ndarray,
    community_volumes: np.ndarray,
    queue: np.ndarray,
    density: float,
) -> None:
    """Move each queued node to its best community. A move enqueues the neighbours outside that community."""
    weighted, node_count = len(weights) > 0, len(labels)
    links, candidates = np.zeros(node_count, np.int32), np.empty(node_count + 1, Index)
    is_queued, next_queue = np.ones(node_count, np.bool_), np.empty(node_count + 1, Index)
    unused, unused_count = np.empty(node_count + 1, Index), 0
    for label in range(node_count):
        unused[unused_count] = label
        unused_count += community_volumes[label] == 0
    queue_length = node_count
    while queue_length:
        next_length = 0
        for position in range(queue_length):
            if node_count > PREFETCH_MIN_NODES and position + 12 < queue_length:
                prefetch_neighbors(indptr, indices, queue, position, labels)
            node = queue[position]
            is_queued[node] = False
            current, candidate_count = labels[node], Index(0)
            for edge in range(indptr[node], indptr[node + 1]):
                label = labels[indices[edge]]
                link = links[label]
                candidates[candidate_count] = label
                candidate_count = Index(candidate_count + (link == 0))
                links[label] = link + (weights[edge] if weighted else 1)
            community_volumes[current] -= volumes[node]
            penalty = density * volumes[node]
            best, best_gain = current, links[current] - penalty * community_volumes[current] + MIN_GAIN
            if best_gain < 0:
                best, best_gain = unused[unused_count - 1], 0.0
            for label in candidates[:candidate_count]:
                gain = links[label] - penalty * community_volumes[label]
                links[label] = 0
                if gain > best_gain:
                    best, best_gain = label, gain
            if best != current:
                labels[node] = best
                unused_count -= community_volumes[best] == 0
                unused[unused_count] = current
                unused_count += community_volumes[current] == 0
                for edge in range(indptr[node], indptr[node + 1]):
                    other = indices[edge]
                    is_new = (labels[other] != best) & ~is_queued[other]
                    next_queue[next_length] = other
                    next_length += is_new
                    is_queued[other] |= is_new
            community_volumes[best] += volumes[node]
        queue_length = next_length
        for position in range(queue_length):
            queue[position] = next_queue[position]


@kernel
def _refine_communities(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    labels: np.ndarray,
    community_volumes: np.ndarray,
    order: np.ndarray,
    density: float,
) -> np.ndarray:
    """Merge each singleton into the best part of its community, if both are well connected to that community."""
    weighted, node_count = len(weights) > 0, len(labels)
    parts, part_volumes = np.empty(node_count, Index), volumes.copy()
    links, candidates = np.zeros(node_count, np.int32), np.empty(node_count + 1, Index)
    part_cuts = np.zeros(node_count, np.int32)  # the weight from a part to the rest of its community
    for node in range(node_count):
        parts[node], cut = node, 0
        for edge in range(indptr[node], indptr[node + 1]):
            cut += (labels[indices[edge]] == labels[node]) * (weights[edge] if weighted else 1)
        part_cuts[node] = cut
    for position, node in enumerate(order):
        if node_count > PREFETCH_MIN_NODES and position + 12 < node_count:
            prefetch_neighbors(indptr, indices, order, position, labels)
            prefetch_neighbors(indptr, indices, order, position, parts)
        community, penalty = labels[node], density * volumes[node]
        total_volume = community_volumes[community]
        if part_volumes[node] != volumes[node] or part_cuts[node] < penalty * (total_volume - volumes[node]):
            continue
        candidate_count = Index(0)
        for edge in range(indptr[node], indptr[node + 1]):
            part, is_inside = parts[indices[edge]], labels[indices[edge]] == community
            link = links[part]
            candidates[candidate_count] = part
            candidate_count = Index(candidate_count + ((link == 0) & is_inside))
            links[part] = link + is_inside * (weights[edge] if weighted else 1)
        best, best_link, best_gain = node, 0, 0.0
        for part in candidates[:candidate_count]:
            link, volume = links[part], part_volumes[part]
            links[part] = 0
            gain = link - penalty * volume
            if gain >= best_gain and part_cuts[part] >= density * volume * (total_volume - volume):
                best, best_link, best_gain = part, link, gain
        if best != node:
            parts[node] = best
            part_volumes[best] += volumes[node]
            part_cuts[best] += part_cuts[node] - 2 * best_link
    return parts
