"""`citescope roles`: scores each node of the largest component as a core and as a bridge."""

from collections.abc import Mapping
from functools import partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.members import open_members
from citescope.analyses.roles.scoring import Scorer
from citescope.analyses.roles.variants import compare_variant_roles
from citescope.analyses.run import Run, Spark, open_run
from citescope.analyses.searches import get_reference_partition
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, format_list, truncate_title
from citescope.common.progress import log, log_step
from citescope.config.field import find_changed_settings
from citescope.config.study import Study
from citescope.schemas.roles import ROLES, TOP_ROLES, RoleFacts
from citescope.schemas.stability import RELIABILITY
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

MAX_PAIRS = 50_000_000  # of coauthors; the driver and the search together need up to 200 bytes per pair
_RANKED_ROLES = ("core", "bridge")


def run_roles(spark: Spark, study: Study) -> Results:
    if study.roles.method == "community" and study.roles.communities:
        raise InputError('`roles.communities` is for the "spectral" method. Remove it, or change `roles.method`.')
    with open_run(spark, study) as run:
        scorer = Scorer(open_members(run, study.roles.network, MAX_PAIRS), study.roles)
        stability = _open_stability(run) if study.roles.network == "citation" else None
        stability_key = stability and stability.manifest["analyses"]["stability"]["stages"]["stability"]
        inputs = [scorer.members.key, study.communities, study.stability, study.roles, stability_key]
        stage = run.stage("roles", inputs, partial(_build_stage, run, scorer, stability))
        requires = ("network", "stability") if stability else ("network",)
        return run.publish("roles", [stage], _build_summary(stage), requires)


def _open_stability(run: Run) -> Results | None:
    """Open the published stability study, if it has the communities that this run uses."""
    if (stability := run.open_published("stability")) is None:
        return None
    published = stability.manifest["analyses"]["stability"]["study"]
    if find_changed_settings(published, run.study.model_dump(mode="json"), ["communities"]):
        log.warning("The stability study used other [communities] settings, so its variants are not scored.")
        return None
    return stability


def _build_stage(run: Run, scorer: Scorer, stability: Results | None, writer: StageWriter) -> None:
    settings, names = scorer.settings, scorer.members.read_names()
    if settings.network == "citation":
        mask = scorer.members.network.in_network
    else:
        mask = scorer.relation.mask_largest_component(np.ones(len(names.members), dtype=bool))
    members = np.flatnonzero(mask)
    if len(members) < 3:
        raise InputError(f"The {settings.network} network's largest component has under 3 nodes. Select more papers.")
    graph = scorer.relation.build_graph(mask)
    with log_step("Scoring cores and bridges"):
        # The spectral method runs before the search, because it may reject the network.
        # Another relation's graph may be disconnected or include cited works, so there it is never the default.
        allow_auto = settings.network == "coauthorship" or run.study.network.relation == "direct"
        spectral = scorer.score_by_spectrum(graph, allow_auto)
        labels = _find_communities(run, scorer, mask, stability)
        if spectral:
            scores = spectral.columns
        else:
            core, bridge, roles = scorer.score_by_community(graph, labels, np.arange(len(members)))
            scores = {"core_score": core, "bridge_score": bridge, "role": roles}
    null_columns = dict.fromkeys(["w_score", "delta_h"], pa.nulls(len(members)))
    degrees = graph.adjacency.degrees[: len(members)]
    table = ROLES.build(names.build_columns(members) | {"community": labels, "degree": degrees} | null_columns | scores)
    writer.write(ROLES, table)

    rankings = [_rank_rows(scores, degrees, role)[: settings.top] for role in _RANKED_ROLES]
    top_rows = np.concatenate(rankings)
    top_table = table.take(top_rows).drop_columns(list(null_columns))
    columns = dict(zip(top_table.column_names, top_table.columns, strict=True))
    columns["rank"] = np.concatenate([np.arange(1, len(ranking) + 1) for ranking in rankings])
    if stability:
        papers, top_roles = members[top_rows], scores["role"][top_rows]
        columns |= compare_variant_roles(run.cluster, scorer, stability, spectral is not None, papers, top_roles)
    writer.write(TOP_ROLES, dict.fromkeys(TOP_ROLES.columns, pa.nulls(len(top_rows))) | columns)
    writer.write_facts(
        RoleFacts(
            network=settings.network,
            nodes=len(members),
            weighted=graph.weights is not None,
            notes=[*scorer.members.notes, *(spectral.notes if spectral else [])],
            method="spectral" if spectral else "community",
            spectral_communities=spectral.community_count if spectral else None,
            cores=int(np.sum(scores["role"] == "core")),
            bridges=int(np.sum(scores["role"] == "bridge")),
            communities=labels.max() + 1,
            follows_variants=stability is not None,
        )
    )


def _find_communities(run: Run, scorer: Scorer, mask: np.ndarray, stability: Results | None) -> np.ndarray:
    """Return the community of each member in `mask`."""
    if stability:
        return stability.table(RELIABILITY, ["community"])["community"].to_numpy()
    if scorer.settings.network == "citation":
        return get_reference_partition(run, scorer.members.network).labels

    def build_stage(writer: StageWriter) -> None:
        search = partial(scorer.search_communities, run.study.communities)
        [labels] = run.cluster.map(search, [mask], label="Finding the communities of coauthors")
        (writer.directory / "labels.parquet").write_table(pa.table({"community": labels}))

    inputs = [scorer.members.key, run.study.communities, scorer.settings.weighted]
    stage = run.stage("coauthor-communities", inputs, build_stage)
    return (stage.directory / "labels.parquet").read_table()["community"].to_numpy()


def _rank_rows(scores: Mapping[str, np.ndarray], degrees: np.ndarray, role: str) -> np.ndarray:
    """Return the rows with `role` by descending score for it, then by descending degree, then in row order."""
    rows = np.flatnonzero(scores["role"] == role)
    return rows[np.lexsort((-degrees[rows], -scores[f"{role}_score"][rows].round(9)))]


def _build_summary(stage: Stage) -> list[str]:
    facts, top_roles = stage.read_facts(RoleFacts), stage.table(TOP_ROLES)
    noun = "paper" if facts.network == "citation" else "author"
    lines = [
        f"Among {format_count(facts.nodes, noun)}, the {facts.method} method finds {format_count(facts.cores, 'core')} "
        f"(central to a community) and {format_count(facts.bridges, 'bridge')} (joining several)."
    ]
    for role in _RANKED_ROLES:
        rows = top_roles.filter(pc.field("role") == role)
        if not len(rows):
            continue
        names = [f"“{truncate_title(name, 70)}”" if noun == "paper" else name for name in rows["name"][:3].to_pylist()]
        lines.append(f"Top {role}s: {format_list(names) if noun == 'paper' else '; '.join(names)}.")
        kept, rerun_kept = (pc.mean(rows[column]).as_py() for column in ("role_kept", "rerun_role_kept"))
        if kept is not None and rerun_kept is not None:
            subject, pronoun = (
                (f"On average, the top {len(rows):,} keep", "them") if len(rows) > 1 else ("It keeps", "it")
            )
            lines[-1] += (
                f" {subject} that role in {kept:.0%} of the variants that contain {pronoun}, "
                f"and in {rerun_kept:.0%} of reruns."
            )
    return lines
