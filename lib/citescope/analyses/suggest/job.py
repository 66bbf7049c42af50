"""`citescope suggest`: proposes terms from the titles and author keywords of papers next to the network."""

import zlib
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.analyses.network.job import build_network, require_citations
from citescope.analyses.run import Run, Spark, open_run
from citescope.analyses.suggest.queries import format_alternative, format_platform_queries
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, format_list, quote_text
from citescope.config.study import Study
from citescope.keywords.discovery import compute_cohesion, count_papers, extract_candidates, join_texts
from citescope.keywords.masks import mask_expression
from citescope.keywords.suggestions import Suggestion, rank_phrases
from citescope.network.scan import count_near_misses
from citescope.network.stored import Network
from citescope.network.unselected import TITLES_PER_SECOND, UnselectedTitles, extract_unselected_titles
from citescope.schemas.keywords import SUGGESTIONS, SuggestFacts
from citescope.sources import open_source, require_unchanged
from citescope.sources.contract import Reader
from citescope.spark.frames import ParquetPart
from citescope.storage.files import Location
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

# These three bound what reaches the driver, whatever the size of the snapshot.
SAMPLED_PAPERS = 50_000
GROUPS_PER_SLOT = 4
MAX_PROBED_TITLES = 300_000

MIN_ADJACENT_PAPERS, MIN_OTHER_PAPERS = 50, 100
RANKED_PER_PROPOSED = 3  # The surplus replaces phrases that turn out to add no paper.
TOP_PHRASES = 10  # in the summary and in the queries


def run_suggest(spark: Spark, study: Study) -> Results:
    """Rank the phrases that may be missing from the study's keywords or query."""
    if study.vocabulary.selects_all:
        raise InputError("Every paper is selected, so no term can be missing. Add keywords or a query first.")
    with open_run(spark, study) as run:
        source = open_source(study.required_source(), run.cluster)
        _ = source.content_version  # Fixed before the scan, so that a change during either scan is detected.
        network = build_network(run)
        require_citations(network)
        inputs = [network.key, study.suggest, study.query]
        stage = run.stage("suggest", inputs, partial(_write_suggestions, run, source, network))
        return run.publish("suggest", [stage], _build_summary(stage))


def _write_suggestions(run: Run, source: Reader, network: Network, writer: StageWriter) -> None:
    reader = source.prepare(run.cluster, run.stages)
    ids = network.read_papers(["paper_id"])["paper_id"].combine_chunks()
    # No new term can add a paper that satisfies the main clause already, and fails another one.
    vocabulary, phrase_count = run.study.vocabulary, run.study.suggest.phrases
    is_matched = mask_expression(len(ids), network.arrays.tags, vocabulary.main_clause) | network.arrays.in_reference
    selected_ids, network_ids = ids.filter(is_matched), ids.filter(network.in_network)
    titles = extract_unselected_titles(run.cluster, reader, selected_ids, network_ids, writer.scratch)
    suggestions = _find_suggestions(run, network, titles)
    added_counts = _count_added_papers(run, reader, suggestions, writer.scratch)
    require_unchanged(source, run.cluster)
    # A phrase adds nothing if `exclude` or the query's other clauses reject all its papers.
    rows = [item._asdict() | {"papers_added": added_counts.get(item.phrase)} for item in suggestions]
    rows = [row for row in rows if row["papers_added"] != 0][:phrase_count]
    writer.write(SUGGESTIONS, [row | {"rank": rank} for rank, row in enumerate(rows, 1)])
    top_phrases = [str(row["phrase"]) for row in rows[:TOP_PHRASES]]
    writer.write_facts(
        SuggestFacts(
            unselected_titles=titles.papers,
            adjacent_titles=titles.adjacent,
            reference_keywords=[vocabulary.names[tag] for tag in vocabulary.topic_tags],
            too_few=titles.adjacent < MIN_ADJACENT_PAPERS or titles.papers - titles.adjacent < MIN_OTHER_PAPERS,
            queries=format_platform_queries(run.study, top_phrases) if rows else {},
            alternative_line=format_alternative(run.study, top_phrases) if rows else None,
        )
    )


