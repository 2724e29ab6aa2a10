import numpy as np
from scipy import fft


def samples(scene, seconds):
    return np.concatenate(list(scene.blocks(seconds)))


def level_db(values):
    return 10 * np.log10(np.mean(np.square(values, dtype=np.float64)))


def spectrum(values, rate_hz):
    """Return the frequencies and the amplitude at each."""
    taper = np.hanning(len(values))
    amplitudes = 2 * np.abs(fft.rfft((values - values.mean()) * taper)) / taper.sum()
    return fft.rfftfreq(len(values), 1 / rate_hz), amplitudes


def band_db(values, rate_hz, low_hz, high_hz):
    frequency_hz, amplitudes = spectrum(values, rate_hz)
    return 10 * np.log10(
        np.sum(amplitudes[(frequency_hz > low_hz) & (frequency_hz < high_hz)] ** 2)
    )
