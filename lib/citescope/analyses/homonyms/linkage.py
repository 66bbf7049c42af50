"""Groups each author's papers by direct links: a shared coauthor, a shared institution or a citation.

Unlike circles, these links ignore coauthors with common names and paths of two steps, either of which would join
prolific namesakes by chance.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from citescope.analyses.identity.evidence import PaperContext, collect_evidence
from citescope.analyses.identity.frequencies import NameStatistics
from citescope.graph.rows import Rows

# The minimum weight of a coauthor, an institution and a citation that links two papers.
MIN_LINK_WEIGHTS = (0.2, 0.6, 0.4)


def find_linked_groups(papers: Rows, namesakes: np.ndarray, context: PaperContext) -> np.ndarray:
    """Return, for each value of `papers` (one row per author), the index in its row of its group's first paper.

    `namesakes` is each author's expected number of namesakes, which lowers its weight as a shared coauthor.
    """
    authors, author_count, size = papers.owners, len(namesakes), len(papers.values)
    selected = np.flatnonzero(papers.sizes[authors] > 1)
    if not len(selected):
        return np.zeros(size, np.int32)
    statistics = NameStatistics(np.arange(author_count), np.full(author_count, -1), namesakes, namesakes, namesakes)
    evidence, edges = collect_evidence(papers.values, authors, selected, statistics, context), []
    for matrix, min_weight in zip(evidence, MIN_LINK_WEIGHTS, strict=True):
        is_strong = matrix.weights[matrix.tokens] >= min_weight
        mentions, tokens = matrix.mentions[is_strong], matrix.tokens[is_strong]
        representatives = np.zeros(len(matrix.weights), np.int64)
        representatives[tokens] = mentions
        edges.append([mentions, representatives[tokens]])
    ends = np.hstack(edges)
    labels = connected_components(coo_array((np.ones(ends.shape[1], bool), tuple(ends)), (size, size)), False)[1]
    return (np.unique(labels, return_index=True)[1][labels] - papers.indptr[authors]).astype(np.int32)
