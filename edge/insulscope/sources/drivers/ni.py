"""An NI DAQ such as the USB-6009, through nidaqmx: on this computer, or by NI's gRPC server."""

import contextlib
import ctypes
import gc
import re
import socket
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.drivers import frames
from insulscope.sources.drivers.blocks import block_lengths
from insulscope.sources.drivers.frames import DeviceError
from insulscope.sources.drivers.pipe import ParentPipe

GRPC_PORT = 31763
_READ_TIMEOUT_S = 0.7
# A server that has vanished must not delay the next attempt for long.
_DEADLINE_S = 1.5
# Making a task can load firmware or calibration, and may take longer.
_SLOW_CALLS, _SLOW_DEADLINE_S = ("/CreateTask", "/StartTask"), 3.5
_BUFFER_S = 2
_OVERRUN, _LOST = frames.overrun("DAQ"), DeviceError("DAQ unplugged", "Replug it.")
_FAULTS = {
    -200279: _OVERRUN,
    -200361: _OVERRUN,
    -200284: DeviceError("DAQ not responding", "Replug it."),
    -200220: DeviceError("DAQ not found: plug it in", "Check leakage.device against NI MAX."),
    -50103: DeviceError("DAQ in use by another program", "Stop that program."),
    -50405: _LOST,
}


class _Call(NamedTuple):
    method: str
    timeout: float
    metadata: Any


@contextlib.contextmanager
def _session(server: str, task_name: str) -> Iterator[Any]:
    """Yield the gRPC options for a server, or None for the local driver."""
    if not server:
        yield None
        return
    import grpc
    import nidaqmx

    class Deadline(grpc.UnaryUnaryClientInterceptor):  # type: ignore[misc]
        """Gives each call a deadline, since the client has none."""

        def intercept_unary_unary(self, proceed: Any, call: Any, request: Any) -> Any:
            limit_s = _SLOW_DEADLINE_S if call.method.endswith(_SLOW_CALLS) else _DEADLINE_S
            return proceed(_Call(call.method, limit_s, call.metadata), request)

    address = server if re.search(r":\d+$", server) else f"{server}:{GRPC_PORT}"
    # A private pool resets the reconnection back-off. The server is local, so skip web proxies.
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with grpc.insecure_channel(address, options) as channel:
        yield nidaqmx.GrpcSessionOptions(grpc.intercept_channel(channel, Deadline()), task_name)


def _choose(system: Any, wanted: str, known: str) -> tuple[str, str]:
    """Return the name and serial number. NI MAX may give a replugged DAQ another name."""
    import nidaqmx

    serials = {}
    for device in system.devices:
        # NI MAX goes on listing some devices that are not attached.
        with contextlib.suppress(nidaqmx.DaqError):
            serials[device.name] = f"{device.serial_num:X}"
    matches = [name for name in serials if wanted.lower() in ("", name.lower())]
    matches = matches or [name for name in serials if serials[name] == known != "0"]
    if len(matches) == 1:
        return matches[0], serials[matches[0]]
    cause = "more than one DAQ" if matches else "DAQ not found: plug it in"
    raise DeviceError(
        cause, f"leakage.device takes its name. Attached: {', '.join(serials) or 'none'}."
    )


def _blocks(task: Any, rate_hz: float) -> Iterator[bytes]:
    import numpy as np
    from nidaqmx.stream_readers import AnalogSingleChannelReader

    reader = AnalogSingleChannelReader(task.in_stream)
    # The check would cost another call to the server for each block.
    reader.verify_array_shape = False
    for length in block_lengths(StreamFormat(Sensor.LEAKAGE, rate_hz)):
        volts = np.empty(length)
        if reader.read_many_sample(volts, length, _READ_TIMEOUT_S) != length:
            raise frames.overrun("DAQ")
        yield volts.tobytes()


def _trim_memory() -> None:
    """Return free memory to the system: loading NI's message classes leaves megabytes unused."""
    gc.collect()
    if sys.platform == "linux" and hasattr(libc := ctypes.CDLL(None), "malloc_trim"):
        libc.malloc_trim(0)


def _acquire(parent: ParentPipe, task_name: str, options: Any) -> None:
    import nidaqmx
    from nidaqmx.constants import AcquisitionType, TerminalConfiguration
    from nidaqmx.system import System

    request = parent.request
    system = System.remote(options) if options else System.local()
    name, serial = _choose(system, request["device"], request["known"])
    if options:
        # The server keeps the task of a client that was killed, and with it the device.
        nidaqmx.Task(task_name, grpc_options=options).close()
    task = nidaqmx.Task(task_name, grpc_options=options)
    try:
        differential = request["wiring"] == "differential"
        task.ai_channels.add_ai_voltage_chan(
            f"{name}/ai{request['channel']}",
            terminal_config=TerminalConfiguration["DIFF" if differential else "RSE"],
            min_val=-request["range_v"],
            max_val=request["range_v"],
        )
        task.timing.cfg_samp_clk_timing(
            request["rate_hz"],
            sample_mode=AcquisitionType.CONTINUOUS,
            samps_per_chan=round(_BUFFER_S * request["rate_hz"]),
        )
        rate_hz = task.timing.samp_clk_rate
        _trim_memory()
        task.start()
        parent.opened(rate_hz, f"NI DAQ {serial}", serial)
        parent.forward(_blocks(task, rate_hz), 8 * rate_hz)
    finally:
        with contextlib.suppress(nidaqmx.errors.Error):
            task.close()


def capture(parent: ParentPipe) -> None:
    """Stream one DAQ for as long as it lasts."""
    server, task_name = parent.request["server"], f"insulscope-{socket.gethostname()}"
    try:
        from nidaqmx import errors

        with _session(server, task_name) as options:
            parent.send(frames.OPENING)
            _acquire(parent, task_name, options)
    except ImportError:
        raise DeviceError("NI driver not installed", "Run: pip install '.[ni]'") from None
    except errors.RpcError as error:
        raise DeviceError(
            "DAQ's computer not reachable",
            f"Start NI gRPC Device Server on {server}, with an address beyond localhost, and "
            f"check the network. {error.description}",
        ) from None
    except errors.DaqError as error:
        known = _FAULTS.get(error.error_code)
        cause, fix = (known.cause, known.fix) if known else (f"DAQ error {error.error_code}", error)
        raise DeviceError(cause, " ".join(str(fix).split())) from None
    except (errors.DaqNotFoundError, errors.DaqNotSupportedError):
        raise DeviceError(
            "NI driver not installed",
            "Install NI-DAQmx. A Pi cannot have it: set leakage.server to a computer that does.",
        ) from None


if __name__ == "__main__":
    ParentPipe().serve(capture, "NI", retry=True)
