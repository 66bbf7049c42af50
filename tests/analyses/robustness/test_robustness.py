import numpy as np
import pandas as pd
import pytest

import citescope
from tests.analyses.robustness import planted
from tests.integration.notebooks import run_notebook


def run_planted(spark, directory, seed, overrides=()):
    study = citescope.Study.from_dict(planted.write_study(directory, seed), overrides, directory=directory)
    return study, citescope.run_robustness(spark, study)


def find_planted_topics(results):
    """Return the map's topic for each planted topic."""
    members = results.specification_memberships.query("specification == 'reference'").merge(results.papers, on="node")
    truth = members.title.str.extract(r"topic(\d)")[0].astype(int)
    topics = members.topic.groupby(truth).agg(lambda values: values.mode()[0])
    assert topics.is_unique
    return topics


@pytest.fixture(scope="module", params=[1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (2, 3, 4))])
def finished(spark, tmp_path_factory, request):
    return run_planted(spark, tmp_path_factory.mktemp("robustness"), request.param)


@pytest.fixture
def results(finished):
    return finished[1]


def test_each_choice_is_varied_once(results):
    rows = results.specifications.query("level == 'topic'")
    assert rows.value.groupby(rows.choice).agg(set).to_dict() == {
        "terms": {"without base", "without island"},
        "relation": {"extended", "coupling", "cocitation"},
        "optimizer": {"fast", "leiden"},
        "years": {"since 2003", "until 2019"},
        "citations": {"10% missing", "20% missing"},
        "source": {"first", "second"},
    }
    assert rows.set_index("specification").coverage[["years:until 2019", "source:second"]].tolist() == [7 / 8] * 2


def test_topics_depend_on_exactly_the_planted_choices(results):
    grades = results.topic_grades.set_index("topic").loc[find_planted_topics(results)]
    expected = [{"without:base"} for _ in range(8)]
    expected[planted.CITATION_ONLY] |= {"relation:extended", "relation:coupling"}
    expected[planted.KEYWORD_ONLY] = {"without:island"}
    expected[planted.LAST_YEAR_ONLY] |= {"years:until 2019"}
    expected[planted.FIRST_SOURCE_ONLY] |= {"source:second"}
    assert grades.depends_on.map(set).tolist() == expected


def test_a_dissolved_topic_names_its_destinations(results):
    topics, cells = find_planted_topics(results), results.topic_specifications.set_index(["topic", "specification"])
    cell = cells.loc[topics[planted.CITATION_ONLY], "relation:coupling"]
    assert cell.outcome == "scattered" and cell.low > 0.5
    assert len(cell.destinations) >= 4 and topics[planted.CITATION_ONLY] not in cell.destinations
    assert cells.outcome[topics[planted.LAST_YEAR_ONLY], "years:until 2019"] == "gone"


def test_specifications_equal_to_the_reference_have_no_effect(results):
    rows = results.specifications.query("is_reference or specification == 'source:first'")
    assert len(rows) == 4 and (rows.coverage == 1).all() and (rows.regroup == "holds").all()
    assert (rows.low <= 1e-12).all() and (rows.high >= -1e-12).all()


def test_terms_repeat_the_verdicts(results):
    columns = ["level", "coverage", "effect", "low", "high", "regroup"]
    actual = results.specifications.query("choice == 'terms'")[columns].reset_index(drop=True)
    pd.testing.assert_frame_equal(actual, results.verdicts[columns])


def test_coherence_is_lower_for_the_relation_that_scatters_a_topic(results):
    accuracy = results.relation_accuracy.set_index("relation")
    assert accuracy.coherence["direct"] > accuracy.coherence["coupling"] > 3 * accuracy.random_coherence["direct"]
    assert accuracy.compared.nunique() == 1
    np.testing.assert_allclose(accuracy.community_size, planted.COMMUNITY_SIZE, rtol=0.15)


def test_the_report_has_both_figures_and_the_reply(results):
    assert "robustness-specification-curve" in results.page and "robustness-topics-by-choice" in results.page
    reply = results.facts("robustness")["reply"]
    assert "links papers by direct citation" in reply and "20% of the references missing" in reply


def test_a_grid_without_terms_reuses_the_cache_and_finds_the_robust_topics(spark, finished):
    study, single = finished
    before = single.specifications.set_index(["specification", "level"]).effect
    settings = {"terms": False, "grid": True, "relations": "coupling", "optimizers": [], "missing_citations": 0.2}
    settings |= {"since": [], "until": [], "sources": []}
    dumped = study.model_dump(exclude_unset=True) | {"robustness": settings}
    results = citescope.run_robustness(spark, citescope.Study.from_dict(dumped))
    after = results.specifications.set_index(["specification", "level"]).effect
    assert after["relation:coupling"].equals(before["relation:coupling"])
    assert after["relation:coupling + citations:20% missing", "topic"] > 0.1
    grades = results.topic_grades.set_index("topic").loc[find_planted_topics(results)]
    assert grades.grade.tolist() == ["dependent"] + ["robust"] * 7
    assert grades.depends_on.iloc[0].tolist() == ["relation:coupling"]


@pytest.mark.slow
def test_the_notebook_starts_from_a_table_and_ends_in_tables(spark, schema, tmp_path):
    spark.createDataFrame(planted.generate_papers(1)).write.saveAsTable(f"{schema}.source")
    settings = "robustness.terms=false; robustness.relations=coupling; communities.searches=8; stability.topics=8"
    widgets = {"papers": f"{schema}.source", "query": "base OR island", "schema": schema, "settings": settings}
    (specifications, grades), (page,) = run_notebook("robustness", spark, output=tmp_path / "out", **widgets)
    assert specifications.value[0] == "coupling"
    assert grades.grade.value_counts().to_dict() == {"robust": 6, "dependent": 2}
    assert page == (tmp_path / "out/report.html").read_text()


@pytest.mark.slow
def test_a_snapshot_without_keywords_is_mapped_under_every_relation(spark, tmp_path):
    citescope.write_snapshot(tmp_path / "mag", 1500, "mag", 1, 0.5)
    settings = {"keywords": [], "communities.searches": 8, "robustness.searches": 3}
    results = citescope.run_robustness(
        spark, citescope.Study.load(tmp_path / "mag/study.toml", settings, tmp_path / "out")
    )
    assert set(results.specifications.choice) == {"relation", "optimizer", "years", "citations"}
    placed = results.relation_accuracy.set_index("relation").papers
    assert placed["extended"] >= placed["direct"] == results.papers.in_network.sum() > placed["cocitation"]


@pytest.mark.slow
def test_a_network_too_small_to_compare_grades_no_topic_robust(spark, tmp_path):
    (tmp_path / "papers.csv").write_text("id,title,references\na,lasso,\nb,lasso,a\nc,lasso,b\n")
    settings = {"keywords": ["lasso"], "source": {"format": "table", "path": "papers.csv"}, "output": "out"}
    results = citescope.run_robustness(spark, citescope.Study.from_dict(settings, directory=tmp_path))
    assert set(results.specifications.regroup) == {"too small"}
    assert "robust" not in set(results.topic_grades.grade)
    assert results.summary("robustness")[0].startswith("No specification")
