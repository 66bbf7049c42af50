"""Builds the profile stage from the network and the stage that holds the map."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset as ds

from citescope.analyses.authorships import Authorships, build_authorships
from citescope.analyses.run import Run
from citescope.analyses.stability.labels import load_phrase_index
from citescope.analyses.stability.profiles.assignments import Assignment, assign_reference, assign_variant
from citescope.analyses.stability.profiles.flows import FlowTable
from citescope.analyses.stability.profiles.growth import compute_trends, count_topic_years, find_recent_start
from citescope.analyses.stability.profiles.phrase_trends import compute_phrase_trends
from citescope.analyses.stability.profiles.tables import Entities, RankedTables, encode_entities
from citescope.analyses.stability.topic_names import TopicName, assign_topic_names, read_topic_names
from citescope.common.progress import log_step
from citescope.network.stored import Network
from citescope.schemas import profiles as schemas
from citescope.schemas.base import Table
from citescope.schemas.stability import FATES, LEVELS, MEMBERSHIPS, RELIABILITY, VARIANTS
from citescope.sources.contract import IncompleteSource
from citescope.storage.stages import Stage, StageWriter

# Rank ranges use the alternative lists and the keywords that take the most papers, and a few reruns.
MAX_KEYWORD_VARIANTS, MAX_RERUNS = 20, 5
# Flows are traced for every keyword variant, and for the greedy orders and reruns if all fit within this many rows.
MAX_MEMBERSHIP_ROWS = 10_000_000


def build_profiles(run: Run, network: Network, map_stage: Stage) -> Stage:
    """Return the stage of profile tables. `map_stage` has `variants`, `memberships`, `fates` and `reliability`."""
    authorships, warnings = _load_authorships(run, network)
    topic_names, confidence = read_topic_names(run.study.profiles), run.study.stability.confidence
    inputs = [network.key, map_stage.key, authorships and authorships.key, warnings, topic_names, confidence]
    build = partial(_write_profiles, network, map_stage, authorships, warnings, topic_names, confidence)
    return run.stage("profiles", inputs, build)


def _load_authorships(run: Run, network: Network) -> tuple[Authorships | None, list[str]]:
    """Return the authors and warnings about them. Missing author tables do not affect the map, so they are no error."""
    if not run.study.profiles.authors:
        return None, []
    try:
        authorships = build_authorships(run, network, required=False)
    except IncompleteSource as error:
        return None, [f"Authors are not ranked: {error}"]
    return authorships, authorships.facts.cautions


def _write_profiles(
    network: Network,
    map_stage: Stage,
    authorships: Authorships | None,
    author_warnings: list[str],
    topic_names: Sequence[TopicName],
    confidence: float,
    writer: StageWriter,
) -> None:
    with log_step("Profiling the topics"):
        papers = network.read_papers(["paper_id", "doi", "year", "venue", "cited_by", "component"])
        details = network.read_details(["countries", "institutions", "times_cited"])
        members = map_stage.table(RELIABILITY, ["node", *LEVELS])
        groups = _index_by_node(members, len(papers))
        is_selected = papers["component"].is_valid().to_numpy()
        reference = assign_reference(groups["topic"], is_selected, papers["cited_by"].to_numpy())
        variants = _trace_variants(network, map_stage, groups, reference, writer)

        years = papers["year"].cast(pa.float64()).to_numpy()
        writer.write(schemas.TOPIC_YEARS, count_topic_years(reference, years))
        writer.write(schemas.TOPIC_TRENDS, compute_trends(reference, variants, years, confidence))
        phrase_trends = compute_phrase_trends(load_phrase_index(network), reference, variants, years, confidence)
        writer.write(schemas.PHRASE_TRENDS, phrase_trends)

        ranked = RankedTables(reference, variants)
        references = network.read_references(["node", "work", "cited_node"])
        papers = papers.append_column("times_cited", details["times_cited"])
        writer.write(schemas.KEY_PAPERS, ranked.build_key_papers(papers, references, network.describe_works))
        field_references, topic_references = ranked.build_references(references, network.describe_works)
        writer.write(schemas.CITED_REFERENCES, field_references)
        writer.write(schemas.TOPIC_REFERENCES, topic_references)
        entities = {}
        if authorships and authorships.author_count:
            entities["author"] = Entities(authorships.teams.owners, authorships.teams.values, authorships.read_names())
        columns = {"venue": papers["venue"], "country": details["countries"], "institution": details["institutions"]}
        entities |= {kind: encode_entities(column) for kind, column in columns.items()}
        writer.write(schemas.LEADERS, ranked.build_leaders(entities))

        anchors = papers.select(["paper_id", "doi"]).take(members["node"])
        names, warnings = assign_topic_names(topic_names, anchors, members["topic"].to_numpy())
        facts = schemas.ProfileFacts(
            recent_from=find_recent_start(reference, years),
            ranking_variants=len(variants),
            named_topics=sorted(names),
            profile_warnings=warnings + author_warnings,
        )
        writer.write_facts(facts)


def _trace_variants(
    network: Network, map_stage: Stage, groups: dict[str, np.ndarray], reference: Assignment, writer: StageWriter
) -> list[Assignment]:
    """Read each variant's memberships once: write `group_flows`, and return the assignments for the rank ranges."""
    traced_names, ranked_names = _choose_variants(map_stage.table(VARIANTS).to_pylist())
    is_changed = pc.field("fate").isin(["split", "merged"]) & pc.field("variant").isin(traced_names)
    fates = _open_dataset(map_stage, FATES).to_table(["variant", "level", "group", "fate"], is_changed)
    memberships, (citing, cited) = _open_dataset(map_stage, MEMBERSHIPS), network.read_citations()
    on_map, assignments = groups["topic"] >= 0, []
    flows = FlowTable({level: labels[on_map] for level, labels in groups.items()})
    for name in traced_names:
        targets = _index_by_node(memberships.to_table(["node", *LEVELS], pc.field("variant") == name), len(on_map))
        if name in ranked_names:
            assignments.append(assign_variant(reference, targets["community"], citing, cited))
        own_fates = fates.filter(pc.equal(fates["variant"], name))
        for level in LEVELS:
            flows.add_variant(
                name, level, targets[level][on_map], own_fates.filter(pc.equal(own_fates["level"], level))
            )
    writer.write(schemas.GROUP_FLOWS, flows.build(load_phrase_index(network)))
    return assignments


