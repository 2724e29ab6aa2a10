from itertools import islice

import numpy as np
import pytest

from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.base import Block, Discarded, Gap, SourceFault
from insulscope.sources.device_stream import DeviceStream
from insulscope.sources.drivers.blocks import block_lengths


def noise(rms, count, seed=0):
    return np.random.default_rng(seed).normal(0, rms, count)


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


def test_discard_sets_apart_the_block_on_its_way():
    feed = leakage()
    feed(noise(1, 2000))
    feed.device_stream.discard(feed.now_s + 0.1)
    values = noise(1, 4000, 1)
    discarded, block = feed(values)
    assert isinstance(discarded, Discarded)
    np.testing.assert_allclose(discarded.samples, values[:2000], rtol=1e-6)
    np.testing.assert_allclose(block.samples, values[2000:], rtol=1e-6)
