"""Labels the components of the reference's papers under the study's relation, and writes the `papers` table."""

from functools import partial

import numpy as np
import pyarrow as pa

from citescope.analyses.run import Run
from citescope.common.errors import InputError
from citescope.common.progress import log
from citescope.graph.adjacency import Adjacency
from citescope.graph.components import label_components, mask_largest_label
from citescope.network.relations import load_relation
from citescope.network.stored import SELECTION_FILE, load_arrays, load_citations
from citescope.schemas.network import CANDIDATE_PAPERS, PAPERS, ComponentFacts, SelectionFacts
from citescope.spark import graphframes
from citescope.storage.stages import Stage, StageWriter


def write_components(run: Run, selection: Stage, links: Stage | None, writer: StageWriter) -> None:
    graph, selected = load_arrays(selection).graph, load_arrays(selection).in_reference
    if not selected.any():
        raise InputError("Only the alternative lists match any paper. Check the spelling of `keywords`.")
    load = partial(_load_reference_graph, selection, links)
    if reason := graphframes.find_unavailability_reason(run.cluster):
        log.warning(
            f"GraphFrames cannot run, because {reason}. The components are found in memory, with the same result."
        )
        labels = label_components(*load())
    else:
        labels = graphframes.compute_components(run.cluster, load)
    if links:  # The graph was renumbered. Papers come first in it, so each component's lowest node is a paper.
        nodes, renumbered = np.flatnonzero(selected), labels
        labels = np.full(graph.nodes, -1, np.int32)
        labels[nodes] = nodes[renumbered[: len(nodes)]]
    in_network = load_relation(links).mask_largest_component(selected) if links else mask_largest_label(labels)
    citing, cited = load_citations(selection)
    columns = [name for name in PAPERS.columns if name not in ("node", "cited_by", "component", "in_network")]
    stored = (selection.directory / SELECTION_FILE).read_table([*columns, "is_published"])
    papers = PAPERS.build(
        {name: stored[name] for name in columns}
        | {
            "node": np.arange(graph.nodes, dtype=np.int32),
            "cited_by": np.bincount(cited[selected[citing]], minlength=graph.nodes),
            "component": pa.array(labels, mask=labels < 0),
            "in_network": in_network,
        }
    )
    if not (is_published := stored["is_published"].to_numpy()).all():
        writer.write(CANDIDATE_PAPERS, papers.filter(~is_published))
        papers = papers.filter(is_published)
    writer.write(PAPERS, papers)
    masks = {
        "reference_papers": selected,
        "reference_citations": selected[citing] & selected[cited],
        "components": labels == np.arange(graph.nodes),
        "outside_largest_component": selected & ~in_network,
        "network_papers": in_network,
        "network_citations": in_network[citing] & in_network[cited],
    }
    counts = selection.read_facts(SelectionFacts).counts | {name: int(mask.sum()) for name, mask in masks.items()}
    writer.write_facts(ComponentFacts(components="in_memory" if reason else "graphframes", counts=counts))


def _load_reference_graph(selection: Stage, links: Stage | None) -> tuple[Adjacency, np.ndarray]:
    arrays = load_arrays(selection)
    if not links:
        return arrays.graph, arrays.in_reference
    graph = load_relation(links).build_graph(arrays.in_reference)
    return graph.adjacency, np.ones(graph.nodes, bool)
