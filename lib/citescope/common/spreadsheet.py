"""Reads the cells of an Excel workbook (.xlsx or .xls) as text."""

import datetime
import io
import re
import zipfile
import zlib
from collections.abc import Iterator

from citescope.common.errors import InputError

# A sheet is read whole, with its empty cells.
MAX_UNPACKED_BYTES = 1_000_000_000
MAX_CELLS = 50_000_000
_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
WORKBOOK_SIGNATURES = (b"PK\x03\x04", _XLS_SIGNATURE)


def read_sheets(data: bytes, name: str) -> Iterator[list[list[str]]]:
    """Yield the rows of each visible sheet."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        if not data.startswith(_XLS_SIGNATURE):  # An .xls sheet has at most 17 million cells.
            _check_size(zipfile.ZipFile(io.BytesIO(data)), name)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in workbook.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible and sheet.typ == SheetTypeEnum.WorkSheet:
                rows = workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
                yield [[_format_cell(cell) for cell in row] for row in rows]
    except (zipfile.BadZipFile, zlib.error, RuntimeError, CalamineError) as error:
        raise InputError(
            f"{name} is not a readable Excel workbook ({error}). Save it again without a password, "
            f"or as CSV. If it is a zip archive, end its name with .zip."
        ) from None


def _check_size(archive: zipfile.ZipFile, name: str) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to over {MAX_UNPACKED_BYTES // 10**9} GB, the limit. Save it as CSV.")
    for part in archive.namelist():
        with archive.open(part) as stream:
            last_cell = re.search(rb'<dimension ref="\w+:([A-Z]{1,3})(\d{1,7})"', stream.read(4096))
        columns = (
            sum((letter - 64) * 26**exponent for exponent, letter in enumerate(last_cell[1][::-1])) if last_cell else 0
        )
        if last_cell and columns * int(last_cell[2]) > MAX_CELLS:
            raise InputError(
                f"{name} has a sheet that reaches to cell {last_cell[1].decode()}{last_cell[2].decode()}, past "
                f"the limit of {MAX_CELLS:,} cells. Delete the unused rows and columns, or save it as CSV."
            )


def _format_cell(cell: object) -> str:
    if isinstance(cell, float) and cell.is_integer():
        # A spreadsheet keeps 15 digits, so a longer number is formatted as an approximation.
        return str(int(cell)) if abs(cell) < 1e15 else f"{cell:.14E}"
    return cell.date().isoformat() if isinstance(cell, datetime.datetime) else str(cell)
