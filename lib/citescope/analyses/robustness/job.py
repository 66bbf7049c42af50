"""`citescope robustness`: would the map survive other terms, relations, optimizers, years or sources?"""

from functools import partial

import pyarrow.compute as pc

from citescope.analyses.network.job import build_network, require_citations
from citescope.analyses.robustness.coherence import compare_relations
from citescope.analyses.robustness.evaluation import SpecificationEvaluator, write_memberships
from citescope.analyses.robustness.graphs import CachedGraph, build_graphs
from citescope.analyses.robustness.specifications import GraphChoices, Specification, list_specifications
from citescope.analyses.robustness.summary import build_reply, build_summary
from citescope.analyses.robustness.tables import (
    Result,
    build_grade_rows,
    build_specification_rows,
    build_topic_rows,
    judge_interval,
)
from citescope.analyses.robustness.terms import evaluate_terms
from citescope.analyses.run import Run, Spark, open_run
from citescope.analyses.searches.effort import REFERENCE_SEARCHES_PER_SEED
from citescope.analyses.searches.reference import build_reference_map
from citescope.analyses.searches.replicates import Search, Searches
from citescope.analyses.stability.job import build_stability
from citescope.analyses.stability.labels import label_groups
from citescope.analyses.stability.measurements import SharedMap
from citescope.analyses.stability.topic_names import read_topic_names
from citescope.config.communities import MAX_SEARCHES
from citescope.config.study import Study
from citescope.network.stored import Network
from citescope.schemas.robustness import (
    RELATION_ACCURACY,
    SPECIFICATIONS,
    TOPIC_GRADES,
    TOPIC_SPECIFICATIONS,
    RobustnessFacts,
)
from citescope.schemas.stability import TOPICS
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

# A specification's graph can equal the reference's, and its searches must still be independent of the reference's.
FIRST_REPLICATE = 10 * MAX_SEARCHES


def run_robustness(spark: Spark, study: Study) -> Results:
    """Build the study's map, change each analytical choice in turn, and grade every topic."""
    with open_run(spark, study) as run:
        network = build_network(run)
        require_citations(network)
        specifications = _plan_specifications(study, network)
        has_terms = study.robustness.terms and not study.vocabulary.selects_all
        stability = build_stability(run, network) if has_terms else None
        settings = [study.network, study.communities, study.stability, study.robustness]
        inputs = [network.key, stability and stability.key, settings, read_topic_names(study.profiles)]
        stage = run.stage("robustness", inputs, partial(_write_analysis, run, network, specifications, stability))
        requires = ("network", "stability") if has_terms else ("network",)
        return run.publish("robustness", [stage], build_summary(stage), requires)


def _plan_specifications(study: Study, network: Network) -> list[Specification]:
    selected = network.arrays.in_reference
    years = network.read_papers(["year"])["year"].filter(selected).drop_null().to_numpy()
    sources = pc.list_flatten(network.read_details(["sources"])["sources"].filter(selected)).drop_null().unique()
    return list_specifications(study, years, sorted(sources.to_pylist()))


def _write_analysis(
    run: Run, network: Network, specifications: list[Specification], stability: Stage | None, writer: StageWriter
) -> None:
    study, reference = run.study, build_reference_map(run, network)
    search_count = study.robustness.searches or reference.counts.list_rounds()[:2][-1]
    shared_map = SharedMap.write(writer.scratch, network.in_network, reference)
    evaluator = SpecificationEvaluator(shared_map, Searches.open(run), reference.searches, study.stability)
    graphs = build_graphs(run, network, [specification.graph for specification in specifications])
    results = _evaluate_specifications(run, evaluator, specifications, graphs, search_count, writer)
    labels = {level: consensus.labels for level, consensus in reference.levels.items()}
    if stability:
        results += evaluate_terms(run, network, stability, evaluator, search_count)
        names = stability.table(TOPICS, ["label"])["label"].to_pylist()
    else:
        names = label_groups(network, {"topic": labels["topic"]}, read_topic_names(study.profiles))["topic"]
    by_relation = {choices.relation: graphs[choices] for choices in graphs if choices == GraphChoices(choices.relation)}
    accuracy = RELATION_ACCURACY.build(compare_relations(run, network, by_relation, labels["community"]))
    rows, grades = build_specification_rows(results), build_grade_rows(results, reference.levels["topic"], names)

    write_memberships(writer, 0, "reference", network.in_network, labels)
    writer.write(SPECIFICATIONS, rows)
    writer.write(TOPIC_SPECIFICATIONS, build_topic_rows(results))
    writer.write(TOPIC_GRADES, grades)
    writer.write(RELATION_ACCURACY, accuracy)
    facts = RobustnessFacts(
        relation=study.network.relation,
        optimizer=study.communities.optimizer,
        searches=search_count,
        reference_searches=min(len(reference.searches), REFERENCE_SEARCHES_PER_SEED * search_count),
        tolerance=study.stability.tolerance,
        confidence=study.stability.confidence,
        reply=build_reply(study, rows, grades, accuracy.to_pylist()),
    )
    writer.write_facts(facts)


def _evaluate_specifications(
    run: Run,
    evaluator: SpecificationEvaluator,
    specifications: list[Specification],
    graphs: dict[GraphChoices, CachedGraph],
    search_count: int,
    writer: StageWriter,
) -> list[Result]:
    study, baseline = run.study, evaluator.reference_searches[0]
    is_other = {choices: choices.relation != study.network.relation for choices in graphs}
    seconds = baseline.estimate_seconds()
    planned = run.cluster.map(
        evaluator.plan_search,
        [(graph, is_other[choices]) for choices, graph in graphs.items()],
        label="Matching the granularity of topics",
        costs=[seconds * (3 if is_other[choices] else 0.1) for choices in graphs],
    )
    plans, items = dict(zip(graphs, planned, strict=True)), []
    for part, specification in enumerate(specifications, 1):
        plan, settings = plans[specification.graph], baseline.settings._replace(optimizer=specification.optimizer)
        count = search_count if plan.shared_count >= study.stability.min_papers else 0
        searches = [Search(plan.graph, settings, plan.scale, FIRST_REPLICATE + index) for index in range(count)]
        items.append((part, specification.name, plan, searches))

    store, searches = Searches.open(run, "specification-searches"), [search for item in items for search in item[3]]
    store.compute_missing(run.cluster, searches, f"Searching {len(items)} specifications {search_count} times")
    outcomes = run.cluster.map(
        partial(evaluator.evaluate_specification, store, writer, len(items)),
        items,
        label="Comparing the specifications with the map",
        costs=[0.01 + 1e-7 * search_count * baseline.graph.edge_count] * len(items),
    )
    store.task_cache.evict_unused([store.compute_key(search) for search in searches])
    return [
        Result(
            specification.name,
            specification.choice,
            specification.value,
            outcome,
            {level: judge_interval(interval, study.stability.tolerance) for level, interval in outcome.effects.items()},
            [change.name for change in specification.changes],
            specification.is_reference,
        )
        for specification, outcome in zip(specifications, outcomes, strict=True)
    ]
