"""This host against a probe that the released version flashed, with every real part."""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import serial

from insulscope.service.link import greet
from insulscope.store import Store
from insulscope_handheld import protocol
from insulscope_host.deploy import files

COMMIT, ITS_PROTOCOL = "96a5ed8", 1
PROJECT = Path(__file__).parents[3]
STORED = PROJECT / "tests/released" / COMMIT / "data"
COMMAND = """
import sys
from insulscope.cli import main
from insulscope_host.deploy import flashing
flashing.SETTLE_S = 0.2
sys.exit(main())
"""


@pytest.fixture
def released_flash(tmp_path):
    """Return a function that runs the released `insulscope flash`, from the project's history."""
    archive, tree = tmp_path / "released.zip", tmp_path / COMMIT
    if subprocess.run(["git", "-C", PROJECT, "archive", "-o", archive, COMMIT]).returncode:
        pytest.skip(f"this checkout lacks commit {COMMIT}")
    shutil.unpack_archive(archive, tree)
    # It finds its subcommands and the Pi's requirements in what an install would have written.
    project = tomllib.loads((tree / "pyproject.toml").read_text("utf-8"))["project"]
    (metadata := tree / "edge/insulscope-0.dist-info").mkdir()
    requires = "".join(f"Requires-Dist: {line}\n" for line in project["dependencies"])
    (metadata / "METADATA").write_text(f"Name: insulscope\n{requires}", "utf-8")
    (metadata / "entry_points.txt").write_text(
        "[insulscope.commands]\nflash = insulscope_host.commands.flash\n", "utf-8"
    )
    path = os.pathsep.join(str(tree / name) for name in ("edge", "firmware_py", "host"))
    return lambda *options: subprocess.run(
        [sys.executable, "-c", COMMAND, "flash", *options],
        env=os.environ | {"PYTHONPATH": path, "INSULSCOPE_ROOT": str(tmp_path)},
        cwd=tree,
        capture_output=True,
        encoding="utf-8",
    )


def handheld_of(pi, pico):
    """Return the release and protocol version in the handheld's hello."""
    assert pi.is_running()
    # The service holds the port.
    pi.systemctl("stop")
    with serial.Serial(pico.port) as port:
        port.reset_input_buffer()
    hello = greet(pico.port, 20)
    pi.boot()
    return hello.release, hello.version


def test_a_released_probe_is_pulled_from_updated_and_rolled_back(
    cli, seeded, pico, released_flash, tmp_path
):
    pi = seeded
    shutil.copytree(STORED, pi.root / "var/lib/insulscope")
    with Store(shutil.copytree(STORED, tmp_path / "stored")) as store:
        records = store.inspections()
    (config := tmp_path / "site.toml").write_text(
        f"name = 'probe 7'\n[listening]\nenabled = false\n[sound]\ndevice = 'no such microphone'\n"
        f"[handheld]\nport = '{pico.port}'\n",
        "utf-8",
    )
    model = STORED.with_name("models") / "field-sound.tflite"

    def pull_is_whole(name):
        done = cli("pull", *pi.options, "--data", tmp_path / name)
        assert (done.status, done.err, "missing" in done.out) == (0, "", False)
        with Store(tmp_path / name) as store:
            assert store.inspections() == records
            evidence = [reading.evidence for record in records for reading in record.readings]
            return evidence and all(map(store.evidence.is_whole, evidence))

    done = released_flash(*pi.options, "--config", config, "--models", model)
    assert done.returncode == 0, done.stderr
    released, old_handheld = (pi.home / "current").readlink(), handheld_of(pi, pico)
    assert old_handheld[1] == ITS_PROTOCOL
    assert pull_is_whole("before")

    done = cli("flash", *pi.options)
    assert (done.status, done.err, "installed and running" in done.out) == (0, "", True)
    assert handheld_of(pi, pico) == (files.firmware().release, protocol.VERSION) != old_handheld
    assert "probe 7" in (pi.root / "etc/insulscope/settings.toml").read_text("utf-8")
    assert (pi.root / "etc/insulscope/models" / model.name).read_bytes() == model.read_bytes()
    assert pull_is_whole("updated")

    done = cli("rollback", *pi.options)
    assert (done.status, done.err) == (0, "")
    assert ((pi.home / "current").readlink(), handheld_of(pi, pico)) == (released, old_handheld)
    assert pull_is_whole("rolled back")
