import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.recordings import write_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.settings import Leakage, Sound
from insulscope.simulator import LeakageScene, UltrasoundScene
from insulscope.sources.base import Block, Ended, Gap, Opened
from insulscope.sources.paced import FileSource, SimulatedSource


class Clock:
    now_s = 50.0

    def __call__(self):
        return self.now_s


def play(source, clock, seconds):
    events, end_s = source.drain(), clock.now_s + seconds
    while clock.now_s + source.wait_s() <= end_s + 1e-9:
        clock.now_s += source.wait_s()
        events += source.drain()
    return events


def joined(events):
    return np.concatenate([event.samples for event in events if isinstance(event, Block)])


def test_the_simulator_keeps_to_its_clock_and_can_be_pointed_elsewhere():
    clock, first, second = Clock(), LeakageScene(), LeakageScene(specimen=1)
    source = SimulatedSource(first, clock)
    events = play(source, clock, 2)
    assert events[0] == Opened(first.stream, "simulator")
    assert events[-1].captured_s == pytest.approx(52)
    np.testing.assert_array_equal(joined(events), np.concatenate(list(first.blocks(2))))
    source.point_at(second)
    events = play(source, clock, 1)
    assert events[0] == Gap(0)
    np.testing.assert_array_equal(joined(events), np.concatenate(list(second.blocks(1))))


def test_a_late_caller_gets_a_gap_and_no_backlog():
    clock = Clock()
    source = SimulatedSource(UltrasoundScene(), clock)
    source.drain()
    clock.now_s += 3600
    assert source.drain() == [Gap(3600 * 384_000)]


@pytest.fixture
def recording(tmp_path):
    samples = np.random.default_rng(0).integers(-999, 999, 12_000).astype(np.float32) / 32768
    write_recording(tmp_path / "a.wav", StreamFormat(Sensor.ULTRASOUND, 96_000, 1.0), [samples])
    return tmp_path / "a.wav", samples


def test_a_file_plays_at_true_speed_to_its_end(recording):
    clock, (path, samples) = Clock(), recording
    source = FileSource(Sound(source="file", file=path), clock)
    assert len(joined(play(source, clock, 0.1))) == 9600
    *events, end = play(source, clock, 5)
    np.testing.assert_array_equal(joined(events), samples[9600:])
    assert end == Ended("end of the recording")


def test_no_window_spans_the_join_of_a_repeating_file(recording):
    clock = Clock()
    source = FileSource(Sound(source="file", file=recording[0], file_repeats=True), clock)
    kinds = [type(event) for event in play(source, clock, 0.2)]
    assert kinds == [Opened, Block, Block, Block, Gap, Opened, Block]


def test_a_file_that_needs_more_names_the_key(tmp_path):
    np.save(tmp_path / "a.npy", np.arange(5000.0))
    with pytest.raises(UserError, match="file_rate_hz"):
        FileSource(Leakage(source="file", file=tmp_path / "a.npy"))
