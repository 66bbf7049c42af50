"""Positions the labels of a figure so that none overlaps another."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

# The advance widths of the printable ASCII characters in Helvetica, Arial and Liberation Sans, in thousandths of an em.
_ASCII_WIDTHS = """
    278 278 355 556 556 889 667 191 333 333 389 584 278 333 278 278 556 556 556 556 556 556 556 556 556 556 278 278
    584 584 584 556 1015 667 667 722 722 667 611 778 722 278 500 667 556 833 722 778 667 778 722 667 611 722 667 944
    667 667 611 278 278 278 469 556 333 556 556 500 556 556 278 556 556 222 222 500 222 833 556 556 556 556 333 500
    278 556 500 722 500 500 500 334 260 334 584"""
_WIDTHS = {chr(32 + index): int(width) / 1000 for index, width in enumerate(_ASCII_WIDTHS.split())}
_WIDTHS |= dict.fromkeys("“”‘’", 0.333)
_FONT_SIZE, _LINE_HEIGHT, _POINT_SIZE = 11, 13, 9  # of a scatter plot, in pixels
_AXIS_PADDING = 0.1


def measure_text(text: str, font_size: float) -> float:
    """Return the width of `text` in the figures' font. A character without a known width counts as one em."""
    letters = unicodedata.normalize("NFD", text)
    return font_size * sum(_WIDTHS.get(letter, 1.0) for letter in letters if not unicodedata.combining(letter))


class LabelGrid:
    """The boxes that are occupied in a figure of the given `width` and `height`."""

    def __init__(self, width: float, height: float) -> None:
        self._size = np.array([width, height])
        self._centres, self._half_sizes = np.zeros((2, 0, 2))

    def add_box(self, centre: np.ndarray, size: np.ndarray) -> None:
        self._centres, self._half_sizes = np.vstack([self._centres, centre]), np.vstack([self._half_sizes, size / 2])

    def place_box(self, candidates: np.ndarray, size: np.ndarray) -> np.ndarray | None:
        """Occupy and return the first of the centres `candidates` at which a box of `size` is free and in bounds."""
        is_inside = ((candidates >= size / 2) & (candidates <= self._size - size / 2)).all(axis=1)
        is_apart = np.abs(candidates[:, None] - self._centres) >= self._half_sizes + size / 2
        for centre in candidates[is_inside & is_apart.any(axis=2).all(axis=1)]:
            self.add_box(centre, size)
            return centre
        return None


def spread_labels(
    points: Sequence[Mapping[str, Any]], width: int, height: int
) -> tuple[list[dict[str, Any]], dict[str, dict[str, Any]]]:
    """Return rows of `x`, `y` and `label` for the `points` of a scatter plot whose label fits, and its two scales.

    Earlier points have priority, and no label covers a point.
    """
    values = np.array([(point["x"], point["y"]) for point in points])
    span = np.where(np.ptp(values, axis=0) > 0, np.ptp(values, axis=0), 1)
    low, high = values.min(axis=0) - _AXIS_PADDING * span, values.max(axis=0) + _AXIS_PADDING * span
    scale = np.array([width, height]) / (high - low)
    centres, grid = (values - low) * scale, LabelGrid(width, height)
    for centre in centres:
        grid.add_box(centre, np.full(2, _POINT_SIZE))
    sides, labels = np.array([(1, 0), (-1, 0), (0, 1), (0, -1)]), []
    for point, centre in zip(points, centres, strict=True):
        size = np.array([measure_text(point["label"], _FONT_SIZE) + 2, _LINE_HEIGHT])
        if (position := grid.place_box(centre + sides * (size / 2 + 0.7 * _POINT_SIZE), size)) is not None:
            labels.append(dict(zip("xy", position / scale + low, strict=True), label=point["label"]))
    scales = {axis: {"domain": [low[i], high[i]], "nice": False, "zero": False} for i, axis in enumerate("xy")}
    return labels, scales
