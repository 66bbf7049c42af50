"""One run of an analysis: its study, cluster and caches, and the publishing of its results."""

from __future__ import annotations

import copy
import datetime
import os
import platform
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

from citescope.common.errors import InputError
from citescope.common.paths import is_uri
from citescope.common.progress import log
from citescope.config.study import Study
from citescope.report.page import render_page
from citescope.spark.cluster import Cluster
from citescope.spark.cluster import Spark as Spark
from citescope.spark.failures import translate_task_failures
from citescope.spark.session import LazySparkSession
from citescope.storage import object_storage
from citescope.storage.files import Location
from citescope.storage.keys import get_library_versions
from citescope.storage.lease import Lease
from citescope.storage.output import Output
from citescope.storage.results import FORMAT_VERSION, Results, open_results, read_manifest
from citescope.storage.stages import Stage, StageStore, StageWriter, find_corrupt_files
from citescope.storage.task_cache import TaskResultCache
from citescope.version import __version__

# The network's facts that the manifest also gives at its top level.
_HEADLINE_FACTS = ("input", "counts", "components")


class Run:
    def __init__(self, cluster: Cluster, study: Study, output: Output, lease: Lease, store: Location) -> None:
        self.cluster, self.study, self.output = cluster, study, output
        self.stages = StageStore(store / "stages", lease.confirm)
        self._lease, self._store = lease, store
        self._entries: dict[str, dict[str, Any]] = {}
        self._sources: dict[str, Location] = {}

    def stage(self, name: str, inputs: Any, build: Callable[[StageWriter], None]) -> Stage:
        """See `StageStore.stage`."""
        return self.stages.stage(name, inputs, build)

    def task_cache(self, name: str) -> TaskResultCache:
        return TaskResultCache(self._store / "tasks" / name)

    @contextmanager
    def nested(self, study: Study) -> Iterator[Run]:
        """A run that publishes to another study's output, and shares this one's cluster and stored work."""
        with _hold_output(study) as (output, _):
            yield Run(self.cluster, study, output, self._lease, self._store)

    def import_analyses(self, results: Results, analyses: Sequence[str]) -> None:
        """Include these analyses of another output in what this run publishes."""
        for name in analyses:
            entry = self._entries[name] = copy.deepcopy(results.manifest["analyses"][name])
            self._sources |= {path: results.files[path] for path in _exclude_figures(entry["files"])}

    def open_published(self, analysis: str) -> Results | None:
        """The output's previous results, if they include this analysis and it is consistent with those registered."""
        return open_results(self.output.directory) if analysis in self._list_valid_entries(quiet=True) else None

    def register_analysis(
        self, analysis: str, stages: Sequence[Stage], summary: Sequence[str], requires: Sequence[str]
    ) -> None:
        """Include an analysis in what this run publishes: its stages' tables and facts, and its findings in sentences.

        `requires` names the analyses that it depends on. It is withdrawn when one of them is replaced.
        """
        files = {}
        for stage in stages:
            for path, recorded in stage.files.items():
                if path.startswith("tables/"):
                    files[path.removeprefix("tables/")] = recorded
                    self._sources[path.removeprefix("tables/")] = stage.directory / path
        self._entries[analysis] = {
            "stages": {stage.name: stage.key for stage in stages},
            "requires": list(requires),
            "summary": list(summary),
            "facts": {name: value for stage in stages for name, value in stage.facts.items()},
            "seconds": {stage.name: stage.seconds for stage in stages},
            "study": self.study.model_dump(mode="json"),
            "versions": {"citescope": __version__, "python": platform.python_version(), **get_library_versions()},
            "platform": _describe_platform(),
            "files": files,
        }

    def publish(
        self, analysis: str, stages: Sequence[Stage], summary: Sequence[str], requires: Sequence[str] = ("network",)
    ) -> Results:
        """Register this analysis, then write the tables, the report and, last, the manifest."""
        self.register_analysis(analysis, stages, summary, requires)
        entries = self._list_valid_entries() | self._entries
        manifest = self._build_manifest(analysis, entries)
        published = {path: self.output.directory / path for entry in entries.values() for path in entry["files"]}
        results = Results(self.output.directory, manifest, published | self._sources)
        sections = {name: self._render_section(name, results) for name in entries}
        manifest["timings"] = {
            name: seconds for entry in entries.values() for name, seconds in entry["seconds"].items()
        }
        manifest["reused"] = sorted(self.stages.used.keys() - self.stages.built)
        page = render_page({name: section for name, section in sections.items() if section}, results)
        self._lease.confirm()
        self.output.replace(manifest, self._sources, page)
        return open_results(self.output.directory)

    def _list_valid_entries(self, quiet: bool = False) -> dict[str, dict[str, Any]]:
        """Return the manifest entries of previous runs whose tables are intact and whose dependencies are unchanged."""
        warn = log.debug if quiet else log.warning
        previous = (read_manifest(self.output.directory) or {}).get("analyses", {})
        kept = {name: entry for name, entry in previous.items() if name not in self._entries}
        invalid = {
            name for name, entry in self._entries.items() if previous.get(name, {}).get("stages") != entry["stages"]
        }
        for name, entry in list(kept.items()):
            tables = {path: recorded for path, recorded in entry["files"].items() if path.endswith(".parquet")}
            if find_corrupt_files(self.output.directory, tables):
                warn(f"The tables of '{name}' are missing or damaged; run `citescope {name}` to restore them.")
                invalid.add(name)
                del kept[name]
        while outdated := [name for name, entry in kept.items() if invalid.intersection(entry["requires"])]:
            for name in outdated:
                warn(f"The results of '{name}' were for other settings or input; run `citescope {name}` again.")
                invalid.add(name)
                del kept[name]
        return kept

    def _build_manifest(self, latest: str, entries: dict[str, dict[str, Any]]) -> dict[str, Any]:
        network = entries.get("network", {}).get("facts", {})
        return {
            "format_version": FORMAT_VERSION,
            "written": datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
            "latest": latest,
            "study": entries[latest]["study"],
            "versions": entries[latest]["versions"],
            "platform": entries[latest]["platform"],
            **{name: network[name] for name in _HEADLINE_FACTS if name in network},
            "spark_jobs": self.cluster.jobs,
            "timings": {},
            "reused": [],
            "analyses": entries,
        }

    def _render_section(self, analysis: str, results: Results) -> str:
        from citescope.report import render

        entries = results.manifest["analyses"]
        entry = entries[analysis]
        dependencies = [
            entries[name]["stages"] for name in (analysis, *render.get_dependencies(analysis)) if name in entries
        ]
        build = partial(render.write_section, analysis, results)
        stage = self.stage(f"report-{analysis}", [dependencies, entry["summary"], entry["versions"]], build)
        entry["seconds"][stage.name] = stage.seconds
        entry["files"] = _exclude_figures(entry["files"])
        for path in stage.files:
            if path.startswith("figures/"):
                entry["files"][path], self._sources[path] = stage.files[path], stage.directory / path
        return (stage.directory / "section.html").read_bytes().decode() if "section.html" in stage.files else ""


