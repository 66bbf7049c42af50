"""Measures on executors what a variant does to the map: the papers that each group loses, and the effect."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from citescope.analyses.searches.effort import REFERENCE_SEARCHES_PER_SEED
from citescope.analyses.searches.reference import ReferenceMap
from citescope.analyses.searches.replicates import Search, Searches
from citescope.analyses.searches.subgraphs import SubgraphSpec
from citescope.graph.community.effects import Effect, estimate_effect
from citescope.schemas.stability import LEVELS
from citescope.spark.cluster import Cluster
from citescope.storage.files import Location
from citescope.storage.keys import compute_digest


@dataclass(frozen=True)
class SharedMap:
    """The map's labels in shared storage. It is small and picklable, so tasks can read them."""

    file: Location
    digest: str

    @classmethod
    def write(cls, directory: Location, in_network: np.ndarray, reference: ReferenceMap) -> "SharedMap":
        columns = {level: np.full(len(in_network), -1, np.int32) for level in LEVELS}
        for level, labels in columns.items():
            labels[in_network] = reference.levels[level].labels
        (directory / "map.parquet").write_table(pa.table(columns))
        return cls(directory / "map.parquet", compute_digest(*columns.values()))

    def read(self) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """Return the mask of the reference's papers, and their labels at each level."""
        return _read_map(self)


@functools.lru_cache(maxsize=1)
def _read_map(shared_map: SharedMap) -> tuple[np.ndarray, dict[str, np.ndarray]]:
    table = shared_map.file.read_table()
    in_network = table["topic"].to_numpy() >= 0
    return in_network, {level: table[level].to_numpy()[in_network] for level in LEVELS}


class Request(NamedTuple):
    spec: SubgraphSpec
    searches: list[Search]
    offset: int = 0  # selects the reference's searches, so that different controls do not share their noise


class LevelMeasurement(NamedTuple):
    """Arrays have an entry per group of the map."""

    sizes: np.ndarray
    lost_counts: np.ndarray  # papers that are not in the variant's network
    dropped_counts: np.ndarray  # those of them that the variant does not select; the others are only disconnected
    effect: Effect | None  # None if the request has no searches


class Measurement(NamedTuple):
    search_count: int
    levels: dict[str, LevelMeasurement]


@dataclass(frozen=True)
class Measurer:
    store: Searches
    shared_map: SharedMap
    reference_searches: Sequence[Search]

    def measure(self, cluster: Cluster, requests: Mapping[str, Request], label: str) -> dict[str, Measurement]:
        """Measure each request. Its searches must be finished."""
        edge_count = self.reference_searches[0].graph.edge_count
        costs = [0.005 + edge_count * 5e-8 * (1 + len(request.searches)) for request in requests.values()]
        measurements = cluster.map(self._measure_request, list(requests.values()), label=label, costs=costs)
        return dict(zip(requests, measurements, strict=True))

    def _measure_request(self, request: Request) -> Measurement:
        in_network, map_labels = self.shared_map.read()
        mask = request.spec.mask_papers()
        is_shared, is_dropped = mask[in_network], ~request.spec.mask_selected()[in_network]
        effects: dict[str, Effect] = {}
        if request.searches:
            count = min(len(self.reference_searches), REFERENCE_SEARCHES_PER_SEED * len(request.searches))
            indices = (request.offset * count + np.arange(count)) % len(self.reference_searches)
            reference = self.store.read_labels([self.reference_searches[index] for index in indices.tolist()])
            variant = self.store.read_labels(request.searches)
            in_reference, topics = np.flatnonzero(is_shared), map_labels["topic"]
            in_variant = np.flatnonzero(in_network[mask])
            for level in LEVELS:
                effects[level] = estimate_effect(
                    [labels[in_reference] for labels in reference[level]],
                    [labels[in_variant] for labels in variant[level]],
                    topics[in_reference],
                    topics.max() + 1,
                )
        levels = {}
        for level, labels in map_labels.items():
            sizes = np.bincount(labels)
            lost, dropped = (np.bincount(labels[rows], minlength=len(sizes)) for rows in (~is_shared, is_dropped))
            levels[level] = LevelMeasurement(sizes, lost, dropped, effects.get(level))
        return Measurement(len(request.searches), levels)
