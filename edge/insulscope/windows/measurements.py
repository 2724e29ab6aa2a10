"""Plain measurements, which need no model: for each window, and for a whole recording."""

import math

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import BAND_WIDTH_HZ, band_centres_hz
from insulscope.dsp.envelopes import WIDE_BAND_EDGES_HZ
from insulscope.dsp.mains import HIGHEST_HARMONIC, harmonic_power
from insulscope.sensors import Status, StreamFormat
from insulscope.windows import SoundWindows
from insulscope.windows.leakage import Current
from insulscope.windows.windowing import Run

ODD_HARMONICS = (3, 5, 7, 9, 11)


def level_weights(stream: StreamFormat) -> Floats:
    """Return the weights that sum the bands' powers to the mean square in the sensor's range."""
    centres_hz = band_centres_hz(stream.sensor, stream.rate_hz)
    # Each of the sparse top bands stands for the whole stretch round it.
    weights = np.gradient(centres_hz) / BAND_WIDTH_HZ[stream.sensor]
    return np.asarray(weights * (centres_hz > WIDE_BAND_EDGES_HZ[stream.sensor][0]), np.float32)


class SoundMeter:
    """The mean square within the sensor's range, in dB under a full-scale square wave."""

    def __init__(self, stream: StreamFormat) -> None:
        self._weights = level_weights(stream)
        self._power_sum, self._windows = 0.0, 0

    def per_window(self, run: Run) -> dict[str, list[float]]:
        """Return `level_dbfs` for each window of a valid run."""
        return {"level_dbfs": [_decibels(power) for power in self._power(run)]}

    def add(self, run: Run) -> None:
        """Count a run towards the totals."""
        power = self._power(run)
        self._power_sum += sum(power)
        self._windows += len(power)

    def totals(self) -> dict[str, float | None]:
        """Return the level over all valid windows."""
        if not self._windows:
            return {"level_dbfs": None}
        return {"level_dbfs": round(_decibels(self._power_sum / self._windows), 2)}

    def _power(self, run: Run) -> list[float]:
        if not isinstance(run.windows, SoundWindows):
            return []
        power: list[float] = run.windows.band_mean.dot(self._weights).tolist()
        return power


class LeakageMeter:
    """Peak, RMS and harmonics of the raw samples, since any smoothing would lower them."""

    def __init__(self, stream: StreamFormat) -> None:
        self._rate_hz = stream.rate_hz
        self._peak_ma, self._square_sum, self._samples = 0.0, 0.0, 0
        self._harmonic_sum: Doubles = np.zeros(HIGHEST_HARMONIC)
        self._harmonic_samples = 0
        self._is_railed = False
        # In samples from the start: the next window, a dead stretch that runs into it, and the
        # first dead stretch that cost a window.
        self._position = 0
        self._dead_since: int | None = None
        self._first_dead: int | None = None

    def per_window(self, run: Run) -> dict[str, list[float]]:
        """Return `peak_ma` and `rms_ma` for each window of a run."""
        return {
            "peak_ma": [each.peak_ma for each in run.currents],
            "rms_ma": [math.sqrt(each.square_sum / max(each.count, 1)) for each in run.currents],
        }

    def add(self, run: Run) -> None:
        """Count a run towards the totals. Peak and RMS take every sample that there is."""
        for window, current in zip(run.samples, run.currents, strict=True):
            self._peak_ma = max(self._peak_ma, current.peak_ma)
            self._square_sum += current.square_sum
            self._samples += current.count
            self._is_railed |= current.rail_ma is not None
            self._note_dead(current)
            if run.windows and current.mains:
                power = harmonic_power(window, self._rate_hz, current.mains.hz)
                self._harmonic_sum += len(window) * power
                self._harmonic_samples += len(window)

    def totals(self) -> dict[str, float | None]:
        """Return every measurement, with None for what the signal or its rate cannot give."""
        power = self._harmonic_sum / (self._harmonic_samples or math.nan)
        percent = 100 * np.sqrt(power / power[0])
        values = {
            "peak_ma": self._peak_ma if self._samples else math.nan,
            "peak_at_least_ma": self._peak_ma if self._is_railed else math.nan,
            "rms_ma": math.sqrt(self._square_sum / (self._samples or math.nan)),
            "thd_percent": math.hypot(percent[1], *np.nan_to_num(percent[2:])),
            **{f"harmonic_{order}_percent": percent[order - 1] for order in ODD_HARMONICS},
            "no_current_at_s": math.nan
            if self._first_dead is None
            else round(self._first_dead / self._rate_hz, 2),
        }
        # Float32 samples hold about six digits.
        return {name: float(f"{x:.6g}") if math.isfinite(x) else None for name, x in values.items()}

    def _note_dead(self, current: Current) -> None:
        since, self._dead_since = self._dead_since, None
        for first, end in current.dead:
            start = since if first == 0 and since is not None else self._position + first
            # A lead that opens may float to a DC level.
            has_floated = current.status is Status.UNDECLARED_DC and start > 0
            if self._first_dead is None and (current.status is Status.NO_CURRENT or has_floated):
                self._first_dead = start
            if end == len(current.samples):
                self._dead_since = start
        self._position += len(current.samples)


def _decibels(power: float) -> float:
    return 10 * math.log10(max(power, 1e-20))
