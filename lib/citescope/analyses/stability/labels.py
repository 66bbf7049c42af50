"""Labels for groups of papers, from the whole phrases that distinguish each group from the field."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa
from scipy import sparse

from citescope.analyses.stability.phrases import PhraseIndex, index_phrases
from citescope.analyses.stability.topic_names import TopicName, assign_topic_names
from citescope.common.arrays import find_run_starts
from citescope.common.formatting import quote_text, truncate_title
from citescope.network.stored import Network

PHRASES_PER_LABEL = 3
CANDIDATES_PER_LABEL = 20
# A phrase must occur in at least this share of the group's papers, and in at least two. A third of that
# share must have it in a heading: the title or the author keywords.
MIN_SUPPORT = 0.1
# It must be at least this many times as frequent in the group as in the other papers.
MIN_LIFT = 2.0
# A phrase in more than this share of the papers outside the group describes the field.
MAX_OUTSIDE_SHARE = 1 / 3
# Score factors for phrases of 1, 2, ... words. A phrase outscores its word if it covers half of that word's papers.
LENGTH_WEIGHTS = np.array([1.0, 2.0, 2.4, 2.6, 2.7])
# Larger networks are labelled from titles and author keywords, which then suffice and are a tenth of the text.
MAX_PAPERS_WITH_ABSTRACTS = 50_000

_cached_indices: dict[str, PhraseIndex] = {}


def label_groups(
    network: Network, partitions: Mapping[str, np.ndarray], topic_names: Sequence[TopicName] = ()
) -> dict[str, list[str]]:
    """Return a label for each group of each partition of the reference network.

    `topic_names` replace the labels of the partition "topic".
    """
    papers = network.read_papers(["paper_id", "doi", "title", "cited_by"]).filter(network.in_network)
    labels = compute_labels(load_phrase_index(network), papers, partitions)
    if topic_names:
        for topic, name in assign_topic_names(topic_names, papers, partitions["topic"]).names.items():
            labels["topic"][topic] = name
    return labels


def load_phrase_index(network: Network) -> PhraseIndex:
    """Return the phrases of the papers on the map. The last index is cached, since the profiles use it too."""
    if network.key not in _cached_indices:
        in_network = network.in_network
        uses_abstracts = in_network.sum() <= MAX_PAPERS_WITH_ABSTRACTS
        details = network.read_details(["author_keywords", *(["abstract"] if uses_abstracts else [])]).filter(
            in_network
        )
        titles = network.read_papers(["title"])["title"].filter(in_network).combine_chunks()
        abstracts = details["abstract"].combine_chunks() if uses_abstracts else pa.nulls(len(titles), pa.string())
        _cached_indices.clear()
        _cached_indices[network.key] = index_phrases(titles, details["author_keywords"].combine_chunks(), abstracts)
    return _cached_indices[network.key]


def compute_labels(index: PhraseIndex, papers: pa.Table, partitions: Mapping[str, np.ndarray]) -> dict[str, list[str]]:
    """Label partitions of the indexed `papers`, which have the columns `paper_id`, `title` and `cited_by`.

    A group without a qualifying phrase is labelled by the title of its most cited paper.
    """
    labels = {}
    for level, groups in partitions.items():
        order = np.lexsort((-papers["cited_by"].to_numpy(), groups))
        most_cited = papers.select(["title", "paper_id"]).take(order[find_run_starts(groups[order])]).to_pylist()
        membership = sparse.csr_array((np.ones(len(groups), np.int32), (groups, np.arange(len(groups)))))
        labels[level] = [
            label or quote_text(truncate_title(paper["title"] or paper["paper_id"], 60))
            for label, paper in zip(label_paper_sets(index, membership), most_cited, strict=True)
        ]
    return labels


def label_paper_sets(index: PhraseIndex, membership: sparse.csr_array) -> list[str]:
    """Return a label for each row of `membership`, which has a 1 for each of its papers; "" if no phrase qualifies."""
    sizes, paper_count = np.diff(membership.indptr), membership.shape[1]
    # The real part counts papers with the phrase anywhere, the imaginary part those with it in a heading.
    totals = (membership @ (index.in_text + index.in_heading * np.complex64(1j))).tocoo()
    min_counts = MIN_SUPPORT * sizes[totals.row]
    is_supported = (totals.data.real >= np.maximum(2, min_counts)) & (totals.data.imag >= min_counts / 3)
    group, phrase, counts = totals.row[is_supported], totals.col[is_supported], totals.data[is_supported]
    outside_counts = index.in_text.sum(axis=0)[phrase] - counts.real
    # A set of all the papers has no contrast, so its most frequent phrases win.
    outside_sizes = paper_count - sizes[group]
    outside_share = (outside_counts + 0.5) / np.where(outside_sizes > 0, outside_sizes + 1, 2 * paper_count)
    lift = counts.real / sizes[group] / outside_share
    # A heading counts three times as much as an abstract. Lift is capped so that coverage decides among rare phrases.
    score = (counts.real + 2 * counts.imag) * np.log(np.minimum(lift, 30)) * LENGTH_WEIGHTS[index.lengths[phrase] - 1]
    qualifying = np.flatnonzero((lift >= MIN_LIFT) & (outside_share <= MAX_OUTSIDE_SHARE))
    order = qualifying[np.lexsort((phrase[qualifying], -score[qualifying], group[qualifying]))]
    ranked = np.split(phrase[order], np.searchsorted(group[order], np.arange(1, len(sizes))))
    candidates = (phrases[:CANDIDATES_PER_LABEL].tolist() for phrases in ranked[: len(sizes)])
    return [", ".join(index.select_distinct(phrases, PHRASES_PER_LABEL).values()) for phrases in candidates]
