"""Multilevel passes: finding a partition from singletons, improving one, and recombining two."""

from random import Random

import numpy as np

from citescope.graph.community.mapequation.grafts import graft_modules
from citescope.graph.community.mapequation.levels import (
    Level,
    contract_level,
    get_group_labels,
    intersect_partitions,
    renumber_groups,
)
from citescope.graph.community.mapequation.modules import (
    Solution,
    build_singletons,
    build_solution,
    coarsen_solution,
    compact_solution,
    expand_solution,
)
from citescope.graph.community.mapequation.moves import anneal_nodes, move_nodes, shuffle_nodes
from citescope.graph.community.mapequation.parts import label_level_components, split_modules


def run_thorough_pass(level: Level, random: Random) -> Solution:
    """Search from singletons, starting with modules that are too small, since merging is easier than splitting."""
    return improve_solution(level, build_singletons(level), random, rounds=8, cut_penalty=-1.5, collapse=True)


def run_quick_pass(level: Level, random: Random) -> Solution:
    """Search from singletons with less effort, and with a random bias in module size so that passes differ."""
    return improve_solution(
        level, build_singletons(level), random, rounds=3, cut_penalty=random.uniform(-2.5, 1.5), split=False
    )


def improve_solution(
    level: Level,
    solution: Solution,
    random: Random,
    rounds: int = 50,
    cut_penalty: float = 0.0,
    split: bool = True,
    collapse: bool = False,
) -> Solution:
    """Move nodes, improve the graph of the modules (with `split`, of their parts) likewise, and move nodes again."""
    order = shuffle_nodes(level.nodes, random)
    move_nodes(level, *solution, order, rounds, cut_penalty)
    if split:
        groups, count = split_modules(level, solution.labels, order)
    else:
        groups = solution.labels.copy()
        count = renumber_groups(groups)
    if count < level.nodes or cut_penalty:
        solution = coarsen_solution(solution, groups, count)
        solution = improve_solution(
            contract_level(level, groups, count), solution, random, split=split, collapse=collapse
        )
        solution = expand_solution(solution, groups)
        move_nodes(level, *solution, order)
    elif collapse:
        # Where structure is weak, one module per component can be best although every merge towards it is a loss.
        per_component = build_solution(level, label_level_components(level))
        move_nodes(level, *per_component, order)
        solution = graft_modules(level, solution, per_component)
    return solution


def recombine_partitions(level: Level, better: np.ndarray, worse: np.ndarray, random: Random, deep: bool) -> Solution:
    """Return a solution at least as good as both parents, searched on their common refinement."""
    groups, count = intersect_partitions(better, worse)
    coarse = contract_level(level, groups, count)
    parents = [get_group_labels(labels, groups, count) for labels in (better, worse)]
    solution = graft_modules(coarse, *(build_solution(coarse, labels) for labels in parents))
    solution = graft_modules(coarse, solution, run_quick_pass(coarse, random))
    solution = expand_solution(improve_solution(coarse, solution, random), groups)
    if deep:
        return improve_solution(level, solution, random)
    move_nodes(level, *solution, shuffle_nodes(level.nodes, random))
    return solution


def perturb_solution(level: Level, solution: Solution, random: Random) -> Solution:
    """Anneal a copy of `solution`, and graft back the changes that lower the cost."""
    copy = compact_solution(solution, level.nodes)
    anneal_nodes(level, *copy, random)
    return graft_modules(level, solution, improve_solution(level, copy, random))
