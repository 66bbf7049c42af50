"""The `[robustness]` section, and the wording of its choices."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from citescope.common.formatting import quote_text
from citescope.config.base import AnyCase, Section
from citescope.config.communities import MAX_SEARCHES
from citescope.config.network import RELATION_LABELS, RelationName

_OPTIMIZER_LABELS = {"fast": "the map equation", "infomap": "the Infomap package", "leiden": "the Leiden algorithm"}


def _wrap_single_value(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


_OneOrMore = BeforeValidator(_wrap_single_value)
_Years = Annotated[list[Annotated[int, Field(ge=1000, le=9999)]] | None, _OneOrMore]


class RobustnessSettings(Section):
    """The analytical choices that `citescope robustness` varies. An empty list leaves a choice out."""

    terms: bool = True
    """Whether to include the variants of `citescope stability`: each keyword left out, and each alternative."""
    relations: Annotated[list[RelationName], _OneOrMore] = ["direct", "extended", "coupling", "cocitation"]
    """The relations to compare with `network.relation`."""
    optimizers: Annotated[list[Annotated[Literal["fast", "infomap", "leiden"], AnyCase]], _OneOrMore] = [
        "fast",
        "leiden",
    ]
    """The optimizers to compare with `communities.optimizer`."""
    since: _Years = None
    """Later first years to try. Default: the earliest that cuts at least a tenth of the selected papers."""
    until: _Years = None
    """Earlier last years to try. Default: the latest that cuts at least a tenth of the selected papers."""
    missing_citations: Annotated[list[Annotated[float, Field(gt=0, lt=1)]], _OneOrMore] = [0.1, 0.2]
    """Shares of the references to drop at random, as another database would lack them."""
    sources: Annotated[list[str] | None, _OneOrMore] = None
    """The names of the sources to try alone. Default: each, if the study merges several."""
    grid: bool = False
    """Whether to run every combination of the choices other than terms, instead of one choice at a time."""
    searches: int | None = Field(None, ge=2, le=MAX_SEARCHES)
    """Searches of each specification. Default: 20, falling to 4 on the largest networks."""


def describe_choice(choice: str, value: str) -> str:
    """Return a noun phrase for a row of `specifications`."""
    if " + " in choice:  # Only the last value, a source's name, can itself contain the separator.
        choices = choice.split(" + ")
        return " plus ".join(map(describe_choice, choices, value.split(" + ", len(choices) - 1)))
    if choice == "terms":
        kind, _, name = value.partition(" ")
        return f"{quote_text(name)} left out" if kind == "without" else f"the alternative terms {quote_text(name)}"
    if choice == "relation":
        return RELATION_LABELS[value]
    if choice == "optimizer":
        return _OPTIMIZER_LABELS[value]
    if choice == "citations":
        return value.replace(" missing", " of the references missing")
    return f"only the papers {value}" if choice == "years" else f"only the source {quote_text(value)}"
