import networkx as nx
import numpy as np
import pandas as pd
import pytest

import citescope
from citescope import InputError, Study, run_lfr
from citescope.analyses.lfr.job import plan_replicates
from citescope.analyses.lfr.replicate import run_ablation
from citescope.graph.lfr import assign_keywords, generate_lfr

SMALL_GRID = {"sizes": [400], "communities": 5, "replicates": 2}


def make_study(directory, **settings):
    return Study.from_dict({"lfr": SMALL_GRID | settings}, output=directory)


def forbid_spark():
    raise AssertionError("Spark was requested")


@pytest.fixture(scope="module")
def results(spark, tmp_path_factory):
    return run_lfr(spark, make_study(tmp_path_factory.mktemp("lfr")))


def test_greedy_orders_and_sizes_match_networkx(results, tmp_path):
    replicate = plan_replicates(make_study(tmp_path))[1]
    graph, planted = generate_lfr(replicate.parameters, replicate.seed)
    network = nx.Graph(zip(np.repeat(np.arange(400), graph.degrees).tolist(), graph.indices.tolist(), strict=True))
    keywords = assign_keywords(planted, 1, replicate.seed)

    def compute_component_size(kept_keywords):
        return max(
            map(len, nx.connected_components(network.subgraph(np.flatnonzero(np.isin(keywords, kept_keywords)))))
        )

    for case, choose in (("best_case", max), ("worst_case", min)):
        remaining = list(range(5))
        for row in results.curves.query(f"rho == 1 and replicate == 2 and experiment == {case!r}").itertuples():
            assert row.keyword == choose(
                remaining,
                key=lambda keyword: compute_component_size([other for other in remaining if other != keyword]),
            )
            remaining.remove(row.keyword)
            assert row.nodes == compute_component_size(remaining)
        assert len(remaining) == 1
    assert results.lfr_graphs.edges[1] == network.size()


def test_tables_and_report(results):
    curves = pd.read_parquet(f"{results.output}/curves")
    assert len(curves) == 3 * 2 * 2 * 4
    assert sorted(set(curves.rho)) == [0, 0.2385, 1]
    assert results.lfr_graphs.mixing.tolist() == pytest.approx([0.1, 0.1], abs=0.02)
    assert results.lfr_graphs.planted_nmi.min() > 0.99
    means = results.mean_curves.query("measure == 'ari'")["mean"]
    assert means.tolist() == pytest.approx(curves.groupby(["rho", "experiment", "step"]).ari.mean().tolist())
    last = curves.query("rho == 1 and step == 3").groupby("experiment").nmi.mean()
    assert results.summary()[0] == "Mean NMI over 2 graphs of 400 nodes, after dropping 3 of 5 keywords:"
    assert f"{last.best_case:.3f} in the best order and {last.worst_case:.3f} in the worst" in results.summary()[3]
    assert b">Worst case</text>" in results.files["figures/lfr-rho-1.svg"].read_bytes()
    assert {f"figures/lfr-rho-{rho}.svg" for rho in ("0", "0-2385", "1")} <= set(results.files)


def test_executor_results_match_single_process(results, tmp_path):
    in_process = run_ablation((plan_replicates(make_study(tmp_path))[0], 0.2385)).to_pandas()[results.curves.columns]
    pd.testing.assert_frame_equal(
        in_process, results.curves.query("rho == 0.2385 and replicate == 1").reset_index(drop=True)
    )


def test_added_replicates_reuse_cached_results(spark, results, tmp_path):
    run_lfr(spark, make_study(tmp_path, replicates=1))
    extended = run_lfr(spark, make_study(tmp_path))
    assert (extended.facts("lfr")["assignments"], extended.facts("lfr")["assignments_computed"]) == (6, 3)
    pd.testing.assert_frame_equal(extended.curves, results.curves)
    assert "lfr" in run_lfr(forbid_spark, make_study(tmp_path)).manifest["reused"]


@pytest.mark.parametrize("optimizer", ["fast", pytest.param("infomap", marks=pytest.mark.slow)])
def test_model_reproduces_published_findings(optimizer):
    study = Study.from_dict(
        {"lfr": {"sizes": 2000, "replicates": 2}, "communities": {"optimizer": optimizer, "trials": 1}}
    )
    rows = pd.concat(
        run_ablation((replicate, rho)).to_pandas() for replicate in plan_replicates(study) for rho in (0, 0.2385, 1)
    )
    nmi = rows[rows.step.between(10, 15)].groupby(["rho", "experiment"]).nmi.mean()
    assert nmi[0].min() > 0.99
    assert nmi[1, "worst_case"] < nmi[1, "best_case"] - 0.03
    assert (nmi[1] < nmi[0.2385]).all() and (nmi[0.2385] < nmi[0]).all()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_community": 200}, "cannot be split"),
        ({"mean_degree": 150, "max_degree": 300}, "too small for their members"),
        ({"max_community": [100, 200]}, "one for each"),
        ({"sizes": "400,400"}, "twice"),
        ({"match_study": True}, "`lfr.match_study` needs a finished"),
        ({"sizes": 100, "communities": 20}, "100 nodes are too few for 20 communities"),
        ({"sizes": 1_000_000, "mean_degree": 50}, "edges at most"),
        ({"replicates": 10_000, "communities": 100}, "networks"),
    ],
)
def test_invalid_settings_raise_before_spark_starts(settings, message, tmp_path):
    with pytest.raises(InputError, match=message):
        run_lfr(forbid_spark, make_study(tmp_path, **settings))


@pytest.mark.slow
def test_rho_is_calibrated_to_finished_study(spark, shared_data, tmp_path):
    study = Study.load(
        shared_data / "vispubdata/study.toml",
        {"lfr": SMALL_GRID | {"match_study": True}, "communities.searches": 8},
        tmp_path,
    )
    stability = citescope.run_stability(spark, study)
    model = run_lfr(spark, study)
    purity, rho = stability.communities.top_keyword_share.mean(), model.facts("lfr")["study_rho"]
    assert sorted(set(model.curves.rho)) == [0, rho, 1]
    assert model.curves.query("rho == @rho").purity.mean() == pytest.approx(purity, abs=0.03)
    steps = stability.variants.query("scorable and experiment in ('best_case', 'worst_case')")
    assert model.study_curves.nmi.tolist() == steps.nmi.tolist()
    other = Study.load(shared_data / "vispubdata/study.toml", {"keywords": ["isosurface"]}, tmp_path)
    assert "lfr" not in citescope.run_network(spark, other).manifest["analyses"]
