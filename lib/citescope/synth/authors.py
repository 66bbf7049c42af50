"""Draws each paper's authors from pools, which gives a few prolific lead authors and recurring teams."""

import numpy as np

from citescope.graph.rows import compute_offsets
from citescope.synth.field import Field
from citescope.synth.sampling import deduplicate_pairs, enumerate_elements

_OFF_TOPIC_POOL_SIZE = 500
_GUEST_PROBABILITY = 0.07


class AuthorPools:
    """One pool for each community, and equal-sized pools for the off-topic papers. Authors are numbered from 0."""

    def __init__(self, field: Field, off_topic_count: int) -> None:
        self._field = field
        self._papers_by_topic = np.argsort(field.topic, kind="stable")
        self._topic_offsets = compute_offsets(np.bincount(field.topic))
        community_pool_sizes = np.bincount(field.community) + 4
        self._community_count = len(community_pool_sizes)
        self._sizes = np.concatenate(
            [community_pool_sizes, np.full(off_topic_count // _OFF_TOPIC_POOL_SIZE + 1, _OFF_TOPIC_POOL_SIZE)]
        )
        self._offsets = compute_offsets(self._sizes)
        self.author_count = int(self._offsets[-1])

    def draw_authorships(self, rng: np.random.Generator, field_index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return sorted (paper, author) pairs. `field_index` is each paper's index in the field, or -1 if off topic."""
        off_topic_pool = rng.integers(self._community_count, len(self._sizes), len(field_index))
        pool = np.where(field_index >= 0, self._field.community[field_index], off_topic_pool)
        lead = self._draw_lead_authors(rng, pool)
        paper, position = enumerate_elements(np.ceil(rng.lognormal(0.75, 0.6, len(field_index))).astype(int))
        # Coauthors follow the lead author in the pool, at their byline position plus a geometric offset.
        step = position + (position > 0) * (rng.geometric(0.6, len(paper)) - 1)
        author = self._offsets[pool[paper]] + (lead[paper] + step) % self._sizes[pool[paper]]

        # A guest is a lead author of another community in the same topic.
        is_guest = (position > 0) & (field_index[paper] >= 0) & (rng.random(len(paper)) < _GUEST_PROBABILITY)
        topic = self._field.topic[field_index[paper[is_guest]]]
        peer = self._papers_by_topic[rng.integers(self._topic_offsets[topic], self._topic_offsets[topic + 1])]
        peer_community = self._field.community[peer]
        author[is_guest] = self._offsets[peer_community] + self._draw_lead_authors(rng, peer_community)
        return deduplicate_pairs(paper, author)

    def _draw_lead_authors(self, rng: np.random.Generator, pool: np.ndarray) -> np.ndarray:
        return (self._sizes[pool] * rng.random(len(pool)) ** 2).astype(np.int64)
