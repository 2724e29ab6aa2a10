"""Adds a row to a manifest that someone else may have made, and changes nothing else in it."""

import codecs
import csv
import io
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from insulscope._util.files import commit, draft_in
from insulscope.errors import UserError
from insulscope.recordings.manifests import OWN_COLUMNS, Manifest, read_manifest
from insulscope.tables.text import SEPARATORS, encoding_of


def add_row(manifest: Path, row: dict[str, str], *, trial: bool = False) -> None:
    """Add the row and any columns that it needs, whole or not at all. A trial changes nothing."""
    old = read_manifest(manifest) if manifest.exists() else Manifest(manifest, [], [])
    columns, rows = old.columns, [dict(each.cells) for each in old.rows]
    added = [column for column in row if column not in columns]
    blank = dict.fromkeys(columns + added, "")
    with draft_in(manifest.resolve().parent) as draft:
        if columns:
            last_line = max((each.line for each in old.rows), default=0)
            draft.write_bytes(_extended(manifest, columns, added, last_line, blank | row))
        else:
            draft.write_bytes(f"{_line(added, ',')}\n{_line(row.values(), ',')}\n".encode())
        # Whatever its layout, it must read back as it was, with the one row more.
        expected = [blank | cells for cells in (*rows, row)]
        if [each.cells for each in read_manifest(draft).rows] != expected:
            raise _unwritable(manifest)
        if columns:
            shutil.copymode(manifest, draft)
            # Excel locks the file that it has open, and renaming would get round a read-only one.
            manifest.open("ab").close()
        if not trial:
            commit(draft, manifest.resolve())


def _extended(
    manifest: Path, columns: list[str], added: list[str], last_line: int, row: dict[str, str]
) -> bytes:
    data = manifest.read_bytes()
    encoding = encoding_of(data)
    if encoding == "utf_8_sig" and not data.startswith(codecs.BOM_UTF8):
        encoding = "utf_8"
    lines = io.StringIO(data.decode(encoding), newline="").readlines()
    start, separator, header = _find_header(manifest, lines, columns)
    ending = lines[start][len(lines[start].rstrip("\r\n")) :] or "\n"
    # A column with no name keeps its place.
    values = iter(row.values())
    cells = [next(values) if name.strip() else "" for name in header] + list(values)
    new_row, pieces = _line(cells, separator) + ending, lines[:start]
    for line, text, old in _records(lines, start, separator):
        is_last = line == max(last_line, start + 1)
        if added and any(old) and not text.startswith("# "):
            more = added if old == header else [""] * (len(header) + len(added) - len(old))
            text = text.rstrip("\r\n") + (_line(["", *more], separator) if more else "") + ending
        pieces.append(text.rstrip("\r\n") + ending + new_row if is_last else text)
    try:
        return "".join(pieces).encode(encoding)
    except UnicodeEncodeError:
        raise _unwritable(manifest) from None


def _find_header(
    manifest: Path, lines: list[str], columns: list[str]
) -> tuple[int, str, list[str]]:
    """Return the index, separator and cells of the line that the columns were read from."""
    # Our own columns may be spelt otherwise in the file.
    plain = {name for name in columns if name not in OWN_COLUMNS}
    for index, line in enumerate(lines):
        for separator in SEPARATORS:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            names = [" ".join(cell.split()).casefold() for cell in cells if cell.strip()]
            if len(names) == len(columns) and plain <= set(names):
                return index, separator if len(cells) > 1 else ",", cells
    raise _unwritable(manifest)


def _records(lines: list[str], start: int, separator: str) -> Iterator[tuple[int, str, list[str]]]:
    """Yield each row's line number, its text as it stands, and its cells."""
    reader, first = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True), start
    for cells in reader:
        end = start + reader.line_num
        yield first + 1, "".join(lines[first:end]), cells
        first = end


def _line(cells: Iterable[str], separator: str) -> str:
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="").writerow(cells)
    return text.getvalue()


def _unwritable(manifest: Path) -> UserError:
    return UserError(f"{manifest}: cannot add this row to it as it is. Save it as CSV UTF-8.")
