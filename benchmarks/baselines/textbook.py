"""The ultrasound chain as a textbook would build it on scipy, with no model."""

from collections.abc import Callable

import numpy as np
from scipy import fft, signal

from insulscope._util.arrays import Floats

RATE_HZ = 384_000
WINDOW_SAMPLES = 19_200


def textbook_chain(sound: Floats) -> Callable[[], None]:
    """Return a job that filters each 50 ms, then takes its spectrogram and envelope spectrum."""
    sections = signal.butter(4, [20e3, 160e3], "band", fs=RATE_HZ, output="sos")
    windows = sound.astype(np.float64).reshape(-1, WINDOW_SAMPLES)

    def job() -> None:
        for window in windows:
            filtered = signal.sosfilt(sections, window)
            np.log(signal.spectrogram(filtered, RATE_HZ, "hann", 256, 128)[2] + 1e-20)
            fft.rfft(np.abs(signal.hilbert(filtered)))

    return job
