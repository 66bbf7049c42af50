import math
import shutil
import tarfile

import numpy as np
import pyarrow as pa
import pytest
from scipy.sparse import csr_array

from citescope.analyses.network.job import build_network
from citescope.analyses.run import open_run
from citescope.config.study import Study
from citescope.keywords import suggestions
from citescope.keywords.discovery import Candidates, compute_cohesion, count_papers, extract_candidates, join_texts
from citescope.keywords.suggestions import rank_phrases
from citescope.keywords.vocabulary import Vocabulary
from tests.keywords.removed_keywords import find_rank, remove_each_keyword


def list_candidates(title_counts, max_words, min_papers=3):
    texts = [title.encode() for title, count in title_counts.items() for _ in range(count)]
    return extract_candidates(texts, max_words, min_papers).phrases


def test_candidates_merge_plurals_and_do_not_end_in_stop_words():
    titles = {"On Black Holes": 2, "The black hole of 1995": 1, "Level of detail, level of detail": 3, "Rare": 2}
    titles |= {"Models": 9, "Case study: classification": 9}
    assert set(list_candidates(titles, 3)) == {"black", "holes", "black holes", "level", "detail", "level of detail"}


def test_a_stray_singular_is_not_proposed_for_another_words_plurals():
    assert list_candidates({"colony": 5, "colonies": 4, "colonie": 3}, 1) == ["colony"]
    titles = {"Gauge theories": 50, "Théorie": 5, "Analyse": 5, "DOE": 5}
    assert list_candidates(titles, 2) == ["gauge", "gauge theories"]


def test_an_author_keyword_is_a_complete_phrase_of_its_own():
    keywords = pa.array([["motor imagery", "EEG"], ["Motor imagery"], None])
    texts = join_texts(pa.array(["Decoding", None, "Motor imagery decoding"]), keywords)
    phrases, completeness = extract_candidates(texts.to_pylist(), 2, 1)
    assert {"decoding motor", "imagery eeg"}.isdisjoint(phrases)
    assert completeness[[phrases.index("motor imagery"), phrases.index("motor")]].tolist() == [2.5 / 5, 0.5 / 5]
    assert count_papers(["motor imagery", "imagery eeg"], [(texts, np.ones(3, bool))]).tolist() == [[3, 0], [3, 0]]


def test_papers_are_counted_once_each_by_the_matching_rule():
    batches = [
        (pa.array(["Black holes, black holes", "A bläck-hole", "Hole"]), np.array([True, False, True])),
        (pa.array(["Black", "black hole"]), np.array([False, True])),
    ]
    assert count_papers(["black hole", "hole"], batches).tolist() == [[2, 3], [3, 4]]


def test_cohesion_compares_citations_with_chance():
    # Three lasso papers cite network paper 0, and three survey papers cite one other paper each.
    links = csr_array(np.eye(4)[[0, 0, 0, 1, 2, 3]])
    adjacent, network = pa.array(["lasso"] * 3 + ["survey"] * 3), pa.array(["lasso", "a", "b", "c"])
    expected_pairs = 3**2 / 2 * (3 * 2) / 6**2
    expected = [math.log(4 / (expected_pairs + 1) * 4 / (3 * 3 / 6 + 1)), math.log(1 / (expected_pairs + 1))]
    assert compute_cohesion(["lasso", "survey"], adjacent, network, links) == pytest.approx(expected)


def rank_counts(vocabulary, adjacent_counts):
    counts, ones = np.array([list(adjacent_counts.values())] * 2), np.ones(len(adjacent_counts))
    return [item.phrase for item in rank_phrases(vocabulary, Candidates(list(adjacent_counts), ones), counts, ones, 3)]


def test_ranking_drops_a_phrase_that_repeats_a_better_one():
    counts = {"hole": 22, "black hole": 20, "rotating black hole": 5, "rare": 2}
    assert rank_counts(Vocabulary.build(["x"]), counts) == ["black hole", "rotating black hole"]


@pytest.mark.parametrize(
    "settings",
    [
        {"keywords": ["brain-computer interfac*", "BCI"], "context": {"BCI": ["EEG"]}, "exclude": ["bone"]},
        {"query": 'TS=("brain-computer interfac*" OR "BCI") NOT TI=bone'},
    ],
)
def test_no_phrase_that_the_study_has_is_proposed(settings):
    counts = {"brain computer interfaces": 50, "computer interfaces": 52, "brain": 200, "interface": 300}
    counts |= {"bcis": 30, "bci competition": 9, "bone conduction": 9, "brain stimulation": 20, "eeg": 10}
    assert rank_counts(Vocabulary.build(**settings), counts) == ["brain stimulation", "eeg"]


def build_experiments(spark, study_file, output):
    whole_source = Study.load(study_file, {"keywords": [], "synonyms": {}, "context": {}, "exclude": []}, output)
    with open_run(spark, whole_source) as run:
        network = build_network(run)
        papers = network.read_details(["abstract", "author_keywords"])
        papers = papers.append_column("title", network.read_papers(["title"])["title"])
        return list(remove_each_keyword(Study.load(study_file), papers, *network.read_citations()))


def count_top_ten(experiments):
    """Count the removed keywords that return in the top ten, and print each one's rank among the first 100."""
    ranks = {keyword: find_rank(spellings, arguments) for keyword, spellings, arguments in experiments}
    print(ranks)
    return sum(rank <= 10 for rank in ranks.values() if rank)


@pytest.mark.slow
def test_half_of_the_removed_keywords_return_in_the_top_ten(spark, shared_data, tmp_path):
    """With -s, this test and the next print the ranks that docs/suggest.md gives."""
    corpora = ["vispubdata", "statisticians", "arxiv-physics"]
    experiments = [build_experiments(spark, shared_data / name / "study.toml", tmp_path / name) for name in corpora]
    assert sum(map(len, experiments)) == 54
    assert sum(map(count_top_ten, experiments)) >= 27


@pytest.mark.slow
def test_the_score_beats_frequency_on_a_corpus_that_it_was_not_tuned_on(spark, shared_data, tmp_path, monkeypatch):
    with tarfile.open(shared_data / "bci-wos/exports.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    shutil.copy(shared_data / "bci-wos/study.toml", tmp_path)
    experiments = build_experiments(spark, tmp_path / "study.toml", tmp_path / "out")
    returned_count = count_top_ten(experiments)

    def compute_frequency_scores(candidates, counts, _):
        return np.array([len(phrase.split()) for phrase in candidates.phrases]) * counts[0] ** 2 / counts[1].clip(min=1)

    monkeypatch.setattr(suggestions, "compute_scores", compute_frequency_scores)
    assert returned_count > count_top_ten(experiments)
