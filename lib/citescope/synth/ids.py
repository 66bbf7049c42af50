"""Maps rows to ids. Ids have ten digits and increase with the row, so their order is the same in every layout."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# Each row has four id slots: the paper; its duplicate record (a MAG preprint, a merged OpenAlex work); a record
# that a reader must exclude; and an id that is cited but has no record.
PRIMARY, DUPLICATE, EXCLUDED, DANGLING = range(4)


class IdScheme(NamedTuple):
    prefix: str
    first_number: int

    def compute_numbers(self, row: np.ndarray, slot: np.ndarray | int = PRIMARY) -> np.ndarray:
        return self.first_number + 4 * row + slot

    def format_ids(self, row: np.ndarray, slot: np.ndarray | int = PRIMARY) -> pa.Array:
        return join_strings(self.prefix, self.compute_numbers(row, slot))


MAG = IdScheme("", 3_000_000_000)  # above 2**31
OPENALEX = IdScheme("W", 4_300_000_000)  # above 2**32
FIRST_AUTHOR_ID, FIRST_VENUE_ID = 5_000_000_000, 100_000_000


def has_duplicate(row: np.ndarray) -> np.ndarray:
    return row % 47 == 7


def redirect_to_duplicates(rows: np.ndarray, slots: np.ndarray) -> np.ndarray:
    """Return `slots`, with every second reference redirected to the cited paper's duplicate, if it has one."""
    return np.where((slots == PRIMARY) & has_duplicate(rows) & (np.arange(len(rows)) % 2 == 0), DUPLICATE, slots)


def join_strings(*parts: str | np.ndarray | pa.Array, separator: str = "") -> pa.Array:
    """Join `parts` element-wise. Numbers and dates are cast to strings, and nulls become empty strings."""
    strings = [pc.cast(part, pa.string()) for part in parts]
    return pc.binary_join_element_wise(*strings, separator, null_handling="replace")
