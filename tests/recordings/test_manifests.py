"""Every command that reads a manifest reads it alike."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from insulscope.errors import UserError
from insulscope.recordings import ReadOptions
from insulscope.recordings.manifests import list_recordings
from insulscope.sensors import Sensor
from insulscope.simulator import UltrasoundScene
from insulscope.sources.collecting.dataset_writer import DatasetWriter
from insulscope.store import Store
from insulscope_host.datasets import load_dataset

RATE_HZ = 96_000


@pytest.fixture
def folder(tmp_path):
    """A discharge whose WAV header gives the wrong rate."""
    (tmp_path / "old").mkdir()
    samples = np.concatenate(list(UltrasoundScene(5, rate_hz=RATE_HZ).blocks(1)))
    soundfile.write(tmp_path / "old" / "a.wav", samples, 128_000)
    return tmp_path / "old"


def every_way(folder, text):
    """Write the manifest, and yield the words of each way to inspect the folder with it."""
    (folder / "manifest.csv").write_text(text, encoding="utf-8")
    named = shutil.copy(folder / "manifest.csv", folder / "manifest of june.csv")
    for number, words in enumerate(([folder], [folder / "a.wav"], [folder, "--manifest", named])):
        yield words
        yield [*words, "--save", folder.parent / f"data {number}"]


def saved(folder):
    with Store(folder) as store:
        return store.inspections()


@pytest.mark.parametrize("rate", ["rate", "samplerate", "Sampling_Rate [Hz]"])
@pytest.mark.parametrize("other", ["asset", "label"])
def test_every_reader_takes_the_same_rate(cli, folder, rate, other):
    expected = json.loads(cli("inspect", folder, "--rate", RATE_HZ, "--json").out)
    assert expected["findings"]["discharge"]["verdict"] == "present"
    for words in every_way(folder, f"Filename,{other},{rate}\na.wav,P1,{RATE_HZ}\n"):
        assert json.loads(cli("inspect", *words, "--json").out) == expected
        if "--save" in words:
            [record] = saved(words[-1])
            assert record.readings[0].findings == expected["findings"]
            assert record.asset.name == ("P1" if other == "asset" else "a")
    assert load_dataset(folder).entries[0].stream.rate_hz == RATE_HZ


@pytest.mark.parametrize(
    "header", ["fiel,asset,rate", "file,asset,rtae", "file,label,scal", "file,speciman,label"]
)
def test_every_reader_refuses_a_misspelling_in_the_same_words(cli, folder, header):
    outcomes = [cli("inspect", *words) for words in every_way(folder, f"{header}\na.wav,P1,2\n")]
    assert {(each.status, each.out) for each in outcomes} == {(1, "")}
    messages = [each.err for each in outcomes]
    for read in (load_dataset, lambda path: DatasetWriter(path, Sensor.ULTRASOUND, None, [])):
        with pytest.raises(UserError, match="meant to be") as caught:
            read(folder)
        messages.append(str(caught.value))
    assert len({message.partition(".csv: ")[2].strip() for message in messages}) == 1


def test_a_datasets_other_columns_are_the_users_own(cli, folder):
    text = "file,label,units,species,channels,altitude,water,rate (%),weather\n"
    text += "a.wav,no,2,bat,1,high,yes,5,sunny\n"
    (folder / "manifest.csv").write_text(text)
    assert cli("inspect", folder, "--save", folder.parent / "data").status == 0
    assert load_dataset(folder).columns == tuple(text.splitlines()[0].split(",")[1:])


def test_a_manifest_of_something_else_is_ignored(cli, folder):
    (folder.parent / "manifest.csv").write_text("parcel,rates\n1,2\n")
    assert cli("inspect", folder).status == 0


def test_a_subfolders_manifest_says_how_to_read_what_the_top_one_does_not(cli, folder):
    top = folder.parent
    (folder / "manifest.csv").write_text(f"file,label,rate\na.wav,no,{RATE_HZ}\n")
    (top / "manifest.csv").write_text("file,asset\nold/a.wav,P1\n")
    assert cli("inspect", top, "--save", top / "data").status == 0
    [record] = saved(top / "data")
    assert (record.asset.name, record.readings[0].stream.rate_hz) == ("P1", RATE_HZ)
    (top / "manifest.csv").write_text("file,asset,rate\nold/a.wav,P1,192000\n")
    listed = list_recordings([top], ReadOptions())[-1]
    assert listed.options == load_dataset(top).entries[0].options == ReadOptions(rate_hz=192_000)


def test_a_channel_is_never_saved_under_another_channels_asset(cli, tmp_path):
    time_s = np.arange(4000) / 1000
    table = np.c_[time_s, np.sin(314 * time_s), 2 * np.sin(314 * time_s)]
    np.savetxt(rig := tmp_path / "rig.csv", table, "%.5f", ",", header="time (s),A,B", comments="")
    (tmp_path / "manifest.csv").write_text(
        "file,asset,channel,unit,scale\nrig.csv,T1-A,A,mA,\nrig.csv,T1-B,B,mA,10\n"
    )
    words = "inspect", rig, "--save", tmp_path / "data", "--channel"
    assert "no row for channel '2'" in cli(*words, 2).err
    assert cli(*words, "b").status == 0
    [record] = saved(tmp_path / "data")
    assert record.asset.name == "T1-B"
    assert record.readings[0].measurements["peak_ma"] == pytest.approx(20, rel=1e-3)


@pytest.mark.parametrize("label", ["samplerate=1", "scal=2"])
def test_record_starts_no_manifest_that_would_be_misread(tmp_path, label):
    with pytest.raises(UserError, match=label.partition("=")[0]):
        DatasetWriter(tmp_path / "new", Sensor.ULTRASOUND, None, [label])
