"""Samples training examples: pairs of authors merged into one name, and single authors."""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.graph.rows import Rows


class Examples(NamedTuple):
    names: np.ndarray  # (a, a) for a single author, (a, b) for a merge

    @property
    def merged(self) -> np.ndarray:
        return self.names[:, 0] != self.names[:, 1]


def sample_original_examples(pool: np.ndarray, size: int, rng: np.random.Generator) -> Examples:
    """Tunggawan's sample: `size` authors, and as many merges of two of those same authors."""
    singles = rng.choice(pool, size, replace=False)
    first = rng.integers(size, size=size)
    merges = singles[np.column_stack([first, (first + rng.integers(1, size, size)) % size])]
    return Examples(np.concatenate([np.column_stack([singles, singles]), merges]))


def sample_matched_examples(
    papers: Rows,
    pool: np.ndarray,
    size: int,
    rng: np.random.Generator,
    topics: np.ndarray | None = None,
    weights: np.ndarray | None = None,
) -> Examples:
    """Up to `size` merges, then for each a single author with exactly as many papers. No author appears twice.

    With `topics`, the two merged authors share one. `weights` favour some authors of the pool as the merged ones.
    """
    counts = papers.sizes
    order = np.argsort(rng.exponential(size=len(pool)) / (1 if weights is None else weights))
    # At most half the pool are candidates for merging, so that a small corpus has single authors left to match.
    candidates, others = np.split(pool[order], [min(4 * size, len(pool) // 2)])
    if topics is not None:
        candidates = candidates[np.argsort(topics[candidates], kind="stable")]
    merges = rng.permutation(candidates[: len(candidates) // 2 * 2].reshape(-1, 2))
    if topics is not None:
        merges = merges[topics[merges[:, 0]] == topics[merges[:, 1]]]
    merges = merges[~_mask_coauthors(papers, merges)]

    # The remaining authors are biased towards low weights, so they are shuffled again.
    others = rng.permutation(others[counts[others] > 1])
    others = others[np.argsort(counts[others], kind="stable")]
    required_counts = counts[merges].sum(axis=1)
    by_count = np.argsort(required_counts, kind="stable")
    occurrence = np.empty(len(merges), np.int64)
    occurrence[by_count] = np.arange(len(merges)) - np.searchsorted(
        required_counts[by_count], required_counts[by_count]
    )
    match = np.searchsorted(counts[others], required_counts) + occurrence
    matched = np.flatnonzero(match < np.searchsorted(counts[others], required_counts, side="right"))[:size]
    singles = others[match[matched]]
    return Examples(np.concatenate([merges[matched], np.column_stack([singles, singles])]))


def _mask_coauthors(papers: Rows, merges: np.ndarray) -> np.ndarray:
    """Mask the merges whose authors share a paper, which real namesakes almost never do."""
    author_papers = papers.take(merges.ravel())
    entries = np.sort(pack_pairs(author_papers.owners // 2, author_papers.values))
    return np.bincount(unpack_pairs(entries[1:][np.diff(entries) == 0])[0], minlength=len(merges)) > 0
