"""Fits each model to its network, and prepares the walks that can test it."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow.compute as pc

from citescope.analyses.authors.contingency import build_count_table
from citescope.analyses.authors.pairs import Links
from citescope.analyses.authorships import Authorships
from citescope.common.errors import InputError
from citescope.graph.adjacency import Adjacency
from citescope.graph.components import mask_largest_component
from citescope.graph.models.beta import fit_beta
from citescope.graph.models.fibres.graphs import GraphChain, build_beta_fibre, build_p1_fibre, select_fibre_kind
from citescope.graph.models.fibres.significance import Chain
from citescope.graph.models.fibres.tables import TableChain
from citescope.graph.models.hypergraph import find_distinct_edges, fit_hypergraph_beta
from citescope.graph.models.loglinear import STATUSES, fit_loglinear
from citescope.graph.models.p1 import RECIPROCATIONS, Arcs, P1Fit, Reciprocation, fit_p1
from citescope.graph.rows import group_rows
from citescope.schemas.authors import AUTHOR_CONTINGENCY, AUTHOR_STRATA
from citescope.storage.stages import Stage

# The whole network is tested separately when its largest component has less than this share of the links.
MIN_COMPONENT_SHARE = 0.99


@dataclass
class FittedModel:
    """An incomplete row of `author_models`, and the authors' parameters."""

    row: dict[str, Any]
    authors: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32))
    parameters: dict[str, np.ndarray] = field(default_factory=dict)


class ModelGroup(NamedTuple):
    """Models that one chain tests together. The chain is built only if the test runs."""

    models: list[FittedModel]
    build_chain: Callable[[], Chain] | None = None


def fit_beta_models(edges: Links) -> Iterator[ModelGroup]:
    for scope, authors, tails, heads in _list_scopes(edges):
        yield _fit_beta_model(scope, authors, tails, heads)


def fit_p1_models(arcs: Links) -> Iterator[ModelGroup]:
    for scope, authors, tails, heads in _list_scopes(arcs):
        yield from _fit_p1_models(scope, authors, Arcs.from_endpoints(len(authors), tails, heads))


def fit_hypergraph_models(authorships: Authorships, max_size: int) -> Iterator[ModelGroup]:
    teams = authorships.teams
    edges = find_distinct_edges(teams.keep_rows((teams.sizes > 1) & (teams.sizes <= max_size)))
    variants = [("hypergraph_layer", f"size {size}", [size]) for size in edges]
    variants += [("hypergraph_general", f"sizes {min(edges)} to {max(edges)}", list(edges))] if len(edges) > 1 else []
    for model, scope, sizes in variants:
        degrees = np.bincount(np.concatenate([edges[size].ravel() for size in sizes]))
        authors, counts = np.flatnonzero(degrees), {size: len(edges[size]) for size in sizes}
        fit = fit_hypergraph_beta(degrees[authors], counts)
        row = _build_row("hypergraph", scope, model, len(authors), sum(counts.values()), status=fit.status)
        yield ModelGroup([FittedModel(row, authors, {"beta": fit.beta})])


