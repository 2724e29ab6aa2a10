"""Bitmap fonts, read from flash one glyph at a time so that large alphabets need no memory.

A file holds the height, the bytes of one glyph and the number of glyphs (16 bits each), each
glyph's width, and then the glyphs, one bit a pixel. firmware_py/make_fonts.py writes them.
"""

import struct

HEADER = "<HHH"
# Ranges of code points, in the files' order. The larger sizes stop early.
ASCII = (0x20, 0x7E)
SIGNS = "▯…►▼▲△≈✖◆■○∅⋯✔"
ALPHABETS = (
    (0xA1, 0x17F),  # Western and Central European
    (0x1A0, 0x1B0),  # Vietnamese
    (0x218, 0x21B),  # Romanian
    (0x386, 0x3CE),  # Greek
    (0x400, 0x45F),  # Cyrillic
    (0x490, 0x491),  # Ukrainian
    (0x1EA0, 0x1EF9),  # Vietnamese
    (0x2010, 0x201E),  # dashes and quotes
)
# The glyph for a character that the font lacks: the first sign.
MISSING = ASCII[1] - ASCII[0] + 1
FOLDER = __file__[: max(__file__.rfind("/"), __file__.rfind("\\")) + 1] + "fonts/"


class Font:
    """A font at one size."""

    def __init__(self, size_px: int, resident: int = 0) -> None:
        """The first `resident` glyphs are kept in memory."""
        self.file = open(f"{FOLDER}{size_px}.bin", "rb")  # noqa: SIM115
        header = self.file.read(struct.calcsize(HEADER))
        self.height: int
        self.height, glyph_bytes, count = struct.unpack(HEADER, header)
        self.widths = self.file.read(count)
        self.start = len(header) + count
        self.buffer = memoryview(bytearray(glyph_bytes))
        self.resident = memoryview(bytearray(resident * glyph_bytes))
        self.file.readinto(self.resident)

    def glyphs(self, text: str) -> list[int]:
        """Return the glyph numbers of a text, without combining accents."""
        codes = [ord(character) for character in text]
        return [
            code - 0x20 if 0x20 <= code <= 0x7E else self._find(code)
            for code in codes
            if not 0x300 <= code <= 0x36F
        ]

    def width(self, glyphs: list[int]) -> int:
        """Return the width of glyphs in a line."""
        widths = self.widths
        return sum([widths[glyph] for glyph in glyphs])

    def bitmap(self, glyph: int) -> memoryview:
        """Return a glyph's bitmap, which is valid until the next call."""
        offset = glyph * len(self.buffer)
        if offset < len(self.resident):
            return self.resident[offset:]
        self.file.seek(self.start + offset)
        self.file.readinto(self.buffer)
        return self.buffer

    def shorten(self, glyphs: list[int], width: int, keep_end: bool = False) -> list[int]:
        """Cut the end or the middle out of a line that is too wide, leaving an ellipsis."""
        excess = self.width(glyphs) - width
        if excess <= 0:
            return glyphs
        ellipsis = self.glyphs("…")
        excess += self.width(ellipsis)
        middle = len(glyphs) // 2 if keep_end else len(glyphs)
        head, tail = glyphs[:middle], glyphs[middle:]
        while excess > 0 and (head or tail):
            excess -= self.widths[tail.pop(0) if len(tail) > len(head) else head.pop()]
        return head + ellipsis + tail

    def wrap(self, text: str, width: int) -> list[list[int]]:
        """Break a text into lines at its spaces. A line is too wide only if one word is."""
        lines: list[list[int]] = []
        space = self.glyphs(" ")
        used = 0
        for word in text.split():
            glyphs = self.glyphs(word)
            word_width = self.width(glyphs)
            used += self.widths[space[0]] + word_width
            if lines and used <= width:
                lines[-1] += space + glyphs
            else:
                lines.append(glyphs)
                used = word_width
        return lines

    def _find(self, code: int) -> int:
        sign = SIGNS.find(chr(code))
        if sign >= 0:
            return MISSING + sign
        glyph = MISSING + len(SIGNS)
        for first, last in ALPHABETS:
            if first <= code <= last and glyph + code - first < len(self.widths):
                return glyph + code - first
            glyph += last - first + 1
        return MISSING
