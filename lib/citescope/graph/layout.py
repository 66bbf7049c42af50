"""Positions for the map: topics are discs placed by their links, and hold their communities and papers."""

from typing import NamedTuple

import numpy as np

from citescope.graph.community.contraction import GroupGraph

GOLDEN_ANGLE = np.pi * (3 - np.sqrt(5))
# The margin of a community, as a factor of its radius; and the gap between topics, as a share of the map's width.
COMMUNITY_GAP, TOPIC_GAP = 1.06, 0.012
# The space kept above a topic for its label, as shares of the map's width. It shrinks beyond that number of topics.
LABEL_SIZE, MAX_LABELLED_TOPICS = (0.125, 0.036), 45
# The map's width over its height, and the share of that rectangle that the topics and their labels cover.
ASPECT, FILL = 1.3, 0.8
# Past this many, a topic's communities are small and alike enough to be set in rings.
MAX_FITTED = 40
# Steps that push overlapping topics apart, and the steps between two rounds of swaps.
STEPS, SWAP_INTERVAL = 240, 24
# A paper's dot, relative to the radius of its share of the community's disc; larger dots would touch.
DOT_RADIUS = 0.78


class Discs(NamedTuple):
    x: np.ndarray
    y: np.ndarray
    radius: np.ndarray


def compute_layout(topics: GroupGraph, community_sizes: np.ndarray, topic_of: np.ndarray) -> tuple[Discs, Discs]:
    """Return the discs of the topics and of the communities, inside the unit square. Area is proportional to size."""
    offsets, radii = np.zeros(len(topic_of), complex), np.sqrt(community_sizes)
    members = [np.flatnonzero(topic_of == topic) for topic in range(len(topics.sizes))]
    for indices in members:
        offsets[indices] = _pack_discs(COMMUNITY_GAP * radii[indices])
    min_radii = np.array([(np.abs(offsets[indices]) + COMMUNITY_GAP * radii[indices]).max() for indices in members])
    # Every topic gets the area per paper of the most loosely packed one, and its communities spread out in it.
    topic_radii = np.sqrt(np.bincount(topic_of, community_sizes))
    topic_radii *= (min_radii / topic_radii).max()
    offsets *= ((1 + topic_radii / min_radii) / 2)[topic_of]
    centres = _place_topics(topics, topic_radii)
    low = complex((centres.real - topic_radii).min(), (centres.imag - topic_radii).min())
    high = complex((centres.real + topic_radii).max(), (centres.imag + topic_radii).max())
    span = max((high - low).real, (high - low).imag)

    def normalize_discs(points: np.ndarray, sizes: np.ndarray) -> Discs:
        scaled = (points - (low + high) / 2) / span + (0.5 + 0.5j)
        return Discs(scaled.real.round(6), scaled.imag.round(6), (sizes / span).round(6))

    return normalize_discs(centres, topic_radii), normalize_discs(centres[topic_of] + offsets, radii)


def compute_paper_positions(communities: Discs, community_of: np.ndarray, ranks: np.ndarray) -> Discs:
    """Return a dot for each paper, on Vogel's spiral in its community's disc. `ranks` run from 0, at the centre."""
    sizes = np.bincount(community_of)[community_of]
    unit = communities.radius[community_of] / np.sqrt(sizes + 1)
    offsets = unit * np.sqrt(ranks + 0.5) * np.exp(1j * GOLDEN_ANGLE * ranks)
    radii = DOT_RADIUS * communities.radius[community_of] / np.sqrt(sizes)
    return Discs(communities.x[community_of] + offsets.real, communities.y[community_of] + offsets.imag, radii)


