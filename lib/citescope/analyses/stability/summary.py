"""The study's answer in one sentence, followed by the keywords that matter and the limits of the map."""

import statistics
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from citescope.common.formatting import format_count, format_list, quote_text
from citescope.graph.community.overlap import GONE_ABOVE
from citescope.schemas.stability import (
    NOT_JUDGED,
    TOPIC_EFFECTS,
    TOPICS,
    VARIANTS,
    VERDICTS,
    StabilityFacts,
)
from citescope.storage.stages import Stage

MAX_NAMED = 4
Row = dict[str, Any]


class _Outcome(NamedTuple):
    """A variant's rows of `verdicts`, and its row of `topic_effects` with the largest effect among the findings."""

    community: Row
    topic: Row
    regrouped_topic: Row | None

    @property
    def name(self) -> str:
        return quote_text(self.community["variant"].partition(":")[2])

    @property
    def regroups(self) -> bool:
        return "regroups" in (self.community["regroup"], self.topic["regroup"])

    @property
    def removes_papers(self) -> bool:
        """Whether it removes a topic, or so many papers that the map is mostly gone."""
        return self.topic["loss"] == "removes" or 1 - self.topic["coverage"] > GONE_ABOVE

    @property
    def matters(self) -> bool:
        return self.regroups or self.removes_papers or self.regrouped_topic is not None

    @property
    def is_undecided(self) -> bool:
        return "undecided" in (self.community["regroup"], self.topic["regroup"], self.topic["loss"])


def build_summary(stage: Stage) -> list[str]:
    """Return the summary's sentences. The first is the answer."""
    facts, variants = stage.read_facts(StabilityFacts), stage.table(VARIANTS).to_pylist()
    topics = stage.table(TOPICS, ["size", "label", "reproducible"]).to_pylist()
    outcomes = _read_outcomes(stage)
    ablations = [outcome for outcome in outcomes if outcome.topic["kind"] != "alternative"]
    judged = [outcome for outcome in ablations if outcome.topic["loss"] != NOT_JUDGED]
    judged = [outcome for outcome in judged if outcome.matters or not outcome.topic["source_limited"]]
    important = sorted((outcome for outcome in judged if outcome.matters), key=_get_sort_key)
    noun = "keyword" if all(outcome.topic["kind"] == "term" for outcome in ablations) else "query part"
    alternatives = [outcome for outcome in outcomes if outcome.topic["kind"] == "alternative"]

    sentences = [f"{_state_answer(judged, important, noun)}{_count_alternatives(alternatives)}."]
    sentences += [f"Without {outcome.name}, {_describe_outcome(outcome, topics)}." for outcome in important[:MAX_NAMED]]
    if important[MAX_NAMED:]:
        sentences.append(f"Smaller effects: {_list_names(important[MAX_NAMED:])}.")
    sentences += [_describe_alternative(outcome, topics) for outcome in alternatives]
    sentences += _describe_map(variants[0], topics, facts)
    if facts.source_preselected:
        sentences.append(
            f"The study matches {facts.source_match_share:.0%} of the source's records, so the source was probably "
            "exported with these terms. It can show what dropping a term does, but not what other terms would add."
        )
    if unchanged := [outcome for outcome in ablations if outcome.topic["loss"] == NOT_JUDGED]:
        sentences.append(f"Not judged, since the network is the same without each: {_list_names(unchanged)}.")
    return [*sentences, *_describe_scores(variants, judged, noun)]


def _read_outcomes(stage: Stage) -> list[_Outcome]:
    findings = {
        row["variant"]: row
        for row in stage.table(TOPIC_EFFECTS).sort_by("effect").to_pylist()
        if row["regroup"] == "regroups" and row["versus_random"] != "similar"
    }
    rows: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in stage.table(VERDICTS).to_pylist():
        rows[row["variant"]][row["level"]] = row
    return [_Outcome(levels["community"], levels["topic"], findings.get(name)) for name, levels in rows.items()]


def _get_sort_key(outcome: _Outcome) -> float:
    """Sort by decreasing effect. A variant that leaves too few papers to have one comes first."""
    effect = outcome.community["effect"]
    return -1.0 if effect is None else -effect


def _state_answer(judged: Sequence[_Outcome], important: Sequence[_Outcome], noun: str) -> str:
    if all(outcome.community["effect"] is None for outcome in judged):
        return (
            f"The map cannot be judged: without each {noun}, either the network stays the same or fewer than "
            "`stability.min_papers` papers remain"
        )
    total = f"{format_count(len(judged), noun)} tested"
    undecided_count = sum(outcome.is_undecided and not outcome.regroups for outcome in judged)
    doubt = f"; for {undecided_count:,} a verdict is undecided" if undecided_count else ""
    if not important:
        if undecided_count:
            return f"The map does not clearly depend on any of the {total}{doubt}"
        return f"The map survives leaving out any one of the {total}"
    regrouping_count = sum(outcome.regroups for outcome in important)
    removing_count = sum(outcome.removes_papers for outcome in important)
    local_count = sum(not outcome.regroups and not outcome.removes_papers for outcome in important)

    def format_clause(count: int, verb: str, rest: str) -> str:
        return f"{count:,} {verb}{'s' if count == 1 else ''} {rest}" if count else f"none {verb}s {rest}"

    clauses = [format_clause(regrouping_count, "regroup", "the map when left out")]
    clauses += [format_clause(removing_count, "take", "topics away")] if removing_count else []
    clauses += [format_clause(local_count, "rearrange", "only single topics")] if local_count else []
    return f"Of the {total}, {format_list(clauses)}{doubt}"


