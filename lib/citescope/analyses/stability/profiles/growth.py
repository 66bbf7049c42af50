"""Papers by topic and year, and which topics gain or lose share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
from scipy.special import ndtri

from citescope.analyses.stability.profiles.assignments import Assignment
from citescope.schemas.profiles import NO_TREND, RECENT_SHARE, TREND_FACTOR


def count_topic_years(reference: Assignment, years: np.ndarray) -> dict[str, Any]:
    """Return the columns of `topic_years`. `years` is a float array by node, with NaN for undated papers."""
    topic_count = reference.topic_count
    on_map = reference.topics < topic_count
    distinct, year_index = np.unique(years[on_map], return_inverse=True)
    cells = reference.topics[on_map] * len(distinct) + year_index
    counts = np.bincount(cells, minlength=topic_count * len(distinct)).reshape(topic_count, -1)
    return {
        "topic": np.repeat(np.arange(topic_count), len(distinct)),
        "year": pa.array(np.tile(distinct, topic_count), from_pandas=True),
        "papers": counts.ravel(),
        "share": (counts / counts.sum(axis=0)).ravel(),
    }


def find_recent_start(reference: Assignment, years: np.ndarray) -> int | None:
    """Return the first year of the recent period, or None if the map's papers span fewer than two years."""
    distinct, counts = np.unique(
        years[(reference.topics < reference.topic_count) & ~np.isnan(years)], return_counts=True
    )
    if len(distinct) < 2:
        return None
    is_enough = np.cumsum(counts[::-1])[::-1] >= RECENT_SHARE * counts.sum()
    return int(distinct[max(1, np.flatnonzero(is_enough)[-1])])


def mask_periods(reference: Assignment, years: np.ndarray) -> np.ndarray:
    """Return two masks by node: the earlier papers and the recent ones. Both are empty without a recent period."""
    recent_start = find_recent_start(reference, years) or np.nan
    return np.array([years < recent_start, years >= recent_start])


def classify_growth(
    counts: np.ndarray, totals: np.ndarray, error_rate: np.ndarray | float, factor: float
) -> dict[str, np.ndarray]:
    """Compare the shares `counts / totals` of the earlier papers (row 0) and of the recent ones (row 1).

    The interval is Katz's for a ratio of proportions, and misses with probability `error_rate`. Adding a half to each
    count keeps it finite.
    """
    adjusted, totals = counts + 0.5, totals + 0.5
    growth = adjusted[1] / totals[1] / (adjusted[0] / totals[0])
    margin = np.exp(-ndtri(error_rate / 2) * np.sqrt((1 / adjusted - 1 / totals).sum(axis=0)))
    low, high = growth / margin, growth * margin
    conditions = [(low > 1) & (growth >= factor), (high < 1) & (growth <= 1 / factor)]
    trend = np.select(conditions, ["emerging", "fading"], NO_TREND)
    period_counts = {"earlier_papers": counts[0], "recent_papers": counts[1]}
    return {"trend": trend, "growth": growth, "low": low, "high": high} | period_counts


def compute_agreement(trends: np.ndarray, variant_trends: list[np.ndarray], comparable: list[np.ndarray]) -> np.ndarray:
    """Return the share of the comparable variants that give each of `trends`; NaN if none is comparable."""
    is_comparable = np.array(comparable, bool).reshape(len(comparable), len(trends))
    agrees = np.array([own == trends for own in variant_trends], bool).reshape(is_comparable.shape)
    return (agrees & is_comparable).sum(axis=0) / np.where(is_comparable.any(axis=0), is_comparable.sum(axis=0), np.nan)


def compute_trends(
    reference: Assignment, variants: Sequence[Assignment], years: np.ndarray, confidence: float
) -> dict[str, Any]:
    """Return the columns of `topic_trends`, with intervals that hold jointly at the level `confidence`."""
    topic_count, periods = reference.topic_count, mask_periods(reference, years)

    def classify_topics(assignment: Assignment) -> dict[str, Any]:
        counts = np.array(
            [np.bincount(assignment.topics[mask], minlength=topic_count)[:topic_count] for mask in periods]
        )
        return classify_growth(counts, counts.sum(axis=1, keepdims=True), (1 - confidence) / topic_count, TREND_FACTOR)

    columns, comparable = classify_topics(reference), [variant.is_comparable[:-1] for variant in variants]
    variant_trends = [classify_topics(variant)["trend"] for variant in variants]
    columns["trend_agreement"] = compute_agreement(columns["trend"], variant_trends, comparable)
    if not periods.any():
        columns = dict.fromkeys(columns, pa.nulls(topic_count))
    return {"topic": np.arange(topic_count), "variants": sum(comparable, np.zeros(topic_count, int)), **columns}
