"""`citescope refresh`: runs the stability study on each new release, and compares each snapshot with the previous one.

The analyses are imported inside functions, so that a call with nothing to do stays fast.
"""

from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager

from citescope.analyses.refresh.completeness import may_be_copying, require_complete
from citescope.analyses.refresh.outcome import RefreshOutcome
from citescope.analyses.refresh.releases import InputSize, Release, list_release_sources, open_release
from citescope.analyses.refresh.snapshots import (
    HISTORY_INPUTS,
    SNAPSHOTS_DIRECTORY,
    Snapshots,
    diff_settings,
    find_damaged_files,
    get_stage_keys,
    open_analysis,
    open_snapshots,
)
from citescope.analyses.run import Run, Spark, configure_storage, open_run
from citescope.common.errors import InputError
from citescope.common.progress import log, log_step
from citescope.config.study import Study
from citescope.schemas.network import CITATIONS, PAPERS
from citescope.schemas.refresh import RefreshFacts
from citescope.sources import IncompleteSource, require_unchanged
from citescope.spark.cluster import Cluster
from citescope.storage.files import Location
from citescope.storage.output import WRITTEN_PATHS_FILE, Output
from citescope.storage.results import MANIFEST, Results
from citescope.storage.stages import StageWriter


def run_refresh(spark: Spark, study: Study) -> RefreshOutcome:
    """Process every release that is complete and new. If there is none, write nothing.

    Spark is then started only to inspect a catalog table.
    """
    if study.required_source().allow_partial and not study.refresh.marker:
        raise InputError(
            "With `source.allow_partial`, a half-copied snapshot would count as complete. "
            "Turn it off, or have your copy job write a file last and name it in `refresh.marker`."
        )
    configure_storage(spark, study)
    output = Location(study.output)
    snapshots, outcome = open_snapshots(output), RefreshOutcome(open_analysis(output, "refresh"))
    damaged = [name for name, results in snapshots.items() if find_damaged_files(results)]
    pending = _find_pending_releases(study, Cluster(spark), snapshots, damaged, outcome)
    if pending or (snapshots and not _is_history_current(outcome.results, snapshots)):
        with open_run(spark, study) as run:
            outcome = _process_pending_releases(run)
        snapshots = open_snapshots(output)
    if snapshots and (changed := diff_settings(snapshots[max(snapshots)], study.model_dump(mode="json"))):
        outcome.waiting.append(f"the change to {', '.join(changed)}. The results shown are still those from before it.")
    # A failed release does not block the others, but the exit status must report it.
    if outcome.failed:
        raise InputError(str(outcome))
    return outcome


def _is_history_current(history: Results | None, snapshots: Snapshots) -> bool:
    if history is None or history.read_facts("refresh", RefreshFacts).snapshots != get_stage_keys(snapshots):
        return False
    return not find_damaged_files(history)


def _process_pending_releases(run: Run) -> RefreshOutcome:
    """List the releases again, now that the output's lease is held, and verify the snapshots by checksum."""
    from citescope.analyses.stability.job import require_keywords

    require_keywords(run.study)
    outcome, unexpected_errors = RefreshOutcome(), []
    for directory in (run.output.directory / SNAPSHOTS_DIRECTORY).list_directories():
        Output(directory).finish_publishing()
    snapshots = open_snapshots(run.output.directory)
    damaged_files = {
        name: find_damaged_files(results, ("",) if name == max(snapshots) else HISTORY_INPUTS)
        for name, results in snapshots.items()
    }
    damaged = [name for name, paths in damaged_files.items() if paths]
    for release in _find_pending_releases(run.study, run.cluster, snapshots, damaged, outcome):
        try:
            is_comparable = snapshots and not damaged_files[max(snapshots)]
            name = max(snapshots) if is_comparable and _is_copy_of_latest(run, release, snapshots) else release.name
            snapshots[name], damaged_files[name] = _process_release(run, release, name), []
            outcome.processed.append(name)
        except IncompleteSource as error:
            outcome.defer_release(Location(release.source.path), str(error), run.study.refresh)
        except InputError as error:
            outcome.failed.append(f"Snapshot {release.name}: {error}")
        except Exception as error:
            log.warning(f"Snapshot {release.name} failed. Its error is raised after the other snapshots are processed.")
            unexpected_errors.append(error)
    try:
        if snapshots:
            outcome.results = _publish_history(run, dict(sorted(snapshots.items())), damaged_files)
    except InputError as error:
        outcome.failed.append(f"The history was not updated. {error}")
    if unexpected_errors:
        raise unexpected_errors[0]
    return outcome


