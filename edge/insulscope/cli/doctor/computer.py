"""Checks the disk, the clock and the power supply."""

import tempfile
from datetime import datetime
from pathlib import Path

from insulscope.cli.doctor.diagnosis import Diagnosis, Grade
from insulscope.service import health


def check_disk(folder: Path) -> Diagnosis:
    """Check that the data folder's disk is writable and has room, without making the folder."""
    try:
        free = health.free_bytes(folder)
        with tempfile.TemporaryFile(dir=health.nearest_existing(folder), buffering=0) as file:
            file.write(b"test")
    except OSError as error:
        fix = "Choose another folder with `data` in the settings, or check the card."
        return Diagnosis("disk", Grade.FAIL, f"Cannot write to {folder}: {error.strerror}. {fix}")
    facts = f"{free / 1e9:.2f} GB free for {folder}."
    if free < health.DISK_LOW_BYTES:
        return Diagnosis("disk", Grade.FAIL, f"{facts} Pull the inspections off it, and make room.")
    return Diagnosis("disk", Grade.OK, facts)


def check_clock() -> Diagnosis:
    """Check the clock. An unsynchronised one is only a note, since that is usual in the field."""
    now, synchronised = (
        f"{datetime.now().astimezone():%Y-%m-%d %H:%M %Z}",
        health.clock_synchronised(),
    )
    if synchronised:
        return Diagnosis("clock", Grade.OK, f"{now}, synchronised.")
    fix = "Records will mark their times as uncertain. Join a network before the shift."
    return Diagnosis("clock", Grade.NOTE, f"{now}, not known to be synchronised. {fix}")


def check_power() -> Diagnosis:
    """Check the supply and throttling flags of a Pi's firmware."""
    supply = health.power()
    if supply is None:
        return Diagnosis("power", Grade.NOTE, "Not checked: only a Pi's `vcgencmd` can tell.")
    if supply.under_voltage or supply.under_voltage_earlier:
        when = "now" if supply.under_voltage else "since it started"
        fix = "That can corrupt the card. Charge the battery, or use a stronger supply and cable."
        return Diagnosis("power", Grade.FAIL, f"Under-voltage {when}. {fix}")
    if supply.throttled:
        return Diagnosis("power", Grade.FAIL, "The Pi is throttled. Shade it, or fit a heat sink.")
    return Diagnosis("power", Grade.OK, "No under-voltage or throttling.")
