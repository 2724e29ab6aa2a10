"""Sums up a whole recording's decisions, through the handheld's own double check."""

from collections import Counter
from collections.abc import Iterable
from typing import TypedDict

from insulscope._util.arrays import Floats
from insulscope.detectors.checks import DISCHARGE
from insulscope.pipeline import Decisions, Pipeline
from insulscope.sensors import Sensor, Status
from insulscope.summary.levels import DischargeLevels
from insulscope.voting import Finding, doubts_of, with_doubt
from insulscope_handheld.withholding import conclusion, measurement_status


class Summary(TypedDict):
    """What `inspect --json` prints for a recording, but for its name."""

    sensor: Sensor
    rate_hz: float
    seconds: float
    mains_hz: float | None
    status: Status
    # Whether the signal or any model came from the simulator, and whether the signal did.
    simulated: bool
    simulated_signal: bool
    measurements: dict[str, float | None]
    findings: dict[str, Finding]
    # The limits that `current` found passed: `peak`, `rms` or both.
    alarms: list[str]
    invalid_windows: dict[Status, int]


class FileSummary(Summary):
    """A file's summary, with its headline's kind and the channel that was read."""

    result: str
    channel: str | int
    channel_count: int


def summarise(
    pipeline: Pipeline,
    blocks: Iterable[Floats],
    mains_hz: int | None = None,
    *,
    is_cut_off: bool = False,
) -> Summary:
    """Run a whole recording through a fresh pipeline. `mains_hz` is the user's word, if any."""
    tally = _Tally(pipeline)
    samples = 0
    for block in blocks:
        samples += len(block)
        tally.add(pipeline.push(block))
    tally.add(pipeline.finish())
    stream, status = pipeline.stream, Status.CUT_OFF if is_cut_off else tally.status()
    found_hz = tally.mains_hz() or mains_hz
    findings = {
        check.name: with_doubt(
            check.finding(*conclusion(double_check, status), votes), tally.doubts.get(check.name)
        )
        for check, double_check, votes in zip(
            pipeline.checks, tally.double_checks, tally.votes, strict=True
        )
    }
    measurements = pipeline.meter.totals()
    if stream.sensor is not Sensor.LEAKAGE:
        measurements |= tally.levels.totals(findings[DISCHARGE.name])
    return Summary(
        sensor=stream.sensor,
        rate_hz=int(stream.rate_hz) if stream.rate_hz % 1 == 0 else stream.rate_hz,
        seconds=round(samples / stream.rate_hz, 6),
        mains_hz=float(found_hz) if found_hz else None,
        status=status,
        simulated=stream.simulated or any(check.simulated for check in pipeline.checks),
        simulated_signal=stream.simulated,
        measurements=measurements,
        findings=findings,
        alarms=sorted(tally.alarms),
        invalid_windows={
            cause: count
            for cause, count in tally.windows.items()
            if cause not in (Status.OK, Status.TOO_SHORT)
        },
    )


class _Tally:
    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline = pipeline
        self.double_checks = [check.double_check() for check in pipeline.checks]
        self.votes: list[Counter[int]] = [Counter() for _ in pipeline.checks]
        self.doubts: dict[str, str] = {}
        self.windows: Counter[Status] = Counter()
        self._mains_hz: Counter[float | None] = Counter()
        self.alarms: set[str] = set()
        self.levels = DischargeLevels()

    def add(self, runs: list[Decisions]) -> None:
        for decisions in runs:
            self._pipeline.meter.add(decisions.run)
            self._mains_hz.update(decisions.mains_hz)
            self.levels.add(decisions.evidence)
            for excess in filter(None, decisions.excesses):
                self.alarms.update(excess.alarms)
            self.windows[decisions.run.status] += len(decisions.mains_hz)
            self.doubts |= doubts_of(self._pipeline.checks, decisions.ballots)
            for double_check, votes, ballots in zip(
                self.double_checks, self.votes, decisions.ballots, strict=True
            ):
                votes.update(ballots.votes)
                for vote in ballots.votes:
                    double_check.add(vote)

    def status(self) -> Status:
        status = Status(measurement_status({str(each): n for each, n in self.windows.items()}))
        has_votes = any(double_check.total() for double_check in self.double_checks)
        return Status.TOO_SHORT if status is Status.OK and not has_votes else status

    def mains_hz(self) -> float | None:
        detector = self.double_checks[0]
        # In sound only discharge shows the mains, and a stray vote for it shows nothing.
        is_sound = self._pipeline.stream.sensor is not Sensor.LEAKAGE
        if is_sound and detector.likely() == detector.normal:
            return None
        return next((hz for hz, _ in self._mains_hz.most_common() if hz), None)
