"""The tables and facts of `citescope refresh`."""

from citescope.schemas.base import DATE, INT, LONG, REAL, TEXT, TEXTS, Column, Table
from citescope.schemas.facts import Facts


class RefreshFacts(Facts):
    snapshots: dict[str, dict[str, str]]  # each snapshot's stability stages: snapshot name -> stage name -> key


EVENTS = ("born", "grew", "shrank", "unchanged", "split", "merged", "died")

_SNAPSHOT_COLUMN = Column(TEXT, "A row of `history`.")
_LEVEL_COLUMN = Column(TEXT, "`community` or `topic`.")

HISTORY = Table(
    "history",
    "Each snapshot, oldest first, compared with the previous one. The first has nulls in the comparison columns.",
    {
        "snapshot": Column(
            TEXT, "Its release date, or the time of its newest file or Delta commit. Its results are in `snapshots/`."
        ),
        "date": Column(DATE, "The date in `snapshot`."),
        "previous": Column(TEXT, "The snapshot that it is compared with."),
        "changed_settings": Column(
            TEXTS, "Settings that differ from `previous`, or `citescope's version`. They confound the comparison."
        ),
        "papers": Column(INT, "Papers that the keywords select."),
        "added": Column(INT, "Selected papers that `previous` does not select."),
        "removed": Column(INT, "Papers that are no longer selected."),
        "nodes": Column(INT, "Papers in the largest component."),
        "edges": Column(LONG, "Citations among them."),
        "communities": Column(INT, "The number of communities."),
        "topics": Column(INT, "The number of topics."),
        "shared": Column(INT, "Papers in the largest component of both snapshots, on which the scores are taken."),
        "nmi": Column(
            REAL,
            "The NMI of the two snapshots' `baseline` communities; null if under two papers are shared.",
        ),
        "ami": Column(REAL, "Their AMI."),
        "ari": Column(REAL, "Their ARI."),
        "v_measure": Column(REAL, "Their V-measure."),
        "topic_nmi": Column(REAL, "The NMI of the two snapshots' topics."),
        "rerun_nmi": Column(REAL, "The mean NMI of this snapshot's reruns, in which only the seed changes."),
        "rerun_ami": Column(REAL, "The reruns' mean AMI."),
        "rerun_ari": Column(REAL, "The reruns' mean ARI."),
        "rerun_v_measure": Column(REAL, "The reruns' mean V-measure."),
        "rerun_topic_nmi": Column(REAL, "The reruns' mean topic NMI."),
        "worst_keyword": Column(TEXT, "The keyword without which this snapshot's map has its lowest NMI."),
        "worst_keyword_nmi": Column(REAL, "The NMI without `worst_keyword`."),
        **{event: Column(INT, f"Communities whose `event` in `lineages` is `{event}`.") for event in EVENTS},
        "regrouped": Column(
            INT, "Communities of the previous snapshot that this one's `baseline` search splits or merges."
        ),
        "rerun_regrouped": Column(
            REAL, "The mean number of communities that a rerun of the previous snapshot splits or merges."
        ),
    },
)

LINEAGES = Table(
    "lineages",
    "Each community and topic of each snapshot, under a persistent id, and a final row for each one that ends.",
    {
        "snapshot": _SNAPSHOT_COLUMN,
        "level": _LEVEL_COLUMN,
        "lineage": Column(
            TEXT, "The persistent id: the snapshot in which it first appears, `#`, and its number there."
        ),
        "group": Column(INT, "Its `community` or `topic` in this snapshot's own tables; null once it has ended."),
        "label": Column(TEXT, "Its most distinctive title terms."),
        "size": Column(INT, "Its number of papers; 0 once it has ended."),
        "previous_size": Column(INT, "Its size in the previous snapshot; 0 for a new one."),
        "event": Column(TEXT, "`born`, `grew`, `shrank`, `unchanged`, `split`, `merged` or `died`; null at the start."),
        "related": Column(TEXT, "The lineage that a new one split from, or that took most of one that ended."),
        "overlap": Column(
            REAL, "Jaccard overlap with the same lineage in the previous snapshot, on the papers in both snapshots."
        ),
    },
)

FLOWS = Table(
    "flows",
    "How the papers of the largest component moved between the previous snapshot and this one.",
    {
        "snapshot": _SNAPSHOT_COLUMN,
        "level": _LEVEL_COLUMN,
        "source": Column(TEXT, "Their earlier `lineage`; null for papers that joined the component."),
        "target": Column(TEXT, "Their present `lineage`; null for papers that left it."),
        "papers": Column(INT, "The number of papers."),
    },
)

PAPER_CHANGES = Table(
    "paper_changes",
    "The papers that each snapshot after the first adds to the selection or removes from it.",
    {
        "snapshot": _SNAPSHOT_COLUMN,
        "change": Column(TEXT, "`added` or `removed`."),
        "paper_id": Column(TEXT, "As in `papers`."),
        "title": Column(TEXT, "From the snapshot that has it."),
        "year": Column(INT, "The publication year."),
    },
)
