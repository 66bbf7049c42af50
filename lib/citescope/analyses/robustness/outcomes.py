"""Classifies what a specification does to each topic, and grades each topic over all specifications."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from citescope.graph.community.granularity import compute_granularity
from citescope.graph.community.overlap import GONE_ABOVE, MIN_SHARED, compute_overlap
from citescope.graph.relations import PaperGraph
from citescope.schemas.robustness import DEPENDENT_OUTCOMES

# Two partitions have equal granularity if their topics differ in size by at most this factor.
MAX_GRANULARITY_RATIO = 1.2
# The parts of a topic are linked if the weight between them exceeds this multiple of its expectation.
LINKED_FACTOR = 2
MIN_TOPIC_PAPERS = 10
MIN_DESTINATION_SHARE = 0.1


class Recovery(NamedTuple):
    """How one topic of the map appears in a specification's consensus."""

    outcome: str
    coverage: float
    overlap: float
    destinations: list[int]
    destination_shares: list[float]


class Grade(NamedTuple):
    grade: str
    found: int
    judged: int
    depends_on: list[str]


def recover_topics(
    topics: np.ndarray, other: np.ndarray, is_regrouped: np.ndarray, get_affinities: Callable[[], np.ndarray]
) -> list[Recovery]:
    """Match each of the map's `topics` to `other`, which labels the same papers and is -1 for those that it lacks.

    `is_regrouped[topic]` says that the topic's effect exceeds the tolerance; without it, a mismatch may be noise.
    `get_affinities` returns `compute_affinities` for `other`. docs/robustness.md has the rules.
    """
    overlap, is_shared = compute_overlap(topics, other), other >= 0
    shape = (len(overlap.size), other.max(initial=0) + 1)
    counts = sparse.coo_array((np.ones(is_shared.sum()), (topics[is_shared], other[is_shared])), shape).toarray()
    group_sizes, coverages, recoveries = counts.sum(axis=0), 1 - overlap.lost, []
    size_ratio = compute_granularity(other[is_shared]) / compute_granularity(topics[is_shared])
    for topic, (survivor_count, jaccard) in enumerate(zip(overlap.survivors, overlap.jaccard, strict=True)):
        parts = np.flatnonzero(counts[topic] > group_sizes / 2)
        is_separate = counts[topic, parts].sum() > survivor_count / 2
        is_together = overlap.shared_count[topic] > survivor_count / 2
        # A relation that places half of every topic removes none, so the loss must also exceed the whole map's.
        if overlap.lost[topic] > GONE_ABOVE and coverages[topic] < MIN_SHARED * is_shared.mean():
            outcome = "gone"
        elif survivor_count < min(MIN_TOPIC_PAPERS, overlap.size[topic]):
            outcome = "too small"
        elif is_separate and is_together:
            outcome = "found"
        elif is_separate and (size_ratio < 1 / MAX_GRANULARITY_RATIO or get_affinities()[parts][:, parts].sum() > 0):
            intersection = counts[topic, parts].sum()
            outcome, jaccard = "found", intersection / (survivor_count + group_sizes[parts].sum() - intersection)
        elif not is_regrouped[topic] or (is_together and size_ratio > MAX_GRANULARITY_RATIO):
            outcome = "undecided"
        else:
            outcome = "split" if is_separate else "merged" if is_together else "scattered"
        shares = _compute_destination_shares(counts, topic, parts)
        order = np.argsort(-shares, kind="stable")[: np.count_nonzero(shares >= MIN_DESTINATION_SHARE)]
        recoveries.append(Recovery(outcome, coverages[topic], jaccard, order.tolist(), shares[order].tolist()))
    return recoveries


def compute_affinities(graph: PaperGraph, labels: np.ndarray) -> np.ndarray:
    """Return the weight between each two groups of papers, minus `LINKED_FACTOR` times its expectation.

    The expectation is that of rewiring the links between groups at random. The diagonal is 0.
    A node that is not a paper belongs to the groups of its neighbours in equal parts.
    """
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    matrix, count = sparse.csr_array((weights, graph.indices, graph.indptr), (graph.nodes,) * 2), graph.paper_count
    members = sparse.csr_array((np.ones(count), labels, np.arange(count + 1)))
    other_members = sparse.diags_array(1 / graph.degrees[count:]) @ (matrix[count:, :count] @ members)
    members = sparse.vstack([members, other_members], "csr")
    between = (members.T @ (matrix @ members)).toarray()
    np.fill_diagonal(between, 0)
    cuts = between.sum(axis=0)
    affinities = between - LINKED_FACTOR * np.outer(cuts, cuts) / (cuts.sum() or 1)
    np.fill_diagonal(affinities, 0)
    return affinities


def grade_topic(outcomes: Mapping[str, str], parts: Mapping[str, Sequence[str]], is_reproducible: bool) -> Grade:
    """Grade a topic from its outcome in each specification. `parts` names the changes of each combination."""
    judged = [outcome for outcome in outcomes.values() if outcome != "too small"]
    failures = {name: set(parts.get(name, [name])) for name in outcomes if outcomes[name] in DEPENDENT_OUTCOMES}
    depends_on = [name for name, changes in failures.items() if not any(other < changes for other in failures.values())]
    if not is_reproducible:
        grade, depends_on = "not reproducible", []
    elif failures:
        grade = "dependent"
    else:
        grade = "robust" if set(judged) == {"found"} else "undecided"
    return Grade(grade, judged.count("found"), len(judged), depends_on)


def _compute_destination_shares(counts: np.ndarray, topic: int, parts: np.ndarray) -> np.ndarray:
    """Return the share of the papers of `topic` that joins each topic, from the contingency table `counts`.

    The groups in `parts` count as `topic` itself, and any other group as the largest other topic in it.
    """
    others = counts.copy()
    others[topic] = 0
    destinations = others.argmax(axis=0)
    destinations[parts] = topic
    return np.bincount(destinations, counts[topic], len(counts)) / max(1, counts[topic].sum())
