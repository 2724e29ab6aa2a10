"""Installs MicroPython on a Pico in boot mode, where it appears as a drive for a UF2 file."""

import contextlib
import os
import string
import struct
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from insulscope.errors import UserError

# Tests put a computer's whole file system in a folder.
ROOT = Path(os.environ.get("INSULSCOPE_ROOT", "/"))
_CHIP_OF_DRIVE = {"RP2350": "RP2350", "RPI-RP2": "RP2040"}
_CHIP_OF_FAMILY = {0xE48BFF56: "RP2040", 0xE48BFF59: "RP2350", 0xE48BFF5A: "RP2350"}
_BOARDS = {"RP2350": "RPI_PICO2", "RP2040": "RPI_PICO"}
# Two magic numbers, the block's number, the count of blocks, the family, and a last magic number.
_BLOCK = struct.Struct("<8s12xIII476xI")
_MAGIC = (b"UF2\nWQ]\x9e", 0x0AB16F30)


def chip_of(uf2: bytes) -> str:
    """Return the chip that a UF2 file is for."""
    blocks = [] if len(uf2) % _BLOCK.size else list(_BLOCK.iter_unpack(uf2))
    if all((first, last) == _MAGIC for first, *_, last in blocks):
        for _, number, count, family, _ in blocks:
            if family in _CHIP_OF_FAMILY and number == count - 1:
                return _CHIP_OF_FAMILY[family]
    raise UserError("That is not a whole UF2 file for a Pico. Download MicroPython's again.")


def find() -> tuple[Path, str] | None:
    """Return a boot-mode Pico's folder (or its device, if unmounted) and its chip."""
    if os.name == "nt":
        folders = [Path(f"{letter}:/") for letter in string.ascii_uppercase[2:]]
    else:
        mounts = ("Volumes/RP*", "media/RP*", "media/*/RP*", "run/media/*/RP*")
        folders = [folder for pattern in mounts for folder in ROOT.glob(pattern)]
    for folder in folders:
        with contextlib.suppress(OSError):
            facts = (folder / "INFO_UF2.TXT").read_text(encoding="ascii", errors="replace")
            for label, chip in _CHIP_OF_DRIVE.items():
                if f"Board-ID: {label}" in facts:
                    return folder, chip
    for label, chip in _CHIP_OF_DRIVE.items():
        if (device := ROOT / "dev/disk/by-label" / label).exists():
            return device, chip
    return None


def install_micropython(drive: Path, chip: str, uf2: Path | None) -> None:
    """Copy MicroPython to a Pico in boot mode, which then restarts by itself."""
    fix = f"Download MicroPython for {_BOARDS[chip]} from micropython.org, and pass UF2=FILE."
    if uf2 is None:
        raise UserError(f"The Pico is in boot mode, and needs MicroPython. {fix}")
    content = uf2.read_bytes()
    if chip_of(content) != chip:
        raise UserError(f"The UF2 file is for an {chip_of(content)}, not this {chip}. {fix}")
    with _mounted(drive) as folder, (folder / "micropython.uf2").open("wb") as file:
        file.write(content)
        file.flush()
        # The drive vanishes with the last block, which some systems report as a failure.
        with contextlib.suppress(OSError):
            os.fsync(file.fileno())


@contextlib.contextmanager
def _mounted(drive: Path) -> Iterator[Path]:
    if drive.is_dir():
        yield drive
        return
    folder = Path(tempfile.mkdtemp())
    try:
        if subprocess.run(["mount", drive, folder], capture_output=True).returncode:
            raise UserError(f"Cannot mount the Pico's drive {drive}. Mount it, and flash again.")
        yield folder
    finally:
        subprocess.run(["umount", "--lazy", folder], capture_output=True)
        with contextlib.suppress(OSError):
            folder.rmdir()
