"""Scores every author by the evidence that its papers belong to several people."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.special import expit

from citescope.analyses.authorships import Authorships
from citescope.analyses.homonyms.corpus import load_corpus, store_corpus
from citescope.analyses.homonyms.names import compute_name_odds
from citescope.graph.ego.features import Corpus, compute_evidence, sum_by_name
from citescope.graph.ego.merges import Examples, sample_matched_examples
from citescope.graph.ego.splits import propose_splits
from citescope.graph.ego.structure import HUB_DEGREE
from citescope.graph.rows import split_blocks
from citescope.network.stored import Network
from citescope.schemas.homonyms import DetectorFacts, DetectorSummary
from citescope.storage.keys import derive_seed
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from sklearn.pipeline import Pipeline

    from citescope.analyses.run import Run

SCORES_FILE, SPLITS_FILE = "scores.parquet", "splits.parquet"
TRAINING_MERGES, MIN_MERGES = 2000, 50
AUTHORSHIPS_PER_BLOCK, SECONDS_PER_AUTHORSHIP = 200_000, 2e-6
# The terms of the logit of `paper_score`. docs/homonyms.md gives the labels that they were fitted to.
INTERCEPT, PART_COUNT_WEIGHT, DISPERSION_WEIGHT, SECOND_PART_WEIGHT = -2.15, 0.4, 2.2, 0.8
CITATION_WEIGHT, CLASSIFIER_WEIGHT = -3.65, 0.1


class Detection(NamedTuple):
    corpus: Stage
    stage: Stage

    def read_scores(self) -> pa.Table:
        """Return, per author, `score`, its factors `paper_score` and `name_odds`, `coauthors`, `similarity`, `circles`.

        The scores are NaN for an author with fewer than two papers in the corpus.
        """
        return (self.stage.directory / SCORES_FILE).read_table()

    def read_splits(self) -> pa.Table:
        """Return `author`, `node` and the `part` of the proposed split, sorted by author, part and node."""
        return (self.stage.directory / SPLITS_FILE).read_table()


def detect_homonyms(run: Run, network: Network, authorships: Authorships) -> Detection:
    corpus = run.stage("homonym-corpus", authorships.key, partial(store_corpus, network, authorships))
    seed = run.study.communities.seed
    return Detection(corpus, run.stage("homonym-scores", [corpus.key, seed], partial(_build_stage, run, corpus, seed)))


def train_classifier(corpus: Corpus, seed: int) -> tuple[Pipeline | None, int]:
    """Return the classifier (None if the corpus gives fewer than MIN_MERGES merges) and the number of merges."""
    from citescope.graph.ego.classifiers import create_logistic_regression

    rng, pool = np.random.default_rng(derive_seed("homonym-training", seed)), corpus.active_authors
    # Most authors have one paper. The second sample favours prolific ones, whose names matter most in a ranking.
    samples = [
        sample_matched_examples(corpus.papers, pool, TRAINING_MERGES, rng, weights=weights)
        for weights in (None, corpus.papers.sizes[pool])
    ]
    examples = Examples(np.concatenate([sample.names for sample in samples]))
    merge_count = int(examples.merged.sum())
    if merge_count < MIN_MERGES:
        return None, merge_count
    features = compute_evidence(corpus, examples.names).features
    return create_logistic_regression().fit(features, examples.merged), merge_count


def _build_stage(run: Run, stage: Stage, seed: int, writer: StageWriter) -> None:
    corpus = load_corpus(stage)
    model, merge_count = train_classifier(corpus, seed)
    blocks = split_blocks(corpus.papers.sizes, AUTHORSHIPS_PER_BLOCK)
    costs = [SECONDS_PER_AUTHORSHIP * corpus.papers.sizes[block].sum() for block in blocks]
    scored = run.cluster.map(partial(_score_block, stage, model), blocks, label="Scoring names", costs=costs)
    scores, splits = (pa.concat_tables(parts) for parts in zip(*scored, strict=True))
    odds, paper_score = compute_name_odds(corpus.namesakes), scores["paper_score"].to_numpy()
    # Rounding keeps the last digits, which vary between processors, from deciding ranks.
    score = (odds * paper_score / (odds * paper_score + 1 - paper_score)).round(9)
    scores = scores.append_column("name_odds", pa.array(odds)).append_column("score", pa.array(score))
    (writer.directory / SCORES_FILE).write_table(scores)
    (writer.directory / SPLITS_FILE).write_table(splits)
    hubs = (corpus.coauthors.degrees > HUB_DEGREE).sum()
    detector = DetectorSummary(trained=model is not None, training_merges=merge_count, hubs=hubs, hub_degree=HUB_DEGREE)
    writer.write_facts(DetectorFacts(detector=detector))


def _score_block(stage: Stage, model: Pipeline | None, block: slice) -> tuple[pa.Table, pa.Table]:
    corpus = load_corpus(stage)
    is_active = corpus.papers.sizes[block] > 0
    authors = (block.start + np.flatnonzero(is_active)).astype(np.int32)
    evidence, splits = compute_evidence(corpus, np.column_stack([authors, authors])), propose_splits(corpus, authors)
    logits = INTERCEPT + PART_COUNT_WEIGHT * np.log(splits.part_counts) + DISPERSION_WEIGHT * np.sqrt(splits.dispersion)
    logits += SECOND_PART_WEIGHT * np.log1p(sum_by_name(splits.papers, splits.parts == 1))
    logits += CITATION_WEIGHT * evidence.citation_similarity
    if model is not None and len(authors):
        logits += CLASSIFIER_WEIGHT * model.decision_function(evidence.features)

    def expand_to_block(values: np.ndarray, default: float) -> np.ndarray:
        expanded = np.full(len(is_active), default, values.dtype)
        expanded[is_active] = values
        return expanded

    egos, papers = evidence.egos, splits.papers
    scores = {
        "paper_score": expand_to_block(np.where(papers.sizes > 1, expit(logits).round(9), np.nan), np.nan),
        "coauthors": expand_to_block(egos.coauthors.astype(np.int32), 0),
        "similarity": expand_to_block(egos.similarity, 1),
        "circles": expand_to_block(egos.wide_circles.astype(np.int32), 0),
    }
    order = np.lexsort((papers.values, splits.parts, papers.owners))
    parts = {"author": authors[papers.owners], "node": papers.values[order], "part": splits.parts[order]}
    return pa.table(scores), pa.table(parts)
