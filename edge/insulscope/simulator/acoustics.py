"""The acoustic path from a spark to a sample: echoes, air, the microphone and its noise."""

import math

import numpy as np
from numpy.random import Generator
from scipy import fft

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.air import absorption_db_per_m
from insulscope.simulator.discharges import SOUND_M_PER_S
from insulscope.simulator.randomness import log_uniform

PAPER_DISTANCE_M = 0.4
_RESPONSE_S = 0.016
_ECHOES = 10
_SCATTERERS = 30
_SCATTERED_SHARE = 0.6
# The longest detour, which must end well inside the response.
_DETOUR_M = 3.5
_AMBIENT_RMS = 2.5e-4
_SELF_NOISE_RMS = 1.5e-4


class Convolver:
    """Filters each row of a stream by its own response and sums them, block after block."""

    def __init__(self, responses: Doubles, input_samples: int, block_samples: int) -> None:
        self._size = fft.next_fast_len(input_samples + responses.shape[1], real=True)
        self._spectra = fft.rfft(responses.astype(np.float32), self._size)
        self._block_samples = block_samples
        self._tail = np.zeros(self._size - block_samples, np.float32)

    def __call__(self, rows: Floats) -> Floats:
        """Return the next block. What the rows hold past its end carries into the next one."""
        spectra = fft.rfft(rows, self._size)
        spectra *= self._spectra
        mixed: Floats = fft.irfft(spectra.sum(axis=0), self._size)
        mixed[: len(self._tail)] += self._tail
        self._tail = mixed[self._block_samples :]
        return mixed[: self._block_samples]


def response_frequencies_hz(rate_hz: float) -> Doubles:
    """Return the frequencies at which every spectrum of a scene is worked out."""
    return np.asarray(fft.rfftfreq(2 * fft.next_fast_len(int(_RESPONSE_S * rate_hz / 2))) * rate_hz)


def causal_response(magnitude: Doubles) -> Doubles:
    """Return the minimum-phase impulse response, which starts at once and then rings down."""
    cepstrum = fft.irfft(np.log(np.maximum(magnitude, 1e-6 * magnitude.max())))
    half = len(cepstrum) // 2
    cepstrum[1:half] *= 2
    cepstrum[half + 1 :] = 0
    return np.asarray(fft.irfft(np.exp(fft.rfft(cepstrum))))


def low_pass(frequency_hz: Doubles, corner_hz: float, order: int) -> Doubles:
    """Return a Butterworth filter's magnitude."""
    return np.asarray((1 + (frequency_hz / corner_hz) ** (2 * order)) ** -0.5)


def microphone_gain(rng: Generator, frequency_hz: Doubles) -> Doubles:
    """Return the response of an ultrasonic electret: a low cut, a resonance and a slow fall."""
    low_cut = np.sqrt(1 - low_pass(frequency_hz, rng.uniform(8e3, 12e3), 2) ** 2)
    detuning = (frequency_hz - rng.uniform(22e3, 50e3)) / rng.uniform(8e3, 18e3)
    resonance = 1 + rng.uniform(0.1, 0.9) / (1 + detuning**2)
    return np.asarray(low_cut * resonance * low_pass(frequency_hz, rng.uniform(70e3, 140e3), 1))


class Surroundings:
    """The air, the reflecting hardware and the steady noise of one site."""

    def __init__(self, rng: Generator, frequency_hz: Doubles) -> None:
        self._rng = rng
        self._frequency_hz = frequency_hz
        self._db_per_m = absorption_db_per_m(frequency_hz, rng.uniform(5, 32), rng.uniform(30, 90))
        self._detours_m = 0.04 * (_DETOUR_M / 0.04) ** rng.random(_ECHOES)
        self._reflections = rng.uniform(0.05, 0.3) * rng.uniform(-1, 1, _ECHOES)
        self._ambient_knee_hz = log_uniform(rng, 8e3, 30e3)
        self._ambient_slope = rng.uniform(0.7, 1.8)
        self._hiss_knee_hz = log_uniform(rng, 5e3, 40e3)

    def response(self, source: Doubles, distance_m: float) -> Doubles:
        """Return the impulse response, at a distance, of a source as heard from 0.4 m."""
        air = 10 ** (-self._db_per_m * (distance_m - PAPER_DISTANCE_M) / 20)
        direct = causal_response(source * air * PAPER_DISTANCE_M / distance_m)
        delays_s = self._detours_m / SOUND_M_PER_S
        echoes = 10 ** (-np.outer(self._detours_m, self._db_per_m) / 20) * np.exp(
            -2j * np.pi * np.outer(delays_s, self._frequency_hz)
        )
        strengths = self._reflections * distance_m / (distance_m + self._detours_m)
        return np.asarray(
            fft.irfft(fft.rfft(direct) * (1 + strengths @ echoes) * self._scattering())
        )

    def _scattering(self) -> Doubles:
        """Return the response of scattering between the sheds, drawn anew for each spot."""
        delays_s = self._rng.exponential(self._rng.uniform(0.1e-3, 0.3e-3), _SCATTERERS)
        strengths = self._rng.normal(0, math.sqrt(_SCATTERED_SHARE / _SCATTERERS), _SCATTERERS)
        turns = np.outer(delays_s, self._frequency_hz).astype(np.float32) * np.float32(2 * np.pi)
        scattered = strengths @ np.cos(turns) - 1j * (strengths @ np.sin(turns))
        return np.asarray((1 + scattered) / math.sqrt(1 + _SCATTERED_SHARE))

    def ambient(self) -> Doubles:
        """Return the amplitude density, per root hertz, of wind, leaves and traffic."""
        knee_hz, slope = self._ambient_knee_hz, self._ambient_slope

        def shape(frequency_hz: Doubles) -> Doubles:
            return low_pass(frequency_hz, knee_hz, 1) ** slope

        power = 100 * np.sum(shape(np.arange(10e3, 160e3, 100)) ** 2)
        return shape(self._frequency_hz) * _AMBIENT_RMS / math.sqrt(power)

    def self_noise(self) -> Doubles:
        """Return the amplitude density of the microphone's own hiss."""
        rise = np.sqrt(1 + self._hiss_knee_hz / (self._frequency_hz + 2e3))
        return np.asarray(rise * _SELF_NOISE_RMS / math.sqrt(160e3))
