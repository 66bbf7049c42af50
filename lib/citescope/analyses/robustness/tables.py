"""Builds the rows of `specifications`, `topic_specifications` and `topic_grades`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from citescope.analyses.robustness.evaluation import Interval, Outcome
from citescope.analyses.robustness.outcomes import grade_topic
from citescope.graph.community.consensus import Consensus
from citescope.schemas.stability import LEVELS, REPRODUCIBLE_FROM

Row = dict[str, Any]


class Result(NamedTuple):
    """A specification with its outcome."""

    name: str
    choice: str
    value: str
    outcome: Outcome
    regroups: dict[str, str]  # by level
    parts: Sequence[str] = ()  # the names of the changes that it combines
    is_reference: bool = False


def judge_interval(interval: Interval, tolerance: float) -> str:
    if interval.low is None or interval.high is None:
        return "too small"
    return "holds" if interval.high < tolerance else "regroups" if interval.low > tolerance else "undecided"


def build_specification_rows(results: Sequence[Result]) -> list[Row]:
    return [
        {
            "specification": result.name,
            "choice": result.choice,
            "value": result.value,
            "level": level,
            "is_reference": result.is_reference,
            "papers": result.outcome.paper_count,
            "coverage": result.outcome.coverage,
            **result.outcome.effects[level]._asdict(),
            "regroup": result.regroups[level],
            "searches": result.outcome.search_count,
        }
        for result in results
        for level in LEVELS
    ]


def build_topic_rows(results: Sequence[Result]) -> list[Row]:
    return [
        {"topic": topic, "specification": result.name}
        | recovery._asdict()
        | result.outcome.topic_effects[topic]._asdict()
        for result in results
        for topic, recovery in enumerate(result.outcome.recoveries)
    ]


def build_grade_rows(results: Sequence[Result], topics: Consensus, labels: Sequence[str]) -> list[Row]:
    """Grade each topic. One that the study's own specification does not find again is not blamed on any choice."""
    [rerun] = [result.outcome for result in results if result.is_reference]
    others = [result for result in results if not result.is_reference and result.outcome.recoveries]
    parts, rows = {result.name: result.parts for result in others if result.parts}, []
    for topic, (size, confidence) in enumerate(zip(np.bincount(topics.labels), topics.group_confidence, strict=True)):
        outcomes = {result.name: result.outcome.recoveries[topic].outcome for result in others}
        is_reproducible = confidence >= REPRODUCIBLE_FROM and rerun.recoveries[topic].outcome in ("found", "too small")
        grade = grade_topic(outcomes, parts, is_reproducible)
        rows.append({"topic": topic, "label": labels[topic], "size": size, **grade._asdict()})
    return rows
