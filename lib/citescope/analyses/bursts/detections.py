"""Writes each detector's result in each slice, and attributes each burst to its members and papers."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from citescope.analyses.bursts.timeline import TemporalEdges, Timeline
from citescope.analyses.members import Names
from citescope.common.arrays import pack_pairs, sort_unique, unpack_pairs
from citescope.graph.bursts import Detector
from citescope.graph.slices import SliceStatistics, find_innermost_cores, mask_returning, slice_statistics
from citescope.schemas.bursts import BURSTS, DETECTIONS
from citescope.storage.stages import StageWriter


class Attribution(NamedTuple):
    members: np.ndarray  # by descending degree
    papers: np.ndarray  # by descending number of members involved
    top_paper_members: int
    single_paper: bool  # whether the detector does not fire without papers[0]


def write_detections(
    writer: StageWriter, timeline: Timeline, names: Names, statistics: SliceStatistics, detectors: list[Detector]
) -> None:
    """Write the `detections` and `bursts` tables."""
    is_burst = {detector.name: detector.fires(statistics) for detector in detectors}
    detections, bursts = [], []
    for slice_index, period in enumerate(timeline.calendar.labels.to_pylist()):
        rows = {
            detector.name: {
                "slice": slice_index,
                "period": period,
                "detector": detector.name,
                "statistic": detector.statistic,
                "value": float(getattr(statistics, detector.statistic)[slice_index]),
                "threshold": detector.limits[detector.statistic][slice_index],
            }
            for detector in detectors
        }
        detections += [row | {"burst": is_burst[name][slice_index]} for name, row in rows.items()]
        if fired := [detector for detector in detectors if is_burst[detector.name][slice_index]]:
            for detector, attribution in zip(fired, _attribute_bursts(timeline, slice_index, fired), strict=True):
                columns = {
                    "members": len(attribution.members),
                    "names": names.members.take(attribution.members).to_pylist(),
                    "paper_ids": names.paper_ids.take(attribution.papers).to_pylist(),
                    "top_paper_title": names.titles[attribution.papers[0]].as_py(),
                    "top_paper_members": attribution.top_paper_members,
                    "single_paper": attribution.single_paper,
                }
                bursts.append(rows[detector.name] | columns)
    writer.write(DETECTIONS, detections)
    writer.write(BURSTS, bursts)


def _attribute_bursts(timeline: Timeline, slice_index: int, fired: Sequence[Detector]) -> Iterator[Attribution]:
    """Yield an `Attribution` for each detector that fired in this slice."""
    time = min(slice_index, 1)  # The slice's index in a graph that also has the previous slice, if there is one.
    edges = timeline.read_edges(slice_index - time, slice_index + 1)
    graph, slice_edges = edges.build_graph(2), edges.filter_edges(edges.times == time)
    for detector in fired:
        counts_arrivals = detector.name == "added_nodes"
        mask = (~mask_returning(graph) if counts_arrivals else find_innermost_cores(graph)[1]) & (graph.time == time)
        members = graph.node[mask][np.argsort(-graph.links.degrees[mask], kind="stable")]
        papers, member_counts = _rank_papers(slice_edges, members, 1 if counts_arrivals else 2)
        without_top_paper = slice_statistics(edges.filter_edges(edges.papers != papers[0]).build_graph(2))
        limits = {name: limit[slice_index] for name, limit in detector.limits.items()}
        still_fires = detector._replace(limits=limits).fires(without_top_paper)[time]
        yield Attribution(members, papers, member_counts[0], not still_fires)


def _rank_papers(edges: TemporalEdges, members: np.ndarray, min_endpoints: int) -> tuple[np.ndarray, np.ndarray]:
    """Return papers by descending number of `members` involved, and those numbers.

    Only edges with at least `min_endpoints` endpoints in `members` count.
    """
    endpoints = np.stack([edges.tails, edges.heads])
    is_member = np.isin(endpoints, members, kind="table")
    is_member &= is_member.sum(axis=0) >= min_endpoints
    pair_papers, _ = unpack_pairs(sort_unique(pack_pairs(edges.papers, endpoints)[is_member]))
    papers, member_counts = np.unique(pair_papers, return_counts=True)
    order = np.argsort(-member_counts, kind="stable")
    return papers[order], member_counts[order]
