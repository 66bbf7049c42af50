"""Community detection by the undirected two-level map equation, or by Leiden. See docs/search.md."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np

from citescope.common.errors import InputError
from citescope.graph.adjacency import Adjacency
from citescope.graph.community.contraction import GroupGraph, contract_groups
from citescope.graph.community.leiden import LeidenOptimizer
from citescope.graph.community.mapequation.fast import FastOptimizer
from citescope.graph.community.mapequation.graphs import Graph, convert_matrix
from citescope.graph.community.mapequation.levels import MAX_VOLUME
from citescope.graph.community.mapequation.partition import Partition
from citescope.graph.community.mapequation.trials import Optimizer, evaluate_block, split_block
from citescope.graph.relations import PaperGraph

DEFAULT_TRIALS = 4
OPTIMIZERS = ("fast", "infomap", "leiden")
# To score a graph, the infomap package takes about 200 bytes and 4 microseconds an edge.
MAX_SCORED_EDGES = 1_000_000


def find_communities(adjacency: Any, optimizer: str = "fast", trials: int = DEFAULT_TRIALS, seed: int = 1) -> Partition:
    """Find the communities of a graph given as a square SciPy sparse matrix or array.

    Entries are edge weights. Where `[i, j]` and `[j, i]` differ, the larger is the weight of the undirected edge.
    A node without edges is a community of its own. More trials give a better optimum, and the same arguments
    always give the same partition.
    """
    return _run_search(convert_matrix(adjacency), optimizer, _list_trials(trials), seed, {})


def search_graph(graph: Adjacency | PaperGraph, optimizer: str, trials: int, seed: int) -> Partition:
    """`find_communities` for a CSR graph, without importing SciPy."""
    return search_block(graph, optimizer, _list_trials(trials), seed)


def split_trials(trials: int, pieces: int) -> list[range]:
    """Return at most `pieces` blocks of trials for `search_block`, the largest as small as the tree allows."""
    blocks = [_list_trials(trials)]
    while len(blocks) < min(pieces, trials):
        largest = max(range(len(blocks)), key=lambda index: len(blocks[index]))
        blocks[largest : largest + 1] = split_block(blocks[largest])
    return blocks


def search_block(graph: Adjacency | PaperGraph, optimizer: str, block: range, seed: int) -> Partition:
    """Run one block of `split_trials`."""
    return _run_search(graph, optimizer, block, seed, {})


def merge_blocks(
    graph: Adjacency | PaperGraph, optimizer: str, blocks: Sequence[range], partitions: Sequence[Partition], seed: int
) -> Partition:
    """Combine the results of all blocks into the partition that `search_graph` returns."""
    trials = range(max(block.stop for block in blocks))
    return _run_search(graph, optimizer, trials, seed, dict(zip(blocks, partitions, strict=True)))


def compute_codelength(graph: Adjacency | PaperGraph, labels: np.ndarray) -> float:
    """Evaluate the map equation for `labels`, which has a small non-negative integer for each node."""
    return float(Graph(*graph[:3]).compute_codelength(labels)) if len(graph.indices) else 0.0


def score_with_infomap(graph: Adjacency | PaperGraph, labels: np.ndarray) -> float:
    """Compute the codelength of a partition with the infomap package.

    Above `MAX_SCORED_EDGES` the package gets one node for each community. That changes only the entropy of the nodes'
    flows, a term that no partition affects, which is corrected here.
    """
    from citescope.graph.community.mapequation.package import InfomapOptimizer

    scored, labels, entropy_offset = Graph(*graph[:3]), np.asarray(labels), 0.0
    if len(graph.indices) // 2 > MAX_SCORED_EDGES:
        groups = contract_groups(graph, labels)
        scored, labels = _build_group_graph(groups), np.arange(len(groups.sizes))
        entropy_offset = _compute_entropy(graph.degrees) - _compute_entropy(groups.volumes)
    core, is_linked = scored.drop_isolated_nodes()
    return InfomapOptimizer(core).compute_codelength(labels[is_linked]) + entropy_offset if core.nodes else 0.0


def _build_group_graph(groups: GroupGraph) -> Graph:
    """Return the contracted graph, with each group's internal volume as its self-loop."""
    from scipy import sparse

    links = sparse.csr_array((groups.weights, (groups.sources, groups.targets)), shape=(len(groups.sizes),) * 2)
    links = links + links.T
    return convert_matrix(links + sparse.diags_array(groups.volumes - links.sum(axis=1)))


def _compute_entropy(weights: np.ndarray) -> float:
    shares = weights[weights > 0] / weights.sum()
    return -float(np.sum(shares * np.log2(shares)))


def _run_search(
    source: Graph | Adjacency | PaperGraph, name: str, block: range, seed: int, finished: dict[range, Partition]
) -> Partition:
    graph = Graph(*source[:3])
    if name not in OPTIMIZERS:
        raise InputError(f"Unknown optimizer {name!r}. Use 'fast', 'infomap' or 'leiden'.")
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"The seed must be an integer from 0 up, not {seed!r}.")
    if len(graph.indices) > MAX_VOLUME:
        raise InputError(f"The graph has more than {MAX_VOLUME // 2:,} edges. Search a part of it.")
    core, is_linked = graph.drop_isolated_nodes()
    if not core.nodes:
        return Partition(np.arange(graph.nodes, dtype=np.int32), 0.0)
    is_paper = np.arange(graph.nodes) < (source.paper_count if isinstance(source, PaperGraph) else graph.nodes)
    optimizer = _create_optimizer(name, core, is_paper[is_linked])
    candidates = {
        trials: optimizer.resume(np.unique(partition.labels[is_linked], return_inverse=True)[1], partition.codelength)
        for trials, partition in finished.items()
    }
    labels, codelength = optimizer.finish(evaluate_block(optimizer, block, int(seed), candidates))
    if core.nodes < graph.nodes:
        groups = np.cumsum(~is_linked) + labels.max()
        groups[is_linked] = labels
        labels = groups
    return Partition.from_groups(labels, codelength)


def _create_optimizer(name: str, graph: Graph, is_paper: np.ndarray) -> Optimizer:
    if name == "fast":
        return FastOptimizer(graph)
    if name == "leiden":
        return LeidenOptimizer(graph, is_paper)
    from citescope.graph.community.mapequation.package import InfomapOptimizer

    return InfomapOptimizer(graph)


def _list_trials(trials: int) -> range:
    if not isinstance(trials, Integral) or trials < 1:
        raise InputError(f"The number of trials must be an integer from 1 up, not {trials!r}.")
    return range(trials)
