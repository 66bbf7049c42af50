"""Fits the models, runs the exact tests' walks on executors, and stores the results."""

from __future__ import annotations

import pickle
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.analyses.authors import fits
from citescope.analyses.authors.fits import FittedModel, ModelGroup
from citescope.analyses.authors.pairs import read_links
from citescope.analyses.authors.verdicts import decide_verdict, describe_skipped_test, format_duration
from citescope.analyses.authorships import Authorships
from citescope.common.progress import log, log_step
from citescope.config.authors import AuthorSettings
from citescope.graph.models.fibres.significance import (
    compute_step_count,
    compute_tails,
    estimate_walk_seconds,
    sample_statistics,
)
from citescope.schemas.authors import AUTHOR_CITATIONS, AUTHOR_MODELS, AUTHOR_PARAMETERS, AUTHOR_WALKS, COAUTHORSHIPS
from citescope.storage.files import Location
from citescope.storage.keys import derive_seed
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.analyses.run import Run

# Every task walks to the hub again, which costs as much as one of its chains.
CHAINS_PER_TASK = 25
_KEY_COLUMNS = ("network", "scope", "model")


class _ExactTest(NamedTuple):
    models: list[FittedModel]
    observed: list[float]
    size: int
    file: Location
    steps: int
    seed: int


def fit_models(run: Run, authorships: Authorships, pairs: Stage, contingency: Stage, writer: StageWriter) -> None:
    settings = run.study.authors
    rows: list[dict[str, Any]] = []
    tests: list[_ExactTest] = []
    with log_step("Fitting the degree models"):
        for group in _fit_model_groups(authorships, pairs, contingency, settings):
            for model in group.models:
                writer.write(AUTHOR_PARAMETERS, _tabulate_parameters(model), len(rows))
                rows.append(model.row)
            links = group.models[0].row["links"]
            is_requested = settings.tests == "always" or (settings.tests == "auto" and links <= settings.test_limit)
            if group.build_chain and is_requested:
                chain, file = group.build_chain(), writer.scratch / f"chain-{len(tests)}"
                file.write_bytes(pickle.dumps(chain))
                seed = derive_seed(run.study.communities.seed, *(group.models[0].row[key] for key in _KEY_COLUMNS))
                steps = compute_step_count(chain.size, settings.steps_per_edge)
                tests.append(_ExactTest(group.models, chain.compute_statistics(), chain.size, file, steps, seed))
            else:
                for model in group.models:
                    model.row["verdict"] = _explain_missing_test(model.row, settings, group.build_chain is not None)
    if not rows:
        writer.write(AUTHOR_PARAMETERS, [])
    writer.write(AUTHOR_WALKS, _run_tests(run, tests))
    writer.write(AUTHOR_MODELS, [{name: row.get(name) for name in AUTHOR_MODELS.columns} for row in rows])


def _fit_model_groups(
    authorships: Authorships, pairs: Stage, contingency: Stage, settings: AuthorSettings
) -> Iterator[ModelGroup]:
    edges = read_links(pairs, COAUTHORSHIPS)
    yield from fits.fit_beta_models(edges.apply_threshold(settings.coauthor_threshold))
    yield from fits.fit_generalised_beta_model(edges, settings.binomial_trials)
    yield from fits.fit_hypergraph_models(authorships, settings.max_hyperedge_size)
    arcs = read_links(pairs, AUTHOR_CITATIONS)
    yield from fits.fit_p1_models(arcs.apply_threshold(settings.citation_threshold))
    yield from fits.fit_loglinear_models(arcs, contingency)


def _tabulate_parameters(model: FittedModel) -> dict[str, Any]:
    values = np.concatenate([np.empty(0), *model.parameters.values()])
    names = np.repeat(np.arange(len(model.parameters)), len(model.authors))
    return {
        **{key: pa.repeat(model.row[key], len(values)) for key in _KEY_COLUMNS},
        "parameter": pa.array(list(model.parameters), pa.string()).take(names),
        "author": np.tile(model.authors, len(model.parameters)),
        "value": values if model.row["status"] == "interior" else np.full(len(values), np.nan),
    }


def _estimate_walk_seconds(row: dict[str, Any], settings: AuthorSettings) -> float:
    return estimate_walk_seconds(
        row["links"], compute_step_count(row["links"], settings.steps_per_edge), row["model"] == "loglinear"
    )


def _explain_missing_test(row: dict[str, Any], settings: AuthorSettings, testable: bool) -> str:
    if not testable:
        return "Fitted; this model has no exact test."
    if settings.tests == "never":
        return "Not tested: `authors.tests` is never."
    return describe_skipped_test(
        row["links"], settings.test_limit, settings.chains * _estimate_walk_seconds(row, settings)
    )


def _sample_chains(work: tuple[Location, int, int, range]) -> np.ndarray:
    file, steps, seed, chains = work
    return sample_statistics(
        pickle.loads(file.read_bytes()), steps, seed, (derive_seed(seed, chain) for chain in chains)
    )


def _run_tests(run: Run, tests: list[_ExactTest]) -> list[dict[str, Any]]:
    """Run the tests, store each result in its model's row, and return the ends of all walks."""
    chains = range(run.study.authors.chains)
    batches = [chains[first : first + CHAINS_PER_TASK] for first in chains[::CHAINS_PER_TASK]]
    work = [(test.file, test.steps, test.seed, batch) for test in tests for batch in batches]
    seconds = [_estimate_walk_seconds(test.models[0].row, run.study.authors) for test in tests]
    costs = [(len(batch) + 1) * walk_seconds for walk_seconds in seconds for batch in batches]
    if sum(costs) > 60:
        log.info(f"The exact tests will take roughly {format_duration(sum(costs))} of processor time.")
    samples = run.cluster.map(_sample_chains, work, label="Running the exact tests", costs=costs)
    walks = []
    for index, test in enumerate(tests):
        sampled = np.concatenate(samples[index * len(batches) : (index + 1) * len(batches)])
        moves = sampled[:, -1].astype(np.int64)
        has_triangles = len(test.observed) > len(test.models)
        triangles = compute_tails(test.observed[-1], sampled[:, -2]) if has_triangles else None
        for column, model in enumerate(test.models):
            row, chi_square = model.row, compute_tails(test.observed[column], sampled[:, column])
            for name, result in (("chi_square", chi_square), ("triangles", triangles)):
                if result:
                    row |= {name: result.observed, f"{name}_mean": result.mean}
                    row |= {f"{name}_p": result.p_upper, f"{name}_p_lower": result.p_lower}
            row |= {"chains": len(chains), "steps": test.steps, "accepted_moves": moves.sum()}
            directed, moves_per_link = row["network"] == "citation", moves.mean() / max(1, test.size)
            row["rejected"], row["verdict"] = decide_verdict(chi_square, triangles, directed, moves_per_link)
            counts = sampled[:, -2].astype(np.int64).tolist() if has_triangles else [None] * len(chains)
            walks += [
                {key: row[key] for key in _KEY_COLUMNS}
                | {"chain": chain, "chi_square": sampled[chain, column], "triangles": counts[chain]}
                | {"accepted_moves": moves[chain]}
                for chain in chains
            ]
    return walks
