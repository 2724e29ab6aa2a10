"""The sound of an insulator, through an ultrasonic microphone or a heterodyne gun."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass
from typing import ClassVar

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.sensors import Sensor, StreamFormat
from insulscope.simulator import acoustics
from insulscope.simulator.acoustics import Convolver, Surroundings, causal_response, low_pass
from insulscope.simulator.discharges import CASES, Spot
from insulscope.simulator.randomness import Mains, Wander, log_uniform
from insulscope.simulator.scene import Scene, digitise, require_among, require_within

BLOCK_S = 0.1
# Room for the branches of a spark that starts just before a block ends.
_OVERHANG_S = 2e-4
# The paper's microphone filters at 160 kHz for a rate of 384 kHz.
_ANTI_ALIAS = 160 / 384
_YES_NO = ("no", "yes")


@dataclass(frozen=True)
class UltrasoundScene(Scene):
    """One of the ultrasound paper's cases, 1 to 6, in fractions of full scale."""

    case: int = 1
    _: KW_ONLY
    distance_m: float = acoustics.PAPER_DISTANCE_M
    mains_hz: float = 60.0
    rate_hz: float = 384_000.0

    _SENSOR: ClassVar[Sensor] = Sensor.ULTRASOUND
    _RATES_HZ: ClassVar[tuple[float, float]] = (96_000, 500_000)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_among("case", self.case, CASES)
        require_within("distance", self.distance_m, 0.1, 100, "m")
        require_within("sample rate", self.rate_hz, *self._RATES_HZ, "Hz")

    @property
    def stream(self) -> StreamFormat:
        """The format of the samples."""
        return StreamFormat(self._SENSOR, self.rate_hz, full_scale=1.0, simulated=True)

    def _condition(self) -> dict[str, str]:
        case = CASES[self.case]
        return {
            "perforated": _YES_NO[case.perforated],
            "contaminated": _YES_NO[case.contaminated],
            "case": str(self.case),
            "wet": _YES_NO[case.wet],
            "distance_m": f"{self.distance_m:g}",
        }

    def _endless(self) -> Iterator[Floats]:
        frequency_hz = acoustics.response_frequencies_hz(self.rate_hz)
        microphone = acoustics.microphone_gain(self._site_rng("microphone"), frequency_hz)
        anti_alias = low_pass(frequency_hz, _ANTI_ALIAS * self.rate_hz, 8)
        block_samples = round(BLOCK_S * self.rate_hz)
        for block in self._analogue(self.rate_hz, block_samples, microphone, anti_alias):
            yield digitise(block, 1.0, 16)

    def _analogue(
        self, rate_hz: float, block_samples: int, transducer: Doubles, electronics: Doubles
    ) -> Iterator[Floats]:
        """Yield the analogue signal. The hiss passes through the electronics alone."""
        mains = Mains(self._specimen_rng(self.case, "mains"), self.mains_hz)
        spots = [
            Spot(kind, self._specimen_rng(kind.name), self._specimen_rng(self.case, kind.name))
            for kind in CASES[self.case].mechanisms
        ]
        length = block_samples + math.ceil(_OVERHANG_S * rate_hz)
        responses = self._responses(spots, rate_hz, transducer, electronics)
        convolve = Convolver(responses, length, block_samples)

        noise = self._specimen_rng(self.case, "noise")
        gusts = Wander(noise, 2.0)
        site = self._site_rng("disturbance")
        gustiness, clicks_per_s = site.uniform(0, 0.3), log_uniform(site, 0.1, 5)
        block_s = block_samples / rate_hz
        ramp = np.linspace(0, 1, block_samples, endpoint=False, dtype=np.float32)
        rows = np.zeros((len(responses), length), np.float32)
        ambient, hiss = rows[-2:, :block_samples]
        # The first block only fills the filters, so that the sound does not fade in.
        for index in itertools.count(-1):
            start_s = index * block_s
            for row, spot in zip(rows, spots, strict=False):
                delays_s, sizes = spot.pulses(mains, start_s, block_s)
                row.fill(0)
                np.add.at(row, (delays_s * rate_hz).astype(np.intp), sizes.astype(np.float32))
            noise.standard_normal(dtype=np.float32, out=hiss)
            noise.standard_normal(dtype=np.float32, out=ambient)
            first, last = np.exp(gustiness * gusts.at(start_s + np.array([0, block_s]))).tolist()
            ambient *= first + (last - first) * ramp
            # Twigs and grit tick at any phase, each with the energy of about 1 ms of background.
            clicks = noise.integers(block_samples, size=noise.poisson(clicks_per_s * block_s))
            ambient[clicks] += noise.lognormal(0, 0.7, len(clicks)) * math.sqrt(1e-3 * rate_hz)
            block = convolve(rows)
            if index >= 0:
                yield block

    def _responses(
        self, spots: list[Spot], rate_hz: float, transducer: Doubles, electronics: Doubles
    ) -> Doubles:
        """Return the impulse response of each spot, then the background's and the hiss's."""
        frequency_hz = acoustics.response_frequencies_hz(rate_hz)
        site = Surroundings(self._site_rng("surroundings"), frequency_hz)
        gain = transducer * electronics
        sparks = [
            rate_hz * site.response(spot.spectrum(frequency_hz) * gain, self.distance_m)
            for spot in spots
        ]
        densities = [
            site.ambient() * gain * 10 ** (self.background_db / 20),
            site.self_noise() * electronics,
        ]
        return np.array(sparks + [causal_response(d * math.sqrt(rate_hz / 2)) for d in densities])


@dataclass(frozen=True)
class HeterodyneScene(UltrasoundScene):
    """The same sound from a gun's headphone socket: a band near 40 kHz, mixed down to audio."""

    _: KW_ONLY
    rate_hz: float = 48_000.0

    _SENSOR: ClassVar[Sensor] = Sensor.HETERODYNE
    _RATES_HZ: ClassVar[tuple[float, float]] = (16_000, 192_000)

    def _endless(self) -> Iterator[Floats]:
        # Fast enough to hold the mixer's sum frequencies until the audio filter removes them.
        factor = math.ceil(192_000 / self.rate_hz)
        fast_hz = factor * self.rate_hz
        block_samples = factor * round(BLOCK_S * self.rate_hz)
        frequency_hz = acoustics.response_frequencies_hz(fast_hz)

        gun = self._site_rng("gun")
        tuned_hz = gun.uniform(38e3, 42e3)
        oscillator_hz = tuned_hz - gun.uniform(1.5e3, 3e3)
        transducer = low_pass(frequency_hz - tuned_hz, gun.uniform(1.5e3, 3e3), 2)
        amplifier = gun.uniform(5, 10) * low_pass(frequency_hz - tuned_hz, 6e3, 2)
        audio = low_pass(frequency_hz, min(8e3, _ANTI_ALIAS * self.rate_hz), 8)
        smooth = Convolver(causal_response(audio)[None], block_samples, block_samples)

        radians_per_sample = 2 * np.pi * oscillator_hz / fast_hz
        oscillator = np.exp(1j * radians_per_sample * np.arange(block_samples))
        for block in self._analogue(fast_hz, block_samples, transducer, amplifier):
            mixed = block * oscillator.real.astype(np.float32)
            oscillator *= np.exp(1j * radians_per_sample * block_samples)
            yield digitise(smooth(mixed[None])[::factor], 1.0, 16)
