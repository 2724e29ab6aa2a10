import numpy as np
import pytest

from insulscope.sensors import Sensor, Status
from tests.detectors.sounds import hiss, judge, times, verdicts

RATES_HZ = [2000 / 3, 1000, 5000, 10_000, 48_000]


def current(seconds=6, rate_hz=10_000, mains_hz=50, peak_ma=2, harmonics=(), noise_ma=0.005):
    angle = 2 * np.pi * mains_hz * times(seconds, rate_hz) + 0.4
    wave = np.sin(angle) + sum(share * np.sin(order * angle + order) for order, share in harmonics)
    return peak_ma * wave + hiss(seconds, noise_ma, rate_hz)


def measure(current_ma, rate_hz=10_000, **stream):
    return judge(current_ma, rate_hz, Sensor.LEAKAGE, **stream)


def bursts(seconds=6, rate_hz=10_000):
    return times(seconds, rate_hz) % 0.9 < 0.2


@pytest.mark.parametrize("rate_hz", RATES_HZ)
@pytest.mark.parametrize("mains_hz", [49.7, 50, 60, 60.4])
def test_a_clean_current_has_its_harmonics_measured_and_no_arcing(rate_hz, mains_hz):
    samples = current(6, rate_hz, mains_hz, harmonics=[(3, 0.3), (5, 0.16)])
    summary = measure(samples, rate_hz)
    assert verdicts(summary) == {"arcing": "absent"}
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
    assert verdicts(measure(samples, rate_hz)) == {"arcing": "present"}


@pytest.mark.parametrize("rate_hz", [5000, 10_000, 48_000])
def test_an_arc_that_strikes_every_half_cycle_is_arcing(rate_hz):
    angle = 2 * np.pi * 50 * times(6, rate_hz)
    samples = 15 * np.sin(angle) * (angle % np.pi > 0.7) + hiss(6, 0.02, rate_hz)
    assert verdicts(measure(samples, rate_hz)) == {"arcing": "present"}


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
    assert verdicts(measure(current(20.8) * (1 + 9 * arcing))) == {"arcing": verdict}


def test_a_dc_test_has_no_mains_despite_its_ripple():
    steady = 5 + current(peak_ma=0.1)
    summary = measure(steady)
    assert (summary["mains_hz"], summary["measurements"]["thd_percent"]) == (None, None)
    assert verdicts(summary) == {"arcing": "absent"}
    assert verdicts(measure(steady * bursts())) == {"arcing": "present"}


@pytest.mark.parametrize("samples", [np.zeros(60_000), 0.02 + hiss(6, 0.01, 10_000)])
def test_an_open_lead_is_no_current(samples):
    summary = measure(samples)
    assert summary["status"] is Status.NO_CURRENT
    assert verdicts(summary) == {"arcing": "inconclusive"}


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
