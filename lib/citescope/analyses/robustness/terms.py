"""Turns the variants of the stability study into specifications, reusing their searches and effects."""

from collections import defaultdict

from citescope.analyses.robustness.evaluation import Interval, SpecificationEvaluator
from citescope.analyses.robustness.tables import Result
from citescope.analyses.run import Run
from citescope.analyses.searches.subgraphs import SubgraphSpec
from citescope.network.stored import Network
from citescope.schemas.stability import NOT_JUDGED, TOPIC_EFFECTS, VERDICTS
from citescope.storage.stages import Stage


def evaluate_terms(
    run: Run, network: Network, stability: Stage, evaluator: SpecificationEvaluator, max_searches: int
) -> list[Result]:
    """Return a result for each variant that has a verdict in the stage `stability`."""
    vocabulary, baseline = run.study.vocabulary, evaluator.reference_searches[0]
    expressions = {ablation.name: ablation.expression for ablation in vocabulary.ablations}
    expressions |= {f"alternative:{name}": value for name, value in vocabulary.alternative_expressions.items()}
    verdicts: dict[str, dict[str, dict]] = defaultdict(dict)
    for row in stability.table(VERDICTS).to_pylist():
        verdicts[row["variant"]][row["level"]] = row
    topic_effects = {
        (row["variant"], row["topic"]): _read_interval(row)
        for row in stability.table(TOPIC_EFFECTS).to_pylist()
        if row["level"] == "topic"
    }
    topics = range(evaluator.shared_map.read()[1]["topic"].max() + 1)
    costs = [0.005 + 5e-8 * baseline.graph.edge_count] * len(verdicts)
    specs = [(SubgraphSpec(network, expressions[name]), False) for name in verdicts]
    plans = run.cluster.map(evaluator.plan_search, specs, label="Loading the terms' networks", costs=costs)
    items = [
        (
            plan,
            baseline._replace(graph=plan.graph, scale=plan.scale).list_replicates(
                min(max_searches, levels["topic"]["seeds"])
            ),
            {level: _read_interval(row) for level, row in levels.items()},
            [topic_effects.get((name, topic), Interval()) for topic in topics],
        )
        for plan, (name, levels) in zip(plans, verdicts.items(), strict=True)
    ]
    # The stability study has cached these, except where a variant's size needs another scale.
    evaluator.reference_store.compute_missing(run.cluster, [search for item in items for search in item[1]])
    costs = [max_searches * cost for cost in costs]
    outcomes = run.cluster.map(evaluator.evaluate_terms, items, label="Matching topics under other terms", costs=costs)
    results = []
    for (name, levels), outcome in zip(verdicts.items(), outcomes, strict=True):
        regroups = {level: row["regroup"] for level, row in levels.items()}
        outcome = outcome._replace(search_count=levels["topic"]["seeds"])
        if regroups["topic"] == NOT_JUDGED and outcome.coverage == 1:
            outcome = outcome._replace(recoveries=[])
        results.append(Result(name, "terms", name.replace(":", " ", 1), outcome, regroups))
    return results


def _read_interval(row: dict) -> Interval:
    return Interval(row["effect"], row["low"], row["high"])
