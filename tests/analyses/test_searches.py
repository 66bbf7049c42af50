import numpy as np
import pytest

import citescope
from benchmarks.support import simulation
from citescope.analyses.searches import get_reference_partition, replicates
from citescope.analyses.searches.effort import SearchSettings
from citescope.analyses.searches.reference import build_reference_map
from citescope.analyses.searches.replicates import GraphHandle, Search, Searches
from citescope.graph.community.search import search_graph
from citescope.graph.community.topics import Scale
from citescope.graph.relations import PaperGraph
from citescope.storage.files import Location
from citescope.storage.task_cache import TaskResultCache


@pytest.mark.parametrize("optimizer", ["fast", "infomap"])
def test_trials_split_over_tasks_give_the_result_of_one_task(tmp_path, monkeypatch, optimizer):
    graph = PaperGraph(*simulation.plant_corpus(1).graph, None, 1000)
    spec = type("Spec", (), {"load": lambda _: (np.ones(1000, bool), graph)})()
    search = Search(GraphHandle.describe(spec, graph), SearchSettings(optimizer, 7, 1), Scale(1.0, 8))
    store, cluster = Searches(TaskResultCache(Location(str(tmp_path))), "test"), simulation.SerialCluster()
    cluster.slots = 4
    monkeypatch.setattr(replicates, "MIN_BLOCK_SECONDS", 0)
    assert [store.compute_missing(cluster, [search]) for _ in range(2)] == [1, 0]
    assert len(store.task_cache.directory.list_files()) == 5
    (labels, actual), expected = store.read_result(search), search_graph(graph, optimizer, 7, search.seed)
    assert actual.codelength == expected.codelength
    assert np.array_equal(labels["community"], expected.labels[:1000])


def test_infomap_with_a_trial_count_publishes_its_best_trial(tmp_path):
    corpus = simulation.assign_placebos(simulation.plant_corpus(1).graph, 1, np.array([5]))
    communities = {"optimizer": "infomap", "trials": 3, "searches": 4}
    study = citescope.Study.from_dict(
        {"keywords": corpus.keywords, "output": str(tmp_path), "communities": communities}
    )
    network = simulation.MemoryNetwork(corpus.graph, corpus.keyword_of_paper, study)
    with simulation.open_serial_run(study) as run:
        seed = build_reference_map(run, network).searches[0].seed
        actual = get_reference_partition(run, network).labels
    assert not study.communities.uses_consensus
    assert np.array_equal(actual, search_graph(corpus.graph, "infomap", 3, seed).labels)
