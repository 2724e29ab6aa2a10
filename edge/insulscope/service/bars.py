"""The phase pattern and the spectrum, scaled to the handheld's bars."""

import numpy as np

from insulscope._util.arrays import Doubles
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows import Windows
from insulscope.windows.patterns import phase_pattern, spectrum_db
from insulscope_handheld import protocol

SPECTRUM_SPAN_DB = 50
# A shallow ripple in sound is not stretched to look like discharge.
LEAST_PHASE_SPAN_DB = 6


def pattern_of(
    windows: Windows, stream: StreamFormat, mains_hz: float | None, measurement: int
) -> protocol.Pattern:
    """Return the pattern that ends on these windows."""
    phase: list[int] = []
    if mains_hz:
        activity = phase_pattern(windows, stream.rate_hz, mains_hz)
        least = 1e-9 if stream.sensor is Sensor.LEAKAGE else LEAST_PHASE_SPAN_DB
        phase = _bars(activity / max(activity.max(), least))
    frequency_hz, level_db = spectrum_db(windows, stream.rate_hz)
    # The handheld's axis is even, and the top bands of ultrasound are not.
    even_hz = np.linspace(frequency_hz[0], frequency_hz[-1], len(frequency_hz))
    level_db = np.interp(even_hz, frequency_hz, level_db)
    spectrum = _bars(1 + (level_db - level_db.max()) / SPECTRUM_SPAN_DB)
    low_hz, high_hz = round(even_hz[0]), round(even_hz[-1])
    return protocol.Pattern(stream.sensor, measurement, phase, spectrum, low_hz, high_hz)


def _bars(shares: Doubles) -> list[int]:
    bars: list[int] = np.rint(100 * shares.clip(0, 1)).astype(int).tolist()
    return bars
