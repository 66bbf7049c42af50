"""The exact tests of the beta and p1 models: which fibre is walked, and what is measured on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from citescope.common.kernel import kernel
from citescope.graph.models.beta import BetaFit
from citescope.graph.models.fibres.walk import Fibre, run_walk
from citescope.graph.models.p1 import Arcs, P1Fit, Reciprocation
from citescope.graph.rows import group_rows

# With more arcs, walks that leave the fibre of constant reciprocation seldom return to it.
MAX_EXCURSION_ARCS = 200


class GraphChain(NamedTuple):
    """A graph on its fibre, with the fitted models that this fibre can test."""

    fibre: Fibre
    fits: Sequence[BetaFit] | Sequence[P1Fit]

    @property
    def size(self) -> int:
        return len(self.fibre.ends)

    def advance(self, steps: int, seed: int) -> tuple["GraphChain", int]:
        fibre, move_count = run_walk(self.fibre, steps, seed)
        return self._replace(fibre=fibre), move_count

    def compute_statistics(self) -> list[float]:
        """Return each fit's chi-square, then the number of triangles (transitive triples in a directed graph)."""
        nodes, ends, arcs = self.fibre[:3]
        if isinstance(self.fits[0], BetaFit):
            # Orienting each edge towards its end of higher degree makes every triangle one transitive triple.
            tails, heads = _orient_by_degree(np.bincount(ends.ravel(), minlength=nodes), *ends.T)
            chi_squares = [self.fits[0].compute_chi_square(tails, heads)]
        else:
            graph = Arcs.from_endpoints(nodes, *np.concatenate([ends, ends[arcs:, ::-1]]).T)
            tails, heads = graph.tails, graph.heads
            chi_squares = [fit.compute_chi_square(graph) for fit in self.fits if isinstance(fit, P1Fit)]
        successors = group_rows(nodes, tails, heads)
        lower_ends, higher_ends = _orient_by_degree(successors.sizes, tails, heads)
        return [*chi_squares, _count_transitive_triples(*successors, *group_rows(nodes, higher_ends, lower_ends))]


def build_beta_fibre(nodes: int, tails: np.ndarray, heads: np.ndarray) -> Fibre:
    return Fibre(nodes, _stack_endpoints(tails, heads), arcs=0)


def select_fibre_kind(reciprocation: Reciprocation, arcs: int) -> Reciprocation:
    """Return the fibre to test this model on. The dyad-dependent fibre is valid for the other models too."""
    return "dyad" if reciprocation == "constant" and arcs > MAX_EXCURSION_ARCS else reciprocation


def build_p1_fibre(graph: Arcs, reciprocation: Reciprocation, rho: float = 0) -> Fibre:
    nodes, tails, heads, mutual = graph
    ends = _stack_endpoints(tails, heads)
    if reciprocation == "dyad":
        return Fibre(nodes, np.concatenate([ends[~mutual], ends[mutual & (tails < heads)]]), int((~mutual).sum()))
    # A move that removes a mutual pair is about exp(rho) times as likely as its reverse.
    penalty = float(np.clip(abs(rho) + 0.5, 1.5, 6)) if reciprocation == "constant" else 0.0
    return Fibre(nodes, ends, len(ends), opposed_arcs=True, penalty=penalty)


def _stack_endpoints(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    return np.stack([tails, heads], axis=1).astype(np.int32)


def _orient_by_degree(degrees: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    rank = degrees * len(degrees) + np.arange(len(degrees))
    is_reversed = rank[tails] > rank[heads]
    return np.where(is_reversed, heads, tails), np.where(is_reversed, tails, heads)


@kernel
def _count_transitive_triples(
    indptr: np.ndarray, heads: np.ndarray, partner_indptr: np.ndarray, partners: np.ndarray
) -> int:
    """Count, over all arcs, the successors that both ends share.

    Each arc is listed at the end with more successors, so that a hub's are marked once and not read per neighbour.
    """
    marked_by = np.full(len(indptr) - 1, -1, np.int32)
    triples = 0
    for node in range(len(marked_by)):
        for arc in range(indptr[node], indptr[node + 1]):
            marked_by[heads[arc]] = node
        for index in range(partner_indptr[node], partner_indptr[node + 1]):
            for arc in range(np.uint64(indptr[partners[index]]), np.uint64(indptr[partners[index] + 1])):
                triples += marked_by[np.uint32(heads[arc])] == node
    return triples
