"""The map equation, in terms of each module's cut and volume.

With f(x) = x log2 x, W the total volume, and Q the sum of the modules' cuts, the codelength in bits is

    (f(Q) + sum over modules [f(cut + volume) - 2 f(cut)] - sum over nodes f(degree)) / W

The search compares the first two terms, which it calls the cost: the rest is the same for every partition.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.community.mapequation.levels import Index, Level, get_group_labels

MODULE = np.dtype([("cut", np.int32), ("volume", np.int32), ("cost", np.float64)], align=True)
TABLE_SIZE = 1 << 17
# A change counts only above rounding error, so that a node does not oscillate between modules of equal cost.
MIN_GAIN = 1e-6


class Solution(NamedTuple):
    """A partition of a level."""

    labels: np.ndarray  # Index
    modules: np.ndarray  # a MODULE record for each label, as many as there are nodes; unused ones have no volume

    @property
    def cost(self) -> float:
        return _compute_total_cost(self.modules)


@cache
def get_plogp_table() -> np.ndarray:
    """Tabulate f(x) for small integers. NumPy's logarithm is avoided: its last digit depends on the processor."""
    table = np.zeros(TABLE_SIZE + 1)
    _fill_table(table)
    return table


def build_solution(level: Level, labels: np.ndarray) -> Solution:
    """Return the solution for `labels`, which must be below the number of nodes."""
    modules = np.zeros(level.nodes, MODULE)
    _fill_modules(*level[:4], labels, modules, get_plogp_table())
    return Solution(labels, modules)


def build_singletons(level: Level) -> Solution:
    """Return the solution with one module per node."""
    modules = np.empty(level.nodes, MODULE)
    _fill_singletons(level.volumes, level.cuts, modules, get_plogp_table())
    return Solution(np.arange(level.nodes, dtype=Index), modules)


def compact_solution(solution: Solution, capacity: int) -> Solution:
    """Return a copy with `capacity` module records, numbered in order of their first node."""
    compact = Solution(np.empty_like(solution.labels), np.zeros(capacity, MODULE))
    _compact_solution(*solution, np.zeros(len(solution.modules), Index), *compact)
    return compact


def coarsen_solution(solution: Solution, groups: np.ndarray, count: int) -> Solution:
    """Return the same solution on the level contracted on `groups`, each of which lies within one module."""
    return compact_solution(Solution(get_group_labels(solution.labels, groups, count), solution.modules), count)


def expand_solution(solution: Solution, groups: np.ndarray) -> Solution:
    """Invert `coarsen_solution`."""
    labels, modules = compact_solution(solution, len(groups))
    return Solution(labels.take(groups), modules)


@kernel
def _compute_total_cost(modules: np.ndarray) -> float:
    total_cut, cost = 0, 0.0
    for module in modules:
        total_cut += module.cut
        cost += plogp(module.cut + module.volume) - 2 * plogp(module.cut)
    return cost + plogp(total_cut)


@kernel
def plogp(x: float) -> float:
    return x * math.log2(x) if x > 0 else 0.0


@kernel(forceinline=True)
def lookup_plogp(x: int, table: np.ndarray) -> float:
    """Return f(x) for x below 2**31 without a function call, which would spill the inner loops' registers.

    Past the table's end, f(x) = 2**k f(x / 2**k) + k x is interpolated, with an error below x / 5,000,000.
    """
    if x < TABLE_SIZE:
        return table[Index(x)]
    shift = 7 if x < TABLE_SIZE << 7 else 14
    below = Index(x >> shift)
    return table[below] * (1 << shift) + (table[below + 1] - table[below]) * (x & (1 << shift) - 1) + shift * x


@kernel(forceinline=True)
def compute_module_cost(cut: int, volume: int, table: np.ndarray) -> float:
    return lookup_plogp(cut + volume, table) - 2 * lookup_plogp(cut, table)


@kernel
def _fill_table(table: np.ndarray) -> None:
    for x in range(len(table)):
        table[x] = plogp(x)


@kernel
def _fill_modules(
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    volumes: np.ndarray,
    labels: np.ndarray,
    modules: np.ndarray,
    table: np.ndarray,
) -> None:
    weighted = len(weights) > 0
    for node, label in enumerate(labels):
        cut = 0
        for edge in range(indptr[node], indptr[node + 1]):
            cut += (labels[indices[edge]] != label) * (weights[edge] if weighted else 1)
        modules[label].cut += cut
        modules[label].volume += volumes[node]
    for module in modules:
        module.cost = compute_module_cost(module.cut, module.volume, table)


@kernel
def _fill_singletons(volumes: np.ndarray, cuts: np.ndarray, modules: np.ndarray, table: np.ndarray) -> None:
    for node, module in enumerate(modules):
        module.cut = cuts[node]
        module.volume = volumes[node]
        module.cost = compute_module_cost(module.cut, module.volume, table)


@kernel
def _compact_solution(
    labels: np.ndarray, modules: np.ndarray, new_index: np.ndarray, new_labels: np.ndarray, new_modules: np.ndarray
) -> None:
    count = 0
    for node, label in enumerate(labels):
        if new_index[label] == 0:
            new_modules[count] = modules[label]
            count += 1
            new_index[label] = count
        new_labels[node] = new_index[label] - 1
