"""Lets every `run_<command>` take Spark DataFrames in place of the study's source."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING, Any

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.config.study import Study
from citescope.spark.cluster import Spark
from citescope.storage.keys import compute_digest

if TYPE_CHECKING:
    from pyspark.sql import DataFrame


def accept_dataframes[Result](runner: Callable[..., Result]) -> Callable[..., Result]:
    """Add the keyword arguments `papers` and `citations` to `runner(spark, study, ...)`."""

    @functools.wraps(runner)
    def run(
        spark: Spark,
        study: Study,
        *arguments: Any,
        papers: DataFrame | None = None,
        citations: DataFrame | None = None,
        **options: Any,
    ) -> Result:
        if papers is None:
            if citations is not None:
                raise InputError("`citations` needs `papers`. Pass both DataFrames.")
            return runner(spark, study, *arguments, **options)
        with _bind_dataframes(study, papers, citations) as bound_study:
            return runner(papers.sparkSession, bound_study, *arguments, **options)

    return run


@contextmanager
def _bind_dataframes(study: Study, papers: DataFrame, citations: DataFrame | None) -> Iterator[Study]:
    """Yield `study` with temporary views of the DataFrames as its source. Its filters and column mapping are kept."""
    source = study.source.model_dump(exclude={"citations", "merge", "version"}) if study.source else {}
    with ExitStack() as cleanup:
        for setting, argument, frame in ("path", "papers", papers), ("citations", "citations", citations):
            if frame is None:
                continue
            if not hasattr(frame, "createOrReplaceTempView"):
                raise InputError(f"`{argument}` is not a Spark DataFrame. Convert it with spark.createDataFrame().")
            # The name is part of the stages' keys, so it must be the same in every run with this output.
            source[setting] = f"citescope_{argument}_{compute_digest(study.output)[:8]}"
            # Dropping a view uncaches its plan. The filter makes that plan differ from the caller's.
            frame.where("true").createOrReplaceTempView(source[setting])
            cleanup.callback(frame.sparkSession.catalog.dropTempView, source[setting])
        yield study.model_copy(update={"source": SourceSettings.model_validate(source | {"format": "catalog"})})
