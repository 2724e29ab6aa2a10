import numpy as np
import pytest

from insulscope.sensors import Sensor
from insulscope.settings import Sound
from insulscope.sources.drivers.frames import DeviceError
from insulscope.sources.drivers.microphone import choose
from insulscope.sources.drivers.portaudio import Device
from insulscope.sources.opening import open_source
from insulscope.windows.windowing import Windower
from tests.sources.devices import Microphone, file_pcm, sound
from tests.sources.watch import Watch

LAPTOP = "HDA Intel PCH: ALC257 Analog (hw:0,0)"
ULTRAMIC = "UltraMic 384K BLE: USB Audio (hw:2,0)"
PETTERSSON = "Pettersson M500-384kHz USB Ultr: Audio (hw:3,0)"
CARD = "USB Audio Device: - (hw:1,0)"


def chosen(names, wanted="", known="", sensor=Sensor.ULTRASOUND):
    found = [Device(*each) for each in enumerate([*names, "pipewire", "default"])]
    return choose(found, sensor, wanted, known).name


def test_the_device_is_found_by_name():
    assert chosen([LAPTOP, CARD, ULTRAMIC]) == ULTRAMIC
    assert chosen([PETTERSSON, "ultramic_shared"]) == PETTERSSON
    assert chosen([ULTRAMIC, PETTERSSON], "m500") == PETTERSSON
    assert chosen([LAPTOP, CARD, ULTRAMIC], "hw:1,0") == CARD
    assert chosen([LAPTOP, ULTRAMIC], "default") == "default"
    assert chosen([LAPTOP, CARD, ULTRAMIC], sensor=Sensor.HETERODYNE) == CARD


def test_a_card_named_by_number_is_followed_to_its_new_one():
    known = "UltraMic 384K BLE: USB Audio"
    assert chosen([CARD, ULTRAMIC], "hw:1,0", known) == ULTRAMIC
    with pytest.raises(DeviceError, match="not found"):
        chosen([CARD], "hw:1,0", known)


@pytest.mark.parametrize(
    ("names", "wanted", "cause"),
    [
        ([LAPTOP, CARD], "", "not found"),
        ([ULTRAMIC, PETTERSSON], "", "more than one"),
        ([ULTRAMIC], "AudioMoth", "not found"),
        ([LAPTOP], "Pettersson M500", "500 kHz M500"),
        (["Pettersson M500 (hw:1,0)"], "", "500 kHz M500"),
    ],
)
def test_no_device_is_guessed(names, wanted, cause):
    with pytest.raises(DeviceError, match=cause):
        chosen(names, wanted)


@pytest.mark.parametrize("rate_hz", [384_000, 250_000])
def test_samples_come_bit_for_bit_at_the_native_rate(attach, watch, rate_hz):
    counts = sound(rate_hz=rate_hz)
    seen = watch(attach(Microphone, counts, rate_hz))
    samples = seen.samples(6)
    assert seen.source.stream.rate_hz == rate_hz
    assert samples.dtype == np.float32
    np.testing.assert_array_equal(samples * 32768, counts[: 6 * rate_hz // 20])


def slow_card(attach, more=""):
    counts = np.random.default_rng(0).normal(0, 300, 48_000).astype("<i2")
    return attach(Microphone, counts, 48_000, "card", more), counts


@pytest.mark.parametrize("device", ["plug:card", "converted"])
def test_what_alsa_resamples_is_no_ultrasound(attach, watch, device):
    more = 'pcm.converted { type plug slave.pcm card rate_converter "linear" }'
    seen = watch(slow_card(attach, more)[0], device=device)
    samples = seen.samples(6)
    assert {run.status for run in Windower(seen.source.stream).push(samples)} == {"no ultrasound"}


def test_a_sound_card_serves_a_gun_but_not_ultrasound(attach, watch):
    card, counts = slow_card(attach)
    assert "too slow" in watch(card, device="card").fault().cause
    gun = watch(card, device="card", sensor=Sensor.HETERODYNE)
    np.testing.assert_array_equal(gun.samples(2) * 32768, counts[:4800])


def test_the_right_channel_of_a_stereo_card(home):
    both = np.random.default_rng(0).normal(0, 300, (48_000, 2)).astype("<i2")
    file_pcm(home, "card", both)
    with open_source(Sound(sensor=Sensor.HETERODYNE, device="card", channel=2)) as source:
        np.testing.assert_array_equal(Watch(source).samples(2) * 32768, both[:4800, 1])
