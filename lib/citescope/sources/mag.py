"""Finds and checks the files of a Microsoft Academic Graph release."""

import datetime
import itertools
import re
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from citescope.common.errors import InputError
from citescope.config.source import SourceSettings
from citescope.sources.contract import Batch, Content, IncompleteSource, Reader, Split
from citescope.sources.gaps import describe_gap
from citescope.sources.lines import make_truncation_error, read_first_lines, read_unterminated_tail, split_file
from citescope.storage.files import FileInfo, Location

TABLES = {
    Content.PAPERS: "Papers",
    Content.ABSTRACTS: "PaperAbstractsInvertedIndex",
    Content.REFERENCES: "PaperReferences",
    Content.AUTHORSHIPS: "PaperAuthorAffiliations",
    Content.AUTHOR_NAMES: "Authors",
}
# Each table of venues, and the column of Papers that refers to it.
VENUES = {"Journals": "JournalId", "ConferenceSeries": "ConferenceSeriesId"}

# MAG has no manifest, so its tables are checked against each other, on a sample of about this many bytes.
SAMPLED_BYTES = 64 << 20
# The share of citing papers that Papers may lack, and of papers with a ReferenceCount that PaperReferences may lack.
PAPERS_TOLERANCE, REFERENCES_TOLERANCE = 0.001, 0.01
# About half of all papers have no abstract, so a shorter run of ids may lack one by chance.
MIN_ABSTRACT_GAP_LENGTH = 100
# A source with no larger file is an extract, so its missing rows cause a warning instead of an error.
EXTRACT_BYTES = 200_000

_FILE_NAME = re.compile(r"(?P<table>[A-Za-z]+)\.txt(?:\.(?P<part>\d+))?(?:\.gz)?")
_HEADER = re.compile(rb"[A-Za-z]+Id\t")
_ALL_PAPER_COLUMNS = (
    "PaperId Rank Doi DocType Genre IsParatext PaperTitle OriginalTitle BookTitle Year Date OnlineDate Publisher "
    "JournalId ConferenceSeriesId ConferenceInstanceId Volume Issue FirstPage LastPage ReferenceCount CitationCount "
    "EstimatedCitation OriginalVenue FamilyId FamilyRank DocSubTypes OaStatus BestUrl BestFreeUrl BestFreeVersion "
    "DoiLower CreatedDate UpdatedDate"
)
# Columns were inserted in the middle over the years: the number of fields in the first layout that has each.
_FIRST_WIDTHS = {"FamilyId": 23, "OnlineDate": 24, "FamilyRank": 25, "DocSubTypes": 26} | dict.fromkeys(
    ("Genre", "IsParatext", "OaStatus", "BestUrl", "BestFreeUrl", "BestFreeVersion", "DoiLower", "UpdatedDate"), 34
)
_PAPER_LAYOUTS = {
    width: [name for name in _ALL_PAPER_COLUMNS.split() if _FIRST_WIDTHS.get(name, 0) <= width]
    for width in (22, 23, 24, 25, 26, 34)
}
_AUTHORSHIP_COLUMNS = ["PaperId", "AuthorId", "AffiliationId", "AuthorSequenceNumber"]
_NAME_COLUMNS = ["Id", "Rank", "NormalizedName", "DisplayName"]


class Layout(NamedTuple):
    width: int
    columns: list[str]  # The leading ones, as far as they are known.


