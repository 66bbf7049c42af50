"""The interface of a reader. Readers only parse; the scan filters, matches, deduplicates and counts.

A reader lists its files on the driver and is pickled. Each task reads one split as a stream of bounded batches.
A source's ids are either integers in every batch or verbatim strings in every batch.
"""

import datetime
import enum
import hashlib
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.storage.files import FileInfo, Location

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from citescope.config.study import Study
    from citescope.spark.cluster import Cluster
    from citescope.storage.stages import StageStore

MAX_RECORD_BYTES = 64 << 20
SPLIT_BYTES = 128 << 20

# `short_name` is the abbreviated form, such as "Wolpaw, JR". A reader may leave out the fields that it does not have.
AUTHOR_FIELDS = ("id", "name", "short_name", "orcid")
AUTHOR_LIST = pa.list_(pa.struct(dict.fromkeys(AUTHOR_FIELDS, pa.string())))
# Besides these, a paper has an `id`, and may have `references`, a list of ids, and `family`, the id of the primary
# version where the source keeps several versions of a paper. Any of them may be null or left out.
PAPER_COLUMNS = {
    "version": pa.int64(),  # Where an id repeats, the highest wins and ties are merged. Not negative.
    "title": pa.string(),
    "abstract": pa.string(),
    "year": pa.int32(),
    "date": pa.date32(),  # Null when only the year is known.
    "venue": pa.string(),
    "doi": pa.string(),  # With or without a URL in front, in any case.
    "type": pa.string(),
    "language": pa.string(),
    "retracted": pa.bool_(),
    "paratext": pa.bool_(),
    "expansion": pa.bool_(),
    "author_keywords": pa.list_(pa.string()),
    "index_keywords": pa.list_(pa.string()),  # Assigned by the database, such as Keywords Plus.
    "countries": pa.list_(pa.string()),
    "institutions": pa.list_(pa.string()),
    "times_cited": pa.int32(),  # The source's own citation count.
    "sources": pa.list_(pa.string()),  # The names of the study's sources that hold the paper.
    "authors": AUTHOR_LIST,  # In byline order. Only the analyses of authors request it.
}


class IncompleteSource(InputError):
    """The source is still being copied or downloaded, so a later run may succeed."""


class Content(enum.Enum):
    """The kind of rows in a split. Most sources have only PAPERS, with everything else in its columns."""

    PAPERS = enum.auto()  # Yields Papers, Removals, Aliases and CitedWorks.
    ABSTRACTS = enum.auto()
    REFERENCES = enum.auto()
    AUTHORSHIPS = enum.auto()
    AUTHOR_NAMES = enum.auto()


@dataclass(frozen=True)
class Split:
    """The part of a file that one task reads: the bytes from `start` to `end`, or by default all of it."""

    content: Content
    file: Location
    cost: int  # The approximate size in bytes after decompression.
    start: int = 0
    end: int | None = None
    with_authors: bool = False  # A reader may leave the `authors` column out unless this is set.


class Style(enum.Enum):
    PLAIN = enum.auto()
    JSON_STRING = enum.auto()
    INVERTED_INDEX = enum.auto()


class Text(NamedTuple):
    """A title or abstract for each row, in the file's own encoding, so that few rows need decoding."""

    values: Any  # An Arrow string array, or keywords.spans.Spans.
    style: Style = Style.PLAIN


class Papers(ABC):
    """A batch of records, each with an id. Columns are parsed on demand, because most records match no keyword."""

    @abstractmethod
    def __len__(self) -> int: ...

    @abstractmethod
    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        """Return the column `name` for `rows` (by default all), or None if the source lacks it."""

    def text(self, name: str) -> Text | None:
        """Return the `title` or `abstract` of every row."""
        values = self.column(name)
        return None if values is None else Text(values)

    def has(self, name: str) -> np.ndarray:
        """Return the mask of the rows that have a non-empty `abstract` or `references`."""
        import pyarrow.compute as pc

        values = self.column(name)
        if values is None:
            return np.zeros(len(self), bool)
        lengths = pc.list_value_length(values) if name == "references" else pc.binary_length(values)
        return lengths.fill_null(0).to_numpy() > 0


@dataclass
class PaperTable(Papers):
    """Records that are already in an Arrow table, with the declared names and types."""

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    def column(self, name: str, rows: np.ndarray | None = None) -> pa.Array | None:
        if name not in self.table.column_names:
            return None
        return (self.table[name] if rows is None else self.table[name].take(rows)).combine_chunks()


class Abstracts(NamedTuple):
    ids: pa.Array
    text: Text


class References(NamedTuple):
    """Citations as the source lists them, whether or not their ends exist. No nulls."""

    citing: pa.Array
    cited: pa.Array


class Removals(NamedTuple):
    """Records that the publisher withdrew: merged `into` others, or deleted when that is None."""

    ids: pa.Array
    into: pa.Array | None = None


class Aliases(NamedTuple):
    """Other ids, such as DOIs, for papers. A real id outranks an alias, and an ambiguous alias resolves to nothing."""

    names: pa.Array
    papers: pa.Array


