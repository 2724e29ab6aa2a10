"""Draws the rows that have changed, one horizontal band of the panel at a time."""

import framebuf

from insulscope_handheld.layout import SIZE, Layout, heights

TYPE_CHECKING = False
if TYPE_CHECKING:
    from insulscope_handheld.rows import Row
    from insulscope_handheld.st7789 import St7789

# Half of an ordinary row, in a fourteenth of a whole frame's memory.
BAND_HEIGHT = 17
_LINE_BYTES = 2 * SIZE


class Display:
    """The screen of the Pico."""

    def __init__(self, panel: "St7789") -> None:
        self.panel = panel
        self.pixels = memoryview(bytearray(BAND_HEIGHT * _LINE_BYTES))
        self.band = framebuf.FrameBuffer(self.pixels, SIZE, BAND_HEIGHT, framebuf.RGB565)
        self.palette = framebuf.FrameBuffer(bytearray(4), 2, 1, framebuf.RGB565)
        self.layout = Layout()
        self.shown: list[tuple[Row, int, int]] = []

    def show(self, screen: "list[Row]") -> None:
        """Bring the panel up to date."""
        shown, self.shown = self.shown, []
        top = 0
        for row, height in zip(screen, heights(screen)):
            if (row, top, height) not in shown:
                self.layout.arrange(row, height)
                for offset in range(0, height, BAND_HEIGHT):
                    lines = min(BAND_HEIGHT, height - offset)
                    self._paint(offset)
                    self.panel.draw(top + offset, lines, self.pixels[: lines * _LINE_BYTES])
            self.shown.append((row, top, height))
            top += height

    def _paint(self, offset: int) -> None:
        layout, band, palette = self.layout, self.band, self.palette
        band.fill(layout.background)
        for x, y, width, height in layout.boxes:
            band.fill_rect(x, y - offset, width, height, layout.foreground)
        palette.pixel(0, 0, layout.background)
        palette.pixel(1, 0, layout.foreground)
        for x, y, font, glyphs in layout.texts:
            if -font.height < y - offset < BAND_HEIGHT:
                for glyph in glyphs:
                    width = font.widths[glyph]
                    shape = framebuf.FrameBuffer(
                        font.bitmap(glyph), width, font.height, framebuf.MONO_HLSB
                    )
                    band.blit(shape, x, y - offset, layout.background, palette)
                    x += width
