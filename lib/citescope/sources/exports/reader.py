"""The reader of the formats `table` and `wos`. Generic tables are read in place, and exports through a stage."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.common.formatting import format_list
from citescope.common.progress import log
from citescope.config.source import InputSettings, SourceSettings
from citescope.sources.contract import Aliases, Batch, CitedWorks, Content, PaperTable, Reader, Rejected, Split, Tally
from citescope.sources.exports import formats
from citescope.sources.exports.stored import MERGED_PREFIX, ExportFacts, Part, decode_references
from citescope.sources.table.cells import normalize_ids
from citescope.sources.table.files import TableFile
from citescope.sources.table.parser import TableParser
from citescope.sources.table.source import TableSource, TableSplit
from citescope.storage.files import Location

if TYPE_CHECKING:
    from citescope.spark.cluster import Cluster
    from citescope.storage.stages import StageStore

_MAX_SKIPPED_NAMES = 10


class ExportReader(Reader):
    """The constructor only lists the files, so a command that finds its results stored opens none of them."""

    how_to_get_references = formats.TABLE.reference_help

    def __init__(self, settings: SourceSettings) -> None:
        super().__init__(settings)
        self._sources = [TableSource(source, formats.EXPORT_FORMATS) for source in (settings, *settings.merge)]
        self.files = [info for source in self._sources for info in source.stored]

    def prepare(self, cluster: "Cluster", stages: "StageStore") -> Reader:
        source = self._sources[0]
        is_generic = self.settings.format == "table" and not self.settings.export_format and not self.settings.merge
        if is_generic and source.has_only_generic_tables():
            source.check_shared_ids()
            return self
        from citescope.sources.exports.stage import build_stage  # It loads Numba.

        inputs = [
            source.settings.model_dump(mode="json", include=set(InputSettings.model_fields)) for source in self._sources
        ]
        is_first_use = "exports" not in stages.used
        stage = stages.stage("exports", [self.content_version, inputs], partial(build_stage, cluster, self._sources))
        facts = stage.read_facts(ExportFacts)
        for note in facts.notes if is_first_use else ():
            log.info(note)
        return StagedReader(self, stage.directory, facts)

    def list_splits(self, content: Content) -> list[Split]:
        if content == Content.PAPERS:
            _ = self._sources[0].parser, self._first_file  # Tasks receive both with the reader.
        return [split for source in self._sources for split in source.list_splits(content)]

    def read(self, split: Split) -> Iterator[Batch]:
        assert isinstance(split, TableSplit)
        source = next(source for source in self._sources if source.settings == split.input_file.settings)
        table, parser = source.open_file(split.content, split.input_file), TableParser()
        if split.content == Content.PAPERS:
            self._check_columns(table)
            parser = source.parser
        for batch in table.read(split.start, split.end):
            yield from (
                parser.parse(split.content, batch, table.headings, table.file) if isinstance(batch, dict) else [batch]
            )

    def normalize_ids(self, ids: pa.Array) -> pa.Array:
        return normalize_ids(ids)

    def list_cautions(self, counts: Mapping[str, int]) -> list[str]:
        if not (skipped := [name for source in self._sources for name in source.skipped]):
            return []
        others = [f"{len(skipped) - _MAX_SKIPPED_NAMES:,} more"] * (len(skipped) > _MAX_SKIPPED_NAMES)
        names = format_list(skipped[:_MAX_SKIPPED_NAMES] + others)
        return [f"Files that are empty or have another suffix were not read: {names}."]

    @cached_property
    def _first_file(self) -> tuple[str, set[str]] | None:
        """The name and the columns of the first paper file, if it has a header and there are other files."""
        first, *others = self._sources[0].files[Content.PAPERS]
        table = self._sources[0].open_file(Content.PAPERS, first) if others else None
        return (str(first), set(table.headings)) if table and table.has_header else None

    def _check_columns(self, table: TableFile) -> None:
        """Without this check, one file's papers would seem to cite nothing, or be matched by their titles alone."""
        if isinstance(table.layout, formats.ExportFormat):
            raise InputError(f"{table.file} is an export among tables. List it under [[source.merge]].")
        if self._first_file and table.has_header:
            file, columns = self._first_file
            for column in sorted({"abstract", "references"} & (columns ^ table.headings.keys())):
                complete, incomplete = (file, table.file) if column in columns else (table.file, file)
                self.require_complete(f"{incomplete} lacks the {column} column that {complete} has. Export them alike.")


