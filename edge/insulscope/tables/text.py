"""Decodes text and splits it into cells, for tables and for recordings saved as text."""

import csv
import locale
from collections.abc import Iterable, Iterator

from insulscope.errors import UserError

# A comma may be a decimal mark and a space part of a name, so those two come last.
SEPARATORS = ("\t", ";", "|", ",", " ")
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


def encoding_of(sample: bytes) -> str:
    """Return the encoding of some text."""
    import charset_normalizer

    # A table has too few accents to tell one code page from another, so the choice is kept small.
    candidates = [*_ENCODINGS, locale.getencoding()]
    matches = charset_normalizer.from_bytes(sample, cp_isolation=candidates, threshold=1)
    # They come best first, but accents are never valid UTF-8 by chance.
    match = max(matches, key=lambda m: m.encoding == "utf_8" and m.multi_byte_usage, default=None)
    if match is None:
        raise UserError("this is not text in a known encoding. Save it as CSV UTF-8.")
    return "utf_8_sig" if match.encoding in ("utf_8", "ascii") else match.encoding


def split(
    lines: Iterable[str], separator: str, *, strict: bool = False, first_line: int = 1
) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its stripped cells."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    line = first_line
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(f"line {line} has a stray quotation mark or is too long.") from error
