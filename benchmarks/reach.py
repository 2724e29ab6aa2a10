"""How faint a real discharge the detector hears, against an analyst, and what it mistakes."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import soundfile

from benchmarks.baselines import analyst, mixtures
from benchmarks.measure import SHARED_DATA, Figure
from insulscope._util.arrays import Floats
from insulscope.sensors import Sensor, StreamFormat
from tests.detectors import sounds

STEP_DB = 3
TARGET_DB = 2
_LOUDEST_DB, _FAINTEST_DB = 12, -48
# The backgrounds that each discharge is mixed under. There are fewer laboratory sounds than guns.
_BACKGROUNDS = {Sensor.ULTRASOUND: 20, Sensor.HETERODYNE: 8}
# Each outdoor sound is also played this much faster, which makes decoys that were never seen.
_OTHER_SPEEDS = (0.91, 1.11)


def figures() -> Iterator[Figure]:
    if not SHARED_DATA.is_dir():
        yield Figure("Reach", "not measured: it needs the shared recordings")
        return
    for sensor, stream in mixtures.STREAMS.items():
        yield from _reach(sensor, stream)
        yield _floor(stream)
    yield from _decoys()


def _finds(samples: Floats, stream: StreamFormat) -> bool:
    summary = sounds.judge(samples, stream.rate_hz, stream.sensor)
    return summary["findings"]["discharge"]["verdict"] in ("present", "intermittent")


def _faintest_db(
    hears: Callable[[Floats], bool], discharge: Floats, background: Floats, offset_db: float
) -> float:
    """Step the discharge down against the background, and return the last level that is heard."""
    level_db = _LOUDEST_DB + offset_db
    while level_db > _FAINTEST_DB and hears(
        background + 10 ** ((level_db - STEP_DB) / 20) * discharge
    ):
        level_db -= STEP_DB
    return level_db


def _reach(sensor: Sensor, stream: StreamFormat) -> Iterator[Figure]:
    peer, ours = partial(analyst.hears, stream=stream), partial(_finds, stream=stream)
    levels_db: defaultdict[str, list[tuple[float, float]]] = defaultdict(list)
    backgrounds, rng, left_out = mixtures.backgrounds(sensor), np.random.default_rng(0), 0
    for discharge in mixtures.discharges(sensor):
        for _ in range(_BACKGROUNDS[sensor]):
            background = next(backgrounds)
            if peer(background.samples):
                left_out += 1
                continue
            # Each ladder starts elsewhere, so that the mean is finer than a step.
            case = discharge.samples, background.samples, float(rng.uniform(0, STEP_DB))
            pair = _faintest_db(ours, *case), _faintest_db(peer, *case)
            levels_db["all"].append(pair)
            levels_db[background.kind].append(pair)
    for kind, pairs in levels_db.items():
        ours_db, peer_db = np.array(pairs).T
        lead_db = peer_db - ours_db
        least_db = TARGET_DB if kind == "all" else 0
        yield Figure(
            f"{sensor}, under {kind}: faintest discharge heard, mean of {len(pairs)}",
            f"{ours_db.mean():.1f} dB: {lead_db.mean():.1f} dB further. Ahead in "
            f"{(lead_db > 0).sum()}, behind in {(lead_db < 0).sum()}",
            f"{peer_db.mean():.1f} dB",
            f"{least_db} dB further",
            bool(lead_db.mean() >= least_db),
        )
    yield Figure(
        f"{sensor}: backgrounds left out, as the peer hears discharge in them", f"{left_out}"
    )


def _floor(stream: StreamFormat) -> Figure:
    """Inject the reference discharge in 1 dB steps round the floor that each background gets."""
    errors_db, backgrounds = [], mixtures.backgrounds(stream.sensor)
    for seed in range(24):
        noise = next(backgrounds).samples
        floor_dbfs = sounds.judge(noise, stream.rate_hz)["measurements"]["floor_dbfs"]
        if floor_dbfs is None:
            continue
        make = partial(sounds.discharge, mixtures.SECONDS, rate_hz=stream.rate_hz, seed=100 + seed)
        error_db = 8
        while error_db > -8 and _finds(noise + make(floor_dbfs + error_db - 1, 49.95), stream):
            error_db -= 1
        errors_db.append(error_db - 0.5)
    within = int(np.sum(np.abs(errors_db) <= 3))
    return Figure(
        f"{stream.sensor}: faintest injected discharge found, against the stated floor",
        f"{min(errors_db):+.1f} to {max(errors_db):+.1f} dB; "
        f"within 3 dB in {within} of {len(errors_db)}",
        target="within 3 dB",
        met=within == len(errors_db),
    )


def _decoys() -> Iterator[Figure]:
    for folder, pattern, sensor, speeds, most in (
        ("outdoor-ultrasound", "*.wav", Sensor.ULTRASOUND, (1,), 0),
        ("outdoor-sound", "*/*.ogg", Sensor.HETERODYNE, (1,), 1),
        ("outdoor-sound", "*/*.ogg", Sensor.HETERODYNE, _OTHER_SPEEDS, None),
    ):
        found = [
            _finds(samples, StreamFormat(sensor, round(speed * rate_hz, -2)))
            for samples, rate_hz in map(
                soundfile.read, sorted((SHARED_DATA / folder).glob(pattern))
            )
            for speed in speeds
        ]
        yield Figure(
            f"{folder}{', slowed and sped up' * (most is None)}: called discharge",
            f"{sum(found)} of {len(found)}",
            target="" if most is None else f"at most {most}",
            met=None if most is None else sum(found) <= most,
        )
