"""Q15 filters that keep their state across blocks and match integer arithmetic bit for bit.

The integers are held in float64, where every product and sum below 2**53 is exact, so that BLAS
does the work and the order of its additions cannot matter.
"""

import math
from fractions import Fraction
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from insulscope._util.arrays import Doubles
from insulscope.sensors import same_rate

Q15_ONE = 1 << 15
# Rows of about this many outputs keep the matrix products both fast and mostly non-zero.
_ROW_OUTPUTS = 8
_STOP_BAND_DB = 60


def to_q15(values: ArrayLike, full_scale: float = 1.0) -> Doubles:
    """Return the values as whole counts, 32,768 to full scale, saturating."""
    counts = np.multiply(values, Q15_ONE / full_scale)
    return _saturate(np.rint(counts, out=counts)).astype(np.float64, copy=False)


def _saturate(counts: Doubles) -> Doubles:
    return counts.clip(-Q15_ONE, Q15_ONE - 1, out=counts)


@cache
def _toeplitz_blocks(taps: tuple[float, ...], up: int, down: int) -> Doubles:
    """Return (row of input, output, input) weights; the last row lies beside the outputs."""
    periods = max(_ROW_OUTPUTS // up, 1)
    inputs, outputs = periods * down, periods * up
    past_rows = math.ceil((len(taps) - 1) / up / inputs)
    places = np.arange(-past_rows * inputs, inputs)[:, None]
    lags = np.arange(outputs) * down - places * up
    weights = np.where((lags >= 0) & (lags < len(taps)), np.take(taps, lags, mode="clip"), 0)
    return (weights / Q15_ONE).reshape(past_rows + 1, inputs, outputs).transpose(0, 2, 1).copy()


class Q15Fir:
    """A causal FIR filter from rest, which can also change the rate by `up / down`.

    Output n is `(sum(taps[k] * x[n * down - k]) + 2**14) >> 15`, saturated, where x is the input
    with `up - 1` zeros after each sample.
    """

    def __init__(self, taps: Doubles, up: int = 1, down: int = 1) -> None:
        self._up, self._down = up, down
        self._blocks = _toeplitz_blocks(tuple(taps.tolist()), up, down)
        self.reset()

    def reset(self) -> None:
        """Forget the past, as after a gap."""
        rows, _, inputs = self._blocks.shape
        self._kept = np.zeros((rows - 1) * inputs)

    def outputs(self, input_samples: int) -> int:
        """Return how many samples have come out once this many have gone in."""
        return -(-input_samples * self._up // self._down)

    def push(self, counts: Doubles) -> Doubles:
        """Take the next counts, as from `to_q15`, and return those that they complete."""
        past_rows, inputs = len(self._blocks) - 1, self._blocks.shape[2]
        before = len(self._kept) - past_rows * inputs
        after = before + len(counts)
        stream = np.concatenate([self._kept, counts, np.zeros(-after % inputs)])
        self._kept = stream[after - after % inputs : past_rows * inputs + after].copy()
        rows = stream.reshape(-1, inputs)
        parts = self._blocks.reshape(-1, inputs).dot(rows.T).reshape(*self._blocks.shape[:2], -1)
        sums = parts[-1, :, past_rows:] + 0.5
        for index in range(past_rows):
            sums += parts[index, :, index : index - past_rows]
        np.floor(sums, out=sums)
        return _saturate(sums.T.ravel()[self.outputs(before) : self.outputs(after)])


def rate_ratio(from_hz: float, to_hz: float) -> Fraction:
    """Return a simple fraction within 0.01% of `to_hz / from_hz`, or 1 for equal rates."""
    if same_rate(from_hz, to_hz):
        return Fraction(1)
    exact, limit = Fraction(from_hz) / Fraction(to_hz), 1
    while abs(exact.limit_denominator(limit) / exact - 1) > 1e-4:
        limit *= 2
    return 1 / exact.limit_denominator(limit)


@cache
def anti_alias_taps(up: int, down: int, span: int, stop: float = 1.0) -> Doubles:
    """Return a Kaiser low-pass, `span` output samples long, that stops at `stop` times Nyquist."""
    if up == down:
        return np.array([float(Q15_ONE)])
    length = up * math.ceil(span * down / up)
    # Kaiser's formulae for the transition's width, as a share of Nyquist, and for the taper.
    transition = (_STOP_BAND_DB - 7.95) / (2.285 * math.pi * span)
    taper = np.kaiser(length, 0.1102 * (_STOP_BAND_DB - 8.7))
    ideal = np.sinc((np.arange(length) - (length - 1) / 2) * (stop - transition / 2) / down) * taper
    # Rounding the running sum gives each phase a gain of exactly one, so DC picks up no ripple.
    phases = ideal.reshape(-1, up)
    running = np.rint(Q15_ONE * np.cumsum(phases, axis=0) / phases.sum(axis=0))
    taps: Doubles = np.diff(running, axis=0, prepend=0).ravel()
    return taps


class WindowResampler:
    """Lowers the rate of consecutive windows of counts, and gives each the same length.

    By default it is flat to 80% of the new Nyquist frequency, and lets no alias through.
    """

    def __init__(
        self, from_hz: float, to_hz: float, length: int, span: int = 36, stop: float = 1.0
    ) -> None:
        up, down = rate_ratio(from_hz, to_hz).as_integer_ratio()
        self._fir = Q15Fir(anti_alias_taps(up, down, span, stop), up, down)
        self._length = length
        self._past = np.zeros(length)
        self._taken = 0

    def push(self, counts: Doubles, *, continues: bool) -> Doubles:
        """Return the last `length` samples at the end of each (window, sample) row."""
        if not continues:
            self._fir.reset()
            self._past, self._taken = np.zeros(self._length), 0
        stream = np.concatenate([self._past, self._fir.push(counts.ravel())])
        given = self._fir.outputs(self._taken)
        windows = np.empty((len(counts), self._length))
        for window in windows:
            self._taken += counts.shape[1]
            start = self._fir.outputs(self._taken) - given
            window[:] = stream[start : start + self._length]
        self._past = stream[-self._length :].copy()
        return windows
