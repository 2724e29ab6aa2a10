"""What users stored or wrote with the released version still opens and runs.

Commit 96a5ed8 wrote everything in the folder of that name, from synthetic signals. `expected` is
what it read back, and `examples` has the Python of its manual. Never rewrite them with later code.
"""

import csv
import io
import json
import shutil
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
import serial

from insulscope.models import load_model
from insulscope.pipeline import Pipeline
from insulscope.store import Store
from insulscope_handheld import protocol
from insulscope_host.datasets import load_dataset

RELEASED = Path(__file__).with_name("96a5ed8")
READ = json.loads((RELEASED / "expected/read.json").read_text("utf-8"))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(RELEASED, tmp_path / "released"))
    return Path.cwd()


def contains(now, then):
    """Tell whether all that was there still is. Later versions may add keys."""
    if isinstance(then, dict):
        return all(key in now and contains(now[key], value) for key, value in then.items())
    if isinstance(then, list):
        return len(now) == len(then) and all(map(contains, now, then))
    return now == then


def live_signal(folder, is_sound):
    with Store(folder / "data") as store:
        [reading] = [each for each in store.inspections()[0].readings if each.is_sound == is_sound]
        return reading, np.concatenate(list(store.evidence.blocks(reading.evidence, 1 << 20)))


def run_example(name, **names):
    exec((RELEASED / "examples" / f"{name}.txt").read_text("utf-8"), names)
    return names


def test_a_data_folder_opens_whole(folder):
    with closing(sqlite3.connect("data/inspections.sqlite")) as database:
        stored = [
            json.loads(text) for (text,) in database.execute("SELECT record FROM inspections")
        ]
    with Store(folder / "data") as store:
        records = store.inspections()
        assert len(records) == 3
        assert contains([json.loads(each.to_json()) for each in records], stored)
        for reading in (reading for each in records for reading in each.readings):
            samples = sum(map(len, store.evidence.blocks(reading.evidence, 1 << 16)))
            assert samples == round(reading.seconds * reading.stream.rate_hz) > 0
        route, place = store.patrol.route(), store.patrol.place()
        assert [asset.name for asset in route.assets] == ["P17-A", "P17-B", "Опора 3"]
        assert (route.skipped, place.distance_m, place.weather) == ({"P17-B"}, 5, "fog")
        assert place.asset.name.startswith("Unplanned 1")
        assert store.baseline("probe A") == {"39000": -31.5}
        assert store.probe_checks() == {"probe A": [True, "Within 0.4 dB of its baseline."]}


def test_its_labels_and_reports_read_as_they_did(cli, folder):
    assert cli("label", "data").out == (folder / "expected/labels.txt").read_text("utf-8")
    assert cli("report", "data", "--out", "report.csv").status == 0
    now, then = (
        list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
        for path in (folder / "report.csv", folder / "expected/report.csv")
    )
    assert contains(now, then)
    assert cli("report", "data", "--out", "report.html").status == 0
    assert "data:audio" in (folder / "report.html").read_text("utf-8")
    exported = cli(
        "label", "data", "--export", "clips", "--sensor", "leakage", "--target", "contaminated"
    )
    assert "Wrote 1 leakage clips" in exported.out


@pytest.mark.parametrize("name", READ["models"])
def test_a_model_gives_the_votes_that_it_gave(cli, folder, name):
    model = load_model(folder / "models" / name)
    reading, samples = live_signal(folder, "sound" in name)
    pipeline = Pipeline(reading.stream, [model])
    [decisions] = pipeline.push(samples)
    ballots = dict(zip((check.name for check in pipeline.checks), decisions.ballots, strict=True))
    for target, then in READ["models"][name].items():
        assert ballots[target].votes == then["votes"]
        means = ballots[target].probabilities.mean(axis=0)
        assert means == pytest.approx(then["mean_probabilities"], abs=0.02)
    assert cli("info", folder / "models" / name).status == 0


def test_settings_keep_every_value(cli, folder):
    now = cli("settings", "settings.toml").out.replace(str(folder), "FOLDER").splitlines()
    assert set((folder / "expected/settings.txt").read_text("utf-8").splitlines()) <= set(now)


def test_a_manifest_lists_what_it_did(folder):
    entries = load_dataset(folder / "dataset").entries
    assert [[e.name, e.specimen, e.columns, e.stream.rate_hz] for e in entries] == READ["dataset"]


def test_the_example_of_a_model_runs(folder, capsys):
    shutil.copy("models/field-sound.tflite", "pole.tflite")
    shutil.copy(folder / "data" / live_signal(folder, True)[0].evidence, "pole-17.wav")
    run_example("models-1")
    assert "'perforated': {'verdict': 'yes'" in capsys.readouterr().out


def test_the_example_of_the_simulator_runs(folder):
    run_example("simulator-1")
    assert load_dataset(folder / "far").simulated


def test_the_example_of_a_network_of_your_own_runs(cli, folder):
    words = "--sensor", "leakage", "--rate", 1000, "--specimens", 3, "--seconds", 4
    cli("simulate", *words, "--out", "recordings")
    run_example("training-1")
    assert (folder / "own.keras").is_file()


def test_the_examples_of_the_protocol_run(capsys):
    with serial.serial_for_url("loop://", timeout=0) as port:
        window = {"number": 7, "index": 0, "votes": [0, 1]}
        names = run_example("protocol-1", port=port, decoder=protocol.Decoder(), **window)
    assert names["message"].level_db == -41.2
    sent = []
    run_example("protocol-2", read=bytes, write=sent.append, sys=sys, release="1.0")
    assert protocol.Decoder().feed(sent[0])[0].release == "1.0"
    assert "STARTING" in capsys.readouterr().out
