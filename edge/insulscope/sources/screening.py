"""Detects railed, flat and repeating blocks, to tell a stuck device from a quiet one."""

import numpy as np

from insulscope._util.arrays import Floats
from insulscope.sensors import CLIPPED_SHARE, RAIL_SHARE, Sensor, Status, StreamFormat
from insulscope.sources.base import SourceFault

# A block is a tenth of a leakage window.
_RAILED_SHARE = 10 * CLIPPED_SHARE
# Longer than the ring buffers that the drivers are given.
_LONGEST_LOOP_S = {Sensor.ULTRASOUND: 0.3, Sensor.HETERODYNE: 0.3, Sensor.LEAKAGE: 1.0}
_NEEDLE_BYTES = 512


def is_railed(samples: Floats, stream: StreamFormat) -> bool:
    """Tell whether a block alone is enough to make its window clipped."""
    if stream.full_scale is None:
        return False
    rail = RAIL_SHARE * stream.full_scale
    if max(samples.max(), -samples.min()) < rail:
        return False
    return bool(np.mean(np.abs(samples) >= rail) > _RAILED_SHARE)


class StuckTest:
    """Detects a flat or repeated block, which a working converter's noise never gives."""

    def __init__(self, stream: StreamFormat, noun: str, sample_bytes: int) -> None:
        self._stream, self._noun, self._sample_bytes = stream, noun, sample_bytes
        self._kept_bytes = sample_bytes * round(_LONGEST_LOOP_S[stream.sensor] * stream.rate_hz)
        self._past = bytearray()

    def fault(self, raw: bytes, samples: Floats) -> SourceFault | None:
        """Check the next block, given raw and scaled. Return its fault, if any."""
        past = self._past
        del past[: -self._kept_bytes]
        # A match must start before this block does, but may run on into it.
        end = len(past) + min(_NEEDLE_BYTES, len(raw)) - 1
        past += raw
        if raw.startswith(raw[self._sample_bytes :]):
            return self._flat(abs(float(samples[0])))
        start = past.rfind(raw[:_NEEDLE_BYTES], 0, end)
        return self._frozen() if start >= 0 and past.startswith(raw, start) else None

    def _flat(self, level: float) -> SourceFault:
        if self._stream.sensor is Sensor.LEAKAGE and level <= (self._stream.noise_floor_ma or 0):
            return SourceFault(Status.NO_CURRENT, "Check the lead and the DAQ's input.")
        if level:
            return self._frozen()
        return SourceFault(
            f"{self._noun} silent: only zeros", "Check its mute and gain, or replug it."
        )

    def _frozen(self) -> SourceFault:
        return SourceFault(f"{self._noun} frozen: replug it", "It repeats the same samples.")
