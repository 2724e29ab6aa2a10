"""Turns a finding's evidence into what the page embeds: spectrograms, a phase pattern and a clip.

Pictures are bare pixels and paths, with their axes in the page. A matplotlib figure would take
longer than all the rest.
"""

import base64
import io
import math
from dataclasses import dataclass

import numpy as np
import soundfile
from matplotlib import colormaps
from PIL import Image

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.heterodyne import AUDIO_RATE_HZ, DownShifter
from insulscope.pipeline import Pipeline
from insulscope.sensors import NOMINAL_MAINS_HZ, Sensor, StreamFormat
from insulscope.store.evidence import Evidence
from insulscope.store.records import Reading
from insulscope.windows import Windows
from insulscope.windows.patterns import phase_pattern

# The length shown, a spectrogram's frame, and its highest frequency.
_VIEW = {
    Sensor.ULTRASOUND: (5.0, 0.0005, 120_000),
    Sensor.HETERODYNE: (5.0, 0.004, 8000),
    Sensor.LEAKAGE: (10.0, 0.1, 1000),
}
_CLOSE_UP_S = 0.1
_TUNING_RANGE_HZ = (25_000, 60_000)
# Scales never shrink below these, so that noise looks as flat as it is.
_LEAST_COLOUR_DB = 25
_LEAST_PATTERN_DB = 6
_COLOURS = colormaps["magma_r"](np.arange(256), bytes=True)[:, :3]
_CLIP_RATE_HZ = 16_000
_WAVE_POINTS = 400


@dataclass(frozen=True)
class Curve:
    """Values from `low` to `high`, as SVG points in a square of 100."""

    points: str
    low: float
    high: float


@dataclass(frozen=True)
class EvidencePlots:
    """Plots of the few seconds of a reading with most evidence. Images and sound are data URIs."""

    start_s: float
    seconds: float
    top_hz: float
    spectrogram: str
    # The loudest tenth of a second: a spectrogram of sound, or the waveform of a current.
    close_up: str | Curve
    # None if no window was valid.
    pattern: Curve | None
    pattern_hz: float
    clip: str
    # The frequency that the clip was shifted down from, if it was.
    tuned_hz: float | None


