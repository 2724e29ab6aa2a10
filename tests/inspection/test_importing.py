import json
import os
import shutil
import subprocess
import sys
from datetime import datetime

import numpy as np
import pytest
import soundfile

from insulscope.errors import UserError
from insulscope.simulator import UltrasoundScene
from insulscope.store import Store
from insulscope.store.dates import date_in_name, parse_date


@pytest.fixture
def archive(tmp_path):
    (folder := tmp_path / "old").mkdir()
    return folder


def record(path, case=1, specimen=0):
    """Write a file with no mark of the simulator, as a recorder would."""
    scene = UltrasoundScene(case, specimen=specimen, rate_hz=96_000)
    samples = np.concatenate(list(scene.blocks(0.6)))
    path.parent.mkdir(exist_ok=True)
    soundfile.write(path, samples, 96_000)
    return soundfile.read(path, dtype="float32")[0]


def saved(folder):
    with Store(folder) as store:
        return {each.asset.name: each for each in store.inspections()}


def test_options_name_the_asset_and_the_same_sound_saves_once(cli, archive, store):
    samples = record(archive / "a.wav", case=6)
    words = "--save", store.folder, "--date", "2024-03-05", "--distance", "5 m", "--weather", "Fog"
    outcome = cli("inspect", archive / "a.wav", "--json", "--asset", "007", *words)
    [first] = store.inspections()
    [reading] = first.readings
    assert reading.findings == json.loads(outcome.out)["findings"]
    assert (first.asset.name, first.distance_m, first.weather) == ("007", 5, "fog")
    assert (str(first.time.date()), first.clock_trusted) == ("2024-03-05", True)
    np.testing.assert_array_equal(next(store.evidence.blocks(reading.evidence, 10**6)), samples)

    soundfile.write(archive / "copy.flac", samples, 96_000)
    again = cli("inspect", archive, "--asset", "008", *words)
    assert again.err.count("saved before, as 007") == 2
    assert store.inspections() == [first]
    cli("inspect", archive / "a.wav", "--asset", "008", "--replace", *words)
    assert list(saved(store.folder)) == ["008"]


def test_what_is_taken_from_the_file_is_said(cli, archive):
    record(archive / "P17_20240305_101500.wav")
    for specimen, folder in enumerate(("north", "south"), 1):
        record(archive / folder / "REC1.wav", specimen=specimen)
    os.utime(archive / "north" / "REC1.wav", (1e9, 1e9))
    outcome = cli("inspect", archive, "--save", archive / "data")
    found = saved(archive / "data")
    assert set(found) == {"P17", "north/REC1", "south/REC1"}
    assert found["P17"].time == datetime(2024, 3, 5, 10, 15).astimezone()
    assert (found["north/REC1"].time.year, found["north/REC1"].clock_trusted) == (2001, False)
    assert outcome.err.count("asset from the file's name") == 3
    assert outcome.err.count("when the file last changed") == 2
    assert cli("inspect", archive, "--save", archive / "data").err.count("saved before") == 3


def test_a_manifest_gives_each_channel_its_asset_and_scale(cli, archive, store):
    time_s = np.arange(4000) / 1000
    wave = np.sin(2 * np.pi * 50.1 * time_s)
    table = np.c_[time_s, wave, 2 * wave]
    np.savetxt(archive / "rig.csv", table, "%.5f", ",", header="time (s),A,B", comments="")
    (archive / "manifest.csv").write_text(
        "File;Asset;Date;Channel;Unit;Scale;kV\n"
        "RIG.csv;T1-A;5.3.2024;A;mA;;22\nrig.csv;T1-B;25/03/2024;B;mA;10;22\n",
        encoding="utf-8",
    )
    assert cli("inspect", archive, "--sensor", "leakage", "--save", store.folder).status == 0
    found = saved(store.folder)
    assert [str(each.time.date()) for each in found.values()] == ["2024-03-05", "2024-03-25"]
    peaks_ma = [each.readings[0].measurements["peak_ma"] for each in found.values()]
    assert peaks_ma == pytest.approx([1, 20], rel=1e-3)
    assert found["T1-B"].asset.kv == 22

    shutil.copy(archive / "rig.csv", archive / "stray.csv")
    assert "no row for" in cli("inspect", archive, "--save", store.folder).err


def test_one_bad_file_does_not_stop_the_rest(cli, archive, store):
    (archive / "a.wav").write_bytes(b"junk")
    record(archive / "b.wav")
    assert cli("inspect", archive, "--save", store.folder).status == 1
    assert list(saved(store.folder)) == ["b"]


def test_saving_options_need_save_and_plain_inspect_loads_no_store(cli, archive):
    record(archive / "a.wav")
    assert "Add --save" in cli("inspect", archive, "--asset", "P1").err
    script = "import sys, insulscope.cli as c; c.main(sys.argv[1:]); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script, "inspect", archive], text=True)
    assert "insulscope.pipeline" in modules.split()
    assert "insulscope.store" not in modules.split()


@pytest.mark.parametrize(
    "text", ["2024-03-05", "2024/3/5 10:15", "20240305", "5.3.2024", "5 March 2024", "Mar 5, 2024"]
)
def test_dates_as_people_type_them(text):
    assert str(parse_date(text, "here").date()) == "2024-03-05"


@pytest.mark.parametrize(
    "text", ["05/03/2024", "13/02/24", "March 2024", "5 March", "45356", "soon", "2999-01-01"]
)
def test_doubtful_dates_are_refused(text):
    with pytest.raises(UserError, match="here: "):
        parse_date(text, "here")


@pytest.mark.parametrize(
    ("stem", "day", "name"),
    [
        ("007_2024-03-05", "2024-03-05", "007"),
        ("2024-03-05 007", "2024-03-05", "007"),
        ("20150718_031633_453", "2015-07-18", "20150718_031633_453"),
        ("20240305_101500_P17", "2024-03-05", "P17"),
        ("pole-20241399", None, "pole-20241399"),
        ("P1_05-03-2024", None, "P1_05-03-2024"),
    ],
)
def test_dates_in_file_names(stem, day, name):
    time, rest = date_in_name(stem)
    assert (time and str(time.date()), rest) == (day, name)


def test_unknown_weather_is_refused_as_an_option_and_kept_from_a_manifest(cli, archive, store):
    record(archive / "a.wav")
    outcome = cli("inspect", archive, "--save", store.folder, "--weather", "banana")
    assert (outcome.status, store.inspections()) == (1, [])
    assert "Use dry, humid" in outcome.err
    (archive / "manifest.csv").write_text("file,asset,weather\na.wav,P1,Sunny\n")
    assert "'sunny' is kept as written" in cli("inspect", archive, "--save", store.folder).err
    assert saved(store.folder)["P1"].weather == "sunny"
