"""A methods paragraph made from the study's own settings, versions and counts."""

from typing import Any

from citescope.common.formatting import format_count, format_list
from citescope.config.communities import CommunitySettings
from citescope.config.network import RELATION_LABELS
from citescope.report.blocks import Block, Heading, Paragraph, Quotation
from citescope.report.sections.stability.findings import StabilityTables
from citescope.schemas.network import COVERAGE, ComponentFacts, SelectionFacts
from citescope.schemas.profiles import TREND_FACTOR, ProfileFacts
from citescope.schemas.stability import REPRODUCIBLE_FROM

_SOURCES = {
    "mag": "the Microsoft Academic Graph",
    "openalex": "OpenAlex",
    "wos": "a Web of Science export",
    "table": "a bibliographic table",
}
_REFERENCES = """\
Benatti, Arruda, Silva, Comin and Costa (2023). On the stability of citation networks. Physica A 610, 128399.
Gates, Wood, Hetrick and Ahn (2019). Element-centric clustering comparison unifies overlaps and hierarchy. \
Scientific Reports 9, 8574.
Hubert and Arabie (1985). Comparing partitions. Journal of Classification 2, 193–218.
Rosvall and Bergstrom (2008). Maps of random walks on complex networks reveal community structure. PNAS 105, 1118–1123.
Traag, Waltman and van Eck (2019). From Louvain to Leiden: guaranteeing well-connected communities. \
Scientific Reports 9, 5233.
Vinh, Epps and Bailey (2010). Information theoretic measures for clusterings comparison: variants, properties, \
normalization and correction for chance. Journal of Machine Learning Research 11, 2837–2854."""


def build_methods_blocks(findings: StabilityTables, warnings: list[str]) -> list[Block]:
    sentences = [
        *_describe_selection(findings),
        *_describe_searches(findings),
        *_describe_comparison(findings),
        *_describe_verdicts(findings),
        *_describe_profiles(findings),
        _describe_software(findings),
        *(["Limitations:", *warnings] if warnings else []),
    ]
    return [
        Heading("Methods"),
        Paragraph("Written from this run's settings, to paste into a paper.", "note"),
        Quotation(f"{' '.join(sentences)}\n\n{_REFERENCES}"),
    ]


def _describe_selection(findings: StabilityTables) -> list[str]:
    study, keywords = findings.entry["study"], findings.facts.keywords
    source = findings.results.read_facts("network", SelectionFacts).input
    counts = findings.results.read_facts("network", ComponentFacts).counts
    origin = _SOURCES.get(source.format, _SOURCES["table"]) + (f" (release {source.release})" if source.release else "")
    if merged := (study["source"] or {}).get("merge"):
        origin += f", merged with {format_count(len(merged), 'other export')},"
    if study["query"]:
        rule = f"that match the query {' '.join(study['query'].split())}"
    else:
        coverage = findings.results.table(COVERAGE)
        fields = "title" if coverage["papers"].equals(coverage["without_abstract"]) else "title or abstract"
        choice = f"any of {len(keywords):,} keywords" if len(keywords) > 1 else "one keyword"
        rule = f"whose {fields} matches {choice} ({'; '.join(keywords)})"
    sentences = [
        f"From {origin} we selected the {counts['reference_papers']:,} papers {rule}.",
        "Terms match whole words, ignoring case and accents, without stemming.",
    ]
    if not study["query"]:
        sentences.append("Plurals match too.")
    if not study["query"] and any(keyword.startswith("=") or "*" in keyword for keyword in keywords):
        sentences.append("A leading = turns plural matching off, and * stands for any ending.")
    for keyword, spellings in study["synonyms"].items():
        sentences.append(f"We also accepted {_format_options(spellings)} for “{keyword}”.")
    for keyword, context in study["context"].items():
        sentences.append(f"We counted “{keyword}” only in papers that also match {_format_options(context)}.")
    if exclusions := _list_exclusions(study, counts):
        sentences.append(f"The selection excludes {format_list(exclusions)}.")
    if counts["other_versions"]:
        sentences.append("Several versions of one paper counted once.")
    return [
        *sentences,
        f"We linked the selected papers by {RELATION_LABELS[study['network']['relation']]}. The reference network is "
        f"their largest connected component: {findings.reference['nodes']:,} papers, with "
        f"{findings.reference['edges']:,} citations among them.",
    ]


def _list_exclusions(study: dict[str, Any], counts: dict[str, int]) -> list[str]:
    filters = [
        (counts["undated"], "papers without a date"),
        (counts["paratext"], "paratext"),
        (counts["expansion"], "OpenAlex's expansion works"),
        (study["exclude"], f"papers that match {_format_options(study['exclude'])}"),
    ]
    if source := study["source"]:
        filters[:0] = [
            (source["since"], f"papers published before {source['since']}"),
            (source["until"], f"papers published after {source['until']}"),
            (source["types"], f"document types other than {format_list(source['types'])}"),
            (source["languages"], f"languages other than {format_list(source['languages'])}"),
            (not source["include_retracted"], "retracted papers"),
        ]
    return [description for applies, description in filters if applies]


def _format_options(phrases: list[str]) -> str:
    return " or ".join(f"“{phrase}”" for phrase in phrases)


