"""Synthetic inputs at the size of the network in Benatti et al.. Snapshots are kept in the workspace."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from benchmarks.harness import WORKSPACE
from citescope.graph.adjacency import Adjacency, undirected
from citescope.synth import write_snapshot
from citescope.synth.field import PAPER_SIZE, plant_field
from citescope.synth.keywords import PATTERN_RECOGNITION

_STUDY_SHARE = 1 / 3
_SCANNED_BYTES_PER_PAPER = {"mag": 1500, "openalex": 8000, "openalex-parquet": 8000}


class PlantedGraph(NamedTuple):
    nodes: int
    citing: np.ndarray
    cited: np.ndarray
    community: np.ndarray

    @property
    def adjacency(self) -> Adjacency:
        return undirected(self.nodes, self.citing, self.cited)


def generate_paper_size_graph(scale: float = 1) -> PlantedGraph:
    """The largest component of a planted field. As in a study, node numbers say nothing of topic or date."""
    field = plant_field(round(PAPER_SIZE * scale))
    arcs = coo_array((np.ones(len(field.citing), bool), (field.citing, field.cited)), shape=(field.papers,) * 2)
    _, component = connected_components(arcs, directed=False)
    kept = np.random.default_rng(1).permutation(np.flatnonzero(component == np.bincount(component).argmax()))
    node = np.full(field.papers, -1, np.int32)
    node[kept] = np.arange(len(kept))
    inside = node[field.citing] >= 0
    return PlantedGraph(len(kept), node[field.citing[inside]], node[field.cited[inside]], field.community[kept])


def get_study_snapshot(scale: float = 1) -> Path:
    """The study file of a MAG snapshot whose network has `scale` times the papers of the published one."""
    return _get_snapshot(f"study-{scale:g}", round(PAPER_SIZE * scale / _STUDY_SHARE), "mag", _STUDY_SHARE)


def get_scan_snapshot(layout: str, gigabytes: float, keywords: int = 35) -> Path:
    """The study file of uncompressed text in which 1% of the papers match.

    `gigabytes` is the least size of what a keyword scan reads: for MAG, the papers and their abstracts.
    35 keywords are the published ones; any other number are invented.
    """
    papers = round(gigabytes * 1e9 / _SCANNED_BYTES_PER_PAPER[layout])
    keyword_option = PATTERN_RECOGNITION if keywords == len(PATTERN_RECOGNITION) else keywords
    return _get_snapshot(f"scan-{layout}-{gigabytes:g}-{keywords}", papers, layout, 0.01, keywords=keyword_option)


def _get_snapshot(name: str, papers: int, layout: str, share: float, **options: Any) -> Path:
    study = WORKSPACE / name / "study.toml"
    if not study.exists():
        write_snapshot(study.parent, papers, layout, share=share, gzip=False, **options)
    return study
