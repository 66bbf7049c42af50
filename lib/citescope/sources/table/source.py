"""The files of one source: their types, their splits, and the checks across files."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.common.spreadsheet import WORKBOOK_SIGNATURES
from citescope.config.source import InputSettings
from citescope.sources.contract import Content, Rejected, Split
from citescope.sources.table import files, tagged
from citescope.sources.table.binary import ParquetFile, WorkbookFile
from citescope.sources.table.cells import Cells, cast_to_text, normalize_ids
from citescope.sources.table.columns import Layout, make_table_layouts
from citescope.sources.table.delimited import DelimitedFile
from citescope.sources.table.files import InputFile, TableFile, get_data_suffix
from citescope.sources.table.json_lines import JsonFile
from citescope.sources.table.listing import Listing, list_files
from citescope.sources.table.parser import TableParser, select_identified_rows

_COMPRESSION_RATIO = 4
_MAX_SAMPLE_BYTES = 64 << 20
_UNSUPPORTED = {
    r"@\w+\s*\{": "a BibTeX file",
    r"TY  - ": "a RIS file",
    r"PMID- ": "a MEDLINE (PubMed) file, which has no references",
}


@dataclass(frozen=True)
class TableSplit(Split):
    input_file: InputFile = field(kw_only=True)


class TableSource:
    """`export_layouts` are recognised by their signatures. Any other file is a generic table."""

    def __init__(self, settings: InputSettings, export_layouts: Sequence[Layout]) -> None:
        self.settings = settings
        papers, edges = make_table_layouts(settings.columns).values()
        exports = [replace(layout, overrides=papers.overrides) for layout in export_layouts]
        self.layouts = {Content.PAPERS: [*exports, papers], Content.REFERENCES: [edges]}
        if forced := settings.export_format or (settings.format == "wos" and "wos"):
            default = next(layout for layout in exports if layout.name == forced)
            self.layouts[Content.PAPERS] = [default] if settings.export_format else [*exports, replace(default)]
        edge_listing = list_files(settings, "citations") if settings.citations else Listing([], [], [])
        listing = list_files(settings, "path")
        paper_files = [file for file in listing.files if file not in edge_listing.files] or listing.files
        self.files = {Content.PAPERS: paper_files, Content.REFERENCES: edge_listing.files}
        stored = [info for info in listing.stored if info not in edge_listing.stored] or listing.stored
        self.stored = stored + edge_listing.stored
        edge_names = tuple(info.location.name for info in edge_listing.stored)
        self.skipped = [name for name in listing.skipped if not name.endswith(edge_names)] + edge_listing.skipped

    def open_file(self, content: Content, file: InputFile) -> TableFile:
        return _detect_file_type(file)(file, self.layouts[content])

    def list_splits(self, content: Content) -> list[TableSplit]:
        splits = []
        for file in self.files.get(content, []):
            ranges = self.open_file(content, file).list_ranges() if file.size > files.RANGE_BYTES else [(0, None)]
            is_compressed = file.compression or get_data_suffix(str(file)) in (".parquet", ".xlsx")
            cost = file.size * (_COMPRESSION_RATIO if is_compressed else 1) // len(ranges)
            splits += [TableSplit(content, file.location, cost, start, end, input_file=file) for start, end in ranges]
        return splits

    @cached_property
    def parser(self) -> TableParser:
        return TableParser.infer(self.settings, self.settings.path, self._read_cells(self.files[Content.PAPERS]))

    def has_only_generic_tables(self) -> bool:
        generic = self.layouts[Content.PAPERS][-1]
        return all(self.open_file(Content.PAPERS, file).layout is generic for file in self._sample_files())

    def check_shared_ids(self) -> None:
        """Compare the first block of each file. Files that each number their papers from 1 collide there."""
        tables = []
        for file in self._sample_files() if len(self.files[Content.PAPERS]) > 1 else ():
            if "title" in (cells := next(self._read_cells([file], may_be_empty=True), {})):
                names = pa.repeat(str(file), len(cells["id"]))
                tables.append(pa.table({"id": cells["id"], "title": cast_to_text(cells["title"]), "file": names}))
        if tables:
            reject_shared_ids(pa.concat_tables(tables))

    def _sample_files(self) -> Iterator[InputFile]:
        """Yield the paper files until their first blocks total `_MAX_SAMPLE_BYTES`."""
        byte_count = 0
        for file in self.files[Content.PAPERS]:
            yield file
            if (byte_count := byte_count + min(file.size, files.BLOCK_BYTES)) > _MAX_SAMPLE_BYTES:
                return

    def _read_cells(self, paper_files: list[InputFile], may_be_empty: bool = False) -> Iterator[Cells]:
        """Yield the rows that have an id."""
        reason = None
        for file in paper_files:
            table = self.open_file(Content.PAPERS, file)
            for batch in table.read():
                if isinstance(batch, dict):
                    cells, batch = select_identified_rows(batch, {"id": table.headings["id"]}, file)
                    if len(cells["id"]):
                        may_be_empty = True
                        yield cells
                if isinstance(batch, Rejected) and batch.rows:
                    reason = reason or batch.reason
        if not may_be_empty:
            raise InputError(reason or f"{self.settings.path} has a header but no rows. Export it again.")


def reject_shared_ids(records: pa.Table) -> None:
    """Raise InputError if two files give one `id` to titles that share less than half of their words."""
    records = records.drop_null()
    keys = normalize_ids(records["id"].combine_chunks())
    first = records.take(pc.index_in(keys, keys))
    differs = pc.and_(pc.not_equal(records["file"], first["file"]), pc.not_equal(records["title"], first["title"]))
    for pair in zip(first.filter(differs).to_pylist(), records.filter(differs).to_pylist(), strict=True):
        words = [set(re.findall(r"\w+", record["title"].casefold())) for record in pair]
        if 2 * len(words[0] & words[1]) < min(map(len, words)):
            uses = " and ".join(f"{record['title'][:60]!r} in {record['file']}" for record in pair)
            raise InputError(
                f"The id {pair[0]['id']!r} names two different papers: {uses}. Make the ids unique across the files, "
                "or map a column such as the DOI to id under [source.columns]."
            )


def _detect_file_type(file: InputFile) -> type[TableFile]:
    with file.open() as stream:
        magic = stream.read(4)
    if magic == b"PAR1":
        return ParquetFile
    if magic in WORKBOOK_SIGNATURES:
        return WorkbookFile
    head = file.read_head(4096)[:4096].decode(errors="ignore").replace("\r", "\n").lstrip("\ufeff")
    for pattern, description in _UNSUPPORTED.items():
        if re.match(rf"(?:\s*(?:%|Scopus\b|EXPORT DATE).*)*\s*{pattern}", head):
            raise InputError(
                f"{file} is {description}. citescope does not read this format. Export CSV from Scopus, Dimensions, "
                'Lens or PubMed, or "Plain text file" from Web of Science.'
            )
    if tagged.SIGNATURE.search(head):
        return tagged.TaggedFile
    start = head.lstrip("[ \t\n")
    is_json = start.startswith("{") or get_data_suffix(str(file)) in (".json", ".jsonl", ".ndjson")
    return JsonFile if is_json and start else DelimitedFile
