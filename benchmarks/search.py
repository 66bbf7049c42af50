"""The map-equation search against the infomap package, igraph and NetworKit, each on one thread.

Every time runs from a graph in memory to its labels, and is measured in this run. Two sets of Infomap's codelengths
take too long for that. Its best of 1000 on the real graphs is recorded here, and its ten seeded trials on the
paper-size graph are kept in the workspace after the first run. CITESCOPE_BENCHMARK_RECOMPUTE=1 recomputes both,
and raises Infomap's trials on the relations of bci-wos from 10 to 100.
"""

import hashlib
import json
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from importlib.metadata import version
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

import igraph
import networkit
import numpy as np

from benchmarks.harness import REAL_DATA, WORKSPACE, Row, time_call, time_process
from benchmarks.support.corpora import generate_paper_size_graph
from benchmarks.validity import load_study
from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.config.network import RELATION_LABELS
from citescope.graph.adjacency import Adjacency, induce_subgraph, undirected
from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.search import DEFAULT_TRIALS, search_graph
from citescope.graph.components import mask_largest_component
from citescope.graph.relations import PaperGraph
from citescope.spark.session import start_spark

RECOMPUTE = os.environ.get("CITESCOPE_BENCHMARK_RECOMPUTE") == "1"
# Each real graph's file, and the best of 1000 trials of infomap 2.16 on its largest component.
REAL_GRAPHS = {"cora-full": ("cora-full.edges.gz", 9.1583), "cit-HepTh": ("cit-HepTh.tsv.gz", 11.0181)}


class TaskResult(NamedTuple):
    seconds: float
    codelength: float
    megabytes: float


def run(quick: bool) -> Iterator[Row]:
    networkit.setNumberOfThreads(1)
    for optimizer in ("fast", "infomap"):
        search_graph(generate_paper_size_graph(0.001).adjacency, optimizer, DEFAULT_TRIALS, 1)  # compiles and imports
    if REAL_DATA.is_dir():
        for name in list(REAL_GRAPHS)[: 1 if quick else None]:
            yield from _measure_real_graph(name, range(1, 2 if quick else 10))
        yield from _measure_relations(quick)
    yield from _measure_paper_size(0.003 if quick else 1, range(1, 3 if quick else 11))
    if not quick:
        yield _measure_start_up()


def _measure_real_graph(name: str, seeds: range) -> Iterator[Row]:
    file, best = REAL_GRAPHS[name]
    ids, edges = np.unique(np.loadtxt(REAL_DATA / "graphs" / file, dtype=np.int64), return_inverse=True)
    graph = undirected(len(ids), *edges.reshape(-1, 2).T)
    graph = induce_subgraph(graph, mask_largest_component(graph, np.ones(graph.nodes, bool)))
    trials = [time_call(partial(search_graph, graph, "infomap", 1, seed)) for seed in seeds]
    seconds = median(seconds for seconds, _ in trials)
    yield from _measure_time_to_target(
        name, graph, seeds, median(partition.codelength for _, partition in trials), seconds
    )
    if RECOMPUTE:
        best = search_graph(graph, "infomap", 1000, 1).codelength
    yield from _measure_default_search(
        name, graph, seeds, seconds, best, f"best of 1000{'' if RECOMPUTE else ', recorded'}"
    )


def _measure_relations(quick: bool) -> Iterator[Row]:
    """Measure the default search on each relation of bci-wos, none of which it was tuned on."""
    spark, trial_count = start_spark(cores=1), 2 if quick else 100 if RECOMPUTE else 10
    for relation in ["cocitation"] if quick else RELATION_LABELS:
        settings: dict[str, Any] = {"network.relation": relation}
        with open_run(spark, load_study("bci-wos", settings)) as study_run:
            network = build_network(study_run)
        graph = network.relation.build_graph(network.in_network)
        search_graph(graph, "fast", DEFAULT_TRIALS, 1)  # compiles the kernels for weights
        trials = [time_call(partial(search_graph, graph, "infomap", 1, seed)) for seed in range(trial_count)]
        seconds, best = median(seconds for seconds, _ in trials), min(partition.codelength for _, partition in trials)
        yield from _measure_default_search(
            f"bci-wos, {relation}", graph, range(1, 10), seconds, best, f"best of {trial_count}"
        )


def _measure_paper_size(scale: float, seeds: range) -> Iterator[Row]:
    graph = generate_paper_size_graph(scale).adjacency
    name = f"synthetic ({graph.nodes:,} nodes)"
    directory = _store_graph(graph)
    trial = _run_infomap_trial(directory, seeds[0], recompute=True)
    with ThreadPoolExecutor(2) as pool:
        others = pool.map(partial(_run_infomap_trial, directory, recompute=RECOMPUTE), seeds[1:])
        codelengths = [trial.codelength, *(other.codelength for other in others)]
    yield from _measure_time_to_target(name, graph, seeds[:3], median(codelengths), trial.seconds)
    yield from _measure_default_search(name, graph, seeds[:3], trial.seconds, min(codelengths), f"best of {len(seeds)}")
    peak = _run_task(directory, "fast", DEFAULT_TRIALS, 1).megabytes
    yield Row(
        f"Peak memory, {name}", peak, "infomap, one trial", trial.megabytes, "MB", "whole process, graph included"
    )


