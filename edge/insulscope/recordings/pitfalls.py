"""Detects text layouts that would give wrong samples, or an unclear error."""

import re
from itertools import groupby, zip_longest

from insulscope.errors import UserError
from insulscope.recordings.headings import Rows
from insulscope.recordings.names import MILLIAMPERES, is_current, known_unit, name_and_unit

_WHOLE_NUMBERS = re.compile(r"[-+]?\d+(,[-+]?\d+([eE][-+]?\d+)?)*")
# No whole number is written as -0 or 076.
_DECIMAL = re.compile(r"-0,\d.*|[-+]?(0|[1-9]\d*),0\d.*")
_THOUSANDS = re.compile(r"[-+]?(0|[1-9]\d{0,2}([.,]\d{3})*)")
_LEAST_ROWS = 40
_MOST_INTERLEAVED = 16


def splits_decimals(above: Rows, samples: Rows, late: Rows) -> bool:
    """Tell whether commas are the decimal marks of one column, as its heading or digits show."""
    if not all(_WHOLE_NUMBERS.fullmatch(",".join(row)) for row in late):
        return False
    header = next((row for row in reversed(above) if any(row)), [])
    width = max(map(len, late))
    if len(header) >= width:
        return False
    is_header = any(is_current(cell) or name_and_unit(cell)[1] for cell in header)
    # A first column that never repeats numbers the rows, and the second may be padded with zeros.
    is_numbered = len({row[0] for row in samples if row}) == sum(map(bool, samples))
    has_decimals = not is_numbered and any(_DECIMAL.fullmatch(",".join(row)) for row in samples)
    if not is_header and not has_decimals:
        return False
    if width > 2:
        raise UserError(
            "commas seem to part both its columns and its decimals. Save it with semicolons."
        )
    return True


def refuse_units_in_cells(late: Rows) -> None:
    """Refuse a column of cells such as `4.6 mA`."""
    for cells in zip(*late, strict=False):
        quantities = [re.fullmatch(r"[-+]?\d[\d.,]*\s?(\D+)", cell) for cell in set(cells)]
        if len(quantities) > 2 and all(found and known_unit(found[1]) for found in quantities):
            raise UserError(f"cells such as {cells[0]!r} hold a unit. Move it to the heading.")


def refuse_rows_in_one_cell(late: Rows) -> None:
    """Refuse what Excel saves after it has opened a CSV of another locale."""
    if late and all(re.fullmatch(r"[-+\d.,eE]+[,;\t] ?[-+\d.,;eE]+", "".join(r)) for r in late):
        raise UserError("each row's numbers are in one cell. Split them, as by Text to Columns.")


def refuse_misleading_columns(samples: Rows, values: list[int]) -> None:
    """Refuse thousands that look like decimals, a changing unit, and interleaved channels."""
    if len(samples) < _LEAST_ROWS:
        return
    columns = list(zip_longest(*filter(any, samples), fillvalue=""))
    turns = _rows_per_stamp(columns[values[0]])
    for number, cells in enumerate(columns, 1):
        distinct = set(cells) - {""}
        if number - 1 in values and _has_thousands(distinct):
            raise UserError(
                f"column {number} seems to have thousands separators, which could be read as "
                "decimal marks. Save it without them."
            )
        if len(distinct) <= len(MILLIAMPERES):
            units = sorted({known_unit(cell) or "" for cell in distinct})
            if len(units) > 1 and all(unit in MILLIAMPERES for unit in units):
                raise UserError(f"its rows are in {' and '.join(units)}. Convert them to one unit.")
        is_label = len(distinct) == turns > 1 and not re.search("[.,]", "".join(distinct))
        if is_label and cells[turns:] == cells[:-turns]:
            raise UserError(
                f"its rows take turns among {turns} channels, which column {number} names. "
                "Save each channel as a column of its own."
            )


def _has_thousands(cells: set[str]) -> bool:
    """Tell 998, 1,002, 1,009 from decimals, which would have 998.000 or 1.01 among them."""
    return (
        all(map(_THOUSANDS.fullmatch, cells))
        and any(re.fullmatch(r"[-+]?\d{3}", cell) for cell in cells)
        and any(re.search("[.,]", cell) for cell in cells)
    )


def _rows_per_stamp(stamps: tuple[str, ...]) -> int:
    """Return how many rows share each stamp, if that is always the same few."""
    lengths = {len(list(run)) for _, run in groupby(stamps[:-_MOST_INTERLEAVED])}
    longest = max(lengths, default=1)
    return longest if longest <= _MOST_INTERLEAVED and len(lengths) <= 2 else 1