def _find_suggestions(run: Run, network: Network, titles: UnselectedTitles) -> list[Suggestion]:
    """Extract the candidates and their cohesion from a sample of the adjacent papers, and count them in all papers."""
    from scipy.sparse import csr_array

    if not titles.adjacent:
        return []
    settings, share = run.study.suggest, min(1.0, SAMPLED_PAPERS / titles.adjacent)
    sample = pa.concat_tables(_map_groups(run, titles, partial(_sample_adjacent_papers, share), "Sampling titles"))
    candidates = extract_candidates(sample["text"].to_pylist(), settings.max_words, round(settings.min_titles * share))
    if not (phrases := candidates.phrases):
        return []
    counts = np.sum(_map_groups(run, titles, partial(_count_phrases, phrases), "Counting phrases"), axis=0)

    neighbors = sample["neighbors"].combine_chunks()
    linked_nodes, columns = np.unique(neighbors.flatten().to_numpy(), return_inverse=True)
    entries = np.ones(len(columns)), (pc.list_parent_indices(neighbors).to_numpy(), columns)
    links = csr_array(entries, shape=(len(sample), len(linked_nodes)))
    nodes = np.flatnonzero(network.in_network)[linked_nodes]
    network_texts = join_texts(
        network.read_papers(["title"])["title"].take(nodes),
        network.read_details(["author_keywords"])["author_keywords"].take(nodes),
    )
    cohesion = compute_cohesion(phrases, sample["text"], network_texts, links)
    ranked = rank_phrases(run.study.vocabulary, candidates, counts, cohesion, settings.min_titles)
    return list(islice(ranked, RANKED_PER_PROPOSED * settings.phrases))


def _map_groups[Value](
    run: Run, titles: UnselectedTitles, function: Callable[[list[ParquetPart]], Value], label: str
) -> list[Value]:
    group_count = min(len(titles.parts), GROUPS_PER_SLOT * run.cluster.slots)
    groups = [titles.parts[first::group_count] for first in range(group_count)]
    costs = [sum(part.row_count for part in group) / TITLES_PER_SECOND for group in groups]
    return run.cluster.map(function, groups, label=label, costs=costs)


def _sample_adjacent_papers(share: float, parts: list[ParquetPart]) -> pa.Table:
    """Whether a paper is drawn depends on its title alone, not on the part that holds it."""
    samples = []
    for table in (part.read() for part in parts):
        table = table.filter(table["adjacent"])
        hashes = np.array([zlib.crc32(title.encode()) for title in table["title"].to_pylist()], np.int64)
        table = table.filter(hashes < share * 2**32)
        texts = join_texts(table["title"], table["author_keywords"])
        samples.append(pa.table({"text": texts, "neighbors": table["neighbors"]}))
    return pa.concat_tables(samples)


def _count_phrases(phrases: list[str], parts: list[ParquetPart]) -> np.ndarray:
    def read_batches() -> Iterator[tuple[pa.Array, np.ndarray]]:
        for table in (part.read(["title", "author_keywords", "adjacent"]) for part in parts):
            yield join_texts(table["title"], table["author_keywords"]), table["adjacent"].to_numpy()

    return count_papers(phrases, read_batches())


def _count_added_papers(run: Run, reader: Reader, suggestions: list[Suggestion], scratch: Location) -> dict[str, int]:
    """Count the papers that each phrase would add, abstracts included. The commonest phrases may be left uncounted."""
    limit = run.study.suggest.phrases
    ordered = [
        item
        for group in (suggestions[:limit], suggestions[limit:])
        for item in sorted(group, key=lambda item: item.unselected_titles)
    ]
    phrase_count = (np.cumsum([item.unselected_titles for item in ordered]) <= MAX_PROBED_TITLES).sum()
    phrases = [item.phrase for item in ordered[:phrase_count]]
    if not phrases:
        return {}
    counts = count_near_misses(run.cluster, reader, run.study.vocabulary.with_probes(phrases), scratch)
    return dict(zip(phrases, counts, strict=True))


def _build_summary(stage: Stage) -> list[str]:
    facts = stage.read_facts(SuggestFacts)
    evidence = (
        f"{format_count(facts.unselected_titles, 'unselected title')}, {facts.adjacent_titles:,} of them next to the "
        "network"
    )
    best = [_format_suggestion(row) for row in stage.table(SUGGESTIONS).slice(0, TOP_PHRASES).to_pylist()]
    if facts.too_few:
        warning = (
            f"The source holds too few unselected papers to tell which keywords are missing: {evidence}. "
            "Use a source that reaches beyond the keywords, such as a whole snapshot."
        )
        sentences = [warning, *([f"On this weak evidence: {format_list(best)}."] if best else [])]
    else:
        finding = f"Keywords to consider: {format_list(best)}." if best else "No phrase recurs often enough to propose."
        sentences = [finding, f"Judged from {evidence}."]
    return sentences + facts.format_query_lines()


def _format_suggestion(row: dict[str, Any]) -> str:
    if row["papers_added"] is None:
        return f"{quote_text(row['phrase'])} (in {row['unselected_titles']:,} titles)"
    return f"{quote_text(row['phrase'])} (adds {format_count(row['papers_added'], 'paper')})"
