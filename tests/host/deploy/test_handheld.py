import itertools
import shutil
import struct
import subprocess
import threading
from types import SimpleNamespace

import pytest
from serial.tools import list_ports

from insulscope.errors import UserError
from insulscope.upkeep import boot_mode
from insulscope.upkeep import pico as installer
from insulscope_host.deploy import files
from tests.host.deploy.conftest import require
from tests.host.deploy.handheld import tiny_firmware, wait_until

OLD, NEW = tiny_firmware("old"), tiny_firmware("new")
RP2040, RP2350 = 0xE48BFF56, 0xE48BFF59


def uf2_for(family, blocks=1):
    head = struct.pack("<8I", 0x0A324655, 0x9E5D5157, 0x2000, 0x10000000, 256, 0, blocks, family)
    return head + bytes(476) + struct.pack("<I", 0x0AB16F30)


def preinstall(pico, firmware):
    for name, content in firmware.files.items():
        path = pico.flash / ("" if name == "main.py" else f"releases/{firmware.release}") / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    pico.replug()


def test_the_real_firmware_goes_to_a_blank_pico_and_gives_way_to_the_next_flash(cli, pico):
    done = cli("flash", "--port", pico.port)
    release = files.firmware().release
    assert (done.status, done.err, pico.release()) == (0, "", release)
    package = pico.flash / "releases" / release / "insulscope_handheld"
    assert not list(package.glob("*.py"))

    assert "(0 file(s) copied)" in cli("flash", "--port", pico.port).out
    (font := package / "fonts/24.bin").write_bytes(font.read_bytes()[:-1] + b"?")
    assert "(1 file(s) copied)" in cli("flash", "--port", pico.port).out


def test_the_bare_unix_port_takes_the_firmware_and_is_not_said_to_run_it(
    cli, micropython, tmp_path
):
    (flash := tmp_path / "flash").mkdir()
    device = f"EXEC:{micropython.path},pty,raw,echo=0,stderr"
    socat = subprocess.Popen([require("socat"), "PTY,link=../port,raw,echo=0", device], cwd=flash)
    try:
        wait_until((tmp_path / "port").exists)
        first, second = (cli("flash", "--port", tmp_path / "port") for _ in range(2))
    finally:
        socat.terminate()
        socat.wait()
    assert (first.status, "not started" in first.out, "(0 file" in second.out) == (0, True, True)
    assert (flash / "main.py").read_bytes() == files.firmware().files["main.py"]


def test_firmware_that_crashes_at_the_start_is_replaced_and_old_releases_go(pico):
    broken = tiny_firmware("broken", crashes=True)
    preinstall(pico, broken)
    installer.update(pico.port, OLD)
    installer.update(pico.port, NEW)
    assert pico.release() == NEW.release
    assert {path.name for path in pico.flash.glob("releases/*")} == {OLD.release, NEW.release}


def test_firmware_that_does_not_start_is_not_called_a_success(pico, monkeypatch):
    monkeypatch.setattr(installer, "BOOT_S", 0.2)
    with pytest.raises(UserError, match="does not say hello"):
        installer.update(pico.port, tiny_firmware("broken", crashes=True))


def test_another_program_is_kept_and_its_short_watchdog_does_not_bite(pico, monkeypatch):
    program = b"import machine\ndog = machine.WDT(timeout=2000)\nwhile True: dog.feed()\n"
    (pico.flash / "main.py").write_bytes(program)
    pico.replug()
    put = installer.Repl.put

    def slowly(repl, path, content):
        repl.exec("import time\ntime.sleep_ms(600)")
        put(repl, path, content)

    monkeypatch.setattr(installer.Repl, "put", slowly)
    installer.update(pico.port, NEW)
    assert (pico.release(), (pico.flash / "main.old.py").read_bytes()) == (NEW.release, program)


