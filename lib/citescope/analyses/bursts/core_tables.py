"""Writes the three tables of dense cores."""

from typing import Any

import numpy as np
import pyarrow as pa

from citescope.analyses.bursts.cores import CoreDescription
from citescope.analyses.members import Names
from citescope.schemas.bursts import DENSE_CORE_COMPONENTS, DENSE_CORE_MEMBERS, DENSE_CORES
from citescope.storage.stages import StageWriter


def write_cores(writer: StageWriter, cores: list[CoreDescription], names: Names, periods: pa.Array) -> None:
    writer.write(DENSE_CORES, [_build_core_row(index, core) for index, core in enumerate(cores)])
    builders = (DENSE_CORE_MEMBERS, _build_member_columns), (DENSE_CORE_COMPONENTS, _build_component_columns)
    for table, build_columns in builders:
        parts = (table.build(build_columns(index, core, names, periods)) for index, core in enumerate(cores))
        writer.write(table, pa.concat_tables(parts))


def _build_core_row(index: int, core: CoreDescription) -> dict[str, Any]:
    return {
        "core": index,
        "kind": core.kind,
        "span": core.span,
        "delta": core.delta,
        "nodes": core.node_count,
        "components": core.component_count,
        **core.cohesion._asdict(),
    }


def _build_member_columns(index: int, core: CoreDescription, names: Names, periods: pa.Array) -> dict[str, Any]:
    return {
        "core": np.full(len(core.members), index),
        "component": core.component_labels,
        **names.build_columns(core.members),
        "density": core.segments.density,
        "first_period": periods.take(core.segments.first),
        "last_period": periods.take(core.segments.last),
    }


def _build_component_columns(index: int, core: CoreDescription, names: Names, periods: pa.Array) -> dict[str, Any]:
    sizes, top_paper, top_paper_members = core.components
    clique_reaches_delta = core.span is not None and (sizes - 1) / core.span >= core.delta
    offsets, densest_members = core.densest_members
    return {
        "core": np.full(len(sizes), index),
        "component": np.arange(len(sizes)),
        "nodes": sizes,
        "first_period": periods.take(core.first_slices),
        "last_period": periods.take(core.last_slices),
        "names": pa.ListArray.from_arrays(offsets.astype(np.int32), names.members.take(densest_members)),
        "top_paper_id": names.paper_ids.take(top_paper),
        "top_paper_title": names.titles.take(top_paper),
        "top_paper_members": top_paper_members,
        "single_paper": (top_paper_members == sizes) & clique_reaches_delta & names.are_authors,
    }
