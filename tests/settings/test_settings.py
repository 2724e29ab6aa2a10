import re
from dataclasses import replace
from pathlib import Path

import pytest

from insulscope.cli.overrides import with_sensors
from insulscope.errors import UserError
from insulscope.models import demo_path
from insulscope.models.assignment import models_by_stream
from insulscope.sensors import Sensor, StreamFormat
from insulscope.settings import Alarms, Settings, default_text, load_settings
from insulscope.settings.checking import keys

DAQ = '[leakage]\nsource = "mcc"\nshunt_ohms = 100\n'


@pytest.fixture
def load(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "site.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "site.toml")

    return read


def test_the_printed_file_holds_the_defaults(cli, load):
    assert load(cli("settings").out) == load("") == Settings()
    assert Settings().alarms == Alarms(peak_ma=10, rms_ma=None)


def test_the_printed_file_shows_every_key_with_a_value_that_works(load):
    examples = re.sub(r"(?m)^# (\w+ = )", r"\1", default_text())
    shown, table = set(), ""
    for heading, key in re.findall(r"(?m)^(?:\[(\w+)\]|(\w+) = )", examples):
        table = heading or table
        shown.add(".".join(filter(None, (table, key))))
    assert shown == set(keys())
    assert load(examples.replace("\nshunt_ohms", "\n# ")).leakage.ma_per_v == 10


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mains = 50", "no setting mains. Did you mean mains_hz?"),
        ("[leakage]\nShunt_Ohm = 1", "no setting leakage.Shunt_Ohm. Did you mean shunt_ohms?"),
        ("[leakge]", "Did you mean leakage?"),
        ("[leakage]\npeak_ma = 5", "Did you mean peak_ma, under [alarms]?"),
        ("[handheld]\nmains_hz = 50", "Did you mean mains_hz, above the first [table]?"),
        ('name = " "', "name is empty"),
        ("zzz = 1", "`insulscope settings` prints them all"),
        ("mains_hz = 59", "mains_hz cannot be 59. Did you mean 60?"),
        ('mains_hz = "50"', "Did you mean 50?"),
        ('[sound]\nsource = "mic"', 'Did you mean "microphone"?'),
        ('[sound]\nsensor = "hetrodyne"', 'Did you mean "heterodyne"?'),
        ("[sound]\nrate_hz = 48000", "The nearest is 64000"),
        ("[sound]\nchannel = 0", "the nearest is 1"),
        ("[sound]\nchannel = true", "Write a number"),
        ("[sound]\ntimed_s = nan", "Write a number"),
        ("[sound]\ndevice = 1", "quotation marks"),
        ('[sound]\nsource = "file"', "set sound.file"),
        ('[sound]\nsource = "off"', "Turn one on"),
        ("sound = true", "write [sound]"),
        ('[leakage]\nsource = "ni"', "set leakage.shunt_ohms or"),
        ('[leakage]\nfile_unit = "MA"', 'Did you mean "mA"?'),
        (DAQ + "transformer_v_per_a = 1", "Keep one"),
        (DAQ + "range_v = 4", "cannot be 4 on the MCC. The nearest is 5"),
        (DAQ + "[alarms]\npeak_ma = 80", "the input clips at 50 mA"),
        ('[alarms]\nrms_ma = "10 mA"', "Did you mean 10?"),
        ("[alarms]\nrms_ma = -1", "the nearest is"),
        ("[alarms]\nrms_ma = 2,5", "line 2"),
        ('[listening]\nenabled = "yes"', "Did you mean true?"),
        ('data = "C:\\new"', "use / or single quotes"),
        ('data = "C:\\Users"', "use / or single quotes"),
        ("[sound]\n[sound]", "once"),
        ("version = 2\nnew = 1", "version 2, and this insulscope reads version 1"),
    ],
)
def test_a_mistake_is_named_with_the_nearest_right_thing(load, text, message):
    with pytest.raises(UserError, match=re.escape(message)) as caught:
        load(text)
    assert "site.toml" in str(caught.value)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_gives_the_same(load, tmp_path, encoding):
    text = "name\xa0= 'Köln Süd'\r\nmodels = 'models\\a.tflite'\r\n[sound]\r\nsensor = 'Heterodyne'"
    settings = load(text, encoding)
    assert (settings.name, settings.sound.sensor) == ("Köln Süd", Sensor.HETERODYNE)
    assert settings.models == (str(tmp_path / "models" / "a.tflite"),)


def test_paths_start_from_the_file_or_from_home(load, tmp_path):
    assert load('data = "kept"').data == tmp_path / "kept"
    assert load('data = "~/kept"').data == Path.home() / "kept"


def test_a_named_file_must_exist(cli, tmp_path):
    assert "Cannot read the settings" in cli("settings", tmp_path / "none.toml").err


def test_an_input_that_clips_under_the_default_limit_is_accepted(load):
    assert load(DAQ.replace("100", "1000")).leakage.ma_per_v == 1


def test_options_choose_the_sensor_and_its_device(load):
    settings = load('[sound]\ndevice = "UltraMic"\nrate_hz = 384000\n' + DAQ)
    (gun,) = with_sensors(settings, [Sensor.HETERODYNE], None).inputs
    assert (gun.sensor, gun.device, gun.rate_hz) == (Sensor.HETERODYNE, "", None)
    assert with_sensors(settings, [Sensor.LEAKAGE], "7").inputs == [
        replace(settings.leakage, device="7")
    ]
    with pytest.raises(UserError, match="shunt"):
        with_sensors(Settings(), [Sensor.LEAKAGE], "Dev1")


def test_each_model_goes_to_its_sensor_and_none_is_left_out():
    streams = [StreamFormat(Sensor.ULTRASOUND, 384_000), StreamFormat(Sensor.LEAKAGE, 10_000)]
    names = [str(demo_path(stream.sensor)) for stream in reversed(streams)]
    shares = models_by_stream(names, streams)
    assert [[model.card.sensor for model in share] for share in shares] == [
        ["ultrasound"],
        ["leakage"],
    ]
    assert models_by_stream([], streams) == [[], []]
    with pytest.raises(UserError, match="leakage, which is off"):
        models_by_stream(names, streams[:1])
