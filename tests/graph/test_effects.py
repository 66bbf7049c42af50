"""The distance, the effect and the consensus, against their definitions and planted partitions."""

import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

from citescope.graph.community.consensus import compute_confidence, find_consensus
from citescope.graph.community.distance import sum_distances
from citescope.graph.community.effects import estimate_effect


def compute_node_distances(first, second, restart=0.1):
    """Gates et al.'s definition: half the L1 distance of personalised PageRank vectors, over 1 - restart."""

    def compute_affinities(labels):
        same = labels[:, None] == labels
        transitions = same / same.sum(axis=1, keepdims=True)
        return restart * np.linalg.inv(np.eye(len(labels)) - (1 - restart) * transitions)

    return np.abs(compute_affinities(first) - compute_affinities(second)).sum(axis=1) / (2 * (1 - restart))


def compute_energy(reference, variant):
    def compute_mean(pairs):
        return np.mean([compute_node_distances(*pair) for pair in pairs], axis=0)

    within = [compute_mean(itertools.combinations(sample, 2)) for sample in (reference, variant)]
    return compute_mean(itertools.product(reference, variant)) - sum(within) / 2


def perturb_labels(generator, labels, count, noise):
    """Return `count` copies of `labels`, in each of which a node takes a random label with probability `noise`."""
    shape = (count, len(labels))
    return np.where(generator.random(shape) < noise, generator.integers(0, labels.max() + 1, shape), labels)


@given(st.lists(st.lists(st.integers(0, 4), min_size=5, max_size=5), min_size=1, max_size=25))
def test_distances_equal_the_pagerank_definition(rows):
    strata, *partitions = np.array(rows).T
    actual = sum_distances(partitions, 3, strata)
    for index, partition in enumerate(partitions):
        for sample, others in enumerate([partitions[:3], partitions[3:]]):
            expected = np.bincount(strata, sum(compute_node_distances(partition, other) for other in others))
            assert actual[index, sample] == pytest.approx(expected, abs=1e-9)


def test_effect_and_standard_error_equal_an_explicit_jackknife():
    generator, topics = np.random.default_rng(1), np.arange(30) // 10
    reference = perturb_labels(generator, np.arange(30) // 5, 6, 0.03)
    variant = perturb_labels(generator, np.arange(30) // 10, 5, 0.3)
    effect, by_node = estimate_effect(reference, variant, topics, 4), compute_energy(reference, variant)
    assert effect.whole.value == pytest.approx(by_node.mean())
    assert effect.by_topic.value == pytest.approx([*by_node.reshape(3, 10).mean(axis=1), np.nan], nan_ok=True)
    assert effect.paper_counts.tolist() == [10, 10, 10, 0]

    def compute_pseudo_value_variance(sample, other):
        estimates = [compute_energy(np.delete(sample, row, axis=0), other).mean() for row in range(len(sample))]
        return (len(sample) - 1) ** 2 * np.var(estimates, ddof=1)

    variances = compute_pseudo_value_variance(reference, variant), compute_pseudo_value_variance(variant, reference)
    assert effect.whole.standard_error == pytest.approx(np.sqrt(variances[0] / 6 + max(variances) * (1 + 4 / 4) / 5))


@pytest.mark.parametrize("sample_sizes", [(8, 2), (24, 6)])
@pytest.mark.parametrize("group_size", [10, 20])
def test_interval_covers_the_true_effect(sample_sizes, group_size):
    generator, nodes = np.random.default_rng(1), np.arange(200)

    def estimate_once(reference_count, variant_count):
        reference = perturb_labels(generator, nodes // 10, reference_count, 0.15)
        variant = perturb_labels(generator, nodes // group_size, variant_count, 0.15)
        return estimate_effect(reference, variant, np.zeros(200, int), 1).whole

    truth = 0 if group_size == 10 else estimate_once(400, 400).value
    estimates = [estimate_once(*sample_sizes) for _ in range(300)]
    lows, highs = np.transpose([estimate.compute_interval(0.025) for estimate in estimates])
    assert np.mean((lows <= truth) & (truth <= highs)) >= 0.93
    assert np.mean([estimate.value for estimate in estimates]) == pytest.approx(truth, abs=0.002)
    # The interval is informative: it excludes the raw distance, and it excludes 0 if there is an effect.
    assert np.mean(highs < [estimate.distance for estimate in estimates]) >= 0.9
    assert truth == 0 or np.mean(lows > 0) >= 0.9
    assert sample_sizes == (8, 2) or np.mean(highs - lows) < 0.1


def test_consensus_recovers_planted_partitions_from_noisy_searches():
    generator, planted = np.random.default_rng(1), np.arange(600) // 20
    communities = perturb_labels(generator, planted, 24, 0.3)
    topics = communities // 5
    communities = np.array([generator.permutation(30)[labels] for labels in communities])
    community, topic = find_consensus(communities, topics)
    assert adjusted_rand_score(planted, communities[0]) < 0.6
    assert adjusted_rand_score(planted, community.labels) == adjusted_rand_score(planted // 5, topic.labels) == 1

    for paper in (0, 333):
        members = community.labels == community.labels[paper]
        groups = communities == communities[:, [paper]]
        expected = np.mean((groups & members).sum(axis=1) / (groups | members).sum(axis=1))
        assert community.confidence[paper] == pytest.approx(expected)
    assert compute_confidence(community.labels, communities).confidence == pytest.approx(community.confidence)


def test_consensus_communities_nest_in_topics_when_the_searches_disagree():
    communities = np.random.default_rng(1).integers(0, 200, (6, 400))
    community, topic = find_consensus(communities, communities % 7)
    assert len(set(zip(community.labels, topic.labels, strict=True))) == community.labels.max() + 1
    assert (np.diff(np.bincount(community.labels)) <= 0).all()
    assert topic.group_confidence.max() < 0.5
