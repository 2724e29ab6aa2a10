import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from insulscope.dsp.fixed_point import Q15Fir, WindowResampler, rate_ratio, to_q15

COUNTS = st.integers(-32768, 32767)


def plain_integers(taps, samples, up, down):
    stuffed = [value for sample in samples for value in [sample] + [0] * (up - 1)]
    sums = (
        sum(tap * stuffed[at - lag] for lag, tap in enumerate(taps) if lag <= at)
        for at in range(0, len(stuffed), down)
    )
    return [min(max((total + (1 << 14)) >> 15, -32768), 32767) for total in sums]


@settings(max_examples=150)
@given(
    taps=st.lists(COUNTS, min_size=1, max_size=60),
    blocks=st.lists(st.lists(COUNTS, max_size=70), min_size=1, max_size=5),
    up=st.integers(1, 20),
    down=st.integers(1, 20),
)
def test_matches_integer_arithmetic_however_the_stream_is_cut(taps, blocks, up, down):
    fir = Q15Fir(np.array(taps, float), up, down)
    ours = np.concatenate([fir.push(np.array(block, float)) for block in blocks])
    samples = [sample for block in blocks for sample in block]
    assert ours.tolist() == plain_integers(taps, samples, up, down)


def test_saturates_rather_than_wraps():
    assert to_q15([-9.0, -1.0, 1.0, 9.0], 2.0).tolist() == [-32768, -16384, 16384, 32767]
    doubling = Q15Fir(np.array([32767.0, 32767.0]))
    assert doubling.push(np.array([3e4, 3e4, -3e4, -3e4])).tolist() == [29999, 32767, 0, -32768]


def test_rates_within_a_thousandth_pass_through():
    counts = np.arange(-1332.0, 1332.0).reshape(2, -1)
    assert rate_ratio(666.7, 2000 / 3) == 1
    resampler = WindowResampler(666.7, 2000 / 3, 1332)
    assert np.array_equal(resampler.push(counts, continues=False), counts)


@pytest.mark.parametrize("rate_hz", [1000, 2048, 5000, 10_000, 44_100, 12_345.6])
@pytest.mark.parametrize(("tone_hz", "gain"), [(50, 1), (250, 1), (350, 0), (450, 0)])
def test_resampling_keeps_the_pass_band_and_stops_aliases(rate_hz, tone_hz, gain):
    times_s = np.arange(2 * round(2 * rate_hz)).reshape(2, -1) / rate_hz
    counts = to_q15(0.5 * np.sin(2 * np.pi * tone_hz * times_s))
    window = WindowResampler(rate_hz, 2000 / 3, 1332).push(counts, continues=False)[1]
    assert window.std() * np.sqrt(2) / 16384 == pytest.approx(gain, abs=0.003)


def test_windows_are_the_same_one_at_a_time_and_after_a_gap():
    counts = to_q15(np.random.default_rng(0).normal(0, 0.2, (4, 10_000)))
    resampler = WindowResampler(5000, 2000 / 3, 1332)
    together = resampler.push(counts, continues=False)
    singly = [resampler.push(row[None], continues=at > 0)[0] for at, row in enumerate(counts)]
    assert np.array_equal(together, singly)
