"""A whole measurement's discharge level, or its floor, from what each window knew."""

import math
from collections.abc import Iterable

from insulscope.detectors.sound.discharge import SearchState
from insulscope.voting import Finding


class DischargeLevels:
    """The mean power of a discharge while it was heard, and the floor at its end."""

    def __init__(self) -> None:
        self._power_sum, self._windows = 0.0, 0
        self._floor_dbfs: float | None = None

    def add(self, evidence: Iterable[SearchState]) -> None:
        """Count some windows."""
        for each in evidence:
            if each.discharge_dbfs is not None:
                self._power_sum += 10 ** (each.discharge_dbfs / 10)
                self._windows += 1
            self._floor_dbfs = each.worst_floor_dbfs

    def totals(self, discharge: Finding) -> dict[str, float | None]:
        """Return both. Only a verdict of absent has a floor."""
        level_dbfs = 10 * math.log10(self._power_sum / self._windows) if self._windows else None
        floor_dbfs = self._floor_dbfs if discharge["verdict"] == discharge["normal"] else None
        return {
            "discharge_dbfs": level_dbfs and round(level_dbfs, 1),
            "floor_dbfs": floor_dbfs and round(floor_dbfs, 1),
        }
