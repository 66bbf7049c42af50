"""The arrays that the detector reads: built once, and loaded once by each worker."""

import functools
import io

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.authorships import Authorships, load_paper_context
from citescope.analyses.homonyms.linkage import find_linked_groups
from citescope.analyses.homonyms.names import estimate_namesakes
from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.ego.content import Vectors, compute_tfidf_vectors
from citescope.graph.ego.features import Corpus
from citescope.graph.rows import Rows, group_rows
from citescope.network.stored import Network
from citescope.storage.files import Location
from citescope.storage.stages import Stage, StageWriter

CORPUS_FILE = "corpus.npz"
# Words are truncated to STEM_LENGTH characters, which approximates stemming in any alphabetic language.
STEM_LENGTH, MIN_WORD_LENGTH = 6, 3


def store_corpus(network: Network, authorships: Authorships, writer: StageWriter) -> None:
    papers = network.read_papers(["title", "venue", "year"])
    nodes = np.arange(len(papers), dtype=np.int32)
    citations = Rows(*network.arrays.graph)
    # With the paper itself among them, a shared token is a citation, a shared reference or a shared citer.
    references = group_rows(len(papers), np.concatenate([citations.owners, nodes]), np.r_[citations.values, nodes])
    venues = pc.dictionary_encode(papers["venue"].combine_chunks()).indices
    has_venue = venues.is_valid().to_numpy(zero_copy_only=False)
    author_papers = authorships.capped_teams.transpose(authorships.author_count)
    namesakes = estimate_namesakes(authorships.read_authors())
    arrays = [
        papers["year"].to_numpy().astype(np.float32),
        *undirected(authorships.author_count, *authorships.list_pairs()[1:]),
        *authorships.capped_teams,
        *author_papers,
        *citations,
        *compute_tfidf_vectors(_tokenize_titles(papers["title"].combine_chunks())),
        *compute_tfidf_vectors(group_rows(len(papers), nodes[has_venue], venues.drop_null().to_numpy())),
        *compute_tfidf_vectors(references),
        find_linked_groups(author_papers, np.nan_to_num(namesakes), load_paper_context(network)),
        namesakes,
    ]
    buffer = io.BytesIO()
    np.savez(buffer, *arrays)
    (writer.directory / CORPUS_FILE).write_bytes(pa.py_buffer(buffer.getbuffer()))


def load_corpus(stage: Stage) -> Corpus:
    return _read_corpus(stage.directory / CORPUS_FILE, tuple(stage.files[CORPUS_FILE]))


@functools.lru_cache(maxsize=1)
def _read_corpus(file: Location, _checksum: tuple[int, ...]) -> Corpus:
    with file.open() as stream, np.load(stream) as stored:
        years, *arrays = stored.values()
    teams, papers, citations = (Rows(*arrays[start : start + 2]) for start in (2, 4, 6))
    titles, venues, references = (Vectors(*arrays[start : start + 3]) for start in (8, 11, 14))
    return Corpus(Adjacency(*arrays[:2]), teams, papers, citations, years, titles, venues, references, *arrays[17:])


def _tokenize_titles(titles: pa.Array) -> Rows:
    lists = pc.utf8_split_whitespace(pc.replace_substring(titles.fill_null(""), "-", " "))
    raw_words = pc.dictionary_encode(lists.flatten())
    words = pc.replace_substring_regex(pc.utf8_lower(raw_words.dictionary), r"<[^>]*>|[^\pL\pN]", "")
    stems = pc.dictionary_encode(pc.utf8_slice_codeunits(words, 0, STEM_LENGTH)).indices.to_numpy()
    word = raw_words.indices.to_numpy()
    is_kept = (pc.utf8_length(words).to_numpy() >= MIN_WORD_LENGTH)[word]
    entries = sort_unique(pack_pairs(pc.list_parent_indices(lists).to_numpy(), stems[word])[is_kept])
    return group_rows(len(titles), *unpack_pairs(entries))
