"""The input graph of a search, with its original weights and self-loops."""

from typing import Any, NamedTuple

import numpy as np

from citescope.common.errors import InputError
from citescope.common.kernel import kernel


class Graph(NamedTuple):
    """A symmetric CSR graph. Without weights it has no loops either."""

    indptr: np.ndarray
    indices: np.ndarray
    weights: np.ndarray | None = None  # positive float64

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    def list_tails(self) -> np.ndarray:
        return np.repeat(np.arange(self.nodes, dtype=np.int32), np.diff(self.indptr))

    def drop_isolated_nodes(self) -> tuple["Graph", np.ndarray]:
        """Return the subgraph of the nodes that have an edge, and their mask."""
        is_linked = self.indptr[1:] > self.indptr[:-1]
        if is_linked.all():
            return self, is_linked
        new_index = np.cumsum(is_linked, dtype=np.int32) - 1
        return Graph(self.indptr[np.append(is_linked, True)], new_index[self.indices], self.weights), is_linked

    def compute_codelength(self, labels: np.ndarray) -> float:
        """Evaluate the map equation for `labels` on the original weights."""
        weights = np.empty(0) if self.weights is None else self.weights
        degrees, node_cuts = _sum_weights(self.indptr, self.indices, weights, labels.astype(np.int32))
        volumes, cuts = np.bincount(labels, degrees), np.bincount(labels, node_cuts)

        def sum_plogp(weights: np.ndarray) -> float:
            flows = weights / degrees.sum()
            return np.sum(flows[flows > 0] * np.log2(flows[flows > 0]))

        return sum_plogp(cuts.sum(keepdims=True)) - 2 * sum_plogp(cuts) + sum_plogp(cuts + volumes) - sum_plogp(degrees)


def convert_matrix(matrix: Any) -> Graph:
    """Return the undirected graph of a SciPy sparse matrix, without modifying the matrix."""
    from scipy import sparse

    if not sparse.issparse(matrix):
        raise InputError(
            f"The adjacency must be a SciPy sparse matrix, not {type(matrix).__name__}. "
            "Convert it with scipy.sparse.csr_array."
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"The adjacency must be square, a row and a column per node, not of shape {matrix.shape}.")
    if matrix.dtype.kind not in "biuf":
        raise InputError(f"Edge weights must be real numbers, not {matrix.dtype}.")
    if matrix.format == "coo" and matrix.dtype.kind != "b":
        matrix = matrix.astype(np.float64)  # Repeated entries are summed, which can overflow a narrow type.
    rows = sparse.csr_array(matrix)
    if not (rows.has_canonical_format and rows.data.min(initial=1) > 0):
        rows = rows.astype(np.float64)
        rows.sum_duplicates()
        rows.eliminate_zeros()
    if not rows.nnz:
        return Graph(rows.indptr, rows.indices)
    min_weight, max_weight = rows.data.min(), rows.data.max()
    if not (min_weight > 0 and np.isfinite(max_weight)):
        raise InputError("Edge weights must be finite and not negative. Remove or rescale the others.")
    if min_weight == max_weight:
        indptr, indices = rows.indptr.astype(np.int64), np.require(rows.indices, np.int32, ["C", "W"])
        if _is_simple(indptr, indices, indptr.copy()):
            return Graph(indptr, indices)
    rows = rows.maximum(rows.T)
    if rows.data.min() == max_weight and not rows.diagonal().any():
        return Graph(rows.indptr, rows.indices)
    weights = rows.data.astype(np.float64, copy=False)
    # The codelength does not depend on the scale, and extreme ones would overflow.
    return Graph(rows.indptr, rows.indices, weights if 1 <= float(max_weight) <= 1e9 else weights / float(max_weight))


@kernel
def _is_simple(indptr: np.ndarray, indices: np.ndarray, unmatched: np.ndarray) -> bool:
    """Test that sorted rows are symmetric and have no self-loops, several times faster than transposing them."""
    for node in range(len(indptr) - 1):
        for edge in range(unmatched[node], indptr[node + 1]):
            other = indices[edge]
            if other <= node or unmatched[other] == indptr[other + 1] or indices[unmatched[other]] != node:
                return False
            unmatched[other] += 1
    return True


@kernel
def _sum_weights(indptr: np.ndarray, indices: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Return two rows: each node's degree, and its weight to other modules. Empty `weights` are all 1."""
    sums = np.empty((2, len(labels)))
    for node, label in enumerate(labels):
        degree = cut = 0.0
        for edge in range(indptr[node], indptr[node + 1]):
            weight = weights[edge] if len(weights) else 1.0
            degree += weight
            cut += weight * (labels[indices[edge]] != label)
        sums[0, node], sums[1, node] = degree, cut
    return sums
