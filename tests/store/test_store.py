import random
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from insulscope.errors import UserError
from insulscope.sensors import Sensor, StreamFormat
from insulscope.store import Asset, Store
from tests.store.samples import AWKWARD_NAMES, finding, hiss, inspection, reading, save


def kept(store, record):
    return np.concatenate(list(store.evidence.blocks(record.readings[0].evidence, 700)))


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_a_record_comes_back_as_it_was_saved(store, name):
    record = inspection(Asset(name, "T1", "A", -33.5, 151.25), settings={"mains_hz": 50})
    store.save(record, [hiss()])
    [back] = store.inspections(name)
    assert replace(back, readings=(), origin="", sequence=0) == replace(record, readings=())
    assert replace(back.readings[0], evidence="", seconds=0) == record.readings[0]
    assert [path.name for path in store.folder.parent.iterdir()] == ["data"]


@pytest.mark.parametrize(
    ("sensor", "rate_hz", "samples", "suffix"),
    [
        ("ultrasound", 384_000, np.append(hiss(), [-1, 1 - 2**-23]), ".flac"),
        ("ultrasound", 384_000, np.append(hiss(), 1), ".wav"),
        ("ultrasound", 384_000, np.append(hiss(), np.nan), ".wav"),
        ("ultrasound", 384_000, hiss() / 3, ".wav"),
        ("ultrasound", 1_000_000, hiss(), ".wav"),
        ("heterodyne", 11_025, hiss(), ".wav"),
        ("leakage", 666.7, hiss() * 1e5, ".wav"),
    ],
)
def test_evidence_is_lossless(store, sensor, rate_hz, samples, suffix):
    samples = samples.astype(np.float32)
    stream = StreamFormat(Sensor(sensor), rate_hz)
    record = inspection("P1", replace(reading(), stream=stream))
    store.save(record, [lambda: np.array_split(samples, 3)])
    back = store.find(record.key)
    assert back.readings[0].stream == stream
    assert back.readings[0].evidence.endswith(suffix)
    np.testing.assert_array_equal(kept(store, back), samples)


def test_a_sensor_that_gave_nothing_has_no_evidence(store):
    store.save(inspection("P1", reading("inconclusive", status="unplugged")), [hiss(samples=0)])
    assert store.inspections()[0].readings[0].evidence == ""
    assert list(store.folder.glob("evidence/*")) == []


def test_a_repeated_save_changes_nothing(store):
    first = save(store, "P1", key="41")
    assert not store.save(inspection("P2", key="41"), [hiss(5)])
    assert store.inspections() == [first]
    assert len(store.evidence.names()) == 1


def test_a_failed_save_leaves_no_record_and_can_be_tried_again(store):
    def failing():
        yield hiss()
        raise OSError(28, "No space left on device")

    record = inspection()
    with pytest.raises(OSError, match="No space"):
        store.save(record, [failing])
    assert (store.inspections(), list(store.folder.glob("evidence/*"))) == ([], [])
    assert store.save(record, [hiss()])


@pytest.mark.parametrize("samples", [hiss(samples=9000), hiss(samples=9000) / 3])
@pytest.mark.parametrize("short_bytes", [1, 500, 6000])
def test_a_disk_that_fills_during_the_evidence_is_never_acknowledged(store, samples, short_bytes):
    resource = pytest.importorskip("resource")
    stream = reading().stream
    whole = store.evidence.path(store.evidence.keep(stream, samples)[0]).stat().st_size
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (whole - short_bytes, limits[1]))
    try:
        with pytest.raises(UserError, match="disk full"):
            store.evidence.keep(stream, samples)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_changed_evidence_is_noticed(store):
    record = save(store)
    path = store.evidence.path(record.readings[0].evidence)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(UserError, match="damaged"):
        kept(store, record)


def test_last_result_follows_the_sequence_when_the_clock_is_wrong(store):
    assert store.last_result("P1") == ""
    save(store, "P1", reading("absent"), route="spring")
    save(store, "P1", reading("present"), day=-9000, clock_trusted=False, route="autumn")
    assert store.last_result("P1") == "discharge"
    save(store, "P1", reading("absent"), day=9000, clock_trusted=False, route="winter")
    save(store, "P1", reading("present"), day=400, other_source="lamp")
    assert store.last_result("P1") == "discharge (lamp)"


def test_last_result_is_the_worst_of_the_visit_less_failed_attempts(store):
    save(store, "P1", reading("inconclusive", status="clipped"))
    save(store, "P1", reading("absent"))
    assert store.last_result("P1") == "nothing detected"
    save(store, "P1", reading("present"))
    save(store, "P1", reading("absent"))
    assert store.last_result("P1") == "discharge"