class MagReader(Reader):
    id_prefix = ""

    def __init__(self, settings: SourceSettings) -> None:
        super().__init__(settings)
        root = Location(settings.path)
        self.tables = _find_tables(root)
        for table in (TABLES[Content.PAPERS], TABLES[Content.REFERENCES]):
            if table not in self.tables:
                raise _make_missing_table_error(root, table, has_other_tables=bool(self.tables))
        self.files = [file for files in self.tables.values() for file in files]
        self._check_parts(root)
        self.layouts = {table: _detect_layout(table, files[0].location) for table, files in self.tables.items()}
        for table, files in self.tables.items():
            for file in files:
                _check_end(file, table, self.layouts[table].width)
        self.release = _parse_release_date(root)
        scanned = (self.list_splits(content) for content in (Content.PAPERS, Content.ABSTRACTS, Content.REFERENCES))
        self.sampling_interval = 1 + max(sum(split.cost for split in splits) for splits in scanned) // SAMPLED_BYTES

    def list_splits(self, content: Content) -> list[Split]:
        if content is Content.AUTHORSHIPS and TABLES[content] not in self.tables:
            raise _make_missing_table_error(Location(self.settings.path), TABLES[content], has_other_tables=True)
        return [split for file in self.tables.get(TABLES[content], []) for split in split_file(content, file)]

    def cross_check(self, counts: Mapping[str, int], samples: Mapping[str, np.ndarray]) -> None:
        """Detect a file that was truncated between two rows, or a table that lacks its last part."""
        papers, with_reference_count, citing, abstracts = (
            samples.get(name, np.empty(0, np.int64))
            for name in ("papers", "with_reference_count", "citing", "abstracts")
        )
        unreadable = counts["records_rejected"] / counts["records_read"]
        # A sample may hold more than its share of the unreadable rows, which are reported anyway.
        if (missing_share := _compute_missing_share(citing, papers)) > PAPERS_TOLERANCE + 2 * unreadable:
            self._report_incomplete(
                Content.PAPERS, f"it lacks {missing_share:.1%} of the papers in PaperReferences.txt"
            )
        if (missing_share := _compute_missing_share(with_reference_count, citing)) > REFERENCES_TOLERANCE:
            self._report_incomplete(
                Content.REFERENCES, f"it lacks {missing_share:.1%} of the papers that have a ReferenceCount"
            )
        elif len(with_reference_count) and with_reference_count[-1] not in citing:  # The file is in order of id.
            self._report_incomplete(
                Content.REFERENCES, f"it ends before the references of paper {with_reference_count[-1]}"
            )
        if counts["abstracts_read"] and (ids := describe_gap(papers, abstracts, MIN_ABSTRACT_GAP_LENGTH)):
            self._report_incomplete(Content.ABSTRACTS, f"it lacks all papers with {ids}")

    def _report_incomplete(self, content: Content, reason: str) -> None:
        message = f"{TABLES[content]}.txt in {self.settings.path} is incomplete: {reason}."
        if max(file.size for file in self.files) > EXTRACT_BYTES:
            self.require_complete(f"{message} Copy all of it.")
        else:
            self.incompleteness_warnings.append(message)

    def _check_parts(self, root: Location) -> None:
        abstracts = self.tables.get(TABLES[Content.ABSTRACTS], [])
        # Some releases were published without abstracts, and the summary then says so. Those have no nlp directory.
        if not abstracts and (root / "nlp").is_directory():
            self.require_complete(f"{root} has no nlp/{TABLES[Content.ABSTRACTS]}.txt, so only titles could match.")
        for table, files in self.tables.items():
            parts = {int(part) for file in files if (part := _parse_file_name(file)[1])}
            missing_part = next(part for part in itertools.count(1) if part not in parts)
            # A release's table in numbered parts has two or more. An extract may keep the first one's name.
            if parts and (missing_part < max(parts) or (len(parts) == 1 and files[0].size > EXTRACT_BYTES)):
                self.require_complete(
                    f"{table}.txt.{missing_part} is missing from {root}. Copy every part of the release."
                )
        for file in self.files:
            if not read_first_lines(file.location):
                reason = f"{file.location} is empty. Wait until it has been copied, or copy it again."
                if file not in abstracts:
                    raise IncompleteSource(reason)
                self.require_complete(reason)

    def read(self, split: Split) -> Iterator[Batch]:
        from citescope.sources.mag_rows import read_split  # Only tasks load the compiled kernels.

        return read_split(self, split)


