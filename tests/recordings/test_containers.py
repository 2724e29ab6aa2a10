import struct
import zipfile
import zlib
from datetime import datetime, timedelta

import h5py
import numpy as np
import openpyxl
import pytest
from nptdms import ChannelObject, TdmsWriter
from scipy.io import savemat

from insulscope.recordings import delimited, describe
from tests.recordings.files import CURRENT_MA as I_MA
from tests.recordings.files import TIME_S, VOLTAGE_KV, assert_known_current, read, refusal

MATRIX = np.c_[TIME_S, VOLTAGE_KV, I_MA]


def save_mat_73(path, variables):
    def fill(group, fields):
        for name, value in fields.items():
            if isinstance(value, dict):
                fill(group.create_group(name), value)
                continue
            is_text = isinstance(value, str)
            array = np.array([ord(c) for c in value], np.uint16) if is_text else value
            dataset = group.create_dataset(name, data=np.atleast_2d(array).T, compression="gzip")
            dataset.attrs["MATLAB_class"] = np.bytes_("char" if is_text else "double")

    with h5py.File(path, "w", userblock_size=512) as file:
        fill(file, variables)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


@pytest.mark.parametrize("save", [savemat, save_mat_73])
@pytest.mark.parametrize(
    ("variables", "options"),
    [
        ({"t": TIME_S, "voltage_kV": VOLTAGE_KV, "current_mA": I_MA}, {}),
        ({"x": I_MA / 1e3, "Fs": 5000, "units": "A"}, {}),
        ({"run": {"time": TIME_S, "leakage": I_MA}, "notes": "wet"}, {"unit": "mA"}),
        ({"data": I_MA, "settings": {"sampleRate": 5000.0}}, {"unit": "mA"}),
        ({"A": VOLTAGE_KV, "B": I_MA, "Tinterval": 2e-4}, {"channel": "B", "unit": "mA"}),
        (
            {
                "Channel_1": {"Data": VOLTAGE_KV, "XInc": 1e-3, "YUnits": "Volt"},
                "Channel_2": {"Data": I_MA / 1e3, "XInc": 2e-4, "YUnits": "Ampere"},
            },
            {},
        ),
        ({"data": I_MA, "fsHz": 5000, "range": np.array([-10.0, 10.0])}, {"unit": "mA"}),
        ({"data": MATRIX}, {"channel": "2", "unit": "mA"}),
        ({"data": MATRIX.T, "unit": "mA"}, {"channel": "2"}),
    ],
)
def test_matlab(tmp_path, save, variables, options):
    save(tmp_path / "run.mat", variables)
    assert_known_current(tmp_path / "run.mat", **options)


def test_a_mat_that_unpacks_too_far_is_refused(tmp_path):
    packed = zlib.compress(struct.pack("<II", 14, 3 << 30) + bytes(100))
    header = b"MATLAB 5.0".ljust(124) + b"\0\1IM"
    (tmp_path / "big.mat").write_bytes(header + struct.pack("<II", 15, len(packed)) + packed)
    assert "unpacks to over 2 GB" in refusal(tmp_path / "big.mat")


def test_a_mat_with_a_damaged_tag_is_refused(tmp_path):
    path = tmp_path / "run.mat"
    savemat(path, {"current_mA": I_MA, "fs": 5000}, do_compression=True)
    assert_known_current(path)
    savemat(path, {"current_mA": I_MA})
    tag = struct.pack("=II", 9, I_MA.nbytes)
    path.write_bytes(path.read_bytes().replace(tag, struct.pack("=II", 200, I_MA.nbytes)))
    assert "damaged or cut off at byte" in refusal(path)


@pytest.mark.parametrize(
    ("part", "damaged"),
    [
        # The flags now promise an imaginary part, which scipy would take from the next variable.
        ((6, 8, 6), (6, 8, 0x806)),
        # The structure is now an array of numbers, or has two thousand million elements.
        ((6, 8, 2), (6, 8, 6)),
        ((5, 8, 1, 1), (5, 8, 1, 2**31 - 1)),
    ],
)
def test_damage_that_would_crash_scipy_is_refused(tmp_path, part, damaged):
    path = tmp_path / "run.mat"
    savemat(path, {"current_mA": I_MA, "setup": {"fs": 5000}})
    good, bad = (struct.pack(f"={len(words)}I", *words) for words in (part, damaged))
    path.write_bytes(path.read_bytes().replace(good, bad, 1))
    assert "damaged or cut off at byte" in refusal(path)


def test_counts_with_a_factor_need_a_scale(tmp_path):
    path = tmp_path / "run.mat"
    facts = {"XInc": 2e-4, "YInc": 1e-6, "YUnits": "Ampere"}
    savemat(path, {"Channel_1": {"Data": (I_MA * 1e3).round().astype(np.int16), **facts}})
    assert "'YInc 1e-06', so they may be counts" in refusal(path)
    np.testing.assert_allclose(read(path, scale=1e-6)[1], I_MA, rtol=1e-6)
    savemat(path, {"Channel_1": {"Data": I_MA / 1e3, **facts}})
    assert_known_current(path)


