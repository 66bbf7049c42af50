"""The beta model, and its generalisation to counts (Rinaldo, Petrovic and Fienberg, 2013)."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from citescope.graph.models.scaling import Status

TOLERANCE, MAX_ITERATIONS = 1e-10, 200


class BetaFit(NamedTuple):
    """Nodes of equal degree form a class and share one parameter."""

    classes: np.ndarray  # of each node
    probabilities: np.ndarray  # class by class
    class_beta: np.ndarray  # -inf for isolated nodes; NaN for others that the boundary leaves without a finite value
    status: Status

    @property
    def beta(self) -> np.ndarray:
        return self.class_beta[self.classes]

    def compute_chi_square(
        self, tails: np.ndarray, heads: np.ndarray, counts: np.ndarray | int = 1, trials: int = 1
    ) -> float:
        """Return Pearson's statistic over all pairs. `tails` and `heads` list each adjacent pair once."""
        partners = _count_partners(np.bincount(self.classes))
        p = self.probabilities
        is_free = (p > 0) & (p < 1)
        odds = np.divide(p, 1 - p, out=np.zeros_like(p), where=is_free)
        empty_graph_statistic = trials * np.bincount(self.classes) @ (partners * odds).sum(axis=1) / 2
        q = p[self.classes[tails], self.classes[heads]]
        excess = counts * (counts - 2 * trials * q)
        return float(empty_graph_statistic + np.sum(excess[q < 1] / (trials * q * (1 - q))[q < 1]))


def fit_beta(degrees: np.ndarray, trials: int = 1) -> BetaFit:
    """Each pair is joined Binomial(trials, p) times, with logit p the sum of the two nodes' parameters."""
    values, classes, sizes = np.unique(degrees, return_inverse=True, return_counts=True)
    always, never = _find_forced_pairs(values, sizes, trials)
    partners = _count_partners(sizes)
    free = partners * ~(always | never)
    beta, converged = _maximize_likelihood(values / trials - (partners * always).sum(axis=1), sizes, free)
    probabilities = np.where(always | never, always, expit(beta[:, None] + beta))
    # Isolated nodes do not affect the others. With any other forced pair, only the probabilities are defined.
    present = values > 0
    on_boundary = ((always | never) & (partners > 0))[np.ix_(present, present)].any()
    status: Status = "not converged" if not converged else "boundary" if on_boundary else "interior"
    return BetaFit(classes, probabilities, np.where(present, np.nan if on_boundary else beta, -np.inf), status)


def _count_partners(sizes: np.ndarray) -> np.ndarray:
    """Return the number of possible neighbours in class b of a node in class a, at [a, b]."""
    return sizes - np.eye(len(sizes))


def _find_forced_pairs(values: np.ndarray, sizes: np.ndarray, trials: int) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the class pairs that have probability 1, and of those that have probability 0.

    With S the s largest degrees and T the t smallest, sum(S) - sum(T) <= trials * s * (n - 1 - t). On equality, S is
    joined to all but T, and T to none but S. For each s the tightest T contains the degrees below trials * s.
    """
    ascending = np.repeat(values, sizes).astype(np.int64)
    nodes, sums = len(ascending), np.concatenate([[0], np.cumsum(ascending)])
    s = np.arange(nodes + 1)
    strict_counts, inclusive_counts = (
        np.minimum(np.searchsorted(ascending, trials * s + tie), nodes - s) for tie in (0, 1)
    )
    is_tight = sums[-1] - sums[nodes - s] - sums[strict_counts] == trials * s * (nodes - 1 - strict_counts)
    # Nodes of a class are interchangeable, so it suffices to test the pair that is most likely to be forced.
    ends, same = np.cumsum(sizes), np.eye(len(sizes), dtype=int)
    high, low = ends - 1, ends - sizes
    always, never = np.zeros_like(same, dtype=bool), np.zeros_like(same, dtype=bool)
    for top in np.flatnonzero(is_tight):
        always |= (high >= nodes - top)[:, None] & (high - same >= strict_counts[top])
        never |= (low < inclusive_counts[top])[:, None] & (low + same < nodes - top)
    return (always | always.T) & ~(never | never.T), never | never.T


def _maximize_likelihood(target: np.ndarray, sizes: np.ndarray, free: np.ndarray) -> tuple[np.ndarray, bool]:
    """Newton's method. Iterative scaling needs thousands of iterations when a node is adjacent to nearly all others."""
    beta = np.log(np.maximum(target, 1e-3) / np.sqrt(max(sizes @ target, 1))).clip(max=0)
    for _ in range(MAX_ITERATIONS):
        p = expit(beta[:, None] + beta)
        residual = target - (free * p).sum(axis=1)
        if np.all(np.abs(residual) <= TOLERANCE * np.maximum(1, target)):
            return beta, True
        variance = free * p * (1 - p)
        # The boundary can leave a bipartite remainder, whose parameters are not identified: hence the ridge.
        step = np.linalg.solve(variance + np.diag(variance.sum(axis=1) * (1 + 1e-9) + 1e-12), residual)
        beta = beta + step / max(1.0, np.abs(step).max())
    return beta, False