def is_header(line: bytes) -> bool:
    return _HEADER.match(line) is not None


def _compute_missing_share(expected: np.ndarray, actual: np.ndarray) -> float:
    return np.isin(expected, actual, invert=True).sum() / max(len(expected), 1)


def _find_tables(root: Location) -> dict[str, list[FileInfo]]:
    if not root.is_directory():
        raise InputError(
            f"{root} is not a directory. Set source.path to the directory of a MAG release, which holds mag/."
        )
    directories = [root / "mag", root / "nlp", root]
    if root.name == "mag":  # Pointing one level too deep must not lose the abstracts.
        directories.append(root.parent / "nlp")
    parts: dict[str, dict[int, FileInfo]] = {}
    for file in (
        file for directory in directories if directory.is_directory() for file in directory.list_files(recursive=False)
    ):
        table, part = _parse_file_name(file)
        if table in (*TABLES.values(), *VENUES):
            # If a file exists both plain and gzipped, only the first is read.
            parts.setdefault(table, {}).setdefault(int(part or -1), file)
    return {table: [files[part] for part in sorted(files)] for table, files in parts.items()}


def _parse_file_name(file: FileInfo) -> tuple[str, str]:
    name = _FILE_NAME.fullmatch(file.location.name)
    return (name["table"], name["part"] or "") if name else ("", "")


def _make_missing_table_error(root: Location, table: str, has_other_tables: bool) -> InputError:
    if has_other_tables:
        return IncompleteSource(f"{root} has no mag/{table}.txt. Copy the whole release.")
    return IncompleteSource(
        f"{root} has no mag/Papers.txt. Set source.path to the directory of one MAG release, or correct source.format. "
        "For a directory of dated releases, use citescope refresh."
    )


def _detect_layout(table: str, file: Location) -> Layout:
    if table in (TABLES[Content.ABSTRACTS], TABLES[Content.REFERENCES]):
        return Layout(2, ["PaperId", "Value"])
    widths = Counter(line.count(b"\t") + 1 for line in read_first_lines(file))
    # A damaged row has surplus fields more often than too few, so a tie goes to the narrower layout.
    width = min(widths, key=lambda candidate: (-widths[candidate], candidate))
    if table == TABLES[Content.PAPERS]:
        if width not in _PAPER_LAYOUTS:
            raise InputError(
                f"{file} has {width} tab-separated fields a line, but MAG's has 22 to 26, or 34. "
                'Use the file as it was published, or format = "table" for a table of your own.'
            )
        return Layout(width, _PAPER_LAYOUTS[width])
    if table == TABLES[Content.AUTHORSHIPS]:
        return Layout(max(width, 4), [*_AUTHORSHIP_COLUMNS, "OriginalAuthor"] if width > 5 else _AUTHORSHIP_COLUMNS)
    return Layout(max(width, 4), _NAME_COLUMNS)


def _check_end(file: FileInfo, table: str, width: int) -> None:
    """Published files end with a line break. A file without one is accepted only if its last row is complete."""
    if not (lines := read_unterminated_tail(file)):
        return
    *before, last = lines
    fields = last.split(b"\t")
    is_complete = len(fields) == width
    if table == TABLES[Content.PAPERS]:
        is_complete &= not 0 < len(fields[-1]) < len("yyyy-mm-dd")
    elif table == TABLES[Content.ABSTRACTS]:
        is_complete &= last.endswith(b"}}")
    elif table == TABLES[Content.REFERENCES]:
        is_complete &= len(fields[-1]) >= min((len(line.split(b"\t")[-1].strip()) for line in before), default=1)
    if not is_complete:
        raise make_truncation_error(file.location)


def _parse_release_date(root: Location) -> datetime.date | None:
    match = re.search(r"(\d{4}-\d\d-\d\d)(?:/mag)?/?$", root.uri)
    try:
        return datetime.date.fromisoformat(match[1]) if match else None
    except ValueError:
        return None
