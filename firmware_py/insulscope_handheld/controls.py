"""Debounced buttons and a buzzer, both driven by a periodic timer."""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

TICK_MS = 5
STEADY_MS = 20
MOST_WAITING = 4
# Pitch in hertz (0 is a pause) and milliseconds. They differ in rhythm as well as in pitch.
SOUNDS = {
    "finding": ((2400, 80), (0, 50), (3000, 80), (0, 50), (3600, 80)),
    "fault": ((800, 700),),
    "done": ((2000, 60),),
}


class Buttons:
    """Debounces the buttons: a press counts once steady, which also rejects interference."""

    def __init__(self, levels: "dict[str, Callable[[], int]]") -> None:
        self.levels = list(levels.items())
        # A button that is held or stuck at the start is no press.
        self.held = [not level() for _, level in self.levels]
        self.changed_ms = [0] * len(levels)
        self.pressed: list[str] = []

    def tick(self) -> None:
        """Sample every button."""
        for place in range(len(self.levels)):
            name, level = self.levels[place]
            if (not level()) == self.held[place]:
                self.changed_ms[place] = 0
                continue
            self.changed_ms[place] += TICK_MS
            if self.changed_ms[place] >= STEADY_MS:
                self.changed_ms[place] = 0
                self.held[place] = not self.held[place]
                if self.held[place] and len(self.pressed) < MOST_WAITING:
                    self.pressed.append(name)


class Buzzer:
    """Plays queued sounds without blocking."""

    def __init__(self, tone: "Callable[[int], None]") -> None:
        self.tone = tone
        self.notes: list[tuple[int, int]] = []
        self.left_ms = 0

    def play(self, sound: str) -> None:
        """Play a sound after the one under way, so that a fault cannot cut a finding short."""
        if len(self.notes) < 12:
            self.notes.extend(SOUNDS[sound] + ((0, 150),))

    def tick(self) -> None:
        """Start the next note when it is due."""
        self.left_ms = max(0, self.left_ms - TICK_MS)
        if self.notes and not self.left_ms:
            pitch_hz, self.left_ms = self.notes.pop(0)
            self.tone(pitch_hz)
