"""Clusters authors into topics by the titles of their papers, with spherical k-means."""

import numpy as np
import scipy.sparse as sp

from citescope.graph.ego.features import Corpus

MAX_TOPICS, AUTHORS_PER_TOPIC, ITERATIONS = 50, 200, 10


def cluster_author_topics(corpus: Corpus, pool: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return a topic for each author in `pool`, and -1 for the others."""
    indptr, tokens, weights = corpus.titles
    titles = sp.csr_array((weights, tokens, indptr), (len(indptr) - 1, tokens.max(initial=0) + 1))
    papers = corpus.papers.take(pool)
    incidence = np.ones(len(papers.values), np.float32), papers.values, papers.indptr
    profiles = sp.csr_array(incidence, (len(pool), titles.shape[0])) @ titles
    profiles = sp.diags_array(1 / (np.sqrt(profiles.power(2).sum(axis=1)) + 1e-9)) @ profiles
    count = min(MAX_TOPICS, max(2, len(pool) // AUTHORS_PER_TOPIC))
    labels = rng.integers(count, size=len(pool))
    for _ in range(ITERATIONS):
        members = sp.csr_array((np.ones(len(pool), np.float32), (labels, np.arange(len(pool)))), (count, len(pool)))
        centroids = (members @ profiles).toarray()
        labels = (profiles @ (centroids.T / (np.linalg.norm(centroids, axis=1) + 1e-9))).argmax(axis=1)
    topics = np.full(len(corpus.papers.sizes), -1, np.int32)
    topics[pool] = labels
    return topics
