import json
import re
import zlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from insulscope.sensors import Sensor, Status
from insulscope.voting import Check
from insulscope_handheld import protocol
from insulscope_handheld.fields import LARGEST_NUMBER, RECORDS
from insulscope_handheld.frames import LONGEST_FRAME
from insulscope_handheld.protocol import Decoder, encode
from tests.firmware.interpreter import ROOT


def every_message(text, number):
    bars, outcomes = [100] * protocol.MOST_BARS, [-4] * protocol.MOST_CHECKS
    result = protocol.Result(
        "ultrasound", number, number, text, outcomes, outcomes, ["peak", "rms"], 1e9, True
    )
    return [
        protocol.Hello("pi", number, text),
        protocol.State(
            number, number, "probe_baseline", text, number, number, text, 30, text, text
        ),
        protocol.SetupStart(),
        protocol.SensorInfo("leakage", 2000, 5, True),
        protocol.CheckInfo(text, None, 4, False),
        protocol.Label(text),
        protocol.SetupEnd(number, number),
        protocol.Window(
            "leakage", number, number, [1, -2], text, -41.25, 29.5, 1e9, 50, ["rms"], 9
        ),
        protocol.Pattern("heterodyne", number, bars, bars, number, number),
        protocol.Fault("ultrasound", text, number),
        protocol.Alarm("leakage", number, ["peak", "rms"], 1e9, True),
        protocol.ProbeResult(number, False, text),
        protocol.SaveReply(number, False, text),
        protocol.AskSetup(),
        protocol.Tune(40),
        protocol.Command(number, "skip"),
        protocol.Conditions(None, text),
        result,
        protocol.Save(number, [result, result], "loose hardware"),
    ]


def framed(body):
    return b"$%s*%08x\n" % (body, zlib.crc32(body))


def in_chunks(data, sizes):
    decoder, messages = Decoder(), []
    for size in [*sizes, len(data)]:
        messages += decoder.feed(data[:size])
        data = data[size:]
        assert len(decoder.partial) <= LONGEST_FRAME
    return messages


AWKWARD = ["", '$*"\\\n\x03', "Čáslav 東京 😀 \ud800", "<script>=../", "ж" * 500, "$" * 500]
SAMPLES = [message for text in AWKWARD for message in every_message(text, LARGEST_NUMBER)]
SIZES = st.lists(st.integers(0, 200), max_size=40)
JUNK = st.lists(st.binary() | st.sampled_from([b"$", b"\n", b"*", b"x" * 2000])).map(b"".join)
JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "pi", "leakage"]),
    lambda inner: st.lists(inner, max_size=4) | st.dictionaries(st.just("a"), inner),
    max_leaves=6,
)


def test_the_samples_and_the_manual_cover_every_message():
    assert {type(message) for message in SAMPLES} == set(RECORDS.values())
    manual = (ROOT / "docs" / "protocol.md").read_text(encoding="utf-8")
    inner = {"SetupStart", "CheckInfo", "Label", "SetupEnd"}
    assert {kind.__name__ for kind in RECORDS.values()} - inner <= set(re.findall(r"\w+", manual))
    assert encode(protocol.Hello("pi", protocol.VERSION, "0.1.0")).decode() in manual


def test_the_hello_frame_is_fixed_for_ever():
    assert encode(protocol.Hello("pi", protocol.VERSION, "0.1.0")) == framed(
        b'["hello","pi",2,"0.1.0"]'
    )


def test_the_longest_messages_are_printable_and_pass_whole_or_byte_by_byte():
    frames = [encode(message) for message in SAMPLES]
    assert all(re.fullmatch(rb"\$[ -#%-~]+\n", frame) for frame in frames)
    data = b"".join(frames)
    assert Decoder().feed(data) == SAMPLES
    assert in_chunks(data, [1] * len(data)) == SAMPLES
    assert Decoder().feed(data.replace(b"\n", b"\r\n")) == SAMPLES


@given(st.text(), st.integers(0, LARGEST_NUMBER), SIZES)
def test_any_text_survives_any_chunks(text, number, sizes):
    messages = every_message(text, number)
    assert in_chunks(b"".join(map(encode, messages)), sizes) == messages


@given(st.lists(st.tuples(JUNK, st.sampled_from(SAMPLES)), max_size=4), SIZES)
def test_the_next_frame_is_found_after_any_bytes(pairs, sizes):
    data = b"".join(junk + encode(message) for junk, message in pairs)
    assert in_chunks(data, sizes) == [message for _, message in pairs]


@given(st.sampled_from(sorted(RECORDS)), st.lists(JSON, max_size=11))
def test_nonsense_with_a_good_crc_is_dropped_or_well_formed(tag, values):
    decoder = Decoder()
    messages = decoder.feed(framed(json.dumps([tag, *values]).encode()))
    assert len(messages) + decoder.damaged == 1
    assert Decoder().feed(b"".join(map(encode, messages))) == messages


def test_no_flipped_bit_or_lost_byte_makes_a_message():
    frame = encode(protocol.Window("ultrasound", 12, 34, [0, 1]))
    for place in range(len(frame)):
        for byte in [b"", *(bytes([frame[place] ^ 1 << bit]) for bit in range(8))]:
            damaged = frame[:place] + byte + frame[place + 1 :]
            assert Decoder().feed(damaged + encode(protocol.AskSetup())) == [protocol.AskSetup()]


def test_micropython_reads_and_writes_the_same_messages(micropython):
    nonsense = [b"", b"7", b"{}", b"[]", b'["w"]', b'[["w"]]', b"\xff", b"[" * 1200, b'["label",3]']
    junk = np.random.default_rng(0).bytes(3000) + b"".join(map(framed, nonsense))
    data = junk + b"".join(encode(message) + b"$\x03\xfe" for message in SAMPLES)
    echoed = micropython.script("echo", stdin=data)
    assert re.fullmatch(rb"[ -~\n]+", echoed)
    assert Decoder().feed(echoed) == SAMPLES


def test_the_pis_own_types_are_taken_as_they_are():
    window = protocol.Window(
        Sensor.LEAKAGE, 1, np.int64(2), np.array([1]), Status.CLIPPED, -np.inf, np.float32(29.01)
    )
    assert encode(window).startswith(b'$["w","leakage",1,2,[1],"clipped",null,29.01,')


def test_a_long_name_keeps_both_ends_and_controls_become_spaces():
    assert protocol.Label("feeder " + "x" * 40 + " pole\x1b42").name == "feeder xxxxx…xxx pole 42"


@pytest.mark.parametrize("fields", [("radar", 1, 0, []), ("leakage", -1, 0, []), ("leakage", 1)])
def test_a_wrong_message_is_refused_when_it_is_made(fields):
    with pytest.raises((ValueError, TypeError)):
        protocol.Window(*fields)


@pytest.mark.parametrize(("sensors", "checks", "labels"), [(3, 1, 2), (1, 9, 2), (1, 1, 33)])
def test_a_setup_past_the_limits_is_refused(sensors, checks, labels):
    check = Check("kind", tuple(map(str, range(labels))), 0, 4)
    with pytest.raises(ValueError, match="at most"):
        protocol.announce([(protocol.SensorInfo("leakage", 2000, 5), [check] * checks)] * sensors)
