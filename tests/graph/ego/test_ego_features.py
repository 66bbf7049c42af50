import itertools

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.analyses.homonyms.linkage import find_linked_groups
from citescope.analyses.identity.evidence import PaperContext
from citescope.graph.adjacency import undirected
from citescope.graph.ego.classifiers import create_logistic_regression
from citescope.graph.ego.content import ALL_PAPERS, FIRST_GROUP, OWN_GROUP, compute_dot_products, compute_tfidf_vectors
from citescope.graph.ego.features import Corpus, compute_evidence
from citescope.graph.ego.merges import sample_matched_examples
from citescope.graph.ego.splits import propose_splits
from citescope.graph.ego.structure import HUB_DEGREE
from citescope.graph.rows import group_rows


def build_rows(lists):
    owners = [index for index, items in enumerate(lists) for _ in items]
    return group_rows(len(lists), np.array(owners), np.array([value for items in lists for value in sorted(items)]))


def build_corpus(teams, titles=None, citations=()):
    authors, empty_rows = 1 + max(map(max, teams)), build_rows([[]] * len(teams))
    pairs = np.array([pair for team in teams for pair in itertools.combinations(team, 2)]).reshape(-1, 2)
    cited = build_rows(
        [[b if a == index else a for a, b in citations if index in (a, b)] for index in range(len(teams))]
    )
    vectors = [
        compute_tfidf_vectors(items) for items in (build_rows(titles) if titles else empty_rows, empty_rows, empty_rows)
    ]
    years = np.full(len(teams), np.nan, np.float32)
    papers, namesakes = build_rows(teams).transpose(authors), np.zeros(authors)
    context = PaperContext(empty_rows, *np.array(citations, np.int32).reshape(-1, 2).T)
    groups = find_linked_groups(papers, namesakes, context)
    return Corpus(undirected(authors, *pairs.T), build_rows(teams), papers, cited, years, *vectors, groups, namesakes)


def compute_name_evidence(corpus, a=0, b=0):
    return compute_evidence(corpus, np.array([[a, b]]))


@pytest.mark.parametrize(
    ("teams", "similarity"), [([[0]], 1), ([[0, 1]], 0), ([[0, 1, 2, 3]], 2 / 3), ([[0, 1, 2], [0, 3, 4, 5]], 0.32)]
)
def test_average_similarity_reference_values(teams, similarity):
    assert compute_name_evidence(build_corpus(teams)).egos.similarity == pytest.approx([similarity])


@given(st.lists(st.sets(st.integers(0, 17), min_size=1, max_size=4), max_size=16), st.integers(0, 1))
def test_single_and_merged_egos_agree_with_networkx(teams, b):
    # Author 2 has a far higher degree than the others, which tests the code for hubs.
    teams = [[0], [1], *teams, *([2, other] for other in range(18, 200))]
    graph = nx.empty_graph(200)
    graph.add_edges_from(pair for team in teams for pair in itertools.combinations(team, 2))
    coauthors = (set(graph[0]) | set(graph[b])) - {0, b}
    graph.remove_nodes_from({0, b})
    ego, k = graph.subgraph(coauthors).copy(), len(coauthors)
    expected = [k, 2 * ego.number_of_edges() / k**2 if k else 1]
    for _ in range(2):
        sizes = sorted([0, 0, *map(len, nx.connected_components(ego))])
        expected += [len(sizes) - 2, sizes[-2] / max(k, 1)]
        ego.add_edges_from((c, d) for c, d in itertools.combinations(coauthors, 2) if set(graph[c]) & set(graph[d]))
    evidence = compute_name_evidence(build_corpus(teams), 0, b)
    assert np.concatenate(evidence.egos).tolist() == pytest.approx(expected)
    assert np.isfinite(evidence.features).all()


