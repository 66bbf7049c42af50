"""Scans a source once, for the papers that a vocabulary selects, their references and the counts of all the rest."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from citescope.common.arrays import sort_unique
from citescope.common.errors import InputError
from citescope.keywords.masks import Tags, mask_expression
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.candidates import Candidates
from citescope.network.citations import ReferenceResolver, load_citations
from citescope.network.filters import describe_unused_values
from citescope.network.keys import find_positions
from citescope.network.keyword_scan import scan_keywords
from citescope.network.parsing import ParseResult, open_checkpoint_directory
from citescope.network.records import RECORDS
from citescope.network.stored import DETAILS_DIRECTORY, REFERENCES_DIRECTORY, WORKS_DIRECTORY
from citescope.network.versions import CandidateStatus, check_candidates, count_records, resolve_versions
from citescope.schemas.network import LOSSES
from citescope.sources.contract import Content, Reader
from citescope.spark.cluster import Cluster
from citescope.spark.frames import ParquetPart, Partitioner, cache_frame, move_parts, write_frame
from citescope.storage.files import Location
from citescope.storage.keys import compute_cache_key

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

MAX_REJECTIONS_SHOWN = 5


@dataclass(frozen=True)
class ScanResult:
    papers: pa.Table
    """paper_id, title, year, date, venue, doi, keywords and their excerpts; sorted by paper_id, so that row = node."""
    keys: np.ndarray
    tags: Tags
    is_published: np.ndarray
    """False for the nodes that only an ablation selects. They count as unmatched."""
    citing: np.ndarray
    cited: np.ndarray
    """The nodes of the citations: sorted, distinct, and without self-citations."""
    counts: dict[str, int]
    """`records_read` = `selected_papers` + LOSSES; `references_listed` = `citations` + the counts between the two."""
    coverage: pa.Table
    near_misses: list[int]
    """The number of papers that each of the vocabulary's probes would add."""
    skipped_ablations: dict[int, int]
    rejections: list[str]
    """A few of the reasons for rejected rows."""
    cautions: list[str]


def select_papers(
    cluster: Cluster, reader: Reader, vocabulary: Vocabulary, scratch: Location, output: Location | None = None
) -> ScanResult:
    """Scan the source. The result does not depend on its format, row order or splits, or on the number of cores.

    The references, details and cited works are written to `output`. A failed scan resumes from `scratch`.
    """
    # `allow_partial` is not in the key, so that setting it after a refusal does not repeat the parsing.
    settings = reader.settings.model_dump(mode="json", exclude={"allow_partial"})
    key = compute_cache_key(select_papers, reader.content_version, settings, vocabulary.description)
    with (
        open_checkpoint_directory(scratch, key) as directory,
        _resolve_records(cluster, reader, vocabulary, directory) as (parsed, partitioner, resolved, status),
        ThreadPoolExecutor() as background,
    ):
        output = output or directory / "output"
        candidates = Candidates(parsed.get_parts("candidates"), status.superseded)
        skipped_ablations = _find_skipped_ablations(vocabulary, parsed.statistics)
        papers = candidates.merge_versions(vocabulary.names, skipped_ablations)
        is_published = mask_expression(len(papers.keys), papers.tags, vocabulary.published_expression)

        resolver = ReferenceResolver(partitioner, resolved, parsed, papers.keys, directory)
        if is_published.any() and reader.has_content(Content.REFERENCES):
            parsed.add(resolver.parse_reference_files(reader))
        record_counts = background.submit(count_records, partitioner, resolved, parsed.get_parts("marks"))
        if not is_published.any():
            counts = _count_losses(parsed, record_counts.result().outcomes, 0, 0)
            raise InputError(_explain_empty_selection(reader, counts))

        details = background.submit(candidates.write_details, papers, output / DETAILS_DIRECTORY)
        near_misses = background.submit(candidates.count_near_misses, len(vocabulary.probes))
        listed = parsed.get_parts("references") + candidates.write_references(papers, directory)
        references = []
        if listed:
            references = write_frame(cluster, resolver.resolve(listed), directory, "Resolving references")
            references = move_parts(references, output / REFERENCES_DIRECTORY)
        citations = load_citations(references, is_published, _count_listed(listed, is_published))
        _write_cited_works(parsed.get_parts("works"), references, output / WORKS_DIRECTORY)
        details.result()
        outcomes, coverage = record_counts.result()
        near_miss_counts = near_misses.result()
        samples = {name: sort_unique(np.array(ids, np.int64)) for name, ids in parsed.samples.items()}
        reader.cross_check(parsed.counts, samples)

    without_primary = find_positions(status.without_primary, papers.primary_record_ids[is_published]) >= 0
    losses = _count_losses(parsed, outcomes, int(is_published.sum()), int(without_primary.sum()))
    return ScanResult(
        papers=papers.table,
        keys=papers.keys,
        tags=papers.tags,
        is_published=is_published,
        citing=citations.citing,
        cited=citations.cited,
        counts=losses | citations.counts | {name: count for name, count in sorted(parsed.counts.items()) if count},
        coverage=coverage,
        near_misses=near_miss_counts,
        skipped_ablations=skipped_ablations,
        rejections=sorted(set(parsed.rejections))[:MAX_REJECTIONS_SHOWN],
        cautions=[
            *reader.incompleteness_warnings,
            *describe_unused_values(reader.settings, parsed.statistics),
            *reader.list_cautions(parsed.counts),
        ],
    )