def _count_alternatives(alternatives: Sequence[_Outcome]) -> str:
    if not (changing_count := sum(outcome.matters for outcome in alternatives)):
        return ""
    verb = "changes" if changing_count == 1 else "change"
    return f"; {changing_count:,} of {format_count(len(alternatives), 'alternative')} {verb} the map"


def _describe_outcome(outcome: _Outcome, topics: Sequence[Row]) -> str:
    community, topic = outcome.community, outcome.topic
    changes = [f"{_format_share(1 - topic['coverage'])} of the papers go"] if topic["coverage"] < 1 else []
    if topic["loss"] == "removes":
        changes[0] += f", taking {format_count(topic['groups_lost'], 'topic')} with them"
    changes += [f"the map gains {format_count(topic['added'], 'paper')}"] if topic["added"] else []
    if community["effect"] is None:
        return f"{format_list(changes)}; too few remain to compare"
    parts = [format_list(changes), _describe_effect(community)]
    if topic["regroup"] == "regroups":
        parts.append(f"{topic['effect']:.1%} of a paper's topic changes")
    if not outcome.regroups and (row := outcome.regrouped_topic):
        label = quote_text(topics[row["topic"]]["label"])
        parts.append(f"within the topic {label}, {row['effect']:.0%} of a paper's {row['level']} changes")
    return "; ".join(parts)


def _describe_effect(verdict: Row) -> str:
    effect, low, high = (max(0, verdict[column]) for column in ("effect", "low", "high"))
    details = f"{low:.1%} to {high:.1%}"
    if verdict["random_effect"] is not None:
        comparison = {"more": "more than", "less": "less than", "similar": "not clearly different from"}
        details += (
            f", {comparison[verdict['versus_random']]} the {max(0, verdict['random_effect']):.1%} of a random removal"
        )
    return f"{effect:.1%} of a remaining paper's community changes, beyond search noise ({details})"


def _describe_alternative(outcome: _Outcome, topics: Sequence[Row]) -> str:
    subject, verdict = f"The alternative {outcome.name}", outcome.topic
    if verdict["source_limited"] and not outcome.matters:
        return f"{subject} cannot be judged on this source, which lacks most of the papers that it would add."
    if verdict["loss"] == NOT_JUDGED:
        return f"{subject} gives the same network, and is not judged."
    result = "changes the map" if outcome.matters else "is undecided" if outcome.is_undecided else "keeps the map"
    limit = " The source lacks most of the papers that it would add." if verdict["source_limited"] else ""
    return f"{subject} {result}: {_describe_outcome(outcome, topics)}.{limit}"


def _describe_map(reference: Row, topics: Sequence[Row], facts: StabilityFacts) -> list[str]:
    missing_count = facts.selected_papers - reference["nodes"]
    missing = (
        f"{missing_count:,} of the {facts.selected_papers:,} selected papers "
        f"({_format_share(missing_count / facts.selected_papers)}) {'is' if missing_count == 1 else 'are'} not on it"
    )
    sizes = [topic["size"] for topic in topics if topic["reproducible"]]
    topic_count = format_count(len(topics), "topic")
    return [
        f"The map has {format_count(reference['nodes'], 'paper')} in "
        f"{format_count(reference['communities'], 'community', 'communities')} and {topic_count}; "
        f"{missing if missing_count else 'every selected paper is on it'}.",
        f"Over {facts.controls.searches:,} independent searches, {len(sizes):,} of the {topic_count}, "
        f"with {_format_share(sum(sizes) / reference['nodes'])} of the papers, "
        f"{'is' if len(sizes) == 1 else 'are'} reproducible enough to name.",
    ]


def _describe_scores(variants: Sequence[Row], judged: Sequence[_Outcome], noun: str) -> list[str]:
    names = {outcome.topic["variant"] for outcome in judged}
    scores = [row["nmi"] for row in variants if row["variant"] in names and row["scorable"]]
    if not scores:
        return []
    rerun_score = statistics.fmean(row["nmi"] for row in variants if row["experiment"] == "rerun")
    span = " to ".join(dict.fromkeys(f"{score:.3f}" for score in (min(scores), max(scores))))
    return [
        f"With any one {noun} left out, a search keeps an NMI of {span} on the papers that remain; "
        f"searching the unchanged network again gives {rerun_score:.3f}."
    ]


def _list_names(outcomes: Sequence[_Outcome]) -> str:
    names = [outcome.name for outcome in outcomes]
    return format_list(names if len(names) <= MAX_NAMED + 1 else [*names[:MAX_NAMED], f"{len(names) - MAX_NAMED} more"])


def _format_share(share: float) -> str:
    """Format a share without rounding it to 0% or 100%."""
    return "under 1%" if 0 < share < 0.005 else "over 99%" if 0.995 <= share < 1 else f"{share:.0%}"
