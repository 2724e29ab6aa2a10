import numpy as np
import pytest

from insulscope.sensors import Status
from tests.detectors.currents import RATES_HZ, bursts, current, measure, steady_arc
from tests.detectors.sounds import hiss, times, verdicts


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("mains_hz", [49.7, 50, 60, 60.4])
def test_a_clean_current_has_its_harmonics_measured_and_no_arcing(rate_hz, mains_hz):
    samples = current(6, rate_hz, mains_hz, harmonics=[(3, 0.3), (5, 0.16)])
    summary = measure(samples, rate_hz)
    assert summary["findings"]["arcing"]["votes"] == {"absent": 3, "present": 0}
    assert summary["mains_hz"] == round(mains_hz)
    measured = summary["measurements"]
    assert measured["thd_percent"] == pytest.approx(34, abs=0.1)
    assert measured["harmonic_3_percent"] == pytest.approx(30, abs=0.1)
    assert measured["harmonic_5_percent"] == pytest.approx(16, abs=0.1)
    assert (measured["harmonic_7_percent"] is None) == (rate_hz < 700)


def test_peak_and_rms_take_in_dc_and_the_last_samples():
    samples = current(4.3) - 1
    samples[-1] = -17.5
    measured = measure(samples)["measurements"]
    assert measured["peak_ma"] == 17.5
    assert measured["rms_ma"] == pytest.approx(np.sqrt(np.mean(samples**2)), rel=1e-5)


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("size", [0.01, 1, 30])
def test_bursts_are_arcing_at_any_size(rate_hz, size):
    samples = size * current(6, rate_hz, 60) * (1 + 2 * bursts(6, rate_hz))
    assert verdicts(measure(samples, rate_hz))["arcing"] == "present"


@pytest.mark.parametrize("rate_hz", [5000, 10_000, 48_000])
def test_an_arc_that_strikes_every_half_cycle_is_arcing(rate_hz):
    angle = 2 * np.pi * 50 * times(6, rate_hz)
    samples = 15 * np.sin(angle) * (angle % np.pi > 0.7) + hiss(6, 0.02, rate_hz)
    assert verdicts(measure(samples, rate_hz))["arcing"] == "present"


@pytest.mark.parametrize(
    "samples",
    [
        pytest.param(current(noise_ma=0), id="noiseless"),
        pytest.param(current(noise_ma=1), id="noisy"),
        pytest.param(
            current() * (1 + (times(6, 10_000) > 1) + 2 * (times(6, 10_000) > 3)), id="steps"
        ),
        pytest.param(current() * np.linspace(1, 6, 60_000), id="melting"),
        pytest.param(np.round(current(peak_ma=1.05) / 0.3) * 0.3, id="coarse converter"),
        pytest.param(current() + 9 * (np.arange(60_000) % 20_000 == 5100), id="lone spikes"),
        pytest.param(current(harmonics=[(3, 0.4), (5, 0.25), (7, 0.2), (11, 0.1)]), id="distorted"),
    ],
)
def test_steady_conduction_is_not_arcing(samples):
    summary = measure(samples)
    assert summary["status"] is Status.OK
    assert summary["findings"]["arcing"]["votes"] == {"absent": 3, "present": 0}


@pytest.mark.parametrize(
    ("starts_s", "verdict"),
    [
        ([4.3], "inconclusive"),
        ([3.9], "inconclusive"),
        ([20.1], "inconclusive"),
        ([1, 13], "intermittent"),
    ],
)
def test_rare_bursts_are_never_absent(starts_s, verdict):
    seconds = times(20.8, 10_000)
    arcing = sum((start_s < seconds) & (seconds < start_s + 0.3) for start_s in starts_s)
    assert verdicts(measure(current(20.8) * (1 + 9 * arcing)))["arcing"] == verdict


def test_a_dc_test_has_no_mains_despite_its_ripple():
    steady = 5 + current(peak_ma=0.1)
    summary = measure(steady, dc=True)
    assert (summary["mains_hz"], summary["measurements"]["thd_percent"]) == (None, None)
    assert verdicts(summary) == {"arcing": "absent", "current": "absent"}
    assert verdicts(measure(steady * bursts()))["arcing"] == "present"


@pytest.mark.parametrize("samples", [np.zeros(60_000), 0.02 + hiss(6, 0.01, 10_000)])
def test_an_open_lead_is_no_current(samples):
    summary = measure(samples)
    assert summary["status"] is Status.NO_CURRENT
    assert verdicts(summary) == {"arcing": "inconclusive", "current": "inconclusive"}


