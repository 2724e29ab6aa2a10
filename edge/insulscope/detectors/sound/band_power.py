"""The band power that the sound detectors judge: free of loud tones, and with no pulse missed."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.bands import BAND_WIDTH_HZ, STEP_RATE_HZ, FilterBank, band_centres_hz
from insulscope.dsp.envelopes import WIDE_BAND_EDGES_HZ
from insulscope.dsp.whitening import ORDER, may_hold_tone, whitened
from insulscope.sensors import Sensor, StreamFormat

# Above this, air leaves too little of a distant discharge to be worth a second set of frames.
_FAR_REACHING_HZ = 46_500
# A tone of this many times the rest of its band is taken out, and stands out.
_TONE_RATIO = 20.0


@dataclass(slots=True)
class Window:
    """One window, with any loud tones taken out."""

    samples: Floats
    # (judged band, step), on the scale of the sound as it was recorded.
    power: Floats
    # What taking the tones out did to each band's power, if any were.
    gains: Floats | None = None
    had_tone: bool = False
    is_clipped: bool = False


@cache
def judged_bands(sensor: Sensor, rate_hz: float) -> slice:
    """Return the filter bank's bands that lie in the sensor's range."""
    centres_hz = band_centres_hz(sensor, rate_hz)
    return slice(int(np.searchsorted(centres_hz, WIDE_BAND_EDGES_HZ[sensor][0])), None)


class BandPower:
    """Refines the filter bank's output for one stream."""

    def __init__(self, stream: StreamFormat) -> None:
        self.bank = FilterBank(stream.sensor, stream.rate_hz)
        self.judged = judged_bands(stream.sensor, stream.rate_hz)
        # Ultrasound frames do not overlap, so their taper loses a quarter of the sound, and can
        # lose every pulse of a train. A second set of frames lies half a step earlier.
        top = int(np.searchsorted(self.bank.centres_hz, _FAR_REACHING_HZ))
        self._second_bank = FilterBank(stream.sensor, stream.rate_hz, slice(self.judged.start, top))
        self.is_ultrasound = stream.sensor is Sensor.ULTRASOUND
        self._half_step = round(stream.rate_hz / STEP_RATE_HZ / 2) if self.is_ultrasound else 0
        self._start_steps = math.ceil(
            (ORDER + self.bank.frame_samples) * STEP_RATE_HZ / stream.rate_hz
        )
        self._band_share = 2 * BAND_WIDTH_HZ[stream.sensor] / stream.rate_hz

    def windows(self, samples: Floats, power: Floats, mean: Floats) -> list[Window]:
        """Take (window, sample) samples, with the filter bank's power and each band's mean."""
        windows = list(map(Window, samples, self._with_second_frames(samples, power)))
        for index in np.flatnonzero(may_hold_tone(power, mean, mean[:, self.judged].min(axis=1))):
            windows[index] = self._without_tones(samples[index], mean[index]) or windows[index]
        return windows

    def _without_tones(self, samples: Floats, mean: Floats) -> Window | None:
        """Return the window with its tones taken out, or None if it proves to have none."""
        loudest, level = int(mean.argmax()), mean
        # The tones' leakage overstates the noise at first, and would leave a part of them in.
        for _ in range(2):
            typical = np.sort(level[self.judged])[len(level[self.judged]) // 2]
            rest, taps = whitened(samples, float(typical) / self._band_share)
            gains = self.bank.noise_gains(taps)
            power = self.bank.power(rest[None], continues=False)
            level = power[0, :, self._start_steps :].mean(axis=1) / gains
            if mean[loudest] < _TONE_RATIO * level[loudest]:
                return None
        power = self._with_second_frames(rest[None], power)[0] / gains[self.judged, None]
        # The window's start is made up, and would otherwise repeat twenty times a second.
        power[:, : self._start_steps] = power[:, self._start_steps :].mean(axis=1, keepdims=True)
        return Window(rest, power, gains, loudest >= self.judged.start)

    def _with_second_frames(self, samples: Floats, power: Floats) -> Floats:
        power = power[:, self.judged]
        if not self._half_step:
            return power
        second = self._second_bank.power_between(samples, self._half_step)
        power = power.copy()
        overlapped = power[:, : second.shape[1], 1:]
        overlapped += second
        overlapped *= 0.5
        return power
