from itertools import islice

import numpy as np
import pytest
from scipy import signal

from insulscope.dsp.resampled import filled_to_hz, resampled_from_hz
from insulscope.recordings import open_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.base import Block, Gap, SourceFault
from insulscope.sources.device_stream import DeviceStream
from insulscope.sources.drivers.blocks import block_lengths

RATE_HZ, LOOK = 384_000, 76_800
TIMES_S = np.arange(LOOK) / RATE_HZ


def noise(rms, count=LOOK, seed=0):
    return np.random.default_rng(seed).normal(0, rms, count)


def digitised(counts):
    return (np.rint(counts).clip(-32768, 32767) / 32768).astype(np.float32)


def resampled(audio, method, from_hz=48_000):
    places = np.arange(len(audio) * RATE_HZ // from_hz) * from_hz / RATE_HZ
    return {
        "polyphase": lambda: signal.resample_poly(audio, RATE_HZ, from_hz),
        "fft": lambda: signal.resample(audio, len(places)),
        "linear": lambda: np.interp(places, np.arange(len(audio)), audio),
        "hold": lambda: audio[places.astype(int)],
    }[method]()


@pytest.mark.parametrize("method", ["polyphase", "fft", "linear", "hold"])
@pytest.mark.parametrize("rms", [2, 100, 5000])
@pytest.mark.parametrize("from_hz", [48_000, 44_100])
def test_resampled_audio_is_told(method, rms, from_hz):
    counts = resampled(np.rint(noise(rms, from_hz // 2)), method, from_hz)[LOOK // 2 :][:LOOK]
    assert resampled_from_hz(digitised(counts), RATE_HZ) in (from_hz, 48_000)


@pytest.mark.parametrize("hiss", [0.7, 2, 50])
@pytest.mark.parametrize("scene", ["quiet", "tone", "loud audio", "clicks", "usb frames"])
def test_a_real_microphone_passes_however_quiet(hiss, scene):
    audio, index = resampled(noise(3000, LOOK // 8, 1), "fft"), np.arange(LOOK)
    heard = {
        "quiet": 0,
        "tone": 20_000 * np.sin(2 * np.pi * 1000 * TIMES_S),
        "loud audio": audio,
        "clicks": audio + 9000 * (index % 3840 == 1900),
        "usb frames": audio + 300 * (index % 384 == 0),
    }[scene]
    samples = digitised(heard + noise(hiss))
    assert resampled_from_hz(samples, RATE_HZ) is None
    assert filled_to_hz(samples, RATE_HZ) == 192_000


def test_no_real_recording_is_refused(shared_data):
    paths = [
        *shared_data.glob("outdoor-ultrasound/*.wav"),
        *shared_data.glob("discharge-sound/*/*"),
    ]
    assert len(paths) > 60
    for recording in map(open_recording, paths):
        rate_hz = recording.stream.rate_hz
        assert not resampled_from_hz(next(recording.blocks(round(rate_hz / 5))), rate_hz)


@pytest.mark.parametrize("rate_hz", [666.7, 1009, 10_000, 10_002.5])
def test_any_ten_leakage_blocks_are_one_window(rate_hz):
    stream = StreamFormat(Sensor.LEAKAGE, rate_hz)
    lengths = list(islice(block_lengths(stream), 30))
    assert {sum(lengths[start : start + 10]) for start in range(20)} == {stream.window_samples}


class Feed:
    def __init__(self, stream):
        self.is_leakage = stream.sensor is Sensor.LEAKAGE
        self.device_stream = DeviceStream(stream, "probe", 1 if self.is_leakage else 2**-15)
        self.device_stream.opened(stream.rate_hz, "probe")
        self.device_stream.drain()
        self.stream, self.now_s = stream, 100.0

    def __call__(self, values):
        length = next(block_lengths(self.stream))
        raw = np.asarray(values, float) if self.is_leakage else np.rint(values).astype("<i2")
        for block in raw.reshape(-1, length):
            self.now_s += length / self.stream.rate_hz
            self.device_stream.samples(block.tobytes(), self.now_s)
        return self.device_stream.drain()


def leakage():
    return Feed(StreamFormat(Sensor.LEAKAGE, 10_000, 50, noise_floor_ma=0.02))


@pytest.mark.parametrize("period", [2, 48, 777, 2000, 2001, 10_000])
def test_a_frozen_buffer_is_known_within_a_second_and_a_half(period):
    feed = leakage()
    feed(noise(1, 20_000))
    events = feed(np.resize(noise(1, period, 1), 14_000))
    assert events[-1].cause == "probe frozen: replug it"


@pytest.mark.parametrize(
    ("level_ma", "cause"), [(0, "no current"), (0.01, "no current"), (3, "frozen")]
)
def test_a_flat_current_is_known_by_its_first_block(level_ma, cause):
    (fault,) = leakage()(np.full(6000, level_ma))
    assert cause in fault.cause


def test_a_railed_current_still_reaches_the_alarms():
    events = leakage()(np.full(6000, 50))
    assert [event.railed for event in events] == [True] * 3


def test_a_steady_sine_with_a_count_of_noise_is_not_frozen():
    sine = np.sin(2 * np.pi * np.arange(40_000) / 200)
    events = leakage()(np.rint(1000 * sine + noise(0.3, 40_000)) / 1000)
    assert [type(event) for event in events] == [Block] * 20


def test_the_gap_counts_what_was_refused():
    feed = leakage()
    feed(noise(1, 2000))
    fault, gap, _ = feed(np.concatenate([np.zeros(6000), noise(1, 2000, 1)]))
    assert (type(fault), gap) == (SourceFault, Gap(6000))


def test_discard_drops_the_block_on_its_way():
    feed = leakage()
    feed(noise(1, 2000))
    feed.device_stream.discard(feed.now_s + 0.1)
    values = noise(1, 4000, 1)
    (block,) = feed(values)
    np.testing.assert_allclose(block.samples, values[2000:], rtol=1e-6)


def test_resampled_sound_that_starts_in_silence_is_caught_later():
    feed = Feed(StreamFormat(Sensor.ULTRASOUND, RATE_HZ, 1.0))
    assert len(feed(noise(0.4))) == 4
    events = feed(np.repeat(noise(300, 11 * 48_000), 8))
    assert "resampled" in events[-1].cause
