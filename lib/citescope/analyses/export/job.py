"""`citescope export`: writes the published network, or any variant of it, in other tools' formats."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from citescope.analyses.export.formats import VOSVIEWER_MAX_CLUSTER, WRITERS
from citescope.analyses.export.network import REFERENCE, ExportedNetwork, find_variant, load_network
from citescope.analyses.export.staleness import describe_changed_search, require_current_network
from citescope.analyses.run import open_run
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, format_list, make_slug
from citescope.common.progress import log_step
from citescope.schemas.facts import Facts
from citescope.schemas.network import PAPERS
from citescope.storage.keys import compute_digest
from citescope.storage.results import Results, open_results
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.analyses.run import Spark
    from citescope.config.study import Study

FORMATS = tuple(WRITERS)
_INPUT_ANALYSES = ("network", "stability")


class ExportFacts(Facts):
    """One variant in one format. The manifest has one under each key "<format> of <variant>"."""

    variant: str
    format: str
    papers: int
    citations: int
    communities: int


def run_export(
    spark: Spark, study: Study, *, formats: Sequence[str] | None = None, variant: str = REFERENCE
) -> Results:
    """Write `variant` to `export/<variant>/` in the study's output, by default in all `FORMATS`. Starts no Spark."""
    format_names = _parse_formats(formats)
    open_results(study.output)  # Raises InputError for an output without results, before `open_run` creates it.
    with open_run(spark, study) as run:
        results = open_results(study.output)
        if not results.has(PAPERS):
            raise InputError(f"{results.output} holds no network. Run `citescope stability` on the study first.")
        require_current_network(study, results)
        analyses, variant = results.manifest["analyses"], find_variant(results, variant)
        input_stages = {name: analyses[name]["stages"] for name in _INPUT_ANALYSES if name in analyses}
        load_variant = cache(partial(load_network, results))

        def build_stage(variant: str, format_name: str) -> Stage:
            build = partial(_write_export, load_variant, variant, format_name)
            return run.stage(f"export-{format_name}-{_make_directory_name(variant)}", [input_stages, variant], build)

        # Publishing replaces all of an analysis's files, so the earlier exports are published again.
        earlier_exports = _parse_facts(results.facts("export")) if "export" in analyses else []
        earlier_stages = [build_stage(export.variant, export.format) for export in earlier_exports]
        new_stages = [build_stage(variant, format_name) for format_name in format_names]
        stages = list({stage.name: stage for stage in [*earlier_stages, *new_stages]}.values())
        summary = [*_build_summary(results, new_stages), *describe_changed_search(study, results)]
        return run.publish("export", stages, summary, requires=_INPUT_ANALYSES)


def _parse_formats(formats: Sequence[str] | None) -> list[str]:
    arguments = [formats] if isinstance(formats, str) else formats or FORMATS
    names = list(dict.fromkeys(",".join(arguments).lower().replace(",", " ").split())) or list(FORMATS)
    if unknown := [name for name in names if name not in FORMATS]:
        raise InputError(f"There is no export format '{unknown[0]}'. Choose from {format_list(FORMATS)}.")
    return names


def _parse_facts(facts: Mapping[str, Any]) -> list[ExportFacts]:
    return [ExportFacts.model_validate(value) for value in facts.values()]


def _make_directory_name(variant: str) -> str:
    """Return a unique, safe name. Slugs of names with symbols, such as "C++" and "C#", collide and get a digest."""
    is_plain = len(variant) < 80 and re.fullmatch(r"[a-z_]+(:[a-z0-9]+)?|without:[A-Za-z0-9 -]+", variant)
    return make_slug(variant) if is_plain else f"{make_slug(variant)}-{compute_digest(variant)[:6]}"


def _write_export(
    load_variant: Callable[[str], ExportedNetwork], variant: str, format_name: str, writer: StageWriter
) -> None:
    with log_step(f"Exporting: {format_name}"):
        network = load_variant(variant)
        WRITERS[format_name](network, writer.directory / f"tables/export/{_make_directory_name(variant)}")
    facts = ExportFacts(
        variant=variant,
        format=format_name,
        papers=network.papers.num_rows,
        citations=len(network.citing),
        communities=0 if network.communities is None else network.communities.max() + 1,
    )
    writer.facts[f"{format_name} of {variant}"] = facts.model_dump()


def _build_summary(results: Results, stages: Sequence[Stage]) -> list[str]:
    """Summarise `stages`, which are formats of one variant."""
    exports = [export for stage in stages for export in _parse_facts(stage.facts)]
    facts, file_names = exports[0], [path.rpartition("/")[2] for stage in stages for path in stage.files]
    summary = [
        f"Exported '{facts.variant}' ({format_count(facts.papers, 'paper')}, "
        f"{format_count(facts.citations, 'citation')}) "
        f"to {results.output / 'export' / _make_directory_name(facts.variant)}: {format_list(file_names)}."
    ]
    if not facts.communities:
        summary.append("It has no communities yet; run `citescope stability` and export again to include them.")
    if facts.communities > VOSVIEWER_MAX_CLUSTER and any(export.format == "vosviewer" for export in exports):
        summary.append(
            f"VOSviewer allows {VOSVIEWER_MAX_CLUSTER:,} clusters, so papers in the "
            f"{facts.communities - VOSVIEWER_MAX_CLUSTER:,} smallest communities have none in its file."
        )
    return summary
