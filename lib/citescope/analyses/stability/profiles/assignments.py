"""Which papers count for which of the reference's topics, in the reference and in a variant."""

from typing import NamedTuple

import numpy as np


class Assignment(NamedTuple):
    """A scope is a topic's number, or the number of topics for the whole field."""

    # By node: its topic, `topic_count` for a selected paper off the map, or `topic_count + 1` for an absent paper.
    topics: np.ndarray
    citations: np.ndarray  # by node, from the papers that are present
    is_comparable: np.ndarray  # by scope: false for a topic that keeps under half of its papers

    @property
    def topic_count(self) -> int:
        return len(self.is_comparable) - 1


def assign_reference(topics: np.ndarray, is_selected: np.ndarray, citations: np.ndarray) -> Assignment:
    """`topics` has the topic of each node, and -1 off the map."""
    topic_count = int(topics.max()) + 1
    codes = np.where(topics >= 0, topics, np.where(is_selected, topic_count, topic_count + 1))
    return Assignment(codes, citations, np.ones(topic_count + 1, bool))


def assign_variant(reference: Assignment, communities: np.ndarray, citing: np.ndarray, cited: np.ndarray) -> Assignment:
    """Put each of a variant's communities into the reference's topic that holds most of its papers.

    `communities` has the variant's community of each node, and -1 for a node that it lacks. Selected papers off the
    reference's map stay present, so that only changes to the map move a rank.
    """
    topic_count = reference.topic_count
    on_map = reference.topics < topic_count
    shared = np.flatnonzero(on_map & (communities >= 0))
    cells = communities[shared].astype(np.int64) * topic_count + reference.topics[shared]
    votes = np.bincount(cells, minlength=(communities.max(initial=0) + 1) * topic_count).reshape(-1, topic_count)
    topics = np.where(on_map, topic_count + 1, reference.topics)
    topics[shared] = votes.argmax(axis=1)[communities[shared]]
    was_removed = on_map & (communities < 0)
    citations = reference.citations - np.bincount(cited[was_removed[citing]], minlength=len(topics))
    kept_counts = np.bincount(reference.topics[on_map], (topics == reference.topics)[on_map])
    is_comparable = 2 * kept_counts >= np.bincount(reference.topics[on_map])
    return Assignment(topics, citations, np.append(is_comparable, True))
