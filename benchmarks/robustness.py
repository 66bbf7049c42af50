"""`citescope robustness` on bci-wos: against `citescope stability`, and against the same grid written with libraries.

Against the libraries, both sides start from parsed references in a running process, use two cores, leave out the terms,
and run the same number of searches. The libraries get one Infomap trial per search; the time for four, which is the
`trials` of citescope's searches, is extrapolated from the ratio on the reference network.
"""

import multiprocessing
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from scipy import sparse

import citescope
from benchmarks.harness import Row, time_call, time_process
from benchmarks.small_study import unpack_bci
from benchmarks.support import robustness_peer as peer
from citescope.analyses.network.job import build_network
from citescope.analyses.robustness.specifications import Specification, list_specifications
from citescope.analyses.run import open_run
from citescope.analyses.searches.reference import build_reference_map
from citescope.graph.community.leiden import compute_modularity, run_leiden
from citescope.graph.community.mapequation.graphs import convert_matrix
from citescope.graph.community.mapequation.levels import build_level
from citescope.network.stored import Network

CORES = 2
QUICK = {"communities.searches": 4, "robustness.searches": 2, "robustness.relations": ["cocitation"]}


def run(quick: bool) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as name:
        directory = Path(name)
        study_file = unpack_bci(directory)
        if not quick:
            seconds = {}
            for index, command in enumerate(["robustness", "stability", "robustness"]):  # The first warms the caches.
                arguments = [command, study_file, "--output", directory / f"command-{index}"]
                seconds[command] = time_process([sys.executable, "-m", "citescope", *arguments])[0]
            note = f"{seconds['robustness'] / seconds['stability']:.2f}x; it includes the stability study"
            yield Row(
                "citescope robustness, bci-wos", seconds["robustness"], "stability", seconds["stability"], note=note
            )
        yield from _compare_with_libraries(study_file, directory / "grid", quick)


def _compare_with_libraries(study_file: Path, output: Path, quick: bool) -> Iterator[Row]:
    settings = {"robustness.terms": False} | (QUICK if quick else {})
    spark, study = citescope.start_spark(cores=CORES), citescope.Study.load(study_file, settings, output)
    # Another seed, so that the workers are started and nothing of the timed run is cached but the network.
    warm_up = settings | QUICK | {"communities.seed": 2}
    citescope.run_robustness(spark, citescope.Study.load(study_file, warm_up, output))
    ours, results = time_call(partial(citescope.run_robustness, spark, study))
    with open_run(spark, study) as run:
        network = build_network(run)
        reference = build_reference_map(run, network)
    papers = network.read_papers(["title", "year"]).append_column(
        "abstract", network.read_details(["abstract"])["abstract"]
    )
    years, references = papers["year"].to_numpy(), _read_reference_matrix(network)
    texts = [f"{row['title']} {row['abstract'] or ''}" for row in papers.to_pylist()]
    specifications = list_specifications(study, papers["year"].drop_null().to_numpy(), [])
    counts = (reference.counts.searches, results.facts("robustness")["searches"])
    grid = partial(_run_grid, specifications, references, years, texts, counts, reference.searches[0].scale.resolution)
    theirs, (graphs, searches, resolution) = time_call(grid)

    what = f"{len(specifications)} specifications of bci-wos, {counts[1]} searches each"
    yield Row(what, ours, "SciPy, infomap (1 trial), igraph, scikit-learn", theirs)
    one, four = (peer.search_graph(graphs[0], None, 1, trials, 1).seconds for trials in (1, 4))
    search_seconds = sum(search.seconds for group in searches for search in group) / CORES
    yield Row(what, ours, "the same with 4 trials", theirs + search_seconds * (four / one - 1), note="extrapolated")
    for specification, graph, group in zip(specifications, graphs, searches[1:], strict=True):
        if specification.optimizer == "leiden":
            yield _compare_modularity(graph, resolution)
        else:
            length = np.mean([citescope.find_communities(graph.matrix, seed=seed).codelength for seed in range(3)])
            expected = np.mean([search.codelength for search in group])
            yield Row(f"Mean codelength, {specification.name}", float(length), "infomap", float(expected), "bits")


def _run_grid(
    specifications: list[Specification],
    references: sparse.csr_array,
    years: np.ndarray,
    texts: list[str],
    counts: tuple[int, int],
    topic_resolution: float,
) -> tuple[list[peer.Graph], list[list[peer.Search]], float]:
    """Return the specifications' graphs, the reference's searches followed by theirs, and Leiden's resolution."""
    with ProcessPoolExecutor(CORES, multiprocessing.get_context("forkserver")) as pool:
        futures = []
        for relation, missing_share, since, until, _ in (specification.graph for specification in specifications):
            papers = np.flatnonzero(~((years < (since or 0)) | (years > (until or np.inf))))
            futures.append(pool.submit(peer.build_graph, references, papers, relation, missing_share))
        graphs = [future.result() for future in futures]

        def run_searches(graph: peer.Graph, resolution: float | None, seeds: range) -> list[peer.Search]:
            return list(pool.map(partial(peer.search_graph, graph, resolution, topic_resolution, 1), seeds))

        searches = [run_searches(graphs[0], None, range(1, counts[0] + 1))]
        communities, seeds = searches[0][0].community, range(10_000, 10_000 + counts[1])
        resolution, _ = peer.match_granularity(
            graphs[0], np.arange(len(communities)), peer.compute_granularity(communities)
        )
        comparisons = []
        for specification, graph in zip(specifications, graphs, strict=True):
            searches.append(run_searches(graph, resolution if specification.optimizer == "leiden" else None, seeds))
            _, in_reference, in_variant = np.intersect1d(graphs[0].papers, graph.papers, return_indices=True)
            for level in range(2):
                first = [search[level][in_reference] for search in searches[0][: 4 * counts[1]]]
                second = [search[level][in_variant] for search in searches[-1]]
                comparisons.append(pool.submit(peer.compare_searches, first, second))
        pairs = zip(specifications, graphs, strict=True)
        peer.compute_coherence(
            pool,
            [
                graph
                for specification, graph in pairs
                if specification.is_reference or specification.choice == "relation"
            ],
            texts,
            lambda shared: peer.compute_granularity(communities[np.searchsorted(graphs[0].papers, shared)]),
        )
        for comparison in comparisons:
            comparison.result()
    return graphs, searches, resolution


def _compare_modularity(graph: peer.Graph, resolution: float) -> Row:
    """Compare the mean of 20 searches, each the best of citescope's 4 trials against igraph's one run."""
    level = build_level(convert_matrix(graph.matrix))
    trials = [compute_modularity(level, run_leiden(level, resolution, Random(seed)), resolution) for seed in range(80)]
    searches = [peer.search_graph(graph, resolution, 1, 1, seed).community.astype(np.uint32) for seed in range(20)]
    expected = np.mean([compute_modularity(level, labels, resolution) for labels in searches])
    actual = np.reshape(trials, (20, 4)).max(axis=1).mean()
    return Row("1 - mean modularity, optimizer:leiden", float(1 - actual), "igraph", float(1 - expected), "")


def _read_reference_matrix(network: Network) -> sparse.csr_array:
    table, paper_count = network.read_references(), network.arrays.graph.nodes
    nodes, cited = table["node"].to_numpy(), table["cited_node"].fill_null(-1).to_numpy()
    works = np.where(cited >= 0, cited, paper_count + np.unique(table["work"].to_numpy(), return_inverse=True)[1])
    nodes, works = nodes[nodes != works], works[nodes != works]
    return sparse.csr_array((np.ones(len(nodes)), (nodes, works)), shape=(paper_count, works.max() + 1))
