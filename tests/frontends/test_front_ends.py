import json

import numpy as np
import pytest
from scipy import signal

from insulscope.frontends import front_end_from_json
from insulscope.frontends.field_leakage import FieldLeakage
from insulscope.frontends.field_sound import sound_front_end
from insulscope.sensors import Sensor, StreamFormat
from tests.detectors.sounds import buzz, hiss
from tests.models.signals import current, features_of

ULTRASOUND = StreamFormat(Sensor.ULTRASOUND, 96_000)
SOUND = sound_front_end(Sensor.ULTRASOUND, 96_000)
LEAKAGE = FieldLeakage(Sensor.LEAKAGE, 2000)


def leakage_features(samples, rate_hz, **block):
    return features_of(LEAKAGE, StreamFormat(Sensor.LEAKAGE, rate_hz), samples, **block)


@pytest.mark.parametrize(
    ("sensor", "rate_hz"),
    [(Sensor.ULTRASOUND, rate) for rate in (64_000, 96_000, 128_000, 250_000, 500_000)]
    + [(Sensor.HETERODYNE, rate) for rate in (8000, 11_025, 44_100)],
)
def test_a_sound_front_end_fits_its_own_rate_and_any_faster(sensor, rate_hz):
    front_end = sound_front_end(sensor, rate_hz)
    assert front_end.lowest_rate_hz <= rate_hz
    assert front_end_from_json(json.loads(json.dumps(front_end.to_json()))) == front_end
    for rate in (front_end.lowest_rate_hz, rate_hz, 2 * rate_hz):
        features = features_of(front_end, StreamFormat(sensor, rate), buzz(120, 0.26, rate_hz=rate))
        assert features.shape == (5, *front_end.feature_shape)
        assert features.dtype == np.float32
        assert np.isfinite(features).all()


@pytest.mark.parametrize("gain", [0.1, 2])
def test_gain_changes_no_sound_feature(gain):
    sound = buzz(100, 0.5)
    plain, changed = (features_of(SOUND, ULTRASOUND, each) for each in (sound, gain * sound))
    assert np.allclose(changed, plain, atol=0.01)


def test_sound_features_do_not_depend_on_the_blocks():
    sound = buzz(100, 0.5)
    whole, cut = (features_of(SOUND, ULTRASOUND, sound, block) for block in (None, 3001))
    assert np.allclose(cut, whole, atol=1e-3)


def test_a_faster_recording_gives_the_same_sound_features():
    sound = buzz(120, 1)
    faster = features_of(
        SOUND, StreamFormat(Sensor.ULTRASOUND, 384_000), signal.resample(sound, 384_000)
    )
    assert np.abs((faster - features_of(SOUND, ULTRASOUND, sound)).mean(axis=0)).max() < 0.2


def test_either_mains_gives_like_features_and_another_rhythm_does_not():
    at_50, at_60, other = (
        features_of(SOUND, ULTRASOUND, buzz(rhythm_hz, 1))[3:].mean(axis=0)
        for rhythm_hz in (100, 120, 83)
    )
    assert np.linalg.norm(at_50 - at_60) < 0.5 * np.linalg.norm(at_50 - other)


@pytest.mark.parametrize("peak_ma", [0.02, 1, 900])
def test_only_the_first_leakage_feature_follows_the_level(peak_ma):
    plain = leakage_features(current(4, 10_000), 10_000)
    changed = leakage_features(-current(4, 10_000, peak_ma), 10_000)
    assert np.exp(changed[:, 0]) == pytest.approx(peak_ma * np.sqrt(1.01 / 2), rel=0.005)
    assert np.allclose(changed[:, 1:], plain[:, 1:], atol=0.02)


@pytest.mark.parametrize("polarity", [1, -1])
@pytest.mark.parametrize("lead", [0.2, 1.3])
def test_a_one_sided_discharge_shows_the_currents_lead_in_either_polarity(lead, polarity):
    phases = 2 * np.pi * 50 * np.arange(4000) / 2000 + 1
    glow = 0.1 * np.maximum(np.sin(phases) - 0.8, 0)
    (features,) = leakage_features(polarity * (np.sin(phases + lead) + glow), 2000)
    assert complex(*features[-4:-2]) == pytest.approx(np.exp(-4j * lead), abs=0.2)


@pytest.mark.parametrize("rate_hz", [2000, 2048, 5000, 44_100])
def test_leakage_features_do_not_depend_on_the_blocks(rate_hz):
    samples = current(6, rate_hz)
    whole, cut = (leakage_features(samples, rate_hz, block=block) for block in (None, 777))
    assert whole.shape == (3, *LEAKAGE.feature_shape)
    assert np.allclose(cut, whole, atol=1e-3)


@pytest.mark.parametrize("rate_hz", [500, 666.7, 1000])
@pytest.mark.parametrize(("dc_ma", "ac_ma"), [(1, 0), (0, 1)])
def test_slow_and_mainsless_currents_give_finite_features(rate_hz, dc_ma, ac_ma):
    front_end = FieldLeakage(Sensor.LEAKAGE, rate_hz)
    samples = dc_ma + current(4, rate_hz, ac_ma, mains_hz=60.1) + hiss(4, rate_hz=rate_hz)
    features = features_of(front_end, StreamFormat(Sensor.LEAKAGE, rate_hz, dc=True), samples)
    assert features.shape == (2, *front_end.feature_shape)
    assert np.isfinite(features).all()
