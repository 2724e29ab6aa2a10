"""What is refused or decided on this computer, before any Pi is touched."""

import json
import os
import shutil
import subprocess
import sys
import tomllib
from argparse import Namespace
from pathlib import Path

import pytest

from insulscope.errors import UserError
from insulscope.models import demo_path
from insulscope.sensors import Sensor
from insulscope_host.deploy import files, ssh, wheels
from insulscope_host.deploy.site import Changes

PROJECT = Path(__file__).parents[3]
SOUND, LEAKAGE = demo_path(Sensor.ULTRASOUND), demo_path(Sensor.LEAKAGE)
DATA = "/var/lib/insulscope"


@pytest.fixture(autouse=True)
def _no_ssh(monkeypatch, tmp_path):
    monkeypatch.setattr(ssh, "AgentSession", lambda _: pytest.fail("it tried to reach a Pi"))
    monkeypatch.chdir(tmp_path)


def site_of(config=None, models=(), present=None):
    if config is not None:
        Path("site.toml").write_bytes(config if isinstance(config, bytes) else config.encode())
    changes = Changes.read(None if config is None else Path("site.toml"), models, 1)
    return changes.applied_to(present or {}, DATA)


def test_a_blank_pi_gets_no_model_and_can_be_shut_down():
    site = site_of()
    assert (list(site.files), site.models, site.extras) == (["settings.toml"], {}, [])
    assert site.settings.handheld.power_off_command == ("systemctl", "poweroff")
    assert tomllib.loads(site.files["settings.toml"].decode())["models"] == ["models"]
    assert site_of(present=site.files).files == site.files


def test_new_settings_keep_the_probes_name_folder_and_models_even_from_a_broken_file():
    present = site_of('name = "p7"\ndata = "/mnt/stick"\n', [SOUND]).files
    present["settings.toml"] += b"mistake"
    with pytest.raises(UserError, match=r"(?s)The Pi's settings.*pass CONFIG="):
        site_of(present=present)
    site = site_of("# réglages\r\nmains_hz = 60\r\n".encode("utf-16"), present=present)
    assert (site.settings.name, site.settings.data.as_posix()) == ("p7", "/mnt/stick")
    assert (site.settings.mains_hz, list(site.models)) == (60, ["models/ultrasound.tflite"])
    assert site.files["settings.toml"].startswith("# réglages\n".encode())


@pytest.mark.parametrize(
    "config",
    [
        '[leakage]\nsource = "mcc"\nshunt_ohms = 100\n[alarms]\npeak_ma = 9',
        'leakage.source = "mcc"\nhandheld.port = "auto"\nleakage.shunt_ohms = 100',
        'leakage = {source = "mcc", shunt_ohms\N{NO-BREAK SPACE}= 100}',
        "mains_hz = 50",
    ],
)
def test_new_settings_keep_the_probes_calibration(config):
    present = site_of("[leakage]\namplifier_gain = 0.98\nnoise_floor_ma = 0.03 # ours").files
    site = site_of(config, present=present)
    leakage = site.settings.leakage
    assert (leakage.amplifier_gain, leakage.noise_floor_ma) == (0.98, 0.03)
    assert "it keeps its own setting amplifier_gain = 0.98" in site.notes


def test_a_calibration_that_new_settings_replace_is_pointed_out():
    present = site_of("leakage.amplifier_gain = 0.98").files
    site = site_of("[leakage]\namplifier_gain = 2", present=present)
    assert site.settings.leakage.amplifier_gain == 2
    assert "its setting amplifier_gain changes from 0.98 to 2" in site.notes


def test_only_the_name_demo_brings_the_simulated_model():
    shutil.copy(SOUND, "demo-line.tflite")
    assert "demo" not in site_of('models = "demo-line.tflite"').settings.models
    assert "demo" in site_of('models = "demo"').settings.models


def test_the_settings_bring_their_models_and_their_daqs_driver():
    Path("mine").mkdir()
    shutil.copy(LEAKAGE, "mine/ice.tflite")
    site = site_of('models = ["mine"]\n[leakage]\nsource = "ni"\nshunt_ohms = 100\n')
    assert (list(site.models), site.extras) == (["models/ice.tflite"], ["ni"])
    with pytest.raises(UserError, match="leakage, which is off"):
        site_of("", present=site.files)


