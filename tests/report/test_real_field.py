"""The report of a real field: Web of Science exports on brain-computer interfaces."""

import re
import shutil
import tarfile
from collections import Counter

import pytest
from playwright.sync_api import expect

from citescope.analyses.stability.job import run_stability
from citescope.common.formatting import clean_title
from citescope.config.study import Study
from tests.report.support import count_overlaps, get_map_state, get_print_label_boxes, open_report

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def bci(spark, shared_data, tmp_path_factory):
    directory = tmp_path_factory.mktemp("bci")
    with tarfile.open(shared_data / "bci-wos" / "exports.tar.xz") as archive:
        archive.extractall(directory, filter="data")
    return run_stability(
        spark, Study.load(shutil.copy(shared_data / "bci-wos" / "study.toml", directory), output=directory / "out")
    )


def test_deep_learning_is_the_largest_emerging_topic(bci):
    emerging = bci.topics.merge(bci.topic_trends).query("trend == 'emerging'").iloc[0]
    assert re.search("convolutional neural network|deep learning", emerging.label)
    assert "motor imagery" in emerging.label
    rising = bci.phrase_trends.query("trend == 'emerging' and topic.isna()")
    assert "deep learning" in rising.phrase.head(3).tolist()


def test_the_most_cited_works_agree_with_a_count_of_the_dois_in_the_exports(bci):
    selected, dois_by_paper = set(bci.papers.paper_id), {}
    for path in (bci.output.parent / "exports").list_files():
        for record in path.location.read_bytes().decode("utf-8-sig").split("\nER"):
            paper_id, references = re.search(r"^UT (\S+)", record, re.M), re.search(r"^CR .*(\n   .*)*", record, re.M)
            if paper_id and references and paper_id[1] in selected:
                dois_by_paper[paper_id[1]] = set(re.findall(r"10\.\d{4,}/[^\s,\]]+", references[0].lower()))
    counts = Counter(doi for dois in dois_by_paper.values() for doi in dois)
    top = bci.cited_references.head(20).dropna(subset="doi")
    assert top.doi.iloc[0].lower() == counts.most_common(1)[0][0]
    assert not top.selected.iloc[0]
    # The same work is also cited without its DOI, which only adds citations.
    assert top.citations.tolist() == pytest.approx([counts[doi.lower()] for doi in top.doi], rel=0.1)


def test_the_hundred_most_cited_titles_find_their_paper_and_community(bci, page, tmp_path):
    open_report(page, bci.page, tmp_path)
    papers = bci.papers.merge(bci.reliability, on="node").sort_values("cited_by", ascending=False).head(100)
    search_titles = """([table, titles]) => titles.map((title) => {
        const search = document.querySelector(`#${table}-table input`);
        search.value = title;
        search.dispatchEvent(new Event("input", { bubbles: true }));
        return document.querySelector(`#${table}-table tbody a`).getAttribute("href");
    })"""
    # Two versions of a paper may have the same title; the more cited one comes first.
    first_hits = papers.groupby("title")[["node", "community"]].transform("first")
    for table, expected in [("paper", first_hits.node), ("community", first_hits.community)]:
        addresses = page.evaluate(search_titles, [table, [clean_title(title) for title in papers.title]])
        assert addresses == [f"#{table}={index}" for index in expected]


def test_labels_never_overprint_and_entries_name_their_merges(bci, page, tmp_path):
    url = open_report(page, bci.page, tmp_path)
    boxes = get_print_label_boxes(page)
    assert (len(boxes), count_overlaps(boxes)) == (len(bci.topics), 0)
    for _ in range(4):
        assert count_overlaps(get_map_state(page)["labelBoxes"]) == 0
        page.click("#map-in")
    flows = bci.group_flows.merge(bci.fates).query("level == 'community' and variant.str.startswith('without')")
    flow = flows.query("fate == 'merged'").iloc[0]
    page.select_option("#map-variant", flow.variant)
    expect(page.locator("#map-variant")).to_have_value(flow.variant)
    page.goto(f"{url}#community={flow.group}")
    partner = bci.communities.label[flow.partner]
    expect(page.locator("#entry")).to_contain_text(
        re.compile(f"merged with {flow.partner_papers} papers? of {re.escape(partner)}")
    )
