"""Loads one variant's papers and citations from the published tables."""

import difflib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.export.lines import join_parts
from citescope.common.errors import InputError
from citescope.common.formatting import get_paper_url
from citescope.graph.relations import PaperGraph
from citescope.graph.roles import label_cited_works
from citescope.network.relations import read_relation
from citescope.schemas.base import Table
from citescope.schemas.network import CANDIDATE_CITATIONS, CANDIDATE_PAPERS, CITATIONS, PAPERS
from citescope.schemas.stability import COMMUNITIES, MEMBERSHIPS, RELIABILITY, TOPICS, VARIANTS
from citescope.storage.results import Results

REFERENCE = "reference"
_PAPER_COLUMNS = ["paper_id", "title", "year", "venue", "doi", "keywords"]


@dataclass(frozen=True)
class ExportedNetwork:
    """`papers` has only text and integer columns, and a `number` from 1. `citing` and `cited` are its row indices."""

    papers: pa.Table
    citing: np.ndarray
    cited: np.ndarray
    relation_graph: PaperGraph | None = None  # the graph that was searched, unless the relation is direct citation

    @cached_property
    def nodes(self) -> pa.Table:
        """`papers`, followed by a row for each cited work that the extended relation adds."""
        graph = self.relation_graph
        if graph is None or graph.nodes == graph.paper_count:
            return self.papers
        numbers = pa.array(np.arange(graph.paper_count, graph.nodes) + 1)
        works = {"number": numbers, "paper_id": join_parts("cited-work-", numbers)}
        works["cited_by"] = graph.adjacency.degrees[graph.paper_count :]
        if self.communities is not None:
            works["community"] = label_cited_works(graph, self.communities)[graph.paper_count :]
        return pa.concat_tables([self.papers, pa.table(works)], promote_options="permissive").combine_chunks()

    @property
    def labels(self) -> pa.ChunkedArray:
        return pc.coalesce(self.nodes["title"], self.nodes["paper_id"])

    @property
    def communities(self) -> np.ndarray | None:
        return self.papers["community"].to_numpy() if "community" in self.papers.column_names else None

    @cached_property
    def links(self) -> pa.Table:
        """The undirected edges that were searched: `source` and `target` numbers, and any `weight`.

        Two papers that cite each other have one edge.
        """
        if graph := self.relation_graph:
            sources = np.repeat(np.arange(graph.nodes, dtype=np.int32), graph.adjacency.degrees)
            is_forward = sources < graph.indices
            columns = {"source": sources[is_forward] + 1, "target": graph.indices[is_forward] + 1}
            return pa.table(columns if graph.weights is None else columns | {"weight": graph.weights[is_forward]})
        # Viewing two adjacent int32 values as one int64 avoids the temporary arrays of `pack_pairs`.
        endpoints = np.empty((len(self.citing), 2), "<i4")
        np.maximum(self.citing, self.cited, out=endpoints[:, 0], casting="same_kind")
        np.minimum(self.citing, self.cited, out=endpoints[:, 1], casting="same_kind")
        pairs = endpoints.view("<i8").ravel()
        pairs.sort()
        distinct = pairs[np.append(True, pairs[1:] != pairs[:-1])[: len(pairs)]].view("<i4")
        return pa.table({"source": distinct[1::2] + 1, "target": distinct[::2] + 1})


def find_variant(results: Results, name_or_keyword: str) -> str:
    """Return the stored name of a variant, ignoring case. A bare keyword means the variant without that keyword."""
    names = results.table(VARIANTS, ["variant"])["variant"].to_pylist() if results.has(VARIANTS) else [REFERENCE]
    names_by_casefold = {name.casefold(): name for name in names}
    if name_or_keyword in names:
        return name_or_keyword
    if match := names_by_casefold.get(name_or_keyword.casefold()) or names_by_casefold.get(
        f"without:{name_or_keyword}".casefold()
    ):
        return match
    if not results.has(VARIANTS):
        raise InputError(f"{results.output} has no variants yet. Run `citescope stability` before exporting one.")
    suggestions = difflib.get_close_matches(name_or_keyword, names, n=1, cutoff=0.4)
    hint = f"Did you mean '{suggestions[0]}'? " if suggestions else ""
    raise InputError(f"There is no variant '{name_or_keyword}'. {hint}The names are in the `variants` table.")


def load_network(results: Results, variant: str) -> ExportedNetwork:
    selected = _read_tables(results, [PAPERS, CANDIDATE_PAPERS], [*_PAPER_COLUMNS, "node", "in_network"])
    selected = selected.sort_by("node").combine_chunks()  # A row's index is now its node.
    if results.has(MEMBERSHIPS):
        memberships = results.table(MEMBERSHIPS, filters=[("variant", "=", variant)]).sort_by("node")
        nodes, group_columns = memberships["node"], _read_group_columns(results, memberships, variant)
    else:
        nodes, group_columns = pc.indices_nonzero(selected["in_network"]), {}
    if len(nodes) == 0:
        raise InputError(f"The variant '{variant}' has no papers, so there is nothing to export.")
    papers = selected.take(nodes)
    citations = _read_tables(results, [CITATIONS, CANDIDATE_CITATIONS], ["citing", "cited"])
    endpoints = pa.table(
        {end: pc.index_in(citations[end], papers["paper_id"]) for end in ("citing", "cited")}
    ).drop_null()
    citing, cited = endpoints["citing"].to_numpy(), endpoints["cited"].to_numpy()
    columns = {
        "number": np.arange(1, papers.num_rows + 1),
        **{name: papers[name] for name in _PAPER_COLUMNS},
        "keywords": pc.binary_join(papers["keywords"], "; "),
        "url": _build_urls(papers, results),
        "cited_by": np.bincount(cited, minlength=papers.num_rows),
    }
    relation, mask = read_relation(results), np.zeros(selected.num_rows, dtype=bool)
    mask[nodes.to_numpy()] = True
    graph = relation.build_graph(mask) if relation else None
    return ExportedNetwork(pa.table(columns | group_columns), citing, cited, graph)


def _read_tables(results: Results, tables: list[Table], columns: list[str]) -> pa.Table:
    """Concatenate those of `tables` that `results` has."""
    return pa.concat_tables(results.table(table, columns) for table in tables if results.has(table))


def _build_urls(papers: pa.Table, results: Results) -> pa.Array:
    source_format = results.manifest["input"]["format"]
    identifiers = zip(papers["paper_id"].to_pylist(), papers["doi"].to_pylist(), strict=True)
    return pa.array([get_paper_url(paper_id, doi, source_format) for paper_id, doi in identifiers], pa.string())


def _read_group_columns(results: Results, memberships: pa.Table, variant: str) -> dict[str, pa.ChunkedArray]:
    """Return the papers' communities and topics in `variant` and in the reference, with the reference's labels."""
    reference = results.table(RELIABILITY, ["node", "community", "topic"])
    reference = reference.take(pc.index_in(memberships["node"], reference["node"]))
    prefix = "" if variant == REFERENCE else "reference_"
    columns = {}
    for level, table in (("community", COMMUNITIES), ("topic", TOPICS)):
        labels = results.table(table, [level, "label"])
        columns[level] = memberships[level]
        columns[prefix + level] = reference[level]
        columns[f"{prefix}{level}_label"] = labels["label"].take(pc.index_in(reference[level], labels[level]))
    return columns
