"""Web of Science tagged text: a two-letter tag starts a field, indented lines continue it, and ER ends a record."""

import re
from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from citescope.common.errors import InputError
from citescope.sources.table.cells import Cells, make_lists, may_contain
from citescope.sources.table.columns import Layout
from citescope.sources.table.files import InputFile, Range, TableFile, check_record_size

SIGNATURE = re.compile(r"^\W?(PT[ \xa0]\w{1,2}|FN[ \xa0].*|VR[ \xa0]1\.0)\s*$", re.MULTILINE)
_LIST_TAGS = ("AU", "AF", "CR", "C1")  # one item a line
_RECORD_END = re.compile(rb"[\r\n]ER[ \t]*\r?\n")
_BYTE_ORDER_MARK = b"\xef\xbb\xbf"
_NEWLINE, _SPACE = b"\n "


class TaggedFile(TableFile):
    has_header = False

    def __init__(self, file: InputFile, layouts: Sequence[Layout]) -> None:
        super().__init__(file, [layout for layout in layouts if layout.name == "wos"] or layouts)
        self.set_header([headings[0] for headings in self.layouts[-1].headings.values()])

    def list_ranges(self) -> list[Range]:
        return self.split_text(0, lambda window: match.end() if (match := _RECORD_END.search(window)) else None)

    def read(self, start: int = 0, end: int | None = None) -> Iterator[Cells]:
        pending = b""
        for block in self.file.read_blocks(start, end):
            if b"\n" not in block:
                block = block.replace(b"\r", b"\n")
            cells, pending = self._parse(pending + block + (b"" if block.endswith(b"\n") else b"\n"))
            check_record_size(pending, self.file)
            if cells:
                yield cells
        if re.search(rb"(?m)^(?!FN|VR|EF)[A-Z][A-Z0-9] ", pending):
            raise self._make_truncation_error()

    def _parse(self, text: bytes) -> tuple[Cells, bytes]:
        """Return the complete records of `text`, and the text that follows them."""
        data, offsets = _find_lines(text := text.removeprefix(_BYTE_ORDER_MARK))
        # Concatenated exports repeat the byte-order mark, and text from a web page has no-break spaces.
        if (data[offsets[:-1, None] + [0, 2]] > 127).any():
            text = text.replace(_BYTE_ORDER_MARK, b"")
            text = re.sub(rb"(?m)^([A-Z][A-Z0-9])?(\xc2\xa0)+", lambda match: match[0].replace(b"\xc2\xa0", b" "), text)
            data, offsets = _find_lines(text)
        first, second, third = (data[offsets[:-1] + index] for index in range(3))
        # A line that starts with neither a tag nor a space was wrapped by an editor, and also continues its field.
        is_tag = (
            (first >= ord("A")) & (first <= ord("Z")) & (second > _SPACE) & (second <= ord("Z")) & (third <= _SPACE)
        )
        field_lines = np.flatnonzero(is_tag)
        tags = np.stack([first[field_lines], second[field_lines]], axis=1).view("S2").ravel()
        record_ends = np.flatnonzero(tags == b"ER")
        if not len(record_ends):
            return {}, text
        tags = tags[: record_ends[-1]]
        records = np.searchsorted(record_ends, np.arange(len(tags)))
        if any((np.diff(records[tags == tag]) == 0).any() for tag in (b"PT", b"UT")):
            raise self._make_truncation_error()
        # Even elements are a line's tag and odd elements its value, so no text is copied before `take`.
        value_starts = np.minimum(offsets[:-1] + 3 * is_tag, offsets[1:])
        lines = _view_strings(text, np.append(np.stack([offsets[:-1], value_starts], axis=1), offsets[-1]))
        fields = _view_strings(text, np.stack([offsets[field_lines], value_starts[field_lines]], axis=1).ravel())
        cells = {}
        for column, tag in self.headings.items():
            selected = np.flatnonzero(tags == tag.encode())
            if tag in _LIST_TAGS:
                is_selected = np.zeros(len(field_lines) + 1, bool)
                is_selected[selected + 1] = True
                line_fields = np.cumsum(is_tag)
                rows = np.flatnonzero(is_selected[line_fields])
                cells[column] = make_lists(records[line_fields[rows] - 1], lines.take(2 * rows + 1), len(record_ends))
            else:
                indices = np.full(len(record_ends), -1)
                indices[records[selected]] = 2 * selected + 1
                values = pc.ascii_rtrim_whitespace(fields.take(pa.array(indices, mask=indices < 0)))
                cells[column] = (
                    pc.replace_substring_regex(values, r"\s*\n\s*", " ") if may_contain(values, "\n") else values
                )
        return cells, text[offsets[field_lines[record_ends[-1]] + 1] :]

    def _make_truncation_error(self) -> InputError:
        return InputError(f"{self.file} has a record without its ER line, so it looks truncated. Export it again.")


def _find_lines(text: bytes) -> tuple[np.ndarray, np.ndarray]:
    """Return the bytes, padded so that a tag can be read at any line, and the offsets of the lines."""
    data = np.frombuffer(text + b"\0\0", np.uint8)
    return data, np.append(0, np.flatnonzero(data == _NEWLINE) + 1)


def _view_strings(text: bytes, offsets: np.ndarray) -> pa.Array:
    return pa.StringArray.from_buffers(len(offsets) - 1, pa.py_buffer(offsets.astype(np.int32)), pa.py_buffer(text))
