"""Scores one network, the reference or a variant, by either method."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from citescope.analyses.members import Members
from citescope.config.communities import CommunitySettings
from citescope.config.roles import RoleSettings
from citescope.graph.community.search import find_communities
from citescope.graph.components import mask_largest_component
from citescope.graph.relations import PaperGraph, Relation
from citescope.graph.roles import CommunityScores, community_scores, label_cited_works
from citescope.graph.spectral_roles import (
    MAX_DENSE_NODES,
    MAX_SPARSE_COMMUNITIES,
    SpectralScores,
    delta_h,
    spectral_scores,
)
from citescope.storage.files import Location

MAX_AUTO_SPECTRAL_NODES = 500


class SpectralResult(NamedTuple):
    columns: dict[str, np.ndarray]  # of the `roles` table
    community_count: int
    notes: list[str]


@dataclass(frozen=True)
class Scorer:
    """Picklable. A task builds `relation` once, on first use."""

    members: Members
    settings: RoleSettings

    @cached_property
    def relation(self) -> Relation:
        return self.members.load_relation(self.settings.weighted)

    def __reduce__(self) -> tuple[type["Scorer"], tuple[Members, RoleSettings]]:
        return Scorer, (self.members, self.settings)  # Without the cached `relation`.

    def search_communities(self, search: CommunitySettings, mask: np.ndarray) -> np.ndarray:
        matrix = _convert_to_matrix(self.relation.build_graph(mask))
        return find_communities(matrix, search.optimizer, search.count_trials(), search.seed).labels

    def score_by_community(self, graph: PaperGraph, labels: np.ndarray, nodes: np.ndarray) -> CommunityScores:
        """Score `nodes` of `graph`. `labels` has the community of each paper or author in it."""
        threshold, all_labels = self.settings.bridge_participation, label_cited_works(graph, labels)
        return community_scores(graph.adjacency, all_labels, graph.weights, nodes, threshold, graph.paper_count)

    def score_by_spectrum(self, graph: PaperGraph, allow_auto: bool) -> SpectralResult | None:
        """Return the spectral method's result, or None if the settings or `graph` call for the community method."""
        method, requested_count = self.settings.method, self.settings.communities
        is_requested = method == "spectral" or requested_count is not None
        is_suitable = allow_auto and graph.nodes <= MAX_AUTO_SPECTRAL_NODES
        if not is_requested and (method == "community" or not is_suitable):
            return None
        scores = self._compute_spectral_scores(graph)
        if (scores.collapsed or scores.tied) and not is_requested:
            return None
        columns = {
            "core_score": scores.importance,
            "bridge_score": scores.bridge_score,
            "w_score": scores.w_score,
            "role": scores.roles,
        }
        if graph.nodes <= self.settings.delta_h_nodes:
            columns["delta_h"] = delta_h(_convert_to_matrix(graph), scores.communities)
        return SpectralResult(
            {name: values[: graph.paper_count] for name, values in columns.items()},
            scores.communities,
            _list_spectral_warnings(scores, is_estimated=requested_count is None),
        )

    def compute_variant_roles(self, is_spectral: bool, papers: np.ndarray, memberships: Location) -> np.ndarray:
        """Return the roles of `papers` in the variant with these `memberships`; "" for those that it lacks."""
        table = memberships.read_table(["node", "community"])
        labels = np.full(self.members.network.arrays.graph.nodes, -1, np.int32)
        labels[table["node"].to_numpy()] = table["community"].to_numpy()
        mask = labels >= 0
        graph, is_present = self.relation.build_graph(mask), mask[papers]
        nodes, roles = np.cumsum(mask)[papers[is_present]] - 1, np.full(len(papers), "", "U6")
        if not is_spectral:
            roles[is_present] = self.score_by_community(graph, labels[mask], nodes).roles
        elif graph.nodes > (self.settings.communities or 2) and _is_connected(graph):
            roles[is_present] = self._compute_spectral_scores(graph).roles[nodes]
        return roles

    def _compute_spectral_scores(self, graph: PaperGraph) -> SpectralScores:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Eigenvalues")  # `_list_spectral_warnings` reports ties.
            return spectral_scores(_convert_to_matrix(graph), self.settings.communities)


def _is_connected(graph: PaperGraph) -> bool:
    return bool(mask_largest_component(graph.adjacency, np.ones(graph.nodes, dtype=bool)).all())


def _convert_to_matrix(graph: PaperGraph) -> sparse.csr_array:
    weights = np.ones(len(graph.indices)) if graph.weights is None else graph.weights
    return sparse.csr_array((weights, graph.indices, graph.indptr), shape=(graph.nodes, graph.nodes))


def _list_spectral_warnings(scores: SpectralScores, is_estimated: bool) -> list[str]:
    notes, count, node_count = [], scores.communities, len(scores.importance)
    if scores.collapsed:
        notes.append(
            "The w-score marks most important nodes as bridges, as it does on sparse networks, so do not rely on the "
            'roles. The "community" method has no such fault.'
        )
    if scores.tied:
        notes.append(
            f"Eigenvalues {count} and {count + 1} tie, so the scores are not unique. Change `roles.communities`."
        )
    if is_estimated and node_count > MAX_DENSE_NODES and count == MAX_SPARSE_COMMUNITIES:
        notes.append(f"The estimate of the number of communities stopped at its limit of {count}.")
    if node_count > MAX_AUTO_SPECTRAL_NODES:
        effective_count = 1 / np.square(scores.importance).sum()
        notes.append(
            f"The index I is concentrated on about {effective_count:,.0f} of {node_count:,} nodes. "
            'On large sparse networks it misses most communities, which the "community" method does not.'
        )
    return notes
