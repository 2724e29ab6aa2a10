"""Five seconds of real discharge, and of the real backgrounds that it is mixed under."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import soundfile
from scipy import signal

from benchmarks.measure import SHARED_DATA
from insulscope._util.arrays import Floats
from insulscope.sensors import Sensor, StreamFormat

SECONDS = 5
STREAMS = {
    Sensor.ULTRASOUND: StreamFormat(Sensor.ULTRASOUND, 96_000, 1.0),
    Sensor.HETERODYNE: StreamFormat(Sensor.HETERODYNE, 16_000, 1.0),
}
# Every sound is scaled to this RMS within its sensor's band.
LEVEL_DBFS = -60.0
_BAND_HZ = {Sensor.ULTRASOUND: (16_500, 46_500), Sensor.HETERODYNE: (750, 7750)}
_LABORATORY_MAINS_HZ = 60


@dataclass(frozen=True)
class Sound:
    kind: str
    samples: Floats


def discharges(sensor: Sensor) -> list[Sound]:
    """Return the laboratory's three kinds of discharge, or the middle of each gun recording."""
    if sensor is Sensor.ULTRASOUND:
        kinds = ("corona", "floating", "surface")
        return [Sound(kind, levelled(joined_in_phase(kind), sensor)) for kind in kinds]
    paths = sorted((SHARED_DATA / "gun-sound").glob("[act]*/*.flac"))
    middles = [(path.parent.name, _middle(_read(path, sensor), sensor)) for path in paths]
    return [Sound(kind, levelled(part, sensor)) for kind, part in middles if part is not None]


def backgrounds(sensor: Sensor, first: int = 0) -> Iterator[Sound]:
    """Yield hiss, and outdoor sounds over the microphone's own hiss, for ever, kind by kind."""
    if sensor is Sensor.ULTRASOUND:
        kinds = {"night": sorted((SHARED_DATA / "outdoor-ultrasound").glob("*.wav"))}
        names = ["rain", "wind"]
    else:
        kinds, names = {}, ["crickets", "rain", "wind"]
    kinds |= {name: sorted((SHARED_DATA / "outdoor-sound" / name).glob("*.ogg")) for name in names}
    length = round(SECONDS * STREAMS[sensor].rate_hz)
    for turn in range(first, 1 << 30):
        hiss = levelled(np.random.default_rng(turn).standard_normal(length), sensor)
        yield Sound("hiss", hiss)
        for kind, paths in kinds.items():
            outdoor = np.resize(_read(paths[turn % len(paths)], sensor), length)
            yield Sound(kind, levelled(outdoor, sensor) + 0.1 * hiss)


def levelled(samples: Floats, sensor: Sensor) -> Floats:
    """Return the sound with LEVEL_DBFS in the sensor's band."""
    spectrum = np.fft.rfft(samples, norm="forward")
    frequency_hz = np.fft.rfftfreq(len(samples), 1 / STREAMS[sensor].rate_hz)
    low_hz, high_hz = _BAND_HZ[sensor]
    power = 2 * np.sum(np.abs(spectrum[(low_hz < frequency_hz) & (frequency_hz < high_hz)]) ** 2)
    return (samples * 10 ** (LEVEL_DBFS / 20) / np.sqrt(power)).astype(np.float32)


def joined_in_phase(kind: str) -> Floats:
    """Return whole mains cycles of one kind's clips, each shifted to follow the one before."""
    rate_hz = STREAMS[Sensor.ULTRASOUND].rate_hz
    cycle = round(rate_hz / _LABORATORY_MAINS_HZ)
    high_pass = signal.butter(4, 16_000, "high", fs=rate_hz, output="sos")
    pieces, pattern = [], np.zeros(cycle // 2 + 1, complex)
    for path in sorted((SHARED_DATA / "discharge-sound" / kind).glob("*.wav")):
        clip = signal.sosfiltfilt(high_pass, soundfile.read(path)[0])
        cycles = len(clip) // cycle - 1
        own = np.fft.rfft(np.abs(clip[: cycles * cycle]).reshape(cycles, cycle).mean(axis=0))
        own[0], own[13:] = 0, 0
        shift = int(np.fft.irfft(own * pattern.conj()).argmax())
        pattern += own * np.exp(2j * np.pi * np.arange(len(own)) * shift / cycle)
        pieces.append(clip[shift : shift + cycles * cycle])
    return np.resize(np.concatenate(pieces), round(SECONDS * rate_hz)).astype(np.float32)


def _read(path: Path, sensor: Sensor) -> Floats:
    """Return a recording at the sensor's rate. Audio is shifted up by 18 kHz for ultrasound."""
    samples, rate_hz = soundfile.read(path)
    wanted_hz = round(STREAMS[sensor].rate_hz)
    samples = signal.resample_poly(samples - samples.mean(), wanted_hz, rate_hz)
    if sensor is Sensor.HETERODYNE or rate_hz >= wanted_hz:
        return samples
    # We have no ultrasound of rain or wind, so three copies of the audio stand side by side.
    analytic, cycles = signal.hilbert(samples), np.arange(len(samples)) / wanted_hz
    return sum(
        (analytic * np.exp(2j * np.pi * hz * cycles)).real for hz in (17_300, 26_170, 35_830)
    )


def _middle(samples: Floats, sensor: Sensor) -> Floats | None:
    spare = len(samples) - round(SECONDS * STREAMS[sensor].rate_hz)
    return samples[spare // 2 : len(samples) - (spare - spare // 2)] if spare >= 0 else None