def test_nothing_simulated_becomes_a_real_last_result(store):
    save(store, "P1", reading(perforated=finding("yes", "no", simulated=True)))
    save(store, "P1", reading("present", simulated=True), day=1)
    assert store.last_result("P1") == "nothing detected"
    assert store.last_result("P1", simulated=True) == "discharge"


def test_each_microphone_has_its_own_baseline(store):
    store.set_baseline("A", {"level_db": -31.5})
    with Store(store.folder) as again:
        assert (again.baseline("A"), again.baseline("B")) == ({"level_db": -31.5}, None)


def test_commits_are_durable(store):
    assert store.database.run("PRAGMA journal_mode") == [("wal",)]
    assert store.database.run("PRAGMA synchronous") == [(2,)]


def test_a_read_only_folder_can_be_read(tmp_path, monkeypatch):
    with Store(folder := tmp_path / "card #1", create=True) as store:
        record = save(store)
    # Permissions would not stop root.
    monkeypatch.setattr("os.access", lambda *_: False)
    with Store(folder) as store:
        assert store.inspections() == [record]
        assert len(list(folder.glob("*.sqlite*"))) == 1


def test_a_missing_newer_or_damaged_database_is_refused(tmp_path):
    with pytest.raises(UserError, match="not a data folder"):
        Store(tmp_path)
    with Store(tmp_path, create=True) as store:
        save(store)
    path = store.database.path
    sound = path.read_bytes()
    with closing(sqlite3.connect(path)) as connection:
        connection.execute("PRAGMA user_version = 2")
    with pytest.raises(UserError, match="format 2"):
        Store(tmp_path, create=True)
    for damaged in (b"not a database" * 99, sound[:4096] + b"\xff" * 4096 + sound[8192:]):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            Store(tmp_path, create=True)
        assert path.read_bytes() == damaged


@pytest.mark.parametrize(
    ("trained_on", "asset", "suits"),
    [
        ({}, {}, True),
        ({"material": ["porcelain"]}, {"material": "Porcelain"}, True),
        ({"material": ["porcelain"]}, {"material": "glass"}, False),
        ({"material": ["porcelain"]}, {}, False),
        ({"material": ["porcelain", "glass"]}, {}, True),
        ({"material": ["porcelain", "glass"]}, {"material": "polymer"}, False),
        ({"kv": ["30"], "units": ["2"]}, {"kv": 30.0, "units": 2}, True),
        ({"kv": ["30"], "units": ["2"]}, {"kv": 30.0, "units": 3}, False),
        ({"kv": ["10", "30"]}, {"kv": 20.0}, True),
        ({"kv": ["10", "30"]}, {"kv": 110.0}, False),
    ],
)
def test_a_model_suits_only_matching_assets(trained_on, asset, suits):
    assert (Asset("P1", **asset).mismatch(trained_on) is None) == suits


SAVER = """
import itertools, os, signal, sys, time
from pathlib import Path
from insulscope.store import Store
from tests.store.samples import hiss, inspection
hiss()  # Loads numpy.random once, for all the children.
for lifetime_s in sys.argv[2:]:
    if child := os.fork():
        time.sleep(float(lifetime_s))
        os.kill(child, signal.SIGKILL)
        assert os.waitpid(child, 0)[1] == signal.SIGKILL
        continue
    store = Store(Path(sys.argv[1]), create=True)
    for key in itertools.count(int.from_bytes(os.urandom(6))):
        store.save(inspection(key=str(key)), [hiss(key)])
        os.write(1, b"%d\\n" % key)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs fork")
def test_every_acknowledged_inspection_survives_kills(tmp_path):
    chance, acknowledged, deadline = random.Random(0), [], time.monotonic() + 120
    while len(acknowledged) < 30 and time.monotonic() < deadline:
        lifetimes_s = [str(chance.uniform(0, 0.05)) for _ in range(60)]
        command = [sys.executable, "-c", SAVER, tmp_path, *lifetimes_s]
        acknowledged += subprocess.check_output(command, cwd=Path(__file__).parents[2]).split()
    with Store(tmp_path) as store:
        records = store.inspections()
        assert len(acknowledged) >= 30
        assert {key.decode() for key in acknowledged} <= {record.key for record in records}
        for record in records:
            np.testing.assert_array_equal(kept(store, record), hiss(int(record.key)))
