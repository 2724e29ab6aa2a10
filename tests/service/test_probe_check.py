import numpy as np
import pytest

from insulscope.sources.base import Opened, SourceFault
from tests.service.crew import CURRENT, SOUND, discharge, quiet

CHECK = ["Probe check", "Check the probe"]
BASELINE = ["Probe check", "Set new baseline", "Probe is known good"]


def tone(hz=40_000, size=0.05):
    phase = 2 * np.pi * hz / 96_000 * np.arange(len(quiet()))
    return quiet() + (size * np.sin(phase)).astype(np.float32)


def hiss(loss_above_35_khz_db=0):
    spectrum = np.fft.rfft(np.random.default_rng(1).normal(0, 0.03, len(quiet())))
    spectrum[np.fft.rfftfreq(len(quiet()), 1 / 96_000) > 35_000] *= 10 ** (
        -loss_above_35_khz_db / 20
    )
    return quiet() + np.fft.irfft(spectrum).astype(np.float32)


def outcome(crew, entries, signal=None):
    if signal is not None:
        crew.microphone.signal = signal
    crew.choose(entries)
    crew.wait_until(lambda: crew.handheld.probe, most_s=7)
    result = crew.handheld.probe
    crew.press("a")
    return result.passed, result.detail


def test_a_half_deaf_microphone_vouches_for_nothing_until_it_passes_even_after_a_restart(crew):
    assert outcome(crew, BASELINE, tone())[0]
    crew.restart_pi()
    crew.wait(1)
    passed, detail = outcome(crew, CHECK, tone(size=0.04))
    assert passed
    assert float(detail.split()[1]) == pytest.approx(1.94, abs=0.1)
    passed, detail = outcome(crew, CHECK, tone(size=0.0125))
    assert (passed, detail[:15]) == (False, "12 dB too quiet")
    crew.restart_pi()
    crew.wait(1)
    crew.microphone.signal = quiet()
    crew.sees("no valid measurement | probe check failed")
    crew.press("a", "a", "right")
    crew.microphone.signal = discharge()
    crew.press("a", "a", "right")
    said = [(each.readings[0].status, each.readings[0].headline.title) for each in crew.saved()]
    assert said == [("probe check failed", each) for each in ("no valid measurement", "discharge")]
    assert crew.saved()[0].settings["probe_check"] == {"passed": False, "detail": detail}
    assert outcome(crew, CHECK, tone())[0]
    crew.microphone.signal = quiet()
    crew.sees("nothing detected")
    crew.restart_pi()
    crew.wait(1)
    crew.sees("nothing detected")


def test_deafness_in_the_top_bands_alone_is_found(crew):
    assert outcome(crew, BASELINE, hiss())[0]
    assert outcome(crew, CHECK, np.roll(hiss(), 12_345))[0]
    passed, detail = outcome(crew, CHECK, hiss(loss_above_35_khz_db=10))
    assert (passed, detail[:15]) == (False, "10 dB too quiet")
    assert int(detail.split()[-2]) > 35


@pytest.mark.parametrize("hz", [39_200, 40_800])
def test_an_emitter_whose_pitch_drifts_still_passes(crew, hz):
    assert outcome(crew, BASELINE, tone())[0]
    assert outcome(crew, CHECK, tone(hz))[0]


def test_a_baseline_belongs_to_one_microphone(crew):
    assert outcome(crew, BASELINE, tone())[0]
    crew.microphone.inject(Opened(SOUND, "probe B"))
    assert outcome(crew, CHECK) == (False, "No baseline for this microphone. Set one first.")


@pytest.mark.parametrize(
    ("signal", "why"),
    [
        (quiet, "too faint"),
        (lambda: 0 * quiet(), "silent"),
        (lambda: tone(size=5).clip(-1, 1), "clipped"),
        (
            lambda: (
                tone()
                * np.resize(np.geomspace(0.01, 10, 3 * 96_000, dtype=np.float32), len(quiet()))
            ),
            "still",
        ),
    ],
)
def test_a_poor_reading_never_becomes_the_baseline(crew, signal, why):
    passed, detail = outcome(crew, BASELINE, signal())
    assert not passed
    assert why in detail
    assert "No baseline" in outcome(crew, CHECK, tone())[1]


def test_a_check_with_no_signal_ends_with_the_cause(crew, hire):
    crew.microphone.paused = True
    assert outcome(crew, CHECK) == (False, "No reading: no signal")
    crew.microphone.inject(SourceFault("microphone not found"))
    assert outcome(crew, CHECK) == (False, "No reading: microphone not found")
    assert outcome(hire(sound=None, leakage=CURRENT), CHECK)[1] == "This probe has no microphone."
