"""The real flash and agent over ssh, with releases so small that each takes a moment."""

import fcntl
import getpass
import shutil
import socket
import subprocess
import sys

import pytest

from insulscope.models import demo_path
from insulscope.sensors import Sensor
from insulscope_host.deploy import files, flashing, known_signals, ssh, wheels
from tests.host.deploy.conftest import require
from tests.host.deploy.handheld import STAND_INS, tiny_firmware, wait_until
from tests.host.deploy.pi import free_port

OLD, NEW = "old, # old, old.tflite", "new, # new, new.tflite"
# Copies the card as a power cut would leave it, before each thing that the agent does to it.
SPY = """
import os, sys
def spy(event, arguments, root=os.environ["INSULSCOPE_ROOT"], steps=[]):
    changes = event in ("os.rename", "os.symlink", "os.remove", "os.mkdir", "os.rmdir")
    if changes or event == "subprocess.Popen" or event == "open" and arguments[2] & os.O_CREAT:
        steps.append(event)
        os.system(f"cp -a {root} {root}/../cuts/{len(steps):03}")
sys.addaudithook(spy)
"""


@pytest.fixture
def flash(cli, pi, monkeypatch, tmp_path):
    """Flash the software of a mark; with `site`, also settings and a model of that mark."""
    monkeypatch.setattr(wheels, "gather", lambda *_: [])
    monkeypatch.setattr(files, "firmware", lambda: tiny_firmware(""))
    monkeypatch.setattr(known_signals, "prepare", lambda *_, **__: ([], {}))
    monkeypatch.setattr(flashing, "SETTLE_S", 0)

    def run(mark, *options, site=False, status=0):
        code = (STAND_INS / "service.py").read_bytes().replace(b"unmarked", mark.encode())
        modules = dict.fromkeys(["insulscope/__main__.py", "insulscope/upkeep/__main__.py"], code)
        monkeypatch.setattr(files, "application", lambda: files.archive(modules))
        if site:
            (config := tmp_path / "site.toml").write_text(f"# {mark}\nmains_hz = 50\n", "utf-8")
            model = shutil.copy(demo_path(Sensor.ULTRASOUND), tmp_path / f"{mark}.tflite")
            options += "--config", config, "--models", model
        done = cli("flash", *pi.options, *options)
        assert done.status == status, done
        return done

    return run


def test_a_first_flash_prepares_the_system_and_a_second_leaves_it_alone(flash, pi):
    flash("old", site=True)
    calls = "\n".join(pi.calls())
    assert "install --no-install-recommends libportaudio2 polkitd" in calls
    assert "useradd --system" in calls
    assert "udevadm control --reload" in calls
    assert "2e8a" in (pi.root / "etc/udev/rules.d/70-insulscope.rules").read_text("utf-8")
    assert list(pi.home.glob("packages/*/insulscope/__pycache__/*.pyc"))
    process = pi.systemctl("show")
    pi.calls()

    said = flash("old").out
    assert ("unchanged" in said, "sending" in said) == (True, False)
    assert {call.split()[0] for call in pi.calls() if call} == {
        "dpkg",
        "dpkg-query",
        "id",
        "systemctl",
    }
    assert (pi.systemctl("show"), pi.running()) == (process, OLD)

    pi.systemctl("stop")
    flash("old")
    assert pi.running() == OLD


def test_packages_are_installed_after_a_cut_in_dpkg_and_though_the_lists_are_locked(flash, pi):
    for trouble in ("interrupted", "locked"):
        (pi.root / trouble).touch()
    flash("old", site=True)
    assert pi.running() == OLD


def test_systemd_accepts_the_installed_unit_and_would_start_it_at_boot(flash, pi):
    flash("old")
    # Seen from within the Pi, where its links lead.
    view = pi.root / "view"
    for link in [pi.home / "current", *pi.root.glob("etc/systemd/**/*.service")]:
        (inside := view / link.relative_to(pi.root)).parent.mkdir(parents=True, exist_ok=True)
        inside.symlink_to("/" / link.readlink().relative_to(pi.root))
    shutil.copytree(pi.home / "releases", view / "opt/insulscope/releases", symlinks=True)
    state = [require("systemctl"), f"--root={view}", "is-enabled", "insulscope.service"]
    assert subprocess.run(state, capture_output=True, text=True).stdout == "enabled\n"

    text = (pi.root / "etc/systemd/system/insulscope.service").read_text("utf-8")
    (unit := view / "insulscope.service").write_text(
        text.replace("/opt/", f"{pi.root}/opt/"), "utf-8"
    )
    done = subprocess.run([require("systemd-analyze"), "verify", unit], capture_output=True)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")
    assert {"User=insulscope", "SystemCallFilter=~listen:EPERM"} <= set(text.splitlines())


def test_the_site_survives_and_a_rollback_takes_its_own_site_back(flash, cli, pi):
    flash("old", site=True)
    assert "no release before" in cli("rollback", *pi.options).err
    settings = pi.root / "etc/insulscope/settings.toml"
    settings.write_text(
        settings.read_text("utf-8").replace("# old", '# edited\nname = "p7"'), "utf-8"
    )
    flash("next")
    assert pi.running() == "next, # edited, old.tflite"
    assert "old.tflite is left out" in flash("new", site=True).out
    assert (pi.running(), 'name = "p7"' in settings.read_text("utf-8")) == (NEW, True)

    assert cli("rollback", *pi.options).status == 0
    assert pi.running() == "next, # edited, old.tflite"
    flash("last", "--models=none")
    assert pi.running() == "last, # edited"
    assert sorted(path.name[0] for path in pi.home.glob("releases/*")) == ["2", "3", "4"]
    assert len(list(pi.home.glob("packages/*"))) == 3


