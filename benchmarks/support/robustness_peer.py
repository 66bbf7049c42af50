"""The specifications of `citescope robustness`, written with SciPy, infomap, igraph and scikit-learn.

It takes the medoid of a specification's searches in place of their consensus, and draws no report.
"""

import random
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Executor
from itertools import combinations, product
from typing import NamedTuple

import igraph
import infomap
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.cluster import contingency_matrix
from sklearn.preprocessing import normalize

NEIGHBOR_COUNT, MAX_FREQUENCY = 20, 1000


class Graph(NamedTuple):
    papers: np.ndarray  # the first nodes of `matrix`, as rows of the reference matrix
    matrix: sparse.csr_array


class Search(NamedTuple):
    community: np.ndarray
    topic: np.ndarray
    codelength: float
    seconds: float


def build_graph(references: sparse.csr_array, papers: np.ndarray, relation: str, missing_share: float) -> Graph:
    """`references` is the paper-by-work matrix, whose first columns are the papers."""
    rows = references[papers].copy()
    rows.data *= np.random.default_rng(1).random(rows.nnz) >= missing_share
    rows.eliminate_zeros()
    if relation == "direct":
        matrix = rows[:, papers]
    elif relation == "extended":
        works = np.concatenate([papers, np.setdiff1d(np.flatnonzero(rows.sum(axis=0) >= 2), papers)])
        matrix = rows[:, works]
        matrix.resize(len(works), len(works))
    else:
        rows = rows if relation == "coupling" else rows[:, papers].T.tocsr()
        rows = sparse.csr_array(normalize(rows))[:, np.flatnonzero(rows.sum(axis=0) <= MAX_FREQUENCY)]
        matrix = (rows @ rows.T).tocsr()
        matrix.setdiag(0)
        for row in np.split(matrix.data, matrix.indptr[1:-1]):
            row[np.argsort(-row, kind="stable")[NEIGHBOR_COUNT:]] = 0
    matrix = matrix.maximum(matrix.T).tocsr()
    matrix.eliminate_zeros()
    components = connected_components(matrix, directed=False)[1]
    nodes = np.flatnonzero(components == np.bincount(components[: len(papers)]).argmax())
    return Graph(papers[nodes[nodes < len(papers)]], matrix[nodes][:, nodes])


def search_graph(graph: Graph, resolution: float | None, topic_resolution: float, trials: int, seed: int) -> Search:
    """Run Infomap, or Leiden at `resolution` if that is given, and group the communities into topics."""
    start, codelength = time.perf_counter(), np.nan
    if resolution is None:
        edges, network = sparse.triu(graph.matrix).tocoo(), infomap.Network()
        network.add_links(np.column_stack([edges.row, edges.col, edges.data]))
        options = infomap.Options(two_level=True, flow_model="undirected", num_threads=1, num_trials=trials, seed=seed)
        result = infomap.run(network, options=options)
        labels, codelength = np.array([module for _, module in sorted(result.modules().items())]) - 1, result.codelength
    else:
        peer, weights = to_igraph(graph.matrix)
        random.seed(seed)
        clusterings = [peer.community_leiden("modularity", weights, resolution=resolution) for _ in range(trials)]
        labels = np.array(max(clusterings, key=lambda clustering: clustering.quality).membership)
    seconds = time.perf_counter() - start
    members = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels)))))
    contracted = members @ graph.matrix @ members.T
    peer, weights = to_igraph(contracted)
    volumes = contracted.sum(axis=1)
    topics = peer.community_leiden("CPM", weights, topic_resolution / volumes.sum(), node_weights=volumes.tolist())
    labels = labels[: len(graph.papers)]
    return Search(labels, np.array(topics.membership)[labels], codelength, seconds)


def to_igraph(matrix: sparse.csr_array) -> tuple[igraph.Graph, list[float]]:
    edges = sparse.triu(matrix, 1).tocoo()
    return igraph.Graph(matrix.shape[0], np.column_stack([edges.row, edges.col])), edges.data.tolist()


def compute_granularity(labels: np.ndarray) -> float:
    return float(np.exp(np.log(np.bincount(labels)[labels]).mean()))


def match_granularity(graph: Graph, nodes: np.ndarray, target: float) -> tuple[float, np.ndarray]:
    """Return the Leiden resolution that gives `nodes` the granularity `target`, and their labels."""
    (peer, weights), resolution = to_igraph(graph.matrix), 0.1 * len(nodes) / target
    for _ in range(10):
        labels = np.array(peer.community_leiden("modularity", weights, resolution=resolution).membership)[nodes]
        if abs((ratio := compute_granularity(labels) / target) - 1) <= 0.02:
            break
        resolution *= ratio
    return resolution, labels


def compute_distance(first: np.ndarray, second: np.ndarray) -> float:
    first_sizes, second_sizes = np.bincount(first), np.bincount(second)
    keys, counts = np.unique(first * len(second_sizes) + second, return_counts=True)
    rows, columns = np.divmod(keys, len(second_sizes))
    return 1 - (counts**2 / np.maximum(first_sizes[rows], second_sizes[columns])).sum() / len(first)


def compare_searches(reference: list[np.ndarray], variant: list[np.ndarray]) -> tuple[float, np.ndarray]:
    """Return the effect, and the Jaccard overlap of each group of the first reference search with the medoid."""

    def compute_mean(pairs: Iterable[tuple[np.ndarray, ...]]) -> float:
        return float(np.mean([compute_distance(*pair) for pair in pairs]))

    within = np.zeros((len(variant),) * 2)
    for first, second in combinations(range(len(variant)), 2):
        within[first, second] = within[second, first] = compute_distance(variant[first], variant[second])
    noise = compute_mean(combinations(reference, 2)) + within.sum() / len(variant) / (len(variant) - 1)
    counts = contingency_matrix(reference[0], variant[within.sum(axis=0).argmin()])
    overlaps = counts / (counts.sum(axis=0) + counts.sum(axis=1, keepdims=True) - counts)
    return compute_mean(product(reference, variant)) - noise / 2, overlaps.max(axis=1)


def compute_coherence(
    pool: Executor, graphs: list[Graph], texts: list[str], measure_target: Callable[[np.ndarray], float]
) -> list[float]:
    shared = graphs[0].papers
    for graph in graphs[1:]:
        shared = np.intersect1d(shared, graph.papers)
    vectors = TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform([texts[row] for row in shared])
    nodes, values = [np.searchsorted(graph.papers, shared) for graph in graphs], []
    for _, labels in pool.map(match_granularity, graphs, nodes, [measure_target(shared)] * len(graphs)):
        sizes = np.bincount(labels)
        sums = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ sparse.csr_array(vectors)
        totals = sums.power(2).sum(axis=1) - sizes
        values.append((totals[sizes > 1] / (sizes[sizes > 1] - 1)).sum() / sizes[sizes > 1].sum())
    return values
