"""Stores and loads the reference lists of the selected papers, and the links of a relation."""

import functools
import io

import numpy as np
import pyarrow as pa

from citescope.graph.linking import Links, restore_relation
from citescope.graph.reference_lists import ReferenceLists
from citescope.graph.relations import Relation
from citescope.schemas.relations import RELATION_LINKS, LinkFacts
from citescope.storage.files import Location
from citescope.storage.results import Results
from citescope.storage.stages import Stage

_LISTS_FILE = "reference-lists.npz"


def store_reference_lists(directory: Location, lists: ReferenceLists) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, *lists)
    (directory / _LISTS_FILE).write_bytes(pa.py_buffer(buffer.getbuffer()))


def load_reference_lists(stage: Stage) -> ReferenceLists:
    with (stage.directory / _LISTS_FILE).open() as stream, np.load(stream) as stored:
        return ReferenceLists(*stored.values())


def read_relation(results: Results) -> Relation | None:
    """Return the relation of published results, or None for direct citation, which the table `citations` holds."""
    if not results.has(RELATION_LINKS):
        return None
    return _decode_relation(results.table(RELATION_LINKS), results.read_facts("network", LinkFacts))


def _decode_relation(table: pa.Table, facts: LinkFacts) -> Relation:
    links = Links(*(table[name].to_numpy() for name in Links._fields))
    return restore_relation(facts.relation, facts.node_count, links, facts.neighbor_count)


def load_relation(stage: Stage) -> Relation:
    """Return the relation of a `links` stage. A process keeps the last one in memory."""
    [(path, checksum)] = stage.files.items()
    return _load_cached_relation(stage.directory / path, tuple(checksum), stage.read_facts(LinkFacts))


@functools.lru_cache(maxsize=1)
def _load_cached_relation(file: Location, _checksum: tuple[int, ...], facts: LinkFacts) -> Relation:
    return _decode_relation(file.read_table(list(RELATION_LINKS.columns)), facts)
