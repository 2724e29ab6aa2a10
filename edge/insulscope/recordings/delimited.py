"""Samples saved as text, or in a workbook. The text is parsed once, into a temporary file."""

import csv
import io
import re
import tempfile
import weakref
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd

from insulscope.arrays import Doubles, Flags
from insulscope.errors import UserError
from insulscope.recordings.axes import channels_among
from insulscope.recordings.cells import Clock, misread, numbers, words_in
from insulscope.recordings.layout import (
    MAX_LINE_CHARACTERS,
    Kind,
    Layout,
    encoding_of_file,
    find_layout,
    head_of,
    too_long,
)
from insulscope.recordings.traces import Trace
from insulscope.tables.workbook import MAX_UNPACKED_BYTES, sheets

_CHUNK_CHARACTERS = 1 << 21
_IN_MEMORY_BYTES = 8 << 20


def read_text(path: Path, separator: str | None = None) -> list[Trace]:
    """Return the channels of a CSV, TSV, LabVIEW or other text file."""
    encoding = encoding_of_file(path)
    layout = find_layout(head_of(path, encoding), separator)
    if layout is None:
        return []
    spool, parser = _Spool(), _Parser(layout)
    has_values = np.zeros(len(layout.kinds), bool)
    with path.open(encoding=encoding, errors="replace") as file:
        for _ in range(layout.skipped_lines):
            file.readline()
        for frame in _frames(file, layout):
            table = parser.samples(frame)
            has_values |= ~np.isnan(table).all(axis=1)
            spool.append(table)
    columns = []
    for index, (position, kind) in enumerate(layout.kinds.items()):
        heading = layout.headings[position]
        if has_values[index]:
            columns.append(
                Trace(
                    partial(spool.chunks, index),
                    spool.rows,
                    heading.name,
                    "s" if kind is Kind.CLOCK else heading.unit,
                    heading.rate_hz,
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


def _frames(file: TextIO, layout: Layout) -> Iterator[Any]:
    """Yield tables of whole lines, indexed by line number."""
    line = layout.skipped_lines + 1
    while text := file.read(_CHUNK_CHARACTERS):
        text += file.readline(MAX_LINE_CHARACTERS)
        starts = range(0, len(text) - MAX_LINE_CHARACTERS + 1, MAX_LINE_CHARACTERS)
        is_cut = len(text) == _CHUNK_CHARACTERS + MAX_LINE_CHARACTERS
        if is_cut or any(text.find("\n", at, at + MAX_LINE_CHARACTERS) < 0 for at in starts):
            raise too_long()
        # With a row of full width on top, pandas neither drops cells nor takes them for an index.
        filler = layout.separator.join(["0"] * layout.width)
        try:
            frame = pd.read_csv(
                io.BytesIO(f"{filler}\n{text}".encode()),
                sep=r"\s+" if layout.separator == " " else layout.separator,
                decimal=layout.decimal_mark if layout.separator != "," else ".",
                header=None,
                skipinitialspace=True,
                keep_default_na=False,
                na_values=[""],
                skip_blank_lines=False,
                low_memory=False,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            if ragged := re.search(r"in line (\d+), saw (\d+)", str(error)):
                raise _ragged(line + int(ragged[1]) - 2) from error
            raise UserError(f"a quotation mark after line {line:,} is never closed.") from error
        frame.index += line - 1
        line += len(frame)
        yield frame


def _ragged(line: int) -> UserError:
    return UserError(f"line {line:,} has more cells than the others. Look for a stray separator.")


class _Parser:
    """Keeps the rows that are samples. Anything that it cannot account for is an error."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._clocks = {at: Clock() for at, kind in layout.kinds.items() if kind is Kind.CLOCK}
        self._footer: tuple[int, str] | None = None
        self._blank_rows = 0

    def samples(self, frame: Any) -> Doubles:
        """Return (column, row) numbers."""
        layout = self._layout
        values = {
            at: self._clocks[at].seconds(frame[at])
            if at in self._clocks
            else numbers(frame[at], layout.decimal_mark)
            for at in {layout.lead, *layout.kinds}
        }
        lead_words = words_in(frame[layout.lead], values[layout.lead])
        is_row = ~frame.index.isin(lead_words.index)
        for at, kind in layout.kinds.items():
            if kind is not Kind.EMPTY and at != layout.lead:
                # OVERLOAD is a missing sample, but 1.2.3 is a slip.
                for line, cell in words_in(frame[at][is_row], values[at][is_row]).items():
                    if re.search(r"\d", cell):
                        raise misread(line, cell)
        for at in layout.unused:
            if (is_stray := is_row & ~np.isnan(numbers(frame[at], ".,"))).any():
                raise _ragged(frame.index[is_stray][0])
        table = np.array([values[at] for at in layout.kinds])
        is_filled = is_row & ~np.isnan(table).all(axis=0)
        self._check_footer(lead_words, frame.index[is_filled])
        if layout.blank_is_missing:
            return self._without_trailing_blanks(table[:, is_row], is_filled[is_row])
        if not is_filled.all():
            # A row of NaN marks is missing samples. Only one with nothing in it is no row.
            is_marked = frame[list(layout.kinds)].notna().any(axis=1).to_numpy()
            table = table[:, is_filled | (is_row & is_marked)]
        return table

    def _check_footer(self, lead_words: Any, sample_lines: Any) -> None:
        """Comments and repeated headers may stand anywhere, and other text after the samples."""
        for line, cell in lead_words.items():
            is_expected = cell in self._layout.labels or cell.startswith(("#", "%", "//"))
            if not self._footer and not is_expected:
                self._footer = line, cell
        if self._footer and len(sample_lines) and sample_lines[-1] > self._footer[0]:
            raise misread(*self._footer)

    def _without_trailing_blanks(self, table: Doubles, is_filled: Flags) -> Doubles:
        if not is_filled.any():
            self._blank_rows += len(is_filled)
            return table[:, :0]
        end = np.flatnonzero(is_filled)[-1] + 1
        blanks = np.full((len(table), self._blank_rows), np.nan)
        self._blank_rows = len(is_filled) - int(end)
        return np.hstack([blanks, table[:, :end]])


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
