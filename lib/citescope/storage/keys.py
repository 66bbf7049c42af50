"""Deterministic digests, cache keys and seeds."""

import functools
import hashlib
import importlib.metadata
import json
from collections.abc import Callable
from typing import Any

import numpy as np

from citescope.storage.code_version import compute_code_checksums

_LIBRARIES = (
    "pyspark",
    "graphframes-py",
    "infomap",
    "numba",
    "numpy",
    "scipy",
    "scikit-learn",
    "pyarrow",
    "igraph",
    "networkit",
)


def serialize_json_value(value: Any) -> Any:
    """Convert settings, NumPy values, dates and paths to JSON values. Pass it as `default` to `json.dumps`."""
    if hasattr(value, "model_dump"):
        return value.model_dump(mode="json")
    return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)


def compute_digest(*inputs: Any) -> str:
    """Return a hexadecimal digest of `inputs`. An array is hashed by its bytes, and any other value as JSON."""
    state = hashlib.sha256()
    for value in inputs:
        data = (
            value.tobytes()
            if isinstance(value, np.ndarray)
            else json.dumps(value, default=serialize_json_value).encode()
        )
        state.update(len(data).to_bytes(8, "little"))
        state.update(data)
    return state.hexdigest()[:24]


def derive_seed(*inputs: Any) -> int:
    """Return a seed below 2**63 that depends only on `inputs`."""
    return int(compute_digest(*inputs)[:16], 16) >> 1


def compute_cache_key(function: Callable[..., Any], *inputs: Any) -> str:
    """Return the key for the result of `function` on `inputs`. It changes with the code that `function` can reach."""
    return compute_digest(get_library_versions(), compute_code_checksums(function), *inputs)


@functools.cache
def get_library_versions() -> dict[str, str]:
    """Return the installed versions of the libraries that results depend on. Databricks' PySpark has no metadata."""
    installed = {name: next(iter(importlib.metadata.distributions(name=name)), None) for name in _LIBRARIES}
    return {name: distribution.version for name, distribution in installed.items() if distribution}
