"""Applies the study's filters to a batch of records, and converts batches to rows of RECORDS."""

import datetime
from collections import Counter
from collections.abc import Callable, Iterator, Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.network.records import NO_YEAR, RECORDS, STATUS_VERSIONS, Status, build_table
from citescope.sources.contract import Aliases, Papers, Removals

type KeyFunction = Callable[[pa.Array], np.ndarray]
# For each setting that lists the values to keep: its column, and the status of a record with another value.
_LIST_SETTINGS = {"types": ("type", Status.OTHER_TYPE), "languages": ("language", Status.OTHER_LANGUAGE)}


class FilteredRecords:
    """The keys, versions, years and filter outcomes of a batch. `paper_ids` are those of the primary versions."""

    def __init__(
        self, settings: SourceSettings, papers: Papers, compute_keys: KeyFunction, counts: Counter[str]
    ) -> None:
        self.paper_ids: pa.Array = papers.column("id")
        self.keys = self.targets = compute_keys(self.paper_ids)
        if (family := papers.column("family")) is not None:
            self.paper_ids = pc.coalesce(family, self.paper_ids)
            self.targets = compute_keys(self.paper_ids)
        self.versions = _fill_nulls(papers.column("version"), len(papers), 0)
        self.years = _read_years(papers)
        self.status = np.full(len(papers), Status.ELIGIBLE, np.int32)
        for status, failed in _apply_filters(papers, self.years, settings, counts):
            self.status[failed] = status

    def to_table(self, flags: np.ndarray | int = 0) -> pa.Table:
        columns = {"key": self.keys, "target": self.targets, "version": self.versions, "status": self.status}
        return build_table(RECORDS, len(self.keys), year=self.years, flags=flags, **columns)


def convert_log_batch(batch: Removals | Aliases, compute_keys: KeyFunction) -> tuple[Status, pa.Table]:
    """Return deletions, merges or aliases as rows of RECORDS, with their status."""
    keys = targets = compute_keys(batch[0])
    status = Status.DELETED
    if batch[1] is not None:
        status, targets = Status.ALIAS if isinstance(batch, Aliases) else Status.MERGED, compute_keys(batch[1])
        keys, targets = keys[keys != targets], targets[keys != targets]
    constants = {"version": STATUS_VERSIONS[status], "status": status, "year": NO_YEAR, "flags": 0}
    return status, build_table(RECORDS, len(keys), key=keys, target=targets, **constants)


def describe_unused_values(settings: SourceSettings, counts: Mapping[str, int]) -> list[str]:
    """Warn of each value of `types` and `languages` that no record has, since a misspelling drops papers."""
    return [
        f'No record has the {column} "{value}" of source.{setting}. Check how the source spells it.'
        for setting, (column, _) in _LIST_SETTINGS.items()
        for value in _normalize_values(getattr(settings, setting))
        if not counts[f"{column}:{value}"]
    ]


def _apply_filters(
    papers: Papers, years: np.ndarray, settings: SourceSettings, counts: Counter[str]
) -> Iterator[tuple[Status, np.ndarray]]:
    """Yield each filter's status and the mask of the records that fail it. The last failure is the one counted."""
    if settings.since or settings.until:
        yield Status.OUTSIDE_DATES, _mask_outside_dates(papers, years, settings)
        yield Status.UNDATED, years == NO_YEAR
    for setting, (column, status) in _LIST_SETTINGS.items():
        if allowed := _normalize_values(getattr(settings, setting)):
            values = pc.utf8_lower(pc.utf8_trim_whitespace(_require_column(papers, column, setting).fill_null("")))
            indices = pc.index_in(values, pa.array(allowed, values.type))
            counts.update(f"{column}:{allowed[index]}" for index in indices.drop_null().unique().to_pylist())
            yield status, _to_mask(indices.is_null())
    if not settings.include_retracted:
        yield Status.RETRACTED, _to_mask(_require_column(papers, "retracted", "include_retracted"))
    if (paratext := papers.column("paratext")) is not None:
        yield Status.PARATEXT, _to_mask(paratext)
    if not settings.include_expansion and (expansion := papers.column("expansion")) is not None:
        yield Status.EXPANSION, _to_mask(expansion)


def _mask_outside_dates(papers: Papers, years: np.ndarray, settings: SourceSettings) -> np.ndarray:
    """A paper with a year but no date is inside the range if any day of that year is."""
    since, until = settings.since or datetime.date.min, settings.until or datetime.date.max
    by_year = (years < since.year) | (years > until.year)
    if (dates := papers.column("date")) is None:
        return by_year
    return _to_mask(pc.coalesce(pc.or_(pc.less(dates, since), pc.greater(dates, until)), pa.array(by_year)))


def _read_years(papers: Papers) -> np.ndarray:
    years = _fill_nulls(papers.column("year"), len(papers), NO_YEAR)
    unknown = np.flatnonzero((years < 1) | (years > datetime.MAXYEAR))
    if len(unknown):
        dates = papers.column("date", unknown)
        years = years.copy()
        years[unknown] = _fill_nulls(None if dates is None else pc.year(dates), len(unknown), NO_YEAR)
    return years


def _require_column(papers: Papers, column: str, setting: str) -> pa.Array:
    if (values := papers.column(column)) is None:
        raise InputError(f"This source has no `{column}` field, so source.{setting} cannot apply. Remove that setting.")
    return values


def _fill_nulls(values: pa.Array | None, row_count: int, default: int) -> np.ndarray:
    return np.full(row_count, default) if values is None else values.fill_null(default).to_numpy()


def _to_mask(values: pa.Array) -> np.ndarray:
    return values.fill_null(False).to_numpy(zero_copy_only=False)


def _normalize_values(values: list[str]) -> list[str]:
    return list(dict.fromkeys(value.strip().lower() for value in values))
