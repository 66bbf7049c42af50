"""The `fast` optimizer: a trial is one multilevel pass, and a merge recombines two partitions."""

from random import Random

import numpy as np

from citescope.graph.community.mapequation.graphs import Graph
from citescope.graph.community.mapequation.levels import Index, build_level
from citescope.graph.community.mapequation.modules import Solution, build_singletons, build_solution, compact_solution
from citescope.graph.community.mapequation.passes import (
    perturb_solution,
    recombine_partitions,
    run_quick_pass,
    run_thorough_pass,
)
from citescope.graph.community.mapequation.trials import Candidate

ANNEALING_BUDGET = 8000  # in entries of the adjacency


class FastOptimizer:
    def __init__(self, graph: Graph) -> None:
        self.graph = graph
        self.level = build_level(graph)
        # Trials on tiny graphs agree by chance. On large graphs they never agree, and `merge_blocks` would repeat
        # two trials to test it.
        self.stops_on_agreement = graph.nodes >= 256 and len(graph.indices) <= 500_000

    def run_trial(self, trial_index: int, random: Random) -> Candidate:
        # Recombination gains as much from a rough partner as from a thorough one.
        return _to_candidate((run_quick_pass if trial_index % 4 else run_thorough_pass)(self.level, random))

    def merge(self, better: Candidate, worse: Candidate, trials: int, random: Random) -> Candidate:
        """Recombine two candidates, with more effort for a larger number of `trials`."""
        solution = recombine_partitions(self.level, better.labels, worse.labels, random, deep=trials >= 8)
        # In a small graph one move is a measurable share of the codelength, and annealing is cheap.
        perturbation_count = min(ANNEALING_BUDGET // len(self.graph.indices), 10) if trials > 2 else 0
        for _ in range(max(perturbation_count, trials >= 64)):
            solution = perturb_solution(self.level, solution, random)
        return _to_candidate(solution)

    def resume(self, labels: np.ndarray, codelength: float) -> Candidate:
        return _to_candidate(build_solution(self.level, labels.astype(Index)))

    def finish(self, candidate: Candidate) -> tuple[np.ndarray, float]:
        if self.graph.weights is not None:
            return candidate.labels, self.graph.compute_codelength(candidate.labels)
        node_cost = build_singletons(self.level._replace(cuts=np.zeros_like(self.level.cuts))).cost
        return candidate.labels, (candidate.cost - node_cost) / len(self.level.indices)


def _to_candidate(solution: Solution) -> Candidate:
    """Number modules by first node, so that equal partitions sum their cost in the same order."""
    solution = compact_solution(solution, len(solution.labels))
    return Candidate(solution.labels, solution.cost)
