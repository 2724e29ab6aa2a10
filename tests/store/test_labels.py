from dataclasses import replace

import numpy as np
import pytest

from insulscope.recordings import open_recording
from insulscope.sensors import Sensor, StreamFormat
from insulscope.store import Asset
from insulscope.store.archive import read_archive
from insulscope_host.datasets import choose_targets, load_dataset
from tests.store.samples import AWKWARD_NAMES, hiss, inspection, reading, save


def labels(store):
    return read_archive([store.folder]).labels


def test_labels_can_be_given_changed_and_taken_back(cli, store):
    first, second = save(store, "007"), save(store, "007")
    assert cli("label", store.folder, "007", "Perforated=YES", "contaminated=no").status == 0
    cli("label", store.folder, "007", "perforated=no", "contaminated=")
    assert labels(store) == {first.key: {"perforated": "no"}, second.key: {"perforated": "no"}}
    assert cli("label", store.folder).out.endswith("nothing detected  perforated=no\n")


def test_one_of_several_visits_must_be_named(cli, store):
    before, after = save(store, "P1"), save(store, "P1", day=30)
    assert "--visit" in cli("label", store.folder, "P1", "perforated=yes").err
    assert labels(store) == {}
    cli("label", store.folder, "P1", "perforated=yes", "--visit", "2026-03-02")
    cli("label", store.folder, "P1", "perforated=no", "--visit", "2")
    assert labels(store) == {before.key: {"perforated": "yes"}, after.key: {"perforated": "no"}}


def test_a_table_with_a_bad_row_labels_nothing(cli, store, tmp_path):
    record = save(store, "Pole 17")
    (table := tmp_path / "lab.csv").write_text("Asset;Perforated\nPole 17;yes\npole 71;no\n")
    assert "row 3: 'pole 71' has no saved" in cli("label", store.folder, "--from", table).err
    assert labels(store) == {}
    table.write_text("Asset;Perforated;Notes\nPole 17;yes;cracked pin\n")
    cli("label", store.folder, "--from", table)
    assert labels(store) == {record.key: {"perforated": "yes"}}


def test_the_export_is_a_dataset_of_only_the_clips_that_can_teach(cli, store, tmp_path):
    assets = [Asset(name, material="glass", units=2, kv=22.0) for name in AWKWARD_NAMES]
    good = [save(store, asset) for asset in assets]
    bad = [
        save(store, "lamp", other_source="lamp"),
        save(store, "clipped", reading(status="clipped")),
        save(store, "demo", reading(simulated=True)),
        lost := save(store, "lost"),
    ]
    store.evidence.path(lost.readings[0].evidence).unlink()
    save(store, "unlabelled")
    truth = [("no", "yes")[n % 2] for n in range(len(good + bad))]
    store.set_labels({x.key: {"cracked": word} for x, word in zip(good + bad, truth, strict=True)})

    outcome = cli("label", store.folder, "--export", tmp_path / "out" / "set")
    assert outcome.out.count("Left out: 1 ") == len(bad)
    dataset = load_dataset(tmp_path / "out" / "set")
    assert {entry.path.parent for entry in dataset.entries} == {dataset.folder}
    assert (len(set(dataset.specimens)), dataset.simulated) == (len(good), False)
    assert dataset.specimens[0] == "007"
    assert [target.name for target in choose_targets(dataset)] == ["cracked"]
    assert dataset.values("cracked") == truth[: len(good)]
    assert assets[0].mismatch({"kv": list(set(dataset.values("kv")))}) is None
    for entry, record in zip(dataset.entries, good, strict=True):
        samples = next(open_recording(entry.path, entry.options).blocks(10**6))
        np.testing.assert_array_equal(samples, hiss(int(record.key)))
    assert "nothing is overwritten" in cli("label", store.folder, "--export", dataset.folder).err


@pytest.mark.parametrize("sensor", ["leakage", "ultrasound"])
def test_each_sensor_exports_apart_and_stays_simulated(cli, store, tmp_path, sensor):
    streams = {
        "leakage": StreamFormat(Sensor.LEAKAGE, 666.7, 50.0, simulated=True),
        "ultrasound": reading(simulated=True).stream,
    }
    signals = {"leakage": hiss() * 999, "ultrasound": hiss()}
    record = inspection("P1", *(replace(reading(), stream=each) for each in streams.values()))
    store.save(record, list(signals.values()))
    out = tmp_path / "set"
    assert "--sensor" in cli("label", store.folder, "P1", "icing=iced", "--export", out).err
    assert "SIMULATED" in cli("label", store.folder, "--export", out, "--sensor", sensor).out
    [entry] = load_dataset(out).entries
    recording = open_recording(entry.path)
    assert recording.stream == streams[sensor]
    np.testing.assert_array_equal(next(recording.blocks(10**6)), signals[sensor])
