"""Runs the demo's route: at each asset it sets the simulated scene, measures and saves."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from insulscope.cli.demo.crew import ScriptedCrew, SignalClock, connect
from insulscope.cli.demo.stops import Stop, scenes
from insulscope.errors import UserError
from insulscope.sensors import Sensor
from insulscope.service.loop import Service
from insulscope.settings import Leakage, Settings, Sound
from insulscope.sources.paced import SimulatedSource
from insulscope.store import Asset, Store
from insulscope_handheld import phases
from insulscope_handheld.app import Handheld


def load_route(folder: Path, name: str, assets: Sequence[Asset]) -> None:
    """Load the route, unless the folder holds real inspections."""
    with Store(folder, create=True) as store:
        if not all(each.simulated for each in store.inspections()):
            raise UserError(
                f"{folder} holds real inspections, and the demo would mix simulated ones in. "
                "Give --data another folder."
            )
        store.patrol.load(name, assets, restart=True)


def patrol(
    folder: Path, assets: Sequence[Asset], stops: Sequence[Stop], *, quick: bool
) -> Iterator[tuple[Handheld, float | None]]:
    """Measure and save each asset of the loaded route, and yield the handheld after each.

    With it come the seconds that discharge took to show.
    With `quick`, use the shortest measurements and the lowest rate that the demo model accepts.
    """
    sound = Sound(source="simulator", rate_hz=384_000)
    leakage = Leakage(source="simulator")
    if quick:
        sound = Sound(source="simulator", rate_hz=96_000, timed_s=1)
        leakage = Leakage(source="simulator", timed_s=4)
    settings = Settings(name="demo", data=folder, sound=sound, leakage=leakage)
    assert sound.rate_hz
    clock = SignalClock()
    sources = [SimulatedSource(each, clock) for each in scenes(stops[0], assets[0], sound.rate_hz)]
    with ExitStack() as stack:
        wire, cable = connect(stack)
        crew = ScriptedCrew(
            stack.enter_context(Service(settings, sources, wire, clock)), cable, clock
        )
        crew.choose(["Weather", "humid"])
        for place, (asset, stop) in enumerate(zip(assets, stops, strict=True)):
            if place:
                crew.press("right")
            if crew.handheld.menu:
                # The last insulator's current has grown since its record was saved.
                crew.press("down", "a")
            if not place or stop.distance_m != stops[place - 1].distance_m:
                crew.choose(["Distance", f"{stop.distance_m} m"])
            for source, scene in zip(sources, scenes(stop, asset, sound.rate_hz), strict=True):
                source.point_at(scene)
            if stop.surges:
                crew.wait_until(crew.handheld.link.alarm)
            found_s = _measure(crew)
            crew.press("a")
            if crew.handheld.phase != phases.SAVED:
                raise UserError(
                    f"{asset.name}: " + ": ".join(crew.handheld.notice or ["not saved"])
                )
            yield crew.handheld, found_s


def _measure(crew: ScriptedCrew) -> float | None:
    """Make a timed measurement, and return the seconds until discharge showed, if it did."""
    handheld = crew.handheld
    crew.board.press("a")
    crew.wait_until(lambda: handheld.phase == phases.MEASURING)
    sound = next(each for each in handheld.link.channels if each.info.sensor != Sensor.LEAKAGE)
    discharge = sound.checks[0].counter
    seconds = crew.wait_until(lambda: discharge.finding() >= 0 or not handheld.busy)
    crew.wait_until(lambda: not handheld.busy)
    return seconds if discharge.finding() >= 0 else None
