"""From blocks of samples to each window's votes. Files, devices and the simulator all feed this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from insulscope._util.arrays import Floats
from insulscope.detectors.arcing import ArcingDetector
from insulscope.detectors.sound import SoundDetectors
from insulscope.dsp.envelopes import wide_band_pooling
from insulscope.dsp.mains import nominal_hz
from insulscope.sensors import Sensor, StreamFormat
from insulscope.voting import Ballots, Check, Voter, VoterFactory
from insulscope.windows import LeakageWindows
from insulscope.windows.measurements import LeakageMeter, SoundMeter
from insulscope.windows.windowing import Run, Windower
from insulscope_handheld.double_check import NO_VOTE
from insulscope_handheld.withholding import invalid_vote


@dataclass(slots=True)
class Decisions:
    """What was decided about a run of consecutive windows with one status."""

    run: Run
    # One for each of Pipeline.checks. An invalid window can vote only for a detector's finding.
    ballots: list[Ballots]
    # For each window: 50, 60, or None where it shows no mains.
    mains_hz: list[int | None]


class Pipeline:
    """The detectors of one stream's sensor, and any models, fed in blocks of any length."""

    def __init__(
        self, stream: StreamFormat, models: Sequence[VoterFactory] = (), mains_hz: int | None = None
    ) -> None:
        """Raise UserError if the stream's rate or a model does not suit."""
        self.stream = stream
        self._windower = Windower(stream)
        self._detectors: ArcingDetector | SoundDetectors
        self.meter: LeakageMeter | SoundMeter
        if stream.sensor is Sensor.LEAKAGE:
            self._detectors, self.meter = ArcingDetector(stream.rate_hz), LeakageMeter(stream)
        else:
            wide_bands = len(wide_band_pooling(stream.sensor, stream.rate_hz))
            self._detectors, self.meter = SoundDetectors(wide_bands, mains_hz), SoundMeter(stream)
        self._models: list[Voter] = [model.voter(stream) for model in models]
        # The detectors' checks come first, then each model's, in order.
        self.checks = _named_apart(
            [check for each in (self._detectors, *self._models) for check in each.checks]
        )

    def push(self, block: Floats) -> list[Decisions]:
        """Take a block, which the caller must not change later; decide the windows it completes."""
        return [self._decide(run, self._models) for run in self._windower.push(block)]

    def gap(self) -> None:
        """Note that samples were lost, so that no window or look-back spans the gap."""
        self._windower.gap()

    def finish(self) -> list[Decisions]:
        """End the stream. Models need whole windows, but `arcing` can judge a last short one."""
        return [self._decide(run, []) for run in self._windower.remainder()]

    def _decide(self, run: Run, models: Sequence[Voter]) -> Decisions:
        count, windows = len(run.samples), run.windows
        ballots = self._detectors.vote(run)
        if windows:
            ballots += [each for model in models for each in model.vote(windows)]
        else:
            for check, each in zip(self.checks, ballots, strict=False):
                each.votes = [invalid_vote(vote, check.normal) for vote in each.votes]
        ballots += [Ballots([NO_VOTE] * count) for _ in self.checks[len(ballots) :]]
        mains_hz: list[int | None] = [None] * count
        if isinstance(windows, LeakageWindows):
            mains_hz = [nominal_hz(found) if found else None for found in windows.mains_hz]
        elif windows and isinstance(self._detectors, SoundDetectors):
            mains_hz = self._detectors.mains_hz
        return Decisions(run, ballots, mains_hz)


def _named_apart(checks: list[Check]) -> tuple[Check, ...]:
    """Number the later of checks that share a name, so that none hides another."""
    named: dict[str, Check] = {}
    for check in checks:
        name, number = check.name, 1
        while name in named:
            number += 1
            name = f"{check.name} {number}"
        named[name] = replace(check, name=name)
    return tuple(named.values())
