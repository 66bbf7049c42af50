"""The ranked tables: key papers, cited works and leaders."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.stability.profiles.assignments import Assignment
from citescope.analyses.stability.profiles.ranking import Ranking, rank_entities
from citescope.common.arrays import find_run_starts, pack_pairs, sort_unique, unpack_pairs
from citescope.schemas.profiles import LEADERS, MEASURES

KEY_PAPER_COUNT, TOPIC_REFERENCE_COUNT, FIELD_REFERENCE_COUNT = 10, 15, 500
TOPIC_LEADER_COUNT, FIELD_LEADER_COUNT = 10, 50


class Entities(NamedTuple):
    """Distinct pairs of a paper and an entity, such as one of its authors."""

    nodes: np.ndarray
    ids: np.ndarray
    names: pa.Array  # by id


def encode_entities(column: pa.ChunkedArray) -> Entities:
    """Number the names in a column of strings, or of lists of strings, ignoring case and surrounding whitespace."""
    values = column.combine_chunks()
    nodes = np.arange(len(values))
    if pa.types.is_list(values.type) or pa.types.is_large_list(values.type):
        values, nodes = values.flatten(), pc.list_parent_indices(values).to_numpy()
    values = pc.utf8_trim_whitespace(values.cast(pa.string()).fill_null(""))
    is_named = pc.not_equal(values, "")
    encoded = values.filter(is_named).dictionary_encode()
    spellings, lower = encoded.indices.to_numpy(), pc.utf8_lower(encoded.dictionary)
    id_by_spelling = pc.rank(lower, tiebreaker="dense").to_numpy().astype(np.int32) - 1
    order = np.lexsort((-np.bincount(spellings), id_by_spelling))
    pairs = sort_unique(pack_pairs(nodes[is_named.to_numpy(zero_copy_only=False)], id_by_spelling[spellings]))
    return Entities(*unpack_pairs(pairs), encoded.dictionary.take(order[find_run_starts(id_by_spelling[order])]))


@dataclass(frozen=True)
class RankedTables:
    """Builds each ranked table for the `reference`, with rank ranges over the `variants`."""

    reference: Assignment
    variants: Sequence[Assignment]

    def build_key_papers(
        self, papers: pa.Table, references: pa.Table, describe_works: Callable[[np.ndarray], pa.Table]
    ) -> dict[str, Any]:
        """`papers` has `paper_id` and `times_cited`, by node. The other arguments are those of `build_references`."""
        nodes = np.arange(len(papers))
        ranking = self._rank(nodes, nodes, KEY_PAPER_COUNT, 0, by_citations=True)
        # A key paper is cited, so `references` has its work.
        citing = references.filter(pc.is_in(references["cited_node"], pa.array(ranking.entity, pa.int32())))
        works = citing["work"].take(pc.index_in(ranking.entity, citing["cited_node"].combine_chunks()))
        return {
            "reference": describe_works(works.to_numpy())["reference"],
            "topic": ranking.scope,
            "node": ranking.entity,
            **{name: papers[name].take(ranking.entity) for name in ("paper_id", "times_cited")},
            "citations": ranking.citations,
            **ranking.get_rank_columns(),
        }

    def build_references(
        self, references: pa.Table, describe_works: Callable[[np.ndarray], pa.Table]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return `cited_references` and `topic_references`, from `Network.references` and `Network.describe_works`."""
        is_selected = self.reference.topics <= self.reference.topic_count
        nodes, cited = references["node"].to_numpy(), references["cited_node"].fill_null(-1).to_numpy()
        is_counted = is_selected[nodes] & (cited != nodes)
        nodes, cited, works = nodes[is_counted], cited[is_counted], references["work"].to_numpy()[is_counted]
        # Ids follow the order of the works' keys, so that ties do not depend on the order of the rows.
        encoded = pa.array(works).dictionary_encode()
        keys = encoded.dictionary.to_numpy()
        order = np.argsort(keys)
        id_by_code = np.empty(len(keys), np.int32)
        id_by_code[order] = np.arange(len(keys))
        ids, keys = id_by_code[encoded.indices.to_numpy()], keys[order]
        is_inside = np.zeros(len(keys), bool)
        is_inside[ids[(cited >= 0) & is_selected[cited]]] = True

        field = self._rank(nodes, ids, 0, FIELD_REFERENCE_COUNT)
        is_outside = ~is_inside[ids]
        topics = self._rank(nodes[is_outside], ids[is_outside], TOPIC_REFERENCE_COUNT, 0)
        described = describe_works(keys[np.concatenate([field.entity, topics.entity])])

        def get_columns(ranking: Ranking, offset: int) -> dict[str, Any]:
            rows = described.slice(offset, len(ranking.entity))
            names = {name: rows[name] for name in ("reference", "doi", "paper_id")}
            return names | {"citations": ranking.papers} | ranking.get_rank_columns()

        return (
            get_columns(field, 0) | {"selected": is_inside[field.entity]},
            get_columns(topics, len(field.entity))
            | {"topic": topics.scope, "field_citations": np.bincount(ids)[topics.entity]},
        )

    def build_leaders(self, entities_by_kind: dict[str, Entities]) -> pa.Table:
        parts = []
        for kind, (nodes, ids, names) in entities_by_kind.items():
            for measure in MEASURES:
                ranking = self._rank(nodes, ids, TOPIC_LEADER_COUNT, FIELD_LEADER_COUNT, measure == "citations")
                columns = {
                    "topic": pa.array(ranking.scope, mask=ranking.scope == self.reference.topic_count),
                    "kind": pa.repeat(kind, len(ranking.entity)),
                    "measure": pa.repeat(measure, len(ranking.entity)),
                    "entity": ranking.entity,
                    "name": names.take(ranking.entity),
                    "papers": ranking.papers,
                    "citations": ranking.citations,
                }
                parts.append(LEADERS.build(columns | ranking.get_rank_columns()))
        return pa.concat_tables(parts)

    def _rank(
        self, nodes: np.ndarray, ids: np.ndarray, topic_limit: int, field_limit: int, by_citations: bool = False
    ) -> Ranking:
        limits = {"topic_limit": topic_limit, "field_limit": field_limit}
        return rank_entities(nodes, ids, self.reference, self.variants, by_citations=by_citations, **limits)
