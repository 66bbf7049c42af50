"""The sparse author x author x area x venue table. Each task fits and writes a block of whole strata."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.authors.pair_counts import assign_blocks, count_pairs, estimate_pair_counts, map_blocks
from citescope.analyses.authorships import Authorships
from citescope.common.arrays import find_run_starts, pack_pairs, unpack_pairs
from citescope.graph.models.loglinear import BOUNDARY, STATUSES, CountTable, fit_loglinear
from citescope.graph.rows import Rows
from citescope.network.stored import Network
from citescope.schemas.authors import AUTHOR_CONTINGENCY, AUTHOR_STRATA, ContingencyFacts
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.analyses.run import Run

_FIT_SCHEMA = "stratum int, citations long, chi_square double, deviance double, status byte"


def build_contingency(run: Run, network: Network, authorships: Authorships) -> Stage:
    area = run.study.authors.area
    if area == "auto":
        area = "keywords" if run.study.vocabulary.topic_tags else "community"
    inputs = [authorships.key, area, [run.study.communities, run.study.stability] if area == "community" else None]
    return run.stage("author-contingency", inputs, partial(_build_stage, run, network, authorships, area))


def build_count_table(strata: np.ndarray, authors: np.ndarray, others: np.ndarray, counts: np.ndarray) -> CountTable:
    """Build the table from non-zero cells sorted by stratum and author. Strata without cells are skipped."""
    starts = np.flatnonzero(np.r_[True, (strata[1:] != strata[:-1]) | (authors[1:] != authors[:-1])][: len(authors)])
    stratum_starts = np.append(find_run_starts(strata[starts]), len(starts))
    others, counts = (np.require(column, np.int32, ["C", "W"]) for column in (others, counts))
    return CountTable(stratum_starts, authors[starts], Rows(np.append(starts, len(others)), others), counts)


def _list_areas(run: Run, network: Network, area: str) -> pa.Array:
    if area == "keywords":
        keywords = network.read_papers(["keywords"])["keywords"].combine_chunks()
        words = keywords.flatten()
        reference = pa.array(
            [run.study.vocabulary.names[index] for index in run.study.vocabulary.topic_tags], pa.string()
        )
        is_reference = pc.is_in(words, reference).to_numpy(zero_copy_only=False)
        offsets = np.r_[0, np.cumsum(is_reference)][keywords.offsets.to_numpy()].astype(np.int32)
        return pc.binary_join(pa.ListArray.from_arrays(offsets, words.filter(is_reference)), " + ")
    from citescope.analyses.searches import get_reference_partition

    in_network = network.in_network
    labels = np.full(len(in_network), -1)
    if in_network.sum() > 1:
        labels[in_network] = get_reference_partition(run, network).labels
    return pa.array(labels, mask=labels < 0).cast(pa.string())


def _build_stage(run: Run, network: Network, authorships: Authorships, area: str, writer: StageWriter) -> None:
    teams = authorships.capped_teams
    papers = np.flatnonzero(teams.sizes)
    columns = _list_areas(run, network, area), network.read_papers(["venue"])["venue"].combine_chunks()
    areas, venues = (pc.dictionary_encode(column.take(papers), null_encoding="encode") for column in columns)
    keys, paper_strata = np.unique(pack_pairs(areas.indices.to_numpy(), venues.indices.to_numpy()), return_inverse=True)
    pair_counts = (estimate_pair_counts(network, authorships) * teams.sizes)[papers]
    strata = np.repeat(paper_strata, teams.sizes[papers]).astype(np.int32)
    blocks = assign_blocks(np.bincount(paper_strata, pair_counts))[strata]
    pairs = count_pairs(run.cluster, network, authorships, blocks, strata, writer.scratch)
    writer.write(AUTHOR_CONTINGENCY, [])  # The first block replaces this, unless it is empty.
    fits = map_blocks(
        run.cluster, pairs, partial(_write_block, writer), _FIT_SCHEMA, "Counting citations by area and venue"
    )
    # A stratum without citations has no fit.
    rows = pc.index_in(pa.array(np.arange(len(keys), dtype=np.int32)), fits["stratum"])
    area_codes, venue_codes = unpack_pairs(keys)
    writer.write(
        AUTHOR_STRATA,
        {
            "stratum": np.arange(len(keys)),
            "area": areas.dictionary.take(area_codes),
            "venue": venues.dictionary.take(venue_codes),
            "papers": np.bincount(paper_strata),
            **{name: fits[name].take(rows).fill_null(0) for name in ("citations", "chi_square", "deviance")},
            "status": pa.array(STATUSES).take(fits["status"].take(rows).fill_null(BOUNDARY)),
        },
    )
    writer.write_facts(ContingencyFacts(area=area))


def _write_block(writer: StageWriter, block: int, cells: pa.Table) -> pa.Table:
    is_cited = cells["citations"].to_numpy() > 0
    strata, *columns = (cells[name].to_numpy()[is_cited] for name in ("stratum", "author", "other", "citations"))
    fit = fit_loglinear(build_count_table(strata, *columns))
    expected = np.full(len(cells), np.nan, np.float32)
    expected[is_cited] = fit.expected
    counts = {name: cells[name] for name in ("stratum", "author", "other", "citations", "joint_papers")}
    writer.write(AUTHOR_CONTINGENCY, counts | {"expected": expected}, block)
    starts = find_run_starts(strata)
    return pa.table(
        {
            "stratum": strata[starts],
            "citations": np.add.reduceat(columns[-1], starts, dtype=np.int64),
            "chi_square": fit.chi_square.clip(min=0),
            "deviance": fit.deviance.clip(min=0),
            "status": fit.status,
        }
    )