def _describe_platform() -> dict[str, str | None]:
    """Describe the driver's platform, since floating-point results can differ between processors and libraries."""
    return {
        "system": platform.platform(),
        "machine": platform.machine(),
        "databricks_runtime": os.environ.get("DATABRICKS_RUNTIME_VERSION"),
    }


def _exclude_figures(files: dict[str, Any]) -> dict[str, Any]:
    """Figures belong to the report, which is drawn by the code that publishes it."""
    return {path: recorded for path, recorded in files.items() if not path.startswith("figures/")}


@contextmanager
def open_run(spark: Spark, study: Study) -> Iterator[Run]:
    """Claim the study's output and hold it for the length of the block."""
    configure_storage(spark, study)
    with _hold_output(study) as (output, lease), translate_task_failures():
        yield Run(Cluster(spark, lease.file), study, output, lease, output.private)


def configure_storage(spark: Spark, study: Study) -> None:
    """Read the settings of the study's buckets from Spark, unless that would be the only reason to start it."""
    sources = [study.source, *study.source.merge] if study.source else []
    addresses = [study.output, *(path for source in sources for path in (source.path, source.citations) if path)]
    has_settings = spark.own_cores is None if isinstance(spark, LazySparkSession) else not callable(spark)
    for bucket in filter(None, map(object_storage.parse_bucket, addresses)):
        object_storage.configure_bucket(
            bucket, partial(_get_hadoop_setting, Cluster(spark)) if has_settings else lambda _: None
        )


def _get_hadoop_setting(cluster: Cluster, name: str) -> str | None:
    if value := cluster.get_setting(name) or cluster.get_setting(f"spark.hadoop.{name}"):
        return value
    return None if cluster.is_connect else cluster.spark.sparkContext._jsc.hadoopConfiguration().get(name)


@contextmanager
def _hold_output(study: Study) -> Iterator[tuple[Output, Lease]]:
    output = Output(Location(study.output))
    with ExitStack() as stack:
        try:
            output.claim()
            lease = stack.enter_context(Lease(output.private / "leases"))
            output.finish_publishing()
            if study.origin and not is_uri(study.output):
                output.reserve_for(study.origin.file, is_default=study.output == study.origin.default_output)
        except InputError:  # A StorageError is also an OSError.
            raise
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno else error
            raise InputError(
                f"Cannot write to the output {study.output}: {reason}. Name another one with `output` or --output."
            ) from None
        yield output, lease
