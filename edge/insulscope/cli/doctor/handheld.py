"""Checks that the handheld is there, runs its firmware, and speaks this version."""

from insulscope import __version__
from insulscope.cli.doctor.diagnosis import Diagnosis, Grade
from insulscope.service.link import find_handheld, greet
from insulscope_handheld import protocol


def check_handheld(port: str) -> Diagnosis:
    """Check the handheld on `port`, which is a path, `auto` or `console`."""
    return Diagnosis("handheld", *_state(port))


def _state(port: str) -> tuple[Grade, str]:
    if port == "console":
        return Grade.OK, "The terminal stands in for it."
    path = find_handheld() if port == "auto" else port
    if path is None:
        return Grade.FAIL, "None found. Plug it in with a data cable, or use --handheld console."
    try:
        hello = greet(path)
    except OSError as error:
        return Grade.FAIL, (
            f"{path} does not open. Stop the service if it runs, check that you are in the group "
            f"dialout, or replug it. {error.strerror or error}"
        )
    if hello is None:
        return Grade.FAIL, f"{path} says nothing. Replug it, then run `make flash`."
    if hello.version != protocol.VERSION:
        versions = f"protocol {hello.version}, and this computer {protocol.VERSION}"
        return Grade.FAIL, f"{path} speaks {versions}. Run `make flash` for both."
    facts = f"{path}, release {hello.release}, protocol {hello.version}."
    if hello.release != __version__:
        return Grade.NOTE, f"{facts} This computer has {__version__}: run `make flash`."
    return Grade.OK, facts
