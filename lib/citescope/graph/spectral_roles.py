"""Wang, Di and Fan's spectral scores for community cores and for bridges between communities.

Every function takes the symmetric adjacency matrix of a connected graph, SciPy sparse or dense, weighted or not.
"""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from citescope.common.errors import InputError

MAX_DENSE_NODES = 1500
MAX_NODES = 50_000
MAX_SPARSE_COMMUNITIES = 50
MAX_DELTA_H_NODES = 1000
# An important node is a bridge if its w-score exceeds the minimum by less than this share of (mean - minimum).
BRIDGE_MARGIN = 0.05


class SpectralScores(NamedTuple):
    communities: int
    importance: np.ndarray  # the index I; sums to 1
    w_score: np.ndarray  # sums to 1; low for bridges
    tied: bool  # eigenvalues c and c + 1 are equal, so the scores are not unique

    @property
    def bridge_score(self) -> np.ndarray:
        """The w-score, negated and rescaled: 1 at its minimum of 1/(cn), 0 at its mean of 1/n."""
        count = self.communities
        return 1 - (len(self.w_score) * count * self.w_score - 1) / (count - 1)

    @property
    def roles(self) -> np.ndarray:
        is_important = self.importance * len(self.importance) > 1 + 1e-9
        return np.select(
            [is_important & (self.bridge_score > 1 - BRIDGE_MARGIN), is_important], ["bridge", "core"], "member"
        )

    @property
    def collapsed(self) -> bool:
        """Whether bridges outnumber cores. The w-score is then localised on pendant paths, and minimal elsewhere."""
        return bool(np.count_nonzero(self.roles == "bridge") > np.count_nonzero(self.roles == "core"))


def spectral_scores(adjacency: Any, communities: int | None = None) -> SpectralScores:
    """Compute the index I and the w-score for a number of `communities`, which is estimated if it is None."""
    matrix = _validate_adjacency(adjacency)
    count = estimate_communities(matrix) if communities is None else communities
    _validate_community_count(matrix, count)
    if matrix.shape[0] > MAX_DENSE_NODES and count > MAX_SPARSE_COMMUNITIES:
        raise InputError(
            f"Above {MAX_DENSE_NODES:,} nodes, spectral scores take {MAX_SPARSE_COMMUNITIES} communities at most, "
            f'not {count}. Lower their number, or use the "community" method.'
        )
    top_values, top_vectors = _compute_smallest_eigenpairs(-matrix, count + 1)
    low_values, low_vectors = _compute_smallest_eigenpairs(_build_laplacian(matrix), count + 1, semidefinite=True)
    tied = any(np.isclose(values[-1], values[-2], rtol=1e-8, atol=1e-12) for values in (top_values, low_values))
    if tied:
        warnings.warn(f"Eigenvalues {count} and {count + 1} are equal, so the scores are not unique.", stacklevel=2)
    importance, w_score = (np.square(vectors[:, :count]).mean(axis=1) for vectors in (top_vectors, low_vectors))
    return SpectralScores(count, importance, w_score, tied)


def estimate_communities(adjacency: Any) -> int:
    """Count the negative eigenvalues of the unweighted graph's Bethe Hessian. The result is at least 2."""
    pattern = (_validate_adjacency(adjacency) != 0).astype(float)
    node_count, degrees = pattern.shape[0], pattern.sum(axis=1)
    radius = np.sqrt(max(degrees @ degrees / degrees.sum() - 1, 1))
    # Scaling rows and columns keeps the eigenvalues' signs, and makes the iteration converge much faster.
    scale = sparse.diags_array((degrees + radius**2 - 1) ** -0.5)
    hessian = sparse.eye_array(node_count) - radius * (scale @ pattern @ scale)
    values = _compute_smallest_eigenpairs(
        hessian, node_count if node_count <= MAX_DENSE_NODES else MAX_SPARSE_COMMUNITIES
    )[0]
    return max(2, int(np.sum(values < -1e-9)))


