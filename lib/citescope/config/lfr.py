"""The `[lfr]` section."""

from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, StrictBool, model_validator

from citescope.config.base import Section, StudyPath

PAPER_RHO = 0.2385


def describe_rho(rho: float) -> str:
    """Return a phrase that describes the assignment for `rho`, to follow the word "keywords"."""
    description = {0.0: "that follow the communities", 1.0: "independent of the communities"}.get(
        rho, "partly shuffled"
    )
    return f"{description} (rho = {rho:g})"


def _parse_list(value: Any) -> Any:
    """Accept a list, one number, or a comma-separated string such as `2000,4000` from --set."""
    return value.split(",") if isinstance(value, str) else [value] if isinstance(value, int | float) else value


Sizes = Annotated[list[Annotated[int, Field(ge=2, le=1_000_000)]], BeforeValidator(_parse_list), Field(min_length=1)]
Shares = Annotated[list[Annotated[float, Field(ge=0, le=1)]], BeforeValidator(_parse_list), Field(min_length=1)]


class LfrSettings(Section):
    """The model of `citescope lfr`. `sizes`, `replicates` and `rho` are the paper's; the other defaults are not."""

    sizes: Sizes = Field([2000, 4000, 8000], max_length=12)
    """Nodes per graph."""
    replicates: int = Field(50, ge=1, le=10_000)
    """Graphs of each size. Increasing it reuses the graphs already computed."""
    rho: Shares | None = Field(None, max_length=21)
    """Shares of nodes whose keywords are shuffled: 0 is dependent on the communities, 1 independent.
    Default: 0, 0.2385 and 1."""
    match_study: StrictBool | StudyPath = False
    """`true`, or another study's output directory: take a `rho` from that finished stability study's keyword purity,
    in place of 0.2385, and draw its curves over the model's."""
    communities: int = Field(20, ge=2, le=500)
    """The number of planted communities, and of keywords. Draws with any other number are rejected."""
    mixing: float = Field(0.1, ge=0, lt=1)
    """The share of each node's edges that leave its community."""
    mean_degree: float = Field(12, ge=1)
    """The expected mean degree."""
    max_degree: int | None = Field(None, ge=1, le=10_000)
    """Default: 50, or three quarters of `max_community` where that is less."""
    degree_exponent: float = Field(2, ge=0, le=10)
    """The exponent of the degree distribution, as a positive number."""
    community_exponent: float = Field(1, ge=0, le=10)
    """The exponent of the community size distribution, as a positive number."""
    min_community: Sizes | None = None
    """The minimum community size: one number, or one for each size. Default: half of size / communities."""
    max_community: Sizes | None = None
    """The maximum community size, in the same form. Default: 1.75 times size / communities."""

    @model_validator(mode="after")
    def _check_list_lengths(self) -> Self:
        if len(set(self.sizes)) < len(self.sizes):
            raise ValueError("`sizes` lists a size twice")
        for name in ("min_community", "max_community"):
            if len(getattr(self, name) or self.sizes) not in (1, len(self.sizes)):
                raise ValueError(f"`{name}` takes one number, or one for each of the {len(self.sizes)} sizes")
        return self
