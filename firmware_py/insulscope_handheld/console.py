"""A board for a terminal: the handheld's screens as text, and keys for its buttons."""

import sys
import time

from insulscope_handheld import headlines, rows
from insulscope_handheld.ticks import PERIOD_MS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TextIO

    from insulscope_handheld.rows import Row

WIDTH = 52
HELP = "keys: a b x y, arrows or h j k l, Enter"
_BUTTONS = {"h": "left", "j": "down", "k": "up", "l": "right", "\n": "press", "\r": "press"}
_ARROWS = {"\x1b[A": "k", "\x1b[B": "j", "\x1b[C": "l", "\x1b[D": "h"}
_SHADES = " .:-=+*#%@"
_MOVING = (rows.METER, rows.PROGRESS, rows.CHART)
_MARKS = {
    headlines.FINDING: "/!\\",
    headlines.INTERMITTENT: "/~\\",
    headlines.ACTIVITY: "(~)",
    headlines.UNFAMILIAR: "<?>",
    headlines.INCONCLUSIVE: "(?)",
    headlines.CLASSIFIED: "[=]",
    headlines.NOTHING: "( )",
    headlines.INVALID: "[X]",
    rows.PROBLEM: "[X]",
    rows.LINK_LOST: "-/-",
    rows.WAITING: "...",
    rows.DONE: "[v]",
}
# ASCII for the screens' symbols, so that they print in any encoding.
_PLAIN = {"►": ">", "▼": "v", "…": "...", "✔": "[v]"}


def wall_clock_ms() -> int:
    """Return real time as `ticks_ms` does."""
    if sys.implementation.name == "micropython":
        return int(time.ticks_ms()) % PERIOD_MS  # type: ignore[attr-defined]
    return int(time.monotonic() * 1000) % PERIOD_MS


def lines_of(row: "Row") -> list[str]:
    """Return a row as text."""
    kind, text, note, numbers = row
    if kind == rows.SPACE:
        return []
    if kind in _MARKS:
        return [f"{_MARKS[kind]} {text.upper()}", "    " + note]
    if kind == rows.METER:
        text = f"[{_bar(numbers[0], numbers[1])}] {text}"
    elif kind == rows.PROGRESS:
        text = f"({_bar(numbers[0], 0)})"
    elif kind == rows.ALERT:
        text = "! " + text
    elif kind in (rows.ITEM, rows.CHOSEN):
        text = ("> " if kind == rows.CHOSEN else "  ") + text
    line = text + " " * max(2, WIDTH - len(text) - len(note)) + note
    if kind == rows.CHART:
        return [line, "|" + "".join([_SHADES[number * 9 // 100] for number in numbers]) + "|"]
    return [line]


def _bar(share: int, mark: int) -> str:
    cells = ["#" if 5 * cell < share else " " for cell in range(20)]
    if mark:
        cells[(mark - 1) // 5] = "|"
    return "".join(cells)


def _plain(text: str) -> str:
    for sign, plain in _PLAIN.items():
        text = text.replace(sign, plain)
    return text


class ConsoleBoard:
    """A text board. It redraws in place on a terminal, and elsewhere prints changed screens."""

    def __init__(
        self,
        read: "Callable[[], bytes]",
        write: "Callable[[bytes], object]",
        out: "TextIO",
        terminal: bool,
        ticks_ms: "Callable[[], int]" = wall_clock_ms,
    ) -> None:
        """`read` and `write` carry the link's bytes, and must not wait."""
        self._read, self._write, self._ticks_ms = read, write, ticks_ms
        self.out = out
        self.terminal = terminal
        self.pressed: list[str] = []
        self.words: list[Row] = []
        self.height = 0

    def press(self, button: str) -> None:
        """Press a button, from any thread."""
        self.pressed.append(button)

    def type(self, typed: str) -> None:
        """Press the buttons that a keyboard's characters stand for."""
        for arrow, letter in _ARROWS.items():
            typed = typed.replace(arrow, letter)
        for character in typed.lower():
            if character in "abxy" or character in _BUTTONS:
                self.press(_BUTTONS.get(character, character))

    def ticks_ms(self) -> int:
        return self._ticks_ms()

    def read(self) -> bytes:
        return self._read()

    def write(self, frame: bytes) -> None:
        self._write(frame)

    def key(self) -> str | None:
        return self.pressed.pop(0) if self.pressed else None

    def show(self, screen: "list[Row]") -> None:
        if not self.terminal:
            words = [row for row in screen if row[0] not in _MOVING]
            if words == self.words:
                return
            self.words = words
        lines = ["-" * WIDTH]
        for kind, text, note, numbers in screen:
            plain = (kind, _plain(text), _plain(note), numbers)
            lines += [line.rstrip() for line in lines_of(plain)]
        if self.terminal:
            lines.append(HELP)
            # Back over the last screen, with wrapping off so that its height is known.
            start = (f"\x1b[{self.height}F" if self.height else "") + "\x1b[?7l"
            self.height = len(lines)
            self.out.write(start + "\x1b[K\n".join(lines) + "\x1b[K\n\x1b[J\x1b[?7h")
        else:
            self.out.write("\n".join([line for line in lines if line]) + "\n")
        self.out.flush()

    def beep(self, sound: str) -> None:
        if self.terminal and sound != "done":
            self.out.write("\a")

    def idle(self) -> None:
        time.sleep(0.01)
