"""The tables of verdicts and variants. Their links open a keyword's entry, or show a variant on the map."""

from citescope.common.formatting import format_count, quote_text
from citescope.report.addresses import get_group_address, get_keyword_address, get_variant_address
from citescope.report.blocks import Badge, Column, Link, Table
from citescope.report.sections.stability.findings import (
    PLURALS,
    SCORE_NAMES,
    Row,
    StabilityTables,
    format_scores,
    is_unchanged,
)
from citescope.report.variants import format_variant_title
from citescope.schemas.stability import LEVELS, NOT_JUDGED

_BADGES = {
    "regroups": Badge("regroup", "bad"),
    "holds": Badge("hold", "good"),
    "undecided": Badge("undecided", "unsure"),
    "too small": Badge("too small", "muted"),
    NOT_JUDGED: Badge(NOT_JUDGED, "muted"),
    "thins": Badge("only thinned", "good"),
    "nothing": Badge("none", "good"),
}
_REGROUP_SENTENCES = {
    "regroups": "The remaining papers regroup",
    "holds": "The remaining papers hold",
    "undecided": "Whether the remaining papers regroup is undecided",
    "too small": "Too few papers remain to judge",
    NOT_JUDGED: "Not judged, since the source lacks most of the papers that this would add",
}
_COMPARISONS = {"more": "more than", "less": "less than", "similar": "not clearly different from"}
_MAX_TOPICS_PER_ENTRY = 3


def build_verdict_table(findings: StabilityTables, variants: list[Row], title: str, first_heading: str) -> Table:
    rows = []
    for variant in variants:
        name, verdicts = variant["variant"].partition(":")[2], findings.get_verdicts(variant)
        has_entry = verdicts["topic"]["keyword"] in findings.facts.keywords
        row = {
            "name": Link(name, get_keyword_address(name) if has_entry else None),
            "lost": findings.reference["nodes"] - variant["shared"],
            "added": verdicts["topic"]["added"],
            "random_effect": verdicts["community"]["random_effect"],
            "versus_random": verdicts["community"]["versus_random"],
            "map": Link("Map", get_variant_address(variant["variant"])),
        }
        for level, verdict in verdicts.items():
            row[f"{level}_loss"] = _make_loss_badge(verdict)
            row[f"{level}_effect"], row[f"{level}_regroup"] = verdict["effect"], _BADGES[verdict["regroup"]]
        rows.append(row)
    columns = [
        Column("name", first_heading),
        Column("lost", "Papers lost", ","),
        *([Column("added", "Papers added", ",")] if any(row["added"] for row in rows) else []),
        *(Column(f"{level}_loss", f"{PLURALS[level].capitalize()} lost") for level in LEVELS),
        Column("community_effect", "Effect on communities", "z.1%"),
        Column("community_regroup", "Communities"),
        Column(
            "random_effect", "Random removal", "z.1%", "The effect on communities of removing as many random papers"
        ),
        Column("versus_random", "Against random"),
        Column("topic_effect", "Effect on topics", "z.1%"),
        Column("topic_regroup", "Topics"),
        Column("map", ""),
    ]
    caption = (
        "A topic or community is lost when it loses over half of its papers. “Within chance” means "
        "that removing as many random papers could do the same."
    )
    return Table(title, columns, rows, caption, limit=len(rows))


def _make_loss_badge(verdict: Row) -> Badge:
    if verdict["loss"] == "removes":
        return Badge(f"{verdict['groups_lost']:,}", "bad")
    if verdict["loss"] == "thins" and verdict["groups_lost"]:
        return Badge(f"{verdict['groups_lost']:,}, within chance", "muted")
    return _BADGES[verdict["loss"]]


def build_topic_table(findings: StabilityTables) -> Table:
    variants = {variant["variant"]: variant for variant in findings.judged}
    rows = [
        row
        | {
            "link": Link(format_variant_title(variants[row["variant"]]), get_variant_address(row["variant"])),
            "label": Link(findings.topic_labels[row["topic"]], get_group_address("topic", row["topic"])),
            "badge": _BADGES[row["regroup"]],
            "level": PLURALS[row["level"]],
        }
        for row in findings.affected_topics
    ]
    columns = [
        Column("link", "Variant"),
        Column("label", "Within the topic"),
        Column("papers", "Papers left", ","),
        Column("level", "Effect on"),
        *(Column(name, name.capitalize(), "z.0%") for name in ("effect", "low", "high")),
        Column("random_effect", "Random removal", "z.0%"),
        Column("badge", "Verdict"),
    ]
    caption = (
        "The topics that a variant changes more than chance does, even if the map as a whole holds. "
        f"The {findings.confidence} intervals hold together over all variants and topics."
    )
    return Table("Effects within one topic", columns, rows, caption)


