"""`citescope bursts`: slices the network by time, detects bursts and finds dense cores."""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from operator import call
from typing import Any

import numpy as np
import pyarrow as pa

from citescope.analyses.bursts.core_tables import write_cores
from citescope.analyses.bursts.cores import CoreDescription, find_chosen_and_baseline, find_pareto_cores
from citescope.analyses.bursts.detections import write_detections
from citescope.analyses.bursts.periods import assign_slices
from citescope.analyses.bursts.timeline import Timeline
from citescope.analyses.members import Members, open_members
from citescope.analyses.run import Run, Spark, open_run
from citescope.common.formatting import format_count, format_list
from citescope.config.bursts import BurstSettings
from citescope.config.study import Study
from citescope.graph.bursts import DETECTORS, MIN_HISTORY, POST_THRESHOLDS, burst_detectors
from citescope.graph.slices import SliceStatistics, slice_statistics
from citescope.schemas.bursts import BURSTS, DENSE_CORES, DETECTIONS, SLICES, BurstFacts
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

# At most three tasks hold all the pairs at once, with a measured peak of about 350 bytes per pair between them.
MAX_PAIRS = 30_000_000
# A very large team is itself a burst, so the default team size cap is raised as far as this many more pairs allow.
EXTRA_PAIR_BUDGET = 5_000_000
MAX_PERIODS_IN_SUMMARY = 6
_SECONDS_PER_PAPER = 3e-6


def run_bursts(spark: Spark, study: Study) -> Results:
    with open_run(spark, study) as run:
        members = open_members(run, study.bursts.network, MAX_PAIRS, study.bursts.max_team_size, EXTRA_PAIR_BUDGET)
        stage = run.stage("bursts", [members.key, study.bursts], partial(_build_stage, run, members))
        facts = stage.read_facts(BurstFacts)
        return run.publish("bursts", [stage], [_summarize_bursts(stage, facts), _summarize_core(stage, facts)])


def _build_stage(run: Run, members: Members, writer: StageWriter) -> None:
    settings = run.study.bursts
    selected = np.flatnonzero(members.network.arrays.in_reference)
    papers = members.network.read_papers(["year", "date"])
    calendar, selected_times, notes = assign_slices(papers.take(selected), settings.period)
    timeline = Timeline(members, calendar, writer.scratch / "times.parquet")
    times = np.full(len(papers), -1, np.int32)
    times[selected] = selected_times
    timeline.times_file.write_table(pa.table({"slice": times}))
    statistics, cores = _run_tasks(run, timeline, np.sort(selected_times[selected_times >= 0]))

    columns = {
        "slice": np.arange(calendar.slice_count),
        "period": calendar.labels,
        "start": calendar.starts,
        "papers": np.bincount(selected_times + 1, minlength=calendar.slice_count + 1)[1:],
    }
    writer.write(SLICES, columns | statistics._asdict())
    fixed, names = _get_fixed_thresholds(settings), members.read_names()
    detectors = burst_detectors(
        statistics, fixed, window=settings.window, sensitivity=settings.sensitivity, per_year=calendar.per_year
    )
    write_detections(writer, timeline, names, statistics, detectors)
    write_cores(writer, cores, names, calendar.labels)
    if calendar.slice_count <= MIN_HISTORY and len(fixed) < len(DETECTORS):
        notes.append(
            f"Adaptive thresholds need more than {MIN_HISTORY} slices. "
            'Set `bursts.thresholds` to "fixed", or choose a shorter `bursts.period` if the source has dates.'
        )
    writer.write_facts(
        BurstFacts(
            network=settings.network,
            period=calendar.period,
            fixed_thresholds=fixed,
            papers_without_slice=int(np.count_nonzero(selected_times < 0)),
            notes=[*notes, *members.notes],
        )
    )


