import os
import pty
import shutil
import threading
import time
import tty

import numpy as np
import pytest
from scipy import signal

from insulscope import __version__
from insulscope.cli.doctor import computer, inputs
from insulscope.cli.doctor.handheld import check_handheld
from insulscope.sensors import Sensor, StreamFormat
from insulscope.service import health
from insulscope.sources.base import Block
from insulscope_handheld import protocol
from tests.sources.devices import Mcc, Microphone, toml


def lines(outcome):
    return {line[6:18].strip(): line for line in outcome.out.splitlines()[:-2]}


@pytest.fixture
def disk(monkeypatch):
    real = shutil.disk_usage("/")
    return lambda free: monkeypatch.setattr(
        shutil, "disk_usage", lambda _: real._replace(free=free)
    )


def test_a_whole_probe_passes(cli, attach, tmp_path, disk):
    disk(10**10)
    (config := tmp_path / "site.toml").write_text(toml(attach(Microphone), attach(Mcc)))
    words = ["--config", config, "--handheld", "console", "--data", tmp_path / "new"]
    outcome = cli("doctor", *words, "--model", "demo")
    found = lines(outcome)
    assert outcome.status == 0, outcome.out
    assert "UltraMic_1 at 384,000 Hz" in found["microphone"]
    assert "192 of 192 kHz" in found["bandwidth"]
    assert "USB-1608FS-Plus 01D97CFA at 10,000 Hz, RMS" in found["DAQ"]
    assert "simulator" in found["models"]
    assert {"handheld", "disk", "clock", "power", "CPU", "headphones"} < set(found)
    assert not (tmp_path / "new").exists()


def test_every_failure_is_listed_with_its_fix(cli, home, tmp_path, disk):
    disk(10**6)
    (model := tmp_path / "bad.tflite").write_text("no model")
    outcome = cli("doctor", "--handheld", tmp_path / "tty", "--model", model, "--data", tmp_path)
    assert outcome.status == 1
    assert outcome.out.endswith("Fix: microphone, handheld, disk, models.\n")
    assert "plug it in" in lines(outcome)["microphone"]


def findings(counts, block_s=0.05):
    samples = (np.rint(counts) / 32768).astype(np.float32).reshape(-1, 19_200)
    blocks = [Block(block, index * block_s) for index, block in enumerate(samples)]
    trial = inputs.ShortCapture(StreamFormat(Sensor.ULTRASOUND, 384_000, 1.0), "mic", blocks)
    return [str(finding) for finding in inputs.check_input(trial)]


def test_a_narrow_slow_or_clipped_microphone_fails():
    hiss = np.random.default_rng(0).normal(0, 50, 192_000)
    narrow = findings(signal.resample(hiss[:32_000], 192_000))[1]
    assert narrow.startswith("FAIL")
    assert "32 of 192 kHz" in narrow
    assert "delivers 48,000" in findings(hiss, 0.4)[0]
    assert "Clipped" in findings((1000 * hiss).clip(-32768, 32767))[0]


@pytest.mark.parametrize(
    ("version", "release", "grade"),
    [(2, __version__, "ok"), (2, "0.0.1", "note"), (1, "9", "FAIL")],
)
def test_the_handhelds_version_is_checked(version, release, grade):
    far, near = pty.openpty()
    tty.setraw(near)
    done = threading.Event()

    def say_hello():
        while not done.wait(0.02):
            os.write(far, protocol.encode(protocol.Hello("handheld", version, release)))

    (speaker := threading.Thread(target=say_hello)).start()
    try:
        assert check_handheld(os.ttyname(near)).grade == grade
    finally:
        done.set()
        speaker.join()
        os.close(far)
        os.close(near)


@pytest.mark.parametrize(
    ("answer", "grade", "warnings"),
    [
        ("throttled=0x0", "ok", []),
        ("throttled=0x50005", "FAIL", ["under-voltage"]),
        ("throttled=0x50000", "FAIL", ["power dipped earlier"]),
        ("throttled=0x60006", "FAIL", ["Pi throttled"]),
        ("VCHI initialization failed", "note", []),
    ],
)
def test_the_firmwares_word_on_power(tmp_path, monkeypatch, disk, answer, grade, warnings):
    disk(10**10)
    (program := tmp_path / "vcgencmd").write_text(f"#!/bin/sh\necho {answer}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monitor, end_s = health.Monitor(tmp_path), time.monotonic() + 20
    assert computer.check_power().grade == grade
    while monitor.warnings() != warnings:
        assert time.monotonic() < end_s
        time.sleep(0.01)
    monitor.close()


def test_disk_warnings_follow_the_free_space(tmp_path, disk):
    monitor = health.Monitor(tmp_path / "not" / "yet")
    for free, warnings in ((10**10, []), (10**8, ["disk low"]), (0, ["disk full"])):
        disk(free)
        assert monitor.warnings() == warnings
