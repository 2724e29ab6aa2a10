import subprocess
import sys

import numpy as np
import pytest
import soundfile

from insulscope.errors import UserError
from insulscope.recordings import find_recordings, open_recording, write_recording
from insulscope.sensors import Sensor, StreamFormat
from tests.recordings.files import CURRENT_MA, read, refusal, rows, saved

NOISE, OTHER = np.random.default_rng(0).integers(-8000, 8000, (2, 30_000)) / 32768


def sound_file(folder, samples=NOISE, rate_hz=192_000, name="a.wav", **kind):
    soundfile.write(folder / name, samples, rate_hz, **kind)
    return folder / name


@pytest.mark.parametrize("container", ["WAV", "WAVEX", "RF64"])
@pytest.mark.parametrize("subtype", ["PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE"])
def test_every_sample_type(tmp_path, container, subtype):
    stream, samples = read(sound_file(tmp_path, format=container, subtype=subtype))
    assert (stream.sensor, stream.rate_hz, stream.simulated) == ("ultrasound", 192_000, False)
    np.testing.assert_allclose(samples, NOISE, atol=1 / 128 if subtype == "PCM_U8" else 0)


def test_blocks_are_exact_fresh_and_repeatable(tmp_path):
    recording = open_recording(sound_file(tmp_path, np.tile(NOISE, 10)))
    for length in (7001, 150_000, 10**12):
        blocks = list(recording.blocks(length))
        assert {len(block) for block in blocks[:-1]} <= {length}
        assert {block.dtype for block in blocks} == {np.dtype(np.float32)}
        np.testing.assert_array_equal(np.concatenate(blocks), np.tile(NOISE, 10))


@pytest.mark.parametrize("stated_bytes", [0, 2000, 10**9, 2**32 - 1])
@pytest.mark.parametrize(("container", "size_at"), [("WAV", 40), ("RF64", 28)])
def test_a_flat_battery_leaves_the_samples_that_are_there(
    tmp_path, stated_bytes, container, size_at
):
    path = sound_file(tmp_path, format=container)
    data = bytearray(path.read_bytes()[:-1001])
    data[size_at : size_at + 4] = stated_bytes.to_bytes(4, "little")
    path.write_bytes(data)
    np.testing.assert_array_equal(read(path)[1], NOISE[:-501])


def test_a_tag_after_the_samples_is_not_sound(tmp_path):
    path = sound_file(tmp_path)
    path.write_bytes(path.read_bytes() + b"guan\xff\xff\0\0" + b"x" * 2000)
    np.testing.assert_array_equal(read(path)[1], NOISE)


def test_flac_whole_and_cut(tmp_path):
    path = sound_file(tmp_path, name="a.flac")
    np.testing.assert_array_equal(read(path)[1], NOISE)
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    np.testing.assert_array_equal(read(path)[1], NOISE[: 4 * 4096])


def test_an_audio_rate_needs_an_option(tmp_path):
    path = sound_file(tmp_path, rate_hz=38_400)
    for message in (refusal(path), refusal(path, sensor="ultrasound")):
        assert "38,400 Hz" in message
        assert "--sensor heterodyne" in message
        assert "--rate" in message
    assert read(path, rate_hz=384_000)[0] == StreamFormat(Sensor.ULTRASOUND, 384_000, 1)
    assert read(path, sensor="heterodyne")[0] == StreamFormat(Sensor.HETERODYNE, 38_400, 1)
    assert "--unit" in refusal(path, sensor="leakage")
    stream, samples = read(path, sensor="leakage", unit="A", scale=0.032)
    assert stream.full_scale == 32
    np.testing.assert_array_equal(samples, 32 * NOISE)


@pytest.mark.parametrize("other", [NOISE, 0 * NOISE, OTHER / 50, -NOISE / 2 + OTHER / 8])
def test_a_gun_in_stereo_needs_no_channel(tmp_path, other):
    path = sound_file(tmp_path, np.c_[other, NOISE], 44_100)
    np.testing.assert_array_equal(read(path, sensor="heterodyne")[1], NOISE)


