"""Test signals written from first principles, apart from the product's simulator."""

import numpy as np

from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from insulscope.summary import summarise

RATE_HZ = 96_000


def times(seconds, rate_hz=RATE_HZ):
    return np.arange(round(seconds * rate_hz)) / rate_hz


def hiss(seconds, rms=0.002, rate_hz=RATE_HZ, seed=0):
    return rms * np.random.default_rng(seed).standard_normal(round(seconds * rate_hz))


def clicks(at_s, seconds, size=0.2, ring_s=1e-4, pitch_hz=30_000, rate_hz=RATE_HZ):
    """Damped sines, over hiss."""
    sound = hiss(seconds, rate_hz=rate_hz)
    ring_t = times(6 * ring_s, rate_hz)
    ring = size * np.exp(-ring_t / ring_s) * np.sin(2 * np.pi * pitch_hz * ring_t)
    for start in np.rint(np.asarray(at_s) * rate_hz).astype(int):
        part = sound[start : start + len(ring)]
        part += ring[: len(part)]
    return sound


def train(per_second, seconds, **click):
    return clicks(np.arange(0.0123, seconds, 1 / per_second), seconds, **click)


def buzz(per_second, seconds, rms=0.02, rate_hz=RATE_HZ):
    """Bursts of noise that fill a third of each period, over hiss."""
    gate = (times(seconds, rate_hz) * per_second + 0.3) % 1 < 1 / 3
    return hiss(seconds, rate_hz=rate_hz) + gate * hiss(seconds, rms, rate_hz, seed=1)


def band_noise(seconds, rms, band_hz, rate_hz=RATE_HZ, seed=2):
    spectrum = np.fft.rfft(hiss(seconds, 1, rate_hz, seed))
    frequency_hz = np.fft.rfftfreq(round(seconds * rate_hz), 1 / rate_hz)
    spectrum[(frequency_hz < band_hz[0]) | (frequency_hz > band_hz[1])] = 0
    noise = np.fft.irfft(spectrum, round(seconds * rate_hz))
    return rms * noise / noise.std()


def discharge(seconds, level_dbfs, mains_hz=50, rate_hz=RATE_HZ, phases=(0,), seed=2):
    """The reference discharge, with no hiss: noise for a third of each half cycle of each phase."""
    band_hz = (19_500, 43_500) if rate_hz > 60_000 else (750, 3250)
    half_cycles = 2 * np.cumsum(np.broadcast_to(mains_hz, round(seconds * rate_hz))) / rate_hz
    duty = 1 / 3 if len(phases) == 1 else 1 / 5
    gate = sum((half_cycles + 0.3 + 2 * phase / 360) % 1 < duty for phase in phases)
    sound = gate * band_noise(seconds, 1, band_hz, rate_hz, seed)
    return 10 ** (level_dbfs / 20) * sound / sound.std()


def tone(seconds, pitch_hz, size, rate_hz=RATE_HZ):
    return size * np.sin(2 * np.pi * pitch_hz * times(seconds, rate_hz))


def judge(samples, rate_hz=RATE_HZ, sensor=None, mains_hz=None, **stream):
    sensor = sensor or (Sensor.ULTRASOUND if rate_hz > 60_000 else Sensor.HETERODYNE)
    if sensor is not Sensor.LEAKAGE:
        stream.setdefault("full_scale", 1.0)
    pipeline = Pipeline(StreamFormat(sensor, rate_hz, **stream), mains_hz=mains_hz)
    return summarise(pipeline, [np.asarray(samples, np.float32)], mains_hz)


def verdicts(summary):
    return {name: finding["verdict"] for name, finding in summary["findings"].items()}
