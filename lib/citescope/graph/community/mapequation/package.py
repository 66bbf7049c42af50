"""The infomap package as an optimizer, and as an independent scorer."""

from random import Random
from typing import Any

import infomap
import numpy as np

from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.mapequation.trials import Candidate

LINK_BATCH_SIZE = 1 << 20


class InfomapOptimizer:
    """Trials are independent, and the one with the shortest codelength is kept."""

    stops_on_agreement = False

    def __init__(self, graph: Graph) -> None:
        self.nodes = graph.nodes
        self.network = infomap.Network()
        tails = graph.list_tails()
        upper_entries = np.flatnonzero(tails <= graph.indices)
        for start in range(0, len(upper_entries), LINK_BATCH_SIZE):
            batch = upper_entries[start : start + LINK_BATCH_SIZE]
            weights = [] if graph.weights is None else [graph.weights[batch]]
            self.network.add_links(np.column_stack([tails[batch], graph.indices[batch], *weights]))

    def run_trial(self, trial_index: int, random: Random) -> Candidate:
        result = self._run_infomap(seed=random.randrange(1, 1 << 31))
        modules = result.modules()
        labels = np.zeros(self.nodes, np.int32)
        labels[np.fromiter(modules, np.int64)] = np.fromiter(modules.values(), np.int32)
        return Candidate(labels, result.codelength)

    def merge(self, better: Candidate, worse: Candidate, trials: int, random: Random) -> Candidate:
        return better

    def finish(self, candidate: Candidate) -> tuple[np.ndarray, float]:
        return candidate

    def resume(self, labels: np.ndarray, codelength: float) -> Candidate:
        return Candidate(labels, codelength)

    def compute_codelength(self, labels: np.ndarray) -> float:
        return self._run_infomap(dict(enumerate(labels.tolist())), no_infomap=True).codelength

    def _run_infomap(self, partition: dict[int, int] | None = None, **settings: Any) -> Any:
        options = infomap.Options(two_level=True, flow_model="undirected", num_threads=1, **settings)
        return infomap.run(self.network, options=options, initial_partition=partition)
