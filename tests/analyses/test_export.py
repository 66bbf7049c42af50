import csv
import json
import shutil
from dataclasses import replace
from itertools import combinations
from pathlib import Path

import igraph
import infomap
import networkx as nx
import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import citescope
from citescope.analyses.export import formats, lines
from citescope.analyses.export.job import run_export
from citescope.analyses.export.network import ExportedNetwork
from citescope.analyses.network.job import run_network
from citescope.common.errors import InputError
from citescope.config.study import Study
from citescope.graph.adjacency import undirected
from citescope.graph.relations import PaperGraph
from citescope.storage.files import Location
from tests.integration.support import FEW_CONTROLS
from tests.report.awkward_study import (
    GROUP,
    KEYWORDS,
    SCRIPT,
    format_paper_id,
    make_papers,
    make_study,
    run_shared_study,
)

PLANTED_IDS = {format_paper_id(number) for number in range(GROUP * len(KEYWORDS))}
CITATIONS = {
    (row["id"], cited)
    for row in make_papers()
    for cited in row["references"]
    if row["id"] != cited and {row["id"], cited} <= PLANTED_IDS
}


def forbid_spark():
    raise AssertionError("export started Spark")


@pytest.fixture
def study(spark, tmp_path_factory, tmp_path):
    shutil.copytree(run_shared_study(spark, tmp_path_factory.getbasetemp()).output.uri, tmp_path / "out")
    return make_study(tmp_path)


def export_study(study, directory="reference", **options):
    return run_export(forbid_spark, study, **options), Path(study.output, "export", directory)


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def compute_infomap_codelength(directory):
    scorer = infomap.Infomap(f"--two-level --silent --no-infomap --cluster-data {directory / 'network.clu'}")
    scorer.read_file(str(directory / "network.net"))
    return scorer.run().codelength


def test_graphml_contains_planted_network(study):
    _, directory = export_study(study, formats=["graphml"])
    graph = nx.read_graphml(directory / "network.graphml")
    ids = nx.get_node_attributes(graph, "paper_id")
    by_id = {data["paper_id"]: data for _, data in graph.nodes(data=True)}
    assert {(ids[citing], ids[cited]) for citing, cited in graph.edges} == CITATIONS
    assert by_id["p000"]["label"] == SCRIPT
    assert by_id["p002"]["title"] == 'lasso "quoted" back\\slash, R&D second line Erdős 日本語 𝒳'
    assert by_id["p004"]["label"] == "p004"
    assert "year" not in by_id["p006"]
    assert {ids[node]: cited for node, cited in graph.in_degree} == {
        key: data["cited_by"] for key, data in by_id.items()
    }
    groups = [
        {by_id[format_paper_id(start + n)]["community"] for n in range(GROUP)}
        for start in range(0, len(PLANTED_IDS), GROUP)
    ]
    assert sorted(map(list, groups)) == [[number] for number in range(len(KEYWORDS))]
    assert igraph.Graph.Read_GraphML(str(directory / "network.graphml")).ecount() == len(CITATIONS)


def test_csv_formulas_are_escaped_and_ids_still_join(study):
    _, directory = export_study(study, formats=["csv"])
    rows, citations = read_csv(directory / "papers.csv"), read_csv(directory / "citations.csv")
    cells = [cell for row in rows + citations for cell in row.values()]
    assert not [cell for cell in cells if cell.lstrip().startswith(("=", "+", "-", "@"))]
    by_id = {row["paper_id"]: row for row in rows}
    assert by_id["p001"]["title"] == '\'=cmd|"/c calc"!A0 lasso'
    assert by_id["p002"]["title"].endswith("Erdős 日本語 𝒳")
    assert {row[end] for row in citations for end in row} == set(by_id)
    assert {(row["citing"].lstrip("'"), row["cited"].lstrip("'")) for row in citations} == CITATIONS


@pytest.mark.parametrize(("variant", "name"), [("reference", "reference"), ("without:lasso", "without-lasso")])
def test_infomap_codelength_of_pajek_files_matches_stored_value(study, variant, name):
    results, directory = export_study(study, name, formats=["pajek"], variant=variant)
    stored = results.variants.set_index("variant").loc[variant]
    assert compute_infomap_codelength(directory) == pytest.approx(stored.codelength, abs=1e-9)
    assert len(nx.read_pajek(directory / "network.net")) == stored.nodes
    assert igraph.Graph.Read_Pajek(str(directory / "network.net")).vcount() == stored.nodes


def test_vosviewer_json_has_unique_links_and_one_based_ids(study):
    _, directory = export_study(study, formats=["vosviewer"])
    network = json.loads((directory / "vosviewer.json").read_bytes())["network"]
    ids = dict(enumerate(sorted(PLANTED_IDS), 1))
    assert [item["id"] for item in network["items"]] == list(ids)
    assert {item["cluster"] for item in network["items"]} == set(range(1, len(KEYWORDS) + 1))
    assert network["items"][2]["url"] == "https://doi.org/10.1234/a%3C%221"
    pairs = [frozenset((ids[link["source_id"]], ids[link["target_id"]])) for link in network["links"]]
    assert len(pairs) == len(set(pairs)) < len(CITATIONS)
    assert set(pairs) == set(map(frozenset, CITATIONS))


