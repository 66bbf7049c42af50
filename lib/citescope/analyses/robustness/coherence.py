"""The text coherence of each relation's communities, on the same papers and at equal granularity.

No relation uses the texts, so they are an independent criterion (Waltman, Boyack, Colavizza and van Eck 2020).
"""

from collections.abc import Mapping
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from citescope.analyses.robustness.graphs import CachedGraph
from citescope.analyses.run import Run
from citescope.graph.community.granularity import compute_granularity
from citescope.graph.community.leiden import match_granularity, run_leiden
from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.mapequation.levels import build_level
from citescope.network.stored import Network
from citescope.schemas.robustness import RELATION_ACCURACY

# A relation with a lower coverage of the reference's papers would leave too few papers to compare the others on.
MIN_COVERAGE = 0.2
MAX_TEXTS = 50_000
SEARCH_COUNT = 3


class _Clustering(NamedTuple):
    community_size: float
    labels: list[np.ndarray]  # of the sampled papers, for each search


def compare_relations(
    run: Run, network: Network, graphs: Mapping[str, CachedGraph], communities: np.ndarray
) -> list[dict[str, Any]]:
    """Return the rows of `relation_accuracy`. `communities` labels the papers of the reference network."""
    in_network, compared = network.in_network, []
    rows: dict[str, dict[str, Any]] = {}
    is_shared = in_network.copy()
    for relation, cached in graphs.items():
        mask, graph = cached.load()
        rows[relation] = dict.fromkeys(RELATION_ACCURACY.columns) | {
            "relation": relation,
            "papers": graph.paper_count,
            "placed": graph.paper_count / network.counts["reference_papers"],
            "links": graph.edge_count,
        }
        if graph.edge_count and mask[in_network].mean() >= MIN_COVERAGE:
            compared.append(relation)
            is_shared &= mask
    sample = np.sort(np.random.default_rng(0).permutation(np.flatnonzero(is_shared))[:MAX_TEXTS])
    has_text, vectors = vectorize_texts(_read_texts(network, sample))
    if vectors.shape[0] < 2:
        return list(rows.values())
    target = compute_granularity(communities[is_shared[in_network]])
    clusterings = run.cluster.map(
        partial(_cluster_papers, np.packbits(is_shared), sample[has_text], target),
        [graphs[relation] for relation in compared],
        label="Comparing the relations' text coherence",
        costs=[0.02 + 2e-6 * rows[relation]["links"] for relation in compared],
    )
    for relation, clustering in zip(compared, clusterings, strict=True):
        values = [compute_coherence(vectors, labels) for labels in clustering.labels]
        rows[relation] |= {
            "compared": vectors.shape[0],
            "community_size": clustering.community_size,
            "coherence": np.mean(values),
            "coherence_sd": np.std(values, ddof=1),
            "random_coherence": compute_coherence(vectors, np.zeros(vectors.shape[0], np.int32)),
        }
    return list(rows.values())


def vectorize_texts(texts: list[str]) -> tuple[np.ndarray, sparse.csr_array]:
    """Return the mask of the `texts` that have a term, and their TF-IDF vectors of unit length."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    try:
        vectors = sparse.csr_array(TfidfVectorizer(stop_words="english", sublinear_tf=True).fit_transform(texts))
    except ValueError:  # The vocabulary is empty.
        vectors = sparse.csr_array((len(texts), 1))
    has_text = np.diff(vectors.indptr) > 0
    return has_text, vectors[has_text]


def compute_coherence(vectors: sparse.csr_array, labels: np.ndarray) -> float:
    """Return the mean, over papers that are not alone, of the mean cosine with the others of their community."""
    sizes = np.bincount(labels)
    sums = sparse.csr_array((np.ones(len(labels)), (labels, np.arange(len(labels))))) @ vectors
    pair_totals, has_pair = sums.power(2).sum(axis=1) - sizes, sizes > 1
    if not has_pair.any():
        return np.nan
    return float((pair_totals[has_pair] / (sizes[has_pair] - 1)).sum() / sizes[has_pair].sum())


def _read_texts(network: Network, nodes: np.ndarray) -> list[str]:
    titles = network.read_papers(["title"])["title"].take(nodes).to_pylist()
    abstracts = network.read_details(["abstract"])["abstract"].take(nodes).to_pylist()
    return [f"{title or ''} {abstract or ''}" for title, abstract in zip(titles, abstracts, strict=True)]


def _cluster_papers(shared_bits: np.ndarray, sample: np.ndarray, target: float, cached: CachedGraph) -> _Clustering:
    """Run Leiden on the whole graph, at the resolution that gives the shared papers the granularity `target`."""
    mask, graph = cached.load()
    is_shared = np.unpackbits(shared_bits, count=len(mask)).view(bool)
    is_counted = np.pad(is_shared[mask], (0, graph.nodes - graph.paper_count))
    level = build_level(Graph(graph.indptr, graph.indices, graph.weights))
    resolution = match_granularity(level, is_counted, target)
    searches = [run_leiden(level, resolution, Random(seed)) for seed in range(SEARCH_COUNT)]
    community_size = float(np.mean([compute_granularity(labels[is_counted]) for labels in searches]))
    return _Clustering(community_size, [labels[(np.cumsum(mask) - 1)[sample]] for labels in searches])
