import numpy as np
import pytest

from insulscope.simulator import LeakageScene
from tests.simulator.signals import band_db, samples


def cycle_peaks_ma(scene, seconds):
    return np.abs(samples(scene, seconds)).reshape(50 * seconds, -1).max(axis=1)


@pytest.mark.parametrize("specimen", range(6))
def test_a_bare_insulator_never_arcs(specimen):
    peaks = cycle_peaks_ma(LeakageScene("ice-free", specimen=specimen, air_c=3), 10)
    assert peaks.max() < min(1.5, 1.2 * peaks.min())


def test_a_bare_string_is_mostly_a_row_of_capacitors():
    def rms(**settings):
        return samples(LeakageScene("ice-free", **settings), 1).std()

    assert rms() == pytest.approx(1000 * 30e3 * 2 * np.pi * 50 * 40e-12, rel=0.25)
    assert rms(kv=15) / rms() == pytest.approx(1 / 2, rel=0.15)
    assert rms(units=3) / rms() == pytest.approx(1 / 3, rel=0.15)
    assert rms(mains_hz=60) / rms() == pytest.approx(1.2, rel=0.05)


def test_melting_ice_peaks_near_the_papers_figure_and_cold_ice_far_below():
    def typical_peak_ma(icing, air_c):
        scenes = [LeakageScene(icing, specimen=n, air_c=air_c, rate_hz=2000) for n in range(11)]
        return np.median([cycle_peaks_ma(scene, 5).max() for scene in scenes])

    assert typical_peak_ma("iced", 1) == pytest.approx(18.5, rel=0.15)
    assert typical_peak_ma("iced", -8) < 3 < typical_peak_ma("slightly-iced", 1) < 13


def test_the_current_itself_melts_ice_in_freezing_air():
    def growth(kv):
        peaks = cycle_peaks_ma(LeakageScene("iced", kv=kv, air_c=-4, rate_hz=1000), 150)
        return peaks[-500:].mean() / peaks[:500].mean()

    assert growth(kv=10) < 1.3
    assert growth(kv=30) > 4


def test_arcs_come_in_bursts_with_shoulders_and_odd_harmonics():
    current = samples(LeakageScene("iced", kv=20, air_c=1), 20)
    peaks = np.abs(current).reshape(-1, 200).max(axis=1)
    arcing = peaks > 1.6 * np.percentile(peaks, 5)
    starts = np.count_nonzero(np.diff(arcing.astype(int)) == 1)
    assert 5 < starts < arcing.sum() / 3
    # A restrike is a step, steeper than any sine of that height.
    assert np.abs(np.diff(current)).max() > 5 * peaks.max() * 2 * np.pi / 200
    second, third, fourth, fifth = (
        band_db(current, 1e4, f - 2, f + 2) for f in range(100, 300, 50)
    )
    assert third > second + 6
    assert fifth > fourth + 6


def test_arcs_do_not_depend_on_the_rate_or_on_where_blocks_end():
    slow, fast = (
        samples(LeakageScene("iced", air_c=1, background_db=-60, rate_hz=rate_hz), 10)
        for rate_hz in (1001, 10_010)
    )
    assert slow.max() > 10
    assert np.abs(slow - fast[::10]).max() < 0.05


def test_the_papers_rate_folds_the_seventh_harmonic_down():
    current = samples(LeakageScene("ice-free", rate_hz=666.7), 10)
    assert band_db(current, 666.7, 314.7, 318.7) > band_db(current, 666.7, 324, 328) + 10


def test_the_current_comes_in_steps_of_a_14_bit_converter():
    levels = np.unique(samples(LeakageScene("ice-free"), 1))
    assert np.diff(levels).min() == pytest.approx(0.005, rel=1e-3)
