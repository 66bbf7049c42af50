"""The decision rules: what disappears in a variant, and whether the remaining papers regroup. See docs/methods.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from citescope.analyses.stability.chance import Prediction, compute_concentration_p_values, predict_removal
from citescope.analyses.stability.measurements import LevelMeasurement
from citescope.config.stability import SEARCH_MULTIPLIER, StabilitySettings
from citescope.graph.community.effects import Effect
from citescope.graph.community.overlap import GONE_ABOVE
from citescope.schemas.stability import LEVELS

# A topic with fewer remaining papers gets no verdict of its own.
MIN_TOPIC_PAPERS = 10
# A loss this close to `GONE_ABOVE` can fall on either side of it, unless the group's confidence is higher still.
LOSS_MARGIN = 0.05
# "Beyond chance" has four tests, which share the error rate: two for the whole map and two for the topics.
CHANCE_TEST_COUNT = 4


class EffectVerdict(NamedTuple):
    """The verdict on the whole map or on one topic. The fields are columns of `verdicts` and `topic_effects`."""

    regroup: str
    effect: float | None = None
    low: float | None = None
    high: float | None = None
    random_effect: float | None = None
    versus_random: str | None = None

    @property
    def is_finding(self) -> bool:
        """Whether the effect exceeds the tolerance, and also chance if there is a control."""
        return self.regroup == "regroups" and self.versus_random in ("more", None)


class RegroupVerdict(NamedTuple):
    whole: EffectVerdict
    topics: Sequence[EffectVerdict] = ()
    chance: float | None = None
    decidable: bool | None = None
    is_open: bool = False  # whether more searches could change what is reported


@dataclass(frozen=True)
class DecisionRules:
    """The rules for one level. The error rate is divided over `variant_count` variants and both levels."""

    settings: StabilitySettings
    variant_count: int
    round_count: int
    confidence: np.ndarray  # of each group of the map
    controls: Mapping[float, Sequence[LevelMeasurement]]  # the random removals, by coverage

    @property
    def error_rate(self) -> float:
        return (1 - self.settings.confidence) / (max(1, self.variant_count) * len(LEVELS))

    def judge_loss(self, measurement: LevelMeasurement) -> str:
        """Return `removes` if a group loses most of its papers and a random removal of that size would not do so."""
        sizes, lost_counts, dropped_counts, _ = measurement
        if not lost_counts.any():
            return "nothing"
        excess, margin = lost_counts / sizes - GONE_ABOVE, np.minimum(LOSS_MARGIN, 1 - self.confidence)
        p_values = compute_concentration_p_values(sizes, dropped_counts, excess > -margin)
        is_beyond_chance = p_values <= self.error_rate / 2 / len(sizes)
        # The exact test cannot see a group that is disconnected rather than dropped; the controls can.
        samples = {size: [_count_gone(control) for control in group] for size, group in self.controls.items()}
        if prediction := predict_removal(samples, _compute_coverage(measurement)):
            bound = max(self.settings.min_papers, prediction.compute_bounds(self.error_rate / 2)[1][0])
            is_beyond_chance |= (excess > -margin) & (lost_counts > bound)
        if (is_beyond_chance & (excess > margin)).any():
            return "removes"
        return "undecided" if is_beyond_chance.any() else "thins"

    def judge_regrouping(self, measurement: LevelMeasurement, topics: LevelMeasurement) -> RegroupVerdict:
        """Judge the effect in `measurement`. `topics` is the same variant's measurement at the topic level."""
        effect = measurement.effect
        if effect is None:
            return RegroupVerdict(EffectVerdict("too small"))
        samples = {
            size: [_list_effects(control.effect) for control in group if control.effect]
            for size, group in self.controls.items()
        }
        prediction = predict_removal(samples, _compute_coverage(measurement))
        # A wrong verdict needs a miss on one given side, in one of the rounds.
        tail_probability = self.error_rate / max(2, self.round_count)
        value, (low, high) = effect.whole.value, effect.whole.compute_interval(tail_probability)
        whole = EffectVerdict(self._compare_with_tolerance(low, high), value, low, high)
        chance = decidable = None
        if prediction:
            lower, chance = (bound[0] for bound in prediction.compute_bounds(self.error_rate / CHANCE_TEST_COUNT))
            versus_random = "more" if low > chance else "less" if high < lower else "similar"
            whole = whole._replace(random_effect=prediction.mean[0], versus_random=versus_random)
        if whole.regroup == "undecided":
            decidable = bool(abs(value - self.settings.tolerance) > (high - low) / 2 / np.sqrt(SEARCH_MULTIPLIER))
        by_topic, has_candidate = self._judge_topics(effect, topics, prediction, tail_probability)
        return RegroupVerdict(whole, by_topic, chance, decidable, whole.regroup == "undecided" or has_candidate)

    def _judge_topics(
        self, effect: Effect, topics: LevelMeasurement, prediction: Prediction | None, tail_probability: float
    ) -> tuple[list[EffectVerdict], bool]:
        """Return each topic's verdict, and whether none is beyond chance yet although an estimate is."""
        topic_count, values = len(topics.sizes), effect.by_topic.value
        lows, highs = effect.by_topic.compute_interval(tail_probability / topic_count)
        # The remnants of a topic that is gone must join other topics. That is reported as a loss.
        is_judged = (effect.paper_counts >= MIN_TOPIC_PAPERS) & (topics.lost_counts <= GONE_ABOVE * topics.sizes)
        bounds = np.full(topic_count, np.inf)
        if prediction:
            error_rate = self.error_rate / CHANCE_TEST_COUNT / topic_count
            # A few controls can miss a topic's rare large changes, so its deviation is at least the typical one.
            deviations = prediction.standard_deviation[1:]
            deviations = np.maximum(prediction.standard_deviation, np.sqrt(np.mean(deviations**2)))
            bounds = prediction._replace(standard_deviation=deviations).compute_bounds(error_rate)[1][1:]
            # Where the exact test shows that the dropped papers are no random set, exceeding the mean is enough.
            p_values = compute_concentration_p_values(topics.sizes, topics.dropped_counts, is_judged)
            bounds = np.where(p_values <= error_rate, np.maximum(0, prediction.mean[1:]), bounds)
        verdicts = []
        for topic, (value, low, high) in enumerate(zip(values, lows, highs, strict=True)):
            verdict = EffectVerdict("too small", value, low, high, prediction.mean[1 + topic] if prediction else None)
            if is_judged[topic]:
                versus_random = None if not prediction else "more" if low > bounds[topic] else "similar"
                verdict = verdict._replace(regroup=self._compare_with_tolerance(low, high), versus_random=versus_random)
            verdicts.append(verdict)
        is_candidate = is_judged & (values > np.maximum(bounds, self.settings.tolerance / 2))
        return verdicts, bool(is_candidate.any() and not (is_judged & (lows > bounds)).any())

    def _compare_with_tolerance(self, low: float, high: float) -> str:
        if high < self.settings.tolerance:
            return "holds"
        return "regroups" if low > self.settings.tolerance else "undecided"


def _compute_coverage(measurement: LevelMeasurement) -> float:
    return 1 - measurement.lost_counts.sum() / measurement.sizes.sum()


def _count_gone(measurement: LevelMeasurement) -> np.ndarray:
    """Return, as an array of one statistic, the most papers that a group loses among the groups that are gone."""
    lost_counts = measurement.lost_counts
    return np.array([lost_counts[lost_counts > GONE_ABOVE * measurement.sizes].max(initial=0)])


def _list_effects(effect: Effect) -> np.ndarray:
    """Return the whole map's effect, then each topic's. A topic without papers takes the whole map's."""
    return np.append(effect.whole.value, np.nan_to_num(effect.by_topic.value, nan=effect.whole.value))
