"""The tables that describe the map's communities, topics and papers across the variants."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from citescope.analyses.stability.comparison import Comparison
from citescope.analyses.stability.plan import Variant
from citescope.graph.community.consensus import Consensus
from citescope.graph.community.contraction import contract_groups
from citescope.graph.community.overlap import FATES as FATE_NAMES
from citescope.graph.layout import compute_layout
from citescope.graph.rows import compute_offsets, expand_ranges
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.stored import Network
from citescope.schemas.stability import (
    COMMUNITIES,
    FATES,
    LEVELS,
    LINKS,
    RELIABILITY,
    REPRODUCIBLE_FROM,
    TOPICS,
    Purity,
)
from citescope.storage.stages import StageWriter

MOST_CITED_COUNT = 5
Columns = dict[str, Any]


class GroupTables:
    """Builds the tables from the map (`levels`), its groups' `names` and each variant's comparison with it."""

    def __init__(
        self,
        network: Network,
        vocabulary: Vocabulary,
        levels: Mapping[str, Consensus],
        names: Mapping[str, Sequence[str]],
        compared: Sequence[tuple[Variant, Comparison]],
        min_papers: int,
    ) -> None:
        self._network, self._vocabulary, self._levels, self._names = network, vocabulary, levels, names
        self._in_network, self._compared = network.in_network, compared
        self._papers = network.read_papers(["paper_id", "year", "cited_by"]).filter(self._in_network)
        self._reruns = [comparison for variant, comparison in compared if variant.experiment == "rerun"]
        # A variant with the reference's own papers reuses the baseline search, so its agreement is no evidence.
        self._tests = [
            comparison
            for variant, comparison in compared
            if variant.kind
            and variant.search.graph != compared[0][0].search.graph
            and variant.shape.shared >= min_papers
        ]

    def write(self, writer: StageWriter, baseline: Mapping[str, np.ndarray]) -> Purity:
        """Write the tables, and return the statistics of `top_keyword_share`. `baseline` has that search's labels."""
        citations = self._network.reference_graph()
        graphs = {level: contract_groups(citations, self._levels[level].labels) for level in LEVELS}
        topic_of = np.zeros(len(graphs["community"].sizes), np.int32)
        topic_of[self._levels["community"].labels] = self._levels["topic"].labels
        topic_discs, community_discs = compute_layout(graphs["topic"], graphs["community"].sizes, topic_of)
        communities = self._describe_groups("community") | community_discs._asdict() | {"topic": topic_of}
        topics = self._describe_groups("topic") | topic_discs._asdict() | {"communities": np.bincount(topic_of)}
        writer.write(COMMUNITIES, communities)
        writer.write(TOPICS, topics)
        for part, (level, links) in enumerate(graphs.items()):
            columns = {"source": links.sources, "target": links.targets, "citations": links.weights}
            writer.write(LINKS, {"level": pa.repeat(level, len(links.weights)), **columns}, part)
            writer.write(FATES, self._build_fates(level), part)
        writer.write(
            RELIABILITY, self._build_reliability() | {f"baseline_{level}": baseline[level] for level in LEVELS}
        )
        shares = communities["top_keyword_share"]
        return Purity(mean=shares.mean(), sd=shares.std(ddof=1) if len(shares) > 1 else 0.0)

    def _describe_groups(self, level: str) -> Columns:
        labels, confidence = self._levels[level].labels, self._levels[level].group_confidence
        sizes = np.bincount(labels)
        top_keywords, top_counts = self._find_top_keywords(labels)
        ablations = [(variant.keyword, result) for variant, result in self._compared if variant.keyword is not None]
        # The first row stands for "no keyword", which wins where nothing is lost.
        lost_shares = np.array([np.zeros(len(sizes)), *(result.overlaps[level].lost for _, result in ablations)])
        keywords = pa.array([None, *(keyword for keyword, _ in ablations)], pa.string())

        def compute_robustness(comparisons: Sequence[Comparison]) -> np.ndarray:
            total = sum((result.overlaps[level].whole_jaccard for result in comparisons), np.zeros(len(sizes)))
            return total / (len(comparisons) or np.nan)

        return {
            level: np.arange(len(sizes)),
            "size": sizes,
            "label": self._names[level],
            "confidence": confidence,
            "reproducible": confidence >= REPRODUCIBLE_FROM,
            "top_keyword": pa.array(self._vocabulary.names).take(pa.array(top_keywords, mask=top_counts == 0)),
            "top_keyword_share": top_counts / sizes,
            "median_year": _compute_medians(labels, self._papers["year"].to_numpy().astype(float)),
            "most_cited": self._list_most_cited(labels, sizes),
            "robustness": compute_robustness(self._tests),
            "rerun_robustness": compute_robustness(self._reruns),
            "depends_on": keywords.take(lost_shares.argmax(axis=0)),
            "dependence": lost_shares.max(axis=0),
        }

    def _find_top_keywords(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each group's most frequent keyword, the earliest on a tie, and its count."""
        tags = self._network.arrays.tags
        label_of_node = np.full(len(self._in_network), -1)
        label_of_node[self._in_network] = labels
        top_keywords, top_counts = np.zeros((2, labels.max() + 1), np.int64)
        for tag in self._vocabulary.topic_tags:
            counts = np.bincount(label_of_node[tags.nodes[tags.keywords == tag]] + 1, minlength=len(top_counts) + 1)[1:]
            top_keywords[counts > top_counts] = tag
            top_counts = np.maximum(top_counts, counts)
        return top_keywords, top_counts

    def _list_most_cited(self, labels: np.ndarray, sizes: np.ndarray) -> pa.Array:
        ranking = np.lexsort((-self._papers["cited_by"].to_numpy(), labels))
        counts = np.minimum(sizes, MOST_CITED_COUNT)
        ids = self._papers["paper_id"].take(ranking[expand_ranges(compute_offsets(sizes)[:-1], counts)])
        return pa.ListArray.from_arrays(compute_offsets(counts), ids.combine_chunks())

    def _build_fates(self, level: str) -> Columns:
        listed = [
            pair for pair in self._compared if pair[0].experiment not in ("reference", "baseline", "random_removal")
        ]
        overlaps = [comparison.overlaps[level] for _, comparison in listed]
        group_count, names = len(overlaps[0].size), pa.array([variant.name for variant, _ in listed])
        match = np.concatenate([overlap.match for overlap in overlaps])
        return {
            "variant": names.take(np.repeat(np.arange(len(listed)), group_count)),
            "level": pa.repeat(level, len(match)),
            "group": np.tile(np.arange(group_count), len(listed)),
            "fate": pa.array(FATE_NAMES).take(np.concatenate([overlap.fates for overlap in overlaps])),
            "survivors": np.concatenate([overlap.survivors for overlap in overlaps]),
            "match": pa.array(match, mask=match < 0),
            "overlap": np.concatenate([overlap.jaccard for overlap in overlaps]),
        }

    def _build_reliability(self) -> Columns:
        def count_set_bits(masks: Sequence[np.ndarray]) -> np.ndarray:
            paper_count = len(self._papers)
            return sum((np.unpackbits(mask, count=paper_count) for mask in masks), np.zeros(paper_count))

        present_counts = count_set_bits([test.present_bits for test in self._tests])
        matched_counts = count_set_bits([test.matched_bits for test in self._tests])
        return {
            "node": np.flatnonzero(self._in_network),
            "paper_id": self._papers["paper_id"],
            **{level: self._levels[level].labels for level in LEVELS},
            "confidence": self._levels["community"].confidence,
            "topic_confidence": self._levels["topic"].confidence,
            "presence": present_counts / (len(self._tests) or np.nan),
            "reliability": matched_counts / np.where(present_counts > 0, present_counts, np.nan),
            "rerun_reliability": count_set_bits([rerun.matched_bits for rerun in self._reruns]) / len(self._reruns),
        }


def _compute_medians(labels: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return each group's median of the `values` that are not NaN."""
    sorted_values = values[np.lexsort((values, labels))]
    sizes, known_counts = np.bincount(labels), np.bincount(labels, ~np.isnan(values)).astype(int)
    starts = sizes.cumsum() - sizes
    lower, upper = starts + np.maximum(0, known_counts - 1) // 2, starts + known_counts // 2
    return (sorted_values[lower] + sorted_values[upper]) / 2
