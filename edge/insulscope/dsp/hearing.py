"""Tells whether a microphone or gun was hearing in its band, window by window.

Levels are in counts of a 16-bit input, whatever the file's format. A band's level is given as the
RMS of the white hiss that would put as much into it, so one limit serves every rate.
"""

import math
from functools import lru_cache

import numpy as np

from insulscope._util.arrays import Floats, Spectra
from insulscope.dsp.resampled import ROUNDING_STEPS2, has_images
from insulscope.sensors import Sensor, Status, StreamFormat

NO_ULTRASOUND_ADVICE = (
    "It holds only hum, or audio that was resampled. Check the probe, its cable, its gain and "
    "--channel. For the audible output of an ultrasound gun, give --sensor heterodyne."
)
NO_LIVE_ULTRASOUND_ADVICE = (
    "It gives only hum, or audio that was resampled. Check its cable and gain, and use its own hw: "
    "name, not default, plug, pulse or pipewire. For an ultrasound gun, give --sensor heterodyne."
)

_COUNT = 2.0**-15
_COARSEST_STEP = 2.0**-7
# Above all that 48 kHz audio can hold; and for a gun, above the strong harmonics of hum.
_LOWEST_HZ = {Sensor.ULTRASOUND: 25_000, Sensor.HETERODYNE: 1000}
_AUDIBLE_HZ = (1000, 16_000)
# Where discharge is loudest.
_MAIN_BAND_TOP_HZ = {Sensor.ULTRASOUND: 45_000, Sensor.HETERODYNE: 4000}
# A converter with nothing attached has a count or two of noise. A working microphone has eight.
_CONVERTER_COUNTS = 2.4
_QUIET_VARIANCE = (2 * _CONVERTER_COUNTS * _COUNT) ** 2
# Up to this much is the recorder's own hiss, if the sound below the band is far louder.
_RECORDER_COUNTS = {Sensor.ULTRASOUND: 5.0, Sensor.HETERODYNE: 6.0}
_FAR_LOUDER = 7.0
# A loud band may still be a resampler's images, which only a spectrum shows.
_WINDOWS_A_SPECTRUM = 100
_WINDOWS_A_PRECHECK = 4
_PRECHECK_TAPS, _PRECHECK_SAMPLES, _PRECHECK_MARGIN = 63, 192, 1.3
_PULSE_S = 0.001


