"""Cores and hypergraph degrees, and the authors at the top of each."""

from typing import Any

import numpy as np
import pyarrow as pa

from citescope.analyses.authors.pairs import Links, read_links
from citescope.analyses.authorships import Authorships
from citescope.analyses.homonyms.detector import Detection
from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.config.authors import AuthorSettings
from citescope.graph.cores import Degree, compute_directed_core_numbers, mask_innermost_core
from citescope.graph.models.hypergraph import find_distinct_edges
from citescope.schemas import authors as tables
from citescope.storage.stages import Stage, StageWriter

MIN_SIZES = range(1, 6)
DRAWN_AUTHORS = 40
Row = dict[str, Any]


def rank_authors(
    authorships: Authorships,
    pairs: Stage,
    detection: Detection,
    suspect_score: float,
    settings: AuthorSettings,
    writer: StageWriter,
) -> None:
    suspect = detection.read_scores()["score"].to_numpy() >= suspect_score
    authors, teams = authorships.read_authors(), authorships.teams
    names = authors["name"].combine_chunks()
    arcs = read_links(pairs, tables.AUTHOR_CITATIONS)
    columns = {
        "author": np.arange(authorships.author_count),
        "name": names,
        "author_id": authors["author_id"],
        "orcid": authors["orcid"],
        "papers": np.bincount(teams.values),
        "citations_made": np.bincount(arcs.tails, arcs.weights, authorships.author_count).astype(np.int64),
        "citations_received": np.bincount(arcs.heads, arcs.weights, authorships.author_count).astype(np.int64),
        "suspect": suspect,
    }
    cores, top, drawing = [], [], None
    # Every edge is listed once, so the total degree of the coauthorship table is the plain degree.
    kinds: list[tuple[str, Degree]] = [("in", "in"), ("out", "out"), ("total", "total"), ("coauthor", "total")]
    for core, degree in kinds:
        links = read_links(pairs, tables.COAUTHORSHIPS) if core == "coauthor" else arcs
        model_threshold = settings.coauthor_threshold if core == "coauthor" else settings.citation_threshold
        for threshold in sorted({*settings.thresholds, model_threshold}):
            links = links.apply_threshold(threshold)
            numbers = compute_directed_core_numbers(authorships.author_count, links.tails, links.heads, degree)
            k, members = mask_innermost_core(numbers)
            members &= k > 0
            if threshold == model_threshold:
                columns[f"{core}_core"] = numbers
            if threshold in settings.thresholds:
                size = {"links": len(links.tails), "k": k, "authors": members.sum()}
                cores.append({"core": core, "threshold": threshold, **size})
            if core in ("in", "out"):
                core_links = links.apply_mask(members[links.tails] & members[links.heads])
                degrees = np.bincount(
                    np.concatenate([core_links.tails, core_links.heads]), minlength=authorships.author_count
                )
                if threshold in settings.thresholds:
                    top += _list_leaders(degrees, settings.top, names, suspect, core=core, threshold=threshold)
                if core == "out" and threshold == model_threshold and k:
                    drawn = _list_leaders(degrees, DRAWN_AUTHORS, names, suspect)
                    drawn_authors = _list_drawn_authors(core_links, drawn)
                    drawing = tables.CoreDrawing(k=k, size=members.sum(), threshold=threshold, authors=drawn_authors)
    writer.write(tables.AUTHORS, columns)
    writer.write(tables.AUTHORSHIPS, {"node": teams.owners, "author": teams.values})
    writer.write(tables.AUTHOR_CORES, cores)
    writer.write(tables.TOP_AUTHORS, top)
    writer.write(tables.AUTHOR_SPELLINGS, authorships.read_spellings())
    hyperedges = _rank_collaborators(authorships, names, suspect, settings, writer)
    writer.write_facts(tables.RankingFacts(drawing=drawing, hyperedges=hyperedges))


def _list_leaders(degrees: np.ndarray, count: int, names: pa.Array, suspect: np.ndarray, **shared: Any) -> list[Row]:
    present = np.flatnonzero(degrees)
    leaders = present[np.argsort(-degrees[present], kind="stable")[:count]].tolist()
    return [
        {
            **shared,
            "rank": rank,
            "author": index,
            "name": names[index].as_py(),
            "degree": degrees[index],
            "suspect": suspect[index],
        }
        for rank, index in enumerate(leaders, 1)
    ]


def _list_drawn_authors(core_links: Links, drawn: list[Row]) -> list[tables.DrawnAuthor]:
    """Add to each of the `drawn` authors the indices of those among them that it cites."""
    positions = np.full(max(core_links.tails.max(), core_links.heads.max()) + 1, -1)
    positions[[row["author"] for row in drawn]] = np.arange(len(drawn))
    ends = np.column_stack([positions[core_links.tails], positions[core_links.heads]])
    ends = ends[ends.min(axis=1) >= 0]
    cites = [" ".join(map(str, sort_unique(ends[ends[:, 0] == index, 1]))) for index in range(len(drawn))]
    return [tables.DrawnAuthor(**row, cites=heads) for row, heads in zip(drawn, cites, strict=True)]


def _rank_collaborators(
    authorships: Authorships, names: pa.Array, suspect: np.ndarray, settings: AuthorSettings, writer: StageWriter
) -> dict[int, int]:
    """Write the hypergraph degrees and their ranking. Return the number of hyperedges of each size."""
    members, sizes = authorships.teams.values, np.repeat(authorships.teams.sizes, authorships.teams.sizes)
    if settings.hyperedges == "author_sets":
        edges = list(find_distinct_edges(authorships.teams).values())
        members = np.concatenate([edge_matrix.ravel() for edge_matrix in edges])
        sizes = np.repeat([edge_matrix.shape[1] for edge_matrix in edges], [edge_matrix.size for edge_matrix in edges])
    keys, degree = np.unique(pack_pairs(members, sizes), return_counts=True)
    authors, edge_sizes = unpack_pairs(keys)
    writer.write(tables.HYPERGRAPH_DEGREES, {"author": authors, "size": edge_sizes, "degree": degree})
    top = [
        row
        for min_size in MIN_SIZES
        for row in _list_leaders(
            np.bincount(members[sizes >= min_size]), settings.top, names, suspect, min_size=min_size
        )
    ]
    writer.write(tables.TOP_COLLABORATORS, top)
    mention_counts = np.bincount(sizes)
    return {size: int(mention_counts[size]) // size for size in np.flatnonzero(mention_counts).tolist()}