@pytest.mark.parametrize(
    ("mark", "message"),
    [
        ("fails its check", "failed its check, and is not in use.\nwrong answers"),
        ("crashes", "did not stay up: The cause. The fix.\nRelease 1-"),
        ("dies soon", "is back and running"),
    ],
)
def test_a_bad_release_leaves_the_old_one_running(flash, pi, monkeypatch, mark, message):
    flash("old", site=True)
    monkeypatch.setattr(flashing, "SETTLE_S", 1 if mark == "dies soon" else 0)
    assert message in flash(mark, site=True, status=1).err
    assert pi.running() == OLD


def card_state(image):
    """Return what a card holds, less the inside of the folders that are only ever thrown away."""
    paths = [path.relative_to(image) for path in image.glob("*/**/*")]
    return frozenset(
        (path, (image / path).is_symlink() and (image / path).readlink())
        for path in paths
        if not {"draft", "deleted"} & set(path.parent.parts) and "received" not in path.parts
    )


@pytest.mark.parametrize("before", [OLD, None], ids=["update", "first install"])
def test_a_power_cut_at_any_step_boots_one_release_and_the_next_flash_completes(flash, pi, before):
    if before:
        flash("old", site=True)
    shutil.rmtree(cuts := pi.folder / "cuts", ignore_errors=True)
    cuts.mkdir()
    (pi.root / "spy.py").write_text(SPY, "utf-8")
    flash("new", site=True)
    images = {card_state(image): image for image in sorted(cuts.iterdir())}
    booted = []
    for number, image in enumerate(images.values()):
        (image / "spy.py").unlink()
        pi.wipe(image).boot()
        booted.append(pi.running())
        # A first install has many steps that only add a link or a folder.
        if before or number % 4 == 0:
            flash("new", site=True)
            assert pi.running() == NEW
    olds = booted.count(before)
    assert booted == [before] * olds + [NEW] * (len(booted) - olds)
    assert 6 < olds < len(booted)


def test_a_lost_connection_stops_an_upload_but_not_a_switch(flash, pi, monkeypatch):
    flash("old", site=True)
    write = ssh.AgentSession._write

    def cut_at(call, share):
        def cut(session, *parts):
            if not parts[0].startswith(f'["{call}"'.encode()):
                return write(session, *parts)
            write(session, (whole := b"".join(parts))[: round(share * len(whole))])
            if share == 1:
                wait_until(lambda: list(pi.home.glob("releases/2-*")))
            return session._ssh.kill()

        monkeypatch.setattr(ssh.AgentSession, "_write", cut)
        assert "ended early" in flash("new", site=True, status=1).err
        with (pi.home / "lock").open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)

    cut_at("put", 0.5)
    assert pi.running() == OLD
    cut_at("install", 1)
    pi.boot()
    assert pi.running() == NEW


def test_a_second_flash_at_the_same_time_is_refused(flash, pi):
    pi.home.mkdir(parents=True)
    with (pi.home / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "Another flash" in flash("old", status=1).err


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("architecture", "armhf", "Write 64-bit Raspberry Pi OS"),
        ("offline", "", "sudo apt-get install libportaudio2 polkitd"),
        ("password", "secret", "sudo wants a password"),
        ("etc/insulscope/settings.toml", "# by hand", "was not made by a flash"),
    ],
)
def test_a_pi_that_cannot_take_a_release_says_why(flash, pi, file, content, message):
    (pi.root / file).parent.mkdir(parents=True, exist_ok=True)
    (pi.root / file).write_text(content, "utf-8")
    done = flash("old", status=1)
    assert message in done.err
    assert len(done.err.splitlines()) <= 2
    assert ((pi.root / file).read_text("utf-8"), list(pi.home.glob("releases/*"))) == (content, [])


def test_sudos_password_is_asked_for_on_a_terminal(flash, pi, monkeypatch):
    (pi.root / "password").write_text("sécret $x", "utf-8")
    monkeypatch.setattr(type(sys.stdin), "isatty", lambda _: True)
    monkeypatch.setattr(getpass, "getpass", lambda _: "wrong")
    assert "refused that password" in flash("old", status=1).err
    monkeypatch.setattr(getpass, "getpass", lambda _: "sécret $x")
    flash("old", site=True)
    assert pi.running() == OLD


def test_each_probe_has_its_result_and_a_dead_one_holds_up_no_other(flash, pi):
    with socket.create_server(("127.0.0.1", 0)) as mute:
        dead = [f"off:{free_port()}", f"mute:{mute.getsockname()[1]}"]
        options = f"--ssh-options=-F {pi.folder / 'ssh_config'} -o ConnectTimeout=2"
        done = flash("old", f"--pi={','.join(dead)} pi2:{pi.port}", options, status=1)
    first, off, silent, last = done.out.splitlines()[-4:]
    assert [off, silent] == [f"{name}: FAILED" for name in dead]
    assert (first.startswith("probe:"), "installed" in first, "unchanged" in last) == (True,) * 3
    assert ("Connection refused" in done.err, "timed out" in done.err) == (True, True)
