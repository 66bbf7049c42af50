"""Counts joint papers and citations between authors with DataFrame joins and aggregations."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from citescope.analyses.authorships import Authorships
from citescope.common.arrays import pack_pairs
from citescope.graph.rows import split_blocks
from citescope.network.stored import Network
from citescope.spark.cluster import Cluster
from citescope.spark.frames import Partitioner, write_table
from citescope.storage import object_storage
from citescope.storage.files import Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

PAIRS_PER_BLOCK = 3_000_000


def estimate_pair_counts(network: Network, authorships: Authorships) -> np.ndarray:
    """Return, per paper, an upper bound on the number of pairs that it gives each of its authors."""
    sizes, (citing, cited) = authorships.capped_teams.sizes, network.read_citations()
    return sizes + np.bincount(citing, sizes[cited], len(sizes))


def assign_blocks(pair_counts: np.ndarray) -> np.ndarray:
    """Return a block for each entry, so that consecutive entries form blocks of about PAIRS_PER_BLOCK pairs."""
    sizes = [block.stop - block.start for block in split_blocks(pair_counts, PAIRS_PER_BLOCK)]
    return np.repeat(np.arange(len(sizes), dtype=np.int32), sizes)


def count_pairs(
    cluster: Cluster,
    network: Network,
    authorships: Authorships,
    blocks: np.ndarray,
    strata: np.ndarray,
    scratch: Location,
) -> DataFrame:
    """Return `citations` and `joint_papers` by `block`, `stratum`, `author` and `other`, partitioned by `block`.

    `blocks` and `strata` are aligned with the values of `authorships.capped_teams`, and are those of the citing author.
    """
    from pyspark.sql import functions as F

    teams, (citing, cited) = authorships.capped_teams, network.read_citations()
    nodes = np.flatnonzero(teams.sizes).astype(np.int32)
    members = pa.ListArray.from_arrays(teams.indptr.astype(np.int32), teams.values).take(nodes)
    # A paper links to itself for its coauthor pairs, and to each paper that it cites for its citation pairs.
    is_citation = np.repeat([False, True], [len(nodes), len(citing)])
    partitioner = Partitioner.for_rows(cluster, len(is_citation))
    create_frame = partial(_create_frame, partitioner, scratch)
    links = create_frame(node=np.r_[nodes, citing], target=np.r_[nodes, cited], is_citation=is_citation)
    targets = create_frame(target=nodes, team=members)
    authors = create_frame(node=teams.owners, author=teams.values, block=blocks, stratum=strata)
    joined = partitioner.join(partitioner.join(links, targets, "target", "inner"), authors, "node", "inner")
    # Shuffling before the teams are exploded moves fewer rows, and the aggregation then needs no shuffle.
    partitioned = Partitioner(cluster, 2 * int(blocks.max(initial=0)) + 1).partition(joined, "block")
    pairs = partitioned.select("block", "stratum", "author", "is_citation", F.explode("team").alias("other"))
    return (
        pairs.where(F.col("author") != F.col("other"))
        .groupBy("block", "stratum", "author", "other")
        .agg(
            F.count_if("is_citation").cast("int").alias("citations"),
            F.count_if(~F.col("is_citation")).cast("int").alias("joint_papers"),
        )
    )


def map_blocks(
    cluster: Cluster, pairs: DataFrame, function: Callable[[int, pa.Table], pa.Table], schema: str, label: str
) -> pa.Table:
    """Call `function(block, rows)` on executors for each non-empty block of `count_pairs`, and collect the results.

    The rows are sorted by stratum, author and other.
    """
    s3_options = dict(object_storage.s3_options)

    def process_block(rows: pa.Table) -> pa.Table:
        object_storage.s3_options.update(s3_options)
        keys = pack_pairs(rows["stratum"].to_numpy(), rows["author"].to_numpy())
        ranks = np.unique(keys, return_inverse=True)[1]
        return function(rows["block"][0].as_py(), rows.take(np.argsort(pack_pairs(ranks, rows["other"].to_numpy()))))

    return cluster.collect(pairs.groupBy("block").applyInArrow(process_block, schema), label)


def _create_frame(partitioner: Partitioner, scratch: Location, **columns: Any) -> DataFrame:
    """Pass columns to the executors through shared storage, since Spark Connect limits the size of a local relation."""
    table = pa.table(columns)
    return partitioner.read(write_table(table, scratch), table.schema)
