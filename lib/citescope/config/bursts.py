"""The `[bursts]` section."""

from typing import Annotated, Literal

from pydantic import Field

from citescope.config.base import AnyCase, Section


class BurstSettings(Section):
    """The time slices, burst detectors and dense cores of `citescope bursts`."""

    network: Annotated[Literal["coauthorship", "citation"], AnyCase] = "coauthorship"
    """A joint paper is dated by its publication, and a citation by that of the citing paper."""
    period: Annotated[Literal["month", "quarter", "year"] | None, AnyCase] = None
    """The length of a slice. Default: `month`, or `year` when over a tenth of the papers have only a year."""
    max_team_size: int | None = Field(None, ge=2, le=5000)
    """Papers with more authors add no edges. Default: `authors.max_team_size`, raised as far as five million more
    edges allow."""
    thresholds: Annotated[Literal["adaptive", "fixed"], AnyCase] = "adaptive"
    """`fixed` uses the original post's thresholds: a core of over 50 nodes, and a rise in density of over 0.1.
    It gives none for added nodes."""
    added_nodes: float | None = Field(None, ge=0)
    """A fixed threshold for the nodes that a slice adds."""
    core_size: float | None = Field(None, ge=0)
    """A fixed threshold for the nodes in a slice's innermost core."""
    density_change: float | None = Field(None, ge=0, lt=1)
    """A fixed threshold for the rise in density."""
    window: int = Field(24, ge=5, le=120)
    """The number of preceding slices from which an adaptive threshold is computed."""
    sensitivity: float = Field(3.5, gt=0, le=100)
    """How many robust standard deviations above the trend an adaptive threshold lies. Lower values detect more."""
    span: int = Field(3, ge=1)
    """The dense core's l: the minimum number of slices in a member's window."""
    delta: float = Field(3, gt=0)
    """The dense core's delta: a member's minimum number of neighbours in the core, averaged over its window."""
    pareto: bool = True
    """Also find every core for which neither `span` nor `delta` can increase. On a large citation network this takes
    most of the time."""