@pytest.mark.parametrize(
    ("config", "options", "message"),
    [
        ("", ["--models", "absent.tflite"], "Cannot read the model"),
        ("", ["--models", "site.toml"], "site.toml"),
        ("", ["--models", "."], "holds no model"),
        ("", ["--models", LEAKAGE], "leakage, which is off"),
        ("[sound]\nrate_hz = 64000", ["--models", SOUND], "too low"),
        ("", ["--route", "site.toml"], "site.toml"),
        ("mains = 50", [], "mains_hz"),
        ('data = "inspections"', [], "cannot keep its inspections"),
        ('data = "/etc/insulscope/data"', [], "cannot keep its inspections"),
        ('data = "/var/tmp/data"', [], "cannot keep its inspections"),
        ('[handheld]\nport = "console"', [], "no console"),
        ('[handheld]\nport = "COM3"', [], "no COM3"),
        ('name = "p1"', ["--pi", "second"], "every probe one name"),
        ("", ["--pi=-oProxyCommand=x"], "is no address"),
        ("", ["--pi", "pi@-x"], "is no address"),
        ("", ["--pi", "pi@probe;id"], "is no address"),
    ],
)
def test_bad_input_is_refused_before_any_pi_is_called(cli, config, options, message):
    Path("site.toml").write_text(config, "utf-8")
    done = cli("flash", "--pi", "pi@probe", "--config", "site.toml", *options)
    assert (done.status, done.out, message in done.err) == (1, "", True), done.err
    assert len(done.err.splitlines()) <= 2


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["flash"], "No handheld is attached, and no Pi is named"),
        (["flash", "--port", "absent"], "Cannot open absent"),
        (["flash", "--port", "loop://"], "pass its serial port"),
        (["flash", "--models", SOUND], "Add PI="),
        (["rollback"], "Name the Pi"),
        (["pull"], "Name the Pi"),
    ],
)
def test_with_nothing_to_work_on_it_says_what_to_attach(cli, words, message):
    done = cli(*words)
    assert (done.status, message in done.err, len(done.err.splitlines())) == (1, True, 1)


@pytest.mark.parametrize("command", ["flash", "rollback", "pull"])
def test_a_dry_run_touches_nothing(cli, tmp_path, monkeypatch, command):
    monkeypatch.setenv("INSULSCOPE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("INSULSCOPE_DATA", str(tmp_path / "data"))
    done = cli(command, "--dry-run", "--pi", "pi@one, two")
    assert (done.status, "pi@one" in done.out, "two" in done.out) == (0, True, True)
    assert not list(tmp_path.iterdir())


def test_an_address_gives_ssh_its_user_host_and_port():
    (probe,) = ssh.probes(Namespace(pi=["a.b@[::1]:2222"], ssh_options=["-F", os.devnull]))
    shown = subprocess.check_output(["ssh", "-G", *probe.ssh[1:]], text=True).splitlines()
    assert {"user a.b", "hostname ::1", "port 2222", "connecttimeout 10"} <= set(shown)


def test_make_passes_users_text_as_text(tmp_path):
    spy = "import json, sys; print(json.dumps(sys.argv[1:]))"
    (command := tmp_path / "insulscope").write_text(f"#!{sys.executable}\n{spy}", "utf-8")
    command.chmod(0o755)
    text = "-x 'a b' \"c\" $(shell touch made) `touch run` $HOME; \\ # é"
    make = ["make", "-sf", PROJECT / "Makefile", "-o", ".venv/flash.done", f"BIN={tmp_path}"]
    given = [f"PI={text}", f"CONFIG={text}", "MODELS=", "DRY_RUN=1"]
    clean = {"PATH": os.environ["PATH"]}
    words = json.loads(subprocess.check_output([*make, "flash", *given], env=clean))
    assert words == ["flash", f"--pi={text}", "--dry-run", f"--config={text}"]
    assert json.loads(subprocess.check_output([*make, "pull", "DRY_RUN=0"], env=clean)) == ["pull"]
    assert list(tmp_path.iterdir()) == [command]


def test_a_system_with_too_old_a_python_is_refused():
    with pytest.raises(UserError, match="Bookworm or Trixie"):
        wheels.PiSystem("arm64", "3.9", "2.31")


def test_the_pins_hold_no_addresses_and_a_release_does_not_depend_on_the_time():
    assert "/" not in files.project_text("constraints.txt")
    assert files.firmware() == files.firmware()
    # The earliest date that a zip file can hold.
    assert files.archive({"a": b""})[10:14] == b"\0\0\x21\0"
