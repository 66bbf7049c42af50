"""The on-topic papers of a synthetic corpus: communities inside topics, and the citations among them."""

from typing import NamedTuple

import numpy as np

from citescope.graph.rows import compute_offsets
from citescope.synth.sampling import create_rng, deduplicate_pairs, draw_zipf

TOPIC_COUNT = 36
# This many on-topic papers give a largest component of about the size of the one in Benatti et al.
PAPER_SIZE = 980_000

MEDIAN_COMMUNITY_SIZE = 8
# The shares of a paper's directly drawn references that come from its community, and from its whole topic.
SAME_COMMUNITY_SHARE, SAME_TOPIC_SHARE = 0.7, 0.21
# The probability that a paper also cites one reference of a paper that it cites, which closes a triangle.
COPY_PROBABILITY = 0.3


class Field(NamedTuple):
    """Papers are numbered from 0 in order of publication, so `cited < citing`."""

    topic: np.ndarray
    community: np.ndarray
    citing: np.ndarray  # int32, sorted
    cited: np.ndarray  # int32

    @property
    def papers(self) -> int:
        return len(self.topic)


def plant_field(paper_count: int, seed: int = 1) -> Field:
    """Generate a citation graph with hubs, triangles, isolated papers and small components."""
    rng = create_rng(seed, "field")
    sizes = _draw_community_sizes(rng, paper_count)
    community = _draw_community_labels(rng, sizes)
    topic = draw_zipf(rng, TOPIC_COUNT, len(sizes), offset=3)[community].astype(np.int32)

    # Small communities are peripheral: fewer of their references point into the field.
    activity = np.minimum(sizes, 400)[community] ** 0.3 * rng.gamma(1.5, 1 / 1.5, paper_count)
    citing = np.repeat(np.arange(paper_count, dtype=np.int32), rng.poisson(1.19 * activity))
    fitness = rng.lognormal(0, 1, paper_count) * np.sqrt(activity + 0.1)
    scope = np.searchsorted([SAME_COMMUNITY_SHARE, SAME_COMMUNITY_SHARE + SAME_TOPIC_SHARE], rng.random(len(citing)))
    cited = np.empty_like(citing)
    # The exponent grows with the scope, so that distant citations concentrate on the papers with the highest fitness.
    for scope_index, (group, exponent) in enumerate([(community, 1.2), (topic, 2.0), (np.zeros_like(topic), 2.8)]):
        in_scope = scope == scope_index
        cited[in_scope] = _draw_cited_papers(rng, group, fitness**exponent, citing[in_scope])
    has_target = cited >= 0
    return Field(topic, community, *_close_triangles(rng, paper_count, citing[has_target], cited[has_target]))


def _draw_community_sizes(rng: np.random.Generator, paper_count: int) -> np.ndarray:
    drawn = np.rint(rng.lognormal(np.log(MEDIAN_COMMUNITY_SIZE), 1.6, paper_count // 2 + 1))
    ends = np.cumsum(np.clip(drawn, 2, max(paper_count // 15, 10)).astype(np.int64))
    return np.diff(ends[ends < paper_count], prepend=0, append=paper_count)


def _draw_community_labels(rng: np.random.Generator, sizes: np.ndarray) -> np.ndarray:
    """Return the papers' communities in publication order. Each has a random start, and larger ones last longer."""
    community = np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)
    lifetime = np.minimum(0.15 * sizes**0.3, 1)
    birth = rng.random(len(sizes)) * (1 - lifetime)
    return community[np.argsort(birth[community] + lifetime[community] * rng.random(len(community)), kind="stable")]


def _draw_cited_papers(
    rng: np.random.Generator, group: np.ndarray, weight: np.ndarray, citing: np.ndarray
) -> np.ndarray:
    """For each of `citing`, draw an earlier paper of its `group` by `weight`. Return -1 where there is none."""
    members = np.argsort(group, kind="stable")
    rank = np.empty_like(members)
    rank[members] = np.arange(len(members))
    cumulative_weight = np.append(0, np.cumsum(weight[members]))
    first_rank, citing_rank = compute_offsets(np.bincount(group))[group[citing]], rank[citing]
    target = rng.uniform(cumulative_weight[first_rank], cumulative_weight[citing_rank])
    drawn = np.clip(np.searchsorted(cumulative_weight, target, side="right") - 1, first_rank, citing_rank - 1)
    return np.where(citing_rank > first_rank, members[drawn], -1)


def _close_triangles(
    rng: np.random.Generator, paper_count: int, citing: np.ndarray, cited: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    reference_counts = np.bincount(citing, minlength=paper_count)
    is_copied = (rng.random(len(citing)) < COPY_PROBABILITY) & (reference_counts[cited] > 0)
    intermediate = cited[is_copied]
    copied = cited[compute_offsets(reference_counts)[intermediate] + rng.integers(reference_counts[intermediate])]
    return deduplicate_pairs(np.concatenate([citing, citing[is_copied]]), np.concatenate([cited, copied]))
