"""The live service: its cost, latency, faults, kills and demo. The devices are stand-ins."""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from unittest import mock

import numpy as np

from benchmarks.measure import Figure
from insulscope.cli.demo.crew import ScriptedCrew, SignalClock, connect
from insulscope.service.channel import SensorChannel
from insulscope.service.loop import Service
from insulscope.settings import Leakage, Settings, load_settings
from insulscope.sources.base import Block
from insulscope.sources.opening import open_source
from insulscope.store import Store
from insulscope_handheld import phases, protocol
from tests.service.crew import CURRENT, SOUND, Tape, current, discharge
from tests.service.live import CAUSES, Live
from tests.sources.devices import Mcc, Microphone, Ni, toml

MODELS = 'models = ["demo"]\n'
COST_S = 20
LATENCY_S = 30
SHIFT_HOURS = 8
SAVES_AN_HOUR = 12
KILLS = 300
ROUTE_ASSETS = 50


def figures() -> Iterator[Figure]:
    yield from in_folder(cost)
    yield from in_folder(latency)
    # The shift needs a heap of its own, and a core, which the rest can spare.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        growth = pool.submit(in_folder, shift)
        for part in (faults, kills, demo):
            yield from in_folder(part)
        yield from growth.result()


def in_folder(part: Callable[[Path], Iterator[Figure]]) -> list[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        return list(part(Path(folder)))


def pss_mb(pid: int) -> float:
    rollup = Path(f"/proc/{pid}/smaps_rollup").read_text(encoding="ascii")
    return int(rollup.partition("\nPss:")[2].split()[0]) * 1024 / 1e6


def cpu_s(pid: int) -> float:
    """Return a process's own time, with that of its children that have ended."""
    fields = Path(f"/proc/{pid}/stat").read_text(encoding="utf-8").rpartition(")")[2].split()
    return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def cost(folder: Path) -> Iterator[Figure]:
    """`run` as a whole. This process shares some libraries, so PSS is a little low."""
    for name, kind, plays in (("MCC", Mcc, False), ("NI", Ni, False), ("MCC", Mcc, True)):
        home = folder / f"{name}-{plays}"
        microphone = Microphone(home / "microphone", more="pcm.Headphones { type null }\n")
        devices = [microphone, kind(home / "daq")]
        with Live(home, devices, f"{MODELS}[listening]\nenabled = {json.dumps(plays)}\n") as live:
            live.callback(devices[1].close)
            live.plug_handheld()
            live.wait_until(lambda: live.works("sound") and live.works("leakage"))
            for phase in (phases.RESULT, phases.SAVED):
                live.board.press("a")
                live.wait_until(lambda phase=phase: live.handheld.phase == phase)
            live.board.press("right")
            before_s, sizes_mb, start_s = total(cpu_s, live), [], time.monotonic()
            for _ in range(COST_S):
                live.wait(1)
                sizes_mb.append(total(pss_mb, live))
            percent = 100 * (total(cpu_s, live) - before_s) / (time.monotonic() - start_s)
        headphones = "playing" if plays else "off"
        what = f"384 kHz microphone and {name} DAQ with models, headphones {headphones}"
        yield Figure(f"{what}: CPU", f"{percent:.1f}% of a core", "", "< 5%", percent < 5)
        sizes = f"{np.median(sizes_mb):.0f} MB, at most {max(sizes_mb):.0f}"
        yield Figure(f"{what}: PSS", sizes, "", "<= 120 MB", max(sizes_mb) <= 120)


def total(measure, live: Live) -> float:
    return sum(map(measure, live.family()))


def latency(folder: Path) -> Iterator[Figure]:
    """From the driver's return of a window's last sample to the port, while the crew saves."""
    devices = [Microphone(folder / "microphone"), Mcc(folder / "daq")]
    config = folder / "settings.toml"
    config.write_text('data = "data"\n' + MODELS + toml(*devices), encoding="utf-8")
    settings, unsent, delays_ms, handle = load_settings(config), [], [], SensorChannel.handle

    def timed_handle(channel, event):
        messages = handle(channel, event)
        if isinstance(event, Block) and any(isinstance(m, protocol.Window) for m in messages):
            unsent.append(event.captured_s)
        return messages

    with ExitStack() as stack:
        environment = devices[0].environment | devices[1].environment
        stack.enter_context(mock.patch.dict(os.environ, environment))
        stack.enter_context(mock.patch.object(SensorChannel, "handle", timed_handle))
        sources = [stack.enter_context(open_source(table)) for table in settings.inputs]
        wire, cable = connect(stack)
        write = wire.write

        def timed_write(frames):
            write(frames)
            delays_ms.extend(1000 * (time.monotonic() - captured_s) for captured_s in unsent)
            unsent.clear()

        wire.write = timed_write
        service = stack.enter_context(Service(settings, sources, wire))
        crew, start_s = ScriptedCrew(service, cable, SignalClock()), time.monotonic()

        def crew_is_done():
            crew.clock.ms = round(1000 * (time.monotonic() - start_s))
            crew.handheld.step()
            if crew.clock() < 4:
                delays_ms.clear()
            elif not (crew.handheld.busy or crew.board.pressed):
                crew.board.press("right" if crew.handheld.phase == phases.SAVED else "a")
            return crew.clock() > LATENCY_S

        service.run(crew_is_done)
    with Store(settings.data) as store:
        what = (
            f"Last sample to the wire, {len(delays_ms)} windows, {len(store.inspections())} saves"
        )
    median_ms, tail_ms = np.percentile(delays_ms, [50, 99])
    ours = f"median {median_ms:.1f} ms, 99th percentile {tail_ms:.1f} ms"
    yield Figure(what, ours, "", "< 20 ms", tail_ms < 20)


def faults(folder: Path) -> Iterator[Figure]:
    """Each state of each device, from its start to its cause on the handheld, and back."""
    for name, kind in (("microphone", Mcc), ("MCC", Mcc), ("NI", Ni)):
        (folder / name).mkdir()
        devices = [Microphone(folder / name / "microphone"), kind(folder / name / "daq")]
        with Live(folder / name, devices, MODELS) as live:
            live.callback(devices[1].close)
            live.plug_handheld()
            broken, other = devices if name == "microphone" else reversed(devices)
            times_s = {state: live.drill(broken, state, other) for state in CAUSES}
            for column, (what, limit_s) in enumerate((("cause shown", 2), ("recovery", 5))):
                worst = max(times_s, key=lambda state: times_s[state][column])
                seconds = times_s[worst][column]
                what = f"Slowest of {len(times_s)} {name} faults: {what}"
                yield Figure(
                    what, f"{seconds:.1f} s ({worst})", "", f"<= {limit_s} s", seconds <= limit_s
                )
            if name == "microphone":
                live.unplug_handheld()
                live.wait(2)
                live.plug_handheld()
                seconds = live.wait_until(lambda: live.works("sound"))
                yield Figure(
                    "Handheld replugged: recovery", f"{seconds:.1f} s", "", "<= 5 s", seconds <= 5
                )


class BatchedTape(Tape):
    """Joins the blocks that are due, since a window at a time would take five minutes."""

    def drain(self):
        events = super().drain()
        self.given.clear()
        if len(events) < 2 or not all(isinstance(each, Block) for each in events):
            return events
        return [replace(events[-1], samples=np.concatenate([each.samples for each in events]))]


def shift(folder: Path) -> Iterator[Figure]:
    """Every window of a shift, on the signal's clock, in this process."""
    settings = Settings(data=folder, leakage=Leakage(source="simulator"))
    clock, sizes_mb = SignalClock(), []
    tapes = [
        BatchedTape(replace(stream, simulated=True), signal, clock)
        for stream, signal in ((SOUND, discharge()), (CURRENT, current()))
    ]
    with ExitStack() as stack:
        wire, cable = connect(stack)
        crew = ScriptedCrew(
            stack.enter_context(Service(settings, tapes, wire, clock)), cable, clock
        )
        for stop in range(1, SHIFT_HOURS * SAVES_AN_HOUR + 1):
            crew.press("a", "a")
            assert crew.handheld.phase == phases.SAVED
            crew.press("right")
            while clock() < stop * 3600 / SAVES_AN_HOUR:
                clock.ms += 700
                crew.tick()
            if stop % SAVES_AN_HOUR == 0:
                sizes_mb.append(heap_mb())
    growth_mb = sizes_mb[-1] - sizes_mb[0]
    what = f"Heap growth from hour 1 to hour {SHIFT_HOURS}, at 96 kHz with models and {stop} saves"
    yield Figure(what, f"{growth_mb:+.1f} MB", "", "flat: < 2 MB", growth_mb < 2)


def heap_mb() -> float:
    """Return this process's anonymous memory, which does not vary with what others share."""
    status = Path("/proc/self/status").read_text(encoding="utf-8")
    return int(status.partition("RssAnon:")[2].split()[0]) * 1024 / 1e6


def kills(folder: Path) -> Iterator[Figure]:
    command = [sys.executable, "-m", "tests.service.kills", str(KILLS), folder]
    counts = json.loads(subprocess.check_output(command))
    harmed = counts["lost"] + counts["broken"]
    ours = f"{harmed} of {counts['acknowledged']} acknowledged ({counts['stored']} stored)"
    yield Figure(f"Inspections lost or damaged by {KILLS} kills", ours, "", "0", not harmed)


def demo(folder: Path) -> Iterator[Figure]:
    route = folder / "route.csv"
    names = (f"Pole {n}" for n in range(ROUTE_ASSETS))
    route.write_text("\n".join(["asset", *names]), encoding="utf-8")
    for what, options in (
        ("`demo`, with its report", []),
        (f"`demo --route`, {ROUTE_ASSETS} assets", ["--route", route]),
    ):
        start_s = time.monotonic()
        command = [sys.executable, "-m", "insulscope", "demo", "--data", folder / "data", *options]
        subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
        seconds = time.monotonic() - start_s
        yield Figure(what, f"{seconds:.1f} s", "", "< 60 s", seconds < 60)
