"""The tables and facts of `citescope roles`."""

from citescope.schemas.base import INT, REAL, TEXT, Column, Table
from citescope.schemas.facts import Facts


class RoleFacts(Facts):
    network: str  # "citation" or "coauthorship"
    nodes: int
    weighted: bool
    notes: list[str]
    method: str  # "spectral" or "community"
    spectral_communities: int | None = None
    cores: int
    bridges: int
    communities: int
    follows_variants: bool


MEMBER_COLUMNS = {
    "paper_id": Column(TEXT, "Null in the coauthorship network."),
    "author": Column(INT, "The author's number; null in the citation network."),
    "name": Column(TEXT, "The paper's title or the author's name."),
}
_SCORE_COLUMNS = {
    **MEMBER_COLUMNS,
    "community": Column(INT, "For papers, the community on the stability study's consensus map."),
    "degree": Column(INT, "The number of neighbours."),
    "core_score": Column(
        REAL,
        "The index I (`spectral`; important above 1/n), or the community's size times the node's squared entry in the "
        "community's leading eigenvector (`community`; important above 1).",
    ),
    "bridge_score": Column(
        REAL,
        "Higher for bridges, up to 1. The w-score negated and rescaled, 0 at its mean (`spectral`), or the "
        "participation coefficient (`community`).",
    ),
    "role": Column(TEXT, "`core`, `bridge` or `member`."),
}

ROLES = Table(
    "roles",
    "Every node of the largest component.",
    {
        **_SCORE_COLUMNS,
        "w_score": Column(REAL, "As published, low for bridges; `spectral` only."),
        "delta_h": Column(REAL, "The change in H without the node; `spectral` on small networks only."),
    },
)

TOP_ROLES = Table(
    "top_roles",
    "The top cores and bridges, and their roles in the stability study's variants. "
    "The last four columns are null without such a study.",
    {
        **_SCORE_COLUMNS,
        "rank": Column(INT, "Within its role, from 1."),
        "variants": Column(
            INT, "The leave-one-out and alternative variants that contain the node and differ from the reference."
        ),
        "presence": Column(REAL, "`variants` as a share of all such variants that are large enough to score."),
        "role_kept": Column(REAL, "The share of `variants` in which the node has the same role."),
        "rerun_role_kept": Column(REAL, "The same share over reruns, in which only the seed changes."),
    },
)
