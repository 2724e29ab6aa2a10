"""From blocks of samples to each window's votes. Files, devices and the simulator all feed this."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from insulscope._util.arrays import Floats
from insulscope.detectors.current import Excess
from insulscope.detectors.leakage import LeakageDetectors
from insulscope.detectors.sound import SoundDetectors
from insulscope.detectors.sound.discharge import SearchState
from insulscope.dsp.mains import supply_hz
from insulscope.sensors import CurrentLimits, Sensor, StreamFormat
from insulscope.voting import Ballots, Check, Voter, VoterFactory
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
    # For each window: the nominal frequency, or None where it shows no mains.
    mains_hz: Sequence[float | None]
    # For each window: how it passed the site's limits, if it did.
    excesses: Sequence[Excess | None]
    # For each window of sound: what the search for discharge has found so far.
    evidence: Sequence[SearchState] = ()


class Pipeline:
    """The detectors of one stream's sensor, and any models, fed in blocks of any length."""

    def __init__(
        self,
        stream: StreamFormat,
        models: Sequence[VoterFactory] = (),
        mains_hz: int | None = None,
        limits: CurrentLimits | None = None,
    ) -> None:
        """Raise UserError if the stream's rate or a model does not suit."""
        self.stream = stream
        self._windower = Windower(stream)
        self._detectors: LeakageDetectors | SoundDetectors
        self.meter: LeakageMeter | SoundMeter
        if stream.sensor is Sensor.LEAKAGE:
            self._detectors = LeakageDetectors(stream, limits or CurrentLimits())
            self.meter = LeakageMeter(stream)
        else:
            self._detectors, self.meter = SoundDetectors(stream, mains_hz), SoundMeter(stream)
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
        self._detectors.gap()

    def finish(self) -> list[Decisions]:
        """End the stream. Models need whole windows, but detectors can judge a last short one."""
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
        none = [None] * count
        if isinstance(self._detectors, LeakageDetectors):
            mains_hz = [supply_hz(each.mains.hz) if each.mains else None for each in run.currents]
            return Decisions(run, ballots, mains_hz if windows else none, self._detectors.excesses)
        evidence = self._detectors.evidence
        return Decisions(run, ballots, [each.mains_hz for each in evidence], none, evidence)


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
