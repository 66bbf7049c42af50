"""Measures the detectors on artificially merged authors: the published experiment, and controlled ones."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np
import sklearn
from sklearn.pipeline import Pipeline

from citescope.analyses.homonyms.corpus import load_corpus
from citescope.graph.ego.classifiers import create_logistic_regression, create_naive_bayes
from citescope.graph.ego.features import Corpus, Evidence, compute_evidence
from citescope.graph.ego.merges import Examples, sample_matched_examples, sample_original_examples
from citescope.schemas.homonyms import TTest
from citescope.storage.keys import derive_seed
from citescope.storage.stages import Stage

SOUND_PROTOCOLS = ("unmatched", "matched", "within_topic")
FOLDS, MIN_MERGES = 5, 20
# Topics are found once, among this many authors at most.
MAX_TOPIC_AUTHORS = 50_000
# The accuracy of guessing that the published t-test assumes.
CHANCE_MEAN, CHANCE_SD, CHANCE_REPEATS = 0.5, 0.25, 100

Row = dict[str, Any]


class Batch(NamedTuple):
    protocol: str
    repeats: range


def run_batch(stage: Stage, size: int, seed: int, batch: Batch) -> list[Row]:
    """Return a row per repeat and detector, or none if the corpus is too small."""
    corpus = load_corpus(stage)
    pool, topics = corpus.active_authors, None
    if len(pool) < 3 * MIN_MERGES:
        return []
    if batch.protocol == "original":
        return _run_original_protocol(corpus, min(size, len(pool)), seed, batch.repeats)
    if batch.protocol == "within_topic":
        from citescope.graph.ego.topics import cluster_author_topics

        rng = _create_rng(seed, "topics")
        pool = np.sort(rng.permutation(pool)[:MAX_TOPIC_AUTHORS])
        topics = cluster_author_topics(corpus, pool, rng)
    rows = []
    for repeat in batch.repeats:
        rng = _create_rng(seed, batch.protocol, repeat)
        if batch.protocol == "unmatched":
            a, b, single = rng.choice(pool, (3, min(size, len(pool) // 3)), replace=False)
            examples = Examples(np.column_stack([np.r_[a, single], np.r_[b, single]]))
        else:
            examples = sample_matched_examples(corpus.papers, pool, size, rng, topics)
        if (merges := int(examples.merged.sum())) >= MIN_MERGES:
            rows += [
                {"protocol": batch.protocol, "detector": name, "repeat": repeat, "merges": merges, "accuracy": accuracy}
                for name, accuracy in _cross_validate(compute_evidence(corpus, examples.names), examples.merged)
            ]
    return rows


def compute_published_t_test(mean: float, sd: float, repeats: int) -> TTest:
    """Return Welch's test against the chance accuracy that the paper assumes."""
    from scipy.special import stdtr

    sample_variance, chance_variance = sd**2 / repeats, CHANCE_SD**2 / CHANCE_REPEATS
    t = (mean - CHANCE_MEAN) / (sample_variance + chance_variance) ** 0.5
    degrees_of_freedom = (sample_variance + chance_variance) ** 2 / (
        sample_variance**2 / (repeats - 1) + chance_variance**2 / (CHANCE_REPEATS - 1)
    )
    return TTest(t=t, p=2 * stdtr(degrees_of_freedom, -abs(t)))


def _create_rng(*inputs: Any) -> np.random.Generator:
    return np.random.default_rng(derive_seed("homonyms", *inputs))


def _select_original_features(evidence: Evidence) -> np.ndarray:
    return np.column_stack([evidence.egos.coauthors, evidence.egos.similarity])


def _run_original_protocol(corpus: Corpus, size: int, seed: int, repeats: range) -> list[Row]:
    """Draw one sample, and split it 80 to 20 at random in each repeat."""
    examples = sample_original_examples(corpus.active_authors, size, _create_rng(seed, "original"))
    features, rows = _select_original_features(compute_evidence(corpus, examples.names)), []
    for repeat in repeats:
        held_out = _create_rng(seed, "original", repeat).permutation(2 * size) < 2 * size / FOLDS
        accuracy = _measure_accuracy(create_naive_bayes, features, examples.merged, held_out)
        rows.append(
            {"protocol": "original", "detector": "original", "repeat": repeat, "merges": size, "accuracy": accuracy}
        )
    return rows


def _cross_validate(evidence: Evidence, merged: np.ndarray) -> Iterable[tuple[str, float]]:
    """Yield each detector's mean accuracy over FOLDS folds. A merge and its matched single author share a fold."""
    fold = np.tile(np.arange(len(merged) // 2) % FOLDS, 2)
    papers = evidence.papers.sizes
    detectors: dict[str, tuple[Callable[[], Pipeline], np.ndarray]] = {
        "paper_count": (create_logistic_regression, np.column_stack([np.log(papers), papers > 1])),
        "original": (create_naive_bayes, _select_original_features(evidence)),
        "ego": (create_logistic_regression, evidence.structure),
        "default": (create_logistic_regression, evidence.features),
    }
    for name, (create_classifier, features) in detectors.items():
        yield (
            name,
            float(
                np.mean(
                    [_measure_accuracy(create_classifier, features, merged, fold == index) for index in range(FOLDS)]
                )
            ),
        )


def _measure_accuracy(
    create_classifier: Callable[[], Pipeline], features: np.ndarray, merged: np.ndarray, held_out: np.ndarray
) -> float:
    # Input validation would take longer than these small fits. Constant features give GaussianNB a variance of 0.
    with sklearn.config_context(assume_finite=True, skip_parameter_validation=True), np.errstate(all="ignore"):
        model = create_classifier().fit(features[~held_out], merged[~held_out])
        probabilities = model.predict_proba(features[held_out])[:, 1]
    return float(np.mean((probabilities.round(9) > 0.5) == merged[held_out]))
