"""Holds the import directions of docs/architecture.md."""

import ast
from pathlib import Path

import citescope

PACKAGE = Path(citescope.__file__).parent
# A package imports only from those before it.
LAYERS = [
    "version",
    "commands",
    "common",
    "keywords",
    "graph",
    "schemas",
    "storage",
    "config",
    "spark",
    "sources",
    "network",
    "synth",
    "report",
    "analyses",
    "cli",
    "__main__",
    "__init__",
]
RANK = {name: rank for rank, name in enumerate(LAYERS)}


def list_imports():
    for file in PACKAGE.rglob("*.py"):
        home = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(file.read_text("utf-8"))):
            if isinstance(node, ast.Import):
                yield from ((file, home, alias.name.split(".")) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield from ((file, home, [*node.module.split("."), alias.name]) for alias in node.names)


def test_packages_import_only_from_lower_layers():
    upward = [
        (file.name, name)
        for file, home, name in list_imports()
        if name[0] == "citescope" and RANK[name[1]] > RANK[home]
    ]
    assert upward == []


def test_only_the_data_pipeline_imports_spark():
    importers = {home for _, home, name in list_imports() if name[0] in ("pyspark", "graphframes")}
    assert importers <= {"storage", "spark", "sources", "network", "analyses"}
