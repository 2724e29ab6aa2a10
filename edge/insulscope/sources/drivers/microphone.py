"""A USB microphone or sound card, through sounddevice and PortAudio, at its own rate."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from insulscope.sensors import Sensor, StreamFormat
from insulscope.sources.drivers import frames, portaudio
from insulscope.sources.drivers.blocks import block_lengths
from insulscope.sources.drivers.frames import DeviceError
from insulscope.sources.drivers.pipe import ParentPipe
from insulscope.sources.drivers.portaudio import Device

RATES_HZ = {
    Sensor.ULTRASOUND: (384_000, 500_000, 300_000, 256_000, 250_000, 200_000, 192_000, 96_000),
    Sensor.HETERODYNE: (48_000, 44_100, 32_000, 16_000),
}
NOUNS = {Sensor.ULTRASOUND: "microphone", Sensor.HETERODYNE: "sound card"}

# Only these are chosen automatically: a laptop's input may run at 192 kHz and still capture nothing
# above 20 kHz.
_ULTRASONIC = re.compile(r"ultra ?mic|ultraso|dodotronic|pettersson|m500|u384|u256|audiomoth", re.I)
_M500 = re.compile(r"m500(?!.?384)", re.I)
_M500_USB_PRODUCT = "PRODUCT=287d/146/"
_BUFFER_S = 0.15


def choose(found: list[Device], sensor: Sensor, wanted: str, known: str) -> Device:
    """Return the input that the user means. `known` is the stable name of the last one used."""
    noun = NOUNS[sensor]
    if wanted:
        # After a replug, another card may have taken the number that the user gave.
        same = [each for each in found if each.stable_name == known]
        asked = portaudio.named(found, wanted)
        usable = [] if known and "hw:" in wanted else asked
        matches = [each for each in asked if each in same] or same or usable
    elif sensor is Sensor.ULTRASOUND:
        matches = [each for each in found if _ULTRASONIC.search(each.name)]
    else:
        matches = [e for e in found if "USB" in e.name and not _ULTRASONIC.search(e.name)]
    matches = [each for each in matches if each.is_card] or matches
    refused = [each for each in matches if _M500.search(each.name)]
    matches = [each for each in matches if each not in refused]
    if len(matches) == 1:
        return matches[0]
    how = "with --device or sound.device"
    if matches:
        raise DeviceError(f"more than one {noun}", f"Name one {how}: {portaudio.listing(matches)}.")
    if sensor is Sensor.ULTRASOUND and (refused or _M500.search(wanted) or _m500_is_attached()):
        raise DeviceError(
            "the 500 kHz M500 is not supported",
            "It has a USB protocol of its own. Use an M500-384, u384, UltraMic or AudioMoth.",
        )
    raise DeviceError(
        f"{noun} not found: plug it in, or replug it",
        (f"No free input is named {wanted!r}. " if wanted else "")
        + f"Stop any program that holds it, try a USB 2.0 hub, or name it {how}. "
        f"Inputs: {portaudio.listing(found)}.",
    )


def _m500_is_attached() -> bool:
    events = Path("/sys/bus/usb/devices").glob("*/uevent")
    return any(_M500_USB_PRODUCT in path.read_text(encoding="utf-8") for path in events)


def _unconverted(sounddevice: Any) -> Any:
    """Return the stream settings that bypass the system's mixer and its resampler."""
    if sys.platform == "win32":
        return sounddevice.WasapiSettings(exclusive=True)
    if sys.platform == "darwin":
        return sounddevice.CoreAudioSettings(
            change_device_parameters=True, fail_if_conversion_required=True
        )
    return None


def _open(sounddevice: Any, device: Device, sensor: Sensor, request: dict[str, Any]) -> Any:
    rates_hz = [request["rate_hz"]] if request["rate_hz"] else RATES_HZ[sensor]
    reasons = []
    for rate_hz in rates_hz:
        try:
            return sounddevice.RawInputStream(
                samplerate=rate_hz,
                blocksize=StreamFormat(sensor, rate_hz).window_samples,
                device=device.number,
                channels=request["channel"],
                dtype="int16",
                latency=_BUFFER_S,
                extra_settings=_unconverted(sounddevice),
                dither_off=True,
            )
        except sounddevice.PortAudioError as error:
            reasons.append(error.args[0])
    noun = NOUNS[sensor]
    if others := [reason for reason in reasons if "sample rate" not in reason]:
        raise DeviceError(
            f"{noun} will not open: replug it",
            f"Check sound.channel, and stop any program that holds {device.name}. {others[0]}",
        )
    if request["rate_hz"]:
        raise DeviceError(
            f"{noun} cannot run at {rates_hz[0]:g} Hz", "Leave sound.rate_hz out, or change it."
        )
    raise DeviceError(
        f"{noun} too slow for {sensor}",
        f"{device.name} has no rate from {min(rates_hz)} Hz up. For a gun, use heterodyne.",
    )


def _blocks(parent: ParentPipe, stream: Any, sensor: Sensor) -> Iterator[bytes]:
    last = stream.channels - 1
    for length in block_lengths(StreamFormat(sensor, stream.samplerate)):
        # On ALSA, a read reports the overflow that fell within the read before it.
        most, lost_before = stream.read(length - 1)
        rest, lost_within = stream.read(1)
        if lost_before or lost_within:
            parent.fault(frames.overrun(NOUNS[sensor]))
        else:
            data = b"".join((most, rest))
            yield memoryview(data).cast("h")[last :: last + 1].tobytes() if last else data


def capture(parent: ParentPipe) -> None:
    """Stream one device for as long as it lasts."""
    request, sensor = parent.request, Sensor(parent.request["sensor"])
    parent.send(frames.OPENING)
    sounddevice = portaudio.load(request["device"])
    found = portaudio.devices(sounddevice, "input", request["device"])
    device = choose(found, sensor, request["device"], request["known"])
    stream = _open(sounddevice, device, sensor, request)
    try:
        stream.start()
        name = f"{device.stable_name} {device.usb_serial}".strip()
        parent.opened(stream.samplerate, name, device.stable_name)
        parent.forward(_blocks(parent, stream, sensor), 2 * stream.samplerate)
    except sounddevice.PortAudioError as error:
        raise DeviceError(f"{NOUNS[sensor]} unplugged", f"Replug it. {error.args[0]}") from None


if __name__ == "__main__":
    ParentPipe().serve(capture, "sound", retry=False)
