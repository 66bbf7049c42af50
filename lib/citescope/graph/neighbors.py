"""Each paper's nearest neighbours by bibliographic coupling (Kessler 1963) or co-citation (Small 1973).

Both are the cosine of two rows of a binary paper-by-feature matrix. A feature is a cited work for coupling, and a
citing paper for co-citation. The product of the matrix with its transpose is computed one row at a time, and only the
row's largest entries are kept, so memory is linear in the references.
"""

from typing import NamedTuple

import numpy as np

from citescope.common.arrays import find_run_starts, pack_pairs, unpack_pairs
from citescope.common.kernel import kernel
from citescope.graph.adjacency import Adjacency
from citescope.graph.reference_lists import ReferenceLists
from citescope.graph.relations import Similarity
from citescope.graph.rows import Rows, group_rows


class Incidence(NamedTuple):
    """The paper-by-feature matrix by rows and by columns, without the features that link no pair."""

    features: Rows
    papers: Rows
    feature_counts: np.ndarray  # int64: each paper's number of features, the omitted ones included
    frequent_count: int  # the features omitted for having too many papers

    @property
    def row_costs(self) -> np.ndarray:
        """The number of additions that each paper's row of the product takes."""
        totals = np.concatenate([[0], np.cumsum(self.papers.sizes[self.features.values])])
        return np.diff(totals[self.features.indptr])


class Neighbors(NamedTuple):
    paper: np.ndarray  # int32
    neighbor: np.ndarray  # int32
    cosine: np.ndarray  # float32


def build_incidence(lists: ReferenceLists, relation: str, mask: np.ndarray, max_frequency: int) -> Incidence:
    """Build the matrix of `relation` for the papers in `mask`, omitting features of over `max_frequency` papers."""
    papers, features = lists.citing, lists.works
    is_kept = mask[papers]
    if relation == "cocitation":
        is_kept &= np.pad(mask, (0, lists.work_count - len(mask)))[features]
        papers, features = features, papers
    papers, features = papers[is_kept], features[is_kept]
    feature_counts = np.bincount(papers, minlength=len(mask))
    if relation == "coupling":
        feature_counts += lists.unshared_counts
    frequencies = np.bincount(features, minlength=lists.work_count)
    is_kept = ((frequencies >= 2) & (frequencies <= max_frequency))[features]
    papers, features = papers[is_kept], features[is_kept]
    return Incidence(
        group_rows(len(mask), papers, features),
        group_rows(len(frequencies), features, papers),
        feature_counts,
        int((frequencies > max_frequency).sum()),
    )


def find_neighbors(incidence: Incidence, papers: np.ndarray, neighbor_count: int) -> Neighbors:
    """Find the `neighbor_count` highest cosines of each of `papers`. Ties go to the lower node."""
    papers = papers.astype(np.int32)
    width = min(neighbor_count, len(incidence.feature_counts))
    neighbors, scores = np.zeros((len(papers), width), np.int32), np.zeros((len(papers), width))
    _select_neighbors(*incidence.features, *incidence.papers, incidence.feature_counts, papers, neighbors, scores)
    is_link = scores > 0
    papers = np.repeat(papers, is_link.sum(axis=1))
    cosines = np.sqrt(scores[is_link] / incidence.feature_counts[papers])
    return Neighbors(papers, neighbors[is_link], cosines.astype(np.float32))


def link_neighbors(paper_count: int, neighbors: Neighbors, neighbor_count: int) -> Similarity:
    """Link two papers if either is among the other's nearest neighbours."""
    paper, neighbor, cosine = neighbors
    keys = np.concatenate([pack_pairs(paper, neighbor), pack_pairs(neighbor, paper)])
    order = np.argsort(keys)
    keys = keys[order]
    starts = find_run_starts(keys)
    rows, indices = unpack_pairs(keys[starts])
    indptr = np.searchsorted(rows, np.arange(paper_count + 1, dtype=np.int32))
    # The two directions of a link can differ in the last bit, and the graph must be exactly symmetric.
    weights = np.maximum.reduceat(np.tile(cosine, 2)[order], starts)
    return Similarity(Adjacency(indptr, indices), weights, neighbor_count)


@kernel
def _select_neighbors(
    feature_indptr: np.ndarray,
    features: np.ndarray,
    paper_indptr: np.ndarray,
    feature_papers: np.ndarray,
    feature_counts: np.ndarray,
    papers: np.ndarray,
    neighbors: np.ndarray,
    scores: np.ndarray,
) -> None:
    """Fill a row of `neighbors` per paper, by descending shared**2 / feature count, which ranks as the cosine does."""
    shared_counts = np.zeros(len(feature_counts), np.int32)
    candidates = np.empty(len(feature_counts) + 1, np.uint32)
    last = neighbors.shape[1] - 1
    for row, paper in enumerate(papers):
        candidate_count = np.uint32(0)
        shared_counts[paper] = 1  # Marks the paper as listed, so it is not its own candidate.
        for feature in features[feature_indptr[paper] : feature_indptr[paper + 1]]:
            for entry in range(np.uint64(paper_indptr[feature]), np.uint64(paper_indptr[feature + 1])):
                other = np.uint32(feature_papers[entry])
                candidates[candidate_count] = other
                candidate_count = np.uint32(candidate_count + (shared_counts[other] == 0))
                shared_counts[other] += 1
        shared_counts[paper] = 0
        for other in candidates[:candidate_count]:
            score = float(shared_counts[other]) ** 2 / feature_counts[other]
            shared_counts[other] = 0
            rank = last
            while rank >= 0 and (
                score > scores[row, rank] or (score == scores[row, rank] and other < neighbors[row, rank])
            ):
                if rank < last:
                    scores[row, rank + 1], neighbors[row, rank + 1] = scores[row, rank], neighbors[row, rank]
                rank -= 1
            if rank < last:
                scores[row, rank + 1], neighbors[row, rank + 1] = score, other
