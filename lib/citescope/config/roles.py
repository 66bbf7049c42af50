"""The `[roles]` section."""

from typing import Annotated, Literal

from pydantic import Field

from citescope.config.base import AnyCase, Section


class RoleSettings(Section):
    """The core and bridge scores of `citescope roles`."""

    network: Annotated[Literal["citation", "coauthorship"], AnyCase] = "citation"
    """The network whose largest component is scored. `citation` links papers by `network.relation`."""
    method: Annotated[Literal["auto", "spectral", "community"], AnyCase] = "auto"
    """`spectral` is Wang, Di and Fan's index I and w-score. `community` is each community's leading eigenvector and the
    participation coefficient. `auto` is `spectral` when `communities` is set, and up to 500 nodes unless it finds more
    bridges than cores, its scores are not unique, or the relation is not `direct`."""
    weighted: bool = False
    """Weight coauthors by their joint papers, and mutual direct citations by 2. Other relations keep their weights."""
    communities: int | None = Field(None, ge=2)
    """The number of communities for `spectral`. Default: estimated from the Bethe Hessian."""
    delta_h_nodes: int = Field(300, ge=0, le=1000)
    """`spectral` also gives Delta-H on networks up to this size. Its time grows with the fourth power."""
    bridge_participation: float = Field(0.62, gt=0, le=1)
    """For `community`: the share of the highest possible participation from which a node is a bridge."""
    top: int = Field(100, ge=1, le=10_000)
    """The number of top cores, and of top bridges, that are listed and scored again in the study's variants."""