class HearingTest:
    """The one test for "no ultrasound": files, the service, `record` and `doctor` all use it."""

    def __init__(self, stream: StreamFormat) -> None:
        self._sensor, length = stream.sensor, stream.window_samples
        self._bin_hz = stream.rate_hz / length
        self._lowest = round(_LOWEST_HZ[self._sensor] / self._bin_hz)
        self._main_top = round(_MAIN_BAND_TOP_HZ[self._sensor] / self._bin_hz)
        self._high_pass = _high_pass(_LOWEST_HZ[self._sensor] / stream.rate_hz)
        self._taper = _taper(length)
        self._heard_windows = 0

    def gap(self) -> None:
        """Start afresh."""
        self._heard_windows = 0

    def status(self, window: Floats, variance: float) -> Status:
        """Return OK, SILENT or NO_ULTRASOUND for the next window that is otherwise valid.

        While all is well, only some windows are tested. After a failure, each one is.
        """
        heard, self._heard_windows = self._heard_windows, self._heard_windows + 1
        if heard % _WINDOWS_A_PRECHECK and variance > _QUIET_VARIANCE:
            return Status.OK
        if heard % _WINDOWS_A_SPECTRUM and self._is_plainly_loud(window, variance):
            return Status.OK
        return self._spectrum_status(window, variance)

    def _is_plainly_loud(self, window: Floats, variance: float) -> bool:
        """Judge by a few samples, which spares ordinary sound the cost of a spectrum."""
        band = np.correlate(window[:_PRECHECK_SAMPLES], self._high_pass)
        least = _PRECHECK_MARGIN * self._least_level(variance)
        return bool(band.dot(band) > len(band) * least**2)

    def _least_level(self, variance: float) -> float:
        under_louder_sound = min(
            math.sqrt(variance) / _FAR_LOUDER, _RECORDER_COUNTS[self._sensor] * _COUNT
        )
        return max(_CONVERTER_COUNTS * _COUNT, under_louder_sound)

    def _spectrum_status(self, window: Floats, variance: float) -> Status:
        # With its default scaling, numpy works in float64 and takes far longer.
        spectrum = np.asarray(np.fft.rfft(window * self._taper, norm="forward"), np.complex64)
        spectrum *= len(window)
        pulses_from = self._lowest
        if self._sensor is Sensor.ULTRASOUND:
            hum_end, audio_end = (round(hz / self._bin_hz) for hz in _AUDIBLE_HZ)
            sizes = np.abs(spectrum[hum_end : 2 * audio_end - hum_end]).reshape(2, -1)
            # Discharge is loudest above the audible range. Images are fainter than their audio.
            if sizes[1].sum() > sizes[0].sum():
                pulses_from = audio_end
                if 2 * sizes[1].dot(sizes[1]) / len(window) > max(variance / 2, _QUIET_VARIANCE):
                    return Status.OK
            elif has_images(spectrum[: 2 * self._lowest], self._bin_hz, _LOWEST_HZ[self._sensor]):
                self._heard_windows = 0
                return Status.NO_ULTRASOUND
        power = np.abs(spectrum[self._lowest :]) ** 2
        level = math.sqrt(power.mean())
        gaps = np.diff(np.unique(window[:1024]))
        step = max(float(gaps.min(initial=_COARSEST_STEP)), _COUNT)
        # A few tones or narrow images over bare rounding are no sign of a microphone.
        floor = np.median(power[: self._main_top - self._lowest]) / math.log(2)
        is_empty = floor < ROUNDING_STEPS2 * step**2 and variance > (_FAR_LOUDER * level) ** 2
        if level > self._least_level(variance) and not is_empty:
            return Status.OK
        # What passes only by its pulses says nothing of the next window.
        self._heard_windows = 0
        band = spectrum[pulses_from : self._main_top]
        may_be_discharge = not is_empty or pulses_from < self._lowest
        if may_be_discharge and self._has_pulses(band, len(window), step):
            return Status.OK
        return Status.SILENT if variance < _QUIET_VARIANCE else Status.NO_ULTRASOUND

    def _has_pulses(self, band: Spectra, length: int, step: float) -> bool:
        """Tell whether the band pulses as noise and rounding cannot, as faint discharge does."""
        # The middle of the window holds more than a mains cycle, and there the taper can be undone.
        middle = slice(len(band) // 5, -len(band) // 5)
        taper = np.hanning(len(band))[middle] * self._taper.max()
        power = 2 * np.abs(np.fft.ifft(band)[middle] * len(band) / length / taper) ** 2
        width = round(_PULSE_S * self._bin_hz * len(band))
        pulses = power[: len(power) // width * width].reshape(-1, width).mean(axis=1)
        # Noise passes this in about one window of a thousand.
        by_chance = np.median(pulses) * (1 + 5 / math.sqrt(width) + 7 / width)
        return bool(pulses.max() > max(by_chance, 2 * ROUNDING_STEPS2 * step**2))


@lru_cache(maxsize=8)
def _taper(length: int) -> Floats:
    """Return a Hann taper, which leaks under a count of full-scale hum into the band."""
    taper = np.hanning(length)
    return np.asarray(taper / np.linalg.norm(taper), np.float32)


@lru_cache(maxsize=8)
def _high_pass(stop_cycles: float) -> Floats:
    """Return a filter that stops all under `stop_cycles` a sample, and keeps white noise's RMS."""
    places = np.arange(_PRECHECK_TAPS) - _PRECHECK_TAPS // 2
    # This taper gives 100 dB over a transition of a tenth of the rate.
    cut_off = stop_cycles + 0.052
    taps = ((places == 0) - 2 * cut_off * np.sinc(2 * cut_off * places)) * np.kaiser(
        len(places), 10
    )
    return np.asarray(taps / np.linalg.norm(taps), np.float32)
