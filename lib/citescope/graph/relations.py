"""The relations that link papers, and the graph that each gives for a subset of the papers. See docs/robustness.md."""

from bisect import bisect_left
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency, induce_subgraph, undirected
from citescope.graph.components import (
    find_root,
    label_components,
    mask_largest_component,
    mask_largest_label,
    sample_connected_subgraph,
)


class PaperGraph(NamedTuple):
    """An undirected CSR graph to search. The first `paper_count` nodes are papers; the rest are cited works."""

    indptr: np.ndarray  # int64
    indices: np.ndarray  # int32
    weights: np.ndarray | None  # positive float64, aligned with `indices`; None if all are 1
    paper_count: int

    @property
    def nodes(self) -> int:
        return len(self.indptr) - 1

    @property
    def edge_count(self) -> int:
        return len(self.indices) // 2

    @property
    def adjacency(self) -> Adjacency:
        return Adjacency(self.indptr, self.indices)

    @property
    def degrees(self) -> np.ndarray:
        """The weighted degree of each node."""
        if self.weights is None:
            return np.diff(self.indptr)
        return np.bincount(np.repeat(np.arange(self.nodes), np.diff(self.indptr)), self.weights, self.nodes)


class Relation(Protocol):
    """The links among all selected papers. Every mask has one entry per selected paper."""

    def mask_largest_component(self, selected: np.ndarray) -> np.ndarray:
        """Mask the component with the most papers in the graph of the `selected` papers."""

    def sample_component(self, mask: np.ndarray, size: int, seed: int) -> np.ndarray:
        """Remove random papers from `mask` while its largest component keeps `size` papers; mask that component."""

    def build_graph(self, mask: np.ndarray) -> PaperGraph:
        """Build the graph of the papers in `mask`, renumbered in their original order."""


@dataclass(frozen=True)
class DirectCitation:
    """Links two papers if either cites the other."""

    graph: Adjacency

    def mask_largest_component(self, selected: np.ndarray) -> np.ndarray:
        return mask_largest_component(self.graph, selected)

    def sample_component(self, mask: np.ndarray, size: int, seed: int) -> np.ndarray:
        sample = mask.copy()
        sample[mask] = sample_connected_subgraph(induce_subgraph(self.graph, mask), size, seed)
        return sample

    def build_graph(self, mask: np.ndarray) -> PaperGraph:
        subgraph = induce_subgraph(self.graph, mask)
        return PaperGraph(*subgraph, None, subgraph.nodes)


@dataclass(frozen=True)
class Similarity:
    """Weighted links between nearest neighbours, by bibliographic coupling or co-citation.

    Keeping `neighbor_count` links per paper can disconnect a cohesive group of more papers than that. Such
    components therefore count as part of the largest one.
    """

    graph: Adjacency
    weights: np.ndarray  # aligned with `graph.indices`
    neighbor_count: int

    def mask_largest_component(self, selected: np.ndarray) -> np.ndarray:
        labels = label_components(self.graph, selected)
        is_large = np.bincount(labels[selected], minlength=len(labels)) > self.neighbor_count
        return mask_largest_label(labels) | (selected & is_large[labels])

    def sample_component(self, mask: np.ndarray, size: int, seed: int) -> np.ndarray:
        ranks = np.full(len(mask), len(mask))
        ranks[mask] = np.random.default_rng(seed).permutation(int(mask.sum()))
        counts = range(min(size, int(mask.sum())), int(mask.sum()) + 1)
        index = bisect_left(counts, size, key=lambda count: self.mask_largest_component(ranks < count).sum())
        return self.mask_largest_component(ranks < counts.start + index) if index < len(counts) else mask

    def build_graph(self, mask: np.ndarray) -> PaperGraph:
        subgraph = induce_subgraph(self.graph, mask)
        is_kept = np.repeat(mask, self.graph.degrees) & mask[self.graph.indices]
        return PaperGraph(*subgraph, self.weights[is_kept].astype(np.float64), subgraph.nodes)


@dataclass(frozen=True)
class ExtendedCitation:
    """Direct citation, plus a node for each other work that two or more of the papers cite (Waltman et al. 2020).

    `works[indptr[paper] : indptr[paper + 1]]` are the distinct works that `paper` cites. A work index below the
    paper count is that selected paper. A selected paper outside a mask is treated like any other cited work.
    """

    indptr: np.ndarray  # int64
    works: np.ndarray  # int32, below `work_count`
    work_count: int

    def mask_largest_component(self, selected: np.ndarray) -> np.ndarray:
        return self._mask_first_component(np.flatnonzero(selected), len(selected) + 1)

    def sample_component(self, mask: np.ndarray, size: int, seed: int) -> np.ndarray:
        return self._mask_first_component(np.random.default_rng(seed).permutation(np.flatnonzero(mask)), size)

    def build_graph(self, mask: np.ndarray) -> PaperGraph:
        list_lengths, paper_count = np.diff(self.indptr), int(mask.sum())
        cited = self.works[np.repeat(mask, list_lengths)]
        citing = np.repeat(np.arange(paper_count, dtype=np.int32), list_lengths[mask])
        is_extra = np.bincount(cited, minlength=self.work_count) >= 2
        is_extra[: len(mask)] &= ~mask
        nodes = np.concatenate([np.flatnonzero(mask), np.flatnonzero(is_extra)])
        new_index = np.full(self.work_count, -1, np.int32)
        new_index[nodes] = np.arange(len(nodes))
        cited = new_index[cited]
        return PaperGraph(*undirected(len(nodes), citing[cited >= 0], cited[cited >= 0]), None, paper_count)

    def _mask_first_component(self, order: np.ndarray, size: int) -> np.ndarray:
        return mask_largest_label(_percolate_papers(self.indptr, self.works, self.work_count, order, size))


@kernel
def _percolate_papers(
    indptr: np.ndarray, works: np.ndarray, work_count: int, order: np.ndarray, size: int
) -> np.ndarray:
    """Add papers in `order` until a component has `size` of them. Return component labels; -1 if not added."""
    parent = np.arange(work_count, dtype=np.int32)
    paper_counts = np.zeros(work_count, np.int32)
    labels = np.full(len(indptr) - 1, -1, np.int32)
    for paper in order:
        labels[paper] = root = find_root(parent, paper)
        paper_counts[root] += 1
        for entry in range(indptr[paper], indptr[paper + 1]):
            other = find_root(parent, works[entry])
            if other != root:
                root, other = min(root, other), max(root, other)
                parent[other] = root
                paper_counts[root] += paper_counts[other]
        if paper_counts[root] >= size:
            break
    for paper in range(len(labels)):
        if labels[paper] >= 0:
            labels[paper] = find_root(parent, paper)
    return labels