def test_two_different_sounds_need_a_channel(tmp_path):
    path = sound_file(tmp_path, np.c_[OTHER, NOISE], 44_100)
    assert "--channel" in refusal(path, sensor="heterodyne")
    assert "--sensor heterodyne" in refusal(path)
    path = sound_file(tmp_path, np.c_[OTHER / 50, NOISE, 0 * NOISE])
    assert "3 channels" in refusal(path)
    np.testing.assert_array_equal(read(path, channel="2")[1], NOISE)


def test_opening_a_wav_imports_nothing_heavy(tmp_path):
    script = (
        "import sys; from insulscope.recordings import open_recording;"
        "list(open_recording(sys.argv[1]).blocks(999)); print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, sound_file(tmp_path)]).split()
    assert not {b"scipy", b"pandas", b"h5py", b"openpyxl", b"charset_normalizer"} & set(modules)


@pytest.mark.parametrize(
    ("name", "stream", "samples"),
    [
        ("a.wav", StreamFormat(Sensor.ULTRASOUND, 384_000, 1, simulated=True), NOISE),
        ("a.wav", StreamFormat(Sensor.HETERODYNE, 8000, 1), NOISE),
        ("a.wav", StreamFormat(Sensor.LEAKAGE, 666.7, 50, True, 0.01), np.r_[CURRENT_MA, np.nan]),
        ("a.csv", StreamFormat(Sensor.LEAKAGE, 666.7, simulated=True), np.r_[np.nan, CURRENT_MA]),
        ("a.csv", StreamFormat(Sensor.LEAKAGE, 3000), CURRENT_MA),
    ],
)
def test_what_is_written_reads_back_with_no_option(tmp_path, name, stream, samples):
    samples = samples.astype(np.float32)
    write_recording(tmp_path / name, stream, np.array_split(samples, 3))
    found_stream, found = read(tmp_path / name)
    assert found_stream == stream
    np.testing.assert_array_equal(found, samples)


def test_24_bits_are_kept_and_overload_saturates(tmp_path):
    samples = np.array([2**-23, -1, 3, -3], np.float32)
    write_recording(tmp_path / "a.wav", StreamFormat(Sensor.ULTRASOUND, 96_000), [samples], bits=24)
    assert read(tmp_path / "a.wav")[1].tolist() == [2**-23, -1, 1 - 2**-23, -1]


def test_writing_never_overwrites_or_leaves_half_a_file(tmp_path):
    path, stream = tmp_path / "a.wav", StreamFormat(Sensor.ULTRASOUND, 96_000)

    def interrupted():
        yield NOISE
        raise KeyboardInterrupt

    def overtaken():
        yield NOISE
        path.write_bytes(b"theirs")

    with pytest.raises(KeyboardInterrupt):
        write_recording(path, stream, interrupted())
    assert not list(tmp_path.iterdir())
    for blocks in (overtaken(), [NOISE]):
        with pytest.raises(UserError, match="exists already"):
            write_recording(path, stream, blocks)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"theirs"]


def test_folders_yield_only_their_recordings(tmp_path):
    wanted = ["B.WAV", "a/notes.wav", "a/route 12.csv", "a/x.txt", "c.tdms"]
    others = [".DS_Store", "a/._x.wav", ".git/x.wav", "Manifest.CSV", "~$x.xlsx", "a/photo.jpg"]
    for name in wanted + others:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        saved(tmp_path, rows("{t} {i}"), name)
    saved(tmp_path, "2024-03-01 rain all day\n3 poles done\n" * 9, "field diary.txt")
    assert find_recordings([tmp_path, tmp_path / "a"]) == sorted(tmp_path / n for n in wanted)
    named = [tmp_path / "a/photo.jpg", tmp_path / "absent.wav"]
    assert find_recordings(named) == named


@pytest.mark.parametrize("stated_bytes", [5, 2, 900])
@pytest.mark.parametrize("data_bytes", [2000, 0])
def test_a_tag_of_the_wrong_size_hides_no_samples(tmp_path, stated_bytes, data_bytes):
    path, counts = tmp_path / "tagged.wav", np.arange(1000, dtype="<i2")
    soundfile.write(path, counts, 192_000)
    tag = b"LIST" + stated_bytes.to_bytes(4, "little") + b"INFOx"
    data = b"data" + data_bytes.to_bytes(4, "little") + counts.tobytes()
    path.write_bytes(path.read_bytes()[:36] + tag + data)
    np.testing.assert_array_equal(read(path)[1], counts / 32768)