def _measure_time_to_target(
    name: str, graph: Adjacency, seeds: range, target: float, infomap_seconds: float
) -> Iterator[Row]:
    """For each seed, searches with 1, 2, 4, ... trials run until one reaches the target, and all of them count."""
    times, trial_counts = [], []
    for seed in seeds:
        total = 0.0
        for trials in (1, 2, 4, 8, 16):
            seconds, partition = time_call(partial(search_graph, graph, "fast", trials, seed))
            total += seconds
            if partition.codelength <= target:
                break
        times.append(total if partition.codelength <= target else np.inf)
        trial_counts.append(trials)
    what, ours = f"Reach Infomap's median codelength, {name}", median(times)
    note = f"{target:.4f} bits; one trial is enough for {trial_counts.count(1)} of {len(seeds)} seeds"
    yield Row(what, ours, "infomap, one trial", infomap_seconds, note=note)

    peers = {"NetworKit LouvainMapEquation": _run_networkit}
    if graph.nodes < 100_000:  # igraph takes minutes at the paper's size.
        peers["igraph Infomap, one trial"] = _run_igraph
    weighted = Graph(*graph, np.ones(len(graph.indices)))
    edges = np.column_stack([weighted.list_tails(), weighted.indices])[weighted.list_tails() < weighted.indices]
    for peer, run_peer in peers.items():
        seconds, labels = run_peer(graph.nodes, edges)
        yield Row(
            what, ours, peer, seconds, note=f"the peer ends at {weighted.compute_codelength(np.array(labels)):.4f} bits"
        )


def _measure_default_search(
    name: str, graph: Adjacency | PaperGraph, seeds: range, trial_seconds: float, best: float, baseline_name: str
) -> Iterator[Row]:
    runs = [time_call(partial(search_graph, graph, "fast", DEFAULT_TRIALS, seed)) for seed in seeds]
    yield Row(f"Default search, {name}", median(seconds for seconds, _ in runs), "infomap, one trial", trial_seconds)
    max_codelength = max(partition.codelength for _, partition in runs)
    yield Row(
        f"Default codelength, {name}",
        max_codelength,
        f"infomap, {baseline_name}",
        best,
        "bits",
        f"our worst of {len(seeds)} seeds",
    )


def _run_igraph(nodes: int, edges: np.ndarray) -> tuple[float, list[int]]:
    graph = igraph.Graph(nodes, edges)
    random.seed(1)
    return time_call(lambda: graph.community_infomap(trials=1).membership)


def _run_networkit(nodes: int, edges: np.ndarray) -> tuple[float, list[int]]:
    graph = networkit.Graph(nodes)
    graph.addEdges(tuple(np.ascontiguousarray(edges.T, np.uint64)))
    networkit.setSeed(1, False)
    algorithm = networkit.community.LouvainMapEquation(graph, hierarchical=True, parallelizationStrategy="none")
    return time_call(lambda: algorithm.run().getPartition().getVector())


def _measure_start_up() -> Row:
    directory = _store_graph(generate_paper_size_graph(0.001).adjacency)
    with tempfile.TemporaryDirectory() as cache:
        cold, warm = (_run_task(directory, "fast", DEFAULT_TRIALS, 1, NUMBA_CACHE_DIR=cache).seconds for _ in range(2))
    return Row("First search of a process, kernels cached", warm, "itself, compiling them", cold)


def _store_graph(graph: Adjacency) -> Path:
    directory = (
        WORKSPACE / f"search-{hashlib.sha256(graph.indptr.tobytes() + graph.indices.tobytes()).hexdigest()[:16]}"
    )
    directory.mkdir(parents=True, exist_ok=True)
    np.savez(directory / "graph.npz", **graph._asdict())
    return directory


def _run_infomap_trial(directory: Path, seed: int, recompute: bool) -> TaskResult:
    cache_file = directory / f"infomap-{version('infomap')}-seed-{seed}.json"
    if recompute or not cache_file.exists():
        cache_file.write_text(json.dumps(_run_task(directory, "infomap", 1, seed)))
    return TaskResult(*json.loads(cache_file.read_text()))


def _run_task(directory: Path, optimizer: str, trials: int, seed: int, **environment: str) -> TaskResult:
    with tempfile.TemporaryDirectory() as scratch:
        result = Path(scratch, "result.json")
        command = [
            sys.executable,
            "-m",
            "benchmarks.support.search_task",
            directory / "graph.npz",
            optimizer,
            trials,
            seed,
        ]
        megabytes = time_process([*command, result], env=os.environ | environment)[1]
        return TaskResult(*json.loads(result.read_text()), megabytes)
