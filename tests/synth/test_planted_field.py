import igraph
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from citescope.synth.field import PAPER_SIZE, TOPIC_COUNT, plant_field


def build_igraph(field):
    return igraph.Graph(field.papers, np.column_stack([field.citing, field.cited]).tolist())


@given(st.integers(1, 400), st.integers(0, 1000))
def test_citations_are_distinct_and_target_earlier_papers(papers, seed):
    field = plant_field(papers, seed)
    pairs = list(zip(field.citing.tolist(), field.cited.tolist(), strict=True))
    assert field.papers == papers
    assert pairs == sorted(set(pairs))
    assert all(0 <= cited < citing < papers for citing, cited in pairs)
    assert len(set(zip(field.community, field.topic, strict=True))) == len(set(field.community))


def test_graph_statistics_resemble_citation_network():
    field = plant_field(50_000)
    graph = build_igraph(field)
    degrees, components = np.array(graph.degree()), np.array(graph.connected_components().sizes())
    sizes = np.bincount(field.community)
    assert 0.85 < components.max() / field.papers < 0.95
    assert (components == 1).any() and ((components > 1) & (components < 10)).any()
    assert degrees.max() > 100 * np.median(degrees)
    assert 0.1 < graph.transitivity_avglocal_undirected() < 0.35
    assert 0.25 < np.mean(field.community[field.citing] != field.community[field.cited]) < 0.5
    assert 6 <= np.median(sizes) <= 12 and sizes.max() > 1000
    assert len(set(field.topic)) == TOPIC_COUNT


@pytest.mark.slow
def test_paper_size_matches_published_network():
    giant = build_igraph(plant_field(PAPER_SIZE)).connected_components().giant()
    assert giant.vcount() == pytest.approx(897_991, rel=0.01)
    assert giant.ecount() == pytest.approx(5_400_000, rel=0.02)
