"""The reference lists of the selected papers as CSR arrays, from which every relation is computed."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.arrays import pack_pairs, unpack_pairs


class ReferenceLists(NamedTuple):
    """A work index below the paper count is that selected paper; the other works follow in order of their ids."""

    indptr: np.ndarray  # int64, of length paper count + 1
    works: np.ndarray  # int32; each row is sorted, and omits the unselected works that no other paper cites
    unshared_counts: np.ndarray  # int32: the number of works that each row omits

    @property
    def paper_count(self) -> int:
        return len(self.indptr) - 1

    @property
    def work_count(self) -> int:
        return max(self.paper_count, int(self.works.max(initial=-1)) + 1)

    @property
    def citing(self) -> np.ndarray:
        """The citing paper of each entry of `works`."""
        return np.repeat(np.arange(self.paper_count, dtype=np.int32), np.diff(self.indptr))

    def drop_random(self, share: float, seed: int) -> "ReferenceLists":
        """Drop each reference independently with probability `share`."""
        rng = np.random.default_rng(seed)
        is_kept = rng.random(len(self.works)) >= share
        indptr = np.searchsorted(np.flatnonzero(is_kept), self.indptr)
        return ReferenceLists(indptr, self.works[is_kept], rng.binomial(self.unshared_counts, 1 - share))


def list_citations(paper_count: int, citing: np.ndarray, cited: np.ndarray) -> ReferenceLists:
    """Build the lists of the distinct pairs of paper `citing` and work index `cited`, without self-citations."""
    rows, works = unpack_pairs(np.sort(pack_pairs(citing, cited)[citing != cited]))
    indptr = np.searchsorted(rows, np.arange(paper_count + 1, dtype=np.int32))
    return ReferenceLists(indptr, works, np.zeros(paper_count, np.int32))


def index_references(paper_count: int, references: pa.Table) -> ReferenceLists:
    """Build the lists from distinct rows of `node`, `work` and `cited_node` (null if the work is not selected)."""
    citing = references["node"].to_numpy()
    cited = references["cited_node"].fill_null(-1).to_numpy().astype(np.int32)
    is_external = cited < 0
    encoded = pa.array(references["work"].to_numpy()[is_external]).dictionary_encode()
    codes, work_ids = encoded.indices.to_numpy(), encoded.dictionary.to_numpy()
    shared_codes = np.flatnonzero(np.bincount(codes, minlength=len(work_ids)) >= 2)
    work_indices = np.full(len(work_ids), -1, np.int32)
    work_indices[shared_codes[np.argsort(work_ids[shared_codes])]] = paper_count + np.arange(len(shared_codes))
    cited[is_external] = work_indices[codes]
    is_shared = cited >= 0
    unshared_counts = np.bincount(citing[~is_shared], minlength=paper_count).astype(np.int32)
    return list_citations(paper_count, citing[is_shared], cited[is_shared])._replace(unshared_counts=unshared_counts)
