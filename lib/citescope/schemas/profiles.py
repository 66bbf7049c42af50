"""The tables of `citescope stability` that describe the field and each of its topics."""

from citescope.schemas.base import FLAG, INT, LONG, REAL, TEXT, Column, Table
from citescope.schemas.facts import Facts

# A topic is emerging when its share of the papers grows by at least this factor, and fading when it falls by as much.
TREND_FACTOR = 1.5
# The same for a phrase. Titles lengthen over the years, which raises every phrase a little.
PHRASE_TREND_FACTOR = 2.0
NO_TREND = "no clear trend"
# The recent period is the fewest last years that hold at least this share of the dated papers.
RECENT_SHARE = 0.25
LEADER_KINDS = ("author", "venue", "country", "institution")
MEASURES = ("papers", "citations")


class ProfileFacts(Facts):
    recent_from: int | None  # first year of the recent period; None if the papers span fewer than two years
    ranking_variants: int  # variants behind each rank range and `trend_agreement`
    named_topics: list[int]  # topics whose label comes from `profiles.names`
    profile_warnings: list[str]


_TOPIC = Column(INT, "A row of `topics`.")
_RANKS = {
    "rank": Column(INT, "From 1; ties share a rank."),
    "best_rank": Column(INT, "Its best rank in the reference, the keyword variants and the reruns; null if untested."),
    "worst_rank": Column(INT, "Its worst. Beyond the listed ranks this is a lower bound."),
}
_WORK = {
    "reference": Column(TEXT, "The work as it is cited, or its title and year."),
    "doi": Column(TEXT, "Where it is known."),
    "paper_id": Column(TEXT, "Null for a work that the source lacks."),
}

TOPIC_YEARS = Table(
    "topic_years",
    "The papers of each topic in each year in which the map has any.",
    {
        "topic": _TOPIC,
        "year": Column(INT, "Of publication; null for undated papers."),
        "papers": Column(LONG, "The topic's papers of that year."),
        "share": Column(REAL, "Of that year's papers on the map."),
    },
)

TOPIC_TRENDS = Table(
    "topic_trends",
    "Whether each topic gains or loses share. The recent period is the last years that hold a quarter of the papers.",
    {
        "topic": _TOPIC,
        "trend": Column(
            TEXT,
            "`emerging` or `fading` if `growth` is beyond a factor of 1.5 and its interval excludes 1; "
            "else `no clear trend`. Null if the papers span one year.",
        ),
        "earlier_papers": Column(LONG, "Its papers before the recent period."),
        "recent_papers": Column(LONG, "Its papers in the recent period."),
        "growth": Column(REAL, "Its share of the recent papers over its share of the earlier ones."),
        "low": Column(REAL, "Lower end of the interval of `growth`, corrected for the number of topics."),
        "high": Column(REAL, "Its upper end."),
        "variants": Column(
            INT, "Tested keyword variants and reruns in which it keeps half of its papers. Its rank ranges use these."
        ),
        "trend_agreement": Column(REAL, "Share of those variants that give the same `trend`."),
    },
)

PHRASE_TRENDS = Table(
    "phrase_trends",
    "Title phrases that rise or fall: up to 5 each way for a topic, and 15 for the whole map.",
    {
        "topic": Column(INT, "A row of `topics`; null for the whole map."),
        "phrase": Column(TEXT, "Its most frequent spelling."),
        "trend": Column(TEXT, "`emerging` or `fading`: `growth` is beyond a factor of 2 and its interval excludes 1."),
        "earlier_papers": Column(LONG, "The topic's papers with it before the recent period of `topic_trends`."),
        "recent_papers": Column(LONG, "Those in the recent period."),
        "growth": Column(REAL, "Its share of the topic's recent papers over its share of the earlier ones."),
        "low": Column(REAL, "Lower end of the interval of `growth`, corrected for the topic's number of phrases."),
        "high": Column(REAL, "Its upper end."),
        "trend_agreement": Column(REAL, "Share of the topic's keyword variants and reruns that give the same `trend`."),
    },
)

KEY_PAPERS = Table(
    "key_papers",
    "The ten most cited papers of each topic.",
    {
        "topic": _TOPIC,
        "node": Column(INT, "A row of `papers`."),
        "paper_id": Column(TEXT, "Its id."),
        "reference": _WORK["reference"],
        "citations": Column(LONG, "From the selected papers."),
        "times_cited": Column(LONG, "From all papers, where the source gives that count."),
        **_RANKS,
    },
)

CITED_REFERENCES = Table(
    "cited_references",
    "The 500 works that the selected papers cite most, whether or not they are selected or in the source.",
    {
        **_WORK,
        "citations": Column(LONG, "Selected papers that cite it."),
        "selected": Column(FLAG, "Whether it is one of the selected papers."),
        **_RANKS,
    },
)

TOPIC_REFERENCES = Table(
    "topic_references",
    "Each topic's classics: the 15 works outside the selection that its papers cite most.",
    {
        "topic": _TOPIC,
        **_WORK,
        "citations": Column(LONG, "Papers of the topic that cite it."),
        "field_citations": Column(LONG, "Selected papers that cite it."),
        **_RANKS,
    },
)

LEADERS = Table(
    "leaders",
    "The leading authors, venues, countries and institutions by each measure: 50 for the field, 10 for a topic.",
    {
        "topic": Column(INT, "A row of `topics`; null for the field, which is all selected papers."),
        "kind": Column(TEXT, "`author`, `venue`, `country` or `institution`."),
        "measure": Column(TEXT, "The column that the row is ranked by: `papers` or `citations`."),
        "entity": Column(INT, "Tells apart namesakes of one `kind`."),
        "name": Column(TEXT, "Its most frequent spelling."),
        "papers": Column(LONG, "A paper counts in full for each of its authors, countries and institutions."),
        "citations": Column(LONG, "To those papers, from the selected papers."),
        **_RANKS,
    },
)

GROUP_FLOWS = Table(
    "group_flows",
    "Where the papers of a community or topic go when a variant splits or merges it: up to four parts each.",
    {
        "variant": Column(TEXT, "A row of `variants`."),
        "level": Column(TEXT, "`community` or `topic`."),
        "group": Column(INT, "The reference's community or topic."),
        "target": Column(INT, "The variant's community or topic that receives this part."),
        "papers": Column(INT, "Papers in the part."),
        "label": Column(TEXT, "The part's own label, if the group is split and the part has ten papers; else null."),
        "target_papers": Column(INT, "All of the reference's papers in `target`."),
        "partner": Column(INT, "The reference's other group with the most papers in `target`; null if there is none."),
        "partner_papers": Column(INT, "Its papers in `target`."),
    },
)
