"""Iterative scaling: finds the parameters at which a model expects the statistics that were observed."""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np

# "boundary": no maximum-likelihood estimate exists, and the fit is its limit, with probabilities of 0 or 1.
# "not converged": MAX_ITERATIONS was reached, which happens on or near the boundary.
Status = Literal["interior", "boundary", "not converged"]

TOLERANCE, COARSE_TOLERANCE, MAX_ITERATIONS, HISTORY_LENGTH = 1e-9, 1e-5, 600, 8
# With few parameters the extrapolation can cycle near the boundary. Such a fit continues with a shorter history.
SMALL_MODEL_SIZE, SHORT_HISTORY_LENGTH = 32, 3
# Between COARSE_TOLERANCE and TOLERANCE a finite parameter hardly changes; a diverging one changes by several units.
MAX_DRIFT = 0.5


class ScalingResult(NamedTuple):
    log_parameters: np.ndarray  # -inf where the statistic is 0
    status: Status


def solve_by_scaling(
    compute_expected: Callable[[np.ndarray], np.ndarray], observed: np.ndarray, start: np.ndarray, order: int
) -> ScalingResult:
    """Solve `compute_expected(log_parameters) = observed`. An outcome's weight is a product of up to `order` factors.

    The safe step multiplies each parameter by (observed / expected) ** (1 / order). It converges slowly near the
    boundary, so recent steps are extrapolated (Anderson acceleration). The history is reset when the residual doubles.
    """
    free = observed > 0
    log_parameters = np.where(free, start, -np.inf)
    if not free.any():
        return ScalingResult(log_parameters, "interior")
    target = np.log(observed[free])
    points: list[np.ndarray] = []
    steps: list[np.ndarray] = []
    point, coarse_solution, best, min_error = log_parameters[free], None, log_parameters[free], np.inf
    for iteration in range(MAX_ITERATIONS * (2 if len(observed) <= SMALL_MODEL_SIZE else 1)):
        history = HISTORY_LENGTH if iteration < MAX_ITERATIONS else SHORT_HISTORY_LENGTH
        log_parameters[free] = point
        with np.errstate(divide="ignore", invalid="ignore"):
            step = (target - np.log(compute_expected(log_parameters)[free])) / order
        error = order * np.abs(step).max()
        if error < min_error:
            best, min_error = point, error
        if coarse_solution is None and error < COARSE_TOLERANCE:
            coarse_solution = point
        if error < TOLERANCE:
            break
        if len(points) > 1 and not np.linalg.norm(step) < 2 * np.linalg.norm(steps[-1]):
            point, points, steps = points[-1] + steps[-1], [], []
        elif np.isfinite(error):
            points, steps = [*points[-history:], point], [*steps[-history:], step]
            point = point + step + _extrapolate_step(np.array(points), np.array(steps))
        else:
            break
    log_parameters[free] = best
    if coarse_solution is not None and np.abs(best - coarse_solution).max() * order > MAX_DRIFT:
        return ScalingResult(log_parameters, "boundary")
    return ScalingResult(log_parameters, "interior" if min_error < TOLERANCE else "not converged")


def _extrapolate_step(points: np.ndarray, steps: np.ndarray) -> np.ndarray:
    point_differences, step_differences = np.diff(points, axis=0), np.diff(steps, axis=0)
    norms = np.linalg.norm(step_differences, axis=1, keepdims=True) + 1e-300
    weights = np.linalg.lstsq((step_differences / norms).T, steps[-1], rcond=1e-7)[0]
    correction = -weights @ ((point_differences + step_differences) / norms)
    return correction / max(1.0, np.abs(correction).max())
