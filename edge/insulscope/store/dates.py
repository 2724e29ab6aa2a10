"""Parses dates that people type, and those that recorders put in file names."""

import re
from datetime import datetime, timedelta

from dateutil import parser

from insulscope.errors import UserError

_IN_NAME = re.compile(
    r"(?<!\d)((?:199|20\d)\d)([-_.]?)(\d\d)\2(\d\d)(?:[-_ T]?(\d\d)([-_.:]?)(\d\d)\6(\d\d))?(?!\d)"
)
_EARLIEST_YEAR = 1980


def parse_date(text: str, where: str) -> datetime:
    """Return the time, local unless it says otherwise. Refuse one that could be two."""
    # With the year first the month follows, and with dots the day comes first.
    day_first = [False, True]
    if re.match(r"\d{4}", text):
        day_first = [False]
    elif re.match(r"\d+\.\s?\d+\.", text):
        day_first = [True]
    try:
        # A part that the text lacks comes out differently from the two defaults.
        found = {
            parser.parse(text, default=default, dayfirst=order).astimezone()
            for order in day_first
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError, OSError):
        found = set()
    if len(found) != 1 or not re.search(r"\d{4}", text):
        cause = "could be more than one date" if found else "is not a date"
        raise UserError(f"{where}: {text[:40]!r} {cause}. Write it as YYYY-MM-DD.")
    if not _is_past(time := found.pop()):
        raise UserError(f"{where}: {text[:40]!r} is not between {_EARLIEST_YEAR} and today.")
    return time


def date_in_name(stem: str) -> tuple[datetime | None, str]:
    """Return the year-first date in a file's name, if there is one, and the name without it."""
    for found in _IN_NAME.finditer(stem):
        year, month, day, *clock = (int(part or 0) for part in found.group(1, 3, 4, 5, 7, 8))
        try:
            time = datetime(year, month, day, clock[0], clock[1], clock[2]).astimezone()
        except ValueError:
            continue
        if _is_past(time):
            before, after = (part.strip("-_. ") for part in stem.split(found[0], 1))
            # Bare digits after a time are its fraction of a second, or a counter.
            if after.isdigit() and found[5]:
                after = ""
            return time, "_".join(filter(None, (before, after))) or stem
    return None, stem


def _is_past(time: datetime) -> bool:
    return time.year >= _EARLIEST_YEAR and time < datetime.now().astimezone() + timedelta(days=1)
