"""Shows a start-up error on the handheld, since a crew cannot read the log."""

import re
import secrets
import time
from contextlib import closing

from insulscope.sensors import Sensor
from insulscope.service.link import HandheldLink
from insulscope.service.port import SerialWire
from insulscope_handheld import protocol

SHOWN_S = 5.0
# An attached handheld says hello within this time.
_HELLO_TIMEOUT_S = 1.5
_POLL_S = 0.05


def show_startup_error(port: str | None, message: str) -> None:
    """Show an error's first sentence for a few seconds, if a handheld is attached."""
    first_sentence = re.sub(r"(?<!\S)/\S*/", "", message).splitlines()[0].partition(". ")[0]
    setup, frames = protocol.announce([(protocol.SensorInfo(Sensor.ULTRASOUND, 1000, 1), [])])
    # Commands are ignored here, so the measurement number is never used.
    state = protocol.State(secrets.randbits(52), setup, "live", "The Pi cannot start")
    with closing(SerialWire(port)) as wire:
        link, start_s = HandheldLink(wire), time.monotonic()
        while time.monotonic() - start_s < (SHOWN_S if link.up else _HELLO_TIMEOUT_S):
            if link.receive():
                link.send(state, protocol.Fault(Sensor.ULTRASOUND, first_sentence), after=frames)
            time.sleep(_POLL_S)
