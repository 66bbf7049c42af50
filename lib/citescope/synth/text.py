"""Titles and abstracts as arrays of token ids, and their rendering as text or as inverted indexes."""

import functools
import json
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.graph.rows import compute_offsets
from citescope.synth.lexicon import CONTENT_WORDS, FUNCTION_WORDS
from citescope.synth.sampling import draw_zipf, enumerate_elements
from citescope.synth.vocabulary import CAPITALIZED, PLAIN, WITH_COMMA, WITH_PERIOD, Vocabulary

_POSITION_BITS, _TOKEN_BITS = 16, 24
_FORM_TABLE = np.array([WITH_COMMA] * 12 + [WITH_PERIOD] * 12 + [CAPITALIZED] * 6 + [PLAIN] * 226, np.uint8)


class Texts(NamedTuple):
    """One text per paper. A text of length 0 is a missing one."""

    lengths: np.ndarray
    tokens: np.ndarray

    def filter_papers(self, mask: np.ndarray) -> "Texts":
        return self if mask.all() else Texts(self.lengths[mask], self.tokens[np.repeat(mask, self.lengths)])

    def render_text(self, token_text: pa.Array) -> pa.Array:
        words = pa.ListArray.from_arrays(
            compute_offsets(self.lengths), token_text.take(self.tokens), mask=self._mask_missing()
        )
        return pc.binary_join(words, " ")

    def render_inverted_index(self, vocabulary: Vocabulary, ascii_only: bool) -> pa.Array:
        """Return each text as a JSON object that maps tokens to their positions."""
        paper, position = enumerate_elements(self.lengths)
        entries = np.sort((paper << _TOKEN_BITS | self.tokens) << _POSITION_BITS | position)
        key = entries >> _POSITION_BITS
        # Each token gives two fragments: a new key or a comma, then its position.
        fragments = np.empty((len(entries), 2), np.int32)
        comma_fragment = len(vocabulary.text)
        fragments[:, 0] = key & (1 << _TOKEN_BITS) - 1
        fragments[1:, 0][key[1:] == key[:-1]] = comma_fragment
        fragments[:, 1] = comma_fragment + 1 + (entries & (1 << _POSITION_BITS) - 1)
        text = _build_index_fragments(vocabulary, ascii_only).take(fragments.ravel())
        # The fragments are contiguous in the buffer, so one offset per paper joins them without a copy.
        offsets = np.frombuffer(text.buffers()[1], np.int32)[2 * compute_offsets(self.lengths)]
        joined = pa.BinaryArray.from_buffers(
            pa.binary(), len(offsets) - 1, [None, pa.py_buffer(offsets), text.buffers()[2]]
        )
        prefixed = pc.binary_replace_slice(joined, 0, len("],"), "{").view(pa.string())
        return pc.binary_join_element_wise(prefixed, pc.if_else(self._mask_missing(), None, "]}"), "")

    def _mask_missing(self) -> pa.Array:
        return pa.array(self.lengths == 0)


@functools.lru_cache(maxsize=2)
def _build_index_fragments(vocabulary: Vocabulary, ascii_only: bool) -> pa.Array:
    encode_json = json.JSONEncoder(ensure_ascii=ascii_only).encode
    keys = [f"],{encode_json(token)}:[" for token in vocabulary.text.to_pylist()]
    return pa.array([*keys, ",", *map(str, range(1 << _POSITION_BITS))])


def draw_titles(rng: np.random.Generator, vocabulary: Vocabulary, topic: np.ndarray, community: np.ndarray) -> Texts:
    """Draw titles that mix common words with terms of the paper's topic and community (-1 when it has none)."""
    lengths = 4 + rng.poisson(3, len(topic))
    paper, position = enumerate_elements(lengths)
    words = _draw_common_words(rng, vocabulary, len(paper), frequency_share=0.55)
    uniform = np.where(topic[paper] >= 0, rng.random(len(paper)), 1)
    terms = vocabulary.topic_terms[topic[paper], draw_zipf(rng, vocabulary.topic_terms.shape[1], len(paper), offset=3)]
    community_term = vocabulary.rare_words[community[paper] % len(vocabulary.rare_words)]
    words = np.select([uniform < 0.3, uniform < 0.38], [terms, community_term], words)
    is_final_function_word = (position == lengths[paper] - 1) & (words < len(FUNCTION_WORDS))
    words[is_final_function_word] = len(FUNCTION_WORDS) + rng.integers(
        len(CONTENT_WORDS), size=is_final_function_word.sum()
    )
    title_case = (rng.random(len(topic)) < 0.4)[paper] & (words >= len(FUNCTION_WORDS))
    return Texts(lengths, _encode_tokens(vocabulary, words, np.where(title_case | (position == 0), CAPITALIZED, PLAIN)))


def draw_abstracts(rng: np.random.Generator, vocabulary: Vocabulary, has_abstract: np.ndarray) -> Texts:
    lengths = np.where(has_abstract, 20 + rng.gamma(4, 28, len(has_abstract)).astype(int), 0)
    words = _draw_common_words(rng, vocabulary, lengths.sum())
    forms = _FORM_TABLE[rng.integers(256, size=len(words), dtype=np.uint8)]
    forms[np.cumsum(lengths)[has_abstract] - 1] = WITH_PERIOD
    forms[(np.roll(forms, 1) == WITH_PERIOD) & (forms != WITH_PERIOD)] = CAPITALIZED
    return Texts(lengths, _encode_tokens(vocabulary, words, forms))


def insert_keywords(
    rng: np.random.Generator, vocabulary: Vocabulary, texts: Texts, paper: np.ndarray, keyword: np.ndarray
) -> Texts:
    """Insert each `keyword` into its `paper`'s text, in a random spelling, between two separator words."""
    spelling_count = vocabulary.spellings_per_keyword
    spelling = keyword * spelling_count + rng.integers(spelling_count, size=len(keyword))
    sizes = np.diff(vocabulary.spelling_offsets)[spelling] + 2
    mention, position = enumerate_elements(sizes)
    inserted = vocabulary.word_tokens[rng.choice(vocabulary.separators, len(mention)), PLAIN]
    is_keyword_token = (position > 0) & (position < sizes[mention] - 1)
    inserted[is_keyword_token] = vocabulary.spelling_tokens[
        (vocabulary.spelling_offsets[spelling[mention]] + position - 1)[is_keyword_token]
    ]
    insertion_index = compute_offsets(texts.lengths)[paper] + rng.integers(1, texts.lengths[paper])
    lengths = texts.lengths + np.bincount(paper[mention], minlength=len(texts.lengths))
    return Texts(lengths, np.insert(texts.tokens, insertion_index[mention], inserted))


def _draw_common_words(
    rng: np.random.Generator, vocabulary: Vocabulary, count: int, frequency_share: float = 1
) -> np.ndarray:
    """Draw `count` words by Zipf's law, from the most frequent words that make up `frequency_share` of all text."""
    return vocabulary.zipf_table.take(rng.integers(int(frequency_share * len(vocabulary.zipf_table)), size=count))


def _encode_tokens(vocabulary: Vocabulary, words: np.ndarray, forms: np.ndarray) -> np.ndarray:
    """Return the token ids of `words` in `forms`. A keyword's second word after a first word becomes a separator."""
    successors = np.flatnonzero(vocabulary.is_first_keyword_word.take(words[:-1])) + 1
    words[successors[vocabulary.is_second_keyword_word[words[successors]]]] = vocabulary.separators[0]
    return vocabulary.word_tokens.take(words * vocabulary.word_tokens.shape[1] + forms)
