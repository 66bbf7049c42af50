"""Searches graphs on executors, each replicate from a cold start, and caches every result."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from citescope.analyses.run import Run
from citescope.analyses.searches.effort import SearchSettings
from citescope.graph.community.contraction import contract_groups
from citescope.graph.community.search import Partition, merge_blocks, search_block, split_trials
from citescope.graph.community.topics import Scale, choose_scale, find_topics
from citescope.graph.relations import PaperGraph
from citescope.spark.cluster import Cluster
from citescope.storage.keys import compute_cache_key, compute_digest, derive_seed
from citescope.storage.task_cache import TaskResultCache

# A search is split when that saves more than a task costs, and so that a failure loses minutes at most.
MIN_BLOCK_SECONDS, MAX_BLOCK_SECONDS = 0.5, 600.0
BATCHES_PER_SLOT = 4


class GraphSpec(Protocol):
    """A small picklable object from which an executor builds a graph."""

    def load(self) -> tuple[np.ndarray, PaperGraph]:
        """Return the mask of the graph's papers among all selected papers, and the graph."""


@dataclass(frozen=True)
class GraphHandle:
    """A graph identified by its content, so that equal graphs are searched once."""

    spec: GraphSpec = field(compare=False)
    digest: str
    edge_count: int

    @classmethod
    def describe(cls, spec: GraphSpec, graph: PaperGraph) -> "GraphHandle":
        """`graph` is what `spec` loads."""
        digest = compute_digest(graph.indptr, graph.indices, graph.weights, graph.paper_count)
        return cls(spec, digest, graph.edge_count)


class Search(NamedTuple):
    """One cold search for communities, followed by one search for their topics."""

    graph: GraphHandle
    settings: SearchSettings
    scale: Scale
    replicate: int = 0

    @property
    def seed(self) -> int:
        return derive_seed(self.graph.digest, self.settings.seed, self.replicate)

    def list_replicates(self, count: int) -> list["Search"]:
        return [self._replace(replicate=replicate) for replicate in range(count)]

    def estimate_seconds(self) -> float:
        return self.settings.estimate_seconds(self.graph.edge_count)


class SearchResult(NamedTuple):
    """`labels` has the community and the topic of each paper of the graph, in node order."""

    labels: dict[str, np.ndarray]
    partition: Partition  # of all nodes, including those that are not papers


@dataclass(frozen=True)
class Searches:
    """The cache of finished searches. It is picklable, so tasks can read results too."""

    task_cache: TaskResultCache
    code_version: str  # The driver's, so that executors with other library versions compute the same keys.

    @classmethod
    def open(cls, run: Run, cache_name: str = "searches") -> "Searches":
        return cls(run.task_cache(cache_name), compute_cache_key(cls))

    def compute_key(self, search: Search, block: range | None = None) -> str:
        """A block of trials has no topics, so a long search's blocks outlast a change of the scale."""
        part = search.scale if block is None else {"trials": [block.start, block.stop]}
        return compute_digest(self.code_version, search.graph.digest, search.settings, search.replicate, part)

    def read_result(self, search: Search) -> SearchResult:
        table = self.task_cache.read(self.compute_key(search))
        partition, paper_count = _decode_partition(table), int(table.schema.metadata[b"paper_count"])
        labels = {"community": partition.labels, "topic": table["topic"].to_numpy().copy()}
        return SearchResult({level: values[:paper_count] for level, values in labels.items()}, partition)

    def read_labels(self, searches: Sequence[Search]) -> dict[str, list[np.ndarray]]:
        """Return, for `community` and `topic`, the paper labels of each finished search."""
        results = [self.read_result(search) for search in searches]
        return {level: [result.labels[level] for result in results] for level in ("community", "topic")}

    def compute_missing(self, cluster: Cluster, searches: Iterable[Search], label: str = "Finding communities") -> int:
        """Run the `searches` that are not cached, and return how many those were."""
        by_key = {self.compute_key(search): search for search in searches}
        missing = [by_key[key] for key in self.task_cache.find_missing(by_key)]
        if not missing:
            return 0
        slot_seconds = sum(search.estimate_seconds() for search in missing) / cluster.slots
        max_seconds = max(MIN_BLOCK_SECONDS, min(MAX_BLOCK_SECONDS, slot_seconds))
        blocks = {
            search: split_trials(search.settings.trials, math.ceil(search.estimate_seconds() / max_seconds - 0.1))
            for search in missing
            if search.estimate_seconds() > 1.1 * max_seconds and search.settings.trials > 1
        }
        self.task_cache.compute_missing(
            cluster,
            _search_block,
            {self.compute_key(search, block): (search, block) for search in blocks for block in blocks[search]},
            label=label,
            cost=lambda item: item[0].estimate_seconds() * len(item[1]) / item[0].settings.trials,
        )
        batches = _split_into_batches(missing, max_seconds / BATCHES_PER_SLOT)
        cluster.map(
            self._search_batch,
            [[(search, blocks.get(search, [])) for search in batch] for batch in batches],
            label=label,
            costs=[sum(search.estimate_seconds() for search in batch) for batch in batches],
        )
        return len(missing)

    def _search_batch(self, batch: list[tuple[Search, list[range]]]) -> None:
        """Finish searches of one graph, which is built once. Each comes with its finished blocks, if it was split."""
        _, graph = batch[0][0].graph.spec.load()
        for search, blocks in batch:
            optimizer, trials, _ = search.settings
            if blocks:
                parts = [_decode_partition(self.task_cache.read(self.compute_key(search, block))) for block in blocks]
                partition = merge_blocks(graph, optimizer, blocks, parts, search.seed)
            else:
                partition = search_block(graph, optimizer, range(trials), search.seed)
            topics = find_topics(contract_groups(graph, partition.labels), search.scale, search.seed)
            table = _encode_partition(partition, graph).append_column("topic", pa.array(topics[partition.labels]))
            self.task_cache.write(self.compute_key(search), table)


def calibrate_scale(graph: GraphHandle, topic_count: int) -> Scale:
    """Choose the topics' scale from one search that the graph alone seeds, so that no study's seed changes it."""
    _, paper_graph = graph.spec.load()
    seed = derive_seed(graph.digest)
    partition = search_block(paper_graph, "fast", range(1), seed)
    return choose_scale(contract_groups(paper_graph, partition.labels), topic_count, seed)


def _split_into_batches(searches: Sequence[Search], batch_seconds: float) -> list[list[Search]]:
    by_graph = defaultdict(list)
    for search in searches:
        by_graph[search.graph, search.settings].append(search)
    batches = []
    for group in by_graph.values():
        batch_count = min(len(group), math.ceil(len(group) * group[0].estimate_seconds() / batch_seconds))
        batches += [group[start::batch_count] for start in range(batch_count)]
    return batches


def _search_block(item: tuple[Search, range]) -> pa.Table:
    search, block = item
    _, graph = search.graph.spec.load()
    return _encode_partition(search_block(graph, search.settings.optimizer, block, search.seed), graph)


def _encode_partition(partition: Partition, graph: PaperGraph) -> pa.Table:
    metadata = {"codelength": repr(float(partition.codelength)), "paper_count": str(graph.paper_count)}
    return pa.table({"community": partition.labels}, metadata=metadata)


def _decode_partition(table: pa.Table) -> Partition:
    return Partition(table["community"].to_numpy().copy(), float(table.schema.metadata[b"codelength"]))
