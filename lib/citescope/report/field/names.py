"""The file of topic names that the page offers for editing; `profiles.names` reads it back."""

import re

import numpy as np

from citescope.report.field.model import FieldMap, rank_within_groups

ANCHORS_PER_TOPIC = 9
# Papers of at least this confidence are preferred as anchors, since they are the least likely to change topic.
ANCHOR_CONFIDENCE = 0.9


def format_names_file(field_map: FieldMap) -> list[list[str]]:
    """Return the file's rows, the header first. `name` is filled in for the topics that the user has named."""
    is_confident = field_map.members["confidence"].to_numpy() >= ANCHOR_CONFIDENCE
    members = field_map.members.select(["topic", "paper_id"]).take(np.argsort(~is_confident, kind="stable"))
    anchors: list[list[str]] = [[] for _ in field_map.topic_labels]
    for row in members.filter(rank_within_groups(members["topic"].to_numpy()) < ANCHORS_PER_TOPIC).to_pylist():
        anchors[row["topic"]].append(re.sub(r"[ \t\n\f\r]", "_", row["paper_id"]))
    named_topics = field_map.facts.named_topics if field_map.facts else []
    return [
        ["name", "label", "papers"],
        *(
            [label if topic in named_topics else "", label, " ".join(anchors[topic])]
            for topic, label in enumerate(field_map.topic_labels)
        ),
    ]
