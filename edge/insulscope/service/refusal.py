"""Tells the handheld why the service cannot start, since a crew has no log to read."""

import re
import secrets
import time
from contextlib import closing

from insulscope.sensors import Sensor
from insulscope.service.link import HandheldLink
from insulscope.service.port import SerialWire
from insulscope_handheld import protocol

SHOWN_S = 5.0
# A handheld that is there has said hello by now.
_PATIENCE_S = 1.5
_TURN_S = 0.05


def show_refusal(port: str | None, message: str) -> None:
    """Show the gist of an error for a few seconds, if a handheld is there."""
    gist = re.sub(r"(?<!\S)/\S*/", "", message).splitlines()[0].partition(". ")[0]
    setup, frames = protocol.announce([(protocol.SensorInfo(Sensor.ULTRASOUND, 1000, 1), [])])
    # No command is obeyed, so nothing can be measured under this number.
    state = protocol.State(secrets.randbits(52), setup, "live", "The Pi cannot start")
    with closing(SerialWire(port)) as wire:
        link, start_s = HandheldLink(wire), time.monotonic()
        while time.monotonic() - start_s < (SHOWN_S if link.up else _PATIENCE_S):
            if link.receive():
                link.send(state, protocol.Fault(Sensor.ULTRASOUND, gist), after=frames)
            time.sleep(_TURN_S)
