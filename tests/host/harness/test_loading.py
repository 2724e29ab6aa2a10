import json
import shutil

import numpy as np
import openpyxl
import pytest
import soundfile

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions, open_recording
from insulscope.sensors import Sensor
from insulscope_host.datasets import choose_targets, load_dataset
from tests.host.harness.made import RATE_HZ, write_current, write_manifest, write_noise


@pytest.fixture
def folder(tmp_path):
    for seed, name in enumerate(("a.wav", "b.wav", "day 2/c.wav")):
        write_noise(tmp_path / name, seed)
    return tmp_path


def listing(dataset):
    return [(each.path.name, each.specimen, dict(each.columns)) for each in dataset.entries]


def test_subfolders_name_the_labels_and_junk_is_ignored(tmp_path):
    write_noise(tmp_path / "Good" / "a.wav", 0)
    write_noise(tmp_path / "cracked " / "june" / "a.wav", 1)
    for junk in ("Good/.DS_Store", "Good/._a.wav", "Good/notes.txt", "README.txt"):
        (tmp_path / junk).write_text("Recorded by the north door.")
    dataset = load_dataset(tmp_path)
    assert dataset.values("label") == ["good", "cracked"]
    assert dataset.specimens == ["Good/a.wav", "cracked /june/a.wav"]
    assert (dataset.sensor, dataset.names_specimens) == (Sensor.ULTRASOUND, False)


@pytest.mark.parametrize(
    "lines",
    [
        ["file,specimen,label", "a.wav,p1,good", "day 2/c.wav,p2,very bad"],
        [" File ; SPECIMEN ;Label ", "A.WAV; P1 ;Good", "", r".\Day 2\c.wav;P2; Very  Bad "],
        [
            "Tests in June",
            "",
            "label\tSpecimen ID\tfilename",
            "good\tp1\ta.wav",
            "very bad\tp2\tday 2/c.wav",
        ],
    ],
)
def test_a_manifest_reads_the_same_however_it_is_typed(folder, lines):
    assert listing(load_dataset(write_manifest(folder, *lines))) == [
        ("a.wav", "p1", {"label": "good"}),
        ("c.wav", "p2", {"label": "very bad"}),
    ]


def test_a_workbook_is_a_manifest_too(folder):
    book = openpyxl.Workbook()
    for row in (["file", "specimen", "label"], ["a.wav", 17, "good"]):
        book.active.append(row)
    book.save(folder / "Manifest.xlsx")
    for path in (folder, folder / "Manifest.xlsx"):
        assert listing(load_dataset(path)) == [("a.wav", "17", {"label": "good"})]


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        (["file,label", "a.wav,no", "bb.wav,yes"], "row 3: there is no file 'bb.wav'.*'b.wav'"),
        (["file,label", "day 2,no"], "row 2: 'day 2' is a folder"),
        (["fiel,label", "a.wav,no"], "'fiel' meant to be 'file'"),
        (["clip,label", "a.wav,no"], "no column 'file'"),
        (["file,speciman,label", "a.wav,1,no"], "'speciman' meant to be 'specimen'"),
        (["file,label,scal", "a.wav,no,2"], "'scal' meant to be 'scale'"),
        (
            ["file,perforated,contaminted", "a.wav,no,no"],
            "'contaminted' meant to be 'contaminated'",
        ),
        (["file,specimen,label", "a.wav,1,no", "b.wav,,yes"], "row 3: 'specimen' is empty"),
        (["file,label,day", "a.wav,no,1", "b.wav,,1"], "row 3: 'label' is empty"),
        (["file,label", "a.wav,No", "b.wav,no "], "'label' has a single class, 'no'"),
        (["file,label", "a.wav,no", "b.wav,unfamiliar"], "'unfamiliar', which is also a verdict"),
        (["file,label", "a.wav,no", "b.wav,no", "./a.wav,yes"], "row 4: .* same recording .*row 2"),
        (["file,label,rate", "a.wav,no,fast"], "row 2, column 'rate': 'fast' is not a number"),
        (["file,label,channel", "a.wav,no,3"], "row 2: .*a.wav"),
        (["file,label,sensor", "a.wav,no,ultrasound", "b.wav,no,heterodyne"], "row 3: this is het"),
        (["file,label", "a.wav,ice-free", "b.wav,ice free."], "row 3: is 'ice free.' the same as"),
        (["file,specimen,label", "a.wav,P-1,no", "b.wav,p1,yes"], "row 3: is 'p1' the same as"),
        (["file,label", "a.wav,no", "b.wav,N/A"], "row 3: 'label' is 'n/a'"),
        (["file,label", "a.wav,1", "b.wav,1.0"], "single class, '1'"),
        (["file,label", "a.wav,gel\u00e9", "b.wav,gele\u0301"], "single class"),
        (["file,specimen", "a.wav,1"], "no column of labels"),
        (["file,label"], "a header and no rows"),
    ],
)
def test_a_faulty_manifest_is_refused_by_row_or_column(folder, lines, message):
    with pytest.raises(UserError, match=message):
        choose_targets(load_dataset(write_manifest(folder, *lines)))


