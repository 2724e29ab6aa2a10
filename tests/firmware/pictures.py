"""Regenerates docs/images: `python -m tests.firmware.pictures [SHEET_OF_EVERY_SCREEN.png]`."""

import sys

from PIL import Image

from tests.firmware.controller import pictures_in
from tests.firmware.interpreter import ROOT, MicroPython

BEST = {
    "handheld-verdicts": "nothing-detected discharge activity intermittent "
    "perforated-and-contaminated alarm-held unplugged link-lost",
    "handheld-work": "measuring pattern result saved menu probe-failed unfamiliar crowded",
}
GAP = 12


def sheet(pictures, columns):
    rows, step = -(-len(pictures) // columns), 240 + GAP
    page = Image.new("RGB", (columns * step + GAP, rows * step + GAP), (90, 90, 90))
    for place, (picture, _) in enumerate(pictures):
        corner = (GAP + place % columns * step, GAP + place // columns * step)
        page.paste(Image.fromarray(picture), corner)
    return page.quantize(dither=Image.Dither.NONE)


if __name__ == "__main__":
    pictures = pictures_in(MicroPython("micropython").script("draw_gallery"))
    for name, best in BEST.items():
        chosen = [pictures[each] for each in best.split()]
        sheet(chosen, 4).save(ROOT / "docs" / "images" / f"{name}.png", optimize=True)
    for path in sys.argv[1:]:
        sheet(list(pictures.values()), 6).save(path)
