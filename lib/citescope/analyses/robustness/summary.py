"""States the findings of `citescope robustness` in sentences: the summary, and a paragraph for a reviewer."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from citescope.common.formatting import format_count, format_list
from citescope.config.network import RELATION_LABELS
from citescope.config.robustness import describe_choice
from citescope.config.study import Study
from citescope.schemas.robustness import CHOICES, RELATION_ACCURACY, SPECIFICATIONS, TOPIC_GRADES
from citescope.storage.stages import Stage

MAX_NAMED = 3
Row = dict[str, Any]


def build_summary(stage: Stage) -> list[str]:
    tables = (stage.table(table).to_pylist() for table in (SPECIFICATIONS, TOPIC_GRADES, RELATION_ACCURACY))
    return _list_findings(*tables)


def build_reply(study: Study, specifications: list[Row], grades: list[Row], accuracy: list[Row]) -> str:
    """Return the method and the findings as one paragraph."""
    changed = [row for row in _select_changed(specifications) if row["choice"] in CHOICES]
    varied = []
    if term_count := sum(row["choice"] == "terms" for row in changed):
        varied.append(f"other search terms ({format_count(term_count, 'variant')})")
    varied += [describe_choice(row["choice"], row["value"]) for row in changed if row["choice"] != "terms"]
    method = (
        f"Our map links papers by {RELATION_LABELS[study.network.relation]} and clusters them with "
        f"{describe_choice('optimizer', study.communities.optimizer)}."
    )
    if varied:
        manner = "alone and in every combination" if study.robustness.grid else "one at a time"
        method += (
            f" We repeated the analysis with these changes, {manner}: {'; '.join(varied)}. Each was searched "
            "independently several times. We measured the share of a paper's topic that changes, net of the "
            "variation between searches, and counted a topic as found if most of its papers formed the majority of "
            "one topic, or of several closely linked topics, in the changed map's consensus."
        )
    return " ".join([method, *_list_findings(specifications, grades, accuracy)])


def _select_changed(specifications: Sequence[Row]) -> list[Row]:
    return [row for row in specifications if row["level"] == "topic" and not row["is_reference"]]


def _list_findings(specifications: list[Row], grades: list[Row], accuracy: list[Row]) -> list[str]:
    changed = _select_changed(specifications)
    measured = sorted((row for row in changed if row["effect"] is not None), key=lambda row: -row["effect"])
    if not measured:
        return ["No specification differs from the study and shares enough papers with its map to be compared."]
    sentences = [_describe_grades(grades, len(measured)), _describe_effects(measured)]
    causes = Counter(name for row in grades for name in row["depends_on"])
    if causes:
        names = {row["specification"]: describe_choice(row["choice"], row["value"]) for row in changed}
        parts = [f"{names[name]} ({count})" for name, count in causes.most_common(MAX_NAMED)]
        sentences.append(f"The most topics are not found with {format_list(parts)}.")
    if too_small := [describe_choice(row["choice"], row["value"]) for row in changed if row["regroup"] == "too small"]:
        sentences.append(f"Too few papers remain to judge {format_list(too_small)}.")
    scored = sorted((row for row in accuracy if row["coherence"] is not None), key=lambda row: -row["coherence"])
    if len(scored) > 1:
        parts = [
            f"{row['coherence']:.3f} for {RELATION_LABELS[row['relation']]} "
            f"(which places {row['placed']:.0%} of the papers)"
            for row in scored
        ]
        sentences.append(f"At equal granularity, the text coherence of communities is {format_list(parts)}.")
    return sentences


def _describe_grades(grades: list[Row], specification_count: int) -> str:
    robust, counts = [row for row in grades if row["grade"] == "robust"], Counter(row["grade"] for row in grades)
    share = sum(row["size"] for row in robust) / sum(row["size"] for row in grades)
    sentence = (
        f"{len(robust)} of {format_count(len(grades), 'topic')}, with {share:.0%} of the map's papers, "
        f"{'is' if len(robust) == 1 else 'are'} found under every choice tested "
        f"({format_count(specification_count, 'specification')})"
    )
    if 0 < len(robust) <= MAX_NAMED:
        sentence += f": {'; '.join(row['label'] for row in robust)}"
    phrases = {
        "dependent": ("depends on at least one choice", "depend on at least one choice"),
        "undecided": ("is undecided", "are undecided"),
        "not reproducible": (
            "varies between searches of the same network",
            "vary between searches of the same network",
        ),
    }
    others = [f"{counts[grade]} {forms[counts[grade] > 1]}" for grade, forms in phrases.items() if counts[grade]]
    return f"{sentence}. Of the others, {format_list(others)}." if others else f"{sentence}."


def _describe_effects(measured: list[Row]) -> str:
    """Give the largest effect of each choice. `measured` is sorted by descending effect."""
    largest: dict[str, Row] = {}
    for row in measured:
        largest.setdefault(row["choice"] if row["choice"] in CHOICES else "combination", row)
    parts = [
        f"{max(0, row['effect']):.0%} with {describe_choice(row['choice'], row['value'])}" for row in largest.values()
    ]
    return f"For each choice, the largest share of a paper's topic that changes beyond noise is {format_list(parts)}."
