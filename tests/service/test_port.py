import contextlib
import os
import threading
import time
from types import SimpleNamespace

import pytest
import serial

from insulscope.cli.demo.crew import PseudoTerminal, connect
from insulscope.service import port
from insulscope.service.link import greet
from insulscope_handheld import protocol

HELLO = protocol.Hello("handheld", protocol.VERSION, "1.0")


def eventually(condition):
    give_up_s = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < give_up_s
        time.sleep(0.002)


@pytest.fixture
def stack():
    with contextlib.ExitStack() as stack:
        yield stack


def test_the_pico_is_found_by_its_usb_id_again_under_another_name(stack, monkeypatch):
    modem = SimpleNamespace(device="/dev/null", vid=0x1199, pid=0x0005)
    ports = [modem]
    monkeypatch.setattr(port.list_ports, "comports", lambda: ports)
    monkeypatch.setattr(port, "RETRY_S", 0.01)
    assert port.find_handheld() is None
    wire = stack.enter_context(contextlib.closing(port.SerialWire(None)))
    for cable in [PseudoTerminal(), PseudoTerminal()]:
        ports.append(SimpleNamespace(device=cable.path, vid=0x2E8A, pid=0x0005))
        eventually(lambda: wire.read() or wire.connected)
        wire.write(b"frame")
        assert cable.far_read() == b"frame"
        ports.pop()
        cable.close()
        eventually(lambda: not (wire.read() or wire.connected))
        wire.write(b"dropped")


def test_a_full_port_never_blocks_and_gives_no_false_frame(stack):
    wire, cable = connect(stack)
    for index in range(5000):
        wire.write(protocol.encode(protocol.Window("ultrasound", 1, index, [0, 0])))
    decoder = protocol.Decoder()
    assert len(decoder.feed(cable.far_read())) < 2000
    wire.write(protocol.encode(HELLO))
    assert decoder.feed(cable.far_read()) == [HELLO]


def test_frames_are_dropped_while_the_driver_holds_a_backlog(stack, monkeypatch):
    wire, cable = connect(stack)
    monkeypatch.setattr(serial.Serial, "out_waiting", port.BACKLOG_BYTES + 1)
    wire.write(b"late")
    assert cable.far_read() == b""


def test_a_port_that_hangs_while_it_opens_holds_nothing_up(stack, monkeypatch):
    freed, entered = threading.Event(), threading.Event()

    def wedged(path):
        entered.set()
        freed.wait(30)
        raise OSError("timed out")

    monkeypatch.setattr(port, "open_port", wedged)
    wire = stack.enter_context(contextlib.closing(port.SerialWire(os.devnull)))
    stack.callback(freed.set)
    eventually(lambda: wire.read() or entered.is_set())
    assert (wire.read(), wire.connected) == (b"", False)


def test_greet_hears_a_handheld_through_junk_but_not_an_echo(stack):
    cable = stack.enter_context(contextlib.closing(PseudoTerminal()))
    assert greet(cable.path, wait_s=0.05) is None
    echo, done = protocol.encode(protocol.Hello("pi", 1, "")), threading.Event()

    def speak():
        while not done.wait(0.01):
            cable.far_write(b"AT+GCAP\r\n" + echo + protocol.encode(HELLO))

    speaker = threading.Thread(target=speak)
    speaker.start()
    stack.callback(speaker.join)
    stack.callback(done.set)
    assert greet(cable.path, wait_s=30) == HELLO


def test_greet_does_not_break_into_the_services_port(stack):
    _, cable = connect(stack)
    with pytest.raises(OSError, match="lock"):
        greet(cable.path)
