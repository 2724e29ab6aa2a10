"""Opens the source that the settings name."""

import selectors
import time
from collections.abc import Iterator

from insulscope.sensors import Sensor
from insulscope.settings import Leakage, Sound
from insulscope.sources.base import Event, Source


def open_source(table: Sound | Leakage, mains_hz: int | None = None) -> Source:
    """Start the source that one of `Settings.inputs` names. A missing device raises nothing."""
    if table.source not in ("file", "simulator"):
        from insulscope.sources.device import DeviceSource

        return DeviceSource(table)

    from insulscope.simulator import HeterodyneScene, LeakageScene, UltrasoundScene
    from insulscope.sources.paced import FileSource, SimulatedSource

    if table.source == "file":
        return FileSource(table)
    if isinstance(table, Leakage):
        return SimulatedSource(LeakageScene(mains_hz=mains_hz or 50, rate_hz=table.rate_hz))
    kind = HeterodyneScene if table.sensor is Sensor.HETERODYNE else UltrasoundScene
    rate_hz = table.rate_hz or kind().rate_hz
    return SimulatedSource(kind(5, mains_hz=mains_hz or 50, rate_hz=rate_hz))


def follow(source: Source) -> Iterator[Event]:
    """Yield one source's events as they come, for a caller with nothing else to wait on."""
    with selectors.DefaultSelector() as selector:
        if source.wakeup:
            selector.register(source.wakeup, selectors.EVENT_READ)
        while True:
            yield from source.drain()
            if source.wakeup:
                selector.select(source.wait_s())
            else:
                time.sleep(source.wait_s())
