"""Slices and dense cores against NetworkX loops, and the bursts and roles commands against one Infomap trial."""

import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import accumulate, combinations

import networkx as nx
import numpy as np
import pandas as pd

from benchmarks.harness import Row, time_call, time_process
from benchmarks.support.corpora import get_study_snapshot
from citescope.graph.adjacency import undirected
from citescope.graph.community.search import search_graph
from citescope.graph.dense_cores import dense_core
from citescope.graph.slices import slice_statistics
from citescope.graph.temporal import temporal_graph
from citescope.storage.results import open_results

MONTHS, SPAN, DELTA = 120, 3, 3

Edges = list[tuple[int, int, int]]


def run(quick: bool) -> Iterator[Row]:
    yield from _benchmark_algorithms(2000 if quick else 100_000)
    yield from _benchmark_commands(0.003 if quick else 1)


def _benchmark_algorithms(papers: int) -> Iterator[Row]:
    edges = _generate_coauthor_edges(papers)
    arrays, size = np.array(edges).T, f"{len(edges):,} coauthor edges in {MONTHS} months"
    note = "both sides start from the edge list; the results are equal"

    ours, statistics = time_call(lambda: slice_statistics(temporal_graph(*arrays, MONTHS)), repeats=3)
    theirs, expected = time_call(lambda: _compute_slices_with_networkx(edges))
    assert all(np.allclose(getattr(statistics, name)[1:], expected[name][1:]) for name in expected)
    yield Row(f"Slice statistics, {size}", ours, "a NetworkX loop", theirs, note=note)

    ours, core = time_call(lambda: dense_core(temporal_graph(*arrays, MONTHS), SPAN, DELTA), repeats=3)
    theirs, members = time_call(lambda: _find_core_with_networkx(edges))
    assert set(core.members.tolist()) == members
    yield Row(f"({SPAN}, {DELTA})-dense core, {size}", ours, "a NetworkX loop", theirs, note=note)


def _benchmark_commands(scale: float) -> Iterator[Row]:
    study = get_study_snapshot(scale)
    with tempfile.TemporaryDirectory() as output:

        def time_command(name: str, *settings: str) -> tuple[float, str]:
            options = [part for setting in settings for part in ("--set", setting)]
            seconds, megabytes, _ = time_process(
                [sys.executable, "-m", "citescope", name, study, "--output", output, *options]
            )
            return seconds, f"{megabytes:,.0f} MB at most"

        # These runs store the network, authors and communities. Their settings differ, so the timed runs reuse no more.
        time_command("roles", "roles.top=1")
        first = time_command("bursts", "bursts.pareto=false", "bursts.delta=4")[0]
        results = open_results(output)
        papers, citations = results.table("papers", ["paper_id", "in_network"]).to_pandas(), results.citations
        ids = pd.Index(papers.paper_id[papers.in_network])
        ends = np.stack([ids.get_indexer(citations.citing), ids.get_indexer(citations.cited)])
        graph = undirected(len(ids), *ends[:, (ends >= 0).all(axis=0)])
        trial = time_call(lambda: search_graph(graph, "infomap", 1, 1))[0]
        size, peer = f"{graph.nodes:,} papers, with start-up and report", "one Infomap trial on the citation network"
        seconds, memory = time_command("bursts")
        note = f"{memory}; a first run that also reads the authors, without the Pareto front, takes {first:.1f} s"
        yield Row(f"`citescope bursts`, {size}", seconds, peer, trial, note=note)
        seconds, memory = time_command("roles")
        yield Row(f"`citescope roles`, {size}", seconds, peer, trial, note=f"{memory}; no variants to follow")


def _generate_coauthor_edges(papers: int) -> Edges:
    """Generate a growing field of labs of 30, in which a few authors write most of the papers."""
    rng = np.random.default_rng(1)
    months = (MONTHS * rng.random(papers) ** 0.5).astype(int).tolist()
    labs, sizes = 30 * rng.integers(0, papers // 40, papers), np.ceil(rng.lognormal(1, 0.55, papers)).astype(int)
    teams = (
        set((lab + 30 * rng.random(size) ** 2).astype(int).tolist()) for lab, size in zip(labs, sizes, strict=True)
    )
    return [(u, v, month) for team, month in zip(teams, months, strict=True) for u, v in combinations(team, 2)]


def _compute_slices_with_networkx(edges: Edges) -> pd.DataFrame:
    by_month = defaultdict(list)
    for u, v, month in edges:
        by_month[month].append((u, v))
    rows, previous = [], nx.Graph()
    for month in range(MONTHS):
        graph = nx.Graph(by_month[month])
        core = nx.k_core(graph) if graph else graph
        added = sum(not previous.has_edge(u, v) for u, v in graph.edges)
        rows.append(
            {
                "added_nodes": len(graph.nodes - previous.nodes),
                "dropped_nodes": len(previous.nodes - graph.nodes),
                "added_edges": added,
                "dropped_edges": previous.size() - graph.size() + added,
                "density": nx.density(graph),
                "core_nodes": len(core),
                "core_edges": core.size(),
            }
        )
        previous = graph
    return pd.DataFrame(rows)


def _find_core_with_networkx(edges: Edges) -> set[int]:
    """The paper's algorithm: the static delta-core, then deletions from a work list, with an O(T) test per node."""
    graph = nx.Graph()
    for u, v, month in edges:
        if graph.has_edge(u, v):
            graph[u][v]["months"].add(month)
        else:
            graph.add_edge(u, v, months={month})
    graph.remove_nodes_from([node for node, number in nx.core_number(graph).items() if number < DELTA])
    counts = {node: Counter(month for link in graph[node].values() for month in link["months"]) for node in graph}
    queue = set(graph)
    while queue:
        node = queue.pop()
        if not _has_dense_window(counts[node]):
            for neighbor, link in graph[node].items():
                counts[neighbor].subtract(link["months"])
                queue.add(neighbor)
            graph.remove_node(node)
    return set(graph)


def _has_dense_window(counts: Counter[int]) -> bool:
    if counts.total() < SPAN * DELTA:
        return False
    sums = list(accumulate((counts.get(month, 0) - DELTA for month in range(MONTHS)), initial=0))
    return any(end >= lowest for end, lowest in zip(sums[SPAN:], accumulate(sums, min), strict=False))
