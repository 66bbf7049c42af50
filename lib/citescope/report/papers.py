"""Links for published papers."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

import pyarrow as pa

from citescope.common.formatting import get_paper_url, truncate_title
from citescope.report.blocks import Link
from citescope.schemas.network import PAPERS

if TYPE_CHECKING:
    from citescope.storage.results import Results


def get_paper_urls(papers: pa.Table, results: Results) -> list[str | None]:
    """Return the URL of each row of `papers`, or None where it has none."""
    source_format = results.manifest["analyses"]["network"]["study"]["source"]["format"]
    pairs = zip(papers["paper_id"].to_pylist(), papers["doi"].to_pylist(), strict=True)
    return [get_paper_url(paper_id, doi, source_format) for paper_id, doi in pairs]


def make_paper_links(results: Results, ids: Iterable[str], length: int) -> dict[str, Link]:
    """Return a link for each paper of `ids`, with its title in at most `length` characters."""
    # An empty list would have no type to compare with.
    papers = results.table(PAPERS, ["paper_id", "title", "doi"], [("paper_id", "in", ["", *ids])])
    rows = zip(papers.to_pylist(), get_paper_urls(papers, results), strict=True)
    return {row["paper_id"]: Link(truncate_title(row["title"] or row["paper_id"], length), url) for row, url in rows}
