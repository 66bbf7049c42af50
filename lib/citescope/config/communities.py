"""The `[communities]` section."""

from typing import Annotated, Literal

from pydantic import Field

from citescope.config.base import AnyCase, Section, Seed

MAX_SEARCHES = 1000


class CommunitySettings(Section):
    """How communities are found. Every variant gets the same effort."""

    optimizer: Annotated[Literal["fast", "infomap", "leiden"], AnyCase] = "fast"
    """`fast` (citescope's own search) and `infomap` (the infomap package) minimise the same map equation.
    `leiden` maximises modularity, at the resolution that gives the map equation's granularity on the same graph."""
    trials: int | None = Field(None, ge=1, le=100_000)
    """Trials in one search. `fast` recombines them; `infomap` keeps the best.
    Default: 4, or 2 above 1 million links, or 1 above 2 million."""
    searches: int | None = Field(None, ge=4, le=MAX_SEARCHES)
    """Independent searches of the reference network. Default: 256, falling to 8 on the largest networks."""
    consensus: bool | None = None
    """Whether the map is the consensus of those searches, or else the first of them.
    Default: true, unless `optimizer` is `infomap` and `trials` is set, which asks for Infomap's best trial."""
    seed: Seed = 1
    """Fixes every random choice of the study."""

    def count_trials(self, edge_count: int = 0) -> int:
        """Return the trials in one search, for a study whose reference graph has `edge_count` edges."""
        return self.trials or (4 if edge_count <= 1_000_000 else 2 if edge_count <= 2_000_000 else 1)

    @property
    def uses_consensus(self) -> bool:
        if self.consensus is None:
            return self.optimizer != "infomap" or self.trials is None
        return self.consensus
