"""The tables of the keyword audit, which `citescope stability` writes, and of `citescope suggest`."""

from citescope.schemas.base import FLAG, INT, LONG, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts

KEYWORD_AUDIT = Table(
    "keyword_audit",
    "What each keyword or query term selects. The reference's come first, then those only in alternatives.",
    {
        "keyword": Column(TEXT, "As first typed."),
        "in_reference": Column(FLAG, "Whether it is in the study's `keywords` or `query`."),
        "papers": Column(LONG, "Selected papers that match it; for a negated term, candidate papers too."),
        "exclusive_papers": Column(
            LONG,
            "Those that the reference selects, or for a negated term rejects, only because of it. For a term of an "
            "alternative, those outside the reference.",
        ),
        "network_papers": Column(LONG, "Those of its papers that are in the largest component."),
        "network_share": Column(REAL, "`network_papers / papers`; null if it matches nothing."),
        "low_share": Column(
            FLAG, "At least 20 papers, and a share under half that of the other papers: it may mean something else too."
        ),
        "implied_by": Column(TEXTS, "Keywords of the reference that its wording contains, so that it adds no paper."),
        "duplicates": Column(TEXTS, "Later entries of `keywords` that were merged into it."),
        "role": Column(TEXT, "`term`, `negated` (only under NOT) or `filter` (a year, type or language)."),
    },
)

KEYWORD_OVERLAPS = Table(
    "keyword_overlaps",
    "Each pair of keywords that share papers, once, the pairs that share most first.",
    {
        "keyword": Column(TEXT, "The one with fewer papers."),
        "other": Column(TEXT, "The one with more."),
        "papers": Column(LONG, "Papers that match both."),
        "share": Column(REAL, "Of the papers of `keyword`."),
        "jaccard": Column(REAL, "Of the papers that match either."),
    },
)

KEYWORD_SAMPLES = Table(
    "keyword_samples",
    "Matches in context: for each keyword, up to three papers inside the largest component and two outside it.",
    {
        "keyword": Column(TEXT, "As first typed."),
        "paper_id": Column(TEXT, "Drawn pseudo-randomly, the same in every run."),
        "doi": Column(TEXT, "Where the source has one."),
        "title": Column(TEXT, "The paper's."),
        "in_network": Column(FLAG, "Whether the paper is in the largest component."),
        "excerpt": Column(TEXT, "The match and up to five words on either side, from one of the searched fields."),
        "match_start": Column(INT, "The character offset of the match in `excerpt`, from 0."),
        "match_end": Column(INT, "The offset after its last character."),
    },
)

NEAR_MISSES = Table(
    "near_misses",
    "Other ways of writing a keyword that occur in papers the study leaves out, the most frequent first.",
    {
        "keyword": Column(TEXT, "As first typed."),
        "near_miss": Column(TEXT, "In the syntax of `[synonyms]`, or of the study's `query`."),
        "kind": Column(TEXT, "`plural`, `spelling`, `-ing form`, `word form`, `joined` or `split`."),
        "papers_added": Column(LONG, "Papers that this synonym alone would add to the selection."),
    },
)

QUERY_ABLATIONS = Table(
    "query_ablations",
    "What the study's `query` selects without each of its terms, groups and clauses. Empty for a keyword list.",
    {
        "removed": Column(TEXT, "The label that the other tables have as `keyword`."),
        "kind": Column(TEXT, "`term` or `group` (an operand of OR), or `clause` (an operand of AND or NOT)."),
        "adds_papers": Column(FLAG, "Whether removing it broadens the selection."),
        "papers": Column(LONG, "Selected without it; null if it was not tested."),
        "change": Column(LONG, "`papers` minus the papers of the reference."),
        "candidates": Column(LONG, "The records that it would add, if that exceeded `max_candidates`."),
    },
)

SUGGESTIONS = Table(
    "suggestions",
    "Phrases that may be missing from the keywords, the best first.",
    {
        "rank": Column(LONG, "From 1."),
        "phrase": Column(TEXT, "Ready to be listed in `keywords`."),
        "score": Column(REAL, "Defined in docs/suggest.md."),
        "adjacent_titles": Column(LONG, "Those of `unselected_titles` that cite the network or are cited by it."),
        "unselected_titles": Column(LONG, "Unselected papers with it in their title or author keywords."),
        "papers_added": Column(
            LONG, "Papers that it alone would add, abstracts included; null if it is too common to count."
        ),
        "cohesion": Column(REAL, "How much the adjacent papers' citations concentrate, as a log ratio; 0 is chance."),
    },
)


class AuditFacts(Facts):
    keyword_notes: list[str]
    synonym_lines: list[str]  # TOML, for a keyword list
    query_lines: list[str] = []  # for a query


class SuggestFacts(Facts):
    unselected_titles: int
    adjacent_titles: int
    reference_keywords: list[str]
    too_few: bool  # whether the source has too few unselected papers for a reliable ranking
    queries: dict[str, list[str]] = {}  # by platform: the searches that retrieve the papers of the best phrases
    alternative_line: str | None = None  # TOML

    def format_query_lines(self) -> list[str]:
        return [f"{platform}: {query}" for platform, queries in self.queries.items() for query in queries]
