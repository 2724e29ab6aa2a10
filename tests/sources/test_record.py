import io

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.recordings import open_recording, write_recording
from insulscope.sensors import Sensor
from insulscope.simulator import UltrasoundScene
from insulscope.sources.collecting.capture import Capture
from insulscope.sources.collecting.dataset_writer import DatasetWriter
from insulscope.sources.collecting.manifest_text import add_row
from insulscope.sources.paced import SimulatedSource
from insulscope_host.datasets import load_dataset
from tests.sources.devices import Mcc, current_ma, file_pcm, sound, toml


def read(path):
    recording = open_recording(path)
    return next(recording.blocks(recording.samples))


def record(cli, out, device, *more, seconds=0.25):
    words = ["--sensor", "ultrasound", "--seconds", seconds, "--out", out, "--device", device]
    return cli("record", *words, *more)


def test_recordings_make_a_dataset_that_loads(cli, home, tmp_path):
    out = tmp_path / "set"
    for name, case, label in (("one", 1, "no"), ("two", 5, "yes")):
        file_pcm(home, name, sound(case))
        outcome = record(cli, out, name, "--specimen", "Pole 7/a", "--label", f"Perforated={label}")
        assert (outcome.status, outcome.err) == (0, "")
        assert "dBFS" in outcome.out
    dataset = load_dataset(out)
    assert dataset.specimens == ["pole 7/a"] * 2
    assert dataset.values("perforated") == ["no", "yes"]
    assert not dataset.simulated
    np.testing.assert_array_equal(read(dataset.entries[1].path) * 32768, sound(5)[:96_000])


def test_leakage_is_recorded_in_milliamperes(cli, attach, tmp_path):
    (config := tmp_path / "site.toml").write_text(toml(attach(Mcc)))
    words = ["--sensor", "leakage", "--seconds", 2, "--config", config, "--label", "icing=ice-free"]
    assert cli("record", *words, "--out", tmp_path / "set").status == 0
    (entry,) = load_dataset(tmp_path / "set").entries
    assert (entry.stream.rate_hz, entry.stream.full_scale) == (10_000, 50)
    np.testing.assert_allclose(read(entry.path), current_ma()[:20_000], rtol=1e-6)


@pytest.mark.parametrize(
    ("counts", "words"),
    [(np.zeros(400_000, "<i2"), "only zeros"), (np.repeat(sound()[:48_000], 8), "resampled")],
)
def test_what_is_no_measurement_is_not_recorded(cli, home, tmp_path, counts, words):
    file_pcm(home, "mic", counts)
    outcome = record(cli, tmp_path / "set", "mic")
    assert outcome.status == 1
    assert words in outcome.err
    assert not (tmp_path / "set").exists()


def test_a_fault_keeps_what_came_before_it(cli, home, tmp_path):
    file_pcm(home, "mic", np.concatenate([sound(), np.zeros(400_000, "<i2")]))
    outcome = record(cli, tmp_path / "set", "mic", "--label", "label=none", seconds=5)
    assert outcome.status == 1
    assert "Only the first 1 s" in outcome.err
    assert load_dataset(tmp_path / "set").entries[0].samples == 384_000


def test_the_meter_shows_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr("sys.stderr", terminal)
    list(Capture(SimulatedSource(UltrasoundScene(5)), 0.1).blocks())
    assert "0.1 of 0.1 s [####" in terminal.getvalue()


ROW = {"file": "new.wav", "specimen": "Süd 2", "label": "a;b"}


@pytest.mark.parametrize(
    ("before", "after", "encoding"),
    [
        (
            "file,specimen,label\nold.wav,1,x",
            "file,specimen,label\nold.wav,1,x\nnew.wav,Süd 2,a;b\n",
            "utf-8",
        ),
        (
            "Line 4 survey\r\n\r\nLabel ;File Name;Specimen ID;kV\r\nx;old.wav;Süd 1;2,5\r\n"
            ";;;\r\n",
            "Line 4 survey\r\n\r\nLabel ;File Name;Specimen ID;kV\r\nx;old.wav;Süd 1;2,5\r\n"
            '"a;b";new.wav;Süd 2;\r\n;;;\r\n',
            "utf-8-sig",
        ),
        (
            'file\tspecimen\tnotes\nold.wav\t1\t"two\nlines"\nshort.wav\t2\n',
            'file\tspecimen\tnotes\tlabel\nold.wav\t1\t"two\nlines"\t\nshort.wav\t2\t\t\n'
            "new.wav\tSüd 2\t\ta;b\n",
            "utf-16",
        ),
        (
            ",file,specimen,label\n0,old.wav,Müller Süd,x\n",
            ",file,specimen,label\n0,old.wav,Müller Süd,x\n,new.wav,Süd 2,a;b\n",
            "cp1252",
        ),
        ("file;specimen;label", 'file;specimen;label\nnew.wav;Süd 2;"a;b"\n', "utf-8"),
    ],
)
def test_a_users_manifest_keeps_its_form(tmp_path, before, after, encoding):
    (manifest := tmp_path / "manifest.csv").write_bytes(before.encode(encoding))
    add_row(manifest, ROW)
    assert manifest.read_bytes() == after.encode(encoding)
    assert list(tmp_path.iterdir()) == [manifest]


@pytest.mark.parametrize(
    ("specimen", "labels", "sensor", "words"),
    [
        (None, ["perforated=no"], "ultrasound", "Give --specimen"),
        ("2", ["perforatd=no"], "ultrasound", "Did you mean 'perforated'"),
        ("2", ["perforated"], "ultrasound", "TARGET=VALUE"),
        ("2", ["file=x"], "ultrasound", "own column"),
        ("2", ["perforated=no", "Perforated=yes"], "ultrasound", "two values"),
        ("=1+1", [], "ultrasound", "spreadsheet"),
        ("2", [], "heterodyne", "for each sensor"),
    ],
)
def test_what_would_spoil_a_dataset_is_refused_first(tmp_path, specimen, labels, sensor, words):
    scene, text = UltrasoundScene(), "file,specimen,perforated\na.wav,1,yes\n"
    write_recording(tmp_path / "a.wav", scene.stream, scene.blocks(0.1))
    (tmp_path / "manifest.csv").write_text(text)
    with pytest.raises(UserError, match=words):
        DatasetWriter(tmp_path, Sensor(sensor), specimen, labels)
    assert (tmp_path / "manifest.csv").read_text() == text


def test_a_dataset_of_subfolders_stays_one_and_no_name_is_used_twice(tmp_path):
    (tmp_path / "Corona").mkdir()
    for seed in range(3):
        scene = UltrasoundScene(seed=seed)
        path = tmp_path / "Corona" / "a.wav"
        if seed:
            destination = DatasetWriter(tmp_path, Sensor.ULTRASOUND, None, ["label=corona"])
            path = destination.new_path(scene.stream)
        write_recording(path, scene.stream, scene.blocks(0.1))
    destination.add_to_manifest(path)
    assert load_dataset(tmp_path).values("label") == ["corona"] * 3
    with pytest.raises(UserError, match="subfolders"):
        DatasetWriter(tmp_path, Sensor.ULTRASOUND, "7", ["label=corona"])
