"""Samples saved as text, or in a workbook. The text is parsed once, into a temporary file."""

import csv
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from insulscope._util.arrays import Doubles
from insulscope.errors import UserError
from insulscope.recordings.axes import channels_among
from insulscope.recordings.layout import (
    Kind,
    encoding_of_file,
    find_layout,
    head_of,
)
from insulscope.recordings.names import is_current
from insulscope.recordings.rows import RowParser
from insulscope.recordings.traces import Trace
from insulscope.tables.workbook import MAX_UNPACKED_BYTES, sheets

_IN_MEMORY_BYTES = 8 << 20


def read_text(path: Path, separator: str | None = None) -> list[Trace]:
    """Return the channels of a CSV, TSV, LabVIEW or other text file."""
    encoding = encoding_of_file(path)
    layout = find_layout(head_of(path, encoding), separator)
    if layout is None:
        return []
    spool, parser = _Spool(), RowParser(layout)
    has_values = np.zeros(len(layout.kinds), bool)
    with path.open(encoding=encoding, errors="replace") as file:
        for _ in range(layout.skipped_lines):
            file.readline()
        for table in parser.tables(file):
            has_values |= ~np.isnan(table).all(axis=1)
            spool.append(table)
    gaps = sorted(gap for gap in parser.gaps.items() if 0 < gap[0] < spool.rows)
    columns = []
    for index, (position, kind) in enumerate(layout.kinds.items()):
        heading = layout.headings[position]
        # An empty column is mostly one for remarks, but an empty current must be reported.
        if has_values[index] or is_current(heading.name):
            columns.append(
                Trace(
                    partial(spool.chunks, index),
                    spool.rows,
                    heading.name,
                    "s" if kind is Kind.CLOCK else heading.unit,
                    heading.rate_hz,
                    gaps=gaps,
                    stated_factor=heading.factor,
                    simulated=(heading.name or "").lower().startswith("simulated"),
                )
            )
    return channels_among(columns)


def read_workbook(path: Path) -> list[Trace]:
    """Return the channels of every sheet that has some."""
    found = {}
    with tempfile.TemporaryDirectory() as folder:
        text = Path(folder, "sheet.tsv")
        for title, rows in sheets(path, MAX_UNPACKED_BYTES):
            with text.open("w", encoding="utf-8-sig", newline="") as file:
                lines = ([" ".join(cell.split()) for cell in row] for row in rows)
                csv.writer(file, delimiter="\t").writerows(lines)
            if traces := read_text(text, "\t"):
                found[title] = traces
    return [
        replace(trace, group=title if len(found) > 1 else None)
        for title, traces in found.items()
        for trace in traces
    ]


class _Spool:
    """Columns of float64, in memory while they are short and in a temporary file after that."""

    def __init__(self) -> None:
        self.rows = 0
        self._tables: list[tuple[int, int]] = []
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)

    def append(self, table: Doubles) -> None:
        """Add (column, row) numbers."""
        if rows := table.shape[1]:
            self._tables.append((self._file.tell(), rows))
            self.rows += rows
            try:
                self._file.write(np.ascontiguousarray(table).data)
            except OSError as error:
                raise UserError(
                    f"reading it needs more room in {tempfile.gettempdir()}. "
                    "Free some, or set TMPDIR to another folder."
                ) from error

    def chunks(self, column: int) -> Iterator[Doubles]:
        """Yield one column."""
        for offset, rows in self._tables:
            self._file.seek(offset + 8 * rows * column)
            yield np.frombuffer(self._file.read(8 * rows))
