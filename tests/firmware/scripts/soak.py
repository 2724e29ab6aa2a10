"""A crew's day, over and over, through the real decoder, application, display and driver.

Arguments: frames; a stride, which is both the frames to a step and the screens to a redraw; and
`largest` for the most checks and labels. It prints the frames, the saves, and the live heap after
the first pole, at its highest and after the last.
"""

import gc
import sys

from insulscope_handheld import protocol
from insulscope_handheld.app import COLLECT_BYTES
from insulscope_handheld.display import Display
from insulscope_handheld.st7789 import St7789
from insulscope_handheld.ticks import PERIOD_MS


def nowhere(_):
    pass


# As pico.run does, and before the test's own code is compiled, which leaves the heap in pieces.
gc.threshold(COLLECT_BYTES)
display = Display(St7789(nowhere, nowhere, nowhere, nowhere, nowhere))

from tests.firmware.bench import Bench, leakage, sound  # noqa: E402


class Soak(Bench):
    frames = screens = 0

    def read(self):
        # As on the Pico, a read brings about 512 bytes at most.
        if not self.pi.outbox:
            return b""
        frames = self.pi.outbox[:6]
        del self.pi.outbox[:6]
        self.frames += len(frames)
        return b"".join(frames)

    def wait(self, seconds):
        for remaining in range(round(seconds * 20), 0, -1):
            self.now_ms += 50
            self.pi.work()
            if remaining <= 2 or len(self.pi.outbox) >= int(sys.argv[2]):
                self.app.step()
        return self

    def show(self, rows):
        self.screens += 1
        if self.screens % int(sys.argv[2]) == 0:
            self.display.show(rows)


def live_heap():
    gc.collect()
    return gc.mem_alloc()


bench = Soak(sound(), leakage(), now_ms=PERIOD_MS - 20_000, display=display)
if "largest" in sys.argv:
    # Sent a frame at a time, since the Pi's copy is no part of the handheld's heap.
    link = bench.app.link
    bench.wait(1)
    link.handle(protocol.SetupStart(), 0)
    for info, _ in bench.pi.sensors:
        link.handle(info, 0)
        for check in range(protocol.MOST_CHECKS):
            link.handle(protocol.CheckInfo(f"target {check}", 0, 2, False), 0)
            for label in range(protocol.MOST_LABELS):
                link.handle(protocol.Label(f"label {label} of target {check:06d}"), 0)
        bench.pi.votes[info.sensor] = [0] * protocol.MOST_CHECKS
    link.handle(protocol.SetupEnd(7, 530), 0)
    bench.pi.setup = 7
bench.wait(1)
poles = first = highest = 0
while bench.frames < int(sys.argv[1]):
    bench.pi.route[0] = f"Опора {poles}"
    for second in range(3):
        bench.pi.votes["ultrasound"][0] = (poles + second) % 2
        bench.pi.readings["ultrasound"]["level_db"] = -20.5 - (poles + second) % 60
        bars = [(poles + bar) % 101 for bar in range(protocol.MOST_BARS)]
        bench.pi.send(protocol.Pattern("ultrasound", bench.pi.number, bars, bars, 0, 96_000))
        bench.press("x").wait(1)
    bench.press("a").wait(10.5).press("y b a")
    assert bench.app.phase == "saved", bench.text()
    highest = max(highest, live_heap())
    bench.press("left")
    bench.pi.store.clear()
    bench.pi.obeyed.clear()
    bench.beeps.clear()
    poles += 1
    first = first or live_heap()
print(bench.frames, bench.pi.commits, first, highest, live_heap())
