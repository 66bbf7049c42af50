"""The toy model's whole grid, against a baseline loop of Infomap and scikit-learn, and on one core against two."""

import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import infomap
import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn import metrics
from threadpoolctl import threadpool_limits

from benchmarks.harness import Row, time_call, time_process
from citescope.analyses.lfr.job import plan_replicates
from citescope.analyses.lfr.replicate import Replicate
from citescope.config.lfr import PAPER_RHO
from citescope.config.study import Study
from citescope.graph.lfr import assign_keywords, generate_lfr

SAMPLE_REPLICATES = 2  # replicates of each size that the baseline runs: one for each core
_KEYS = ["size", "rho", "replicate", "experiment", "step"]
_SCORES = (
    metrics.normalized_mutual_info_score,
    metrics.adjusted_mutual_info_score,
    metrics.adjusted_rand_score,
    metrics.v_measure_score,
)


def run(quick: bool) -> Iterator[Row]:
    overrides = ["lfr.sizes=300", "lfr.communities=4", "lfr.replicates=2"] if quick else []
    study = Study.from_dict({}, overrides)
    _time_command([*overrides, "lfr.sizes=1000", "lfr.replicates=1"], 1)  # Compiles the kernels.
    two_cores, curves = _time_command(overrides, 2)
    sample = [replicate for replicate in reversed(plan_replicates(study)) if replicate.number <= SAMPLE_REPLICATES]
    with multiprocessing.get_context("spawn").Pool(2, _start_worker, sample[-1:]) as pool:
        pool.map(abs, range(2), 1)
        seconds, rows = time_call(lambda: pool.map(_run_baseline, sample, 1))
    baseline = pd.DataFrame(
        [row for task_rows in rows for row in task_rows], columns=[*_KEYS, "nodes", "codelength", "nmi"]
    )
    joined = baseline.merge(curves, on=[*_KEYS, "nodes"], suffixes=("_baseline", ""))
    assert len(joined) == len(baseline), "the baseline built other networks"
    step, peer = study.lfr.communities * 3 // 4, f"a loop of Infomap ({study.communities.count_trials()} trials)"
    yield Row(
        f"LFR grid, {len(curves):,} networks, with start-up and report",
        two_cores,
        f"{peer} and scikit-learn, 2 processes",
        seconds * study.lfr.replicates / SAMPLE_REPLICATES,
        note=f"the loop is scaled up from {SAMPLE_REPLICATES} replicates a size; "
        f"full grid: {_format_findings(curves, 'nmi', step)}",
    )
    longer_share = (joined.codelength > joined.codelength_baseline + 1e-9).mean()
    yield Row(
        f"Mean codelength of the sample's {len(joined):,} networks",
        joined.codelength.mean(),
        peer,
        joined.codelength_baseline.mean(),
        "bits",
        f"ours is longer on {longer_share:.1%}; ours: {_format_findings(joined, 'nmi', step)}; "
        f"Infomap: {_format_findings(joined, 'nmi_baseline', step)}",
    )
    one_core, one_core_curves = _time_command(overrides, 1)
    yield Row(
        "LFR grid on 2 cores", two_cores, "1 core", one_core, note=f"equal tables: {curves.equals(one_core_curves)}"
    )


def _time_command(overrides: list[str], cores: int) -> tuple[float, pd.DataFrame]:
    with tempfile.TemporaryDirectory() as directory:
        settings = [part for override in overrides for part in ("--set", override)]
        command = [sys.executable, "-m", "citescope", "lfr", "--output", directory, "--cores", cores, *settings]
        return time_process(command)[0], pd.read_parquet(Path(directory, "curves"))


def _format_findings(curves: pd.DataFrame, score: str, step: int) -> str:
    means = curves[curves.step == step].groupby(["rho", "experiment"])[score].mean().unstack()
    pairs = (f"rho {rho:g} {best:.3f}/{worst:.3f}" for rho, best, worst in means.itertuples())
    return f"mean NMI after dropping {step} (best/worst order) {', '.join(pairs)}"


def _start_worker(replicate: Replicate) -> None:
    generate_lfr(replicate.parameters, 0)
    threadpool_limits(1)


def _run_baseline(replicate: Replicate) -> list[tuple]:
    graph, planted = generate_lfr(replicate.parameters, replicate.seed)
    matrix = sparse.csr_array((np.ones(len(graph.indices)), graph.indices, graph.indptr))
    reference = np.full(graph.nodes, -1)
    reference_nodes = _find_largest_component(matrix, np.arange(graph.nodes))
    reference[reference_nodes] = _run_infomap(matrix, reference_nodes, replicate.trials)[0]
    rows = []
    for rho in (0.0, PAPER_RHO, 1.0):
        keywords = assign_keywords(planted, rho, replicate.seed)
        for experiment, choose in (("best_case", max), ("worst_case", min)):
            remaining = list(range(replicate.parameters.communities))
            for step in range(1, len(remaining)):
                is_kept = np.isin(keywords, remaining)
                options = {
                    keyword: _find_largest_component(matrix, np.flatnonzero(is_kept & (keywords != keyword)))
                    for keyword in remaining
                }
                dropped, nodes = choose(options.items(), key=lambda option: len(option[1]))
                remaining.remove(dropped)
                labels, codelength = _run_infomap(matrix, nodes, replicate.trials)
                scores = [score(reference[nodes], labels) for score in _SCORES]
                rows.append((graph.nodes, rho, replicate.number, experiment, step, len(nodes), codelength, scores[0]))
    return rows


def _find_largest_component(matrix: sparse.csr_array, nodes: np.ndarray) -> np.ndarray:
    labels = connected_components(matrix[nodes][:, nodes], directed=False)[1]
    return nodes[labels == np.bincount(labels).argmax()]


def _run_infomap(matrix: sparse.csr_array, nodes: np.ndarray, trials: int) -> tuple[list[int], float]:
    if len(nodes) == 1:
        return [1], 0.0
    network = infomap.Network()
    network.add_links(np.column_stack(sparse.triu(matrix[nodes][:, nodes]).nonzero()))
    options = infomap.Options(two_level=True, flow_model="undirected", num_trials=trials, num_threads=1, seed=1)
    result = infomap.run(network, options=options)
    modules = result.modules()
    return [modules[node] for node in range(len(nodes))], result.codelength
