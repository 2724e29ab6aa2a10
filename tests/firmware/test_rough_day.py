"""Whatever the crew, the cable and the power do, the screen stays true."""

import random

import pytest

from insulscope_handheld import layout, rows
from tests.firmware.bench import Bench, leakage, sound

KEYS = ["a"] * 8 + ["b", "x", "y", "up", "down", "left", "right", "press"]


@pytest.mark.parametrize("seed", range(6))
def test_saved_means_stored_and_discharge_is_never_nothing(seed):
    chance = random.Random(seed)
    bench = Bench(sound(), leakage())
    lossy = bench.passes = lambda frame: chance.random() > 0.03
    saves = set()
    for _ in range(1200):
        luck = chance.random()
        if luck < 0.005:
            bench.reboot_pi()
        elif luck < 0.01:
            bench.reboot_handheld()
        elif luck < 0.02:
            bench.passes = lambda frame: False
        elif luck < 0.3:
            bench.passes = lossy
        else:
            bench.keys[:] = [chance.choice(KEYS)]
        if bench.pi.mode == "shutdown":
            bench.reboot_pi()
        bench.hear([1, 0], 0).hear([1], 0.25, "leakage")
        assert "nothing detected" not in bench.text()
        heights = layout.heights(bench.app.rows)
        assert (sum(heights), min(heights) >= 0) == (240, True)
        if rows.CHOSEN in [row[0] for row in bench.app.rows if "Saved" in row[1]]:
            saves.add(bench.app.measurement)
    assert saves
    assert saves <= set(bench.pi.store)
    bench.passes = lambda frame: True
    assert bench.wait(2).app.link.up
