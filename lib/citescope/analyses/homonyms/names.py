"""The evidence of an author's name alone on how many people share it."""

import numpy as np
import pyarrow as pa

from citescope.analyses.identity.frequencies import compute_name_statistics, encode_values
from citescope.analyses.identity.names import parse_name

# The odds of a shared name grow as (namesakes + BASE_RATE) ** NAME_EXPONENT.
BASE_RATE, NAME_EXPONENT = 0.003, 0.5


def estimate_namesakes(authors: pa.Table) -> np.ndarray:
    """Return the expected number of other people with each author's name; NaN for an author with an `author_id`."""
    namesakes, has_no_id = np.full(len(authors), np.nan), authors["author_id"].is_null().to_numpy()
    if parsed := list(map(parse_name, authors["name"].filter(has_no_id).to_pylist())):
        statistics = compute_name_statistics(list(dict.fromkeys(parsed)))
        namesakes[has_no_id] = statistics.first_name_namesakes[encode_values(parsed)]
    return namesakes


def compute_name_odds(namesakes: np.ndarray) -> np.ndarray:
    """Return each name's odds of being shared, relative to their geometric mean; 1 where `namesakes` is NaN."""
    logs = NAME_EXPONENT * np.log(namesakes + BASE_RATE)
    return np.exp(np.nan_to_num(logs - np.nansum(logs) / max(1, np.isfinite(logs).sum())))
