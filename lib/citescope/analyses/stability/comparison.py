"""Compares one search of each variant with the baseline search and with the map, on executors."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citescope.analyses.searches.replicates import Search, Searches
from citescope.analyses.stability.measurements import SharedMap
from citescope.analyses.stability.plan import Variant
from citescope.graph.community.overlap import Overlap, compute_overlap
from citescope.graph.community.scores import compare_partitions
from citescope.graph.community.search import compute_codelength
from citescope.schemas.stability import LEVELS, MEMBERSHIPS
from citescope.spark.cluster import Cluster
from citescope.storage.stages import StageWriter


class VariantScores(NamedTuple):
    """Columns of `variants`. The scores are None if fewer than two papers are shared."""

    communities: int
    topics: int
    codelength: float | None
    nmi: float | None = None
    ami: float | None = None
    ari: float | None = None
    v_measure: float | None = None
    shuffled_nmi: float | None = None
    topic_nmi: float | None = None


class Comparison(NamedTuple):
    scores: VariantScores
    overlaps: dict[str, Overlap]  # of the map's groups at each level
    present_bits: np.ndarray  # packed mask over the reference's papers: those in the variant
    matched_bits: np.ndarray  # and those of them that are in their community's match


@dataclass(frozen=True)
class Comparer:
    """Picklable. Its tasks also write the `memberships` table."""

    store: Searches
    shared_map: SharedMap
    baseline: Search
    writer: StageWriter

    def compare(self, cluster: Cluster, variants: Sequence[Variant]) -> list[Comparison]:
        costs = [0.005 + 1e-7 * variant.search.graph.edge_count for variant in variants]
        return cluster.map(self._compare_variant, list(enumerate(variants)), label="Scoring the variants", costs=costs)

    def _compare_variant(self, item: tuple[int, Variant]) -> Comparison:
        part, variant = item
        in_network, map_labels = self.shared_map.read()
        mask = variant.spec.mask_papers()
        if variant.experiment == "reference":
            labels = baseline_labels = map_labels
            graph = variant.spec.network.relation.build_graph(mask)
            # The consensus does not label nodes that are not papers.
            codelength = compute_codelength(graph, labels["community"]) if graph.nodes == graph.paper_count else None
        else:
            labels, partition = self.store.read_result(variant.search)
            baseline_labels = self.store.read_result(self.baseline).labels
            codelength = partition.codelength if variant.shape.nodes else None
        nodes = np.flatnonzero(mask).astype(np.int32)
        self.writer.write(MEMBERSHIPS, {"variant": pa.repeat(variant.name, len(nodes)), "node": nodes, **labels}, part)

        is_present = mask[in_network]
        shared = {level: labels[level][in_network[nodes]] for level in LEVELS}
        community_count, topic_count = (np.count_nonzero(np.bincount(labels[level])) for level in LEVELS)
        scores = VariantScores(int(community_count), int(topic_count), codelength)
        if variant.shape.shared >= 2:
            baseline = baseline_labels["community"][is_present]
            shuffled = np.random.default_rng(variant.search.seed).permutation(shared["community"])
            scores = scores._replace(
                **compare_partitions(baseline, shared["community"])._asdict(),
                shuffled_nmi=compare_partitions(baseline, shuffled).nmi,
                topic_nmi=compare_partitions(baseline_labels["topic"][is_present], shared["topic"]).nmi,
            )

        aligned = {level: np.full(len(is_present), -1, np.int32) for level in LEVELS}
        for level in LEVELS:
            aligned[level][is_present] = shared[level]
        overlaps = {level: compute_overlap(map_labels[level], aligned[level]) for level in LEVELS}
        is_matched = is_present & (aligned["community"] == overlaps["community"].match[map_labels["community"]])
        return Comparison(scores, overlaps, np.packbits(is_present), np.packbits(is_matched))
