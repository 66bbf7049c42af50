"""A corpus of 8 topics, each of 6 communities of 25 papers, in which the dependent topics are known.

- Topic 0 cites itself, but its other references are those of the other topics, so only citations hold it together.
- Topic 1 alone has the keyword "island".
- Topic 2 alone is published in 2020, the last year.
- Topic 3 alone is missing from the second source.
"""

import numpy as np
import pandas as pd

PAPER_COUNT, COMMUNITY_SIZE, TOPIC_SIZE = 1200, 25, 150
CITATION_ONLY, KEYWORD_ONLY, LAST_YEAR_ONLY, FIRST_SOURCE_ONLY = range(4)
TOPIC = np.arange(PAPER_COUNT) // TOPIC_SIZE


def generate_papers(seed):
    rng, community = np.random.default_rng(seed), np.arange(PAPER_COUNT) // COMMUNITY_SIZE
    probability = np.select([community[:, None] == community, TOPIC[:, None] == TOPIC], [0.22, 0.012], 0.0006)
    cites = rng.random((PAPER_COUNT, PAPER_COUNT)) < probability
    ids = np.array([f"10.1000/p{paper:04}" for paper in range(PAPER_COUNT)])
    references, titles = [], []
    for paper in range(PAPER_COUNT):
        model = rng.integers(TOPIC_SIZE, PAPER_COUNT) if TOPIC[paper] == CITATION_ONLY else paper
        works = [f"10.1000/c{community[model]}-{index}" for index in rng.choice(30, 14, replace=False)]
        works += [f"10.1000/t{TOPIC[model]}-{index}" for index in rng.choice(60, 14, replace=False)]
        references.append(";".join([*ids[cites[paper]], *works, f"10.1000/g{rng.integers(300)}"]))
        keyword = "island" if TOPIC[paper] == KEYWORD_ONLY else "base"
        titles.append(f"{keyword} topic{TOPIC[paper]} community{community[paper]} paper{paper}")
    years = np.where(TOPIC == LAST_YEAR_ONLY, 2020, rng.integers(2000, 2020, PAPER_COUNT))
    return pd.DataFrame({"id": ids, "doi": ids, "title": titles, "year": years, "references": references})


def write_study(directory, seed):
    """Write the corpus as two sources, and return the study's settings."""
    papers = generate_papers(seed)
    papers.to_csv(directory / "first.csv", index=False)
    papers[TOPIC != FIRST_SOURCE_ONLY].to_csv(directory / "second.csv", index=False)
    second = {"format": "table", "path": "second.csv", "name": "second"}
    return {
        "keywords": ["base", "island"],
        "source": {"format": "table", "path": "first.csv", "name": "first", "merge": [second]},
        "communities": {"searches": 16},
        "stability": {"topics": 8, "reruns": 2, "random_repeats": 2, "seeds": 4, "extra_seeds": 0},
        "output": "out",
    }