def test_a_recording_is_known_under_another_name_format_and_scale(folder):
    soundfile.write(
        folder / "z.flac", soundfile.read(folder / "a.wav", dtype="int32")[0], RATE_HZ, "PCM_24"
    )
    with pytest.raises(UserError, match=r"'z.flac' is the same recording as 'a.wav'"):
        load_dataset(write_manifest(folder, "file,label,scale", "a.wav,no,1", "z.flac,yes,2"))


def test_two_channels_of_one_file_are_two_recordings(tmp_path):
    soundfile.write(
        tmp_path / "a.wav", np.random.default_rng(0).normal(0, 0.01, (9600, 2)), RATE_HZ
    )
    dataset = load_dataset(
        write_manifest(tmp_path, "file,label,channel", "a.wav,no,1", "a.wav,yes,2")
    )
    assert dataset.values("file") == ["a.wav, channel 1", "a.wav, channel 2"]


@pytest.mark.parametrize(
    ("name", "message"), [("", "no labelled recordings"), ("x", "not a folder")]
)
def test_what_is_no_dataset_is_refused(tmp_path, name, message):
    with pytest.raises(UserError, match=message):
        load_dataset(tmp_path / name)


@pytest.fixture
def currents(tmp_path):
    """The same 2 mA, in amperes and as volts across 500 ohms."""
    write_current(tmp_path / "amps.csv", 0, peak=0.002)
    write_current(tmp_path / "shunt" / "volts.csv", 1, peak=1, rate_hz=2000)
    rows = ("amps.csv,no,1000,A,,3", r"shunt\volts.csv,yes,2000,A,0.002,3")
    return write_manifest(tmp_path, "file,label,Rate (Hz),unit,scale,units", *rows)


def test_each_row_says_how_its_file_is_read(currents):
    dataset = load_dataset(currents, options=ReadOptions(unit="mA"))
    assert (dataset.sensor, dataset.columns) == (Sensor.LEAKAGE, ("label", "units"))
    assert [each.stream.rate_hz for each in dataset.entries] == [1000, 2000]
    for each in dataset.entries:
        samples = next(open_recording(each.path, each.options).blocks(4000))
        assert samples.std() == pytest.approx(2 / 2**0.5, rel=0.01)


def test_inspect_reads_files_as_their_manifest_says(cli, currents):
    def rms_ma(*words):
        lines = cli("inspect", *words, "--json").out.splitlines()
        return [round(json.loads(line)["measurements"]["rms_ma"], 1) for line in lines]

    volts = currents / "shunt" / "volts.csv"
    assert rms_ma(currents) == [1.4, 1.4]
    assert rms_ma(volts.parent) == rms_ma(volts) == [1.4]
    assert rms_ma(volts, "--scale", "0.004") == [2.8]
    shutil.rmtree(volts.parent)
    assert rms_ma(currents) == [1.4]
