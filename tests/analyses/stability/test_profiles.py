"""The profile functions against plain Python implementations."""

from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats.contingency import relative_risk

from citescope.analyses.stability.phrases import index_phrases
from citescope.analyses.stability.profiles.assignments import assign_reference, assign_variant
from citescope.analyses.stability.profiles.flows import FlowTable, trace_flows
from citescope.analyses.stability.profiles.growth import compute_trends, count_topic_years, find_recent_start
from citescope.analyses.stability.profiles.phrase_trends import compute_phrase_trends
from citescope.analyses.stability.profiles.ranking import rank_entities
from citescope.analyses.stability.profiles.tables import RankedTables, encode_entities
from citescope.schemas.profiles import CITED_REFERENCES, PHRASE_TRENDS, TOPIC_REFERENCES, TOPIC_TRENDS, TOPIC_YEARS


def assign_topics(topics):
    topics = np.array(topics)
    return assign_reference(topics, np.ones(len(topics), bool), np.zeros(len(topics), int))


def test_a_variants_community_joins_the_topic_of_most_of_its_papers():
    citing, cited = np.array([0, 1, 5, 6]), np.array([2, 2, 2, 2])
    is_selected = np.arange(8) < 7
    reference = assign_reference(np.array([0, 0, 0, 0, 1, 1, -1, -1]), is_selected, np.bincount(cited, minlength=8))
    variant = assign_variant(reference, np.array([-1, 0, 0, 0, 0, -1, -1, 0]), citing, cited)
    assert variant.topics.tolist() == [3, 0, 0, 0, 0, 3, 2, 3]
    assert variant.citations[2] == 2
    assert variant.is_comparable.tolist() == [True, False, True]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("by_citations", [False, True])
def test_ranks_and_their_ranges_equal_a_plain_count(seed, by_citations):
    random = np.random.default_rng(seed)
    citing, cited = random.integers(200, size=(2, 900))
    topics = random.integers(-1, 3, 200)
    reference = assign_reference(topics, np.ones(200, bool), np.bincount(cited, minlength=200))
    variants = [
        assign_variant(
            reference, np.where(random.random(200) < 0.25, random.integers(-1, 9, 200), topics), citing, cited
        )
        for _ in range(4)
    ]
    pairs = sorted({(node, int(random.integers(16))) for node in range(200) for _ in range(2)})

    def count_entities(assignment, scope):
        totals = Counter()
        for node, entity in pairs:
            if assignment.topics[node] == scope or (scope == 3 and assignment.topics[node] <= 3):
                totals[entity] += assignment.citations[node] if by_citations else 1
        return totals

    expected = []
    for scope, limit in enumerate([4, 4, 4, 6]):
        counts = [count_entities(assignment, scope) for assignment in (reference, *variants)]
        for entity in sorted(counts[0], key=lambda entity: (-counts[0][entity], entity))[:limit]:
            ranks = [1 + sum(other > totals[entity] for other in totals.values()) for totals in counts]
            expected.append((scope, entity, counts[0][entity], ranks[0], min(ranks), max(ranks)))
    options = {"by_citations": by_citations, "topic_limit": 4, "field_limit": 6}
    ranking = rank_entities(*np.array(pairs).T, reference, variants, **options)
    values = ranking.citations if by_citations else ranking.papers
    assert list(zip(ranking.scope, ranking.entity, values, *ranking[-3:], strict=True)) == expected
    assert (ranking.best_rank < ranking.worst_rank).any()


def test_classics_are_the_most_cited_works_outside_the_selection():
    reference = assign_reference(np.array([0, 0, 1, -1, -1]), np.arange(5) < 4, np.zeros(5, int))
    # Work 70 is node 0, and work 74 is node 4, which only an alternative list selects.
    rows = [(0, 70, 0), (1, 70, 0), (0, 9, None), (1, 9, None), (2, 9, None), (3, 9, None), (4, 9, None), (2, 74, 4)]
    references = pa.table(list(zip(*rows, strict=True)), ["node", "work", "cited_node"])

    def describe_works(works):
        return pa.table({"reference": works.astype(str), "doi": pa.nulls(len(works)), "paper_id": pa.nulls(len(works))})

    field, topics = RankedTables(reference, []).build_references(references, describe_works)
    assert CITED_REFERENCES.build(field).select(
        ["reference", "citations", "selected", "rank", "best_rank"]
    ).to_pydict() == {
        "reference": ["9", "70", "74"],
        "citations": [4, 1, 1],
        "selected": [False, True, False],
        "rank": [1, 2, 2],
        "best_rank": [None] * 3,
    }
    classics = TOPIC_REFERENCES.build(topics).select(["topic", "reference", "citations", "field_citations"])
    assert [tuple(row.values()) for row in classics.to_pylist()] == [(0, "9", 2, 4), (1, "9", 1, 4), (1, "74", 1, 1)]


