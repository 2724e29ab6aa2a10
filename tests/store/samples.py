"""Small inspections for tests of the store and of reports."""

import itertools
from datetime import UTC, datetime, timedelta

import numpy as np

from insulscope.sensors import Sensor, StreamFormat
from insulscope.store import Asset, Inspection, Reading

START = datetime(2026, 3, 2, 9, tzinfo=UTC)
AWKWARD_NAMES = [
    "007",
    "Poteau n°7 é",
    "鉄塔 12-甲",
    "<script>alert(1)</script>",
    "=1+2",
    "../../escape",
    'two\nlines, "quoted"',
]
_keys = itertools.count(1)


def hiss(seed=0, samples=2000):
    """Return noise as a 16-bit converter gives it."""
    counts = np.random.default_rng(seed).integers(-300, 300, samples)
    return (counts / 32768).astype(np.float32)


def finding(verdict, normal="absent", **more):
    return {"verdict": verdict, "likely": verdict, "votes": {}, "normal": normal, **more}


def reading(discharge="absent", level_db=-60.0, *, simulated=False, status="ok", **findings):
    stream = StreamFormat(Sensor.ULTRASOUND, 96_000, 1.0, simulated)
    found = {"discharge": finding(discharge), **findings}
    return Reading(stream, status, found, {"level_dbfs": level_db}, 50.0, device="mic")


def inspection(asset="P1", *readings, day=0, **fields):
    defaults = {
        "key": str(next(_keys)),
        "time": START + timedelta(days=day),
        "clock_trusted": True,
        "probe": "pi-1",
        "distance_m": 5,
        "weather": "humid",
    }
    asset = Asset(asset) if isinstance(asset, str) else asset
    return Inspection(asset=asset, readings=readings or (reading(),), **defaults | fields)


def save(store, *arguments, **fields):
    record = inspection(*arguments, **fields)
    assert store.save(record, [hiss(int(record.key))] * len(record.readings))
    return store.find(record.key)
