import numpy as np
import pytest

from citescope import Study
from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.schemas.network import CANDIDATE_PAPERS, CITATIONS, PAPERS
from citescope.spark import frames
from citescope.spark.cluster import Cluster
from tests.sources.snapshots import write_lines

ROWS = [
    "id,title,year,doi,abstract,references",
    "a,Graph theory,2001,10.1/a,,b;10.1/U;absent;a;10.1/B",
    "a,Graph theory,2001,10.1/a,The fuller copy,",
    "a,Graph theory,2001,10.1/a,Short,",
    "b,Graph drawing,,10.1/b,,n",
    "n,Graph paper,2003,,,a;absent",
    "u,Unrelated,2004,10.1/u,,a",
]


@pytest.fixture(scope="module")
def network(spark, tmp_path_factory):
    directory = tmp_path_factory.mktemp("stored")
    source = {"format": "table", "path": str(write_lines(directory / "papers.csv", ROWS))}
    study = Study.from_dict({"query": "graph NOT paper", "source": source, "output": str(directory / "out")})
    with open_run(spark, study) as run:
        return build_network(run)


def test_every_distinct_reference_is_stored_and_described(network):
    references = network.read_references()
    works = network.describe_works(references["work"].to_numpy())
    columns = [references["node"], references["cited_node"], works["reference"], works["paper_id"]]
    assert set(zip(*(column.to_pylist() for column in columns), strict=True)) == {
        (0, 0, "Graph theory (2001)", "a"),
        (0, 1, "Graph drawing", "b"),
        (0, None, "u", "u"),
        (0, None, "absent", None),
        (1, 2, "Graph paper (2003)", "n"),
        (2, 0, "Graph theory (2001)", "a"),
        (2, None, "absent", None),
    }
    assert (len(references), len(np.unique(references["work"]))) == (7, 5)


@pytest.mark.parametrize("mounts", [(), ("/",)], ids=["spark reader", "arrow reader"])
def test_both_readers_give_the_references_as_a_dataframe(spark, network, monkeypatch, mounts):
    monkeypatch.setattr(frames, "_DATABRICKS_MOUNTS", mounts)
    assert network.references_frame(Cluster(spark)).toArrow().to_pylist() == network.read_references().to_pylist()


def test_the_fullest_of_equal_copies_gives_the_details(network):
    assert network.read_details(["abstract", "times_cited"]).to_pydict() == {
        "abstract": ["The fuller copy", None, None],
        "times_cited": [None] * 3,
    }


def test_a_paper_that_only_an_ablation_selects_is_a_node_but_is_not_published(network):
    assert network.read_papers(["paper_id"])["paper_id"].to_pylist() == ["a", "b", "n"]
    assert network.components.table(PAPERS)["paper_id"].to_pylist() == ["a", "b"]
    assert network.components.table(CANDIDATE_PAPERS)["paper_id"].to_pylist() == ["n"]
    assert network.selection.table(CITATIONS).to_pylist() == [{"citing": "a", "cited": "b"}]
    expected = {"selected_papers": 2, "unmatched": 2, "duplicates": 2, "references_listed": 6, "repeated_references": 1}
    expected |= {"self_citations": 1, "dangling_citations": 1, "citations_to_unselected": 2, "citations": 1}
    assert network.counts.items() >= expected.items()
