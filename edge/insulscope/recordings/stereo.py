"""Finds the channels of a sound file that may be the probe's."""

import numpy as np

from insulscope._util.arrays import Doubles
from insulscope.dsp.envelopes import WIDE_BAND_EDGES_HZ
from insulscope.dsp.hearing import HearingTest
from insulscope.recordings.traces import Trace
from insulscope.sensors import SILENT_RMS, Sensor, Status, StreamFormat

# A channel of hum has a valid window now and then, by chance.
_LIVE_WINDOWS = 3
# A stereo recorder adds its own gain and hiss to each copy of a gun's one output.
_COPY_CORRELATION = {Sensor.HETERODYNE: 0.7, Sensor.ULTRASOUND: 0.99, Sensor.LEAKAGE: 0.99}
_FAINT_SHARE = 1e-2


def distinct_sounds(traces: list[Trace], stream: StreamFormat) -> tuple[list[Trace], list[Trace]]:
    """Return the live channels without their copies, loudest first: the loud, then the faint.

    Beside a gun, a faint channel is usually the recorder's hiss, but it may be a quiet gun beside
    a louder microphone. Ultrasound has no faint channels: two microphones are two measurements.
    """
    live = [trace for trace in traces if _is_live(trace, stream)]
    if len(live) == 1:
        return live, []
    candidates = live or traces
    products = _band_products(candidates, stream)
    powers = products.diagonal()
    loudest = int(powers.argmax())
    is_copy = products[loudest] ** 2 >= (
        _COPY_CORRELATION[stream.sensor] ** 2 * powers * powers[loudest]
    )
    is_faint = (powers <= _FAINT_SHARE * powers[loudest]) & (stream.sensor is Sensor.HETERODYNE)
    loud, faint = (
        [candidates[index] for index in np.flatnonzero(~is_copy & kind) if live]
        for kind in (~is_faint, is_faint)
    )
    return [candidates[loudest], *loud], faint


def _is_live(trace: Trace, stream: StreamFormat) -> bool:
    """Tell whether a channel heard anything at any time, since a probe may die part-way."""
    chunks = (np.nan_to_num(chunk, posinf=0, neginf=0) * trace.step for chunk in trace.chunks())
    if stream.sensor is Sensor.LEAKAGE:
        return any(chunk.std() > SILENT_RMS for chunk in chunks)
    hearing, length = HearingTest(stream), stream.window_samples
    needed, heard = min(_LIVE_WINDOWS, trace.samples // length), 0
    rest = np.empty(0, np.float32)
    for chunk in chunks:
        rest = np.concatenate([rest, chunk], dtype=np.float32)
        while len(rest) >= length:
            window, rest = rest[:length], rest[length:]
            heard = heard + 1 if hearing.status(window, float(window.var())) is Status.OK else 0
            if heard == needed:
                return True
    return False


def _band_products(traces: list[Trace], stream: StreamFormat) -> Doubles:
    """Return each pair's summed product within the sensor's band, where hum counts for nothing."""
    lowest_hz = WIDE_BAND_EDGES_HZ.get(stream.sensor, (0,))[0]
    products = np.zeros((len(traces), len(traces)))
    for chunks in zip(*(trace.chunks() for trace in traces), strict=True):
        frames = np.nan_to_num(np.array(chunks, np.float64), posinf=0, neginf=0)
        frames -= frames.mean(axis=1, keepdims=True)
        # A fixed length keeps the transform quick for the last chunk too.
        length = 1 << (frames.shape[1] - 1).bit_length()
        band = np.fft.rfft(frames, length)[:, round(lowest_hz / stream.rate_hz * length) :]
        products += (band @ band.conj().T).real / length
    return products
