"""What a stream of samples is, from a file, a device or the simulator, and when it is valid."""

import math
from dataclasses import dataclass
from enum import StrEnum

from insulscope.errors import UserError
from insulscope_handheld import vocabulary

# The ultrasound bands start at 20 kHz, so a 48 kHz sound card cannot hold enough of them.
LOWEST_ULTRASOUND_RATE_HZ = 64_000
SOUND_WINDOW_S = 0.05
LEAKAGE_WINDOW_S = 2.0
NOMINAL_MAINS_HZ = (50, 60)
RAILWAY_HZ = (16.7, 25.0)
# No standard gives a limit. The icing paper's melting ice peaks near 18.5 mA.
DEFAULT_LIMIT_MA = 10.0

# A sample at this share of full scale is on the rail.
RAIL_SHARE = 0.999
# A window with more than this share of its samples on the rail is clipped.
CLIPPED_SHARE = 0.01
# Just under one count of a 16-bit input, which a muted one may dither by.
SILENT_RMS = 2.8e-5
# Oscilloscopes write 9.9e37 for a sample that they could not take.
LARGEST_SAMPLE = 1e12


class Sensor(StrEnum):
    """Sound is in fractions of full scale, and leakage in milliamperes."""

    ULTRASOUND = vocabulary.ULTRASOUND
    HETERODYNE = vocabulary.HETERODYNE
    LEAKAGE = vocabulary.LEAKAGE

    @property
    def window_s(self) -> float:
        """The length of signal that gets one vote."""
        return LEAKAGE_WINDOW_S if self is Sensor.LEAKAGE else SOUND_WINDOW_S


class Status(StrEnum):
    """The state of a window or of a whole recording."""

    OK = vocabulary.OK
    SILENT = vocabulary.SILENT
    CLIPPED = vocabulary.CLIPPED
    MISSING_SAMPLES = vocabulary.MISSING_SAMPLES
    NO_CURRENT = vocabulary.NO_CURRENT
    NO_ULTRASOUND = vocabulary.NO_ULTRASOUND
    CUT_OFF = vocabulary.CUT_OFF
    UNDECLARED_DC = vocabulary.UNDECLARED_DC
    TOO_SHORT = vocabulary.TOO_SHORT


RATE_RANGE_HZ = {
    Sensor.ULTRASOUND: (LOWEST_ULTRASOUND_RATE_HZ, 5_000_000),
    Sensor.HETERODYNE: (8_000, 384_000),
    Sensor.LEAKAGE: (400, 5_000_000),
}


@dataclass(frozen=True)
class StreamFormat:
    """All that the pipeline needs to know about a stream of float32 samples."""

    sensor: Sensor
    rate_hz: float
    # The magnitude at which the input clips, in the samples' unit, where that is known.
    full_scale: float | None = None
    simulated: bool = False
    # The RMS current that a leakage input shows with nothing attached, where that is known.
    noise_floor_ma: float | None = None
    # Whether the user declared a DC line. An input's own bias looks like one.
    dc: bool = False

    @property
    def window_samples(self) -> int:
        """The samples in one window."""
        if self.sensor is Sensor.LEAKAGE:
            # Whole samples a second, so that 666.7 Hz gives the icing paper's 1,332.
            return round(LEAKAGE_WINDOW_S * math.floor(self.rate_hz + 0.1))
        return round(SOUND_WINDOW_S * self.rate_hz)

    def require_usable_rate(self) -> None:
        """Raise UserError unless the sensor's signal can be judged at this rate."""
        lowest_hz, highest_hz = RATE_RANGE_HZ[self.sensor]
        if not 0.999 * lowest_hz <= self.rate_hz <= 1.001 * highest_hz:
            raise UserError(
                f"A rate of {self.rate_hz:,.10g} Hz is too "
                f"{'low' if self.rate_hz < lowest_hz else 'high'} for {self.sensor}, which needs "
                f"{lowest_hz:,} to {highest_hz:,} Hz. Check --sensor, or give the true --rate."
            )


@dataclass(frozen=True)
class CurrentLimits:
    """The site's limits for leakage current."""

    peak_ma: float = DEFAULT_LIMIT_MA
    rms_ma: float | None = None


def same_rate(first_hz: float, second_hz: float) -> bool:
    """Tell whether two sample rates are within 0.1%, which counts as equal."""
    return math.isclose(first_hz, second_hz, rel_tol=1e-3)
