"""Evidence that two mentions of compatible names are one person: coauthors, institutions and citations."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from citescope.analyses.identity.frequencies import NameStatistics
from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs
from citescope.common.splitmix import mix_bits
from citescope.graph.rows import Rows, expand_ranges, group_rows

# These two limits keep the work linear in the number of mentions, even for teams of thousands.
MAX_TOKENS_PER_PAPER = 24
MAX_TOKEN_NEIGHBOURS = 12
# An institution's weight is halved at this share of the papers, and a citation's at this in-degree of the cited paper.
INSTITUTION_HALF_SHARE, CITATION_HALF_COUNT = 0.02, 20


class PaperContext(NamedTuple):
    institutions: Rows  # One row per paper.
    citing: np.ndarray
    cited: np.ndarray


class Tokens(NamedTuple):
    """A sparse mention-by-token matrix. All mentions of a token are in one block."""

    mentions: np.ndarray
    tokens: np.ndarray
    weights: np.ndarray  # One per token, from 0 to 1.


class Evidence(NamedTuple):
    coauthors: Tokens
    institutions: Tokens
    citations: Tokens


def collect_evidence(
    nodes: np.ndarray, names: np.ndarray, selected: np.ndarray, statistics: NameStatistics, context: PaperContext
) -> Evidence:
    """Return the tokens of the mentions with the indices `selected`. `nodes` and `names` describe all mentions."""
    blocks, paper_count = statistics.blocks[names], len(context.institutions.sizes)
    coauthors, coauthor_weights, coauthor_blocks = _list_coauthor_keys(nodes, names, statistics, paper_count)
    mentions, keys = _expand_keys(coauthors, nodes, selected)
    is_other = coauthor_blocks[keys] != blocks[mentions]
    shares = np.bincount(context.institutions.values) / paper_count
    institutions = _limit_keys(context.institutions.owners, context.institutions.values, paper_count)
    return Evidence(
        _build_tokens(mentions[is_other], keys[is_other], blocks, coauthor_weights),
        _build_tokens(*_expand_keys(institutions, nodes, selected), blocks, 1 / (1 + shares / INSTITUTION_HALF_SHARE)),
        _find_citations(nodes, blocks, selected, context),
    )


def sum_shared_weights(evidence: Sequence[Tokens], clusters: np.ndarray, extra: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the pairs of clusters that share a token or are in `extra`, then their shared weight per kind of token.

    Pairs are packed, with the lower cluster first. A cluster is paired with at most MAX_TOKEN_NEIGHBOURS following
    clusters of a token; the others come within that range as clusters merge.
    """
    shared = [_list_shared_tokens(tokens, clusters) for tokens in evidence]
    pairs = sort_unique(np.concatenate([extra, *(keys for keys, _ in shared)]))
    return pairs, *(np.bincount(np.searchsorted(pairs, keys), weights, len(pairs)) for keys, weights in shared)


def _list_shared_tokens(matrix: Tokens, clusters: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    tokens, holders = unpack_pairs(sort_unique(pack_pairs(matrix.tokens, clusters[matrix.mentions])))
    indices = np.arange(len(tokens))
    following = np.minimum(np.searchsorted(tokens, tokens, side="right") - indices - 1, MAX_TOKEN_NEIGHBOURS)
    pairs = pack_pairs(np.repeat(holders, following), holders[expand_ranges(indices + 1, following)])
    return pairs, np.repeat(matrix.weights[tokens], following)


def _list_coauthor_keys(
    nodes: np.ndarray, names: np.ndarray, statistics: NameStatistics, paper_count: int
) -> tuple[Rows, np.ndarray, np.ndarray]:
    """Return each paper's keys, and each key's weight and block. An author has a key for its block and its full name.

    The weights of the keys that two papers share sum to the probability that the coauthor is the same person.
    """
    blocks, has_full_name = statistics.blocks, statistics.full_names >= 0
    full_keys = statistics.full_names + blocks.max() + 1
    weights, key_blocks = np.zeros(full_keys.max() + 1), np.zeros(full_keys.max() + 1, np.int32)
    weights[blocks], key_blocks[blocks] = 1 / (1 + statistics.initial_namesakes), blocks
    weights[full_keys[has_full_name]] = (1 / (1 + statistics.first_name_namesakes) - weights[blocks])[has_full_name]
    key_blocks[full_keys[has_full_name]] = blocks[has_full_name]
    is_full = has_full_name[names]
    keys = np.concatenate([blocks[names], full_keys[names[is_full]]])
    return _limit_keys(np.concatenate([nodes, nodes[is_full]]), keys, paper_count), weights, key_blocks


def _limit_keys(nodes: np.ndarray, keys: np.ndarray, paper_count: int) -> Rows:
    """Keep the keys with the lowest hashes in each paper, so that papers with similar teams keep the same keys."""
    hashes = (mix_bits(keys.astype(np.uint64)) >> np.uint64(33)).astype(np.int32)
    order = np.argsort(pack_pairs(nodes, hashes), kind="stable")
    nodes, keys = nodes[order], keys[order]
    is_kept = np.arange(len(nodes)) - np.searchsorted(nodes, nodes) < MAX_TOKENS_PER_PAPER
    return group_rows(paper_count, nodes[is_kept], keys[is_kept])


def _expand_keys(keys_by_paper: Rows, nodes: np.ndarray, selected: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    keys = keys_by_paper.take(nodes[selected])
    return selected[keys.owners], keys.values


def _build_tokens(mentions: np.ndarray, keys: np.ndarray, blocks: np.ndarray, key_weights: np.ndarray) -> Tokens:
    """Make a token of each (block, key) that has two or more mentions."""
    packed, tokens, counts = np.unique(pack_pairs(blocks[mentions], keys), return_inverse=True, return_counts=True)
    is_shared = counts[tokens] > 1
    return Tokens(mentions[is_shared], tokens[is_shared], key_weights[unpack_pairs(packed)[1]])


def _find_citations(nodes: np.ndarray, blocks: np.ndarray, selected: np.ndarray, context: PaperContext) -> Tokens:
    """Make a token of each citation between two mentions of one block."""
    paper_count = len(context.institutions.sizes)
    mentions, cited = _expand_keys(group_rows(paper_count, context.citing, context.cited), nodes, selected)
    keys = pack_pairs(blocks[selected], nodes[selected])
    order = np.argsort(keys, kind="stable")
    order = order[find_run_starts(keys[order])]
    queries = pack_pairs(blocks[mentions], cited)
    targets = order[np.searchsorted(keys[order], queries).clip(max=len(order) - 1)]
    is_match = keys[targets] == queries
    weights = 1 / (1 + np.bincount(context.cited)[cited[is_match]] / CITATION_HALF_COUNT)
    tokens = np.tile(np.arange(len(weights)), 2)
    return Tokens(np.concatenate([mentions[is_match], selected[targets[is_match]]]), tokens, weights)
