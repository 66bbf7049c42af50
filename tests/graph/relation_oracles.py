"""The relations as plain SciPy operations on a paper-by-work matrix whose first columns are the papers."""

import numpy as np
from scipy import sparse


def to_matrix(graph):
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    return sparse.csr_array((weights, graph.indices, graph.indptr), shape=(graph.nodes,) * 2)


def compute_extended(matrix, mask):
    papers, rows = np.flatnonzero(mask), matrix[mask]
    columns = np.concatenate([papers, np.setdiff1d(np.flatnonzero(rows.sum(axis=0) >= 2), papers)])
    arcs = sparse.vstack([rows[:, columns], sparse.csr_array((len(columns) - len(papers), len(columns)))], "csr")
    return arcs.maximum(arcs.T)


def compute_similarity(matrix, relation, mask, neighbor_count, max_frequency):
    rows = matrix[mask] if relation == "coupling" else matrix[mask][:, np.flatnonzero(mask)].T.tocsr()
    lengths = rows.sum(axis=1)
    rows = rows[:, np.flatnonzero(rows.sum(axis=0) <= max_frequency)]
    shared = (rows @ rows.T).tocsr()
    for paper in range(len(lengths)):
        entries = slice(*shared.indptr[paper : paper + 2])
        others = shared.indices[entries]
        squares = shared.data[entries] ** 2 / (lengths[paper] * lengths[others]) * (others != paper)
        squares[np.lexsort((others, -squares))[neighbor_count:]] = 0
        shared.data[entries] = np.sqrt(squares)
    return shared.maximum(shared.T)
