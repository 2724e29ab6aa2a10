"""The MCC USB-1608FS-Plus, through uldaq: 16 bit, single-ended, ±1, 2, 5 or 10 V."""

import contextlib
import time
from collections.abc import Iterator
from typing import Any

from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.drivers import frames
from insulscope.sources.drivers.blocks import block_lengths
from insulscope.sources.drivers.frames import DeviceError
from insulscope.sources.drivers.pipe import ParentPipe

_RING_S = 1.0
# The driver may be writing this far beyond the count that it has given.
_AHEAD_S = 0.2
_POLL_S = 0.002
_LOST = DeviceError("DAQ unplugged", "Replug it.")
_FAULTS = {
    4: DeviceError("DAQ not permitted", "Install the udev rules, then replug it."),
    5: DeviceError("DAQ in use by another program", "Stop that program, or the service."),
    6: _LOST,
    7: _LOST,
    8: _LOST,
    18: frames.overrun("DAQ"),
}


def _choose(found: list[Any], wanted: str) -> Any:
    matches = [each for each in found if wanted.upper() in ("", each.unique_id.upper())]
    if len(matches) == 1:
        return matches[0]
    listed = ", ".join(f"{each.unique_id} ({each.product_name})" for each in found) or "none"
    cause = "more than one DAQ" if matches else "DAQ not found: plug it in"
    raise DeviceError(cause, f"leakage.device takes its serial number. Attached: {listed}.")


def _blocks(uldaq: Any, analogue: Any, ring: Any, rate_hz: float) -> Iterator[bytes]:
    def written() -> int:
        status, transfer = analogue.get_scan_status()
        if status != uldaq.ScanStatus.RUNNING:
            raise DeviceError("DAQ stopped", "Replug it.")
        return int(transfer.current_total_count)

    volts, taken = memoryview(ring).cast("B").cast("d"), 0
    for length in block_lengths(StreamFormat(Sensor.LEAKAGE, rate_hz)):
        while (lacking := taken + length - written()) > 0:
            # Samples come in bursts, so wake a little early.
            time.sleep(max(0.9 * lacking / rate_hz, _POLL_S))
        start = taken % len(volts)
        block = volts[start : start + length].tobytes()
        block += volts[: max(start + length - len(volts), 0)].tobytes()
        # The ring wraps with no error. Asking after the copy covers a stall during it too.
        if written() - taken > len(volts) - _AHEAD_S * rate_hz:
            raise frames.overrun("DAQ")
        taken += length
        yield block


def _scan(parent: ParentPipe, uldaq: Any) -> None:
    request = parent.request
    found = _choose(uldaq.get_daq_device_inventory(uldaq.InterfaceType.USB), request["device"])
    device = uldaq.DaqDevice(found)
    analogue = device.get_ai_device()
    ring = uldaq.create_float_buffer(1, round(_RING_S * request["rate_hz"]))
    try:
        device.connect()
        rate_hz = analogue.a_in_scan(
            request["channel"],
            request["channel"],
            uldaq.AiInputMode.SINGLE_ENDED,
            uldaq.Range[f"BIP{request['range_v']:g}VOLTS"],
            len(ring),
            request["rate_hz"],
            uldaq.ScanOption.CONTINUOUS,
            uldaq.AInScanFlag.DEFAULT,
            ring,
        )
        parent.opened(rate_hz, f"{found.product_name} {found.unique_id}", found.unique_id)
        parent.forward(_blocks(uldaq, analogue, ring, rate_hz), 8 * rate_hz)
    finally:
        for step in (analogue.scan_stop, device.disconnect, device.release):
            with contextlib.suppress(uldaq.ULException):
                step()


def capture(parent: ParentPipe) -> None:
    """Stream one DAQ for as long as it lasts."""
    try:
        import uldaq
    except ImportError:
        raise DeviceError("MCC driver not installed", "Run: pip install '.[mcc]'") from None
    except OSError:
        raise DeviceError(
            "MCC driver not installed", "Build libuldaq from github.com/mccdaq/uldaq."
        ) from None
    parent.send(frames.OPENING)
    try:
        _scan(parent, uldaq)
    except uldaq.ULException as error:
        known = _FAULTS.get(error.error_code)
        cause, fix = (known.cause, known.fix) if known else ("DAQ error", error.error_message)
        raise DeviceError(cause, fix) from None


if __name__ == "__main__":
    ParentPipe().serve(capture, "MCC", retry=True)
