from collections import Counter

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from citescope.analyses.refresh.lineages import Grouping, count_regrouped, match_lineages, start_lineages


def match_groups(old, new):
    """`old` and `new` are lists of groups of paper numbers."""
    labels = [{paper: group for group, papers in enumerate(groups) for paper in papers} for groups in (old, new)]
    first, second = (Grouping(np.array(list(mapping.values())), [""] * len(mapping)) for mapping in labels)
    position = {paper: index for index, paper in enumerate(labels[1])}
    return match_lineages(
        "b", start_lineages("a", first).ids, first, second, np.array([position.get(paper, -1) for paper in labels[0]])
    )


def test_planted_events_are_classified():
    old = [range(10), range(10, 20), range(20, 30), range(30, 50), range(50, 62), range(62, 70), range(70, 80)]
    new = [
        range(200, 210),
        range(50, 70),
        range(42, 50),
        range(30, 42),
        range(20, 26),
        [*range(10, 20), *range(100, 190)],
        range(10),
    ]
    step = match_groups(old, new)
    assert {row["lineage"]: (row["event"], row["previous_size"], row["size"], row["related"]) for row in step.rows} == {
        "a#0": ("unchanged", 10, 10, None),
        "a#1": ("grew", 10, 100, None),
        "a#2": ("shrank", 10, 6, None),
        "a#3": ("split", 20, 12, None),
        "b#2": ("split", 0, 8, "a#3"),
        "a#4": ("merged", 12, 20, None),
        "a#5": ("merged", 8, 0, "a#4"),
        "a#6": ("died", 10, 0, None),
        "b#0": ("born", 0, 10, None),
    }
    assert step.ids == ["b#0", "a#4", "b#2", "a#3", "a#2", "a#1", "a#0"]


def test_split_and_merged_groups_count_as_regrouped():
    # Group 0 is split, 1 and 2 are merged, 3 is unchanged and 4 is gone.
    old_labels, new_labels = np.repeat(np.arange(5), 4), np.repeat([0, 1, 2, 3], [2, 2, 8, 4])
    assert count_regrouped(old_labels, new_labels, np.append(np.arange(16), [-1] * 4)) == 3


def test_disjoint_maps_have_only_born_and_died_events():
    assert [row["event"] for row in match_groups([range(5)], [range(5, 9)]).rows] == ["born", "died"]


PARTITIONS = st.dictionaries(st.integers(0, 40), st.integers(0, 6), min_size=1).map(
    lambda labels: [[paper for paper in labels if labels[paper] == group] for group in sorted(set(labels.values()))]
)


@given(PARTITIONS, PARTITIONS)
def test_every_group_has_one_row_and_every_paper_one_flow(old, new):
    step = match_groups(old, new)
    before = {paper: f"a#{group}" for group, papers in enumerate(old) for paper in papers}
    after = {paper: step.ids[group] for group, papers in enumerate(new) for paper in papers}
    assert len(set(step.ids)) == len(new)
    assert sorted(row["lineage"] for row in step.rows) == sorted({*before.values(), *after.values()})
    moves = Counter((before.get(paper), after.get(paper)) for paper in before | after)
    assert {(row["source"], row["target"]): row["papers"] for row in step.flows} == moves


@given(PARTITIONS)
def test_renumbering_changes_no_id(groups):
    step = match_groups(groups, groups[::-1])
    assert step.ids == [f"a#{group}" for group in reversed(range(len(groups)))]
    assert {row["event"] for row in step.rows} == {"unchanged"}