def _run_tasks(run: Run, timeline: Timeline, sorted_times: np.ndarray) -> tuple[SliceStatistics, list[CoreDescription]]:
    """Run one Spark job: blocks of slices with about equal paper counts, the dense cores and the Pareto front."""
    settings, slots, paper_count = run.study.bursts, run.cluster.slots, len(sorted_times)
    quantiles = sorted_times[paper_count * np.arange(1, slots) // slots].tolist()
    bounds = sorted({0, *quantiles, timeline.calendar.slice_count})
    slice_tasks = [partial(_compute_block_statistics, timeline, start, stop) for start, stop in pairwise(bounds)]
    core_tasks: list[Callable[[], Any]] = [partial(find_chosen_and_baseline, timeline, settings.span, settings.delta)]
    if settings.pareto:
        core_tasks.append(partial(find_pareto_cores, timeline))
    seconds, block_count = paper_count * _SECONDS_PER_PAPER, len(slice_tasks)
    costs = [seconds / block_count] * block_count + [2 * seconds] * len(core_tasks)
    tasks: list[Any] = [*slice_tasks, *core_tasks]
    outputs: list[Any] = run.cluster.map(call, tasks, label="Measuring slices and dense cores", costs=costs)
    statistics = SliceStatistics(*map(np.concatenate, zip(*outputs[:block_count], strict=True)))
    return statistics, [core for cores in outputs[block_count:] for core in cores]


def _compute_block_statistics(timeline: Timeline, start: int, stop: int) -> SliceStatistics:
    """Compute the statistics of the slices in [`start`, `stop`). Slice `start` - 1 is read too, for the changes."""
    first = max(0, start - 1)
    graph = timeline.read_edges(first, stop).build_graph(stop - first)
    return SliceStatistics(*(series[start - first :] for series in slice_statistics(graph)))


def _get_fixed_thresholds(settings: BurstSettings) -> dict[str, float]:
    overrides = settings.model_dump(include=set(DETECTORS), exclude_none=True)
    return (POST_THRESHOLDS if settings.thresholds == "fixed" else {}) | overrides


def _summarize_core(stage: Stage, facts: BurstFacts) -> str:
    core = stage.table(DENSE_CORES).slice(0, 1).to_pylist()[0]
    noun = "author" if facts.network == "coauthorship" else "paper"
    criterion = f"{core['delta']:g} or more links to each other a {facts.period}"
    criterion += f" over {format_count(core['span'], facts.period)} or longer"
    if not core["nodes"]:
        return f"No {noun}s average {criterion}; lower `bursts.delta` or `bursts.span` to find a dense core."
    size = f"{format_count(core['nodes'], noun)} in {format_count(core['components'], 'group')}"
    return f"The dense core: {size} average {criterion}."


def _summarize_bursts(stage: Stage, facts: BurstFacts) -> str:
    """Slices without a threshold cannot burst, so they are not counted among the tested slices."""
    network, period = f"{facts.network} network", facts.period
    tested = stage.table(DETECTIONS, ["period", "value", "threshold"]).drop_null()["period"].unique().to_pylist()
    if not tested:
        return f"The {network} has too few {period}s with edges to look for bursts."
    bursts = stage.table(BURSTS, ["period", "single_paper"]).to_pylist()
    burst_periods = list(dict.fromkeys(row["period"] for row in bursts))
    single_paper_periods = set(burst_periods) - {row["period"] for row in bursts if not row["single_paper"]}
    scope = f"of the {format_count(len(tested), period)} that can be judged ({tested[0]} to {tested[-1]})"
    if not burst_periods:
        return f"The {network} bursts in none {scope}."
    period_list = f": {format_list(burst_periods)}" if len(burst_periods) <= MAX_PERIODS_IN_SUMMARY else ""
    explained = "it" if len(burst_periods) == 1 else f"{len(single_paper_periods):,} of them"
    cause = f" A single paper explains {explained}." if single_paper_periods else ""
    return f"The {network} bursts in {len(burst_periods):,} {scope}{period_list}.{cause}"
