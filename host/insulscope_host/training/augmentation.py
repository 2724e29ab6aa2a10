"""Augments recordings with other distances, noise and microphones, which a model must ignore."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from scipy import fft

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.air import absorption_db_per_m
from insulscope.dsp.bands import BAND_WIDTH_HZ, STEP_RATE_HZ, FilterBank
from insulscope.frontends import FrontEnd
from insulscope.sensors import Sensor, StreamFormat
from insulscope_host.training.negatives import synthetic_negative

# Long enough that most windows have a full look-back, short enough that many have less.
_EXCERPT_WINDOWS = 7
_NEGATIVE_SHARE, _PHASE_RANDOMISED_SHARE = 0.22, 0.06
_MAINS_DRIFT = 0.008
_GAIN_DB = (-20, 6)
_FARTHER_M = 12.0
# A recording counts as pulsed where a band exceeds its background by this many times.
_PULSED_EXCESS = 3.0
# A probe and its shunt are calibrated to about this, so a larger change of level is evidence.
_CALIBRATION_ERROR = 0.05


@dataclass(frozen=True)
class Excerpt:
    """A few whole windows of augmented signal."""

    samples: Floats
    # The window of the source in which the first of these ends.
    first_window: int
    # Whether it is a synthetic negative: a sound from no insulator.
    is_negative: bool = False


def excerpt_stream(stream: StreamFormat, front_end: FrontEnd) -> StreamFormat:
    """Return the excerpts' format, at the lowest rate that the front end needs."""
    needed_hz = front_end.lowest_rate_hz * (2 if stream.sensor is Sensor.LEAKAGE else 1)
    step_samples = fft.next_fast_len(math.ceil(needed_hz / STEP_RATE_HZ), real=True)
    rate_hz = min(stream.rate_hz, STEP_RATE_HZ * step_samples)
    return replace(stream, rate_hz=rate_hz, full_scale=None, noise_floor_ma=None)


def excerpts(
    source: Floats, stream: StreamFormat, augmented: StreamFormat, copies: float, rng: Generator
) -> Iterator[Excerpt]:
    """Yield about `copies` times as many windows as the valid samples of `source` hold."""
    available = len(source) // stream.window_samples
    augmenter = None if stream.sensor is Sensor.LEAKAGE else _SoundAugmenter(source, stream)
    remaining = copies * available
    while True:
        longest = min(available, _EXCERPT_WINDOWS if augmenter else 1)
        windows = longest if rng.random() < 0.8 else int(rng.integers(longest)) + 1
        if remaining < windows * rng.random():
            return
        remaining -= windows
        # Stretching time simulates mains drift, and a random start covers every phase.
        length = windows * stream.window_samples
        stretched = fft.next_fast_len(round(length * rng.uniform(1 - _MAINS_DRIFT, 1.004)))
        length = stretched if stretched <= len(source) else length
        start = int(rng.integers(len(source) - length + 1))
        first_window = math.ceil(start / stream.window_samples)
        piece, augmented_length = source[start : start + length], windows * augmented.window_samples
        if augmenter is None:
            yield Excerpt(_vary_current(piece, augmented_length, rng), first_window)
        elif rng.random() < _NEGATIVE_SHARE:
            yield Excerpt(augmenter.negative(augmented, augmented_length, rng), first_window, True)
        elif augmenter.is_pulsed and rng.random() < _PHASE_RANDOMISED_SHARE:
            steady = _phase_randomised(augmenter.vary(piece, augmented, augmented_length, rng), rng)
            yield Excerpt(steady, first_window, True)
        else:
            yield Excerpt(augmenter.vary(piece, augmented, augmented_length, rng), first_window)


