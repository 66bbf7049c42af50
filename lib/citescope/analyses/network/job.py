"""`citescope network`: scans the source once and stores the papers, their citations and their components."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from citescope.analyses.network.components import write_components
from citescope.analyses.network.links import build_links, describe_relation
from citescope.analyses.run import Run, Spark, open_run
from citescope.common.arrays import pack_pairs, unpack_pairs
from citescope.common.errors import InputError
from citescope.common.formatting import format_count, format_list
from citescope.config.network import RELATION_LABELS
from citescope.config.study import Study
from citescope.graph.adjacency import undirected
from citescope.network.stored import (
    CITATIONS_FILE,
    SELECTION_FILE,
    Network,
    NetworkArrays,
    store_arrays,
)
from citescope.schemas.network import (
    CANDIDATE_CITATIONS,
    CITATIONS,
    COVERAGE,
    InputFacts,
    SelectionFacts,
)
from citescope.schemas.relations import LinkFacts
from citescope.sources import Reader, open_source, require_unchanged
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

if TYPE_CHECKING:
    from citescope.network.scan import ScanResult

# Above this size of input, a local JVM is tuned for throughput instead of start-up.
LARGE_SOURCE_BYTES = 500_000_000
_UNREADABLE_ROW_NOUNS = {
    "records_rejected": "record",
    "abstracts_rejected": "abstract row",
    "damaged_abstracts": "inverted abstract",
    "reference_rows_rejected": "reference row",
    "removals_rejected": "deletion or merge row",
}


def run_network(spark: Spark, study: Study) -> Results:
    """Select the study's papers and store their citation network."""
    with open_run(spark, study) as run:
        return run.publish("network", *_summarize_network(run, _build_stages(run)), requires=())


def build_network(run: Run) -> Network:
    """Return the study's network, and include it in what the run publishes. It is scanned unless it is stored."""
    network = _build_stages(run)
    run.register_analysis("network", *_summarize_network(run, network), requires=())
    return network


def open_reader(run: Run) -> Reader:
    """Open the study's source and prepare it for scanning."""
    return open_source(run.study.required_source(), run.cluster).prepare(run.cluster, run.stages)


def require_citations(network: Network) -> None:
    """Raise InputError if the reference network has no links."""
    counts = network.counts
    if counts["network_papers"] < 2:
        if network.links and counts["references_listed"]:
            label = RELATION_LABELS[network.links.read_facts(LinkFacts).relation]
            raise InputError(f"No two selected papers are linked by {label}. Change network.relation, or add keywords.")
        advice = network.selection_facts.how_to_get_references
        if counts["citations_to_unselected"]:
            advice = "They cite only papers that are not selected, so add keywords."
        papers = format_count(counts["reference_papers"], "selected paper")
        raise InputError(f"There are no citations among the {papers}. {advice}")


def get_reading_notes(network: Network) -> list[str]:
    """Return the warnings about the source that the user should see without opening the report."""
    return network.selection_facts.reading_notes


def _build_stages(run: Run) -> Network:
    settings = run.study.required_source()
    reader = open_source(settings, run.cluster)
    inputs = [reader.content_version, settings, run.study.vocabulary.description, run.study.vocabulary.notes]
    selection = run.stage("selection", inputs, partial(_build_selection, run, reader))
    links = build_links(run, selection)
    components = run.stage("components", (links or selection).key, partial(write_components, run, selection, links))
    return Network(selection, components, links)


