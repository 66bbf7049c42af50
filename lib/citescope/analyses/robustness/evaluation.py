"""Searches each specification on executors, and compares its searches with those of the reference."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from citescope.analyses.robustness.outcomes import MAX_GRANULARITY_RATIO, Recovery, compute_affinities, recover_topics
from citescope.analyses.searches.effort import REFERENCE_SEARCHES_PER_SEED
from citescope.analyses.searches.reference import combine_searches
from citescope.analyses.searches.replicates import GraphHandle, GraphSpec, Search, Searches
from citescope.analyses.stability.measurements import SharedMap
from citescope.config.stability import StabilitySettings
from citescope.graph.community.contraction import contract_groups
from citescope.graph.community.effects import estimate_effect
from citescope.graph.community.granularity import compute_granularity, solve_resolution
from citescope.graph.community.search import search_graph
from citescope.graph.community.topics import Scale, find_topics
from citescope.graph.relations import PaperGraph
from citescope.schemas.robustness import SPECIFICATION_MEMBERSHIPS
from citescope.schemas.stability import LEVELS
from citescope.storage.stages import StageWriter


class Interval(NamedTuple):
    effect: float | None = None
    low: float | None = None
    high: float | None = None


class Plan(NamedTuple):
    """A graph that is ready to search."""

    graph: GraphHandle
    scale: Scale
    paper_count: int
    shared_count: int  # the papers that are also on the reference's map


class Outcome(NamedTuple):
    """The comparison of one specification with the reference."""

    paper_count: int
    coverage: float
    search_count: int
    effects: dict[str, Interval]  # by level
    topic_effects: list[Interval]
    recoveries: list[Recovery]


@dataclass(frozen=True)
class SpecificationEvaluator:
    """Picklable; each method is the work of one task."""

    shared_map: SharedMap
    reference_store: Searches
    reference_searches: Sequence[Search]
    settings: StabilitySettings

    def plan_search(self, item: tuple[GraphSpec, bool]) -> Plan:
        """Identify a graph and choose its topics' scale. The item's flag says that its relation is another.

        The reference's scale is kept, unless another relation or paper count gives topics of another granularity.
        """
        spec, is_other_relation = item
        mask, graph = spec.load()
        in_network, scale = self.shared_map.read()[0], self.reference_searches[0].scale
        shared_count, is_similar_size = int(mask[in_network].sum()), _is_near_one(mask.sum() / in_network.sum())
        if (is_other_relation or not is_similar_size) and shared_count >= self.settings.min_papers:
            scale = self._match_scale(mask, graph, scale)
        return Plan(GraphHandle.describe(spec, graph), scale, graph.paper_count, shared_count)

    def evaluate_specification(
        self, store: Searches, writer: StageWriter, count: int, item: tuple[int, str, Plan, list[Search]]
    ) -> Outcome:
        """Estimate the effects of one of `count` specifications, and write its consensus as one table part."""
        part, name, plan, searches = item
        in_network, map_labels = self.shared_map.read()
        (mask, graph), topics = plan.graph.spec.load(), map_labels["topic"]
        effects, topic_effects = dict.fromkeys(LEVELS, Interval()), [Interval()] * (topics.max() + 1)
        if not searches:
            return self._recover(mask, graph, None, 0, effects, topic_effects)
        in_reference, in_variant = np.flatnonzero(mask[in_network]), np.flatnonzero(in_network[mask])
        reference_searches = self.reference_searches[: REFERENCE_SEARCHES_PER_SEED * len(searches)]
        reference, variant = self.reference_store.read_labels(reference_searches), store.read_labels(searches)
        tail_probability = (1 - self.settings.confidence) / (2 * len(LEVELS) * count)
        for level in LEVELS:
            effect = estimate_effect(
                [labels[in_reference] for labels in reference[level]],
                [labels[in_variant] for labels in variant[level]],
                topics[in_reference],
                len(topic_effects),
            )
            effects[level] = Interval(effect.whole.value, *effect.whole.compute_interval(tail_probability))
            if level == "topic":
                lows, highs = effect.by_topic.compute_interval(tail_probability / len(topic_effects))
                topic_effects = list(map(Interval, effect.by_topic.value, lows, highs))
        consensus = {level: result.labels for level, result in combine_searches(store, searches).items()}
        write_memberships(writer, part, name, mask, consensus)
        return self._recover(mask, graph, consensus["topic"], len(searches), effects, topic_effects)

    def evaluate_terms(self, item: tuple[Plan, list[Search], dict[str, Interval], list[Interval]]) -> Outcome:
        """Match the topics of a variant of the stability study, whose effects are given."""
        plan, searches, effects, topic_effects = item
        topics = combine_searches(self.reference_store, searches)["topic"].labels if searches else None
        return self._recover(*plan.graph.spec.load(), topics, len(searches), effects, topic_effects)

    def _recover(
        self,
        mask: np.ndarray,
        graph: PaperGraph,
        consensus: np.ndarray | None,
        search_count: int,
        effects: dict[str, Interval],
        topic_effects: list[Interval],
    ) -> Outcome:
        in_network, map_labels = self.shared_map.read()
        other = np.full(len(mask), -1, np.int32)
        other[mask] = 0 if consensus is None else consensus
        is_regrouped = np.array([interval.low for interval in topic_effects], float) > self.settings.tolerance
        get_affinities = cache(partial(compute_affinities, graph, other[mask]))
        recoveries = recover_topics(map_labels["topic"], other[in_network], is_regrouped, get_affinities)
        if consensus is None:  # Without searches, only the loss of a topic is known.
            recoveries = [
                Recovery("gone" if recovery.outcome == "gone" else "too small", recovery.coverage, np.nan, [], [])
                for recovery in recoveries
            ]
        return Outcome(int(mask.sum()), mask[in_network].mean(), search_count, effects, topic_effects, recoveries)

    def _match_scale(self, mask: np.ndarray, graph: PaperGraph, scale: Scale) -> Scale:
        """Return a scale whose topics have the granularity of the map's, on the papers that both have."""
        in_network, map_labels = self.shared_map.read()
        labels = search_graph(graph, "fast", 1, 0).labels
        communities, shared_labels = contract_groups(graph, labels), labels[np.flatnonzero(in_network[mask])]

        def measure_granularity(resolution: float) -> float:
            return compute_granularity(find_topics(communities, Scale(resolution, scale.topics), 0)[shared_labels])

        target = compute_granularity(map_labels["topic"][mask[in_network]])
        if _is_near_one(measure_granularity(scale.resolution) / target):
            return scale
        return Scale(solve_resolution(measure_granularity, target, scale.resolution or 1.0), scale.topics)


def write_memberships(
    writer: StageWriter, part: int, name: str, mask: np.ndarray, labels: dict[str, np.ndarray]
) -> None:
    nodes = np.flatnonzero(mask)
    writer.write(SPECIFICATION_MEMBERSHIPS, {"specification": [name] * len(nodes), "node": nodes, **labels}, part)


def _is_near_one(ratio: float) -> bool:
    return 1 / MAX_GRANULARITY_RATIO <= ratio <= MAX_GRANULARITY_RATIO
