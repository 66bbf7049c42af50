"""Delimited text. The delimiter and the header are found in the first lines, and Arrow parses the rows."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.csv as pacsv

from citescope.common.errors import InputError
from citescope.sources.contract import MAX_RECORD_BYTES, Rejected
from citescope.sources.table import files
from citescope.sources.table.cells import Cells, make_cells
from citescope.sources.table.columns import Layout, find_header_row
from citescope.sources.table.files import InputFile, Range, TableFile

_LINE = re.compile(r"(?=.)[^\r\n]*+\r?\n?", re.DOTALL)
_QUOTED_CELL = rb'"(?:[^"]++|"")*+(?:"|\Z)'
_BACKSLASH_QUOTED_CELL = rb'"(?:[^"\\]++|\\(?s:.))*+(?:"|\Z)'
_RESAVED_HINT = "If a spreadsheet saved the file, export it again."
csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))


class DelimitedFile(TableFile):
    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        super().__init__(file, layouts)
        head = file.read_head(files.HEAD_BYTES).decode()
        if not head.strip("\ufeff \t\r\n"):
            raise InputError(f"{file} is empty. Export it again.")
        lines = [line[0] for line in itertools.islice(_LINE.finditer(head), files.MAX_HEADER_ROW)]
        is_edge_file = "citing" in layouts[-1].required
        self.delimiter, self.header, first, last = self._find_header(lines, ",\t;|" + " " * is_edge_file)
        if is_edge_file and not layouts[-1].overrides and _is_edge(self.header):
            self.header, last = ["citing", "cited"], first
        self.set_header(self.header)
        preamble = "".join(lines[:last])
        self.data_start = len(preamble.encode())
        self.uses_backslash = file.settings.quote_escape == "backslash"
        self.is_quoted = (
            self.delimiter != "\t" or self.uses_backslash or _has_quoted_cells(lines[first] + head[len(preamble) :])
        )
        # Arrow treats a quote after a space as text.
        self.has_padding = self.is_quoted and f"{self.delimiter} " in re.sub('"[^"]*"', "x", lines[first])
        self.named_width = max(index for index, heading in enumerate(self.header) if heading.strip()) + 1
        # Some programs end every row, or only the header, with extra delimiters.
        rows = [row for row in self._split_rows(lines[last:]) if len(row) >= self.named_width]
        rows = [row for row in rows if row[1:] != self.header[1:]]
        widths = Counter(len(row) for row in rows if not "".join(row[len(self.header) :]).strip())
        self.width = next((width for width, count in widths.items() if count > 0.9 * len(rows)), len(self.header))

    def _split_rows(self, lines: Iterable[str]) -> Iterator[list[str]]:
        quoting = csv.QUOTE_MINIMAL if self.is_quoted else csv.QUOTE_NONE
        return csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True, quoting=quoting)  # type: ignore[arg-type]

    def _find_header(self, lines: list[str], delimiters: str) -> tuple[str, list[str], int, int]:
        """Return the delimiter, the header's cells, and the range of the header's lines."""
        candidates = []
        for delimiter in delimiters:
            reader = csv.reader((line.lstrip("\ufeff") for line in lines), delimiter=delimiter, skipinitialspace=True)
            rows, row_ends, layout = [], [0], self.layouts[-1]
            for row in reader:
                is_comment = "".join(row).startswith(("#", "%")) and layout.list_missing(layout.find_columns(row))
                rows.append([] if is_comment else row)
                row_ends.append(reader.line_num)
            index, column_count = find_header_row(self.layouts, rows)
            rank = column_count, delimiter != " " and len(rows[index]) > 1, len(rows[index])
            candidates.append((rank, (delimiter, rows[index], row_ends[index], row_ends[index + 1])))
            if column_count > 2:
                break
        return max(candidates, key=lambda candidate: candidate[0])[1]

    def list_ranges(self) -> list[Range]:
        if self.has_padding or self.uses_backslash:
            return [(0, None)]
        return self.split_text(self.data_start, self._find_row_start)

    def _find_row_start(self, window: bytes) -> int | None:
        """Return the offset of a row start in bytes from the middle of the file, or None if none is certain."""
        if not self.is_quoted or b'"' not in window:
            return window.find(b"\n") + 1
        delimiter = re.escape(self.delimiter.encode())
        # An odd run of quotes after an ordinary character closes a cell or is text, so no cell is open after it.
        closing_quote = re.search(rb'[^"\r\n%s]"(?:"")*+(?=[^"])' % delimiter, window)
        row = re.compile(rb"(?:(?<=[\r%s])%s|[^\n])*+\n" % (delimiter, _QUOTED_CELL))
        row_end = closing_quote and row.match(window, closing_quote.end())
        return row_end.end() if row_end else None

    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells | Rejected]:
        skip, open_row = 0 if start else self.data_start, b""
        for block in self.file.read_blocks(start, end):
            text, skip = open_row + block[skip:], max(0, skip - len(block))
            if self.uses_backslash:
                text = (
                    open_row
                    + self._convert_backslashes(b'"' * bool(open_row) + text[len(open_row) :])[bool(open_row) :]
                )
            table, irregular, open_row = self._parse(text)
            files.check_record_size(open_row, self.file)
            for rows in table.to_batches():
                yield {column: rows[str(index)] for column, index in self.indices.items()}
            yield from self._align_or_reject(irregular, text)
        if open_row:
            raise InputError(
                f"{self.file} has a quote that is never closed, in the row that starts "
                f"{open_row[:60].decode(errors='ignore')!r}. Close it or, if the file is truncated, export it again."
            )

    def _convert_backslashes(self, text: bytes) -> bytes:
        """Rewrite backslash escapes as doubled quotes. A backslash outside a quoted cell is text."""
        cell = rb"(?<![^\r\n%s])%s" % (re.escape(self.delimiter.encode()), _BACKSLASH_QUOTED_CELL)
        return re.sub(cell, lambda match: re.sub(rb'\\(\\)|\\(")', rb"\1\2\2", match[0]), text)

    def _parse(self, text: bytes) -> tuple[pa.Table, list[pacsv.InvalidRow], bytes]:
        """Return the regular rows, the rows of another width, and the last row if its quoted cell is still open."""
        if self.has_padding:
            text = re.sub(rb"(?<![^\r\n%s]) *+(%s)" % (re.escape(self.delimiter.encode()), _QUOTED_CELL), rb"\1", text)
        # This line is too wide whether or not it closes an open cell, so Arrow reports it together with that row.
        sentinel = ("" if text.endswith((b"\n", b"\r")) else "\n") + '."' + self.delimiter * self.width
        irregular: list[pacsv.InvalidRow] = []

        def collect_row(row: pacsv.InvalidRow) -> str:
            irregular.append(row)
            return "skip"

        types = {str(index): pa.string() for index in self.indices.values()}
        data, names = text + sentinel.encode(), [str(index) for index in range(self.width)]
        table = pacsv.read_csv(
            pa.BufferReader(data),
            pacsv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pacsv.ParseOptions(
                delimiter=self.delimiter,
                quote_char=self.is_quoted and '"',
                newlines_in_values=True,
                invalid_row_handler=collect_row,
            ),
            pacsv.ConvertOptions(check_utf8=False, column_types=types, include_columns=list(types)),
        )
        line_count = np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n" if b"\n" in text else "\r"))
        may_have_escapes = b"\\" in text and re.search(rb'\\"[^"]', text)
        if self.is_quoted and (may_have_escapes or line_count >= len(table) + len(irregular)):
            self._check_quotes(text)
        return table, irregular, irregular.pop().text.removesuffix(sentinel.lstrip("\n")).encode()

    def _check_quotes(self, text: bytes) -> None:
        """Reject a stray opening quote, which would join all rows up to the next quote, and backslash escapes."""
        boundary = re.escape(self.delimiter.encode()) + rb"\r\n"
        unquoted, on_one_line = rb'[^"]++|(?<=[^%s])"' % boundary, rb'"(?:[^"\r\n]++|"")*+(?<!\\)"'
        valid = re.match(rb"(?:%s|%s *+(?![^%s])|%s)*+" % (unquoted, _QUOTED_CELL, boundary, on_one_line), text)
        if valid and (invalid := text[valid.end() :]):
            fix = f'Put the whole cell in quotes, and write each quote inside it as "". {_RESAVED_HINT}'
            if re.match(rb'"[^"]*\\"', invalid):
                fix = 'It escapes quotes with a backslash: set quote_escape = "backslash" under [source].'
            excerpt = invalid[:60].decode(errors="ignore")
            raise InputError(f"{self.file} has a quote that is not closed where its cell ends: {excerpt!r}. {fix}")

    def _align_or_reject(self, irregular: list[pacsv.InvalidRow], text: bytes) -> Iterator[Cells | Rejected]:
        """Reject rows of another width, since their cells may have shifted, unless the layout can align them."""
        aligned, rejected, align_row = [], [], self.layout.align_row
        for row in irregular:
            cells = next(self._split_rows(io.StringIO(row.text, newline="")), [])
            if self.named_width <= len(cells) < self.width:  # It lacks only unnamed cells.
                aligned.append(cells)
            elif align_row and (aligned_cells := align_row(self.header[: self.named_width], cells)):
                aligned.append(aligned_cells)
            elif "".join(cells).strip():
                rejected.append(row)
        if aligned:
            yield make_cells(aligned, self.indices)
        if not rejected:
            return
        first, last = rejected[0], rejected[-1]
        if 1 < last.actual_columns < self.named_width and text.endswith(last.text.encode()):
            raise InputError(
                f"{self.file} ends in the middle of the row that starts {last.text[:60]!r}, so it looks truncated. "
                "Copy or export it again."
            )
        yield Rejected(
            len(rejected),
            f"{self.file}: the row that starts {first.text[:60]!r} has {first.actual_columns} cells, but the header "
            f"has {self.named_width}. Give every row all its cells, with quotes around those that hold "
            f"{self.delimiter!r} or a line break. {_RESAVED_HINT}",
        )


def _is_edge(row: list[str]) -> bool:
    """Return whether the first row of an edge file is a pair of ids, rather than a header."""
    is_pair = len(row) >= 2 and all(re.search(r"\d", cell) for cell in row[:2]) and not "".join(row[2:]).strip()
    return is_pair and not re.fullmatch(r"(?i)((id|node|paper|col(umn)?|v)[ _]?[12] *){2}", "".join(row))


def _has_quoted_cells(head: str) -> bool:
    """Spreadsheets quote tab-separated cells; most other programs write a quote as text."""
    unquoted = re.sub(r'(?<![^\t\r\n\ufeff])"(?:[^"]++|"")*+"(?![^\t\r\n])', "", head) if '"' in head else head
    # The head of a long file may end inside a cell.
    return len(unquoted) < len(head) and '"' not in re.sub(r'(?<![^\t\r\n])"(?:[^"]++|"")*+\Z', "", unquoted)
