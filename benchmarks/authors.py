"""The fibre walk against plain Python, cores and ego features against NetworkX, and the scaling of both commands."""

import itertools
import random
import sys
import tempfile
from collections.abc import Iterator

import networkx as nx
import numpy as np

from benchmarks.harness import Row, time_call, time_process
from benchmarks.support.corpora import get_study_snapshot
from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.graph.adjacency import Adjacency, undirected
from citescope.graph.cores import compute_core_numbers, compute_directed_core_numbers
from citescope.graph.ego.structure import measure_ego_networks
from citescope.graph.models.fibres.graphs import build_beta_fibre
from citescope.graph.models.fibres.walk import GROWTH_PERCENT, SWAP_PERCENT, run_walk
from citescope.graph.rows import Rows, group_rows

# The size of the author-citation network in Ji and Jin's data.
WALK_NODES, WALK_EDGES = 2700, 20_000
GROUP_SIZE = 30


def run(quick: bool) -> Iterator[Row]:
    yield _time_walks(20_000 if quick else 500_000)
    teams, graph = _generate_coauthorship(2_000 if quick else 100_000)
    peer = nx.empty_graph(graph.nodes)
    peer.add_edges_from(zip(Rows(*graph).owners.tolist(), graph.indices.tolist(), strict=True))
    yield from _time_cores(graph, peer)
    yield _time_ego_features(teams, graph, peer)
    if not quick:
        yield from _time_scaling(0.1, 1.0)


def _time_walks(steps: int) -> Row:
    edges = list(nx.barabasi_albert_graph(WALK_NODES, WALK_EDGES // WALK_NODES, seed=1).edges)
    fibre = build_beta_fibre(WALK_NODES, *np.array(edges).T)
    run_walk(fibre, 1, 1)
    ours, (_, move_count) = time_call(lambda: run_walk(fibre, 10 * steps, 1), 3)
    theirs, peer_move_count = time_call(lambda: _walk_in_python(edges, steps))
    note = f"{len(edges):,} edges; {move_count / steps / 10:.0%} and {peer_move_count / steps:.0%} of steps accepted"
    return Row(
        "A million accepted moves", ours / move_count * 1e6, "plain Python", theirs / peer_move_count * 1e6, note=note
    )


def _walk_in_python(edges: list[tuple[int, int]], steps: int) -> int:
    """Make the moves of `run_walk` on a list and a set, and return the number accepted."""
    rng, edges, move_count = random.Random(1), list(edges), 0
    occupied = set(edges)
    for _ in range(steps):
        size = 2 + (rng.random() >= SWAP_PERCENT / 100)
        while size > 2 and rng.random() < GROWTH_PERCENT / 100:
            size += 1
        picked = rng.sample(range(len(edges)), size)
        old = [edges[index] if rng.random() < 0.5 else edges[index][::-1] for index in picked]
        heads = [head for _, head in old]
        heads.append(heads.pop(0))
        new = [(tail, head) if tail < head else (head, tail) for (tail, _), head in zip(old, heads, strict=True)]
        if len(set(new)) == size and all(edge[0] != edge[1] and edge not in occupied for edge in new):
            for index, edge in zip(picked, new, strict=True):
                occupied.remove(edges[index])
                occupied.add(edge)
                edges[index] = edge
            move_count += 1
    return move_count


def _generate_coauthorship(authors: int) -> tuple[Rows, Adjacency]:
    """Teams drawn mostly from one research group, whose senior members write the most."""
    rng = np.random.default_rng(1)
    papers = np.repeat(np.arange(authors), 1 + rng.poisson(2.5, authors))
    groups = rng.integers(authors // GROUP_SIZE, size=authors)[papers]
    groups = np.where(rng.random(len(papers)) < 0.15, rng.permutation(groups), groups)
    authorships = np.unique(
        pack_pairs(papers, groups * GROUP_SIZE + (GROUP_SIZE * rng.random(len(papers)) ** 3).astype(int))
    )
    teams = group_rows(authors, *unpack_pairs(authorships))
    pairs = [pair for team in np.split(teams.values, teams.indptr[1:-1]) for pair in itertools.combinations(team, 2)]
    return teams, undirected(authors, *np.array(pairs).T)


def _time_cores(graph: Adjacency, peer: nx.Graph) -> Iterator[Row]:
    note = f"{graph.nodes:,} authors, {peer.number_of_edges():,} edges; both graphs already built"
    ours, numbers = time_call(lambda: compute_core_numbers(graph), 3)
    theirs, expected = time_call(lambda: nx.core_number(peer))
    assert dict(enumerate(numbers.tolist())) == expected
    yield Row("Core numbers", ours, "NetworkX", theirs, note=note)
    tails, heads = np.array(peer.edges, np.int32).T.copy()
    directed = nx.empty_graph(graph.nodes, nx.DiGraph)
    directed.add_edges_from(peer.edges)
    ours, numbers = time_call(lambda: compute_directed_core_numbers(graph.nodes, tails, heads, "total"), 3)
    theirs, expected = time_call(lambda: nx.core_number(directed))
    assert dict(enumerate(numbers.tolist())) == expected
    yield Row("Core numbers by total degree", ours, "NetworkX", theirs, note="ours starts from a list of arcs")


def _time_ego_features(teams: Rows, graph: Adjacency, peer: nx.Graph) -> Row:
    names, papers = np.repeat(np.arange(graph.nodes), 2).reshape(-1, 2), teams.transpose(graph.nodes)
    ours, (egos, _) = time_call(lambda: measure_ego_networks(graph, teams, names, papers), 3)
    sample = range(0, graph.nodes, 11)

    def measure_with_networkx() -> list[tuple[float, int]]:
        clustering = nx.clustering(peer, sample)
        return [(clustering[node], nx.number_connected_components(peer.subgraph(peer[node]))) for node in sample]

    theirs, expected = time_call(measure_with_networkx)
    assert egos.circles[sample].tolist() == [circles for _, circles in expected]
    note = f"{graph.nodes:,} authors; the peer is timed on one in 11, and finds only clustering and components"
    return Row("Ego features", ours, "NetworkX", theirs * graph.nodes / len(sample), note=note)


def _time_scaling(small: float, large: float) -> Iterator[Row]:
    """Whole commands, Spark's start included, on a stored network. `homonyms` has to score the names itself."""
    for command in ("authors", "homonyms"):
        (small_seconds, _), (seconds, megabytes) = (_time_command(command, scale) for scale in (small, large))
        peer = f"{large / small:g} times the time at {small:g} of the size"
        note = f"peak memory {megabytes:,.0f} MB"
        yield Row(f"`citescope {command}` at the paper's size", seconds, peer, small_seconds * large / small, note=note)


def _time_command(command: str, scale: float) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as output:
        arguments = [get_study_snapshot(scale), "--output", output]
        time_process([sys.executable, "-m", "citescope", "network", *arguments])
        return time_process([sys.executable, "-m", "citescope", command, *arguments])[:2]
