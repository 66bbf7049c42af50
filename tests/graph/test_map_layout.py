import itertools

import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import pdist

from citescope.graph.community.contraction import GroupGraph
from citescope.graph.layout import Discs, compute_layout, compute_paper_positions


def lay_out_topics(sizes, links):
    sizes = np.array(sorted(sizes, reverse=True))
    sources, targets, weights = np.array(links, int).reshape(-1, 3).T
    return compute_layout(GroupGraph(sizes, 4.0 * sizes, sources, targets, weights), sizes, np.arange(len(sizes)))[0]


@settings(max_examples=25)
@given(st.lists(st.integers(1, 50_000), min_size=1, max_size=45))
@example([5])
@example([100_000] + [1] * 60)
@example([7] * 120)
def test_topic_discs_never_overlap(sizes):
    topics = lay_out_topics(sizes, [(0, topic, 1 + topic) for topic in range(1, len(sizes))])
    min_distances = [a + b for a, b in itertools.combinations(topics.radius, 2)]
    assert (pdist(np.column_stack([topics.x, topics.y])) >= min_distances).all()
    assert min((topics.x - topics.radius).min(), (topics.y - topics.radius).min()) >= -1e-5


def test_strongly_linked_topics_are_neighbours():
    pairs = list(itertools.combinations(range(24), 2))
    is_strong = np.array([a % 6 == b % 6 for a, b in pairs])
    links = [(*pair, 100 if strong else 1) for pair, strong in zip(pairs, is_strong, strict=True)]
    topics = lay_out_topics([100] * 24, links)
    distances = pdist(np.column_stack([topics.x, topics.y]))
    assert distances[is_strong].mean() < 0.6 * distances[~is_strong].mean()


def test_papers_lie_inside_their_community_without_touching():
    for size in (1, 2, 3, 10, 500):
        community = Discs(np.array([0.5]), np.array([0.5]), np.array([0.1]))
        dots = compute_paper_positions(community, np.zeros(size, int), np.arange(size))
        assert np.hypot(dots.x - 0.5, dots.y - 0.5).max() <= 0.1
        assert pdist(np.column_stack([dots.x, dots.y])).min(initial=1) >= 1.6 * dots.radius[0]