def _spectrum(piece: Floats, length: int) -> np.ndarray:
    """Return the spectrum for `length` samples, less the ramp whose ends would click."""
    ramp = np.linspace(piece[0], piece[-1], len(piece), dtype=np.float32)
    spectrum = np.zeros(length // 2 + 1, np.complex64)
    whole = fft.rfft(piece - ramp, norm="forward")[: len(spectrum)]
    spectrum[: len(whole)] = whole
    return spectrum


def _phase_randomised(sound: Floats, rng: Generator) -> Floats:
    """Randomise the phases, so that a model learns that a spectrum alone is no discharge."""
    spectrum = _spectrum(sound, len(sound))
    spectrum *= np.exp(2j * np.pi * rng.random(len(spectrum), np.float32))
    steady: Floats = fft.irfft(spectrum, len(sound), norm="forward")
    return steady


def _vary_current(piece: Floats, length: int, rng: Generator) -> Floats:
    current = fft.irfft(_spectrum(piece, length), length, norm="forward")
    current += np.linspace(piece[0], piece[-1], length)
    rms = float(np.sqrt(np.mean(np.square(current))))
    noise = rng.normal(0, rms * 10 ** rng.uniform(-3, -0.8), length)
    offset = rng.normal(0, 0.02 * rms)
    gain = rng.choice([-1, 1]) * rng.lognormal(0, _CALIBRATION_ERROR)
    varied: Floats = (gain * (current + noise + offset)).astype(np.float32)
    return varied


class _SoundAugmenter:
    """Augments one recording, using its steady background and each band's excess over that."""

    def __init__(self, source: Floats, stream: StreamFormat) -> None:
        self._sensor = stream.sensor
        self._width_hz = BAND_WIDTH_HZ[stream.sensor]
        bank = FilterBank(stream.sensor, stream.rate_hz)
        power = bank.power(source.reshape(-1, stream.window_samples), continues=False)
        self._centres_hz = bank.centres_hz
        mean = power.mean(axis=(0, 2), dtype=np.float64) + 1e-24
        # The power of noise is exponential, so its quietest fifth gives its mean despite pulses.
        quiet = np.quantile(power, 0.2, axis=(0, 2)) / -math.log(0.8)
        self._background = np.clip(quiet, 1e-24, mean)
        self._excess = mean / self._background - 1
        self.is_pulsed = bool(self._excess.max() > _PULSED_EXCESS)

    def vary(self, piece: Floats, augmented: StreamFormat, length: int, rng: Generator) -> Floats:
        """Return the piece from another distance, in other noise, through another microphone."""
        path = self._path(rng)
        # Put back the background that the path attenuates, since it does not depend on distance.
        noise = self._background * np.maximum(1 - path, 0) + self._other_noise(rng)
        spectrum = _spectrum(piece, length) * self._amplitudes(path, augmented, length)
        spectrum += self._noise(noise, augmented, length, rng)
        if rng.random() < 0.3:
            # The steady whine of a power supply or a lamp, up to 20 dB over its band's background.
            pitch_hz = rng.uniform(
                self._centres_hz[0], min(self._centres_hz[-1], augmented.rate_hz / 2)
            )
            power = np.interp(pitch_hz, self._centres_hz, self._background) * 100 ** rng.random()
            spectrum[round(pitch_hz * length / augmented.rate_hz)] += math.sqrt(power / 2)
        return self._record(spectrum, length, augmented, rng)

    def negative(self, augmented: StreamFormat, length: int, rng: Generator) -> Floats:
        """Return a synthetic negative over this background, or over a flatter one."""
        noise = self._background ** rng.uniform(0, 1)
        noise *= self._background.mean() / noise.mean() * self._curve(6, rng)
        sound = synthetic_negative(augmented, length, self._centres_hz, noise, rng)
        spectrum = fft.rfft(sound, norm="forward") + self._noise(noise, augmented, length, rng)
        return self._record(spectrum, length, augmented, rng)

    def _path(self, rng: Generator) -> Doubles:
        """Return each band's gain in power on moving away, or at times a little closer."""
        # A gun shifts its band down, so its output says nothing of the frequency in the air.
        airborne_hz = self._centres_hz + (37_000 if self._sensor is Sensor.HETERODYNE else 0)
        air = absorption_db_per_m(airborne_hz, rng.uniform(-5, 35), rng.uniform(20, 95))
        farther_m = _FARTHER_M * rng.random() ** 2
        loss_db = air * farther_m + 20 * math.log10(1 + farther_m / rng.uniform(1, 10))
        if rng.random() < 0.15:
            return np.asarray(10 ** (np.minimum(air * rng.uniform(0, 2), 8) / 10))
        # Limit the loss so that the discharge stays audible, or plain noise would get its label.
        least_excess = min(self._excess.max() / 2, 1)
        while (self._excess * 10 ** (-loss_db / 10)).max() < least_excess:
            loss_db *= 0.7
        return np.asarray(10 ** (-loss_db / 10))

    def _other_noise(self, rng: Generator) -> Doubles:
        """Return more background: of another colour, and at times with a hiss."""
        noise = self._background * self._curve(5, rng) * 10 ** rng.uniform(-2.5, 0)
        if rng.random() < 0.4:
            noise += np.median(self._background) * 10 ** rng.uniform(-1.5, 0.6)
        return np.asarray(noise)

    def _curve(self, spread_db: float, rng: Generator) -> Doubles:
        """Return a random gain in power for each band: a tilt, broad humps and fine ripple."""
        places = np.linspace(0, 1, len(self._centres_hz))
        humps = np.interp(places, np.linspace(0, 1, 6), rng.normal(0, 0.8, 6))
        curve = rng.normal() * (2 * places - 1) + humps + rng.normal(0, 0.4, len(places))
        return np.asarray(10 ** (spread_db * curve / 10))

    def _amplitudes(
        self, powers: Doubles, augmented: StreamFormat, length: int, hum: float = 1
    ) -> Floats:
        """Spread band powers over the bins, with `hum` times the first band's far below it."""
        knots_hz = np.append(self._centres_hz[0] / 5, self._centres_hz)
        logs = np.log(np.append(hum * powers[0], powers)) / 2
        bins_hz = fft.rfftfreq(length, 1 / augmented.rate_hz)
        amplitudes: Floats = np.exp(np.interp(bins_hz, knots_hz, logs).astype(np.float32))
        return amplitudes

    def _noise(
        self, powers: Doubles, augmented: StreamFormat, length: int, rng: Generator
    ) -> np.ndarray:
        white = rng.standard_normal(2 * (length // 2 + 1), np.float32).view(np.complex64)
        share = augmented.rate_hz / length / self._width_hz / 4
        return np.asarray(white * self._amplitudes(powers * share, augmented, length))

    def _record(
        self, spectrum: np.ndarray, length: int, augmented: StreamFormat, rng: Generator
    ) -> Floats:
        """Pass the sound through another microphone, at another gain, into 16 bits or more."""
        response = self._curve(rng.uniform(0, 6.5), rng)
        response *= 10 ** (rng.uniform(*_GAIN_DB) / 10)
        spectrum *= self._amplitudes(response, augmented, length, 10 ** rng.normal(0, 0.6))
        sound = fft.irfft(spectrum, length, norm="forward")
        # Rounding is a noise too, and must not drown a recording that needed its 24 bits.
        rounding = 2.0**-30 / 12 * self._width_hz / (augmented.rate_hz / 2)
        is_coarse = rng.random() < 0.5 and np.median(response * self._background) > rounding
        steps = np.float32(2.0 ** (15 if is_coarse else 23))
        recorded: Floats = (np.rint(sound * steps) / steps).astype(np.float32)
        return recorded
