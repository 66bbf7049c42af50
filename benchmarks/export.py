"""Writing a network of the published study's size, against pandas and igraph."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import igraph
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import Row, time_call
from citescope.analyses.export import formats
from citescope.analyses.export.network import ExportedNetwork
from citescope.storage.files import Location

CITATIONS_PER_PAPER = 6


def run(quick: bool) -> Iterator[Row]:
    network = _generate_network(20_000 if quick else 900_000)
    note = f"{network.papers.num_rows:,} papers, {len(network.citing):,} citations; the peer's graph is already built"
    frame = network.papers.to_pandas()
    graph = igraph.Graph(len(frame), np.column_stack([network.citing, network.cited]), directed=True)
    for name in frame.columns.drop("number"):
        graph.vs[name] = frame[name].tolist()
    graph.vs["id"] = graph.vs["title"]

    with tempfile.TemporaryDirectory() as directory:

        def write_with_pandas() -> None:
            frame.to_csv(Path(directory, "peer-papers.csv"), index=False)
            citations = frame[["paper_id"]].take(network.citing).assign(cited=frame["paper_id"].array[network.cited])
            citations.to_csv(Path(directory, "peer-citations.csv"), index=False)

        peers = {
            "csv": ("pandas", write_with_pandas),
            "graphml": ("igraph", lambda: graph.write_graphml(f"{directory}/peer.graphml")),
            "pajek": ("igraph", lambda: graph.write_pajek(f"{directory}/peer.net")),
        }
        for format_name, (peer, write_with_peer) in peers.items():
            ours, _ = time_call(
                lambda format_name=format_name: formats.WRITERS[format_name](network, Location(directory))
            )
            yield Row(f"Export as {format_name}", ours, peer, time_call(write_with_peer)[0], note=note)


def _generate_network(paper_count: int) -> ExportedNetwork:
    rng = np.random.default_rng(1)
    number = pa.array(np.arange(1, paper_count + 1))
    text = number.cast(pa.string())
    columns = {
        "number": number,
        "paper_id": pc.binary_join_element_wise("W300", text, ""),
        "title": pc.binary_join_element_wise("A synthetic title of about the usual length, on R&D, number", text, " "),
        "year": rng.integers(1990, 2020, paper_count),
        "cited_by": rng.poisson(CITATIONS_PER_PAPER, paper_count),
        "community": rng.integers(paper_count // 40, size=paper_count),
    }
    citing = np.repeat(np.arange(paper_count), CITATIONS_PER_PAPER)
    return ExportedNetwork(pa.table(columns), citing, rng.integers(paper_count, size=len(citing)))
