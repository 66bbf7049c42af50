"""The degrees that the p1 model expects, without visiting every pair of nodes.

A pair's weights sum to 1 + w, with w = a_i b_j + b_i a_j + r_i r_j. Nearly all pairs have a small w, and for those
1 / (1 + w) is a short polynomial, whose sum over j needs only moments of (b, a, r). The other pairs are likely to be
joined, so there are about as many of them as there are arcs, and they are summed one by one.
"""

import functools
import itertools
import math

import numpy as np

from citescope.common.kernel import kernel

# For w up to MAX_SERIES_WEIGHT, the polynomial's relative error is below 2e-11.
MAX_SERIES_WEIGHT, SERIES_DEGREE = 0.1, 6
# With fewer classes, direct summation is faster.
MIN_SERIES_CLASSES = 500


def compute_expected_degrees(sizes: np.ndarray, a: np.ndarray, b: np.ndarray, r: np.ndarray) -> np.ndarray:
    """Return three rows by class: the expected one-way out-degree, one-way in-degree and mutual degree."""
    norms = np.sqrt(a * a + b * b + r * r)  # A pair's w is at most the product of its norms.
    order = np.argsort(norms)
    max_weight = MAX_SERIES_WEIGHT if len(sizes) >= MIN_SERIES_CLASSES else 0.0
    degrees = np.empty((3, len(sizes)))
    degrees[:, order] = _sum_over_classes(
        sizes[order], a[order], b[order], r[order], norms[order], max_weight, *_build_polynomial()
    )
    return degrees


@functools.cache
def _build_polynomial() -> tuple[np.ndarray, np.ndarray]:
    """Approximate 1 / (1 + x + y + z). Return the exponents of x, y and z and the coefficient of each term."""
    series = np.polynomial.Chebyshev.interpolate(lambda w: 1 / (1 + w), SERIES_DEGREE, [0, MAX_SERIES_WEIGHT])
    by_degree = series.convert(kind=np.polynomial.Polynomial).coef
    powers = [
        exponents
        for exponents in itertools.product(range(SERIES_DEGREE + 1), repeat=3)
        if sum(exponents) <= SERIES_DEGREE
    ]
    multinomials = [math.comb(x + y + z, x) * math.comb(y + z, y) for x, y, z in powers]
    return np.array(powers, np.uint8), by_degree[np.sum(powers, axis=1)] * np.array(multinomials)


@kernel(fastmath={"reassoc", "contract"})
def _sum_over_classes(
    sizes: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    r: np.ndarray,
    norms: np.ndarray,
    max_weight: float,
    powers: np.ndarray,
    coefficients: np.ndarray,
) -> np.ndarray:
    """The classes are sorted by norm. For class i, the first `series_count` are summed through the polynomial."""
    degrees, moments = np.empty((3, len(sizes))), np.zeros((3, len(powers)))
    terms, power_table = np.empty(len(powers)), np.ones((3, SERIES_DEGREE + 1))
    series_count = 0
    for i in range(len(sizes) - 1, -1, -1):
        while series_count < len(sizes) and norms[i] * norms[series_count] < max_weight:
            _evaluate_monomials(b[series_count], a[series_count], r[series_count], powers, power_table, terms)
            for term in range(len(terms)):
                weight = sizes[series_count] * coefficients[term] * terms[term]
                moments[0, term] += weight * b[series_count]
                moments[1, term] += weight * a[series_count]
                moments[2, term] += weight * r[series_count]
            series_count += 1
        sent = received = mutual = 0.0
        if series_count:
            _evaluate_monomials(a[i], b[i], r[i], powers, power_table, terms)
            for term in range(len(terms)):
                sent += moments[0, term] * terms[term]
                received += moments[1, term] * terms[term]
                mutual += moments[2, term] * terms[term]
        if i < series_count:  # Remove the node's pair with itself.
            share = 1 / (1 + 2 * a[i] * b[i] + r[i] * r[i])
            sent, received, mutual = sent - share * b[i], received - share * a[i], mutual - share * r[i]
        for j in range(np.uint64(series_count), np.uint64(len(sizes))):  # Unsigned indices let this loop vectorise.
            share = (sizes[j] - (j == np.uint64(i))) / (1 + a[i] * b[j] + a[j] * b[i] + r[i] * r[j])
            sent += share * b[j]
            received += share * a[j]
            mutual += share * r[j]
        degrees[0, i], degrees[1, i], degrees[2, i] = a[i] * sent, b[i] * received, r[i] * mutual
    return degrees


@kernel(_nrt=False)
def _evaluate_monomials(
    x: float, y: float, z: float, powers: np.ndarray, power_table: np.ndarray, terms: np.ndarray
) -> None:
    for power in range(SERIES_DEGREE):
        power_table[0, power + 1] = power_table[0, power] * x
        power_table[1, power + 1] = power_table[1, power] * y
        power_table[2, power + 1] = power_table[2, power] * z
    for term in range(len(terms)):
        terms[term] = (
            power_table[0, powers[term, 0]] * power_table[1, powers[term, 1]] * power_table[2, powers[term, 2]]
        )
