"""Reads the user's thesaurus: a table that assigns names to authors, in VOSviewer's format."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from citescope.common.decoding import decode_text
from citescope.common.errors import InputError
from citescope.storage.files import Location

MAX_BYTES, MAX_HEADER_ROW = 50_000_000, 20
_LABEL, _REPLACEMENT, _PAPER_ID = "label", "replace by", "paper id"

Row = tuple[int, list[str]]  # A line number and its cells.


class ThesaurusEntry(NamedTuple):
    label: str  # A name or a source's author id.
    replacement: str  # "" removes the label.
    paper_id: str  # "" applies to all papers.


def normalize_label(label: str) -> str:
    """Return `label` without differences in case, Unicode composition, full stops and spacing."""
    return " ".join(unicodedata.normalize("NFKD", label).casefold().replace(".", " ").replace(",", " , ").split())


def read_thesaurus(path: str, encoding: str) -> list[ThesaurusEntry]:
    """Return the distinct entries of a delimited text file or an .xlsx workbook, sorted, with chains resolved."""
    file = Location(path)
    if not file.is_file():
        raise InputError(f"authors.thesaurus: {path} is not a file.")
    if (info := file.get_info()) and info.size > MAX_BYTES:
        raise InputError(f"authors.thesaurus: {path} is over the limit of {MAX_BYTES // 10**6} MB. Check the path.")
    for rows in _list_candidate_tables(file.read_bytes(), path, encoding):
        for _, (_, cells) in zip(range(MAX_HEADER_ROW), rows, strict=False):
            header = [re.sub(r"[\s_]+", " ", cell).lower() for cell in cells]
            if _LABEL in header and _REPLACEMENT in header:
                return _resolve_chains(_parse_entries(rows, header, path), path)
    raise InputError(
        f'{path} has no header row with the columns "{_LABEL}" and "{_REPLACEMENT}". Add one, and separate the '
        "columns with tabs, semicolons or commas."
    )


def _list_candidate_tables(data: bytes, path: str, encoding: str) -> Iterator[Iterator[Row]]:
    """Yield each sheet of a workbook, or the text split at each possible delimiter."""
    if path.lower().endswith(".xlsx"):
        from citescope.common.spreadsheet import read_sheets

        yield from (_clean_rows(enumerate(sheet, 1)) for sheet in read_sheets(data, path))
    else:
        text = decode_text(data, path, encoding)
        yield from (_clean_rows(_split_text(text, delimiter, path)) for delimiter in "\t;,|")


def _split_text(text: str, delimiter: str, path: str) -> Iterator[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    try:
        yield from ((reader.line_num, cells) for cells in reader)
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}. Check its double quotes.") from None


def _clean_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for line, cells in rows:
        cleaned = [unicodedata.normalize("NFC", " ".join(cell.split())) for cell in cells]
        if any(cleaned) and not cleaned[0].startswith(("# ", "```")):
            yield line, cleaned


def _parse_entries(rows: Iterable[Row], header: list[str], path: str) -> dict[tuple[str, str], ThesaurusEntry]:
    """Return the entries by normalized label and paper id."""
    entries: dict[tuple[str, str], ThesaurusEntry] = {}
    column_count = max(index for index, name in enumerate(header) if name) + 1
    for line, cells in rows:
        values = dict(zip(header, cells, strict=False))
        if any(cells[column_count:]):
            raise InputError(
                f"{path}, line {line}, has more cells than the header's {column_count}. Put a name that contains the "
                "delimiter in double quotes, or separate the columns with tabs."
            )
        if not values.get(_LABEL) or _REPLACEMENT not in values:
            raise InputError(
                f'{path}, line {line}, needs a "{_LABEL}" cell and a "{_REPLACEMENT}" cell, separated as in the '
                f'header. To remove a name, keep the delimiter and leave "{_REPLACEMENT}" empty.'
            )
        if values[_LABEL].lower() == _LABEL:  # A repeated header, from concatenated files.
            continue
        entry = ThesaurusEntry(values[_LABEL], values[_REPLACEMENT], values.get(_PAPER_ID, ""))
        earlier = entries.setdefault((normalize_label(entry.label), entry.paper_id), entry)
        if normalize_label(earlier.replacement) != normalize_label(entry.replacement):
            raise InputError(
                f"{path}, line {line}, replaces {entry.label!r} by {entry.replacement!r}, but an earlier line replaces "
                f'it by {earlier.replacement!r}. Remove one, or assign single papers in a column "paper_id".'
            )
    return entries


def _resolve_chains(entries: dict[tuple[str, str], ThesaurusEntry], path: str) -> list[ThesaurusEntry]:
    """Replace A by C where A is replaced by B and B by C."""
    resolved = []
    for entry in entries.values():
        replacement, visited = entry.replacement, set()
        while (following := entries.get((normalize_label(replacement), ""))) and following.replacement != replacement:
            if replacement in visited:
                raise InputError(f"{path}: the replacements of {entry.label!r} form a cycle. Remove one of them.")
            visited.add(replacement)
            replacement = following.replacement
        resolved.append(entry._replace(replacement=replacement))
    return sorted(resolved)