def test_a_file_that_arrives_damaged_is_never_switched_to(pico, monkeypatch):
    preinstall(pico, OLD)
    write = installer.Repl.fs_writefile
    monkeypatch.setattr(
        installer.Repl, "fs_writefile", lambda repl, path, data, size: write(repl, path, data[1:])
    )
    with pytest.raises(UserError, match="damaged on its way"):
        installer.update(pico.port, NEW)
    assert pico.replug().release() == OLD.release


def test_unplugged_after_any_command_it_boots_one_release_and_the_next_flash_completes(
    pico, monkeypatch
):
    send, booted, seen, left = installer.Repl.exec_raw_no_follow, [], set(), [0]

    def send_until_unplugged(repl, command):
        send(repl, command)
        left[0] -= 1
        if left[0] == 0:
            pico.unplug()
            raise OSError("unplugged")

    monkeypatch.setattr(installer.Repl, "exec_raw_no_follow", send_until_unplugged)
    for commands in itertools.count(1):
        shutil.rmtree(pico.flash)
        preinstall(pico, OLD)
        left[0] = commands
        try:
            installer.update(pico.port, NEW)
            break
        except UserError:
            booted.append(pico.plug().release())
        held = frozenset((path, path.stat().st_size) for path in pico.flash.rglob("*"))
        if held not in seen:
            seen.add(held)
            installer.update(pico.port, NEW)
            assert pico.release() == NEW.release
    olds = booted.count(OLD.release)
    assert booted == [OLD.release] * olds + [NEW.release] * (len(booted) - olds)
    assert 20 < olds < len(booted)


@pytest.fixture
def drive(tmp_path):
    (folder := tmp_path / "media/user/RP2350").mkdir(parents=True)
    (folder / "INFO_UF2.TXT").write_text("UF2 Bootloader v1.0\nBoard-ID: RP2350\n", "ascii")
    return folder


def test_a_pico_in_boot_mode_gets_micropython_and_then_the_firmware(pico, drive, tmp_path):
    pico.unplug()
    (uf2 := tmp_path / "given.uf2").write_bytes(uf2_for(RP2350))
    restart = threading.Thread(
        target=lambda: wait_until((drive / "micropython.uf2").exists) and pico.plug()
    )
    restart.start()
    installer.update(pico.port, NEW, uf2)
    restart.join()
    assert (drive / "micropython.uf2").read_bytes() == uf2.read_bytes()
    assert pico.release() == NEW.release


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (None, "boot mode, and needs MicroPython. Download MicroPython for RPI_PICO2"),
        (uf2_for(RP2040), "for an RP2040, not this RP2350"),
        (uf2_for(RP2350)[:-1], "not a whole UF2"),
        (uf2_for(RP2350, blocks=2), "not a whole UF2"),
        (b"<html>".ljust(512), "not a whole UF2"),
    ],
    ids=["none", "other chip", "cut short", "a block short", "a web page"],
)
def test_a_pico_in_boot_mode_gets_only_its_own_uf2(cli, drive, tmp_path, content, message):
    (uf2 := tmp_path / "given.uf2").write_bytes(content or b"")
    done = cli("flash", *(["--uf2", uf2] if content else []))
    assert (done.status, message in done.err) == (1, True)
    assert not list(drive.glob("*.uf2"))


def test_boot_mode_is_recognised_where_nothing_mounts_drives(tmp_path):
    (device := tmp_path / "dev/disk/by-label/RPI-RP2").parent.mkdir(parents=True)
    device.touch()
    assert boot_mode.find() == (device, "RP2040")


def test_the_one_pico_is_found_among_other_ports_and_two_are_refused(pico, monkeypatch):
    ports = [
        SimpleNamespace(device="a modem", vid=0x1234, pid=5),
        SimpleNamespace(device=pico.port, vid=0x2E8A, pid=5),
    ]
    monkeypatch.setattr(list_ports, "comports", lambda: ports)
    installer.update(None, NEW)
    assert pico.release() == NEW.release
    ports[0].vid = 0x2E8A
    with pytest.raises(UserError, match="Leave one"):
        installer.update(None, OLD)
