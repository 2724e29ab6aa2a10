"""Assigns the models that the settings name to the sensors."""

from collections.abc import Sequence
from pathlib import Path

from insulscope.errors import UserError
from insulscope.models import DEMO, Model, demo_model, load_model, models_for
from insulscope.sensors import StreamFormat


def model_paths(names: Sequence[str]) -> list[Path]:
    """Return the files among the names, and the models in the folders among them."""
    paths: list[Path] = []
    for path in (Path(name) for name in names if name != DEMO):
        paths += sorted(path.glob("[!.]*.tflite")) if path.is_dir() else [path]
    return list(dict.fromkeys(paths))


def models_by_stream(names: Sequence[str], streams: Sequence[StreamFormat]) -> list[list[Model]]:
    """Return each stream's models. Raise UserError for a model that no sensor can use."""
    sensor_of = {str(path): load_model(path).card.sensor for path in model_paths(names)}
    for name, sensor in sensor_of.items():
        if sensor not in [stream.sensor for stream in streams]:
            raise UserError(
                f"{name} is a model for {sensor}, which is off in the settings. "
                "Turn that sensor on, or remove the model."
            )
    assigned = []
    for stream in streams:
        requested = [name for name, sensor in sensor_of.items() if sensor is stream.sensor]
        if DEMO in names and demo_model(stream.sensor):
            requested.append(DEMO)
        assigned.append(models_for(stream, requested))
    return assigned
