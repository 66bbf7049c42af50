"""Hypergraph degrees, and the beta model for hypergraphs (Stasi, Sadeghi, Rinaldo, Petrovic and Fienberg, 2014)."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.models.scaling import Status, solve_by_scaling
from citescope.graph.rows import Rows

# The trapezoid rule for the integral in `_compute_expected_degrees`. Step and truncation errors are near 1e-14.
_STEP = 1 / 14
_IMAGINARY_PARTS = np.arange(0, 11, _STEP)


class HypergraphFit(NamedTuple):
    beta: np.ndarray  # of each node; -inf where its degree is 0
    status: Status


def find_distinct_edges(teams: Rows) -> dict[int, np.ndarray]:
    """Return the distinct non-empty rows of `teams`, which must be sorted: per size, a matrix with one set per row."""
    sizes, edges = teams.sizes, {}
    for size in np.unique(sizes[sizes > 0]).tolist():
        members = teams.take(np.flatnonzero(sizes == size)).values
        edges[size] = np.unique(members.view(f"V{4 * size}")).view(np.int32).reshape(-1, size)
    return edges


def fit_hypergraph_beta(degrees: np.ndarray, edges_by_size: Mapping[int, int]) -> HypergraphFit:
    """Each set of one of these sizes is an edge independently, with log-odds the sum of its nodes' parameters.

    One size gives the uniform model, which is also a layer of the layered one; several give the general model.
    """
    values, classes, counts = np.unique(degrees, return_inverse=True, return_counts=True)
    sizes = sorted(edges_by_size)
    if len(sizes) == 1 and counts[values > 0].sum() == sizes[0]:  # The only possible edge is present.
        return HypergraphFit(np.where(degrees > 0, np.inf, -np.inf), "boundary")
    # If all odds were small, the parameters would be proportional to the degrees and sum to `total`.
    total = min((math.factorial(size) * sum(edges_by_size.values())) ** (1 / size) for size in sizes)
    start = np.log(np.maximum(values, 1) * total / degrees.sum())
    present = values > 0

    def compute_expected(logs: np.ndarray) -> np.ndarray:
        class_degrees = np.zeros(len(values))
        class_degrees[present] = _compute_expected_degrees(logs[present], counts[present], sizes)
        return class_degrees

    logs, status = solve_by_scaling(compute_expected, values.astype(float), start, order=sizes[-1])
    return HypergraphFit(logs[classes], status)


def _compute_expected_degrees(beta: np.ndarray, counts: np.ndarray, sizes: list[int]) -> np.ndarray:
    """Sums of x / (1 + x) over all sets that contain a node, x being a set's odds, without listing the sets.

    Sums of x**s factorise into symmetric polynomials. The series x - x**2 + ... would use that, but needs every x
    below 1. Mellin's formula, x / (1 + x) = the integral of x**s / (2i sin(pi s)) along Re s = 1/2, holds for all x.
    Moving the line to 3/2 takes out the term x. The line where x**s sums to less loses fewer digits.
    """

    def compute_power_sums(exponents: np.ndarray) -> np.ndarray:
        return _sum_over_sets(np.exp(np.outer(exponents, beta)), counts, sizes[-1])[:, :, np.array(sizes) - 1]

    low, first_order, high = compute_power_sums(np.array([0.5, 1, 1.5], dtype=complex)).real
    weights = _STEP / np.cosh(np.pi * _IMAGINARY_PARTS) * np.where(_IMAGINARY_PARTS == 0, 0.5, 1)

    def integrate_line(line: float) -> np.ndarray:
        return np.tensordot(weights, compute_power_sums(line + 1j * _IMAGINARY_PARTS).real, 1)

    is_sparse = high < low
    return np.where(is_sparse, first_order - integrate_line(1.5), 0 if is_sparse.all() else integrate_line(0.5)).sum(
        axis=1
    )


@kernel
def _sum_over_sets(x: np.ndarray, counts: np.ndarray, max_size: int) -> np.ndarray:
    """[point, class, k - 1]: the sum, over the k-sets that contain one given node of the class, of the product of x."""
    points, classes = x.shape
    sums = np.empty((points, classes, max_size), np.complex128)
    class_polynomials = np.empty((classes, max_size), np.complex128)
    for point in range(points):
        # Polynomials whose k-th coefficient sums over k-sets: of the classes before each class, then of those after.
        product = np.zeros(max_size, np.complex128)
        product[0] = 1
        for c in range(classes):
            class_polynomials[c, 0] = 1
            for k in range(1, max_size):
                class_polynomials[c, k] = class_polynomials[c, k - 1] * x[point, c] * (max(counts[c] - k, 0) / k)
            _multiply_polynomials(product, class_polynomials[c])
            for k in range(max_size):
                sums[point, c, k] = product[k] * x[point, c]
            _add_node(product, x[point, c])
        product[:] = 0
        product[0] = 1
        for c in range(classes - 1, -1, -1):
            _multiply_polynomials(sums[point, c], product)
            _multiply_polynomials(product, class_polynomials[c])
            _add_node(product, x[point, c])
    return sums


@kernel(inline="always")
def _multiply_polynomials(polynomial: np.ndarray, factor: np.ndarray) -> None:
    """Multiply `polynomial` in place by `factor`, whose constant term is 1."""
    for k in range(len(polynomial) - 1, 0, -1):
        for lower in range(k):
            polynomial[k] += polynomial[lower] * factor[k - lower]


@kernel(inline="always")
def _add_node(polynomial: np.ndarray, x: complex) -> None:
    for k in range(len(polynomial) - 1, 0, -1):
        polynomial[k] += polynomial[k - 1] * x
