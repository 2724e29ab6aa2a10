"""Holds a current that passed the site's limit, with its signal, until it is saved or dismissed."""

import logging

from insulscope._util.arrays import Floats
from insulscope.detectors.current import Excess
from insulscope.sensors import StreamFormat
from insulscope_handheld import protocol

log = logging.getLogger(__name__)


class HeldAlarm:
    """The worst excess of one sensor at the current asset. It outlasts a measurement's number."""

    def __init__(self) -> None:
        self.excess: Excess | None = None
        # The window that held it, its format, and the measurement in which it came.
        self.samples: Floats | None = None
        self.stream: StreamFormat | None = None
        self.measurement = 0
        # The highest peak that the crew dismissed at this asset.
        self.dismissed_ma: float | None = None
        # The last result that was stored, under its measurement's number.
        self._saved: dict[int, protocol.Result] = {}

    def hold(self, excess: Excess, samples: Floats, stream: StreamFormat, measurement: int) -> None:
        """Add a window's excess, unless the measurement was saved with one like it."""
        saved = self._saved.get(measurement)
        if saved and saved.covers(excess.peak_ma, excess.at_least):
            return
        held = self.excess
        if not held:
            log.info("%s: over the limit, with a peak of %.4g mA", stream.sensor, excess.peak_ma)
        if not held or excess.peak_ma > held.peak_ma:
            self.samples, self.stream, self.measurement = samples, stream, measurement
        if held:
            excess = Excess(
                tuple(sorted({*held.alarms, *excess.alarms})),
                max(held.peak_ma, excess.peak_ma),
                held.at_least or excess.at_least,
            )
        self.excess = excess

    def saved(self, measurement: int, result: protocol.Result) -> None:
        """Let go of what a stored result covers."""
        self._saved = {measurement: result}
        if self.excess and result.covers(self.excess.peak_ma, self.excess.at_least):
            self.excess = self.samples = None

    def dismiss(self) -> None:
        """Let go at the crew's word."""
        if self.excess:
            log.info("the alarm of %.4g mA was dismissed", self.excess.peak_ma)
            self.dismissed_ma = max(self.dismissed_ma or 0, self.excess.peak_ma)
        self.excess = self.samples = None
