"""The icing paper's chain as it would plainly be built, on scipy and float Keras, batched."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import signal

from insulscope.dsp.fixed_point import rate_ratio
from insulscope.frontends.paper_leakage import PAPER_RATE_HZ, WINDOW_SAMPLES, jet


def icing_chain(network: Any, current_ma: np.ndarray, rate_hz: float) -> Callable[[], object]:
    """Return a job that resamples, filters, draws each window's spectrogram and classifies it."""
    up, down = rate_ratio(rate_hz, PAPER_RATE_HZ).as_integer_ratio()
    sections = signal.butter(2, 300, fs=PAPER_RATE_HZ, output="sos")

    def job() -> object:
        slow = signal.resample_poly(current_ma.astype(np.float64), up, down)
        smooth = signal.lfilter(np.ones(6) / 6, 1, signal.sosfilt(sections, slow))
        windows = smooth[: len(smooth) // WINDOW_SAMPLES * WINDOW_SAMPLES].reshape(
            -1, WINDOW_SAMPLES
        )
        power = signal.spectrogram(windows, PAPER_RATE_HZ, "hamming", 296, 148, 512)[2][:, :256]
        levels = ((10 * np.log10(power + 1e-18) + 100) / 120).clip(0, 1).astype(np.float32)
        return network.predict_on_batch(jet(levels)).argmax(axis=1)

    return job
