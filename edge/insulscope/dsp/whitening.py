"""Takes loud steady tones out of sound, by linear prediction.

A loud tone leaks into every band of the filter bank, and buries what is there. The prediction
error holds none of it, while noise and discharge pass alike and keep their ratio in each band.
"""

from functools import cache

import numpy as np

from insulscope._util.arrays import Flags, Floats, Ints

# Two taps cancel one tone, and the rest narrow the notches.
ORDER = 48
_FITTED_SAMPLES = 1200
# Noise's power varies by as much as its mean. A tone's does not, and two tones' by half as much.
_STEADY_VARIANCE = 0.6
_LOUD_RATIO = 30.0


def may_hold_tone(band_power: Floats, band_mean: Floats, quiet: Floats) -> Flags:
    """Tell which windows' loudest band is steady, and far over their `quiet` power."""
    rows, loudest = np.arange(len(band_mean)), band_mean.argmax(axis=1)
    power, mean = band_power[rows, loudest], band_mean[rows, loudest]
    is_steady = (
        np.einsum("ws,ws->w", power, power) < (1 + _STEADY_VARIANCE) * power.shape[1] * mean**2
    )
    found: Flags = is_steady & (mean > _LOUD_RATIO * quiet)
    return found


def whitened(window: Floats, floor_variance: float) -> tuple[Floats, Floats]:
    """Return one window's prediction error, and the filter that gives it.

    What lies under white noise of `floor_variance` is left alone, so an empty band is not raised.
    """
    rows = np.lib.stride_tricks.sliding_window_view(window, ORDER + 1)
    fitted = rows[_fitted_rows(len(rows))][:, ::-1].astype(np.float64, order="C")
    covariance = fitted.T @ fitted
    covariance += (_FITTED_SAMPLES * floor_variance + 1e-10 * covariance[0, 0]) * np.eye(ORDER + 1)
    taps = np.linalg.solve(covariance, np.eye(ORDER + 1)[0])
    taps = (taps / taps[0]).astype(np.float32)
    error = np.convolve(window, taps, "valid")
    # The first samples have no past within the window, so the next ones are mirrored into them.
    return np.concatenate([error[ORDER:0:-1], error]), taps


@cache
def _fitted_rows(count: int) -> Ints:
    """Return rows at random, as evenly spaced ones could meet a tone at one phase only."""
    return np.sort(np.random.default_rng(0).integers(count, size=_FITTED_SAMPLES))
