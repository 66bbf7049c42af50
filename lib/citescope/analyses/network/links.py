"""Builds the links of `network.relation`, and reports the papers that it leaves off the map."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa

from citescope.analyses.run import Run
from citescope.common.formatting import format_count
from citescope.config.network import RELATION_LABELS, NetworkSettings
from citescope.graph.linking import Links
from citescope.graph.neighbors import Neighbors, build_incidence, find_neighbors, link_neighbors
from citescope.graph.reference_lists import index_references
from citescope.graph.relations import ExtendedCitation
from citescope.network.relations import load_reference_lists, store_reference_lists
from citescope.network.stored import Network, load_arrays, load_references
from citescope.schemas.relations import RELATION_LINKS, LinkFacts, PlacementFacts
from citescope.storage.files import Location
from citescope.storage.stages import Stage, StageWriter

# The summary gives advice when more than this share of the selected papers is off the map.
MAX_UNPLACED_SHARE = 0.1
SECONDS_PER_REFERENCE = 1e-6


def build_reference_lists(run: Run, selection: Stage) -> Stage:
    """Return the stage that `load_reference_lists` reads."""
    return run.stage("reference-lists", selection.key, partial(_write_reference_lists, selection))


def build_links(run: Run, selection: Stage) -> Stage | None:
    """Return the stage that `load_relation` reads, or None for direct citation, which `selection` holds."""
    if run.study.network.relation == "direct":
        return None
    return run.stage("links", [selection.key, run.study.network], partial(_write_links, run, selection))


def describe_relation(run: Run, network: Network) -> tuple[list[Stage], list[str]]:
    """Return the stages that the relation adds to the `network` analysis, and its sentences for the summary."""
    settings, counts = run.study.network, network.counts
    label, selected, placed = RELATION_LABELS[settings.relation], counts["reference_papers"], counts["network_papers"]
    stages, notes = [], []
    if network.links:
        stages.append(network.links)
        notes.append(f"Papers are linked by {label}.")
        if frequent_count := network.links.read_facts(LinkFacts).frequent_count:
            noun, verb = ("work", "cited by") if settings.relation == "coupling" else ("paper", "citing")
            notes[0] += (
                f" It ignores {format_count(frequent_count, noun)} {verb} over {settings.max_frequency:,} selected "
                "papers (network.max_frequency)."
            )
    if selected - placed > MAX_UNPLACED_SHARE * selected and counts["references_listed"]:
        note = (
            f"{label.capitalize()} leaves {selected - placed:,} of the {selected:,} selected papers "
            f"({1 - placed / selected:.0%}) off the map."
        )
        if settings.relation != "extended":
            stages.append(run.stage("placement", network.selection.key, partial(_write_placement, run, network)))
            extended = stages[-1].read_facts(PlacementFacts).extended_papers
            note += (
                f' With relation = "extended" under [network], the map would hold {extended:,} '
                f"({extended / selected:.0%})."
                if extended > placed
                else " Extended direct citation would place no more."
            )
        notes.append(note)
    return stages, notes


def _write_reference_lists(selection: Stage, writer: StageWriter) -> None:
    references = load_references(selection, ["node", "work", "cited_node"])
    store_reference_lists(writer.directory, index_references(load_arrays(selection).graph.nodes, references))


def _write_placement(run: Run, network: Network, writer: StageWriter) -> None:
    lists = load_reference_lists(build_reference_lists(run, network.selection))
    relation = ExtendedCitation(lists.indptr, lists.works, lists.work_count)
    writer.write_facts(
        PlacementFacts(extended_papers=relation.mask_largest_component(network.arrays.in_reference).sum())
    )


def _write_links(run: Run, selection: Stage, writer: StageWriter) -> None:
    settings, lists_stage = run.study.network, build_reference_lists(run, selection)
    lists, frequent_count = load_reference_lists(lists_stage), 0
    if settings.relation == "extended":
        links = Links(lists.citing, lists.works, np.ones(len(lists.works), np.float32))
    else:
        seconds = SECONDS_PER_REFERENCE * len(lists.works)
        block_count = min(run.cluster.slots, math.ceil(seconds + 0.01))
        finder = _NeighborFinder(selection, lists_stage, settings, writer.scratch, block_count)
        label, costs = f"Linking papers by {RELATION_LABELS[settings.relation]}", [seconds / block_count] * block_count
        frequent_count = run.cluster.map(finder.write_block, range(block_count), label=label, costs=costs)[0]
        similarity = link_neighbors(lists.paper_count, finder.read_blocks(), settings.neighbors)
        sources = np.repeat(np.arange(lists.paper_count, dtype=np.int32), similarity.graph.degrees)
        links = Links(sources, similarity.graph.indices, similarity.weights)
    writer.write(RELATION_LINKS, links._asdict())
    facts = LinkFacts(
        relation=settings.relation,
        node_count=lists.paper_count,
        neighbor_count=settings.neighbors,
        frequent_count=frequent_count,
    )
    writer.write_facts(facts)


@dataclass(frozen=True)
class _NeighborFinder:
    """Finds the nearest neighbours of every `block_count`-th paper in one Spark task."""

    selection: Stage
    lists: Stage
    settings: NetworkSettings
    directory: Location
    block_count: int

    def write_block(self, block: int) -> int:
        """Write the block's neighbours, and return the reference's number of features above `max_frequency`.

        The reference's papers are linked as if no others were selected, so that an alternative list cannot change
        the map. The other papers take their neighbours from all selected papers.
        """
        lists, in_reference = load_reference_lists(self.lists), load_arrays(self.selection).in_reference
        passes = [(in_reference, in_reference)]
        if not in_reference.all():
            passes.append((~in_reference, np.ones_like(in_reference)))
        tables, frequent_counts = [], []
        for is_queried, is_candidate in passes:
            incidence = build_incidence(lists, self.settings.relation, is_candidate, self.settings.max_frequency)
            papers = np.flatnonzero(is_queried)[block :: self.block_count]
            tables.append(pa.table(find_neighbors(incidence, papers, self.settings.neighbors)._asdict()))
            frequent_counts.append(incidence.frequent_count)
        (self.directory / f"{block}.parquet").write_table(pa.concat_tables(tables))
        return frequent_counts[0]

    def read_blocks(self) -> Neighbors:
        table = pa.concat_tables(
            (self.directory / f"{block}.parquet").read_table() for block in range(self.block_count)
        )
        return Neighbors(*(column.to_numpy() for column in table.columns))
