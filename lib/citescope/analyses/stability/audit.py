"""The audit of a study's terms: what each one selects, how they overlap, and which spellings they miss."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.analyses.run import Run
from citescope.analyses.stability.audit_notes import build_notes, build_query_lines, build_synonym_lines
from citescope.common.arrays import pack_pairs
from citescope.keywords.excerpts import decode_excerpt
from citescope.keywords.expressions import Expression
from citescope.keywords.masks import Tags, mask_expression
from citescope.keywords.phrases import implies
from citescope.keywords.query.formatting import format_pattern
from citescope.keywords.terms import Proximity, Role, Term
from citescope.keywords.vocabulary import Vocabulary
from citescope.network.stored import Network
from citescope.schemas.keywords import (
    KEYWORD_AUDIT,
    KEYWORD_OVERLAPS,
    KEYWORD_SAMPLES,
    NEAR_MISSES,
    QUERY_ABLATIONS,
    AuditFacts,
)
from citescope.storage.stages import Stage, StageWriter

SAMPLES_INSIDE, SAMPLES_OUTSIDE = 3, 2
MIN_PAPERS_FOR_LOW_SHARE = 20
LOW_SHARE = 0.5

Row = dict[str, Any]


class Overlaps(NamedTuple):
    """Ordered pairs of different tags, and the number of papers that have both."""

    keyword: np.ndarray
    other: np.ndarray
    papers: np.ndarray


def audit_keywords(run: Run, network: Network) -> Stage:
    """Return the stage with the audit's tables and its AuditFacts."""
    vocabulary = run.study.vocabulary
    inputs = [network.key, vocabulary.duplicates, vocabulary.dialect]
    return run.stage("audit", inputs, partial(_write_audit, vocabulary, network))


def get_audit_notes(stage: Stage) -> list[str]:
    """Return the sentences of the audit `stage` for the terminal summary."""
    return stage.read_facts(AuditFacts).keyword_notes


def _write_audit(vocabulary: Vocabulary, network: Network, writer: StageWriter) -> None:
    all_tags, in_network = network.arrays.tags, network.in_network
    paper_count, roles = len(in_network), _list_roles(vocabulary)
    in_reference = mask_expression(paper_count, all_tags, vocabulary.reference_expression)
    # A negated term is audited on the papers that it removes, and any other term on the selected papers.
    is_audited = mask_expression(paper_count, all_tags, vocabulary.published_expression)[all_tags.nodes]
    is_audited |= (roles == "negated")[all_tags.keywords]
    tags = Tags(all_tags.nodes[is_audited], all_tags.keywords[is_audited])
    is_text = (roles != "filter")[tags.keywords]
    overlaps = _count_overlaps(Tags(tags.nodes[is_text], tags.keywords[is_text]), paper_count, len(roles))
    is_exclusive = _mask_exclusive_tags(vocabulary, all_tags, in_reference)[is_audited]

    keyword_rows = _build_keyword_rows(vocabulary, roles, tags, is_exclusive, in_reference, in_network)
    _add_implications(vocabulary, keyword_rows, overlaps)
    paper_counts = np.array([row["papers"] for row in keyword_rows])
    near_misses = _build_near_miss_rows(vocabulary, network.selection_facts.near_misses)
    ablations = _build_ablation_rows(vocabulary, network, in_reference) if vocabulary.dialect else []
    writer.write(KEYWORD_AUDIT, keyword_rows)
    writer.write(KEYWORD_OVERLAPS, _build_overlap_columns(vocabulary, paper_counts, overlaps))
    writer.write(KEYWORD_SAMPLES, _build_sample_columns(vocabulary, network, np.flatnonzero(is_audited)[is_text]))
    writer.write(NEAR_MISSES, near_misses)
    writer.write(QUERY_ABLATIONS, ablations)
    writer.write_facts(
        AuditFacts(
            keyword_notes=build_notes(vocabulary, keyword_rows, near_misses, ablations),
            synonym_lines=[] if vocabulary.dialect else build_synonym_lines(vocabulary, near_misses),
            query_lines=build_query_lines(near_misses) if vocabulary.dialect else [],
        )
    )


