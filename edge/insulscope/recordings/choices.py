"""Chooses a file's channel, sensor and unit, or names the option that is needed."""

import numpy as np

from insulscope.errors import UserError
from insulscope.recordings.names import (
    MILLIAMPERES,
    VOLTS,
    is_current,
    known_unit,
    name_and_unit,
    words,
)
from insulscope.recordings.stereo import distinct_sounds
from insulscope.recordings.traces import ReadOptions, Trace
from insulscope.sensors import LOWEST_ULTRASOUND_RATE_HZ, Sensor, StreamFormat

_SHOWN_CHANNELS = 8


def choose_channels(traces: list[Trace], options: ReadOptions) -> list[Trace]:
    """Return the channel that is named or must be meant, then any faint ones that are live too."""
    if options.channel is not None:
        return [_named(traces, str(options.channel).strip())]
    fitting = [trace for trace in traces if trace.samples] or traces[:1]
    faint: list[Trace] = []
    if len(fitting) > 1 and fitting[0].is_audio:
        rate_hz = options.rate_hz or fitting[0].rate_hz or 0
        stream = StreamFormat(choose_sensor(fitting[0], rate_hz, options), rate_hz)
        if len(fitting) <= _SHOWN_CHANNELS:
            fitting, faint = distinct_sounds(fitting, stream)
    elif len(fitting) > 1 and options.sensor in (None, Sensor.LEAKAGE):
        fitting = [trace for trace in fitting if _says_current(trace)]
    if len(fitting) != 1:
        raise UserError(f"it has {_listing(traces)}. Choose one with --channel.")
    return fitting + faint


def _says_current(trace: Trace) -> bool:
    return trace.unit in MILLIAMPERES or is_current(trace.name)


def _named(traces: list[Trace], wanted: str) -> Trace:
    if wanted.isdecimal() and 1 <= int(wanted) <= len(traces):
        return traces[int(wanted) - 1]
    name, unit = name_and_unit(wanted)
    found = [t for t in traces if words(wanted) in (words(t.name or "?"), words(t.title or "?"))]
    found = found or [
        t for t in traces if words(t.name or "") == words(name or "") and t.unit == unit
    ]
    if len(found) != 1:
        count = "several channels are" if found else "no channel is"
        raise UserError(f"{count} called {wanted!r}. It has {_listing(traces)}; give a number.")
    return found[0]


def _listing(traces: list[Trace]) -> str:
    shown = [
        f"{number} {trace.title or 'unnamed'}" + (f" ({trace.unit})" if trace.unit else "")
        for number, trace in enumerate(traces[:_SHOWN_CHANNELS], 1)
    ]
    more = ", ..." if len(traces) > _SHOWN_CHANNELS else ""
    return f"{len(traces)} channel{'s' * (len(traces) > 1)}: {', '.join(shown)}{more}"


def choose_sensor(trace: Trace, rate_hz: float, options: ReadOptions) -> Sensor:
    """Return the sensor, having checked that the channel and its rate can be that sensor's."""
    sensor = options.sensor or trace.sensor
    if sensor is None and trace.is_audio:
        sensor = Sensor.ULTRASOUND
    if sensor is None and not (_says_current(trace) or options.unit):
        raise UserError(
            f"nothing says what it measures{f' (its unit is {trace.unit})' * bool(trace.unit)}. "
            "Give --sensor leakage, with --unit and any --scale, or --sensor ultrasound or "
            "heterodyne."
        )
    sensor = Sensor(sensor or Sensor.LEAKAGE)
    if sensor is not Sensor.LEAKAGE and trace.unit in MILLIAMPERES:
        raise UserError(f"it holds a current in {trace.unit}, not sound. Use --sensor leakage.")
    if trace.sensor not in (None, Sensor.LEAKAGE) and sensor is Sensor.LEAKAGE:
        raise UserError(f"it holds sound, not a current. Use --sensor {trace.sensor}.")
    _check_rate(sensor, rate_hz)
    return sensor


def _check_rate(sensor: Sensor, rate_hz: float) -> None:
    if sensor is Sensor.ULTRASOUND and rate_hz < LOWEST_ULTRASOUND_RATE_HZ:
        raise UserError(
            f"its rate of {rate_hz:,.6g} Hz is too low for ultrasound. For the audible output of "
            "an ultrasound gun, give --sensor heterodyne; for a time-expanded file, the true rate "
            "with --rate; for a current, --sensor leakage."
        )
    StreamFormat(sensor, rate_hz).require_usable_rate()


def _is_whole_numbers(trace: Trace) -> bool:
    return not any((np.abs(np.modf(chunk)[0]) > 0).any() for chunk in trace.chunks())


def milliamperes_per_unit(trace: Trace, options: ReadOptions) -> float:
    """Return the factor from a leakage channel's numbers to milliamperes, after --scale."""
    if trace.stated_factor and options.scale is None and _is_whole_numbers(trace):
        raise UserError(
            f"its samples are whole numbers and it states {trace.stated_factor!r}, so they may be "
            "counts. Give --scale with what one count is worth, or --scale 1."
        )
    if options.unit is None:
        if trace.unit in MILLIAMPERES:
            return MILLIAMPERES[trace.unit]
        if trace.unit in VOLTS:
            raise UserError(
                f"its samples are in {trace.unit}, not a current. If that is across a shunt of "
                f"R ohms, give --unit A and --scale with the value of {VOLTS[trace.unit]:g}/R."
            )
        found = f"its unit is {trace.unit!r}" if trace.unit else "it gives no known unit"
        raise UserError(f"{found}. Give --unit A, mA or uA, and --scale if there is a factor.")
    unit = known_unit(options.unit)
    if unit not in MILLIAMPERES:
        raise UserError(f"{options.unit!r} is no unit of current. Use A, mA or uA.")
    # An oscilloscope says volts whatever its probe, but other units are meant.
    if trace.unit in (*MILLIAMPERES, "kV") and trace.unit != unit and options.scale is None:
        raise UserError(
            f"it says {trace.unit}, but --unit says {unit}. "
            "Check --channel and --unit or, if the file is wrong, add --scale 1."
        )
    return MILLIAMPERES[unit]
