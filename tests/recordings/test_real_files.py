import csv
import json

import numpy as np
import pytest

from insulscope.recordings import ReadOptions, find_recordings, open_recording
from insulscope.sensors import Sensor


def test_info_gives_the_right_values(cli, shared_data):
    folder = shared_data / "formats"
    with (folder / "right-values.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        outcome = cli("info", folder / row["file"], "--json")
        assert outcome.status == 0, outcome.err
        first = json.loads(outcome.out)["channels"][0]
        rate_hz = pytest.approx(float(row["rate_hz"]), rel=1e-4) if row["rate_hz"] else None
        assert (first["samples"], first["rate_hz"]) == (int(row["samples"]), rate_hz), row["file"]
    listed = {folder / row["file"] for row in rows}
    assert set(find_recordings([folder])) == listed | {folder / "right-values.csv"}


def test_the_arcing_test_has_its_known_current(shared_data):
    options = ReadOptions(Sensor.LEAKAGE, channel="2", unit="mA")
    recording = open_recording(shared_data / "leakage-arcing/inclined-plane-ac.csv", options)
    current_ma = np.concatenate(list(recording.blocks(4096)))
    assert (recording.stream.rate_hz, len(current_ma)) == (5000, 18_000)
    assert np.abs(current_ma).max() == pytest.approx(29.0135)
    assert np.sqrt(np.mean(current_ma**2)) == pytest.approx(10.4928, abs=1e-4)