def _choose_variants(variants: list[dict[str, Any]]) -> tuple[list[str], set[str]]:
    """Return the names of the variants whose flows are traced, and of those among them behind the rank ranges."""
    paper_count = next(row["nodes"] for row in variants if row["experiment"] == "reference")
    mapped = [row for row in variants if row["experiment"] not in ("reference", "baseline", "random_removal")]
    keyword_variants = [row for row in mapped if row["experiment"] in ("alternative", "leave_one_out")]
    # A variant with exactly the reference's papers tests nothing.
    tests = [row for row in keyword_variants if row["scorable"] and not row["shared"] == row["nodes"] == paper_count]
    tests.sort(key=lambda row: (row["experiment"] != "alternative", row["shared"]))
    reruns = [row for row in mapped if row["experiment"] == "rerun"][:MAX_RERUNS]
    traced = mapped if len(mapped) * paper_count <= MAX_MEMBERSHIP_ROWS else keyword_variants + reruns
    return [row["variant"] for row in traced], {row["variant"] for row in tests[:MAX_KEYWORD_VARIANTS] + reruns}


def _index_by_node(members: pa.Table, node_count: int) -> dict[str, np.ndarray]:
    """Return, for each level, the group of every node; -1 for a node that `members` lacks."""
    groups = {level: np.full(node_count, -1, np.int32) for level in LEVELS}
    for level, labels in groups.items():
        labels[members["node"].to_numpy()] = members[level].to_numpy()
    return groups


def _open_dataset(stage: Stage, table: Table) -> ds.Dataset:
    parts = [(stage.directory / path).resolve() for path in stage.files if path.startswith(f"tables/{table.name}/")]
    return ds.dataset([path for _, path in parts], filesystem=parts[0][0], format="parquet")
