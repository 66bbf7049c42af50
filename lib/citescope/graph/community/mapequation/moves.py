"""The search's inner loop: moving single nodes to the module that lowers the cost most."""

import math
from random import Random

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.community.mapequation.levels import Index, Level
from citescope.graph.community.mapequation.modules import MIN_GAIN, compute_module_cost, get_plogp_table, lookup_plogp
from citescope.graph.community.mapequation.prefetch import PREFETCH_MIN_NODES, prefetch, prefetch_neighbors


def shuffle_nodes(nodes: int, random: Random) -> np.ndarray:
    """Return a random permutation that keeps short runs of consecutive nodes together, for memory locality.

    Runs are shuffled inside too: visited in sequence, a path merges into modules of 2, 4 and 8 nodes, a local optimum.
    """
    run_length = min(1 + nodes // 512, 64)
    order = np.empty(nodes, Index)
    _shuffle_runs(np.arange(0, nodes, run_length, dtype=Index), run_length, random.getrandbits(63), order)
    return order


def move_nodes(
    level: Level, labels: np.ndarray, modules: np.ndarray, order: np.ndarray, rounds: int = 50, cut_penalty: float = 0.0
) -> None:
    """Improve `labels` and `modules` in place. Rounds after the first visit only nodes whose choice may have changed.

    `cut_penalty` is added per unit of cut, in bits: above 0 it favours larger modules, below 0 smaller ones.
    """
    _move_nodes(
        *level, labels, modules, get_plogp_table(), order, rounds, cut_penalty, 0.0, 0, *_allocate_scratch(level.nodes)
    )


def anneal_nodes(level: Level, labels: np.ndarray, modules: np.ndarray, random: Random) -> None:
    """Move nodes with decaying noise, so that they can leave a local optimum or cross a plateau."""
    order, seed = shuffle_nodes(level.nodes, random), random.getrandbits(63)
    entry_count = max(len(level.indices), 1)
    start_temperature = (
        random.uniform(1, 6) * int(level.cuts.sum()) / entry_count
    )  # a few bits for an edge of mean weight
    rounds = min(max(50_000 // entry_count, 60), 400)
    _move_nodes(
        *level,
        labels,
        modules,
        get_plogp_table(),
        order,
        rounds,
        0.0,
        start_temperature,
        seed,
        *_allocate_scratch(level.nodes),
    )


def _allocate_scratch(nodes: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((3, nodes + 1), Index), np.zeros((2, nodes), np.int32)


@kernel
def _draw_bits(state: np.uint64) -> tuple[np.uint64, np.int64]:
    """Return the next state of Knuth's MMIX generator, and 32 random bits."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.int64(state >> np.uint64(32))


@kernel
def _shuffle_runs(starts: np.ndarray, run_length: int, seed: int, order: np.ndarray) -> None:
    state = np.uint64(seed)
    filled = 0
    for remaining in range(len(starts), 0, -1):
        state, bits = _draw_bits(state)
        drawn, first = bits * remaining >> 32, filled
        for node in range(starts[drawn], min(starts[drawn] + run_length, len(order))):
            state, bits = _draw_bits(state)
            swap_index = first + (bits * (filled - first + 1) >> 32)
            order[filled] = order[swap_index]
            order[swap_index] = node
            filled += 1
        starts[drawn] = starts[remaining - 1]


@kernel
def _move_nodes(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    cuts: np.ndarray,
    labels: np.ndarray,
    modules: np.ndarray,
    table: np.ndarray,
    order: np.ndarray,
    rounds: int,
    cut_penalty: float,
    start_temperature: float,
    seed: int,
    lists: np.ndarray,
    counts: np.ndarray,
) -> None:
    # Lists are filled without branching: each item is written, and the end advances only if the item belongs.
    active, candidates, unused = lists[0], lists[1], lists[2]
    # links: a node's weight towards each module. slack: how much of it can shift before the node needs another visit.
    links, slack = counts[0], counts[1]
    weighted, is_annealing = len(weights) > 0, start_temperature > 0
    total_cut = unused_count = 0
    for label in range(len(modules) - 1, -1, -1):
        total_cut += modules[label].cut
        unused[unused_count] = label
        unused_count += modules[label].volume == 0
    anchor = -(1 << 40)
    anchor_slope = curve = links_per_bit = 0.0

    state = np.uint64(seed)
    for round_index in range(rounds):
        temperature = start_temperature * (1 - round_index / rounds) ** 5
        active_count = Index(0)
        for node in order:
            active[active_count] = node
            active_count = Index(active_count + (slack[node] <= 0))
        if active_count == 0:
            break
        for position in range(active_count):
            if len(labels) > PREFETCH_MIN_NODES and position + 12 < active_count:
                prefetch_neighbors(indptr, indices, active, position, labels)
                upcoming = active[position + 2]
                for edge in range(indptr[upcoming], indptr[upcoming + 1]):
                    label = labels[indices[edge]]
                    prefetch(links, label)
                    prefetch(slack, indices[edge])
                    prefetch(modules, label)
            node = active[position]
            current, cut, volume = labels[node], cuts[node], volumes[node]
            candidate_count = Index(0)
            links[current] = 1  # Marks the module as listed, so it is not a candidate.
            for edge in range(indptr[node], indptr[node + 1]):
                label = labels[indices[edge]]
                link = links[label]
                candidates[candidate_count] = label
                candidate_count = Index(candidate_count + (link == 0))
                links[label] = link + (weights[edge] if weighted else 1)
            current_link = links[current] - 1
            links[current] = 0
            rest_cut, rest_volume = modules[current].cut - cut + 2 * current_link, modules[current].volume - volume
            rest_cost = compute_module_cost(rest_cut, rest_volume, table)
            if rest_volume > 0:
                candidates[candidate_count] = unused[Index(unused_count - 1)]
                candidate_count = Index(candidate_count + 1)

            # Where a move barely changes the total cut, a second-order Taylor series replaces the logarithm.
            if abs(total_cut - anchor) << 10 > total_cut:
                anchor = total_cut
                anchor_slope = math.log2(max(anchor, 1) * math.e)
                curve = 0.5 / (math.log(2) * max(anchor, 1))
                links_per_bit = 0.5 / anchor_slope
            slope = cut_penalty + anchor_slope + 2 * curve * (total_cut - anchor)
            exact = cut << 7 > total_cut
            index_cost = lookup_plogp(total_cut, table) if exact else 0.0

            best, best_link, runner_up = current, 0, math.inf
            best_change = modules[current].cost - rest_cost - MIN_GAIN
            for position in range(candidate_count):
                label = candidates[position]
                link = links[label]
                links[label] = 0
                module, step = modules[label], 2 * (current_link - link)
                change = compute_module_cost(module.cut + cut - 2 * link, module.volume + volume, table) - module.cost
                if exact:
                    change += lookup_plogp(total_cut + step, table) - index_cost + cut_penalty * step
                else:
                    change += step * (slope + curve * step)
                if is_annealing:
                    state, bits = _draw_bits(state)
                    drawn = Index((bits >> 16) + 1)
                    change += temperature * (table[drawn] / drawn - 16)  # log2 of a uniform number
                runner_up = min(runner_up, max(change, best_change))
                if change < best_change:
                    best, best_link, best_change = label, link, change
            slack[node] = 0 if is_annealing else 1 + int(min((runner_up - best_change) * links_per_bit, cut))
            if best == current:
                continue

            labels[node] = best
            total_cut += 2 * (current_link - best_link)
            module = modules[best]
            unused_count -= module.volume == 0
            module.cut += cut - 2 * best_link
            module.volume += volume
            module.cost = compute_module_cost(module.cut, module.volume, table)
            module = modules[current]
            module.cut, module.volume, module.cost = rest_cut, rest_volume, rest_cost
            unused[Index(unused_count)] = current
            unused_count += rest_volume == 0
            for edge in range(indptr[node], indptr[node + 1]):
                other = indices[edge]
                slack[other] -= (labels[other] != best) * (weights[edge] if weighted else 1)
