import numpy as np
import pytest

from insulscope.simulator import HeterodyneScene, UltrasoundScene
from insulscope.simulator.acoustics import Convolver
from tests.simulator.signals import band_db, level_db, samples, spectrum


def envelope_line(scene, seconds=1.0):
    """Return the strongest line of the log envelope, and its height over the median."""
    power = np.square(samples(scene, seconds)).reshape(round(seconds * 1000), -1).mean(axis=1)
    frequency_hz, amplitudes = spectrum(np.log(power), 1000)
    amplitudes[frequency_hz < 20] = 0
    return frequency_hz[amplitudes.argmax()], amplitudes.max() / np.median(amplitudes)


@pytest.fixture(scope="module")
def levels_db():
    return {
        case: [
            level_db(samples(UltrasoundScene(case, specimen=number, rate_hz=192_000), 0.2))
            for number in range(9)
        ]
        for case in range(1, 7)
    }


def test_the_cases_are_as_loud_as_the_paper_found(levels_db):
    over_good = {case: np.median(levels_db[case]) - np.median(levels_db[1]) for case in levels_db}
    assert over_good[4] < 3 < over_good[2] < over_good[3] < 20
    for case in (5, 6):
        assert 30 < 10 ** (over_good[case] / 20) < 120


@pytest.mark.parametrize(("quieter", "louder"), [(1, 4), (2, 3), (5, 6)])
def test_level_alone_does_not_separate_like_cases(levels_db, quieter, louder):
    assert max(levels_db[quieter]) > min(levels_db[louder])


@pytest.mark.parametrize("mains_hz", [50, 60])
@pytest.mark.parametrize("case", [2, 3, 5, 6])
def test_discharge_pulses_twice_in_each_mains_cycle(case, mains_hz):
    line_hz, height = envelope_line(UltrasoundScene(case, mains_hz=mains_hz, rate_hz=96_000))
    assert line_hz == 2 * mains_hz
    assert height > 10


def test_a_good_insulator_has_no_strong_line():
    assert envelope_line(UltrasoundScene(1, rate_hz=96_000))[1] < 5


def test_sound_spreads_and_the_air_takes_the_high_frequencies():
    losses_db = []
    for specimen in range(4):
        near, far = (
            samples(UltrasoundScene(5, specimen=specimen, distance_m=m, background_db=-60), 0.2)
            for m in (0.4, 5)
        )
        bands = [(10e3, 14e3), (37e3, 43e3)]
        losses_db.append([band_db(near, 384e3, *b) - band_db(far, 384e3, *b) for b in bands])
    assert np.mean(losses_db, axis=0) == pytest.approx([22.5, 27], abs=1.5)


def test_the_background_follows_its_setting_and_not_the_distance():
    def level(**settings):
        return level_db(samples(UltrasoundScene(1, rate_hz=96_000, **settings), 0.2))

    assert level(distance_m=15) == pytest.approx(level(distance_m=1), abs=0.05)
    assert level(background_db=40) - level(background_db=20) == pytest.approx(20, abs=0.1)


@pytest.mark.parametrize("rate_hz", [96_000, 250_000, 500_000])
@pytest.mark.parametrize("case", [1, 5])
def test_the_sample_rate_does_not_change_the_sound(case, rate_hz):
    def level(rate_hz):
        return band_db(samples(UltrasoundScene(case, rate_hz=rate_hz), 0.3), rate_hz, 15e3, 30e3)

    assert level(rate_hz) == pytest.approx(level(384_000), abs=0.7)


def test_filtering_block_by_block_leaves_no_seam():
    rng = np.random.default_rng(0)
    rows, responses = rng.normal(size=(2, 400)).astype(np.float32), rng.normal(size=(2, 60))
    convolve = Convolver(responses, 100, 100)
    joined = np.concatenate([convolve(block) for block in np.split(rows, 4, axis=1)])
    whole = sum(map(np.convolve, rows, responses))
    assert joined == pytest.approx(whole[:400], abs=1e-4)


@pytest.mark.parametrize("rate_hz", [16_000, 44_100])
def test_a_gun_makes_the_same_buzz_audible(rate_hz):
    scene = HeterodyneScene(6, rate_hz=rate_hz)
    sound = samples(scene, 1)
    assert band_db(sound, rate_hz, 500, 5000) > band_db(sound, rate_hz, 7000, rate_hz / 2) + 15
    frequency_hz, amplitudes = spectrum(np.abs(sound), rate_hz)
    assert frequency_hz[20 + amplitudes[20:].argmax()] == 120
