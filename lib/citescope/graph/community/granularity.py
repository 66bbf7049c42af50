"""Measures the granularity of a partition, and finds the resolution that gives a target granularity."""

import math
from collections.abc import Callable

import numpy as np

TOLERANCE = 0.02  # relative
MAX_STEPS = 10


def compute_granularity(labels: np.ndarray) -> float:
    """Return the geometric mean, over nodes, of the size of the node's community.

    The arithmetic mean would mostly measure the one giant community that forms around a highly cited paper.
    """
    sizes = np.bincount(labels)
    return math.exp(sum(size * math.log(size) for size in sizes[sizes > 1].tolist()) / max(len(labels), 1))


def solve_resolution(measure: Callable[[float], float], target: float, resolution: float) -> float:
    """Search from `resolution` for the one at which `measure` returns the granularity `target`.

    Granularity is a step function of the resolution, so the closest of the evaluated resolutions is returned.
    """
    errors, lower, upper = {}, 0.0, math.inf
    for _ in range(MAX_STEPS):
        resolution = float(f"{resolution:.4g}")
        ratio = measure(resolution) / target
        errors[resolution] = max(ratio, 1 / ratio) - 1
        if errors[resolution] <= TOLERANCE:
            break
        lower, upper = (resolution, upper) if ratio > 1 else (lower, resolution)
        # Community size is roughly inversely proportional to the resolution. Bisect if that leaves the bracket.
        resolution = resolution * ratio if lower < resolution * ratio < upper else math.sqrt(lower * upper)
    return min(errors, key=errors.__getitem__)
