"""Valid windows of signal, with the analysis that detectors and models share."""

from dataclasses import dataclass

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import FilterBank
from insulscope.dsp.envelopes import EnvelopeFollower, Envelopes
from insulscope.sensors import StreamFormat


@dataclass(slots=True)
class Windows:
    """Consecutive valid windows."""

    # (window, sample)
    samples: Floats
    # The valid windows that came just before these. At 0, whatever keeps state starts afresh.
    position: int


@dataclass(slots=True)
class SoundWindows(Windows):
    """Windows of ultrasound or heterodyne sound."""

    centres_hz: Doubles
    # (window, band, step)
    band_power: Floats
    envelopes: Envelopes

    @property
    def band_mean(self) -> Floats:
        """The (window, band) mean of band_power over the steps."""
        return self.envelopes.band_mean


@dataclass(slots=True)
class LeakageWindows(Windows):
    """Windows of leakage current."""

    mains_hz: list[float | None]


class Analyser:
    """Analyses each run of valid sound windows once, for all that vote on it."""

    def __init__(self, stream: StreamFormat) -> None:
        self._bank = FilterBank(stream.sensor, stream.rate_hz)
        self._follower = EnvelopeFollower(stream.sensor, stream.rate_hz)

    def analyse(self, samples: Floats, variance: Floats, position: int) -> Windows:
        """Take (window, sample) samples, each window's variance, and Windows.position."""
        band_power = self._bank.power(samples, continues=position > 0)
        envelopes = self._follower.push(band_power, variance, position)
        return SoundWindows(samples, position, self._bank.centres_hz, band_power, envelopes)