def test_a_shared_hub_does_not_join_circles():
    for contacts, circles in ((HUB_DEGREE, 1), (HUB_DEGREE + 1, 2)):
        teams = [[0, 2], [0, 3], *([1, other] for other in range(2, contacts + 2))]
        assert compute_name_evidence(build_corpus(teams)).egos.wide_circles == [circles]


def test_the_split_follows_coauthors_then_self_citations_then_titles():
    teams = [[0, 1], [0, 1, 2], [0, 3], [0], [0, 4], [0, 4, 5], [0, 6]]
    titles = [[1, 2], [1, 3], [4], [1, 2], [7, 8], [7, 9], [10]]
    corpus = build_corpus(teams, titles, citations=[(2, 0)])
    evidence = compute_name_evidence(corpus)
    by_paper = np.argsort(evidence.papers.values)
    assert evidence.groups[by_paper].tolist() == [0, 0, 0, 2, 1, 1, 3]
    splits = propose_splits(corpus, np.array([0]))
    assert splits.parts[np.argsort(splits.papers.values)].tolist() == [0, 0, 0, 0, 1, 1, 2]
    assert (splits.part_counts, splits.dispersion) == ([3], pytest.approx([1 - (4**2 + 2**2 + 1) / 7**2]))


@pytest.mark.parametrize(("namesakes", "expected"), [(0, [0, 0, 2]), (10, [0, 1, 2])])
def test_papers_are_linked_only_by_a_direct_coauthor_with_a_rare_name(namesakes, expected):
    papers = build_rows([[0, 1], [0, 1], [0, 2], [1, 2]]).transpose(3)
    context = PaperContext(build_rows([[]] * 4), *np.empty((2, 0), np.int32))
    assert find_linked_groups(papers, np.array([0, namesakes, 0.0]), context)[:3].tolist() == expected


@given(st.lists(st.tuples(st.integers(0, 6), st.sets(st.integers(0, 7))), min_size=1, max_size=12))
def test_dot_products_agree_with_dense_products(papers):
    groups = np.unique(sorted(label for label, _ in papers), return_inverse=True)[1].astype(np.int32)
    tokens = build_rows([items for _, items in papers])
    vectors, dense = compute_tfidf_vectors(tokens), np.zeros((len(papers), 8))
    dense[np.repeat(np.arange(len(papers)), np.diff(vectors.indptr)), vectors.tokens] = vectors.weights
    dots, gram = compute_dot_products(vectors, build_rows([range(len(papers))]), groups), dense @ dense.T
    assert np.diag(gram) == pytest.approx(dense.any(axis=1).astype(float), abs=1e-6)
    assert dots[:, ALL_PAPERS] == pytest.approx(gram.sum(axis=1))
    assert dots[:, OWN_GROUP] == pytest.approx((gram * (groups[:, None] == groups)).sum(axis=1))
    assert dots[:, FIRST_GROUP + 1] == pytest.approx(gram @ (groups == 1))


def test_matched_examples_are_disjoint_matched_and_within_topics():
    rng = np.random.default_rng(1)
    papers = build_rows([set(rng.integers(300, size=rng.zipf(2.0) % 30 + 1)) for _ in range(2000)])
    topics = rng.integers(7, size=2000)
    merges, singles = np.split(sample_matched_examples(papers, np.arange(2000), 150, rng, topics).names, 2)
    assert len({*merges.ravel(), *singles.ravel()}) == 450
    assert [len(set(papers.take(pair).values)) for pair in merges] == papers.sizes[singles[:, 0]].tolist()
    assert np.array_equal(topics[merges[:, 0]], topics[merges[:, 1]])


def test_logistic_regression_does_not_extrapolate():
    features = np.random.default_rng(2).normal(size=(300, 4)) * [1, 10, 0.1, 0]
    model = create_logistic_regression().fit(features, features[:, 0] > 0)
    assert model.decision_function(features[:1] + 1e6 * np.array([1, 1, 1, 0])) == pytest.approx(
        model.decision_function(features.max(axis=0, keepdims=True))
    )
