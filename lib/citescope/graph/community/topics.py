"""Groups communities into a few dozen topics, by modularity on the graph of communities (Traag et al.'s Leiden)."""

import random
from typing import NamedTuple

import igraph
import numpy as np

from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.graph.community.contraction import GroupGraph

# A topic below this share of the intended mean size is merged into its neighbours.
MIN_TOPIC_SHARE = 0.1
MIN_COMMUNITIES_PER_TOPIC = 4
# A resolution that gives more than this multiple of the intended topic count only reproduces the communities.
MAX_TOPIC_COUNT_FACTOR = 4
# The resolution is accepted when the log ratio of the actual to the intended topic count is below this.
TOPIC_COUNT_TOLERANCE = 0.07


class Scale(NamedTuple):
    """The granularity of topics. It is chosen on the reference and used unchanged for every variant."""

    resolution: float
    topics: int


def choose_scale(communities: GroupGraph, topics: int, seed: int) -> Scale:
    """Return the scale that gives about `topics` topics, or fewer if there are few communities."""
    topics = max(2, min(topics, int(np.count_nonzero(communities.sizes)) // MIN_COMMUNITIES_PER_TOPIC))
    counts: dict[float, int] = {}

    def compute_error(resolution: float) -> float:
        if resolution not in counts:
            counts[resolution] = int(find_topics(communities, Scale(resolution, topics), seed).max()) + 1
        count = counts[resolution]
        return abs(np.log(count / topics)) if count <= MAX_TOPIC_COUNT_FACTOR * topics else np.inf

    resolution = 1.0
    for _ in range(6):
        if compute_error(resolution) < TOPIC_COUNT_TOLERANCE:
            break
        resolution = round(resolution * (topics / counts[resolution]) ** 1.3, 3)
    candidates = list(counts)
    if min(map(compute_error, candidates)) > np.log(2):
        # Around a giant hub a higher resolution can give fewer topics, since small ones are merged into the hub's.
        candidates += [*np.geomspace(10, 0.001, 17).round(3).tolist(), 0.0]
    return Scale(min(candidates, key=compute_error), topics)


def find_topics(communities: GroupGraph, scale: Scale, seed: int) -> np.ndarray:
    """Return each community's topic. Topics are numbered by decreasing paper count."""
    if not len(communities.weights):
        return np.arange(len(communities.sizes), dtype=np.int32)
    # Given an array, igraph first converts every edge to a Python list, which takes longer than Leiden itself.
    graph = igraph.Graph(len(communities.sizes), zip(communities.sources.data, communities.targets.data, strict=True))
    igraph.set_random_number_generator(random.Random(seed))
    try:
        # With degrees as node weights, the constant Potts model is modularity, edges inside communities included.
        clustering = graph.community_leiden(
            "CPM",
            weights=communities.weights.tolist(),
            node_weights=communities.volumes.tolist(),
            resolution=scale.resolution / communities.volumes.sum(),
        )
    finally:
        igraph.set_random_number_generator(random)
    min_size = MIN_TOPIC_SHARE * communities.sizes.sum() / scale.topics
    topics = _merge_small_topics(communities, np.array(clustering.membership), min_size)
    by_size = np.argsort(-np.bincount(topics, communities.sizes), kind="stable")
    return np.argsort(by_size).astype(np.int32)[topics]


def _merge_small_topics(communities: GroupGraph, topics: np.ndarray, min_size: float) -> np.ndarray:
    """Move each community of a topic below `min_size` papers to the large topic that it has most weight to."""
    is_large = np.bincount(topics, communities.sizes) >= min_size
    if is_large.all():
        return topics
    tails = np.concatenate([communities.sources, communities.targets])
    is_outgoing = ~is_large[topics[tails]]
    heads = np.concatenate([communities.targets, communities.sources])[is_outgoing]
    tails, weights = tails[is_outgoing], np.tile(communities.weights, 2)[is_outgoing]
    while (is_candidate := ~is_large[topics[tails]] & is_large[topics[heads]]).any():
        pairs, pair_index = np.unique(pack_pairs(tails[is_candidate], topics[heads[is_candidate]]), return_inverse=True)
        # The last of repeated assignments takes effect, so the heaviest pair is sorted last.
        moved, targets = unpack_pairs(pairs[np.argsort(np.bincount(pair_index, weights[is_candidate]), kind="stable")])
        topics[moved] = targets
    return topics
