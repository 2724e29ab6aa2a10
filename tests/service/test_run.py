"""The real command in real time. Time limits here are generous: the benchmark has the true ones."""

import os
import select
import signal
import subprocess
import sys
import termios
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest

from insulscope.recordings import write_recording
from insulscope.store import Store
from insulscope_handheld import phases
from tests.service.crew import SOUND, discharge
from tests.service.live import CAUSES, Live
from tests.sources.devices import Mcc, Microphone, Ni


def test_each_fault_of_each_real_driver_is_shown_and_mends_while_the_other_goes_on(tmp_path):
    def drills(name, daq_kind, breaks_microphone):
        folder = tmp_path / name
        microphone = Microphone(folder / "microphone")
        with closing(daq_kind(folder / "daq")) as daq, Live(folder, [microphone, daq]) as live:
            live.plug_handheld()
            broken, other = (microphone, daq) if breaks_microphone else (daq, microphone)
            for state in CAUSES:
                live.drill(broken, state, other)
            assert live.channel(broken.section).lost_samples > 0
            assert "Traceback" not in live.log

    # Most of the time goes in waiting, so the three run side by side. The first builds the drivers.
    Microphone(tmp_path / "first")
    with ThreadPoolExecutor() as pool:
        list(pool.map(drills, ["sound", "mcc", "ni"], [Mcc, Mcc, Ni], [True, False, False]))


def test_a_day_from_a_start_with_nothing_attached_to_sigterm(tmp_path):
    microphone = Microphone(tmp_path / "microphone")
    microphone.set("unplugged")
    microphone.table["timed_s"] = 1
    with Live(tmp_path, [microphone]) as live:
        live.wait_until(lambda: "READY=1" in live.notified and "WATCHDOG=1" in live.notified[2:])
        live.plug_handheld()
        live.wait_until(lambda: live.shows("sound", "unplugged"))
        microphone.set("working")
        live.wait_until(lambda: live.works("sound"))

        live.unplug_handheld()
        live.wait_until(lambda: "no longer heard" in live.log)
        live.plug_handheld()
        live.wait_until(lambda: live.works("sound"))
        for phase in (phases.RESULT, phases.SAVED):
            live.board.press("a")
            live.wait_until(lambda phase=phase: live.handheld.phase == phase)

        family = live.family()
        assert len(family) == 2
        assert not network_sockets(family)
        live.process.send_signal(signal.SIGTERM)
        live.wait_until(lambda: "STOPPING=1" in live.notified)
        assert live.process.wait(60) == 0
        assert not any(Path(f"/proc/{pid}").exists() for pid in family)
    with Store(live.data) as store:
        [reading] = store.inspections()[0].readings
    assert reading.stream.rate_hz == 384_000
    assert list(reading.findings) == ["discharge", "activity"]
    assert reading.findings["discharge"]["verdict"] == "present"


def test_a_service_that_cannot_start_says_why_on_the_handheld_and_is_never_ready(tmp_path):
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "inspections.sqlite").write_bytes(b"not a database" * 100)
    with Live(tmp_path, [Microphone(tmp_path / "microphone")]) as live:
        live.plug_handheld()
        live.wait_until(lambda: "inspections.sqlite is damaged" in str(live.handheld.rows))
        assert live.handheld.rows[0][1] == "The Pi cannot start"
        live.unplug_handheld()
        live.wait_until(lambda: live.process.poll() == 1)
        assert not live.notified
        assert "Move the folder aside" in live.log


def network_sockets(pids):
    tables = (Path("/proc/net") / name for name in ("tcp", "tcp6", "udp", "udp6"))
    rows = [row for each in tables if each.exists() for row in each.read_text().splitlines()[1:]]
    held = {os.path.realpath(fd) for pid in pids for fd in Path(f"/proc/{pid}/fd").iterdir()}
    names = {Path(each).name for each in held}
    assert any(name.startswith("socket:") for name in names)
    return names & {f"socket:[{row.split()[9]}]" for row in rows}


def test_the_console_takes_keys_and_ctrl_c_leaves_the_terminal_as_it_was(tmp_path):
    write_recording(tmp_path / "pole.wav", SOUND, [discharge()])
    config = tmp_path / "settings.toml"
    config.write_text(
        'data = "data"\n[listening]\nenabled = false\n'
        '[sound]\nsource = "file"\nfile = "pole.wav"\nfile_repeats = true\ntimed_s = 1\n',
        encoding="utf-8",
    )
    keyboard, terminal = os.openpty()
    before, shown = termios.tcgetattr(terminal), b""
    process = subprocess.Popen(
        [sys.executable, "-m", "insulscope", "run", "--config", config, "--handheld", "console"],
        stdin=terminal,
        stdout=terminal,
        stderr=terminal,
        env={name: value for name, value in os.environ.items() if name != "NOTIFY_SOCKET"},
    )

    def read_until(condition):
        nonlocal shown
        give_up_s = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < give_up_s, shown[-2000:]
            if select.select([keyboard], [], [], 0.05)[0]:
                shown += os.read(keyboard, 4096)

    try:
        for words in (b"DISCHARGE", b"A save"):
            read_until(lambda words=words: words in shown)
            os.write(keyboard, b"a")
        read_until(lambda: b"Saved" in shown)
        process.send_signal(signal.SIGINT)
        read_until(lambda: process.poll() is not None)
        assert (process.returncode, termios.tcgetattr(terminal)) == (0, before)
        assert b"Traceback" not in shown
    finally:
        process.kill()
        process.wait()
        os.close(keyboard)
        os.close(terminal)


@pytest.fixture
def started(cli, tmp_path, monkeypatch):
    """Start `run` with these options, stop it at once, and return its settings."""
    seen, config = [], tmp_path / "settings.toml"
    config.write_text('data = "data"\n[listening]\nenabled = false\n', encoding="utf-8")
    monkeypatch.delenv("NOTIFY_SOCKET", raising=False)
    monkeypatch.setattr(
        "insulscope.service.loop.Service.run", lambda self, _: seen.append(self.session._settings)
    )

    def start(*options):
        outcome = cli("run", "--config", config, "--handheld", tmp_path / "port", *options)
        return seen[-1] if outcome.status == 0 else outcome.err

    return start


@pytest.mark.parametrize("sensors", [["leakage"], ["heterodyne"], ["ultrasound", "leakage"]])
def test_either_sensor_or_both_can_be_tried_without_touching_the_real_records(
    started, tmp_path, sensors
):
    settings = started("--simulate", *(f"--sensor={each}" for each in sensors))
    assert [table.sensor for table in settings.inputs] == sensors
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--sensor=leakage"], "fill in [leakage]"),
        (["--sensor=ultrasound", "--sensor=heterodyne"], "one sound input"),
        (["--simulate", "--model=missing.tflite"], "missing.tflite"),
    ],
)
def test_options_that_cannot_work_are_refused_in_a_line(started, options, words):
    message = started(*options)
    assert words in message
    assert message.count("\n") == 1