def _find_pending_releases(
    study: Study, cluster: Cluster, snapshots: Snapshots, damaged: Collection[str], outcome: RefreshOutcome
) -> list[Release]:
    """Return the releases to process. Those that are incomplete or unreadable are recorded in `outcome`."""
    pending, previous = [], None
    study_json, since = study.model_dump(mode="json"), str(study.refresh.since or "")
    sources, misnamed = list_release_sources(study.required_source(), cluster)
    for directory in misnamed:
        reason = f"The name of {directory} does not end with its date. Rename or move it."
        outcome.defer_release(directory, reason, study.refresh)
    for name, source in sources.items():
        if name and name < since:
            continue
        stored = snapshots.get(name or "")
        is_current = stored and name not in damaged and not diff_settings(stored, study_json)
        if is_current and source.version is not None and name != next(reversed(sources)):
            continue  # An earlier Delta version is immutable, and later citations must not replace its results.
        try:
            release = open_release(name, source, snapshots, cluster)
            if release.name < since:
                continue
            snapshot = snapshots.get(release.name)
            if not (snapshot and release.is_input_of(snapshot)):
                require_complete(release, previous, snapshots, study.refresh)
                pending.append(release)
            elif release.name in damaged or diff_settings(snapshot, study_json):
                pending.append(release)
            previous = release
        except InputError as error:
            if isinstance(error, IncompleteSource) or may_be_copying(source, study.refresh):
                outcome.defer_release(Location(source.path), str(error), study.refresh)
            else:
                outcome.failed.append(f"Snapshot {name}: {error}" if name else str(error))
    return pending


def _is_copy_of_latest(run: Run, release: Release, snapshots: Snapshots) -> bool:
    """Return whether a release that is named by its files' time has the same data as the latest snapshot."""
    from citescope.analyses.network.job import build_network

    name = max(snapshots)
    latest = snapshots[name]
    if release.named_by != "time" or name == release.name or release.size != InputSize.from_results(latest):
        return False
    with _open_snapshot_run(run, release, name) as snapshot_run:
        network = build_network(snapshot_run)
    if not network.selection.table(CITATIONS).equals(latest.table(CITATIONS)):
        return False
    papers = latest.table(PAPERS)  # An earlier version of citescope stored fewer columns.
    return network.components.table(PAPERS, papers.column_names).equals(papers)


def _process_release(run: Run, release: Release, name: str) -> Results:
    from citescope.analyses.stability.job import publish_stability

    log.info(f"Snapshot {name}")
    directory = run.output.directory / SNAPSHOTS_DIRECTORY / name
    try:
        with _open_snapshot_run(run, release, name) as snapshot_run:
            return publish_stability(snapshot_run)
    except InputError:
        if [file.location for file in directory.list_files()] == [directory / WRITTEN_PATHS_FILE]:
            directory.delete()
        raise


def _open_snapshot_run(run: Run, release: Release, name: str) -> AbstractContextManager[Run]:
    # A mirror can be replaced while earlier releases are processed. Its results must not be stored under `name`.
    require_unchanged(release.reader, run.cluster)
    output = run.output.directory / SNAPSHOTS_DIRECTORY / name
    return run.nested(run.study.model_copy(update={"source": release.source, "output": output.uri}))


def _publish_history(run: Run, snapshots: Snapshots, damaged_files: Mapping[str, list[str]]) -> Results:
    from citescope.analyses.refresh.history import build_summary, read_lineage_ids, write_history

    history, stage_keys = open_analysis(run.output.directory, "refresh"), get_stage_keys(snapshots)
    published_keys = history.read_facts("refresh", RefreshFacts).snapshots if history else {}
    first, latest = min(snapshots), max(snapshots)
    # Omitting a damaged snapshot would delete its row from the history, which may be the only remaining record of it.
    for name in sorted({*snapshots, *published_keys}):
        directory = run.output.directory / SNAPSHOTS_DIRECTORY / name
        tables = [path for path in damaged_files.get(name, ()) if path.endswith(".parquet")]
        required = [path for path in tables if name == latest or path.startswith(HISTORY_INPUTS)]
        if required or (name not in snapshots and directory.is_directory()):
            raise InputError(
                f"{directory / (required or [MANIFEST])[0]} is missing or damaged, and cannot be rebuilt from the "
                f"source. Restore it, or delete {directory} to continue without that snapshot."
            )
    # Lineage ids are preserved when the user deletes the oldest snapshots.
    first_ids = read_lineage_ids(history, first) if history and published_keys.get(first) == stage_keys[first] else {}

    def build_stage(writer: StageWriter) -> None:
        with log_step("Comparing each snapshot with the previous one"):
            write_history(snapshots, first_ids, writer)
        writer.write_facts(RefreshFacts(snapshots=stage_keys))

    stage = run.stage("refresh", [stage_keys, first_ids], build_stage)
    run.import_analyses(snapshots[latest], ["network", "stability"])
    return run.publish("refresh", [stage], build_summary(stage), requires=())