def build_keyword_entries(findings: StabilityTables) -> dict[str, list[tuple[str, list[str]]]]:
    """Return each keyword's verdicts as headings with sentences."""
    entries: dict[str, list[tuple[str, list[str]]]] = {keyword: [] for keyword in findings.facts.keywords}
    for variant in findings.left_out:
        entry = entries.get(variant["dropped"][0], [])  # A group or clause has no entry.
        if is_unchanged(variant):
            entry.append(("Without it", ["Not judged: the network is the same."]))
            continue
        changes = f"{format_count(findings.reference['nodes'] - variant['shared'], 'paper')} lost"
        if added_count := variant["nodes"] - variant["shared"]:
            changes += f", {added_count:,} added"
        entry.append(("Without it", [f"{changes}; {format_scores(variant)}"]))
        for level, verdict in findings.get_verdicts(variant).items():
            topics = [
                row for row in findings.affected_topics if (row["variant"], row["level"]) == (verdict["variant"], level)
            ]
            within_topics = [
                f"Within {quote_text(findings.topic_labels[row['topic']])}: {_format_effect(row)}."
                for row in topics[:_MAX_TOPICS_PER_ENTRY]
            ]
            sentences = [_describe_loss(verdict), _describe_regrouping(verdict), *within_topics]
            entry.append((PLURALS[level].capitalize(), sentences))
    return entries


def _describe_loss(verdict: Row) -> str:
    doubt = ", though that may depend on the seed" if verdict["loss"] == "undecided" else ""
    if not verdict["groups_lost"]:
        return f"None is lost{doubt}; the largest loss is {verdict['largest_loss']:.0%} of the papers of one."
    chance = ", which removing as many random papers could also do" if verdict["loss"] == "thins" else ""
    return f"{verdict['groups_lost']:,} lost{doubt}{chance}."


def _describe_regrouping(verdict: Row) -> str:
    sentence = _REGROUP_SENTENCES[verdict["regroup"]]
    if verdict["effect"] is None:
        return f"{sentence}."
    sentence += f": {_format_effect(verdict)}, from {format_count(verdict['seeds'], 'search', 'searches')}"
    if verdict["versus_random"]:
        comparison = _COMPARISONS[verdict["versus_random"]]
        sentence += f"; {comparison} the {verdict['random_effect']:z.1%} of a random removal"
    return f"{sentence}." + (" More searches could decide it." if verdict["decidable"] else "")


def _format_effect(row: Row) -> str:
    return f"effect {row['effect']:z.1%} ({row['low']:z.1%} to {row['high']:z.1%})"


def build_variant_table(findings: StabilityTables) -> Table:
    scores = ("nmi", "ami", "ari", "topic_nmi")
    columns = [
        Column("link", "Variant"),
        Column("nodes", "Papers", ","),
        Column("edges", "Citations", ","),
        Column("communities", "Communities", ","),
        *(Column(score, SCORE_NAMES[score], ".3f") for score in scores),
        Column("mean_degree", "Degree", ".2f", "Mean citations made and received"),
        Column("clustering", "Clustering", ".3f"),
        Column("mean_neighbor_degree", "Neighbour degree", ".1f"),
    ]
    mapped = [*findings.judged, *findings.list_variants("worst_case", "best_case", "rerun")]
    addresses = {variant["variant"]: get_variant_address(variant["variant"]) for variant in mapped}
    rows = [
        variant
        | {"link": Link(format_variant_title(variant), addresses.get(variant["variant"]))}
        | ({} if variant["scorable"] else dict.fromkeys(scores))
        for variant in [
            *findings.list_variants("reference", "baseline"),
            *mapped,
            *findings.list_variants("random_removal"),
        ]
    ]
    caption = "Scores are left blank where a variant shares too few papers with the reference."
    return Table("All variants", columns, rows, caption)
