"""citescope: would your citation map survive other keywords?"""

import importlib
from typing import Any

from citescope.commands import COMMANDS
from citescope.common.errors import InputError
from citescope.version import __version__

# Loaded on first use, so that the command line and Spark's workers start quickly.
_MODULES = {
    "Study": "config.study",
    "Results": "storage.results",
    "open_results": "storage.results",
    "start_spark": "spark.session",
    "find_communities": "graph.community.search",
    "compare_partitions": "graph.community.scores",
    "write_snapshot": "synth",
    **{f"run_{name}": f"analyses.{name}.job" for name in COMMANDS},
}
__all__ = ["InputError", "__version__"]
__all__ += _MODULES


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'citescope' has no attribute '{name}'")
    value = getattr(importlib.import_module(f"citescope.{_MODULES[name]}"), name)
    if name.startswith("run_"):
        from citescope.analyses.dataframes import accept_dataframes

        return accept_dataframes(value)
    return value


def __dir__() -> list[str]:
    return __all__