def fit_generalised_beta_model(edges: Links, trials: int | None) -> Iterator[ModelGroup]:
    if not len(edges.tails):
        return
    max_weight = int(edges.weights.max())
    if trials is not None and trials < max_weight:
        raise InputError(
            f"authors.binomial_trials is {trials}, but two authors share {max_weight} papers. Raise or remove it."
        )
    authors, tails, heads = _renumber_authors(edges.tails, edges.heads)
    strengths = np.bincount(np.r_[tails, heads], np.tile(edges.weights, 2)).astype(np.int64)
    fit = fit_beta(strengths, trials or max_weight)
    chi_square = fit.compute_chi_square(tails, heads, edges.weights.astype(float), trials or max_weight)
    row = _build_row("joint_papers", "pooled", "generalised_beta", len(authors), strengths.sum() // 2)
    yield ModelGroup([FittedModel(row | {"status": fit.status, "chi_square": chi_square}, authors, {"beta": fit.beta})])


def fit_loglinear_models(arcs: Links, contingency: Stage) -> Iterator[ModelGroup]:
    if not len(arcs.tails):
        return
    pooled = build_count_table(np.zeros(len(arcs.tails), np.int8), *arcs)
    fit = fit_loglinear(pooled)
    row = _build_row(
        "citation_counts",
        "pooled",
        "loglinear",
        _mask_linked_authors(arcs.tails, arcs.heads).sum(),
        arcs.weights.sum(dtype=np.int64),
    )
    fitted = {"status": STATUSES[fit.status[0]], "chi_square": max(0, fit.chi_square[0])}
    yield ModelGroup([FittedModel(row | fitted)], lambda: TableChain.from_table(pooled, fit))

    def build_stratified_chain() -> Chain:
        cells = contingency.table(AUTHOR_CONTINGENCY, ["stratum", "author", "other", "citations"])
        table = build_count_table(*(column.to_numpy() for column in cells.filter(pc.field("citations") > 0).columns))
        return TableChain.from_table(table, fit_loglinear(table))

    strata = contingency.table(AUTHOR_STRATA).filter(pc.field("citations") > 0)
    if len(strata) > 1:
        worst = max(pc.unique(strata["status"]).to_pylist(), key=STATUSES.index)
        fitted = {"scope": "stratified", "status": worst, "chi_square": pc.sum(strata["chi_square"]).as_py()}
        yield ModelGroup([FittedModel(row | fitted)], build_stratified_chain)


def _build_row(network: str, scope: str, model: str, authors: Any, links: Any, **extra_columns: Any) -> dict[str, Any]:
    return {
        "network": network,
        "scope": scope,
        "model": model,
        "authors": int(authors),
        "links": int(links),
        **extra_columns,
    }


def _mask_linked_authors(tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    linked = np.zeros(max(tails.max(), heads.max()) + 1, dtype=bool)
    linked[tails] = linked[heads] = True
    return linked


def _renumber_authors(tails: np.ndarray, heads: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the authors that have a link, and the links' ends as indices into them."""
    present = _mask_linked_authors(tails, heads)
    new_numbers = np.cumsum(present, dtype=np.int32) - 1
    return np.flatnonzero(present), new_numbers[tails], new_numbers[heads]


def _list_scopes(links: Links) -> Iterator[tuple[str, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield the whole network and its largest component, since their test results can differ."""
    if not len(links.tails):
        return
    authors, tails, heads = _renumber_authors(links.tails, links.heads)
    is_inside = _mask_largest_component(len(authors), tails, heads)[tails]
    if is_inside.all() or is_inside.mean() < MIN_COMPONENT_SHARE:
        yield "whole", authors, tails, heads
    if not is_inside.all():
        component_authors, tails, heads = _renumber_authors(tails[is_inside], heads[is_inside])
        yield "largest_component", authors[component_authors], tails, heads


def _mask_largest_component(nodes: int, tails: np.ndarray, heads: np.ndarray) -> np.ndarray:
    """Use only each node's lower neighbours, which avoids sorting the links in both directions."""
    lower = Adjacency(*group_rows(nodes, np.maximum(tails, heads), np.minimum(tails, heads)))
    return mask_largest_component(lower, np.ones(nodes, dtype=bool))


def _fit_beta_model(scope: str, authors: np.ndarray, tails: np.ndarray, heads: np.ndarray) -> ModelGroup:
    fit = fit_beta(np.bincount(np.r_[tails, heads]))
    row = _build_row("coauthorship", scope, "beta", len(authors), len(tails), status=fit.status)
    fitted = FittedModel(row | {"chi_square": fit.compute_chi_square(tails, heads)}, authors, {"beta": fit.beta})
    return ModelGroup([fitted], lambda: GraphChain(build_beta_fibre(len(authors), tails, heads), [fit]))


def _fit_p1_models(scope: str, authors: np.ndarray, arcs: Arcs) -> Iterator[ModelGroup]:
    fits = {kind: fit_p1(arcs, kind) for kind in RECIPROCATIONS}

    def build_model(kind: str, fit: P1Fit) -> FittedModel:
        row = _build_row("citation", scope, f"p1_{kind}", len(authors), len(arcs.tails), status=fit.status)
        row |= {"rho": fit.rho if fit.status == "interior" else None, "chi_square": fit.compute_chi_square(arcs)}
        parameters = {"sending": fit.a, "receiving": fit.b} | ({"mutual": fit.r} if kind == "dyad" else {})
        with np.errstate(divide="ignore"):
            return FittedModel(row, authors, {name: np.log(values)[fit.classes] for name, values in parameters.items()})

    def build_chain(fibre_kind: Reciprocation, kinds: list[Reciprocation]) -> Chain:
        return GraphChain(build_p1_fibre(arcs, fibre_kind, fits["constant"].rho), [fits[kind] for kind in kinds])

    for fibre_kind in RECIPROCATIONS:
        if kinds := [kind for kind in RECIPROCATIONS if select_fibre_kind(kind, len(arcs.tails)) == fibre_kind]:
            yield ModelGroup([build_model(kind, fits[kind]) for kind in kinds], partial(build_chain, fibre_kind, kinds))