def _list_roles(vocabulary: Vocabulary) -> np.ndarray:
    roles = np.full(len(vocabulary.names), "filter", object)
    roles[list(vocabulary.text_tags)] = "term"
    roles[list(vocabulary.text_tags.intersection(vocabulary.reference).difference(vocabulary.topic_tags))] = "negated"
    return roles


def _build_matrix(tags: Tags, paper_count: int, tag_count: int) -> Any:
    from scipy.sparse import csr_array

    return csr_array((np.ones(len(tags.nodes), np.int32), tuple(tags)), shape=(paper_count, tag_count))


def _count_overlaps(tags: Tags, paper_count: int, tag_count: int) -> Overlaps:
    matrix = _build_matrix(tags, paper_count, tag_count)
    products = (matrix.T @ matrix).tocoo()
    is_pair = products.row != products.col
    return Overlaps(products.row[is_pair], products.col[is_pair], products.data[is_pair])


def _mask_exclusive_tags(vocabulary: Vocabulary, tags: Tags, in_reference: np.ndarray) -> np.ndarray:
    """For each entry of `tags`, return whether that tag alone decides if the reference selects the paper.

    For a tag of an alternative, return whether the paper is outside the reference.
    """
    entries = _build_matrix(tags, len(in_reference), len(vocabulary.names))[tags.nodes].tocoo()
    is_other = entries.col != tags.keywords[entries.row]
    other_tags = Tags(entries.row[is_other], entries.col[is_other])
    selected_without = mask_expression(len(tags.nodes), other_tags, vocabulary.reference_expression)
    selected = in_reference[tags.nodes]
    return np.where(tags.keywords < len(vocabulary.reference), selected != selected_without, ~selected)


def _build_keyword_rows(
    vocabulary: Vocabulary,
    roles: np.ndarray,
    tags: Tags,
    is_exclusive: np.ndarray,
    in_reference: np.ndarray,
    in_network: np.ndarray,
) -> list[Row]:
    papers, exclusive, inside = (
        np.bincount(tags.keywords[mask], minlength=len(roles)).tolist()
        for mask in (slice(None), is_exclusive, in_network[tags.nodes])
    )
    reference_count, network_count = int(in_reference.sum()), int(in_network.sum())
    topic_tags = set(vocabulary.topic_tags)
    rows: list[Row] = [
        {
            "keyword": name,
            "in_reference": tag < len(vocabulary.reference),
            "papers": papers[tag],
            "exclusive_papers": exclusive[tag],
            "network_papers": inside[tag],
            "network_share": inside[tag] / papers[tag] if papers[tag] else None,
            "low_share": tag in topic_tags
            and papers[tag] >= MIN_PAPERS_FOR_LOW_SHARE
            and inside[tag] * (reference_count - papers[tag]) < LOW_SHARE * papers[tag] * (network_count - inside[tag]),
            "implied_by": [],
            "duplicates": [],
            "role": roles[tag],
        }
        for tag, name in enumerate(vocabulary.names)
    ]
    for typed, tag in vocabulary.duplicates:
        rows[tag]["duplicates"].append(typed)
    return rows


def _add_implications(vocabulary: Vocabulary, rows: list[Row], overlaps: Overlaps) -> None:
    """Fill in `implied_by`. The counts must agree with the wording, since a context restricts the shorter keyword."""

    def contains(longer: Term, shorter: Term) -> bool:
        phrases = longer.condition, shorter.condition
        return isinstance(phrases[0], tuple) and isinstance(phrases[1], tuple) and implies(phrases[0], phrases[1])

    is_subset = overlaps.papers == np.array([row["papers"] for row in rows])[overlaps.keyword]
    is_subset &= np.isin(overlaps.other, vocabulary.topic_tags)
    spellings = vocabulary.group_terms(Role.KEYWORD)
    for tag, other in sorted(zip(overlaps.keyword[is_subset], overlaps.other[is_subset], strict=True)):
        if not rows[tag]["exclusive_papers"] and all(
            any(contains(longer, shorter) for shorter in spellings[other]) for longer in spellings[tag]
        ):
            rows[tag]["implied_by"].append(vocabulary.names[other])