def _build_selection(run: Run, source: Reader, writer: StageWriter) -> None:
    from citescope.network.scan import select_papers

    vocabulary, source_bytes = run.study.vocabulary, sum(file.size for file in source.files)
    source.require_scope(run.study)
    run.cluster.start(is_large=source_bytes > LARGE_SOURCE_BYTES)
    reader = source.prepare(run.cluster, run.stages)
    scan = select_papers(run.cluster, reader, vocabulary, run.task_cache("scan").directory, writer.directory)
    require_unchanged(source, run.cluster)

    ids, citing, cited = scan.papers["paper_id"], scan.citing, scan.cited
    arrays = NetworkArrays(
        undirected(len(ids), citing, cited),
        scan.tags,
        _find_mutual_pairs(citing, cited),
        np.array(vocabulary.reference, dtype=np.int32),
        vocabulary.reference_expression,
    )
    store_arrays(writer.directory, arrays)
    papers = scan.papers.append_column("key", [scan.keys]).append_column("is_published", [scan.is_published])
    (writer.directory / SELECTION_FILE).write_table(papers)
    (writer.directory / CITATIONS_FILE).write_table(pa.table({"citing": citing, "cited": cited}))
    is_published = scan.is_published[citing] & scan.is_published[cited]
    writer.write(CITATIONS, {"citing": ids.take(citing[is_published]), "cited": ids.take(cited[is_published])})
    if not is_published.all():
        ends = {"citing": citing, "cited": cited}
        writer.write(CANDIDATE_CITATIONS, {name: ids.take(nodes[~is_published]) for name, nodes in ends.items()})
    writer.write(COVERAGE, scan.coverage)
    facts = SelectionFacts(
        counts=scan.counts,
        near_misses=scan.near_misses,
        skipped_ablations=scan.skipped_ablations | dict.fromkeys(source.list_uncovered_ablations(run.study), 0),
        rejections=scan.rejections,
        reading_notes=[*_list_reading_notes(scan, reader), *vocabulary.notes],
        how_to_get_references=reader.how_to_get_references,
        id_prefix=reader.id_prefix,
        input=InputFacts(
            format=source.settings.format,
            fingerprint=source.fingerprint,
            release=source.release,
            files=len(source.files),
            bytes=source_bytes,
        ),
    )
    writer.write_facts(facts)


def _list_reading_notes(scan: "ScanResult", reader: Reader) -> list[str]:
    counts = scan.counts
    unread = [format_count(counts[name], noun) for name, noun in _UNREADABLE_ROW_NOUNS.items() if counts.get(name)]
    example = f" For example: {scan.rejections[0].rstrip('.')}." if scan.rejections else ""
    notes = [f"{format_list(unread)} could not be read.{example}"] if unread else []
    notes += scan.cautions
    if counts["unmatched"] and scan.coverage["papers"].equals(scan.coverage["without_abstract"]):
        notes.append("The source has no abstracts, so the keywords were matched against titles alone.")
    if not counts["references_listed"]:
        is_absent = scan.coverage["papers"].equals(scan.coverage["without_references"])
        subject = "The source has" if is_absent else "The selected papers have"
        notes.append(f"{subject} no cited references, so there are no citations. {reader.how_to_get_references}")
    for name in ("year", "date"):
        if unreadable := counts.get(f"unreadable_{name}s"):
            notes.append(f"{format_count(unreadable, name)} could not be read, and counted as missing.")
    return notes


def _find_mutual_pairs(citing: np.ndarray, cited: np.ndarray) -> np.ndarray:
    pairs = np.sort(pack_pairs(np.minimum(citing, cited), np.maximum(citing, cited)))
    return np.stack(unpack_pairs(pairs[1:][pairs[1:] == pairs[:-1]]))


def _summarize_network(run: Run, network: Network) -> tuple[list[Stage], list[str]]:
    """Return the stages to publish, and the summary."""
    counts = network.counts

    def format_size(prefix: str, conjunction: str) -> str:
        papers, citations = (format_count(counts[f"{prefix}_{noun}s"], noun) for noun in ("paper", "citation"))
        return f"{papers} {conjunction} {citations}"

    selected, largest = format_size("reference", "with"), format_size("network", "and")
    summary = f"Selected {selected} among them; the largest component has {largest}."
    stages, notes = describe_relation(run, network)
    return [network.selection, network.components, *stages], [summary, *notes, *get_reading_notes(network)]
