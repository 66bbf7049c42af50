import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.graph.adjacency import undirected
from citescope.graph.community.contraction import contract_groups
from citescope.graph.community.overlap import FATES, compute_overlap
from citescope.graph.community.topics import choose_scale, find_topics
from citescope.graph.layout import compute_layout
from citescope.graph.relations import PaperGraph


def test_planted_fates_are_classified():
    labels = np.repeat(np.arange(6), 10)
    other = np.array([0] * 10 + [1] * 6 + [-1] * 4 + [2] * 5 + [3] * 5 + [4] * 20 + [-1] * 9 + [5])
    assert [FATES[fate] for fate in compute_overlap(labels, other).fates] == [
        "kept",
        "thinned",
        "split",
        "merged",
        "merged",
        "gone",
    ]


@given(st.lists(st.tuples(st.integers(0, 5), st.integers(-1, 5)), min_size=1, max_size=40))
def test_overlaps_agree_with_sets(pairs):
    labels = np.unique([a for a, _ in pairs], return_inverse=True)[1]
    other = np.array([b for _, b in pairs])
    actual = compute_overlap(labels, other)
    for group in range(labels.max() + 1):
        survivors = set(np.flatnonzero((labels == group) & (other >= 0)))
        assert actual.survivors[group] == len(survivors)
        if survivors:
            targets = [set(np.flatnonzero(other == target)) for target in set(other[list(survivors)])]
            best = max(targets, key=lambda target: (len(target & survivors), -len(target)))
            assert actual.jaccard[group] == pytest.approx(len(best & survivors) / len(best | survivors))


def build_nested_graph():
    """Eight topics of six communities of ten nodes."""
    community = np.arange(480) // 10
    topic = community // 6
    probability = np.select([community[:, None] == community, topic[:, None] == topic], [0.5, 0.03], 0.001)
    return undirected(480, *np.nonzero(np.random.default_rng(1).random((480, 480)) < probability)), community, topic


def test_planted_topics_are_recovered():
    graph, community, topic = build_nested_graph()
    communities = contract_groups(graph, community)
    actual = find_topics(communities, choose_scale(communities, 8, seed=1), seed=2)[community]
    assert len(set(zip(actual, topic, strict=True))) == len(set(actual)) == 8


def test_topic_count_stays_near_the_target_around_a_giant_hub():
    """Half of the papers are cited by one review alone; the rest lie in communities of 30, joined at random."""
    generator, nodes = np.random.default_rng(1), np.arange(120_000)
    tails = np.repeat(nodes[60_000:], 3)
    heads = np.where(
        generator.random(len(tails)) < 0.1, generator.permutation(tails), tails // 30 * 30 + tails * 7 % 30
    )
    graph = undirected(120_000, np.append(tails, nodes[:60_001]), np.append(heads, np.zeros(60_001)))
    communities = contract_groups(graph, np.maximum(0, nodes // 30 - 1999))
    assert 15 <= find_topics(communities, choose_scale(communities, 30, seed=1), seed=1).max() + 1 <= 60

    spider = undirected(2000, *np.array([(node, node - 1 if node % 5 else 0) for node in range(2000)]).T)
    legs = contract_groups(spider, np.arange(2000) // 5)
    assert not find_topics(legs, choose_scale(legs, 30, seed=1), seed=1).any()


def test_contraction_agrees_with_networkx():
    graph, community, _ = build_nested_graph()
    oracle = nx.Graph(zip(np.repeat(np.arange(480), graph.degrees).tolist(), graph.indices.tolist(), strict=True))
    actual = contract_groups(graph, community)
    for source, target, weight in list(zip(actual.sources, actual.targets, actual.weights, strict=True))[:50]:
        assert weight == nx.cut_size(oracle, np.flatnonzero(community == source), np.flatnonzero(community == target))


def test_contraction_sums_weights_and_counts_only_papers():
    graph, community, _ = build_nested_graph()
    tails = np.repeat(np.arange(480), graph.degrees)
    weights = (tails + graph.indices + 1) / 100
    actual = contract_groups(PaperGraph(*graph, weights, 465), community)
    expected = np.zeros((48, 48))
    np.add.at(expected, (community[tails], community[graph.indices]), weights)
    assert np.array_equal([actual.sources, actual.targets], np.triu(expected, 1).nonzero())
    assert actual.weights == pytest.approx(expected[actual.sources, actual.targets])
    assert actual.volumes == pytest.approx(expected.sum(axis=1))
    assert actual.sizes.tolist() == [10] * 46 + [5, 0]


def test_topics_do_not_overlap_on_the_map_and_hold_their_communities():
    graph, _, topic = build_nested_graph()
    topic_of, sizes = np.arange(48) % 8, 1000 // np.arange(1, 49)
    topics, communities = compute_layout(contract_groups(graph, topic), sizes, topic_of)
    for a, b in itertools.combinations(range(8), 2):
        assert np.hypot(topics.x[a] - topics.x[b], topics.y[a] - topics.y[b]) >= topics.radius[a] + topics.radius[b]
    distance = np.hypot(communities.x - topics.x[topic_of], communities.y - topics.y[topic_of])
    assert (distance + communities.radius <= topics.radius[topic_of]).all()
    assert min((topics.x - topics.radius).min(), (topics.y - topics.radius).min()) >= -1e-5
