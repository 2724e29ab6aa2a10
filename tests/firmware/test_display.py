import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulscope_handheld import headlines, protocol, rows
from insulscope_handheld.font import MISSING
from insulscope_handheld.layout import BANNERS, SIZE, Layout, heights
from tests.firmware import gallery
from tests.firmware.controller import pictures_in


@pytest.fixture(scope="module")
def pictures(micropython):
    return pictures_in(micropython.script("draw_gallery"))


@pytest.fixture(scope="module")
def layout():
    layout = Layout()
    yield layout
    for font in layout.fonts:
        font.file.close()


def assert_inside(layout, row, height):
    layout.arrange(row, height)
    texts = [(x, y, font.width(glyphs), font.height) for x, y, font, glyphs in layout.texts]
    for x, y, width, tall in texts + layout.boxes:
        assert 0 <= x <= x + width <= SIZE
        assert 0 <= y <= y + tall <= height
    for place, (x, y, width, tall) in enumerate(texts):
        for left, top, wide, high in texts[:place]:
            assert x >= left + wide or left >= x + width or y >= top + high or top >= y + tall


def test_colours_reach_the_glass_as_meant(pictures):
    picture, _ = pictures["discharge"]
    assert picture[0, 0].tolist() == [0, 49, 173]
    assert picture[60, 0].tolist() == [206, 0, 0]
    assert picture[239, 239].tolist() == [206, 206, 206]


def test_the_glass_shows_exactly_the_layout(pictures, layout):
    for name, screen in gallery.screens():
        top = 0
        for row, height in zip(screen, heights(screen), strict=True):
            layout.arrange(row, height)
            ink = np.zeros((height, SIZE), bool)
            for x, y, width, tall in layout.boxes:
                ink[y : y + tall, x : x + width] = True
            for x, y, font, glyphs in layout.texts:
                for glyph in glyphs:
                    width = font.widths[glyph]
                    packed = np.array(font.bitmap(glyph)[: font.height * -(-width // 8)], np.uint8)
                    bits = np.unpackbits(packed.reshape(font.height, -1), axis=1)
                    ink[y : y + font.height, x : x + width] |= bits[:, :width] == 1
                    x += width
            strip = pictures[name][0][top : top + height]
            assert np.array_equal((strip != strip[:1, :1]).any(axis=2), ink), (name, row)
            top += height
        assert top == SIZE


def test_only_rows_that_changed_are_sent(pictures):
    assert pictures["contaminated"][1] < 0.5 * 2 * SIZE * SIZE


def test_the_products_own_words_fit_whole_and_every_screen_differs(pictures, layout):
    ellipsis = layout.small.glyphs("…")[0]
    for name, screen in gallery.screens():
        for row, height in zip(screen, heights(screen), strict=True):
            assert_inside(layout, row, height)
            drawn = {glyph for *_, glyphs in layout.texts for glyph in glyphs}
            assert not drawn & {ellipsis, MISSING} or (name, row[0]) == ("crowded", rows.TITLE)
            assert "safe" not in (row[1] + row[2]).lower()
    assert len({picture.tobytes() for picture, _ in pictures.values()}) == len(pictures)


def test_every_verdict_has_a_shape_of_its_own():
    kinds = (*headlines.KINDS, rows.WAITING, rows.LINK_LOST)
    assert len({BANNERS[kind][0] for kind in kinds}) == len(kinds)


@given(st.text(max_size=80), st.text(st.sampled_from("Wi ЖẪ\u0301"), max_size=200), st.booleans())
def test_any_text_stays_inside_its_row(layout, anything, wide, swap):
    text, note = protocol.Fault("leakage", anything).cause, wide
    text, note = (note, text) if swap else (text, note)
    for kind, height in (("finding", 64), ("finding", 189), ("title", 29), ("line", 20)):
        assert_inside(layout, rows.row(kind, text, note), height)


def test_accents_and_alphabets_are_drawn_and_other_scripts_are_boxes(layout):
    font = layout.small
    assert MISSING not in font.glyphs("Łódź Mühle Muğla Hà Nội Brașov Αθήνα Ґанок")
    assert len(set(font.glyphs("eéèêęе"))) == 6  # noqa: RUF001
    assert font.glyphs("東7") == [MISSING, *font.glyphs("7")]
    assert font.glyphs("e\u0301") == font.glyphs("e")
