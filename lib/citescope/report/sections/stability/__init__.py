"""The stability study's section: the answer, the map, the evidence, the keyword audit and the methods."""

from __future__ import annotations

from typing import TYPE_CHECKING

from citescope.common.formatting import format_count
from citescope.config.communities import MAX_SEARCHES
from citescope.config.stability import SEARCH_MULTIPLIER
from citescope.report.blocks import (
    Block,
    Definitions,
    Heading,
    Link,
    Numbers,
    Paragraph,
    Quotation,
    Section,
    make_verdict_badge,
)
from citescope.report.field import build_field_blocks
from citescope.report.sections.stability import keyword_figures, tables, variant_figures
from citescope.report.sections.stability.audit import Audit
from citescope.report.sections.stability.findings import StabilityTables, format_number
from citescope.report.sections.stability.methods import build_methods_blocks
from citescope.schemas.keywords import AuditFacts
from citescope.schemas.network import SelectionFacts
from citescope.schemas.profiles import ProfileFacts
from citescope.schemas.stability import TOPIC_EFFECTS

if TYPE_CHECKING:
    from citescope.storage.results import Results

_TITLE = "Would the map survive other keywords?"
_KEYWORD_TABLE_LINK = Link("See what each keyword does", "#stability-what-each-keyword-does")
_DEFINITIONS = {
    "Effect": "The share of a remaining paper's community, or topic, that changes because of a choice, beyond what "
    "changes between two searches anyway. It is a mean over the whole map, or over one topic.",
    "Random removal": "The network without as many papers as a keyword takes, chosen at random.",
}


def build(results: Results) -> Section:
    summary = results.summary("stability")
    if not results.has(TOPIC_EFFECTS):
        warning = "These results are from a version without a consensus map. Run `citescope stability` again."
        field_blocks = build_field_blocks(results, dict.fromkeys(results.facts("stability")["keywords"], ()))
        return Section(_TITLE, [Paragraph(warning, "warning"), *map(Paragraph, summary), *field_blocks])
    findings, audit = StabilityTables(results), Audit(results)
    entries = {name: [*lines, *audit.facts(name)] for name, lines in tables.build_keyword_entries(findings).items()}
    warnings = _list_warnings(results)
    # The answer is followed by a sentence for each keyword that matters.
    answer_count = 1 + sum(sentence.startswith(("Without ", "Smaller effects")) for sentence in summary[1:6])
    return Section(
        _TITLE,
        [
            *make_verdict_badge(summary[:answer_count]),
            *([Paragraph([_KEYWORD_TABLE_LINK], "verdict")] if answer_count > 1 else []),
            _build_headline_numbers(findings),
            *(Paragraph(sentence) for sentence in summary[answer_count:] if sentence not in warnings),
            *(Paragraph(warning, "warning") for warning in warnings),
            *build_field_blocks(results, entries),
            *_build_verdict_blocks(findings),
            *_build_score_blocks(findings),
            *audit.blocks(findings.facts.keywords),
            *build_methods_blocks(findings, warnings),
        ],
    )


def _list_warnings(results: Results) -> list[str]:
    """Return the warnings about the source, the keywords and the profiles."""
    return [
        *results.read_facts("network", SelectionFacts).reading_notes,
        *results.read_facts("stability", AuditFacts).keyword_notes,
        *results.read_facts("stability", ProfileFacts).profile_warnings,
    ]


def _build_headline_numbers(findings: StabilityTables) -> Numbers:
    columns = {"papers": "nodes", "citations": "edges", "communities": "communities", "topics": "topics"}
    counts = {label: findings.reference[column] for label, column in columns.items()} | {
        "keywords": len(findings.facts.keywords),
        "selected papers not on the map": findings.facts.selected_papers - findings.reference["nodes"],
    }
    return Numbers({label: f"{count:,}" for label, count in counts.items()})


def _build_verdict_blocks(findings: StabilityTables) -> list[Block]:
    blocks: list[Block] = [Heading("What each keyword does")]
    if findings.judged:
        blocks += [keyword_figures.build_verdict_figure(findings), Definitions(_DEFINITIONS)]
    if findings.left_out:
        blocks.append(tables.build_verdict_table(findings, findings.left_out, "Keywords", "Left out"))
    if alternatives := findings.list_variants("alternative"):
        blocks.append(tables.build_verdict_table(findings, alternatives, "Alternatives", "Alternative"))
    if findings.affected_topics:
        blocks.append(tables.build_topic_table(findings))
    return [*blocks, *_build_undecided_blocks(findings)]


def _build_undecided_blocks(findings: StabilityTables) -> list[Block]:
    """Say how many undecided verdicts more searches would decide, and give the settings that run them."""
    verdicts = [verdict for variant in findings.judged for verdict in findings.get_verdicts(variant).values()]
    decidable = [verdict["decidable"] for verdict in verdicts if verdict["decidable"] is not None]
    if not decidable:
        return []
    controls = findings.facts.controls
    settings = {
        "communities.searches": SEARCH_MULTIPLIER * controls.searches,
        "stability.extra_seeds": SEARCH_MULTIPLIER * (controls.seeds + controls.extra_seeds) - controls.seeds,
    }
    opening = "“Undecided” means that the effect is close to the tolerance: quote it with its interval."
    if not any(decidable) or max(settings.values()) > MAX_SEARCHES:
        return [Paragraph(f"{opening} More searches are unlikely to help.", "note")]
    advice = (
        f"{opening} Running again with the options below, for {SEARCH_MULTIPLIER} times the searches, could decide "
        f"about {sum(decidable):,} of the {format_count(len(decidable), 'undecided interval')}; "
        "finished searches are reused."
    )
    options = " ".join(f"--set {name}={value}" for name, value in settings.items())
    return [Paragraph(advice, "note"), Quotation(options, code=True)]


def _build_score_blocks(findings: StabilityTables) -> list[Block]:
    floor, ceiling = (format_number(findings.compute_mean("rerun", score)) for score in ("shuffled_nmi", "nmi"))
    limits = f" Shuffled labels have an NMI of {floor}, and a rerun of the unchanged network {ceiling} on average."
    purity = findings.facts.purity
    blocks: list[Block] = [
        Heading("Scores and controls"),
        Paragraph(
            "Each score compares one search of a variant with one search of the reference network, on the papers that "
            "they share, and is 1 when the communities are the same. AMI and ARI are 0 by chance, but NMI is not."
            + (limits if findings.reference["scorable"] else "")
            + f" A community's most frequent keyword matches {purity.mean:.1%} of its papers on average "
            f"(standard deviation {purity.sd:.1%})."
        ),
    ]
    if any(variant["scorable"] for variant in findings.left_out):
        blocks.append(keyword_figures.build_score_figure(findings))
    if findings.get_band("nmi"):
        blocks.append(variant_figures.build_control_figure(findings))
    if findings.facts.spreads["nmi"] is not None:
        blocks.append(variant_figures.build_spread_figure(findings))
    if len(findings.list_variants("best_case")) > 1:
        blocks.append(variant_figures.build_order_figure(findings))
    if findings.facts.pca.variance[1] > 1e-9:
        blocks.append(variant_figures.build_pca_figure(findings))
    return [*blocks, tables.build_variant_table(findings)]
