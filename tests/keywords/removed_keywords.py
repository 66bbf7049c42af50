"""Measures `suggest` without Spark: removes each keyword of a study, and finds its rank among the suggestions."""

from itertools import islice

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from citescope.keywords.discovery import compute_cohesion, count_papers, extract_candidates, join_texts
from citescope.keywords.matcher import Matcher, merge_hits
from citescope.keywords.phrases import implies, parse_phrase
from citescope.keywords.suggestions import rank_phrases
from citescope.keywords.vocabulary import Vocabulary


def remove_each_keyword(study, papers, citing, cited):
    """Yield each keyword, its spellings, and the arguments of `rank_phrases` for the study without it.

    `papers` has every paper of the source, with its title, abstract and author keywords.
    """
    graph = csr_array((np.ones(len(citing)), (citing, cited)), shape=(len(papers),) * 2)
    graph = (graph + graph.T > 0).astype(float)
    texts = join_texts(papers["title"], papers["author_keywords"])
    for keyword in study.keywords:
        synonyms, context = (
            {key: value for key, value in table.items() if key != keyword} for table in (study.synonyms, study.context)
        )
        others = [other for other in study.keywords if other != keyword]
        vocabulary = Vocabulary.build(others, synonyms, context, study.exclude)
        matcher = Matcher(vocabulary)
        selected = matcher.select(merge_hits(*(matcher.match_text(papers[name]) for name in ("title", "abstract"))))[0]
        labels = connected_components(graph[selected][:, selected])[1]
        in_network = selected.copy()
        in_network[selected] = labels == np.bincount(labels).argmax()
        is_adjacent = (graph @ in_network > 0) & ~selected
        adjacent_texts = texts.filter(pa.array(is_adjacent))
        candidates = extract_candidates(adjacent_texts.to_pylist(), max_words=4, min_papers=3)
        counts = count_papers(candidates.phrases, [(texts.filter(~selected), is_adjacent[~selected])])
        links = graph[is_adjacent][:, in_network]
        cohesion = compute_cohesion(candidates.phrases, adjacent_texts, texts.filter(in_network), links)
        yield keyword, [keyword, *study.synonyms.get(keyword, [])], (vocabulary, candidates, counts, cohesion)


def find_rank(spellings, arguments, limit=100):
    """Return the rank of the first suggestion that is one of `spellings`, or None."""
    for rank, suggestion in enumerate(islice(rank_phrases(*arguments, min_papers=3), limit), 1):
        words = parse_phrase(suggestion.phrase)
        if any(len(words) == len(phrase) and implies(words, phrase) for phrase in map(parse_phrase, spellings)):
            return rank
    return None
