"""Merges the settings and models that the user gave with those on the Pi."""

import contextlib
import re
import tempfile
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

import tomlkit

from insulscope.errors import UserError
from insulscope.models import DEMO, Model, load_model
from insulscope.models.assignment import model_paths
from insulscope.sensors import StreamFormat
from insulscope.settings import Settings, default_text, load_settings
from insulscope.tables.text import encoding_of

SETTINGS, MODELS = "settings.toml", "models"
# Settings of one probe, which are kept unless the new settings replace them.
_CALIBRATION = ("amplifier_gain", "noise_floor_ma")
_OWN_LINES = re.compile(
    rf"^\s*(?:leakage\.)?((?:name|data|{'|'.join(_CALIBRATION)})\s*=.*)", re.MULTILINE
)
# The service cannot write in these, or what it wrote would not last.
_NO_DATA = "/boot /dev /etc /home /opt/insulscope /root /run /tmp /usr /var/run /var/tmp"


@dataclass(frozen=True)
class Site:
    """What /etc/insulscope is to hold."""

    files: dict[str, bytes]
    settings: Settings
    # By their names in `files`.
    models: dict[str, Model]
    # What the user should know of the change.
    notes: list[str]

    @property
    def extras(self) -> list[str]:
        """The extras that the settings need."""
        return [self.settings.leakage.source] if self.settings.leakage.is_daq else []


@dataclass(frozen=True)
class Changes:
    """The settings and models to install. None keeps the Pi's own."""

    settings: str | None = None
    models: dict[str, Model] | None = None

    @classmethod
    def read(cls, config: Path | None, names: Sequence[Path], probes: int) -> "Changes":
        """Read and check the settings and the models."""
        text = None
        listed = [str(name) for name in names]
        if config:
            settings, text = load_settings(config), _text(config.read_bytes())
            if probes > 1 and "name" in tomlkit.parse(text):
                raise UserError(f"{config} would give every probe one name. Remove `name` from it.")
            # A copy of a Pi's own settings names the Pi's folder of models.
            own = config.absolute().parent / MODELS
            listed = listed or [
                name
                for name in settings.models
                if name != DEMO and (Path(name) != own or own.exists())
            ]
        changes = cls(text, _read_models(listed) if listed else None)
        if config:
            changes.applied_to({}, "/var/lib/insulscope")
        return changes

    def applied_to(self, present: Mapping[str, bytes], data_folder: str) -> Site:
        """Apply the changes to a Pi's files. Raise UserError if the result would not work."""
        files = dict(present)
        if self.models is not None:
            files = {name: files[name] for name in files if not name.startswith(f"{MODELS}/")}
            files |= {name: model.content for name, model in self.models.items()}
        notes = [
            f"{name} is left out; a rollback would bring it back"
            for name in sorted(present.keys() - files.keys())
        ]
        had = present.get(SETTINGS)
        if had is not None and not self.settings:
            _checked(had)
        document = tomlkit.parse(self.settings or (default_text() if had is None else _text(had)))
        if had and self.settings:
            notes += _keep_own(_text(had), document)
        document.setdefault("data", data_folder)
        document.setdefault("handheld", {}).setdefault(
            "power_off_command", ["systemctl", "poweroff"]
        )
        if self.settings or self.models is not None or had is None:
            asks_for_demo = self.settings and DEMO in _checked(self.settings.encode()).models
            document[MODELS] = [MODELS, DEMO] if asks_for_demo else [MODELS]
        files[SETTINGS] = tomlkit.dumps(document).encode("utf-8")
        settings = _checked(files[SETTINGS])
        if document["data"] != data_folder:
            _require_writable(PurePosixPath(document["data"]))
        if (port := settings.handheld.port) != "auto" and not port.startswith("/"):
            raise UserError(f'A Pi\'s service has no {port}. Set handheld.port to "auto".')
        in_use = {name for name in files if PurePosixPath(name).match(f"{MODELS}/[!.]*.tflite")}
        models = {name: Model(files[name], name) for name in sorted(in_use)}
        for model in models.values():
            _require_usable(model, settings)
        return Site(files, settings, models, notes)


def _keep_own(present: str, document: Any) -> list[str]:
    """Fill in the probe's own values, and say which stay and which the new settings replace."""
    notes = []
    # Line by line, so that new settings can mend a file with a mistake in it.
    for line in _OWN_LINES.findall(present):
        with contextlib.suppress(ValueError):
            key, own = tomllib.loads(line).popitem()
            table = document.setdefault("leakage", {}) if key in _CALIBRATION else document
            if key not in table:
                table[key] = own
                notes.append(f"it keeps its own setting {key} = {own}")
            elif table[key] != own:
                notes.append(f"its setting {key} changes from {own} to {table[key]}")
    return notes


def _text(content: bytes) -> str:
    text = content.decode(encoding_of(content)).replace("\N{NO-BREAK SPACE}", " ")
    return "\n".join(text.splitlines()) + "\n"


def _read_models(names: list[str]) -> dict[str, Model]:
    if names == ["none"]:
        return {}
    models: dict[str, Model] = {}
    for name in names:
        paths = model_paths([name])
        if not paths:
            raise UserError(f"{name} holds no model. Name .tflite files, or a folder of them.")
        for path in paths:
            model = load_model(path)
            stem = path.stem.lstrip(".") or "model"
            if models.setdefault(f"{MODELS}/{stem}.tflite", model).content != model.content:
                raise UserError(f"Two models are called {path.name}. Rename one.")
    return models


def _checked(content: bytes) -> Settings:
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, SETTINGS)).write_bytes(content)
        try:
            return load_settings(path)
        except UserError as error:
            message = str(error).replace(str(path), "The Pi's settings")
            raise UserError(f"{message} Mend them there, or pass CONFIG=.") from None


def _require_writable(data: PurePosixPath) -> None:
    closed = any(map(data.is_relative_to, _NO_DATA.split()))
    if closed or not data.is_absolute() or ".." in data.parts:
        raise UserError(
            f'A Pi cannot keep its inspections in "{data}". '
            "Remove `data` from the settings, or give a full path such as /mnt/stick/insulscope."
        )


def _require_usable(model: Model, settings: Settings) -> None:
    table = next((each for each in settings.inputs if each.sensor is model.card.sensor), None)
    if table is None:
        raise UserError(
            f"{model.name} is a model for {model.card.sensor}, which is off in the settings. "
            "Turn that sensor on with CONFIG=, or pass other MODELS=."
        )
    stated = table.rate_hz if table.source != "file" else None
    if stated and (reason := model.why_unsuited(StreamFormat(table.sensor, stated))):
        raise UserError(reason)
