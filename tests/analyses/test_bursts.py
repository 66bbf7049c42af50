import datetime
from itertools import combinations, pairwise

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from citescope import InputError, Study, run_bursts
from citescope.analyses.bursts import job
from citescope.analyses.bursts.periods import assign_slices

BURST_GROUP = [f"Newcomer {index}" for index in range(25)]
LARGE_TEAM = [f"Collaborator {index}" for index in range(120)]


def make_date(month_index):
    return datetime.date(2000 + month_index // 12, month_index % 12 + 1, 15)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    """Five growing years with an empty month (3), a group that bursts (30 to 32) and one huge paper (50)."""
    rng, rows = np.random.default_rng(1), []
    for month_index in set(range(60)) - {3}:
        paper_count = int(15 * 5 ** (month_index / 60))
        teams = [
            [f"Author {author}" for author in rng.choice(40 * paper_count, 1 + rng.poisson(1.5), False)]
            for _ in range(paper_count)
        ]
        teams += [rng.choice(BURST_GROUP, 5, replace=False).tolist() for _ in range(30 * (month_index in (30, 31, 32)))]
        for team in [*teams, LARGE_TEAM] if month_index == 50 else teams:
            cited = rng.integers(0, len(rows) + 1, 3)
            title = "Huge when 1 < 2 & more" if team is LARGE_TEAM else f"Paper {len(rows)}"
            rows.append((f"p{len(rows)}", title, make_date(month_index), team, [f"p{paper}" for paper in cited]))
    rows.append(("undated", "No date", None, ["Author 1", "Author 2"], []))
    papers = pd.DataFrame(rows, columns=["id", "title", "date", "authors", "references"])
    directory = tmp_path_factory.mktemp("bursts")
    papers.to_parquet(directory / "papers.parquet")
    return papers.dropna(), directory


def run_with_settings(spark, corpus, **settings):
    source = {"format": "table", "path": "papers.parquet"}
    return run_bursts(
        spark, Study.from_dict({"source": source, "output": "out", "bursts": settings}, directory=corpus[1])
    )


def assert_slices_equal(slices, graphs):
    assert slices.nodes.tolist() == [len(graph) for graph in graphs]
    assert slices.edges.tolist() == [graph.size() for graph in graphs]
    assert slices.core_nodes.tolist() == [len(nx.k_core(graph)) if graph else 0 for graph in graphs]
    added = [sum(not a.has_edge(*edge) for edge in b.edges) for a, b in pairwise(graphs)]
    assert slices.added_edges[1:].tolist() == added
    assert pd.isna(slices.added_edges[0])


def test_coauthor_bursts_and_cores(spark, corpus):
    papers, results = corpus[0], run_with_settings(spark, corpus)
    teams = [papers.authors[papers.date == make_date(month_index)] for month_index in range(60)]
    assert_slices_equal(
        results.slices,
        [nx.Graph([pair for team in month_teams for pair in combinations(team, 2)]) for month_teams in teams],
    )
    assert results.slices.period[3] == "2000-04"
    assert results.facts("bursts")["papers_without_slice"] == 1

    bursts = results.bursts
    assert {30, 50} <= set(bursts.slice) and len(set(bursts.slice) - {30, 31, 32, 50}) <= 1
    # Five months with edges come before the first threshold, and one of the first six is empty.
    assert f"{bursts.slice.nunique()} of the 54 months that can be judged (2000-07 to 2004-12)" in results.summary()[0]
    group = bursts.query("slice == 30 and detector == 'core_size'").iloc[0]
    assert set(group.names) <= set(BURST_GROUP) and len(group.names) > 15 and not group.single_paper
    assert set(group.paper_ids) <= set(
        papers.id[papers.authors.map(set(BURST_GROUP).issuperset) & (papers.date == make_date(30))]
    )
    large_team_bursts = bursts.query("slice == 50")
    assert len(large_team_bursts) == 3 and large_team_bursts.single_paper.all()
    assert set(large_team_bursts.top_paper_title) == {"Huge when 1 < 2 & more"} and set(
        large_team_bursts.top_paper_members
    ) == {120}

    large_team, newcomers = results.dense_core_components.query("core == 0").head(2).itertuples()
    assert (large_team.nodes, large_team.single_paper, newcomers.nodes, newcomers.single_paper) == (
        120,
        True,
        25,
        False,
    )
    assert (newcomers.first_period, newcomers.last_period) == ("2002-07", "2002-09")
    assert set(results.dense_core_members.query("core == 0 and component == 1").name) == set(BURST_GROUP)
    front = results.dense_cores.query("kind == 'pareto'")
    assert front.delta.tolist() == [119 / span for span in range(1, 61)]
    page = (results.output / "report.html").read_bytes().decode()
    assert "Huge when 1 &lt; 2 &amp; more" in page and "Huge when 1 <" not in page


def test_fixed_thresholds_team_cap_and_empty_core(spark, corpus):
    results = run_with_settings(
        spark, corpus, thresholds="fixed", added_nodes=1000, max_team_size=100, delta=500, pareto=False
    )
    slices = results.slices
    assert set(results.bursts.slice) == set(slices.slice[(slices.core_nodes > 50) | (slices.density_change > 0.1)])
    assert slices.core_k.max() < 25
    assert "over 100 authors" in results.facts("bursts")["notes"][-1]
    assert results.dense_cores.kind.tolist() == ["chosen", "densest"]
    assert results.dense_cores.nodes[0] == 0
    assert set(results.dense_core_members.name) == set(BURST_GROUP)


def test_too_many_pairs_raise_input_error_with_usable_team_size(spark, corpus, monkeypatch):
    team_sizes = corpus[0].authors.map(len)
    monkeypatch.setattr(job, "MAX_PAIRS", (team_sizes * (team_sizes - 1) // 2).sum() - 1)
    with pytest.raises(InputError, match="Lower `max_team_size` to 119 or less"):
        run_with_settings(spark, corpus, max_team_size=200)


def test_citations_by_quarter(spark, corpus):
    papers, results = corpus[0], run_with_settings(spark, corpus, network="citation", period="quarter", span=2, delta=1)
    arcs = papers.explode("references").query("id != references")
    quarter = pd.to_datetime(arcs.date).dt.to_period("Q")
    assert_slices_equal(
        results.slices, [nx.from_pandas_edgelist(rows, "id", "references") for _, rows in arcs.groupby(quarter)]
    )
    assert results.slices.period[5] == "2001-Q2"
    members = results.dense_core_members
    assert members.name.tolist() == papers.set_index("id").title[members.paper_id].tolist()


def test_pareto_core_rows_are_truncated_but_counts_are_not(spark, tmp_path):
    teams = [[f"Left {pair}", f"Right {pair}"] for pair in range(1200)]
    papers = pd.DataFrame({"id": range(1200), "date": [make_date(pair % 2) for pair in range(1200)], "authors": teams})
    papers.to_parquet(tmp_path / "papers.parquet")
    results = run_with_settings(spark, (papers, tmp_path), span=2, delta=0.5)
    assert results.dense_cores[["nodes", "components"]].to_numpy().tolist() == [[2400, 1200]] * 4
    assert results.dense_core_members.groupby("core").size().tolist() == [2400, 2400, 1000, 1000]
    assert results.dense_core_components.groupby("core").size().tolist() == [1200, 1200, 1000, 1000]


def test_summary_reports_too_short_timeline(spark, corpus):
    results = run_with_settings(spark, corpus, period="year", pareto=False)
    assert results.detections.threshold.isna().all()
    assert results.summary()[0] == "The coauthorship network has too few years with edges to look for bursts."


def build_date_table(*values):
    dates = [value if isinstance(value, datetime.date) else None for value in values]
    years = [getattr(value, "year", value) for value in values]
    return pa.table({"date": pa.array(dates, pa.date32()), "year": pa.array(years, pa.int32())})


@pytest.mark.parametrize(
    ("papers", "requested", "period", "times", "note"),
    [
        (build_date_table(2001, 2003, None), "month", "year", [0, 2, -1], "years alone"),
        (build_date_table(datetime.date(1960, 1, 1), datetime.date(1962, 1, 1)), None, "year", [0, 2], "years alone"),
        (build_date_table(make_date(1), 2001), None, "year", [0, 1], "1 of 2 papers have only a year"),
        (build_date_table(make_date(1), make_date(13), 2001), "month", "month", [0, 12, -1], "lack of a month: 1 of 3"),
    ],
)
def test_period_matches_date_precision(papers, requested, period, times, note):
    calendar, actual_times, notes = assign_slices(papers, requested)
    assert (calendar.period, actual_times.tolist()) == (period, times)
    assert note in notes[0]


@pytest.mark.parametrize(
    ("placeholder_count", "requested", "period", "excluded_count"),
    [(0, None, "month", 0), (100, None, "year", 0), (100, "month", "month", 130)],
)
def test_placeholder_dates_on_1_january_count_as_year_only(placeholder_count, requested, period, excluded_count):
    first_days = [make_date(month_index).replace(day=1) for month_index in range(12)]
    calendar, actual_times, _ = assign_slices(
        build_date_table(*first_days * 30, *first_days[:1] * placeholder_count), requested
    )
    assert (calendar.period, np.count_nonzero(actual_times < 0)) == (period, excluded_count)


@pytest.mark.parametrize(
    ("papers", "message"),
    [
        (build_date_table(None), "no timeline"),
        (build_date_table(make_date(1), datetime.date(199, 5, 5)), "source.since"),
    ],
)
def test_missing_or_outlying_dates_raise_input_error(papers, message):
    with pytest.raises(InputError, match=message):
        assign_slices(papers, None)
