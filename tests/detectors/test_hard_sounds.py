"""Sounds that hide discharge, or pass for it, by their kinds."""

import numpy as np
import pytest

from tests.detectors.sounds import band_noise, discharge, hiss, judge, times, tone, verdicts

SECONDS = 4
ULTRASOUND_RATES_HZ = [96_000, 192_000, 250_000]
NOT_DISCHARGE = {"discharge": "absent", "activity": "present"}

pytestmark = pytest.mark.parametrize("mains_hz", [50, 59.95])


def assert_is_refused(found):
    assert found["discharge"] == "absent"
    assert found["activity"] in ("present", "intermittent")


def heard(sound, rate_hz, noise=3e-4):
    return verdicts(judge(sound + hiss(SECONDS, noise, rate_hz), rate_hz))


@pytest.mark.parametrize("rate_hz", [44_100, *ULTRASOUND_RATES_HZ])
@pytest.mark.parametrize("level_dbfs", [-68, -40])
def test_three_equally_loud_phases_are_discharge(level_dbfs, rate_hz, mains_hz):
    sound = discharge(SECONDS, level_dbfs, mains_hz, rate_hz, phases=(0, 120, 240))
    assert heard(sound, rate_hz)["discharge"] == "present"


@pytest.mark.parametrize(
    ("rate_hz", "pitches_hz"),
    [
        (96_000, (21_300, 27_900, 34_100, 41_700)),
        (192_000, (25_000, 32_768, 40_000)),
        (384_000, (22_000, 30_000, 40_000)),
        (44_100, (1000, 2300)),
    ],
)
def test_loud_steady_tones_do_not_hide_discharge(rate_hz, pitches_hz, mains_hz):
    tones = sum(tone(SECONDS, pitch_hz, 0.15, rate_hz) for pitch_hz in pitches_hz)
    assert heard(tones, rate_hz) == NOT_DISCHARGE
    assert (
        heard(tones + discharge(SECONDS, -65, mains_hz, rate_hz), rate_hz)["discharge"] == "present"
    )


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
@pytest.mark.parametrize("burst_s", [0.03, 0.1, 0.2, 0.3])
@pytest.mark.parametrize("starts_s", [(0.4, 2.8), (1.13,), (3.68,)])
def test_brief_bursts_are_never_nothing(starts_s, burst_s, rate_hz, mains_hz):
    t = times(SECONDS, rate_hz)
    gate = sum((start_s < t) & (t < start_s + burst_s) for start_s in starts_s)
    found = heard(gate * discharge(SECONDS, -45, mains_hz, rate_hz), rate_hz)
    assert found != {"discharge": "absent", "activity": "absent"}
    assert found["discharge"] != "present"


@pytest.mark.parametrize("rate_hz", ULTRASOUND_RATES_HZ)
@pytest.mark.parametrize(
    ("steps", "sign", "harmonic"), [(1, 1, 2), (1, -1, 1), (2, 1, 2), (4, -1, 2), (0.5, 1, 1)]
)
@pytest.mark.parametrize("size", [0.003, 0.1])
def test_a_fast_pulse_train_is_not_discharge(size, steps, sign, harmonic, rate_hz, mains_hz):
    per_second = 2000 * steps + sign * harmonic * mains_hz
    gate = times(SECONDS, rate_hz) * per_second % 1 < 0.2
    found = heard(gate * band_noise(SECONDS, size, (20_000, 45_000), rate_hz), rate_hz)
    assert found["discharge"] == "absent"


@pytest.mark.parametrize(
    ("rate_hz", "pitch_hz"), [(96_000, 25_000), (192_000, 40_000), (44_100, 2000)]
)
@pytest.mark.parametrize("sizes", [(0.1, 0.1), (0.1, 0.02), (0.003, 0.003), (1.5e-4, 1.5e-4)])
@pytest.mark.parametrize("harmonic", [1, 2])
def test_two_beating_tones_are_not_discharge(harmonic, sizes, rate_hz, pitch_hz, mains_hz):
    pitches_hz = pitch_hz, pitch_hz + harmonic * mains_hz
    beat = sum(tone(SECONDS, *each, rate_hz) for each in zip(pitches_hz, sizes, strict=True))
    assert heard(beat, rate_hz)["discharge"] == "absent"


@pytest.mark.parametrize(
    ("rate_hz", "pitch_hz"), [(96_000, 31_000), (250_000, 45_123), (48_000, 3000)]
)
@pytest.mark.parametrize("size", [4e-4, 0.005, 0.2])
@pytest.mark.parametrize("sweep_hz", [0, 300, 1500])
def test_a_lamps_whine_is_not_discharge(sweep_hz, size, rate_hz, pitch_hz, mains_hz):
    ripple = np.abs(np.sin(2 * np.pi * mains_hz * times(SECONDS, rate_hz)))
    phase = 2 * np.pi * np.cumsum(pitch_hz + sweep_hz * ripple) / rate_hz
    assert heard(size * ripple * np.sin(phase), rate_hz)["discharge"] == "absent"


