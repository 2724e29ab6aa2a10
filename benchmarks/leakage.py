"""What `arcing` and `current` find and what they mistake, on simulated and synthetic currents."""

from collections.abc import Callable, Iterable, Iterator

import numpy as np
from numpy.random import Generator

from benchmarks.measure import Figure
from insulscope._util.arrays import Doubles
from insulscope.pipeline import Pipeline
from insulscope.simulator import LeakageScene
from insulscope.simulator.designs import CONFIGURATIONS
from insulscope.summary import Summary, summarise
from tests.detectors.currents import measure

SECONDS = 20
TRIALS = 200
RATES_HZ = (2000, 5000, 10_000, 48_000)


def figures() -> Iterator[Figure]:
    scenes = [
        LeakageScene(
            "ice-free",
            *configuration,
            specimen=f"bench-{number}",
            mains_hz=mains_hz,
            rate_hz=rate_hz,
        )
        for configuration in CONFIGURATIONS
        for number, (mains_hz, rate_hz) in enumerate(
            [(50, 666.7), (60, 2000), (50, 5000), (60, 10_000)] * 3
        )
    ]
    yield _false_alarms(
        "the simulator's ice-free insulators",
        (summarise(Pipeline(scene.stream), scene.blocks(SECONDS)) for scene in scenes),
    )
    yield _false_alarms("damp but calm insulators (synthetic)", _trials(_damp))
    yield _false_alarms("the same with five spikes a second (synthetic)", _trials(_spiked))
    for what, make, check in (
        ("Steady arcs beside a capacitive current of up to their own size", _arc, "arcing"),
        ("Single cycles of 12 mA to 2 A", _one_cycle, "current"),
    ):
        found = sum(each["findings"][check]["verdict"] == "present" for each in _trials(make))
        yield Figure(f"{what}, found (synthetic)", f"{found} of {TRIALS}")
    cleared = sum(each["findings"]["arcing"]["verdict"] == "absent" for each in _trials(_broken))
    yield Figure(
        "Inputs that open or stick for three cycles or more, cleared (synthetic)",
        f"{cleared} of {TRIALS}",
        target="none",
        met=not cleared,
    )


def _false_alarms(what: str, summaries: Iterable[Summary]) -> Figure:
    windows = invalid = 0
    false = {"arcing": 0, "current": 0}
    for summary in summaries:
        windows += round(summary["seconds"] / 2)
        invalid += sum(summary["invalid_windows"].values())
        for check in false:
            false[check] += summary["findings"][check]["votes"].get("present", 0)
    counts = ", ".join(f"{count} for `{check}`" for check, count in false.items())
    return Figure(
        f"False votes on {what}",
        f"{counts} and {invalid} refused, in {windows:,} windows",
        target="under 0.1%",
        met=sum(false.values()) + invalid < 0.001 * windows,
    )


def _trials(make: Callable[[Generator, Doubles], Doubles]) -> Iterator[Summary]:
    """Judge currents that `make` builds from the mains' angle, at random rates and mains."""
    rng = np.random.default_rng(0)
    for _ in range(TRIALS):
        rate_hz, mains_hz = int(rng.choice(RATES_HZ)), rng.choice([16.7, 25, 50, 60])
        times_s = np.arange(SECONDS * rate_hz) / rate_hz
        angle = 2 * np.pi * (mains_hz * rng.uniform(0.995, 1.005) * times_s + rng.random())
        noise_ma = rng.normal(rng.uniform(-0.1, 0.1), rng.uniform(0.002, 0.015), len(angle))
        yield measure(make(rng, angle) + noise_ma, rate_hz)


def _damp(rng: Generator, angle: Doubles) -> Doubles:
    """Return a conduction that drifts, with strong odd harmonics, beside a capacitive current."""
    wave = np.sin(angle)
    for order, most in ((3, 0.4), (5, 0.2), (7, 0.1), (9, 0.05), (11, 0.05), (13, 0.03)):
        wave += rng.uniform(0, most) * np.sin(order * angle + rng.uniform(0, 2 * np.pi))
    drift = 1 + 0.3 * np.sin(np.linspace(0, rng.uniform(0, 20), len(angle)))
    return 10 ** rng.uniform(-1, 0.55) * drift * wave + rng.uniform(0.05, 0.6) * np.cos(angle)


def _spiked(rng: Generator, angle: Doubles) -> Doubles:
    current_ma, count = _damp(rng, angle), 5 * SECONDS
    sizes_ma = rng.choice([-1, 1], count) * 10 ** rng.uniform(-0.5, 2.5, count)
    current_ma[rng.choice(len(angle), count)] += sizes_ma
    return current_ma


def _broken(rng: Generator, angle: Doubles) -> Doubles:
    """Return a damp current that gives way to pickup or sticks, for a while or for good."""
    current_ma, start = _damp(rng, angle), rng.uniform(angle[0], angle[-1] - 6 * np.pi)
    is_broken = (angle >= start) & (angle < start + 6 * np.pi * 10 ** rng.uniform(0, 2))
    instead_ma = 0.005 * np.sin(angle) if rng.random() < 0.5 else current_ma[is_broken.argmax()]
    return np.where(is_broken, instead_ma, current_ma)


def _arc(rng: Generator, angle: Doubles) -> Doubles:
    halves = (angle // np.pi).astype(int)
    strikes = np.radians(rng.uniform(25, 80) + rng.normal(0, 3, halves[-1] + 1))
    sizes = rng.normal(1, 0.05, halves[-1] + 1)
    arc = sizes[halves] * np.sin(angle) * (angle % np.pi > strikes[halves])
    return rng.uniform(0.5, 5) * (arc + rng.random() * np.cos(angle))


def _one_cycle(rng: Generator, angle: Doubles) -> Doubles:
    start = rng.uniform(angle[0], angle[-1] - 2 * np.pi)
    is_large = (angle >= start) & (angle < start + 2 * np.pi)
    return np.where(is_large, np.exp(rng.uniform(np.log(12), np.log(2000))), 0.4) * np.sin(angle)
