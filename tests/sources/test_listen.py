import os
import signal
import time
from contextlib import closing

import numpy as np
import pytest

from insulscope.dsp.heterodyne import DownShifter
from insulscope.errors import UserError
from insulscope.recordings import open_recording, write_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.settings import Listening
from insulscope.sources.listening import Headphones
from insulscope.sources.listening.playing import centre_from
from tests.sources.devices import file_pcm

STREAM = StreamFormat(Sensor.ULTRASOUND, 384_000, 1.0)


def tone(hz, rate_hz=384_000, seconds=0.25, size=0.02):
    return (size * np.sin(2 * np.pi * hz * np.arange(seconds * rate_hz) / rate_hz)).astype("f4")


def pitch_hz(audio):
    return np.abs(np.fft.rfft(audio, 48_000)).argmax()


@pytest.mark.parametrize("rate_hz", [96_000, 250_000, 384_000, 500_000])
def test_a_tone_is_heard_at_its_distance_from_the_centre(rate_hz):
    shifter = DownShifter(rate_hz, 37_123)
    pieces = np.split(tone(39_123, rate_hz), [5, 1000, 1001, 9999])
    audio = np.concatenate([shifter.push(piece, 10) for piece in pieces])
    assert (len(audio), pitch_hz(audio)) == (12_000, 2000)
    # A break at a join would show as a departure from one steady sine.
    steady, turns = audio[200:], np.exp(2j * np.pi * np.arange(11_800) / 24)
    fit = (2 * np.mean(steady / turns) * turns).real
    assert np.abs(fit).max() == pytest.approx(0.2, rel=0.02)
    assert np.abs(steady - fit).max() < 0.002


@pytest.mark.parametrize("hz", [1000, 30_000, 50_000, 88_000])
def test_other_frequencies_are_not_heard(hz):
    assert np.abs(DownShifter(384_000, 40_000).push(tone(hz, size=0.9))[200:]).max() < 0.003


def test_centres_are_taken_as_people_type_them():
    assert {centre_from(text, STREAM) for text in ("45", "45k", "45 kHz\n", "45000")} == {45_000}
    for text in ("300", "loud", "nan"):
        with pytest.raises(UserError, match="15 to 185 kHz"):
            centre_from(text, STREAM)


@pytest.fixture
def whistle(tmp_path):
    write_recording(tmp_path / "a.wav", STREAM, [tone(61_500)])
    return tmp_path / "a.wav"


def played(home, name="Headphones"):
    return np.fromfile(home / f"{name}.out", "<i2") / 32768


def test_listen_writes_an_audible_file_and_never_overwrites(cli, whistle):
    out = whistle.with_name("heard.wav")
    assert cli("listen", whistle, "--centre", "60k", "--out", out).status == 0
    recording = open_recording(out)
    audio = next(recording.blocks(recording.samples))
    assert (recording.stream.rate_hz, pitch_hz(audio)) == (48_000, 1500)
    assert np.abs(audio).max() == pytest.approx(0.5, rel=0.02)
    assert "exists" in cli("listen", whistle, "--out", out).err


def test_listen_plays_a_file(cli, home, whistle):
    assert "--out" in cli("listen", whistle, "--output", "nowhere").err
    file_pcm(home, "speaker", np.zeros(1))
    outcome = cli("listen", whistle, "--centre", "60000", "--output", "speaker")
    assert (outcome.status, outcome.err) == (0, "")
    assert pitch_hz(played(home, "speaker")) == 1500


def play_until(headphones, is_done):
    end_s = time.monotonic() + 30
    while not is_done():
        assert time.monotonic() < end_s
        headphones.play(tone(41_000, seconds=0.05), STREAM)
        time.sleep(0.01)


def test_headphones_are_found_late_retuned_and_given_up_when_they_hang(home, monkeypatch):
    monkeypatch.setattr("insulscope.sources.listening.headphones.CARDS", home)
    # So only a new card can bring a second look.
    monkeypatch.setattr("insulscope.sources.listening.headphones._RETRY_S", 300)

    def last_pitch_hz():
        return pitch_hz(played(home)[-4800:]) if len(played(home)) else 0

    with closing(Headphones(Listening())) as headphones:
        play_until(headphones, lambda: headphones.fault)
        file_pcm(home, "Headphones", np.zeros(1))
        play_until(headphones, lambda: headphones.output and last_pitch_hz() == 1000)
        headphones.tune(44_000)
        play_until(headphones, lambda: last_pitch_hz() == 3000)
        os.kill(headphones._driver_process._process.pid, signal.SIGSTOP)
        play_until(headphones, lambda: headphones.fault)
        assert headphones.fault.cause == "headphones not responding"
