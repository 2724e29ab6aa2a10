"""How the names of columns and labels are compared, and what the well-known ones mean."""

import re
import unicodedata
from collections.abc import Iterable

from insulscope._util.spelling import did_you_mean

NORMAL_LABELS = ("none", "no", "good", "ice-free")
# Columns that list the labels' combinations, so that they coincide with the labels by design.
DESIGN_COLUMNS = ("case", "condition")
# The first words of columns that describe a recording's circumstances. None is a default target.
GROUPINGS = frozenset(
    {*DESIGN_COLUMNS, "configuration", "material", "units", "voltage", "kv", "distance", "mains"}
    | {"wet", "wetness", "humidity", "temperature", "weather", "noise", "background", "gain"}
    | {"day", "date", "time", "site", "asset", "run", "operator", "simulated", "seed"}
    | {"note", "notes", "comment", "comments", "remarks"}
)


def plain(text: str) -> str:
    """Return the spelling that is compared and shown: lower case, with single spaces."""
    spelling = " ".join(unicodedata.normalize("NFKC", text).lower().split())
    # A spreadsheet may write one whole number as 10 and the next as 10.0.
    return re.sub(r"^(-?\d+)[.,]0$", r"\1", spelling)


def without_punctuation(label: str) -> str:
    """Return a label without the punctuation that people type in several ways."""
    return re.sub(r"(?<=[^\W\d])[ _-]+(?=\w)|[.,;]+$", "", label)


def is_grouping(column: str) -> bool:
    """Tell whether a column such as `voltage (kv)` or `distance_m` is a known grouping."""
    return column.replace("_", " ").partition(" ")[0] in GROUPINGS


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return a sentence that offers the nearest choice, or lists them all."""
    names = list(map(str, choices))
    return did_you_mean(word, names, f"The choices are: {listing(names)}." if names else "")


def listing(names: Iterable[str], most: int = 8) -> str:
    """Join names with commas, cutting a long list short."""
    words = list(names)
    more = f" and {len(words) - most} more" if len(words) > most else ""
    return ", ".join(words[:most]) + more
