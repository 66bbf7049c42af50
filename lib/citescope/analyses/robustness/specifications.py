"""Lists the specifications of a study: its own analytical choices, with one or several of them changed."""

import itertools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from citescope.common.errors import InputError
from citescope.common.formatting import format_list
from citescope.config.study import Study

MAX_SPECIFICATIONS = 500
# By default, each end of the period loses the fewest whole years that hold this share of the papers.
DEFAULT_CUT_SHARE = 0.1


class GraphChoices(NamedTuple):
    """The choices that determine a specification's graph."""

    relation: str
    missing_share: float = 0.0
    since: int | None = None
    until: int | None = None
    source: str | None = None


class Change(NamedTuple):
    """One choice with another value. `fields` are those of `GraphChoices` that it sets."""

    choice: str
    value: str
    fields: dict[str, Any]

    @property
    def name(self) -> str:
        return f"{self.choice}:{self.value}"


class Specification(NamedTuple):
    changes: tuple[Change, ...]
    graph: GraphChoices
    optimizer: str
    is_reference: bool = False

    @property
    def name(self) -> str:
        return " + ".join(change.name for change in self.changes)

    @property
    def choice(self) -> str:
        return " + ".join(change.choice for change in self.changes)

    @property
    def value(self) -> str:
        return " + ".join(change.value for change in self.changes)


def list_specifications(study: Study, years: np.ndarray, source_names: Sequence[str]) -> list[Specification]:
    """Return the study's own specification, then the others. `years` has the known years of the selected papers."""
    settings, relation, optimizer = study.robustness, study.network.relation, study.communities.optimizer
    axes = [
        [Change("relation", name, {"relation": name}) for name in settings.relations if name != relation],
        [Change("optimizer", name, {}) for name in settings.optimizers if name != optimizer],
        _list_year_changes(settings.since, settings.until, years),
        [
            Change("citations", f"{100 * share:g}% missing", {"missing_share": share})
            for share in settings.missing_citations
        ],
        _list_source_changes(settings.sources, source_names),
    ]
    axes = [list({change.name: change for change in axis}.values()) for axis in axes]
    count = math.prod(len(axis) + 1 for axis in axes) if settings.grid else sum(map(len, axes)) + 1
    if count > MAX_SPECIFICATIONS:
        raise InputError(
            f"[robustness] asks for {count:,} specifications, and the limit is {MAX_SPECIFICATIONS}. "
            "Shorten its lists, or set grid = false."
        )
    specifications = [Specification((Change("optimizer", optimizer, {}),), GraphChoices(relation), optimizer, True)]
    for change_count in range(1, len(axes) + 1 if settings.grid else 2):
        for changed_axes in itertools.combinations(axes, change_count):
            for changes in itertools.product(*changed_axes):
                fields = {name: value for change in changes for name, value in change.fields.items()}
                values = {change.choice: change.value for change in changes}
                graph = GraphChoices(relation)._replace(**fields)
                specifications.append(Specification(changes, graph, values.get("optimizer", optimizer)))
    return specifications


def _list_year_changes(since: list[int] | None, until: list[int] | None, years: np.ndarray) -> list[Change]:
    ordered = np.sort(years).tolist()
    if (since or until) and not ordered:
        raise InputError("No selected paper has a year. Remove robustness.since and robustness.until.")
    cut_count = math.ceil(DEFAULT_CUT_SHARE * len(ordered))
    if since is None:
        since = [ordered[cut_count - 1] + 1] if ordered and ordered[cut_count - 1] < ordered[-1] else []
    if until is None:
        until = [ordered[-cut_count] - 1] if ordered and ordered[-cut_count] > ordered[0] else []
    return [
        Change("years", f"{field} {year}", {field: year})
        for field, values in (("since", since), ("until", until))
        for year in values
    ]


def _list_source_changes(requested: list[str] | None, source_names: Sequence[str]) -> list[Change]:
    if requested is None:
        requested = list(source_names) if len(source_names) > 1 else []
    if unknown := [name for name in requested if name not in source_names]:
        known = f"Use {format_list([repr(name) for name in source_names])}." if source_names else "Remove the setting."
        raise InputError(f"No selected paper comes from {unknown[0]!r} of robustness.sources. {known}")
    return [Change("source", name, {"source": name}) for name in requested]
