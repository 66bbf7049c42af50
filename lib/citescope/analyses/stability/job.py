"""`citescope stability`: would the map of communities survive other keywords?"""

from functools import partial

from citescope.analyses.network.job import build_network, get_reading_notes, require_citations
from citescope.analyses.run import Run, Spark, open_run
from citescope.analyses.searches.reference import ReferenceMap, build_reference_map
from citescope.analyses.searches.replicates import Searches
from citescope.analyses.stability.audit import audit_keywords, get_audit_notes
from citescope.analyses.stability.comparison import Comparer
from citescope.analyses.stability.evaluation import StabilityEvaluator, build_topic_rows, build_verdict_row
from citescope.analyses.stability.groups import GroupTables
from citescope.analyses.stability.labels import label_groups
from citescope.analyses.stability.measurements import Measurer, SharedMap
from citescope.analyses.stability.plan import RANDOM_SIZES, define_variants, measure_variants
from citescope.analyses.stability.profiles.job import build_profiles
from citescope.analyses.stability.scores import write_scores
from citescope.analyses.stability.summary import build_summary
from citescope.analyses.stability.topic_names import TopicName, read_topic_names
from citescope.common.errors import InputError
from citescope.common.progress import log_step
from citescope.config.study import Study
from citescope.graph.community.search import score_with_infomap
from citescope.network.stored import Network
from citescope.schemas.stability import TOPIC_EFFECTS, VERDICTS, Controls, InfomapCheck, StudyFacts
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

# A source counts as exported with the study's own terms if the study selects at least this share of its records.
# Such an export rarely reaches 100%, because databases also search keyword fields and stem words.
PRESELECTED_FROM = 2 / 3


def run_stability(spark: Spark, study: Study) -> Results:
    """Build the study's network and its map, and test the map against other keywords."""
    require_keywords(study)
    with open_run(spark, study) as run:
        return publish_stability(run)


def require_keywords(study: Study) -> None:
    if study.vocabulary.selects_all:
        raise InputError(
            'The study has no keywords. Add a line such as keywords = ["lasso", "bootstrap"] at its top, '
            "or a Boolean search such as query = 'lasso OR bootstrap'."
        )


def publish_stability(run: Run) -> Results:
    return run.publish("stability", *_build_stages(run, build_network(run)))


def build_stability(run: Run, network: Network) -> Stage:
    """Register the stability analysis for another analysis to publish, and return the stage with its main tables."""
    stages, summary = _build_stages(run, network)
    run.register_analysis("stability", stages, summary, ("network",))
    return stages[0]


def _build_stages(run: Run, network: Network) -> tuple[list[Stage], list[str]]:
    require_citations(network)
    audit = audit_keywords(run, network)
    topic_names = read_topic_names(run.study.profiles)
    inputs = [network.key, run.study.communities, run.study.stability, topic_names]
    stage = run.stage("stability", inputs, partial(_write_study, run, network, topic_names))
    profiles = build_profiles(run, network, stage)
    return [stage, audit, profiles], [*build_summary(stage), *get_audit_notes(audit), *get_reading_notes(network)]


def _write_study(run: Run, network: Network, topic_names: list[TopicName], writer: StageWriter) -> None:
    settings, vocabulary, store = run.study.stability, run.study.vocabulary, Searches.open(run)
    reference = build_reference_map(run, network)
    variants = measure_variants(run, network, reference, define_variants(run, network, reference))
    shared_map = SharedMap.write(writer.scratch, network.in_network, reference)
    evaluator = StabilityEvaluator(Measurer(store, shared_map, reference.searches), reference, variants, settings)
    verdicts = evaluator.evaluate(run.cluster, [variant.search for variant in variants])
    comparer = Comparer(store, shared_map, reference.searches[0], StageWriter(writer.directory))
    comparisons = comparer.compare(run.cluster, variants)

    counts = network.counts
    match_share = counts["reference_papers"] / (counts["selected_papers"] + counts["unmatched"])
    is_preselected = match_share >= PRESELECTED_FROM
    with log_step("Describing the communities"):
        labels = {level: consensus.labels for level, consensus in reference.levels.items()}
        names = label_groups(network, labels, topic_names)
        compared = list(zip(variants, comparisons, strict=True))
        baseline = store.read_result(reference.searches[0]).labels
        purity = GroupTables(network, vocabulary, reference.levels, names, compared, settings.min_papers).write(
            writer, baseline
        )
        write_scores(writer, variants, comparisons, settings)
        writer.write(
            VERDICTS, [build_verdict_row(verdict, names[verdict.level], is_preselected) for verdict in verdicts]
        )
        writer.write(TOPIC_EFFECTS, [row for verdict in verdicts for row in build_topic_rows(verdict)])
        facts = StudyFacts(
            keywords=[vocabulary.names[tag] for tag in vocabulary.reference],
            controls=Controls(**reference.counts._asdict(), sizes=list(RANDOM_SIZES)),
            trials=reference.searches[0].settings.trials,
            consensus=run.study.communities.uses_consensus,
            topic_resolution=reference.searches[0].scale.resolution,
            purity=purity,
            searches=len(evaluator.searches),
            searches_reused=len(evaluator.searches) - evaluator.computed_count - reference.computed_count,
            infomap_check=_check_with_infomap(store, reference),
            selected_papers=counts["reference_papers"],
            source_match_share=match_share,
            source_preselected=is_preselected,
        )
        writer.write_facts(facts)
    store.task_cache.evict_unused([store.compute_key(search) for search in evaluator.searches])


def _check_with_infomap(store: Searches, reference: ReferenceMap) -> InfomapCheck | None:
    """Raise RuntimeError unless the infomap package confirms the codelength that the baseline search reported."""
    baseline = reference.searches[0]
    if baseline.settings.optimizer != "fast":
        return None
    partition = store.read_result(baseline).partition
    codelength = score_with_infomap(baseline.graph.spec.load()[1], partition.labels)
    if abs(codelength - partition.codelength) > 1e-8:
        raise RuntimeError(f"The infomap package scores the baseline at {codelength} bits, not {partition.codelength}.")
    return InfomapCheck(ours=partition.codelength, infomap=codelength, agree=True)
