"""Draws every screen over the one before, as the handheld does."""

from insulscope_handheld.display import Display
from tests.firmware.gallery import screens
from tests.firmware.scripts.wires import logged_panel

display = Display(logged_panel())
for name, rows in screens():
    display.show(rows)
    print("picture", name)
