import json
import subprocess
import sys

import numpy as np
import pytest
from scipy import signal

from insulscope.frontends import front_end_from_json
from insulscope.frontends.paper_leakage import (
    PAPER_RATE_HZ,
    PaperFilters,
    PaperLeakage,
    filter_taps,
    jet,
    spectrogram_db,
)
from insulscope.frontends.paper_ultrasound import PaperUltrasound, statistics
from insulscope.sensors import Sensor, StreamFormat
from insulscope.windows.windowing import Windower

BUTTERWORTH = signal.butter(2, 300, fs=PAPER_RATE_HZ)


def papers_filters(samples):
    return signal.lfilter(np.ones(6) / 6, 1, signal.lfilter(*BUTTERWORTH, samples))


def features(front_end, rate_hz, samples, blocks=1):
    stream = StreamFormat(front_end.sensor, rate_hz)
    windower, extract = Windower(stream), front_end.extractor(stream)
    pieces = np.array_split(samples.astype(np.float32), blocks)
    return np.concatenate([extract(run.windows) for each in pieces for run in windower.push(each)])


def current(rate_hz, samples):
    turns = 2 * np.pi * 50.02 * np.arange(samples) / rate_hz
    return np.sin(turns) + 0.2 * np.sin(3 * turns)


def test_the_six_statistics():
    expected = [3, 12.5**0.5, 6, 1, 14 / 3, (14 / 3) ** 0.5]
    assert statistics(np.array([[1, 2, 3, 6]], np.float32))[0] == pytest.approx(expected)


def test_a_faster_recording_is_brought_to_the_models_rate():
    times_s = np.arange(50_000) / 500_000
    within, beyond = (0.1 * np.sin(2 * np.pi * hz * times_s) for hz in (40e3, 230e3))
    rms = features(PaperUltrasound(Sensor.ULTRASOUND), 500_000, within + beyond)[:, 1]
    assert rms == pytest.approx([0.1 / 2**0.5] * 2, rel=0.01)


def test_scaling_spans_the_training_part_and_keeps_quiet_cases_apart_in_int8():
    noise = np.random.default_rng(0).standard_normal((3, 20, 4800), np.float32)
    cases = [statistics(rms * each) for rms, each in zip((0.001, 0.0015, 0.09), noise, strict=True)]
    fitted = PaperUltrasound(Sensor.ULTRASOUND).fitted_to(np.concatenate(cases), compand=True)
    scaled = fitted.encode(np.concatenate(cases))
    assert scaled.min(axis=0) == pytest.approx([0] * 6, abs=1e-6)
    assert scaled.max(axis=0) == pytest.approx([1] * 6)
    steps = 255 * (fitted.encode(cases[1]) - fitted.encode(cases[0])).mean(axis=0)
    assert steps[[1, 4, 5]].min() > 15
    linear = fitted.fitted_to(np.concatenate(cases), compand=False)
    values = np.concatenate(cases)
    expected = (values - values.min(axis=0)) / np.ptp(values, axis=0)
    np.testing.assert_allclose(linear.encode(values), expected, atol=1e-6)


def test_the_taps_are_the_papers_two_filters():
    assert np.abs(filter_taps() - 32768 * papers_filters(np.eye(39)[0])).max() <= 0.5
    response = signal.freqz(filter_taps() / 32768, worN=[50, 150, 250], fs=PAPER_RATE_HZ)[1]
    assert 20 * np.log10(np.abs(response)) == pytest.approx([-3.0, -12.8, -18.0], abs=0.06)


@pytest.mark.parametrize("peak_ma", [0.002, 18.5, 3000])
def test_fixed_point_follows_floating_point_at_any_current(peak_ma):
    samples = (peak_ma * current(PAPER_RATE_HZ, 3 * 1332)).astype(np.float32)
    filters = PaperFilters(StreamFormat(Sensor.LEAKAGE, PAPER_RATE_HZ))
    filtered = filters.push(samples.reshape(3, 1332), continues=False)
    assert np.abs(filtered.ravel() - papers_filters(samples)).max() < 3e-4 * peak_ma


def test_the_spectrogram_is_matlabs_default_without_the_top_bin():
    samples = np.random.default_rng(0).standard_normal((2, 1332))
    power = signal.spectrogram(samples, PAPER_RATE_HZ, np.hamming(296), 296, 148, 512, False)[2]
    np.testing.assert_allclose(spectrogram_db(samples), 10 * np.log10(power[:, :256]), atol=1e-3)


def test_a_paper_recording_gives_75_images_however_it_is_cut():
    front_end, samples = PaperLeakage(Sensor.LEAKAGE), current(666.7, 100_000)
    whole = features(front_end, 666.7, samples)
    assert front_end.encode(whole).shape == (75, 256, 8, 3)
    assert np.array_equal(whole, features(front_end, 666.7, samples, blocks=211))


@pytest.mark.parametrize("rate_hz", [1000, 10_000, 44_100])
def test_a_faster_current_gives_the_same_lines(rate_hz):
    slow, fast = (
        features(PaperLeakage(Sensor.LEAKAGE), hz, current(hz, round(4 * hz)))[1]
        for hz in (PAPER_RATE_HZ, rate_hz)
    )
    np.testing.assert_allclose(fast[[38, 115]], slow[[38, 115]], atol=0.3)


def test_colours_keep_the_level_and_a_small_image_keeps_a_thin_line():
    assert jet(np.array([0, 0.5, 1])).tolist() == [[0, 0, 0.5], [0.5, 1, 0.5], [0.5, 0, 0]]
    lines = np.full((256, 256, 8), -100, np.float32)
    lines[range(256), range(256)] = 20
    images = PaperLeakage(Sensor.LEAKAGE, image_size=32).encode(lines)
    assert images.shape == (256, 32, 32, 3)
    assert images[..., 2].max(axis=(1, 2)).min() > 0.7


@pytest.mark.parametrize(
    ("front_end", "damage"),
    [
        (PaperUltrasound(Sensor.ULTRASOUND), {"highs": [0] * 6}),
        (PaperUltrasound(Sensor.ULTRASOUND), {"rate_hz": 1e12}),
        (PaperLeakage(Sensor.LEAKAGE), {"image_size": 10**6}),
        (PaperLeakage(Sensor.LEAKAGE), {"low_db": 99}),
    ],
)
def test_stored_settings_come_back_or_are_refused(front_end, damage):
    stored = json.loads(json.dumps(front_end.to_json()))
    assert front_end_from_json(stored) == front_end
    with pytest.raises(ValueError, match="range"):
        front_end_from_json(stored | damage)


def test_the_edge_needs_no_plotting_library_for_an_image():
    code = "import sys, insulscope.frontends.paper_leakage; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {"matplotlib", "scipy.signal", "PIL"}.isdisjoint(loaded)