def test_variant_directories_are_safe_and_earlier_exports_are_kept(study):
    for variant in ("C++", "without:c#", "../up/down", "alternative:../other"):
        export_study(study, formats=["csv"], variant=variant)
    directories = sorted(Path(study.output, "export").iterdir())
    stems = [directory.name.rpartition("-")[0] for directory in directories]
    assert stems == ["alternative-other", "without-c", "without-c", "without-up-down"]
    added = {row["paper_id"]: row for row in read_csv(directories[0] / "papers.csv")}
    assert (added["extra"]["community"], added["extra"]["reference_community"]) == (added["p000"]["community"], "")
    assert added["p000"]["reference_community_label"]


def test_new_network_removes_old_exports_and_exports_without_communities(spark, study, tmp_path):
    export_study(study)
    narrower_study = make_study(tmp_path, keywords=["lasso"], alternatives={})
    run_network(spark, narrower_study)
    assert not list(Path(study.output).glob("export/*/*"))
    results, directory = export_study(narrower_study)
    assert len(read_csv(directory / "papers.csv")) == GROUP
    assert not (directory / "network.clu").exists()
    assert "no communities yet" in results.summary()[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"formats": ["gexf"]}, "no export format 'gexf'"), ({"variant": "without:laso"}, "Did you mean 'without:lasso'")],
)
def test_invalid_options_raise_input_error(study, options, message):
    with pytest.raises(InputError, match=message):
        export_study(study, **options)


def test_changed_keywords_raise_input_error(study, tmp_path):
    with pytest.raises(InputError, match="other settings for `keywords`"):
        export_study(make_study(tmp_path, keywords=["lasso"]), formats=["csv"])
    assert not Path(study.output, "export").exists()


def test_missing_results_raise_input_error(tmp_path):
    with pytest.raises(InputError, match="Run `citescope stability`"):
        export_study(make_study(tmp_path))
    assert not (tmp_path / "out").exists()


def build_path_network(titles, communities):
    count = len(titles)
    columns = {"number": np.arange(1, count + 1), "paper_id": [f"p{n}" for n in range(count)], "title": titles}
    columns |= {"url": pa.nulls(count, pa.string()), "year": [2000] * count, "cited_by": [0] * count}
    return ExportedNetwork(pa.table(columns | {"community": communities}), np.arange(count - 1), np.arange(1, count))


def test_vosviewer_clusters_are_limited_to_1000(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "_BATCH_ROWS", 100)
    formats.write_vosviewer(build_path_network(["title"] * 1003, [*range(1002), 1001]), Location(str(tmp_path)))
    items = json.loads((tmp_path / "vosviewer.json").read_bytes())["network"]["items"]
    assert [item.get("cluster") for item in items] == [*range(2, 1001), None, None, 1, 1]


@given(titles=st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("\"\\<>&'\n%*")), min_size=2, max_size=5))
def test_all_formats_are_parseable_for_any_title(tmp_path, titles):
    for write in formats.WRITERS.values():
        write(build_path_network(titles, [0] * len(titles)), Location(str(tmp_path)))
    assert [row["title"].lstrip("'") for row in read_csv(tmp_path / "papers.csv")] == [t.lstrip("'") for t in titles]
    assert (
        len(nx.read_graphml(tmp_path / "network.graphml"))
        == len(nx.read_pajek(tmp_path / "network.net"))
        == len(titles)
    )
    items = json.loads((tmp_path / "vosviewer.json").read_bytes())["network"]["items"]
    assert all(item["label"] == title for item, title in zip(items, titles, strict=True) if title.isprintable())


def test_edited_export_is_not_overwritten(study):
    _, directory = export_study(study, formats=["csv"])
    original = (directory / "papers.csv").read_bytes()
    (directory / "papers.csv").write_text("my notes")
    export_study(study, variant="lasso", formats=["graphml"])
    assert (directory / "papers.csv").read_text() == "my notes"
    assert (directory / "papers.new.csv").read_bytes() == original


def test_edited_export_is_kept_when_results_change(spark, study, tmp_path):
    _, directory = export_study(study)
    (directory / "papers.csv").write_text("my notes")
    run_network(spark, make_study(tmp_path, keywords=["lasso"], alternatives={}))
    assert {file.name: file.read_text() for file in directory.iterdir()} == {"papers.csv": "my notes"}


