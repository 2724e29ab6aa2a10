"""The band power that the sound detectors judge: free of loud tones, and with no pulse missed."""

import math
from dataclasses import dataclass
from functools import cache

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.dsp.bands import (
    BAND_WIDTH_HZ,
    STEP_RATE_HZ,
    STEPS_PER_WINDOW,
    FilterBank,
    band_centres_hz,
)
from insulscope.dsp.declipping import declipped, steps_on_rail
from insulscope.dsp.envelopes import WIDE_BAND_EDGES_HZ
from insulscope.dsp.whitening import ORDER, may_hold_tone, whitened
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows.measurements import level_weights

# Above this, air leaves too little of a distant discharge to be worth a second set of frames.
_FAR_REACHING_HZ = 46_500
# A tone of this many times the rest of its band is taken out, and stands out.
_TONE_RATIO = 20.0
# Arithmetic leaves this share of a tone in, and its rounding to 16 bits stays well under this
# variance. Both have patterns of their own, so they are drowned in a constant.
_TONE_RESIDUE = 1e-8
_ROUNDING_VARIANCE = 4 * 2.0**-30
# Sound with this share of its power in the sensor's range is itself what clips.
_OWN_OVERLOAD_SHARE = 0.1
_LEAST_CLEAN_SHARE = 0.3


@dataclass(slots=True)
class BandWindow:
    """One window, with any loud tones taken out."""

    samples: Floats
    # (judged band, step), on the scale of the sound as it was recorded.
    power: Floats
    # What taking the tones out did to each band's power, if any were.
    gains: Floats | None = None
    # (step,): the power of the band that held the loudest tone, if that is a judged one.
    tone_power: Floats | None = None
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
        self._rate_hz, self._level_weights = stream.rate_hz, level_weights(stream)
        self._band_share = 2 * BAND_WIDTH_HZ[stream.sensor] / stream.rate_hz

    def windows(self, samples: Floats, power: Floats, mean: Floats) -> list[BandWindow]:
        """Take (window, sample) samples, with the filter bank's power and each band's mean."""
        windows = list(map(BandWindow, samples, self._with_second_frames(samples, power)))
        for index in np.flatnonzero(may_hold_tone(power, mean, mean[:, self.judged].min(axis=1))):
            windows[index] = self._without_tones(samples[index], power[index]) or windows[index]
        return windows

    def clipped(self, samples: Floats) -> BandWindow | None:
        """Return what can be judged of a clipped window, if anything."""
        power = self.bank.power(samples[None], continues=False)
        in_range = power[0].mean(axis=1) @ self._level_weights
        is_own_overload = in_range > _OWN_OVERLOAD_SHARE * np.var(samples) > 0
        if is_own_overload:
            samples = declipped(samples, self._rate_hz)
            power = self.bank.power(samples[None], continues=False)
        [window] = self.windows(samples[None], power, power.mean(axis=2))
        window.is_clipped = True
        if is_own_overload:
            return window
        # Low sound that clips chops all the rest, and hum does so at the mains' rate. So steps
        # near the rail give way to copies of clean ones.
        is_clean = ~steps_on_rail(samples, STEPS_PER_WINDOW, self.bank.frame_samples)
        if is_clean.mean() < _LEAST_CLEAN_SHARE:
            return None
        clean = np.flatnonzero(is_clean)
        chosen = np.random.default_rng(int(clean.sum())).permutation(
            np.resize(clean, STEPS_PER_WINDOW)
        )[len(clean) :]
        window.power = window.power.copy()
        window.power[:, ~is_clean] = window.power[:, chosen]
        return window

    def _without_tones(self, samples: Floats, with_tones: Floats) -> BandWindow | None:
        """Return the window with its tones taken out, or None if it proves to have none."""
        mean = with_tones.mean(axis=1)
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
        power += _TONE_RESIDUE * mean[loudest] + _ROUNDING_VARIANCE * self._band_share
        return BandWindow(
            rest, power, gains, with_tones[loudest].copy() if loudest >= self.judged.start else None
        )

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