def compute_structure_index(adjacency: Any, communities: int) -> float:
    """Compute the index H: the separation of the Laplacian's first `communities` eigenvalues from the rest."""
    return _compute_index_h(_convert_to_dense(adjacency, communities), communities)


def delta_h(adjacency: Any, communities: int) -> np.ndarray:
    """Compute the change in H when each node is deleted: negative for cores, positive for bridges."""
    dense = _convert_to_dense(adjacency, communities)
    reduced_matrices = (np.delete(np.delete(dense, node, 0), node, 1) for node in range(len(dense)))
    return np.array([_compute_index_h(reduced, communities) for reduced in reduced_matrices]) - _compute_index_h(
        dense, communities
    )


def _compute_index_h(dense: np.ndarray, count: int) -> float:
    strengths = dense.sum(axis=1)
    values = np.linalg.eigvalsh(np.diag(strengths) - dense)
    gaps = np.abs(values[1:count].mean() - values[count:])
    if not len(gaps) or gaps.min() <= 1e-10 * values[-1]:
        return 0.0
    return float(len(dense) / (strengths.mean() * np.sum(1 / gaps)))


def _convert_to_dense(adjacency: Any, count: int) -> np.ndarray:
    matrix = _validate_adjacency(adjacency)
    _validate_community_count(matrix, count)
    if matrix.shape[0] > MAX_DELTA_H_NODES:
        raise InputError(f"H needs the full spectrum, so it takes {MAX_DELTA_H_NODES:,} nodes at most.")
    return matrix.toarray()


def _validate_adjacency(adjacency: Any) -> sparse.csr_array:
    from scipy.sparse.csgraph import connected_components

    matrix = sparse.csr_array(adjacency, dtype=float)
    if not 3 <= matrix.shape[0] <= MAX_NODES:
        raise InputError(
            f'Spectral scores take 3 to {MAX_NODES:,} nodes, not {matrix.shape[0]:,}. Use the "community" method.'
        )
    matrix = matrix - sparse.diags_array(matrix.diagonal())
    if (matrix != matrix.T).nnz or matrix.min() < 0:
        raise InputError("Spectral scores need a symmetric matrix without negative weights. Add its transpose to it.")
    if connected_components(matrix, directed=False)[0] > 1:
        raise InputError("Spectral scores need a connected graph. Take its largest component.")
    return matrix


def _validate_community_count(matrix: sparse.csr_array, count: int) -> None:
    if not 2 <= count < matrix.shape[0]:
        raise InputError(f"The number of communities must be from 2 to {matrix.shape[0] - 1} here, not {count}.")


def _build_laplacian(matrix: sparse.csr_array) -> sparse.csr_array:
    return sparse.diags_array(matrix.sum(axis=1)) - matrix


def _compute_smallest_eigenpairs(
    matrix: sparse.csr_array, count: int, semidefinite: bool = False
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `count` algebraically smallest eigenvalues, in ascending order, and their unit eigenvectors."""
    from scipy.linalg import eigh
    from scipy.sparse.linalg import eigsh, lobpcg

    node_count = matrix.shape[0]
    if node_count <= MAX_DENSE_NODES:
        return eigh(matrix.toarray(), subset_by_index=(0, count - 1))
    rng = np.random.default_rng(0)
    if semidefinite:
        # A Laplacian's smallest eigenvalues are clustered relative to its largest, which stalls Lanczos but not LOBPCG.
        start, diagonal = rng.normal(size=(node_count, count + 4)), matrix.diagonal()
        values, vectors = lobpcg(
            matrix, start, M=sparse.diags_array(1 / diagonal), largest=False, tol=1e-6 * diagonal.mean(), maxiter=3000
        )
    else:
        values, vectors = eigsh(matrix, count, which="SA", v0=rng.normal(size=node_count), tol=1e-10)
    order = np.argsort(values)[:count]
    return values[order], vectors[:, order]
