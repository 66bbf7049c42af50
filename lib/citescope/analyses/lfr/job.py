"""`citescope lfr`: runs the grid of sizes, replicates and values of rho, and summarises it."""

from dataclasses import asdict
from functools import partial

import pyarrow as pa

from citescope.analyses.lfr.calibration import Calibration, calibrate_rho
from citescope.analyses.lfr.replicate import Replicate, run_ablation
from citescope.analyses.run import Run, Spark, open_run
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, format_list
from citescope.config.lfr import PAPER_RHO, LfrSettings, describe_rho
from citescope.config.study import Study
from citescope.graph.lfr import LfrParameters, draw_node_attributes
from citescope.schemas.lfr import CURVES, LFR_GRAPHS, MEAN_CURVES, MEASURES, STUDY_CURVES, LfrFacts
from citescope.storage.keys import compute_cache_key
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

MAX_EDGES = 20_000_000
MAX_ROWS = 5_000_000
_SECONDS_PER_EDGE = 2e-7  # per trial; used only to balance the tasks


def run_lfr(spark: Spark, study: Study) -> Results:
    settings, calibration = study.lfr, None
    if study_output := study.output if settings.match_study is True else settings.match_study:
        calibration = calibrate_rho(study_output, settings.communities)
    rho_values = {*(settings.rho or [0.0, 1.0])}
    if calibration or not settings.rho:
        rho_values.add(calibration.rho if calibration else PAPER_RHO)
    if len(settings.sizes) * settings.replicates * len(rho_values) * 2 * settings.communities > MAX_ROWS:
        raise InputError(
            f"This grid has over {MAX_ROWS:,} networks. Lower `lfr.replicates`, or list fewer sizes or rho."
        )
    tasks = {
        compute_cache_key(run_ablation, asdict(replicate.parameters), replicate[1:], rho): (replicate, rho)
        for replicate in plan_replicates(study)
        for rho in sorted(rho_values)
    }
    with open_run(spark, study) as run:
        stage = run.stage("lfr", [list(tasks), calibration], partial(_build_stage, run, tasks, calibration))
        # The figures include the stability study's curves, so they are withdrawn when that study is replaced.
        return run.publish(
            "lfr", [stage], _build_summary(stage), ("stability",) if study_output == study.output else ()
        )


def plan_replicates(study: Study) -> list[Replicate]:
    """List the graphs of the grid, by ascending size."""
    search = study.communities
    return [
        Replicate(parameters, number, search.optimizer, search.count_trials(), search.seed)
        for parameters in (_build_parameters(study.lfr, size) for size in sorted(study.lfr.sizes))
        for number in range(1, study.lfr.replicates + 1)
    ]


def _build_parameters(settings: LfrSettings, size: int) -> LfrParameters:
    def get_size_bound(bounds: list[int] | None, default_factor: float) -> int:
        return (
            bounds[settings.sizes.index(size) % len(bounds)]
            if bounds
            else int(default_factor * size / settings.communities)
        )

    if size * settings.mean_degree / 2 > MAX_EDGES:
        raise InputError(f"An LFR graph may have {MAX_EDGES:,} edges at most. Lower `lfr.sizes` or `lfr.mean_degree`.")
    max_community = get_size_bound(settings.max_community, 1.75)
    max_degree = settings.max_degree or min(50, max_community * 3 // 4)
    if not settings.max_degree and not settings.max_community and max_degree < min(50, settings.mean_degree):
        raise InputError(
            f"{size:,} nodes are too few for {settings.communities} communities with a mean degree of "
            f"{settings.mean_degree:g}. Raise `lfr.sizes`, or lower `lfr.communities` or `lfr.mean_degree`."
        )
    return LfrParameters(
        size=size,
        communities=settings.communities,
        mixing=settings.mixing,
        mean_degree=settings.mean_degree,
        max_degree=max_degree,
        degree_exponent=settings.degree_exponent,
        min_community=get_size_bound(settings.min_community, 0.5),
        max_community=max_community,
        community_exponent=settings.community_exponent,
    )


def _build_stage(
    run: Run, tasks: dict[str, tuple[Replicate, float]], calibration: Calibration | None, writer: StageWriter
) -> None:
    first_replicates = [
        replicate for replicate in dict.fromkeys(task[0] for task in tasks.values()) if replicate.number == 1
    ]
    for replicate in first_replicates:
        draw_node_attributes(replicate.parameters, replicate.seed)  # Validates them before Spark starts.
    task_cache = run.task_cache("lfr")
    computed_count = task_cache.compute_missing(
        run.cluster, run_ablation, tasks, label="Dropping keywords from LFR graphs", cost=_estimate_seconds
    )
    rows = pa.concat_tables(map(task_cache.read, tasks)).sort_by(
        [(name, "ascending") for name in list(CURVES.columns)[:5]]
    )
    task_cache.evict_unused(list(tasks))
    graphs = rows.select(list(LFR_GRAPHS.columns)).to_pandas().drop_duplicates(["size", "replicate"])
    writer.write(CURVES, rows.select(list(CURVES.columns)))
    writer.write(LFR_GRAPHS, dict(graphs))
    writer.write(MEAN_CURVES, _compute_mean_curves(rows))
    if calibration:
        writer.write(STUDY_CURVES, calibration.curves)
    facts = LfrFacts(
        parameters=[replicate.parameters for replicate in first_replicates],
        replicates=run.study.lfr.replicates,
        assignments=len(tasks),
        assignments_computed=computed_count,
        shown_step=run.study.lfr.communities * 3 // 4,
        study_purity=calibration.purity if calibration else None,
        study_rho=calibration.rho if calibration else None,
    )
    writer.write_facts(facts)


def _estimate_seconds(task: tuple[Replicate, float]) -> float:
    parameters, _, optimizer, trials, _ = task[0]
    edges = parameters.communities * parameters.size * parameters.mean_degree / 2
    return edges * trials * _SECONDS_PER_EDGE * (15 if optimizer == "infomap" else 1)


def _compute_mean_curves(rows: pa.Table) -> pa.Table:
    keys = ["size", "rho", "experiment", "step"]
    values = (
        rows.select([*keys, *MEASURES]).to_pandas().melt(keys, var_name="measure").groupby([*keys, "measure"])["value"]
    )
    summary = values.agg(replicates="count", mean="mean", sd="std")
    return pa.Table.from_pandas(summary.assign(low=values.quantile(0.1), high=values.quantile(0.9)).reset_index())


def _build_summary(stage: Stage) -> list[str]:
    facts = stage.read_facts(LfrFacts)
    curves = stage.table(CURVES, ["rho", "experiment", "step", "nmi"]).to_pandas()
    means = curves[curves.step == facts.shown_step].groupby(["rho", "experiment"]).nmi.mean().unstack()
    sizes = format_list([f"{parameters.size:,}" for parameters in facts.parameters])
    graphs = format_count(facts.replicates * len(facts.parameters), "graph")
    lines = [
        f"Mean NMI over {graphs} of {sizes} nodes, after dropping {facts.shown_step} of "
        f"{facts.parameters[0].communities} keywords:",
        *(
            f"With keywords {describe_rho(rho)}, {_format_score(best)} in the best order "
            f"and {_format_score(worst)} in the worst."
            for rho, best, worst in means[["best_case", "worst_case"]].itertuples()
        ),
    ]
    if facts.study_rho is not None:
        lines.append(f"The study's keyword purity is {facts.study_purity:.3f}, which gives rho {facts.study_rho:g}.")
    return lines


def _format_score(value: float) -> str:
    return f"{value:.3f}" if value >= 0 else "undefined"