def test_hum_under_the_inputs_noise_floor_is_no_current():
    hum = current(peak_ma=0.02)
    assert measure(hum)["status"] is Status.OK
    assert measure(hum, noise_floor_ma=0.05)["status"] is Status.NO_CURRENT


def test_a_railed_input_is_clipped():
    assert measure(np.clip(current(), -1.5, 1.5))["status"] is Status.CLIPPED
    assert measure(np.full(60_000, 10.0), full_scale=10)["status"] is Status.CLIPPED


def test_less_than_a_window_is_measured_but_not_judged():
    summary = measure(current(1.9))
    assert summary["status"] is Status.TOO_SHORT
    assert summary["findings"]["arcing"]["likely"] is None
    assert summary["measurements"]["peak_ma"] == pytest.approx(2, abs=0.03)


@pytest.mark.parametrize("rate_hz", [2000, 5000, 10_000, 48_000])
@pytest.mark.parametrize("mains_hz", [16.7, 25, 50, 60])
@pytest.mark.parametrize(("capacitive_ma", "strike_degrees"), [(0.5, 25), (2, 40), (8, 70)])
def test_a_steady_arc_is_found_beside_a_capacitive_current(
    rate_hz, mains_hz, capacitive_ma, strike_degrees
):
    samples = steady_arc(rate_hz, mains_hz, 4, capacitive_ma, strike_degrees)
    assert verdicts(measure(samples, rate_hz))["arcing"] == "present"


def test_an_arc_that_takes_a_millisecond_to_strike_is_found():
    slow = np.convolve(steady_arc(10_000, 50, 4, 0.5, 50), np.full(10, 0.1), "same")
    assert verdicts(measure(slow))["arcing"] == "present"


@pytest.mark.parametrize("rate_hz", [2000 / 3, 1000, 1900])
def test_a_rate_that_cannot_show_a_steady_arc_clears_nothing_and_says_which_would(rate_hz):
    arcing = measure(current(6, rate_hz), rate_hz)["findings"]["arcing"]
    assert arcing["verdict"] == "inconclusive"
    assert "2,000 Hz" in arcing["note"]


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("size_ma", [0.5, -3, 40, 5000])
def test_sparse_spikes_are_neither_arcing_nor_over_the_limit(rate_hz, size_ma):
    samples = current(6, rate_hz, 60, peak_ma=0.3)
    samples[np.random.default_rng(1).choice(len(samples), 20)] += size_ma
    summary = measure(samples, rate_hz)
    assert summary["status"] is Status.OK
    assert [each["votes"]["present"] for each in summary["findings"].values()] == [0, 0]


def test_bursts_of_narrow_pulses_in_cycle_after_cycle_are_arcing():
    pulses = (np.arange(60_000) % 200 == 40) * (times(6, 10_000) % 1 < 0.4)
    assert verdicts(measure(current() + 6 * pulses))["arcing"] == "present"


@pytest.mark.parametrize(
    "mark", [-9999, -999, 9999, -99.99, -999.25, -32768, -9_999_000, -9.999, -99, -8888, 1e9]
)
@pytest.mark.parametrize("where", [slice(777, 778), slice(50, None, 2500), slice(20_000, 40_000)])
def test_a_loggers_marks_are_missing_samples(mark, where):
    samples = current(peak_ma=0.3)
    samples[where] = mark
    summary = measure(samples)
    assert summary["status"] is Status.MISSING_SAMPLES
    assert set(verdicts(summary).values()) == {"inconclusive"}
    assert summary["measurements"]["peak_ma"] < 0.4


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize(
    ("offset_ma", "pickup_ma", "noise_ma"),
    [(0.1, 0, 0.004), (0, 0.008, 0.001), (-0.1, 0.005, 0.05)],
)
def test_bias_noise_and_pickup_are_no_current(rate_hz, offset_ma, pickup_ma, noise_ma):
    samples = offset_ma + current(6, rate_hz, peak_ma=pickup_ma, noise_ma=noise_ma)
    samples[::1501] += 2
    assert measure(samples, rate_hz)["status"] is Status.NO_CURRENT
    assert measure(samples, rate_hz, dc=True)["status"] is Status.NO_CURRENT


@pytest.mark.parametrize("rate_hz", [2000, 10_000])
@pytest.mark.parametrize("noise_ma", [0.002, 0.04])
@pytest.mark.parametrize(
    ("open_s", "closed_s"),
    [(0, 0.5), (3.1, 99), (4, 99), (5.8, 99), (6.1, 99), (2.7, 3), (3.9, 4.2)],
)
def test_a_lead_that_opens_clears_nothing_and_says_when(rate_hz, noise_ma, open_s, closed_s):
    seconds = times(6.3, rate_hz)
    is_closed = (seconds < open_s) | (seconds >= closed_s)
    samples = current(6.3, rate_hz, noise_ma=0) * is_closed + 0.1 + hiss(6.3, noise_ma, rate_hz)
    summary = measure(samples, rate_hz)
    assert summary["status"] is Status.NO_CURRENT
    assert set(verdicts(summary).values()) == {"inconclusive"}
    assert summary["measurements"]["no_current_at_s"] == pytest.approx(open_s, abs=0.1)


