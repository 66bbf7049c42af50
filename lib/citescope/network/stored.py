"""The stored network, as the driver and the tasks read it."""

from __future__ import annotations

import functools
import io
import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.graph.adjacency import Adjacency, induce_subgraph
from citescope.graph.relations import DirectCitation, Relation
from citescope.keywords.expressions import Expression, freeze_expression
from citescope.keywords.masks import Tags, mask_expression
from citescope.network.keys import format_paper_ids
from citescope.network.records import WORKS, project_schema
from citescope.network.relations import load_relation
from citescope.schemas.network import CANDIDATE_PAPERS, PAPERS, ComponentFacts, SelectionFacts
from citescope.spark.cluster import Cluster
from citescope.spark.frames import read_frame
from citescope.storage.files import Location, map_concurrently
from citescope.storage.stages import Stage

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

GRAPH_FILE, CITATIONS_FILE, SELECTION_FILE = "graph.npz", "citations.parquet", "papers.parquet"
DETAILS_DIRECTORY, REFERENCES_DIRECTORY, WORKS_DIRECTORY = "details", "references", "works"
RESOLVED_REFERENCES = pa.schema(
    {"node": pa.int32(), "work": pa.int64(), "cited_node": pa.int32(), "in_source": pa.bool_()}
)


class NetworkArrays(NamedTuple):
    """All selected papers, as flat arrays. A variant is a mask over these."""

    graph: Adjacency
    tags: Tags  # Sorted by node and tag.
    mutual: np.ndarray  # Two rows: the ends of each pair of papers that cite each other.
    reference: np.ndarray  # The indices of the reference's tags.
    reference_expression: Expression

    @property
    def in_reference(self) -> np.ndarray:
        """The mask of the papers that the reference selects."""
        return mask_expression(self.graph.nodes, self.tags, self.reference_expression)

    def citations_within(self, mask: np.ndarray, graph: Adjacency) -> int:
        """Count the citations in `graph`, the subgraph that `mask` induces, where a mutual pair is one edge."""
        return len(graph.indices) // 2 + int(mask[self.mutual].all(axis=0).sum())


