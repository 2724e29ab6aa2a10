"""Prints the bytes over SPI and the best microseconds to draw each screen, whole and in part."""

import time

from insulscope_handheld.display import Display
from insulscope_handheld.st7789 import St7789
from tests.firmware.gallery import screens

sent = []


def nowhere(_):
    pass


display = Display(St7789(lambda data: sent.append(len(data)), nowhere, nowhere, nowhere, nowhere))
for _, rows in screens():
    display.show(rows)
    # A decision leaves the title, the notes and the keys where they are.
    kept = [each for each in display.shown if each[0][0] in ("title", "line", "alert", "keys")]
    has_verdict = any(row[0] == "meter" for row in rows)
    for extent, shown in [("whole", []), ("decision", kept)][: 1 + has_verdict]:
        times_us = []
        for _ in range(25):
            display.shown = shown
            sent.clear()
            start_us = time.ticks_us()
            display.show(rows)
            times_us.append(time.ticks_diff(time.ticks_us(), start_us))
        print(extent, sum(sent), min(times_us))
