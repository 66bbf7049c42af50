"""Assigns papers to calendar slices."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError

MONTHS_PER_PERIOD = {"month": 1, "quarter": 3, "year": 12}
MAX_SLICES = 6000
# The default period is the year if more than this share of the papers have no month.
MAX_YEAR_ONLY_SHARE = 0.1
_MIN_PLACEHOLDER_COUNT = 20


class Calendar(NamedTuple):
    period: str
    first_period: int  # periods since the start of year 0
    slice_count: int

    @property
    def per_year(self) -> int:
        return 12 // MONTHS_PER_PERIOD[self.period]

    @property
    def starts(self) -> np.ndarray:
        months = (self.first_period + np.arange(self.slice_count)) * MONTHS_PER_PERIOD[self.period] - 1970 * 12
        return months.astype("datetime64[M]").astype("datetime64[D]")

    @property
    def labels(self) -> pa.Array:
        template = {"month": "{}-{:02}", "quarter": "{}-Q{}", "year": "{}"}[self.period]
        parts = (divmod(self.first_period + index, self.per_year) for index in range(self.slice_count))
        return pa.array([template.format(year, part + 1) for year, part in parts])


def assign_slices(papers: pa.Table, period: str | None) -> tuple[Calendar, np.ndarray, list[str]]:
    """Return the calendar for these `year` and `date` columns, each paper's slice (or -1), and warnings."""
    dates, notes = papers["date"], []
    years = pc.coalesce(pc.year(dates), papers["year"].cast(pa.int64()))
    year_count = len(years) - years.null_count
    if not year_count:
        raise InputError(
            "No selected paper has a date or a year, so there is no timeline. "
            "Name the column as `date` or `year` under [source.columns]."
        )
    if period != "year" and not pc.any(pc.greater(pc.day_of_year(dates), 1)).as_py():
        period = "year"
        notes.append("The source gives years alone, so the network is sliced by year.")
    elif period != "year" and (placeholder_count := _count_placeholder_dates(dates)):
        dates = pc.if_else(pc.equal(pc.day_of_year(dates), 1), None, dates)
        notes.append(
            f"{placeholder_count:,} papers are dated 1 January, far more than any other day, "
            "so only their year is used."
        )
    date_count = len(dates) - dates.null_count
    if period is None and year_count - date_count > MAX_YEAR_ONLY_SHARE * year_count:
        period = "year"
        notes.append(
            f"{year_count - date_count:,} of {year_count:,} papers have only a year, so the network is sliced by year. "
            "Set `bursts.period` to leave them out instead."
        )
    period = period or "month"
    months = pc.add(pc.multiply(years, 12), 0 if period == "year" else pc.subtract(pc.month(dates), 1))
    period_indices = months.fill_null(-1).to_numpy() // MONTHS_PER_PERIOD[period]
    has_slice = period_indices >= 0
    first_period, last_period = int(period_indices[has_slice].min()), int(period_indices.max())
    if last_period - first_period >= MAX_SLICES:
        raise InputError(
            f"The papers run from the year {pc.min(years)} to {pc.max(years)}, which is over {MAX_SLICES:,} {period}s. "
            "Exclude outlying dates with `source.since` and `source.until`, or choose a longer `bursts.period`."
        )
    if not has_slice.all():
        missing_field = "year" if period == "year" else "month"
        notes.append(
            f"Left out for lack of a {missing_field}: {np.count_nonzero(~has_slice):,} of {len(has_slice):,} papers."
        )
    return (
        Calendar(period, first_period, last_period - first_period + 1),
        np.where(has_slice, period_indices - first_period, -1).astype(np.int32),
        notes,
    )


def _count_placeholder_dates(dates: pa.ChunkedArray) -> int:
    """Count the dates on 1 January if it is a placeholder for unknown dates, as in MAG and OpenAlex; else 0."""
    valid_dates = dates.drop_null()
    counts_by_day = np.bincount(
        (pc.month(valid_dates).to_numpy() - 1) * 31 + pc.day(valid_dates).to_numpy() - 1, minlength=2
    )
    return int(counts_by_day[0]) if counts_by_day[0] > max(_MIN_PLACEHOLDER_COUNT, 2 * counts_by_day[1:].max()) else 0
