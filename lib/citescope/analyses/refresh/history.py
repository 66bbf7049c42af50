"""Compares each snapshot's published results with those of the previous snapshot."""

import datetime
import statistics
import warnings
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from sklearn import metrics

from citescope.analyses.refresh.lineages import Grouping, LineageStep, count_regrouped, match_lineages, start_lineages
from citescope.analyses.refresh.snapshots import Snapshots, diff_settings, get_study
from citescope.common.errors import InputError
from citescope.common.formatting import format_count
from citescope.graph.community.scores import compare_partitions
from citescope.schemas.network import PAPERS
from citescope.schemas.refresh import EVENTS, FLOWS, HISTORY, LINEAGES, PAPER_CHANGES
from citescope.schemas.stability import COMMUNITIES, FATES, LEVELS, RELIABILITY, SCORES, TOPICS, VARIANTS
from citescope.sources.table.cells import normalize_ids
from citescope.storage.results import Results
from citescope.storage.stages import Stage, StageWriter

Row = dict[str, Any]
# The number of shared ids with titles from which reassigned ids can be detected.
_MIN_SHARED_TITLES = 20


class _SnapshotMap:
    """One snapshot's papers, partitions and variants."""

    def __init__(self, name: str, results: Results) -> None:
        self.name, self.results = name, results
        self.version = results.manifest["analyses"]["stability"]["versions"]["citescope"]
        papers = results.table(PAPERS, ["paper_id", "title", "year", "component"])
        self.papers = papers.filter(papers["component"].is_valid()).drop_columns("component")
        members = results.table(RELIABILITY)
        # Two exports may spell one DOI differently.
        self.ids, self.member_ids = (
            normalize_ids(table["paper_id"].combine_chunks()) for table in (self.papers, members)
        )
        self.groupings = {
            level: Grouping(members[level].to_numpy(), results.table(table, ["label"])["label"].to_pylist())
            for level, table in zip(LEVELS, (COMMUNITIES, TOPICS), strict=True)
        }
        # The scores compare single searches, as the reruns' do. The map of citescope 0.1 is itself a single search.
        prefix = "baseline_" if "baseline_community" in members.column_names else ""
        self.baseline = {level: members[prefix + level].to_numpy() for level in LEVELS}
        self.variants = results.table(VARIANTS).to_pylist()
        self.reruns = [row for row in self.variants if row["experiment"] == "rerun"]

    def build_row(self) -> Row:
        leave_one_out = [row for row in self.variants if row["experiment"] == "leave_one_out" and row["scorable"]]
        worst = min(leave_one_out, key=lambda row: row["nmi"], default=None)
        return {
            "snapshot": self.name,
            "date": datetime.date.fromisoformat(self.name[:10]),
            "papers": len(self.papers),
            **{name: self.variants[0][name] for name in ("nodes", "edges", "communities", "topics")},
            **{f"rerun_{name}": statistics.fmean(row[name] for row in self.reruns) for name in (*SCORES, "topic_nmi")},
            "worst_keyword": worst and worst["dropped"][0],
            "worst_keyword_nmi": worst and worst["nmi"],
        }

    def count_rerun_regroupings(self) -> float:
        filters = [
            ("variant", "in", [row["variant"] for row in self.reruns]),
            ("level", "=", "community"),
            ("fate", "in", ["split", "merged"]),
        ]
        return len(self.results.table(FATES, ["group"], filters)) / len(self.reruns)

    def find_papers_not_in(self, other: "_SnapshotMap") -> pa.Table:
        return self.papers.filter(pc.invert(pc.is_in(self.ids, other.ids)))

    def require_same_ids(self, other: "_SnapshotMap") -> None:
        """Raise InputError if most shared ids have other titles in `other`, as when the ids are row numbers."""
        pairs = self.papers["title"], other.papers["title"].take(pc.index_in(self.ids, other.ids))
        is_retitled = pc.not_equal(*pairs)
        if len(is_retitled) - is_retitled.null_count < _MIN_SHARED_TITLES or pc.mean(is_retitled).as_py() <= 0.5:
            return
        normalized = (pc.replace_substring_regex(pc.utf8_lower(titles), r"[^\pL\pN]+", "") for titles in pairs)
        if pc.mean(is_retitled := pc.not_equal(*normalized)).as_py() > 0.5:
            row = pc.index(is_retitled, True).as_py()
            raise InputError(
                f"Most ids name other papers in {self.name} than in {other.name}: {self.papers['paper_id'][row]} is "
                f"“{pairs[0][row]}” and was “{pairs[1][row]}”. Set `id` under [source.columns] to a stable identifier, "
                "such as the DOI."
            )


def read_lineage_ids(history: Results, snapshot: str) -> dict[str, list[str]]:
    """Return the lineage ids of a snapshot's groups, by level; empty if the published table is missing or damaged."""
    try:
        rows = history.table(LINEAGES, filters=[("snapshot", "=", snapshot), ("size", ">", 0)]).sort_by("group")
    except InputError:
        return {}
    return {level: rows.filter(pc.field("level") == level)["lineage"].to_pylist() for level in LEVELS}