class CitedWorks(NamedTuple):
    """Descriptions of the works that references name. `labels` and `dois` may hold nulls, and an id may repeat."""

    ids: pa.Array
    labels: pa.Array
    dois: pa.Array


class Authorships(NamedTuple):
    papers: pa.Array
    positions: pa.Array
    author_ids: pa.Array
    names: Text


class AuthorNames(NamedTuple):
    author_ids: pa.Array
    names: Text


class Rejected(NamedTuple):
    """Rows that could not be read. `reason` names the file, the fault and, if it can, the fix."""

    rows: int
    reason: str


class Tally(NamedTuple):
    """A reader-specific count, which is summed over splits and reported with the scan's counts."""

    name: str
    value: int


class Sample(NamedTuple):
    """Sampled ids, collected from all splits for the reader's `cross_check`."""

    name: str
    ids: list[int]


Batch = (
    Papers
    | Abstracts
    | References
    | Removals
    | Aliases
    | CitedWorks
    | Authorships
    | AuthorNames
    | Rejected
    | Tally
    | Sample
)


class Reader(ABC):
    """One source. The constructor lists and checks the files without Spark, and raises InputError if it fails."""

    files: Sequence[FileInfo] = ()  # Every file that is read.
    release: datetime.date | None = None
    id_prefix: str | None = None  # Not None if ids are integers: the prefix of their text form.
    how_to_get_references = "Check that the source has references, and that they use the papers' ids."

    def __init__(self, settings: SourceSettings) -> None:
        self.settings = settings
        self.incompleteness_warnings: list[str] = []  # The reasons that `source.allow_partial` overrode.

    def prepare(self, cluster: "Cluster", stages: "StageStore") -> "Reader":
        """Return the reader to scan. A source that is parsed once stores a stage here and returns its reader."""
        return self

    @abstractmethod
    def list_splits(self, content: Content) -> list[Split]:
        """Return the splits of `content`, independent of the cluster; [] if the source has no such files."""

    @abstractmethod
    def read(self, split: Split) -> Iterator[Batch]:
        """Parse one split. This runs in a task, where `files` is empty."""

    def has_content(self, content: Content) -> bool:
        return bool(self.list_splits(content))

    def require_complete(self, reason: str) -> None:
        """Raise IncompleteSource with `reason` (what is missing, and the fix), unless `allow_partial` is set."""
        if not self.settings.allow_partial:
            raise IncompleteSource(f"{reason} To study what is there, set source.allow_partial = true.")
        if reason not in self.incompleteness_warnings:
            self.incompleteness_warnings.append(reason)

    def require_scope(self, study: "Study") -> None:  # noqa: B027
        """Raise InputError if the source was made for a narrower study than this one."""

    def list_uncovered_ablations(self, study: "Study") -> list[int]:
        """Return the indices of the ablations that add papers which this source was not made to hold."""
        return []

    def cross_check(self, counts: Mapping[str, int], samples: Mapping[str, np.ndarray]) -> None:  # noqa: B027
        """After a scan, call `require_whole` if the files disagree with each other."""

    def list_cautions(self, counts: Mapping[str, int]) -> list[str]:
        """Return warnings about a readable source, given the scan's `counts`."""
        return []

    def normalize_ids(self, ids: pa.Array) -> pa.Array:
        """Normalize string `ids` so that two spellings of one id are equal. Papers keep their verbatim ids."""
        return ids

    @cached_property
    def fingerprint(self) -> str:
        listing = sorted((file.location.uri, file.size, file.modified) for file in self.files)
        return hashlib.sha256(repr(listing).encode()).hexdigest()[:32]

    @cached_property
    def content_version(self) -> str:
        """The key of stored scans. Unlike `fingerprint`, it changes after an edit that restores size and mtime."""
        local_paths = sorted(file.location.resolve()[1] for file in self.files if file.location.is_local)
        change_times = [os.stat(path).st_ctime_ns for path in local_paths if os.path.exists(path)]
        return hashlib.sha256(repr((self.fingerprint, change_times)).encode()).hexdigest()[:32]

    def __getstate__(self) -> dict[str, Any]:
        # A snapshot has thousands of files, and each task needs only its split.
        return {**self.__dict__, "files": (), "fingerprint": self.fingerprint, "content_version": self.content_version}


class DataFrameReader(Reader):
    """A source that Spark reads. It has partitions instead of splits."""

    @abstractmethod
    def get_frame(self, content: Content, with_authors: bool = False) -> "DataFrame | None":
        """Return the columns that `parse` needs, or None if the source has no table for `content`."""

    @abstractmethod
    def parse(self, content: Content, rows: pa.RecordBatch) -> Iterator[Batch]:
        """Convert rows of `get_frame(content)`. This runs in a task."""

    def has_content(self, content: Content) -> bool:
        return self.get_frame(content) is not None

    def list_splits(self, content: Content) -> list[Split]:
        return []

    def read(self, split: Split) -> Iterator[Batch]:
        return iter(())
