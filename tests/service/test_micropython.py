import contextlib
import subprocess
import time

from insulscope.cli.demo.crew import PseudoTerminal, SignalClock, connect
from insulscope.service.loop import Service
from insulscope.settings import Settings, Sound
from insulscope.store import Store
from tests.service.crew import SOUND, Tape, discharge, quiet


def test_the_real_interpreter_confirms_discharge_within_half_a_second_and_saves(
    micropython, tmp_path
):
    screens, clock = tmp_path / "screens.txt", SignalClock()
    settings = Settings(data=tmp_path, sound=Sound(timed_s=1))
    microphone = Tape(SOUND, quiet(), clock)
    with contextlib.ExitStack() as stack:
        # Each program opens a port by its name, so two pseudo-terminals are joined end to end.
        wire, pi_side = connect(stack)
        pico_side = stack.enter_context(contextlib.closing(PseudoTerminal()))
        firmware = subprocess.Popen(
            [micropython.path, "-m", "insulscope_handheld", pico_side.path],
            stdin=subprocess.PIPE,
            stdout=stack.enter_context(screens.open("wb")),
            bufsize=0,
            env=micropython.environment(),
        )
        stack.callback(firmware.communicate)
        stack.callback(firmware.kill)
        service = stack.enter_context(Service(settings, [microphone], wire, clock))

        def serve_until(words, signal_s=60):
            """The signal stops after so long, but the link goes on."""
            end_ms, give_up_s = clock.ms + 1000 * signal_s, time.monotonic() + 60
            while words not in screens.read_bytes():
                assert time.monotonic() < give_up_s, screens.read_text(encoding="utf-8")
                clock.ms = min(clock.ms + 50, end_ms)
                pi_side.far_write(pico_side.far_read())
                service.turn()
                pico_side.far_write(pi_side.far_read())
                time.sleep(0.05)

        serve_until(b"NOTHING DETECTED")
        assert b"DISCHARGE" not in screens.read_bytes()
        microphone.signal = discharge()
        serve_until(b"/!\\ DISCHARGE", signal_s=0.5)
        for words in (b"A save", b"Saved"):
            firmware.stdin.write(b"a\n")
            serve_until(words)
    with Store(tmp_path) as store:
        assert store.inspections()[0].readings[0].findings["discharge"]["verdict"] == "present"
