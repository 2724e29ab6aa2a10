"""The power in narrow bands of sound, every half millisecond, at the recording's own rate."""

from functools import cache

import numpy as np

from insulscope._util.arrays import Doubles, Floats, Ints, Spectra
from insulscope.sensors import SOUND_WINDOW_S, Sensor

STEP_RATE_HZ = 2000
STEPS_PER_WINDOW = round(SOUND_WINDOW_S * STEP_RATE_HZ)

# Bands adjoin up to 66 kHz. Air takes over 2 dB a metre above that, so a few samples are enough.
_CENTRES_HZ: dict[Sensor, Doubles] = {
    Sensor.ULTRASOUND: 1000.0 * np.array([*range(9, 67, 3), 72, 78, 90, 108, 132, 156]),
    Sensor.HETERODYNE: np.linspace(1000, 7500, 14),
}
BAND_WIDTH_HZ = {Sensor.ULTRASOUND: 3000.0, Sensor.HETERODYNE: 500.0}
# Audio bands are narrower, so their frames are longer than a step, and overlap.
_FRAME_S = {Sensor.ULTRASOUND: 1 / STEP_RATE_HZ, Sensor.HETERODYNE: 0.003}
_HUM_DEGREE = 3
_ALL_BANDS = slice(None)


def band_centres_hz(sensor: Sensor, rate_hz: float) -> Doubles:
    """Return the bands that a rate holds. A faster rate only adds bands at the top."""
    centres_hz = _CENTRES_HZ[sensor]
    return centres_hz.compress(centres_hz + BAND_WIDTH_HZ[sensor] <= 1.001 * rate_hz / 2)


@cache
def _basis(sensor: Sensor, rate_hz: float, frame_samples: int) -> Floats:
    """Return each band's tapered cosine, then each one's sine, as rows.

    One product with these costs about the same as a bare FFT, but includes the taper, skips the
    bins that nothing reads, and puts the bands at the same frequencies at any rate.
    """
    place = (np.arange(frame_samples) + 0.5) / frame_samples
    # A Tukey taper: flat in the middle, so that few short pulses are lost between frames.
    taper = np.sin(2 * np.pi * np.minimum(np.minimum(place, 1 - place), 0.25)) ** 2
    cycles = np.outer(band_centres_hz(sensor, rate_hz), place * frame_samples / rate_hz)
    rows = np.concatenate([np.cos(2 * np.pi * cycles), np.sin(2 * np.pi * cycles)]) * taper
    # Hum that leaked into a band would pulse with the mains, so make the rows blind to slow curves.
    curves = np.vander(place - 0.5, _HUM_DEGREE + 1).T
    tapered = curves * taper
    rows -= rows @ curves.T @ np.linalg.solve(tapered @ curves.T, tapered)
    # Scale so that noise gives the mean square that lies within the band's width.
    rows *= np.sqrt(2 * BAND_WIDTH_HZ[sensor] / rate_hz / (taper @ taper))
    return np.asarray(rows, np.float32)


class FilterBank:
    """Turns windows of samples into the power of each band at each step."""

    def __init__(self, sensor: Sensor, rate_hz: float, bands: slice = _ALL_BANDS) -> None:
        self.centres_hz = band_centres_hz(sensor, rate_hz)[bands]
        window_samples = round(SOUND_WINDOW_S * rate_hz)
        self.frame_samples = round(_FRAME_S[sensor] * rate_hz)
        basis = _basis(sensor, rate_hz, self.frame_samples).reshape(2, -1, self.frame_samples)
        self._basis = basis[:, bands].reshape(-1, self.frame_samples)
        self._frames_tile = self.frame_samples * STEPS_PER_WINDOW == window_samples
        self._frame_ends = np.arange(1, STEPS_PER_WINDOW + 1) * window_samples // STEPS_PER_WINDOW
        self._tail: Floats | None = None
        self._correlations: dict[int, Doubles] = {}
        # Kept between calls, as fresh memory of this size costs a page fault every few bands.
        self._parts: Floats = np.empty(0, np.float32)

    def power(self, samples: Floats, *, continues: bool) -> Floats:
        """Return (window, band, step) mean squares. `continues` is false after a gap."""
        if self._frames_tile:
            frames = samples.reshape(len(samples), STEPS_PER_WINDOW, self.frame_samples)
        else:
            frames = self._gather(samples, continues)
        if len(self._parts) != len(samples):
            self._parts = np.empty((len(samples), len(self._basis), STEPS_PER_WINDOW), np.float32)
        parts = np.matmul(self._basis, frames.transpose(0, 2, 1), out=self._parts)
        np.square(parts, out=parts)
        bands = len(self.centres_hz)
        return parts[:, :bands] + parts[:, bands:]

    def power_between(self, samples: Floats, earlier_samples: int) -> Floats:
        """Return `power` for frames that lie earlier, but for each window's first step."""
        length = self.frame_samples
        if self._frames_tile:
            frames = samples[:, length - earlier_samples : -earlier_samples]
            frames = frames.reshape(len(samples), -1, length)
        else:
            frames = np.lib.stride_tricks.sliding_window_view(samples, length, axis=1)
            frames = frames[:, self._frame_ends[1:] - length - earlier_samples]
        parts = np.square(self._basis @ frames.transpose(0, 2, 1))
        bands = len(self.centres_hz)
        power: Floats = parts[:, :bands] + parts[:, bands:]
        return power

    def amplitudes(self, samples: Floats, ends: Ints) -> Spectra:
        """Return the (band, frame) complex amplitudes of frames that end at any chosen samples."""
        frames = np.lib.stride_tricks.sliding_window_view(samples, self.frame_samples)
        starts = (ends - self.frame_samples).clip(0, len(frames) - 1)
        bands = len(self.centres_hz)
        amplitudes = np.empty((bands, len(ends)), np.complex64)
        # A window's worth at a time stays within the processor's cache.
        for first in range(0, len(ends), STEPS_PER_WINDOW):
            some = slice(first, first + STEPS_PER_WINDOW)
            parts = self._basis @ frames[starts[some]].T
            amplitudes.real[:, some], amplitudes.imag[:, some] = parts[:bands], parts[bands:]
        return amplitudes

    def noise_gains(self, taps: Floats) -> Floats:
        """Return the factor by which an FIR filter scales white noise in each band."""
        # The filtered power is the two autocorrelations' product, summed over the lags.
        lags = len(taps) - 1
        if lags not in self._correlations:
            padded = np.pad(self._basis.astype(np.float64), ((0, 0), (lags, lags)))
            rows = np.array([np.correlate(*pair) for pair in zip(padded, self._basis, strict=True)])
            rows = rows.reshape(2, len(self.centres_hz), -1).sum(axis=0)
            self._correlations[lags] = rows / rows[:, lags, None]
        exact = taps.astype(np.float64)
        return np.asarray(self._correlations[lags] @ np.correlate(exact, exact, "full"), np.float32)

    def _gather(self, samples: Floats, continues: bool) -> Floats:
        """Copy out the frame that ends at each step, reaching into the window before."""
        length = self.frame_samples
        if self._tail is None or not continues:
            # Mirror the start, since a step up from zero would sound like a click.
            self._tail = 2 * samples[0, 0] - samples[0, length:0:-1]
        stream = np.concatenate([self._tail, samples.ravel()])
        self._tail = stream[-length:].copy()
        starts = np.arange(len(samples))[:, None] * samples.shape[1] + self._frame_ends
        frames: Floats = np.lib.stride_tricks.sliding_window_view(stream, length)[starts]
        return frames