@pytest.mark.parametrize(("rate_hz", "pitch_hz"), [(96_000, 31_000), (48_000, 2500)])
@pytest.mark.parametrize("size", [0.001, 0.02])
@pytest.mark.parametrize("width_hz", [3, 10])
def test_a_whine_of_unsteady_pitch_is_not_discharge(width_hz, size, rate_hz, pitch_hz, mains_hz):
    t = times(SECONDS, rate_hz)
    wander = np.cumsum(hiss(SECONDS, (2 * np.pi * width_hz / rate_hz) ** 0.5, rate_hz, seed=3))
    whine = (1 + 0.8 * np.cos(4 * np.pi * mains_hz * t)) * np.sin(2 * np.pi * pitch_hz * t + wander)
    assert_is_refused(heard(size * whine, rate_hz))


@pytest.mark.parametrize(
    ("rate_hz", "pitch_hz"), [(250_000, 40_000), (96_000, 31_013), (48_000, 2000)]
)
@pytest.mark.parametrize("bits", [16, 24])
@pytest.mark.filterwarnings("error")
def test_a_tone_with_no_noise_at_all_is_activity(bits, rate_hz, pitch_hz, mains_hz):
    counts = np.round(tone(SECONDS, pitch_hz + mains_hz, 0.014, rate_hz) * 2 ** (bits - 1))
    assert_is_refused(heard(counts / 2 ** (bits - 1), rate_hz, noise=0))


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
def test_three_phases_that_discharge_at_one_polarity_are_found(rate_hz, mains_hz):
    gate = 3 * mains_hz * times(SECONDS, rate_hz) % 1 < 0.4
    assert heard(gate * hiss(SECONDS, 0.01, rate_hz, seed=3), rate_hz)["discharge"] == "present"


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
def test_rumble_that_clips_does_not_hide_discharge(rate_hz, mains_hz):
    sound = band_noise(SECONDS, 0.5, (10, 60), rate_hz) + discharge(SECONDS, -30, mains_hz, rate_hz)
    summary = judge(np.clip(sound + hiss(SECONDS, 0.002, rate_hz), -1, 1), rate_hz)
    assert summary["status"] == "clipped"
    assert verdicts(summary)["discharge"] in ("present", "intermittent")


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
@pytest.mark.parametrize(
    ("start_s", "burst_s", "level_dbfs"),
    [(0, 0.2, -20), (0, 0.17, -20), (4.02, 0.15, -20), (1.16, 0.04, 0), (2.13, 0.06, 0)],
)
def test_a_burst_at_either_end_or_one_that_clips_is_not_cleared(
    start_s, burst_s, level_dbfs, rate_hz, mains_hz
):
    t = times(4.19, rate_hz)
    burst = (
        (start_s <= t) * (t < start_s + burst_s) * discharge(4.19, level_dbfs, mains_hz, rate_hz)
    )
    summary = judge(np.clip(burst + hiss(4.19, 0.001, rate_hz), -1, 1), rate_hz)
    assert set(verdicts(summary).values()) != {"absent"}


@pytest.mark.parametrize("rate_hz", [16_000, 48_000, 96_000])
@pytest.mark.parametrize("size", [0.01, 0.3])
@pytest.mark.parametrize("shape", ["sawtooth", "spikes", "clipped"])
def test_a_ground_loops_buzz_is_not_discharge(shape, size, rate_hz, mains_hz):
    cycles = mains_hz * times(SECONDS, rate_hz)
    wave = np.sin(2 * np.pi * cycles)
    buzz = {
        "sawtooth": 2 * cycles % 1 - 0.5,
        "spikes": np.sign(wave) * np.exp(-40 * (2 * cycles % 1)),
        "clipped": np.clip(30 * wave, -1, 1) + 0.3 * wave,
    }[shape]
    assert heard(size * buzz, rate_hz)["discharge"] not in ("present", "intermittent")


@pytest.mark.parametrize("rate_hz", [44_100, 96_000])
def test_hum_and_a_whine_do_not_hide_discharge(rate_hz, mains_hz):
    others = tone(SECONDS, mains_hz, 0.2, rate_hz) + tone(SECONDS, 0.13 * rate_hz, 0.002, rate_hz)
    assert (
        heard(others + discharge(SECONDS, -70, mains_hz, rate_hz), rate_hz)["discharge"]
        == "present"
    )


@pytest.mark.parametrize("rate_hz", ULTRASOUND_RATES_HZ)
def test_a_loud_steady_hiss_is_activity_and_a_quiet_night_is_not(rate_hz, mains_hz):
    assert heard(band_noise(SECONDS, 0.01, (20_000, 45_000), rate_hz), rate_hz) == NOT_DISCHARGE
    assert heard(0, rate_hz, noise=10 ** (-55 / 20))["activity"] == "absent"
