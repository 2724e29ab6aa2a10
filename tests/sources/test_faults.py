"""Every fault on every device, under the real drivers. The benchmark `sources` times them."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from insulscope.sources.base import QUEUE_S, Block, Gap, Opened, SourceFault
from tests.sources.devices import Mcc, Microphone, Ni

CAUSES = {
    "unplugged": ("unplugged",),
    "hung": ("not responding",),
    "overrunning": ("overrun",),
    "zeros": ("only zeros", "no current"),
    "frozen": ("frozen",),
}


def driver_pid(seen):
    return seen.source._driver_process._process.pid


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def wait_until_gone(pid):
    end_s = time.monotonic() + 20
    while is_running(pid):
        assert time.monotonic() < end_s, "the driver's process is still there"
        time.sleep(0.02)


def suffer_every_fault(device, seen):
    seen.fault("not found")
    device.set("working")
    seen.block()
    assert not any(isinstance(event, Gap) for event in seen.seen)
    for state, causes in CAUSES.items():
        pid = driver_pid(seen)
        device.set(state)
        fault = seen.until(
            lambda e, c=causes: isinstance(e, SourceFault) and any(w in e.cause for w in c)
        )
        assert len(fault.cause) <= 64
        if state == "unplugged":
            device.rename()
        device.set("working")
        seen.block()
        assert isinstance(seen.seen[-2], Gap), state
        assert seen.seen[-2].lost_samples > 0
        if state == "hung":
            wait_until_gone(pid)
    device.set("railed")
    seen.until(lambda event: isinstance(event, Block) and event.railed)
    device.set("working")
    seen.block()


def test_each_device_names_every_fault_and_recovers(attach, watch):
    devices = [attach(kind) for kind in (Microphone, Mcc, Ni)]
    for device in devices:
        device.set("unplugged")
    # Side by side, as most of the time is spent waiting.
    with ThreadPoolExecutor() as threads:
        list(threads.map(suffer_every_fault, devices, [watch(device) for device in devices]))


@pytest.mark.parametrize(("kind", "pause_s"), [(Microphone, 0.5), (Mcc, 1.2)])
def test_a_driver_that_was_held_up_reports_the_gap_before_any_later_block(
    attach, watch, kind, pause_s
):
    seen = watch(attach(kind))
    seen.block()
    pid = driver_pid(seen)
    # In the middle of a read, which is where PortAudio is late to tell.
    time.sleep(0.02)
    os.kill(pid, signal.SIGSTOP)
    time.sleep(pause_s)
    resumed_s = time.monotonic()
    os.kill(pid, signal.SIGCONT)
    while seen.source._driver_process.heard_s < resumed_s < time.monotonic() < resumed_s + 20:
        time.sleep(0.01)
    assert "overrun" in seen.fault().cause
    assert all(event.captured_s < resumed_s for event in seen.seen[:-1])
    gap = seen.until(lambda event: isinstance(event, Gap))
    assert gap.lost_samples > (pause_s - 0.2) * seen.source.stream.rate_hz


def test_a_late_caller_gets_a_bounded_queue_and_the_loss(attach, watch):
    seen = watch(attach(Microphone))
    seen.block()
    seen.source.drain()
    time.sleep(QUEUE_S + 0.6)
    events = seen.source.drain()
    assert sum(isinstance(event, Block) for event in events) <= QUEUE_S * 20
    assert "overrun" in events[0].cause
    assert next(e for e in events if isinstance(e, Gap)).lost_samples > 0.3 * 384_000


def test_a_crashed_driver_is_replaced(attach, watch):
    seen = watch(attach(Mcc))
    seen.block()
    os.kill(driver_pid(seen), signal.SIGSEGV)
    assert seen.fault().cause == "DAQ driver crashed"
    seen.block()
    assert [type(event) for event in seen.seen[-3:]] == [Opened, Gap, Block]


def test_a_hung_driver_dies_with_its_parent(attach):
    microphone = attach(Microphone)
    microphone.set("hung")
    request = {"sensor": "ultrasound", "device": "", "rate_hz": None, "channel": 1, "known": ""}
    script = (
        "import json, sys, time\n"
        "from insulscope.sources.driver_process import DriverProcess\n"
        "child = DriverProcess('microphone', json.loads(sys.argv[1]), 10, None)\n"
        "while not child._opened: time.sleep(0.02)\n"
        "print(child._process.pid, flush=True)\n"
        "time.sleep(60)"
    )
    command = [sys.executable, "-c", script, json.dumps(request)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as parent:
        pid = int(parent.stdout.readline())
        assert is_running(pid)
        assert "numpy" not in Path(f"/proc/{pid}/maps").read_text()
        parent.kill()
    wait_until_gone(pid)


def test_a_lost_ni_server_is_named_and_found_again(attach, watch):
    daq = attach(Ni)
    seen = watch(daq)
    seen.block()
    daq.close()
    assert "127.0.0.1" in seen.fault("not reachable").fix
    # The task is still there, and holds the device.
    assert daq.servicer.running
    daq.start()
    seen.block()
    seen.source.close()
    assert not daq.servicer.running
