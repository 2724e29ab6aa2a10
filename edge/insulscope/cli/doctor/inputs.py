"""Checks the microphone, the DAQ and the headphones by using them."""

import math
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.cli.doctor.diagnosis import Diagnosis, Grade
from insulscope.dsp.hearing import NO_LIVE_ULTRASOUND_ADVICE
from insulscope.dsp.resampled import filled_to_hz
from insulscope.errors import UserError, explain
from insulscope.sensors import Sensor, Status, StreamFormat
from insulscope.settings import Leakage, Listening, Sound
from insulscope.sources.base import Block, Ended, Gap, Opened, SourceFault, Starting
from insulscope.sources.device import expected_format
from insulscope.sources.drivers.microphone import NOUNS
from insulscope.sources.listening import Headphones
from insulscope.sources.opening import follow, open_source
from insulscope.windows.windowing import Windower

_SOUND_S = 1.0
# Discharge is usually heard round 40 kHz.
_LEAST_BANDWIDTH_HZ = 44_000
_RATE_TOLERANCE = 0.25
_FIXES = {
    Status.SILENT: "Check its mute and gain, or replug it.",
    Status.CLIPPED: "Lower its gain or, on a DAQ, raise leakage.range_v.",
    Status.NO_ULTRASOUND: NO_LIVE_ULTRASOUND_ADVICE,
    Status.NO_CURRENT: "That is right on a dead line. On a live one, check the lead.",
    Status.UNDECLARED_DC: "If so, set leakage.dc. Otherwise the lead is open or the line dead.",
}


@dataclass
class ShortCapture:
    """A short capture, or why there is none."""

    stream: StreamFormat
    name: str = ""
    blocks: list[Block] = field(default_factory=list)
    problem: str | None = None

    @property
    def windows(self) -> Floats:
        """The (window, sample) signal."""
        samples = np.concatenate([block.samples for block in self.blocks])
        length = min(self.stream.window_samples, len(samples))
        return samples[: len(samples) // length * length].reshape(-1, length)


def capture_briefly(table: Sound | Leakage) -> ShortCapture:
    """Capture a second of sound, or a window of leakage."""
    capture, seconds = ShortCapture(expected_format(table)), 0.0
    try:
        with open_source(table) as source:
            for event in follow(source):
                if isinstance(event, Opened) and not capture.blocks:
                    capture.stream, capture.name = event.stream, event.name
                elif isinstance(event, Block):
                    capture.blocks.append(event)
                    seconds += len(event.samples) / capture.stream.rate_hz
                elif isinstance(event, Gap | Ended) and capture.blocks:
                    break
                elif isinstance(event, SourceFault) and not isinstance(event, Starting):
                    raise UserError(str(event))
                if seconds > 0.99 * max(_SOUND_S, table.sensor.window_s):
                    break
    except (UserError, OSError) as error:
        capture.problem = explain(error)
    return capture


def check_input(capture: ShortCapture) -> Iterator[Diagnosis]:
    """Yield the state of the device and, for ultrasound, of its bandwidth."""
    stream = capture.stream
    part = NOUNS.get(stream.sensor, "DAQ")
    if capture.problem:
        yield Diagnosis(part, Grade.FAIL, capture.problem)
        return
    windows = capture.windows
    statuses, variances = zip(*map(Windower(stream).assess, windows), strict=True)
    if stream.sensor is Sensor.LEAKAGE:
        level = f"RMS {np.sqrt(np.mean(windows**2)):.3g} mA, peak {np.abs(windows).max():.3g} mA"
    else:
        level = f"{10 * math.log10(max(np.mean(variances), 1e-12)):.0f} dBFS"
    facts = f"{capture.name} at {stream.rate_hz:,.10g} Hz, {level}."
    status, true_hz = max(statuses, key=statuses.count), _delivered_hz(capture.blocks)
    if true_hz and abs(true_hz / stream.rate_hz - 1) > _RATE_TOLERANCE:
        fix = f"But it delivers {true_hz:,.0f} samples a second. Try another USB socket or hub."
        yield Diagnosis(part, Grade.FAIL, f"{facts} {fix}")
    elif status is not Status.OK:
        grade = Grade.NOTE if status is Status.NO_CURRENT else Grade.FAIL
        cause = status[0].upper() + status[1:] + "." * (not status.endswith("?"))
        yield Diagnosis(part, grade, f"{facts} {cause} {_FIXES.get(status, '')}")
    elif stream.simulated:
        yield Diagnosis(part, Grade.NOTE, f"{facts} The signal is simulated.")
    else:
        yield Diagnosis(part, Grade.OK, facts)
    if stream.sensor is Sensor.ULTRASOUND and status is Status.OK:
        yield _check_bandwidth(windows.ravel(), stream.rate_hz)


def _delivered_hz(blocks: list[Block]) -> float | None:
    """Estimate the true sample rate, by a median since a busy computer delivers in bursts."""
    span = len(blocks) // 2
    if span < 4:
        return None
    times_s = np.array([block.captured_s for block in blocks])
    return span * len(blocks[0].samples) / float(np.median(times_s[span:] - times_s[:-span]))


def _check_bandwidth(samples: Floats, rate_hz: float) -> Diagnosis:
    top_hz = filled_to_hz(samples, rate_hz)
    facts = f"Sound or its own hiss reaches {top_hz / 1000:.0f} of {rate_hz / 2000:g} kHz."
    if top_hz < min(_LEAST_BANDWIDTH_HZ, 0.4 * rate_hz):
        fix = "Raise its gain, and use an ultrasonic microphone by its hw: name."
        return Diagnosis("bandwidth", Grade.FAIL, f"{facts} {fix}")
    if top_hz < 0.3 * rate_hz:
        fix = "It may be resampled from a lower rate: use its hw: name."
        return Diagnosis("bandwidth", Grade.NOTE, f"{facts} {fix}")
    return Diagnosis("bandwidth", Grade.OK, facts)


def check_headphones(settings: Listening, stream: StreamFormat) -> Diagnosis:
    """Check the headphones. Having none is only a note, since the probe works without them."""
    with closing(Headphones(settings)) as headphones:
        headphones.connect(stream)
        if headphones.fault:
            fix = "To aim by ear, set listening.device."
            return Diagnosis("headphones", Grade.NOTE, f"{headphones.fault} {fix}")
        return Diagnosis("headphones", Grade.OK, f"{headphones.output}.")
