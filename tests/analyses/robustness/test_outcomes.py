import numpy as np
import pytest
from scipy import sparse
from sklearn.metrics.pairwise import cosine_similarity

from citescope.analyses.robustness.coherence import compute_coherence, vectorize_texts
from citescope.analyses.robustness.outcomes import compute_affinities, grade_topic, recover_topics
from citescope.graph.adjacency import undirected
from citescope.graph.relations import PaperGraph

TOPICS = np.arange(1000) // 100
PAPERS = np.arange(1000)


def list_outcomes(other, is_regrouped=True, affinity=-1):
    recoveries = recover_topics(TOPICS, other, np.full(10, is_regrouped), lambda: np.full((50, 50), affinity))
    return [recovery.outcome for recovery in recoveries]


@pytest.mark.parametrize(
    ("first_topic", "expected"),
    [
        (np.zeros(100), "found"),
        (np.where(PAPERS[:100] < 60, -1, 0), "gone"),
        (10 + PAPERS[:100] % 3, "split"),
        (1 + PAPERS[:100] % 9, "scattered"),
        (np.where(PAPERS[:100] < 80, 1, 0), "merged"),
    ],
)
def test_a_change_to_one_topic_is_classified_and_leaves_the_others_found(first_topic, expected):
    other = np.concatenate([first_topic, TOPICS[100:]]).astype(int)
    assert list_outcomes(other) == [expected] + ["found"] * 9


def test_a_low_overlap_without_a_significant_effect_is_undecided():
    assert list_outcomes(np.where(TOPICS == 0, 1 + PAPERS % 9, TOPICS), is_regrouped=False)[0] == "undecided"


def test_a_topic_that_divides_into_linked_parts_is_found():
    assert list_outcomes(np.where(TOPICS == 0, 10 + PAPERS % 3, TOPICS), affinity=1) == ["found"] * 10


@pytest.mark.parametrize("is_extended", [False, True])
def test_affinity_is_the_weight_between_groups_minus_twice_its_expectation(is_extended):
    tails, heads = np.array([0, 2, 4, 6, 0, 1, 4, 5]), np.array([1, 3, 5, 7, 2, 3, 6, 7])
    if is_extended:  # Each edge becomes a work that both of its ends cite.
        tails, heads = np.concatenate([tails, heads]), np.tile(8 + np.arange(8), 2)
    graph = PaperGraph(*undirected(heads.max() + 1, tails, heads), None, 8)
    affinities = compute_affinities(graph, np.arange(8) // 2)
    assert (affinities[0, 1], affinities[0, 2]) == (2 - 2 * 0.5, 0 - 2 * 0.5)


def test_a_uniform_loss_removes_no_topic():
    assert list_outcomes(np.where(PAPERS % 5 < 2, TOPICS, -1)) == ["found"] * 10
    assert list_outcomes(np.where(PAPERS % 20 == 0, TOPICS, -1)) == ["too small"] * 10


def test_another_granularity_makes_no_topic_dependent():
    assert list_outcomes(PAPERS // 25) == ["found"] * 10
    assert list_outcomes(TOPICS // 2) == ["undecided"] * 10


def test_destinations_are_the_topics_that_the_papers_join():
    other = np.concatenate([np.repeat([3, 7, 0, 5], [50, 30, 15, 5]), TOPICS[100:]])
    recovery = recover_topics(TOPICS, other, np.ones(10, bool), None)[0]
    assert (recovery.destinations, recovery.destination_shares) == ([3, 7, 0], [0.5, 0.3, 0.15])


@pytest.mark.parametrize(
    ("outcomes", "is_reproducible", "expected"),
    [
        ({"a": "found", "b": "too small"}, True, ("robust", 1, 1, [])),
        ({"a": "found", "b": "undecided"}, True, ("undecided", 1, 2, [])),
        ({"a": "too small"}, True, ("undecided", 0, 0, [])),
        ({"a": "gone", "b": "found", "a + b": "gone"}, True, ("dependent", 1, 3, ["a"])),
        ({"a": "found", "b": "found", "a + b": "split"}, True, ("dependent", 2, 3, ["a + b"])),
        ({"a": "merged"}, False, ("not reproducible", 0, 1, [])),
    ],
)
def test_grades(outcomes, is_reproducible, expected):
    assert grade_topic(outcomes, {"a + b": ["a", "b"]}, is_reproducible) == expected


def test_coherence_equals_the_mean_of_pairwise_cosines():
    rng = np.random.default_rng(1)
    texts = [" ".join(f"word{index}" for index in rng.integers(30, size=8)) for _ in range(60)]
    has_text, vectors = vectorize_texts(["", "of the", *texts])
    assert has_text.tolist() == [False] * 2 + [True] * 60
    labels = np.append(rng.integers(5, size=59), 9)
    cosines, is_pair = cosine_similarity(vectors), (labels[:, None] == labels) & ~np.eye(60, dtype=bool)
    expected = np.mean([row[others].mean() for row, others in zip(cosines, is_pair, strict=True) if others.any()])
    assert compute_coherence(vectors, labels) == pytest.approx(expected)
    assert np.isnan(compute_coherence(sparse.eye_array(3, format="csr"), np.arange(3)))


@pytest.mark.parametrize("texts", [[], ["", "the"]])
def test_texts_without_terms_give_no_vectors(texts):
    assert vectorize_texts(texts)[1].shape[0] == 0
