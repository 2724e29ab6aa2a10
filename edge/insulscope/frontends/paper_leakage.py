"""The icing paper's front end: two filters in fixed point, then a spectrogram as a colour image."""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.fixed_point import Q15_ONE, Q15Fir, WindowResampler, to_q15
from insulscope.frontends import Extractor, FrontEnd
from insulscope.sensors import StreamFormat
from insulscope.windows import Windows

PAPER_RATE_HZ = 1 / 1.5e-3
WINDOW_SAMPLES = 1332
IMAGE_SIZES = range(32, 513)
_CUT_OFF_HZ = 300
_AVERAGED_SAMPLES = 6
_TAPS = 39
# The paper leaves the spectrogram's settings open. These are MATLAB's defaults for 1,332 samples.
_FRAME, _HOP, _FFT = 296, 148, 512
_BINS, _FRAMES = 256, 8
# Longer than the resampler's and the filters' memories together.
_HISTORY_S = 0.15


@cache
def filter_taps() -> Doubles:
    """Return the Butterworth low-pass and the moving average as one Q15 FIR filter.

    The Butterworth's response dies away to under a count within these taps.
    """
    # The bilinear transform of the analogue prototype, sampled finely enough not to wrap round.
    half_angles = np.pi * np.fft.rfftfreq(_FFT)
    s = 1j * np.tan(half_angles) / math.tan(math.pi * _CUT_OFF_HZ / PAPER_RATE_HZ)
    butterworth = np.fft.irfft(1 / (s * s + math.sqrt(2) * s + 1))
    return to_q15(np.convolve(butterworth, np.ones(_AVERAGED_SAMPLES) / _AVERAGED_SAMPLES)[:_TAPS])


class PaperFilters:
    """Brings one stream's windows to 666.7 Hz and filters them."""

    def __init__(self, stream: StreamFormat) -> None:
        self._resampler = WindowResampler(stream.rate_hz, PAPER_RATE_HZ, WINDOW_SAMPLES + _TAPS)
        self._fir = Q15Fir(filter_taps())
        self._history = np.zeros(round(_HISTORY_S * stream.rate_hz), np.float32)

    def push(self, samples_ma: Floats, *, continues: bool) -> Doubles:
        """Return (window, WINDOW_SAMPLES) milliamperes for (window, sample) ones."""
        if not continues:
            self._history = np.zeros_like(self._history)
        filtered_ma = np.empty((len(samples_ma), WINDOW_SAMPLES))
        for window, out in zip(samples_ma, filtered_ma, strict=True):
            joined = np.concatenate([self._history, window])
            self._history = joined[-len(self._history) :]
            # Leakage runs from microamperes to amperes, more than one 16-bit scale can hold. So
            # each window has its own, with headroom, and the filters run in from the history.
            full_scale_ma = 2.0 ** (math.frexp(np.abs(joined).max())[1] + 1)
            counts = self._resampler.push(to_q15(joined, full_scale_ma)[None], continues=False)
            self._fir.reset()
            out[:] = self._fir.push(counts[0])[-WINDOW_SAMPLES:] * (full_scale_ma / Q15_ONE)
        return filtered_ma


def spectrogram_db(filtered_ma: Doubles) -> Floats:
    """Return each window's (frequency, time) power density, in dB of 1 mA² per hertz."""
    taper = np.hamming(_FRAME)
    frames = sliding_window_view(filtered_ma, _FRAME, axis=1)[:, ::_HOP] * taper
    power = np.abs(np.fft.rfft(frames, _FFT)[:, :, :_BINS]) ** 2
    power[:, :, 1:] *= 2
    level_db: Doubles = 10 * np.log10(power / (PAPER_RATE_HZ * (taper @ taper)) + 1e-18)
    return level_db.transpose(0, 2, 1).astype(np.float32, order="C")


def jet(levels: Floats) -> Floats:
    """Colour levels of 0 to 1 from dark blue, through green, to dark red, on a new last axis."""
    centres = np.array([3, 2, 1], np.float32)
    colours: Floats = (1.5 - np.abs(4 * levels[..., None] - centres)).clip(0, 1)
    return colours


@cache
def _resizing(old: int, new: int) -> Floats:
    """Return (new, old) bilinear weights, widened when shrinking so that no line is skipped."""
    places = (np.arange(new) + 0.5) * old / new - 0.5
    weights = (1 - np.abs(places[:, None] - np.arange(old)) / max(old / new, 1)).clip(0)
    normalised: Floats = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return normalised


@dataclass(frozen=True)
class PaperLeakage(FrontEnd):
    """Gives 256 × 8 × 3 images, or square ones for AlexNet, GoogLeNet and ResNet-50."""

    kind = "paper-leakage"
    # The ends of the colour map. They are the same for every image, so the level is kept.
    low_db: float = -100.0
    high_db: float = 20.0
    image_size: int | None = None

    def __post_init__(self) -> None:
        size = self.image_size
        if not (size is None or (isinstance(size, int) and size in IMAGE_SIZES)):
            raise ValueError("the image size is out of range")
        if not -math.inf < self.low_db < self.high_db < math.inf:
            raise ValueError("the colour map's range is empty")

    @property
    def lowest_rate_hz(self) -> float:
        """The paper's rate."""
        return PAPER_RATE_HZ

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """The spectrogram, before it is coloured."""
        return (_BINS, _FRAMES)

    def extractor(self, stream: StreamFormat) -> Extractor:
        """Return an extractor of spectrograms."""
        filters = PaperFilters(stream)

        def extract(windows: Windows) -> Floats:
            return spectrogram_db(filters.push(windows.samples, continues=windows.position > 0))

        return extract

    def fitted_to(self, features: Floats) -> "PaperLeakage":
        """Return the front end whose colours span these training spectrograms."""
        # The lowest levels are the nulls of the moving average, which would waste the blues.
        low_db = float(np.percentile(features, 1))
        return replace(self, low_db=low_db, high_db=max(float(features.max()), low_db + 1))

    def encode(self, features: Floats) -> Floats:
        """Return (window, frequency, time, colour) images."""
        levels = ((features - self.low_db) / (self.high_db - self.low_db)).clip(0, 1)
        if size := self.image_size:
            levels = _resizing(_BINS, size) @ levels @ _resizing(_FRAMES, size).T
        return jet(levels)
