"""Builds any relation from reference lists, and converts relations to and from arrays of links."""

from typing import NamedTuple

import numpy as np

from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.neighbors import build_incidence, find_neighbors, link_neighbors
from citescope.graph.reference_lists import ReferenceLists
from citescope.graph.relations import DirectCitation, ExtendedCitation, Relation, Similarity


class Links(NamedTuple):
    """The CSR entries of a relation, sorted by `source` and `target`."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


def build_relation(
    lists: ReferenceLists, name: str, mask: np.ndarray, neighbor_count: int, max_frequency: int
) -> Relation:
    """Build relation `name` as it would be if only the papers in `mask` were selected."""
    if name == "extended":
        return ExtendedCitation(lists.indptr, lists.works, lists.work_count)
    if name == "direct":
        is_paper = lists.works < lists.paper_count
        return DirectCitation(undirected(lists.paper_count, lists.citing[is_paper], lists.works[is_paper]))
    incidence = build_incidence(lists, name, mask, max_frequency)
    neighbors = find_neighbors(incidence, np.flatnonzero(mask), neighbor_count)
    return link_neighbors(lists.paper_count, neighbors, neighbor_count)


def restore_relation(name: str, paper_count: int, links: Links, neighbor_count: int) -> Relation:
    """Rebuild the relation `extended`, `coupling` or `cocitation` from its stored `links`."""
    indptr = np.searchsorted(links.source, np.arange(paper_count + 1, dtype=np.int32))
    targets = np.require(links.target, np.int32, ["C", "W"])
    if name == "extended":
        return ExtendedCitation(indptr, targets, max(paper_count, int(targets.max(initial=-1)) + 1))
    return Similarity(Adjacency(indptr, targets), links.weight, neighbor_count)
