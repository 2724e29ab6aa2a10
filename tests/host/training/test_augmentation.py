import numpy as np
import pytest

from insulscope.frontends.field_leakage import FieldLeakage
from insulscope.frontends.field_sound import sound_front_end
from insulscope.sensors import Sensor, StreamFormat
from insulscope_host.training.augmentation import excerpt_stream, excerpts
from tests.detectors.sounds import buzz, hiss, judge, times
from tests.models.signals import current


def made_from(samples, stream, front_end, copies):
    made = excerpt_stream(stream, front_end)
    source = samples.astype(np.float32)
    return made, list(excerpts(source, stream, made, copies, np.random.default_rng(0)))


def sounds_from(samples):
    stream = StreamFormat(Sensor.ULTRASOUND, 192_000)
    made, found = made_from(samples, stream, sound_front_end(stream.sensor, 96_000), 20)
    assert made.rate_hz == 96_000
    assert sum(len(each.samples) for each in found) == pytest.approx(20 * 96_000, rel=0.02)
    return [each for each in found if len(each.samples) >= 0.3 * 96_000]


def found_share(sounds, *, negatives):
    likely = [
        judge(each.samples)["findings"]["discharge"]["likely"]
        for each in sounds
        if each.is_negative == negatives
    ]
    return likely.count("present") / len(likely)


def test_discharge_stays_audible_and_negatives_do_not_pass_for_it():
    sounds = sounds_from(buzz(120, 1, rate_hz=192_000))
    assert found_share(sounds, negatives=False) > 0.8
    assert found_share(sounds, negatives=True) < 0.2
    assert np.ptp([20 * np.log10(each.samples.std()) for each in sounds]) > 20


def test_loud_hum_leaves_no_click_at_an_excerpts_ends():
    hum = 0.05 * np.sin(2 * np.pi * 57 * times(1, 192_000))
    for each in sounds_from(hiss(1, 1e-3, 192_000) + hum):
        if not each.is_negative:
            sharp = np.diff(each.samples, 2)
            assert np.abs(sharp).max() < 7 * sharp.std()


def test_a_current_keeps_its_level_while_its_mains_drifts():
    stream = StreamFormat(Sensor.LEAKAGE, 10_000)
    made, found = made_from(current(8, 10_000, 2.0), stream, FieldLeakage(stream.sensor, 2000), 20)
    assert np.median([each.samples.std() for each in found]) == pytest.approx(1.42, rel=0.05)
    peaks = [np.abs(np.fft.rfft(each.samples, 1 << 17)).argmax() for each in found]
    mains_hz = np.array(peaks) * made.rate_hz / (1 << 17)
    assert 49.5 < mains_hz.min() < 49.9 < 50.05 < mains_hz.max() < 50.5
