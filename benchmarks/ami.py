"""The partition scores against scikit-learn's: per call, and as a share of the executors' work in `citescope lfr`."""

import sys
from collections.abc import Callable, Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
from sklearn import metrics

from benchmarks.harness import Row, time_call, time_process
from benchmarks.support.corpora import generate_paper_size_graph
from citescope.analyses.lfr import replicate
from citescope.analyses.lfr.job import plan_replicates
from citescope.config.lfr import PAPER_RHO
from citescope.config.study import Study
from citescope.graph.community.scores import Scores, compare_partitions
from citescope.graph.community.search import search_graph


def run(quick: bool) -> Iterator[Row]:
    yield from _benchmark_lfr_tasks(quick)
    yield _benchmark_import()
    graph = generate_paper_size_graph(0.005 if quick else 1).adjacency
    a, b = (search_graph(graph, "fast", 1, seed).labels for seed in (1, 2))
    size = f"{graph.nodes:,} nodes in {a.max() + 1:,} communities"
    ours, scores = time_call(partial(compare_partitions, a, b), repeats=5)
    theirs, _ = time_call(partial(_compute_sklearn_scores, a, b), repeats=3)
    yield Row(f"NMI, ARI and V-measure, {size}", ours, "scikit-learn", theirs, note="ours includes AMI")
    theirs, ami = time_call(partial(metrics.adjusted_mutual_info_score, a, b))
    note = f"ours includes the other three scores; the values differ by {abs(scores.ami - ami):.0e}"
    yield Row(f"AMI, {size}", ours, "scikit-learn", theirs, note=note)


def _benchmark_lfr_tasks(quick: bool) -> Iterator[Row]:
    """Run the default grid's tasks for one replicate of each size, with each source of scores. AMI is always ours."""
    study = Study.from_dict({}, ["lfr.replicates=1", *(["lfr.sizes=300", "lfr.communities=4"] if quick else [])])
    tasks = [(graph, rho) for graph in plan_replicates(study) for rho in (0.0, PAPER_RHO, 1.0)]

    def time_tasks(score_function: Callable[[np.ndarray, np.ndarray], Scores]) -> float:
        with patch.object(replicate, "compare_partitions", score_function):
            return time_call(lambda: list(map(replicate.run_ablation, tasks)), repeats=3)[0]

    ours, label = time_tasks(compare_partitions), f"The executors' work in `lfr`, {len(tasks)} tasks"
    yield Row(label, ours, "NMI, ARI and V-measure from scikit-learn", time_tasks(_compare_with_sklearn))
    note = "the cheapest use of scikit-learn: its ARI takes no contingency table, and the V-measure is the NMI"
    yield Row(label, ours, "the same, NMI from a contingency table", time_tasks(_compare_with_contingency), note=note)


def _benchmark_import() -> Row:
    ours, theirs = (
        min(time_process([sys.executable, "-c", f"import {modules}"])[0] for _ in range(3))
        for modules in (replicate.__name__, f"{replicate.__name__}, sklearn.metrics")
    )
    return Row("A worker's imports", ours, "with sklearn.metrics", theirs)


def _compute_sklearn_scores(a: np.ndarray, b: np.ndarray) -> dict[str, float]:
    return {
        "nmi": metrics.normalized_mutual_info_score(a, b),
        "ari": metrics.adjusted_rand_score(a, b),
        "v_measure": metrics.v_measure_score(a, b),
    }


def _compare_with_sklearn(a: np.ndarray, b: np.ndarray) -> Scores:
    return compare_partitions(a, b)._replace(**_compute_sklearn_scores(a, b))


def _compare_with_contingency(a: np.ndarray, b: np.ndarray) -> Scores:
    table = metrics.cluster.contingency_matrix(a, b, sparse=True)
    shares = [sums[sums > 0] / len(a) for sums in (np.bincount(a), np.bincount(b))]
    mean_entropy = -sum(share @ np.log(share) for share in shares) / 2
    nmi = metrics.mutual_info_score(None, None, contingency=table) / mean_entropy if mean_entropy else 1.0
    return compare_partitions(a, b)._replace(nmi=nmi, ari=metrics.adjusted_rand_score(a, b), v_measure=nmi)
