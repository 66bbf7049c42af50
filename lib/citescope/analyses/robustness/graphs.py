"""Builds the graph of each specification on an executor, and caches it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.network.links import SECONDS_PER_REFERENCE, build_reference_lists
from citescope.analyses.robustness.specifications import GraphChoices
from citescope.analyses.run import Run
from citescope.config.network import NetworkSettings
from citescope.graph.linking import build_relation
from citescope.graph.relations import PaperGraph
from citescope.network.relations import load_reference_lists
from citescope.network.stored import Network
from citescope.storage.keys import compute_cache_key
from citescope.storage.stages import Stage
from citescope.storage.task_cache import TaskResultCache


@dataclass(frozen=True)
class CachedGraph:
    """A `GraphSpec` for a graph in the task cache, stored as one row with a list column per array."""

    cache: TaskResultCache
    key: str

    def load(self) -> tuple[np.ndarray, PaperGraph]:
        columns = self.cache.read(self.key).columns
        mask, indptr, indices, weights = (np.array(column[0].values) for column in columns)
        return mask, PaperGraph(indptr, indices, weights if len(weights) else None, int(mask.sum()))


def build_graphs(run: Run, network: Network, choices: Iterable[GraphChoices]) -> dict[GraphChoices, CachedGraph]:
    """Build the graphs that are not cached yet, and return a handle for each of `choices`."""
    lists, cache = build_reference_lists(run, network.selection), run.task_cache("specification-graphs")
    settings, seed = run.study.network, run.study.communities.seed
    inputs = [lists.key, settings.neighbors, settings.max_frequency, seed]
    keys = {choice: compute_cache_key(_build_graph, inputs, choice) for choice in choices}
    seconds = 0.02 + SECONDS_PER_REFERENCE * network.counts["references_listed"]
    cache.compute_missing(
        run.cluster,
        partial(_build_graph, network, lists, settings, seed),
        {key: choice for choice, key in keys.items()},
        label="Building the network of each specification",
        cost=lambda choice: seconds * (0.2 if choice.relation == "direct" else 1),
    )
    cache.evict_unused(list(keys.values()))
    return {choice: CachedGraph(cache, key) for choice, key in keys.items()}


def mask_chosen_papers(network: Network, choices: GraphChoices) -> np.ndarray:
    """Mask the reference's papers in the chosen years and source. A paper without a year is never cut."""
    mask = network.arrays.in_reference.copy()
    if choices.since or choices.until:
        years = network.read_papers(["year"])["year"].to_numpy()  # NaN where unknown
        mask &= ~((years < (choices.since or -np.inf)) | (years > (choices.until or np.inf)))
    if choices.source is not None:
        sources = network.read_details(["sources"])["sources"].combine_chunks()
        nodes = pc.list_parent_indices(sources).filter(pc.equal(sources.flatten(), choices.source))
        mask &= np.bincount(nodes.to_numpy(), minlength=len(mask)) > 0
    return mask


def _build_graph(
    network: Network, lists_stage: Stage, settings: NetworkSettings, seed: int, choices: GraphChoices
) -> pa.Table:
    lists, selected = load_reference_lists(lists_stage), mask_chosen_papers(network, choices)
    if choices.missing_share:
        lists = lists.drop_random(choices.missing_share, seed)
    relation = build_relation(lists, choices.relation, selected, settings.neighbors, settings.max_frequency)
    mask = relation.mask_largest_component(selected)
    indptr, indices, weights, _ = relation.build_graph(mask)
    arrays = {
        "mask": mask,
        "indptr": indptr,
        "indices": indices,
        "weights": np.empty(0) if weights is None else weights,
    }
    return pa.table({name: pa.LargeListArray.from_arrays([0, len(array)], array) for name, array in arrays.items()})
