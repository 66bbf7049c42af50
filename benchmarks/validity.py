"""The error rates of the stability study: placebo keywords, power, agreement between seeds and interval coverage.

No figure is a time, so other load does not affect them. The whole module takes about 15 CPU-minutes.
"""

import itertools
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.harness import REAL_DATA, WORKSPACE, Row
from benchmarks.support import simulation
from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.config.study import Study
from citescope.graph.adjacency import Adjacency, induce_subgraph, undirected
from citescope.graph.community.contraction import contract_groups
from citescope.graph.community.effects import estimate_effect
from citescope.graph.community.scores import compare_partitions
from citescope.graph.community.search import search_graph
from citescope.graph.community.topics import Scale, choose_scale, find_topics
from citescope.graph.components import sample_connected_subgraph
from citescope.network.stored import Network
from citescope.schemas.stability import LEVELS, NOT_JUDGED
from citescope.spark.session import LazySparkSession

CORPORA = {"bci-wos": 0.9, "arxiv-physics": 0.9, "vispubdata": 0.75}  # with the required share of decided verdicts
GRAPH_FILES = {"cora-full": "cora-full.edges.gz", "cit-HepTh": "cit-HepTh.tsv.gz"}
PLACEBO_STUDY_COUNTS = {"bci-wos": 20, "cora-full": 12, "cit-HepTh": 8}
# This many placebo studies share a search seed, and with it the cached searches of the reference and the controls.
STUDIES_PER_SEED = 10
QUICK_SETTINGS = {"communities.searches": 8, "stability.random_repeats": 2, "stability.extra_seeds": 0}


def run(quick: bool) -> Iterator[Row]:
    settings = QUICK_SETTINGS if quick else {}
    yield from measure_power(1 if quick else 20, settings)
    if not REAL_DATA.is_dir():
        return
    with LazySparkSession(None, lambda: None) as spark:
        networks = {name: load_network(spark, name) for name in (["vispubdata"] if quick else CORPORA)}
    for name, network in networks.items():
        yield from measure_agreement(name, network, 2 if quick else 3, settings)
    for name, network in list(networks.items())[:2]:
        yield from measure_coverage(name, network.reference_graph(), *((8, 5) if quick else (128, 200)))
    name, network = next(iter(networks.items()))
    graphs = {name: network.reference_graph()} | ({} if quick else {name: load_graph(name) for name in GRAPH_FILES})
    yield from measure_placebos(graphs, {name: 1} if quick else PLACEBO_STUDY_COUNTS, settings)


def load_study(name: str, settings: dict[str, int]) -> Study:
    directory = REAL_DATA / name
    if (archive_path := directory / "exports.tar.xz").exists():
        directory = WORKSPACE / "validity" / f"{name}-input"
        if not (directory / "study.toml").exists():
            with tarfile.open(archive_path) as archive:
                archive.extractall(directory, filter="data")
            shutil.copy(archive_path.with_name("study.toml"), directory)
    return Study.load(directory / "study.toml", settings, WORKSPACE / "validity" / name)


def load_network(spark: LazySparkSession, name: str) -> Network:
    with open_run(spark, load_study(name, {})) as study_run:
        return build_network(study_run)


def load_graph(name: str) -> Adjacency:
    ids, edges = np.unique(np.loadtxt(REAL_DATA / "graphs" / GRAPH_FILES[name], dtype=np.int64), return_inverse=True)
    return undirected(len(ids), *edges.reshape(-1, 2).T)


def measure_power(seed_count: int, settings: dict[str, int]) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as directory:
        outcomes = [
            simulation.evaluate_corpus(
                simulation.plant_corpus(seed), Path(directory), settings | {"communities.seed": seed}
            )
            for seed in range(1, seed_count + 1)
        ]
    for name, share in pd.DataFrame(map(simulation.find_planted_effects, outcomes)).mean().items():
        yield Row(f"Planted {name} found", share, "at least", 0.9, "", f"{seed_count} seeds")


