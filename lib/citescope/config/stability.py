"""The `[stability]` section."""

from pydantic import Field

from citescope.config.base import Section
from citescope.config.communities import MAX_SEARCHES

# This multiple of the searches halves an effect's interval. The report says which verdicts that should decide.
SEARCH_MULTIPLIER = 4


class StabilitySettings(Section):
    """The controls and verdicts of `citescope stability`."""

    reruns: int | None = Field(None, ge=2, le=MAX_SEARCHES)
    """Searches of the unchanged network that are scored as variants. Default: 10, falling to 4 on the largest."""
    random_repeats: int | None = Field(None, ge=2, le=MAX_SEARCHES)
    """Random removals at each size of the grid. Default: 6, falling to 3 on the largest networks."""
    seeds: int | None = Field(None, ge=2, le=MAX_SEARCHES)
    """Searches of each variant that gets a verdict. Default: 6, falling to 2 on the largest networks."""
    extra_seeds: int | None = Field(None, ge=0, le=MAX_SEARCHES)
    """The most searches added while a variant's verdict is open. Default: 186, falling to 2 on the largest networks."""
    topics: int = Field(30, ge=2, le=500)
    """About how many topics the communities are grouped into. Small networks get fewer."""
    min_papers: int = Field(50, ge=2)
    """A variant that shares fewer papers with the reference is too small to judge."""
    confidence: float = Field(0.95, ge=0.5, lt=1)
    """The level at which the intervals of all variants hold together."""
    tolerance: float = Field(0.1, gt=0, lt=1)
    """The smallest effect that counts: the share of a paper's community or topic that changes beyond search noise."""