def count_near_misses(cluster: Cluster, reader: Reader, vocabulary: Vocabulary, scratch: Location) -> list[int]:
    """Return `select_papers(...).near_misses`, without resolving references."""
    key = compute_cache_key(count_near_misses, reader.content_version, reader.settings, vocabulary.description)
    with (
        open_checkpoint_directory(scratch, key) as directory,
        _resolve_records(cluster, reader, vocabulary, directory) as (parsed, _, _, status),
    ):
        return Candidates(parsed.get_parts("candidates"), status.superseded).count_near_misses(len(vocabulary.probes))


@contextmanager
def _resolve_records(
    cluster: Cluster, reader: Reader, vocabulary: Vocabulary, directory: Location
) -> Iterator[tuple[ParseResult, Partitioner, DataFrame, CandidateStatus]]:
    """Parse the papers, and cache the winning row of each key during the block."""
    parsed = scan_keywords(cluster, reader, vocabulary, directory)
    # Files of references are parsed later. They have about ten rows for each selected paper.
    reference_count = parsed.statistics["references"] or 10 * parsed.count_rows("candidates")
    partitioner = Partitioner.for_rows(cluster, max(parsed.count_rows("records"), reference_count))
    with cache_frame(resolve_versions(partitioner, partitioner.read(parsed.get_parts("records"), RECORDS))) as resolved:
        has_families = parsed.statistics["secondary versions"] > 0
        status = check_candidates(partitioner, resolved, parsed.get_parts("candidates"), has_families)
        yield parsed, partitioner, resolved, status


def _find_skipped_ablations(vocabulary: Vocabulary, statistics: Counter[str]) -> dict[int, int]:
    if not vocabulary.adds_papers:
        return {}
    counts = {index: statistics[f"ablation {index}"] for index in range(len(vocabulary.ablations))}
    return vocabulary.find_skipped_ablations({index: count for index, count in counts.items() if count})


def _count_listed(parts: list[ParquetPart], is_published: np.ndarray) -> int:
    """Count the REFERENCES of the published nodes, repeats included."""
    if is_published.all():
        return sum(part.row_count for part in parts)
    return sum(int(is_published[part.read(["node"])["node"].to_numpy()].sum()) for part in parts)


def _write_cited_works(parts: list[ParquetPart], references: list[ParquetPart], directory: Location) -> None:
    """Keep the rows of WORKS that describe a work in `references`."""
    if parts and references:
        cited = sort_unique(
            np.concatenate([sort_unique(part.read(["work"])["work"].to_numpy()) for part in references])
        )
        for index, part in enumerate(parts):
            works = part.read()
            is_cited = find_positions(cited, works["key"].to_numpy()) >= 0
            (directory / f"{index:05}.parquet").write_table(works.filter(is_cited))


def _count_losses(
    parsed: ParseResult, outcomes: Counter[str], selected_count: int, without_primary_count: int
) -> dict[str, int]:
    """A family without its primary version is a selected paper, although all its records are other versions."""
    losses = Counter({**outcomes, "records_rejected": parsed.counts["records_rejected"]})
    losses["other_versions"] -= without_primary_count
    losses["unmatched"] = outcomes["eligible"] - selected_count + without_primary_count
    return {
        "records_read": parsed.counts["records_read"],
        **{reason: losses[reason] for reason in LOSSES},
        "selected_papers": selected_count,
    }


def _explain_empty_selection(reader: Reader, counts: dict[str, int]) -> str:
    if not counts["records_read"]:
        return f"{reader.settings.path} holds no records. Check source.path."
    reasons = ", ".join(f"{counts[reason]:,} {text}" for reason, text in LOSSES.items() if counts[reason])
    return (
        f"No paper was selected. Of {counts['records_read']:,} records, {reasons}. "
        "Check the keywords and the filters, and that the source has titles or abstracts."
    )
