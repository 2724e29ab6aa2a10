"""The console board on a serial port: `micropython -m insulscope_handheld PORT`."""

import sys
import termios

from insulscope_handheld.app import Handheld
from insulscope_handheld.console import ConsoleBoard
from insulscope_handheld.stream import Stream


def main(path: str) -> None:
    """Run until interrupted. Keys count when Enter follows them."""
    with open(path, "r+b") as device:
        termios.setraw(device.fileno())  # type: ignore[attr-defined]
        port = Stream(device, device)
        keyboard = Stream(sys.stdin.buffer, sys.stdout.buffer)
        board = ConsoleBoard(port.read, port.write, sys.stdout, terminal=False)
        handheld = Handheld(board, "console")
        while True:
            board.type(keyboard.read().replace(b"\n", b"").decode("utf-8"))
            handheld.step()
            board.idle()


if __name__ == "__main__":
    if len(sys.argv) != 2 or sys.implementation.name != "micropython":
        print("Usage: micropython -m insulscope_handheld PORT", file=sys.stderr)
        sys.exit(2)
    main(sys.argv[1])
