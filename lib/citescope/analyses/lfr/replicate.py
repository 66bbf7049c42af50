"""The executors' task: both greedy orders for one keyword assignment on one LFR graph."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.graph.ablation import CASES, Tags, find_greedy_order, mask_keyword_network
from citescope.graph.adjacency import Adjacency, induce_subgraph
from citescope.graph.community.scores import Scores, compare_partitions
from citescope.graph.community.search import search_graph
from citescope.graph.components import mask_largest_component
from citescope.graph.lfr import LfrGraph, LfrParameters, assign_keywords, generate_lfr
from citescope.schemas.lfr import CURVES, LFR_GRAPHS
from citescope.storage.keys import derive_seed

_SCHEMA = pa.unify_schemas([CURVES.schema, LFR_GRAPHS.schema])


class Replicate(NamedTuple):
    parameters: LfrParameters
    number: int
    optimizer: str
    trials: int
    study_seed: int

    @property
    def seed(self) -> int:
        """The graph's seed. It is independent of `optimizer`, so that optimizers can be compared on equal graphs."""
        return derive_seed("lfr", self.study_seed, self.parameters.size, self.number)


def run_ablation(task: tuple[Replicate, float]) -> pa.Table:
    """Return the rows of `curves` for a (replicate, rho), each joined with the graph's row of `lfr_graphs`."""
    replicate, rho = task
    graph, reference, graph_row = _compute_reference(replicate)
    keyword_count = replicate.parameters.communities
    keywords = assign_keywords(graph.labels, rho, replicate.seed)
    tags = Tags(np.arange(len(keywords), dtype=np.int32), keywords)
    counts = np.bincount(graph.labels * keyword_count + keywords, minlength=keyword_count**2).reshape(
        keyword_count, keyword_count
    )
    shared_columns = graph_row | {"rho": rho, "purity": np.mean(counts.max(axis=1) / counts.sum(axis=1))}
    rows = []
    for case in CASES:
        remaining = list(range(keyword_count))
        for step, keyword in enumerate(find_greedy_order(graph.adjacency, tags, remaining, case), 1):
            remaining.remove(keyword)
            variant = _score_variant(
                graph.adjacency, mask_keyword_network(graph.adjacency, tags, remaining), reference, replicate
            )
            rows.append(shared_columns | variant | {"experiment": case, "step": step, "keyword": keyword})
    return pa.Table.from_pylist(rows, _SCHEMA)


@lru_cache(maxsize=1)  # The items of one graph are consecutive in a task.
def _compute_reference(replicate: Replicate) -> tuple[LfrGraph, np.ndarray, dict[str, Any]]:
    """Return the graph, the communities of its largest component (-1 outside), and its `lfr_graphs` row."""
    graph = generate_lfr(replicate.parameters, replicate.seed)
    mask = mask_largest_component(graph.adjacency, np.ones(graph.adjacency.nodes, dtype=bool))
    labels = np.full(graph.adjacency.nodes, -1, np.int32)
    labels[mask] = _find_communities(graph.adjacency, mask, replicate)[0]
    row = {
        "size": graph.adjacency.nodes,
        "replicate": replicate.number,
        "edges": len(graph.adjacency.indices) // 2,
        "mean_degree": graph.mean_degree,
        "mixing": graph.mixing,
        "found_communities": labels.max() + 1,
        "planted_nmi": compare_partitions(labels[mask], graph.labels[mask]).nmi,
    }
    return graph, labels, row


def _score_variant(graph: Adjacency, mask: np.ndarray, reference: np.ndarray, replicate: Replicate) -> dict[str, Any]:
    labels, codelength = _find_communities(graph, mask, replicate)
    reference_labels = reference[mask]
    is_shared = reference_labels >= 0
    scores = (
        compare_partitions(reference_labels[is_shared], labels[is_shared])
        if is_shared.sum() > 1
        else [None] * len(Scores._fields)
    )
    return {
        "nodes": len(labels),
        "relative_size": len(labels) / np.count_nonzero(reference >= 0),
        "communities": labels.max() + 1,
        "codelength": codelength,
        **dict(zip(Scores._fields, scores, strict=True)),
    }


def _find_communities(graph: Adjacency, mask: np.ndarray, replicate: Replicate) -> tuple[np.ndarray, float]:
    seed = derive_seed(replicate.seed, np.packbits(mask))
    partition = search_graph(induce_subgraph(graph, mask), replicate.optimizer, replicate.trials, seed)
    return partition.labels, partition.codelength
