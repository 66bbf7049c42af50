"""One interface to the citation network and the coauthorship network, for the analyses that run on either."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.authorships import Authorships, build_authorships
from citescope.common.errors import InputError
from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.relations import DirectCitation, Relation, Similarity
from citescope.graph.rows import Rows, group_rows
from citescope.network.stored import Network

if TYPE_CHECKING:
    from citescope.analyses.run import Run


class Names(NamedTuple):
    """Strings by paper node and by member. A paper without a title has its id as the title."""

    paper_ids: pa.Array
    titles: pa.Array
    members: pa.Array
    are_authors: bool

    def build_columns(self, members: np.ndarray) -> dict[str, Any]:
        """Return the `paper_id`, `author` and `name` columns of `members`."""
        nulls = pa.nulls(len(members))
        return {
            "paper_id": nulls if self.are_authors else self.paper_ids.take(members),
            "author": members if self.are_authors else nulls,
            "name": self.members.take(members),
        }


class Members(Protocol):
    """A network's nodes: papers or authors. Picklable."""

    @property
    def network(self) -> Network: ...

    @property
    def key(self) -> list[Any]:
        """Identifies the members and their edges in a stage's inputs."""

    @property
    def notes(self) -> list[str]:
        """Warnings about the papers that add no edges."""

    @property
    def members_by_paper(self) -> Rows:
        """For each paper, its authors or the papers that it cites."""

    def read_names(self) -> Names: ...

    def list_edges(self, papers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the paper and the two endpoints of each coauthor pair or direct citation that `papers` create."""

    def load_relation(self, weighted: bool) -> Relation:
        """Return the links among the members. With `weighted`, a link counts once for each paper that creates it."""


def open_members(
    run: Run, kind: str, max_pairs: int, max_team_size: int | None = None, extra_pairs: int = 0
) -> Members:
    """Open the "citation" or "coauthorship" network. Raise InputError if it has over `max_pairs` coauthor pairs.

    The default `max_team_size` is that of `[authors]`, raised as far as `extra_pairs` more pairs allow.
    """
    from citescope.analyses.network.job import build_network, require_citations

    network = build_network(run)
    if kind == "citation":
        require_citations(network)
        return Papers(network, run.study.network.relation == "direct")
    authorships = build_authorships(run, network)
    team_counts = np.bincount(authorships.teams.sizes)
    sizes = np.arange(len(team_counts))
    pair_counts = np.cumsum(team_counts * sizes * (sizes - 1) // 2)  # by maximum team size
    cap = min(max_team_size or run.study.authors.max_team_size, len(sizes) - 1)
    if max_team_size is None:
        is_affordable = (team_counts > 0) & (pair_counts <= min(pair_counts[cap] + extra_pairs, max_pairs))
        cap = max(cap, int(sizes[is_affordable].max(initial=0)))
    if not pair_counts[cap]:
        raise InputError("No two authors share a paper. Check the authors' column, or use the citation network.")
    if pair_counts[cap] > max_pairs:
        raise InputError(
            f"The papers make {pair_counts[cap]:,} pairs of coauthors, over the limit of {max_pairs:,}. "
            f"Lower `max_team_size` to {np.searchsorted(pair_counts, max_pairs, side='right') - 1} or less, "
            "or select fewer papers."
        )
    return Authors(network, replace(authorships, max_team_size=cap))


@dataclass(frozen=True)
class Papers:
    network: Network
    is_direct: bool  # whether the study's relation is direct citation

    @property
    def key(self) -> list[Any]:
        return [self.network.key]

    @property
    def notes(self) -> list[str]:
        return []

    @cached_property
    def members_by_paper(self) -> Rows:
        citing, cited = self.network.read_citations()
        is_selected = self.network.arrays.in_reference
        is_inside = is_selected[citing] & is_selected[cited]
        return group_rows(len(is_selected), citing[is_inside], cited[is_inside])

    def read_names(self) -> Names:
        ids, titles = _read_ids_and_titles(self.network)
        return Names(ids, titles, titles, False)

    def list_edges(self, papers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        references = self.members_by_paper.take(papers)
        citing = papers[references.owners]
        return citing, citing, references.values

    def load_relation(self, weighted: bool) -> Relation:
        if weighted and self.is_direct:
            return _count_parallel_edges(self.network.arrays.graph.nodes, *self.network.read_citations())
        return self.network.relation


@dataclass(frozen=True)
class Authors:
    network: Network
    authorships: Authorships

    @property
    def key(self) -> list[Any]:
        return [self.authorships.key]

    @property
    def notes(self) -> list[str]:
        counts = self.authorships.count_exclusions(self.network)
        excluded = {
            f"with over {counts.max_team_size:,} authors (`max_team_size`)": counts.papers_over_cap,
            "without a named author": counts.papers_without_authors,
        }
        exclusions = [f"Papers {reason} add no edges: {count:,}." for reason, count in excluded.items() if count]
        return counts.cautions + exclusions

    @property
    def members_by_paper(self) -> Rows:
        return self.authorships.capped_teams

    def read_names(self) -> Names:
        return Names(*_read_ids_and_titles(self.network), self.authorships.read_names(), True)

    def list_edges(self, papers: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self.authorships.list_pairs(papers)

    def load_relation(self, weighted: bool) -> Relation:
        edges = self.authorships.author_count, *self.authorships.list_pairs()[1:]
        # Both classes take any undirected graph.
        return _count_parallel_edges(*edges) if weighted else DirectCitation(undirected(*edges))


def _read_ids_and_titles(network: Network) -> tuple[pa.Array, pa.Array]:
    ids, titles = network.read_papers(["paper_id", "title"]).columns
    return ids.combine_chunks(), pc.coalesce(titles, ids).combine_chunks()


def _count_parallel_edges(node_count: int, tails: np.ndarray, heads: np.ndarray) -> Similarity:
    """Return the undirected graph of these edges, each weighted by its multiplicity."""
    from scipy import sparse

    matrix = sparse.csr_array((np.ones(len(tails)), (tails, heads)), shape=(node_count, node_count))
    matrix = matrix + matrix.T
    graph = Adjacency(matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32))
    return Similarity(graph, matrix.data, neighbor_count=node_count)  # No link was pruned.
