"""Specifies a variant of the stored network by the papers that it keeps."""

from dataclasses import dataclass, field

import numpy as np

from citescope.graph.relations import PaperGraph
from citescope.keywords.expressions import Expression
from citescope.keywords.masks import mask_expression
from citescope.network.stored import Network


@dataclass(frozen=True)
class SubgraphSpec:
    """The largest component of the papers that an expression selects, under the study's relation."""

    network: Network = field(compare=False)
    expression: Expression | None = None  # None stands for the reference's
    random_size: int = 0  # if not 0, random papers are removed until the component has this size
    random_seed: int = 0

    def mask_selected(self) -> np.ndarray:
        """Mask the papers that the expression selects, in any component."""
        arrays = self.network.arrays
        if self.expression is None:
            return arrays.in_reference
        return mask_expression(arrays.graph.nodes, arrays.tags, self.expression)

    def mask_papers(self) -> np.ndarray:
        if self.expression is not None:
            return self.network.relation.mask_largest_component(self.mask_selected())
        mask = self.network.in_network
        return (
            self.network.relation.sample_component(mask, self.random_size, self.random_seed)
            if self.random_size
            else mask
        )

    def load(self) -> tuple[np.ndarray, PaperGraph]:
        mask = self.mask_papers()
        return mask, self.network.relation.build_graph(mask)