def _pack_discs(radii: np.ndarray) -> np.ndarray:
    """Return centres around 0 for discs of descending `radii`, close together and not overlapping."""
    centres = np.zeros(len(radii), complex)
    directions = np.exp(1j * GOLDEN_ANGLE * np.arange(89))
    placed = min(MAX_FITTED, len(radii))
    for disc in range(1, placed):
        # Move it towards the centroid from each direction until it touches a disc; keep the nearest position.
        centroid = np.average(centres[:disc], weights=radii[:disc] ** 2)
        along = (centres[:disc] - centroid) / directions[:, None]
        reach = (radii[:disc] + radii[disc]) ** 2 - along.imag**2
        stops = np.where(reach > 0, along.real + np.sqrt(np.abs(reach)), 0).max(axis=1).round(9)
        centres[disc] = centroid + directions[stops.argmin()] * stops.min()
    # Stepping towards the outermost disc converges on the centre of the smallest enclosing circle.
    for step in range(2, 30):
        farthest = np.argmax((np.abs(centres) + radii)[:placed].round(9))
        if centres[farthest]:
            centres[:placed] -= (
                centres[farthest] + radii[farthest] * centres[farthest] / abs(centres[farthest])
            ) / step
    inner = (np.abs(centres) + radii)[:placed].max()
    while placed < len(radii):
        distances = inner + radii[placed:]
        arcs = 2 * np.arcsin(radii[placed:] / distances)
        count = int(np.searchsorted(arcs.cumsum(), 2 * np.pi))
        angles = (arcs.cumsum() - arcs / 2)[:count] * 2 * np.pi / arcs[:count].sum()
        centres[placed : placed + count] = distances[:count] * np.exp(1j * (angles + placed * GOLDEN_ANGLE))
        placed, inner = placed + count, inner + 2 * radii[placed]
    return centres


def _place_topics(topics: GroupGraph, radii: np.ndarray) -> np.ndarray:
    """Return the discs' centres. Linked topics are moved close together, and boxes of disc plus label apart."""
    # A label's size is a share of the map's width, which in turn depends on the area of the boxes.
    label_share = np.array(LABEL_SIZE) * min(1, np.sqrt(MAX_LABELLED_TOPICS / len(radii)))
    map_width = 0.0
    for _ in range(20):
        label_width, label_height = label_share * map_width
        half_widths = np.maximum(radii, label_width / 2) + TOPIC_GAP * map_width / 2
        half_heights = radii + label_height / 2 + TOPIC_GAP * map_width / 2
        map_width = np.sqrt(4 * (half_widths * half_heights).sum() / FILL * ASPECT)
    max_x, max_y = (
        np.maximum(extent / 2 - half_sizes, 0.1 * radii)
        for extent, half_sizes in ((map_width, half_widths), (map_width / ASPECT, half_heights))
    )
    min_dx, min_dy = half_widths[:, None] + half_widths, half_heights[:, None] + half_heights
    # The exponent favours the strongest links, which are the ones that are drawn.
    attraction = np.zeros((len(radii), len(radii)))
    attraction[topics.sources, topics.targets] = topics.weights**1.5
    attraction += attraction.T
    spiral = np.sqrt(np.cumsum(radii**2) / (radii**2).sum()) * np.exp(1j * GOLDEN_ANGLE * np.arange(len(radii)))
    centres = spiral.real * max_x + 1j * spiral.imag * max_y
    for step in range(STEPS):
        if step % SWAP_INTERVAL == 0 and step < 0.6 * STEPS:
            _swap_positions(centres, attraction)
        if step < 0.8 * STEPS:
            centres = centres.real.clip(-max_x, max_x) + 1j * centres.imag.clip(-max_y, max_y)
        offsets = centres[:, None] - centres
        # The 4-norm makes boxes with rounded corners, which slide past each other. They touch at a distance of 1.
        distances = np.sqrt(np.hypot((offsets.real / min_dx) ** 2, (offsets.imag / min_dy) ** 2)).clip(1e-9)
        push = np.maximum(0, 1 - distances) / 2
        centres = centres + (push * offsets / distances).sum(axis=1)
    return centres


def _swap_positions(centres: np.ndarray, attraction: np.ndarray) -> None:
    """Give each topic in turn the position of the one with which a swap most shortens the weighted links."""
    distances = np.abs(centres[:, None] - centres)
    for topic in range(len(centres)):
        changes = ((attraction[topic] - attraction) * (distances - distances[topic])).sum(axis=1)
        # The two keep their distance from each other, which the sum counts as lost twice.
        changes += 2 * attraction[topic] * distances[topic]
        other = int(changes.round(6).argmin())
        if changes[other] < -1e-6:
            pair, swapped = [topic, other], [other, topic]
            centres[pair], distances[pair] = centres[swapped], distances[swapped]
            distances[:, pair] = distances[:, swapped]
