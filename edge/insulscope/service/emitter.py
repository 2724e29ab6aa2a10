"""The probe check: compares a reference emitter's band levels with the microphone's baseline."""

from typing import NamedTuple

import numpy as np

from insulscope._util.arrays import Doubles, Floats
from insulscope.dsp.bands import BAND_WIDTH_HZ
from insulscope.dsp.envelopes import WIDE_BAND_EDGES_HZ
from insulscope.sensors import Sensor
from insulscope.windows import SoundWindows
from insulscope.windows.windowing import Run

WINDOWS = 40
# A dead microphone has the same self-noise as a good one, so a baseline must be far above it.
LEAST_EMITTER_DBFS = -50
LEAST_BAND_DBFS = -65
# Bands further under the emitter's loudest hold mostly the surroundings.
SPAN_DB = 25
# A band this far under its neighbours' sum is a tone's skirt, which changes as the tone drifts.
SKIRT_DB = 8
UNSTEADY_DB = 3

# Levels in dBFS, by each band's centre in whole hertz. The keys are text, as JSON keeps them.
Baseline = dict[str, float]


class ProbeOutcome(NamedTuple):
    """Whether a probe check passed, and the detail shown on the handheld."""

    passed: bool
    detail: str


class EmitterReading:
    """Collects two seconds of the emitter's band powers. Call `add` until it is `complete`."""

    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._power: list[Floats] = []
        self._centres_hz: Doubles = np.empty(0)
        # Why the reading is invalid, if it is.
        self.invalid = ""

    @property
    def complete(self) -> bool:
        """Whether it needs no more windows."""
        return bool(self.invalid) or len(self._power) >= WINDOWS

    def add(self, run: Run) -> None:
        """Add a run of windows."""
        if not isinstance(run.windows, SoundWindows):
            self.invalid = run.status
        elif self._power and len(run.windows.centres_hz) != len(self._centres_hz):
            self.invalid = "the microphone changed"
        elif not self.complete:
            self._centres_hz = run.windows.centres_hz
            self._power += list(run.windows.band_mean.copy())

    def baseline(self) -> tuple[ProbeOutcome, Baseline]:
        """Return the levels of the emitter's bands as a baseline, if it is loud and steady."""
        level_db = self._pooled_db(self._power)
        level_db[self._centres_hz <= WIDE_BAND_EDGES_HZ[self._sensor][0]] = -np.inf
        top = int(level_db.argmax())
        if level_db[top] < LEAST_EMITTER_DBFS:
            return ProbeOutcome(
                False, f"Emitter too faint: {level_db[top]:.0f} dBFS. Is it on?"
            ), {}
        early_db, late_db = map(self._pooled_db, np.array_split(np.array(self._power), 2))
        if abs(early_db[top] - late_db[top]) > UNSTEADY_DB:
            return ProbeOutcome(False, "The level changed. Hold the probe still."), {}
        filled = level_db >= max(level_db[top] - SPAN_DB, LEAST_BAND_DBFS)
        filled &= _decibels(np.mean(self._power, axis=0)) >= level_db - SKIRT_DB
        bands = {
            f"{hz:.0f}": round(float(db), 1)
            for hz, db in zip(self._centres_hz[filled], level_db[filled], strict=True)
        }
        if not bands:
            return ProbeOutcome(False, "The emitter is below the microphone's range."), {}
        detail = f"{level_db[top]:.0f} dBFS at {self._centres_hz[top] / 1000:g} kHz."
        return ProbeOutcome(True, detail), bands

    def compare(self, baseline: Baseline, tolerance_db: float) -> ProbeOutcome:
        """Compare the levels with a baseline, by the band that differs most.

        A wet or torn membrane loses the top bands first, which an average would hide.
        """
        names = (f"{hz:.0f}" for hz in self._centres_hz)
        level_db = dict(zip(names, self._pooled_db(self._power), strict=True))
        if not baseline.keys() <= level_db.keys():
            return ProbeOutcome(False, "The sample rate is lower than for the baseline.")
        worst = max(baseline, key=lambda band: abs(level_db[band] - baseline[band]))
        change_db = level_db[worst] - baseline[worst]
        if abs(change_db) <= tolerance_db:
            return ProbeOutcome(True, f"Within {abs(change_db):.1f} dB of its baseline.")
        way = "too quiet" if change_db < 0 else "too loud"
        return ProbeOutcome(False, f"{abs(change_db):.0f} dB {way} at {int(worst) / 1000:g} kHz.")

    def _pooled_db(self, power: "list[Floats] | Floats") -> Doubles:
        """Return each band's level summed with its neighbours', as a tone may lie between two."""
        apart_hz = np.abs(self._centres_hz - self._centres_hz[:, None])
        return _decibels((apart_hz <= BAND_WIDTH_HZ[self._sensor]) @ np.mean(power, axis=0))


def _decibels(power: Floats) -> Doubles:
    return 10 * np.log10(power.astype(np.float64) + 1e-20)
