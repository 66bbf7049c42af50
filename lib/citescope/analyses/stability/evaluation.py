"""Runs the searches that the verdicts need, in rounds, and builds the `verdicts` and `topic_effects` tables."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from citescope.analyses.searches.reference import ReferenceMap
from citescope.analyses.searches.replicates import Search
from citescope.analyses.stability.measurements import LevelMeasurement, Measurer, Request
from citescope.analyses.stability.plan import Variant
from citescope.analyses.stability.verdicts import DecisionRules, EffectVerdict, RegroupVerdict
from citescope.common.formatting import format_count
from citescope.config.stability import StabilitySettings
from citescope.graph.community.effects import MIN_VARIANT_SEARCHES
from citescope.graph.community.overlap import GONE_ABOVE
from citescope.schemas.stability import LEVELS, NOT_JUDGED
from citescope.spark.cluster import Cluster

MAX_LOST_LABELS = 5
Row = dict[str, Any]


class Verdict(NamedTuple):
    """Both verdicts on one variant at one level."""

    variant: Variant
    level: str
    measurement: LevelMeasurement
    search_count: int
    loss: str
    regrouping: RegroupVerdict


class StabilityEvaluator:
    """Judges the variants that have a `kind`, against the random removals among `variants`."""

    def __init__(
        self, measurer: Measurer, reference: ReferenceMap, variants: Sequence[Variant], settings: StabilitySettings
    ) -> None:
        self._measurer, self._reference, self._settings = measurer, reference, settings
        self._paper_count = len(reference.levels["topic"].labels)
        self._candidates = {variant.name: variant for variant in variants if variant.kind}
        is_scorable = {variant.name: variant.shape.shared >= settings.min_papers for variant in variants}
        self._tested = [
            name for name, variant in self._candidates.items() if is_scorable[name] and self._differs(variant)
        ]
        self._controls = [
            variant
            for variant in variants
            if self._tested and variant.spec.random_size >= settings.min_papers and is_scorable[variant.name]
        ]
        self.searches = set(reference.searches)
        self.computed_count = 0

    def evaluate(self, cluster: Cluster, other_searches: Sequence[Search] = ()) -> list[Verdict]:
        """Return the verdicts. `other_searches` are run together with those of the first round."""
        rounds = self._reference.counts.list_rounds()
        requests = {name: self._request(name, rounds[0] * (name in self._tested)) for name in self._candidates}
        for control in self._controls:
            searches = control.search.list_replicates(MIN_VARIANT_SEARCHES)
            requests[control.name] = Request(control.spec, searches, control.step)
        self._search(cluster, requests, "Searching the variants", other_searches)
        measurements = self._measurer.measure(cluster, requests, "Measuring the effects")

        rules = {}
        for level in LEVELS:
            controls = defaultdict(list)
            for control in self._controls:
                controls[control.spec.random_size / self._paper_count].append(measurements[control.name].levels[level])
            confidence = self._reference.levels[level].group_confidence
            rules[level] = DecisionRules(self._settings, len(self._tested), len(rounds), confidence, controls)

        def judge_variant(name: str, level: str) -> Verdict:
            variant, (search_count, levels) = self._candidates[name], measurements[name]
            loss, regrouping = NOT_JUDGED, RegroupVerdict(EffectVerdict(NOT_JUDGED))
            if self._differs(variant):
                loss = rules[level].judge_loss(levels[level])
                regrouping = rules[level].judge_regrouping(levels[level], levels["topic"])
            return Verdict(variant, level, levels[level], search_count, loss, regrouping)

        verdicts = {(name, level): judge_variant(name, level) for name in self._candidates for level in LEVELS}
        for search_count in rounds[1:]:
            requests = {
                name: self._request(name, search_count)
                for (name, _), verdict in verdicts.items()
                if verdict.regrouping.is_open
            }
            self._search(cluster, requests, f"Adding searches for {format_count(len(requests), 'open variant')}")
            measurements |= self._measurer.measure(cluster, requests, "Measuring their effects")
            verdicts |= {(name, level): judge_variant(name, level) for name in requests for level in LEVELS}
        return list(verdicts.values())

    def _differs(self, variant: Variant) -> bool:
        return not variant.shape.nodes == variant.shape.shared == self._paper_count

    def _request(self, name: str, search_count: int) -> Request:
        variant = self._candidates[name]
        return Request(variant.spec, variant.search.list_replicates(search_count))

    def _search(
        self, cluster: Cluster, requests: Mapping[str, Request], label: str, others: Sequence[Search] = ()
    ) -> None:
        searches = [*others, *(search for request in requests.values() for search in request.searches)]
        self.computed_count += self._measurer.store.compute_missing(cluster, searches, label)
        self.searches.update(searches)


def build_verdict_row(verdict: Verdict, labels: Sequence[str], is_source_preselected: bool) -> Row:
    """Return a row of `verdicts`. `labels` name the groups of the verdict's level."""
    variant, regrouping = verdict.variant, verdict.regrouping
    sizes, lost_counts, _, effect = verdict.measurement
    is_gone = lost_counts > GONE_ABOVE * sizes
    is_source_limited = is_source_preselected and variant.widens_selection
    whole = regrouping.whole
    if is_source_limited and whole.regroup == "holds":
        whole = whole._replace(regroup=NOT_JUDGED)  # The papers that could change the map are not in the source.
    return {
        "keyword": variant.keyword,
        "variant": variant.name,
        "kind": variant.kind,
        "level": verdict.level,
        "coverage": variant.shape.shared / sizes.sum(),
        "added": variant.shape.nodes - variant.shape.shared,
        "source_limited": is_source_limited,
        "loss": verdict.loss,
        "groups_lost": is_gone.sum(),
        "lost_labels": [labels[group] for group in np.flatnonzero(is_gone)[:MAX_LOST_LABELS]],
        "largest_loss": (lost_counts / sizes).max(),
        "touched": np.count_nonzero((lost_counts > 0) & ~is_gone & (sizes - lost_counts >= 2)),
        "churn": effect.whole.distance if effect else None,
        "control_churn": effect.whole.noise if effect else None,
        **whole._asdict(),
        "chance": regrouping.chance,
        "topics_beyond_chance": sum(topic.versus_random == "more" for topic in regrouping.topics),
        "topics_regrouped": sum(topic.is_finding for topic in regrouping.topics),
        "decidable": regrouping.decidable,
        "seeds": verdict.search_count,
    }


def build_topic_rows(verdict: Verdict) -> list[Row]:
    """Return the rows of `topic_effects`; none if the variant has no effect."""
    if not (effect := verdict.measurement.effect):
        return []
    return [
        {"variant": verdict.variant.name, "level": verdict.level, "topic": topic, "papers": effect.paper_counts[topic]}
        | topic_verdict._asdict()
        for topic, topic_verdict in enumerate(verdict.regrouping.topics)
    ]
