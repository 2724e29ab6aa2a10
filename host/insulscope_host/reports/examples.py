"""One window of each class: raw, filtered, and as a spectrogram."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import signal

from insulscope._util.arrays import Doubles, Floats
from insulscope.frontends.paper_leakage import PAPER_RATE_HZ, PaperFilters, spectrogram_db
from insulscope.plots.figures import BLUE, GREEN, data_uri, drawing
from insulscope.sensors import Sensor, StreamFormat
from insulscope_host.datasets import Dataset, Entry
from insulscope_host.datasets.workers import valid_windows
from insulscope_host.reports.document import Plot, Section
from insulscope_host.reports.plots import PAGE_WIDTH_IN

_MOST_CLASSES = 8
_HIGH_PASS_HZ = {Sensor.ULTRASOUND: 20_000, Sensor.HETERODYNE: 750}
_FRAME_S = {Sensor.ULTRASOUND: 0.0007, Sensor.HETERODYNE: 0.003}
_RANGE_DB = 85
# A whole window of leakage has a hundred cycles, too many to see the shape of one.
_LEAKAGE_SHOWN_S = 0.3


@dataclass(frozen=True)
class _Example:
    raw: Floats
    filtered: Doubles
    # (frequency, time), from zero to `top_hz`.
    level_db: Floats
    top_hz: float


def examples_section(dataset: Dataset, columns: Sequence[str]) -> Section:
    """Return a section with an example of each combination of labels in these columns."""
    if dataset.sensor is Sensor.LEAKAGE:
        filters = "the icing paper's Butterworth and moving-average filters"
    else:
        filters = f"a high-pass filter at {_HIGH_PASS_HZ[dataset.sensor] / 1000:g} kHz"
    caption = (
        f"One window of each class: raw, after {filters}, and as a spectrogram. "
        "The colours share one scale; the waveforms do not."
    )
    return Section("Examples", [Plot(caption, partial(_draw, dataset, columns))])


def _example(entry: Entry) -> _Example | None:
    """Return the middle one of the recording's first valid windows."""
    if (run := next(valid_windows(entry), None)) is None:
        return None
    windows, stream = run[: len(run) // 2 + 1], entry.stream
    return (_leakage if stream.sensor is Sensor.LEAKAGE else _sound)(windows, stream)


def _leakage(windows: Floats, stream: StreamFormat) -> _Example:
    filtered = PaperFilters(stream).push(windows[-2:], continues=False)[-1:]
    return _Example(windows[-1], filtered[0], spectrogram_db(filtered)[0], PAPER_RATE_HZ / 2)


def _sound(windows: Floats, stream: StreamFormat) -> _Example:
    raw, rate_hz = windows[-1], stream.rate_hz
    high_pass = signal.butter(4, _HIGH_PASS_HZ[stream.sensor], "high", fs=rate_hz, output="sos")
    frame = round(_FRAME_S[stream.sensor] * rate_hz)
    power = signal.spectrogram(raw, rate_hz, "hann", frame, frame // 2)[2]
    return _Example(
        raw, signal.sosfiltfilt(high_pass, raw), 10 * np.log10(power + 1e-20), rate_hz / 2
    )


def _draw(dataset: Dataset, columns: Sequence[str]) -> str:
    found: dict[str, tuple[Entry, _Example]] = {}
    for entry in dataset.entries:
        name = ", ".join(f"{column}: {entry.value(column)}" for column in columns)
        if name not in found and len(found) < _MOST_CLASSES and (example := _example(entry)):
            found[name] = entry, example
    is_leakage = dataset.sensor is Sensor.LEAKAGE
    length, time_unit, hertz = (2, "s", 1) if is_leakage else (50, "ms", 1000)
    top_db = max(float(example.level_db.max()) for _, example in found.values())
    limits_db = (top_db - _RANGE_DB, top_db)
    with drawing(PAGE_WIDTH_IN, 1.75 * len(found) + 0.3) as figure:
        rows = figure.subfigures(len(found), squeeze=False)[:, 0]
        for row, (name, (entry, example)) in zip(rows, sorted(found.items()), strict=True):
            row.suptitle(f"{name}  ({entry.name})", x=0.01, ha="left", fontsize="medium")
            raw, filtered, image = panels = row.subplots(1, 3)
            filtered.sharey(raw)
            for axes, samples, colour in (
                (raw, example.raw, BLUE),
                (filtered, example.filtered, GREEN),
            ):
                axes.plot(
                    np.linspace(0, length, len(samples)), samples, color=colour, linewidth=0.5
                )
            raw.set_ylabel("mA" if is_leakage else "of full scale")
            extent = (0, length, 0, example.top_hz / hertz)
            shown = image.imshow(
                example.level_db,
                "magma",
                aspect="auto",
                origin="lower",
                extent=extent,
                clim=limits_db,
            )
            image.set_ylabel("Hz" if is_leakage else "kHz")
            row.colorbar(shown, ax=image, label="dB")
            for axes, what in zip(panels, ("raw", "filtered", "spectrogram"), strict=True):
                axes.set(xlim=(0, length), xlabel=f"{what}, {time_unit}")
            if is_leakage:
                peak = np.abs(example.raw).argmax() / len(example.raw)
                start_s = peak * (length - _LEAKAGE_SHOWN_S)
                for axes in (raw, filtered):
                    axes.set_xlim(start_s, start_s + _LEAKAGE_SHOWN_S)
        return data_uri(figure)
