"""Parses a text file's rows of samples. A row that it cannot explain is an error."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any, TextIO

import numpy as np
import pandas as pd

from insulscope._util.arrays import Doubles, Flags
from insulscope.errors import UserError
from insulscope.recordings.cells import Clock, misread, numbers, times_of_day_s, words_in
from insulscope.recordings.layout import MAX_LINE_CHARACTERS, Kind, TextLayout, too_long
from insulscope.tables.numbers import to_number

_CHUNK_CHARACTERS = 1 << 21
# Naming these to pandas keeps a column that has them on its fast path.
_COMMON_MARKS = ("nan", "NaN", "NAN", "NA", "N/A", "#N/A")
# Instruments write 9.9e37 for a sample that they could not take.
_OVER_RANGE = 9e37


class RowParser:
    """Reads from the first sample on, a chunk of whole lines at a time."""

    def __init__(self, layout: TextLayout) -> None:
        # For a file with no time column: how many samples are missing before which rows.
        self.gaps: Counter[int] = Counter()
        self._layout = layout
        self._clocks = {at: Clock() for at, kind in layout.kinds.items() if kind is Kind.CLOCK}
        self._footer: tuple[int, str] | None = None
        self._rows = 0
        self._labels = dict(layout.labels)
        self._segment = (0, *self._segment_start_s())

    def tables(self, file: TextIO) -> Iterator[Doubles]:
        """Yield (column, row) numbers."""
        line = self._layout.skipped_lines + 1
        while text := file.read(_CHUNK_CHARACTERS):
            # A power cut pads a file with zeros.
            text = (text + file.readline(MAX_LINE_CHARACTERS)).rstrip("\0\x1a")
            starts = range(0, len(text) - MAX_LINE_CHARACTERS + 1, MAX_LINE_CHARACTERS)
            if any(text.find("\n", at, at + MAX_LINE_CHARACTERS) < 0 for at in starts):
                raise too_long()
            if _ends_within_a_number(text):
                text = text[: text.rindex("\n") + 1]
            frame = self._frame(text, line)
            line += len(frame)
            yield self._samples(frame, text)

    def _frame(self, text: str, line: int) -> Any:
        """Return the cells, indexed by line number."""
        layout = self._layout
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
                na_values=["", *_COMMON_MARKS],
                skip_blank_lines=False,
                low_memory=False,
            ).iloc[1:]
        except pd.errors.ParserError as error:
            if ragged := re.search(r"in line (\d+), saw", str(error)):
                raise _ragged(line + int(ragged[1]) - 2) from error
            raise UserError(f"a quotation mark from line {line:,} on is never closed.") from error
        frame.index += line - 1
        return frame

    def _samples(self, frame: Any, text: str) -> Doubles:
        layout = self._layout
        values = {
            at: self._clocks[at].seconds(frame[at])
            if at in self._clocks
            else numbers(frame[at], layout.decimal_mark)
            for at in {layout.lead, *layout.kinds}
        }
        lead_words = words_in(frame[layout.lead], values[layout.lead])
        is_row = np.ones(len(frame), bool)
        is_row[frame.index.get_indexer(lead_words.index)] = False
        self._check_cells(frame, values, is_row)
        table = np.array([values[at] for at in layout.kinds])
        is_kept = is_row & ~np.isnan(table).all(axis=0)
        if not is_kept.all():
            # A row of marks such as NaN is a sample. Only one with nothing in it is not.
            is_kept |= is_row & frame[list(layout.kinds)].notna().any(axis=1).to_numpy()
            empty, lines = np.flatnonzero(is_row & ~is_kept), text.split("\n")
            is_kept[empty] = [any(mark in lines[at] for mark in _COMMON_MARKS) for at in empty]
            table, rows_before = table[:, is_kept], self._rows + np.cumsum(is_kept)
            if layout.is_single_spaced and layout.lead in layout.kinds:
                # A row of separators is empty cells, and so is a blank line in a lone column.
                self.gaps.update(
                    int(rows_before[at])
                    for at in empty[~is_kept[empty]]
                    if len(layout.kinds) == 1 or lines[at].strip(" ")
                )
            for line, word in lead_words[lead_words.isin(("Time", "X0"))].items():
                row = int(rows_before[line - frame.index[0]])
                self._note_segment(word, frame.at[line, min(layout.kinds)], row)
        self._check_footer(lead_words, frame.index, is_kept)
        self._rows += table.shape[1]
        table[np.abs(table) > _OVER_RANGE] = np.nan
        return table

    def _check_cells(self, frame: Any, values: dict[int, Doubles], is_row: Flags) -> None:
        for at, kind in self._layout.kinds.items():
            if kind is not Kind.EMPTY and at != self._layout.lead:
                # OVERLOAD is a missing sample, but 1.2.3 is a typing error.
                for line, cell in words_in(frame[at], values[at]).items():
                    if is_row[line - frame.index[0]] and re.search(r"\d", cell):
                        raise misread(line, cell)
        for at in self._layout.unused:
            if (is_stray := is_row & ~np.isnan(numbers(frame[at], ".,"))).any():
                raise _ragged(frame.index[is_stray][0])

    def _check_footer(self, lead_words: Any, lines: Any, is_kept: Flags) -> None:
        """Comments and repeated headers may stand anywhere, and other text after the samples."""
        for line, cell in lead_words.items():
            is_expected = cell in self._layout.labels or cell.startswith(("#", "%", "//"))
            if not self._footer and not is_expected:
                self._footer = line, cell
        if self._footer and (lines[is_kept] > self._footer[0]).any():
            raise misread(*self._footer)

    def _note_segment(self, label: str, cell: object, row: int) -> None:
        """LabVIEW repeats its header, where X0 or else Time says when the next samples began."""
        self._labels[label] = str(cell)
        rate_hz = self._layout.headings[min(self._layout.kinds)].rate_hz
        if label == "X0" and rate_hz:
            last_row, last_x0_s, last_clock_s = self._segment
            x0_s, clock_s = self._segment_start_s()
            elapsed_s = x0_s - last_x0_s or (clock_s - last_clock_s) % 86_400
            lost = elapsed_s * rate_hz - (row - last_row)
            # The stated interval has as few as three digits.
            if 0.5 + 0.005 * (row - last_row) < lost < np.inf:
                self.gaps[row] += round(lost)
            self._segment = row, x0_s, clock_s

    def _segment_start_s(self) -> tuple[float, float]:
        x0_s = to_number(self._labels.get("X0", ""), ".,") or 0
        return x0_s, float(times_of_day_s([self._labels.get("Time", "")])[0])


def _ends_within_a_number(text: str) -> bool:
    """Tell whether a last line lacks the exponent that others end in: 1.2e-03 was cut to 1.2."""
    *whole, last = text[-4000:].split("\n")[-20:]
    ending = re.compile(r"[eE][-+]\d\d\W*$")
    is_cut = bool(re.search(r"\d", last)) and not ending.search(last)
    return is_cut and len(whole) > 10 and all(map(ending.search, whole))


def _ragged(line: int) -> UserError:
    return UserError(f"line {line:,} has more cells than the others. Look for a stray separator.")