def write_history(snapshots: Snapshots, first_ids: Mapping[str, list[str]], writer: StageWriter) -> None:
    """Write the four tables. `snapshots` are sorted oldest first, and only two are in memory at a time."""
    history, previous = [], None
    steps: dict[str, LineageStep] = {}
    for part, (name, results) in enumerate(snapshots.items()):
        current = _SnapshotMap(name, results)
        row = dict.fromkeys(HISTORY.columns) | current.build_row()
        changes = {"added": current.papers[:0]}
        if previous is None:
            steps = {level: start_lineages(name, current.groupings[level], first_ids.get(level)) for level in LEVELS}
        else:
            current.require_same_ids(previous)
            new_indices = pc.index_in(previous.member_ids, current.member_ids).fill_null(-1).to_numpy()
            steps = {
                level: match_lineages(
                    name, steps[level].ids, previous.groupings[level], current.groupings[level], new_indices
                )
                for level in LEVELS
            }
            changes = {"added": current.find_papers_not_in(previous), "removed": previous.find_papers_not_in(current)}
            row |= {change: len(papers) for change, papers in changes.items()}
            row |= _compare_snapshots(previous, current, new_indices, steps["community"])
        history.append(row)
        keys = {level: {"snapshot": name, "level": level} for level in LEVELS}
        writer.write(LINEAGES, [lineage | keys[level] for level in LEVELS for lineage in steps[level].rows], part)
        writer.write(FLOWS, [flow | keys[level] for level in LEVELS for flow in steps[level].flows], part)
        writer.write(PAPER_CHANGES, pa.concat_tables(_label_changes(name, *item) for item in changes.items()), part)
        previous = current
    writer.write(HISTORY, history)


def _label_changes(snapshot: str, change: str, papers: pa.Table) -> pa.Table:
    papers = papers.append_column("snapshot", pa.repeat(snapshot, len(papers)))
    return papers.append_column("change", pa.repeat(change, len(papers)))


def _compare_snapshots(
    previous: _SnapshotMap, current: _SnapshotMap, new_indices: np.ndarray, communities: LineageStep
) -> Row:
    is_shared = new_indices >= 0
    events = Counter(row["event"] for row in communities.rows)
    changed = diff_settings(previous.results, get_study(current.results))
    previous_labels = previous.groupings["community"].labels
    row = {
        "previous": previous.name,
        "changed_settings": changed + ["citescope's version"] * (previous.version != current.version),
        "shared": is_shared.sum(),
        **{event: events[event] for event in EVENTS},
        "regrouped": count_regrouped(previous_labels, current.baseline["community"], new_indices),
        "rerun_regrouped": previous.count_rerun_regroupings(),
    }
    if is_shared.sum() < 2:
        return row
    community_labels, topic_labels = (
        (previous.baseline[level][is_shared], current.baseline[level][new_indices[is_shared]]) for level in LEVELS
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of unique classes")  # Many small communities are normal.
        return row | {
            "nmi": metrics.normalized_mutual_info_score(*community_labels),
            "ami": compare_partitions(*community_labels).ami,  # scikit-learn's takes minutes on a large field.
            "ari": metrics.adjusted_rand_score(*community_labels),
            "v_measure": metrics.v_measure_score(*community_labels),
            "topic_nmi": metrics.normalized_mutual_info_score(*topic_labels),
        }


def build_summary(stage: Stage) -> list[str]:
    """Summarise the changes in the latest snapshot."""
    row = stage.table(HISTORY).to_pylist()[-1]
    size_text = (
        f"{format_count(row['nodes'], 'paper')} in {format_count(row['communities'], 'community', 'communities')}"
    )
    if row["previous"] is None:
        return [f"{row['snapshot']} is the first snapshot, with {size_text}. The next one will be compared with it."]
    lines = [
        f"From {row['previous']} to {row['snapshot']} the selection gained {format_count(row['added'], 'paper')} "
        f"and lost {row['removed']:,}; the map now has {size_text}."
    ]
    if row["nmi"] is None:
        lines.append("The two maps share too few papers to be scored.")
    else:
        lines.append(
            f"On the {row['shared']:,} papers in both, one search of each has an NMI of {row['nmi']:.2f}; "
            f"searching the unchanged network again gives {row['rerun_nmi']:.2f}."
        )
    lines.append(
        f"Communities born: {row['born']:,}; grew: {row['grew']:,}; shrank: {row['shrank']:,}; died: {row['died']:,}. "
        f"One search of the new network splits or merges {row['regrouped']:,} of the earlier ones; "
        f"another seed alone does that to "
        f"{row['rerun_regrouped']:,.0f}."
    )
    if row["changed_settings"]:
        lines.append(
            f"The study changed between them ({', '.join(row['changed_settings'])}), "
            "so these differences are not those of the literature alone."
        )
    return lines
