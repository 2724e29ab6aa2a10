"""What the sound detectors find and what they mistake, on real and on synthetic sound."""

from collections.abc import Iterator

import numpy as np
import soundfile

from benchmarks.measure import SHARED_DATA, Figure
from insulscope.detectors.sound.discharge import FALSE_ALARM_IN_FIVE_SECONDS
from insulscope.pipeline import Pipeline
from insulscope.sensors import Sensor, StreamFormat
from insulscope.simulator import UltrasoundScene
from insulscope.summary import summarise
from tests.detectors.sounds import clicks, hiss, judge, verdicts

MINUTES = 10
MEASUREMENTS = 4000
SPECIMENS = 10
_FOUND = ("present", "intermittent")


def figures() -> Iterator[Figure]:
    if SHARED_DATA.is_dir():
        yield from _laboratory()
        yield _clipped_guns()
    yield from map(_at_distance, (1, 5, 10, 15))
    rng = np.random.default_rng(0)
    for name, sensor, rate_hz, make in (
        ("white noise", Sensor.ULTRASOUND, 96_000, lambda minute: hiss(60, seed=minute)),
        ("white noise", Sensor.HETERODYNE, 44_100, lambda minute: hiss(60, 0.002, 44_100, minute)),
        (
            "erratic sparking, 100 a second",
            Sensor.ULTRASOUND,
            96_000,
            lambda _: clicks(rng.uniform(0, 60, 6000), 60, ring_s=4e-4),
        ),
    ):
        minutes = (make(minute).astype(np.float32) for minute in range(MINUTES))
        found = verdicts(summarise(Pipeline(StreamFormat(sensor, rate_hz)), minutes))
        yield Figure(
            f"{MINUTES} minutes of {name}, as {sensor} (synthetic)",
            f"discharge {found['discharge']}, activity {found['activity']}",
            target="discharge absent",
            met=found["discharge"] == "absent",
        )
    noises = (hiss(5, 0.002, 8000, seed) for seed in range(MEASUREMENTS))
    false = sum(verdicts(judge(noise, 8000))["discharge"] in _FOUND for noise in noises)
    yield Figure(
        "False alarms in 5 s of white noise (synthetic)",
        f"{false} of {MEASUREMENTS}",
        f"{FALSE_ALARM_IN_FIVE_SECONDS * MEASUREMENTS:g} by the stated chance",
    )


def _at_distance(metres: float) -> Figure:
    shares = []
    for case in range(1, 7):
        scenes = [
            UltrasoundScene(case, specimen=f"{n}", seed=7, distance_m=metres, rate_hz=192_000)
            for n in range(SPECIMENS)
        ]
        found = [verdicts(summarise(Pipeline(each.stream), each.blocks(5))) for each in scenes]
        shares.append(f"{np.mean([each['discharge'] in _FOUND for each in found]):.0%}")
    return Figure(f"Simulated at {metres} m: found in 5 s, in cases 1 to 6", ", ".join(shares))


def _laboratory() -> Iterator[Figure]:
    for folder in sorted((SHARED_DATA / "discharge-sound").glob("*/")):
        found = [judge(*soundfile.read(clip))["findings"] for clip in sorted(folder.glob("*.wav"))]
        truth = "absent" if folder.name == "none" else "present"
        right = sum(each["discharge"]["likely"] == truth for each in found)
        yield Figure(
            f"Real laboratory clips of {folder.name}, `likely` right",
            f"{right} of {len(found)}",
            target="95%",
            met=right >= 0.95 * len(found),
        )
        if truth == "absent":
            active = sum(each["activity"]["likely"] == "present" for each in found)
            what = "The same, with `activity` likely"
            yield Figure(what, f"{active} of {len(found)}", target="at most 2", met=active <= 2)


def _clipped_guns() -> Figure:
    found = []
    for path in sorted((SHARED_DATA / "gun-sound").glob("[act]*/*.flac")):
        samples, rate_hz = soundfile.read(path)
        gain = 1
        while True:
            summary = judge(np.clip(gain * samples, -1, 1), rate_hz)
            if summary["measurements"]["level_dbfs"] is None or gain > 10_000:
                break
            gain *= 2
        found.append(verdicts(summary)["discharge"] in _FOUND)
    what = "Real guns' discharge found, with the gain doubled until every window clips"
    return Figure(what, f"{sum(found)} of {len(found)}", target="all", met=all(found))
