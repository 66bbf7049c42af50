"""LFR benchmark graphs with an exact number of communities, and the toy model's keywords.

NetworKit generates the edges. Degrees, community sizes and memberships are drawn here first, so a rejected draw costs
microseconds, and NetworKit, whose rewiring loop is unbounded, receives only input on which it terminates.
"""

from collections import Counter
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np

from citescope.common.errors import InputError
from citescope.graph.adjacency import Adjacency, undirected

SIZE_ATTEMPTS = 20_000
DEGREE_ATTEMPTS = 50


@dataclass(frozen=True)
class LfrParameters:
    """Exponents are positive: a degree k has a probability proportional to k ** -degree_exponent."""

    size: int
    communities: int
    mixing: float
    mean_degree: float
    max_degree: int
    degree_exponent: float
    min_community: int
    max_community: int
    community_exponent: float


class LfrGraph(NamedTuple):
    adjacency: Adjacency
    labels: np.ndarray  # the planted community of each node

    @property
    def mean_degree(self) -> float:
        return len(self.adjacency.indices) / self.adjacency.nodes

    @property
    def mixing(self) -> float:
        """The share of edges that join two communities."""
        return float(np.mean(np.repeat(self.labels, self.adjacency.degrees) != self.labels[self.adjacency.indices]))


class NodeAttributes(NamedTuple):
    """The per-node input of NetworKit's edge generator."""

    degrees: np.ndarray
    external: np.ndarray  # how many of each node's edges leave its community
    labels: np.ndarray


def generate_lfr(parameters: LfrParameters, seed: int) -> LfrGraph:
    """Generate a graph, deterministically from `seed`. Raise InputError if `parameters` cannot be satisfied."""
    attributes = draw_node_attributes(parameters, seed)
    return LfrGraph(_generate_edges(attributes, seed), attributes.labels)


def assign_keywords(labels: np.ndarray, rho: float, seed: int) -> np.ndarray:
    """Return one keyword per node: its community label, permuted among a random share `rho` of the nodes."""
    rng = np.random.default_rng([seed, 1])
    shuffled_nodes = rng.permutation(len(labels))[: round(rho * len(labels))]
    keywords = labels.copy()
    keywords[shuffled_nodes] = labels[rng.permutation(shuffled_nodes)]
    return keywords


def draw_node_attributes(parameters: LfrParameters, seed: int) -> NodeAttributes:
    """Run the cheap first step of `generate_lfr`, which is the only one that can raise InputError."""
    _check_bounds(parameters)
    rng = np.random.default_rng([seed, 0])
    degree_probabilities = _compute_degree_probabilities(parameters)
    failure_reasons: Counter[str] = Counter()
    for _ in range(DEGREE_ATTEMPTS):
        sizes = _draw_community_sizes(parameters, rng)
        degrees = 1 + rng.choice(parameters.max_degree, parameters.size, p=degree_probabilities)
        # Randomised rounding keeps the expected mixing exact; each node keeps an edge into its own community.
        external = np.minimum((parameters.mixing * degrees + rng.random(parameters.size)).astype(int), degrees - 1)
        labels = _assign_communities(degrees - external, sizes, rng)
        if labels is None:
            failure_reasons[
                "the communities are too small for their members' degrees. "
                "Lower max_degree or mean_degree, or make the communities larger"
            ] += 1
        elif not _can_rewire(external, labels):
            failure_reasons[
                "too few nodes have edges between communities to rewire those at random. "
                "Raise the size, lower max_degree, or change mixing"
            ] += 1
        else:
            return NodeAttributes(degrees, external, labels)
    raise _make_error(parameters, f"in {DEGREE_ATTEMPTS} draws, {failure_reasons.most_common(1)[0][0]}")


def _make_error(parameters: LfrParameters, reason: str) -> InputError:
    return InputError(f"No LFR graph of {parameters.size} nodes meets the [lfr] settings: {reason}.")


def _check_bounds(parameters: LfrParameters) -> None:
    count, low, high = parameters.communities, parameters.min_community, parameters.max_community
    if not (low >= 2 and count * low <= parameters.size <= count * high):
        raise _make_error(
            parameters,
            f"it cannot be split into {count} communities of {low} to {high} nodes, two at least in each. "
            "Change the size, communities, min_community or max_community",
        )
    if not parameters.mean_degree <= parameters.max_degree < parameters.size:
        raise _make_error(
            parameters,
            f"max_degree ({parameters.max_degree}) must be at least mean_degree ({parameters.mean_degree:g}) "
            "and below the size. Change one of them",
        )


