import csv

from citescope.analyses.stability.job import run_stability
from citescope.report.blocks import Paragraph, Widget
from citescope.report.field import build_field_blocks, explorer
from tests.report.awkward_study import GROUP, KEYWORDS, make_study
from tests.report.support import read_page_data


def test_the_map_gives_each_variant_its_stored_fates(awkward):
    data, fates = read_page_data(awkward), awkward.fates.set_index(["variant", "level"]).sort_index()
    assert {variant["name"] for variant in data["variants"]} == set(awkward.fates.variant)
    for variant in data["variants"]:
        for level in ("community", "topic"):
            stored = fates.loc[[(variant["name"], level)]].sort_values("group")
            assert variant[level]["fates"] == "".join(stored.fate.str[0])
            assert variant[level]["lost"] == list(data["levels"][level]["size"] - stored.survivors)


def test_the_profiles_agree_with_the_papers_and_citations(awkward):
    members = awkward.reliability.merge(awkward.papers, on="node")
    assert awkward.topic_years.groupby("topic").papers.sum().tolist() == awkward.topics["size"].tolist()
    first = awkward.key_papers.groupby("topic").citations.first()
    assert first.to_dict() == members.groupby("topic").cited_by.max().to_dict()
    assert awkward.key_papers.set_index("paper_id").reference["p132"] == "Theme4 methods with up down, part 132 (2002)"
    references = awkward.cited_references.set_index("paper_id")
    cited = members[members.cited_by > 0]
    assert references.citations[cited.paper_id_x].tolist() == cited.cited_by.tolist()
    assert awkward.topic_references.reference.tolist() == ["absent"]
    authors = awkward.leaders.query("kind == 'author' and measure == 'papers' and topic.isna() and rank == 1")
    assert dict(zip(authors.name, authors.papers, strict=True)) == {
        f"<b>Leader{group}</b>": GROUP for group in range(len(KEYWORDS))
    }


def test_a_page_over_its_limits_keeps_the_most_cited_papers_of_every_community(awkward, monkeypatch):
    monkeypatch.setattr(explorer, "MAX_PAPERS", 12 * len(KEYWORDS))
    monkeypatch.setattr(explorer, "PAPERS_PER_KEYWORD", 1)
    monkeypatch.setattr(explorer, "MAX_COMMUNITIES", 4)
    blocks = build_field_blocks(awkward, {keyword: [] for keyword in KEYWORDS})
    data = next(block.data for block in blocks if isinstance(block, Widget))
    members = awkward.reliability.merge(awkward.papers, on="node").sort_values("cited_by")
    expected = members.groupby("community").tail(12)
    assert sorted(zip(data["papers"]["community"], data["papers"]["cited_by"], strict=True)) == sorted(
        zip(expected.community, expected.cited_by, strict=True)
    )
    assert data["levels"]["community"]["size"] == [GROUP] * 4
    text = " ".join(block.text for block in blocks if isinstance(block, Paragraph))
    assert "the 4 largest of 6 communities" in text
    assert "72 of the 181 selected papers" in text


def test_a_name_from_the_offered_file_survives_other_keywords_and_another_seed(awkward, spark, tmp_path):
    header, *rows = read_page_data(awkward, "topics")["names_file"]
    topic = awkward.reliability.set_index("paper_id").topic["p130"]
    rows[topic][0] = "My <name>"
    with open(tmp_path / "names.csv", "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows, ["Stale", "", "withdrawn"]])
    settings = {"profiles": {"names": str(tmp_path / "names.csv")}, "communities": {"seed": 7, "searches": 8}}
    results = run_stability(spark, make_study(tmp_path, keywords=list(KEYWORDS)[2:], alternatives={}, **settings))
    new_topic = results.reliability.set_index("paper_id").topic["p130"]
    assert new_topic != topic
    assert results.topics.query("label == 'My <name>'").topic.tolist() == [new_topic]
    assert read_page_data(results, "topics")["names_file"][1 + new_topic][0] == "My <name>"
    assert 'class="warning">The topic name “Stale”' in results.page