def _build_overlap_columns(vocabulary: Vocabulary, paper_counts: np.ndarray, overlaps: Overlaps) -> Row:
    size_ranks = np.argsort(np.argsort(paper_counts, kind="stable"))
    order = np.lexsort((overlaps.other, overlaps.keyword, -overlaps.papers))
    order = order[size_ranks[overlaps.keyword[order]] < size_ranks[overlaps.other[order]]]
    keyword, other, shared_counts = (column[order] for column in overlaps)
    names = pa.array(vocabulary.names, pa.string())
    return {
        "keyword": names.take(keyword),
        "other": names.take(other),
        "papers": shared_counts,
        "share": shared_counts / paper_counts[keyword],
        "jaccard": shared_counts / (paper_counts[keyword] + paper_counts[other] - shared_counts),
    }


def _build_sample_columns(vocabulary: Vocabulary, network: Network, entries: np.ndarray) -> Row:
    """Draw the samples from `entries`, which are indices into the network's tags."""
    tags = network.arrays.tags
    groups = 2 * tags.keywords[entries] + ~network.in_network[tags.nodes[entries]]
    # Multiplying by an odd number permutes 32-bit integers, so that the samples are not just the lowest ids.
    hashes = (tags.nodes[entries] + 1).astype(np.uint32) * np.uint32(0x9E3779B1)
    order = np.argsort(pack_pairs(groups, hashes))
    ranks = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    samples = entries[order[ranks < np.where(groups[order] % 2, SAMPLES_OUTSIDE, SAMPLES_INSIDE)]]
    nodes = tags.nodes[samples]
    papers = network.read_papers(["paper_id", "doi", "title", "in_network"]).take(nodes)
    # Tags are sorted by node and then by tag, and so are the excerpts.
    indices = samples - np.searchsorted(tags.nodes, nodes)
    excerpt_lists = network.read_excerpts().take(nodes).to_pylist()
    excerpts = [decode_excerpt(stored[index]) for stored, index in zip(excerpt_lists, indices, strict=True)]
    return {
        "keyword": pa.array(vocabulary.names, pa.string()).take(tags.keywords[samples]),
        **{name: papers[name] for name in papers.column_names},
        "excerpt": [excerpt.text for excerpt in excerpts],
        "match_start": [excerpt.match_start for excerpt in excerpts],
        "match_end": [excerpt.match_end for excerpt in excerpts],
    }


def _build_near_miss_rows(vocabulary: Vocabulary, counts: list[int]) -> list[Row]:
    rows: list[Row] = []
    for probe, term, count in zip(vocabulary.probes, vocabulary.terms[len(vocabulary.rules) :], counts, strict=True):
        if count:
            assert isinstance(term.condition, tuple | Proximity)
            text = format_pattern(term.condition, vocabulary.dialect) if vocabulary.dialect else probe.text
            keyword = vocabulary.names[probe.keyword]
            rows.append({"keyword": keyword, "near_miss": text, "kind": probe.kind, "papers_added": count})
    return sorted(rows, key=lambda row: -row["papers_added"])


def _build_ablation_rows(vocabulary: Vocabulary, network: Network, in_reference: np.ndarray) -> list[Row]:
    rows, cache = [], dict[Expression, np.ndarray]()
    for index, ablation in enumerate(vocabulary.ablations):
        row = {"removed": ablation.label, "kind": ablation.kind, "adds_papers": ablation.adds_papers}
        if index in network.skipped_ablations:
            rows.append(row | {"papers": None, "change": None, "candidates": network.skipped_ablations[index] or None})
        else:
            count = int(mask_expression(len(in_reference), network.arrays.tags, ablation.expression, cache).sum())
            rows.append(row | {"papers": count, "change": count - int(in_reference.sum()), "candidates": None})
    return rows
