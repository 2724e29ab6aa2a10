"""Every screen, reached as a crew would reach it, from made-up votes. For both interpreters."""

import math

from insulscope_handheld import protocol
from insulscope_handheld.double_check import NO_VOTE, SEARCHING, UNFAMILIAR
from insulscope_handheld.vocabulary import UNDECLARED_DC
from tests.firmware.bench import Bench, Question, leakage, sound

MODEL = (Question("perforated", ("no", "yes")), Question("contaminated", ("no", "yes")))
ICING = Question("icing", ("ice-free", "slight", "heavy"), count=2)


def ready(*sensors):
    bench = Bench(*sensors)
    bench.pi.conditions = protocol.Conditions(8, "dry")
    return bench.wait(1)


def sound_screens():
    bench = Bench()
    bench.passes = lambda frame: False
    yield "starting", bench.wait(1)
    bench = ready()
    bench.pi.last_result = "nothing detected"
    yield "listening", bench.hear([NO_VOTE, NO_VOTE], 0.6).hear([SEARCHING, 0], 0.4)
    bench.pi.last_result = ""
    yield "poor-floor", bench.hear([0, 0], 3, level_db=-47, floor_db=-64)
    yield "nothing-detected", bench.hear([0, 0], 3, level_db=-61, floor_db=-81)
    yield "activity", bench.hear([0, 1], 1, level_db=-48)
    yield "discharge", bench.hear([1, 0], 3, level_db=-24).hear([1, 0], 0.1, level_db=-33)
    phase = [
        int(8 + 90 * max(0, math.sin(math.pi * k / 9)) ** 2 / (1 + k // 18)) for k in range(36)
    ]
    spectrum = [int(12 + 80 * math.exp(-(((k - 7) / 7) ** 2))) for k in range(32)]
    bench.pi.send(protocol.Pattern("ultrasound", bench.pi.number, phase, spectrum, 20000, 96000))
    yield "pattern", bench.hear([1, 0], 0.1, mains_hz=50).press("x")
    yield "intermittent", bench.press("x x").hear([0, 0], 0.5, level_db=-60)
    yield "measuring", bench.press("a").wait(3)
    yield "result-nothing", bench.wait(3)
    yield "not-saved-menu", bench.press("right")
    yield "result", bench.press("down a a").hear([1, 0], 6, level_db=-31)
    yield "source-menu", bench.press("y a")
    yield "saved", bench.press("a a")
    yield "stopped-early", bench.press("right").hear([0, 0], 0).press("a").wait(1).press("a")
    yield "menu", bench.press("a right y")
    yield "distance-menu", bench.press("a")
    yield "clipped", bench.press("b").hear([0, 0], 0.2, status="clipped", level_db=-1)
    bench.pi.faults["ultrasound"] = "microphone unplugged"
    yield "unplugged", bench.wait(1)
    bench.passes = lambda frame: False
    yield "link-lost", bench.wait(2)
    bench.passes, bench.pi.version = lambda frame: True, 1
    yield "versions-differ", bench.wait(1)


def model_screens():
    bench = ready(sound(*MODEL, simulated=True))
    yield "perforated", bench.hear([1, 0, 1, 0], 1, level_db=-30)
    yield "contaminated", bench.hear([1, 0, 0, 1], 3)
    yield "perforated-and-contaminated", bench.hear([1, 0, 1, 1], 1)
    yield "checks", bench.press("x x")
    yield "unfamiliar", bench.press("x").hear([0, 0, UNFAMILIAR, UNFAMILIAR], 3)
    yield "inconclusive", bench.hear([0, 0, NO_VOTE, 0], 0).press("a").wait(6)
    bench.pi.refusal = "The disk is full."
    yield "save-refused", bench.press("a")


def leakage_screens():
    bench = ready(leakage(Question("current", count=1, sporadic=True), ICING))
    bench.pi.route[0] = "Šumperk 7, fáze B"
    yield "icing", bench.hear([1, 0, 2], 5, "leakage", peak_ma=8.01, rms_ma=3.49)
    status = "no current: lead open or line dead"
    bench.pi.send(protocol.Alarm("leakage", bench.pi.number, ["peak"], 50, True))
    bench.hear([0, 0, 0], 2, "leakage", status=status, peak_ma=None, rms_ma=None)
    yield "alarm-held", bench
    yield "alarm-not-saved", bench.press("right")
    yield "alarm-result", bench.press("b a").wait(11)
    bench.passes = lambda frame: False
    yield "alarm-link-lost", bench.wait(2)
    bench = ready(leakage(ICING))
    bench.pi.warning = "arcs need 2000 Hz"
    yield "undeclared-dc", bench.hear([0, 0], 3, "leakage", status=UNDECLARED_DC, peak_ma=None)
    bench.pi.route[0], bench.pi.warning = "Опора 12 фаза Б", ""
    yield "no-current", bench.hear([0, 0], 2, "leakage", status=status, alarms=[], peak_ma=None)
    bench = ready(sound(simulated=True), leakage())
    bench.pi.route[0] = "東京 Mühlenstraße–Αθήνα feeder 4 pole 1042"
    bench.pi.warning, bench.pi.last_result = "under-voltage", "discharge"
    yield "crowded", bench.hear([1], 5, "leakage")


def upkeep_screens():
    bench = ready()
    yield "probe-checking", bench.press("y up up a a")
    detail = "9 dB under its baseline. Clean or replace the microphone."
    bench.pi.send(protocol.ProbeResult(bench.pi.number, False, detail))
    yield "probe-failed", bench.wait(0.1)
    bench.press("a y up up a a")
    bench.pi.send(protocol.ProbeResult(bench.pi.number, True, "Within 1 dB of its baseline."))
    yield "probe-passed", bench.wait(0.1)
    bench.press("a y up a down a")
    bench.passes = lambda frame: False
    yield "shutdown", bench.wait(2)


def screens():
    for group in (sound_screens, model_screens, leakage_screens, upkeep_screens):
        for name, bench in group():
            yield name, bench.app.rows
