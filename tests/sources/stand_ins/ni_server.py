"""The calls of NI's gRPC Device Server that one analogue input needs."""
# ruff: noqa: N802

import time

import grpc
import numpy as np
from nidaqmx._stubs import nidaqmx_pb2 as messages
from nidaqmx._stubs.nidaqmx_pb2_grpc import NiDAQmxServicer

FROZEN_SAMPLES = 1500
SERIAL = 0x1A2B3C


def _fail(context, code):
    context.set_trailing_metadata([("ni-error", str(code)), ("ni-samps-per-chan-read", "0")])
    context.abort(grpc.StatusCode.UNKNOWN, f"Stand-in error {code}")


class Servicer(NiDAQmxServicer):
    """As on the real server, a task outlives its client, and holds the device once started."""

    def __init__(self, volts):
        self.volts, self.state, self.name = volts, "working", "Dev1"
        self.tasks, self.running = set(), None

    def GetSystemInfoAttributeUInt32(self, request, context):
        return messages.GetSystemInfoAttributeUInt32Response(value=24)

    def GetSystemInfoAttributeString(self, request, context):
        names = "" if self.state == "unplugged" else self.name
        return messages.GetSystemInfoAttributeStringResponse(value=names)

    def GetDeviceAttributeUInt32(self, request, context):
        return messages.GetDeviceAttributeUInt32Response(value=SERIAL)

    def CreateTask(self, request, context):
        is_new = request.session_name not in self.tasks
        self.tasks.add(request.session_name)
        task = {"name": request.session_name}
        return messages.CreateTaskResponse(task=task, new_session_initialized=is_new)

    def GetTaskAttributeString(self, request, context):
        return messages.GetTaskAttributeStringResponse(value=request.task.name)

    def CreateAIVoltageChan(self, request, context):
        if not request.physical_channel.startswith(f"{self.name}/ai"):
            _fail(context, -200220)
        if request.max_val > 20:
            _fail(context, -200077)
        self.channel = request
        return messages.CreateAIVoltageChanResponse()

    def CfgSampClkTiming(self, request, context):
        self.timing, self.rate_hz = request, 24e6 / round(24e6 / request.rate)
        return messages.CfgSampClkTimingResponse()

    def GetTimingAttributeDouble(self, request, context):
        return messages.GetTimingAttributeDoubleResponse(value=self.rate_hz)

    def StartTask(self, request, context):
        if self.running:
            _fail(context, -50103)
        self.running, self.started_s, self.taken = request.task.name, time.monotonic(), 0
        return messages.StartTaskResponse()

    def ClearTask(self, request, context):
        self.tasks.discard(request.task.name)
        if self.running == request.task.name:
            self.running = None
        return messages.ClearTaskResponse()

    def ReadAnalogF64(self, request, context):
        count, range_v = request.num_samps_per_chan, self.channel.max_val
        places, self.taken = np.arange(self.taken, self.taken + count), self.taken + count
        time.sleep(max(self.started_s + self.taken / self.rate_hz - time.monotonic(), 0))
        state = self.state
        while state == "hung" and context.is_active():
            time.sleep(0.02)
        if state in ("unplugged", "overrunning"):
            _fail(context, -50405 if state == "unplugged" else -200279)
        volts = self.volts[places % (FROZEN_SAMPLES if state == "frozen" else len(self.volts))]
        if state in ("zeros", "railed"):
            volts = np.full(count, range_v * (state == "railed"))
        return messages.ReadAnalogF64Response(
            read_array=volts.clip(-range_v, range_v), samps_per_chan_read=count
        )