def _describe_searches(findings: StabilityTables) -> list[str]:
    settings = CommunitySettings.model_validate(findings.entry["study"]["communities"])
    facts, reference = findings.facts, findings.reference
    infomap, trials = f"Infomap {findings.entry['versions']['infomap']}", format_count(facts.trials, "trial")
    map_equation = "minimising the undirected two-level map equation (Rosvall and Bergstrom 2008;"
    method = {
        "fast": f"{map_equation} citescope's optimizer, {trials}",
        "infomap": f"{map_equation} {infomap}, best of {trials}",
        "leiden": f"maximising modularity at the map equation's granularity (Leiden algorithm, {trials}",
    }[settings.optimizer]
    searches = f"{facts.controls.searches:,} independent searches"
    origin = f"the consensus of {searches}" if facts.consensus else f"the first of {searches}"
    return [
        f"We searched for communities by {method}, seed {settings.seed}), and grouped them into topics by modularity "
        f"at resolution {facts.topic_resolution:g} with the Leiden algorithm (Traag et al. 2019), merging very small "
        "topics into their neighbours.",
        *([f"{infomap} confirmed the codelength of the first search."] if facts.infomap_check else []),
        f"The map is {origin}, and has {format_count(reference['communities'], 'community', 'communities')} in "
        f"{format_count(reference['topics'], 'topic')}.",
        "A group's confidence is the mean Jaccard overlap with the group that each search puts its papers in; we call "
        f"it reproducible from {REPRODUCIBLE_FROM:g}.",
    ]


def _describe_comparison(findings: StabilityTables) -> list[str]:
    rerun_count, removal_count, alternative_count = (
        len(findings.list_variants(name)) for name in ("rerun", "random_removal", "alternative")
    )
    orders = " and along the best-case and worst-case greedy orders" if findings.list_variants("best_case") else ""
    others = f", and for {format_count(alternative_count, 'alternative selection')}" if alternative_count else ""
    sentences = [
        f"Following Benatti et al. (2023), we rebuilt the network with each keyword left out{orders}{others}, "
        "and searched each network from scratch with the same effort.",
        "We compared one search of each with one search of the reference network, on their shared papers, by "
        "normalised and adjusted mutual information (Vinh et al. 2010; arithmetic mean of the entropies) and the "
        "adjusted Rand index (Hubert and Arabie 1985), setting aside networks that share fewer than "
        f"{findings.settings.min_papers:,} papers.",
        f"The controls were {rerun_count:,} searches of the unchanged network under other seeds and "
        f"{removal_count:,} networks with papers removed at random.",
    ]
    if findings.facts.source_preselected:
        sentences.append(
            f"Since {findings.facts.source_match_share:.0%} of the source's records match the selection, these data "
            "show what dropping a term does, but not what other terms would add."
        )
    return sentences


def _describe_verdicts(findings: StabilityTables) -> list[str]:
    verdicts = [verdict for variant in findings.judged for verdict in findings.get_verdicts(variant).values()]
    sentences = [
        "We say that a keyword removes a community or topic when that group loses over half of its papers without it, "
        "and removing as many random papers would not do so."
    ]
    if search_counts := [verdict["seeds"] for verdict in verdicts if verdict["effect"] is not None]:
        fewest, most = min(search_counts), max(search_counts)
        counts = f"{fewest:,}" if fewest == most else f"{fewest:,} to {most:,}"
        sentences += [
            "A keyword's effect is the mean element-centric distance (Gates et al. 2019) between searches with and "
            "without it, on the shared papers, less the mean distance between searches of the same network.",
            f"We estimated it from {counts} searches of each variant, adding searches while a verdict was open, with "
            f"a {findings.confidence} jackknife interval that is Bonferroni-corrected for the number of verdicts.",
            f"The map holds when that interval is below {findings.settings.tolerance:g}, regroups when it is above, "
            "and is otherwise undecided.",
        ]
    return sentences


def _describe_profiles(findings: StabilityTables) -> list[str]:
    facts = findings.results.read_facts("stability", ProfileFacts)
    own_names = f"; we named {format_count(len(facts.named_topics), 'topic')} ourselves" if facts.named_topics else ""
    trends = (
        f"A topic is emerging (fading) when its share of the papers from {facts.recent_from} on is at least "
        f"{TREND_FACTOR:g} times higher (lower) than before, and the Bonferroni-corrected Katz interval of that ratio "
        "excludes 1."
    )
    return [
        "Labels are whole phrases from titles and author keywords that occur in at least a tenth of a group's papers, "
        f"and at least twice as often there as elsewhere{own_names}.",
        *([] if facts.recent_from is None else [trends]),
        "Rankings use full counting and the citations made by the selected papers; we repeated them in "
        f"{format_count(facts.ranking_variants, 'keyword variant or rerun', 'keyword variants and reruns')}.",
    ]


def _describe_software(findings: StabilityTables) -> str:
    versions = findings.entry["versions"]
    names = {"python": "Python", "pyspark": "Apache Spark", "numba": "Numba", "igraph": "igraph"}
    if findings.results.read_facts("network", ComponentFacts).components == "graphframes":
        names["graphframes-py"] = "GraphFrames"
    used = [f"{name} {versions[package]}" for package, name in names.items() if package in versions]
    return f"We used citescope {versions['citescope']} with {format_list(used)}."
