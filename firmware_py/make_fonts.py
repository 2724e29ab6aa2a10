"""Write the handheld's fonts from matplotlib's copy of DejaVu Sans Bold, narrowed to fit."""

import struct
from pathlib import Path

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from insulscope_handheld import font

SOURCE = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans-Bold.ttf"
# Each size in pixels, its line's height and baseline, and how many of the alphabets it has.
SIZES = ((18, 20, 16, 8), (24, 27, 21, 8), (32, 33, 26, 1), (44, 44, 34, 0))
NARROWING = 0.78
OVERSAMPLING = 8


def glyph(character: str, size_px: int, height: int, baseline: int) -> Image.Image:
    """Return a character's bitmap, as wide as its advance."""
    face = ImageFont.truetype(SOURCE, size_px * OVERSAMPLING, layout_engine=ImageFont.Layout.BASIC)
    advance = max(OVERSAMPLING, round(face.getlength(character)))
    large = Image.new("L", (advance, height * OVERSAMPLING))
    # Outlined shapes are too thin for sunlight as they come.
    stroke = size_px // 4 if character in "△○∅" else 0
    ImageDraw.Draw(large).text(
        (0, baseline * OVERSAMPLING), character, 255, face, "ls", stroke_width=stroke
    )
    narrowing = 1 if character in font.SIGNS[2:] and character != "⋯" else NARROWING
    width = max(1, round(advance * narrowing / OVERSAMPLING))
    return large.resize((width, height), Image.Resampling.BOX).convert(
        "1", dither=Image.Dither.NONE
    )


def characters(first: int, last: int) -> str:
    """Return a range of characters."""
    return "".join(map(chr, range(first, last + 1)))


def main() -> None:
    """Write every size."""
    for size_px, height, baseline, alphabets in SIZES:
        text = characters(*font.ASCII) + font.SIGNS
        text += "".join(characters(*span) for span in font.ALPHABETS[:alphabets])
        glyphs = [glyph(character, size_px, height, baseline) for character in text]
        glyph_bytes = max(len(each.tobytes()) for each in glyphs)
        Path(font.FOLDER, f"{size_px}.bin").write_bytes(
            struct.pack(font.HEADER, height, glyph_bytes, len(glyphs))
            + bytes(each.width for each in glyphs)
            + b"".join(each.tobytes().ljust(glyph_bytes, b"\0") for each in glyphs)
        )


if __name__ == "__main__":
    main()
