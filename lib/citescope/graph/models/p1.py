"""Holland and Leinhardt's p1 model of a directed graph, with its three kinds of reciprocation."""

from typing import Literal, NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs
from citescope.common.kernel import kernel
from citescope.graph.models.dyads import compute_expected_degrees
from citescope.graph.models.scaling import Status, solve_by_scaling
from citescope.graph.rows import group_rows

Reciprocation = Literal["zero", "constant", "dyad"]
RECIPROCATIONS: tuple[Reciprocation, ...] = ("zero", "constant", "dyad")
MAX_MATRIX_CLASSES = 2000


class Arcs(NamedTuple):
    """A directed graph without loops or repeated arcs."""

    nodes: int
    tails: np.ndarray  # int32, as are the heads
    heads: np.ndarray
    mutual: np.ndarray  # of each arc: whether its reverse is an arc too

    @classmethod
    def from_endpoints(cls, nodes: int, tails: np.ndarray, heads: np.ndarray) -> "Arcs":
        tails, heads = (np.require(column, np.int32, ["C", "W"]) for column in (tails, heads))
        out_arcs = group_rows(nodes, tails, np.arange(len(tails), dtype=np.int32))
        return cls(nodes, tails, heads, _mask_mutual_arcs(heads, *out_arcs, *group_rows(nodes, heads, tails)))


class P1Fit(NamedTuple):
    """A pair's states (empty, i to j, j to i, mutual) have the weights 1, a_i b_j, a_j b_i and r_i r_j."""

    classes: np.ndarray  # of each node: nodes with equal statistics share their parameters
    a: np.ndarray  # by class, as are b and r
    b: np.ndarray
    r: np.ndarray
    rho: float  # the constant reciprocation; NaN for the other kinds
    status: Status

    def compute_chi_square(self, arcs: Arcs) -> float:
        """Pearson's statistic over all states of all pairs: the sum of 1 / p(observed state) - 1."""
        # On the boundary some weights are so large that adding and subtracting them would lose ties.
        subtract = self.status == "interior" or len(self.a) > MAX_MATRIX_CLASSES
        by_node = np.column_stack([self.a, self.b, self.r])[self.classes]
        adjacent_sum = _sum_adjacent_pairs(by_node, arcs.tails, arcs.heads, arcs.mutual, subtract)
        return adjacent_sum + (self._sum_empty_graph() if subtract else self._sum_empty_pairs(arcs))

    def _sum_empty_graph(self) -> float:
        a, b, r = self.a[self.classes], self.b[self.classes], self.r[self.classes]
        return float(a.sum() * b.sum() - a @ b + (r.sum() ** 2 - r @ r) / 2)

    def _sum_empty_pairs(self, arcs: Arcs) -> float:
        sizes = np.bincount(self.classes)
        empty = np.outer(sizes, sizes) - np.diag(sizes)
        is_first = ~arcs.mutual | (arcs.tails < arcs.heads)
        i, j = self.classes[arcs.tails[is_first]], self.classes[arcs.heads[is_first]]
        np.subtract.at(empty, (np.r_[i, j], np.r_[j, i]), 1)
        return float(self.a @ empty @ self.b + self.r @ empty @ self.r / 2)


def fit_p1(arcs: Arcs, reciprocation: Reciprocation) -> P1Fit:
    """Return the maximum-likelihood fit."""
    ends = arcs.tails, arcs.heads, arcs.tails[arcs.mutual]
    sent, received, mutual = (np.bincount(column, minlength=arcs.nodes) for column in ends)
    statistics = [sent - mutual, received - mutual, mutual] if reciprocation == "dyad" else [sent, received]
    classes = statistics[0]
    for column in statistics[1:]:  # Sorting whole rows would take longer than the fit.
        _, classes, counts = np.unique(pack_pairs(classes, column), return_inverse=True, return_counts=True)
    profiles = np.empty((len(counts), len(statistics)))
    profiles[classes] = np.column_stack(statistics)
    sizes, observed = counts.astype(float), profiles.T.ravel()
    start = np.log(np.maximum(profiles, 1e-3) / np.sqrt(np.maximum(sizes @ profiles, 1))).T.ravel().clip(max=0)
    if reciprocation == "constant":
        observed, start = np.append(observed, mutual.sum()), np.append(start, 0)

    def split_parameters(log_parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        a, b, remainder = np.split(np.exp(log_parameters), [len(sizes), 2 * len(sizes)])
        return a, b, remainder if reciprocation == "dyad" else a * b * np.sqrt(remainder.prod())

    def compute_expected(log_parameters: np.ndarray) -> np.ndarray:
        one_way_out, one_way_in, mutual_term = compute_expected_degrees(sizes, *split_parameters(log_parameters))
        if reciprocation == "dyad":
            return np.concatenate([one_way_out, one_way_in, mutual_term])
        return np.concatenate([one_way_out + mutual_term, one_way_in + mutual_term, [sizes @ mutual_term]])[
            : len(observed)
        ]

    log_parameters, status = solve_by_scaling(
        compute_expected, observed, start, order=3 if reciprocation == "constant" else 2
    )
    rho = log_parameters[-1] if reciprocation == "constant" else np.nan
    return P1Fit(classes, *split_parameters(log_parameters), rho, status)


@kernel
def _mask_mutual_arcs(
    heads: np.ndarray, out_indptr: np.ndarray, out_arcs: np.ndarray, in_indptr: np.ndarray, senders: np.ndarray
) -> np.ndarray:
    mutual, sends_to = np.empty(len(heads), np.bool_), np.full(len(out_indptr) - 1, -1, np.int32)
    for node in range(len(sends_to)):
        for index in range(in_indptr[node], in_indptr[node + 1]):
            sends_to[senders[index]] = node
        for index in range(out_indptr[node], out_indptr[node + 1]):
            mutual[out_arcs[index]] = sends_to[heads[out_arcs[index]]] == node
    return mutual


@kernel
def _sum_adjacent_pairs(
    by_node: np.ndarray, tails: np.ndarray, heads: np.ndarray, mutual: np.ndarray, counted_as_empty: bool
) -> float:
    statistic = 0.0
    for arc in range(len(tails)):
        i, j = tails[arc], heads[arc]
        forward, mutual_term = by_node[i, 0] * by_node[j, 1], by_node[i, 2] * by_node[j, 2]
        total = 1 + forward + by_node[j, 0] * by_node[i, 1] + mutual_term
        term = total / (mutual_term if mutual[arc] else forward) - (total if counted_as_empty else 1)
        statistic += term / 2 if mutual[arc] else term
    return statistic
