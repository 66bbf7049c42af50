"""The keywords of a synthetic corpus, their assignment to papers, and their spellings."""

import html
import re
import unicodedata
from collections.abc import Sequence

import numpy as np

from citescope.common.errors import InputError
from citescope.synth.field import Field
from citescope.synth.lexicon import GENERIC_HEADS, generate_pseudowords
from citescope.synth.sampling import create_rng, deduplicate_pairs, draw_zipf, enumerate_elements

# The keywords of Benatti, Arruda, Silva, Comin and Costa, "On the Stability of Citation Networks", without
# duplicates. In a synthetic corpus earlier keywords are more frequent; the order is not the paper's.
PATTERN_RECOGNITION = (
    "Neural network",
    "Linear regression",
    "Principal component analysis",
    "Support vector machine",
    "Kalman filter",
    "Boosting",
    "Markov model",
    "Decision tree",
    "Hidden Markov model",
    "Bayesian network",
    "Perceptron",
    "Hierarchical clustering",
    "Kriging",
    "Particle filter",
    "K-means clustering",
    "Maximum entropy",
    "Independent component analysis",
    "Linear discriminant analysis",
    "K-nearest-neighbor",
    "Markov random field",
    "Conditional random field",
    "Dynamic time warping",
    "Naive Bayes classifier",
    "Gaussian process regression",
    "Kernel estimation",
    "Ensemble averaging",
    "Gene expression programming",
    "Kernel PCA",
    "Mixture of expert",
    "Quadratic discriminant analysis",
    "Correlation clustering",
    "Bootstrap aggregating",
    "Maximum entropy classifier",
    "Decision list",
    "Categorical mixture model",
)
MAX_KEYWORDS = 10_000
# The probability that a paper gets its community's keyword. With the random draws, purity is near 0.77.
COMMUNITY_KEYWORD_PROBABILITY = 0.725


def stem_words(text: str) -> tuple[str, ...]:
    """Return the words of `text` without the endings that differ between singular and plural.

    This is coarser than the matcher and independent of it. Words that match always share a stem, so a text without a
    keyword's stems cannot match the keyword, and the ground truth can test the matcher.
    """
    unescaped = unicodedata.normalize("NFKD", re.sub(r"</?[a-z]+>|[{}]", "", html.unescape(text)))
    words = re.findall(r"[^\W_]+[+#]*", re.sub("[\u0300-\u036f]", "", unescaped).casefold())
    return tuple(re.sub("(?<=..)(?:ic|[eisxy])+$", "", word) for word in words)


def choose_keywords(keywords: Sequence[str] | int) -> tuple[str, ...]:
    """Return `keywords` without duplicates or, for an integer, that many generated keywords."""
    count = keywords if isinstance(keywords, int) else len(keywords)
    if isinstance(keywords, str) or not 1 <= count <= MAX_KEYWORDS:
        raise InputError(f"A synthetic corpus takes a list or a number of keywords, from 1 to {MAX_KEYWORDS:,}.")
    if isinstance(keywords, int):
        # Like a real keyword, each is a mid-frequency word followed by a common noun.
        names = generate_pseudowords()[500 : 500 + count]
        return tuple(f"{name} {GENERIC_HEADS[rank % len(GENERIC_HEADS)]}" for rank, name in enumerate(names))
    distinct: dict[tuple[str, ...], str] = {}
    for keyword in keywords:
        if not stem_words(keyword) or re.search("[=*]", keyword):
            raise InputError(f"Cannot plant the keyword {keyword!r}: give a plain phrase, without = or *.")
        distinct.setdefault(stem_words(keyword), keyword)
    return tuple(distinct.values())


def assign_keywords(field: Field, keyword_count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return sorted (paper, keyword) pairs, at least one for each paper."""
    rng = create_rng(seed, "keywords")
    community_count = field.community.max() + 1
    topic_keyword = field.topic % keyword_count
    community_keyword = np.where(
        (rng.random(community_count) < 0.7)[field.community],
        topic_keyword,
        draw_zipf(rng, keyword_count, community_count)[field.community],
    )
    first_keyword = np.where(
        rng.random(field.papers) < COMMUNITY_KEYWORD_PROBABILITY,
        community_keyword,
        draw_zipf(rng, keyword_count, field.papers),
    )
    extra_paper, _ = enumerate_elements(rng.poisson(0.25, field.papers))
    extra_keyword = np.where(
        rng.random(len(extra_paper)) < 0.3, topic_keyword[extra_paper], draw_zipf(rng, keyword_count, len(extra_paper))
    )
    return deduplicate_pairs(
        np.concatenate([np.arange(field.papers), extra_paper]), np.concatenate([first_keyword, extra_keyword])
    )


def find_contained_keywords(keywords: Sequence[str]) -> list[set[int]]:
    """For each keyword, return the indices of the keywords that are subphrases of it, itself included."""
    index_by_stems = {stem_words(keyword): index for index, keyword in enumerate(keywords)}
    subphrases = (
        {stems[start:end] for end in range(len(stems) + 1) for start in range(end)} for stems in index_by_stems
    )
    return [
        {index_by_stems[subphrase] for subphrase in candidates if subphrase in index_by_stems}
        for candidates in subphrases
    ]


def list_spellings(keyword: str) -> list[str]:
    """Return spellings that match `keyword`. The list has the same length for every keyword."""
    lower = keyword.lower()
    common = (
        [lower] * 4
        + [_pluralize_phrase(lower)] * 3
        + [keyword, keyword, keyword.title(), _pluralize_phrase(keyword.title())]
    )
    rare = [keyword.upper(), lower.replace(" ", "-"), f"<i>{lower}</i>", f"&quot;{lower}&quot;", f"({lower}),"]
    return 3 * common + rare + [lower.replace("i", "ï", 1), lower.replace("e", "&eacute;", 1)]


def _pluralize_phrase(phrase: str) -> str:
    if not re.search("[a-z]{3}$", phrase) or phrase.endswith("ing") or re.search("[^i]s$", phrase):
        return phrase
    if phrase.endswith("is"):
        return phrase[:-2] + "es"
    if re.search("[^aeiou]y$", phrase):
        return phrase[:-1] + "ies"
    return phrase + ("es" if phrase.endswith(("x", "z", "ch", "sh")) else "s")
