"""The table and facts that `citescope network` adds for a relation other than direct citation."""

import pyarrow as pa

from citescope.schemas.base import INT, Column, Table
from citescope.schemas.facts import Facts

RELATION_LINKS = Table(
    "relation_links",
    "The links of `network.relation`, unless it is `direct`. `coupling` and `cocitation` list each link in both "
    "directions. `extended` lists each reference to a selected paper, or to a work that several of them cite.",
    {
        "source": Column(INT, "A paper's `node`."),
        "target": Column(INT, "A paper's `node`; a higher number than any node is a work that is not selected."),
        "weight": Column(pa.float32(), "The cosine of the two papers' references or citing papers; 1 for `extended`."),
    },
)


class LinkFacts(Facts):
    relation: str
    node_count: int
    neighbor_count: int
    frequent_count: int  # the works (coupling) or citing papers (co-citation) above `network.max_frequency`


class PlacementFacts(Facts):
    extended_papers: int  # the papers that the reference network would have under extended direct citation
