"""The commands that take a study. A command's module is imported only when it runs, which keeps `--help` fast."""

import importlib
from collections.abc import Callable
from typing import Any, NamedTuple


class Command(NamedTuple):
    """`citescope <name>` calls `citescope.analyses.<name>.job.run_<name>(spark, study, **options)`."""

    help: str
    needs_study: bool = True
    options: tuple[tuple[str, dict[str, Any]], ...] = ()  # as `add_argument` takes them


_EXPORT_OPTIONS = (
    ("--format", {"dest": "formats", "action": "append", "help": "csv, graphml, vosviewer or pajek (default: all)"}),
    ("--variant", {"default": "reference", "help": "a name from the variants table, such as 'without:lasso'"}),
)
_FETCH_OPTIONS = (("--count-only", {"action": "store_true", "help": "show the count and the cost, and stop"}),)

COMMANDS = {
    "stability": Command("Test whether the map of communities survives other keywords"),
    "robustness": Command("Test the map against other terms, relations, optimizers, years and sources"),
    "network": Command("Scan the source once; store papers, citations and components"),
    "fetch": Command("Download the study's works from the OpenAlex API", options=_FETCH_OPTIONS),
    "suggest": Command("Propose missing keywords"),
    "export": Command("Write a network for Gephi, VOSviewer, Infomap or a spreadsheet", options=_EXPORT_OPTIONS),
    "refresh": Command("Process new snapshots and compare each with the one before"),
    "lfr": Command("Run the toy model on LFR graphs", needs_study=False),
    "authors": Command("Analyse the coauthorship and author-citation networks"),
    "homonyms": Command("List the author names that may hide several people"),
    "bursts": Command("Find bursting communities over time"),
    "roles": Command("Find each community's core and bridge papers"),
}


def load_runner(name: str) -> Callable[..., Any]:
    return getattr(importlib.import_module(f"citescope.analyses.{name}.job"), f"run_{name}")
