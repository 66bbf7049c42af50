"""Reads a keyword list: one keyword a line, one line of keywords, or a column of a spreadsheet."""

import re
import unicodedata
from typing import NamedTuple

from citescope.common.decoding import decode_text
from citescope.common.errors import InputError

_HEADING = re.compile(r"(key ?words?|(search[ _])?terms?):?", re.IGNORECASE)
_COLUMN_HEADING = re.compile(rf"{_HEADING.pattern}|key ?phrases?", re.IGNORECASE)
_MAX_HEADING_ROW = 4
_OPERATOR = re.compile(
    r"""(^|[\s)"])(AND|OR|NOT|NEAR|SAME|(NEAR|W|PRE)/\d+)([\s("]|$)|["”)] (?i:and|or|not) ["“(]|&&"""
    r"|^\([^)]*$|^[A-Z]{2,3} ?= ?[(\"]|^TITLE[A-Z-]* ?\("
)
_LABEL = re.compile(r"^key ?words?\s*:\s*", re.IGNORECASE)
_BULLET = re.compile(r"^(?:[-*•–·]|\d{1,5}[.)])\s+")
_BOLD = re.compile(r"^\*\*(.+)\*\*$")  # Markdown's asterisks are not wildcards.
_COMMENT = re.compile(r"(?:^|\s)#+(?:\s.*)?$")
_QUOTED = r'"(?:[^"]|"")*+"|“[^“”]*+”|\'[^\']*+\'|‘[^‘’]*+’'
# A comma between digits belongs to a name such as 1,2-dichloroethane.
_SEPARATOR = r"(?<!&amp);|\t|(?<!\d),|,(?!\d)| OR "
_CELL = re.compile(rf" *+(?:(?P<quoted>{_QUOTED}) *?|(?P<bare>.*?))(?P<separator>{_SEPARATOR}|$)")
_BROKEN_CELL = re.compile(r'(?<![^\r\n,;\t])"[^"\r\n]++\r?\n[^"\r\n]++"(?![^\r\n,;\t])')
MAX_LINE_CHARACTERS = 1_000_000


class _Cell(NamedTuple):
    text: str
    is_quoted: bool = False


class _Row(NamedTuple):
    number: int  # the line number
    cells: list[_Cell]

    @property
    def filled(self) -> list[_Cell]:
        return [cell for cell in self.cells if cell.text]


def read_keywords(data: bytes, name: str, encoding: str) -> list[str]:
    """Return the keywords of a file in order, without blank lines, comments, bullets, quotes and the heading."""
    is_workbook = name.lower().endswith(".xlsx")
    rows = _read_sheet_rows(data, name) if is_workbook else _parse_rows(decode_text(data, name, encoding), name)
    rows = _select_keyword_cells([row for row in rows if row.filled], name)
    for row in rows:
        for text, is_quoted in row.cells:
            if _OPERATOR.search(text) and (not is_quoted or re.search('["(]', text)):
                raise InputError(
                    f"{name}, line {row.number}: {text[:60]!r} is part of a Boolean query, not a keyword. Write the "
                    "query as `query = '…'` in the study file, or in lower case if it is one keyword."
                )
    for row in rows if len(rows) > 1 else ():
        if len(cells := row.filled) > 1:
            raise InputError(
                f"{name}, line {row.number}: are {cells[0].text[:60]!r} and {cells[1].text[:60]!r} one keyword or two? "
                'Write one keyword a line, in double quotes if it holds a comma, or head their column "keyword".'
            )
    keywords = [unicodedata.normalize("NFC", " ".join(cell.text.split())) for row in rows for cell in row.filled]
    if not keywords:
        raise InputError(f"{name} holds no keywords. Write one a line.")
    return keywords


def _read_sheet_rows(data: bytes, name: str) -> list[_Row]:
    from citescope.common.spreadsheet import read_sheets

    rows = enumerate(next(read_sheets(data, name), []), 1)
    return [_Row(number, [_parse_sheet_cell(text.strip()) for text in row]) for number, row in rows]


def _parse_sheet_cell(text: str) -> _Cell:
    return _Cell(text[1:-1], True) if re.fullmatch('"[^"]*"', text) else _Cell(text)


def _parse_rows(text: str, name: str) -> list[_Row]:
    rows = []
    # A spreadsheet quotes a cell that holds a line break.
    text = _BROKEN_CELL.sub(lambda cell: " ".join(cell[0].split()), text)
    for number, raw_line in enumerate(text.splitlines(), 1):
        if len(raw_line) > MAX_LINE_CHARACTERS:
            raise InputError(f"{name}, line {number}, is over {MAX_LINE_CHARACTERS:,} characters. Check the path.")
        line = _COMMENT.sub("", raw_line).replace("\xa0", " ").strip(" ")
        if line.startswith("#"):
            raise InputError(
                f"{name}, line {number}: is {line[:60]!r} a comment or a keyword? "
                "Put a space after the # for a comment, or the line in double quotes for a keyword."
            )
        if not re.fullmatch(r"sep=.|[-=_*]{3,}|```\w*", line):
            rows.append(_Row(number, _split_cells(_LABEL.sub("", _BULLET.sub("", line)) or line)))
    return rows


def _split_cells(line: str) -> list[_Cell]:
    cells = []
    for match in _CELL.finditer(line):
        text = match["quoted"][1:-1].replace('""', '"') if match["quoted"] else _BOLD.sub(r"\1", match["bare"])
        cells.append(_Cell(" ".join(text.split()), bool(match["quoted"])))
        if not match["separator"]:
            break
    return cells


def _select_keyword_cells(rows: list[_Row], name: str) -> list[_Row]:
    """Remove the heading, and the other columns. Only a header of several columns can have a title above it."""
    if len(rows) < 2:
        return rows
    for index, row in enumerate(rows[:_MAX_HEADING_ROW]):
        is_table = len(row.filled) > 1
        pattern = _COLUMN_HEADING if is_table else _HEADING
        column = next((column for column, cell in enumerate(row.cells) if pattern.fullmatch(cell.text)), None)
        below = rows[index + 1 :]
        if column is None or not below:
            continue
        if is_table or index == 0:
            if any(cell.text for _, cells in below for cell in cells[len(row.cells) :]):
                return below  # The rows are wider than the heading, so they are lists rather than columns.
            return [_Row(number, cells[column : column + 1]) for number, cells in below]
        is_below_title = row.number > rows[index - 1].number + 1 and below[0].number == row.number + 1
        if (is_below_title or row.cells[column].text.endswith(":")) and not row.cells[column].is_quoted:
            raise InputError(
                f"{name}, line {row.number}: is {row.cells[column].text!r} a heading or a keyword? Start each line "
                "above a heading with `# `, or put a keyword in double quotes."
            )
    # A first line that ends with a colon introduces the list.
    return rows[1:] if [cell.text[-1] for cell in rows[0].filled] == [":"] else rows
