"""Which scenes a simulated dataset holds."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from insulscope.errors import UserError
from insulscope.sensors import NOMINAL_MAINS_HZ, Sensor
from insulscope.simulator.discharges import CASES
from insulscope.simulator.ice import THICKNESS_CM
from insulscope.simulator.leakage import LeakageScene
from insulscope.simulator.randomness import generator, log_uniform
from insulscope.simulator.scene import Scene, require_within
from insulscope.simulator.ultrasound import HeterodyneScene, UltrasoundScene

# The icing paper's 21: material, units and kilovolts.
CONFIGURATIONS = [
    (material, units, 10 * (units + step))
    for material in ("porcelain", "glass")
    for units in (1, 2, 3)
    for step in range(3)
] + [("silicone", 1, kv) for kv in (30, 40, 50)]
_PAPER_LEAKAGE_RATE_HZ = 666.7
_PAPER_LEAKAGE_SAMPLES = 100_000
_PAPER_SITE = "laboratory"
_SOUND_SCENES = {Sensor.ULTRASOUND: UltrasoundScene, Sensor.HETERODYNE: HeterodyneScene}

Range = tuple[float, float]


@dataclass(frozen=True)
class Recording:
    """One continuous recording of a scene. Sound may be split into files of `file_seconds`."""

    name: str
    scene: Scene
    seconds: float
    file_seconds: float | None = None


def design(
    sensor: Sensor,
    *,
    paper: bool = False,
    seed: int = 0,
    specimens: int | None = None,
    seconds: float | None = None,
    rate_hz: float | None = None,
    mains_hz: float | None = None,
    distance_m: Range | None = None,
    background_db: Range | None = None,
) -> list[Recording]:
    """Return the field design, or a paper's, with any of its settings replaced.

    `specimens` counts those of each case or class; for a paper, it repeats the whole design on
    new insulators. Distance and background are drawn from (lowest, highest).
    """
    is_leakage = sensor is Sensor.LEAKAGE
    if is_leakage and distance_m:
        raise UserError("A leakage probe is wired to the insulator: leave out the distance.")
    if specimens is None:
        specimens = 1 if paper else len(CONFIGURATIONS) if is_leakage else 12
    require_within("set", specimens, 1, 10_000, "specimens")
    if not paper:
        background_db = background_db or (-5, 10)
        distance_m = distance_m or (None if is_leakage else (0.4, 3))
    for end_m in distance_m or ():
        UltrasoundScene(distance_m=end_m)
    for end_db in background_db or ():
        UltrasoundScene(background_db=end_db)

    recordings = []
    for number in range(1, specimens + 1):
        # Every class gets the same settings, so that none of them gives a label away.
        rng = generator(seed, "design", number)
        settings: dict[str, float] = {}
        if mains_hz or not paper:
            settings["mains_hz"] = mains_hz or NOMINAL_MAINS_HZ[number % 2]
        if rate_hz:
            settings["rate_hz"] = rate_hz
        if background_db:
            settings["background_db"] = round(
                rng.uniform(min(background_db), max(background_db)), 1
            )
        if distance_m:
            settings["distance_m"] = round(log_uniform(rng, min(distance_m), max(distance_m)), 2)
        rounds = (
            _leakage(paper, seed, number) if is_leakage else _sound(sensor, paper, seed, number)
        )
        for recording in rounds:
            scene = replace(recording.scene, **settings)  # type: ignore[arg-type]
            length_s = recording.seconds if seconds is None else seconds
            require_within("recording", length_s, sensor.window_s, 86_400, "s")
            recordings.append(replace(recording, scene=scene, seconds=length_s))
    return recordings


def _sound(sensor: Sensor, paper: bool, seed: int, number: int) -> Iterator[Recording]:
    for case, condition in CASES.items():
        name = f"case{case}-{number:02}"
        scene = _SOUND_SCENES[sensor](case, specimen=name, seed=seed)
        if paper:
            specimen = f"{'drilled' if condition.perforated else 'whole'}-{number:02}"
            yield Recording(name, replace(scene, specimen=specimen, site=_PAPER_SITE), 50, 5)
        else:
            yield Recording(name, scene, 1.5)


def _leakage(paper: bool, seed: int, number: int) -> Iterator[Recording]:
    order = generator(seed, "configurations").permutation(len(CONFIGURATIONS))
    for icing in THICKNESS_CM:
        if not paper:
            name = f"{icing}-{number:02}"
            configuration = CONFIGURATIONS[order[number % len(order)]]
            yield Recording(name, LeakageScene(icing, *configuration, specimen=name, seed=seed), 20)
            continue
        for material, units, kv in CONFIGURATIONS:
            # One string is iced again and again, and tested at each of its voltages.
            specimen = f"{material}-{units}-{number:02}"
            scene = LeakageScene(icing, material, units, kv, specimen=specimen, seed=seed)
            yield Recording(
                f"{specimen}-{kv}kV-{icing}",
                replace(scene, site=_PAPER_SITE, rate_hz=_PAPER_LEAKAGE_RATE_HZ),
                _PAPER_LEAKAGE_SAMPLES / _PAPER_LEAKAGE_RATE_HZ,
            )
