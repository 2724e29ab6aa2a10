"""A model of the ST7789 and its 240 × 240 glass, which refuses what the datasheet does."""

import base64
import struct

import numpy as np

DATA_BYTES = {0x01: 0, 0x11: 0, 0x13: 0, 0x21: 0, 0x29: 0, 0x2A: 4, 0x2B: 4, 0x36: 1, 0x3A: 1}
WRITE_PIXELS = 0x2C


class Controller:
    def __init__(self):
        self.pins = {"cs": 1, "dc": 0, "reset": 1}
        self.busy_ms = self.spi_bytes = 0
        self.was_reset = False
        self.command, self.data = None, b""
        self.registers = {}
        # Memory holds noise until it is written.
        self.memory = np.random.default_rng(0).integers(0, 1 << 16, (240, 320), np.uint16)

    def take(self, event, value):
        if event == "sleep":
            self.busy_ms = max(0, self.busy_ms - int(value))
        elif event == "spi":
            self.shift(base64.b64decode(value))
        else:
            if event == "reset" and int(value) > self.pins["reset"]:
                self.was_reset, self.registers, self.busy_ms = True, {}, 120
            if event == "cs" and int(value):
                self.finish()
            self.pins[event] = int(value)

    def shift(self, data):
        assert self.was_reset, "no reset pulse"
        assert (self.pins["cs"], self.pins["reset"]) == (0, 1), "not selected"
        assert not self.busy_ms, "still busy"
        self.spi_bytes += len(data)
        if self.pins["dc"]:
            assert self.command is not None, "data with no command"
            self.data += data
            return
        for command in data:
            self.finish()
            self.command = command

    def finish(self):
        command, data = self.command, self.data
        self.command, self.data = None, b""
        if command == WRITE_PIXELS:
            assert self.registers[0x3A] == b"\x55", "not 16 bits a pixel"
            # The glass covers the start of memory only in these orientations.
            assert self.registers[0x36] in (b"\x00", b"\x60")
            left, right = struct.unpack(">HH", self.registers[0x2A])
            top, bottom = struct.unpack(">HH", self.registers[0x2B])
            assert left <= right < 240
            assert top <= bottom < 240
            pixels = np.frombuffer(data, ">u2").reshape(bottom - top + 1, right - left + 1)
            self.memory[top : bottom + 1, left : right + 1] = pixels
        elif command is not None:
            assert len(data) == DATA_BYTES[command]
            if command == 0x01:
                self.registers = {}
            self.registers[command] = data
            self.busy_ms = 120 if command in (0x01, 0x11) else 0

    def picture(self):
        """What the eye sees, as (240, 240, 3) bytes."""
        assert {0x11, 0x29} <= set(self.registers), "asleep or off"
        seen = self.memory[:, :240] if 0x21 in self.registers else ~self.memory[:, :240]
        parts = [(seen >> 11) / 31, (seen >> 5 & 63) / 63, (seen & 31) / 31]
        return np.round(255 * np.stack(parts, axis=-1)).astype(np.uint8)


def pictures_in(log):
    """Replay a log; return the picture and the bytes sent since the last, at each `picture`."""
    controller, pictures = Controller(), {}
    for line in log.decode().splitlines():
        event, _, value = line.partition(" ")
        if event == "picture":
            pictures[value] = controller.picture(), controller.spi_bytes
            controller.spi_bytes = 0
        else:
            controller.take(event, value)
    return pictures
