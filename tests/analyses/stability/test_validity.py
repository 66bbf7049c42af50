"""Short seeded versions of the placebo and power experiments in benchmarks/validity.py. They start no Spark."""

import numpy as np
import pandas as pd
import pytest

from benchmarks.support import simulation
from citescope.analyses.searches.effort import ReplicateCounts
from citescope.config.communities import CommunitySettings
from citescope.config.stability import StabilitySettings
from citescope.graph.adjacency import undirected
from citescope.synth.field import plant_field

SETTINGS = {"communities.searches": 24, "stability.seeds": 4, "stability.extra_seeds": 8}


def test_placebo_keywords_have_no_effect_beyond_chance(tmp_path):
    field = plant_field(2000)
    graph, sizes = undirected(field.papers, field.citing, field.cited), np.geomspace(3, 150, 10).round().astype(int)
    studies = [
        simulation.evaluate_corpus(simulation.assign_placebos(graph, seed, sizes), tmp_path, SETTINGS).verdicts
        for seed in range(4)
    ]
    assert not any(map(simulation.has_effect_beyond_chance, studies))
    placebos = pd.concat(studies).query("keyword != 'rest'")
    assert placebos.groups_lost.any()
    assert set(placebos.loss) == {"thins"}
    assert "regroups" not in set(placebos.regroup[placebos.coverage > 0.99])
    assert (placebos.query("coverage > 0.99 and level == 'community'").regroup == "holds").all()


@pytest.mark.parametrize("seed", [1, 2, 3])
def test_planted_glue_and_island_are_found_and_sprinkled_keywords_are_not(tmp_path, seed):
    outcome = simulation.evaluate_corpus(simulation.plant_corpus(seed), tmp_path, SETTINGS | {"communities.seed": seed})
    assert simulation.find_planted_effects(outcome) == {"glue": True, "island": True}
    verdicts = outcome.verdicts.query("level == 'community'").set_index("keyword")
    # Without the glue, each of 24 papers loses two thirds of its community; 1,194 papers remain.
    assert verdicts.effect["glue"] == pytest.approx(24 * 2 / 3 / 1194, abs=0.004)
    assert (verdicts.regroup["glue"], verdicts.groups_lost["island"]) == ("holds", 5)
    sprinkled = outcome.verdicts[outcome.verdicts.keyword.str.startswith("sprinkle")]
    assert not simulation.has_effect_beyond_chance(sprinkled)
    assert set(sprinkled.loss) == {"thins"}

    split = outcome.topic_effects.query("variant == 'without:base' and level == 'community' and papers > 0")
    assert np.average(split.effect, weights=split.papers) == pytest.approx(verdicts.effect["base"])


def test_a_topic_that_is_disconnected_counts_as_removed(tmp_path):
    corpus = simulation.plant_corpus(1)
    tails, heads = np.repeat(np.arange(1200), corpus.graph.degrees), corpus.graph.indices
    is_inside = (tails >= 1050) == (heads >= 1050)
    # Paper 1049 becomes the last topic's only link to the others.
    graph = undirected(1200, np.append(tails[is_inside], 1049), np.append(heads[is_inside], 1050))
    keyword_of_paper = (np.arange(1200) == 1049).astype(int)
    outcome = simulation.evaluate_corpus(
        simulation.Corpus(graph, ["base", "bridge"], keyword_of_paper), tmp_path, SETTINGS
    )
    assert outcome.verdicts.set_index(["keyword", "level"]).loss["bridge", "topic"] == "removes"


def test_only_open_verdicts_get_more_searches(tmp_path):
    field = plant_field(1500)
    corpus = simulation.assign_placebos(undirected(field.papers, field.citing, field.cited), 1, np.array([2, 300]))
    first = simulation.evaluate_corpus(corpus, tmp_path, SETTINGS | {"stability.extra_seeds": 0}).verdicts
    tolerance = first.query("keyword == 'placebo1'").effect.max()
    verdicts = simulation.evaluate_corpus(corpus, tmp_path, SETTINGS | {"stability.tolerance": tolerance}).verdicts
    assert verdicts.groupby("keyword").seeds.max()[["placebo0", "placebo1"]].tolist() == [4, 12]


@pytest.mark.parametrize(
    ("communities", "edge_count", "expected"),
    [
        ({}, 50_000, (128, [6, 20, 64])),
        ({}, 5_000_000, (8, [2, 4])),
        ({"optimizer": "infomap", "trials": 1000}, 50_000, (8, [2, 4])),
    ],
)
def test_effort_follows_the_documented_rule(communities, edge_count, expected):
    counts = ReplicateCounts.resolve(CommunitySettings(**communities), StabilitySettings(), edge_count)
    assert (counts.searches, counts.list_rounds()) == expected
