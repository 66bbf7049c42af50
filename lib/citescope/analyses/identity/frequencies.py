"""Estimates from a corpus's own names how many other people have each name."""

from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from citescope.analyses.identity.names import PersonName

# Added to the counts of other people with a surname and with a first name, so that no estimate is 0.
SURNAME_PSEUDOCOUNT, FIRST_NAME_PSEUDOCOUNT = 0.3, 0.5
# The probability that two people have the same second initial.
SECOND_INITIAL_PROBABILITY = 0.1
# The minimum denominator of a first name's frequency, since a small corpus overestimates rare names.
MIN_POPULATION = 1000


class NameStatistics(NamedTuple):
    """Arrays with one entry per distinct name.

    The namesake counts are the expected numbers of other people in the corpus with the same surname and that part of
    the given name, if surnames and given names were independent.
    """

    blocks: np.ndarray  # Equal for names with the same stem and first initial. Only such names are compared.
    full_names: np.ndarray  # Equal for names with the same stem and first name; -1 without a first name.
    initial_namesakes: np.ndarray
    initials_namesakes: np.ndarray
    first_name_namesakes: np.ndarray  # Equal to `initials_namesakes` without a first name.


def encode_values(values: Iterable[Hashable]) -> np.ndarray:
    """Return an integer code for each value, numbered in order of first appearance."""
    codes: dict[Hashable, int] = {}
    return np.fromiter((codes.setdefault(value, len(codes)) for value in values), np.int32)


def compute_name_statistics(names: Sequence[PersonName]) -> NameStatistics:
    stems = encode_values(name.stem for name in names)
    letters = encode_values(name.initials[:1] for name in names)
    first_names = encode_values(name.first_name for name in names)
    initial_counts = np.fromiter((len(name.initials) for name in names), np.int32)
    has_first_name = np.fromiter((bool(name.first_name) for name in names), bool)
    blocks = encode_values((name.stem, name.initials[:1]) for name in names)
    people = encode_values((name.stem, name.first_name or name.initials[:2]) for name in names)

    # Each distinct name counts as one person, except for initials that may abbreviate a full name of their block.
    is_counted = np.zeros(len(names), bool)
    is_counted[np.unique(people, return_index=True)[1]] = True
    is_counted &= has_first_name | (np.bincount(blocks, has_first_name) == 0)[blocks]

    def count_others(codes: np.ndarray) -> np.ndarray:
        return np.maximum(np.bincount(codes, is_counted)[codes] - 1, 0)

    same_surname = (count_others(stems) + SURNAME_PSEUDOCOUNT) * (initial_counts > 0)
    same_initial = same_surname * (count_others(letters) + 1) / (is_counted.sum() + 26)
    same_initials = same_initial * np.where(initial_counts > 1, SECOND_INITIAL_PROBABILITY, 1)
    population = max(MIN_POPULATION, (is_counted & has_first_name).sum())
    same_first_name = same_surname * (count_others(first_names) + FIRST_NAME_PSEUDOCOUNT) / population
    same_first_name = np.where(has_first_name, np.minimum(same_first_name, same_initials), same_initials)
    return NameStatistics(blocks, np.where(has_first_name, people, -1), same_initial, same_initials, same_first_name)
