"""The study's network with a time slice on every edge, as the driver and the tasks read it."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from citescope.analyses.bursts.periods import Calendar
from citescope.analyses.members import Members
from citescope.graph.temporal import TemporalGraph, temporal_graph
from citescope.storage.files import Location


class TemporalEdges(NamedTuple):
    """Edges, each with the paper that creates it and that paper's slice."""

    papers: np.ndarray
    tails: np.ndarray
    heads: np.ndarray
    times: np.ndarray

    def filter_edges(self, mask: np.ndarray) -> "TemporalEdges":
        return TemporalEdges(*(column[mask] for column in self))

    def build_graph(self, slice_count: int) -> TemporalGraph:
        return temporal_graph(self.tails, self.heads, self.times, slice_count)


@dataclass(frozen=True)
class Timeline:
    """Picklable. `times_file` stores `times`, in its column `slice`."""

    members: Members
    calendar: Calendar
    times_file: Location

    @cached_property
    def times(self) -> np.ndarray:
        """Each paper's slice, or -1."""
        return self.times_file.read_table()["slice"].to_numpy()

    def read_edges(self, start: int, stop: int) -> TemporalEdges:
        """Return the edges of the slices in [`start`, `stop`), with times relative to `start`."""
        papers, tails, heads = self.members.list_edges(np.flatnonzero((self.times >= start) & (self.times < stop)))
        return TemporalEdges(papers, tails, heads, self.times[papers] - start)
