import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from citescope.config.source import SourceSettings
from citescope.network.keys import compute_keys, find_positions

KEYS = st.integers(-3, 3)


class VerbatimReader:
    settings = SourceSettings(format="table", path="papers.csv")

    def normalize_ids(self, ids):
        return ids


@given(st.lists(st.text("01\0é", max_size=20), min_size=1))
def test_the_key_of_a_string_does_not_depend_on_its_array(ids):
    keys = compute_keys(VerbatimReader(), pa.array(["before", *ids])[1:])[0].tolist()
    assert keys == [compute_keys(VerbatimReader(), pa.array([text]))[0][0] for text in ids]
    assert len(set(keys)) == len(set(ids))


@given(st.sets(KEYS), st.lists(KEYS))
def test_find_positions_equals_list_index(known, keys):
    known = sorted(known)
    expected = [known.index(key) if key in known else -1 for key in keys]
    assert find_positions(np.array(known, np.int64), np.array(keys, np.int64)).tolist() == expected