def plot_evidence(evidence: Evidence, reading: Reading) -> EvidencePlots | None:
    """Plot a reading's evidence. None if it is too short; UserError if it cannot be read."""
    stream = reading.stream
    _, frame_s, top_hz = _VIEW[stream.sensor]
    if reading.seconds < 2 * _CLOSE_UP_S:
        return None
    start, samples, windows = _excerpt(evidence, reading)
    samples = np.nan_to_num(samples, posinf=0, neginf=0)
    power, bin_hz = _power(samples, stream.rate_hz, frame_s, top_hz)
    # Columns of one window hold whole half-cycles of either mains, so they show no false stripes.
    pooled = max(1, round(0.05 / frame_s))
    overview = power[: len(power) // pooled * pooled].reshape(-1, pooled, power.shape[1]).mean(1)
    close_up: str | Curve
    if reading.is_sound:
        frames = round(_CLOSE_UP_S / frame_s)
        first = _around(int(power[:, power.shape[1] // 6 :].sum(1).argmax()), frames, len(power))
        close_up = _picture(power[first : first + frames])
    else:
        close_up = _waveform(samples, stream.rate_hz)
    tuned_hz = _tuning_hz(power, bin_hz) if stream.sensor is Sensor.ULTRASOUND else None
    pattern, pattern_hz = _pattern(windows, reading) if windows else (None, 0)
    return EvidencePlots(
        start / stream.rate_hz,
        len(samples) / stream.rate_hz,
        bin_hz * power.shape[1],
        _picture(overview),
        close_up,
        pattern,
        pattern_hz,
        _clip(samples, stream, tuned_hz),
        tuned_hz,
    )


def _excerpt(evidence: Evidence, reading: Reading) -> tuple[int, Floats, Windows | None]:
    """Return the stretch that the detectors flag most: its start, samples and best windows."""
    stream, pipeline = reading.stream, Pipeline(reading.stream)
    length = round(_VIEW[stream.sensor][0] / stream.sensor.window_s) * stream.window_samples
    best: tuple[int, Floats, Windows | None] = 0, np.zeros(0, np.float32), None
    best_score, before = (-1, -1, 0.0), best[1]
    for index, block in enumerate(evidence.blocks(reading.evidence, length)):
        scores, all_flagged = [], 0
        for each in pipeline.push(block):
            flagged = sum(
                vote >= 0 and vote != check.normal
                for check, ballots in zip(pipeline.checks, each.ballots, strict=True)
                for vote in ballots.votes
            )
            all_flagged += flagged
            if each.run.windows:
                scores.append((flagged, len(each.run.samples), each.run.windows))
        totals = all_flagged, sum(each[1] for each in scores)
        if (score := (*totals, float(np.nansum(block * block)))) > best_score:
            windows = max(scores, key=lambda each: each[:2])[2] if scores else None
            # A short last block is filled out with what came before it.
            lead = before[len(block) :]
            best_score, best = score, (index * length - len(lead), np.append(lead, block), windows)
        before = block
    return best


def _power(samples: Floats, rate_hz: float, frame_s: float, top_hz: float) -> tuple[Floats, float]:
    """Return (frame, bin) power, and the width of a bin."""
    length = round(frame_s * rate_hz)
    frames = samples[: len(samples) // length * length].reshape(-1, length)
    tapered = (frames - frames.mean()) * np.hanning(length).astype(np.float32)
    spectra = np.fft.rfft(tapered)[:, : min(length // 2, round(top_hz * length / rate_hz))]
    return (spectra.real**2 + spectra.imag**2).astype(np.float32), rate_hz / length


def _around(middle: int, length: int, total: int) -> int:
    return max(0, min(middle - length // 2, total - length))


def _picture(power: Floats) -> str:
    level_db = 10 * np.log10(power.T[::-1] + 1e-20)
    low, high = np.percentile(level_db, (25, 99.8))
    shades = ((level_db - low) / max(high - low, _LEAST_COLOUR_DB)).clip(0, 1) * 255
    image = io.BytesIO()
    Image.fromarray(_COLOURS[shades.astype(np.uint8)]).save(
        image, "JPEG", quality=85, subsampling=0
    )
    return _data_uri("image/jpeg", image)


def _curve(values: Doubles | Floats, low: float, high: float) -> Curve:
    across, down = np.linspace(0, 100, len(values)), 100 * (high - values) / (high - low)
    return Curve(" ".join(map("{:.1f},{:.1f}".format, across, down)), low, high)


def _waveform(samples: Floats, rate_hz: float) -> Curve:
    length = round(_CLOSE_UP_S * rate_hz)
    part = samples[_around(int(np.abs(samples).argmax()), length, len(samples)) :][:length]
    # Each point keeps its stretch's extreme, so that no pulse falls between two.
    pieces = np.array_split(part, min(len(part), _WAVE_POINTS))
    extremes = np.array([piece[np.abs(piece).argmax()] for piece in pieces])
    peak = float(np.abs(extremes).max()) or 1.0
    return _curve(extremes, -peak, peak)


def _pattern(windows: Windows, reading: Reading) -> tuple[Curve, float]:
    """Return the phase pattern at the mains found, or else at the one with the deeper pattern."""
    tried = [reading.mains_hz] if reading.mains_hz else list(map(float, NOMINAL_MAINS_HZ))
    folds = {hz: phase_pattern(windows, reading.stream.rate_hz, hz) for hz in tried}
    mains_hz = max(folds, key=lambda hz: np.ptp(folds[hz]))
    pattern = np.append(folds[mains_hz], folds[mains_hz][0])
    high = float(pattern.max())
    high = max(math.ceil(high), _LEAST_PATTERN_DB) if reading.is_sound else high or 1.0
    return _curve(pattern, 0, high), mains_hz


def _tuning_hz(power: Floats, bin_hz: float) -> float:
    """Return the frequency whose level varies most, which ignores hiss and steady tones."""
    lowest, highest = (round(hz / bin_hz) for hz in _TUNING_RANGE_HZ)
    band = power[:, lowest : min(highest, power.shape[1] - 1)]
    return bin_hz * (lowest + int((band.mean(0) - np.median(band, 0)).argmax()))


def _clip(samples: Floats, stream: StreamFormat, tuned_hz: float | None) -> str:
    rate_hz = stream.rate_hz
    if tuned_hz:
        samples, rate_hz = DownShifter(rate_hz, tuned_hz).push(samples), AUDIO_RATE_HZ
    audio = np.fft.irfft(np.fft.rfft(samples), round(len(samples) * _CLIP_RATE_HZ / rate_hz))
    audio -= audio.mean()
    # Normalise by a percentile and the RMS, so that neither one click nor hiss sets the volume.
    loudest = max(np.percentile(np.abs(audio), 99.9), 6 * audio.std(), 1e-12)
    file = io.BytesIO()
    soundfile.write(file, (0.7 * audio / loudest).clip(-0.9, 0.9), _CLIP_RATE_HZ, format="MP3")
    return _data_uri("audio/mpeg", file)


def _data_uri(kind: str, content: io.BytesIO) -> str:
    return f"data:{kind};base64,{base64.b64encode(content.getvalue()).decode('ascii')}"
