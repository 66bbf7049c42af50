"""The files of the exports stage. Reading them needs no compiled code."""

import pickle
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from citescope.schemas.facts import Facts
from citescope.sources.table.lists import drop_null_items
from citescope.storage.files import Location

# A part with this prefix has only `papers`, with ids in `references`.
MERGED_PREFIX = "merged-"


class PartFacts(Facts):
    name: str
    size: int  # roughly its uncompressed bytes


class ExportFacts(Facts):
    parts: list[PartFacts]
    columns: list[str]  # those that some file has
    tallies: dict[str, int]
    rejections: list[tuple[int, str]]  # a row count and its reason
    gaps: list[str]  # missing data that stops the run unless source.allow_partial is set
    cautions: list[str]
    notes: list[str]  # routine statistics
    reference_help: str


@dataclass(frozen=True)
class Part:
    """Some records of the corpus. Parsing writes `papers` and `works`, and linking adds `copies` and `targets`."""

    directory: Location
    scratch: Location
    name: str

    @property
    def papers(self) -> Location:
        """One row for each record. Its `references` are row numbers in `works`."""
        return self.directory / f"{self.name}-papers.parquet"

    @property
    def works(self) -> Location:
        """The `label` and `doi` of each distinct reference."""
        return self.directory / f"{self.name}-works.parquet"

    @property
    def targets(self) -> Location:
        """For each row of `works`: the cited `paper_id`, or else the work's `key`; `has_wrong_doi`; and `is_label`."""
        return self.directory / f"{self.name}-targets.parquet"

    @property
    def copies(self) -> Location:
        """For each row of `papers`: the id that it was `merged_into` or null, and whether it `is_superseded`."""
        return self.directory / f"{self.name}-copies.parquet"

    def write_keys(self, records: pa.Table, references: list[Any]) -> None:
        for kind, value in (("records", records), ("references", references)):
            (self.scratch / f"{self.name}-{kind}").write_bytes(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    def read_keys(self, kind: str) -> Any:
        return pickle.loads((self.scratch / f"{self.name}-{kind}").read_bytes())

    def read_cited_ids(self) -> pa.Array:
        """Return the id that the scan sees for each row of `works`; null if the reference identifies no work."""
        targets = self.targets.read_table()
        unresolved = pc.binary_join_element_wise("work:", targets["key"].cast(pa.string()), "")
        return pc.coalesce(targets["paper_id"], unresolved).combine_chunks()


def decode_references(indices: pa.ChunkedArray, cited_ids: pa.Array) -> pa.Array:
    """Replace the row numbers in the `references` column of `Part.papers` with ids."""
    lists = indices.combine_chunks()
    return drop_null_items(pa.ListArray.from_arrays(lists.offsets, cited_ids.take(lists.values)))