def assert_dead_from(start_s, summary):
    assert summary["status"] in (Status.NO_CURRENT, Status.UNDECLARED_DC)
    assert set(verdicts(summary).values()) == {"inconclusive"}
    assert summary["measurements"]["no_current_at_s"] == pytest.approx(start_s, abs=0.07)


@pytest.mark.parametrize("open_s", [0.3, 1.97, 2.25, 4, 6.1, 6.21])
@pytest.mark.parametrize(("offset_ma", "pickup_ma"), [(0, 0), (0, 0.05), (1.5, 0)])
def test_a_lead_may_open_late_or_on_strong_pickup_or_float(open_s, offset_ma, pickup_ma):
    opened = offset_ma + current(6.3, peak_ma=pickup_ma)
    assert_dead_from(open_s, measure(np.where(times(6.3, 10_000) < open_s, current(6.3), opened)))


def test_a_lead_that_is_open_for_most_of_a_window_is_no_burst():
    samples = current(noise_ma=0) * (abs(times(6, 10_000) - 3) > 0.7) + hiss(6, 0.005, 10_000)
    assert_dead_from(2.3, measure(samples))


@pytest.mark.parametrize("first", range(30_000, 30_200, 25))
@pytest.mark.parametrize("length", [420, 1500])
def test_an_input_that_sticks_for_two_cycles_clears_nothing(first, length):
    samples = current()
    samples[first : first + length] = samples[first]
    assert_dead_from(3, measure(samples))


def test_an_input_that_sticks_on_a_dc_line_clears_nothing_but_a_coarse_one_may():
    samples = 1 + 0.02 * times(6, 10_000) + hiss(6, 0.005, 10_000)
    assert measure(np.round(samples / 0.02) * 0.02, dc=True)["status"] is Status.OK
    samples[30_000:33_000] = samples[30_000]
    assert_dead_from(3, measure(samples, dc=True))


def test_long_bursts_on_a_current_as_small_as_pickup_are_arcing():
    size_ma = np.where((times(10, 10_000) + 0.4) % 2 < 0.8, 3, 0.05)
    samples = size_ma * current(10, peak_ma=1, noise_ma=0) + hiss(10, 0.003, 10_000)
    assert verdicts(measure(samples))["arcing"] == "present"


def test_spikes_on_the_open_lead_of_a_coarse_converter_are_not_arcing():
    samples = np.round(current(peak_ma=0.001, noise_ma=0.0015) / 0.006) * 0.006
    samples[::2777] += 2
    assert_dead_from(0, measure(samples))


def test_an_arc_of_a_few_cycles_across_a_windows_edge_clears_nothing():
    is_arcing = abs(times(6, 10_000) - 4) < 0.09
    arc, calm = (steady_arc(10_000, 50, 4, 1, degrees) for degrees in (45, 0))
    assert verdicts(measure(np.where(is_arcing, arc, calm)))["arcing"] == "intermittent"


def test_dc_is_healthy_only_on_a_declared_line_but_is_a_finding_on_any():
    assert measure(1 + hiss(6, 0.01, 10_000))["status"] is Status.UNDECLARED_DC
    assert verdicts(measure(-40 + hiss(6, 0.01, 10_000)))["current"] == "present"
    assert verdicts(measure(1 + 3 * bursts() + hiss(6, 0.01, 10_000)))["arcing"] == "present"
    small = 0.05 + hiss(6, 0.002, 10_000)
    assert measure(small, dc=True, noise_floor_ma=0.02)["status"] is Status.OK


@pytest.mark.parametrize("rate_hz", [2000, 10_000])
@pytest.mark.parametrize("mains_hz", [16.7, 25])
def test_a_railways_current_is_measured_and_judged(rate_hz, mains_hz):
    samples = current(6.7, rate_hz, mains_hz, harmonics=[(3, 0.3)])
    summary = measure(samples, rate_hz)
    assert (summary["mains_hz"], set(verdicts(summary).values())) == (mains_hz, {"absent"})
    assert summary["measurements"]["harmonic_3_percent"] == pytest.approx(30, abs=0.2)
    arcing = samples * (1 + 2 * bursts(6.7, rate_hz))
    assert verdicts(measure(arcing, rate_hz))["arcing"] == "present"