@pytest.mark.parametrize("weights", [np.array([0.5, 0.25, 0.5, 1e-7, 0.25, 1e-7]), None])
def test_relation_graph_is_exported_with_weights_and_cited_works(tmp_path, weights):
    triangle = undirected(3, np.array([0, 0, 1]), np.array([1, 2, 2]))
    paper_count = 2 if weights is None else 3
    network = build_path_network(["title"] * paper_count, [1, 0, 0][:paper_count])
    network = replace(network, relation_graph=PaperGraph(*triangle, weights, paper_count))
    for write in formats.WRITERS.values():
        write(network, Location(str(tmp_path)))
    ids = ["p0", "p1", "cited-work-3" if weights is None else "p2"]
    expected = dict(zip(combinations(ids, 2), [1] * 3 if weights is None else [0.5, 0.25, 1e-7], strict=True))

    rows = read_csv(tmp_path / "links.csv")
    assert {(row["source"], row["target"]): float(row.get("weight", 1)) for row in rows} == expected
    assert len(read_csv(tmp_path / "papers.csv")) == paper_count
    links = json.loads((tmp_path / "vosviewer.json").read_bytes())["network"]["links"]
    assert {(ids[link["source_id"] - 1], ids[link["target_id"] - 1]): link["strength"] for link in links} == expected
    for graph in nx.read_graphml(tmp_path / "network.graphml"), nx.read_pajek(tmp_path / "network.net"):
        assert not graph.is_directed()
        graph = nx.relabel_nodes(graph, dict(zip(graph, ids, strict=True)))
        assert {(u, v): weight for u, v, weight in graph.edges(data="weight", default=1)} == expected
    assert np.loadtxt(tmp_path / "network.clu").tolist() == [[1, 2], [2, 1], [3, 1]]


@pytest.mark.slow
def test_infomap_codelength_of_coupling_export_matches_stored_value(spark, tmp_path):
    study = make_study(tmp_path, network={"relation": "coupling"})
    variants = citescope.run_stability(spark, study).variants.set_index("variant")
    for variant, name in ("reference", "reference"), ("without:lasso", "without-lasso"):
        _, directory = export_study(study, name, formats=["pajek"], variant=variant)
        assert compute_infomap_codelength(directory) == pytest.approx(variants.codelength[variant], abs=1e-9)


@pytest.mark.slow
def test_variant_that_adds_papers_is_exported_with_their_citations(spark, tmp_path):
    titles = [f"{('Red', 'Green')[index % 2]} {('thing', 'noise')[index % 3 == 0]}" for index in range(60)]
    rows = [f"p{index},{title},p{index - 1};p{index - 2}\n" for index, title in enumerate(titles)]
    (tmp_path / "papers.csv").write_text("id,title,references\n" + "".join(rows))
    settings = {"query": "(red OR green) NOT noise", "source": {"format": "table", "path": "papers.csv"}}
    study = Study.from_dict(settings, [*FEW_CONTROLS, "communities.searches=4"], tmp_path / "out", directory=tmp_path)
    [variant] = citescope.run_stability(spark, study).variants.query("nodes == 60").variant
    for name, indices in ("reference", [index for index in range(60) if index % 3]), (variant, range(60)):
        export_study(study, formats=["csv"], variant=name)
        [directory] = Path(study.output, "export").glob(f"{name[:7]}*")
        exported = {row["paper_id"]: row["title"] for row in read_csv(directory / "papers.csv")}
        assert exported == {f"p{index}": titles[index] for index in indices}
        expected = {(f"p{citing}", f"p{cited}") for citing in indices for cited in indices if 0 < citing - cited <= 2}
        assert {(row["citing"], row["cited"]) for row in read_csv(directory / "citations.csv")} == expected


def write_chain(directory, prefix, paper_count=4):
    """Write papers.csv, in which each paper cites the previous one. Equal counts give equal file sizes."""
    directory.mkdir(parents=True, exist_ok=True)
    rows = [f"{prefix}{index + 1},Title,{prefix}{index}\n" for index in range(paper_count)]
    (directory / "papers.csv").write_text("id,title,references\n" + "".join(rows))


def make_chain_study(project, *overrides):
    settings = {"source": {"format": "table", "path": "first/papers.csv"}, "output": "out"}
    return Study.from_dict(settings, overrides, directory=project)


def export_ids(study):
    return [row["paper_id"] for row in read_csv(export_study(study, formats=["csv"])[1] / "papers.csv")]


def test_only_results_of_the_current_source_are_exported(spark, tmp_path):
    project = tmp_path / "project"
    write_chain(project / "first", "a")
    write_chain(project / "second", "b")
    run_network(spark, make_chain_study(project))
    for override, message in (
        ("source.path=second/papers.csv", "made from .*first/papers.csv.* names .*second/papers.csv"),
        ("source.citations=second/papers.csv", "made from no edge file"),
        ("source.since=2001", "other settings for `source.since`"),
        ('source.merge=[{format="table", path="second/papers.csv"}]', "other settings for `source.merge`"),
    ):
        with pytest.raises(InputError, match=message):
            export_ids(make_chain_study(project, override))

    copy = shutil.copytree(project, tmp_path / "copy", copy_function=shutil.copy)
    assert export_ids(make_chain_study(project)) == export_ids(make_chain_study(copy)) == ["a1", "a2", "a3", "a4"]
    write_chain(project / "first", "c")
    write_chain(copy / "first", "a", paper_count=5)
    for directory in project, copy:
        with pytest.raises(InputError, match=r"papers\.csv has changed"):
            export_ids(make_chain_study(directory))
    shutil.rmtree(copy / "first")
    assert export_ids(make_chain_study(copy)) == ["a1", "a2", "a3", "a4"]
