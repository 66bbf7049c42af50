"""`network.relation` through the whole pipeline."""

import shutil
import tarfile

import numpy as np
import pytest
from scipy import sparse

import citescope
from citescope.analyses.network.job import build_network
from citescope.analyses.robustness.graphs import build_graphs
from citescope.analyses.robustness.specifications import GraphChoices
from citescope.analyses.run import open_run
from citescope.analyses.searches.subgraphs import SubgraphSpec
from citescope.network.relations import read_relation
from tests.analyses.robustness import planted
from tests.graph.relation_oracles import compute_extended, compute_similarity, to_matrix


def read_reference_matrix(network):
    """Return the paper-by-work matrix, whose first columns are the papers and whose others follow by id."""
    rows, paper_count = network.read_references().to_pandas().query("node != cited_node"), network.arrays.graph.nodes
    works = rows.cited_node.fillna(paper_count + rows.work.rank(method="dense")).astype(int)
    return sparse.csr_array((np.ones(len(rows)), (rows.node, works)), shape=(paper_count, works.max() + 1))


def assert_equals_oracle(network, name):
    matrix, mask = read_reference_matrix(network), network.arrays.in_reference
    if name == "direct":
        expected = matrix[mask][:, np.flatnonzero(mask)]
        expected = expected.maximum(expected.T)
    else:
        expected = (
            compute_extended(matrix, mask) if name == "extended" else compute_similarity(matrix, name, mask, 20, 1000)
        )
    actual = to_matrix(network.relation.build_graph(mask))
    assert actual.nnz == expected.nnz > 0
    assert abs(actual - expected).max() < 1e-6


def assert_equal_graphs(actual, expected):
    assert all(np.array_equal(*pair) for pair in zip(actual, expected, strict=True))


@pytest.fixture(scope="module")
def small_study(tmp_path_factory):
    """The reference lacks the papers of "island", which an alternative adds. Most direct citations are removed."""
    directory, papers = tmp_path_factory.mktemp("relations"), planted.generate_papers(1)
    papers.loc[900:, "references"] = papers.references.str.replace(r"10\.1000/p\d+;", "", regex=True)
    papers["references"] = papers.references.str.replace(r"10\.1000/p(09|1)\d+;", "", regex=True)
    papers.to_csv(directory / "papers.csv", index=False)
    source = {"format": "table", "path": "papers.csv"}
    settings = {"keywords": ["base"], "alternatives": {"wider": ["base", "island"]}, "source": source, "output": "out"}
    return lambda **overrides: citescope.Study.from_dict(settings | overrides, directory=directory)


def test_the_summary_says_how_many_papers_extended_citation_would_place(spark, small_study):
    assert citescope.run_network(spark, small_study()).summary("network")[1] == (
        "Direct citation leaves 300 of the 1,050 selected papers (29%) off the map. "
        'With relation = "extended" under [network], the map would hold 1,050 (100%).'
    )


@pytest.mark.parametrize(("name", "placed"), [("extended", 1050), ("coupling", 1050), ("cocitation", None)])
def test_a_relation_ignores_the_papers_that_only_an_alternative_selects(spark, small_study, name, placed):
    study = small_study(network={"relation": name})
    results = citescope.run_network(spark, study)
    with open_run(spark, study) as run:
        network = build_network(run)
        [specification] = build_graphs(run, network, [GraphChoices(name)]).values()
    assert_equals_oracle(network, name)
    mask, graph = SubgraphSpec(network).load()
    assert mask.sum() == (placed or mask.sum()) and np.array_equal(mask, results.papers.in_network)
    assert_equal_graphs(specification.load()[1], graph)
    assert_equal_graphs(read_relation(results).build_graph(mask), graph)
    is_island = planted.TOPIC == planted.KEYWORD_ONLY
    assert network.relation.mask_largest_component(np.ones(len(mask), bool))[is_island].mean() > 0.9


@pytest.mark.parametrize(
    ("name", "optimizer"), [("extended", "leiden"), pytest.param("coupling", "fast", marks=pytest.mark.slow)]
)
def test_the_stability_study_recovers_planted_communities_under_another_relation(spark, small_study, name, optimizer):
    study = small_study(
        network={"relation": name},
        communities={"optimizer": optimizer, "searches": 4},
        stability={"reruns": 2, "random_repeats": 2, "seeds": 2, "extra_seeds": 0},
    )
    results = citescope.run_stability(spark, study)
    members = results.reliability.query(f"node >= {planted.TOPIC_SIZE}")
    assert len(members) == 900
    # Both planted levels are valid answers: no planted community may be cut, and no two planted topics joined.
    assert members.community.groupby(members.node // planted.COMMUNITY_SIZE).nunique().max() == 1
    assert (members.node // planted.TOPIC_SIZE).groupby(members.community).nunique().max() == 1
    assert results.verdicts.query("variant == 'alternative:wider'").added.tolist() == [150, 150]


@pytest.mark.slow
def test_real_relations_equal_the_sparse_matrix_computation(spark, shared_data, tmp_path):
    with tarfile.open(shared_data / "bci-wos/exports.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    study_file, placed = shutil.copy(shared_data / "bci-wos/study.toml", tmp_path), {}
    for name in ("direct", "extended", "coupling", "cocitation"):
        with open_run(spark, citescope.Study.load(study_file, {"network.relation": name}, tmp_path / "out")) as run:
            network = build_network(run)
        assert_equals_oracle(network, name)
        placed[name] = network.in_network.mean()
    assert placed["extended"] >= 0.98 > placed["direct"]
