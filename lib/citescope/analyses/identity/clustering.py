"""Agglomerative clustering of author mentions into people.

A pair of clusters has a score that rises with the rarity of the name on which they agree and with their shared
evidence. Pairs are merged in descending order of score, unless a constraint separates them.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from citescope.analyses.identity.evidence import Evidence, PaperContext, collect_evidence, sum_shared_weights
from citescope.analyses.identity.frequencies import SECOND_INITIAL_PROBABILITY, compute_name_statistics
from citescope.analyses.identity.names import Match, PersonName, compare_names
from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs

# score = log(NAMESAKE_THRESHOLD / expected namesakes) + the sum of weight * log(1 + shared evidence of each kind).
NAMESAKE_THRESHOLD = 0.05
COAUTHOR_WEIGHT, INSTITUTION_WEIGHT, CITATION_WEIGHT = 6.0, 3.0, 3.0
# Large clusters share evidence by chance, so it is divided by this power of the smaller size.
SIZE_EXPONENT = 0.75
# Equal names, or equal first names, multiply the namesakes by this factor, so only common names are ever split.
EQUAL_NAME_FACTOR = 0.2
# An approximate match counts as this many times the namesakes of its initial, and at least as the minimum, which is
# above NAMESAKE_THRESHOLD so that the names alone never suffice.
APPROXIMATE_FACTOR, MIN_APPROXIMATE_NAMESAKES = 10.0, 0.2
# The minimum score of a merge in each round. Evidence is summed again after a round, over the larger clusters.
ROUND_THRESHOLDS = (5.0, 2.5, 1.0, 0.0, 0.0)
# A cluster stays separate while two different people match it with scores that are closer than this.
AMBIGUITY_MARGIN = 1.0
# Without shared evidence, a cluster is compared with this many of the largest clusters of its block and of its name.
CANDIDATE_COUNT = 4
# Two ORCIDs with one full name and this many shared coauthors are duplicate accounts of one person.
MIN_DUPLICATE_COAUTHORS = 2.5


class Mentions(NamedTuple):
    """One entry per occurrence of a name on a paper."""

    nodes: np.ndarray
    names: np.ndarray  # Indices into the distinct parsed names.
    anchors: np.ndarray  # The person that an id, an ORCID or the thesaurus identifies; -1 if none does.
    is_fixed: np.ndarray  # Whether the anchor comes from an id or the thesaurus, and so is never merged with another.


def cluster_mentions(mentions: Mentions, names: Sequence[PersonName], context: PaperContext) -> np.ndarray:
    """Return a label per mention, equal for one person. The result does not depend on the order of the mentions."""
    order = np.lexsort((mentions.anchors, pack_pairs(mentions.names, mentions.nodes)))
    clustering = _Clustering(Mentions(*(column[order] for column in mentions)), names)
    if len(selected := clustering.list_undecided_mentions()):
        evidence = collect_evidence(*clustering.mentions[:2], selected, clustering.statistics, context)
        for threshold in ROUND_THRESHOLDS:
            clustering.merge_clusters(selected, evidence, threshold)
    labels = np.empty(len(order), np.int64)
    labels[order] = clustering.get_labels()
    return labels


class _Clustering:
    """The state between rounds. A cluster lies in one block, and its number is the index of one of its mentions."""

    def __init__(self, mentions: Mentions, names: Sequence[PersonName]) -> None:
        self.mentions, self.names, self.statistics = mentions, names, compute_name_statistics(names)
        self.blocks = self.statistics.blocks[mentions.names]
        word_counts = np.fromiter((len(name.given) for name in names), np.int32)
        self._is_written_out = np.fromiter((len("".join(name.given)) > len(name.given) for name in names), bool)
        # Several initials get no factor: they correlate with the surname, so their estimate is already low.
        several_words = np.where(self._is_written_out, EQUAL_NAME_FACTOR * SECOND_INITIAL_PROBABILITY, 1)
        factors = np.where(word_counts > 1, several_words, EQUAL_NAME_FACTOR)
        self._namesakes = factors * self.statistics.first_name_namesakes
        self._matches: dict[tuple[int, int], Match] = {}
        self.anchors, self.clusters = self._create_initial_clusters()
        self._fixed_anchors = sort_unique(mentions.anchors[mentions.is_fixed])
        self._duplicate_anchors: list[tuple[int, int]] = []

    def get_labels(self) -> np.ndarray:
        anchors, anchor_count = self.anchors[self.clusters], self.mentions.anchors.max() + 1
        labels = np.where(anchors >= 0, anchors, anchor_count + self.clusters)
        # An anchor can have clusters in several blocks, so its duplicates are merged globally.
        ends, size = np.array(self._duplicate_anchors, int).reshape(-1, 2).T, anchor_count + len(labels)
        return connected_components(coo_array((np.ones(ends.shape[1]), tuple(ends)), (size, size)))[1][labels]

    def list_undecided_mentions(self) -> np.ndarray:
        """Return the mentions of the blocks that have several clusters, not all of them with fixed anchors."""
        is_root = self.clusters == np.arange(len(self.clusters))
        is_open = (np.bincount(self.blocks, is_root) > 1) & (np.bincount(self.blocks, ~self.mentions.is_fixed) > 0)
        return np.flatnonzero(is_open[self.blocks])

    def merge_clusters(self, selected: np.ndarray, evidence: Evidence, threshold: float) -> None:
        """Run one round over the `selected` mentions."""
        sizes, best_names = np.bincount(self.clusters), self._select_representative_names(selected)
        candidates = self._list_name_candidates(sort_unique(self.clusters[selected]), sizes, best_names)
        pairs, *weights = sum_shared_weights(evidence, self.clusters, candidates)
        first, second = unpack_pairs(pairs)
        scaled_weights = np.array(weights) / np.minimum(sizes[first], sizes[second]) ** SIZE_EXPONENT
        support = np.array([COAUTHOR_WEIGHT, INSTITUTION_WEIGHT, CITATION_WEIGHT]) @ np.log1p(scaled_weights)
        namesakes = self._estimate_namesakes(best_names[first], best_names[second])
        # Rounding keeps the last digits, which vary between processors, from deciding the order.
        scores = (support + np.log(NAMESAKE_THRESHOLD) - np.log(namesakes + 1e-12)).round(6)
        full_names = self.statistics.full_names[best_names]
        is_duplicate = (full_names[first] == full_names[second]) & (full_names[first] >= 0)
        is_duplicate &= weights[0] >= MIN_DUPLICATE_COAUTHORS
        is_duplicate &= ~np.isin(self.anchors[[first, second]], self._fixed_anchors).any(axis=0)
        is_possible = (self.anchors[first] < 0) | (self.anchors[second] < 0) | is_duplicate
        passing = np.flatnonzero((scores >= threshold - AMBIGUITY_MARGIN) & is_possible)
        passing = passing[np.lexsort((-(sizes[first] + sizes[second])[passing], -scores[passing]))]
        members = selected[np.isin(self.clusters[selected], np.r_[first[passing], second[passing]])]
        self._merge_pairs(first[passing], second[passing], scores[passing], threshold, members)

    def _create_initial_clusters(self) -> tuple[np.ndarray, np.ndarray]:
        """Group the mentions of one anchor, and those of one rare name that has at most one anchor."""
        names, anchors = self.mentions.names, self.mentions.anchors
        anchored_names, name_anchors = unpack_pairs(sort_unique(pack_pairs(names, anchors)[anchors >= 0]))
        is_rare = self._namesakes <= NAMESAKE_THRESHOLD
        is_rare &= np.bincount(anchored_names, minlength=len(is_rare)) <= 1
        # Initials that may abbreviate several full names are assigned one mention at a time.
        blocks, full_names = self.statistics.blocks, self.statistics.full_names
        distinct_blocks = blocks[full_names >= 0][np.unique(full_names[full_names >= 0], return_index=True)[1]]
        is_rare &= self._is_written_out | (np.bincount(distinct_blocks, minlength=len(blocks)) <= 1)[blocks]
        anchor_by_name = np.full(len(is_rare), -1)
        anchor_by_name[anchored_names] = name_anchors
        anchors = np.where(is_rare[names], anchor_by_name[names], anchors)
        keys = np.where(is_rare[names], np.searchsorted(names, names), np.arange(len(names)))
        keys = np.where(anchors >= 0, pack_pairs(self.blocks + 1, anchors), keys)
        _, roots, groups = np.unique(keys, return_index=True, return_inverse=True)
        return anchors, roots[groups]

    def _select_representative_names(self, selected: np.ndarray) -> np.ndarray:
        """Return each cluster's most frequent name, preferring those with a first name."""
        keys, counts = np.unique(pack_pairs(self.clusters, self.mentions.names)[selected], return_counts=True)
        clusters, names = unpack_pairs(keys)
        order = np.lexsort((-counts, self.statistics.full_names[names] < 0, clusters))
        best = order[find_run_starts(clusters[order])]
        best_names = np.zeros(len(self.clusters), np.int32)
        best_names[clusters[best]] = names[best]
        return best_names

    def _list_name_candidates(self, clusters: np.ndarray, sizes: np.ndarray, best_names: np.ndarray) -> np.ndarray:
        pairs, names = [], best_names[clusters]
        for groups in (self.blocks[clusters], self.statistics.full_names[names], names):
            order = np.lexsort((-sizes[clusters], groups))
            order = order[groups[order] >= 0]
            ordered, starts = clusters[order], np.searchsorted(groups[order], groups[order])
            for rank in range(CANDIDATE_COUNT):
                is_smaller = np.arange(len(order)) > starts + rank
                ends = ordered[is_smaller], ordered[starts[is_smaller] + rank]
                pairs.append(pack_pairs(np.minimum(*ends), np.maximum(*ends)))
        return np.concatenate(pairs)

    def _compare(self, one: int, other: int) -> Match:
        if (match := self._matches.get((one, other))) is None:
            match = self._matches[one, other] = compare_names(self.names[one], self.names[other])
        return match

    def _estimate_namesakes(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """Return the expected number of other people who match as well as each pair of names; inf for a conflict."""
        keys, inverse = np.unique(pack_pairs(first, second), return_inverse=True)
        first, second = unpack_pairs(keys)
        matches = np.fromiter(map(self._compare, first.tolist(), second.tolist()), np.int8, len(keys))
        initial = self.statistics.initial_namesakes[first]
        by_match = [
            np.full(len(keys), np.inf),
            np.maximum(APPROXIMATE_FACTOR * initial, MIN_APPROXIMATE_NAMESAKES),
            initial,
            initial * SECOND_INITIAL_PROBABILITY,
            np.maximum(self._namesakes[first], self._namesakes[second]),
        ]
        return np.where(first == second, self._namesakes[first], np.choose(matches, by_match))[inverse]

    def _merge_pairs(
        self, first: np.ndarray, second: np.ndarray, scores: np.ndarray, threshold: float, members: np.ndarray
    ) -> None:
        """Merge the pairs in order. `members` are the mentions of their clusters."""
        names: defaultdict[int, set[int]] = defaultdict(set)
        papers: defaultdict[int, set[int]] = defaultdict(set)
        columns = (column[members].tolist() for column in (self.clusters, self.mentions.names, self.mentions.nodes))
        for cluster, name, node in zip(*columns, strict=True):
            names[cluster].add(name)
            papers[cluster].add(node)
        parents = {cluster: cluster for cluster in names}
        pairs = list(zip(first.tolist(), second.tolist(), scores.tolist(), strict=True))
        partners, duplicates = defaultdict(list), set()
        for one, other, score in pairs:
            if min(self.anchors[one], self.anchors[other]) >= 0:  # `merge_clusters` passes only duplicates.
                duplicates |= {(one, other), (other, one)}
            partners[one].append((other, score))
            partners[other].append((one, score))

        def find_root(cluster: int) -> int:
            while parents[cluster] != cluster:
                cluster = parents[cluster]
            return cluster

        def are_distinct(one: int, other: int) -> bool:
            return one != other and (
                (min(self.anchors[one], self.anchors[other]) >= 0 and (one, other) not in duplicates)
                or not papers[one].isdisjoint(papers[other])
                or not all(self._compare(a, b) for a in names[one] - names[other] for b in names[other] - names[one])
            )

        def is_ambiguous(cluster: int, partner: int, score: float) -> bool:
            root = find_root(cluster)
            rivals = (find_root(rival) for rival, value in partners[cluster] if abs(value - score) < AMBIGUITY_MARGIN)
            return any(
                len(papers[rival]) * 4 > len(papers[partner])
                and are_distinct(rival, partner)
                and not are_distinct(rival, root)
                for rival in rivals
                if rival != root
            )

        for one, other, score in pairs:
            if score < threshold:
                break
            root, other_root = find_root(one), find_root(other)
            if len(papers[root]) < len(papers[other_root]):
                root, other_root, other = other_root, root, one
            if root != other_root and not are_distinct(root, other_root) and not is_ambiguous(other, root, score):
                parents[other_root] = root
                if (root, other_root) in duplicates:
                    self._duplicate_anchors.append((self.anchors[root], self.anchors[other_root]))
                names[root] |= names.pop(other_root)
                papers[root] |= papers.pop(other_root)
                self.anchors[root] = max(self.anchors[root], self.anchors[other_root])
        self.clusters[members] = [find_root(cluster) for cluster in self.clusters[members].tolist()]