class StagedReader(Reader):
    """Reads papers from the exports stage, and edge files through the reader that built it."""

    def __init__(self, reader: ExportReader, directory: Location, facts: ExportFacts) -> None:
        super().__init__(reader.settings)
        self.files, self.how_to_get_references = reader.files, facts.reference_help
        self._reader, self._directory, self._facts = reader, directory, facts
        self._has_edge_files = any(source.citations for source in (self.settings, *self.settings.merge))
        for gap in facts.gaps:
            self.require_complete(gap)

    def list_splits(self, content: Content) -> list[Split]:
        if content != Content.PAPERS:
            return self._reader.list_splits(content)
        return [Split(content, self._directory / part.name, part.size) for part in self._facts.parts]

    def normalize_ids(self, ids: pa.Array) -> pa.Array:
        return normalize_ids(ids) if self._has_edge_files else ids

    def list_cautions(self, counts: Mapping[str, int]) -> list[str]:
        return self._reader.list_cautions(counts) + self._facts.cautions

    def read(self, split: Split) -> Iterator[Batch]:
        if split.content != Content.PAPERS:
            yield from self._reader.read(split)
            return
        part, facts = Part(self._directory, self._directory, split.file.name), self._facts
        if part.name == facts.parts[0].name:
            yield from (Rejected(*rejection) for rejection in facts.rejections)
            yield from (Tally(*tally) for tally in facts.tallies.items())
        papers = part.papers.read_table([name for name in facts.columns if split.with_authors or name != "authors"])
        if not part.name.startswith(MERGED_PREFIX):
            if "references" in facts.columns:
                cited_ids = part.read_cited_ids()
                references = decode_references(papers["references"], cited_ids)
                papers = papers.drop_columns("references").append_column("references", references)
                if not split.with_authors:
                    yield _read_cited_works(part, cited_ids)
            copies = part.copies.read_table()
            if copies["merged_into"].null_count < len(papers):
                # The merged row replaces the preferred record. The others are older versions, which the scan counts.
                superseded = papers.filter(copies["is_superseded"])
                ids = copies["merged_into"].filter(copies["is_superseded"])
                empty = {
                    name: pa.nulls(len(ids), papers[name].type) for name in facts.columns if name in papers.column_names
                }
                yield PaperTable(pa.table(empty | {"id": ids, "version": np.zeros(len(ids), np.int64)}))
                if self._has_edge_files:
                    is_renamed = pc.not_equal(superseded["id"], ids)
                    yield _make_aliases(superseded["id"].filter(is_renamed), ids.filter(is_renamed))
                papers = papers.filter(copies["merged_into"].is_null())
        yield PaperTable(papers.append_column("version", pa.array(np.ones(len(papers), np.int64))))
        if self._has_edge_files and "doi" in facts.columns:
            yield _make_aliases(papers["doi"], papers["id"])


def _read_cited_works(part: Part, cited_ids: pa.Array) -> CitedWorks:
    works, flags = part.works.read_table(), part.targets.read_table(["is_label", "has_wrong_doi"])
    dois = pc.if_else(flags["has_wrong_doi"], None, works["doi"])
    labelled = pa.table([cited_ids, works["label"], dois], CitedWorks._fields).filter(flags["is_label"])
    return CitedWorks(*(column.combine_chunks() for column in labelled.columns))


def _make_aliases(names: pa.ChunkedArray, ids: pa.ChunkedArray) -> Aliases:
    aliases = pa.table([names, ids], ["name", "id"]).drop_null()
    return Aliases(aliases["name"].combine_chunks(), aliases["id"].combine_chunks())
