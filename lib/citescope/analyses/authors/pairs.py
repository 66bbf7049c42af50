"""The weighted coauthorship and author-citation tables."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.authors.pair_counts import assign_blocks, count_pairs, estimate_pair_counts, map_blocks
from citescope.analyses.authorships import Authorships
from citescope.network.stored import Network
from citescope.schemas.authors import AUTHOR_CITATIONS, COAUTHORSHIPS, PairCounts, PairFacts
from citescope.schemas.base import Table
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.analyses.run import Run


class Links(NamedTuple):
    """A weighted network, sorted by tail and head."""

    tails: np.ndarray
    heads: np.ndarray
    weights: np.ndarray

    def apply_threshold(self, min_weight: int) -> Links:
        return self if min_weight == 1 else self.apply_mask(self.weights >= min_weight)

    def apply_mask(self, mask: np.ndarray) -> Links:
        return Links(*(column[mask] for column in self))


def build_pairs(run: Run, network: Network, authorships: Authorships) -> Stage:
    return run.stage("author-pairs", authorships.key, partial(_build_stage, run, network, authorships))


def read_links(stage: Stage, table: Table) -> Links:
    """Read one column at a time, so that only one is in memory twice."""
    return Links(*(stage.table(table, [name])[name].to_numpy() for name in table.columns))


def _build_stage(run: Run, network: Network, authorships: Authorships, writer: StageWriter) -> None:
    from pyspark.sql import functions as F

    teams = authorships.capped_teams
    pair_counts = np.bincount(teams.values, estimate_pair_counts(network, authorships)[teams.owners])
    blocks = assign_blocks(pair_counts)[teams.values]
    run.cluster.start(is_large=blocks.max(initial=0) > 0)
    pairs = count_pairs(run.cluster, network, authorships, blocks, np.zeros_like(blocks), writer.scratch)
    pairs = pairs.where((F.col("citations") > 0) | (F.col("author") < F.col("other")))
    for table in (COAUTHORSHIPS, AUTHOR_CITATIONS):  # The first block replaces these, unless it is empty.
        writer.write(table, [])
    sizes = map_blocks(
        run.cluster, pairs, partial(_write_block, writer), "edges long, arcs long", "Counting author pairs"
    )
    counts = PairCounts(
        **authorships.count_exclusions(network).model_dump(),
        coauthor_pairs=sizes["edges"].to_numpy().sum(),
        citation_arcs=sizes["arcs"].to_numpy().sum(),
    )
    writer.write_facts(PairFacts(counts=counts))


def _write_block(writer: StageWriter, block: int, rows: pa.Table) -> pa.Table:
    edges = rows.filter((pc.field("joint_papers") > 0) & (pc.field("author") < pc.field("other")))
    arcs = rows.filter(pc.field("citations") > 0)
    for table, links, weight in ((COAUTHORSHIPS, edges, "joint_papers"), (AUTHOR_CITATIONS, arcs, "citations")):
        writer.write(table, links.select(["author", "other", weight]).rename_columns(list(table.columns)), block)
    return pa.table({"edges": [len(edges)], "arcs": [len(arcs)]})
