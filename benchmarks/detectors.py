"""What the discharge detector finds and what it mistakes, on real and on synthetic sound."""

from collections.abc import Iterator
from unittest import mock

import numpy as np

from benchmarks.measure import SHARED_DATA, Figure
from insulscope.detectors import discharge
from insulscope.inspection.batch import Request, inspect_file
from insulscope.recordings import ReadOptions
from tests.detectors.sounds import buzz, clicks, hiss, judge

MINUTES = 10


def figures() -> Iterator[Figure]:
    if SHARED_DATA.is_dir():
        yield from _real()
    rng = np.random.default_rng(0)
    noises = {
        "white noise": lambda minute: hiss(60, seed=minute),
        "erratic sparking, 100 a second": lambda _: clicks(
            rng.uniform(0, 60, 6000), 60, ring_s=4e-4
        ),
    }
    for name, make in noises.items():
        found = [judge(make(minute))["findings"]["discharge"] for minute in range(MINUTES)]
        present = sum(finding["votes"]["present"] for finding in found)
        share = present / sum(sum(finding["votes"].values()) for finding in found)
        confirmed = sum(finding["verdict"] != "absent" for finding in found)
        yield Figure(
            f"False votes on {MINUTES} minutes of {name} (synthetic)",
            f"{share:.2%}; confirmed in {confirmed} of the minutes",
            target=f"under {discharge.FALSE_ALARM_PER_LOOK_BACK:.0%}",
            met=share < discharge.FALSE_ALARM_PER_LOOK_BACK,
        )
    with mock.patch.object(discharge, "_LEAST_DEPTH_SQUARED", 0):
        without_depth_db = _faintest_db()
    yield Figure(
        "Faintest bursts confirmed, against the hiss (synthetic)",
        f"{_faintest_db():+.1f} dB",
        f"{without_depth_db:+.1f} dB with no least depth",
    )


def _real() -> Iterator[Figure]:
    right: dict[str, list[bool]] = {"present": [], "absent": []}
    for clip in sorted((SHARED_DATA / "discharge-sound").glob("*/*.wav")):
        truth = "absent" if clip.parent.name == "none" else "present"
        summary = inspect_file(clip, Request(ReadOptions()))
        right[truth].append(summary["findings"]["discharge"]["likely"] == truth)
    for truth, clips in right.items():
        yield Figure(
            f"Real laboratory clips with discharge {truth}, `likely` right",
            f"{sum(clips)} of {len(clips)}",
            target="95%",
            met=sum(clips) >= 0.95 * len(clips),
        )
    outdoor = sorted((SHARED_DATA / "outdoor-ultrasound").glob("*.wav"))
    found = [
        inspect_file(path, Request(ReadOptions()))["findings"]["discharge"] for path in outdoor
    ]
    votes = [sum(each["votes"][label] for each in found) for label in ("present", "absent")]
    yield Figure("Real bats and crickets, votes for discharge", f"{votes[0]} of {sum(votes)}")


def _faintest_db() -> float:
    """Return the lowest level of bursts, in steps of 0.5 dB, that is still confirmed as steady."""
    level_db = 3.0
    while True:
        sound = buzz(120, 5, rms=0.002 * 10 ** ((level_db - 0.5) / 20))
        if judge(sound)["findings"]["discharge"]["verdict"] != "present":
            return level_db
        level_db -= 0.5
