"""The ultrasound paper's front end: six statistics of each 50 ms, min-max scaled.

Applied Sciences 11(4):1592, section 2.3.
"""

from dataclasses import dataclass, replace

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.fixed_point import Q15_ONE, WindowResampler, to_q15
from insulscope.frontends import Extractor, FrontEnd
from insulscope.sensors import StreamFormat, same_rate
from insulscope.windows import Windows

PAPER_RATE_HZ = 384_000.0
STATISTICS = ("mean", "rms", "maximum", "minimum", "variance", "standard deviation")


def statistics(samples: Floats) -> Floats:
    """Return the six STATISTICS of each (window, sample) row. The last two are over n - 1."""
    length = samples.shape[1]
    mean = samples.mean(axis=1)
    centred = samples - mean[:, None]
    squares = np.einsum("ij,ij->i", centred, centred)
    rms, variance = np.sqrt(squares / length + mean**2), squares / (length - 1)
    columns = (mean, rms, samples.max(axis=1), samples.min(axis=1), variance, np.sqrt(variance))
    return np.stack(columns, axis=1)


@dataclass(frozen=True)
class PaperUltrasound(FrontEnd):
    """Six statistics of each window, optionally companded (unlike the paper), then scaled.

    Quiet cases span a sixtieth of the loud ones' range, and their variance a 3,600th. Scaled
    linearly they share a few int8 steps, and a logarithmic curve spreads them out.
    """

    kind = "paper-ultrasound"
    rate_hz: float = PAPER_RATE_HZ
    # For each statistic: where the curve turns from linear to logarithmic, and its range after.
    knees: tuple[float, ...] | None = None
    lows: tuple[float, ...] = (0.0,) * len(STATISTICS)
    highs: tuple[float, ...] = (1.0,) * len(STATISTICS)

    def __post_init__(self) -> None:
        stored = [self.knees or (1,) * len(STATISTICS), self.lows, self.highs]
        knees, lows, highs = scaling = np.array(stored, float)
        fits = scaling.shape[1:] == self.feature_shape and np.isfinite(scaling).all()
        if not (fits and min(*knees, *(highs - lows)) > 0 and 1000 < self.rate_hz <= PAPER_RATE_HZ):
            raise ValueError("the rate or the scaling is out of range")

    @property
    def lowest_rate_hz(self) -> float:
        """The model's own rate, since the statistics depend on the bandwidth."""
        return self.rate_hz

    @property
    def feature_shape(self) -> tuple[int, ...]:
        """One value for each statistic."""
        return (len(STATISTICS),)

    def extractor(self, stream: StreamFormat) -> Extractor:
        """Return an extractor that first brings a faster stream down to the model's rate."""
        if same_rate(stream.rate_hz, self.rate_hz):
            return lambda windows: statistics(windows.samples)
        length = StreamFormat(self.sensor, self.rate_hz).window_samples
        resampler = WindowResampler(stream.rate_hz, self.rate_hz, length)

        def extract(windows: Windows) -> Floats:
            counts = resampler.push(to_q15(windows.samples), continues=windows.position > 0)
            return statistics((counts / Q15_ONE).astype(np.float32))

        return extract

    def fitted_to(self, features: Floats, *, compand: bool) -> "PaperUltrasound":
        """Return the front end that scales these training features to 0 to 1."""
        knees = np.maximum(np.percentile(np.abs(features), 10, axis=0), 1e-12)
        curved = replace(self, knees=tuple(knees.tolist()) if compand else None)
        values = curved._companded(features)
        lows, highs = values.min(axis=0), values.max(axis=0)
        highs = np.where(highs > lows, highs, lows + 1)
        return replace(curved, lows=tuple(lows.tolist()), highs=tuple(highs.tolist()))

    def encode(self, features: Floats) -> Floats:
        """Scale the features. Values past the training range saturate, as they would in int8."""
        scaled = (self._companded(features) - self.lows) / np.subtract(self.highs, self.lows)
        encoded: Floats = scaled.clip(0, 1).astype(np.float32)
        return encoded

    def _companded(self, features: Floats) -> Doubles:
        values = features.astype(np.float64)
        return np.arcsinh(values / self.knees) if self.knees else values
