"""The entry point of `citescope homonyms`: the review list and the experiments."""

from collections import defaultdict
from functools import partial

import numpy as np
import pyarrow as pa

from citescope.analyses.authorships import Authorships, build_authorships
from citescope.analyses.homonyms.detector import Detection, detect_homonyms
from citescope.analyses.homonyms.experiments import SOUND_PROTOCOLS, Batch, compute_published_t_test, run_batch
from citescope.analyses.network.job import build_network
from citescope.analyses.run import Run, Spark, open_run
from citescope.config.study import Study
from citescope.graph.rows import Rows, compute_offsets
from citescope.network.stored import Network
from citescope.schemas.homonyms import (
    COAUTHOR_SIMILARITY,
    HOMONYM_ACCURACY,
    HOMONYMS,
    Accuracy,
    DetectorFacts,
    DetectorSummary,
    ExperimentFacts,
    ReviewFacts,
    ReviewSummary,
)
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

DRAWS_PER_BATCH, SECONDS_PER_MERGE = 10, 3e-4


def run_homonyms(spark: Spark, study: Study) -> Results:
    with open_run(spark, study) as run:
        network = build_network(run)
        authorships = build_authorships(run, network)
        detection = detect_homonyms(run, network, authorships)
        settings = study.homonyms
        review = run.stage(
            "homonyms",
            [detection.stage.key, settings.suspect_score],
            partial(_write_review_list, network, authorships, detection, settings.suspect_score),
        )
        experiments = run.stage(
            "homonym-experiments",
            [detection.stage.key, settings.sample, settings.repeats, settings.draws],
            partial(_run_experiments, run, detection.corpus),
        )
        detector = detection.stage.read_facts(DetectorFacts).detector
        summary = _summarize(review.read_facts(ReviewFacts), experiments.read_facts(ExperimentFacts), detector)
        return run.publish("homonyms", [detection.stage, review, experiments], summary)


def _write_review_list(
    network: Network, authorships: Authorships, detection: Detection, suspect_score: float, writer: StageWriter
) -> None:
    scores, splits, authors = detection.read_scores(), detection.read_splits(), authorships.read_authors()
    score, author, part = scores["score"].to_numpy(), splits["author"].to_numpy(), splits["part"].to_numpy()
    papers, scored_counts = (
        np.bincount(authorships.teams.values),
        np.bincount(author, minlength=authorships.author_count),
    )
    shared = {name: scores[name] for name in ("coauthors", "similarity")}
    writer.write(
        COAUTHOR_SIMILARITY,
        {"author": np.arange(authorships.author_count), "name": authors["name"], "papers": papers, **shared},
    )
    ranked = np.flatnonzero(scored_counts > 1)
    ranked = ranked[np.argsort(-score[ranked], kind="stable")]
    rows = Rows(compute_offsets(scored_counts), np.arange(len(author))).take(ranked)
    starts = np.flatnonzero(np.diff(author[rows.values], prepend=-1) | np.diff(part[rows.values], prepend=-1))
    ids = network.read_papers(["paper_id"])["paper_id"].take(splits["node"].take(rows.values)).combine_chunks()
    parts = pa.ListArray.from_arrays(np.append(starts, len(ids)).astype(np.int32), ids)
    first_parts = np.searchsorted(starts, rows.indptr).astype(np.int32)
    writer.write(
        HOMONYMS,
        {
            "rank": np.arange(1, len(ranked) + 1),
            "author": ranked,
            "name": authors["name"].take(ranked),
            "author_id": authors["author_id"].take(ranked),
            "score": score[ranked],
            "suspect": score[ranked] >= suspect_score,
            "papers": papers[ranked],
            **{name: scores[name].take(ranked) for name in ("paper_score", "name_odds", "coauthors", "circles")},
            "parts": np.diff(first_parts),
            "split": pa.ListArray.from_arrays(first_parts, parts),
        },
    )
    review = ReviewSummary(names=len(ranked), suspects=(score >= suspect_score).sum(), suspect_score=suspect_score)
    writer.write_facts(ReviewFacts(counts=authorships.count_exclusions(network), review=review))


def _run_experiments(run: Run, corpus: Stage, writer: StageWriter) -> None:
    settings = run.study.homonyms
    batches = [Batch("original", range(settings.repeats))] + [
        Batch(protocol, range(settings.draws)[first : first + DRAWS_PER_BATCH])
        for protocol in SOUND_PROTOCOLS
        for first in range(0, settings.draws, DRAWS_PER_BATCH)
    ]
    work = partial(run_batch, corpus, settings.sample, run.study.communities.seed)
    # A repeat of the original protocol only refits one small classifier.
    costs = [
        SECONDS_PER_MERGE * settings.sample * len(batch.repeats) / (100 if batch.protocol == "original" else 1)
        for batch in batches
    ]
    batch_rows = run.cluster.map(work, batches, label="Merging authors to test the detectors", costs=costs)
    rows = [row for batch in batch_rows for row in batch]
    writer.write(HOMONYM_ACCURACY, rows)
    samples = defaultdict(list)
    for row in rows:
        samples[row["protocol"], row["detector"]].append(row["accuracy"])
    accuracy: dict[str, dict[str, Accuracy]] = {}
    for (protocol, detector), values in samples.items():
        if len(values) > 1:
            summary = Accuracy(mean=np.mean(values), sd=np.std(values, ddof=1), repeats=len(values))
            accuracy.setdefault(protocol, {})[detector] = summary
    original = accuracy.get("original", {}).get("original")
    t_test = compute_published_t_test(original.mean, original.sd, original.repeats) if original else None
    writer.write_facts(ExperimentFacts(accuracy=accuracy, t_test=t_test))


def _summarize(review_facts: ReviewFacts, experiments: ExperimentFacts, detector: DetectorSummary) -> list[str]:
    review = review_facts.review
    lines = [
        f"Marked for review, with a score of {review.suspect_score:g} or more: {review.suspects:,} of the "
        f"{review.names:,} names with two or more papers. An unmarked name is not cleared, and nothing was changed."
    ]
    if matched := experiments.accuracy.get("matched"):
        lines.append(
            "From their papers alone, artificially merged authors are distinguished from equally prolific ones with "
            f"accuracy {matched['default'].mean:.2f}; the original method gets {matched['original'].mean:.2f}."
        )
    else:
        lines.append("There are too few authors with several papers to measure the detector's accuracy.")
    if not detector.trained:
        lines.append("The corpus is too small to train the classifier on, so the score omits it.")
    return lines + review_facts.counts.describe_exclusions()