def _compute_degree_probabilities(parameters: LfrParameters) -> np.ndarray:
    """Return the probabilities of degrees 1 to `max_degree`: a power law whose lower cutoff gives `mean_degree`."""
    degrees = np.arange(1, parameters.max_degree + 1)
    weights = degrees ** -float(parameters.degree_exponent)
    deviations = weights * (degrees - parameters.mean_degree)
    tail_sums = np.cumsum(deviations[::-1])[::-1]
    if tail_sums[0] > 1e-12:
        raise _make_error(
            parameters,
            f"this power law has a mean degree of {np.average(degrees, weights=weights):.2f} or more. "
            "Raise mean_degree or degree_exponent, or lower max_degree",
        )
    for cutoff in np.flatnonzero(tail_sums < 0)[-1:]:
        weights[:cutoff] = 0
        weights[cutoff] *= max(0, 1 - tail_sums[cutoff] / deviations[cutoff])
    return weights / weights.sum()


def _draw_community_sizes(parameters: LfrParameters, rng: np.random.Generator) -> np.ndarray:
    """Draw power-law sizes until the next exceeds the remaining nodes. Retry unless their count is `communities`."""
    count, largest = parameters.communities, min(parameters.max_community, parameters.size)
    candidate_sizes = np.arange(parameters.min_community, largest + 1)
    cumulative_weights = np.cumsum(candidate_sizes ** -float(parameters.community_exponent))
    for _ in range(SIZE_ATTEMPTS):
        drawn = candidate_sizes[np.searchsorted(cumulative_weights, rng.random(count + 1) * cumulative_weights[-1])]
        sizes, remainder = drawn[:-1], parameters.size - drawn[:-1].sum()
        if 0 <= remainder < drawn[-1]:
            # Distribute the remaining nodes over the free capacity, so that no size exceeds `max_community`.
            return sizes + rng.multivariate_hypergeometric(largest - sizes, remainder)
    expected_count = parameters.size / np.average(candidate_sizes, weights=np.diff(cumulative_weights, prepend=0))
    raise _make_error(
        parameters,
        f"none of {SIZE_ATTEMPTS} draws had exactly {count} communities, since sizes of "
        f"{candidate_sizes[0]} to {largest} give about {expected_count:.0f}. "
        "Change communities, min_community or max_community",
    )


def _assign_communities(internal_degrees: np.ndarray, sizes: np.ndarray, rng: np.random.Generator) -> np.ndarray | None:
    """Assign each node to a random community larger than its internal degree. Return None if that is impossible."""
    capacities = sizes.copy()
    labels = np.empty(len(internal_degrees), np.int32)
    # Nodes are assigned by descending internal degree, so this fails only if no valid assignment exists.
    min_sizes = np.maximum(internal_degrees, sizes.min() - 1)
    for min_size in np.flatnonzero(np.bincount(min_sizes))[::-1]:
        nodes, available = np.flatnonzero(min_sizes == min_size), capacities * (sizes > min_size)
        if len(nodes) > available.sum():
            return None
        counts = rng.multivariate_hypergeometric(available, len(nodes))
        labels[nodes] = rng.permutation(np.repeat(np.arange(len(sizes)), counts))
        capacities -= counts
    return labels


def _can_rewire(external: np.ndarray, labels: np.ndarray) -> bool:
    """Return whether every external edge that falls inside a community has another edge to swap endpoints with.

    NetworKit's search for that edge is unbounded. Only the edges at the two endpoints' neighbours are ineligible, so
    it suffices that there are more edges than those can have. Making a community's degree sum even may change one
    external degree by 1, hence the margin.
    """
    if not external.any():
        return True
    margin = labels.max() + 2
    neighbor_degrees = np.sort(external)[::-1][: external.max() + 2] + 1
    return bool(external.sum() - margin > 2 * neighbor_degrees.sum())


def _generate_edges(attributes: NodeAttributes, seed: int) -> Adjacency:
    import networkit

    node_count = len(attributes.labels)
    thread_count = networkit.getMaxNumberOfThreads()
    networkit.setNumberOfThreads(1)  # Each thread has its own random number generator.
    try:
        networkit.setSeed(seed, False)
        generator = networkit.generators.LFRGenerator(node_count)
        generator.setDegreeSequence(attributes.degrees.tolist())
        generator.setMu((attributes.external / attributes.degrees).tolist())
        partition = networkit.Partition(node_count, attributes.labels.tolist())
        partition.setUpperBound(int(attributes.labels.max()) + 1)
        generator.setPartition(partition)
        graph = generator.generate()
    finally:
        networkit.setNumberOfThreads(thread_count)
    endpoints = np.fromiter(chain.from_iterable(graph.iterEdges()), np.int64, 2 * graph.numberOfEdges())
    return undirected(node_count, endpoints[::2], endpoints[1::2])
