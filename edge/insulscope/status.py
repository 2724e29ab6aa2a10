"""Whether there is a valid measurement, and if not, why."""

from enum import StrEnum


class Status(StrEnum):
    """The state of a window or of a whole recording."""

    OK = "ok"
    SILENT = "silent"
    CLIPPED = "clipped"
    MISSING_SAMPLES = "missing samples"
    NO_CURRENT = "no current: lead open or line dead"
    TOO_SHORT = "too short"
