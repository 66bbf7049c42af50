"""The entry point of `citescope authors`."""

from functools import partial

from citescope.analyses.authors.contingency import build_contingency
from citescope.analyses.authors.models import fit_models
from citescope.analyses.authors.pairs import build_pairs
from citescope.analyses.authors.rankings import rank_authors
from citescope.analyses.authorships import build_authorships
from citescope.analyses.homonyms.detector import detect_homonyms
from citescope.analyses.network.job import build_network
from citescope.analyses.run import Spark, open_run
from citescope.common.formatting import format_list, quote_text
from citescope.config.study import Study
from citescope.schemas.authors import AUTHOR_MODELS, TOP_AUTHORS, PairFacts, format_model_name
from citescope.storage.results import Results
from citescope.storage.stages import Stage

_RANKING_SETTINGS = {"thresholds", "top", "hyperedges"}
_SHARED_SETTINGS = {"coauthor_threshold", "citation_threshold"}


def run_authors(spark: Spark, study: Study) -> Results:
    with open_run(spark, study) as run:
        network = build_network(run)
        authorships = build_authorships(run, network)
        pairs, detection = build_pairs(run, network, authorships), detect_homonyms(run, network, authorships)
        settings, suspect_score = study.authors, study.homonyms.suspect_score
        rankings = run.stage(
            "author-rankings",
            [detection.stage.key, suspect_score, settings.model_dump(include=_RANKING_SETTINGS | _SHARED_SETTINGS)],
            partial(rank_authors, authorships, pairs, detection, suspect_score, settings),
        )
        contingency = build_contingency(run, network, authorships)
        models = run.stage(
            "author-models",
            [contingency.key, study.communities.seed, settings.model_dump(exclude=_RANKING_SETTINGS | {"thesaurus"})],
            partial(fit_models, run, authorships, pairs, contingency),
        )
        return run.publish("authors", [pairs, rankings, contingency, models], _summarize(pairs, rankings, models))


def _summarize(pairs: Stage, rankings: Stage, models: Stage) -> list[str]:
    counts = pairs.read_facts(PairFacts).counts
    lines = [
        f"{counts.authors:,} authors of {counts.papers:,} papers form {counts.coauthor_pairs:,} coauthor "
        f"pairs and {counts.citation_arcs:,} citation arcs."
    ]
    top = [row for row in rankings.table(TOP_AUTHORS).to_pylist() if row["core"] == "out"]
    if leaders := [row["name"] for row in top if row["threshold"] == top[0]["threshold"]][:3]:
        lines.append(f"{format_list([quote_text(name) for name in leaders])} lead the innermost out-degree core.")
    for row in models.table(AUTHOR_MODELS).to_pylist():
        if row["model"] in ("beta", "p1_dyad"):
            lines.append(f"{format_model_name(row['model'], row['scope'])}. {row['verdict']}")
    return lines + counts.describe_exclusions()
