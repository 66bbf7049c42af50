"""Copies multi-node changes, such as a module split, from one partition into another."""

import numpy as np

from citescope.common.arrays import pack_pairs
from citescope.common.kernel import kernel
from citescope.graph.community.mapequation.levels import Index, Level, sort_by_group
from citescope.graph.community.mapequation.modules import (
    MIN_GAIN,
    Solution,
    build_solution,
    compute_module_cost,
    get_plogp_table,
    plogp,
)


def graft_modules(level: Level, first: Solution, second: Solution) -> Solution:
    """Return the lower-cost solution, with each module or dissolution of the other that lowers its cost."""
    host, donor = (
        _label_by_heaviest_node(level, solution.labels)
        for solution in sorted([first, second], key=lambda parent: parent.cost)
    )
    solution = build_solution(level, host)
    # First try to form each of the donor's modules; then try to dissolve each of the host's as the donor would.
    for set_labels in (donor, host):
        sets = set_labels.copy()
        differing = sort_by_group(sets, level.nodes)
        differing = differing[(host != donor).take(differing)]
        _try_set_moves(*level, *solution, get_plogp_table(), differing, sets, donor, host.copy())
    return solution


def _label_by_heaviest_node(level: Level, labels: np.ndarray) -> np.ndarray:
    """Label each module with its heaviest node, so that two partitions give similar modules the same label."""
    keys = np.zeros(level.nodes, np.int64)
    np.maximum.at(keys, labels, pack_pairs(level.volumes, np.arange(level.nodes)))
    return keys.astype(Index).take(labels)


@kernel
def _try_set_moves(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    cuts: np.ndarray,
    labels: np.ndarray,
    modules: np.ndarray,
    table: np.ndarray,
    ordered: np.ndarray,
    sets: np.ndarray,
    targets: np.ndarray,
    origins: np.ndarray,
) -> None:
    """Move each set of nodes to their targets, and back to their origins unless that lowered the cost."""
    weighted = len(weights) > 0
    total_cut = start = stop = 0
    for module in modules:
        total_cut += module.cut
    while start < len(ordered):
        while stop < len(ordered) and sets[ordered[stop]] == sets[ordered[start]]:
            stop += 1
        change = -plogp(total_cut)
        for is_undo in range(2):
            for position in range(start, stop):
                node = ordered[position]
                current, target = labels[node], origins[node] if is_undo else targets[node]
                current_link = target_link = 0
                for edge in range(indptr[node], indptr[node + 1]):
                    label, weight = labels[indices[edge]], weights[edge] if weighted else 1
                    current_link += weight * (label == current)
                    target_link += weight * (label == target)
                labels[node] = target
                for label, sign, link in ((current, -1, current_link), (target, 1, target_link)):
                    module = modules[label]
                    module.cut += sign * (cuts[node] - 2 * link)
                    module.volume += sign * volumes[node]
                    change -= module.cost
                    module.cost = compute_module_cost(module.cut, module.volume, table)
                    change += module.cost
                total_cut += 2 * (current_link - target_link)
            if change + plogp(total_cut) < -MIN_GAIN:
                break
        start = stop