def test_npy(tmp_path):
    path = tmp_path / "run.npy"
    np.save(path, I_MA.astype(">f8"))
    assert "--rate" in refusal(path)
    assert_known_current(path, rate_hz=5000, unit="mA")
    for matrix in (MATRIX, MATRIX.T, np.asfortranarray(MATRIX)):
        np.save(path, matrix)
        assert_known_current(path, channel="2", unit="mA")
    np.save(path, np.rec.fromarrays([TIME_S, I_MA], names=["time_s", "current_mA"]))
    assert_known_current(path)


def test_int16_arrays_are_counts_as_sound_and_numbers_as_current(tmp_path):
    np.save(tmp_path / "a.npy", np.array([16384, -8192, 0], np.int16))
    stream, sound = read(tmp_path / "a.npy", sensor="ultrasound", rate_hz=192_000)
    assert (stream.full_scale, sound.tolist()) == (1, [0.5, -0.25, 0])
    assert read(tmp_path / "a.npy", unit="mA", rate_hz=1000)[1].tolist() == [16384, -8192, 0]


def test_npy_is_never_unpickled(tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    np.save(tmp_path / "a.npy", np.array([Trap(), Trap()]))
    assert "plain numbers" in refusal(tmp_path / "a.npy")
    assert not (tmp_path / "sprung").exists()


def save_tdms(path, channels):
    with TdmsWriter(path) as writer:
        for part in np.split(np.arange(len(I_MA)), 3):
            writer.write_segment(
                [ChannelObject("Test", name, data[part], facts) for name, data, facts in channels]
            )


def test_tdms(tmp_path):
    path, waveform = tmp_path / "run.tdms", {"wf_increment": 2e-4}
    volts = ("ai0", VOLTAGE_KV, waveform | {"unit_string": "Volts"})
    save_tdms(path, [volts, ("ai1", I_MA / 1e3, waveform | {"unit_string": "Amps"})])
    assert_known_current(path)
    path.write_bytes(path.read_bytes()[:-804])
    np.testing.assert_array_equal(read(path)[1], I_MA[:499].astype(np.float32))
    stamps = np.datetime64("2024-03-01T10:00") + np.arange(600) * np.timedelta64(200, "us")
    for times in (TIME_S, stamps):
        save_tdms(path, [("Time", times, {}), ("Current (mA)", I_MA, {})])
        assert_known_current(path)


def test_a_tdms_channel_with_two_units_is_asked_about(tmp_path):
    path = tmp_path / "run.tdms"
    save_tdms(path, [("Current (mA)", I_MA, {"wf_increment": 2e-4, "unit_string": "Amps"})])
    assert "'mA or A'" in refusal(path)
    assert_known_current(path, unit="mA")


def save_workbook(path, **sheets):
    book = openpyxl.Workbook()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_workbooks(tmp_path):
    path = tmp_path / "run.xlsx"
    rows = [["Fog test"], [], [None, "Time (s)", "U (kV)", "Current\n(mA)"]]
    rows += [[None, *row] for row in MATRIX.tolist()]
    assert_known_current(save_workbook(path, Notes=[["wet", "cold"]], Data=rows))
    about = [["Voltage", 11], ["Humidity", 95]]
    assert_known_current(save_workbook(path, About=about, Data=rows))
    assert "Dry/Current (mA)" in refusal(save_workbook(path, Dry=rows, Wet=rows))
    assert_known_current(path, channel="Wet/Current")


def test_workbook_stamps(tmp_path):
    stamps = [datetime(2024, 3, 1, 10) + timedelta(milliseconds=2 * n) for n in range(600)]
    rows = [["When", "I (mA)"], *zip(stamps, I_MA.tolist(), strict=True)]
    (channel,) = describe(save_workbook(tmp_path / "run.xlsx", Data=rows))
    assert (channel.rate_hz, channel.samples, channel.skipped_samples) == (500, 600, 0)


def test_a_workbook_that_unpacks_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "MAX_UNPACKED_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", bytes(2 << 20))
    assert "unpacks to over 1 MB" in refusal(tmp_path / "big.xlsx")


@pytest.mark.parametrize("suffix", ["wav", "flac", "csv", "xlsx", "tdms", "mat", "npy", "pdf"])
def test_noise_is_no_recording(tmp_path, suffix):
    path = tmp_path / f"noise.{suffix}"
    assert "No such file" in refusal(path)
    path.write_bytes(np.random.default_rng(0).bytes(3000))
    assert len(refusal(path)) < 200
