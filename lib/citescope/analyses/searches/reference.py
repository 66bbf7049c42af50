"""The published map of a study: the consensus of many searches of its reference network."""

from functools import partial
from typing import NamedTuple

import pyarrow as pa

from citescope.analyses.run import Run
from citescope.analyses.searches.effort import ReplicateCounts, SearchSettings
from citescope.analyses.searches.replicates import GraphHandle, Search, Searches, calibrate_scale
from citescope.analyses.searches.subgraphs import SubgraphSpec
from citescope.common.progress import log_step
from citescope.graph.community.consensus import Consensus, compute_confidence, find_consensus
from citescope.graph.community.topics import Scale
from citescope.network.stored import Network
from citescope.schemas.stability import LEVELS, ScaleFacts
from citescope.storage.stages import StageWriter

_MAP_FILE = "map.parquet"


class ReferenceMap(NamedTuple):
    """The map at both levels, over the papers in `network.in_network`, and the searches behind it."""

    searches: list[Search]
    counts: ReplicateCounts
    levels: dict[str, Consensus]
    computed_count: int = 0  # the searches that were run for it now, not read from the cache


def build_reference_map(run: Run, network: Network) -> ReferenceMap:
    """Return the study's map. Its searches are in the cache afterwards."""
    settings, topic_count, spec = run.study.communities, run.study.stability.topics, SubgraphSpec(network)
    graph = GraphHandle.describe(spec, spec.load()[1])
    counts = ReplicateCounts.resolve(settings, run.study.stability, graph.edge_count)
    scale = run.stage("topic-scale", [graph.digest, topic_count], partial(_write_scale, run, graph, topic_count))
    search = Search(
        graph, SearchSettings.resolve(settings, graph.edge_count), Scale(**scale.read_facts(ScaleFacts).model_dump())
    )
    searches = search.list_replicates(counts.searches)
    inputs = [graph.digest, search.settings, search.scale, counts.searches, settings.uses_consensus]
    label = f"Searching the reference network {len(searches)} times"
    computed_count = Searches.open(run).compute_missing(run.cluster, searches, label)
    table = (run.stage("consensus", inputs, partial(_write_map, run, searches)).directory / _MAP_FILE).read_table()
    levels = {
        level: Consensus(table[level].to_numpy().copy(), table[f"{level}_confidence"].to_numpy()) for level in LEVELS
    }
    return ReferenceMap(searches, counts, levels, computed_count)


def get_reference_partition(run: Run, network: Network) -> Consensus:
    """Return the published communities of the papers in `network.in_network`."""
    return build_reference_map(run, network).levels["community"]


def combine_searches(store: Searches, searches: list[Search], uses_consensus: bool = True) -> dict[str, Consensus]:
    """Return the consensus of finished `searches` of one graph, or else the first of them, with its confidence."""
    labels = store.read_labels(searches)
    if uses_consensus:
        return dict(zip(LEVELS, find_consensus(labels["community"], labels["topic"]), strict=True))
    return {level: compute_confidence(labels[level][0], labels[level][1:]) for level in LEVELS}


def _write_scale(run: Run, graph: GraphHandle, topic_count: int, writer: StageWriter) -> None:
    [scale] = run.cluster.map(
        partial(calibrate_scale, topic_count=topic_count),
        [graph],
        label="Choosing the resolution of topics",
        costs=[0.02 + 1e-6 * graph.edge_count],
    )
    writer.write_facts(ScaleFacts(**scale._asdict()))


def _write_map(run: Run, searches: list[Search], writer: StageWriter) -> None:
    with log_step("Combining the searches"):
        levels = combine_searches(Searches.open(run), searches, run.study.communities.uses_consensus)
    columns = {level: consensus.labels for level, consensus in levels.items()}
    columns |= {f"{level}_confidence": consensus.confidence for level, consensus in levels.items()}
    (writer.directory / _MAP_FILE).write_table(pa.table(columns))
