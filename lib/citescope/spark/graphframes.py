"""Weakly connected components with GraphFrames."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pyarrow as pa

from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.common.progress import log_step
from citescope.graph.adjacency import Adjacency
from citescope.graph.basins import find_basins
from citescope.graph.components import label_components
from citescope.spark.cluster import Cluster
from citescope.spark.frames import cache_frame

# One task contracts this many edges in well under a second.
EDGES_PER_SLICE = 20_000_000
type GraphLoader = Callable[[], tuple[Adjacency, np.ndarray]]


def find_unavailability_reason(cluster: Cluster) -> str | None:
    """Return the reason why GraphFrames cannot run in this session, or None if it can."""
    if cluster.is_connect:
        plugins = cluster.get_setting("spark.connect.extensions.relation.classes") or ""
        return None if "GraphFramesConnect" in plugins else "this Spark Connect server does not have its plugin"
    from graphframes import GraphFrame

    try:
        GraphFrame(cluster.spark.range(0), cluster.spark.sql("SELECT 0L AS src, 0L AS dst"))
    except Exception as error:
        if "ClassNotFoundException" not in str(error):
            raise
        return "its jars are not in this Spark session"
    return None


def compute_components(cluster: Cluster, load: GraphLoader, slices: int | None = None) -> np.ndarray:
    """Label each node with the lowest node of its component, or -1. `load` reads a graph and a mask from storage.

    GraphFrames' cost is per vertex and round, so it receives a contracted graph with the same components. Its vertices
    are basins, and each task replaces its slice of the edges by one star for each component of that slice.
    """
    from graphframes import GraphFrame

    graph, keep = load()
    basins, lowest_nodes = find_basins(graph, keep)
    slices = slices or 1 + len(graph.indices) // 2 // EDGES_PER_SLICE
    stars = cluster.create_frame(partial(_contract_slice, load, slices), slices, "src long, dst long")
    with cache_frame(stars), log_step("Finding components with GraphFrames"):
        contracted = GraphFrame(cluster.spark.range(0, len(lowest_nodes), 1, slices), stars)
        if slices == 1:  # GraphX takes a round per hop, and one slice's stars have a diameter of two.
            components = contracted.connectedComponents(algorithm="graphx")
        else:
            components = contracted.connectedComponents("two_phase", broadcastThreshold=-1, use_local_checkpoints=True)
        rows = cluster.collect(components.select("id", "component")).sort_by("id")
        components.unpersist()
    labels = np.where(keep, lowest_nodes[rows["component"].to_numpy()[basins]], -1)
    _check_labels(graph, labels)
    return labels


def _contract_slice(load: GraphLoader, slices: int, index: int) -> Iterator[pa.RecordBatch]:
    graph, keep = load()
    # An edge belongs to the slice that holds the row of its higher end.
    first, last = graph.indptr[[graph.nodes * index // slices, graph.nodes * (index + 1) // slices]]
    labels = label_components(Adjacency(graph.indptr.clip(first, last), graph.indices), keep)
    basins = find_basins(graph, keep)[0]
    centers, leaves = basins[labels[keep]], basins[keep]
    sources, destinations = unpack_pairs(sort_unique(pack_pairs(centers, leaves)[centers != leaves]))
    yield pa.record_batch({"src": sources.astype(np.int64), "dst": destinations.astype(np.int64)})


def _check_labels(graph: Adjacency, labels: np.ndarray) -> None:
    """Several GraphFrames releases split components without an error, so no edge may join two labels."""
    tails, heads = np.repeat(labels, np.diff(graph.indptr)), labels[graph.indices]
    if ((tails != heads) & (tails >= 0) & (heads >= 0)).any():
        raise RuntimeError("GraphFrames put the two ends of an edge in different components. Use 0.12.3 or later.")
