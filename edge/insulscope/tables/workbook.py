"""Excel workbooks, as rows of text."""

import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from insulscope.errors import UserError

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
# A full sheet of a million rows and twenty columns unpacks to about 800 MB.
MAX_UNPACKED_BYTES = 1 << 30
_EXCEL_ROWS = 1 << 20


def sheets(path: Path, max_bytes: int) -> Iterator[tuple[str, Iterator[list[str]]]]:
    """Yield the title and rows of each visible sheet."""
    import openpyxl

    with path.open("rb") as file, warnings.catch_warnings():
        # openpyxl warns of every style and extension that it leaves out.
        warnings.simplefilter("ignore")
        try:
            unpacked_bytes = sum(part.file_size for part in zipfile.ZipFile(file).infolist())
            if unpacked_bytes > max_bytes:
                raise UserError(f"it unpacks to over {max_bytes >> 20} MB. Save it as CSV.")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
        except UserError:
            raise
        except Exception as error:
            raise _damaged() from error
        with closing(book):
            for sheet in book.worksheets:
                if sheet.sheet_state == "visible":
                    yield sheet.title, _rows(sheet)


def _rows(sheet: Any) -> Iterator[list[str]]:
    # Some programs state a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    try:
        for count, row in enumerate(sheet.iter_rows()):
            if count > _EXCEL_ROWS:
                raise ValueError("more rows than Excel has")
            cells = [_text(cell) for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            yield cells
    except Exception as error:
        raise _damaged() from error


def _text(cell: Any) -> str:
    # The format 000 shows asset 7 as 007.
    if type(cell.value) is int and not cell.number_format.strip("0"):
        return f"{cell.value:0{len(cell.number_format)}}"
    return "" if cell.value is None else str(cell.value).strip()


def _damaged() -> UserError:
    return UserError("this is no Excel workbook, or it is damaged or locked. Save it again.")