@dataclass(frozen=True)
class Network:
    """A small, picklable handle. Arrays and tables are read from storage on request."""

    selection: Stage
    components: Stage
    links: Stage | None = None  # None for direct citation

    @property
    def key(self) -> str:
        """Identifies the whole network in the inputs of later stages."""
        return self.components.key

    @property
    def counts(self) -> dict[str, int]:
        return self.components.read_facts(ComponentFacts).counts

    @property
    def selection_facts(self) -> SelectionFacts:
        return self.selection.read_facts(SelectionFacts)

    @property
    def skipped_ablations(self) -> dict[int, int]:
        """For each ablation that exceeds the candidate limit, by index, the number of records that it would add."""
        return self.selection_facts.skipped_ablations

    @property
    def arrays(self) -> NetworkArrays:
        return load_arrays(self.selection)

    @property
    def relation(self) -> Relation:
        """The links that the study searches. `arrays.graph` is always the direct citation graph."""
        return load_relation(self.links) if self.links else DirectCitation(self.arrays.graph)

    @property
    def in_network(self) -> np.ndarray:
        """The mask of the reference network."""
        return self.read_papers(["in_network"])["in_network"].to_numpy()

    def reference_graph(self) -> Adjacency:
        """The direct citations within the reference network, renumbered in node order."""
        return induce_subgraph(self.arrays.graph, self.in_network)

    def read_papers(self, columns: list[str] | None = None) -> pa.Table:
        """The tables `papers` and `candidate_papers` together. A row's index is its node."""
        if not _list_files(self.components, f"tables/{CANDIDATE_PAPERS.name}"):
            return self.components.table(PAPERS, columns)
        names = columns or list(PAPERS.columns)
        tables = [self.components.table(table, list({*names, "node"})) for table in (PAPERS, CANDIDATE_PAPERS)]
        return pa.concat_tables(tables).sort_by("node").select(names)

    def read_details(self, columns: Sequence[str]) -> pa.Table:
        """These `columns` of `records.DETAIL_COLUMNS`, with a row per node. Inverted abstracts are null."""
        table = _read_tables(self.selection, DETAILS_DIRECTORY, ["node", *columns])
        if "abstract" in columns and table["abstract"].nbytes >= 2**31:  # Too long for 32-bit offsets.
            table = table.drop_columns("abstract").append_column("abstract", table["abstract"].cast(pa.large_string()))
        return table.sort_by("node").select(columns)

    def read_excerpts(self) -> pa.ChunkedArray:
        """For each paper, the text around the match of each of its tags."""
        return (self.selection.directory / SELECTION_FILE).read_table(["excerpts"])["excerpts"]

    def read_citations(self) -> tuple[np.ndarray, np.ndarray]:
        """The citing and the cited node of every citation, sorted."""
        return load_citations(self.selection)

    @property
    def reference_files(self) -> list[Location]:
        return _list_files(self.selection, REFERENCES_DIRECTORY)

    def read_references(self, columns: Sequence[str] | None = None) -> pa.Table:
        """RESOLVED_REFERENCES: each distinct reference of each node, in no defined order."""
        return load_references(self.selection, columns or RESOLVED_REFERENCES.names)

    def references_frame(self, cluster: Cluster) -> DataFrame:
        return read_frame(cluster, self.reference_files, RESOLVED_REFERENCES)

    def describe_works(self, works: np.ndarray) -> pa.Table:
        """Return `work`, `reference` (a label), `doi` and `paper_id` (null if the source lacks it) for cited works."""
        keys = pa.array(works, pa.int64())
        is_requested = functools.partial(pc.is_in, value_set=keys)
        nodes = (self.selection.directory / SELECTION_FILE).read_table(["key", "paper_id", "title", "year", "doi"])
        nodes = nodes.take(pc.index_in(keys, nodes["key"].combine_chunks()))

        tables = (file.read_table() for file in _list_files(self.selection, WORKS_DIRECTORY))
        names = pa.concat_tables([WORKS.empty_table(), *(rows.filter(is_requested(rows["key"])) for rows in tables)])
        names = names.group_by("key").aggregate([(column, "min") for column in ("id", "label", "doi")])
        names = names.take(pc.index_in(keys, names["key"].combine_chunks()))
        prefix = self.selection_facts.id_prefix
        ids = pc.coalesce(nodes["paper_id"], names["id_min"] if prefix is None else format_paper_ids(prefix, keys))

        references = self.read_references(["work", "in_source"])
        in_source = references["work"].filter(pc.and_(references["in_source"], is_requested(references["work"])))
        is_paper = pc.or_(nodes["key"].is_valid(), pc.is_in(keys, in_source.unique()))
        title_and_year = pc.binary_join_element_wise(nodes["title"], " (", nodes["year"].cast(pa.string()), ")", "")
        label = pc.coalesce(names["label_min"], title_and_year, nodes["title"], ids, keys.cast(pa.string()))
        doi = pc.coalesce(nodes["doi"], names["doi_min"])
        return pa.table({"work": keys, "reference": label, "doi": doi, "paper_id": pc.if_else(is_paper, ids, None)})


def load_citations(selection: Stage) -> tuple[np.ndarray, np.ndarray]:
    table = (selection.directory / CITATIONS_FILE).read_table()
    return table["citing"].to_numpy(), table["cited"].to_numpy()


def load_references(selection: Stage, columns: Sequence[str]) -> pa.Table:
    schema = project_schema(RESOLVED_REFERENCES, *columns)
    if not _list_files(selection, REFERENCES_DIRECTORY):
        return schema.empty_table()
    return _read_tables(selection, REFERENCES_DIRECTORY, schema.names).cast(schema)


def store_arrays(directory: Location, arrays: NetworkArrays) -> None:
    buffer, expression = io.BytesIO(), json.dumps(arrays.reference_expression)
    np.savez(buffer, *arrays.graph, *arrays.tags, arrays.mutual, arrays.reference, expression)
    (directory / GRAPH_FILE).write_bytes(pa.py_buffer(buffer.getbuffer()))


def load_arrays(selection: Stage) -> NetworkArrays:
    return _load_cached_arrays(selection.directory / GRAPH_FILE, tuple(selection.files[GRAPH_FILE]))


@functools.lru_cache(maxsize=1)
def _load_cached_arrays(file: Location, _checksum: tuple[int, ...]) -> NetworkArrays:
    with file.open() as stream, np.load(stream) as stored:
        indptr, indices, nodes, keywords, mutual, reference, expression = stored.values()
    expression = freeze_expression(json.loads(str(expression)))
    return NetworkArrays(Adjacency(indptr, indices), Tags(nodes, keywords), mutual, reference, expression)


def _list_files(stage: Stage, directory: str) -> list[Location]:
    return [stage.directory / path for path in stage.files if path.startswith(f"{directory}/")]


def _read_tables(stage: Stage, directory: str, columns: list[str]) -> pa.Table:
    return pa.concat_tables(map_concurrently(lambda file: file.read_table(columns), _list_files(stage, directory)))
