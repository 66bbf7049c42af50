"""The `[network]` section."""

from typing import Annotated, Literal

from pydantic import Field

from citescope.config.base import AnyCase, Section

RelationName = Annotated[Literal["direct", "extended", "coupling", "cocitation"], AnyCase]
RELATION_LABELS = {
    "direct": "direct citation",
    "extended": "extended direct citation",
    "coupling": "bibliographic coupling",
    "cocitation": "co-citation",
}


class NetworkSettings(Section):
    """How the selected papers are linked."""

    relation: RelationName = "direct"
    """`direct` links two papers if one cites the other. `extended` also links them through other works that they cite.
    `coupling` and `cocitation` link each paper to those with the most similar references, or citing papers."""
    neighbors: int = Field(20, ge=1, le=200)
    """For `coupling` and `cocitation`: how many of its strongest links each paper keeps."""
    max_frequency: int = Field(1000, ge=2, le=100_000)
    """`coupling` ignores a work that more papers cite, and `cocitation` a paper that cites more selected papers."""
