"""Sums up a whole recording's decisions, through the handheld's own double check."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from insulscope._util.arrays import Floats
from insulscope.pipeline import Decisions, Pipeline
from insulscope.sensors import Sensor, Status
from insulscope.voting import Check, Finding
from insulscope_handheld.double_check import (
    INCONCLUSIVE,
    NO_VOTE,
    UNFAMILIAR,
    DoubleCheck,
    name_of,
)
from insulscope_handheld.holes import spoiling_cause

_CAUSES = (Status.MISSING_SAMPLES, Status.CLIPPED, Status.NO_CURRENT, Status.SILENT)


class Summary(TypedDict):
    """What `inspect --json` prints for a recording, but for its name."""

    sensor: Sensor
    rate_hz: float
    seconds: float
    mains_hz: float | None
    status: Status
    simulated: bool
    measurements: dict[str, float | None]
    findings: dict[str, Finding]
    invalid_windows: dict[Status, int]


def summarise(pipeline: Pipeline, blocks: Iterable[Floats], mains_hz: int | None = None) -> Summary:
    """Run a whole recording through a fresh pipeline. `mains_hz` is the user's word, if any."""
    tally = _Tally(pipeline)
    samples = 0
    for block in blocks:
        samples += len(block)
        tally.add(pipeline.push(block))
    tally.add(pipeline.finish())
    stream, status = pipeline.stream, tally.status()
    found_hz = tally.mains_hz() or mains_hz
    return Summary(
        sensor=stream.sensor,
        rate_hz=int(stream.rate_hz) if stream.rate_hz % 1 == 0 else stream.rate_hz,
        seconds=round(samples / stream.rate_hz, 6),
        mains_hz=float(found_hz) if found_hz else None,
        status=status,
        simulated=stream.simulated or any(check.simulated for check in pipeline.checks),
        measurements=pipeline.meter.totals(),
        findings={
            check.name: _finding(check, double_check, status)
            for check, double_check in zip(pipeline.checks, tally.double_checks, strict=True)
        },
        invalid_windows={cause: tally.windows[cause] for cause in _CAUSES if tally.windows[cause]},
    )


class _Tally:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.double_checks = [check.double_check() for check in pipeline.checks]
        self.windows: Counter[Status] = Counter()
        self._mains_hz: Counter[int | None] = Counter()

    def add(self, runs: list[Decisions]) -> None:
        for decisions in runs:
            self._pipeline.meter.add(decisions.run)
            self._mains_hz.update(decisions.mains_hz)
            self.windows[decisions.run.status] += len(decisions.mains_hz)
            for double_check, ballots in zip(self.double_checks, decisions.ballots, strict=True):
                for vote in ballots.votes:
                    double_check.add(vote)

    def status(self) -> Status:
        total = self.windows.total() - self.windows[Status.TOO_SHORT]
        if cause := spoiling_cause({each: self.windows[each] for each in _CAUSES}, total):
            return Status(cause)
        if any(sum(double_check.votes) for double_check in self.double_checks):
            return Status.OK
        return next((cause for cause in _CAUSES if self.windows[cause]), Status.TOO_SHORT)

    def mains_hz(self) -> int | None:
        detector = self.double_checks[0]
        # In sound only discharge shows the mains, and a stray vote for it shows nothing.
        is_sound = self._pipeline.stream.sensor is not Sensor.LEAKAGE
        if is_sound and detector.likely() == detector.normal:
            return None
        return next((hz for hz, _ in self._mains_hz.most_common() if hz), None)


def _finding(check: Check, double_check: DoubleCheck, status: Status) -> Finding:
    verdict, likely = double_check.verdict(), double_check.likely()
    votes = dict(zip(check.labels, double_check.votes, strict=False))
    if double_check.votes[UNFAMILIAR]:
        votes["unfamiliar"] = double_check.votes[UNFAMILIAR]
    if status is not Status.OK and likely in (check.normal, NO_VOTE):
        # What the valid windows found stands, but they cannot vouch for the others.
        verdict, likely, votes = INCONCLUSIVE, NO_VOTE, {}
    finding = Finding(
        verdict=name_of(verdict, check.labels),
        likely=name_of(likely, check.labels) or None,
        votes=votes,
        normal=None if check.normal is None else check.labels[check.normal],
    )
    if check.simulated:
        finding["simulated"] = True
    return finding
