"""The 240 × 240 panel's controller, by the commands of the Sitronix ST7789 datasheet."""

import struct

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    SetPin = Callable[[int], object]

WIDTH = 240
SPI_HZ = 24_000_000
_COLUMNS, _ROWS, _PIXELS, _DISPLAY_ON = 0x2A, 0x2B, 0x2C, 0x29
# Each command, its data, and the milliseconds that it needs.
_START = (
    (0x01, b"", 150),  # software reset
    (0x11, b"", 120),  # leave sleep
    (0x3A, b"\x55", 0),  # 16 bits a pixel
    (0x36, b"\x60", 0),  # landscape, with the buttons on the right; needs no offset
    (0x21, b"", 0),  # this panel shows true colours when inverted
    (0x13, b"", 0),  # normal mode
    (_DISPLAY_ON, b"", 0),
)


class St7789:
    """The display driver. It takes the SPI bus's write function and a setter for each pin."""

    def __init__(
        self,
        write: "Callable[[bytes | bytearray | memoryview], object]",
        select: "SetPin",
        data_mode: "SetPin",
        reset: "SetPin",
        sleep_ms: "Callable[[int], object]",
    ) -> None:
        self.write, self.select, self.data_mode = write, select, data_mode
        self.command = bytearray(1)
        self.span = bytearray(4)
        select(1)
        reset(0)
        sleep_ms(10)
        reset(1)
        sleep_ms(120)
        for command, data, wait_ms in _START:
            self._send(command, data)
            sleep_ms(wait_ms)

    def draw(self, top: int, lines: int, pixels: memoryview) -> None:
        """Send whole lines of RGB565, high byte first."""
        struct.pack_into(">HH", self.span, 0, 0, WIDTH - 1)
        self._send(_COLUMNS, self.span)
        struct.pack_into(">HH", self.span, 0, top, top + lines - 1)
        self._send(_ROWS, self.span)
        self._send(_PIXELS, pixels)

    def _send(self, command: int, data: "bytes | bytearray | memoryview") -> None:
        self.command[0] = command
        self.select(0)
        self.data_mode(0)
        self.write(self.command)
        if data:
            self.data_mode(1)
            self.write(data)
        self.select(1)
