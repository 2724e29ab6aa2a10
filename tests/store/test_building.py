"""The live probe and `inspect --save` build the same record."""

import hashlib
from dataclasses import replace

import pytest

from insulscope import __version__
from insulscope.models import demo_model, load_model
from insulscope.recordings import write_recording
from insulscope.sensors import Sensor
from insulscope.store import Asset
from insulscope.store.building import build_reading
from tests.service.crew import CURRENT, Crew

CONTENT = demo_model(Sensor.LEAKAGE).content


def model_at(path, materials):
    """A copy of the demo model, which stays loaded as if trained on these materials."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(CONTENT)
    model = load_model(path)
    data = replace(model.card.data, conditions={"material": materials})
    model.card = replace(model.card, data=data)
    return model


@pytest.mark.parametrize(
    ("trained_on", "material", "fits"),
    [
        (["glass"], "glass", True),
        (["glass"], "porcelain", False),
        (["glass"], "", False),
        (["glass", "porcelain"], "", True),
    ],
)
def test_both_use_the_same_models_and_name_them_alike(
    cli, tmp_path, store, trained_on, material, fits
):
    model = model_at(tmp_path / "models" / "m.tflite", trained_on)
    route = [Asset("P1", material=material)]
    crew = Crew(tmp_path / "live", sound=None, leakage=CURRENT, models=(model.name,), route=route)
    crew.press("a", "a")
    crew.close()
    [live] = crew.saved()
    write_recording(tmp_path / "a.wav", CURRENT, [crew.evidence(live.readings[0])])
    (tmp_path / "manifest.csv").write_text(f"file,asset,material,device\na.wav,P1,{material},DAQ A")
    outcome = cli("inspect", tmp_path / "a.wav", "--model", model.name, "--save", store.folder)

    if not fits:
        assert (live.readings[0].models, store.inspections()) == ({}, [])
        assert live.settings["models_left_out"][model.name] in outcome.err
        return
    [imported] = store.inspections()
    assert imported.asset == live.asset
    assert imported.settings["release"] == live.settings["release"] == __version__
    assert live.readings[0].models == {"m.tflite": hashlib.sha256(CONTENT).hexdigest()}
    assert replace(imported.readings[0], evidence="") == replace(live.readings[0], evidence="")


def test_two_models_of_one_file_name_are_both_recorded(tmp_path):
    models = [model_at(tmp_path / folder / "m.tflite", []) for folder in "ab"]
    summary = {"status": "ok", "findings": {}, "measurements": {}, "mains_hz": None, "alarms": []}
    assert list(build_reading(CURRENT, summary, "", models).models) == ["m.tflite", "m.tflite (2)"]
