"""One probe's life with every real part: wheels, self-check, service, sshd, mpremote, firmware."""

import json
import platform
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from insulscope.errors import UserError
from insulscope.models import demo_path
from insulscope.sensors import Sensor
from insulscope.settings import Settings
from insulscope.store import Store
from insulscope.upkeep import selfcheck
from insulscope_host.deploy import files, known_signals, ssh
from tests.host.deploy.handheld import tiny_firmware
from tests.store.samples import save


def test_from_blank_to_pulled_inspections_and_back(cli, seeded, pico, tmp_path, monkeypatch):
    pi, data = seeded, seeded.root / "var/lib/insulscope"
    first, second = tiny_firmware("first"), tiny_firmware("second")
    (config := tmp_path / "site.toml").write_text(
        f"[listening]\nenabled = false\n[sound]\ndevice = 'no such microphone'\n"
        f"[handheld]\nport = '{pico.port}'\n",
        "utf-8",
    )
    model = shutil.copy(demo_path(Sensor.ULTRASOUND), tmp_path / "-l'é $(x).tflite")
    (route := tmp_path / "-line 7; é.csv").write_text("asset\nP1\nP2\n", "utf-8")

    monkeypatch.setattr(files, "firmware", lambda: first)
    done = cli("flash", *pi.options, "--config", config, "--models", model, "--route", route)
    assert (done.status, done.err, pi.is_running()) == (0, "", True)
    assert re.search(rf"  \d+ decisions match on {platform.machine()}", done.out)
    assert "TRAINED ON THE SIMULATOR" in done.out
    assert f"The handheld runs firmware {first.release}" in done.out
    assert not listening_sockets(pi)
    with Store(data) as store:
        assert store.patrol.place().route_length == 2
        record = save(store, "P1")
        store.set_baseline("microphone", {"40000": -30})

    sent, write = [], ssh.AgentSession._write
    monkeypatch.setattr(
        ssh.AgentSession, "_write", lambda s, *parts: (sent.extend(parts), write(s, *parts))
    )
    monkeypatch.setattr(files, "firmware", lambda: second)
    assert second.release in cli("flash", *pi.options).out
    assert sum(map(len, sent)) < 100_000
    assert (pi.root / "etc/insulscope/models" / model.name).read_bytes() == model.read_bytes()
    assert first.release in cli("rollback", *pi.options).out

    for added in (1, 0):
        assert f"{added} new" in cli("pull", *pi.options, "--data", tmp_path / "pulled").out
    with Store(tmp_path / "pulled") as store:
        assert (store.inspections(), store.baseline("microphone")) == ([record], {"40000": -30})
        assert store.evidence.is_whole(record.readings[0].evidence)
    command = [pi.root / "usr/local/bin/insulscope", "--version"]
    assert subprocess.check_output(command).startswith(b"insulscope 0")
    assert pi.is_running()


def listening_sockets(pi):
    process = Path("/proc", (pi.root / "pid").read_text("ascii").strip())
    tables = [path for name in ("tcp", "udp") for path in process.glob(f"net/{name}*")]
    rows = [row.split() for table in tables for row in table.read_text("ascii").splitlines()[1:]]
    held = subprocess.run(["ls", "-l", process / "fd"], capture_output=True, text=True).stdout
    assert "socket:[" in held
    return [row for row in rows if f"socket:[{row[9]}]" in held]


def test_pull_from_a_blank_pi_makes_no_folder(cli, pi, tmp_path):
    done = cli("pull", *pi.options, "--data", tmp_path / "pulled")
    assert (done.status, "Flash it first" in done.err) == (1, True)
    assert not (tmp_path / "pulled").exists()


@pytest.mark.parametrize(
    ("key", "change", "outcome"),
    [
        ("votes", lambda votes: votes, r"^\d+ decisions match"),
        ("probabilities", lambda values: [p + 0.01 for p in values], r"^\d+ decisions match"),
        ("votes", lambda votes: [9, *votes[1:]], r"^\d+ of \d+ decisions match"),
        ("votes", lambda votes: [9] * len(votes), "unlike the host"),
        ("probabilities", lambda values: [values[0] + 0.1, *values[1:]], "unlike the host"),
        ("votes", lambda votes: votes[1:], "not the host's"),
    ],
)
def test_the_self_check_allows_for_rounding_and_no_more(tmp_path, key, change, outcome):
    trials, signals = known_signals.prepare({}, thorough=False)
    trials[1]["answers"][key] = change(trials[1]["answers"][key])
    (tmp_path / "signals").mkdir()
    for name, content in (signals | {selfcheck.TRIALS: json.dumps(trials).encode()}).items():
        (tmp_path / name).write_bytes(content)
    try:
        said = selfcheck.check(tmp_path, Settings())
    except UserError as error:
        said = str(error)
    assert re.search(outcome, said)
