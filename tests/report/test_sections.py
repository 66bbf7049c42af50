import re
from pathlib import Path
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from citescope.analyses.stability.job import run_stability
from citescope.report.blocks import Figure, Table
from citescope.report.sections import network, stability
from citescope.report.sections.stability.findings import StabilityTables
from tests.report.awkward_study import GROUP, KEYWORDS, make_papers, make_study
from tests.report.support import read_page_data

FIGURES = ["controls", "greedy-orders", "map", "pca", "scores", "spreads", "topic-years", "verdicts"]


def find_block(section, kind, title):
    return next(block for block in section.blocks if isinstance(block, kind) and title in block.title)


def test_every_figure_is_saved_as_svg_and_pdf(awkward):
    directory = Path(awkward.output.uri, "figures")
    names = ["network-coverage", *(f"stability-{name}" for name in FIGURES)]
    assert {path.name for path in directory.iterdir()} == {
        f"{name}.{kind}" for name in names for kind in ("svg", "pdf")
    }
    assert all((directory / f"{name}.pdf").read_bytes().startswith(b"%PDF") for name in names)
    assert set(KEYWORDS) <= set(ElementTree.parse(directory / "stability-verdicts.svg").getroot().itertext())


def test_the_counts_lead_from_each_total_to_the_next(awkward):
    section = network.build(awkward)
    steps = [(row["kept"], row["lost"]) for row in find_block(section, Table, "Papers").rows]
    assert steps == [(183, ""), ("", 1), ("", 1), (181, ""), ("", 1), (180, "")]
    first, *rest = find_block(section, Table, "Citations").rows
    remaining = first["kept"]
    for row in rest:
        remaining -= row["lost"] or 0
        assert row["kept"] in ("", remaining)
    assert remaining == awkward.variants.edges[0]


def test_variants_too_small_to_score_are_greyed_and_left_off_the_lines(awkward):
    orders = awkward.variants.query("experiment in ('best_case', 'worst_case')")
    _, line, points = find_block(stability.build(awkward), Figure, "one after another").chart["hconcat"][0]["layer"]
    kinds = [row["kind"] for row in points["data"]["values"]]
    assert kinds.count("Too small to score") == (orders.shared < 40).sum() > 0
    assert len(line["data"]["values"]) == (orders.shared >= 40).sum()


def test_a_keyword_that_takes_nothing_does_not_raise_the_headline_score(awkward):
    others = awkward.variants.query("experiment == 'leave_one_out' and variant != 'without:matches nothing'")
    findings = StabilityTables(awkward)
    assert findings.compute_mean("leave_one_out", "nodes") == pytest.approx(others.nodes.mean())


def test_the_methods_paragraph_states_this_run(awkward):
    text, versions = stability.build(awkward).blocks[-1].text, awkward.manifest["versions"]
    for fact in (
        "181 papers",
        "title or abstract matches any of 7 keywords",
        "Limitations: No paper matches “matches nothing”.",
        f"resolution {awkward.facts('stability')['topic_resolution']:g} with",
        "6 communities",
        "4 trials, seed 1",
        "3 searches of the unchanged network",
    ):
        assert fact in text
    assert f"Infomap {versions['infomap']}" in text
    assert f"Apache Spark {versions['pyspark']}" in text


@pytest.mark.slow
def test_the_methods_paragraph_claims_no_abstracts_that_the_source_lacks(spark, tmp_path):
    pq.write_table(pa.Table.from_pylist(make_papers()).drop_columns("abstract"), tmp_path / "papers.parquet")
    settings = {"reruns": 2, "random_repeats": 2}
    study = make_study(tmp_path, keywords=["lasso"], exclude=["lonely"], alternatives={}, stability=settings)
    text = stability.build(run_stability(spark, study)).blocks[-1].text
    assert "the 29 papers whose title matches one keyword (lasso)" in text
    assert "excludes papers that match “lonely”." in text


@pytest.mark.slow
@pytest.mark.parametrize(("keywords", "min_papers"), [(["lasso"], 2), (["lasso", "cmd"], 500)])
def test_a_study_with_nothing_to_judge_still_gets_its_page(spark, tmp_path, keywords, min_papers):
    settings = {"reruns": 2, "random_repeats": 2, "min_papers": min_papers}
    results = run_stability(spark, make_study(tmp_path, keywords=keywords, alternatives={}, stability=settings))
    assert len(read_page_data(results)["papers"]["title"]) == GROUP * len(keywords) + 1  # with the isolated paper
    text = re.sub(
        r"<script.*?</script>|<style.*?</style>|<[^>]*>", " ", Path(results.report_path).read_text("utf-8"), flags=re.S
    )
    assert "cannot be judged" in text
    assert "jackknife" not in text and ("greedy orders" in text) == (len(keywords) > 1)
    assert not re.search(r"\b(nan|NaN|None|null|undefined|Infinity)\b(?!\.)", text)
