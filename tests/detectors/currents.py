"""Leakage currents written from first principles, apart from the product's simulator."""

import numpy as np

from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from insulscope.summary import summarise
from tests.detectors.sounds import hiss, times

RATES_HZ = [2000 / 3, 1000, 5000, 10_000, 48_000]


def current(seconds=6, rate_hz=10_000, mains_hz=50, peak_ma=2, harmonics=(), noise_ma=0.005):
    angle = 2 * np.pi * mains_hz * times(seconds, rate_hz) + 0.4
    wave = np.sin(angle) + sum(share * np.sin(order * angle + order) for order, share in harmonics)
    return peak_ma * wave + hiss(seconds, noise_ma, rate_hz)


def steady_arc(rate_hz, mains_hz, arc_ma, capacitive_ma, strike_degrees):
    """Six seconds of an arc that strikes in every half-cycle, beside a current that leads."""
    angle = 2 * np.pi * mains_hz * times(6, rate_hz) + 0.4
    arc = arc_ma * np.sin(angle) * (angle % np.pi > np.radians(strike_degrees))
    return arc + capacitive_ma * np.cos(angle) + hiss(6, 0.005, rate_hz)


def bursts(seconds=6, rate_hz=10_000):
    return times(seconds, rate_hz) % 0.9 < 0.2


def measure(current_ma, rate_hz=10_000, limits=None, **stream):
    pipeline = Pipeline(StreamFormat(Sensor.LEAKAGE, rate_hz, **stream), limits=limits)
    return summarise(pipeline, [np.asarray(current_ma, np.float32)])