def measure_agreement(name: str, network: Network, seed_count: int, settings: dict[str, int]) -> Iterator[Row]:
    outcomes = []
    for seed in range(1, seed_count + 1):
        with simulation.open_serial_run(load_study(name, settings | {"communities.seed": seed})) as study_run:
            outcomes.append(simulation.evaluate_network(study_run, network))
    for level, score, target in (("community", "ami", 0.95), ("topic", "ari", 0.9)):
        pairs = itertools.combinations([outcome.reference.levels[level].labels for outcome in outcomes], 2)
        values = [getattr(compare_partitions(*pair), score) for pair in pairs]
        note = f"lowest of {len(values)} pairs; mean {np.mean(values):.3f}"
        yield Row(f"{name}: {level} {score.upper()} between seeds", min(values), "at least", target, "", note)
    verdicts = pd.concat([outcome.verdicts for outcome in outcomes], keys=range(seed_count))
    verdicts = verdicts[verdicts.loss != NOT_JUDGED]
    for column, opposites in (("regroup", {"holds", "regroups"}), ("loss", {"thins", "removes"})):
        shares = (verdicts[column] != "undecided").groupby(level=0).mean()
        conflict_count = sum(opposites <= set(rows) for _, rows in verdicts.groupby(["variant", "level"])[column])
        note = f"lowest of {seed_count} seeds; mean {shares.mean():.3f}; {conflict_count} opposite between seeds"
        yield Row(f"{name}: `{column}` verdicts decided", shares.min(), "at least", CORPORA[name], "", note)


def measure_coverage(name: str, graph: Adjacency, pool_size: int, draw_count: int) -> Iterator[Row]:
    """Draw searches with replacement from two pools. The effect between the pools' distributions is known exactly."""
    scale = choose_scale(contract_groups(graph, search_graph(graph, "fast", 4, 0).labels), 30, 0)
    reference, generator = _search_pool(graph, scale, pool_size), np.random.default_rng(1)
    for coverage in (1, 0.9):
        is_kept = sample_connected_subgraph(graph, round(coverage * graph.nodes), 1)
        variant = reference if coverage == 1 else _search_pool(induce_subgraph(graph, is_kept), scale, pool_size)
        topics = reference["topic"][0][is_kept]
        for level in LEVELS:
            pools, topic_count = (reference[level][:, is_kept], variant[level]), topics.max() + 1
            # Two draws are the same search with probability 1 / pool_size, which lowers the noise by that share.
            truths = [
                part.distance - part.noise * (1 - 1 / pool_size)
                for part in estimate_effect(*pools, topics, topic_count)[:2]
            ]
            for sample_sizes in ((8, 2), (24, 6)):
                hits = []
                for _ in range(draw_count):
                    samples = (generator.choice(pool, size) for pool, size in zip(pools, sample_sizes, strict=True))
                    intervals = [
                        part.compute_interval(0.025) for part in estimate_effect(*samples, topics, topic_count)[:2]
                    ]
                    hits.append(
                        [
                            np.mean((low <= truth) & (truth <= high))
                            for (low, high), truth in zip(intervals, truths, strict=True)
                        ]
                    )
                whole_share, topic_share = np.mean(hits, axis=0)
                what = f"{name}: interval coverage, {level} effect {truths[0]:z.2f}, {sample_sizes} searches"
                yield Row(what, whole_share, "nominal", 0.95, "", f"{draw_count} draws; by topic {topic_share:.3f}")


def _search_pool(graph: Adjacency, scale: Scale, pool_size: int) -> dict[str, np.ndarray]:
    communities = [search_graph(graph, "fast", 4, graph.nodes + seed).labels for seed in range(pool_size)]
    topics = [
        find_topics(contract_groups(graph, labels), scale, seed)[labels] for seed, labels in enumerate(communities)
    ]
    return {"community": np.array(communities), "topic": np.array(topics)}


def measure_placebos(
    graphs: dict[str, Adjacency], study_counts: dict[str, int], settings: dict[str, int]
) -> Iterator[Row]:
    studies = []
    for graph, seed in [(graphs[name], seed) for name, count in study_counts.items() for seed in range(count)]:
        sizes = None if graph.nodes > 5000 else np.geomspace(5, 50, 8).round().astype(int)
        corpus, search_seed = simulation.assign_placebos(graph, seed, sizes), 1 + seed // STUDIES_PER_SEED
        directory = WORKSPACE / "validity" / f"placebo-{graph.nodes}"
        studies.append(
            simulation.evaluate_corpus(corpus, directory, settings | {"communities.seed": search_seed}).verdicts
        )
    placebos = pd.concat(studies, keys=range(len(studies))).query("keyword != 'rest'")
    removes = (placebos.loss == "removes").groupby([placebos.index.get_level_values(0), placebos.keyword]).any()
    small = placebos[placebos.coverage > 0.99]
    false_share = float(np.mean([simulation.has_effect_beyond_chance(verdicts) for verdicts in studies]))
    note = f"{len(studies)} studies on {', '.join(graphs)}"
    yield Row("Placebo studies with an effect beyond chance", false_share, "at most", 0.05, "", note)
    yield Row("Placebos that remove a group", removes.mean(), "at most", 0.05, "", f"{len(removes)} placebos")
    note = f"{len(small)} verdicts; largest effect {small.effect.max():.3f}"
    yield Row(
        "Placebos under 1% of the papers that regroup", (small.regroup == "regroups").sum(), "at most", 0, "", note
    )
