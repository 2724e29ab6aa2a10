"""The probe's one settings file."""

import argparse
import re
import tomllib
from dataclasses import replace
from pathlib import Path
from typing import Any

from insulscope.errors import UserError
from insulscope.settings.checking import from_table, path_from
from insulscope.settings.schema import (
    VERSION,
    Alarms,
    Leakage,
    Listening,
    Settings,
    Sound,
    default_folder,
)
from insulscope.tables.text import encoding_of

__all__ = [
    "SYSTEM_PATH",
    "Alarms",
    "Leakage",
    "Listening",
    "Settings",
    "Sound",
    "add_config",
    "default_folder",
    "default_text",
    "load_settings",
]

SYSTEM_PATH = Path("/etc/insulscope/settings.toml")
_LARGEST_BYTES = 1 << 20


def add_config(parser: argparse.ArgumentParser) -> None:
    """Add --config, for `load_settings`."""
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help=f"the settings (default: {SYSTEM_PATH.as_posix()} if it exists)",
    )


def default_text() -> str:
    """Return the commented default file."""
    return Path(__file__).with_name("default.toml").read_text(encoding="utf-8")


def load_settings(path: Path | None = None) -> Settings:
    """Return a file's settings, or else the system's, or else the defaults."""
    if path is None and not SYSTEM_PATH.exists():
        return Settings()
    path = path or SYSTEM_PATH
    folder = path.absolute().parent
    try:
        settings = from_table(Settings, _read(path), folder)
    except OSError as error:
        raise UserError(f"Cannot read the settings {path}: {error.strerror}.") from None
    except UserError as error:
        raise UserError(f"{path}: {error}") from None
    models = (name if name == "demo" else str(path_from(folder, name)) for name in settings.models)
    return replace(settings, models=tuple(models))


def _read(path: Path) -> dict[str, Any]:
    with path.open("rb") as file:
        data = file.read(_LARGEST_BYTES + 1)
    if len(data) > _LARGEST_BYTES:
        raise UserError("this is far too large for settings. `insulscope settings` prints a file.")
    # Text copied from a web page has spaces that look the same, and that TOML refuses.
    lines = data.decode(encoding_of(data)).replace("\N{NO-BREAK SPACE}", " ").splitlines()
    try:
        table = tomllib.loads("\n".join(lines) + "\n")
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"line (\d+)", str(error))
        line = lines[int(place[1]) - 1].strip() if place else ""
        raise UserError(f"{error}: {line[:80]}\n{_syntax_fix(str(error), line)}") from None
    version = table.get("version")
    if isinstance(version, int) and version > VERSION:
        raise UserError(
            f"these settings are version {version}, and this insulscope reads version {VERSION}. "
            "Update insulscope."
        )
    return table


def _syntax_fix(problem: str, line: str) -> str:
    if "overwrite" in problem or "twice" in problem:
        return "Give each key and each [table] once."
    if "\\" in line:
        return "In a path, use / or single quotes."
    return 'Write key = value, as in: source = "file", range_v = 2.5, enabled = true.'