def test_names_count_once_a_paper_whatever_their_case():
    nodes, ids, names = encode_entities(pa.chunked_array([[["USA", " usa"], None], [["", "Chad", "USA"]]]))
    assert list(zip(nodes, names.take(ids).to_pylist(), strict=True)) == [(0, "USA"), (2, "Chad"), (2, "USA")]
    assert len(encode_entities(pa.chunked_array([pa.nulls(3, pa.string())])).nodes) == 0


def test_topic_years_add_up_to_the_topics_sizes():
    years = np.array([2000, 2000, 2001, np.nan, 1990])
    rows = TOPIC_YEARS.build(count_topic_years(assign_topics([0, 1, 1, 1, -1]), years)).to_pylist()
    assert [tuple(row.values()) for row in rows if row["papers"]] == [
        (0, 2000, 1, 0.5),
        (1, 2000, 1, 0.5),
        (1, 2001, 1, 1.0),
        (1, None, 1, 1.0),
    ]


def test_planted_trends_are_found_and_their_intervals_equal_scipys():
    counts = np.array([[100, 300], [1000, 100], [1800, 600], [2, 3]])
    topics, years = np.repeat(np.arange(8) // 2, counts.ravel()), np.repeat([2000.0, 2020.0] * 4, counts.ravel())
    trends = compute_trends(assign_topics(topics), [], years, 0.95)
    assert trends["trend"].tolist() == ["emerging", "fading", "no clear trend", "no clear trend"]
    expected = relative_risk(300, 1003, 100, 2902).confidence_interval(1 - 0.05 / 4)
    assert (trends["low"][0], trends["high"][0]) == pytest.approx(tuple(expected), rel=0.01)


def test_random_topics_rarely_show_a_trend():
    random = np.random.default_rng(1)
    years = random.integers(2000, 2020, 600).astype(float)
    trends = [compute_trends(assign_topics(random.integers(20, size=600)), [], years, 0.95) for _ in range(300)]
    assert np.mean([(columns["trend"] != "no clear trend").any() for columns in trends]) <= 0.05


@pytest.mark.parametrize("year", [2000.0, np.nan])
def test_one_year_gives_no_trend(year):
    reference, years = assign_topics([0, 0, 1]), np.full(3, year)
    assert find_recent_start(reference, years) is None
    assert TOPIC_TRENDS.build(compute_trends(reference, [reference], years, 0.95))["trend"].null_count == 2


def test_a_method_that_replaces_another_inside_one_topic_is_found():
    counts = {
        "Old filters for imagery": (60, 5),
        "Deep nets for imagery": (2, 50),
        "On imagery": (38, 45),
        "On spelling": (900, 300),
    }
    titles = np.repeat([title for title in counts for _ in range(2)], np.ravel([*counts.values()]))
    years = np.repeat([2000.0, 2020.0] * 4, np.ravel([*counts.values()]))
    index = index_phrases(pa.array(titles), pa.nulls(1400, pa.list_(pa.string())), pa.nulls(1400, pa.string()))
    reference = assign_topics(np.repeat([0, 1], [200, 1200]))
    without_method = reference._replace(topics=np.where(titles == "Deep nets for imagery", 3, reference.topics))
    trends = PHRASE_TRENDS.build(compute_phrase_trends(index, reference, [reference, without_method], years, 0.95))
    columns = ["topic", "phrase", "trend", "earlier_papers", "recent_papers", "trend_agreement"]
    assert [tuple(row.values()) for row in trends.select(columns).to_pylist() if row["topic"] is not None] == [
        (0, "Deep nets", "emerging", 2, 50, 0.5),
        (0, "Old filters", "fading", 60, 5, 1.0),
    ]
    assert len(PHRASE_TRENDS.build(compute_phrase_trends(index, reference, [reference], 0 * years + 2000, 0.95))) == 0


def test_flows_name_the_parts_of_a_split_and_the_partner_of_a_merge():
    groups = np.repeat([0, 0, 1, 2, 3], [6, 4, 9, 2, 5])
    targets = np.repeat([2, 1, 1, 1, 0], [6, 4, 9, 2, 5])
    assert [tuple(row.values()) for row in pa.table(trace_flows(groups, targets, np.array([0, 1]))).to_pylist()] == [
        (0, 2, 6, 6, None, 0),
        (0, 1, 4, 15, 1, 9),
        (1, 1, 9, 15, 0, 4),
    ]


def test_the_parts_of_a_split_group_get_their_own_labels():
    titles = np.repeat(["On old filters", "On deep nets", "On spelling", "On spelling"], [12, 10, 70, 8])
    index = index_phrases(pa.array(titles), pa.nulls(100, pa.list_(pa.string())), pa.nulls(100, pa.string()))
    flows = FlowTable({"topic": np.repeat([0, 1], [22, 78])})
    assert len(flows.build(index)) == 0
    fates = pa.table({"group": [0, 1], "fate": ["split", "merged"]})
    flows.add_variant("v", "topic", np.repeat([0, 1, 0, -1], [12, 10, 70, 8]), fates)
    assert flows.build(index)["label"].to_pylist() == ["old filters", "deep nets", None]
