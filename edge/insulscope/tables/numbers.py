"""Parses numbers typed with a decimal point or comma, and perhaps thousands separators."""

import math
import re
import unicodedata

from insulscope.errors import UserError

_LOOKALIKES = str.maketrans("\N{MINUS SIGN}\N{RIGHT SINGLE QUOTATION MARK}", "-'")
_PLAIN = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([ ',.])\d{3}(\1\d{3})*((?!\1)[.,]\d+)?")
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")


def to_number(text: str, decimal_mark: str = ".") -> float | None:
    """Return the number, or None if the text is not one or is ambiguous.

    1,234 or 1.234 counts only if its mark is in `decimal_mark`.
    """
    text = unicodedata.normalize("NFKC", text).translate(_LOOKALIKES).strip().removeprefix("'")
    if one_group := _ONE_GROUP.fullmatch(text):
        if one_group[1] not in decimal_mark:
            return None
    elif grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped[1], "")
    return float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else None


def why_no_number(text: str) -> str:
    """Say why `to_number` refused the text."""
    if to_number(text, ".,") is None:
        return f"{text[:40]!r} is not a number"
    whole, decimal = re.sub("[.,]", "", text), text.replace(",", ".")
    return f"{text!r} could be {whole} or {decimal}0; write one of those"


def parse_number(text: str, where: str, decimal_mark: str = ".") -> float:
    """Return a finite number typed with a decimal point or comma. `where` starts the error."""
    number = to_number(text, decimal_mark)
    if number is None:
        raise UserError(f"{where}: {why_no_number(text)}.")
    if not math.isfinite(number):
        raise UserError(f"{where}: {text[:40]!r} is too large a number.")
    return number


def decimal_mark_of(cells: list[str]) -> str:
    """Return the decimal mark that most of the cells' numbers use, or "" if none has one."""
    numbers = [cell for cell in cells if to_number(cell, ".,") is not None]
    certain = [cell for cell in numbers if to_number(cell, "") is not None]
    for evidence in (certain, numbers):
        points = sum(cell.rfind(".") > cell.rfind(",") for cell in evidence)
        commas = sum(cell.rfind(",") > cell.rfind(".") for cell in evidence)
        if points or commas:
            return "," if commas > points else "."
    return ""
