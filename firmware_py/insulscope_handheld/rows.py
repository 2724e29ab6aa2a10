"""A screen is a list of rows, which the display draws in pixels and the console in text."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    # The kind, two texts, and numbers from 0 to 100; each kind uses what it needs.
    Row = tuple[str, str, str, tuple[int, ...]]

# A name, and a note at its right.
TITLE = "title"
LINE = "line"
ALERT = "alert"
ITEM = "item"
CHOSEN = "chosen"
KEYS = "keys"
# The level and its held peak.
METER = "meter"
# How far the double check, or a timed measurement, has got.
PROGRESS = "progress"
CHART = "chart"
SPACE = "space"

# Any other kind is a banner, with a title and a detail: one of headlines.KINDS, or of these.
WAITING = "waiting"
LINK_LOST = "link lost"
PROBLEM = "problem"
DONE = "done"


def row(kind: str, text: str = "", note: str = "", numbers: tuple[int, ...] = ()) -> "Row":
    """Return a row."""
    return (kind, text, note, numbers)
