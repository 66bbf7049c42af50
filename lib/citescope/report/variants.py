"""Display names of the rows of the `variants` table."""

from collections.abc import Mapping
from typing import Any

from citescope.common.formatting import format_count, quote_text
from citescope.report.charts import ORDERS


def format_variant_title(variant: Mapping[str, Any]) -> str:
    """Return a title such as "Without “lasso”" or "Rerun 2"."""
    experiment, dropped = variant["experiment"], variant["dropped"]
    if experiment in ("reference", "baseline"):
        return "Reference" if experiment == "reference" else "Baseline search"
    if experiment == "leave_one_out":
        return f"Without {quote_text(dropped[0])}"
    if experiment == "alternative":
        return f"List {quote_text(variant['variant'].partition(':')[2])}"
    if experiment in ORDERS:
        return f"{ORDERS[experiment]}, {format_count(len(dropped), 'keyword')} dropped, last {quote_text(dropped[-1])}"
    return f"{experiment.replace('_', ' ').capitalize()} {variant['step']}"
