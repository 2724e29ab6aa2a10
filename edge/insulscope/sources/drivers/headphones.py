"""Plays the 16-bit mono sound that comes on standard input."""

import queue
import sys

from insulscope.sources.drivers import frames, portaudio
from insulscope.sources.drivers.frames import DeviceError
from insulscope.sources.drivers.pipe import ParentPipe

# Silence played ahead of the sound, so that a block that comes late makes no click.
_LEAD_IN_S = 0.08
_BUFFER_S = 0.15

# The parent limits its unplayed backlog, so this queue stays short.
_received: queue.SimpleQueue[bytes] = queue.SimpleQueue()


def play(parent: ParentPipe) -> None:
    """Play on one output for as long as it lasts."""
    wanted, rate_hz = parent.request["device"], parent.request["rate_hz"]
    sounddevice = portaudio.load(wanted)
    found = portaudio.devices(sounddevice, "output", wanted)
    matches = portaudio.named(found, wanted) if wanted else []
    if not matches and not parent.request["or_default"]:
        raise DeviceError(
            "no headphones found",
            f"No free output is named {wanted!r}. Outputs: {portaudio.listing(found)}.",
        )
    # WASAPI takes only its mixer's rate unless it is told to convert.
    converts = matches and sys.platform == "win32"
    try:
        stream = sounddevice.RawOutputStream(
            samplerate=rate_hz,
            device=matches[0].number if matches else None,
            channels=1,
            dtype="int16",
            latency=_BUFFER_S,
            extra_settings=sounddevice.WasapiSettings(auto_convert=True) if converts else None,
        )
        stream.start()
        parent.opened(rate_hz, matches[0].stable_name if matches else "the default output", "")
        pending, underflowed, block_bytes = b"", True, parent.request["block_bytes"]
        while True:
            while len(pending) < block_bytes:
                pending += _received.get()
            if underflowed:
                stream.write(bytes(2 * round(_LEAD_IN_S * rate_hz)))
            underflowed, pending = stream.write(pending[:block_bytes]), pending[block_bytes:]
            parent.send(frames.SAMPLES)
    except sounddevice.PortAudioError as error:
        raise DeviceError(
            "cannot play sound", f"Outputs: {portaudio.listing(found)}. {error.args[0]}."
        ) from None


if __name__ == "__main__":
    ParentPipe(_received.put).serve(play, "sound", retry=False)
