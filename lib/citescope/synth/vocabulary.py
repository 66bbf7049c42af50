"""Assigns an id to every token of a corpus, and marks the words that could combine into a keyword."""

import functools
from collections.abc import Iterable, Sequence

import numpy as np
import pyarrow as pa

from citescope.graph.rows import compute_offsets
from citescope.synth import lexicon
from citescope.synth.keywords import list_spellings, stem_words

PLAIN, CAPITALIZED, WITH_COMMA, WITH_PERIOD = range(4)
_ZIPF_TABLE_SIZE = 1 << 19


class Vocabulary:
    """A *word* is an index into the frequency ranking; a *token* is one spelling, with its case and punctuation."""

    def __init__(self, keywords: Sequence[str]) -> None:
        phrases = [stem_words(keyword) for keyword in keywords]
        keyword_stems = {stem for phrase in phrases for stem in phrase}
        single_word_stems = {phrase[0] for phrase in phrases if len(phrase) == 1}
        first_stems, second_stems = ({phrase[index] for phrase in phrases if len(phrase) > 1} for index in (0, 1))

        ranked_words = _rank_words(keywords)
        word_stems = [stem_words(word) for word in ranked_words]
        unrelated = [
            word for word, stems in zip(ranked_words, word_stems, strict=True) if keyword_stems.isdisjoint(stems)
        ]
        # A word that is a keyword by itself, or may contain one, is replaced by an unrelated word.
        words = [
            unrelated[-1 - index % len(unrelated)]
            if not (keyword_stems if len(stems) > 1 else single_word_stems).isdisjoint(stems)
            else word
            for index, (word, stems) in enumerate(zip(ranked_words, word_stems, strict=True))
        ]
        index_by_word = {word: index for index, word in enumerate(ranked_words)}
        self.is_first_keyword_word = np.array([stems[-1] in first_stems for stems in word_stems])
        self.is_second_keyword_word = np.array([stems[0] in second_stems for stems in word_stems])
        # Separators occur in no keyword. They surround each planted keyword and break up accidental ones.
        separator_words = [
            word for word in lexicon.CONNECTIVES if keyword_stems.isdisjoint(stem_words(word))
        ] or unrelated[:8]
        self.separators = np.array([index_by_word[word] for word in separator_words])
        self.topic_terms = np.array([[index_by_word[term] for term in terms] for terms in lexicon.TOPIC_TERMS])
        self.rare_words = np.array([index_by_word[word] for word in lexicon.generate_pseudowords()[2000:]])
        self.zipf_table = _build_zipf_table(len(words))

        self._token_ids: dict[str, int] = {}
        forms = (form for word in words for form in (word, word[0].upper() + word[1:], word + ",", word + "."))
        self.word_tokens = self._intern_tokens(forms).reshape(-1, 4)
        spellings = [spelling.split() for keyword in keywords for spelling in list_spellings(keyword)]
        self.spellings_per_keyword = len(spellings) // len(keywords)
        self.spelling_offsets = compute_offsets(np.array([len(tokens) for tokens in spellings]))
        self.spelling_tokens = self._intern_tokens(token for tokens in spellings for token in tokens)
        self.text = pa.array(list(self._token_ids))

    def _intern_tokens(self, tokens: Iterable[str]) -> np.ndarray:
        return np.array([self._token_ids.setdefault(token, len(self._token_ids)) for token in tokens], np.int32)


@functools.lru_cache(maxsize=2)
def build_vocabulary(keywords: tuple[str, ...]) -> Vocabulary:
    return Vocabulary(keywords)


def _rank_words(keywords: Sequence[str]) -> list[str]:
    pseudowords = lexicon.generate_pseudowords()
    common = [*lexicon.FUNCTION_WORDS, *lexicon.CONTENT_WORDS, *lexicon.CONNECTIVES]
    terms = [term for terms in lexicon.TOPIC_TERMS for term in terms]
    known = {word.lower() for word in (*common, *pseudowords)}
    keyword_words = [
        word for keyword in keywords for word in keyword.split() if word.isalpha() and word.lower() not in known
    ]
    mid_frequency = [
        *pseudowords[:100],
        *lexicon.SPECIAL_TOKENS,
        *pseudowords[100:400],
        *terms,
        *pseudowords[400:1500],
        *keyword_words,
    ]
    return list(dict.fromkeys([*common, *mid_frequency, *pseudowords[1500:]]))


def _build_zipf_table(word_count: int) -> np.ndarray:
    """Repeat each word index in proportion to its Zipf weight, so that a draw is one table lookup."""
    weights = 1 / (np.arange(word_count) + 1.5)
    return np.repeat(
        np.arange(word_count, dtype=np.int32), np.ceil(weights / weights.sum() * _ZIPF_TABLE_SIZE).astype(int)
    )
