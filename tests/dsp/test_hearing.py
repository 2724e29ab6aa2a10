from collections import Counter

import numpy as np
import pytest
import soundfile
from scipy import signal

from insulscope.dsp.resampled import filled_to_hz
from insulscope.sensors import Sensor, Status, StreamFormat
from insulscope.windows.windowing import Windower

SECONDS = 0.5
STREAMS = [
    *((Sensor.ULTRASOUND, rate_hz) for rate_hz in (64_000, 96_000, 250_000, 384_000, 500_000)),
    *((Sensor.HETERODYNE, rate_hz) for rate_hz in (8000, 44_100, 96_000)),
]


def noise(counts, rate_hz, seed=0):
    return np.random.default_rng(seed).normal(0, counts, round(SECONDS * rate_hz))


def hum(counts, rate_hz, mains_hz=60, seconds=SECONDS):
    angle = 2 * np.pi * mains_hz * np.arange(round(seconds * rate_hz)) / rate_hz
    return counts * (np.sin(angle) + 0.3 * np.sin(3 * angle))


def wind(counts, rate_hz):
    rumble = signal.sosfilt(signal.butter(4, 200, fs=rate_hz, output="sos"), noise(1, rate_hz, 1))
    return counts * rumble / rumble.std()


def digitised(counts, step=1):
    return ((np.rint(counts / step) * step).clip(-32768, 32767) / 32768).astype(np.float32)


def each_status(samples, rate_hz, sensor=Sensor.ULTRASOUND, block=10**9):
    windower = Windower(StreamFormat(sensor, rate_hz, 1.0))
    blocks = (samples[start : start + block] for start in range(0, len(samples), block))
    return [run.status for each in blocks for run in windower.push(each) for _ in run.samples]


def statuses(*args):
    return set(each_status(*args))


def resampled(audio, from_hz, rate_hz, method):
    places = np.arange(len(audio) * rate_hz // from_hz) * from_hz / rate_hz
    return {
        "polyphase": lambda: signal.resample_poly(audio, rate_hz, from_hz),
        "fft": lambda: signal.resample(audio, len(places)),
        "linear": lambda: np.interp(places, np.arange(len(audio)), audio),
        "hold": lambda: audio[places.astype(int)],
    }[method]()


@pytest.mark.parametrize(("sensor", "rate_hz"), STREAMS)
@pytest.mark.parametrize("step", [1 / 256, 1, 256], ids=["24 bit", "16 bit", "8 bit"])
def test_hum_alone_is_no_ultrasound(sensor, rate_hz, step):
    for counts, mains_hz, hiss in [(300, 50, 0), (300, 60, 3), (20_000, 50, 3), (20_000, 60, 0)]:
        samples = digitised(hum(counts, rate_hz, mains_hz) + noise(hiss, rate_hz), step)
        assert Counter(each_status(samples, rate_hz, sensor))[Status.OK] <= 1


@pytest.mark.parametrize(("sensor", "rate_hz"), STREAMS)
def test_eight_counts_of_hiss_are_a_working_microphone(sensor, rate_hz):
    for louder in (0, hum(300, rate_hz), hum(20_000, rate_hz), wind(3000, rate_hz)):
        assert statuses(digitised(louder + noise(8, rate_hz)), rate_hz, sensor) == {Status.OK}


@pytest.mark.parametrize(("sensor", "rate_hz"), STREAMS)
@pytest.mark.parametrize("counts", [1, 2])
def test_a_converters_own_noise_is_silent(sensor, rate_hz, counts):
    samples = digitised(40 + noise(counts, rate_hz))
    assert statuses(samples, rate_hz, sensor) == {Status.SILENT}


@pytest.mark.parametrize("method", ["polyphase", "fft", "linear", "hold"])
@pytest.mark.parametrize("from_hz", [16_000, 22_050, 32_000, 44_100, 48_000])
@pytest.mark.parametrize("rate_hz", [96_000, 250_000, 384_000])
def test_resampled_audio_is_no_ultrasound(method, from_hz, rate_hz):
    for counts in (20, 300, 5000):
        samples = digitised(resampled(np.rint(noise(counts, from_hz)), from_hz, rate_hz, method))
        assert Counter(each_status(samples, rate_hz))[Status.NO_ULTRASOUND] >= 9


@pytest.mark.parametrize("from_hz", [16_000, 22_050, 48_000])
def test_the_faint_images_of_loud_bass_are_found(from_hz):
    bass = signal.lfilter([1], [1, -0.95], noise(1200, from_hz))
    samples = digitised(resampled(bass, from_hz, 96_000, "polyphase"))
    assert Counter(each_status(samples, 96_000))[Status.NO_ULTRASOUND] >= 9


def test_resampled_audio_that_starts_in_silence_is_caught_at_once():
    counts = np.concatenate([noise(0.4, 384_000), np.repeat(noise(300, 48_000), 8)])
    assert each_status(digitised(counts), 384_000)[10:] == [Status.NO_ULTRASOUND] * 10


@pytest.mark.parametrize("per_second", [10, 100, 120, 160, 1000, 3000])
def test_clicks_over_loud_audio_are_not_taken_for_images(per_second):
    counts = resampled(noise(3000, 48_000, 1), 48_000, 384_000, "fft") + noise(8, 384_000)
    counts[1900 :: 384_000 // per_second] += 9000
    assert statuses(digitised(counts), 384_000) == {Status.OK}
    assert filled_to_hz(digitised(counts), 384_000) == 192_000


@pytest.mark.parametrize("block", [777, 4800, 50_000])
def test_the_blocks_change_nothing(block):
    images = np.repeat(noise(300, 48_000), 2)
    parts = [noise(8, 96_000), *[images] * 6, noise(2.4, 96_000), hum(900, 96_000), images]
    samples = digitised(np.concatenate(parts))
    whole = each_status(samples, 96_000)
    assert set(whole) == {Status.OK, Status.SILENT, Status.NO_ULTRASOUND}
    assert each_status(samples, 96_000, block=block) == whole


@pytest.mark.parametrize("gain", [1, 0.1])
def test_no_real_recording_is_refused(shared_data, gain):
    sensors = {
        "outdoor-ultrasound/*.wav": Sensor.ULTRASOUND,
        "discharge-sound/*/*.wav": Sensor.ULTRASOUND,
        "gun-sound/*/*.flac": Sensor.HETERODYNE,
    }
    paths = {path: sensor for name, sensor in sensors.items() for path in shared_data.glob(name)}
    assert len(paths) > 80
    for path, sensor in paths.items():
        sound, rate_hz = soundfile.read(path)
        found = statuses(digitised(gain * 32768 * sound), rate_hz, sensor)
        assert found <= {Status.OK, Status.CLIPPED}, path


def test_a_few_counts_of_real_discharge_under_hum_stay_valid(shared_data):
    paths = [path for path in shared_data.glob("discharge-sound/*/*") if path.parent.name != "none"]
    assert len(paths) > 30
    found = Counter()
    for path in paths:
        sound, rate_hz = soundfile.read(path)
        counts = 3 * sound / sound.std() + hum(2000, rate_hz, seconds=len(sound) / rate_hz)
        found.update(each_status(digitised(counts), rate_hz))
    assert found[Status.OK] >= 0.98 * found.total()
