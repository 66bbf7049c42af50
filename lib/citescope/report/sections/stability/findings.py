"""The stability study's small tables, read once and indexed for the figures and tables."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from citescope.common.formatting import format_percent
from citescope.config.stability import StabilitySettings
from citescope.schemas.stability import (
    CONTROL_BANDS,
    LEVELS,
    TOPIC_EFFECTS,
    TOPICS,
    VARIANTS,
    VERDICTS,
    StabilityFacts,
)

if TYPE_CHECKING:
    from citescope.storage.results import Results

Row = dict[str, Any]

SCORE_NAMES = {"nmi": "NMI", "ami": "AMI", "ari": "ARI", "v_measure": "V-measure", "topic_nmi": "Topic NMI"}
PLURALS = {"community": "communities", "topic": "topics"}


class StabilityTables:
    def __init__(self, results: Results) -> None:
        self.results = results
        self.entry = results.manifest["analyses"]["stability"]
        self.facts = results.read_facts("stability", StabilityFacts)
        self.settings = StabilitySettings.model_validate(self.entry["study"]["stability"])
        self.confidence = format_percent(self.settings.confidence)
        self.variants: list[Row] = results.table(VARIANTS).sort_by("step").to_pylist()
        self.reference = self.list_variants("reference")[0]
        self.topic_labels: list[str] = results.table(TOPICS, ["label"])["label"].to_pylist()
        self._verdicts = {(row["variant"], row["level"]): row for row in results.table(VERDICTS).to_pylist()}
        self._bands: list[Row] = results.table(CONTROL_BANDS).sort_by("relative_size").drop_null().to_pylist()
        # Every figure and table lists them by decreasing effect.
        self.left_out = sorted(self.list_variants("leave_one_out"), key=self._get_sort_key)
        self.judged = self.left_out + self.list_variants("alternative")
        # Topics on which a variant's effect is beyond chance, or exceeds the tolerance where chance has no test.
        self.affected_topics = [
            row
            for row in results.table(TOPIC_EFFECTS).sort_by([("effect", "descending")]).to_pylist()
            if row["versus_random"] == "more" or (row["versus_random"] is None and row["regroup"] == "regroups")
        ]

    def list_variants(self, *experiments: str) -> list[Row]:
        return [variant for name in experiments for variant in self.variants if variant["experiment"] == name]

    def get_verdicts(self, variant: Row) -> dict[str, Row]:
        """Return the verdict at each level on a leave-one-out or alternative variant."""
        return {level: self._verdicts[variant["variant"], level] for level in LEVELS}

    def get_band(self, score: str) -> list[Row]:
        """Return the controls' range of `score`, from the smallest size to the reruns."""
        return [row for row in self._bands if row["score"] == score]

    def interpolate_band(self, score: str, relative_size: float) -> Row:
        """Return that range at one size; its ends are None outside the controls' sizes."""
        band = self.get_band(score)
        sizes = [row["relative_size"] for row in band]
        if not band or not sizes[0] <= relative_size <= sizes[-1]:
            return {"low": None, "high": None}
        return {end: np.interp(relative_size, sizes, [row[end] for row in band]) for end in ("low", "high")}

    def compute_mean(self, experiment: str, column: str) -> float | None:
        """Average over the scorable variants, except those whose network is the reference's, which score 1."""
        rows = [row for row in self.list_variants(experiment) if experiment == "rerun" or not is_unchanged(row)]
        values = [row[column] for row in rows if row["scorable"] and row[column] is not None]
        return float(np.mean(values)) if values else None

    def _get_sort_key(self, variant: Row) -> float:
        """A variant that is too small to have an effect comes first, and an unchanged one last."""
        effect = self.get_verdicts(variant)["community"]["effect"]
        return 1.0 if is_unchanged(variant) else -1.0 if effect is None else -effect


def is_unchanged(variant: Row) -> bool:
    return variant["coverage"] == variant["relative_size"] == 1


def format_number(value: float | None, spec: str = ".3f") -> str:
    return "–" if value is None else format(value, spec)


def format_scores(variant: Row, scores: Sequence[str] = ("nmi", "ami")) -> str:
    if not variant["scorable"]:
        return "too small to score"
    return ", ".join(f"{SCORE_NAMES[score]} {format_number(variant[score])}" for score in scores)
