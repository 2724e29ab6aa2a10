import csv
from collections import Counter

import numpy as np
import pytest
import soundfile
from joblib import parallel_config

from insulscope.sensors import Sensor
from insulscope.simulator import Recording, UltrasoundScene, design, write_dataset
from tests.simulator.signals import samples


@pytest.fixture(autouse=True)
def threads():
    """Spare each test the start-up of worker processes."""
    with parallel_config("threading"):
        yield


def manifest(folder):
    with (folder / "manifest.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def column(recordings, name):
    return Counter(recording.scene.labels[name] for recording in recordings)


def test_the_ultrasound_papers_design():
    recordings = design(Sensor.ULTRASOUND, paper=True)
    labels = [recording.scene.labels for recording in recordings]
    assert [row["perforated"] for row in labels] == ["no"] * 3 + ["yes"] * 3
    assert [row["case"] for row in labels if row["contaminated"] == "yes"] == ["2", "3", "6"]
    assert [row["case"] for row in labels if row["wet"] == "yes"] == ["5"]
    assert list(column(recordings, "specimen").values()) == [3, 3]
    assert {
        (r.seconds, r.file_seconds, r.scene.rate_hz, r.scene.distance_m, r.scene.mains_hz)
        for r in recordings
    } == {(50, 5, 384_000, 0.4, 60)}


def test_the_icing_papers_design():
    recordings = design(Sensor.LEAKAGE, paper=True)
    assert list(column(recordings, "configuration").values()) == [3] * 21
    assert column(recordings, "material") == {"porcelain": 27, "glass": 27, "silicone": 9}
    assert {r.scene.kv for r in recordings if r.scene.units == 2} == {20, 30, 40}
    assert len({recording.name for recording in recordings}) == 63
    assert recordings[0].scene.rate_hz == 666.7
    assert len(samples(recordings[0].scene, recordings[0].seconds)) == 100_000


@pytest.mark.parametrize(
    ("sensor", "target", "grouping"),
    [(Sensor.ULTRASOUND, "case", "distance_m"), (Sensor.LEAKAGE, "icing", "configuration")],
)
def test_no_setting_of_the_field_design_gives_a_label_away(sensor, target, grouping):
    recordings = design(sensor)
    assert len(column(recordings, "specimen")) == len(recordings)
    for name in (grouping, "background_db", "mains_hz"):
        by_label = [
            column([r for r in recordings if r.scene.labels[target] == label], name)
            for label in column(recordings, target)
        ]
        assert len(by_label[0]) > 1
        assert all(values == by_label[0] for values in by_label)


def test_the_options_reach_the_files_and_the_manifest(cli, tmp_path):
    options = "--specimens 2 --seconds 0.2 --rate 96000 --distance 5 10 --background -3 --mains 50"
    outcome = cli("simulate", "--sensor", "ultrasound", "--out", tmp_path, *options.split())
    assert (outcome.status, outcome.err) == (0, "")
    rows = manifest(tmp_path)
    assert {path.name for path in tmp_path.iterdir()} == {
        "manifest.csv",
        *(r["file"] for r in rows),
    }
    assert len(rows) == 12
    for row in rows:
        info = soundfile.info(tmp_path / row["file"])
        assert (info.samplerate, info.frames) == (96_000, 19_200)
        assert 5 <= float(row["distance_m"]) <= 10
        assert (row["background_db"], row["mains_hz"], row["simulated"]) == ("-3", "50", "yes")


def test_the_same_seed_writes_the_same_leakage_files(cli, tmp_path):
    def contents(name, seed):
        options = f"--sensor leakage --specimens 1 --seconds 2 --rate 1000 --seed {seed}"
        assert cli("simulate", "--out", tmp_path / name, *options.split()).status == 0
        return [(tmp_path / name / row["file"]).read_bytes() for row in manifest(tmp_path / name)]

    first = contents("first", 3)
    assert len(first) == 3
    assert first == contents("again", 3)
    assert not set(first) & set(contents("other", 4))


def test_a_recording_cut_into_files_loses_nothing(tmp_path):
    scene = UltrasoundScene(5, rate_hz=96_000)
    rows = write_dataset(tmp_path, [Recording("take", scene, 0.5, file_seconds=0.2)])
    parts = [soundfile.read(tmp_path / row["file"], dtype="float32")[0] for row in rows]
    assert [len(part) for part in parts] == [19_200, 19_200, 9600]
    assert np.abs(np.concatenate(parts) - samples(scene, 0.5)).max() <= 2**-15


def test_nothing_is_overwritten(cli, tmp_path):
    precious = tmp_path / "manifest.csv"
    precious.write_text("mine", encoding="utf-8")
    for out in (tmp_path, precious):
        outcome = cli("simulate", "--sensor", "leakage", "--out", out)
        assert outcome.status == 1
        assert "new or empty folder" in outcome.err
    assert list(tmp_path.iterdir()) == [precious]
    assert precious.read_text(encoding="utf-8") == "mine"


def test_a_failed_run_leaves_nothing_behind(tmp_path):
    class Failing(UltrasoundScene):
        def blocks(self, seconds=None):
            yield from super().blocks(seconds)
            raise OSError("the disk is full")

    with pytest.raises(OSError, match="full"):
        write_dataset(tmp_path, [Recording("take", Failing(rate_hz=96_000), 0.1)])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("--sensor leakage --distance 2", "leave out the distance"),
        ("--sensor leakage --seconds 1", "choose 2 to"),
        ("--sensor ultrasound --rate 44100", "96000 to 500000 Hz"),
        ("--sensor ultrasound --distance 1 2 3", "two ends"),
        ("--sensor ultrasound --distance 1 101", "0.1 to 100 m"),
        ("--sensor heterodyne --background inf", "-60 to 60 dB"),
        ("--sensor ultrasound --seconds 86400 --specimens 500", "fewer specimens or seconds"),
    ],
)
def test_bad_options_name_the_fix(cli, tmp_path, options, advice):
    outcome = cli("simulate", "--out", tmp_path, *options.split())
    assert outcome.status == 1
    assert advice in outcome.err
    assert not list(tmp_path.iterdir())
