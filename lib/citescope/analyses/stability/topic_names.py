"""The user's names for topics. A name is tied to anchor papers, since topic numbers change from run to run."""

import csv
import io
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.common.formatting import quote_text
from citescope.config.profiles import ProfileSettings

MAX_FILE_BYTES = 1_000_000
_DOI_PREFIX = r"^(https?://(dx\.)?doi\.org/|doi:)"


class TopicName(NamedTuple):
    name: str
    anchors: list[str]  # paper ids or DOIs


class NameAssignment(NamedTuple):
    names: dict[int, str]  # by topic
    warnings: list[str]  # one for each name that no topic received


def read_topic_names(settings: ProfileSettings) -> list[TopicName]:
    """Parse the file `profiles.names`. Rows with an empty `name` leave their topic's label as it is."""
    if settings.names is None:
        return []
    path = Path(settings.names)
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} (profiles.names) is over {MAX_FILE_BYTES:,} bytes, the limit for topic names.")
        text = path.read_text("utf-8-sig")
    except OSError as error:
        raise InputError(f"Cannot read {path} (profiles.names): {error.strerror}.") from None
    except UnicodeDecodeError:
        raise InputError(f'{path} (profiles.names) is not UTF-8 text. Save it as "CSV UTF-8".') from None
    header, *rows = _parse_rows(text, path)
    name_index, papers_index = header.index("name"), header.index("papers")
    names = []
    for row in rows:
        if any(row[len(header) :]):
            raise InputError(f"{path}: the row {quote_text(row[0])} has more cells than the header. Quote its cells.")
        cells = row + [""] * len(header)
        if name := " ".join(cells[name_index].split()):
            # A DOI may contain a semicolon or a comma, but no whitespace. An apostrophe is a spreadsheet's text prefix.
            tokens = cells[papers_index].removeprefix("'").split()
            anchors = [anchor for token in tokens if (anchor := token.rstrip(";,"))]
            if not anchors:
                raise InputError(f"{path}: the name {quote_text(name)} has no `papers` to identify its topic.")
            names.append(TopicName(name, anchors))
    return names


def _parse_rows(text: str, path: Path) -> list[list[str]]:
    """Return the header, in lower case, and the data rows. Spreadsheets use any of three delimiters."""
    for delimiter in ",;\t":
        try:
            rows = [*filter(any, csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True))]
        except csv.Error as error:
            raise InputError(f"{path} (profiles.names) is not valid CSV: {error}.") from None
        header = [cell.strip().lower() for cell in rows[0]] if rows else []
        if {"name", "papers"} <= set(header):
            return [header, *rows[1:]]
    raise InputError(f"{path} (profiles.names) needs a header row with the columns `name` and `papers`.")


def assign_topic_names(names: Sequence[TopicName], papers: pa.Table, topics: np.ndarray) -> NameAssignment:
    """Give each name to the topic that holds over half of its anchor papers that are on the map.

    `papers` has the `paper_id` and `doi` of the papers on the map, and `topics` their topics. A topic that receives
    several names shows all of them.
    """
    if not names:
        return NameAssignment({}, [])
    anchors = _normalize_ids(pa.array([anchor for entry in names for anchor in entry.anchors]))
    matches = [pc.index_in(anchors, _normalize_ids(papers[column])) for column in ("paper_id", "doi")]
    rows = iter(pc.coalesce(*matches).to_pylist())
    assigned: dict[int, list[str]] = {}
    warnings = []
    for name, own_anchors in names:
        votes = Counter(int(topics[row]) for _ in own_anchors if (row := next(rows)) is not None)
        topic, vote_count = max(votes.items(), key=lambda vote: vote[1], default=(0, 0))
        if 2 * vote_count > votes.total():
            assigned.setdefault(topic, []).append(name)
        else:
            reason = "no topic holds over half of its papers" if votes else "none of its papers is on the map"
            warnings.append(f"The topic name {quote_text(name)} (`profiles.names`) is not used: {reason}.")
    return NameAssignment({topic: " / ".join(dict.fromkeys(own)) for topic, own in assigned.items()}, warnings)


def _normalize_ids(ids: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Anchors are separated by whitespace, so an underscore stands for whitespace inside an id."""
    bare_ids = pc.replace_substring_regex(pc.utf8_lower(ids.cast(pa.string())), _DOI_PREFIX, "")
    return pc.replace_substring_regex(bare_ids, r"\s", "_")
