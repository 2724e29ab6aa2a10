"""Makes a recording audible."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from insulscope._util.arrays import Floats
from insulscope._util.progress import progress
from insulscope.dsp.heterodyne import AUDIO_RATE_HZ, DownShifter
from insulscope.recordings import RecordingFile, write_recording
from insulscope.sensors import Sensor

# The peak is brought to this share of full scale, with the gain limited so that hiss stays quiet.
_PEAK = 0.5
_MOST_GAIN_DB = 40.0
_BLOCK_SAMPLES = 1 << 16


def audio(recording: RecordingFile, centre_hz: float, gain_db: float) -> Iterator[Floats]:
    """Yield the ultrasound round the centre, at AUDIO_RATE_HZ."""
    shifter = DownShifter(recording.stream.rate_hz, centre_hz)
    blocks = progress(recording.blocks(_BLOCK_SAMPLES), recording.path.name)
    return (shifter.push(block, 10 ** (gain_db / 20)) for block in blocks)


def comfortable_gain_db(recording: RecordingFile, centre_hz: float) -> float:
    """Return the gain that brings the recording to a usual level."""
    peak = max(np.abs(block).max(initial=1e-9) for block in audio(recording, centre_hz, 0))
    return min(20 * float(np.log10(_PEAK / peak)), _MOST_GAIN_DB)


def write_audio(path: Path, recording: RecordingFile, centre_hz: float, gain_db: float) -> None:
    """Write a WAV that any player takes, and that reads back as a gun's recording would."""
    stream = replace(recording.stream, sensor=Sensor.HETERODYNE, rate_hz=AUDIO_RATE_HZ)
    write_recording(path, replace(stream, full_scale=1.0), audio(recording, centre_hz, gain_db))
