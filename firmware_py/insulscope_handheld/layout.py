"""Lays out rows on the 240 × 240 panel, mostly in black on white to be readable in sunlight."""

from insulscope_handheld import headlines, rows
from insulscope_handheld.font import MISSING, Font

TYPE_CHECKING = False
if TYPE_CHECKING:
    from insulscope_handheld.rows import Row

SIZE = 240
MARGIN = 4
_INNER = SIZE - 2 * MARGIN


def _colour(red: int, green: int, blue: int) -> int:
    # The panel takes the high byte first, and framebuf stores the low byte first.
    packed = (red >> 3) << 11 | (green >> 2) << 5 | blue >> 3
    return (packed & 0xFF) << 8 | packed >> 8


BLACK, WHITE = _colour(0, 0, 0), _colour(255, 255, 255)
RED, ORANGE, YELLOW = _colour(200, 0, 0), _colour(255, 160, 0), _colour(255, 235, 0)
BLUE, PALE_BLUE, GREY = _colour(0, 50, 170), _colour(175, 215, 255), _colour(205, 205, 205)

# Each banner's symbol, background and foreground. None is green, which would suggest "safe".
BANNERS = {
    headlines.FINDING: ("▲", RED, WHITE),
    headlines.INTERMITTENT: ("△", ORANGE, BLACK),
    headlines.ACTIVITY: ("≈", ORANGE, BLACK),
    headlines.INVALID: ("✖", BLACK, WHITE),
    headlines.UNFAMILIAR: ("◆", PALE_BLUE, BLACK),
    headlines.INCONCLUSIVE: ("?", PALE_BLUE, BLACK),
    headlines.CLASSIFIED: ("■", WHITE, BLACK),
    headlines.NOTHING: ("○", WHITE, BLACK),
    rows.WAITING: ("⋯", WHITE, BLACK),
    rows.LINK_LOST: ("∅", BLACK, YELLOW),
    rows.PROBLEM: ("✖", BLACK, YELLOW),
    rows.DONE: ("✔", WHITE, BLACK),
}
# Each other row's height, background and foreground. Banners and charts share the height left.
_STRIPS = {
    rows.TITLE: (29, BLUE, WHITE),
    rows.LINE: (20, WHITE, BLACK),
    rows.ALERT: (20, YELLOW, BLACK),
    rows.ITEM: (31, WHITE, BLACK),
    rows.CHOSEN: (31, BLACK, WHITE),
    rows.KEYS: (22, GREY, BLACK),
    rows.METER: (34, WHITE, BLACK),
    rows.PROGRESS: (9, WHITE, BLACK),
    rows.CHART: (0, WHITE, BLACK),
    rows.SPACE: (0, WHITE, BLACK),
}


def heights(screen: "list[Row]") -> list[int]:
    """Return each row's height; together they fill the panel."""
    sizes = [_STRIPS[row[0]][0] if row[0] in _STRIPS else 0 for row in screen]
    for place, size in enumerate(sizes):
        if not size:
            sizes[place] = (SIZE - sum(sizes)) // sizes.count(0)
    return sizes


class Layout:
    """`arrange` fills `boxes` and `texts` for one row, measured from the row's top."""

    def __init__(self) -> None:
        # Most of any screen is small ASCII.
        self.fonts = [Font(44), Font(32), Font(24), Font(18, resident=MISSING)]
        self.medium, self.small = self.fonts[2:]
        self.background, self.foreground = WHITE, BLACK
        self.boxes: list[tuple[int, int, int, int]] = []
        self.texts: list[tuple[int, int, Font, list[int]]] = []

    def arrange(self, row: "Row", height: int) -> None:
        """Lay out a row."""
        kind, text, note, numbers = row
        self.boxes.clear()
        self.texts.clear()
        _, self.background, self.foreground = BANNERS.get(kind) or _STRIPS[kind]
        if kind in BANNERS:
            self._banner(BANNERS[kind][0], text[:1].upper() + text[1:], note, height)
        elif kind == rows.METER:
            self._meter(numbers[0], numbers[1])
            self._line(text, note, height - self.small.height, self.small.height)
        elif kind == rows.PROGRESS:
            for cell in range(10):
                filled = 10 * cell + 10 <= numbers[0]
                self.boxes.append((MARGIN + 2 + 23 * cell, 2 if filled else 7, 21, 1 + 5 * filled))
        elif kind == rows.CHART:
            self._line(text, note, 0, self.small.height)
            self._chart(numbers, height)
        elif kind != rows.SPACE:
            self._line(text, note, 0, height, keep_end=kind == rows.TITLE)

    def _line(self, text: str, note: str, top: int, height: int, keep_end: bool = False) -> None:
        small = self.small
        width = _INNER
        if note:
            # The note may take all that the text leaves, and at least half of the line.
            room = max(_INNER // 2, _INNER - small.width(small.glyphs(text)) - MARGIN)
            glyphs = small.shorten(small.glyphs(note), room)
            width -= small.width(glyphs)
            self.texts.append((MARGIN + width, top + (height - small.height) // 2, small, glyphs))
            width -= MARGIN
        font = self.medium
        if height < font.height or font.width(font.glyphs(text)) > width:
            font = small
        glyphs = font.shorten(font.glyphs(text), width, keep_end)
        self.texts.append((MARGIN, top + (height - font.height) // 2, font, glyphs))

    def _meter(self, level: int, held: int) -> None:
        self.boxes.append((MARGIN, 12, _INNER, 2))
        self.boxes.append((MARGIN, 3, _INNER * level // 100, 9))
        if held:
            self.boxes.append((MARGIN + (_INNER - 3) * held // 100, 1, 3, 11))

    def _chart(self, bars: tuple[int, ...], height: int) -> None:
        floor = height - 3
        self.boxes.append((MARGIN, floor, _INNER, 1))
        for place, bar in enumerate(bars):
            left = _INNER * place // len(bars)
            right = _INNER * (place + 1) // len(bars)
            size = (floor - self.small.height) * bar // 100
            self.boxes.append((MARGIN + left, floor - size, right - left - 1, size))

    def _banner(self, shape: str, title: str, detail: str, height: int) -> None:
        small = self.small
        details = small.wrap(detail, _INNER)
        # Use the largest font that shows the whole title and leaves two lines for the detail.
        for font in self.fonts:
            icon = font.glyphs(shape)
            indent = font.width(icon) + 2
            lines = font.wrap(title, _INNER - indent) or [[]]
            room = height - min(2, len(details)) * small.height
            if len(lines) * font.height <= room and all(
                font.width(line) <= _INNER - indent and (font is self.medium or MISSING not in line)
                for line in lines
            ):
                break
        lines = _at_most(lines, height // font.height, font)
        details = _at_most(details, (height - len(lines) * font.height) // small.height, small)
        top = (height - len(lines) * font.height - len(details) * small.height) // 2
        self.texts.append((MARGIN, top + (len(lines) - 1) * font.height // 2, font, icon))
        for line in lines:
            self.texts.append((MARGIN + indent, top, font, font.shorten(line, _INNER - indent)))
            top += font.height
        for line in details:
            self.texts.append((MARGIN, top, small, small.shorten(line, _INNER)))
            top += small.height


def _at_most(lines: list[list[int]], count: int, font: Font) -> list[list[int]]:
    if len(lines) > count > 0:
        lines[count - 1] += font.glyphs("…")
    return lines[:count]
