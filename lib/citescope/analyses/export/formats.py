"""The four export formats. Each function writes one format's files into `directory`."""

import codecs
from collections.abc import Callable

import numpy as np
import orjson
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from citescope.analyses.export.lines import escape_strings, join_optional, join_parts, write_lines, write_numbers
from citescope.analyses.export.network import ExportedNetwork
from citescope.storage.files import Location

VOSVIEWER_MAX_CLUSTER = 1000
_FORMULA_START = r"^(\s*[=+\-@]|[\t\r])"
_XML_ESCAPES = {"&": "&amp;", "<": "&lt;", ">": "&gt;"}
_JSON_ESCAPES = {"\\": "\\\\", '"': '\\"'}
# Pajek has no escapes, and its readers disagree on what a backslash means.
_PAJEK_REPLACEMENTS = {"\\": "", '"': "'"}


def write_csv(network: ExportedNetwork, directory: Location) -> None:
    """Write papers.csv, citations.csv and, for another relation than direct citation, links.csv.

    Cells that a spreadsheet would evaluate as formulas are escaped.
    """
    papers, ids = network.papers.drop_columns("number"), _escape_formulas(network.nodes["paper_id"])
    tables = {
        "papers.csv": pa.table({name: _escape_formulas(papers[name]) for name in papers.column_names}),
        "citations.csv": pa.table({"citing": ids.take(network.citing), "cited": ids.take(network.cited)}),
    }
    if network.relation_graph:
        links = dict(zip(network.links.column_names, network.links.columns, strict=True))
        endpoints = {name: ids.take(pc.subtract(links[name], 1)) for name in ("source", "target")}
        tables["links.csv"] = pa.table(links | endpoints)
    for name, table in tables.items():
        with (directory / name).create() as file:
            file.write(codecs.BOM_UTF8)  # Without it, Excel does not decode the file as UTF-8.
            pyarrow.csv.write_csv(table, file)


def write_graphml(network: ExportedNetwork, directory: Location) -> None:
    """Write the directed citations, or another relation's undirected links, with every column as a node attribute."""
    nodes = network.nodes.append_column("label", network.labels)  # Gephi displays the attribute with this name.
    types = {field.name: "string" if field.type == pa.string() else "int" for field in nodes.schema}
    del types["number"]
    keys = [f'<key id="{name}" for="node" attr.name="{name}" attr.type="{types[name]}"/>\n' for name in types]
    if network.relation_graph:
        direction, edges = "undirected", network.links
    else:
        direction, edges = "directed", pa.table({"source": network.citing + 1, "target": network.cited + 1})
    if is_weighted := "weight" in edges.column_names:
        keys.append('<key id="weight" for="edge" attr.name="weight" attr.type="double"/>\n')

    def format_nodes(rows: pa.RecordBatch) -> pa.Array:
        values = {
            name: escape_strings(rows[name], _XML_ESCAPES) if types[name] == "string" else rows[name] for name in types
        }
        data = [join_optional(f'<data key="{name}">', value, "</data>") for name, value in values.items()]
        return join_parts('<node id="n', rows["number"], '">', *data, "</node>\n")

    def format_edges(rows: pa.RecordBatch) -> pa.Array:
        end = ['"><data key="weight">', rows["weight"], "</data></edge>\n"] if is_weighted else ['"/>\n']
        return join_parts('<edge source="n', rows["source"], '" target="n', rows["target"], *end)

    with (directory / "network.graphml").create() as file:
        file.write(b'<?xml version="1.0" encoding="UTF-8"?>\n<graphml xmlns="http://graphml.graphdrawing.org/xmlns">\n')
        file.write(f'{"".join(keys)}<graph edgedefault="{direction}">\n'.encode())
        write_lines(file, nodes, format_nodes)
        write_lines(file, edges, format_edges)
        file.write(b"</graph>\n</graphml>\n")


def write_vosviewer(network: ExportedNetwork, directory: Location) -> None:
    """Write the undirected links, and the largest communities as clusters 1 to `VOSVIEWER_MAX_CLUSTER`."""
    clusters = pa.nulls(network.nodes.num_rows, pa.int64())
    if network.communities is not None:
        size_order = np.argsort(-np.bincount(network.communities), kind="stable")
        ranks = np.argsort(size_order)[network.nodes["community"].to_numpy()] + 1
        clusters = pa.array(ranks, mask=ranks > VOSVIEWER_MAX_CLUSTER)
    nodes = network.nodes.append_column("cluster", clusters).append_column("label", network.labels)

    def format_items(rows: pa.RecordBatch) -> pa.Array:
        return join_parts(
            join_parts(',\n{"id":', rows["number"], ',"label":"', escape_strings(rows["label"], _JSON_ESCAPES), '"'),
            join_optional(',"url":"', rows["url"], '"'),
            join_optional(',"cluster":', rows["cluster"]),
            join_optional(',"scores":{"Year":', rows["year"], "}"),
            join_parts(',"weights":{"Citations":', rows["cited_by"], "}}"),
        )

    def format_links(rows: pa.RecordBatch) -> pa.Array:
        end = [',"strength":', rows["weight"], "}"] if "weight" in rows.column_names else [',"strength":1}']
        return join_parts(',\n{"source_id":', rows["source"], ',"target_id":', rows["target"], *end)

    terminology = orjson.dumps({"item": "Paper", "items": "Papers", "cluster": "Community", "clusters": "Communities"})
    with (directory / "vosviewer.json").create() as file:
        file.write(b'{"config":{"terminology":' + terminology + b'},"network":{"items":[')
        write_lines(file, nodes, format_items, skip_bytes=len(","))
        file.write(b'],"links":[')
        write_lines(file, network.links, format_links, skip_bytes=len(","))
        file.write(b"]}}\n")


def write_pajek(network: ExportedNetwork, directory: Location) -> None:
    """Write the undirected network on which the communities were found, and the communities as an Infomap .clu."""

    def format_vertices(rows: pa.RecordBatch) -> pa.Array:
        # Some readers merge vertices that share a label, so it starts with the id.
        label = join_parts(rows["paper_id"], join_optional(" ", rows["title"]))
        return join_parts(rows["number"], ' "', escape_strings(label, _PAJEK_REPLACEMENTS), '"\n')

    nodes = network.nodes
    with (directory / "network.net").create() as file:
        file.write(f"*Vertices {nodes.num_rows}\n".encode())
        write_lines(file, nodes, format_vertices)
        file.write(b"*Edges\n")
        write_numbers(file, network.links)
    if network.communities is not None:
        with (directory / "network.clu").create() as file:
            file.write(b"# node_id module\n")
            write_numbers(file, pa.table({"node": nodes["number"], "module": pc.add(nodes["community"], 1)}))


def _escape_formulas(column: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.replace_substring_regex(column, _FORMULA_START, r"'\1") if column.type == pa.string() else column


WRITERS: dict[str, Callable[[ExportedNetwork, Location], None]] = {
    "csv": write_csv,
    "graphml": write_graphml,
    "vosviewer": write_vosviewer,
    "pajek": write_pajek,
}
